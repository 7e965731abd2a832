"""The error of a path of fits on the rows that each fold holds out.

Every fold is centred and standardised from its own training rows. Errors have the shape
(paths, points, folds).
"""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import repeat
from typing import Any

import numpy as np
import scipy.sparse as sp

from boxenet._checks import Floats
from boxenet._machine import require_memory, thread_count
from boxenet.estimators.folds import Fold
from boxenet.estimators.moments import Condensed, Moments
from boxenet.estimators.regression import Regression
from boxenet.estimators.settings import Settings
from boxenet.estimators.table import Indices, Table

# Below this many entries a fold is mostly Python, which neither threads nor moments speed up.
_LARGE = 20_000
# Moments pay from about two rows to a column, unless there are few points to share their cost.
_ROWS_PER_COLUMN, _COLUMNS_PER_POINT = 2, 50


type Paths = Sequence[tuple[Floats, float]]


class RowFolds:
    """Cross-validation that fits each fold from its rows."""

    def __init__(self, table: Table, settings: Settings, folds: Sequence[Fold]) -> None:
        self.table, self.settings, self.folds = table, settings, folds

    def whole(self) -> Regression:
        """The regression on every row."""
        return Regression(self.table, self.settings)

    def path_errors(self, paths: Paths) -> Floats:
        """Errors of the elastic net along each path of (alphas, l1_ratio)."""
        return self.errors(lambda part: (part.path(*each) for each in paths))

    def errors(self, fit: Callable[[Regression], Iterable[Floats]]) -> Floats:
        """Errors of the paths of coefficients that `fit` gives for each training set."""

        def score(fold: Fold, settings: Settings) -> list[Floats]:
            part, errors = self._sides(fold, settings)
            return [errors(coefs, part.intercept(coefs)) for coefs in fit(part)]

        return np.stack(self._in_threads(score, self.folds), axis=-1)

    def _sides(self, fold: Fold, settings: Settings) -> tuple[Regression, Callable[..., Floats]]:
        """The fold's training set, and the function that scores fits on its other rows."""
        part = Regression(self.table, settings, fold.train)
        return part, partial(self.table.mean_squared_errors, fold.test)

    def _in_threads(self, job: Callable[[Any, Settings], Any], items: Sequence[Any]) -> list[Any]:
        """`job` for each item, with settings that leave it its share of the cores."""
        cores = thread_count(self.settings.n_jobs)
        workers = min(cores, len(items)) if self.table.X.size >= _LARGE else 1
        settings = replace(self.settings, n_jobs=cores // workers)
        if workers == 1:
            return [job(item, settings) for item in items]
        pool = ThreadPoolExecutor(workers)
        try:
            return list(pool.map(job, items, repeat(settings)))
        finally:
            # Not waiting lets Ctrl-C through at once.
            pool.shutdown(wait=False, cancel_futures=True)


class MomentFolds(RowFolds):
    """Reads a tall X once, cell by cell. A fold is a union of cells, however many its rows."""

    def __init__(
        self, table: Table, settings: Settings, folds: Sequence[Fold], cells: Indices
    ) -> None:
        super().__init__(table, settings, folds)
        self.cells = cells
        members = [np.flatnonzero(cells == cell) for cell in range(cells.max() + 1)]
        self.moments = self._in_threads(lambda rows, _: Moments.of(table, rows), members)

    def whole(self) -> Regression:
        unused = self.table.counted(np.flatnonzero(self.cells < 0))
        rest = [Moments.of(self.table, unused)] if unused is not None and unused.size else []
        return Condensed(Moments.pooled(self.moments + rest), self.settings)

    def _sides(self, fold: Fold, settings: Settings) -> tuple[Regression, Callable[..., Floats]]:
        train, test = (
            Moments.pooled([self.moments[k] for k in np.flatnonzero(np.bincount(self.cells[side]))])
            for side in fold
        )
        return Condensed(train, settings), test.mean_squared_errors


def validation(table: Table, settings: Settings, folds: Sequence[Fold], points: int) -> RowFolds:
    """The faster way to try `points` penalties on each fold."""
    m, n = table.X.shape
    tall = m >= _ROWS_PER_COLUMN * n and n <= _COLUMNS_PER_POINT * points
    if tall and not sp.issparse(table.X) and m * n >= _LARGE:
        # The cells' moments may take twice the memory of X.
        cells = _cells(folds, m, most=min(2 * m // n, 4 * len(folds)))
        if cells is not None:
            require_memory(8 * n * n * (cells.max() + 6), "the moments of the folds")
            return MomentFolds(table, settings, folds, cells)
    return RowFolds(table, settings, folds)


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
