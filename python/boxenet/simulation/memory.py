"""The memory that a trial will take. These estimates never affect a result."""

import math
from typing import NamedTuple

import numpy as np

from boxenet._checks import Floats
from boxenet._machine import THREAD_BYTES, available_memory
from boxenet.simulation.plan import SETTINGS, Experiment, Plan, column
from boxenet.theory.saddle import saddle_point
from boxenet.theory.settings import setting_of

# Bytes per unknown: for each product with an implicit matrix, and for the vectors of any trial.
_PER_PRODUCT = 6
_PER_UNKNOWN = 72

# Bytes per row of a matrix that is drawn whole: y, the noise and the solver's residuals.
_PER_ROW = 32

# Left free for the other threads and for saving results.
_HEADROOM = 64 << 20

# Below this n even a trial that stalls is small, so the theory is not consulted.
_LARGE = 4000

# In 249 random settings, no trial took less than this share of its expected products. A run is
# refused beforehand only if that much would not fit.
_LUCKIEST = 0.7


class Need(NamedTuple):
    """The least and the expected bytes of a run's largest trial, which has n unknowns."""

    n: int
    least: float
    expected: float

    def side_by_side(self, wanted: int) -> int:
        """How many trials, up to `wanted`, fit at once. Raises MemoryError if none does."""
        if wanted * self.expected < _HEADROOM:
            return wanted
        if self.least > (room := available_memory()):
            raise self._refusal("about", self.expected, room)
        return int(np.clip(room // (self.expected + THREAD_BYTES), 1, wanted))

    def check_growth(self, more: float, held: float) -> None:
        """Raise MemoryError unless a running trial, which holds `held` bytes, can take `more`."""
        if more + _HEADROOM > (room := available_memory()):
            certain = held + more + _HEADROOM
            qualifier = "about" if self.expected > certain else "at least"
            raise self._refusal(qualifier, max(self.expected, certain), held + room)

    def _refusal(self, qualifier: str, size: float, room: float) -> MemoryError:
        return MemoryError(
            f"a trial at n = {self.n} needs {qualifier} {size / 1e9:.3g} GB of memory, "
            f"and {room / 1e9:.3g} GB is available"
        )


def estimate_need(plan: Plan) -> Need:
    experiment, settings = plan.experiment, plan.settings
    n, m, implicit = experiment.n, column(settings, "m"), column(settings, "implicit") == 1
    dense = (32 if callable(experiment.ensemble) else 4) * m * n + _PER_ROW * m
    products = np.zeros(len(settings))
    if n >= _LARGE and implicit.any():
        products = _expected_products(experiment, settings)
    stall = m * n / (m + n)

    def size(products: Floats) -> float:
        history = _PER_PRODUCT * n * np.minimum(products, stall)
        completed = np.where(products > stall, 8 * m * n, 0)
        return _PER_UNKNOWN * n + float(np.where(implicit, history + completed, dense).max())

    return Need(n, size(_LUCKIEST * products), size(products))


@np.errstate(all="ignore")
def _expected_products(experiment: Experiment, settings: Floats) -> Floats:
    """From the rate of message passing at its fixed point; 0 where the theory has no answer.

    The squared error falls by c²f/δ = c·(1 - b/δ) a step, in the symbols of `predict`.
    """
    flat = dict(zip(SETTINGS, settings.T, strict=True))
    setting = setting_of(experiment.prior, {**flat, "delta": flat["m"] / experiment.n})
    tau, b = saddle_point(experiment.prior, setting, len(settings))
    rate = np.clip(b / (b + setting.l2) * (1 - b / setting.delta), 1e-3, 1 - 1e-9)
    # The gap is first order in the error when l2 = 0, and nearer second order otherwise.
    per_digit = np.where(setting.l2 == 0, 4.4, 3.0)
    products = per_digit * math.log(np.clip(experiment.tol, 1e-12, 1)) / np.log(rate)
    return np.where(tau > 0, products, 0)
