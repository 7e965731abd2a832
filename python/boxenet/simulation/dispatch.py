"""Handing batches to threads or to the caller's executor, and collecting what comes back."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from threading import Event

from boxenet._checks import Floats
from boxenet.simulation.batch import Batch, Harvest, run_batch, run_remotely
from boxenet.simulation.costs import cell_seconds, threads_pay
from boxenet.simulation.plan import Plan
from boxenet.simulation.results import Cells

Keep = Callable[[Cells, Floats], None]
Task = tuple[Cells, Batch]

# How long a batch should run, to hide the cost of handing it over.
_LOCAL_SECONDS = 0.03
_REMOTE_SECONDS = 0.2

# The points of one trial share a draw if they are in one batch. A user's function draws slowly.
_SHARED_DRAWS = 16

# Ctrl-C does not wake a waiting thread on every system.
_WAKE_SECONDS = 0.2


def run_locally(plan: Plan, cells: Cells, threads: int, keep: Keep) -> None:
    """Run the cells on this process's threads. Nothing is left running on return."""
    if threads == 1 or not threads_pay(plan, len(cells)):
        for part, batch in _tasks(plan, cells, 1, _LOCAL_SECONDS):
            _deliver(part, run_batch(batch), keep)
        return
    stop = Event()
    with ThreadPoolExecutor(threads, "boxenet") as pool:

        def halt() -> None:
            stop.set()
            pool.shutdown(cancel_futures=True)

        tasks = _tasks(plan, cells, threads, _LOCAL_SECONDS)
        _pump(tasks, lambda batch: pool.submit(run_batch, batch, stop), 2 * threads, keep, halt)


def run_on(executor: Executor, plan: Plan, cells: Cells, workers: int, keep: Keep) -> None:
    """Run the cells on an executor, which stays open, keeping this many workers busy."""
    tasks = _tasks(plan, cells, workers, _REMOTE_SECONDS)
    _pump(
        tasks, lambda batch: executor.submit(run_remotely, batch), 2 * workers, keep, lambda: None
    )


def _tasks(plan: Plan, cells: Cells, workers: int, seconds: float) -> Iterator[Task]:
    """Batches that shrink towards the end, so that the workers finish together."""
    most = math.ceil(seconds / cell_seconds(plan))
    if callable(plan.experiment.ensemble):
        most = max(most, min(plan.points, _SHARED_DRAWS))
    while len(cells):
        size = most if workers == 1 else min(most, math.ceil(len(cells) / (2 * workers)))
        part, cells = cells[:size], cells[size:]
        yield part, Batch(plan.experiment, part // plan.points, plan.settings[part % plan.points])


def _pump(
    tasks: Iterator[Task],
    submit: Callable[[Batch], Future[Harvest]],
    window: int,
    keep: Keep,
    halt: Callable[[], None],
) -> None:
    """Keep `window` tasks under way. Whatever ends the run, keep what has been finished."""
    running: dict[Future[Harvest], Cells] = {}
    try:
        while True:
            while len(running) < window and (task := next(tasks, None)):
                running[submit(task[1])] = task[0]
            if not running:
                return
            wait(running, _WAKE_SECONDS, FIRST_COMPLETED)
            for future in [f for f in running if f.done()]:
                _deliver(running.pop(future), future.result(), keep)
    finally:
        halt()
        for future in running:
            future.cancel()
        for future, part in running.items():
            if future.done() and not future.cancelled() and future.exception() is None:
                _deliver(part, future.result()._replace(error=None), keep)


def _deliver(part: Cells, harvest: Harvest, keep: Keep) -> None:
    keep(part[: len(harvest.rows)], harvest.rows)
    if harvest.error is not None:
        raise harvest.error
