"""The study file: which keys it takes, and what it asks for once they are checked."""

import difflib
import math
import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from boxenet._checks import real, whole
from boxenet.studies.models import MODEL_KEYS

VERSION = 1
MOST_ROWS = 1_000_000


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


@dataclass(frozen=True)
class Study:
    """A checked sweep, with a row for each combination of the values on its axes.

    Attributes
    ----------
    task : str
        ``"predict"``, ``"tune"`` or ``"required_delta"``.
    axes : dict
        The values of each swept key. The last varies fastest down the rows.
    fixed : dict
        The value of every other key.

    Examples
    --------
    >>> study = Study.from_tables({
    ...     "version": 1,
    ...     "model": {"kappa": 0.1, "delta": [0.5, 0.7, 1.0], "snr_db": [0, 10]},
    ...     "tune": {"lower": 0, "upper": 1},
    ... })
    >>> study.task, study.shape
    ('tune', (3, 2))
    """

    task: str
    axes: dict[str, list[Any]]
    fixed: dict[str, Any]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.axes.values()))

    @property
    def rows(self) -> int:
        return math.prod(self.shape)

    def columns(self) -> dict[str, NDArray[Any]]:
        """Each setting's value in each row: the axes first, and then the fixed single values."""
        places = np.indices(self.shape).reshape(-1, self.rows)
        swept = {
            key: np.array(values)[place]
            for (key, values), place in zip(self.axes.items(), places, strict=True)
        }
        return swept | {
            key: np.broadcast_to(value, self.rows)
            for key, value in self.fixed.items()
            if key not in VECTOR_KEYS + RUN_KEYS
        }

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:
        """The study in a TOML file. An error names the file, the key and the cause."""
        try:
            text = Path(path).read_text(encoding="utf-8-sig")
            return cls.from_tables(tomllib.loads(text))
        except UnicodeDecodeError:
            raise ValueError(f"{path} is not UTF-8 text: save it again as UTF-8") from None
        except tomllib.TOMLDecodeError as error:
            # In ASCII, the line shows what an editor hides: no-break spaces and curly quotes.
            place = re.search(r"at line (\d+)", str(error))
            line = ": " + ascii(text.split("\n")[int(place[1]) - 1][:80]) if place else ""
            raise ValueError(f"{path} is not valid TOML: {error}{line}") from None
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None

    @classmethod
    def from_tables(cls, tables: Mapping[str, Any]) -> Self:
        """The study that a file with these tables would describe."""
        task = _check_layout(tables)
        settings: dict[str, Any] = {}
        for name in ("model", task, "simulate"):
            for key, given in tables.get(name, {}).items():
                value = _setting(key, given)
                if settings.setdefault(key, value) != value:
                    raise ValueError(f"{key} differs between [{task}] and [{name}]: give it once")
        if task == "required_delta":
            _require(tables, task, "mse")
            # The column named mse holds the one predicted.
            settings["target_mse"] = settings.pop("mse")
            if isinstance(settings.pop("delta", None), list):
                raise ValueError("[required_delta] finds delta, so [model] cannot sweep it")
        else:
            _require(tables, "model", "delta")
        if "simulate" in tables:
            settings.setdefault("n", 500)

        axes = {key: value for key, value in settings.items() if isinstance(value, list)}
        if (rows := math.prod(map(len, axes.values()))) > MOST_ROWS:
            raise ValueError(f"the lists cross to {rows:,} rows, and the limit is {MOST_ROWS:,}")
        return cls(task, axes, {key: settings[key] for key in settings if key not in axes})


def _check_layout(tables: Mapping[str, Any]) -> str:
    """Check the version and the name of every table and key, and return the task."""
    version = tables.get("version")
    if type(version) is int and version > VERSION:
        raise ValueError(f"version {version} needs a newer boxenet: this one reads {VERSION}")
    for name, table in tables.items():
        if name not in (*_TABLES, "version"):
            raise _unknown(name, "at the top level", (*_TABLES, "version"))
        if name == "version":
            continue
        if not isinstance(table, Mapping):
            raise ValueError(f"{name} must be one table, under the heading [{name}]")
        for key in table:
            if key not in _TABLES[name]:
                raise _unknown(key, f"in [{name}]", _TABLES[name])
    if type(version) is not int or version != VERSION:
        found = "" if version is None else f", not {version!r}"
        raise ValueError(f"the first line must say version = {VERSION}{found}")
    tasks = [name for name in TASKS if name in tables]
    if len(tasks) != 1:
        raise ValueError("give exactly one of the tables [predict], [tune] and [required_delta]")
    return tasks[0]


def _unknown(key: str, place: str, known: Iterable[str]) -> ValueError:
    if homes := [f"[{name}]" for name, keys in _TABLES.items() if key in keys]:
        return ValueError(f"{key!r} is not taken {place}: it belongs in {' or '.join(homes)}")
    if key == "version":
        return ValueError(f"'version' is not taken {place}: it belongs above the first table")
    spelling = key.lower().replace("lambda", "l")
    nearest = difflib.get_close_matches(spelling, list(known), n=1, cutoff=0)[0]
    return ValueError(f"unknown key {key!r} {place}: the nearest is {nearest!r}")


def _require(tables: Mapping[str, Any], name: str, key: str) -> None:
    if key not in tables.get(name, {}):
        raise ValueError(f"[{name}] needs {key}")


def _setting(key: str, given: Any) -> Any:
    """A list for an axis, a tuple for a vector, and otherwise the one value."""
    if isinstance(given, np.ndarray):
        given = given.tolist()
    if key in RUN_KEYS:
        return _single(key, given)
    if isinstance(given, Mapping):
        given = _spaced(key, given)
    if not isinstance(given, list | tuple):
        return (_single(key, given),) if key in VECTOR_KEYS else _single(key, given)
    if not given:
        raise ValueError(f"{key} is an empty list")
    values = [_single(key, item) for item in given]
    return tuple(values) if key in VECTOR_KEYS else values


def _single(key: str, value: Any) -> Any:
    if key in WORD_KEYS:
        if not isinstance(value, str):
            raise ValueError(f"{key} must be a word in quotes, not {value!r}")
        return value.strip().lower()
    if key == "progress":
        if not isinstance(value, bool):
            raise ValueError(f"progress must be true or false, not {value!r}")
        return value
    if isinstance(value, bool) or not isinstance(value, int | float | np.number):
        hint = ": leave out the quotes" if isinstance(value, str) else ""
        raise ValueError(f"{key} must be a number, not {value!r:.40}{hint}")
    if key in WHOLE_KEYS:
        return whole(key, value, {"seed": 0, "n_jobs": -1}.get(key, 1))
    if value != value or (isinstance(value, int) and value.bit_length() > 1023):
        raise ValueError(f"{key} must be a number, not {value!r:.40}")
    return float(value)


def _spaced(key: str, table: Mapping[str, Any]) -> list[float]:
    """The values of ``{from = a, to = b, points = k}``, evenly spaced or with ``log = true``."""
    needed = ("from", "to", "points")
    for name in table:
        if name not in (*needed, "log"):
            raise _unknown(name, f"in the range of {key}", (*needed, "log"))
    log = table.get("log", False)
    if not table.keys() >= set(needed) or not isinstance(log, bool):
        raise ValueError(f"the range of {key} takes from, to and points, and log = true or false")
    points = whole(f"points of {key}", table["points"], 2)
    if points > MOST_ROWS:
        raise ValueError(f"{key} has {points:,} points, and the limit is {MOST_ROWS:,} rows")
    ends = [real(f"'{name}' of {key}", table[name], positive=log) for name in ("from", "to")]
    values = (np.geomspace if log else np.linspace)(ends[0], ends[1], points)
    # 0.1 to 0.5 in five points should pass through 0.3, and not 0.30000000000000004.
    return [round(v) if key in WHOLE_KEYS else float(f"{v:.14g}") for v in values.tolist()]
