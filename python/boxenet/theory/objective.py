"""The paper's scalar problem itself, at any (τ, β). With θ = β/2τ + l2,

    D = βτδ/2 + βσ²/2τ - β²(θ + 1)/4θ + (β/2τ - β²γ²/4θτ²)ρ + 2θ·E e(a; l1/2θ, l, u)

where a = γβX0/2θτ + βN/2θ. `predict` finds the min over τ of its max over β.
"""

import math
from dataclasses import dataclass

from numpy.typing import ArrayLike

from boxenet._checks import Floats, reals
from boxenet._values import Value
from boxenet.model import Model
from boxenet.model.grid import bounds, flatten, nonnegative, shaped
from boxenet.model.measurement import model_numbers
from boxenet.theory.settings import setting_of


@dataclass(frozen=True, eq=False)
class Expectations(Value):
    """E η and E e over X0 and N, and the paper's D: floats, or arrays of the settings' shape."""

    shrink: float | Floats
    envelope: float | Floats
    objective: float | Floats


def expectations(
    model: Model,
    *,
    tau: ArrayLike,
    beta: ArrayLike,
    l1: ArrayLike = 0.0,
    l2: ArrayLike = 0.0,
    lower: ArrayLike = -math.inf,
    upper: ArrayLike = math.inf,
) -> Expectations:
    """The Gaussian expectations of η and e, and D, at any positive `tau` and `beta`.

    At the saddle point, `shrink` is the limit of the mean of x's entries, and `objective` that of
    the least cost divided by n. All numbers broadcast, as in `predict`.

    Examples
    --------
    >>> import boxenet as be
    >>> from boxenet.theory import expectations
    >>> model = be.Model(be.priors.Bernoulli(0.1), delta=2, noise_var=1)
    >>> p = be.predict(model)
    >>> at = expectations(model, tau=p.tau, beta=p.beta)
    >>> round(at.shrink, 9), round(at.objective, 9)
    (0.1, 1.0)
    """
    shape, flat = flatten(
        {
            **model_numbers(model),
            "tau": reals("tau", tau, positive=True),
            "beta": reals("beta", beta, positive=True),
            "l1": nonnegative("l1", l1),
            "l2": nonnegative("l2", l2),
            **bounds(lower, upper),
        }
    )
    setting, t = setting_of(model.prior, flat), flat["tau"]
    b = flat["beta"] / (2 * t)
    eta, e = model.prior.measures.whole.shrink_and_envelope(t, b, *setting[2:])
    theta, signal = b + setting.l2, (1 - setting.eps2) * model.prior.power
    D = b * (setting.delta * t * t + setting.noise + signal) - b * b * t * t
    D = D - b * b * (t * t + signal) / theta + 2 * theta * e
    return Expectations(shaped(eta + 0 * D, shape), shaped(e + 0 * D, shape), shaped(D, shape))
