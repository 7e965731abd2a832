"""The tables of a study file, and the keys that each one takes."""

import difflib
from collections.abc import Iterable, Mapping
from typing import Any

from boxenet.studies.models import MODEL_KEYS

VERSION = 1

ESTIMATOR_KEYS = ("l1", "l2", "lower", "upper", "threshold")
TASKS = {
    "predict": ESTIMATOR_KEYS,
    "tune": (*ESTIMATOR_KEYS, "metric", "omega"),
    "required_delta": (*ESTIMATOR_KEYS, "mse"),
}
TRIAL_KEYS = ("n", "trials", "seed", "engine", "ensemble", "tol")
_TABLES = {
    "model": MODEL_KEYS,
    **TASKS,
    "simulate": (*TRIAL_KEYS, "threshold", "n_jobs", "progress"),
}

WORD_KEYS = ("prior", "dist", "metric", "engine", "ensemble")
WHOLE_KEYS = ("order", "n", "trials", "seed", "n_jobs")
# A list under one of these is a single value, and not an axis of the sweep.
VECTOR_KEYS = ("values", "weights", "means", "variances", "dist_args")
# These say how to run, and change no result.
RUN_KEYS = ("n_jobs", "progress")


def check_layout(tables: Mapping[str, Any]) -> str:
    """Check the version and the name of every table and key, and return the task."""
    version = tables.get("version")
    if type(version) is int and version > VERSION:
        raise ValueError(f"version {version} needs a newer boxenet: this one reads {VERSION}")
    for name, table in tables.items():
        if name not in (*_TABLES, "version"):
            raise unknown(name, "at the top level", (*_TABLES, "version"))
        if name == "version":
            continue
        if not isinstance(table, Mapping):
            raise ValueError(f"{name} must be one table, under the heading [{name}]")
        for key in table:
            if key not in _TABLES[name]:
                raise unknown(key, f"in [{name}]", _TABLES[name])
    if type(version) is not int or version != VERSION:
        found = "" if version is None else f", not {version!r}"
        raise ValueError(f"the first line must say version = {VERSION}{found}")
    tasks = [name for name in TASKS if name in tables]
    if len(tasks) != 1:
        raise ValueError("give exactly one of the tables [predict], [tune] and [required_delta]")
    return tasks[0]


def unknown(key: str, place: str, known: Iterable[str]) -> ValueError:
    if homes := [f"[{name}]" for name, keys in _TABLES.items() if key in keys]:
        return ValueError(f"{key!r} is not taken {place}: it belongs in {' or '.join(homes)}")
    if key == "version":
        return ValueError(f"'version' is not taken {place}: it belongs above the first table")
    spelling = key.lower().replace("lambda", "l")
    nearest = difflib.get_close_matches(spelling, list(known), n=1, cutoff=0)[0]
    return ValueError(f"unknown key {key!r} {place}: the nearest is {nearest!r}")
