"""The elastic net with bounds, at a given penalty."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from boxenet._checks import real
from boxenet.estimators.base import BoxRegressor
from boxenet.estimators.regression import Regression
from boxenet.estimators.settings import PerColumn
from boxenet.estimators.table import Matrix


class BoxElasticNet(BoxRegressor):
    """Linear regression with l1 and l2 penalties and bounds on the coefficients.

    On m rows it minimises, as ``sklearn.linear_model.ElasticNet`` does without bounds::

        |y - Xθ - intercept|²/2m + alpha·l1_ratio·|θ|₁ + alpha·(1 - l1_ratio)·|θ|²/2

    Parameters
    ----------
    alpha : float
        Strength of the penalty. 0 gives bounded least squares.
    l1_ratio : float
        The l1 share of the penalty: 1 is the lasso and 0 is ridge regression.
    lower, upper : float, array of shape (n_features,) or dict
        Bounds on the coefficients, always in the units of X. A dict is by column name, or by
        position if X has no names, and leaves the other columns open. The box may exclude 0.
    l1_weights, l2_weights : array of shape (n_features,) or dict, optional
        Factors on each coefficient's penalty, 1 by default and never rescaled. 0 leaves a
        coefficient unpenalised, and inf holds it at 0.
    total : float, optional
        The sum that the coefficients must have.
    fit_intercept : bool
        Whether to fit an intercept. It is neither penalised nor bounded.
    standardize : bool
        Whether to penalise each coefficient as if its column had standard deviation 1.
    tol : float
        Bound on the relative duality gap.
    max_iter, n_jobs : int, optional
        As in `boxenet.solve`.

    Attributes
    ----------
    coef_ : array of shape (n_features,) or (n_targets, n_features)
    intercept_ : float or array of shape (n_targets,)
    gap_, converged_, n_iter_
        The solver's certificate, whether it met `tol`, and its iterations.

    Examples
    --------
    >>> from boxenet import BoxElasticNet
    >>> fit = BoxElasticNet(alpha=0, upper=0.5).fit([[0], [10], [20]], [0, 10, 20])
    >>> print(fit.coef_, fit.intercept_)
    [0.5] 5.0
    """

    _many_targets = True

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        l1_ratio: float = 0.5,
        lower: PerColumn = -np.inf,
        upper: PerColumn = np.inf,
        l1_weights: PerColumn = None,
        l2_weights: PerColumn = None,
        total: float | None = None,
        fit_intercept: bool = True,
        standardize: bool = False,
        tol: float = 1e-8,
        max_iter: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.lower = lower
        self.upper = upper
        self.l1_weights = l1_weights
        self.l2_weights = l2_weights
        self.total = total
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs

    def fit(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to X (an array, a data frame or a sparse matrix) and one or several targets y."""
        alpha, l1_ratio = real("alpha", self.alpha, 0), real("l1_ratio", self.l1_ratio, 0, 1)
        problem = Regression(*self._read(X, y, sample_weight, self.standardize), once=True)
        solution = problem.solve(alpha, l1_ratio)
        self._keep(solution, problem.intercept(solution.x.T))
        return self
