import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.linear_model import ElasticNetCV
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneOut,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_score,
)

from boxenet import BoxElasticNet, BoxElasticNetCV
from estimators.samples import regression


@pytest.mark.parametrize("shape", [(60, 8), (30, 50), (3000, 40)])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "choices",
    [{}, {"l1_ratio": [0.2, 1]}, {"l1_ratio": [0.2, 1], "alphas": [0.1, 1, 0.3]}],
    ids=str,
)
def test_an_open_box_matches_scikit_learn(shape, weighted, choices):
    X, y = regression(*shape)
    weights = np.linspace(0.1, 3, len(y)) if weighted else None
    shared = {"eps": 0.02, "tol": 1e-12, **choices}
    ours = BoxElasticNetCV(**shared).fit(X, y, weights)
    theirs = ElasticNetCV(**shared, max_iter=10**6).fit(X, y, weights)
    for name in ("alphas_", "alpha_", "l1_ratio_", "mse_path_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-5)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-5)


@pytest.mark.parametrize("shape", [(60, 8), (3000, 40)])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(
    "cv",
    [
        GroupKFold(3),
        TimeSeriesSplit(3),
        ShuffleSplit(3, random_state=0),
        [(np.arange(70) % 50, np.arange(50, 60))],
    ],
    ids=["groups", "time", "shuffle", "bootstrap"],
)
def test_each_fold_is_a_separate_fit(cv, intercept, shape):
    X, y = regression(*shape)
    X[10:, 3], X[:, 4] = 0.1, X[:, 5] + X[:, 6]
    groups = np.arange(len(y)) // 10 if isinstance(cv, GroupKFold) else None
    shared = {"lower": -0.5, "upper": 1.5, "total": 1, "standardize": True, "tol": 1e-12}
    shared["fit_intercept"] = intercept
    fit = BoxElasticNetCV(alphas=[1, 0.1], cv=cv, **shared).fit(X, y, groups=groups)
    for alpha, errors in zip(fit.alphas_, fit.mse_path_, strict=True):
        model = BoxElasticNet(alpha, **shared)
        scores = cross_val_score(
            model, X, y, groups=groups, cv=cv, scoring="neg_mean_squared_error"
        )
        assert_allclose(errors, -scores, rtol=1e-5)


@pytest.mark.parametrize("cv", [5, ShuffleSplit(2, train_size=0.3, test_size=0.1, random_state=0)])
@pytest.mark.parametrize("intercept", [True, False])
def test_a_tall_search_ends_with_the_fit_to_every_row(cv, intercept):
    X, y = regression(3000, 40)
    shared = {"upper": 1.5, "standardize": True, "fit_intercept": intercept}
    weights = np.arange(3000) % 4
    search = BoxElasticNetCV(cv=cv, **shared).fit(X, y, weights)
    alone = BoxElasticNet(search.alpha_, tol=1e-12, **shared).fit(X, y, weights)
    assert_allclose(search.predict(X), alone.predict(X), atol=1e-3)


def test_a_tall_search_keeps_the_digits_that_a_gram_matrix_loses():
    X, y = regression(3000, 10)
    X[:, 9] = X[:, 8] + 1e-5 * y
    expected = np.linalg.lstsq(X - X.mean(axis=0), y - y.mean(), rcond=None)[0]
    assert_allclose(BoxElasticNetCV(alphas=[0]).fit(X, y).coef_, expected, rtol=1e-6, atol=1e-6)


def test_the_grid_starts_where_the_box_lets_a_coefficient_move():
    fit = BoxElasticNetCV(l1_ratio=1, lower=0, fit_intercept=False, cv=2).fit(np.eye(2), [1, -10])
    assert fit.alphas_[0] == pytest.approx(0.5)


@pytest.mark.parametrize("shape", [{"l1_ratio": 0}, {"lower": 0, "total": 1}], ids=str)
@pytest.mark.parametrize("unit", [1e-3, 1e3])
def test_the_grid_spans_the_ridge_where_l1_does_nothing(shape, unit):
    rng = np.random.default_rng(0)
    X = unit * rng.standard_normal((60, 30))
    y = X @ rng.dirichlet(np.ones(30)) + 0.4 * unit * rng.standard_normal(60)
    errors = BoxElasticNetCV(**shape).fit(X, y).mse_path_.mean(axis=1)
    assert 10 < errors.argmin() < 90
    assert errors.min() < 0.9 * errors[0]


@pytest.mark.parametrize("units", [(1, 1e4), (1, 1e9), (1e-6, 1)])
@pytest.mark.parametrize("standardize", [False, True])
def test_large_units_of_y_do_not_leave_the_ridge_in_charge(units, standardize):
    X, y = regression()
    plain = BoxElasticNetCV(standardize=standardize).fit(X, y).score(X, y)
    X, y = X * units[0], y * units[1]
    assert BoxElasticNetCV(standardize=standardize).fit(X, y).score(X, y) > plain - 0.01


def test_one_standard_error_rule():
    X, y = regression()
    least, simple = (BoxElasticNetCV(rule=rule).fit(X, y) for rule in ("min", "1se"))
    mean = least.mse_path_.mean(axis=1)
    limit = mean.min() + least.mse_path_[mean.argmin()].std(ddof=1) / np.sqrt(5)
    assert simple.alpha_ == least.alphas_[mean <= limit].max() > least.alpha_
    assert_allclose(simple.coef_, BoxElasticNet(simple.alpha_).fit(X, y).coef_, atol=1e-4)


@pytest.mark.parametrize("form", [np.asarray, sp.csc_array])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("n", [8, 50])
def test_approximate_leave_one_out_is_exact_for_ridge(n, intercept, form):
    X, y = regression(25, n, density=0.7)
    weights, factors = np.linspace(0.5, 2, 25), np.arange(n) % 20
    fit = BoxElasticNetCV(
        l1_ratio=0, alphas=[0.2], cv="alo", l2_weights=factors, fit_intercept=intercept, tol=1e-13
    ).fit(form(X), y, weights)
    B = np.column_stack([X, np.ones(25)])[:, : n + intercept]
    ridge = np.diag(0.2 * weights.sum() * np.pad(factors, (0, int(intercept))))
    errors = []
    for i, others in enumerate(weights * (1 - np.eye(25))):
        errors.append(y[i] - B[i] @ np.linalg.solve(B.T * others @ B + ridge, B.T * others @ y))
    assert fit.mse_path_ == pytest.approx(np.average(np.square(errors), weights=weights), rel=1e-5)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("shape", [(9000, 40), (30, 200)])
def test_each_point_of_a_path_has_the_leverages_of_its_own_free_columns(form, intercept, shape):
    X, y = regression(*shape, density=0.7)
    shared = {"upper": 1.5, "fit_intercept": intercept, "tol": 1e-13}
    search = BoxElasticNetCV(cv="alo", alphas=18, eps=1e-4, **shared).fit(form(X), y)
    for alpha, error in zip(search.alphas_[1:], search.mse_path_[1:, 0], strict=True):
        fit = BoxElasticNet(alpha, **shared).fit(X, y)
        B = X[:, (fit.coef_ != 0) & (fit.coef_ < 1.5)]
        B = B - intercept * B.mean(axis=0)
        gram = B.T @ B + len(y) * alpha / 2 * np.eye(B.shape[1])
        room = 1 - np.sum(B * np.linalg.solve(gram, B.T).T, axis=1) - intercept / len(y)
        assert error == pytest.approx(np.mean(((y - fit.predict(X)) / room) ** 2), rel=1e-6)


def test_approximate_leave_one_out_is_near_the_exact_one_in_a_box():
    X, y = regression(150, 30)
    shared = {"l1_ratio": 0.9, "alphas": [0.3, 0.1, 0.03, 0.01], "lower": -0.9, "upper": 3}
    near, exact = (BoxElasticNetCV(cv=cv, **shared).fit(X, y) for cv in ("alo", LeaveOneOut()))
    assert_allclose(near.mse_path_[:, 0], exact.mse_path_.mean(axis=1), rtol=0.03)
    assert_allclose(near.mse_stderr_, exact.mse_stderr_, rtol=0.05)


def test_a_column_that_rests_on_one_row_does_not_derail_leave_one_out():
    X, y = regression(100)
    X = np.column_stack([X, 50 * np.eye(100, 3)])
    shared = {"l1_ratio": 1, "alphas": 30}
    near, exact = (BoxElasticNetCV(cv=cv, **shared).fit(X, y) for cv in ("alo", LeaveOneOut()))
    errors = exact.mse_path_.mean(axis=1)
    assert errors[near.mse_path_.argmin()] < 1.05 * errors.min()


def test_leave_one_out_does_not_fall_for_a_nearly_exact_fit():
    theta, risks = np.arange(120) < 10, []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X = rng.standard_normal((100, 120))
        y = X @ theta + 2 * rng.standard_normal(100)
        chosen = BoxElasticNetCV(l1_ratio=1, cv="alo").fit(X, y)
        lowest = BoxElasticNet(chosen.alphas_[chosen.mse_path_.argmin()], l1_ratio=1).fit(X, y)
        risks.append([4 + np.sum((fit.coef_ - theta) ** 2) for fit in (chosen, lowest)])
    with_caution, without = np.mean(risks, axis=0)
    assert with_caution < 0.9 * without


def test_a_fold_without_weight_is_left_out():
    X, y = regression()
    weighted = BoxElasticNetCV(cv=KFold(3)).fit(X, y, np.arange(60) >= 20)
    assert_allclose(weighted.mse_path_, BoxElasticNetCV(cv=2).fit(X[20:], y[20:]).mse_path_)


@pytest.mark.parametrize(
    ("parameters", "groups", "message"),
    [
        ({"cv": "alo", "total": 1}, None, "total"),
        ({"cv": "loo"}, None, "cv must be"),
        ({"cv": "alo"}, np.arange(60), "not groups"),
        ({}, np.arange(60), "groups would be ignored"),
        ({"rule": "2se"}, None, "rule must be one of"),
        ({"rule": "1se", "cv": ShuffleSplit(1, random_state=0)}, None, "two folds"),
        ({"alphas": [-1]}, None, "alphas must be at least 0"),
        ({"alphas": 0.1}, None, "alphas must be a whole number"),
        ({"alphas": 1.0}, None, r"for that one value, give \[1.0\]"),
        ({"l1_ratio": []}, None, "l1_ratio is empty"),
    ],
)
def test_bad_choices_are_named(parameters, groups, message):
    with pytest.raises(ValueError, match=message):
        BoxElasticNetCV(**parameters).fit(*regression(), groups=groups)
