import pickle

import numpy as np
import pytest

import boxenet as be
from theory import sweep

PRIOR = be.priors.Bernoulli(0.1)
GRID = np.append(0, np.geomspace(1e-6, 1e3, 199))


def test_the_papers_setting():
    model = be.Model(PRIOR, delta=0.7, snr=[0.5, 1, 10], eps2=0.1)
    boxed, plain = be.tune(model, lower=0, upper=1), be.tune(model)
    np.testing.assert_allclose(boxed.l1, [0.25862, 0.34542, 0.14840], atol=5e-6)
    np.testing.assert_allclose(boxed.l2, [0.72638, 0.14852, 0], atol=5e-6)
    assert boxed.l2[2] == 0
    want = [0.0684342851, 0.0538719758, 0.0138105588]
    np.testing.assert_allclose(boxed.prediction.mse, want, atol=5e-11, rtol=0)
    assert (plain.l1[0], plain.l2[0]) == pytest.approx((0.49004, 0.90914), abs=5e-6)
    assert plain.prediction.mse[::2] == pytest.approx([0.0795896140, 0.0206153663], abs=5e-11)


def test_a_published_lasso_value():
    """The example notebook of AmpBridge (wangsw09/AmpBridge) prints this least mse."""
    best = be.tune(be.Model(be.priors.Bernoulli(0.2), delta=0.8, noise_var=1.8), l2=0)
    assert best.prediction.mse == pytest.approx(0.199839540062, abs=1e-11)
    assert (best.l1, best.l2) == pytest.approx((7.95617, 0), abs=2e-5)


def test_ridge_is_best_for_a_gaussian_signal():
    model = be.Model(be.priors.Gaussian(), delta=np.geomspace(0.1, 10, 70), noise_var=0.3)
    best = be.tune(model)
    np.testing.assert_allclose(best.l1, 0, atol=1e-5)
    np.testing.assert_allclose(best.l2, 0.3, rtol=1e-4)
    assert best.prediction.mse[::23] == pytest.approx(be.bayes_mse(model)[::23], rel=1e-10)


def loss(p, metric, omega):
    if metric == "support":
        return 1 - omega * p.on_support - (1 - omega) * p.off_support
    return getattr(p, metric)


@pytest.mark.filterwarnings("ignore:1 of .* settings have no answer")
@pytest.mark.parametrize("metric", ["mse", "support", "symbol_error"])
@pytest.mark.parametrize("seed", range(12))
def test_no_grid_beats_it(metric, seed):
    rng = np.random.default_rng([seed, len(metric)])
    prior = sweep.random_prior(rng, 0.01)
    while prior.kappa == 1 or (metric == "symbol_error" and prior.symbols is None):
        prior = sweep.random_prior(rng, 0.01)
    delta, snr = sweep.log_uniform(rng, 0.05, 5), sweep.log_uniform(rng, 0.1, 1e4)
    model = be.Model(prior, delta=delta, snr=snr, eps2=rng.choice([0, rng.random() ** 2]))
    lower, upper = sweep.BOXES[seed % len(sweep.BOXES)]
    keywords = dict(lower=lower, upper=upper, threshold=sweep.log_uniform(rng, 1e-3, 0.5))
    omega = rng.uniform(0.1, 0.9)
    for fixed in ({}, {"l1": 0.05}, {"l2": 0}):
        best = be.tune(model, metric=metric, omega=omega, **keywords, **fixed)
        grid = be.predict(model, **{"l1": GRID[:, None], "l2": GRID, **fixed}, **keywords)
        least = np.nanmin(loss(grid, metric, omega))
        assert loss(best.prediction, metric, omega) <= least * (1 + 1e-10) + 1e-15
        assert all(getattr(best, name) == value for name, value in fixed.items())


def test_everything_broadcasts():
    model = be.Model(PRIOR, delta=[[0.4], [0.9]], snr=2)
    l2, upper, omega = [0, 0.1, 1], [1, 2, np.inf], [0.3, 0.5, 0.7]
    grid = be.tune(model, l2=l2, upper=upper, omega=omega, metric="support")
    assert grid.l1.shape == grid.l2.shape == grid.prediction.mse.shape == (2, 3)
    for i, j in np.ndindex(2, 3):
        alone = be.Model(PRIOR, delta=model.delta[i, 0], snr=2)
        one = be.tune(alone, l2=l2[j], upper=upper[j], omega=omega[j], metric="support")
        assert type(one.l1) is type(one.l2) is float
        assert (grid.l1[i, j], grid.l2[i, j]) == pytest.approx((one.l1, one.l2), rel=1e-5)
    assert pickle.loads(pickle.dumps(one)) == one


def test_best_points_at_the_ends_of_the_range():
    noiseless = be.Model(PRIOR, delta=0.7, noise_var=0)
    boxed = be.tune(noiseless, lower=0, upper=1)
    assert (boxed.l1, boxed.l2, boxed.prediction.mse) == (0, 0, 0)
    assert be.tune(noiseless).prediction.mse < 1e-14 * PRIOR.power
    blind = be.Model(PRIOR, delta=0.7, snr=1, eps2=1)
    assert be.tune(blind).prediction.mse == pytest.approx(0.1, rel=1e-12)


@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_units_do_not_matter(unit):
    model = be.Model(be.priors.Discrete([0, unit], [9, 1]), delta=0.7, snr=0.5, eps2=0.1)
    best = be.tune(model, lower=0, upper=unit)
    assert (best.l1 / unit, best.l2) == pytest.approx((0.25862, 0.72638), abs=5e-6)


@pytest.mark.parametrize(
    ("prior", "keywords", "message"),
    [
        (PRIOR, dict(metric="ber"), "metric must be one of"),
        (PRIOR, dict(omega=2), r"omega must lie in \[0, 1\]"),
        (PRIOR, dict(l2=-1), "l2 must be at least 0"),
        (PRIOR, dict(l1=0, l2=0), "no unique solution"),
        (be.priors.Gaussian(0.1), dict(metric="symbol_error"), "needs a discrete prior"),
        (be.priors.Rademacher(), dict(metric="support"), "both zeros and non-zeros"),
    ],
)
def test_refusals(prior, keywords, message):
    with pytest.raises(ValueError, match=message):
        be.tune(be.Model(prior, delta=0.7, snr=1), **keywords)


@pytest.mark.parametrize("delta", [0.2, 0.4])
def test_a_penalty_that_only_chooses_among_exact_fits_is_one_that_a_solver_sees(delta):
    model = be.Model(be.priors.Rademacher(), delta=delta, noise_var=0)
    best = be.tune(model, lower=-1, upper=1)
    A, y, _ = model.sample(300, seed=0)
    tuned, plain = (be.solve(A, y, l2=l2, lower=-1, upper=1).x for l2 in (best.l2, 1e-6))
    assert best.l1 == 0
    np.testing.assert_allclose(tuned, plain, atol=0.01)


@pytest.mark.parametrize(("kappa", "delta"), [(0.02, 0.9), (0.01, 0.2), (0.1, 0.5)])
def test_the_penalty_for_no_noise_leads_a_solver_away_from_a_wrong_exact_fit(kappa, delta):
    model = be.Model(be.priors.Gaussian(kappa), delta=delta, noise_var=0)
    best = be.tune(model)
    A, y, x0 = model.sample(300, seed=0)
    wrong = x0 + 0.01 * (np.linalg.lstsq(A, y, rcond=None)[0] - x0)
    np.testing.assert_allclose(be.solve(A, y, l1=best.l1, l2=best.l2, x0=wrong).x, x0, atol=1e-6)
