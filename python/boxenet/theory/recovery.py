"""Exact recovery without noise.

It needs δ above the least, over t ≥ 0, of E dist²(N, t·∂|X0| + the box's normal cone at X0). For
each X0 that set is a point or an interval with ends among ±t and ±∞, so the expectation is a sum
of ψ(t) = E max(N - t, 0)² and ψ(-t), one for each finite end.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from boxenet._checks import Floats
from boxenet.model.grid import bounds, flatten, shaped
from boxenet.model.priors import Prior
from boxenet.theory.elementwise import Values
from boxenet.theory.roots import find_root
from boxenet.theory.settings import refuse


def phase_transition(
    prior: Prior, *, lower: ArrayLike = -math.inf, upper: ArrayLike = math.inf
) -> float | Floats:
    """The least δ at which l1 minimisation in the box recovers x0 exactly, without noise.

    Parameters
    ----------
    prior : priors.Prior
    lower, upper : array_like
        The box, which must hold every value of the prior. They broadcast.

    Examples
    --------
    >>> import boxenet as be
    >>> round(be.phase_transition(be.priors.Bernoulli(0.1), lower=0, upper=1), 6)
    0.255565
    """
    if not isinstance(prior, Prior):
        raise ValueError(f"prior must come from boxenet.priors, not {prior!r:.60}")
    shape, flat = flatten(bounds(lower, upper))
    low, high = np.broadcast_arrays(*np.atleast_1d(flat["lower"], flat["upper"]))
    deltas = transitions(prior, low, high)
    refuse(
        np.isnan(deltas),
        shape,
        lambda k: (
            f"no delta recovers x0 exactly: the prior spans {list(prior.support)}, "
            f"which leaves the box [{low[k]:g}, {high[k]:g}] of lower and upper"
        ),
    )
    return shaped(deltas, shape)


def transitions(prior: Prior, lower: Values, upper: Values) -> Floats:
    """The least δ for exact recovery by l1 minimisation, as a vector. NaN if X0 leaves the box."""
    near, far = np.atleast_1d(*_ends(prior, lower, upper))
    return np.array([_least_distance(*ends) for ends in zip(near, far, strict=True)])


def free_share(prior: Prior, lower: Values, upper: Values) -> Values:
    """The least δ for exact recovery with no penalty (t = 0). NaN if X0 leaves the box."""
    near, far = _ends(prior, lower, upper)
    return (near + far) / 2


def _ends(prior: Prior, lower: Values, upper: Values) -> tuple[Values, Values]:
    """The expected number of terms ψ(t) and of terms ψ(-t). NaN if X0 leaves the box."""
    weights, means, variances, _ = prior.layout
    least, most = prior.support
    atoms = variances == 0
    zero = weights[atoms & (means == 0)].sum()

    def share_on(bound: Values, extreme: float) -> Values:
        touches = (bound != 0) & _same(bound, extreme)
        return touches * weights[atoms & (means == extreme)].sum()

    on_lower, on_upper = share_on(lower, least), share_on(upper, most)
    inside = np.maximum(prior.kappa - on_lower - on_upper, 0)
    # On a bound, the finite end is the near one if the penalty pushes against that bound.
    near = inside + zero * (1.0 * (lower < 0) + (upper > 0))
    near = near + on_lower * (lower > 0) + on_upper * (upper < 0)
    far = inside + on_lower * (lower < 0) + on_upper * (upper > 0)
    holds = ((lower <= least) | _same(lower, least)) & ((most <= upper) | _same(upper, most))
    room = np.where(holds, lower < upper, math.nan)
    return room * near, room * far


def _same(bound: Values, value: float) -> Values:
    """A user's 3/√5 may differ from a prior's in the last bit."""
    return np.isclose(bound, value, rtol=1e-15, atol=0)


def _least_distance(near: float, far: float) -> float:
    """The least of near·ψ(t) + far·ψ(-t), which is convex."""
    near, far = float(near), float(far)
    if not far > 0:
        return far
    if near <= far:
        return (near + far) / 2

    def tails(t: float) -> tuple[float, float, float]:
        """E max(N - t, 0)^k for k = 0, 1, 2."""
        mass, density = math.erfc(t / 2**0.5) / 2, math.exp(-t * t / 2) / math.sqrt(2 * math.pi)
        return mass, density - t * mass, (1 + t * t) * mass - t * density

    def slope(t: float, *_: object) -> tuple[float, float, float]:
        up, down = tails(t), tails(-t)
        return far * down[1] - near * up[1], far * down[0] + near * up[0], 0.0

    t, _ = find_root(slope, 1.0, (), low=0.0)
    return near * tails(t)[2] + far * tails(-t)[2]
