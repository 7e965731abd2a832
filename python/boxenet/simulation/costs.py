"""What a trial will cost in time and memory. These estimates never affect a result."""

import math
import warnings

import numpy as np

from boxenet._checks import Floats
from boxenet._machine import available_memory
from boxenet.model import Model
from boxenet.simulation.plan import Experiment, Plan, column

# Bytes per unknown: for each product with an implicit matrix, and for the vectors of any trial.
_PER_PRODUCT = 6
_PER_UNKNOWN = 72

# The time to draw a short x0.
_SIGNAL_SECONDS = 2e-5

# Left free for the other threads and for saving results.
_HEADROOM = 64 << 20

# Below this n even a trial that stalls is small, so the theory is not consulted.
_LARGE = 4000

# In 249 random settings, no trial took less than this share of its expected products. A run is
# refused beforehand only if that much would not fit.
_LUCKIEST = 0.7


def cell_seconds(plan: Plan) -> float:
    """A typical cell's time, to within a few times: enough to size a batch."""
    n, m = plan.experiment.n, column(plan.settings, "m")
    per_entry = 3e-8 if callable(plan.experiment.ensemble) else 5e-9
    seconds = np.where(column(plan.settings, "implicit"), 1e-5 + 5e-7 * n, 1e-5 + per_entry * m * n)
    return _SIGNAL_SECONDS / plan.points + float(seconds.mean())


def threads_pay(plan: Plan, cells: int) -> bool:
    """Not for a moment's work, nor where drawing x0 under the GIL is most of a trial."""
    seconds = cell_seconds(plan)
    return cells * seconds > 1e-3 and plan.points * seconds > 1.5 * _SIGNAL_SECONDS


def trials_that_fit(experiment: Experiment, settings: Floats, wanted: int) -> int:
    """How many trials, up to `wanted`, fit side by side. Raises MemoryError if none does."""
    least, expected = (float(size.max()) for size in _trial_bytes(experiment, settings))
    if wanted * expected < _HEADROOM:
        return wanted
    if least > (room := available_memory()):
        raise _refusal(experiment, "about", expected, room)
    return int(np.clip(room // expected, 1, wanted))


def check_growth(experiment: Experiment, setting: Floats, more: float, held: float) -> None:
    """Raise MemoryError unless a running trial, which holds `held` bytes, can take `more`."""
    if more + _HEADROOM > (room := available_memory()):
        certain = held + more + _HEADROOM
        expected = float(_trial_bytes(experiment, setting[None])[1][0])
        qualifier = "about" if expected > certain else "at least"
        raise _refusal(experiment, qualifier, max(expected, certain), held + room)


def _refusal(experiment: Experiment, qualifier: str, size: float, room: float) -> MemoryError:
    return MemoryError(
        f"a trial at n = {experiment.n} needs {qualifier} {size / 1e9:.3g} GB of memory, "
        f"and {room / 1e9:.3g} GB is available"
    )


def _trial_bytes(experiment: Experiment, settings: Floats) -> tuple[Floats, Floats]:
    """The least and the expected memory at each setting."""
    n, m, implicit = experiment.n, column(settings, "m"), column(settings, "implicit") == 1
    dense = (32 if callable(experiment.ensemble) else 4) * m * n
    products = np.zeros(len(settings))
    if n >= _LARGE and implicit.any():
        products = _expected_products(experiment, settings)
    stall = m * n / (m + n)

    def size(products: Floats) -> Floats:
        history = _PER_PRODUCT * n * np.minimum(products, stall)
        completed = np.where(products > stall, 8 * m * n, 0)
        return _PER_UNKNOWN * n + np.where(implicit, history + completed, dense)

    return size(_LUCKIEST * products), size(products)


def _expected_products(experiment: Experiment, settings: Floats) -> Floats:
    """From the rate of message passing at its fixed point; 0 where the theory has no answer.

    The squared error falls by c²f/δ = c·(1 - b/δ) a step, in the symbols of `predict`.
    """
    from boxenet.theory import predict

    def given(*names: str) -> dict[str, Floats]:
        return {name: column(settings, name) for name in names}

    delta, l2 = column(settings, "m") / experiment.n, column(settings, "l2")
    model = Model(experiment.prior, delta=delta, **given("noise_var", "eps2"))
    with warnings.catch_warnings(action="ignore"):
        try:
            saddle = predict(model, **given("l1", "l2", "lower", "upper"))
        except ValueError:
            return np.zeros(len(settings))
        b = np.divide(saddle.beta, 2 * saddle.tau)
        rate = np.clip(b / (b + l2) * (1 - b / delta), 1e-3, 1 - 1e-9)
    # The gap is first order in the error when l2 = 0, and nearer second order otherwise.
    per_digit = np.where(l2 == 0, 4.4, 3.0)
    return np.nan_to_num(per_digit * math.log(np.clip(experiment.tol, 1e-12, 1)) / np.log(rate))
