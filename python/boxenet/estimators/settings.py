"""What all the fits of one estimator share, with column names resolved to positions."""

import difflib
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from boxenet._checks import Floats, reals

type PerColumn = ArrayLike | Mapping[Any, float] | None


@dataclass(frozen=True)
class Settings:
    """The box and each weight are one number, or one per column."""

    lower: Floats | float = -np.inf
    upper: Floats | float = np.inf
    l1_weights: Floats | float = 1.0
    l2_weights: Floats | float = 1.0
    total: float | None = None
    fit_intercept: bool = True
    standardize: bool = False
    tol: float = 1e-8
    max_iter: int | None = None
    n_jobs: int | None = None


def per_column(
    name: str, value: Any, default: float, labels: Sequence[Hashable], least: float = -np.inf
) -> Floats | float:
    """A number, a sequence, or a dict or Series by column label, as an array in column order."""
    if value is None:
        return default
    if hasattr(value, "keys"):
        given = dict(value)
        positional = not isinstance(value, Mapping) and list(given) == list(range(len(labels)))
        if not positional or set(given) == set(labels):
            _refuse_unknown(name, given, labels)
            value = [given.get(label, default) for label in labels]
    array = reals(name, value, least, infinite=True)
    if array.ndim and array.shape != (len(labels),):
        raise ValueError(f"{name} has shape {array.shape}, but X has {len(labels)} columns")
    return array if array.ndim else float(array)


def _refuse_unknown(name: str, given: Mapping[Any, float], labels: Sequence[Hashable]) -> None:
    known = set(labels)
    for key in given:
        if key in known:
            continue
        if isinstance(labels, range):
            hint = (
                f": X has no column names, so use positions from 0 to {len(labels) - 1} or pass a "
                "data frame (in a Pipeline, call set_output(transform='pandas'))"
            )
        else:
            close = difflib.get_close_matches(str(key), [str(label) for label in labels], n=1)
            hint = f": did you mean {close[0]!r}?" if close else ""
        raise ValueError(f"{name} names {key!r}, which is not a column of X{hint}")


def flag(name: str, value: Any) -> bool:
    """True or False, and nothing that merely converts to one."""
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}")
    return bool(value)
