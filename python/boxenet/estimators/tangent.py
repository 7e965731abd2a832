"""Weighted lassos whose weights are a concave penalty's slopes at an earlier estimate:

minimise  |y - Xθ|²/2m + Σ P′(|θ°_j|, alpha, gamma)·|θ_j|
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import gammaln

from boxenet._checks import Floats
from boxenet.estimators.concave import Concave
from boxenet.estimators.first_estimate import LEAST_NOISE, FirstEstimate, has_many_rows
from boxenet.estimators.regression import Regression
from boxenet.solvers import Solution

# The grid ends where the slope at one standard error is this share of the noise's pull on a
# coefficient, which lets every column in. It starts at most _WIDEST times higher.
_FAINTEST = 0.05
_WIDEST = 1e8
_FARTHEST = 200
# A path takes no weight that is infinite at only some points. No data pulls as hard as this.
_HOLDS = 1e150


class Tangents:
    """The reweighted fits of one training set."""

    def __init__(
        self, problem: Regression, first: FirstEstimate, penalty: Concave, steps: int
    ) -> None:
        self.problem, self.first, self.slope, self.steps = problem, first, penalty.slope, steps
        self.gamma = penalty.gamma or first.gamma
        # Far past a gamma in the units of θ, a slope may underflow to 0.
        self.reach = _FARTHEST * self.gamma if penalty.gamma_has_units else np.inf

    def weights(self, coefs: Floats, alphas: Floats) -> Floats:
        """The l1 weights in the units of X, one row per alpha, at `coefs` or at its rows."""
        problem, settings = self.problem, self.problem.settings
        slopes = self.slope(np.abs(coefs * problem.scale), alphas[:, None], self.gamma)
        with np.errstate(invalid="ignore"):
            weights = slopes * problem.l1_weights
        if np.isfinite(weights).all():
            return weights
        # The user's own weights of 0 and inf overrule the penalty.
        weights = np.where(np.isnan(weights), problem.l1_weights, weights)
        # Where the box excludes 0, an infinite slope has no zero to hold the coefficient at.
        stranded = np.isinf(slopes) & ((settings.lower > 0) | (settings.upper < 0))
        return np.where(stranded, 0.0, weights)

    def path(self, alphas: Floats) -> Floats:
        """One row of coefficients for each of `alphas`."""
        coefs = self.first.coef
        for _ in range(self.steps):
            weights = np.minimum(self.weights(coefs, alphas), _HOLDS)
            weights[:, np.isinf(np.broadcast_to(self.problem.l1_weights, self.problem.n))] = np.inf
            coefs = self.problem.path(np.ones(len(alphas)), 1.0, l1_weights=weights)
        return coefs

    def solve(self, alpha: float) -> Solution:
        """The fit at one alpha."""
        coef = self.first.coef
        for _ in range(self.steps):
            weights = self.weights(coef, np.array([alpha]))[0]
            solution = self.problem.solve(1.0, 1.0, l1_weights=weights)
            coef = solution.x
        return solution

    def grid(self, alphas: Floats | int) -> Floats:
        """The alphas given, or so many, from the emptiest model to one that takes in the noise."""
        if not isinstance(alphas, int):
            return alphas
        problem = self.problem
        curvature = (problem.curvature / problem.scale**2)[problem.curvature > 0]
        norm = np.sqrt(np.median(curvature)) if curvature.size else 1.0
        noise = self.first.noise / np.sqrt(problem.observations)
        stderr, faint = np.array([min(noise / norm, self.reach)]), _FAINTEST * noise * norm
        low = _least(lambda alphas: self.slope(stderr, alphas[:, None], self.gamma)[:, 0] >= faint)
        if not np.isfinite(low):
            raise ValueError("penalty must grow with alpha for alpha to be chosen from the data")
        pulls = np.abs(problem.pulls())
        pulls[np.broadcast_to(problem.l1_weights == 0, problem.n)] = 0
        high = _least(lambda alphas: (self.weights(self.first.coef, alphas) >= pulls).all(axis=1))
        return np.geomspace(np.clip(high, low / _FAINTEST**2, low * _WIDEST), low, alphas)

    def bic(self, coefs: Floats) -> Floats:
        """The Bayesian information criterion of each row of `coefs`.

        With few rows it would keep the best of very many chance fits, so it then also pays for
        the choice of k columns among n, and rules out k > m/2.
        """
        problem = self.problem
        m, n = problem.observations, np.count_nonzero(problem.curvature)
        k = np.count_nonzero(coefs[:, problem.curvature > 0], axis=1)
        residuals = problem.residuals(coefs)
        floor = LEAST_NOISE**2 * (problem.y @ problem.y) or 1.0
        squares = np.maximum(np.einsum("ij,ij->j", residuals, residuals), floor)
        score = m * np.log(squares / problem.mass) + k * np.log(m)
        if has_many_rows(problem):
            return score
        choices = gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)
        return np.where(k <= max(m / 2, k.min()), score + 2 * choices, np.inf)


def _least(holds: Callable[[Floats], Any]) -> float:
    """To four digits, the least alpha that meets a condition which all larger ones meet too."""
    low, high = -128.0, 128.0
    for _ in range(5):
        exponents = low + (high - low) / 32 * np.arange(1, 33)
        with np.errstate(over="ignore"):
            found = holds(10**exponents)
        if not found.any():
            return np.inf
        first = int(found.argmax())
        low, high = exponents[first - 1] if first else low, exponents[first]
    return float(10**high)
