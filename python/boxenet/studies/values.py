"""What a study file gives for one key: a value, a list, or a range."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from boxenet._checks import real, whole
from boxenet.studies.keys import RUN_KEYS, VECTOR_KEYS, WHOLE_KEYS, WORD_KEYS, unknown


def count(key: str, given: Any) -> int:
    """How many values `given` has, without making them."""
    if isinstance(given, Mapping):
        return _points(key, given)
    return len(given) if isinstance(given, list | tuple) else int(np.size(given))


def setting(key: str, given: Any) -> Any:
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


def _points(key: str, table: Mapping[str, Any]) -> int:
    """Check a range's keys, and return its number of points."""
    needed = ("from", "to", "points")
    for name in table:
        if name not in (*needed, "log"):
            raise unknown(name, f"in the range of {key}", (*needed, "log"))
    if not table.keys() >= set(needed) or not isinstance(table.get("log", False), bool):
        raise ValueError(f"the range of {key} takes from, to and points, and log = true or false")
    return whole(f"points of {key}", table["points"], 2)


def _spaced(key: str, table: Mapping[str, Any]) -> list[float]:
    """The values of ``{from = a, to = b, points = k}``, evenly spaced or with ``log = true``."""
    points, log = _points(key, table), table.get("log", False)
    first, last = (real(f"'{end}' of {key}", table[end], positive=log) for end in ("from", "to"))
    values = np.geomspace(first, last, points) if log else np.linspace(first, last, points)
    # 0.1 to 0.5 in five points should pass through 0.3, and not 0.30000000000000004.
    return [round(v) if key in WHOLE_KEYS else float(f"{v:.14g}") for v in values.tolist()]
