"""What every prior offers."""

import hashlib
from abc import ABC, abstractmethod
from dataclasses import FrozenInstanceError
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from boxenet._checks import Floats, whole
from boxenet._machine import require_memory
from boxenet._native import theory as core

# A longer array is abridged in `repr` and hashed in `describe`.
_SHORT = 16
# The peak for each entry of a signal, measured on Gaussian components.
_SAMPLE_BYTES = 40


class Layout(NamedTuple):
    """Where a prior's mass lies: Gaussians and atoms, and the edges of a density's panels."""

    weights: Floats
    means: Floats
    variances: Floats
    edges: Floats


class Measures(NamedTuple):
    """A prior as the core integrates it: all of it, and the part where X0 ≠ 0."""

    whole: core.Measure
    nonzero: core.Measure


class Prior(ABC):
    """The distribution of one entry X0 of the signal. Priors are immutable.

    Attributes
    ----------
    kappa : float
        P(X0 ≠ 0).
    power : float
        E X0².
    variance : float
        Var X0.
    symbols : ndarray or None
        The sorted values that X0 takes, if it is discrete.
    """

    kappa: float
    power: float
    variance: float
    symbols: Floats | None
    _arguments: dict[str, Any]

    def sample(self, n: int, rng: np.random.Generator | int | None = None) -> Floats:
        """Draw a signal of length `n` with exactly ``round(kappa * n)`` non-zero entries.

        Examples
        --------
        >>> import boxenet as be
        >>> float(be.priors.Bernoulli(0.1).sample(500, 0).sum())
        50.0
        """
        n = whole("n", n)
        require_memory(_SAMPLE_BYTES * n, f"a signal of length {n}")
        rng = generator("rng", rng)
        k = round(self.kappa * n)
        if k == n:
            return self.sample_nonzero(n, rng)
        x0 = np.zeros(n)
        if k:
            x0[rng.choice(n, k, replace=False, shuffle=False)] = self.sample_nonzero(k, rng)
        return x0

    def describe(self) -> dict[str, Any]:
        """The prior's identity in plain JSON types: equal exactly for equal priors."""
        plain = {name: _plain(value) for name, value in self._arguments.items()}
        return {"name": type(self).__name__, **plain}

    @abstractmethod
    def sample_nonzero(self, k: int, rng: np.random.Generator) -> Floats:
        """`k` independent draws of X0 given that it is not 0."""

    @property
    @abstractmethod
    def layout(self) -> Layout:
        """Where the mass lies."""

    @property
    @abstractmethod
    def support(self) -> tuple[float, float]:
        """The least and the greatest value of X0."""

    @abstractmethod
    def _split(self) -> tuple[Floats, Floats, Floats, core.Tree | None]:
        """The weights, means and variances to sum one by one, and a tree for the rest."""

    @cached_property
    def measures(self) -> Measures:
        """What integrates over X0. It is built on first use."""
        w, mu, v, tree = self._split()
        nonzero = (mu != 0) | (v > 0)
        return Measures(
            core.Measure(w, mu, v, tree), core.Measure(w[nonzero], mu[nonzero], v[nonzero], tree)
        )

    @cached_property
    def symbol_measure(self) -> core.Measure:
        """What sums over the symbols of a discrete prior, each beside its neighbours."""
        w, mu, _, _ = self.layout
        symbols, which = np.unique(mu, return_inverse=True)
        return core.Measure(
            np.bincount(which, w).astype(float), symbols, np.zeros(symbols.size), None
        )

    def __getstate__(self) -> dict[str, Any]:
        cached = ("measures", "symbol_measure", "_density")
        return {name: value for name, value in vars(self).items() if name not in cached}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._fix(**state)

    def _fix(self, **attributes: Any) -> None:
        for value in attributes.values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False
        vars(self).update(attributes)

    def __setattr__(self, name: str, value: object) -> None:
        raise FrozenInstanceError(f"cannot assign to {name!r}: make a new prior")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Prior) and self.describe() == other.describe()

    def __hash__(self) -> int:
        return hash((type(self), self.kappa, self.power))

    def __repr__(self) -> str:
        listed = ", ".join(f"{name}={_brief(value)}" for name, value in self._arguments.items())
        return f"{type(self).__name__}({listed})"


def generator(name: str, seed: np.random.Generator | int | None) -> np.random.Generator:
    """The argument `name` as a source of random numbers."""
    try:
        return np.random.default_rng(seed)
    except TypeError, ValueError:
        raise ValueError(
            f"{name} must be a whole number of at least 0 or a Generator, not {seed!r:.60}"
        ) from None


def _plain(value: Any) -> Any:
    if not isinstance(value, np.ndarray):
        return value
    if value.size <= _SHORT:
        return value.tolist()
    return "sha256:" + hashlib.sha256(value.astype("<f8").tobytes()).hexdigest()


def _brief(value: Any) -> str:
    if not isinstance(value, np.ndarray):
        return str(value)
    return str(value.tolist()) if value.size <= _SHORT else f"<{value.size} numbers>"
