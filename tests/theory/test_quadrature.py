"""Densities and long lists of atoms, which the core integrates through a tree of Gauss rules."""

import pickle

import numpy as np
import pytest
from scipy import integrate, stats

import boxenet as be
from boxenet.model.priors import mixture
from theory import sweep

RNG = np.random.default_rng(0)
SETTINGS, KEYWORDS = sweep.wide(RNG, 150)


def predict(prior):
    model = be.Model(prior, delta=SETTINGS.delta, snr=SETTINGS.snr, eps2=SETTINGS.eps2)
    p = be.predict(model, **KEYWORDS, threshold=0.1)
    return np.array([p.mse, p.tau, p.beta, 1 + p.on_support])


def test_a_normal_density_matches_the_closed_form():
    density = be.priors.Continuous(stats.norm(0.5, 2), 0.2)
    np.testing.assert_allclose(
        predict(density), predict(be.priors.Gaussian(0.2, 0.5, 4)), rtol=1e-10
    )


def test_a_laplace_density_matches_its_scale_mixture_of_normals():
    """A normal whose variance is exponential with mean 2."""
    log_v = np.linspace(-40, 4.6, 224)
    weights = np.exp(log_v - np.exp(log_v) / 2)
    normals = be.priors.Mixture(weights / weights.sum(), 0, np.exp(log_v))
    np.testing.assert_allclose(
        predict(be.priors.Continuous(stats.laplace())), predict(normals), rtol=1e-10
    )


@pytest.mark.parametrize(
    "values",
    [
        RNG.random(1025),
        RNG.standard_cauchy(3000),
        np.append(RNG.normal(0, 1e-3, 2000), 1e6),
        np.concatenate([1 + 1e-12 * RNG.random(1000), RNG.random(65), np.zeros(500)]),
    ],
    ids=["uniform", "heavy tails", "outlier", "cluster"],
)
def test_a_tree_of_atoms_matches_the_plain_sum(values, monkeypatch):
    weights = np.random.default_rng(1).random(values.size) ** 8
    by_tree = predict(be.priors.Discrete(values, weights))
    monkeypatch.setattr(mixture, "_MOST_LISTED", np.inf)
    np.testing.assert_allclose(by_tree, predict(be.priors.Discrete(values, weights)), rtol=1e-10)


def test_a_hundred_thousand_values_approach_their_density():
    many, density = be.priors.Discrete(np.arange(0.5, 1e5) / 1e5), stats.uniform()
    one, other = (
        be.predict(be.Model(prior, delta=0.8, snr=100), l1=0.01, l2=0.01, lower=0, upper=1)
        for prior in (many, be.priors.Continuous(density))
    )
    assert one.mse == pytest.approx(other.mse, rel=1e-9)
    assert 0.999 < one.symbol_error < 1


@pytest.mark.parametrize(
    "dist",
    [
        stats.expon(),
        stats.triang(0.3),
        stats.t(2.1),
        stats.pareto(2.5),
        stats.lognorm(2),
        stats.beta(0.1, 0.5),
        stats.gamma(0.05),
        stats.dgamma(0.5),
        stats.norm(0, 1e-9),
        stats.rv_histogram(np.histogram(RNG.normal(size=1000), 50), density=False),
        stats.rv_histogram(([50, 1, 50], [0, 0.7, 0.70001, 2]), density=False),
    ],
)
def test_jumps_poles_and_heavy_tails(dist):
    prior = be.priors.Continuous(dist, 0.3)
    nothing = be.predict(be.Model(prior, delta=1, snr=1), l1=1e200)
    assert nothing.mse == pytest.approx(prior.power, rel=1e-10, abs=0)
    xi = abs(dist.ppf([0.3, 0.45, 0.8, 0.99]))
    exact = be.predict(be.Model(prior, delta=2, noise_var=0), threshold=xi)
    np.testing.assert_allclose(exact.on_support, dist.sf(xi) + dist.cdf(-xi), rtol=1e-9)


def test_a_density_matches_adaptive_quadrature_over_atoms():
    dist, channel = stats.gamma(2.5, -1), (0.01, 0.5, 0.1, 0.2, 0.1, -0.5, 2.0)

    def given(x):
        return be.priors.Discrete([x]).measures.whole.squared_error(*channel)[0] * dist.pdf(x)

    want = integrate.quad(given, -1, 60, points=[-0.84, -0.21, 0.21, 2.74], epsabs=0, epsrel=1e-11)[
        0
    ]
    found = be.priors.Continuous(dist).measures.whole.squared_error(*channel)[0]
    assert found == pytest.approx(want, rel=1e-10)


def test_a_prior_pickles_after_use():
    prior = be.priors.Continuous(stats.expon(), 0.5)
    before = predict(prior)
    np.testing.assert_array_equal(predict(pickle.loads(pickle.dumps(prior))), before)


def test_a_density_that_does_not_integrate_to_one_is_refused():
    periodic = be.priors.Continuous(stats.vonmises(2))
    with pytest.raises(ValueError, match="density of dist integrates to"):
        predict(periodic)
