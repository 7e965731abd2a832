"""Which rows each fold of a cross-validation fits, and which it holds out."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import KFold, check_cv

from boxenet.estimators.table import Indices, Table

_INNER_FOLDS = 5
_MOST_REUSED_FOLDS = 10


class Fold(NamedTuple):
    train: Indices
    test: Indices


def split(cv: Any, table: Table, groups: ArrayLike | None) -> list[Fold]:
    """The folds of any scikit-learn `cv` that have weight on both sides."""
    if groups is not None and (cv is None or isinstance(cv, int | np.integer)):
        raise ValueError(f"groups would be ignored by cv={cv}: use a splitter such as GroupKFold")
    everything = np.arange(len(table.y))
    usable = everything if table.weights is None else np.flatnonzero(table.weights)
    pairs = check_cv(cv).split(table.X, table.y, groups)
    folds = _within([Fold(everything[train], everything[test]) for train, test in pairs], usable)
    if not folds:
        raise ValueError("cv gives no fold with rows of non-zero weight both to fit and to test")
    return folds


def inner_folds(folds: list[Fold], rows: Indices | None) -> list[Fold]:
    """Folds of the training set `rows`. The outer ones are reused, to keep their groups apart."""
    if rows is None:
        return folds
    inner = _within(folds, rows)[:: -(-len(folds) // _MOST_REUSED_FOLDS)]
    if len(inner) > 1 and 2 * sum(len(fold.test) for fold in inner) > len(rows):
        return inner
    pairs = KFold(min(_INNER_FOLDS, max(len(rows), 2))).split(rows)
    return [Fold(rows[train], rows[test]) for train, test in pairs]


def _within(folds: list[Fold], rows: Indices) -> list[Fold]:
    kept = (Fold(*(side[np.isin(side, rows, kind="table")] for side in fold)) for fold in folds)
    return [fold for fold in kept if fold.train.size and fold.test.size]
