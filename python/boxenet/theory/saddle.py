"""The saddle point (τ, β) of the paper's D. With b = β/2τ it solves

    (1)  δτ² = σ² + ε²ρ + E(X̂ - γX0)²          (2)  δ = b + c·P(X̂ is free)

where X̂ and c are those of cpp/theory/channel.hpp. Below, R is the right side of (1) and F the last
term of (2). A name that ends in _tau or _b is a derivative in log τ or log b.

Newton's method on both equations settles nearly every setting in a few steps. The rest go to
nested brackets, which follow the min-max itself and so cannot miss its only stationary point.
"""

import math
from functools import partial
from typing import Any

import numpy as np

from boxenet._checks import Floats
from boxenet._native import theory as core
from boxenet.model.priors import Prior
from boxenet.theory.elementwise import Flags, Values, clip, divide, exp, iterate, log, take, where
from boxenet.theory.recovery import free_share
from boxenet.theory.roots import find_root
from boxenet.theory.settings import Setting

# An answer meets both equations to this, relative to δτ² and δ.
_TOLERANCE = 1e-11
_NEWTON_STEPS = 24
# The longest Newton step in (log τ, log b).
_REACH = 1.5


def saddle_point(
    prior: Prior,
    setting: Setting,
    size: int | None,
    start: tuple[Values, Values] | None = None,
    tol: float = _TOLERANCE,
) -> tuple[Values, Values]:
    """τ and b as vectors of this size, or floats for None.

    Newton's method ends with one more step once both equations hold to `tol`.

    τ is 0 where recovery is exact. It is NaN where there is no answer, and then b is 0 if that is
    because many x fit y exactly. For vectors, NumPy's warnings must be off.
    """
    tau, b = start or _guess(prior, setting)
    if size is not None:
        tau = np.broadcast_to(tau, size)
    (tau, b), done = iterate(
        partial(_newton_step, prior.measures.whole, tol), (tau, b), setting, _NEWTON_STEPS
    )
    if size is None:
        if not done:
            tau, b = (answer.item() for answer in _guarded(prior, setting, 1))
        return tau, b
    if (rest := (~done).nonzero()[0]).size:
        tau[rest], b[rest] = _guarded(prior, Setting(*take(setting, rest)), rest.size)
    return tau, b


def _guess(prior: Prior, setting: Setting) -> tuple[Values, Values]:
    """As if the error were ρ/2, half the coordinates were free, and l1 were more l2."""
    delta, noise, _, l1, l2 = setting[:5]
    tau = ((noise + (prior.power or 1) / 2) / delta) ** 0.5
    ridge = l2 + divide(l1, tau)
    # (2) becomes b² + 2hb = δ·ridge.
    h = (ridge + 0.5 - delta) / 2
    root = (h * h + delta * ridge) ** 0.5 + abs(h)
    return tau, where(h > 0, divide(delta * ridge, root), root)


def _newton_step(
    measure: core.Measure, tol: float, state: Any, setting: Any
) -> tuple[tuple[Values, ...], Flags]:
    tau, b = state
    delta, noise = setting[:2]
    error, R_tau, R_b, F, F_tau, F_b = measure.balance(tau, b, *setting[2:])
    R, G = noise + error, b + F
    miss_1, miss_2 = log(divide(R, delta * tau * tau)), log(G / delta)
    # The Jacobian of the two misses, with its rows multiplied by R and G.
    R_tau, G_b = R_tau - 2 * R, b + F_b
    determinant = R_b * F_tau - R_tau * G_b
    first, second = divide(miss_1 * R, determinant), divide(miss_2 * G, determinant)
    # It is positive at the saddle. Elsewhere Newton may point away, and each unknown then follows
    # its own equation: that leaves the brackets a seventh as many settings.
    sound = determinant > 0
    d_tau = where(sound, G_b * first - R_b * second, miss_1 / 2)
    d_b = where(sound, R_tau * second - F_tau * first, _REACH * ((miss_2 < 0) - 0.5))
    length = abs(d_tau) + abs(d_b)
    done = (length < 1e-7) & (abs(miss_1) + abs(miss_2) < tol)
    damping = _REACH / clip(length, _REACH, math.inf)
    return (tau * exp(damping * d_tau), b * exp(damping * d_b)), done


@np.errstate(all="ignore")
def _guarded(prior: Prior, setting: Setting, size: int) -> tuple[Floats, Floats]:
    """Give each setting to the method that is sure to settle its kind."""
    delta, noise, _, l1, l2, lower, upper = setting
    penalised = (l1 > 0) | (l2 > 0) | (lower == upper)
    tau, b = np.full(size, math.nan), np.zeros(size)
    if np.any(noise == 0):
        # Any penalty leaves a bias, unless x0 is the very point that it pulls towards.
        (least, most), rest = prior.support, np.clip(0, lower, upper)
        unbiased, enough = (least == rest) & (most == rest), delta > free_share(prior, lower, upper)
        tau[:] = np.where((noise == 0) & np.where(penalised, unbiased, enough), 0, math.nan)
    # Without a penalty, this share of the coordinates stays free however loud the noise is.
    open_share = (1.0 * np.isinf(lower) + np.isinf(upper)) / 2
    pending = tau != 0
    for belongs, method in ((penalised, _nested), (delta > open_share, _unpenalised)):
        if (which := (pending & belongs).nonzero()[0]).size:
            part = Setting(*take(setting, which))
            start = np.broadcast_to(log(_guess(prior, part)[0]), which.size)
            tau[which], b[which] = method(prior.measures.whole, part, start)
            pending[which] = False
    return tau, b


def _nested(measure: core.Measure, setting: Setting, start: Values) -> tuple[Values, Values]:
    """min over τ of max over β. (2) would not do as the inner equation: it can have three roots."""

    def beta_equation(log_b: Values, _: Values, fixed: Any) -> tuple[Values, Values, Values]:
        """∂D/∂β = 0, which is b + F = (δ + R/τ²)/2."""
        tau, delta, noise = fixed[:3]
        b = exp(log_b)
        error, _, R_b, F, _, F_b = measure.balance(tau, b, *fixed[3:])
        both = delta * tau * tau + noise + error
        value = log(divide(2 * tau * tau * (b + F), both))
        return value, divide(b + F_b, b + F) - divide(R_b, both), 0.0

    def tau_equation(log_tau: Values, log_b: Values, fixed: Any) -> tuple[Values, Values, Values]:
        """(1) along the curve of the best β."""
        tau, (delta, noise) = exp(log_tau), fixed[:2]
        log_b, _ = find_root(beta_equation, log_b, (tau, *fixed))
        b = exp(log_b)
        error, R_tau, R_b, _, F_tau, F_b = measure.balance(tau, b, *fixed[2:])
        R, twice = noise + error, 2 * tau * tau
        b_tau = divide(R_tau - 2 * R - twice * F_tau, twice * (b + F_b) - R_b)
        return log(divide(delta * tau * tau, R)), 2 - divide(R_tau + R_b * b_tau, R), log_b

    log_b = np.full_like(start, log(setting.delta))
    log_tau, log_b = find_root(tau_equation, start, setting, memo=log_b)
    tau = exp(log_tau)
    log_b, _ = find_root(beta_equation, log_b, (tau, *setting))
    return _checked(measure, setting, tau, exp(log_b))


def _unpenalised(measure: core.Measure, setting: Setting, start: Values) -> tuple[Values, Values]:
    """Here b drops out of (1), and (2) then gives it. Unless it is positive, many x fit y."""

    def tau_equation(log_tau: Values, _: Values, fixed: Any) -> tuple[Values, Values, Values]:
        tau, (delta, noise) = exp(log_tau), fixed[:2]
        error, R_tau = measure.balance(tau, 1.0, *fixed[2:])[:2]
        R = noise + error
        return log(divide(delta * tau * tau, R)), 2 - divide(R_tau, R), 0.0

    tau = exp(find_root(tau_equation, start, setting)[0])
    b = setting.delta - measure.balance(tau, 1.0, *setting[2:])[3]
    unique = b > 1e-14 * setting.delta
    tau, b = _checked(measure, setting, tau, b)
    return where(unique, tau, math.nan), where(unique, b, 0.0)


def _checked(
    measure: core.Measure, setting: Setting, tau: Values, b: Values
) -> tuple[Values, Values]:
    error, _, _, F, _, _ = measure.balance(tau, b, *setting[2:])
    miss_1 = divide(setting.noise + error, setting.delta * tau * tau) - 1
    holds = abs(miss_1) + abs((b + F) / setting.delta - 1) < _TOLERANCE
    return where(holds, tau, math.nan), where(holds, b, math.nan)
