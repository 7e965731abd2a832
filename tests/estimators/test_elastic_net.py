import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import lsq_linear
from sklearn.linear_model import ElasticNet
from sklearn.preprocessing import StandardScaler

from boxenet import BoxElasticNet, BoxElasticNetCV, ReweightedLasso
from estimators.samples import regression

seeds = st.integers(0, 1000)


@given(seeds, st.sampled_from([5, 40]), st.floats(0.05, 1), st.booleans(), st.booleans())
def test_an_open_box_matches_scikit_learn(seed, n, l1_ratio, intercept, weighted):
    X, y = regression(30, n, seed)
    weights = np.random.default_rng(seed).uniform(0, 5, 30) if weighted else None
    shared = {"alpha": 0.3, "l1_ratio": l1_ratio, "fit_intercept": intercept, "tol": 1e-12}
    ours = BoxElasticNet(**shared).fit(X, y, weights)
    theirs = ElasticNet(**shared, max_iter=10**6).fit(X, y, weights)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-5)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-4)


@given(seeds, st.sampled_from([0, 0.5]))
def test_a_box_matches_bounded_least_squares(seed, alpha):
    X, y = regression(seed=seed)
    rng = np.random.default_rng(seed)
    lower, upper = np.sort(rng.normal(size=(2, 8)), axis=0)
    factors = rng.uniform(0, 3, 8)
    fit = BoxElasticNet(
        alpha, l1_ratio=0, lower=lower, upper=upper, l2_weights=factors, tol=1e-13
    ).fit(X, y)
    rows = np.block(
        [[X, np.ones((60, 1))], [np.diag(np.sqrt(60 * alpha * factors)), 0 * X[:8, :1]]]
    )
    bounds = [*lower, -np.inf], [*upper, np.inf]
    expected = lsq_linear(rows, np.pad(y, (0, 8)), bounds, method="bvls", tol=1e-14).x
    assert_allclose([*fit.coef_, fit.intercept_], expected, atol=1e-5)


def test_an_intercept_beside_a_bound():
    fit = BoxElasticNet(alpha=0, upper=0.5).fit([[0], [10], [20]], [0, 10, 20])
    assert (fit.coef_[0], fit.intercept_) == (0.5, pytest.approx(5))


def test_a_constant_column_that_must_leave_zero_moves_the_intercept():
    fit = BoxElasticNet(alpha=0, lower={1: 2}).fit([[0, 3], [1, 3], [2, 3]], [1, 2, 3])
    assert_allclose([*fit.coef_, fit.intercept_], [1, 2, -5])


@pytest.mark.parametrize("intercept", [True, False])
def test_standardize_is_a_scaler_that_leaves_the_units(intercept):
    X, y = regression()
    weights = np.linspace(0.1, 2, 60)
    scaler = StandardScaler(with_mean=False).fit(X, sample_weight=weights)
    shared = {"alpha": 0.3, "fit_intercept": intercept, "tol": 1e-12}
    theirs = ElasticNet(**shared, max_iter=10**5).fit(scaler.transform(X), y, weights)
    ours = BoxElasticNet(**shared, standardize=True).fit(X, y, weights)
    assert_allclose(ours.coef_, theirs.coef_ / scaler.scale_, atol=1e-6)


def test_bounds_and_total_stay_in_the_units_of_x():
    fit = BoxElasticNet(0.01, upper=0.3, total=0.5, standardize=True).fit(*regression())
    assert fit.coef_[0] == fit.coef_.max() == 0.3
    assert fit.coef_.sum() == pytest.approx(0.5, abs=1e-12)


@given(seeds)
def test_a_standardised_fit_ignores_each_columns_units(seed):
    X, y = regression(seed=seed)
    units = 10 ** np.random.default_rng(seed).uniform(-6, 6, 8)
    plain = BoxElasticNet(0.1, upper=1, standardize=True, tol=1e-12).fit(X, y)
    scaled = BoxElasticNet(0.1, upper=1 / units, standardize=True, tol=1e-12).fit(X * units, y)
    assert_allclose(scaled.coef_ * units, plain.coef_, atol=1e-5)


def test_a_large_offset_costs_no_accuracy():
    X, y = regression()
    X = X.round(2)
    expected = BoxElasticNet(0.1, tol=1e-12).fit(X, y).coef_
    assert_allclose(BoxElasticNet(0.1, tol=1e-12).fit(X + 1e9, y + 1e9).coef_, expected, atol=1e-6)


def test_several_targets_are_separate_fits():
    X, y = regression()
    Y = np.column_stack([y, X[:, 4], np.ones(60)])
    together = BoxElasticNet(0.1, lower=0, tol=1e-12).fit(X, Y)
    for k in range(3):
        alone = BoxElasticNet(0.1, lower=0, tol=1e-12).fit(X, Y[:, k])
        assert_allclose(together.coef_[k], alone.coef_, atol=1e-6)
        assert_allclose(together.predict(X)[:, k], alone.predict(X), atol=1e-5)


def test_dicts_and_series_go_by_column_name():
    X, y = regression(n=3)
    expected = BoxElasticNet(upper=[1, np.inf, 0.1], l1_weights=[1, 0, 1]).fit(X, y).coef_
    for names in (["dose", "age", "mass"], [2, 0, 1]):
        upper, frame = {names[2]: 0.1, names[0]: 1}, pd.DataFrame(X, columns=names)
        for form in (upper, pd.Series(upper)):
            fit = BoxElasticNet(upper=form, l1_weights={names[1]: 0}).fit(frame, y)
            assert_allclose(fit.coef_, expected)
    assert_array_equal(
        BoxElasticNet(upper={0: 1, 2: 0.1}, l1_weights={1: 0}).fit(X, y).coef_, expected
    )


def test_an_unknown_name_is_refused_with_the_nearest():
    X, y = regression(n=3)
    with pytest.raises(ValueError, match=r"lower names 'Dose'.*did you mean 'dose'"):
        BoxElasticNet(lower={"Dose": 0}).fit(pd.DataFrame(X, columns=["dose", "age", "mass"]), y)


def peak_bytes(job):
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_sparse_input_is_never_densified():
    rng = np.random.default_rng(0)
    X = sp.coo_array((np.ones(10**4), rng.integers(0, 5000, (2, 10**4))), (5000, 5000)).tocsr()
    model = BoxElasticNet(alpha=0.05, standardize=True)
    assert peak_bytes(lambda: model.fit(X, X @ np.eye(1, 5000, X.indices[0])[0] + 3)) < 5e6
    assert np.flatnonzero(model.coef_).tolist() == [X.indices[0]]


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_dense_input_is_copied_at_most_once(dtype):
    X, y = regression(1000, 500)
    X, weights = X.astype(dtype), np.arange(1000) % 100
    assert peak_bytes(lambda: BoxElasticNet(standardize=True).fit(X, y, weights)) < 1.2 * X.nbytes


def test_centred_input_is_not_copied():
    X, y = regression(1000, 500)
    expected = BoxElasticNet().fit(X, y).predict(X)
    X, model = X - X.mean(axis=0), BoxElasticNet()
    assert peak_bytes(lambda: model.fit(X, y)) < 0.1 * X.nbytes
    assert_allclose(model.predict(X), expected, atol=1e-3)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"alpha": -1}, "alpha must be at least 0"),
        ({"l1_ratio": 2}, r"l1_ratio must lie in \[0, 1\]"),
        ({"total": 9, "upper": 1}, "total"),
    ],
)
def test_bad_penalties_are_named(parameters, message):
    with pytest.raises(ValueError, match=message):
        BoxElasticNet(**parameters).fit(*regression())


@pytest.mark.parametrize("scale", [1e-300, 1e300])
@pytest.mark.parametrize(
    "estimator", [BoxElasticNet(0.1), BoxElasticNetCV(cv="alo"), ReweightedLasso()]
)
def test_weights_that_are_not_counts_may_have_any_scale(estimator, scale):
    X, y = regression()
    weights = np.linspace(0.5, 2, len(y))
    expected = estimator.fit(X, y, weights).coef_
    assert_allclose(estimator.fit(X, y, scale * weights).coef_, expected, atol=1e-6)


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("offset", [1, 1e6])
def test_large_tables_with_small_and_huge_means(offset, standardize):
    rng = np.random.default_rng(0)
    spreads = rng.uniform(1, 3, 300)
    X = rng.standard_normal((500, 300)) * spreads + offset
    y = X[:, :9].sum(axis=1) + rng.standard_normal(500)
    ours = BoxElasticNet(0.1, standardize=standardize, tol=1e-13).fit(X, y)
    scale = X.std(axis=0) if standardize else 1
    theirs = ElasticNet(0.1, tol=1e-13, max_iter=10**5).fit(X / scale, y)
    assert_allclose(ours.coef_, theirs.coef_ / scale, atol=1e-6)
    assert_allclose(ours.predict(X), theirs.predict(X / scale), rtol=0, atol=1e-4)
