"""Distributions of one entry X0 of the signal."""

from boxenet.model.priors.base import Prior
from boxenet.model.priors.continuous import Continuous
from boxenet.model.priors.mixture import PAM, Bernoulli, Discrete, Gaussian, Mixture, Rademacher

__all__ = [
    "PAM",
    "Bernoulli",
    "Continuous",
    "Discrete",
    "Gaussian",
    "Mixture",
    "Prior",
    "Rademacher",
]
