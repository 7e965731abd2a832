"""The values of alpha that a search tries."""

from typing import Any

import numpy as np

from boxenet._checks import Floats, reals, whole
from boxenet.estimators.regression import Regression
from boxenet.estimators.table import Indices

_EPS = 1e-3
# alpha follows the units of y, and the ridge that suits X does not. With y in large units the usual
# grid therefore ends while the ridge still smothers every fit. It is extended if a third of the
# fit is still lost there, and otherwise stays scikit-learn's.
_SMOTHERING = 0.5
# A ridge this many times the Gram matrix's trace leaves under a tenth of any coefficient.
_RIDGE_TOP = 10


def given_alphas(alphas: Any) -> Floats | int:
    """The user's `alphas`: how many to try, or the values in falling order."""
    if isinstance(alphas, float | np.floating):
        raise ValueError(
            f"alphas must be a whole number of values to try, or a list: for that one value, give "
            f"[{alphas}]"
        )
    if np.ndim(alphas) == 0:
        return whole("alphas", alphas)
    values = reals("alphas", alphas, 0)
    if values.ndim > 1:
        raise ValueError(f"alphas must be a count or a flat list, not of shape {values.shape}")
    return np.sort(values)[::-1]


def alpha_grids(problem: Regression, l1_ratios: Floats, count: int, eps: float | None) -> Floats:
    """For each ratio, `count` values that fall from the least alpha that matters."""
    top = problem.largest_alpha() if l1_ratios.any() else 0.0
    span, ends = eps or _EPS, []
    halving = _halving_ridge(problem) if eps is None and l1_ratios.min() < 1 else np.inf
    for ratio in l1_ratios:
        if not (top and ratio):
            ends.append(_ridge_ends(problem, ratio, span))
        elif span * top / ratio * (1 - ratio) > _SMOTHERING * halving:
            ends.append((top / ratio, span * halving / (1 - ratio)))
        else:
            ends.append((top / ratio, span * top / ratio))
    return np.array([np.geomspace(high, low, count) for high, low in ends])


def _shrunk(problem: Regression) -> tuple[Indices, Floats]:
    """The columns that the ridge term acts on, and their weights in it."""
    weights = np.broadcast_to(problem.l2_weights, problem.n)
    chosen = np.flatnonzero((weights > 0) & np.isfinite(weights) & (problem.curvature > 0))
    return chosen, weights[chosen]


def _halving_ridge(problem: Regression) -> float:
    """The ridge that halves a fit along the direction in which it starts out."""
    chosen, weights = _shrunk(problem)
    direction = np.zeros(problem.n)
    direction[chosen] = problem.pulls()[chosen] / weights
    if not direction.any():
        return np.inf
    fitted = problem.fitted(direction[None])
    return float(np.sum(fitted**2) / problem.mass / (weights @ direction[chosen] ** 2))


def _ridge_ends(problem: Regression, l1_ratio: float, span: float) -> tuple[float, float]:
    """Where the l1 term is absent, or constant as on a simplex, span the spectrum."""
    chosen, weights = _shrunk(problem)
    if l1_ratio == 1 or not chosen.size:
        return 1.0, span
    curvature = problem.curvature[chosen] / weights / (1 - l1_ratio)
    typical = np.median(curvature) * max(1, len(curvature) / len(problem.y))
    return _RIDGE_TOP * curvature.sum(), span * typical
