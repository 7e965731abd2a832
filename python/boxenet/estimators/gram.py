"""Factors of Gram matrices whose columns may be dependent, and in any units."""

import numpy as np
import scipy.sparse as sp
from scipy.linalg import blas, lapack

from boxenet._checks import Floats
from boxenet._machine import require_memory
from boxenet.estimators.table import Indices, Matrix, as_dense

# A column is dependent when the others leave less than this share of its squared norm.
_DEPENDENT = 1e-13


def square_root(gram: Floats) -> Floats:
    """R with RᵀR = gram, and as many rows as that has rank (but one at least)."""
    triangle, order = _pivoted_cholesky(gram.copy())
    root = np.zeros((max(len(triangle), 1), len(gram)), order="F")
    root[: len(triangle), order] = triangle
    return root


def gram_of(columns: Matrix) -> Floats:
    """columnsᵀ·columns, if there is the memory to factor it too."""
    k = columns.shape[1]
    require_memory(32 * k * k, f"the Gram matrix of {k} columns")
    return as_dense(columns.T @ columns)


def inverse_triangle(gram: Floats) -> tuple[Floats, Indices]:
    """An upper triangle W, and independent columns on which W·Wᵀ inverts `gram`.

    `gram` is overwritten.
    """
    triangle, order = _pivoted_cholesky(gram)
    rank = len(triangle)
    square = triangle[:, :rank]
    return lapack.dtrtri(square, overwrite_c=True)[0] if rank else square, order[:rank]


def inverse_root(columns: Matrix) -> Floats:
    """W such that W·Wᵀ inverts columnsᵀ·columns.

    W has as many columns as that matrix has rank, and a row of zeros for each dependent column.
    """
    inverse, order = inverse_triangle(gram_of(columns))
    root = np.zeros((columns.shape[1], len(order)))
    root[order] = inverse
    return root


def whitened(block: Matrix, upper: Floats) -> Floats:
    """block @ upper, for an upper triangle in C order."""
    if sp.issparse(block):
        return block @ upper
    return blas.dtrmm(1.0, upper.T, block, side=True, lower=True, trans_a=True)


def _pivoted_cholesky(gram: Floats) -> tuple[Floats, Indices]:
    """An upper trapezoid R and an order of the columns in which RᵀR = gram, which it overwrites."""
    norms = np.sqrt(gram.diagonal())
    if not norms.any():
        return gram[:0], np.arange(len(gram))
    divisors = np.where(norms > 0, norms, 1)
    gram /= divisors
    gram /= divisors[:, None]
    factor, pivots, rank, _ = lapack.dpstrf(gram.T, tol=_DEPENDENT, overwrite_a=True)
    return np.triu(factor[:rank]) * norms[pivots - 1], pivots - 1
