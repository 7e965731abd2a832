"""The elastic net with bounds, at the penalty that predicts best."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from boxenet._checks import Floats, choice, real, reals
from boxenet.estimators.base import BoxRegressor
from boxenet.estimators.folds import split
from boxenet.estimators.grid import alpha_grids, given_alphas
from boxenet.estimators.held_out import Paths, RowFolds, validation
from boxenet.estimators.leave_one_out import leave_one_out
from boxenet.estimators.moments import Condensed
from boxenet.estimators.regression import Regression
from boxenet.estimators.settings import PerColumn, Settings
from boxenet.estimators.table import Matrix, Table


class BoxElasticNetCV(BoxRegressor):
    """`BoxElasticNet` with `alpha` and `l1_ratio` chosen by cross-validation.

    Parameters
    ----------
    l1_ratio : float or list of floats
        The values to try.
    alphas : int or list of floats
        The values to try, or how many. They then fall geometrically from the least alpha that
        matters to `eps` times that.
    cv : int, scikit-learn splitter, list of (train, test) or "alo"
        An integer means unshuffled folds. "alo" is approximate leave-one-out, which needs a
        single path and refuses `total`.
    rule : {"min", "1se"}
        Take the least error or, at its `l1_ratio`, the largest alpha within one standard error.
    eps : float, optional
        Ratio of the smallest alpha to the largest. By default 1e-3, or less where the ridge term
        would still smother the fit, as it does when y has large units.
    lower, upper, l1_weights, l2_weights, total, fit_intercept, standardize, tol, max_iter
        As in `BoxElasticNet`.
    n_jobs : int, optional
        Threads over the folds. By default, the cores that this process may use.

    Attributes
    ----------
    alpha_, l1_ratio_ : float
        The chosen penalty.
    alphas_ : array of shape (n_alphas,) or (n_l1_ratios, n_alphas)
        The values tried, in falling order.
    mse_path_ : array of shape (n_alphas, n_folds) or (n_l1_ratios, n_alphas, n_folds)
        The error on each fold. "alo" counts as one fold.
    mse_stderr_ : array of shape (n_alphas,) or (n_l1_ratios, n_alphas)
        The standard error of the mean over the folds.
    coef_, intercept_, gap_, converged_, n_iter_
        As in `BoxElasticNet`, from the fit to all rows.

    Examples
    --------
    >>> import numpy as np
    >>> from boxenet import BoxElasticNetCV
    >>> X = np.random.default_rng(0).standard_normal((100, 4))
    >>> fit = BoxElasticNetCV(l1_ratio=[0.5, 1], lower=0).fit(X, X @ [2, 1, 0, 0])
    >>> fit.coef_.round(1), fit.l1_ratio_
    (array([2., 1., 0., 0.]), 1.0)
    """

    def __init__(
        self,
        *,
        l1_ratio: ArrayLike = 0.5,
        alphas: ArrayLike = 100,
        cv: Any = 5,
        rule: str = "min",
        eps: float | None = None,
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
        self.l1_ratio = l1_ratio
        self.alphas = alphas
        self.cv = cv
        self.rule = rule
        self.eps = eps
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

    def fit(
        self,
        X: Matrix,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Choose the penalty, then fit all rows. `groups` goes to the splitter."""
        ratios = reals("l1_ratio", self.l1_ratio, 0, 1).ravel()
        rule = choice("rule", self.rule, ("min", "1se"))
        eps = None if self.eps is None else real("eps", self.eps, 0, 1, positive=True)
        alphas = given_alphas(self.alphas)
        table, settings = self._read(X, y, sample_weight, self.standardize)
        points = len(ratios) * (alphas if isinstance(alphas, int) else len(alphas))
        held_out = self._validation(table, settings, groups, points)
        problem = held_out.whole() if held_out else Regression(table, settings)
        if isinstance(alphas, int):
            grids = alpha_grids(problem, ratios, alphas, eps)
        else:
            grids = np.tile(alphas, (len(ratios), 1))

        paths = list(zip(grids, ratios.tolist(), strict=True))
        errors, stderr, mean = _fold_errors(held_out, paths) if held_out else _alo(problem, paths)
        best, point = np.unravel_index(mean.argmin(), mean.shape)
        if rule == "1se":
            point = np.argmax(mean[best] <= mean[best, point] + stderr[best, point])

        self.alpha_, self.l1_ratio_ = float(grids[best, point]), float(ratios[best])
        several = len(ratios) > 1
        self.alphas_ = grids if several and isinstance(alphas, int) else grids[0]
        self.mse_path_: Floats = errors if several else errors[0]
        self.mse_stderr_: Floats = stderr if several else stderr[0]
        solution = problem.solve(self.alpha_, self.l1_ratio_)
        if isinstance(problem, Condensed) and not problem.vouches_for(solution):
            problem = Regression(table, settings)
            solution = problem.solve(self.alpha_, self.l1_ratio_, x0=solution.x)
        self._keep(solution, problem.intercept(solution.x))
        return self

    def _validation(
        self, table: Table, settings: Settings, groups: ArrayLike | None, points: int
    ) -> RowFolds | None:
        """The folds that `cv` asks for, or None for "alo"."""
        if not isinstance(self.cv, str):
            folds = split(self.cv, table, groups)
            if len(folds) == 1 and self.rule == "1se":
                raise ValueError("rule='1se' needs at least two folds, and cv gives one")
            return validation(table, settings, folds, points)
        if self.cv != "alo":
            raise ValueError(f"cv must be a count, a splitter or 'alo', not {self.cv!r}")
        if self.total is not None:
            raise ValueError("cv='alo' does not allow for total: use folds, such as cv=5")
        if groups is not None:
            raise ValueError("cv='alo' leaves out rows, not groups: use LeaveOneGroupOut")
        return None


def _fold_errors(held_out: RowFolds, paths: Paths) -> tuple[Floats, Floats, Floats]:
    """Errors by ratio, alpha and fold; their means' standard errors; the means to compare."""
    errors = held_out.path_errors(paths)
    mean, count = errors.mean(axis=-1), errors.shape[-1]
    spread = errors.std(axis=-1, ddof=1) if count > 1 else np.full_like(mean, np.nan)
    return errors, spread / np.sqrt(count), mean


def _alo(problem: Regression, paths: Paths) -> tuple[Floats, Floats, Floats]:
    """The same three from approximate leave-one-out, which counts as one fold."""
    mean, stderr, caution = np.stack([leave_one_out(problem, *each) for each in paths], axis=1)
    return mean[..., None], stderr, mean * caution
