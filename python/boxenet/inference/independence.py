"""Refuse a design whose entries are plainly not independent with mean 0 and one variance.

For two independent rows of length n, n·cos² of the angle between them has mean 1. If the columns
have covariance Σ it has mean n·tr(Σ²)/tr(Σ)², which correlation, unequal variances and a non-zero
mean all raise. The same statistic on pairs of columns finds dependent rows. A very sparse
design passes that test, but its lines differ in length, which the formulas do not allow for either.
"""

from typing import Any, NoReturn

import numpy as np
import scipy.sparse as sp

from boxenet._checks import Floats

# 256 lines give 32,640 pairs, which fix the mean to 0.8% at a small part of the cost of a solve.
_LINES = 256
# Neighbouring columns with correlation 0.22 raise the mean by this much.
_HARMLESS = 0.1
# The variance of the lines' squared norms over their squared mean. At this much, which is 60 normal
# entries in a sparse column, the estimated mse was a tenth too low. At 0.37 it was under half.
_HARMLESS_SPREAD = 0.05
# That variance times the length of a dense line: 2 for normal entries, and this for Laplace ones.
_HEAVY_TAILS = 5
_STANDARD_ERRORS = 6
_LEAST_SIDE = 10


def require_independent(A: Any, squares: Floats) -> None:
    """Raise ValueError unless A's rows and columns have the angles and lengths of random ones.

    `squares` holds the columns' squared norms.
    """
    if min(A.shape) < _LEAST_SIDE:
        _refuse(
            f"A has shape {A.shape}, and these large-system formulas need at least {_LEAST_SIDE} "
            "rows and columns"
        )
    if not squares.all():
        _refuse(f"column {squares.argmin()} of A is all zeros, so y cannot show the error there")
    for name, lines in (("rows", A), ("columns", A.T)):
        gram, length = _sampled_gram(lines), lines.shape[1]
        overlap, stderr = _overlap(gram, length)
        if not overlap or abs(overlap - 1) > _HARMLESS + _STANDARD_ERRORS * stderr:
            _refuse(
                "A does not have independent entries of mean 0 and equal variance: its "
                f"{name} overlap {overlap:.3g} times as much as such {name} would"
            )
        spread = np.var(gram.diagonal() / gram.diagonal().mean())
        chance = _HEAVY_TAILS / length * (1 + 3 * _STANDARD_ERRORS / np.sqrt(len(gram)))
        if spread > _HARMLESS_SPREAD + chance:
            _refuse(
                f"A is too sparse or uneven: the squared norms of its {name} vary by "
                f"{np.sqrt(spread):.0%} of their mean"
            )


def _refuse(cause: str) -> NoReturn:
    raise ValueError(
        f"{cause}. Use cross-validation (boxenet.BoxElasticNetCV), which holds for any design"
    )


def _sampled_gram(lines: Any) -> Floats:
    if (count := lines.shape[0]) > _LINES:
        # A fixed scatter: an even stride could fall in step with the design's own structure.
        lines = lines[np.sort(np.random.default_rng(0).choice(count, _LINES, replace=False))]
    lines = lines.astype(float, copy=False)
    gram = lines @ lines.T
    return gram.toarray() if sp.issparse(gram) else gram


def _overlap(gram: Floats, length: int) -> tuple[float, float]:
    """The mean of length·cos² over pairs of lines, and its standard error."""
    norms = np.sqrt(gram.diagonal())
    norms[norms == 0] = 1
    squares = length * (gram / norms / norms[:, None])[np.triu_indices(len(gram), 1)] ** 2
    mean = squares.mean()
    # The spread that independent entries with these tails would give; Gaussian ones give √2.
    spread = max(np.sqrt(2), squares.std() / mean) if mean else np.sqrt(2)
    return float(mean), float(spread / np.sqrt(squares.size))
