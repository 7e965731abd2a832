"""`simulate`: from its arguments to its result."""

import math
import os
import sys
import warnings
from concurrent.futures import Executor
from contextlib import ExitStack, closing
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from boxenet._checks import Floats
from boxenet._machine import thread_count
from boxenet.model import Model
from boxenet.simulation.checkpoint import Checkpoint
from boxenet.simulation.dispatch import run_locally, run_on
from boxenet.simulation.plan import Ensemble, Plan, column, make_plan
from boxenet.simulation.results import Cells, Simulation, Table

# An executor does not say how many workers it has. Unless n_jobs does, feed this many.
_ASSUMED_WORKERS = 64

# By default the progress bar appears after this long.
_QUIET_SECONDS = 1.5

# A certificate resolves F(x)/|y|² to 1e-6·tol. Below this multiple of tol it cannot tell exact fits
# apart by their penalty.
_EXACT_FIT = 1e-4

# mse / E X0² below which x counts as x0.
_RECOVERED = 1e-6


def simulate(
    model: Model,
    *,
    l1: ArrayLike = 0.0,
    l2: ArrayLike = 0.0,
    lower: ArrayLike = -math.inf,
    upper: ArrayLike = math.inf,
    n: int = 500,
    trials: int = 100,
    seed: int | None = 0,
    threshold: ArrayLike = 1e-3,
    engine: str = "auto",
    ensemble: Ensemble = "gaussian",
    tol: float = 1e-8,
    n_jobs: int | None = None,
    executor: Executor | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    progress: bool | None = None,
) -> Simulation:
    """Draw problems from the model, solve each one to a certificate, and measure the errors.

    Parameters
    ----------
    model : Model
    l1, l2, lower, upper, threshold : array_like
        The penalties, the box, and the size from which a coefficient counts as non-zero. They
        broadcast with each other and with the model, as in `predict`.
    n : int
        Unknowns. There are ``round(delta * n)`` measurements.
    trials : int
        Trials at each point of the grid.
    seed : int or None
        On one build and instruction level, trial i depends only on the seed, on i and on its own
        settings. None takes a fresh seed, which the result records.
    engine : {"auto", "dense", "implicit"}
        "dense" draws the matrix. "implicit" draws only its products, which is exact for a
        Gaussian matrix and takes memory in proportion to n. "auto" goes by the size.
    ensemble : {"gaussian", "rademacher", "uniform"} or callable
        The entries of H and Ω, with variance 1/n. A function ``(rng, m, n) -> matrix`` is used
        as it is, so scale its entries likewise.
    tol : float
        The bound on each trial's relative duality gap.
    n_jobs : int, optional
        Threads; by default the usable cores. With `executor`, its number of workers, which is
        worth giving when that is over 64.
    executor : concurrent.futures.Executor, optional
        Runs the trials, and is left open. For a cluster, Dask's ``client.get_executor()``.
    checkpoint : path, optional
        Finished trials are kept in this file. The same call resumes from it, also with more
        `trials`. Other settings are refused.
    progress : bool, optional
        Whether to show a bar. By default, on long runs in a terminal or notebook.

    Returns
    -------
    Simulation

    Raises
    ------
    MemoryError
        If a trial would outgrow memory. Like Ctrl-C and any other exception that ends a run, it
        has an attribute ``partial``: the `Simulation` so far, NaN for each unfinished trial.

    Examples
    --------
    >>> import boxenet as be
    >>> model = be.Model(be.priors.Bernoulli(0.1), delta=0.7, snr=0.5, eps2=0.1)
    >>> r = be.simulate(model, l1=0.26, l2=[0.1, 0.73], lower=0, upper=1, n=2000, trials=50)
    >>> r.mse.mean.round(2), r.mse.samples.shape
    (array([0.09, 0.07]), (2, 50))
    """
    plan = make_plan(
        model,
        l1=l1,
        l2=l2,
        lower=lower,
        upper=upper,
        threshold=threshold,
        n=n,
        trials=trials,
        seed=seed,
        engine=engine,
        ensemble=ensemble,
        tol=tol,
    )
    workers = thread_count(n_jobs)
    _check_options(executor, checkpoint, progress, seed)
    table = Table(plan)

    with ExitStack() as stack:
        saved = None
        if checkpoint is not None:
            saved = stack.enter_context(closing(Checkpoint(checkpoint, plan, table)))
        bar = _progress_bar(progress, plan, table)
        if bar is not None:
            stack.enter_context(bar)

        def keep(cells: Cells, rows: Floats) -> None:
            table.store(cells, rows)
            if saved is not None:
                saved.append(cells, rows)
            if bar is not None:
                bar.update(len(cells))

        try:
            if executor is None:
                run_locally(plan, table, workers, keep)
            else:
                fed = workers if n_jobs == workers else max(workers, _ASSUMED_WORKERS)
                run_on(executor, plan, table, fed, keep)
        except BaseException as error:
            _attach_finished(error, plan, table, saved)
            raise

    _warn(plan, table)
    return table.summarise()


def _check_options(executor: object, checkpoint: object, progress: object, seed: object) -> None:
    if executor is not None and not isinstance(executor, Executor):
        raise ValueError(
            f"executor must be a concurrent.futures.Executor, not {type(executor).__name__}. "
            "For a Dask client, pass client.get_executor()"
        )
    if checkpoint is not None and not isinstance(checkpoint, str | os.PathLike):
        raise ValueError(f"checkpoint must be a path, not {checkpoint!r:.60}")
    if checkpoint is not None and seed is None:
        raise ValueError("checkpoint needs a seed: with seed=None no later call could resume it")
    if progress is not None and progress not in (True, False):
        raise ValueError(f"progress must be True, False or None, not {progress!r:.60}")


def _progress_bar(progress: bool | None, plan: Plan, table: Table) -> Any:
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if not (watched if progress is None else progress):
        return None
    from tqdm import tqdm

    total = plan.points * plan.trials
    done = total - len(table.unfinished())
    return tqdm(total=total, initial=done, unit="trial", delay=0 if progress else _QUIET_SECONDS)


def _attach_finished(
    error: BaseException, plan: Plan, table: Table, saved: Checkpoint | None
) -> None:
    error.partial = table.summarise()  # type: ignore[attr-defined]
    total = plan.points * plan.trials
    if done := total - len(table.unfinished()):
        resume = f", and the same call resumes from {saved.path}" if saved else ""
        error.add_note(
            f"{done} of {total} trials had finished. See this exception's `partial`{resume}."
        )


def _warn(plan: Plan, table: Table) -> None:
    gap, tol = table["gap"], plan.experiment.tol
    if missed := np.count_nonzero(~(gap <= tol)):
        from boxenet.solvers import ConvergenceWarning

        warnings.warn(
            f"{missed} of {gap.size} trials stopped above tol = {tol:g}, the worst at a gap of "
            f"{gap.max():.2g}. They are counted in the means",
            ConvergenceWarning,
            stacklevel=3,
        )
    wide = column(plan.settings, "m").reshape(*plan.shape, 1) < plan.experiment.n
    exact = wide & (table["misfit"] < _EXACT_FIT * max(tol, sys.float_info.epsilon))
    if (exact & (table["mse"] > _RECOVERED * plan.experiment.prior.power)).any():
        warnings.warn(
            "many x fit y exactly in some trials, and l1 and l2 are too small to choose among "
            "them. The errors are those of whichever x the solver met: raise a penalty or delta",
            RuntimeWarning,
            stacklevel=3,
        )
