"""`required_delta`: how many measurements a target error needs."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from boxenet._checks import Floats, reals
from boxenet.model import Model
from boxenet.model.grid import bounds, flatten, shaped
from boxenet.model.measurement import model_numbers
from boxenet.theory.elementwise import Values, take
from boxenet.theory.goal import Goal, penalties
from boxenet.theory.metrics import JointLaw
from boxenet.theory.recovery import transitions
from boxenet.theory.roots import find_root
from boxenet.theory.saddle import saddle_point
from boxenet.theory.settings import Setting, refuse, setting_of

# The tuned mse need not fall with δ: when ε² is large, noise can push the estimate up a box
# towards x0. So these are scanned upwards, a row at a time, for the first that reaches the target.
_SCAN = 10.0 ** np.array(
    [
        [-12, -8, -6, -4, -3, -2, -1.5, -1, -0.5, 0, 0.5, 1],
        [1.5, 2, 2.5, 3, 4, 5, 6, 8, 12, 16, 22, 30],
    ]
)
# A small change of log δ, and so the accuracy of an answer at a phase transition.
_STEP = 1e-6
# A setting's working space: a saddle point's vectors at each δ of a row.
_DOUBLES = 64 * _SCAN.shape[1]


def required_delta(
    model: Model,
    *,
    mse: ArrayLike,
    l1: ArrayLike | None = None,
    l2: ArrayLike | None = None,
    lower: ArrayLike = -math.inf,
    upper: ArrayLike = math.inf,
) -> float | Floats:
    """The least δ = m/n at which the best tuning reaches `mse`.

    The model's own `delta` is ignored, and all other numbers broadcast. The answer is 0 for an
    error that needs no measurements.

    Parameters
    ----------
    model : Model
    mse : array_like
        The target.
    l1, l2, lower, upper : array_like
        As in `tune`.

    Raises
    ------
    ValueError
        If no δ reaches the target; the message states the floor. In a grid such settings are NaN,
        with one RuntimeWarning.

    Examples
    --------
    >>> import boxenet as be
    >>> model = be.Model(be.priors.Bernoulli(0.1), delta=1, snr=10, eps2=0.1)
    >>> round(be.required_delta(model, mse=0.01, lower=0, upper=1), 3)
    0.891
    """
    named = {**model_numbers(model), "delta": 1.0, **penalties(l1, l2), **bounds(lower, upper)}
    shape, flat = flatten({**named, "mse": reals("mse", mse, positive=True)}, _DOUBLES)
    goal = Goal(model.prior, "mse", l1 is None, l2 is None)
    setting = setting_of(model.prior, flat)
    target = np.full(math.prod(shape), np.maximum(flat["mse"], 2 * goal.negligible(setting.noise)))
    with np.errstate(all="ignore"):
        errors = _scan(goal, setting, target)
        reached = errors <= target[:, None]
        first = reached.argmax(axis=1)
        delta = np.where(reached.any(axis=1), 0.0, math.nan)
        if (which := first.nonzero()[0]).size:
            low, high = np.log(_SCAN.ravel()[[first[which] - 1, first[which]]])
            fixed = take((target, *setting), which)
            _close_on_cliffs(goal, fixed, low, high)
            delta[which] = _refine(goal, fixed, low, high)
    refuse(
        np.isnan(delta),
        shape,
        lambda k: (
            f"no delta reaches mse = {target[k]:g}: the floor is {np.nanmin(errors[k]):.3g}, "
            "which eps2, the box and any fixed penalty set"
        ),
    )
    return shaped(delta, shape)


def _scan(goal: Goal, setting: Setting, target: Floats) -> Floats:
    """Each setting's tuned mse at each δ of the scan, up to the row that reaches its target."""
    errors = np.full((target.size, *_SCAN.shape), math.inf)
    pending = np.arange(target.size)
    for row, deltas in enumerate(_SCAN):
        crossed = Setting(*take(setting, pending.repeat(deltas.size)))
        crossed = crossed._replace(delta=np.tile(deltas, pending.size))
        errors[pending, row] = _mse(goal, _tuned(goal, crossed)).reshape(-1, deltas.size)
        pending = pending[~(errors[pending, row] <= target[pending, None]).any(axis=1)]
        if not pending.size:
            break
    return errors.reshape(target.size, -1)


def _close_on_cliffs(goal: Goal, fixed: tuple[Values, ...], low: Floats, high: Floats) -> None:
    """Narrow the brackets of log δ that hold a phase transition.

    Without noise the mse drops to 0 there so steeply that only bisection would find the place.
    """
    setting = Setting(*fixed[1:])
    recovers = np.broadcast_to(goal.search_l1 & (setting.noise == 0) & (setting.l2 == 0), low.shape)
    if recovers.any():
        cliff = np.full(low.shape, np.log(transitions(goal.prior, setting.lower, setting.upper)))
        which = (recovers & (low < cliff) & (cliff <= high)).nonzero()[0]
        before = Setting(*take(setting, which))._replace(delta=np.exp(cliff[which] - _STEP))
        short = _mse(goal, _tuned(goal, before)) > fixed[0][which]
        low[which], high[which] = np.where(short, cliff[which], low[which]), cliff[which]


def _refine(goal: Goal, fixed: tuple[Values, ...], low: Floats, high: Floats) -> Floats:
    def surplus(log_delta: Values, _: Values, fixed: Any) -> tuple[Values, Values, Values]:
        delta = np.exp(np.atleast_1d(log_delta))
        best = _tuned(goal, Setting(*fixed[1:])._replace(delta=delta))
        here = _mse(goal, best)
        # At a minimum the penalties have no first-order effect, so the slope needs no new search.
        slope = np.log(here / _mse(goal, best._replace(delta=delta * math.exp(_STEP)))) / _STEP
        value = np.where(np.isnan(here), -math.inf, np.log(fixed[0] / here))
        return (value.item(), slope.item(), 0.0) if np.isscalar(log_delta) else (value, slope, 0.0)

    return np.exp(find_root(surplus, (low + high) / 2, fixed, low=low, high=high, tol=1e-6)[0])


def _tuned(goal: Goal, setting: Setting) -> Setting:
    l1, l2 = goal.search(setting, setting.delta.size).T.copy()
    return setting._replace(l1=l1, l2=l2)


def _mse(goal: Goal, setting: Setting) -> Floats:
    tau, b = saddle_point(goal.prior, setting, setting.delta.size)
    return JointLaw(goal.prior, setting, tau, b).mse()
