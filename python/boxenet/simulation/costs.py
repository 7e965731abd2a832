"""What a trial will cost in time and memory. These estimates never affect a result."""

import numpy as np

from boxenet._checks import Floats
from boxenet._machine import available_memory, require_memory
from boxenet.simulation.plan import Experiment, Plan, column

# Bytes per unknown: for each product with an implicit matrix, and for the vectors of any trial.
_PER_PRODUCT = 6
_PER_UNKNOWN = 72

# Left free for the other threads and for saving results.
_HEADROOM = 64 << 20


def cell_seconds(plan: Plan) -> float:
    """A typical cell's time, to within a few times: enough to size a batch."""
    n, m = plan.experiment.n, column(plan.settings, "m")
    per_entry = 3e-8 if callable(plan.experiment.ensemble) else 3e-9
    seconds = np.where(column(plan.settings, "implicit"), 4e-7 * n, per_entry * m * n)
    return 3e-5 + float(seconds.mean())


def threads_that_fit(plan: Plan, threads: int) -> int:
    """At most `threads`, and as many as memory allows. Raises MemoryError if that is none."""
    size = float(_trial_bytes(plan.experiment, plan.settings).max())
    require_memory(size, f"a trial at n = {plan.experiment.n}")
    if threads * size < _HEADROOM:
        return threads
    return int(np.clip(available_memory() // size, 1, threads))


def check_growth(experiment: Experiment, setting: Floats, more: float, held: float) -> None:
    """Raise MemoryError unless a running trial, which holds `held` bytes, can take `more`."""
    if more + _HEADROOM > (room := available_memory()):
        expected = float(_trial_bytes(experiment, setting[None])[0])
        raise MemoryError(
            f"a trial at n = {experiment.n} needs at least "
            f"{max(expected, held + more + _HEADROOM) / 1e9:.3g} GB of memory, "
            f"and {(held + room) / 1e9:.3g} GB is available"
        )


def _trial_bytes(experiment: Experiment, settings: Floats) -> Floats:
    n, m = experiment.n, column(settings, "m")
    per_entry = 32 if callable(experiment.ensemble) else 4
    dense = per_entry * m * n
    implicit = _PER_PRODUCT * 16.0 * n
    return _PER_UNKNOWN * n + np.where(column(settings, "implicit"), implicit, dense)
