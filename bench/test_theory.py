"""The theory's speed: the core against vectorised NumPy, then each public function."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import ndtr

import boxenet as be
from boxenet.theory import expectations

PRIORS = {
    "bernoulli": be.priors.Bernoulli(0.1),
    "gaussian": be.priors.Gaussian(0.1),
    "pam16": be.priors.PAM(16),
    "laplace": be.priors.Continuous(stats.laplace(), 0.1),
    "discrete100000": be.priors.Discrete(np.random.default_rng(0).random(100_000)),
}
BOX = dict(lower=-1.0, upper=1.0)
EPS2 = 0.1

each_prior = pytest.mark.parametrize("name", PRIORS)


def model_of(name, delta=0.7):
    return be.Model(PRIORS[name], delta=delta, snr=10, eps2=EPS2)


def components(name):
    """Weights, means and variances. The density gets a fixed rule that suits τ ≥ 0.3."""
    prior = PRIORS[name]
    if name != "laplace":
        return prior.weights, prior.means, prior.variances
    nodes, weights = np.polynomial.legendre.leggauss(16)
    x = np.add.outer(np.arange(-29, 30, 2), nodes).ravel()
    w = prior.kappa * np.tile(weights, 30) * prior.dist.pdf(x)
    return np.append(w, 1 - prior.kappa), np.append(x, 0), 0


def numpy_expectations(weights, means, variances, *, tau, beta, l1, l2, lower, upper):
    """E η and E e for a box around 0, with settings in rows and components in columns."""
    theta = beta / (2 * tau) + l2
    c, t = (beta / (2 * tau * theta))[:, None], (l1 / (2 * theta))[:, None]
    centre = c * np.sqrt(1 - EPS2) * means
    sd = c * np.sqrt((1 - EPS2) * variances + tau[:, None] ** 2)

    def ramp(z):
        """The first two moments of max(sd·(N - z), 0)."""
        tail, density = ndtr(-z), np.exp(-z * z / 2) / np.sqrt(2 * np.pi)
        first = density - z * tail
        return sd * first, sd * sd * (tail - z * first)

    # η is a sum of four ramps, and e is a²/2 less their integral.
    eta, e = 0, (centre**2 + sd**2) / 2
    for side, bound in ((1, upper), (-1, -lower)):
        for sign, knot in ((1, t), (-1, t + bound)):
            first, second = ramp((knot - side * centre) / sd)
            eta, e = eta + side * sign * first, e - sign * second / 2
    return eta @ weights, e @ weights


@each_prior
@pytest.mark.parametrize("way", ["core", "numpy"])
def test_expectations(benchmark, name, way):
    count = {"laplace": 1000, "discrete100000": 10}.get(name, 10_000)
    benchmark.group = f"E η and E e: {name}, {count} settings"
    numbers = np.random.default_rng(0).uniform(0.3, 1, (4, count))
    keywords = dict(zip(("tau", "beta", "l1", "l2"), numbers, strict=True), **BOX)
    model, parts = model_of(name), components(name)

    def core():
        at = expectations(model, **keywords)
        return at.shrink, at.envelope

    ways = {"core": core, "numpy": lambda: numpy_expectations(*parts, **keywords)}
    np.testing.assert_allclose(ways["core"](), ways["numpy"](), atol=1e-9)
    benchmark(ways[way])


@each_prior
@pytest.mark.parametrize("count", [1, 1000])
def test_predict(benchmark, name, count):
    benchmark.group = f"predict, {count} settings"
    l1, l2 = np.random.default_rng(0).uniform(0.01, 1, (2, count)).squeeze()
    p = benchmark(be.predict, model_of(name), l1=l1, l2=l2, **BOX)
    assert np.all(p.mse > 0)


@each_prior
def test_tune(benchmark, name):
    benchmark.group = "tune"
    assert benchmark(be.tune, model_of(name), **BOX).prediction.mse < PRIORS[name].power


def test_tune_many_models(benchmark):
    benchmark.group = "tune"
    best = benchmark(be.tune, model_of("bernoulli", np.linspace(0.1, 2, 100)), **BOX)
    assert (np.diff(best.prediction.mse) < 0).all()


@each_prior
def test_bayes_mse(benchmark, name):
    benchmark.group = "bayes_mse"
    assert benchmark(be.bayes_mse, model_of(name)) < PRIORS[name].variance


@each_prior
def test_required_delta(benchmark, name):
    benchmark.group = "required_delta"
    assert benchmark(be.required_delta, model_of(name), mse=PRIORS[name].power / 10) > 0
