"""Results as text for a terminal."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from boxenet.studies.tables import jsonable

# A longer array is summarised. Files and --json hold all of it.
_SHOWN = 12


def print_result(fields: Mapping[str, Any], as_json: bool) -> None:
    """One JSON object, or a line for each field that applies."""
    if as_json:
        print(json.dumps(jsonable(fields), allow_nan=False))
        return
    lines = dict(_flattened(fields))
    width = max(map(len, lines))
    for name, value in lines.items():
        print(f"{name:{width}}  {_text(value, 8)}")


def print_table(columns: Mapping[str, Any], most: int | None = None) -> None:
    """Aligned columns, words to the left and numbers to the right, up to `most` rows."""
    aligned = []
    for name, values in columns.items():
        cells = [name, *(_text(value, 4) for value in values[:most])]
        width = max(map(len, cells))
        pad = str.ljust if isinstance(values[0], str) else str.rjust
        aligned.append([pad(cell, width) for cell in cells])
    for row in zip(*aligned, strict=True):
        print("  ".join(row).rstrip())
    if hidden := len(next(iter(columns.values()))) + 1 - len(aligned[0]):
        print(f"... and {hidden} more rows")


def _flattened(fields: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in fields.items():
        if isinstance(value, Mapping):
            yield from _flattened(value)
        elif value is not None:
            yield name, value


def _text(value: Any, digits: int) -> str:
    array = np.asarray(value)
    if array.ndim == 0:
        item = array.item()
        if isinstance(item, bool):
            return "yes" if item else "no"
        if item != item:
            return "-"
        return f"{item:.{digits}g}" if isinstance(item, float) else str(item)
    if array.ndim == 1 and array.size <= _SHOWN:
        return " ".join(_text(item, digits) for item in array)
    shape = " x ".join(map(str, array.shape))
    if array.dtype == bool:
        return f"{array.sum()} of {array.size}"
    low, high = _text(array.min(), digits), _text(array.max(), digits)
    return f"{shape} values from {low} to {high}, {np.count_nonzero(array)} non-zero"
