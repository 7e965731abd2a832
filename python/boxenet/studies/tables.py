"""Columns of results as CSV and as JSON."""

import csv
import io
import math
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from boxenet._files import atomic_write


def jsonable(value: Any) -> Any:
    """`value` in JSON's types, with None for a number that is not finite."""
    if isinstance(value, Mapping):
        return {key: jsonable(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        # A masked entry becomes None in a list.
        return (np.ma.masked_invalid(value) if value.dtype.kind == "f" else value).tolist()
    return None if isinstance(value, float) and not math.isfinite(value) else value


def write_csv(path: str | os.PathLike[str], columns: Mapping[str, Any]) -> None:
    """Write every digit of every number. A missing value is an empty cell."""
    arrays = [np.asarray(column) for column in columns.values()]
    cells = [np.ma.masked_where(array != array, array).tolist() for array in arrays]
    with atomic_write(path) as file:
        text = io.TextIOWrapper(file, encoding="utf-8", newline="")
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(columns)
        writer.writerows(zip(*cells, strict=True))
        text.detach()
