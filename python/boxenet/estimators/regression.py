"""One training set in the solver's terms.

With row weights w that sum to `mass`, scikit-learn's objective

    Σ w(y - xᵀθ - intercept)²/(2·mass) + alpha·l1_ratio·|θ|₁ + alpha·(1 - l1_ratio)·|θ|²/2

is the solver's with l1 = 2·mass·alpha·l1_ratio and l2 = mass·alpha·(1 - l1_ratio). Standardising
multiplies the penalty weights by each column's scale, and so leaves θ and its bounds alone.
"""

from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from boxenet._checks import Floats
from boxenet.estimators.centring import shift, squared_norms, weigh
from boxenet.estimators.repeats import observations_per_row
from boxenet.estimators.settings import Settings
from boxenet.estimators.table import Indices, Matrix, Table, products, row_blocks, weighted_sums
from boxenet.solvers import Centred, Shifted, Solution, largest_l1, path, solve

# Up to this many entries, a copy is as quick as finding out whether one is needed.
_SMALL = 100_000


def column_scales(variance: Floats, curvature: Floats) -> Floats:
    """Standard deviations. A constant column has its own size instead, or 1 if it is all zeros."""
    return np.sqrt(np.where(variance > 0, variance, np.where(curvature > 0, curvature, 1.0)))


class Regression:
    """The given rows of a table (all of them by default), ready for any penalty."""

    def __init__(
        self, table: Table, settings: Settings, rows: Indices | None = None, *, once: bool = False
    ) -> None:
        """With `once`, only one solve will follow, so a centred copy of X would not pay."""
        self.table, self.settings, self.rows = table, settings, table.counted(rows)
        weights = table.weights
        self.weights = weights if weights is None or self.rows is None else weights[self.rows]
        plain = once and settings.fit_intercept and self.rows is None and self.weights is None
        shifted = shift(table.X) if plain and table.X.size > _SMALL else None
        self.columns = shifted or weigh(table.X, self.rows, self.weights, settings.fit_intercept)
        m, self.n = self.columns.matrix.shape
        self.mass = float(m if self.weights is None else self.weights.sum())
        self.root_weights = np.ones(m) if self.weights is None else np.sqrt(self.weights)

        targets = table.y.reshape(len(table.y), -1)
        centred = weigh(targets, self.rows, self.weights, settings.fit_intercept)
        one = table.y.ndim == 1
        self.y = centred.matrix[:, 0] if one else centred.matrix
        self.y_mean = centred.mean[0] if one else centred.mean

    @cached_property
    def A(self) -> Matrix:
        """The solver's matrix."""
        if self.columns.remainder is None:
            return self.columns.matrix
        if not sp.issparse(self.columns.matrix):
            return Shifted(self.columns.matrix, self.columns.remainder)
        return Centred(self.columns.matrix, self.root_weights)

    @cached_property
    def copies(self) -> Floats:
        """How many observations each row stands for."""
        return observations_per_row(self.table, self.rows)

    @property
    def observations(self) -> float:
        """How many observations the training set stands for."""
        return float(self.copies.sum().round())

    @cached_property
    def curvature(self) -> Floats:
        """Each column's weighted mean square, about its mean if there is an intercept."""
        return squared_norms(self.columns, self.mass) / self.mass

    @cached_property
    def scale(self) -> Floats | float:
        """What standardising divides each column by."""
        if not self.settings.standardize:
            return 1.0
        if self.settings.fit_intercept:
            return column_scales(self.curvature, self.curvature)
        centred = weigh(self.table.X, self.rows, self.weights, centre=True)
        return column_scales(squared_norms(centred, self.mass) / self.mass, self.curvature)

    @cached_property
    def l1_weights(self) -> Floats | float:
        return self.settings.l1_weights * self.scale

    @cached_property
    def l2_weights(self) -> Floats | float:
        return self.settings.l2_weights * self.scale**2

    def penalties(self, alpha: Any, l1_ratio: float) -> dict[str, Any]:
        """The solver's l1 and l2."""
        return {"l1": 2 * self.mass * alpha * l1_ratio, "l2": self.mass * alpha * (1 - l1_ratio)}

    def solve(self, alpha: float, l1_ratio: float, **changes: Any) -> Solution:
        """The fit at one penalty. `changes` replace the solver's keywords."""
        return solve(self.A, self.y, **self.penalties(alpha, l1_ratio), **self._keywords(changes))

    def path(self, alphas: Floats, l1_ratio: float, **changes: Any) -> Floats:
        """One row of coefficients for each of `alphas`."""
        penalties = self.penalties(alphas, l1_ratio)
        return path(self.A, self.y, **penalties, **self._keywords(changes)).x

    def largest_alpha(self) -> float:
        """The lasso's alpha above which the fit no longer changes."""
        return largest_l1(self.A, self.y, **self._constraints()) / (2 * self.mass)

    def intercept(self, coefs: Floats) -> Any:
        """The intercept that goes with `coefs`, or with each of its rows."""
        return self.y_mean - coefs @ self.columns.mean

    def fitted(self, coefs: Floats) -> Floats:
        """A·θ, with one column for each row θ of `coefs`."""
        fitted = products(self.columns.matrix, coefs)
        if self.columns.remainder is not None:
            fitted -= np.outer(self.root_weights, coefs @ self.columns.remainder)
        return fitted

    def residuals(self, coefs: Floats) -> Floats:
        """√w·(y - prediction), with one column for each row of `coefs`."""
        fitted = self.fitted(coefs)
        return np.subtract(self.y[:, None], fitted, out=fitted)

    def pulls(self) -> Floats:
        """How fast the squared error falls as each coefficient leaves 0."""
        return weighted_sums(self.columns.matrix, self.y) / self.mass

    def with_intercept(self, chosen: Indices) -> Matrix:
        """The intercept's column if there is one, and then the chosen columns, in float64."""
        X, first = self.columns.matrix, int(self.settings.fit_intercept)
        intercept = self.root_weights[:, None][:, :first]
        if sp.issparse(X):
            return sp.hstack([sp.csc_array(intercept), X[:, chosen]], format="csc")
        B = np.empty((len(X), first + len(chosen)), order="F")
        B[:, :first] = intercept
        for rows in row_blocks(*B.shape):
            B[rows, first:] = X[rows, chosen]
        return B

    def _constraints(self) -> dict[str, Any]:
        settings = self.settings
        return {
            "lower": settings.lower,
            "upper": settings.upper,
            "l1_weights": self.l1_weights,
            "l2_weights": self.l2_weights,
            "total": settings.total,
        }

    def _keywords(self, changes: dict[str, Any]) -> dict[str, Any]:
        settings = self.settings
        effort = {"tol": settings.tol, "max_iter": settings.max_iter, "n_jobs": settings.n_jobs}
        return self._constraints() | effort | changes
