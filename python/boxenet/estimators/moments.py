"""Means and cross-products of a set of rows, which are all that least squares sees of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from boxenet._checks import Floats
from boxenet.estimators.gram import square_root
from boxenet.estimators.regression import Regression, column_scales
from boxenet.estimators.settings import Settings
from boxenet.estimators.table import Indices, Table
from boxenet.solvers import Solution

# A hundred times the rounding of one entry of a Gram matrix, relative to its columns' norms.
_ROUNDING = 100 * np.finfo(float).eps


@dataclass(frozen=True)
class Moments:
    """The weight, the mean and the scatter about that mean of dense rows [x, y]."""

    mass: float
    mean: Floats
    scatter: Floats

    @classmethod
    def of(cls, table: Table, rows: Indices) -> Self:
        part = Regression(table, Settings(), rows)
        X, y = part.columns.matrix.astype(float, copy=False), part.y
        cross = y @ X
        scatter = np.block([[X.T @ X, cross[:, None]], [cross, y @ y]])
        return cls(part.mass, np.append(part.columns.mean, part.y_mean), scatter)

    @classmethod
    def pooled(cls, parts: Sequence[Self]) -> Self:
        """The moments of a union. No scatter is subtracted, so none of its digits cancel."""
        if len(parts) == 1:
            return parts[0]
        masses = np.array([part.mass for part in parts])
        # Measured from one of the means, a constant column stays exactly constant.
        offsets = np.array([part.mean for part in parts]) - parts[0].mean
        shift = masses @ offsets / masses.sum()
        offsets -= shift
        scatter = (offsets.T * masses) @ offsets
        for part in parts:
            scatter += part.scatter
        return cls(masses.sum(), parts[0].mean + shift, scatter)

    def mean_residuals(self, coefs: Floats) -> Floats:
        """The mean of y - xᵀθ for each row θ of `coefs`."""
        return self.mean[-1] - coefs @ self.mean[:-1]

    def mean_squared_errors(self, coefs: Floats, intercepts: Floats) -> Floats:
        """The error on these rows of each row of `coefs`."""
        weights = np.column_stack([coefs, np.full(len(coefs), -1.0)])
        variance = np.einsum("ij,ij->i", weights @ self.scatter, weights) / self.mass
        return np.maximum(variance, 0) + (self.mean_residuals(coefs) - intercepts) ** 2


class Condensed(Regression):
    """At most n + 1 rows with the objective of all the rows behind `moments`."""

    def __init__(self, moments: Moments, settings: Settings) -> None:
        self.moments, self.has_intercept = moments, settings.fit_intercept
        gram = covariance = moments.scatter / moments.mass
        if not settings.fit_intercept:
            gram = covariance + np.outer(moments.mean, moments.mean)
        scale: Floats | float = 1.0
        if settings.standardize:
            scale = column_scales(covariance.diagonal()[:-1], gram.diagonal()[:-1])
        rows = square_root(gram)
        rows *= np.sqrt(len(rows))
        plain = replace(
            settings,
            l1_weights=settings.l1_weights * scale,
            l2_weights=settings.l2_weights * scale**2,
            fit_intercept=False,
            standardize=False,
        )
        super().__init__(Table(rows[:, :-1], rows[:, -1], None), plain)

    def intercept(self, coefs: Floats) -> Any:
        return (
            self.moments.mean_residuals(coefs) if self.has_intercept else super().intercept(coefs)
        )

    def vouches_for(self, solution: Solution) -> bool:
        """Whether the digits lost in squaring X are too few to matter to the certificate."""
        reach = np.abs(solution.x) @ np.sqrt(self.mass * self.curvature) + np.linalg.norm(self.y)
        full_rank = len(self.y) > np.count_nonzero(self.curvature)
        return bool(full_rank and _ROUNDING * reach**2 <= self.settings.tol * solution.objective)
