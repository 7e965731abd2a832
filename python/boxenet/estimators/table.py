"""The user's rows, once they have been checked."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from boxenet._checks import Floats

# A dense array, or a SciPy sparse array in CSC format.
Matrix = Any
type Indices = NDArray[np.intp]
type Mask = NDArray[np.bool_]

# A block of rows stays in the cache, unless that would leave too few to keep BLAS busy.
_BLOCK_ENTRIES, _LEAST_ROWS = 1 << 16, 256


@dataclass(frozen=True)
class Table:
    """X and y with a weight for each row. Nothing writes to them."""

    X: Matrix
    y: Floats
    weights: Floats | None

    def counted(self, rows: Indices | None = None) -> Indices | None:
        """Those of `rows` whose weight is not 0. None stands for every row."""
        if self.weights is None:
            return rows
        if rows is None:
            return None if self.weights.all() else np.flatnonzero(self.weights)
        return rows[self.weights[rows] > 0]

    def mean_squared_errors(self, rows: Indices, coefs: Floats, intercepts: Floats) -> Floats:
        """The weighted error on `rows` of each row of `coefs`."""
        errors = products(self.X[rows], coefs)
        errors += intercepts
        errors -= self.y[rows, None]
        weights = np.ones(len(rows)) if self.weights is None else self.weights[rows]
        return weights @ np.square(errors, out=errors) / weights.sum()


def row_blocks(m: int, width: int) -> Iterator[slice]:
    """The rows of an m × `width` matrix, a block at a time."""
    step = max(_LEAST_ROWS, _BLOCK_ENTRIES // max(width, 1))
    return (slice(start, start + step) for start in range(0, m, step))


def products(X: Matrix, coefs: Floats) -> Floats:
    """X @ coefs.T, skipping the columns that no row of `coefs` uses."""
    used = coefs.any(axis=0)
    if 2 * np.count_nonzero(used) < used.size:
        X, coefs = X[:, used], coefs[:, used]
    if X.dtype == coefs.dtype:
        # In this order each fit's column is contiguous.
        return (coefs @ X.T).T
    # One product would first convert all of a float32 X.
    return np.concatenate([X[rows] @ coefs.T for rows in row_blocks(*X.shape)])


def weighted_sums(X: Matrix, weights: Floats) -> Floats:
    """weights @ X in float64. einsum converts a float32 X piece by piece."""
    return weights @ X if X.dtype == weights.dtype else np.einsum("i,ij->j", weights, X)


def as_dense(X: Matrix) -> Floats:
    """A small product of matrices that may have been sparse, as an array."""
    return X.toarray() if sp.issparse(X) else X
