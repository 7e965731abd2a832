"""How often each penalty finds exactly the true variables of a small regression."""

from collections.abc import Iterator

import numpy as np

from boxenet._checks import Floats, whole
from boxenet.estimators.concave import concave
from boxenet.estimators.first_estimate import first_estimate
from boxenet.estimators.folds import split
from boxenet.estimators.regression import Regression
from boxenet.estimators.settings import Settings
from boxenet.estimators.table import Table
from boxenet.estimators.tangent import Tangents

COEFFICIENTS = np.array([3, 1.5, 0, 0, 2, 0, 0, 0])
CORRELATION = 0.5
ROWS_AND_NOISE = ((60, 1.0), (100, 3.0), (200, 3.0), (1000, 3.0))
ALPHAS = 200
PENALTIES = {
    "lasso": concave(lambda t, alpha, gamma: alpha, None),
    "adaptive": concave("adaptive", None),
    "scad": concave("scad", None),
    "exponential": concave("exponential", 0.5),
}


def selection_table(runs: int = 400, seed: int = 0) -> list[dict[str, float]]:
    """The share of `runs` data sets in which each penalty, tuned by BIC, finds the exact support.

    Columns i and j have correlation 0.5^|i-j|, and the first estimate is least squares. The
    exponential penalty is a reconstruction, with gamma = 0.5.

    Returns
    -------
    list of dict
        One for each number of rows "m" and noise level "sigma", with the shares under "lasso",
        "adaptive", "scad" and "exponential".

    Examples
    --------
    >>> [row["m"] for row in selection_table(runs=1)]
    [60, 100, 200, 1000]
    """
    runs, seed = whole("runs", runs), whole("seed", seed, 0)
    places = np.arange(len(COEFFICIENTS))
    mixing = np.linalg.cholesky(CORRELATION ** np.abs(places[:, None] - places)).T
    table = []
    for m, sigma in ROWS_AND_NOISE:
        rng, found = np.random.default_rng([seed, m]), np.zeros(len(PENALTIES))
        for _ in range(runs):
            X = rng.standard_normal((m, len(places))) @ mixing
            y = X @ COEFFICIENTS + sigma * rng.standard_normal(m)
            found += [np.array_equal(coef != 0, COEFFICIENTS != 0) for coef in fits(X, y)]
        shares = dict(zip(PENALTIES, (found / runs).tolist(), strict=True))
        table.append({"m": m, "sigma": sigma} | shares)
    return table


def fits(X: Floats, y: Floats) -> Iterator[Floats]:
    """`ReweightedLasso`'s coefficients for each penalty, from one shared first estimate."""
    table = Table(X, y, None)
    problem = Regression(table, Settings(fit_intercept=False, n_jobs=1))
    first = first_estimate(problem, lambda: split(5, table, None))
    for penalty in PENALTIES.values():
        tangents = Tangents(problem, first, penalty, steps=1)
        coefs = tangents.path(tangents.grid(ALPHAS))
        yield coefs[tangents.bic(coefs).argmin()]
