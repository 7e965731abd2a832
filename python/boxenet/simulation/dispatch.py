"""Handing batches to threads or to the caller's executor, and collecting what comes back."""

import math
import signal
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from threading import Event, current_thread, main_thread
from types import FrameType

import numpy as np

from boxenet._checks import Floats
from boxenet.simulation.batch import Batch, Harvest, run_batch, run_remotely
from boxenet.simulation.memory import Need, estimate_need
from boxenet.simulation.plan import Plan, column
from boxenet.simulation.results import Cells, Table

type Keep = Callable[[Cells, Floats], None]

# The least and the usual seconds of a batch, which hide the cost of handing it over.
_LOCAL_SECONDS = (0.001, 0.03)
_REMOTE_SECONDS = (0.05, 0.3)

# The time to draw a short x0.
_SIGNAL_SECONDS = 2e-5

# Some settings are a hundred times slower than most, so the first batches are this much shorter.
_CAUTION = 8

# The points of one trial share a draw if they are in one batch. A user's function draws slowly.
_SHARED_DRAWS = 16

# The longest that a wait holds Ctrl-C back.
_WAKE_SECONDS = 0.1


class _Backlog:
    """Cuts the cells into batches by their measured pace, which no result depends on."""

    def __init__(
        self,
        plan: Plan,
        need: Need,
        cells: Cells,
        workers: int,
        seconds: tuple[float, float],
        keep: Keep,
    ) -> None:
        self._plan, self._need, self._cells, self._keep = plan, need, cells, keep
        self._workers, self._seconds = workers, seconds
        self._pace = _CAUTION * _cell_seconds(plan)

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
        trials, points = np.divmod(part, plan.points)
        return part, Batch(plan.experiment, self._need, trials, plan.settings[points])

    def deliver(self, part: Cells, harvest: Harvest) -> None:
        self._keep(part[: len(harvest.rows)], harvest.rows)
        if harvest.error is not None:
            raise harvest.error
        self._pace = max(harvest.seconds / len(part), self._pace / _CAUTION)


def run_on(executor: Executor, plan: Plan, table: Table, workers: int, keep: Keep) -> None:
    """Finish the table on an executor, which stays open, keeping this many workers busy."""
    need = estimate_need(plan)
    backlog = _Backlog(plan, need, table.unfinished(), workers, _REMOTE_SECONDS, keep)
    _pump(backlog, lambda batch: executor.submit(run_remotely, batch), 2 * workers, lambda: None)


def run_locally(plan: Plan, table: Table, threads: int, keep: Keep) -> None:
    """Finish the table in this process, on fewer threads whenever their trials do not all fit."""
    need = estimate_need(plan)
    while len(cells := table.unfinished()):
        useful = min(threads, len(cells)) if _threads_pay(plan, len(cells)) else 1
        threads = need.side_by_side(useful)
        try:
            return _drain(_Backlog(plan, need, cells, threads, _LOCAL_SECONDS, keep), threads)
        except MemoryError:
            if threads == 1:
                raise
            threads //= 2


def _drain(backlog: _Backlog, threads: int) -> None:
    """Run every batch. Nothing is left running on return."""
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

        def submit(batch: Batch) -> Future[Harvest]:
            with _ctrl_c_deferred():
                return pool.submit(run_batch, batch, stop)

        _pump(backlog, submit, 2 * threads, halt)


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
            with _ctrl_c_deferred():
                wait(running, _WAKE_SECONDS, FIRST_COMPLETED)
                finished = [future for future in running if future.done()]
            for future in finished:
                backlog.deliver(running.pop(future), future.result())
    finally:
        halt()
        for future in running:
            future.cancel()
        for future, part in running.items():
            if future.done() and not future.cancelled() and future.exception() is None:
                backlog.deliver(part, future.result()._replace(error=None))


@contextmanager
def _ctrl_c_deferred() -> Iterator[None]:
    """Raised inside `concurrent.futures`, it can leave a lock held that a worker then waits on."""
    handler = signal.getsignal(signal.SIGINT)
    if current_thread() is not main_thread() or not callable(handler):
        yield
        return
    frames: list[FrameType | None] = []
    signal.signal(signal.SIGINT, lambda _, frame: frames.append(frame))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if frames:
            handler(signal.SIGINT, frames[0])


def _cell_seconds(plan: Plan) -> float:
    """A typical cell's time, to within a few times: enough to size a batch."""
    n, m = plan.experiment.n, column(plan.settings, "m")
    per_entry = 3e-8 if callable(plan.experiment.ensemble) else 5e-9
    seconds = np.where(column(plan.settings, "implicit"), 1e-5 + 5e-7 * n, 1e-5 + per_entry * m * n)
    return _SIGNAL_SECONDS / plan.points + float(seconds.mean())


def _threads_pay(plan: Plan, cells: int) -> bool:
    """Not for a moment's work, nor where drawing x0 under the GIL is most of a trial."""
    seconds = _cell_seconds(plan)
    return cells * seconds > 1e-3 and plan.points * seconds > 1.5 * _SIGNAL_SECONDS
