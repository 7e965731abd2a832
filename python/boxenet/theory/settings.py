"""What the saddle point depends on, and what is said when a setting has no answer."""

import math
import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from boxenet.model.priors import Prior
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


def setting_of(prior: Prior, flat: dict[str, Values]) -> Setting:
    return Setting(
        flat["delta"],
        flat["noise_var"] + flat["eps2"] * prior.power,
        flat["eps2"],
        flat["l1"],
        flat["l2"],
        flat["lower"],
        flat["upper"],
    )


def refuse(unanswered: Flags, shape: tuple[int, ...], why: Callable[[int], str]) -> None:
    """Raise if the only setting has no answer, or warn once if some of a grid's have none."""
    places = np.flatnonzero(unanswered)
    if places.size and math.prod(shape) == 1:
        raise NoAnswer(why(0))
    if places.size:
        warnings.warn(
            f"{places.size} of {math.prod(shape)} settings have no answer and are NaN. "
            f"The first: {why(int(places[0]))}",
            RuntimeWarning,
            stacklevel=3,
        )
