import json
import pickle
import tracemalloc
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from boxenet.model import priors

# prior, P(X0 ≠ 0), E X0, E X0²
KNOWN = [
    (priors.Bernoulli(0.1), 0.1, 0.1, 0.1),
    (priors.Rademacher(), 1, 0, 1),
    (priors.Gaussian(0.3, mean=1, var=2), 0.3, 0.3, 0.9),
    (priors.PAM(8, kappa=0.5), 0.5, 0, 0.5),
    (priors.PAM(3), 2 / 3, 0, 1),
    (priors.Discrete([0, 3, 3, -1], [4, 1, 1, 2]), 0.5, 0.5, 2.5),
    (priors.Discrete(np.arange(100)), 0.99, 49.5, 3283.5),
    (priors.Mixture([0.5, 0.25, 0.25], [0, 0, 2], [0, 4, 0]), 0.5, 0.5, 2),
    (priors.Continuous(stats.expon(scale=2), 0.25), 0.25, 0.5, 2),
]
EVERY = [row[0] for row in KNOWN]


@pytest.mark.parametrize(("prior", "kappa", "mean", "power"), KNOWN, ids=repr)
def test_moments_and_samples(prior, kappa, mean, power):
    assert (prior.kappa, prior.power) == pytest.approx((kappa, power))
    assert prior.variance == pytest.approx(power - mean**2)
    x = prior.sample(200_000, 0)
    for draws, want in ((x, mean), (x**2, power), (x[:50_000] != 0, kappa)):
        assert abs(draws.mean() - want) <= 4 * stats.sem(draws) + 1e-12
    if prior.symbols is not None:
        np.testing.assert_array_equal(np.unique(x), prior.symbols)


@given(st.sampled_from(EVERY), st.integers(1, 300))
def test_the_number_of_nonzeros_is_exact(prior, n):
    assert np.count_nonzero(prior.sample(n, n)) == round(prior.kappa * n)


def test_identity_survives_pickle_and_json():
    for prior in EVERY:
        twin = pickle.loads(pickle.dumps(prior))
        assert [twin == other for other in EVERY] == [prior is other for other in EVERY]
        assert hash(twin) == hash(prior)
        assert json.loads(json.dumps(prior.describe())) == prior.describe()
    assert priors.Discrete(np.arange(100)) != priors.Discrete(np.arange(100) + 1e-9)


def test_a_prior_cannot_change():
    values = np.array([1.0, 2.0])
    prior = priors.Discrete(values)
    values[0] = 5
    assert prior.values.tolist() == [1, 2]
    with pytest.raises(AttributeError, match="kappa"):
        prior.kappa = 0.5
    with pytest.raises(ValueError, match="read-only"):
        prior.values[0] = 0


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: priors.Bernoulli(1.5), r"kappa must lie in \[0, 1\]"),
        (lambda: priors.Bernoulli([0.1, 0.2]), "kappa must be one number"),
        (lambda: priors.Rademacher(np.nan), "kappa contains NaN"),
        (lambda: priors.Gaussian(var=-1), "var must be at least 0"),
        (lambda: priors.PAM(1), "order must be at least 2"),
        (lambda: priors.PAM(2.5), "order must be a whole number"),
        (lambda: priors.Discrete([]), "values is empty"),
        (lambda: priors.Discrete([1e200]), "too large"),
        (lambda: priors.Discrete([1, 2], [1]), "weights has shape"),
        (lambda: priors.Discrete([1, 2], [0, 0]), "weights are all 0"),
        (lambda: priors.Discrete([1, 2], [2, -1]), "weights must be at least 0"),
        (lambda: priors.Mixture([0.5, 0.6], [0, 1], 0), "weights must sum to 1"),
        (lambda: priors.Mixture([0.5, 0.5], [0, 1, 2], 0), "means has shape"),
        (lambda: priors.Continuous(stats.cauchy()), "no finite variance"),
        (lambda: priors.Continuous(stats.t(2)), "no finite variance"),
        (lambda: priors.Continuous(stats.norm(0, -1)), "outside their range"),
        (lambda: priors.Continuous(stats.norm([0, 1])), "one distribution"),
        (lambda: priors.Continuous(stats.gamma), "frozen"),
        (lambda: priors.Continuous("laplace"), "scipy.stats"),
    ],
)
def test_bad_input(make, message):
    with pytest.raises(ValueError, match=message):
        make()


@pytest.mark.parametrize(
    "prepare",
    [
        lambda x: lambda: priors.Discrete(x),
        lambda x: lambda: priors.PAM(x.size),
        lambda x: lambda: priors.Gaussian(0.9).sample(x.size, 0),
        lambda x: partial(getattr, priors.Discrete(x), "measures"),
    ],
)
def test_a_job_is_refused_unless_its_measured_peak_fits(prepare, monkeypatch):
    values = np.random.default_rng(0).random(50_000)
    job, twin = prepare(values), prepare(values)
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    monkeypatch.setattr("boxenet._machine._ALWAYS_FITS", 0)
    monkeypatch.setattr("boxenet._machine.available_memory", lambda: 0.9 * peak)
    with pytest.raises(MemoryError, match="GB of memory"):
        twin()
