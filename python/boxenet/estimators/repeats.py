"""How many independent observations each row stands for, as BIC and leave-one-out need to know.

A whole-number weight is that many repeats of its row. Repeats are observations of their own only
if chance could have made them, as in a table of counts: equal rows of X then also occur with
different y. Otherwise they are copies, from a bootstrap or a survey's weights, and all the copies
of a row are one observation. Taken for more, they would make every chance fit look certain.
"""

import numpy as np
import scipy.sparse as sp

from boxenet._checks import Floats
from boxenet.estimators.table import Indices, Matrix, Table


def observations_per_row(table: Table, rows: Indices | None) -> Floats:
    """An entry for each of `rows`, whose weights are not 0. None stands for every row."""
    chosen = slice(None) if rows is None else rows
    y = table.y[chosen]
    weights = np.ones(len(y)) if table.weights is None else table.weights[chosen]
    if len(np.unique(y)) == len(y) and weights.max() <= 1:
        return np.ones(len(y))
    _, first, kinds = np.unique(
        _fingerprints(table.X)[chosen], return_index=True, return_inverse=True
    )
    if (y == y[first][kinds]).all():
        return weights / np.bincount(kinds, weights)[kinds]
    # Weights that sum to 1 are not a single observation.
    return np.ones(len(y)) if (weights % 1).any() else weights


def _fingerprints(X: Matrix) -> Floats:
    """A number that equal rows share. BLAS would round a row differently in different places."""
    direction = np.random.default_rng(0).standard_normal(X.shape[1])
    return X @ direction if sp.issparse(X) else np.einsum("ij,j->i", X, direction)
