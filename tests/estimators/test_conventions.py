"""What all three estimators owe to scikit-learn's users."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.utils.estimator_checks import parametrize_with_checks

from boxenet import BoxElasticNet, BoxElasticNetCV, ConvergenceWarning, ReweightedLasso
from estimators.samples import regression


@parametrize_with_checks([BoxElasticNet(), BoxElasticNetCV(), ReweightedLasso()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.fixture(
    params=[
        BoxElasticNet(alpha=0.05),
        BoxElasticNet(alpha=0.05, standardize=True),
        BoxElasticNet(alpha=0.05, standardize=True, fit_intercept=False),
        BoxElasticNet(alpha=0),
        BoxElasticNetCV(alphas=10, standardize=True),
        BoxElasticNetCV(alphas=10, cv="alo"),
        ReweightedLasso(alphas=20),
        ReweightedLasso("cv", penalty="adaptive", alphas=10),
    ],
    ids=repr,
)
def estimator(request):
    return clone(request.param).set_params(tol=1e-12)


def assert_same_fit(a, b, atol=1e-6):
    assert_allclose(a.coef_, b.coef_, atol=atol)
    assert_allclose(a.intercept_, b.intercept_, atol=10 * atol)


def test_pipeline_and_grid_search_keep_bounds_by_name(estimator):
    X, y = regression(n=3)
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    features = PolynomialFeatures(include_bias=False).set_output(transform="pandas")
    pipeline = make_pipeline(features, estimator)
    name = f"{pipeline.steps[-1][0]}__upper"
    search = GridSearchCV(pipeline, {name: [{"a": 0.0, "a^2": 0.0}, {"a b": 0.0}]}, cv=2)
    assert search.fit(frame, y).best_params_[name] == {"a b": 0.0}
    assert search.best_estimator_[-1].coef_[4] <= 0


def test_layout_and_type_do_not_matter(estimator, tmp_path):
    X, y = regression()
    X = X.round()
    np.save(tmp_path / "X.npy", X)
    expected = clone(estimator).fit(X, y)
    forms = [
        np.asfortranarray(X),
        X.repeat(2, axis=1)[:, ::2],
        np.load(tmp_path / "X.npy", mmap_mode="r"),
        X.astype(int),
        X.tolist(),
        pd.DataFrame(X),
    ]
    y.flags.writeable = False
    for form in forms:
        assert_same_fit(estimator.fit(form, y), expected)


def test_float32_converges_at_the_default_tolerance(estimator):
    X, y = regression()
    single = clone(estimator).set_params(tol=1e-8).fit(X.astype("f4"), y.astype("f4"))
    assert single.converged_
    assert_same_fit(single, estimator.fit(X, y), atol=1e-4)


@pytest.mark.parametrize("weighted", [False, True])
def test_sparse_equals_dense(estimator, weighted):
    X, y = regression(density=0.4)
    X[:, 5] = 7.0
    if estimator.fit_intercept:
        X[:, 6] = 1e6 + np.sin(np.arange(60))
    weights = np.random.default_rng(1).uniform(size=60).round(1) if weighted else None
    dense = clone(estimator).fit(X, y, sample_weight=weights)
    csc = sp.csc_array(X)
    halves = (csc.data.repeat(2) / 2, csc.indices.repeat(2).astype("i8"), 2 * csc.indptr)
    for form in (csc, sp.csr_matrix(X), sp.coo_array(X), sp.csc_array(halves, X.shape)):
        before = form.data.copy()
        estimator.fit(form, y, sample_weight=weights)
        assert_allclose(estimator.coef_, dense.coef_, atol=1e-6)
        assert_allclose(estimator.predict(form), dense.predict(X), atol=1e-5)
        assert_array_equal(form.data, before)


def test_whole_weights_equal_repeated_rows(estimator):
    X, y = regression()
    weights = np.random.default_rng(2).integers(0, 4, 60)
    folds = np.arange(60) % 3
    repeated = clone(estimator)
    if getattr(estimator, "cv", None) == 5:
        for model, labels in ((estimator, folds), (repeated, folds.repeat(weights))):
            model.set_params(cv=[(labels != k, labels == k) for k in range(3)])
    repeated.fit(X.repeat(weights, axis=0), y.repeat(weights))
    X[weights == 0] = 1e30
    assert_same_fit(estimator.fit(X, y, sample_weight=weights), repeated)


def test_weights_that_sum_to_one_are_not_one_observation(estimator):
    X, y = regression()
    expected = clone(estimator).fit(X, y)
    assert_same_fit(estimator.fit(X, y, sample_weight=np.full(60, 1 / 60)), expected)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_a_constant_column_changes_nothing(estimator, form):
    X, y = regression()
    estimator.set_params(fit_intercept=True)
    expected = clone(estimator).fit(X, y)
    rounded = np.where(y > np.median(y), 0.1 + 0.2, 0.3)
    estimator.fit(form(np.column_stack([X, np.full(60, 0.1), rounded, np.zeros(60)])), y)
    assert_allclose(estimator.coef_[:8], expected.coef_, atol=1e-6)
    assert_array_equal(estimator.coef_[8:], 0)


@pytest.mark.parametrize("level", [0, 0.1])
def test_a_constant_y_is_all_intercept(estimator, level):
    estimator.set_params(fit_intercept=True).fit(regression()[0], np.full(60, level))
    assert_array_equal(estimator.coef_, 0)
    assert estimator.intercept_ == level


def test_repeated_columns_converge(estimator):
    X, y = regression()
    plain = clone(estimator).fit(X, y).score(X, y)
    X = np.column_stack([X, X[:, :2]])
    assert estimator.set_params(tol=1e-8).fit(X, y).converged_
    assert estimator.score(X, y) == pytest.approx(plain, abs=0.01)


def test_the_same_call_gives_the_same_bits_on_any_threads(estimator):
    X, y = regression(300, 70)
    first = clone(estimator).set_params(n_jobs=1).fit(X, y)
    assert_array_equal(estimator.set_params(n_jobs=2).fit(X, y).coef_, first.coef_)


def test_a_fit_that_stops_early_warns():
    X, y = regression(100, 400)
    with pytest.warns(ConvergenceWarning):
        assert not BoxElasticNet(alpha=1e-4, max_iter=1).fit(X, y).converged_


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"lower": 1, "upper": 0}, "lower is above upper"),
        ({"lower": [0, 1]}, "lower has shape .* 8 columns"),
        ({"upper": {"age": 1}}, "upper names 'age'.*no column names"),
        ({"l1_weights": {0: -1}}, "l1_weights must be at least 0"),
        ({"l1_weights": {0: np.inf}, "lower": 1}, "l1_weights"),
        ({"fit_intercept": "no"}, "fit_intercept must be True or False"),
        ({"tol": -1}, "tol"),
    ],
)
def test_bad_parameters_are_named(estimator, parameters, message):
    with pytest.raises(ValueError, match=message):
        estimator.set_params(**parameters).fit(*regression())


def test_bad_data_is_named(estimator):
    X, y = regression()
    malformed = sp.csr_array(X)
    malformed.indices[3] = 10**6
    for arguments, message in [
        ((np.ma.masked_greater(X, 1), y), "X has masked entries"),
        ((X, np.ma.masked_greater(y, 1)), "y has masked entries"),
        ((sp.csr_array(np.where(X > 1, np.nan, X)), y), "X contains NaN"),
        ((malformed, y), "X"),
        ((X, y, -np.ones(60)), "sample_weight must be at least 0"),
        ((X, y, np.zeros(60)), "sample_weight is zero"),
    ]:
        with pytest.raises(ValueError, match=message):
            estimator.fit(*arguments)


def test_only_the_estimators_load_scikit_learn():
    code = (
        "import sys, boxenet as be; be.solve, be.diagnose;"
        "print(sorted({'sklearn', 'matplotlib'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
