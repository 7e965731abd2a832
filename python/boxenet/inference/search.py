"""The penalties with the least estimated error."""

import itertools
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from boxenet._checks import real
from boxenet.inference.diagnosis import Diagnosis, Measurement, Trial
from boxenet.solvers import largest_l1

# The estimate jumps whenever a coefficient is freed, so it has no useful derivative. The search
# walks a lattice instead, in strides that halve. Both axes end at a penalty of exactly 0.
_L1_PER_OCTAVE, _L1_OCTAVES = 8, 24
_L2_POINTS = 64
_START, _STRIDES = 16, (8, 4, 2, 1)
# Near an exact fit the estimate is so noisy that its least value is a fluke. Adding two standard
# errors cut the excess error on a dense signal at n = 400 from 14% to 5%.
_CAUTION = 2


def autotune(
    A: Any,
    y: ArrayLike,
    *,
    l1: float | None = None,
    l2: float | None = None,
    lower: ArrayLike = -np.inf,
    upper: ArrayLike = np.inf,
    eps2: float = 0.0,
    tol: float = 1e-8,
    n_jobs: int | None = None,
) -> Diagnosis:
    """Choose l1 and l2 by the error that `diagnose` estimates, without holding out any rows.

    Each estimate counts with two of its standard errors added, so that a noisy one cannot win by
    luck.

    Parameters
    ----------
    A, y, lower, upper, eps2, tol, n_jobs
        As in `diagnose`.
    l1, l2 : float, optional
        A penalty that is given stays fixed, and one left out is searched.

    Returns
    -------
    Diagnosis
        At the chosen `l1` and `l2`.

    Examples
    --------
    >>> import boxenet as be
    >>> model = be.Model(be.priors.Bernoulli(0.1), delta=0.7, snr=10)
    >>> A, y, x0 = model.sample(n=500, seed=0)
    >>> best = be.autotune(A, y, lower=0, upper=1)
    >>> print(((best.x - x0) ** 2).mean() < 0.01)
    True
    """
    data = Measurement(A, y, lower, upper, eps2, tol=tol, n_jobs=n_jobs)
    l1s = _l1_axis(data) if l1 is None else [real("l1", l1, 0)]
    l2s = _l2_axis(data) if l2 is None else [real("l2", l2, 0)]
    best = _walk(data, l1s, l2s)
    if len(l1s) > 1:
        # Small values of l1 form a plateau, on which chance stops a walk short of the edge.
        best = min(best, _walk(data, [0.0], l2s), key=_score)
    if best is None:
        raise ValueError("every solution tried fits y exactly: raise the penalty that you gave")
    return best.reported()


def _walk(data: Measurement, l1s: list[float], l2s: list[float]) -> Trial | None:
    """Move to the best of the eight neighbours until none is better, then shorten the stride."""
    here = min(_START, len(l1s) - 1), min(_START, len(l2s) - 1)
    best: Trial | None = None
    seen = set()
    for stride in _STRIDES:
        centre = None
        while here != centre:
            centre = here
            for down, up in itertools.product((0, stride, -stride), repeat=2):
                i = min(max(centre[0] + down, 0), len(l1s) - 1)
                j = min(max(centre[1] + up, 0), len(l2s) - 1)
                if (i, j) in seen:
                    continue
                seen.add((i, j))
                trial = data.at(l1s[i], l2s[j], None if best is None else best.estimates.x)
                if _score(trial) < _score(best):
                    best, here = trial, (i, j)
    return best


def _score(trial: Trial | None) -> float:
    return math.inf if trial is None else trial.estimates.mse + _CAUTION * trial.doubt


def _l1_axis(data: Measurement) -> list[float]:
    top = largest_l1(data.A, data.y, lower=data.lower, upper=data.upper)
    octaves = np.arange(_L1_OCTAVES * _L1_PER_OCTAVE) / _L1_PER_OCTAVE
    return [*(top * 0.5**octaves).tolist(), 0.0] if top else [0.0]


def _l2_axis(data: Measurement) -> list[float]:
    """From 0 to thousands of times a column's squared norm, finest near 0."""
    m, n = data.A.shape
    k = np.arange(_L2_POINTS)
    return (data.unit * m / n * (k / (_L2_POINTS - k)) ** 2).tolist()
