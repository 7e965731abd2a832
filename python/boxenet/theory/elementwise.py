"""Operations that take a float or a vector of settings, so that an iteration is written once.

A NumPy call costs as much as thirty operations on floats, and one setting would pay that hundreds
of times. Floats here follow NumPy's rules: they give inf or NaN and never raise.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

type Values = Any  # a float, or a vector with an entry per setting
type Flags = Any  # likewise a bool

# This many settings are quicker one by one, on floats, than as a vector.
_FEW = 10


def where(condition: Flags, yes: Values, no: Values) -> Values:
    if type(condition) is bool:
        return yes if condition else no
    return np.where(condition, yes, no)


def clip(x: Values, least: Values, most: Values) -> Values:
    if type(x) is float:
        return least if x < least else most if x > most else x
    return np.minimum(np.maximum(x, least), most)


def divide(x: Values, y: Values) -> Values:
    try:
        return x / y
    except ZeroDivisionError:
        return x * math.inf


def log(x: Values) -> Values:
    if type(x) is float:
        return math.log(x) if x > 0 else -math.inf if x == 0 else math.nan
    return np.log(x)


def exp(x: Values) -> Values:
    if type(x) is float:
        return math.inf if x > 709 else math.exp(x)
    return np.exp(x)


def take(group: tuple[Values, ...], which: Any) -> tuple[Values, ...]:
    """Some of the settings. A float is shared by all, and stays one."""
    return tuple(item[which] if type(item) is np.ndarray else item for item in group)


def iterate(
    step: Callable[[Any, Any], tuple[tuple[Values, ...], Flags]],
    state: tuple[Values, ...],
    fixed: tuple[Values, ...],
    limit: int,
) -> tuple[tuple[Values, ...], Flags]:
    """Repeat ``state, done = step(state, fixed)`` on each setting until that setting is done.

    The first item of `state` must be a vector if anything is. Returns the last state and `done`.
    """
    if type(state[0]) is float:
        for _ in range(limit):
            state, done = step(state, fixed)
            if done:
                break
        return state, done

    active = np.arange(state[0].size)
    final, finished = np.empty((len(state), active.size)), np.zeros(active.size, dtype=bool)
    for steps_left in range(limit - 1, -1, -1):
        if active.size <= _FEW:
            for k, place in enumerate(active):
                one, its = (tuple(map(float, take(group, k))) for group in (state, fixed))
                final[:, place], finished[place] = iterate(step, one, its, steps_left + 1)
            break
        state, done = step(state, fixed)
        if steps_left == 0 or done.any():
            leaving = slice(None) if steps_left == 0 else done.nonzero()[0]
            places = active[leaving]
            finished[places] = done[leaving]
            for row, item in zip(final, take(state, leaving), strict=True):
                row[places] = item
            if places.size == active.size:
                break
            rest = (~done).nonzero()[0]
            active, state, fixed = active[rest], take(state, rest), take(fixed, rest)
    return tuple(final), finished
