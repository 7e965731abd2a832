"""Argument checks that every layer shares. Each error names the argument and the cause."""

import math
import operator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Floats = NDArray[np.float64]

# These skip NumPy, whose calls would take longer than a small solve.
_PLAIN = (float, int)


def numeric(name: str, value: ArrayLike, *, complex_too: bool = False) -> NDArray[Any]:
    """`value` as an array of real numbers, in its own type and without a copy."""
    if isinstance(value, np.ndarray) and hasattr(value, "mask") and np.any(value.mask):
        raise ValueError(f"{name} has masked entries: fill or drop them")
    try:
        array = np.asarray(value)
        if array.dtype == object and value is not None:
            array = array.astype(float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a number or an array of numbers: {error}") from None
    if array.dtype.kind == "c" and not complex_too:
        raise ValueError(
            f"{name} is complex: boxenet.to_real(A, y) gives the real form of a problem"
        )
    if array.dtype.kind not in "biufc":
        raise ValueError(f"{name} must hold numbers, not {value!r:.40}")
    return array


def reals(
    name: str,
    value: ArrayLike,
    least: float = -math.inf,
    most: float = math.inf,
    *,
    infinite: bool = False,
    positive: bool = False,
) -> Floats:
    """`value` as a float64 array within [least, most], finite unless `infinite`."""
    if isinstance(value, _PLAIN):
        return np.array(real(name, value, least, most, infinite=infinite, positive=positive))
    array = numeric(name, value).astype(float, copy=False)
    if array.size == 0:
        raise ValueError(f"{name} is empty")
    _check_range(name, array.min(), array.max(), least, most, infinite, positive)
    return array


def _check_range(
    name: str, low: float, high: float, least: float, most: float, infinite: bool, positive: bool
) -> None:
    if math.isnan(low):
        raise ValueError(f"{name} contains NaN")
    if not infinite and (math.isinf(low) or math.isinf(high)):
        raise ValueError(f"{name} contains an infinite value")
    if positive and low <= 0:
        raise ValueError(f"{name} must be positive, not {low:g}")
    if low < least or high > most:
        allowed = f"be at least {least:g}" if most == math.inf else f"lie in [{least:g}, {most:g}]"
        raise ValueError(f"{name} must {allowed}, not {low if low < least else high:g}")


def real(
    name: str,
    value: ArrayLike,
    least: float = -math.inf,
    most: float = math.inf,
    *,
    infinite: bool = False,
    positive: bool = False,
) -> float:
    """One number, under the rules of `reals`."""
    if not isinstance(value, _PLAIN):
        value = numeric(name, value)
        if value.ndim:
            raise ValueError(f"{name} must be one number, not an array of shape {value.shape}")
    number = float(value)
    _check_range(name, number, number, least, most, infinite, positive)
    return number


def whole(name: str, value: Any, least: int = 1) -> int:
    """A whole number of at least `least`."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise ValueError(f"{name} must be a whole number, not {value!r}")
    if value < least:
        raise ValueError(f"{name} must be at least {least}, not {value}")
    return operator.index(value)


def choice(name: str, value: Any, options: tuple[str, ...]) -> str:
    """One of the given words."""
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}")
    return value


def box(lower: ArrayLike, upper: ArrayLike) -> tuple[Floats, Floats]:
    """Bounds that broadcast together and leave room for a number."""
    low, high = reals("lower", lower, infinite=True), reals("upper", upper, infinite=True)
    if low.ndim == high.ndim == 0 and float(low) < float(high):
        return low, high
    try:
        a, b = np.broadcast_arrays(low, high)
    except ValueError:
        raise ValueError(f"lower has shape {low.shape}, but upper has {high.shape}") from None
    if (crossed := a > b).any():
        raise ValueError(f"lower is above upper: {a[crossed][0]:g} > {b[crossed][0]:g}")
    if (a == math.inf).any() or (b == -math.inf).any():
        raise ValueError("lower cannot be +inf, nor upper -inf: no number lies in such a box")
    return low, high
