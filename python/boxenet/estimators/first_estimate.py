"""The estimate θ° at which a concave penalty is replaced by its tangent."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from boxenet._checks import Floats
from boxenet.estimators.folds import Fold
from boxenet.estimators.gram import inverse_root
from boxenet.estimators.grid import alpha_grids
from boxenet.estimators.held_out import validation
from boxenet.estimators.regression import Regression
from boxenet.estimators.table import Indices

# Least squares inflates the noise by m/(m - n): at most twofold from this many rows a column.
_ROWS_PER_COLUMN = 2
# Its standard errors need a dense Gram matrix, which takes a second at this size.
_MOST_COLUMNS = 3000
_LASSO_POINTS, _LASSO_EPS = 40, 1e-3
# The lasso's last points hold the most columns, and took most of a whole fit on word counts.
# They are skipped if the held-out error has by then risen to this many times its least value.
_CHEAP_POINTS, _OVERFITTED = 24, 1.25
# Noise below this share of y is taken for an exact fit.
LEAST_NOISE = 1e-7


@dataclass(frozen=True)
class FirstEstimate:
    """θ° in the units of X, the noise's standard deviation, and a default gamma."""

    coef: Floats
    noise: float
    gamma: float


def has_many_rows(problem: Regression) -> bool:
    """Whether a fit on every column leaves enough rows to tell the noise."""
    unknowns = int(np.count_nonzero(problem.curvature)) + 1
    return problem.observations >= _ROWS_PER_COLUMN * unknowns


def first_estimate(problem: Regression, folds: Callable[[], list[Fold]]) -> FirstEstimate:
    """Bounded least squares where that is well determined, else a lasso tuned on `folds()`."""
    varying = np.flatnonzero(problem.curvature)
    if has_many_rows(problem) and len(varying) <= _MOST_COLUMNS:
        spread = _largest_spread(problem, varying)
        if np.isfinite(spread):
            return _describe(problem, problem.solve(0.0, 1.0).x, spread)
    coef = _tuned_lasso(problem, folds())
    return _describe(problem, coef, _largest_spread(problem, np.flatnonzero(coef)))


def _tuned_lasso(problem: Regression, folds: list[Fold]) -> Floats:
    alphas = alpha_grids(problem, np.ones(1), _LASSO_POINTS, _LASSO_EPS)[0]
    held_out = validation(problem.table, problem.settings, folds, len(alphas))
    errors = np.empty(0)
    for stage in np.split(alphas, [_CHEAP_POINTS]):
        errors = np.append(errors, held_out.path_errors([(stage, 1.0)])[0].mean(axis=-1))
        if errors[-1] > _OVERFITTED * errors.min():
            break
    return problem.solve(alphas[errors.argmin()], 1.0).x


def _largest_spread(problem: Regression, chosen: Indices) -> float:
    """The largest standard error of least squares on these columns, per unit of noise."""
    if not 0 < len(chosen) <= _MOST_COLUMNS:
        return np.inf
    root = inverse_root(problem.with_intercept(chosen))
    if root.shape[1] < root.shape[0]:
        return np.inf
    scale = np.broadcast_to(problem.scale, problem.n)[chosen]
    spread = np.linalg.norm(root[-len(chosen) :], axis=1) * scale
    return float(spread.max() * np.sqrt(problem.mass / problem.observations))


def _describe(problem: Regression, coef: Floats, spread: float) -> FirstEstimate:
    m, residuals = problem.observations, problem.residuals(coef[None])
    freedom = max(m - np.count_nonzero(coef) - problem.settings.fit_intercept, 1)
    squares = max(np.sum(residuals**2) * m / freedom, LEAST_NOISE**2 * (problem.y @ problem.y))
    noise = float(np.sqrt(squares / problem.mass)) or 1.0
    # A sixth of the largest coefficient frees the large ones. The cap of three standard errors
    # frees every clear one, however small beside the largest, and falls as the oracle needs.
    gamma = min(np.abs(coef * problem.scale).max() / 6, 3 * noise * spread)
    return FirstEstimate(coef, noise, float(gamma) or noise)
