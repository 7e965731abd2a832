"""Running a few cells on one thread: the task that an executor is sent."""

import time
import uuid
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from threading import Event
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from boxenet._checks import Floats
from boxenet._native import simulation as core
from boxenet.simulation.draws import draw_problem, draw_signals
from boxenet.simulation.memory import Need
from boxenet.simulation.plan import Experiment, column
from boxenet.simulation.results import FIELDS, METRICS, REPORT, measure


@dataclass(frozen=True)
class Batch:
    """Trial ``trials[i]`` at ``settings[i]``, with `trials` in order."""

    experiment: Experiment
    need: Need
    trials: NDArray[np.int64]
    settings: Floats
    # Dask merges tasks with equal arguments, and cancelling one would cancel its twin.
    token: str = field(default_factory=lambda: uuid.uuid4().hex)

    def __dask_tokenize__(self) -> str:
        return self.token


class Harvest(NamedTuple):
    """The `FIELDS` of a batch's first cells, the time they took, and what stopped the others."""

    rows: Floats
    seconds: float
    error: BaseException | None


def run_remotely(batch: Batch) -> Harvest:
    """`run_batch` on a worker, whose memory the caller could not check."""
    batch.need.side_by_side(1)
    return run_batch(batch)


def run_batch(batch: Batch, stop: Event | None = None) -> Harvest:
    """Run the batch until it ends, fails or is told to stop."""
    experiment, settings, start = batch.experiment, batch.settings, time.perf_counter()
    trials, owners = np.unique(batch.trials, return_inverse=True)
    signals, seeds = draw_signals(experiment, trials)
    x = np.empty((len(settings), experiment.n))
    reports = np.full((len(settings), len(REPORT)), np.nan)

    def poll() -> None:
        if stop is not None and stop.is_set():
            raise CancelledError

    ensemble, tol, reserve = experiment.ensemble, experiment.tol, batch.need.check_growth
    error = None
    try:
        if isinstance(ensemble, str):
            core.run_trials(
                signals, seeds, owners, settings, ensemble, tol, x, reports, reserve, poll
            )
        else:
            drawn = None
            for i, (owner, setting) in enumerate(zip(owners, settings, strict=True)):
                poll()
                if drawn != (drawn := (owner, *setting[:3])):
                    A, y = draw_problem(ensemble, setting, signals[owner], seeds[owner])
                core.run_given(A, y, setting, tol, x[i], reports[i], poll)
    except BaseException as caught:  # Ctrl-C too: the caller keeps the rows, then raises it.
        error = caught

    done = np.count_nonzero(~np.isnan(reports[:, -1]))
    rows = np.empty((done, len(FIELDS)))
    rows[:, len(METRICS) :] = reports[:done]
    thresholds = column(settings[:done], "threshold")
    metrics = measure(x[:done], signals[owners[:done]], thresholds, experiment.prior.symbols)
    rows[:, : len(METRICS)] = metrics
    return Harvest(rows, time.perf_counter() - start, error)
