"""Running a study: the theory for every row, and then the trials.

Rows that differ only in settings that broadcast form a batch, which is one call of each function.
"""

import hashlib
import json
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boxenet._checks import Floats
from boxenet.simulation import simulate
from boxenet.simulation.results import METRICS
from boxenet.studies.keys import ESTIMATOR_KEYS, RUN_KEYS, TRIAL_KEYS
from boxenet.studies.models import MEASUREMENT_KEYS, MODEL_KEYS, build_model
from boxenet.studies.results import Results
from boxenet.studies.study import Study
from boxenet.theory import NoAnswer, predict, required_delta, tune

_BROADCAST_KEYS = (*MEASUREMENT_KEYS, *ESTIMATOR_KEYS, "omega", "target_mse")
type Settings = dict[str, Any]


def run_study(
    study: Study,
    *,
    checkpoints: str | os.PathLike[str] | None = None,
    executor: Executor | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Results:
    """Compute every row of a study.

    Parameters
    ----------
    study : Study
    checkpoints : path, optional
        A folder for finished trials, from which a later run resumes.
    executor, n_jobs, progress
        As in `boxenet.simulate`. The last two override the study's own.

    Examples
    --------
    >>> study = Study.from_tables({
    ...     "version": 1,
    ...     "model": {"kappa": 0.1, "delta": 0.7, "snr": [0.5, 1], "eps2": 0.1},
    ...     "tune": {"lower": 0, "upper": 1},
    ... })
    >>> run_study(study)["mse"].round(4)
    array([0.0684, 0.0539])
    """
    found: dict[str, Floats] = {}

    def record(rows: NDArray[np.intp], columns: Mapping[str, Any]) -> None:
        for name, values in columns.items():
            if name not in found:
                found[name] = np.full(study.rows, np.nan)
            found[name][rows] = values

    for rows, settings in _batches(study):
        try:
            record(rows, _theory(study.task, settings))
        except NoAnswer as error:
            if study.rows == 1:
                raise
            warnings.warn(f"row {rows[0] + 1} is blank: {error}", RuntimeWarning, stacklevel=2)
    if all(np.isnan(column).all() for column in found.values()):
        raise ValueError("no row of the study has an answer")

    if "n" in study.axes | study.fixed and "mse" in found:
        given = {"executor": executor, "n_jobs": n_jobs, "progress": progress}
        how = _pick(study.fixed, RUN_KEYS) | {k: v for k, v in given.items() if v is not None}
        for rows, settings in _batches(study):
            searched = {key: found[key][rows] for key in ("delta", "l1", "l2") if key in found}
            answered = np.isfinite(found["mse"][rows])
            if answered.any():
                trial = _select(settings | searched, answered)
                record(rows[answered], _trials(trial, checkpoints, how))
    return Results(study, found)


def _batches(study: Study) -> Iterator[tuple[NDArray[np.intp], Settings]]:
    """The rows of each batch and its settings, with an array for each one that broadcasts."""
    columns = study.columns()
    stepped = [i for i, key in enumerate(study.axes) if key not in _BROADCAST_KEYS]
    grid = np.arange(study.rows).reshape(study.shape)
    grid = np.moveaxis(grid, stepped, range(len(stepped)))
    for place in np.ndindex(grid.shape[: len(stepped)]):
        rows = np.ravel(grid[place])
        settings = dict(study.fixed)
        for key, column in columns.items():
            settings[key] = column[rows] if key in _BROADCAST_KEYS else column.item(rows[0])
        yield rows, settings


def _theory(task: str, settings: Settings) -> dict[str, Any]:
    if task == "required_delta":
        return _sized(settings)
    model, estimator = build_model(**_pick(settings, MODEL_KEYS)), _pick(settings, ESTIMATOR_KEYS)
    columns = {}
    if task == "predict":
        prediction = predict(model, **estimator)
    else:
        best = tune(model, **estimator, **_pick(settings, ("metric", "omega")))
        prediction = best.prediction
        columns = {key: getattr(best, key) for key in ("l1", "l2") if key not in settings}
    return columns | _fields(prediction, (*METRICS, "tau", "beta"))


def _sized(settings: Settings) -> dict[str, Any]:
    """The least delta, and the best tuning there."""
    model = build_model(**_pick(settings, MODEL_KEYS), delta=1.0)
    limits = _pick(settings, ("lower", "upper", "l1", "l2"))
    delta = np.atleast_1d(required_delta(model, mse=settings["target_mse"], **limits))
    columns = {"delta": delta}
    if (reached := delta > 0).any():
        tuned = _theory("tune", _select(settings | {"delta": delta}, reached))
        for name, values in tuned.items():
            columns[name] = np.full(len(delta), np.nan)
            columns[name][reached] = values
    return columns


def _trials(
    settings: Settings, checkpoints: str | os.PathLike[str] | None, how: Settings
) -> dict[str, Any]:
    model = _pick(settings, MODEL_KEYS)
    keywords = _pick(settings, ESTIMATOR_KEYS + TRIAL_KEYS)
    if checkpoints is not None:
        # Named by its settings, so that an edited study neither mixes with old trials nor loses
        # them. The number of trials is left out: asking for more extends the same checkpoint.
        identity = {key: value for key, value in (model | keywords).items() if key != "trials"}
        text = json.dumps(identity, sort_keys=True, default=np.ndarray.tolist)
        Path(checkpoints).mkdir(parents=True, exist_ok=True)
        name = f"{hashlib.sha256(text.encode()).hexdigest()[:16]}.trials"
        keywords["checkpoint"] = Path(checkpoints, name)
    outcome = simulate(build_model(**model), **keywords, **how)
    columns: dict[str, Any] = {}
    for name, estimate in _fields(outcome, METRICS).items():
        columns |= {f"sim_{name}": estimate.mean, f"sim_{name}_stderr": estimate.stderr}
    return columns | {"sim_gap": np.max(outcome.gap, axis=-1)}


def _pick(settings: Settings, keys: Iterable[str]) -> Settings:
    return {key: settings[key] for key in keys if key in settings}


def _select(settings: Settings, kept: NDArray[np.bool_]) -> Settings:
    return {k: v[kept] if isinstance(v, np.ndarray) else v for k, v in settings.items()}


def _fields(result: object, names: Iterable[str]) -> dict[str, Any]:
    """Those of the named fields that apply to this result."""
    return {name: value for name in names if (value := getattr(result, name)) is not None}
