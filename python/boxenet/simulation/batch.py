"""Running a few cells on one thread: the task that an executor is sent."""

import math
import time
import uuid
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from threading import Event
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from boxenet._checks import Floats, reals
from boxenet._machine import require_memory
from boxenet._native import simulation as core
from boxenet.simulation.costs import check_growth, trials_that_fit
from boxenet.simulation.plan import Ensemble, Experiment, column
from boxenet.simulation.results import FIELDS, METRICS, REPORT

Seeds = NDArray[np.uint64]


@dataclass(frozen=True)
class Batch:
    """Trial ``trials[i]`` at ``settings[i]``, with `trials` in order."""

    experiment: Experiment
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
    trials_that_fit(batch.experiment, batch.settings, 1)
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

    def reserve(more: float, held: float) -> None:
        check_growth(experiment, settings[_finished(reports)], more, held)

    error, ensemble, tol = None, experiment.ensemble, experiment.tol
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
                    A, y = _draw_problem(ensemble, setting, signals[owner], seeds[owner])
                core.run_given(A, y, setting, tol, x[i], reports[i], poll)
    except BaseException as caught:  # Ctrl-C too: the caller keeps the rows, then raises it.
        error = caught

    done = _finished(reports)
    rows = np.empty((done, len(FIELDS)))
    rows[:, len(METRICS) :] = reports[:done]
    thresholds = column(settings[:done], "threshold")
    metrics = measure(x[:done], signals[owners[:done]], thresholds, experiment.prior.symbols)
    rows[:, : len(METRICS)] = metrics
    return Harvest(rows, time.perf_counter() - start, error)


def draw_signals(experiment: Experiment, trials: NDArray[np.int64]) -> tuple[Floats, Seeds]:
    """Each trial's x0, and the seed of its matrices and noise.

    Both come from Philox, keyed by the run's seed and with the trial in its counter's top word.
    """
    source = np.random.Philox(experiment.seed)
    rng, start = np.random.Generator(source), source.state
    prior, n, k = experiment.prior, experiment.n, experiment.nonzeros
    signals = np.zeros((len(trials), n))
    seeds = np.empty((len(trials), core.SEED_WORDS), np.uint64)
    for i, trial in enumerate(trials.tolist()):
        start["state"]["counter"][-1] = trial
        source.state = start
        seeds[i] = source.random_raw(core.SEED_WORDS)
        if callable(experiment.ensemble):
            signals[i] = prior.sample(n, rng)
        elif k:
            # With independent entries the columns are interchangeable, so the support may as well
            # come first. Choosing it would hold the GIL for a tenth of a small trial.
            signals[i, :k] = prior.sample_nonzero(k, rng)
    return signals, seeds


def draw_matrix(ensemble: Ensemble, rng: np.random.Generator, m: int, n: int) -> Floats:
    """One checked matrix from the user's function."""
    assert callable(ensemble)
    require_memory(8.0 * m * n, f"a {m} × {n} matrix")
    matrix = reals("the ensemble's matrix", ensemble(rng, m, n))
    if matrix.shape != (m, n):
        raise ValueError(f"ensemble must return a matrix of shape {(m, n)}, not {matrix.shape}")
    return matrix


def measure(x: Floats, x0: Floats, thresholds: Floats, symbols: Floats | None) -> Floats:
    """The `METRICS` of each row of x, NaN where one does not apply."""
    support, size, limit = x0 != 0, np.abs(x), thresholds[:, None]
    n, k = x.shape[1], support.sum(axis=1)
    with np.errstate(invalid="ignore"):
        on = (support & (size >= limit)).sum(axis=1) / k
        off = (~support & (size <= limit)).sum(axis=1) / (n - k)
    wrong = np.full(len(x), np.nan)
    if symbols is not None:
        borders = (symbols[:-1] + symbols[1:]) / 2
        wrong = (symbols[borders.searchsorted(x)] != x0).sum(axis=1) / n
    return np.column_stack([np.square(x - x0).sum(axis=1) / n, on, off, wrong])


def _draw_problem(
    ensemble: Ensemble, setting: Floats, x0: Floats, seed: Seeds
) -> tuple[Floats, Floats]:
    m, noise_var, eps2 = int(setting[0]), setting[1], setting[2]
    rng = np.random.default_rng(seed)
    noise = rng.normal(0, math.sqrt(noise_var), m)
    H = draw_matrix(ensemble, rng, m, len(x0))
    # BLAS would split this sum by its thread count, which differs between executors.
    y = np.einsum("ij,j->i", H, x0) + noise
    A = np.multiply(math.sqrt(1 - eps2), H, order="C")
    if eps2:
        A += math.sqrt(eps2) * draw_matrix(ensemble, rng, m, len(x0))
    return A, y


def _finished(reports: Floats) -> int:
    return int(np.count_nonzero(~np.isnan(reports[:, -1])))
