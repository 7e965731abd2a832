"""Variable selection by a concave penalty, solved as a weighted lasso."""

from collections.abc import Sequence
from copy import copy
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from boxenet._checks import Floats, choice, real, whole
from boxenet.estimators.base import BoxRegressor
from boxenet.estimators.concave import Concave, Slope, concave
from boxenet.estimators.first_estimate import first_estimate
from boxenet.estimators.folds import inner_folds, split
from boxenet.estimators.grid import given_alphas
from boxenet.estimators.held_out import RowFolds
from boxenet.estimators.regression import Regression
from boxenet.estimators.settings import PerColumn
from boxenet.estimators.table import Indices, Matrix
from boxenet.estimators.tangent import Tangents


class ReweightedLasso(BoxRegressor):
    """Select variables with a penalty that leaves large coefficients alone.

    A concave penalty P is replaced by its tangent at a first estimate θ°, which leaves::

        |y - Xθ - intercept|²/2m + Σ P′(|θ°_j|, alpha, gamma)·|θ_j|

    θ° is bounded least squares if there are two rows to a column and the columns are independent,
    and a cross-validated lasso otherwise.

    Parameters
    ----------
    alpha : float, "bic" or "cv"
        Strength of the penalty, or how to choose it. "cv" refits θ° inside each fold.
    penalty : {"exponential", "scad", "mcp", "log", "adaptive"} or function
        A function is P′(t, alpha, gamma), for an array t. "exponential" is alpha·exp(-t/gamma).
        It is a reconstruction: the formula in the method's paper was not available to us.
    gamma : float, optional
        The penalty's shape. By default 3.7 for SCAD, 3 for MCP and 1 for the adaptive lasso. For
        the others it has the units of θ, and comes from θ° and its standard errors.
    steps : int
        How many weighted lassos to solve, each at the estimate before it.
    lower, upper, l1_weights, fit_intercept, tol, max_iter, n_jobs
        As in `BoxElasticNet`. An l1 weight of 0 keeps a column in the model.
    standardize : bool or "auto"
        Whether P sees each coefficient times its column's standard deviation. "auto" does, so that
        the choice does not depend on units, unless you give `alpha` or a `gamma` in units of θ.
    alphas : int or list of floats
        The values that "bic" and "cv" try, or how many.
    cv : int, scikit-learn splitter or list of (train, test)
        The folds for "cv", and for a lasso as first estimate.

    Attributes
    ----------
    support_ : boolean array of shape (n_features,)
        The chosen columns.
    alpha_, gamma_, standardize_
        The settings that were used.
    initial_coef_ : array of shape (n_features,)
        θ°.
    alphas_, criterion_ : arrays of shape (n_alphas,)
        The values tried, with the BIC or the mean squared error of each. None for a given alpha.
    coef_, intercept_, gap_, converged_, n_iter_
        As in `BoxElasticNet`, from the last weighted lasso.

    Examples
    --------
    >>> import numpy as np
    >>> from boxenet import ReweightedLasso
    >>> rng = np.random.default_rng(0)
    >>> X = rng.standard_normal((200, 8))
    >>> y = X @ [3, 1.5, 0, 0, 2, 0, 0, 0] + rng.standard_normal(200)
    >>> np.flatnonzero(ReweightedLasso().fit(X, y).support_)
    array([0, 1, 4])
    """

    def __init__(
        self,
        alpha: float | str = "bic",
        *,
        penalty: str | Slope = "exponential",
        gamma: float | None = None,
        steps: int = 1,
        lower: PerColumn = -np.inf,
        upper: PerColumn = np.inf,
        l1_weights: PerColumn = None,
        fit_intercept: bool = True,
        standardize: bool | str = "auto",
        alphas: ArrayLike = 100,
        cv: Any = 5,
        tol: float = 1e-8,
        max_iter: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.penalty = penalty
        self.gamma = gamma
        self.steps = steps
        self.lower = lower
        self.upper = upper
        self.l1_weights = l1_weights
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.alphas = alphas
        self.cv = cv
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs

    def fit(
        self,
        X: Matrix,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Find θ°, choose alpha if asked, and fit. `groups` goes to the splitter."""
        penalty, steps = concave(self.penalty, self.gamma), whole("steps", self.steps)
        alphas = given_alphas(self.alphas)
        if isinstance(self.alpha, str):
            alpha: str | float = choice("alpha", self.alpha, ("bic", "cv"))
        else:
            alpha = real("alpha", self.alpha, 0)
        searched = isinstance(alpha, str) and isinstance(alphas, int)
        standardize = self._standardizes([penalty], searched)
        problem = Regression(*self._read(X, y, sample_weight, standardize))
        folds = cache(lambda: split(self.cv, problem.table, groups))

        def tangents(part: Regression, rows: Indices | None) -> Tangents:
            first = first_estimate(part, lambda: inner_folds(folds(), rows))
            return Tangents(part, first, penalty, steps)

        fits = tangents(problem, None)
        self.alphas_ = self.criterion_ = None
        if isinstance(alpha, str):
            grid = fits.grid(alphas)
            if alpha == "bic":
                criterion = fits.bic(fits.path(grid))
            else:
                held_out = RowFolds(problem.table, problem.settings, folds())
                errors = held_out.errors(lambda part: [tangents(part, part.rows).path(grid)])
                criterion = errors[0].mean(axis=-1)
            self.alphas_, self.criterion_ = grid, criterion
            alpha = float(grid[criterion.argmin()])

        solution = fits.solve(alpha)
        self._keep(solution, problem.intercept(solution.x))
        self.support_, self.initial_coef_ = self.coef_ != 0, np.array(fits.first.coef)
        self.alpha_, self.gamma_, self.standardize_ = alpha, fits.gamma, bool(standardize)
        return self

    def compare(
        self, X: Matrix, y: ArrayLike, penalties: Sequence[tuple[str | Slope, float | None]]
    ) -> Floats:
        """The coefficients that BIC chooses under each (penalty, gamma), one row for each.

        They share θ° and skip the last solve, which makes this quicker than a `fit` for each. The
        estimator's own `alpha`, `penalty` and `gamma` play no part, and it is left as it was.

        Examples
        --------
        >>> import numpy as np
        >>> from boxenet import ReweightedLasso
        >>> X = np.random.default_rng(0).standard_normal((50, 3))
        >>> ReweightedLasso().compare(X, X @ [2, 0, 1], [("scad", None), ("mcp", 2)]).round(2)
        array([[2., 0., 1.],
               [2., 0., 1.]])
        """
        shapes, steps = [concave(*each) for each in penalties], whole("steps", self.steps)
        alphas = given_alphas(self.alphas)
        standardize = self._standardizes(shapes, searched=isinstance(alphas, int))
        problem = Regression(*copy(self)._read(X, y, None, standardize))
        first = first_estimate(problem, lambda: split(self.cv, problem.table, None))
        chosen = np.empty((len(shapes), problem.n))
        for row, shape in zip(chosen, shapes, strict=True):
            fits = Tangents(problem, first, shape, steps)
            coefs = fits.path(fits.grid(alphas))
            row[:] = coefs[fits.bic(coefs).argmin()]
        return chosen

    def _standardizes(self, penalties: Sequence[Concave], searched: bool) -> bool | str:
        if self.standardize != "auto":
            return self.standardize
        return searched and not any(each.gamma and each.gamma_has_units for each in penalties)
