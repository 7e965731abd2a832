"""From the caller's arguments to flat settings, and from flat answers back to their shape."""

import math
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from boxenet._checks import box, reals
from boxenet._machine import require_memory
from boxenet.model import Model
from boxenet.model.measurement import common_shape
from boxenet.theory.elementwise import Flags, Values


class NoAnswer(ValueError):
    """The input is valid, but the question has no answer at this setting."""


class Setting(NamedTuple):
    """All that the saddle point depends on, beside the prior. The core takes `setting[2:]`."""

    delta: Values
    noise: Values  # σ² + ε²ρ
    eps2: Values
    l1: Values
    l2: Values
    lower: Values
    upper: Values


def model_numbers(model: Model) -> dict[str, Values]:
    if not isinstance(model, Model):
        raise ValueError(f"model must be a boxenet.Model, not {model!r:.60}")
    return {"delta": model.delta, "noise_var": model.noise_var, "eps2": model.eps2}


def nonnegative(name: str, value: ArrayLike) -> Values:
    if isinstance(value, float | int) and 0 <= value < math.inf:
        return float(value)
    return reals(name, value, 0)


def bounds(lower: ArrayLike, upper: ArrayLike) -> dict[str, Values]:
    if isinstance(lower, float | int) and isinstance(upper, float | int) and lower < upper:
        return {"lower": float(lower), "upper": float(upper)}
    return dict(zip(("lower", "upper"), box(lower, upper), strict=True))


def flatten(named: dict[str, Values]) -> tuple[tuple[int, ...], dict[str, Values]]:
    """The common shape, and each value as a float or as a vector with an entry per setting."""
    shapes = {name: value.shape for name, value in named.items() if type(value) is not float}
    if not shapes:
        return (), named
    shape = common_shape(**shapes)
    # Each setting needs its arguments and its answers; work is done a chunk at a time.
    require_memory(8.0 * (len(shapes) + 16) * math.prod(shape), f"a grid of shape {shape}")
    flat = dict(named)
    for name in shapes:
        value = named[name]
        flat[name] = value.item() if value.size == 1 else np.broadcast_to(value, shape).ravel()
    return shape, flat


def setting_of(model: Model, flat: dict[str, Values]) -> Setting:
    return Setting(
        flat["delta"],
        flat["noise_var"] + flat["eps2"] * model.prior.power,
        flat["eps2"],
        flat["l1"],
        flat["l2"],
        flat["lower"],
        flat["upper"],
    )


def shaped(values: Values, shape: tuple[int, ...]) -> Any:
    """A float for one setting, else a read-only array."""
    if values is None or (not shape and type(values) is float):
        return values
    array = np.reshape(values, shape)
    array.flags.writeable = False
    return array if shape else float(array)


def refuse(unanswered: Flags, shape: tuple[int, ...], why: Callable[[int], str]) -> None:
    """Raise if the only setting has no answer, or warn once if some of a grid's have none."""
    places = np.flatnonzero(unanswered)
    if places.size and math.prod(shape) == 1:
        raise NoAnswer(why(0))
    if places.size:
        warnings.warn(
            f"{places.size} of {math.prod(shape)} settings have no answer and are NaN. "
            f"The first: {why(places[0])}",
            RuntimeWarning,
            stacklevel=3,
        )
