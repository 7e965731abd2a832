"""The diagonal of H = B(BᵀB + diag(ridge))⁻¹Bᵀ, where B is the free columns and the intercept's."""

import numpy as np
import scipy.sparse as sp
from scipy.linalg import blas, cholesky, lapack

from boxenet._checks import Floats
from boxenet._machine import require_memory
from boxenet.estimators.gram import gram_of, inverse_root, inverse_triangle
from boxenet.estimators.regression import Regression
from boxenet.estimators.table import Indices, Matrix, as_dense

# A block of rows stays in the cache, unless that would leave too few to keep BLAS busy.
_BLOCK_ENTRIES, _LEAST_ROWS = 1 << 18, 512


class Leverages:
    """For fits whose free columns are all among `used`, as those of one path are."""

    def __init__(self, problem: Regression, used: Indices) -> None:
        self._problem = problem
        self._shared = _Tall(problem, used) if len(used) <= len(problem.y) else None

    def of(self, free: Indices, ridge: Floats) -> Floats:
        """The diagonal of H, through the smaller side of B."""
        problem = self._problem
        if np.count_nonzero(ridge) <= len(problem.y):
            return (self._shared or _Tall(problem, free)).of(free, ridge)
        shrunk = problem.columns.matrix[:, free[ridge > 0]] * ridge[ridge > 0] ** -0.5
        return _wide(shrunk, as_dense(problem.with_intercept(free[ridge == 0])))


class _Tall:
    """Copies the sorted columns `used` and forms their Gram matrix once, for any subset of them."""

    def __init__(self, problem: Regression, used: Indices) -> None:
        if not sp.issparse(problem.columns.matrix):
            require_memory(16 * len(problem.y) * len(used), "a copy of X for cv='alo'")
        B = problem.with_intercept(used)
        self._used, self._gram = used, gram_of(B)
        self._B = B.tocsr() if sp.issparse(B) else np.asfortranarray(B)

    def of(self, free: Indices, ridge: Floats) -> Floats:
        m, width = self._B.shape
        places = np.append(self._used.searchsorted(free), np.arange(len(self._used), width))
        gram = self._gram[np.ix_(places, places)]
        gram[np.diag_indices(len(free))] += ridge
        inverse, order = inverse_triangle(gram)
        if not len(order):
            return np.zeros(m)
        if sp.issparse(self._B):
            inverse = np.ascontiguousarray(inverse)
        leverages, kept = np.empty(m), places[order]
        step = max(_LEAST_ROWS, _BLOCK_ENTRIES // len(kept))
        for start in range(0, m, step):
            rows = slice(start, start + step)
            white = _times_triangle(self._B[rows, kept], inverse)
            leverages[rows] = np.einsum("ij,ij->i", white, white)
        return leverages


def _times_triangle(block: Matrix, upper: Floats) -> Floats:
    if sp.issparse(block):
        return block @ upper
    return blas.dtrmm(1.0, upper, block, side=True, overwrite_b=True)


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
