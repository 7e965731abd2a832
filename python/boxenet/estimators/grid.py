"""The values of alpha that a search tries."""

from typing import Any

import numpy as np

from boxenet._checks import Floats, reals, whole
from boxenet.estimators.regression import Regression

# A ridge this many times the Gram matrix's trace leaves under a tenth of any coefficient.
_RIDGE_TOP = 10


def given_alphas(alphas: Any) -> Floats | int:
    """The user's `alphas`: how many to try, or the values in falling order."""
    if np.ndim(alphas) == 0:
        return whole("alphas", alphas)
    values = reals("alphas", alphas, 0)
    if values.ndim > 1:
        raise ValueError(f"alphas must be a count or a flat list, not of shape {values.shape}")
    return np.sort(values)[::-1]


def alpha_grids(problem: Regression, l1_ratios: Floats, count: int, eps: float) -> Floats:
    """For each ratio, `count` values that fall from the least alpha that matters to `eps` of it."""
    top = problem.largest_alpha() if l1_ratios.any() else 0.0
    ends = [
        (top / ratio, eps * top / ratio) if top and ratio else _ridge_ends(problem, ratio, eps)
        for ratio in l1_ratios
    ]
    return np.array([np.geomspace(high, low, count) for high, low in ends])


def _ridge_ends(problem: Regression, l1_ratio: float, eps: float) -> tuple[float, float]:
    """Where the l1 term is absent, or constant as on a simplex, span the spectrum."""
    weights = np.broadcast_to(problem.l2_weights, problem.n)
    shrunk = (weights > 0) & np.isfinite(weights) & (problem.curvature > 0)
    if l1_ratio == 1 or not shrunk.any():
        return 1.0, eps
    curvature = problem.curvature[shrunk] / weights[shrunk] / (1 - l1_ratio)
    typical = np.median(curvature) * max(1, len(curvature) / len(problem.y))
    return _RIDGE_TOP * curvature.sum(), eps * typical
