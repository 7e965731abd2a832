"""One problem along a sequence of penalties."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from boxenet import _native
from boxenet._checks import Floats, real, reals, whole
from boxenet._machine import require_memory
from boxenet.solvers._matrix import Matrix, checked_matrix, contiguous
from boxenet.solvers._problem import (
    ROUNDING,
    Terms,
    allocate_answers,
    call_core,
    checked_settings,
    checked_start,
    checked_terms,
)
from boxenet.solvers._results import Path, outcomes


def path(
    A: Any,
    y: ArrayLike,
    *,
    l1: ArrayLike | None = None,
    l2: ArrayLike = 0.0,
    lower: ArrayLike = -math.inf,
    upper: ArrayLike = math.inf,
    l1_weights: ArrayLike | None = None,
    l2_weights: ArrayLike | None = None,
    total: float | None = None,
    points: int = 100,
    ratio: float = 1e-3,
    method: str = "auto",
    tol: float = 1e-8,
    max_iter: int | None = None,
    x0: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> Path:
    """Solve one problem at many penalties, sharing work between them.

    The keywords are those of `solve`, and `max_iter` applies to each point.

    Parameters
    ----------
    l1, l2 : float or array_like, (points,)
        The penalties, in pairs and in any order. The answers keep that order.
    l1_weights : array_like, (n,) or (points, n), optional
        One row for the whole path, or one for each point.
    points, ratio : int, float
        Without `l1`, it takes `points` values, evenly spaced in log, from `largest_l1` down to
        `ratio` times that.

    Examples
    --------
    >>> import boxenet as be
    >>> p = be.path([[1, 0], [0, 1]], [1, -10], lower=0)
    >>> p.x.shape, float(p.l1[0])
    ((100, 2), 2.0)
    """
    matrix, y = _single_problem(A, y)
    n = matrix.shape[1]
    rows = None
    if l1_weights is not None and np.ndim(l1_weights) == 2:
        rows, l1_weights = _weights_per_point(l1_weights, l1)
    terms = checked_terms(n, lower, upper, l1_weights, l2_weights, total)
    settings = checked_settings(matrix, tol, max_iter, method, n_jobs)
    l2 = reals("l2", l2, 0)
    if l1 is None:
        points = whole("points", points) if l2.size == 1 else l2.size
        require_memory(8 * points * n, f"a path of {points} points")
        top = _largest_l1(matrix, y, float(l2.flat[0]), terms, n_jobs)
        l1 = top * np.geomspace(1, real("ratio", ratio, 0, 1, positive=True), points)
    l1, l2 = _pairs(reals("l1", l1, 0), l2)

    if rows is not None:
        if len(rows) != len(l1):
            raise ValueError(f"l1_weights has {len(rows)} rows, but the path has {len(l1)} points")
        terms = terms._replace(l1_weights=rows)
    x = allocate_answers(matrix, len(l1), settings)
    order = np.lexsort((-l1, -l2))
    if x0 is not None:
        x[order[0]] = checked_start(x0, (n,))
    table = call_core(_native.solvers.path, matrix, y, x, l1, l2, order, terms, settings)
    return Path(l1, l2, x, *outcomes(table, settings.tol, settings.max_iter))


def largest_l1(
    A: Any,
    y: ArrayLike,
    *,
    l2: float = 0.0,
    lower: ArrayLike = -math.inf,
    upper: ArrayLike = math.inf,
    l1_weights: ArrayLike | None = None,
    l2_weights: ArrayLike | None = None,
    total: float | None = None,
    n_jobs: int | None = None,
) -> float:
    """The l1 above which the answer no longer changes; 0 if l1 never changes it.

    Examples
    --------
    >>> from boxenet.solvers import largest_l1
    >>> largest_l1([[1, 0], [0, 1]], [1, -10])
    20.0
    """
    matrix, y = _single_problem(A, y)
    terms = checked_terms(matrix.shape[1], lower, upper, l1_weights, l2_weights, total)
    return _largest_l1(matrix, y, real("l2", l2, 0), terms, n_jobs)


def _single_problem(A: Any, y: ArrayLike) -> tuple[Matrix, Floats]:
    matrix, y = checked_matrix(A), reals("y", y)
    if len(matrix.shape) != 2 or y.shape != matrix.shape[:1]:
        raise ValueError(f"a path takes A (m, n) and y (m,), not {matrix.shape} and {y.shape}")
    return matrix, contiguous(y)


def _weights_per_point(l1_weights: ArrayLike, l1: ArrayLike | None) -> tuple[Floats, Floats]:
    """The finite weights of each point, and a row that shows which are infinite."""
    if l1 is None:
        raise ValueError("l1_weights has a row for each point, so l1 must be given too")
    rows = reals("l1_weights", l1_weights, 0, infinite=True)
    held = np.isinf(rows)
    if (held != held[0]).any():
        raise ValueError("l1_weights must be infinite at every point of a coefficient, or at none")
    return np.ascontiguousarray(np.where(held, 0.0, rows)), rows[0]


def _pairs(l1: Floats, l2: Floats) -> tuple[Floats, Floats]:
    count = max(l1.size, l2.size)
    if max(l1.ndim, l2.ndim) > 1 or not {l1.size, l2.size} <= {1, count}:
        raise ValueError(f"l1 and l2 must be numbers or equally long lists: {l1.shape}, {l2.shape}")
    return np.full(count, l1), np.full(count, l2)


def _largest_l1(matrix: Matrix, y: Floats, l2: float, terms: Terms, n_jobs: int | None) -> float:
    """Solve where the l1 term is least, then find the l1 that holds every coefficient there."""
    settings = checked_settings(matrix, 1e-12, None, "auto", n_jobs)
    x = allocate_answers(matrix, 1, settings)
    correlation = np.empty_like(x[0])
    lower, upper, weights, _ = np.broadcast_arrays(*terms[:3], correlation)
    face = _cheapest_face(lower, upper, weights, terms.total)
    pinned = terms._replace(lower=face[0], upper=face[1])
    call_core(_native.solvers.solve, matrix, y[None], x, 0.0, l2, pinned, settings, correlation)

    # What a unit move up or down would gain from the smooth terms, and would cost per unit of l1.
    pull = 2 * (correlation - l2 * terms.l2_weights * x[0])
    gains = np.where([x[0] < upper, x[0] > lower], [pull, -pull], -math.inf)
    costs = np.where([x[0] >= 0, x[0] <= 0], weights, -weights)
    if terms.total is None:
        return float(np.max(gains[costs > 0] / costs[costs > 0], initial=0))
    # Under a total, moves come in pairs. Dinkelbach's iteration finds the pair with the best ratio.
    l1 = 0.0
    while True:
        pair = (0, 1), np.argmax(gains - l1 * costs, axis=1)
        gain, cost = gains[pair].sum(), costs[pair].sum()
        if cost <= 0 or gain / cost <= l1:
            return l1
        l1 = float(gain / cost)


def _cheapest_face(
    lower: Floats, upper: Floats, weights: Floats, total: float | None
) -> tuple[Floats, Floats]:
    """The bounds of the feasible points with the least Σ w|x|."""
    rest = np.clip(0.0, lower, upper)
    lacking = 0.0 if total is None else total - rest.sum()
    far, weight = upper if lacking > 0 else lower, 0.0
    if abs(lacking) > ROUNDING * np.abs(rest).sum():
        # The cheapest coefficients fill up first; those at the last weight needed share the rest.
        order = np.argsort(weights)
        enough = np.searchsorted(np.abs(far - rest)[order].cumsum(), abs(lacking))
        weight = float(weights[order[min(enough, len(order) - 1)]])
    if weight == 0:
        return np.where(weights == 0, lower, rest), np.where(weights == 0, upper, rest)
    ends = np.where(weights < weight, far, rest), np.where(weights <= weight, far, rest)
    return np.minimum(*ends), np.maximum(*ends)
