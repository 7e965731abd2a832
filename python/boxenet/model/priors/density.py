"""A SciPy distribution's density as piecewise polynomials."""

import math
import warnings
from typing import Any

import numpy as np

from boxenet._checks import Floats
from boxenet.model.panels import Panels, fit_panels

# A tail is followed for this many doublings of the distance, and then only its variance matters.
_DOUBLINGS = 40
# The misfit allowed in a panel, as a share of the probability and of the variance.
_MISFIT = 1e-14


def fit_density(dist: Any, mean: float, var: float) -> tuple[Panels, Floats, Floats]:
    """The density's panels, then the weights and places of atoms that stand for its far tails."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")  # SciPy's densities overflow on their way to 0.
        # Only a start that lies close to a thin spike, such as a histogram's bin, will see it.
        for quantiles in (8, 1024):
            panels = _fit(dist, _first_edges(dist, math.sqrt(var), quantiles), mean, var)
            if abs(panels.weights.sum() - 1) > 1e-12:
                _correct_thin_panels(dist, panels, math.sqrt(var))
            if abs((mass := panels.weights.sum()) - 1) < 1e-10:
                break
    if not abs(mass - 1) < 1e-6:
        raise ValueError(f"the density of dist integrates to {mass:.9g} over its support, not to 1")
    shares = (panels.weights * (1 + (panels.nodes - mean) ** 2 / var)).sum(axis=1)
    kept = shares > 1e-30
    panels = Panels(panels.start[kept], panels.end[kept], panels.values[kept] / mass)
    return panels, *_far_tails(panels, mean, var)


def _first_edges(dist: Any, deviation: float, quantiles: int) -> Floats:
    inner = dist.ppf(np.arange(1, quantiles) / quantiles)
    outwards = deviation * 2.0 ** np.arange(_DOUBLINGS + 1)
    edges = np.concatenate([inner[0] - outwards, inner, inner[-1] + outwards, [0.0]])
    return np.unique(edges.clip(edges[_DOUBLINGS], edges[-2]).clip(*dist.support()))


def _fit(dist: Any, edges: Floats, mean: float, var: float) -> Panels:
    def density(x: Floats) -> Floats:
        return np.nan_to_num(dist.pdf(x), posinf=0).clip(0)

    def allowance(panels: Panels) -> float | Floats:
        if panels.weights.sum() > 1e9:  # A periodic density, which no halving will mend.
            return math.inf
        return _MISFIT / (1 + (panels.nodes - mean) ** 2 / var).max(axis=1)

    return fit_panels(density, edges, allowance)


def _correct_thin_panels(dist: Any, panels: Panels, deviation: float) -> None:
    """Beside a pole, doubles are too sparse to sample the density, but the cdf knows the mass."""
    found = panels.weights.sum(axis=1)
    thin = (panels.end - panels.start < 1e-5 * np.maximum(abs(panels.end), deviation)) & (found > 0)
    mass = dist.cdf(panels.end[thin]) - dist.cdf(panels.start[thin])
    panels.values[thin] *= (mass.clip(0) / found[thin])[:, None]


def _far_tails(panels: Panels, mean: float, var: float) -> tuple[Floats, Floats]:
    shares = (panels.weights * (panels.nodes - mean) ** 2).sum(axis=1)
    places = np.array([panels.start[0], panels.end[-1]])
    cut = abs(places - mean) > math.sqrt(var) * 2.0 ** (_DOUBLINGS - 1)
    outermost, missing = shares[[0, -1]][cut], var - shares.sum()
    if missing <= 0 or outermost.sum() < 1e-16 * var:
        return np.empty(0), np.empty(0)
    return missing * outermost / outermost.sum() / (places[cut] - mean) ** 2, places[cut]
