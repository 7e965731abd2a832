"""`predict`: the performance of the Box-Elastic Net as m and n grow together."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from boxenet._checks import Floats
from boxenet._values import Value
from boxenet.model import Model
from boxenet.model.grid import bounds, flatten, nonnegative, shaped
from boxenet.model.measurement import model_numbers
from boxenet.model.priors import Prior
from boxenet.theory.elementwise import Values, take
from boxenet.theory.metrics import JointLaw
from boxenet.theory.saddle import saddle_point
from boxenet.theory.settings import Setting, refuse, setting_of

# The vectors of a Newton step on this many settings stay in the processor's cache.
_CHUNK = 6000


@dataclass(frozen=True, eq=False)
class Prediction(Value):
    """The limits of the metrics: floats for one setting, else arrays of the settings' shape.

    Attributes
    ----------
    mse
        |x - x0|²/n.
    on_support
        The share of x0's non-zeros where |x| ≥ threshold. None if the prior is always 0.
    off_support
        The share of x0's zeros where |x| ≤ threshold. None if the prior is never 0.
    symbol_error
        The share of entries that round to a wrong value of the prior. None unless it is discrete.
    tau, beta
        The saddle point. An entry of x is distributed as a shrunken γ·X0 + N(0, tau²), and
        |y - Ax|²/n tends to beta²/4.
    """

    mse: float | Floats
    on_support: float | Floats | None
    off_support: float | Floats | None
    symbol_error: float | Floats | None
    tau: float | Floats
    beta: float | Floats


def predict(
    model: Model,
    *,
    l1: ArrayLike = 0.0,
    l2: ArrayLike = 0.0,
    lower: ArrayLike = -math.inf,
    upper: ArrayLike = math.inf,
    threshold: ArrayLike = 1e-3,
) -> Prediction:
    """Predict the error of the minimiser of |y - Ax|² + l1·|x|₁ + l2·|x|² in a box.

    All numbers broadcast with each other and with the model's.

    Parameters
    ----------
    model : Model
    l1, l2 : array_like
        The penalties, for a matrix whose entries have variance 1/n.
    lower, upper : array_like
        The box, which may exclude 0.
    threshold : array_like
        The size of an entry of x that separates the support from the rest.

    Raises
    ------
    ValueError
        If the only setting has no unique solution. In a grid such settings are NaN, with one
        RuntimeWarning.

    Examples
    --------
    >>> import boxenet as be
    >>> model = be.Model(be.priors.Bernoulli(0.1), delta=0.7, snr=0.5, eps2=0.1)
    >>> round(be.predict(model, l1=0.1, l2=0.5, lower=0, upper=1).mse, 6)
    0.073008
    >>> be.predict(model, l1=0.1, l2=[0.5, 1, 2]).mse.round(4)
    array([0.0957, 0.0838, 0.0812])
    """
    shape, flat = flatten(
        {
            **model_numbers(model),
            "l1": nonnegative("l1", l1),
            "l2": nonnegative("l2", l2),
            **bounds(lower, upper),
            "threshold": nonnegative("threshold", threshold),
        }
    )
    setting = setting_of(model.prior, flat)
    if (size := math.prod(shape)) == 1:
        b, *fields = _evaluate(model.prior, setting, flat["threshold"], None)
        failed = math.isnan(fields[0])
    else:
        b, *fields = _evaluate_in_chunks(model.prior, setting, flat["threshold"], size)
        failed = np.isnan(fields[0])
    if failed is not False:
        refuse(failed, shape, lambda k: _why(*take((b, *setting), k)))
    return Prediction(*[shaped(field, shape) for field in fields] if shape else fields)


def _evaluate(prior: Prior, setting: Setting, threshold: Values, size: int | None) -> list[Values]:
    """b, then the fields of a Prediction."""
    tau, b = saddle_point(prior, setting, size)
    law = JointLaw(prior, setting, tau, b)
    return [
        b,
        law.mse(),
        law.on_support(threshold).right if prior.kappa > 0 else None,
        law.off_support(threshold).right if prior.kappa < 1 else None,
        law.symbol_error() if prior.symbols is not None else None,
        tau,
        2 * tau * b,
    ]


@np.errstate(all="ignore")
def _evaluate_in_chunks(
    prior: Prior, setting: Setting, threshold: Values, size: int
) -> list[Values]:
    table = np.empty((7, size))
    for first in range(0, size, _CHUNK):
        chunk = slice(first, first + _CHUNK)
        *numbers, xi = take((*setting, threshold), chunk)
        fields = _evaluate(prior, Setting(*numbers), xi, min(_CHUNK, size - first))
        for row, field in zip(table, fields, strict=True):
            row[chunk] = field
    return [None if field is None else row for row, field in zip(table, fields, strict=True)]


def _why(b: float, *numbers: float) -> str:
    delta, _, _, l1, l2, lower, upper = numbers
    where = f"delta = {delta:g}, l1 = {l1:g}, l2 = {l2:g} in [{lower:g}, {upper:g}]"
    if b == 0:
        return (
            f"no unique solution at {where}: with so few measurements many x fit y exactly. "
            "Give l1 or l2 a positive value, or raise delta"
        )
    return f"the saddle point at {where} is beyond the range of double precision"
