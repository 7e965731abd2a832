"""A prior given by a SciPy distribution."""

import math
from typing import Any

import numpy as np

from boxenet._checks import Floats, real
from boxenet.model.priors.base import Prior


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

    def __init__(self, dist: Any, kappa: float = 1) -> None:
        kappa = real("kappa", kappa, 0, 1)
        mean, var = _moments(dist)
        self._fix(
            dist=dist,
            kappa=kappa,
            power=kappa * (var + mean**2),
            variance=kappa * (var + (1 - kappa) * mean**2),
            symbols=None,
            _arguments={"dist": _spelling(dist), "kappa": kappa},
        )

    def describe(self) -> dict[str, Any]:
        # Two histograms, or two subclasses, may be spelt alike.
        quantiles = self.dist.ppf([0.01, 0.25, 0.5, 0.75, 0.99])
        return {**super().describe(), "marks": [f"{v:.9g}" for v in (self.power, *quantiles)]}

    def _draw_nonzero(self, k: int, rng: np.random.Generator) -> Floats:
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
