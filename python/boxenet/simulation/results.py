"""What a run returns, and the table that it is built from."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from boxenet._checks import Floats
from boxenet._machine import require_memory
from boxenet._values import Value
from boxenet.simulation.plan import Plan

# What one trial yields at one point: the metrics, then the core's report in the core's order.
METRICS = ("mse", "on_support", "off_support", "symbol_error")
REPORT = ("gap", "misfit", "products", "dense")
FIELDS = METRICS + REPORT

type Cells = NDArray[np.int64]


@dataclass(frozen=True, eq=False, repr=False)
class Estimate(Value):
    """One metric over the trials.

    Attributes
    ----------
    mean, stderr : float or ndarray
        The mean and its standard error, in the grid's shape. One trial has a NaN `stderr`.
    samples : ndarray
        Each trial's value: the grid's shape and a last axis of trials.
    """

    mean: float | Floats
    stderr: float | Floats
    samples: Floats

    def __repr__(self) -> str:
        if np.ndim(self.mean) == 0:
            return f"{self.mean:.6g} ± {self.stderr:.2g}"
        return f"Estimate(mean={self.mean!r}, stderr={self.stderr!r})"


@dataclass(frozen=True, eq=False, repr=False)
class Simulation(Value):
    """The outcome of `simulate`.

    Attributes
    ----------
    mse : Estimate
        |x - x0|² / n.
    on_support, off_support : Estimate or None
        The share of x0's non-zeros with |x| ≥ threshold, and of its zeros with |x| ≤ threshold.
        None if x0 has no such entries.
    symbol_error : Estimate or None
        The share of x that rounds to the wrong value of the prior. None unless that is discrete.
    gap : ndarray
        Each trial's relative duality gap, shaped like `Estimate.samples`.
    products : ndarray
        How many products each trial took with an implicit matrix.
    dense : ndarray
        Whether the dense solver gave each trial's answer, from the start or after a stall.
    n, trials, seed : int
        As run.
    """

    mse: Estimate
    on_support: Estimate | None
    off_support: Estimate | None
    symbol_error: Estimate | None
    gap: Floats
    products: NDArray[np.int32]
    dense: NDArray[np.bool_]
    n: int
    trials: int
    seed: int

    def __repr__(self) -> str:
        found = {name: getattr(self, name) for name in METRICS}
        shown = [f"{name}={value!r}" for name, value in found.items() if value is not None]
        if shape := self.gap.shape[:-1]:
            shown = [f"shape={shape}", shown[0]]
        worst = np.fmax.reduce(self.gap, axis=None)
        return f"Simulation(n={self.n}, trials={self.trials}, {', '.join(shown)}, gap≤{worst:.1e})"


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


class Table:
    """Every cell's `FIELDS`, NaN until the cell is finished."""

    def __init__(self, plan: Plan) -> None:
        cells = plan.points * plan.trials
        # Beside the fields: the list of cells to run, and the working space of a mean.
        require_memory(8.0 * (len(FIELDS) + 3) * cells, f"keeping the results of {cells} trials")
        self._plan = plan
        self._values = np.full((len(FIELDS), plan.points, plan.trials), np.nan)

    def __getitem__(self, name: str) -> Floats:
        return self._values[FIELDS.index(name)].reshape(*self._plan.shape, -1)

    def store(self, cells: Cells, rows: Floats) -> None:
        trial, point = np.divmod(cells, self._plan.points)
        self._values[:, point, trial] = rows.T

    def unfinished(self) -> Cells:
        return np.flatnonzero(np.isnan(self._values[-1].T))

    def summarise(self) -> Simulation:
        experiment = self._plan.experiment
        finished = ~np.isnan(self["dense"])

        def estimate(name: str, applies: bool) -> Estimate | None:
            return _estimate(self[name], finished) if applies else None

        return Simulation(
            mse=_estimate(self["mse"], finished),
            on_support=estimate("on_support", experiment.nonzeros > 0),
            off_support=estimate("off_support", experiment.nonzeros < experiment.n),
            symbol_error=estimate("symbol_error", experiment.prior.symbols is not None),
            gap=self["gap"],
            products=np.where(finished, self["products"], 0).astype(np.int32),
            dense=self["dense"] == 1,
            n=experiment.n,
            trials=self._plan.trials,
            seed=experiment.seed,
        )


def _estimate(samples: Floats, finished: NDArray[np.bool_]) -> Estimate:
    count = finished.sum(axis=-1)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = np.where(finished, samples, 0).sum(axis=-1) / count
        squares = np.square(np.where(finished, samples - mean[..., None], 0)).sum(axis=-1)
        stderr = np.sqrt(squares / (count * (count - 1.0)))
    if samples.ndim == 1:
        return Estimate(float(mean), float(stderr), samples)
    return Estimate(mean, stderr, samples)
