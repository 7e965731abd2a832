"""Concave penalties P, each given by its slope P′(t, alpha, gamma) at t = |θ| ≥ 0."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from boxenet._checks import Floats, choice, real, reals

type Slope = Callable[[Floats, Any, float], Floats]


def exponential(t: Floats, alpha: Any, gamma: float) -> Floats:
    """A reconstruction of the two-parameter penalty whose published formula we could not read."""
    return alpha * np.exp(-t / gamma)


def log(t: Floats, alpha: Any, gamma: float) -> Floats:
    """P(t) = alpha·gamma·log(1 + t/gamma)."""
    return alpha * gamma / (gamma + t)


def scad(t: Floats, alpha: Any, gamma: float) -> Floats:
    """The lasso's slope up to t = alpha, falling in a line to 0 at gamma·alpha."""
    return np.minimum(alpha, np.maximum(gamma * alpha - t, 0) / (gamma - 1))


def mcp(t: Floats, alpha: Any, gamma: float) -> Floats:
    """The lasso's slope at 0, falling in a line to 0 at gamma·alpha."""
    return np.maximum(alpha - t / gamma, 0)


def adaptive(t: Floats, alpha: Any, gamma: float) -> Floats:
    """alpha/t^gamma: a coefficient whose first estimate is 0 stays there."""
    with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
        return np.where(alpha > 0, alpha / t**gamma, 0.0)


# The slope, the usual gamma (None where it has the units of θ), and what gamma must exceed.
_NAMED: dict[str, tuple[Slope, float | None, float]] = {
    "exponential": (exponential, None, 0),
    "scad": (scad, 3.7, 1),
    "mcp": (mcp, 3.0, 0),
    "log": (log, None, 0),
    "adaptive": (adaptive, 1.0, 0),
}


@dataclass(frozen=True)
class Concave:
    """A slope that broadcasts over a column of alphas, with its gamma unless the data sets it."""

    slope: Slope
    gamma: float | None
    gamma_has_units: bool


def concave(penalty: str | Slope, gamma: float | None) -> Concave:
    """The estimator's `penalty` and `gamma`, checked."""
    if callable(penalty):
        slope, usual, least = _checked(penalty), None, 0.0
    else:
        slope, usual, least = _NAMED[choice("penalty", penalty, tuple(_NAMED))]
    if gamma is None:
        return Concave(slope, usual, usual is None)
    if (gamma := real("gamma", gamma)) <= least:
        raise ValueError(f"gamma must be above {least:g} for this penalty, not {gamma:g}")
    return Concave(slope, gamma, usual is None)


def _checked(function: Slope) -> Slope:
    """A user's function sees one alpha at a time, and must give a weight for each coefficient."""

    def slope(t: Floats, alpha: Any, gamma: float) -> Floats:
        sizes = np.broadcast_to(t, (len(alpha), t.shape[-1]))
        pairs = zip(sizes, alpha[:, 0].tolist(), strict=True)
        with np.errstate(divide="ignore"):
            slopes = [function(row, value, gamma) for row, value in pairs]
        weights = reals("the result of penalty", slopes, 0, infinite=True)
        if weights.shape[1:] not in ((), sizes.shape[1:]):
            raise ValueError(
                f"penalty returned shape {weights.shape[1:]} for t of shape {sizes.shape[1:]}"
            )
        return np.broadcast_to(weights.reshape(len(alpha), -1), sizes.shape)

    return slope
