import dataclasses
import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mpmath import mp
from scipy import stats

import boxenet as be
from boxenet.theory import NoAnswer, expectations

INF = np.inf
PAPER = be.Model(be.priors.Bernoulli(0.1), delta=0.7, snr=0.5, eps2=0.1)
# Solutions computed at 40 digits, and rounded to doubles.
REFERENCE = json.loads(Path(__file__).with_name("reference.json").read_text())


@pytest.mark.parametrize("case", REFERENCE, ids=range(len(REFERENCE)))
def test_reference_solutions(case):
    numbers = {name: case[name] for name in ("delta", "noise_var", "eps2")}
    names = ("l1", "l2", "lower", "upper", "threshold")
    keywords = {name: case[name] for name in names if case[name] is not None}
    p = be.predict(be.Model(be.priors.Mixture(**case["prior"]), **numbers), **keywords)
    found = {name: getattr(p, name) for name in case["expected"]}
    assert found == pytest.approx(case["expected"], rel=1e-9, abs=1e-12)


@given(
    delta=st.floats(0.01, 100),
    l2=st.floats(1e-6, 1e3),
    noise_var=st.floats(0, 10),
    eps2=st.floats(0, 1),
)
def test_ridge_regression(delta, l2, noise_var, eps2):
    """From the Stieltjes transform g(-l2) of the Marchenko-Pastur law, and its derivative."""
    prior = be.priors.Gaussian(0.3, mean=1, var=2)
    with mp.workdps(40):

        def g(z):
            k = z + delta - 1
            return (mp.sqrt(k * k + 4 * z) - k) / (2 * z)

        z, gamma = mp.mpf(l2), mp.sqrt(1 - mp.mpf(eps2))
        first, second = g(z), -mp.diff(g, z)
        bias = (gamma - 1) ** 2 - 2 * (gamma - 1) * gamma * z * first + (gamma * z) ** 2 * second
        want = prior.power * bias + (noise_var + eps2 * prior.power) * (first - z * second)
    model = be.Model(prior, delta=delta, noise_var=noise_var, eps2=eps2)
    assert be.predict(model, l2=l2).mse == pytest.approx(float(want), rel=1e-9, abs=0)


def test_least_squares():
    p = be.predict(be.Model(be.priors.Gaussian(), delta=np.array([1.001, 3]), noise_var=0.5))
    np.testing.assert_allclose(p.mse, [500, 0.25], rtol=1e-10)


@pytest.mark.parametrize(
    ("delta", "decibels", "want"),
    [(1, 5, 0.10204378), (1, 10, 0.012673115), (0.7, 10, 0.076634171)],
)
def test_box_relaxed_detection(delta, decibels, want):
    model = be.Model(be.priors.Rademacher(), delta=delta, snr=10 ** (decibels / 10))
    p = be.predict(model, lower=-1, upper=1)
    assert p.symbol_error == pytest.approx(want, rel=5e-8)
    assert p.symbol_error == pytest.approx(stats.norm.sf(1 / p.tau), rel=1e-12)


def test_a_setting_where_the_second_equation_has_three_roots():
    model = be.Model(be.priors.Rademacher(), delta=0.52, snr=1000)
    assert be.predict(model, l2=1e-4, lower=-1, upper=1).mse == pytest.approx(
        0.0516052423, abs=1e-10
    )


def test_estimates_on_a_border():
    """With x pinned, each rate is a matter of ≤ against <."""
    p = be.predict(PAPER, lower=0.5, upper=0.5, threshold=0.5)
    assert (p.mse, p.on_support, p.off_support, p.symbol_error) == pytest.approx((0.25, 1, 1, 0.1))
    p = be.predict(PAPER, l1=0.3, lower=0, upper=1, threshold=[0, 1, 1.001])
    b = p.beta[0] / (2 * p.tau[0])
    cut = 0.3 / (2 * b)
    at_upper = stats.norm.sf(1 + cut, 0.9**0.5, p.tau[0])
    np.testing.assert_allclose(p.on_support, [1, at_upper, 0], rtol=1e-12)
    np.testing.assert_allclose(p.off_support, [stats.norm.cdf(cut / p.tau[0]), 1, 1], rtol=1e-12)


@pytest.mark.parametrize(
    ("prior", "keywords", "delta", "on_support"),
    [
        (be.priors.Bernoulli(0.1), dict(lower=0, upper=1), 0.51, 1),
        (be.priors.Bernoulli(0.1), dict(lower=0), 0.56, 1),
        (be.priors.Gaussian(0.1), {}, 1.01, 2 * stats.norm.sf(1)),
        (be.priors.Continuous(stats.expon(), 0.2), dict(lower=0), 0.61, np.exp(-1)),
    ],
)
def test_exact_recovery_without_a_penalty(prior, keywords, delta, on_support):
    p = be.predict(be.Model(prior, delta=delta, noise_var=0), **keywords, threshold=1)
    assert (p.mse, p.tau, p.beta, p.off_support) == (0, 0, 0, 1)
    assert p.on_support == pytest.approx(on_support, rel=1e-12)
    with pytest.raises(NoAnswer, match="no unique solution"):
        be.predict(be.Model(prior, delta=delta - 0.02, noise_var=0), **keywords)


def test_a_penalty_is_unbiased_only_at_its_own_minimum():
    model = be.Model(be.priors.Bernoulli(1), delta=0.1, noise_var=0)
    assert be.predict(model, l1=1, lower=1, upper=2).mse == 0
    assert be.predict(model, l1=10, lower=0.5, upper=2).mse == pytest.approx(0.25)


@pytest.mark.parametrize(
    ("delta", "snr", "keywords"),
    [(0.7, 1, {}), (1, 1, {}), (0.5, 1e-3, dict(lower=0)), (0.4, 1e4, dict(lower=0, upper=1))],
)
def test_no_unique_solution(delta, snr, keywords):
    with pytest.raises(ValueError, match=r"no unique solution.*l1 or l2"):
        be.predict(be.Model(PAPER.prior, delta=delta, snr=snr), **keywords)


def test_a_grid_warns_once_and_keeps_its_other_answers():
    model = be.Model(PAPER.prior, delta=np.linspace(0.5, 1.5, 41), snr=1)
    with pytest.warns(RuntimeWarning, match="21 of 41.*no unique solution") as caught:
        p = be.predict(model)
    assert len(caught) == 1
    for field in dataclasses.astuple(p):
        np.testing.assert_array_equal(np.isnan(field), model.delta <= 1)


def test_everything_broadcasts():
    delta, snr, eps2 = [[[0.5]], [[2.0]]], [[1.0], [10.0], [100.0]], [0, 0.1, 0.2, 1]
    keywords = dict(
        l1=[0.1, 0, 0.3, 1], l2=snr, lower=[-INF, 0, 0.1, -1], upper=delta, threshold=eps2
    )
    grid = be.predict(be.Model(PAPER.prior, delta=delta, snr=snr, eps2=eps2), **keywords)
    for place in np.ndindex(2, 3, 4):
        d, s, e, *rest = (
            np.broadcast_to(x, (2, 3, 4))[place] for x in (delta, snr, eps2, *keywords.values())
        )
        model = be.Model(PAPER.prior, delta=d, snr=s, eps2=e)
        one = dataclasses.astuple(be.predict(model, **dict(zip(keywords, rest, strict=True))))
        assert all(type(field) is float for field in one)
        assert [field[place] for field in dataclasses.astuple(grid)] == pytest.approx(
            one, rel=1e-12
        )
    assert be.predict(PAPER, l1=[0.1]).mse.shape == (1,)


def test_a_long_grid_matches_its_parts():
    l1 = np.geomspace(1e-3, 10, 20_000)
    whole = be.predict(PAPER, l1=l1, lower=0).mse
    np.testing.assert_allclose(
        whole[::997], be.predict(PAPER, l1=l1[::997], lower=0).mse, rtol=1e-13
    )


@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_units_do_not_matter(unit):
    model = be.Model(be.priors.Discrete([0, unit], [9, 1]), delta=0.7, snr=0.5, eps2=0.1)
    scaled = be.predict(model, l1=0.1 * unit, l2=0.5, lower=0, upper=unit, threshold=1e-3 * unit)
    plain = be.predict(PAPER, l1=0.1, l2=0.5, lower=0, upper=1)
    assert scaled.mse / unit**2 == pytest.approx(plain.mse, rel=1e-12)
    assert scaled.on_support == pytest.approx(plain.on_support, rel=1e-12)


def test_extreme_but_valid_numbers():
    assert be.predict(PAPER, l1=1e308, l2=1e308).mse == pytest.approx(0.1)
    assert be.predict(PAPER, l1=0.1, lower=-1e308, upper=1e308) == be.predict(PAPER, l1=0.1)
    deafening = be.Model(PAPER.prior, delta=1, noise_var=1e200)
    assert be.predict(deafening, l1=1, lower=0, upper=1).mse == pytest.approx(0.5)
    starved = be.Model(PAPER.prior, delta=1e-12, snr=1)
    assert be.predict(starved, l1=1e-8, lower=0, upper=1).mse == pytest.approx(0.1, rel=1e-5)
    with pytest.raises(NoAnswer, match="beyond the range of double precision"):
        be.predict(be.Model(PAPER.prior, delta=0.7, noise_var=0), l1=1e-200)


def test_a_prediction_is_a_frozen_value():
    p = be.predict(be.Model(be.priors.Gaussian(), delta=2, snr=1))
    assert p.off_support is p.symbol_error is None
    assert be.predict(be.Model(be.priors.Bernoulli(0), delta=2, noise_var=1)).on_support is None
    assert pickle.loads(pickle.dumps(p)) == p
    with pytest.raises(dataclasses.FrozenInstanceError):
        p.mse = 0


@pytest.mark.filterwarnings("ignore:1 of 2 settings have no answer")
def test_results_on_a_grid_compare_as_values():
    model = be.Model(be.priors.Gaussian(0.1), delta=0.7, snr=1)
    for make in (
        lambda l2: be.predict(model, l2=l2),
        lambda l2: be.tune(model, l2=l2),
        lambda l2: expectations(model, tau=1, beta=1, l2=l2),
    ):
        result, twin = make([0, 1]), pickle.loads(pickle.dumps(make([0, 1])))
        assert result == twin and len({result, twin}) == 1
        assert result not in (make([0, 2]), make([[0, 1]]), make(1), None)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        (dict(l1=-1), "l1 must be at least 0"),
        (dict(l2=[1, np.nan]), "l2 contains NaN"),
        (dict(l1=INF), "l1 contains an infinite"),
        (dict(l1="0.1"), "l1 must hold numbers"),
        (dict(l1=[]), "l1 is empty"),
        (dict(l1=np.ma.masked_less([1.0, 2.0], 2)), "l1 has masked entries"),
        (dict(lower=1, upper=0), "lower is above upper"),
        (dict(lower=np.nan), "lower contains NaN"),
        (dict(lower=INF), "lower cannot be"),
        (dict(threshold=-1), "threshold must be at least 0"),
        (dict(l1=[1, 2], l2=[1, 2, 3]), r"l1 has shape \(2,\), l2 has shape \(3,\)"),
    ],
)
def test_bad_input(keywords, message):
    with pytest.raises(ValueError, match=message) as caught:
        be.predict(PAPER, **keywords)
    assert not isinstance(caught.value, NoAnswer)


def test_other_refusals():
    with pytest.raises(ValueError, match=r"model must be a boxenet\.Model"):
        be.predict(PAPER.prior)
    with pytest.raises(MemoryError, match="GB"):
        be.predict(PAPER, l1=np.ones((10**6, 1)), l2=np.ones(10**6))
    with pytest.raises(MemoryError, match="a grid of shape"):
        be.predict(PAPER, lower=np.zeros((10**6, 1)), upper=np.ones(10**6))


def test_predict_and_tune_load_no_scipy():
    code = (
        "import sys, boxenet as be;"
        "model = be.Model(be.priors.Gaussian(0.1), delta=0.7, snr=1);"
        "be.predict(model, l1=1), be.tune(model);"
        "sys.exit(any(name in sys.modules for name in ('scipy.stats', 'scipy.optimize')))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
