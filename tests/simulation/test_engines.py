"""Both engines, and every ensemble, against each other and against closed forms."""

import numpy as np
import pytest
from scipy import stats

import boxenet as be

BERNOULLI = be.priors.Bernoulli(0.1)
NOISY = be.Model(BERNOULLI, delta=0.7, snr=10, eps2=0.1)
BOXED = dict(l1=0.1, l2=0.01, lower=0, upper=1)
CASES = {
    "quick": (be.Model(BERNOULLI, delta=0.7, snr=0.5, eps2=0.1), dict(l1=0.26, l2=0.73, lower=0)),
    "boxed": (NOISY, BOXED),
    "symbols": (be.Model(be.priors.Rademacher(), delta=1, snr=5), dict(lower=-1, upper=1)),
    "stalling": (NOISY, dict(l1=0.04)),
}


def assert_same_law(a, b):
    assert stats.ks_2samp(a.samples, b.samples, method="asymp").pvalue > 1e-3
    assert abs(a.mean - b.mean) <= 4 * np.hypot(a.stderr, b.stderr)


@pytest.mark.parametrize(("n", "trials"), [(20, 4000), (100, 1000), (500, 120)])
@pytest.mark.parametrize("case", CASES)
def test_the_engines_agree_in_distribution(case, n, trials):
    model, penalty = CASES[case]
    dense = be.simulate(model, **penalty, n=n, trials=trials, seed=1, engine="dense")
    implicit = be.simulate(model, **penalty, n=n, trials=trials, seed=2, engine="implicit")
    assert max(dense.gap.max(), implicit.gap.max()) <= 1e-8
    assert implicit.products.min() > 0 and dense.products.max() == 0
    if case == "stalling":
        assert implicit.dense.mean() > 0.9
    elif n == 500:
        assert implicit.dense.mean() < 0.1
    for metric in ("mse", "on_support", "symbol_error"):
        assert_same_law(getattr(dense, metric), getattr(implicit, metric))


def gaussian(rng, m, n):
    return rng.standard_normal((m, n)) / np.sqrt(n)


def signs(rng, m, n):
    return rng.choice([-1, 1], (m, n)) / np.sqrt(n)


def uniform(rng, m, n):
    return rng.uniform(-1, 1, (m, n)) * np.sqrt(3 / n)


@pytest.mark.parametrize(
    ("name", "function"), [("gaussian", gaussian), ("rademacher", signs), ("uniform", uniform)]
)
def test_named_ensembles_match_numpy_s_draws_of_both_matrices(name, function):
    options = dict(**BOXED, n=20, trials=3000)
    named = be.simulate(NOISY, **options, ensemble=name, seed=1)
    assert_same_law(named.mse, be.simulate(NOISY, **options, ensemble=function, seed=2).mse)


@pytest.mark.parametrize("engine", ["dense", "implicit"])
@pytest.mark.parametrize(("m", "n"), [(8, 1), (20, 10), (300, 30)])
def test_least_squares_has_its_finite_size_error(engine, m, n):
    # The mean of an inverse Wishart matrix. Large-n theory has m - n where this has m - n - 1.
    model = be.Model(be.priors.Rademacher(), delta=m / n, noise_var=0.3, eps2=0.19)
    exact = 0.1**2 + (0.3 + 0.19) * n / (m - n - 1)
    r = be.simulate(model, n=n, trials=60_000 // (n + 5), engine=engine)
    assert abs(r.mse.mean - exact) < 4 * r.mse.stderr


@pytest.mark.parametrize("n", [1, 2, 3])
def test_the_engines_agree_with_almost_no_unknowns(n):
    model = be.Model(be.priors.Gaussian(), delta=1, snr=3)
    a, b = (
        be.simulate(model, l2=0.1, upper=1, n=n, trials=5000, engine=engine, seed=seed)
        for seed, engine in enumerate(["dense", "implicit"])
    )
    assert_same_law(a.mse, b.mse)


def test_a_large_trial_meets_the_published_limit():
    r = be.simulate(CASES["quick"][0], l1=0.25862, l2=0.72638, lower=0, upper=1, n=10**5, trials=24)
    assert abs(r.mse.mean - 0.0684342851) < 4 * r.mse.stderr < 4e-4


@pytest.mark.parametrize("engine", ["dense", "implicit"])
def test_degenerate_problems(engine):
    options = dict(n=200, trials=3, engine=engine)
    silent = be.Model(be.priors.Bernoulli(0.001), delta=0.7, noise_var=0)
    assert be.simulate(silent, l1=0.1, **options).mse.mean == 0
    assert be.simulate(NOISY, l1=1e9, **options).mse.mean == pytest.approx(0.1)
    assert be.simulate(NOISY, l1=1, lower=1, upper=1, **options).mse.mean == pytest.approx(0.9)
    clean = be.Model(be.priors.Rademacher(), delta=0.8, noise_var=0)
    assert be.simulate(clean, lower=-1, upper=1, **options).mse.mean < 1e-12


@pytest.mark.parametrize("engine", ["dense", "implicit"])
@pytest.mark.parametrize("scale", [2.0**-195, 2.0**-40, 2.0**40, 2.0**195])
def test_units_do_not_matter(engine, scale):
    def run(unit):
        model = be.Model(be.priors.Gaussian(0.2, var=unit**2), delta=0.7, snr=10)
        penalty = dict(l1=0.2 * unit, l2=0.1, lower=-unit)
        mse = be.simulate(model, **penalty, n=200, trials=3, engine=engine).mse
        return np.append(mse.samples, mse.stderr) / unit**2

    np.testing.assert_allclose(run(scale), run(1), rtol=1e-5)


def test_a_tolerance_beyond_rounding_warns_instead_of_drawing_a_huge_matrix():
    with pytest.warns(be.ConvergenceWarning, match="1 of 1 trials"):
        r = be.simulate(NOISY, l1=1, n=8000, trials=1, tol=1e-300)
    assert not r.dense[0] and r.gap[0] < 1e-13


@pytest.mark.parametrize("engine", ["implicit", "dense"])
def test_the_faint_penalty_tuned_for_no_noise_recovers_the_signal(engine):
    model = be.Model(be.priors.Gaussian(0.1), delta=0.5, noise_var=0)
    best = be.tune(model)
    r = be.simulate(model, l1=best.l1, l2=best.l2, n=500, trials=3, engine=engine)
    assert r.mse.samples.max() < 1e-12
