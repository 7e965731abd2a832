"""What a study file asks for, once it has been checked."""

import math
import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from boxenet.studies.keys import RUN_KEYS, VECTOR_KEYS, check_layout
from boxenet.studies.values import count, setting

MOST_ROWS = 1_000_000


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
            key: _exact(values)[place]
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
        task = check_layout(tables)
        _check_size(tables, task)
        settings: dict[str, Any] = {}
        for name in ("model", task, "simulate"):
            for key, given in tables.get(name, {}).items():
                value = setting(key, given)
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
        return cls(task, axes, {key: settings[key] for key in settings if key not in axes})


def _exact(values: list[Any]) -> NDArray[Any]:
    """NumPy would round a list of seeds to doubles if one were past the signed integers."""
    long = isinstance(values[0], int) and max(values) >= 2**63
    return np.array(values, dtype=object if long else None)


def _check_size(tables: Mapping[str, Any], task: str) -> None:
    counts: dict[str, int] = {}
    for name in ("model", task, "simulate"):
        for key, given in tables.get(name, {}).items():
            counts[key] = max(count(key, given), counts.get(key, 0))
    for key, points in counts.items():
        if points > MOST_ROWS:
            raise ValueError(f"{key} has {points:,} points, and the limit is {MOST_ROWS:,}")
    rows = math.prod(points for key, points in counts.items() if key not in VECTOR_KEYS)
    if rows > MOST_ROWS:
        raise ValueError(f"the lists cross to {rows:,} rows, and the limit is {MOST_ROWS:,}")


def _require(tables: Mapping[str, Any], name: str, key: str) -> None:
    if key not in tables.get(name, {}):
        raise ValueError(f"[{name}] needs {key}")
