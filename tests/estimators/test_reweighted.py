import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Lasso, LinearRegression
from sklearn.model_selection import GroupKFold, TimeSeriesSplit, cross_val_score

from boxenet import BoxElasticNetCV, ReweightedLasso
from estimators.samples import THETA, correlation, selection

NAMES = ["exponential", "scad", "mcp", "log", "adaptive"]

# The penalties P themselves, at alpha = 0.6, so that their slopes are checked by differences.
PENALTIES = {
    ("exponential", 0.5): lambda t: 0.3 * (1 - np.exp(-2 * t)),
    ("scad", None): lambda t: np.select(
        [t < 0.6, t < 2.22], [0.6 * t, (4.44 * t - t * t - 0.36) / 5.4], 0.846
    ),
    ("mcp", None): lambda t: np.where(t < 1.8, 0.6 * t - t * t / 6, 0.54),
    ("log", 0.5): lambda t: 0.3 * np.log1p(2 * t),
    ("adaptive", None): lambda t: 0.6 * np.log(t),
    (lambda t, alpha, gamma: alpha / (gamma + t * t), 1): lambda t: 0.6 * np.arctan(t),
}


@pytest.mark.parametrize(("penalty", "gamma"), PENALTIES)
def test_the_fit_is_stationary_for_the_tangent(penalty, gamma):
    X, y = selection(60, sigma=3)
    P, before = PENALTIES[penalty, gamma], LinearRegression().fit(X, y).coef_
    for steps in (1, 2):
        fit = ReweightedLasso(0.6, penalty=penalty, gamma=gamma, steps=steps, tol=1e-13).fit(X, y)
        t = np.maximum(abs(before), 2e-7)
        slopes = (P(t + 1e-7) - P(t - 1e-7)) / 2e-7
        pulls, on = X.T @ (y - fit.predict(X)) / 60, fit.support_
        assert 0 < on.sum() < 8
        assert_allclose(pulls[on], (slopes * np.sign(fit.coef_))[on], atol=1e-5)
        assert (abs(pulls[~on]) <= slopes[~on]).all()
        before = fit.coef_


def test_bic_scores_the_fit_at_each_alpha():
    X, y = selection(60)
    fit = ReweightedLasso(penalty=lambda t, alpha, gamma: alpha, alphas=[0.01, 1, 0.2]).fit(X, y)
    for alpha, score in zip(fit.alphas_, fit.criterion_, strict=True):
        lasso = Lasso(alpha, tol=1e-12).fit(X, y)
        mse, k = np.mean((y - lasso.predict(X)) ** 2), np.count_nonzero(lasso.coef_)
        assert score == pytest.approx(60 * np.log(mse) + k * np.log(60), abs=1e-2)
    assert fit.alpha_ == fit.alphas_[fit.criterion_.argmin()]


@pytest.mark.parametrize("penalty", ["exponential", "scad"])
def test_oracle_property(penalty):
    m, sigma, runs, on = 2000, 2.0, 400, THETA != 0
    model = ReweightedLasso(penalty=penalty, alphas=30)
    coefs = np.array([model.fit(*selection(m, sigma, seed)).coef_ for seed in range(runs)])
    assert ((coefs != 0) == on).all(axis=1).mean() > 0.95
    # Whitened by the covariance σ²C⁻¹ of an oracle, the scaled errors are standard normal.
    whitener = np.linalg.cholesky(correlation(8)[np.ix_(on, on)]) / sigma
    errors = np.sqrt(m) * (coefs - THETA)[:, on] @ whitener
    assert_allclose(errors.mean(axis=0), 0, atol=3 / np.sqrt(runs))
    assert_allclose(np.cov(errors.T), np.eye(3), atol=3 * np.sqrt(2 / runs))


def exact_share(model, samples, theta=THETA):
    supports = [np.flatnonzero(model.fit(X, y).support_) for X, y in samples]
    return np.mean([np.array_equal(each, np.flatnonzero(theta)) for each in supports])


@pytest.mark.parametrize("n", [90, 300])
def test_the_support_is_found_with_few_rows(n):
    assert exact_share(ReweightedLasso(), (selection(100, 1, k, n) for k in range(12))) > 0.8


def test_a_huge_coefficient_does_not_hide_the_others():
    theta = THETA * [1e4, 1, 1, 1, 1, 1, 1, 1]
    samples = (selection(200, 1, k, theta=theta) for k in range(30))
    assert exact_share(ReweightedLasso(), samples) > 0.8


@pytest.mark.parametrize("penalty", NAMES)
@pytest.mark.parametrize("n", [8, 100])
def test_without_noise_the_support_is_exact(penalty, n):
    assert exact_share(ReweightedLasso(penalty=penalty), [selection(60, 0, n=n)]) == 1


def test_pure_noise_mostly_selects_nothing():
    samples = (selection(200, 1, k, theta=0 * THETA) for k in range(30))
    assert exact_share(ReweightedLasso(), samples, 0 * THETA) > 0.7


@settings(max_examples=30)
@given(st.integers(0, 1000), st.sampled_from(NAMES), st.sampled_from([8, 40]))
def test_units_do_not_change_the_choice(seed, penalty, n):
    X, y = selection(50, 3, seed, n)
    *units, unit = 10 ** np.random.default_rng(seed).uniform(-6, 6, n + 1)
    plain = ReweightedLasso(penalty=penalty).fit(X, y)
    scaled = ReweightedLasso(penalty=penalty).fit(X * units, y * unit)
    assert_array_equal(scaled.support_, plain.support_)
    assert_allclose(scaled.coef_ * units / unit, plain.coef_, atol=1e-3)


def test_a_gamma_far_below_every_coefficient_is_least_squares():
    X, y = selection(60)
    fit = ReweightedLasso(gamma=1e-9).fit(X, y)
    assert_allclose(fit.coef_, LinearRegression().fit(X, y).coef_, atol=1e-4)


def test_the_chosen_settings_repeat_the_fit():
    X, y = selection(60)
    fit = ReweightedLasso().fit(X, y)
    again = ReweightedLasso(fit.alpha_, gamma=fit.gamma_, standardize=fit.standardize_).fit(X, y)
    assert_array_equal(again.coef_, fit.coef_)


@pytest.mark.parametrize("penalty", ["exponential", "adaptive", "mcp"])
@pytest.mark.parametrize(("n", "inner"), [(8, 5), (60, 4)])
def test_cross_validation_refits_the_first_estimate(n, inner, penalty):
    X, y = selection(50, 2, n=n)
    fit = ReweightedLasso("cv", penalty=penalty, alphas=[1, 0.3], steps=2, tol=1e-12).fit(X, y)
    for alpha, error in zip(fit.alphas_, fit.criterion_, strict=True):
        model = ReweightedLasso(alpha, penalty=penalty, steps=2, cv=inner, tol=1e-12)
        scores = cross_val_score(model, X, y, cv=5, scoring="neg_mean_squared_error")
        assert error == pytest.approx(-scores.mean(), rel=1e-4)


@pytest.mark.parametrize("cv", [2, GroupKFold(3), TimeSeriesSplit(3)], ids=repr)
def test_any_splitter_nests(cv):
    groups = np.arange(80) // 5 if isinstance(cv, GroupKFold) else None
    fit = ReweightedLasso("cv", cv=cv, alphas=20).fit(*selection(80, n=100), groups=groups)
    assert_allclose(fit.coef_[:8], THETA, atol=0.5)


@pytest.mark.parametrize("penalty", NAMES)
def test_bounds_and_weights_hold(penalty):
    fit = ReweightedLasso(
        penalty=penalty, lower={2: 0.1}, upper={0: 2.5}, l1_weights={7: 0, 4: np.inf}, steps=2
    ).fit(*selection(100))
    assert fit.coef_[2] >= 0.1
    assert (fit.coef_[0], fit.coef_[4]) == (2.5, 0)
    assert fit.support_[7]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"alpha": "aic"}, "alpha must be one of"),
        ({"penalty": "SCAD"}, "penalty must be one of"),
        ({"penalty": "scad", "gamma": 1}, "gamma must be above 1"),
        ({"steps": 0}, "steps must be at least 1"),
        ({"penalty": lambda t, alpha, gamma: -t}, "penalty must be at least 0"),
        ({"penalty": lambda t, alpha, gamma: np.ones(3)}, "penalty returned shape"),
        ({"penalty": lambda t, alpha, gamma: 0 * t}, "penalty must grow with alpha"),
    ],
)
def test_bad_choices_are_named(parameters, message):
    with pytest.raises(ValueError, match=message):
        ReweightedLasso(**parameters).fit(*selection(60))


@pytest.mark.parametrize("sigma", [0.01, 3])
def test_the_first_lasso_is_the_best_of_its_whole_grid(sigma):
    X, y = selection(50, sigma, n=120)
    fit = ReweightedLasso(standardize=False).fit(X, y)
    search = BoxElasticNetCV(l1_ratio=1, alphas=40).fit(X, y)
    assert_allclose(fit.initial_coef_, search.coef_, atol=1e-6)


@pytest.mark.parametrize("n", [8, 100])
@pytest.mark.parametrize("alphas", [30, [1, 0.3, 0.1]])
def test_comparing_penalties_is_a_fit_for_each(n, alphas):
    X, y = selection(60, n=n)
    model = ReweightedLasso(alphas=alphas, upper=2.5, steps=2, tol=1e-12)
    penalties = [("exponential", None), ("adaptive", 2), ("scad", None)]
    coefs = model.compare(X, y, penalties)
    assert not hasattr(model, "n_features_in_")
    for coef, (penalty, gamma) in zip(coefs, penalties, strict=True):
        fit = model.set_params(penalty=penalty, gamma=gamma).fit(X, y)
        assert_allclose(coef, fit.coef_, atol=1e-5)
