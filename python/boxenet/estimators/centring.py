"""Take the intercept and the row weights out of a regression.

With weights w and weighted means x̄ and ȳ, the best intercept is ȳ - x̄ᵀθ, and what is left is
plain least squares on the rows √w·(x - x̄) and √w·(y - ȳ).
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from sklearn.utils import assert_all_finite

from boxenet._checks import Floats
from boxenet._machine import require_memory
from boxenet.estimators.table import Indices, Matrix, weighted_sums

# A column whose range is within this many roundings of its values is constant.
_ROUNDINGS = 4
# Means this small beside the first few rows, as a scaler leaves them, are not worth a copy.
_CENTRED = 1e-12
# Means within this many mean deviations of a dozen rows cost the solver under one digit.
_SPREADS = 4


@dataclass(frozen=True)
class Columns:
    """The columns √w·(x - mean + remainder). `remainder` is the part of the mean left in them."""

    matrix: Matrix
    mean: Floats
    remainder: Floats | None = None


def weigh(X: Matrix, rows: Indices | None, weights: Floats | None, centre: bool) -> Columns:
    """`rows` of X, scaled by √weights and centred if asked, in at most one copy.

    A constant column becomes exactly 0, or a fit without a penalty would explain y by its rounding
    errors.
    """
    if sp.issparse(X):
        return _weigh_sparse(X.copy() if rows is None else X[rows], weights, centre)
    if rows is not None or weights is not None or centre:
        require_memory(X[0].nbytes * len(X if rows is None else rows), "a centred copy of X")
    if rows is not None and (np.diff(rows) == 1).all():
        X, rows = X[rows[0] : rows[-1] + 1], None
    part = X if rows is None else X[rows]
    mean = _dense_mean(part, weights)
    if centre and not (np.abs(mean) <= _CENTRED * np.abs(part[:8]).max(axis=0)).all():
        constant = _constant_columns(part, mean)
        mean[constant] = part[0, constant]
        part = np.subtract(part, mean, out=np.empty_like(X) if part is X else part)
        part[:, constant] = 0
    if weights is not None:
        root = np.sqrt(weights)[:, None]
        part = np.multiply(part, root, out=np.empty_like(X) if part is X else part)
    return Columns(part, mean if centre else np.zeros_like(mean))


def shift(X: Matrix) -> Columns | None:
    """X as it is, with its means left for the solver to subtract, if that loses no digits."""
    if sp.issparse(X):
        return None
    mean = _dense_mean(X, None)
    spread = np.abs(X[:: len(X) // 12 + 1] - mean).mean(axis=0)
    return Columns(X, mean, mean) if (np.abs(mean) < _SPREADS * spread).all() else None


def _dense_mean(X: Floats, weights: Floats | None) -> Floats:
    shares = np.full(len(X), 1 / len(X)) if weights is None else weights / weights.sum()
    with np.errstate(invalid="ignore"):
        mean = weighted_sums(X, shares)
    if not np.isfinite(mean).all():
        assert_all_finite(X, input_name="X")
    return mean


def _constant_columns(X: Floats, mean: Floats) -> Indices:
    # float32 values are taken as exact: their last digit can be a whole unit of a date or a count.
    rounding = _ROUNDINGS * np.finfo(float).eps * np.abs(mean)
    suspects = np.flatnonzero(np.abs(X[0] - mean) < len(X) * rounding)
    if not suspects.size:
        return suspects
    return suspects[np.ptp(X[:, suspects], axis=0) <= rounding[suspects]]


def _weigh_sparse(X: Matrix, weights: Floats | None, centre: bool) -> Columns:
    """Work in place on X. Only columns without zeros are centred, which costs no sparsity.

    They are also the only ones whose mean can dwarf their spread, so the solver's projection of
    the others loses no digits.
    """
    m, n = X.shape
    X.sum_duplicates()
    assert_all_finite(X.data, input_name="X")
    mean, remainder = np.zeros(n), None
    if centre:
        mean = X.T @ (np.full(m, 1 / m) if weights is None else weights / weights.sum())
        remainder = mean.copy()
        full = np.flatnonzero(np.diff(X.indptr) == m)
        if full.size:
            places = X.indptr[full] + np.arange(m)[:, None]
            block = X.data[places]
            constant = _constant_columns(block, mean[full])
            block -= mean[full]
            block[:, constant] = 0
            X.data[places], remainder[full] = block, 0
    if weights is not None:
        X.data *= np.sqrt(weights)[X.indices]
    return Columns(X, mean, remainder)


def squared_norms(columns: Columns, mass: float) -> Floats:
    """Σ w·(x - mean)² for each column, where `mass` is Σ w."""
    matrix = columns.matrix
    if sp.issparse(matrix):
        squares = matrix.power(2).sum(axis=0)
    else:
        squares = np.einsum("ij,ij->j", matrix, matrix, dtype=float)
    if columns.remainder is None:
        return squares
    return np.maximum(squares - mass * columns.remainder**2, 0)
