"""Priors made of atoms and Gaussians, whose expectations have closed forms."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from boxenet._checks import Floats, numeric, real, reals, whole
from boxenet._machine import require_memory
from boxenet._native import theory as core
from boxenet.model.priors.base import Layout, Prior
from boxenet.model.tree import tree_of_atoms

# Up to this many atoms, a sum over all of them is as quick as a walk down a tree.
_MOST_LISTED = 64
# The peak for each value while a discrete prior is made, measured on distinct values.
_VALUE_BYTES = 120


class Mixture(Prior):
    """Gaussian components, of which one with variance 0 is an atom.

    Parameters
    ----------
    weights : array_like
        The components' probabilities, which sum to 1.
    means, variances : array_like
        One number per component, or one for all.

    Examples
    --------
    >>> import boxenet as be
    >>> prior = be.priors.Mixture([0.75, 0.25], means=[0, 1], variances=[0, 3])
    >>> prior.kappa, prior.power
    (0.25, 1.0)
    """

    weights: Floats
    means: Floats
    variances: Floats
    _nonzero: tuple[Floats, Floats, Floats]

    def __init__(self, weights: ArrayLike, means: ArrayLike, variances: ArrayLike) -> None:
        w = np.atleast_1d(reals("weights", weights, 0, 1))
        if w.ndim != 1:
            raise ValueError(f"weights must be a list of numbers, not of shape {w.shape}")
        if abs(w.sum() - 1) > 1e-6:
            raise ValueError(f"weights must sum to 1, not {w.sum():.9g}")
        mu, v = reals("means", means), reals("variances", variances, 0)
        for name, array in (("means", mu), ("variances", v)):
            if array.shape not in ((), w.shape):
                raise ValueError(f"{name} has shape {array.shape}, but weights has {w.shape}")
        self._build(*np.broadcast_arrays(w / w.sum(), mu, v))
        self._identify(weights=self.weights, means=self.means, variances=self.variances)

    def _build(self, weights: Floats, means: Floats, variances: Floats) -> None:
        kept = weights > 0
        w, mu, v = weights[kept], means[kept] + 0.0, variances[kept]
        nonzero = (mu != 0) | (v > 0)
        with np.errstate(over="ignore"):
            power = float(w @ (mu**2 + v))
        if math.isinf(power):
            raise ValueError("the prior's values are too large: their squares overflow")
        self._fix(
            weights=w,
            means=mu,
            variances=v,
            kappa=1.0 if nonzero.all() else min(1.0, math.fsum(w[nonzero])),
            power=power,
            variance=float(w @ ((mu - w @ mu) ** 2 + v)),
            symbols=None if v.any() else np.unique(mu),
            _nonzero=(np.cumsum(w[nonzero]), mu[nonzero], np.sqrt(v[nonzero])),
        )

    def _build_sparse(self, kappa: float, means: ArrayLike, variance: float = 0.0) -> None:
        """An atom at 0, and equally likely components that share the probability `kappa`."""
        kappa, mu = real("kappa", kappa, 0, 1), np.atleast_1d(means)
        weights = np.append(1 - kappa, np.full(mu.size, kappa / mu.size))
        self._build(weights, np.append(0.0, mu), np.append(0.0, np.full(mu.size, variance)))
        if mu.all() or variance:
            self._fix(kappa=kappa)

    def _identify(self, **arguments: Any) -> None:
        self._fix(_arguments=arguments)

    @property
    def values(self) -> Floats:
        """The sorted values of a discrete prior."""
        if self.symbols is None:
            raise AttributeError(f"{self!r} has no values: it is not discrete")
        return self.symbols

    @property
    def layout(self) -> Layout:
        return Layout(self.weights, self.means, self.variances, np.empty(0))

    @property
    def support(self) -> tuple[float, float]:
        if self.symbols is None:
            return -math.inf, math.inf
        return float(self.symbols[0]), float(self.symbols[-1])

    def _split(self) -> tuple[Floats, Floats, Floats, core.Tree | None]:
        w, mu, v = self.weights, self.means, self.variances
        atoms = (mu != 0) & (v == 0)
        if atoms.sum() <= _MOST_LISTED:
            return w, mu, v, None
        order = mu[atoms].argsort()
        return w[~atoms], mu[~atoms], v[~atoms], tree_of_atoms(mu[atoms][order], w[atoms][order])

    def sample_nonzero(self, k: int, rng: np.random.Generator) -> Floats:
        cumulative, means, deviations = self._nonzero
        if means.size == 1:
            which = np.zeros(k, dtype=np.intp)
        else:
            which = cumulative[:-1].searchsorted(rng.random(k) * cumulative[-1], side="right")
        if self.symbols is not None:
            return means[which]
        return means[which] + deviations[which] * rng.standard_normal(k)


class Bernoulli(Mixture):
    """1 with probability `kappa`, else 0.

    Examples
    --------
    >>> import boxenet as be
    >>> be.priors.Bernoulli(0.1).power
    0.1
    """

    def __init__(self, kappa: float) -> None:
        self._build_sparse(kappa, 1.0)
        self._identify(kappa=self.kappa)


class Rademacher(Mixture):
    """±1 with probability `kappa`, else 0.

    Examples
    --------
    >>> import boxenet as be
    >>> be.priors.Rademacher().values
    array([-1.,  1.])
    """

    def __init__(self, kappa: float = 1) -> None:
        self._build_sparse(kappa, [-1.0, 1.0])
        self._identify(kappa=self.kappa)


class Gaussian(Mixture):
    """N(`mean`, `var`) with probability `kappa`, else 0.

    Examples
    --------
    >>> import boxenet as be
    >>> be.priors.Gaussian(0.25, var=2).power
    0.5
    """

    def __init__(self, kappa: float = 1, mean: float = 0, var: float = 1) -> None:
        mean, var = real("mean", mean), real("var", var, 0)
        self._build_sparse(kappa, mean, var)
        self._identify(kappa=self.kappa, mean=mean, var=var)


class PAM(Mixture):
    """One of `order` equally spaced symbols of unit power with probability `kappa`, else 0.

    An odd order has 0 among its symbols, so its attribute `kappa`, which is P(X0 ≠ 0), is smaller
    than the argument.

    Examples
    --------
    >>> import boxenet as be
    >>> (be.priors.PAM(4).values * 5**0.5).round(12)
    array([-3., -1.,  1.,  3.])
    """

    def __init__(self, order: int, kappa: float = 1) -> None:
        order = whole("order", order, 2)
        require_memory(_VALUE_BYTES * order, f"a prior of order {order}")
        self._build_sparse(kappa, np.arange(1 - order, order, 2) / math.sqrt((order**2 - 1) / 3))
        self._identify(order=order, kappa=float(kappa))


class Discrete(Mixture):
    """The given values, such as the pixels of an image.

    Parameters
    ----------
    values : array_like
        Of any shape. Repeated values are merged.
    weights : array_like, optional
        Probabilities or counts, shaped like `values`. By default all are equal.

    Examples
    --------
    >>> import boxenet as be
    >>> prior = be.priors.Discrete([[0, 0], [2, 0]])
    >>> prior.values, prior.weights
    (array([0., 2.]), array([0.75, 0.25]))
    """

    def __init__(self, values: ArrayLike, weights: ArrayLike | None = None) -> None:
        given = numeric("values", values)
        require_memory(_VALUE_BYTES * given.size, f"a prior of {given.size} values")
        given = reals("values", given)
        w = np.ones(given.shape) if weights is None else reals("weights", weights, 0)
        if w.shape != given.shape:
            raise ValueError(f"weights has shape {w.shape}, but values has {given.shape}")
        if not w.any():
            raise ValueError("weights are all 0")
        atoms, which = np.unique(given.ravel(), return_inverse=True)
        mass = np.bincount(which, w.ravel() / w.max())
        self._build(mass / mass.sum(), atoms, np.zeros(atoms.size))
        self._identify(values=self.means, weights=self.weights)
