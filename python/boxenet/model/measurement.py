"""The measurement model: y = H·x0 + z, where the solver sees A = γH + εΩ and γ² + ε² = 1."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from boxenet._checks import Floats, reals, whole
from boxenet._machine import require_memory
from boxenet._values import Value
from boxenet.model.grid import common_shape
from boxenet.model.priors import Prior
from boxenet.model.priors.base import generator

# Beyond these mean squares, a standard error or the solver's certificate leaves the doubles.
LEAST_POWER, MOST_POWER = 1e-120, 1e120


class Sample(NamedTuple):
    """One draw of the matrix that the solver sees, the measurements and the signal."""

    A: Floats
    y: Floats
    x0: Floats


@dataclass(frozen=True, init=False, eq=False)
class Model(Value):
    """A signal measured through a Gaussian matrix that is known imperfectly.

    y = H·x0 + z, and the solver sees A = √(1 - eps2)·H + √eps2·Ω. H and Ω are m × n with
    independent N(0, 1/n) entries. The numbers may be arrays, which broadcast to `shape`.

    Parameters
    ----------
    prior : priors.Prior
        The distribution of an entry of x0.
    delta : array_like
        m/n.
    snr, noise_var : array_like
        Exactly one of E X0² / noise_var (a ratio, not decibels) and the variance of z's entries.
    eps2 : array_like
        The share of A's variance that is error, in [0, 1].

    Examples
    --------
    >>> import boxenet as be
    >>> be.Model(be.priors.Bernoulli(0.1), delta=0.7, snr=0.5, eps2=0.1)
    Model(prior=Bernoulli(kappa=0.1), delta=0.7, noise_var=0.2, eps2=0.1)
    """

    prior: Prior
    delta: float | Floats
    noise_var: float | Floats
    eps2: float | Floats
    if TYPE_CHECKING:  # These follow from the fields, so `dataclasses.replace` must not pass them.
        snr: float | Floats
        shape: tuple[int, ...]

    def __init__(
        self,
        prior: Prior,
        *,
        delta: ArrayLike,
        snr: ArrayLike | None = None,
        noise_var: ArrayLike | None = None,
        eps2: ArrayLike = 0.0,
    ) -> None:
        if not isinstance(prior, Prior):
            raise ValueError(
                f"prior must come from boxenet.priors, such as Bernoulli(0.1), not {prior!r:.60}"
            )
        if prior.kappa > 0 and not LEAST_POWER <= prior.power <= MOST_POWER:
            raise ValueError(
                f"the prior's mean square must lie in [{LEAST_POWER:g}, {MOST_POWER:g}], "
                f"not {prior.power:.3g}: change its units"
            )
        numbers = {
            "delta": reals("delta", delta, positive=True),
            **_noise(prior.power, snr, noise_var),
            "eps2": reals("eps2", eps2, 0, 1),
        }
        implied = "noise_var" if noise_var is None else "snr"
        shape = common_shape(**{k: v.shape for k, v in numbers.items() if k != implied})
        vars(self).update({k: _own(v) for k, v in numbers.items()}, prior=prior, shape=shape)

    def sample(self, n: int, *, seed: np.random.Generator | int | None = None) -> Sample:
        """Draw (A, y, x0) with `n` unknowns and ``round(delta * n)`` measurements.

        Examples
        --------
        >>> import boxenet as be
        >>> model = be.Model(be.priors.Bernoulli(0.1), delta=0.7, snr=10)
        >>> model.sample(n=500, seed=0).A.shape
        (350, 500)
        """
        if self.shape:
            raise ValueError(f"sample needs one setting, but the model has shape {self.shape}")
        n = whole("n", n)
        m = round(float(self.delta) * n)
        if m == 0:
            raise ValueError(f"n = {n} leaves no measurement at delta = {self.delta:g}")
        require_memory(8.0 * (m + 5) * (n + 4), f"a {m} × {n} matrix")
        rng = generator("seed", seed)
        x0 = self.prior.sample(n, rng)
        A = rng.normal(0, 1 / math.sqrt(n), (m, n))
        # Given A, H is γA plus independent entries of variance ε²/n, which act on x0 as noise.
        spread = math.sqrt(self.noise_var + self.eps2 * (x0 @ x0) / n)
        return Sample(A, math.sqrt(1 - self.eps2) * (A @ x0) + rng.normal(0, spread, m), x0)


def model_numbers(model: Model) -> dict[str, float | Floats]:
    """The numbers that a model brings to a grid."""
    if not isinstance(model, Model):
        raise ValueError(f"model must be a boxenet.Model, not {model!r:.60}")
    return {"delta": model.delta, "noise_var": model.noise_var, "eps2": model.eps2}


def _noise(power: float, snr: ArrayLike | None, noise_var: ArrayLike | None) -> dict[str, Floats]:
    if snr is not None and noise_var is None:
        if power == 0:
            raise ValueError("snr has no meaning for a prior that is always 0: give noise_var")
        ratio = reals("snr", snr, infinite=True)
        if ratio.min() <= 0:
            raise ValueError(f"snr must be positive, not {ratio.min():g}: it is a ratio, not dB")
        with np.errstate(over="ignore"):
            variance = power / ratio
        if np.isinf(variance).any():
            raise ValueError(f"snr = {ratio.min():g} is too small: the noise's variance overflows")
        return {"snr": ratio, "noise_var": variance}
    if noise_var is not None and snr is None:
        variance = reals("noise_var", noise_var, 0)
        with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
            return {"snr": power / variance, "noise_var": variance}
    given = "neither" if snr is None else "both"
    raise ValueError(f"give exactly one of snr and noise_var, not {given}")


def _own(array: Floats) -> float | Floats:
    """A float, or a read-only copy that the caller's later edits cannot reach."""
    if array.ndim == 0:
        return float(array)
    copy = array.copy()
    copy.flags.writeable = False
    return copy
