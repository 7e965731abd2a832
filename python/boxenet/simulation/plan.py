"""The checked description of a run: everything that its numbers depend on."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from boxenet._checks import Floats, choice, real, whole
from boxenet.model import Model
from boxenet.model.grid import bounds, flatten, nonnegative
from boxenet.model.measurement import LEAST_POWER, MOST_POWER, model_numbers
from boxenet.model.priors import Prior

type Ensemble = str | Callable[[np.random.Generator, int, int], ArrayLike]

# One row per point of the grid. The core reads the columns in this order.
SETTINGS = ("m", "noise_var", "eps2", "l1", "l2", "lower", "upper", "implicit", "threshold")

# "auto" takes the implicit engine from this many rows on. docs/simulation.md has the timings.
_IMPLICIT_FROM = 150

# A point's row of settings, and the working space of the estimate of its memory.
_DOUBLES = len(SETTINGS) + 64

# Rows are counted in a double.
_MOST_ROWS = 2.0**53


@dataclass(frozen=True)
class Experiment:
    """What all the trials of a run share."""

    prior: Prior
    n: int
    seed: int
    ensemble: Ensemble
    tol: float

    @property
    def nonzeros(self) -> int:
        return round(self.prior.kappa * self.n)


@dataclass(frozen=True)
class Plan:
    """An experiment on a grid. Cell i is trial ``i // points`` at point ``i % points``."""

    experiment: Experiment
    engine: str
    shape: tuple[int, ...]
    settings: Floats
    trials: int

    @property
    def points(self) -> int:
        return len(self.settings)


def column(settings: Floats, name: str) -> Floats:
    """One of `SETTINGS`, from a row or from each of several."""
    return settings[..., SETTINGS.index(name)]


def make_plan(
    model: Model,
    *,
    l1: ArrayLike,
    l2: ArrayLike,
    lower: ArrayLike,
    upper: ArrayLike,
    threshold: ArrayLike,
    n: int,
    trials: int,
    seed: int | None,
    engine: str,
    ensemble: Ensemble,
    tol: float,
) -> Plan:
    """Check `simulate`'s arguments and lay its grid out flat."""
    named = model_numbers(model)
    n, trials = whole("n", n), whole("trials", trials)
    seed = whole("seed", np.random.SeedSequence().entropy if seed is None else seed, 0)
    engine = choice("engine", engine, ("auto", "dense", "implicit"))
    if not callable(ensemble):
        choice("ensemble", ensemble, ("gaussian", "rademacher", "uniform"))
    if engine == "implicit" and ensemble != "gaussian":
        raise ValueError("engine 'implicit' is exact only for ensemble 'gaussian': use 'dense'")
    experiment = Experiment(model.prior, n, seed, ensemble, real("tol", tol, positive=True))

    named |= {"l1": nonnegative("l1", l1), "l2": nonnegative("l2", l2), **bounds(lower, upper)}
    shape, flat = flatten(named | {"threshold": nonnegative("threshold", threshold)}, _DOUBLES)

    m = _rows(flat["delta"], n)
    _check_scale(experiment, flat)
    pays = ensemble == "gaussian" and m >= _IMPLICIT_FROM
    implicit = pays if engine == "auto" else engine == "implicit"
    columns = dict(flat, m=m, implicit=implicit)
    settings = np.empty((math.prod(shape), len(SETTINGS)))
    for name in SETTINGS:
        column(settings, name)[:] = columns[name]
    settings += 0.0  # -0.0 is the same setting as 0.0
    return Plan(experiment, engine, shape, settings, trials)


def _check_scale(experiment: Experiment, flat: dict[str, Any]) -> None:
    """Keep y and the residual within the solver's range. The model has checked its prior."""
    noise = np.asarray(flat["noise_var"])
    if noise.max() > MOST_POWER:
        raise ValueError(f"noise_var must be at most {MOST_POWER:g}, not {noise.max():g}")
    if experiment.nonzeros == 0 and ((noise > 0) & (noise < LEAST_POWER)).any():
        raise ValueError(f"noise_var must be 0 or at least {LEAST_POWER:g} where x0 is 0")
    if max(np.max(flat["lower"]), -np.min(flat["upper"])) > (far := math.sqrt(MOST_POWER)):
        raise ValueError(f"lower and upper must allow a value within {far:g} of 0")


def _rows(delta: float | Floats, n: int) -> Floats:
    if n > _MOST_ROWS or np.max(delta) > _MOST_ROWS / n:
        raise ValueError(f"n and delta·n must be below {_MOST_ROWS:.0e}")
    m = np.rint(np.multiply(delta, n))
    if m.min() == 0:
        raise ValueError(f"n = {n} leaves no measurement at delta = {np.min(delta):g}")
    return m
