"""The error of a path of fits on the rows that each fold holds out.

Every fold is centred and standardised from its own training rows. Errors have the shape
(paths, points, folds).
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from boxenet._checks import Floats
from boxenet._machine import thread_count
from boxenet.estimators.folds import Fold
from boxenet.estimators.moments import Moments
from boxenet.estimators.regression import Regression
from boxenet.estimators.settings import Settings
from boxenet.estimators.table import Indices, Table

# Below this many entries a fold is mostly Python, which neither threads nor moments speed up.
_LARGE = 20_000
# Moments pay from about two rows to a column, unless there are few points to share their cost.
_ROWS_PER_COLUMN, _COLUMNS_PER_POINT = 2, 50


def path_errors(
    whole: Regression, folds: Sequence[Fold], paths: Sequence[tuple[Floats, float]]
) -> Floats:
    """Errors of the elastic net along each path of (alphas, l1_ratio)."""

    def fit(part: Regression) -> Iterator[Floats]:
        return (part.path(*each) for each in paths)

    X, m, n = whole.table.X, len(whole.y), whole.n
    points = sum(len(alphas) for alphas, _ in paths)
    tall = m >= _ROWS_PER_COLUMN * n and n <= _COLUMNS_PER_POINT * points
    if tall and not sp.issparse(X) and X.size >= _LARGE:
        # The cells' moments may take twice the memory of X.
        cells = _cells(folds, len(X), most=min(2 * m // n, 4 * len(folds)))
        if cells is not None:
            return _errors_from_moments(whole, folds, fit, cells)
    return held_out_errors(whole, folds, fit)


def held_out_errors(
    whole: Regression, folds: Sequence[Fold], fit: Callable[[Regression], Iterable[Floats]]
) -> Floats:
    """Errors of the paths of coefficients that `fit` gives for each training set."""
    table = whole.table
    with _threads(table, whole.settings, len(folds)) as (each, settings):

        def score(fold: Fold) -> list[Floats]:
            part = Regression(table, settings, fold.train)
            return [table.mean_squared_errors(fold.test, x, part.intercept(x)) for x in fit(part)]

        return np.stack(list(each(score, folds)), axis=-1)


def _errors_from_moments(
    whole: Regression,
    folds: Sequence[Fold],
    fit: Callable[[Regression], Iterable[Floats]],
    cells: Indices,
) -> Floats:
    """Read a tall X once, cell by cell. A fold is a union of cells, whatever its number of rows."""
    with _threads(whole.table, whole.settings, len(folds)) as (each, settings):

        def read(cell: int) -> Moments:
            return Moments.of(whole.table, settings, np.flatnonzero(cells == cell))

        moments = list(each(read, range(cells.max() + 1)))

        def score(fold: Fold) -> list[Floats]:
            train, test = (
                Moments.pooled([moments[cell] for cell in np.flatnonzero(np.bincount(cells[side]))])
                for side in fold
            )
            return [
                test.mean_squared_errors(x, settings.fit_intercept * train.mean_residuals(x))
                for x in fit(train.regression(settings))
            ]

        return np.stack(list(each(score, folds)), axis=-1)


def _cells(folds: Sequence[Fold], m: int, most: int) -> Indices | None:
    """Number the sets of rows that no fold separates, with -1 for rows that none uses.

    None if there are more than `most`, or if a fold repeats a row, as the bootstrap does.
    """
    cells = np.zeros(m, np.intp)
    for fold in folds:
        train, test = (np.bincount(side, minlength=m) for side in fold)
        cells = 4 * cells + 2 * train + test
        present = np.bincount(cells) > 0
        present[0] = True
        cells = (present.cumsum() - 1)[cells]
        if cells.max() > most or max(train.max(), test.max()) > 1:
            return None
    return cells - 1


@contextmanager
def _threads(table: Table, settings: Settings, folds: int) -> Iterator[tuple[Any, Settings]]:
    """A `map` over the folds, and the settings that leave each its share of the cores."""
    cores = thread_count(settings.n_jobs)
    workers = min(cores, folds) if table.X.size >= _LARGE else 1
    pool = ThreadPoolExecutor(workers)
    try:
        yield pool.map if workers > 1 else map, replace(settings, n_jobs=cores // workers)
    finally:
        # Not waiting lets Ctrl-C through at once.
        pool.shutdown(wait=False, cancel_futures=True)
