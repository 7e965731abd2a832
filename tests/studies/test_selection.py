import numpy as np
import pytest
from sklearn.linear_model import Lasso

from boxenet import ReweightedLasso
from boxenet.studies.paper.selection import COEFFICIENTS, PENALTIES, selection_table


def test_concave_penalties_find_the_support_where_the_lasso_does_not():
    table = selection_table(runs=50)
    assert [(row["m"], row["sigma"]) for row in table] == [(60, 1), (100, 3), (200, 3), (1000, 3)]
    # Means over the rows of an independent computation with 400 runs; 0.1 is three standard errors.
    for name, rate in {"lasso": 0.40, "adaptive": 0.86, "scad": 0.855, "exponential": 0.89}.items():
        assert np.mean([row[name] for row in table]) == pytest.approx(rate, abs=0.1)


def test_the_first_column_is_the_plain_lasso():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((60, 8))
    y = X @ COEFFICIENTS + 3 * rng.standard_normal(60)
    penalty, gamma = PENALTIES["lasso"]
    fit = ReweightedLasso(penalty=penalty, gamma=gamma, tol=1e-12).fit(X, y)
    assert fit.coef_ == pytest.approx(Lasso(fit.alpha_, tol=1e-12).fit(X, y).coef_, abs=1e-6)


def test_the_seed_fixes_the_table():
    assert selection_table(runs=3, seed=1) == selection_table(runs=3, seed=1)
    assert selection_table(runs=3, seed=1) != selection_table(runs=3, seed=2)
