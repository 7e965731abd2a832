"""The paper's η and e, on arrays."""

import math

import numpy as np
from numpy.typing import ArrayLike

from boxenet import _native
from boxenet._checks import Floats, box, reals


def shrink(
    a: ArrayLike, t: ArrayLike, lower: ArrayLike = -math.inf, upper: ArrayLike = math.inf
) -> Floats | float:
    """η: the x in the box that minimises ``½(x - a)² + t|x|``. All arguments broadcast.

    Examples
    --------
    >>> import boxenet as be
    >>> be.shrink([-2, 0.25, 1, 3], 0.5, 0, 1)
    array([0. , 0. , 0.5, 1. ])
    """
    return _native.solvers.shrink(*_checked(a, t, lower, upper))


def envelope(
    a: ArrayLike, t: ArrayLike, lower: ArrayLike = -math.inf, upper: ArrayLike = math.inf
) -> Floats | float:
    """e: the least value of ``½(x - a)² + t|x|`` in the box. All arguments broadcast.

    Examples
    --------
    >>> import boxenet as be
    >>> be.envelope(3, 0.5, 0, 1)
    2.5
    """
    return _native.solvers.envelope(*_checked(a, t, lower, upper))


def _checked(
    a: ArrayLike, t: ArrayLike, lower: ArrayLike, upper: ArrayLike
) -> tuple[Floats, Floats, Floats, Floats]:
    arrays = (reals("a", a), reals("t", t, 0, infinite=True), *box(lower, upper))
    try:
        np.broadcast(*arrays)
    except ValueError:
        shapes = ", ".join(str(array.shape) for array in arrays)
        raise ValueError(f"a, t, lower and upper do not broadcast: {shapes}") from None
    return arrays
