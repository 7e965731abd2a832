"""Regression data for the estimators' tests."""

import numpy as np

THETA = np.array([3, 1.5, 0, 0, 2, 0, 0, 0])


def regression(m=60, n=8, seed=0, density=1.0):
    """Columns of unequal means and scales, and a y with an intercept."""
    rng = np.random.default_rng(seed)
    X = (rng.standard_normal((m, n)) + rng.uniform(-2, 2, n)) * rng.uniform(0.5, 3, n)
    X *= rng.random((m, n)) < density
    return X, X[:, :3] @ [2, -1, 0.5][:n] + 4 + rng.standard_normal(m)


def correlation(n):
    return 0.5 ** abs(np.arange(n)[:, None] - np.arange(n))


def selection(m, sigma=1.0, seed=0, n=8, theta=THETA):
    """Correlated columns, few of which matter."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((m, n)) @ np.linalg.cholesky(correlation(n)).T
    return X, X[:, : len(theta)] @ theta + sigma * rng.standard_normal(m)
