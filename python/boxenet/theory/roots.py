"""Newton's method inside a bracket, for one setting or a vector of them."""

import math
from collections.abc import Callable
from typing import Any

from boxenet.theory.elementwise import Flags, Values, divide, iterate, where

# Ten doubling strides span the logarithms of all doubles, and sixty halvings exhaust any bracket.
_MOST_STEPS = 150


def find_root(
    function: Callable[[Values, Values, Any], tuple[Values, Values, Values]],
    start: Values,
    fixed: tuple[Values, ...],
    *,
    low: Values = -math.inf,
    high: Values = math.inf,
    memo: Values = 0.0,
    tol: float = 1e-10,
) -> tuple[Values, Values]:
    """Where a function passes from negative to positive, and its last memo.

    ``function(x, memo, fixed)`` returns a value, a slope and a memo for its next call. x should be
    of order 1, as a logarithm is. The search ends with a Newton step once that and the value are
    both below `tol`.
    """

    def step(state: Any, fixed: Any) -> tuple[tuple[Values, ...], Flags]:
        x, memo, low, high, stride = state
        value, slope, memo = function(x, memo, fixed)
        low, high = where(value < 0, x, low), where(value < 0, high, x)
        newton = where(value == 0, 0.0, divide(-value, slope))
        close = (abs(newton) < tol) & (abs(value) < tol)
        trusted = close | ((low < x + newton) & (x + newton < high) & (abs(newton) < stride))
        # An open bracket is searched with doubling strides. In a closed one Newton must keep
        # shortening its steps, or bisection takes over.
        closed = high - low < math.inf
        guarded = where(closed, (low + high) / 2 - x, where(value < 0, stride, -stride))
        move = where(trusted, newton, guarded)
        stride = where(closed, 0.7 * abs(move), where(trusted, stride, 2 * stride))
        exhausted = high - low < 1e-15 * (1 + abs(x)) + 1e3 * tol * tol
        return (x + move, memo, low, high, stride), close | exhausted

    state, _ = iterate(step, (start, memo, low, high, 2.0), fixed, _MOST_STEPS)
    return state[0], state[1]
