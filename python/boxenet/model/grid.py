"""From arguments that broadcast to flat settings, and from flat answers back to their shape."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from boxenet._checks import Floats, box, reals
from boxenet._machine import require_memory

# Beside its arguments, a setting needs room for this many answers if work is done in chunks.
_ANSWERS = 16


def nonnegative(name: str, value: ArrayLike) -> float | Floats:
    if isinstance(value, float | int) and 0 <= value < math.inf:
        return float(value)
    return reals(name, value, 0)


def bounds(lower: ArrayLike, upper: ArrayLike) -> dict[str, float | Floats]:
    if isinstance(lower, float | int) and isinstance(upper, float | int) and lower < upper:
        return {"lower": float(lower), "upper": float(upper)}
    low, high = reals("lower", lower, infinite=True), reals("upper", upper, infinite=True)
    _shape_that_fits({"lower": low.shape, "upper": high.shape}, _ANSWERS)  # `box` visits each pair
    return dict(zip(("lower", "upper"), box(low, high), strict=True))


def flatten(
    named: dict[str, Any], doubles: int = _ANSWERS
) -> tuple[tuple[int, ...], dict[str, Any]]:
    """The common shape, and each value as a float or as a vector with an entry per setting.

    Raises MemoryError unless each setting also has room for so many `doubles`.
    """
    shapes = {name: value.shape for name, value in named.items() if type(value) is not float}
    if not shapes:
        return (), named
    shape, flat = _shape_that_fits(shapes, doubles), dict(named)
    for name in shapes:
        value = named[name]
        flat[name] = value.item() if value.size == 1 else np.broadcast_to(value, shape).ravel()
    return shape, flat


def shaped(values: Any, shape: tuple[int, ...]) -> Any:
    """A float for one setting, else a read-only array."""
    if values is None or (not shape and type(values) is float):
        return values
    array = np.reshape(values, shape)
    array.flags.writeable = False
    return array if shape else float(array)


def common_shape(**shapes: tuple[int, ...]) -> tuple[int, ...]:
    """The shape that the named settings broadcast to."""
    try:
        return np.broadcast_shapes(*shapes.values())
    except ValueError:
        listed = ", ".join(f"{name} has shape {shape}" for name, shape in shapes.items() if shape)
        raise ValueError(
            f"the settings do not broadcast: {listed}. Index one with [:, None] to cross them"
        ) from None


def _shape_that_fits(shapes: dict[str, tuple[int, ...]], doubles: int) -> tuple[int, ...]:
    shape = common_shape(**shapes)
    require_memory(8.0 * (len(shapes) + doubles) * math.prod(shape), f"a grid of shape {shape}")
    return shape
