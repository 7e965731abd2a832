import dataclasses

import numpy as np
import pytest
from scipy import integrate, optimize, stats

import boxenet as be
from boxenet.theory import NoAnswer
from boxenet.theory.bayes import mmse
from theory import sweep

INF = np.inf
PRIOR = be.priors.Bernoulli(0.1)
PAPER = be.Model(PRIOR, delta=0.7, snr=0.5, eps2=0.1)


@pytest.mark.parametrize(
    ("lower", "shares"),
    [
        (-INF, [0.189429, 0.243301, 0.267384, 0.385690]),
        (0, [0.240976, 0.325860, 0.365089, 0.558228]),
    ],
)
def test_the_donoho_tanner_curves(lower, shares):
    def excess(kappa, delta):
        return be.phase_transition(be.priors.Bernoulli(kappa), lower=lower) - delta

    found = [
        optimize.brentq(excess, 1e-3, 0.5, (delta,)) / delta for delta in (0.1, 0.2, 0.25, 0.5)
    ]
    assert found == pytest.approx(shares, abs=5e-7)


def test_transitions_in_boxes():
    found = be.phase_transition(PRIOR, lower=[-INF, 0, 0], upper=[INF, INF, 1])
    assert found == pytest.approx([0.328794, 0.265304, 0.255565], abs=5e-7)
    assert be.phase_transition(be.priors.Rademacher(), lower=-1, upper=1) == 0.5
    assert be.phase_transition(be.priors.PAM(4), lower=-3 / 5**0.5, upper=3 / 5**0.5) == 0.75
    assert be.phase_transition(be.priors.Gaussian(0.1)) == found[0]
    assert be.phase_transition(be.priors.Continuous(stats.expon(), 0.1), lower=0) == found[1]
    with pytest.raises(NoAnswer, match=r"no delta recovers.*leaves the box"):
        be.phase_transition(be.priors.Gaussian(0.1), lower=0)


@pytest.mark.parametrize(
    ("values", "weights", "lower", "upper"),
    [
        ([0, -1, 2], [8, 1, 1], -1, 3),
        ([1, 1.5, 2], [7, 2, 1], 1, 2),
        ([-1, -3], [9, 1], -INF, -1),
        ([0, -2], [4, 1], -2, 0),
    ],
)
def test_the_lasso_turns_exact_at_the_transition(values, weights, lower, upper):
    prior = be.priors.Discrete(values, weights)
    delta = be.phase_transition(prior, lower=lower, upper=upper) * np.array([0.999, 1.001])
    below, above = be.predict(
        be.Model(prior, delta=delta, noise_var=0), l1=1e-12, lower=lower, upper=upper
    ).mse
    assert below > 1e-6
    assert above < 1e-15


def test_bayes_in_the_papers_setting():
    found = be.bayes_mse(be.Model(PRIOR, delta=0.7, snr=[0.5, 1, 10], eps2=0.1))
    assert found == pytest.approx([0.0674789, 0.0530280, 0.00139906], rel=1e-6)
    assert be.bayes_mse(be.Model(PRIOR, delta=0.7, snr=1, eps2=1)) == pytest.approx(0.09)


@pytest.mark.parametrize("s", [0.15, 0.5, 30])
def test_mmse(s):
    """For ±1 the posterior mean is tanh(w/s²)."""

    def doubt(w):
        return stats.norm.pdf(w, 1, s) / np.cosh(w / s**2) ** 2

    want = integrate.quad(doubt, -10 * s, 10 * s, points=[0], epsabs=0, epsrel=1e-12)[0]
    assert mmse(be.priors.Rademacher(), s) == pytest.approx(want, rel=1e-9, abs=0)


@pytest.mark.parametrize("s", [1e-5, 0.03, 3])
def test_mmse_through_the_tree(s):
    density = be.priors.Continuous(stats.norm(1, 2), 0.2)
    assert mmse(density, s) == pytest.approx(
        mmse(be.priors.Gaussian(0.2, 1, 4), s), rel=1e-9, abs=0
    )
    assert mmse(be.priors.Gaussian(), s) == pytest.approx(s * s / (1 + s * s), rel=1e-10, abs=0)
    # Lone atoms, each with a twin 2s away, have the error of ±s.
    pairs = be.priors.Discrete(np.add.outer(np.arange(300) * 50 * s, [-s, s]))
    assert mmse(pairs, s) == pytest.approx(s * s * mmse(be.priors.Rademacher(), 1), rel=1e-9, abs=0)


def test_bayes_stops_at_the_first_fixed_point():
    """Message passing on ±1 stalls below δ ≈ 0.48, although a better fixed point exists."""
    prior, deltas = be.priors.Rademacher(), [0.47, 0.485, 0.49]
    found = be.bayes_mse(be.Model(prior, delta=deltas, noise_var=0.003))
    for delta, limit in zip(deltas, found, strict=True):
        m, before = 1.0, 2.0
        while before - m > 1e-10 * m:
            m, before = mmse(prior, np.sqrt((0.003 + m) / delta)), m
        assert limit == pytest.approx(m, rel=1e-7, abs=0)
    assert found[0] > 0.3 > 1e-9 > found[2]
    noiseless = be.bayes_mse(be.Model(be.priors.Gaussian(), delta=[0.5, 2], noise_var=0))
    assert noiseless == pytest.approx([0.5, 0], abs=1e-12)


@pytest.mark.parametrize("seed", range(10))
def test_no_tuning_beats_bayes(seed):
    model, keywords = sweep.wide(np.random.default_rng(seed), 4)
    best = be.tune(model, lower=keywords["lower"], upper=keywords["upper"])
    assert (be.bayes_mse(model) <= best.prediction.mse * (1 + 1e-9)).all()


def test_required_delta_inverts_tune():
    targets, model = (
        np.geomspace(1e-3, 0.09, 12),
        be.Model(PRIOR, delta=9, snr=[[1], [10]], eps2=0.1),
    )
    delta = be.required_delta(model, mse=targets, lower=0, upper=1)
    best = be.tune(dataclasses.replace(model, delta=delta), lower=0, upper=1)
    np.testing.assert_allclose(best.prediction.mse, [targets, targets], rtol=1e-8)


def test_required_delta_in_closed_form():
    noisy = be.Model(PRIOR, delta=1, noise_var=1)
    assert be.required_delta(noisy, mse=0.5, l1=0, l2=0) == pytest.approx(3, rel=1e-9)
    assert be.required_delta(noisy, mse=0.1) == 0
    noiseless = be.Model(be.priors.Gaussian(), delta=1, noise_var=0)
    assert be.required_delta(noiseless, mse=0.25) == pytest.approx(0.75, rel=1e-8)


def test_required_delta_without_noise():
    model = be.Model(PRIOR, delta=1, noise_var=0)
    cliff, slope = be.required_delta(model, mse=[1e-40, 0.05], lower=0, upper=1)
    assert cliff == pytest.approx(0.255565, abs=5e-7)
    there = be.tune(dataclasses.replace(model, delta=slope), lower=0, upper=1)
    assert there.prediction.mse == pytest.approx(0.05)


def test_required_delta_where_more_rows_do_harm():
    """With a useless matrix, only noise lifts the estimate off 0 and towards x0."""
    model = be.Model(be.priors.Bernoulli(0.9), delta=1, snr=10, eps2=1)
    delta = be.required_delta(model, mse=0.6, lower=0, upper=1)
    near = dataclasses.replace(model, delta=delta * np.array([0.9, 1, 1e6]))
    fewer, there, many = be.tune(near, lower=0, upper=1).prediction.mse
    assert there == pytest.approx(0.6)
    assert min(fewer, many) > 0.6


def test_a_target_below_the_floor():
    floor = (1 - 0.9**0.5) ** 2 * 0.1
    many_rows = be.tune(dataclasses.replace(PAPER, delta=1e14), lower=0, upper=1)
    assert many_rows.prediction.mse == pytest.approx(floor, rel=1e-4)
    with pytest.raises(NoAnswer, match=r"no delta reaches mse = 0\.0002: the floor is 0\.000263"):
        be.required_delta(PAPER, mse=2e-4, lower=0, upper=1)
    with pytest.warns(RuntimeWarning, match="1 of 2 settings"):
        found = be.required_delta(PAPER, mse=[2e-4, 3e-4], lower=0, upper=1)
    assert np.isnan(found).tolist() == [True, False]
    with pytest.raises(ValueError, match="mse must be positive"):
        be.required_delta(PAPER, mse=0)
