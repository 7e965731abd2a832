"""The conversion in docs/glmnet.md, against glmnet's own C++ code (the glmstar package)."""

import re
import warnings
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from estimators.samples import regression

with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    glmnet = pytest.importorskip("glmnet")
    fastnet = pytest.importorskip("glmnet.paths.fastnet")


@pytest.fixture(scope="module")
def from_glmnet():
    page = (Path(__file__).parents[2] / "docs" / "glmnet.md").read_text(encoding="utf-8")
    names = {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    return names["from_glmnet"]


@pytest.mark.parametrize("alpha", [1, 0.4, 0])
@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("weights", [None, np.linspace(0.2, 3, 60)], ids=["plain", "weighted"])
@pytest.mark.parametrize("factors", [None, [2, 0, 1, 5, np.inf, 0.5, 1, 3]], ids=str)
def test_the_documented_conversion(from_glmnet, alpha, standardize, intercept, weights, factors):
    X, y = regression()
    lower, upper = np.linspace(-0.8, 0, 8), np.full(8, 1.5)
    theirs = glmnet.GaussNet(
        lambda_values=np.array([1.0, 0.2]),
        alpha=alpha,
        lower_limits=lower.copy(),
        upper_limits=upper.copy(),
        penalty_factor=None if factors is None else np.array(factors),
        standardize=standardize,
        fit_intercept=intercept,
        weight_id=None if weights is None else 1,
        response_id=None if weights is None else 0,
        control=fastnet.FastNetControl(thresh=1e-20, fdev=0, devmax=1),
    ).fit(X, y if weights is None else np.column_stack([y, weights]))
    for k, lam in enumerate([1.0, 0.2]):
        ours = from_glmnet(
            y,
            lam,
            alpha=alpha,
            weights=weights,
            penalty_factor=factors,
            lower=lower,
            upper=upper,
            standardize=standardize,
            intercept=intercept,
        )
        ours.set_params(tol=1e-13).fit(X, y, weights)
        assert_allclose(ours.coef_, theirs.coefs_[k], atol=1e-6)
        assert_allclose(ours.intercept_, theirs.intercepts_[k], atol=1e-5)
