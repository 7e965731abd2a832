"""Approximate leave-one-out error from a single fit.

If leaving out row i changes neither which coefficients are free nor their signs, its residual
becomes r_i/(1 - H_ii), with H = B(BᵀB + l2·W')⁻¹Bᵀ and B the free columns and the intercept's.
"""

from collections.abc import Iterator

import numpy as np

from boxenet._checks import Floats
from boxenet.estimators.leverage import path_leverages
from boxenet.estimators.regression import Regression
from boxenet.estimators.table import Mask

# Below this, 1 - H_ii is rounding error: some coefficient rests on row i alone.
_SATURATED = 1e-8
# With d = Σ(1 - H_ii) rows to spare, the estimate jumps by about √(2/d) of itself from one free set
# to the next. On wide data the lowest of those jumps won 3 times in 10, until this many were added.
_CAUTION = 4
# These share one pass over X for their residuals.
_FITS_AT_ONCE = 16


def leave_one_out(problem: Regression, alphas: Floats, l1_ratio: float) -> Floats:
    """At each of the falling `alphas`: the mean squared error, its standard error and a caution.

    The caution is a factor on the error, for comparing alphas. It is 1 unless the fit has used up
    half of the rows.
    """
    coefs = problem.path(alphas, l1_ratio)
    penalties = problem.penalties(alphas, l1_ratio)
    copies = problem.copies
    shares = problem.root_weights**2 / problem.mass
    held = np.broadcast_to(np.isinf(problem.l1_weights) | np.isinf(problem.l2_weights), problem.n)
    mean, stderr, caution = answer = np.ones((3, len(alphas)))
    left_out = problem.y.copy()
    frees = _free(problem, coefs, penalties["l1"], held)
    leverages = path_leverages(problem, frees, penalties["l2"])
    for k, residuals in enumerate(_residuals(problem, coefs)):
        room = 1 - next(leverages) / copies
        # A saturated row keeps its residual from the last alpha at which the formula held.
        np.divide(residuals, room, out=left_out, where=room > _SATURATED)
        losses = (left_out / problem.root_weights) ** 2
        mean[k] = shares @ losses
        stderr[k] = np.sqrt((shares**2 / copies) @ (losses - mean[k]) ** 2)
        if not (frees[k] | held).all():
            spare = max(float(room @ copies), _SATURATED)
            caution[k] += _CAUTION * max(np.sqrt(2 / spare) - np.sqrt(4 / copies.sum()), 0)
    return answer


def _free(problem: Regression, coefs: Floats, l1s: Floats, held: Mask) -> Mask:
    """For each fit, which coefficients would move with the data."""
    settings = problem.settings
    smooth = (coefs != 0) | (l1s[:, None] == 0) | (problem.l1_weights == 0)
    return smooth & ~held & (coefs > settings.lower) & (coefs < settings.upper)


def _residuals(problem: Regression, coefs: Floats) -> Iterator[Floats]:
    for first in range(0, len(coefs), _FITS_AT_ONCE):
        yield from problem.residuals(coefs[first : first + _FITS_AT_ONCE]).T
