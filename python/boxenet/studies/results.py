"""What a study found, and its versioned file."""

import json
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from boxenet._files import atomic_write
from boxenet.simulation.results import METRICS
from boxenet.studies.keys import WORD_KEYS
from boxenet.studies.study import Study
from boxenet.studies.tables import jsonable, write_csv

VERSION = 1


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """A study's table. ``results[name]`` is a column, shaped like the study's axes.

    Attributes
    ----------
    study : Study
    found : dict
        The computed columns, with an entry for each row. NaN marks a row with no answer.
    """

    study: Study
    found: dict[str, NDArray[np.float64]]

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.columns[name].reshape(self.study.shape)

    def __repr__(self) -> str:
        return f"Results(axes={list(self.study.axes)}, found={list(self.found)})"

    @cached_property
    def columns(self) -> dict[str, NDArray[Any]]:
        """The whole table: the settings of each row, and then what was found there."""
        return self.study.columns() | self.found

    def summary(self) -> dict[str, NDArray[Any]]:
        """The columns that fit a terminal: the axes, what was searched for, and the errors."""
        chief = ["delta", "l1", "l2", *METRICS, "sim_mse", "sim_mse_stderr", "sim_symbol_error"]
        columns, shown = self.columns, [name for name in chief if name in self.found]
        return {name: columns[name] for name in [*self.study.axes, *shown]}

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Write `columns`, with a row for each combination of settings."""
        write_csv(path, self.columns)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the JSON file that `load` reads, in this release and all later ones."""
        record = {
            "format": "boxenet-results",
            "version": VERSION,
            "task": self.study.task,
            "axes": {key: _stored(values) for key, values in self.study.axes.items()},
            "fixed": {key: _stored(value) for key, value in self.study.fixed.items()},
            "found": jsonable(self.found),
        }
        with atomic_write(path) as file:
            file.write(json.dumps(record, allow_nan=False).encode() + b"\n")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read what `save` or ``boxenet run`` wrote."""
        try:
            record = json.loads(Path(path).read_bytes())
            if record["format"] != "boxenet-results":
                raise KeyError("format")
            if (version := record["version"]) == VERSION:
                axes = {key: list(_restored(key, v)) for key, v in record["axes"].items()}
                fixed = {key: _restored(key, v) for key, v in record["fixed"].items()}
                study = Study(record["task"], axes, fixed)
                found = {
                    name: np.array(column, dtype=float).reshape(study.rows)
                    for name, column in record["found"].items()
                }
                return cls(study, found)
        except ValueError, KeyError, TypeError, AttributeError:
            raise ValueError(f"{path} is not a whole results file of boxenet") from None
        raise ValueError(f"{path} has version {version}, which needs a newer boxenet")


def _stored(value: Any) -> Any:
    """JSON has no infinity, so an open bound is stored as text."""
    if isinstance(value, list | tuple):
        return [_stored(item) for item in value]
    return str(value) if isinstance(value, float) and np.isinf(value) else value


def _restored(key: str, value: Any) -> Any:
    if isinstance(value, list):
        return tuple(_restored(key, item) for item in value)
    return float(value) if isinstance(value, str) and key not in WORD_KEYS else value
