"""`tune`: the penalties with the best predicted performance."""

import math
from dataclasses import dataclass

from numpy.typing import ArrayLike

from boxenet._checks import Floats, reals
from boxenet._values import Value
from boxenet.model import Model
from boxenet.model.grid import bounds, flatten, nonnegative, shaped
from boxenet.model.measurement import model_numbers
from boxenet.theory.goal import Goal, penalties
from boxenet.theory.prediction import Prediction, predict
from boxenet.theory.settings import setting_of


@dataclass(frozen=True, eq=False)
class Tuning(Value):
    """The best penalties and the prediction there: floats, or arrays of the settings' shape."""

    l1: float | Floats
    l2: float | Floats
    prediction: Prediction


def tune(
    model: Model,
    *,
    l1: ArrayLike | None = None,
    l2: ArrayLike | None = None,
    lower: ArrayLike = -math.inf,
    upper: ArrayLike = math.inf,
    metric: str = "mse",
    omega: ArrayLike = 0.5,
    threshold: ArrayLike = 1e-3,
) -> Tuning:
    """Find the penalties that the theory says are best, the edges l1 = 0 and l2 = 0 included.

    All numbers broadcast with each other and with the model's. The penalties are those for a
    matrix whose entries have variance 1/n: for variance v, multiply them by n·v.

    Parameters
    ----------
    model : Model
    l1, l2 : array_like, optional
        A penalty that is given stays fixed, and one left out is searched.
    lower, upper, threshold : array_like
        As in `predict`.
    metric : {"mse", "support", "symbol_error"}
        "support" maximises omega·on_support + (1 - omega)·off_support.
    omega : array_like
        In [0, 1]. Only the metric "support" uses it.

    Examples
    --------
    >>> import boxenet as be
    >>> model = be.Model(be.priors.Bernoulli(0.1), delta=0.7, snr=0.5, eps2=0.1)
    >>> best = be.tune(model, lower=0, upper=1)
    >>> round(best.l1, 4), round(best.l2, 4), round(best.prediction.mse, 6)
    (0.2586, 0.7264, 0.068434)
    """
    named = {**model_numbers(model), **penalties(l1, l2), **bounds(lower, upper)}
    named |= {
        "omega": reals("omega", omega, 0, 1),
        "threshold": nonnegative("threshold", threshold),
    }
    shape, flat = flatten(named)
    goal = Goal(model.prior, metric, l1 is None, l2 is None)
    found = goal.search(
        setting_of(model.prior, flat), math.prod(shape), flat["omega"], flat["threshold"]
    )
    best_l1, best_l2 = (shaped(column, shape) for column in found.T.copy())
    there = predict(model, l1=best_l1, l2=best_l2, lower=lower, upper=upper, threshold=threshold)
    return Tuning(best_l1, best_l2, there)
