"""The checked description of a run: everything that its numbers depend on."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from boxenet._checks import Floats, box, choice, real, reals, whole
from boxenet._machine import require_memory
from boxenet.model import Model
from boxenet.model.measurement import common_shape
from boxenet.model.priors import Prior

Ensemble = str | Callable[[np.random.Generator, int, int], ArrayLike]

# One row per point of the grid. The core reads the columns in this order.
SETTINGS = ("m", "noise_var", "eps2", "l1", "l2", "lower", "upper", "implicit", "threshold")

# "auto" takes the implicit engine from this many rows on. docs/simulation.md has the timings.
_IMPLICIT_FROM = 150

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
    if not isinstance(model, Model):
        raise ValueError(f"model must be a boxenet.Model, not {model!r:.60}")
    n, trials = whole("n", n), whole("trials", trials)
    seed = whole("seed", np.random.SeedSequence().entropy if seed is None else seed, 0)
    engine = choice("engine", engine, ("auto", "dense", "implicit"))
    if not callable(ensemble):
        choice("ensemble", ensemble, ("gaussian", "rademacher", "uniform"))
    if engine == "implicit" and ensemble != "gaussian":
        raise ValueError("engine 'implicit' is exact only for ensemble 'gaussian': use 'dense'")
    experiment = Experiment(model.prior, n, seed, ensemble, real("tol", tol, positive=True))

    given = {"l1": reals("l1", l1, 0), "l2": reals("l2", l2, 0)}
    given["lower"], given["upper"] = box(lower, upper)
    given["threshold"] = reals("threshold", threshold, 0)
    shape = common_shape(model=model.shape, **{name: v.shape for name, v in given.items()})
    require_memory(8.0 * len(SETTINGS) * math.prod(shape), f"a grid of shape {shape}")

    m = _rows(model.delta, n)
    pays = ensemble == "gaussian" and m >= _IMPLICIT_FROM
    implicit = pays if engine == "auto" else engine == "implicit"
    columns = dict(given, m=m, noise_var=model.noise_var, eps2=model.eps2, implicit=implicit)
    settings = np.empty((*shape, len(SETTINGS)))
    for name in SETTINGS:
        column(settings, name)[...] = columns[name]
    settings += 0.0  # -0.0 is the same setting as 0.0
    return Plan(experiment, engine, shape, settings.reshape(-1, len(SETTINGS)), trials)


def _rows(delta: float | Floats, n: int) -> Floats:
    if n > _MOST_ROWS or np.max(delta) > _MOST_ROWS / n:
        raise ValueError(f"n and delta·n must be below {_MOST_ROWS:.0e}")
    m = np.rint(np.multiply(delta, n))
    if m.min() == 0:
        raise ValueError(f"n = {n} leaves no measurement at delta = {np.min(delta):g}")
    return m
