"""The arguments that `solve` and `path` share, checked once."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from boxenet import _native
from boxenet._checks import Floats, box, choice, real, reals, whole
from boxenet._machine import require_memory, spare_share, thread_count
from boxenet.solvers._matrix import Matrix, contiguous, refuse_range

METHODS = ("auto", "cd", "admm")
DEFAULT_MAX_ITER = 100_000

# Ten bounds of 0.1 are meant to reach a total of 1, whatever their sum rounds to.
ROUNDING = 8 * math.ulp(1.0)

# Vectors as long as a row or a column that the core keeps for one right-hand side.
_VECTORS = 12
_ONE = np.array(1.0)


class Terms(NamedTuple):
    """The box, the weights and the total. Each array holds one number or one per coefficient."""

    lower: Floats
    upper: Floats
    l1_weights: Floats
    l2_weights: Floats
    total: float | None


class Settings(NamedTuple):
    tol: float
    max_iter: int
    method: int
    threads: int
    spare_share: float  # of one matrix's size, that the core may spend on a copy of it


def checked_terms(
    n: int,
    lower: ArrayLike,
    upper: ArrayLike,
    l1_weights: ArrayLike | None,
    l2_weights: ArrayLike | None,
    total: float | None,
) -> Terms:
    """Terms for n coefficients. An infinite weight becomes a box that holds only 0."""
    low, high = box(lower, upper)
    low, high = _per_coefficient("lower", low, n), _per_coefficient("upper", high, n)
    weights = []
    for name, given in (("l1_weights", l1_weights), ("l2_weights", l2_weights)):
        w = (
            _ONE
            if given is None
            else _per_coefficient(name, reals(name, given, 0, infinite=True), n)
        )
        if given is not None and (held := np.isinf(w)).any():
            if (held & ((low > 0) | (high < 0))).any():
                raise ValueError(f"{name} is infinite for a coefficient whose box excludes 0")
            low, high, w = (np.where(held, 0.0, values) for values in (low, high, w))
        weights.append(w)
    if total is not None:
        total = _reachable(real("total", total), np.broadcast_to(low, n), np.broadcast_to(high, n))
    return Terms(low, high, weights[0], weights[1], total)


def checked_settings(
    matrix: Matrix, tol: float, max_iter: int | None, method: str, n_jobs: int | None
) -> Settings:
    threads, size = thread_count(n_jobs), matrix.values.nbytes
    if len(matrix.shape) == 3:
        size = size // matrix.shape[0] * min(threads, matrix.shape[0])
    return Settings(
        real("tol", tol, 0),
        DEFAULT_MAX_ITER if max_iter is None else min(whole("max_iter", max_iter), 2**62),
        METHODS.index(choice("method", method, METHODS)),
        threads,
        spare_share(size),
    )


def checked_start(x0: ArrayLike, *shapes: tuple[int, ...]) -> Floats:
    start = reals("x0", x0)
    if start.shape not in shapes:
        raise ValueError(f"x0 has shape {start.shape}, but x has {shapes[0]}")
    return start


def allocate_answers(matrix: Matrix, count: int, settings: Settings) -> Floats:
    """Zeros for `count` answers, once it is clear that the whole job fits in memory."""
    m, n = matrix.shape[-2:]
    size = 8 * (count * n + _VECTORS * (m + n) * min(count, settings.threads))
    if METHODS[settings.method] == "admm":
        size += 8 * min(m, n) ** 2 * (1 + min(count, settings.threads))
    require_memory(size, f"{count} × {n} answers with method={METHODS[settings.method]!r}")
    return np.zeros((count, n))


def call_core(function: Callable[..., Floats], matrix: Matrix, y: Floats, *rest: Any) -> Floats:
    """Rows of objectives, gaps and iteration counts. The core's first pass also checks A."""
    try:
        return function(matrix.core, y, *rest)
    except _native.solvers.OutOfRange as error:
        name = str(error)
    except OverflowError:
        raise ValueError(
            "the objective overflows: rescale the bounds, the penalties or x0"
        ) from None
    refuse_range(name, matrix.values if name == "A" else y)


def _per_coefficient(name: str, values: Floats, n: int) -> Floats:
    if values.ndim == 0:
        return values
    if values.shape != (n,):
        raise ValueError(f"{name} has shape {values.shape}, but A has {n} columns")
    return contiguous(values)


def _reachable(total: float, low: Floats, high: Floats) -> float:
    least, most = float(low.sum()), float(high.sum())
    if not least - ROUNDING * np.abs(low).sum() <= total <= most + ROUNDING * np.abs(high).sum():
        raise ValueError(f"total = {total:g} is out of the box's reach, [{least:g}, {most:g}]")
    return total
