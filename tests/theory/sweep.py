"""Random settings over the whole range that the theory promises to solve."""

import numpy as np

from boxenet.model import Model, priors

INF = np.inf
BOXES = np.array(
    [(-INF, INF), (0, INF), (-INF, 0.5), (-1, INF), (0, 1), (-1, 1), (-2, 1.5), (0.25, 2), (-3, -1)]
)


def log_uniform(rng, low, high, size=None):
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def random_prior(rng, least_kappa=1e-4):
    kappa = 1.0 if rng.random() < 0.1 else log_uniform(rng, least_kappa, 1)
    return [
        priors.Bernoulli(kappa),
        priors.Rademacher(kappa),
        priors.Gaussian(kappa),
        priors.Gaussian(kappa, mean=1, var=0.04),
        priors.PAM(4, kappa),
        priors.Mixture([1 - kappa, kappa / 2, kappa / 2], [0, 2, 0.5], [0, 0.25, 0]),
    ][rng.integers(6)]


def wide(rng, size):
    """A model with one prior, and the keywords of `predict`."""
    eps2 = rng.uniform(0, 1, size) ** rng.choice([1, 8], size)
    edge = rng.random(size)
    eps2[edge < 0.4], eps2[edge > 0.97] = 0, 1
    delta, snr = log_uniform(rng, 0.01, 100, size), log_uniform(rng, 1e-2, 1e8, size)
    l1, l2 = log_uniform(rng, 1e-6, 1e3, (2, size))
    edge = rng.random(size)
    l1[edge < 0.2], l2[edge > 0.8] = 0, 0
    lower, upper = BOXES[rng.integers(len(BOXES), size=size)].T
    model = Model(random_prior(rng), delta=delta, snr=snr, eps2=eps2)
    return model, dict(l1=l1, l2=l2, lower=lower, upper=upper)


def binary(rng, size):
    """±1 in [-1, 1] with little noise, where the second equation alone can have three roots."""
    delta, snr = rng.uniform(0.2, 1, size), log_uniform(rng, 1e2, 1e8, size)
    l1, l2 = log_uniform(rng, 1e-6, 1, (2, size))
    edge = rng.random(size)
    l1[edge < 0.5], l2[edge > 0.8] = 0, 0
    model = Model(priors.Rademacher(), delta=delta, snr=snr)
    return model, dict(l1=l1, l2=l2, lower=np.full(size, -1.0), upper=np.full(size, 1.0))
