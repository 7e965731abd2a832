"""How often each penalty finds exactly the true variables of a small regression."""

import numpy as np

from boxenet._checks import whole
from boxenet.estimators import ReweightedLasso

COEFFICIENTS = np.array([3, 1.5, 0, 0, 2, 0, 0, 0])
CORRELATION = 0.5
ROWS_AND_NOISE = ((60, 1.0), (100, 3.0), (200, 3.0), (1000, 3.0))
PENALTIES = {
    # With so large a gamma, the slope is alpha to the last digit.
    "lasso": ("log", 1e20),
    "adaptive": ("adaptive", None),
    "scad": ("scad", None),
    "exponential": ("exponential", 0.5),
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
    model = ReweightedLasso(fit_intercept=False, standardize=False, alphas=200, n_jobs=1)
    table = []
    for m, sigma in ROWS_AND_NOISE:
        rng, found = np.random.default_rng([seed, m]), np.zeros(len(PENALTIES))
        for _ in range(runs):
            X = rng.standard_normal((m, len(places))) @ mixing
            y = X @ COEFFICIENTS + sigma * rng.standard_normal(m)
            coefs = model.compare(X, y, list(PENALTIES.values()))
            found += ((coefs != 0) == (COEFFICIENTS != 0)).all(axis=1)
        shares = dict(zip(PENALTIES, (found / runs).tolist(), strict=True))
        table.append({"m": m, "sigma": sigma} | shares)
    return table
