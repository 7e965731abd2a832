"""Handing batches to threads or to the caller's executor, and collecting what comes back."""

import math
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from threading import Event

from boxenet._checks import Floats
from boxenet.simulation.batch import Batch, Harvest, run_batch, run_remotely
from boxenet.simulation.costs import cell_seconds, threads_pay
from boxenet.simulation.plan import Plan
from boxenet.simulation.results import Cells

Keep = Callable[[Cells, Floats], None]

# The least and the usual seconds of a batch, which hide the cost of handing it over.
_LOCAL_SECONDS = (0.001, 0.03)
_REMOTE_SECONDS = (0.05, 0.3)

# Some settings are a hundred times slower than most, so the first batches are this much shorter.
_CAUTION = 8

# The points of one trial share a draw if they are in one batch. A user's function draws slowly.
_SHARED_DRAWS = 16

# Ctrl-C does not wake a waiting thread on every system.
_WAKE_SECONDS = 0.2


class _Backlog:
    """Cuts the cells into batches by their measured pace, which no result depends on."""

    def __init__(
        self, plan: Plan, cells: Cells, workers: int, seconds: tuple[float, float], keep: Keep
    ) -> None:
        self._plan, self._cells, self._keep = plan, cells, keep
        self._workers, self._seconds = workers, seconds
        self._pace = _CAUTION * cell_seconds(plan)

    def __bool__(self) -> bool:
        return len(self._cells) > 0

    def take(self) -> tuple[Cells, Batch]:
        plan = self._plan
        least, size = (math.ceil(seconds / self._pace) for seconds in self._seconds)
        if callable(plan.experiment.ensemble):
            size = max(size, min(plan.points, _SHARED_DRAWS))
        if self._workers > 1:  # Batches shrink at the end, so that the workers finish together.
            size = min(size, max(least, math.ceil(len(self._cells) / (2 * self._workers))))
        part, self._cells = self._cells[:size], self._cells[size:]
        return part, Batch(plan.experiment, part // plan.points, plan.settings[part % plan.points])

    def deliver(self, part: Cells, harvest: Harvest) -> None:
        self._keep(part[: len(harvest.rows)], harvest.rows)
        if harvest.error is not None:
            raise harvest.error
        self._pace = max(harvest.seconds / len(part), self._pace / _CAUTION)


def run_locally(plan: Plan, cells: Cells, threads: int, keep: Keep) -> None:
    """Run the cells on this process's threads. Nothing is left running on return."""
    threads = threads if threads_pay(plan, len(cells)) else 1
    backlog = _Backlog(plan, cells, threads, _LOCAL_SECONDS, keep)
    if threads == 1:
        while backlog:
            part, batch = backlog.take()
            backlog.deliver(part, run_batch(batch))
        return
    stop = Event()
    with ThreadPoolExecutor(threads, "boxenet") as pool:

        def halt() -> None:
            stop.set()
            pool.shutdown(cancel_futures=True)

        _pump(backlog, lambda batch: pool.submit(run_batch, batch, stop), 2 * threads, halt)


def run_on(executor: Executor, plan: Plan, cells: Cells, workers: int, keep: Keep) -> None:
    """Run the cells on an executor, which stays open, keeping this many workers busy."""
    backlog = _Backlog(plan, cells, workers, _REMOTE_SECONDS, keep)
    _pump(backlog, lambda batch: executor.submit(run_remotely, batch), 2 * workers, lambda: None)


def _pump(
    backlog: _Backlog,
    submit: Callable[[Batch], Future[Harvest]],
    window: int,
    halt: Callable[[], None],
) -> None:
    """Keep `window` tasks under way. Whatever ends the run, keep what has been finished."""
    running: dict[Future[Harvest], Cells] = {}
    try:
        while backlog or running:
            while backlog and len(running) < window:
                part, batch = backlog.take()
                running[submit(batch)] = part
            wait(running, _WAKE_SECONDS, FIRST_COMPLETED)
            for future in [f for f in running if f.done()]:
                backlog.deliver(running.pop(future), future.result())
    finally:
        halt()
        for future in running:
            future.cancel()
        for future, part in running.items():
            if future.done() and not future.cancelled() and future.exception() is None:
                backlog.deliver(part, future.result()._replace(error=None))
