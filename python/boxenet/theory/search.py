"""The least of a smooth loss over l1 ≥ 0 and l2 ≥ 0, for many problems at once.

A coarse grid finds the basins. Newton's method, on finite differences, then descends the best of
them and from both edges. It works on the penalties themselves: in their logarithms an edge would
be infinitely far, and the valleys would bend. A batch of points costs little more than one, so
each step tries many lengths and directions.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from boxenet._checks import Floats

type Indices = NDArray[np.intp]

_BASINS = 3
_MOST_STEPS = 60
# Two descents within this share of a unit will end at the same point.
_CLOSE = 0.05
# The loss is a logarithm, so these are relative: a gain worth a further step, and a tie.
_GAIN, _TIE = 1e-12, 1e-14
# Differences are taken over this share of a penalty's unit.
_H = 1e-4
_STENCIL = np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, -1)])
_LENGTHS = np.array([0.003, 0.02, 0.1, 0.25, 0.5, 1, 1.5, 3, 10])[:, None]
# Factors on both penalties, for a best point at infinity or at the corner l1 = l2 = 0.
_LEAPS = np.array([(1e-3, 1e-3), (0.1, 0.1), (1, 0), (0, 1), (1, 1e3), (1e3, 1e3)])


class Trials(NamedTuple):
    """Penalties, in a last axis of two, and what was found there."""

    penalties: Floats
    loss: Floats
    units: Floats  # like penalties: how much of each makes a difference here
    memo: Floats  # likewise: speeds up the evaluation of nearby points

    def pick(self, *index: Indices) -> Trials:
        return Trials(*(field[index] for field in self))


# From problems (k,), penalties (k, j, 2) and perhaps memos (k, 2), to trials (k, j).
type Evaluate = Callable[[Indices, Floats, Floats | None], Trials]


def minimise(evaluate: Evaluate, l1: Floats, l2: Floats) -> Floats:
    """The best penalties (problems, 2), given each problem's rising grids of l1 and of l2.

    A grid of one point fixes that penalty, and any other must start at 0.
    """
    count, free = len(l1), np.array([l1.shape[1] > 1, l2.shape[1] > 1])
    grid = np.stack(np.broadcast_arrays(l1[:, :, None], l2[:, None, :]), axis=-1)
    coarse = evaluate(np.arange(count), grid.reshape(count, -1, 2), None)
    problems, places = _starts(coarse.loss.reshape(grid.shape[:3]))
    best = coarse.pick(problems, places)
    active = np.isfinite(best.loss).nonzero()[0]
    for _ in range(_MOST_STEPS if free.any() else 0):
        if not active.size:
            break
        here = best.pick(active)
        candidates = _candidates(evaluate, problems[active], here, free)
        tried = evaluate(problems[active], candidates, here.memo)
        there = tried.pick(np.arange(active.size), _merit(tried).argmin(axis=1))
        better = _merit(there) < _merit(here)
        for field, found in zip(best, there, strict=True):
            field[active[better]] = found[better]
        active = active[there.loss < here.loss - _GAIN]
        active = active[~_following(best, problems, active)]
    order = np.lexsort((_merit(best), problems))
    return best.penalties[order[problems[order].searchsorted(np.arange(count))]]


def _merit(trials: Trials) -> Floats:
    """The loss, with ties going to a penalty of exactly 0."""
    return trials.loss - _TIE * (trials.penalties == 0).sum(axis=-1)


def _following(best: Trials, problems: Indices, active: Indices) -> NDArray[np.bool_]:
    """Which active descents have come close to a better one of the same problem."""
    others = (active[:, None] + np.arange(-_BASINS - 1, _BASINS + 2)).clip(0, len(problems) - 1)
    mine, theirs = best.pick(active[:, None]), best.penalties[others]
    close = abs(theirs - mine.penalties) < _CLOSE * (mine.penalties + mine.units)
    ahead = (problems[others] == problems[active, None]) & (best.loss[others] < mine.loss)
    return (close.all(axis=2) & ahead).any(axis=1)


def _starts(loss: Floats) -> tuple[Indices, Indices]:
    """The lowest local minima of each grid, and the lowest point of each of its edges."""
    count, rows, columns = loss.shape
    padded = np.full((count, rows + 2, columns + 2), np.inf)
    padded[:, 1:-1, 1:-1] = loss
    around = np.minimum(np.minimum(padded[:, :-2], padded[:, 1:-1]), padded[:, 2:])
    around = np.minimum(np.minimum(around[..., :-2], around[..., 1:-1]), around[..., 2:])
    minima = np.where(loss <= around, loss, np.inf).reshape(count, -1)
    basins, every = minima.argsort(axis=1, kind="stable")[:, :_BASINS], np.arange(count)
    chosen = np.zeros(minima.shape, dtype=bool)
    chosen[every[:, None], basins] = np.isfinite(minima[every[:, None], basins])
    chosen[every, loss[:, 0].argmin(axis=1)] = True
    chosen[every, loss[:, :, 0].argmin(axis=1) * columns] = True
    problems, places = chosen.nonzero()
    return problems, places


def _candidates(evaluate: Evaluate, problems: Indices, here: Trials, free: Floats) -> Floats:
    """Points worth trying next, (k, j, 2)."""
    point, unit = here.penalties[:, None], ((here.penalties + here.units) * free)[:, None]
    centre = np.maximum(point, _H * unit)
    f = evaluate(problems, centre + _H * unit * _STENCIL, here.memo).loss
    ahead, behind = f[:, 1::2], f[:, 2::2]
    bend = (ahead + behind - 2 * f[:, :1]) / _H**2
    bend[:, 2] = (bend[:, 2] - bend[:, 0] - bend[:, 1]) / 2 * free.all()
    hessian = np.nan_to_num(bend[:, [[0, 2], [2, 1]]], posinf=0, neginf=0)
    slope = (ahead - behind)[:, None, :2] / (2 * _H)
    slope = np.nan_to_num(slope, posinf=0, neginf=0)
    slope = slope + np.where(free, (point - centre) / unit, 0) @ hessian

    # Newton's step in the plane and along each axis, turned downhill and kept to a few units.
    curvatures, axes = np.linalg.eigh(hessian)
    newton = _descent(slope @ axes, curvatures[:, None]) @ axes.swapaxes(1, 2)
    alone = _descent(slope, hessian.diagonal(axis1=1, axis2=2)[:, None]) * np.eye(2)
    steps = np.concatenate([newton, alone], axis=1) * unit
    tries = (steps[:, :, None] * _LENGTHS).reshape(len(f), -1, 2)
    # A valley may run into an edge, and clipping a longer step would climb its side.
    room = np.where(steps[:, :1] < 0, -point / steps[:, :1], 30).min(axis=2, keepdims=True)
    to_edge = steps[:, :1] * room.clip(0, 30) * np.array([[0.5], [0.9], [1 + 1e-12]])
    leaps = point * np.where(free, _LEAPS - 1, 0)
    return np.maximum(point + np.concatenate([tries, to_edge, leaps], axis=1), 0)


def _descent(slope: Floats, curvature: Floats) -> Floats:
    return -slope / (np.maximum(abs(curvature), abs(slope) / 3) + 1e-300)
