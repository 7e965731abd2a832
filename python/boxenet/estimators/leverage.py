"""The diagonal of H = B(BᵀB + diag(ridge))⁻¹Bᵀ, where B is the intercept's column and free ones."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import scipy.sparse as sp
from scipy.linalg import cholesky, lapack

from boxenet._checks import Floats
from boxenet._machine import require_memory
from boxenet.estimators.gram import gram_of, inverse_root, inverse_triangle, whitened
from boxenet.estimators.nested import nested_leverages
from boxenet.estimators.regression import Regression
from boxenet.estimators.table import Indices, Mask, Matrix, as_dense, row_blocks

# A stage of a path ends when its columns have grown this many times, unless they are still few.
_STAGE_GROWTH, _NARROW = 3, 16


def path_leverages(problem: Regression, frees: Mask, l2s: Floats) -> Iterator[Floats]:
    """The diagonal of H for each fit, given as a row of `frees` and the solver's l2."""
    used = np.flatnonzero(frees.any(axis=0))
    used = used[np.argsort(frees[:, used].argmax(axis=0), kind="stable")]
    if len(used) > len(problem.y):
        yield from _each(partial(_alone, problem), frees, l2s)
        return
    shared = _Tall(problem, used)
    # The early fits use few of the columns, and the late ones span little of the ridge.
    widths = np.logical_or.accumulate(frees).sum(axis=1).clip(_NARROW)
    stages = np.floor(np.log(widths[-1] / widths) / np.log(_STAGE_GROWTH))
    for stage in np.split(np.arange(len(l2s)), 1 + np.flatnonzero(np.diff(stages))):
        together = shared.of_path(frees[stage], l2s[stage])
        yield from _each(shared.of, frees[stage], l2s[stage]) if together is None else together


def _each(of: Callable[[Mask, float], Floats], frees: Mask, l2s: Floats) -> Iterator[Floats]:
    for k, (free, l2) in enumerate(zip(frees, l2s, strict=True)):
        if not k or l2 != l2s[k - 1] or (free != frees[k - 1]).any():
            leverages = of(free, l2)
        yield leverages


def _alone(problem: Regression, free: Mask, l2: float) -> Floats:
    """One fit, through the smaller side of B."""
    chosen = np.flatnonzero(free)
    ridge = l2 * np.broadcast_to(problem.l2_weights, problem.n)[chosen]
    if np.count_nonzero(ridge) <= len(problem.y):
        return _Tall(problem, chosen).of(free, l2)
    shrunk = problem.columns.matrix[:, chosen[ridge > 0]] * ridge[ridge > 0] ** -0.5
    return _wide(shrunk, as_dense(problem.with_intercept(chosen[ridge == 0])))


class _Tall:
    """Copies the columns `used` and forms their Gram matrix once, for any subset of them."""

    def __init__(self, problem: Regression, used: Indices) -> None:
        if not sp.issparse(problem.columns.matrix):
            require_memory(8 * len(problem.y) * len(used), "a copy of X for cv='alo'")
        B = problem.with_intercept(used)
        self._used, self._gram, self._copies = used, gram_of(B), problem.copies
        self._B = B.tocsr() if sp.issparse(B) else B
        self._intercepts = B.shape[1] - len(used)
        weights = np.broadcast_to(problem.l2_weights, problem.n)[used]
        self._weights = np.append(np.zeros(self._intercepts), weights)

    def of(self, free: Mask, l2: float) -> Floats:
        places = np.flatnonzero(self._members(free))
        gram = self._gram[np.ix_(places, places)]
        gram[np.diag_indices(len(places))] += l2 * self._weights[places]
        inverse, order = inverse_triangle(gram)
        inverse = np.ascontiguousarray(inverse)
        leverages = np.zeros(self._B.shape[0])
        if len(order):
            for rows in row_blocks(len(leverages), len(order)):
                white = whitened(self._B[rows, places[order]], inverse)
                leverages[rows] = np.einsum("ij,ij->i", white, white)
        return leverages

    def of_path(self, frees: Mask, l2s: Floats) -> Floats | None:
        members = self._members(frees)
        width = 1 + np.flatnonzero(members.any(axis=0)).max(initial=-1)
        B, gram, weights = self._B[:, :width], self._gram[:width, :width], self._weights[:width]
        return nested_leverages(B, gram, weights, members[:, :width], l2s, self._copies)

    def _members(self, free: Mask) -> Mask:
        intercept = np.ones((*free.shape[:-1], self._intercepts), bool)
        return np.concatenate([intercept, free[..., self._used]], axis=-1)


def _wide(shrunk: Matrix, plain: Floats) -> Floats:
    """With I + shrunk·shrunkᵀ = LLᵀ, I - H = L⁻ᵀ(I - P)L⁻¹, where P projects onto L⁻¹·plain."""
    m = len(plain)
    require_memory(32 * m * m, f"cv='alo' on {m} rows")
    kernel = as_dense(shrunk @ shrunk.T)
    kernel.flat[:: m + 1] += 1
    whiten = lapack.dtrtri(cholesky(kernel, lower=True, check_finite=False), lower=True)[0]
    plain = whiten @ plain
    projected = (plain @ inverse_root(plain)).T @ whiten
    return 1 - np.einsum("ij,ij->j", whiten, whiten) + np.einsum("ij,ij->j", projected, projected)
