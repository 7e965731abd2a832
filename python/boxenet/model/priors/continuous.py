"""A prior given by a SciPy distribution."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from boxenet._checks import Floats, real
from boxenet._native import theory as core
from boxenet.model.panels import Panels
from boxenet.model.priors.base import Layout, Prior
from boxenet.model.priors.density import fit_density
from boxenet.model.tree import tree_of_density


class Continuous(Prior):
    """A draw from `dist` with probability `kappa`, else 0.

    Parameters
    ----------
    dist : frozen scipy.stats distribution
        Continuous, with a finite variance.
    kappa : float

    Examples
    --------
    >>> import boxenet as be, scipy.stats
    >>> be.priors.Continuous(scipy.stats.laplace(), kappa=0.25).power
    0.5
    """

    dist: Any
    _moments: tuple[float, float]

    def __init__(self, dist: Any, kappa: float = 1) -> None:
        kappa = real("kappa", kappa, 0, 1)
        mean, var = _moments(dist)
        self._fix(
            dist=dist,
            kappa=kappa,
            power=kappa * (var + mean**2),
            variance=kappa * (var + (1 - kappa) * mean**2),
            symbols=None,
            _moments=(mean, var),
            _arguments={"dist": _spelling(dist), "kappa": kappa},
        )

    def describe(self) -> dict[str, Any]:
        # Two histograms, or two subclasses, may be spelt alike.
        quantiles = self.dist.ppf([0.01, 0.25, 0.5, 0.75, 0.99])
        return {**super().describe(), "marks": [f"{v:.9g}" for v in (self.power, *quantiles)]}

    @cached_property
    def _density(self) -> tuple[Panels, Floats, Floats]:
        return fit_density(self.dist, *self._moments)

    @property
    def layout(self) -> Layout:
        panels, weights, places = self._density
        w, mu = np.append(1 - self.kappa, self.kappa * weights), np.append(0.0, places)
        return Layout(w[w > 0], mu[w > 0], 0 * w[w > 0], np.union1d(panels.start, panels.end))

    @property
    def support(self) -> tuple[float, float]:
        ends = [*(self.dist.support() if self.kappa > 0 else ()), *([0] if self.kappa < 1 else [])]
        return float(min(ends)), float(max(ends))

    def _split(self) -> tuple[Floats, Floats, Floats, core.Tree | None]:
        start, end, values = self._density[0]
        return *self.layout[:3], tree_of_density(Panels(start, end, self.kappa * values))

    def sample_nonzero(self, k: int, rng: np.random.Generator) -> Floats:
        return np.asarray(self.dist.rvs(size=k, random_state=rng), dtype=float)


def _moments(dist: Any) -> tuple[float, float]:
    if not all(hasattr(dist, method) for method in ("pdf", "ppf", "var", "rvs")):
        raise ValueError(
            "dist must be a frozen continuous scipy.stats distribution, such as "
            f"scipy.stats.laplace(), not {type(dist).__name__}; priors.Discrete takes values"
        )
    try:
        mean, var, median = dist.mean(), dist.var(), dist.ppf(0.5)
    except TypeError as error:
        raise ValueError(f"dist must be frozen with all its parameters: {error}") from None
    if np.ndim(var):
        raise ValueError(f"dist must be one distribution, but its parameters are {np.shape(var)}")
    if math.isnan(median):
        raise ValueError(f"dist has parameters outside their range: {_spelling(dist)}")
    if not (math.isfinite(mean) and 0 < var < math.inf):
        raise ValueError(
            f"dist has no finite variance, and the theory needs one: {_spelling(dist)}"
        )
    return float(mean), float(var)


def _spelling(dist: Any) -> str:
    """The call that makes `dist`, such as ``gamma(2.0, scale=3.0)``."""
    if not hasattr(dist, "dist"):
        return type(dist).__name__.removesuffix("_gen")
    words = [repr(float(value)) for value in dist.args]
    words += [f"{name}={float(value)!r}" for name, value in sorted(dist.kwds.items())]
    return f"{dist.dist.name}({', '.join(words)})"
