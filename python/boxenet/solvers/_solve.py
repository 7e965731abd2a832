"""One problem, many right-hand sides, or a stack of problems."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from boxenet import _native
from boxenet._checks import Floats, real, reals
from boxenet.solvers._matrix import checked_matrix, contiguous
from boxenet.solvers._problem import (
    allocate_answers,
    call_core,
    checked_settings,
    checked_start,
    checked_terms,
)
from boxenet.solvers._results import Solution, outcomes


def solve(
    A: Any,
    y: ArrayLike,
    *,
    l1: float = 0.0,
    l2: float = 0.0,
    lower: ArrayLike = -math.inf,
    upper: ArrayLike = math.inf,
    l1_weights: ArrayLike | None = None,
    l2_weights: ArrayLike | None = None,
    total: float | None = None,
    method: str = "auto",
    tol: float = 1e-8,
    max_iter: int | None = None,
    x0: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> Solution:
    """Minimise ``|y - Ax|² + l1·Σ w|x| + l2·Σ w'x²`` over ``lower ≤ x ≤ upper``.

    Parameters
    ----------
    A : array_like or sparse matrix, (m, n) or (k, m, n)
        Dense in any layout, or in any SciPy sparse format. A stack holds k dense matrices.
    y : array_like
        (m,) gives x of shape (n,), and (m, k) gives (n, k). A stack takes (k, m) and gives (k, n).
    l1, l2 : float
        The penalties. There is no factor of ½ or 1/m.
    lower, upper : float or array_like, (n,)
        The box. It may exclude 0, and equal bounds pin a coefficient.
    l1_weights, l2_weights : array_like, (n,), optional
        Used as given. 0 leaves a coefficient unpenalised, and inf holds it at 0.
    total : float, optional
        Adds the constraint ``sum(x) == total``.
    method : {"auto", "cd", "admm"}
        Coordinate descent on a working set, or ADMM.
    tol : float
        The relative duality gap at which to stop.
    max_iter : int, optional
        100,000 by default. At the cap the best point so far is returned, with a
        `ConvergenceWarning`.
    x0 : array_like, optional
        A warm start, shaped like x, or (n,) for all problems. It need not be feasible.
    n_jobs : int, optional
        Threads. By default the usable cores, capped by ``OMP_NUM_THREADS``. The answer does not
        depend on it.

    Examples
    --------
    >>> import boxenet as be
    >>> s = be.solve([[1, 0], [0, 1]], [3, 0], l1=1, lower=0.5, upper=1)
    >>> s.x, s.converged
    (array([1. , 0.5]), True)
    """
    matrix, y = checked_matrix(A), reals("y", y)
    sides, n = _sides(matrix.shape, y), matrix.shape[-1]
    l1, l2 = real("l1", l1, 0), real("l2", l2, 0)
    terms = checked_terms(n, lower, upper, l1_weights, l2_weights, total)
    settings = checked_settings(matrix, tol, max_iter, method, n_jobs)

    rows = allocate_answers(matrix, len(sides), settings)
    x = rows if len(matrix.shape) == 3 else rows[0] if y.ndim == 1 else rows.T
    if x0 is not None:
        start = checked_start(x0, x.shape, (n,))
        (rows if start.ndim == 1 else x)[...] = start
    table = call_core(_native.solvers.solve, matrix, sides, rows, l1, l2, terms, settings, None)
    fields = outcomes(table, settings.tol, settings.max_iter)
    return Solution(x, *(map(np.ndarray.item, fields) if y.ndim == 1 else fields))


def _sides(shape: tuple[int, ...], y: Floats) -> Floats:
    """The right-hand sides as rows."""
    if len(shape) == 3:
        if y.shape != shape[:2]:
            raise ValueError(f"y has shape {y.shape}, but a stack A of {shape} needs {shape[:2]}")
    elif y.ndim in (1, 2) and len(y) == shape[0]:
        y = y.reshape(shape[0], -1).T
    else:
        raise ValueError(f"y has shape {y.shape}, but A has {shape[0]} rows")
    return contiguous(y)
