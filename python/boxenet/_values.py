"""Equality for frozen dataclasses whose fields may be arrays."""

from dataclasses import fields
from typing import Any

import numpy as np


class Value:
    """Equal when all fields are, with NaN equal to NaN. Declare a subclass with ``eq=False``."""

    def __eq__(self, other: object) -> bool:
        if type(other) is not type(self):
            return NotImplemented
        return all(map(_same, _contents(self), _contents(other), strict=True))

    def __hash__(self) -> int:
        return hash(tuple(map(_outline, _contents(self))))


def _contents(value: Any) -> list[Any]:
    return [getattr(value, field.name) for field in fields(value)]


def _same(a: Any, b: Any) -> bool:
    if isinstance(a, float | np.ndarray) and isinstance(b, float | np.ndarray):
        return np.array_equal(a, b, equal_nan=True)
    return type(a) is type(b) and a == b


def _outline(item: Any) -> Any:
    return np.shape(item) if isinstance(item, float | np.ndarray) else item
