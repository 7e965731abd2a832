"""Piecewise polynomials that follow a function to rounding error."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre

from boxenet._checks import Floats
from boxenet._native import theory as core

NODES, WEIGHTS = legendre.leggauss(core.LANES)
# Values at the nodes, times this, are Legendre coefficients.
_TO_SERIES = np.linalg.inv(legendre.legvander(NODES, core.LANES - 1)).T
# A jump may hide between the last node and the panel's end, so a fit is tried just inside each end.
_PROBES = np.array([-1 + 1e-12, 1 - 1e-12])
_TO_PROBES = _TO_SERIES @ legendre.legvander(_PROBES, core.LANES - 1).T
# Halving stops here, so that a function with noise in its last digits still gets an answer.
_MOST_ROUNDS, _MOST_SPLITS = 64, 20_000


class Panels(NamedTuple):
    """Intervals in order, and a function's values at the Gauss-Legendre nodes of each."""

    start: Floats
    end: Floats
    values: Floats

    @property
    def nodes(self) -> Floats:
        return _place(self.start, self.end, NODES)

    @property
    def weights(self) -> Floats:
        """The terms of the function's integral."""
        return self.values * WEIGHTS * ((self.end - self.start)[:, None] / 2)

    @property
    def series(self) -> Floats:
        return self.values @ _TO_SERIES


def fit_panels(
    function: Callable[[Floats], Floats],
    edges: Floats,
    allowance: Callable[[Panels], float | Floats],
) -> Panels:
    """Halve the intervals between `edges` until ∫|fit - function| on each is within allowance."""
    start, end, finished = edges[:-1], edges[1:], []
    for rounds_left in range(_MOST_ROUNDS, -1, -1):
        x = _place(start, end, np.append(NODES, _PROBES))
        sampled = function(x.ravel()).reshape(x.shape)
        panels = Panels(start, end, sampled[:, :-2])
        misfit = abs(panels.series[:, -2:]).sum(axis=1)
        misfit += abs(panels.values @ _TO_PROBES - sampled[:, -2:]).sum(axis=1) / 100
        # Rounding the nodes to doubles alone causes this much.
        noise = 16 * np.spacing(abs(x).max(axis=1)) * np.ptp(sampled, axis=1)
        split = misfit * (end - start) > allowance(panels) + noise
        if rounds_left == 0 or split.sum() > max(_MOST_SPLITS, 16 * edges.size):
            split[:] = False
        finished.append([part[~split] for part in panels])
        if not split.any():
            break
        middle = (start[split] + end[split]) / 2
        start, end = np.append(start[split], middle), np.append(middle, end[split])
    start, end, values = map(np.concatenate, zip(*finished, strict=True))
    order = start.argsort()
    return Panels(start[order], end[order], values[order])


def _place(start: Floats, end: Floats, unit: Floats) -> Floats:
    return start[:, None] + (end - start)[:, None] * ((1 + unit) / 2)
