"""The error of Bayes-optimal message passing, which no tuning of the Box-Elastic Net goes below.

It is the limit of  m ← mmse(τ/γ),  δτ² = σ² + ε²ρ + γ²m,  from the prior's variance, where mmse(s)
is the least error of X0 seen in N(0, s²) noise.
"""

import math
from collections.abc import Callable

import numpy as np

from boxenet._checks import Floats
from boxenet.model import Model
from boxenet.model.grid import flatten, shaped
from boxenet.model.measurement import model_numbers
from boxenet.model.panels import Panels, fit_panels
from boxenet.model.priors import Prior

# The density of X0 + sN is first cut at these multiples of its local scale.
_CUTS = np.arange(-4, 5)
_CUT_WIDTH = 3.0


def bayes_mse(model: Model) -> float | Floats:
    """The mse of Bayes-optimal message passing: a floor under every tuning, box or not.

    Examples
    --------
    >>> import boxenet as be
    >>> model = be.Model(be.priors.Bernoulli(0.1), delta=0.7, snr=0.5, eps2=0.1)
    >>> round(be.bayes_mse(model), 7)
    0.0674789
    """
    shape, flat = flatten(model_numbers(model))
    columns = np.broadcast_arrays(*np.atleast_1d(*flat.values()))
    return shaped([_limit(model.prior, *row.tolist()) for row in np.transpose(columns)], shape)


def mmse(prior: Prior, s: float) -> float:
    """E Var(X0 | X0 + sN), as an integral over the observation."""
    measure, s = prior.measures.whole, float(s)

    def doubt(w: Floats) -> Floats:
        density, first, second = measure.posterior(w, s, w)
        offset = first / np.where(density > 0, density, 1)
        variance = second - first * offset
        # Where that cancelled, a second pass about the posterior mean does not.
        if (lost := variance < 1e-3 * second).any():
            variance[lost] = measure.posterior(w[lost], s, (w + offset)[lost])[2]
        return variance

    allowed = 0.0

    def allowance(panels: Panels) -> float:
        nonlocal allowed
        allowed = max(allowed, 1e-11 * panels.weights.sum(), 1e-30 * s * s)
        return allowed

    return float(fit_panels(doubt, _first_edges(prior, s), allowance).weights.sum())


def _first_edges(prior: Prior, s: float) -> Floats:
    """Points around each feature of the prior. A lattice merges those that the noise blurs."""
    _, means, variances, edges = prior.layout
    places = np.append(means, edges)
    scales = np.sqrt(np.append(variances, 0 * edges) + s * s)
    pitches = _CUT_WIDTH * s * 2 ** np.ceil(np.log2(scales / s) - 1e-9)
    cells = np.unique(np.round(places / pitches) + 1j * pitches)
    return np.unique((cells.real[:, None] + _CUTS) * cells.imag[:, None])


def _limit(prior: Prior, delta: float, noise_var: float, eps2: float) -> float:
    if eps2 == 1 or prior.variance == 0:
        return prior.variance
    noise = (noise_var + eps2 * prior.power) / (1 - eps2)
    # Without noise the iteration may only creep towards 0.
    negligible = 1e-13 * prior.variance if noise == 0 else 0.0
    return _largest_fixed_point(
        lambda m: mmse(prior, math.sqrt((noise + m) / delta)), prior.variance, negligible
    )


def _largest_fixed_point(update: Callable[[float], float], m: float, negligible: float) -> float:
    """The limit of m ← update(m) from above, for a rising function.

    Near a phase transition the plain iteration crawls through a gap between the curve and the
    diagonal. m - update(m) is convex there, so a secant step from above cannot pass a fixed point.
    """
    from scipy.optimize import brentq

    before = gap_before = math.nan
    while m > negligible:
        after = update(m)
        gap = m - after
        if abs(gap) <= 1e-13 * m or (gap < 0 and math.isnan(before)):
            return after
        if gap < 0:
            return brentq(lambda x: x - update(x), m, before, xtol=1e-300, rtol=1e-12)
        slope = (gap_before - gap) / (before - m)
        secant = m - gap / slope if slope > 0 else m if math.isnan(before) else 0.0
        before, gap_before, m = m, gap, min(after, max(secant, 0.85 * m))
    return 0.0 if negligible else update(0.0)
