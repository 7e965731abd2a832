"""Refuse a design whose entries are plainly not independent with mean 0 and one variance.

For two independent rows of length n, n·cos² of the angle between them has mean 1. If the columns
have covariance Σ it has mean n·tr(Σ²)/tr(Σ)², which correlation, unequal variances and a non-zero
mean all raise. The same statistic on pairs of columns finds dependent rows.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp

# 256 lines give 32,640 pairs, which fix the mean to 0.8% at a small part of the cost of a solve.
_LINES = 256
# Neighbouring columns with correlation 0.22 raise the mean by this much.
_HARMLESS = 0.1
_STANDARD_ERRORS = 6
_LEAST_SIDE = 10


def require_independent(A: Any) -> None:
    """Raise ValueError unless the angles between A's rows, and between its columns, look random."""
    advice = "Use cross-validation (boxenet.BoxElasticNetCV), which holds for any design"
    if min(A.shape) < _LEAST_SIDE:
        raise ValueError(
            f"A has shape {A.shape}, and these large-system formulas need at least {_LEAST_SIDE} "
            f"rows and columns. {advice}"
        )
    for name, lines in (("rows", A), ("columns", A.T)):
        overlap, stderr = _overlap(lines)
        if not overlap or abs(overlap - 1) > _HARMLESS + _STANDARD_ERRORS * stderr:
            raise ValueError(
                "A does not have independent entries of mean 0 and equal variance: its "
                f"{name} overlap {overlap:.3g} times as much as such {name} would. {advice}"
            )


def _overlap(lines: Any) -> tuple[float, float]:
    """The mean of length·cos² over pairs of the rows of `lines`, and its standard error."""
    count, length = lines.shape
    if count > _LINES:
        # A fixed scatter: an even stride could fall in step with the design's own structure.
        lines = lines[np.sort(np.random.default_rng(0).choice(count, _LINES, replace=False))]
    lines = lines.astype(float, copy=False)
    gram = lines @ lines.T
    gram = gram.toarray() if sp.issparse(gram) else gram
    norms = np.sqrt(gram.diagonal())
    norms[norms == 0] = 1
    squares = length * (gram / norms / norms[:, None])[np.triu_indices(len(gram), 1)] ** 2
    mean = squares.mean()
    # The spread that independent entries with these tails would give; Gaussian ones give √2.
    spread = max(np.sqrt(2), squares.std() / mean) if mean else np.sqrt(2)
    return float(mean), float(spread / np.sqrt(squares.size))
