"""A sparse pass skips the columns that a bound proves idle. NumPy's gap reads them all."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import boxenet as be
from boxenet.solvers import Centred
from solvers.reference import check_gap, duality_gap


def scattered(rng, shape, per_column):
    A = sp.csc_array(rng.standard_normal(shape) * (rng.random(shape) < per_column / shape[0]))
    return A, A[:, :20] @ rng.standard_normal(20) + 0.3 * rng.standard_normal(shape[0])


@settings(max_examples=40)
@given(
    seed=st.integers(0, 2**32 - 1),
    shape=st.sampled_from([(2000, 300), (300, 1000)]),
    per_column=st.sampled_from([4, 80]),
    centred=st.booleans(),
    ridge=st.sampled_from([0, 0.05]),
    box=st.sampled_from([(-np.inf, np.inf), (0, 1), (0.01, 1)]),
)
def test_each_point_of_a_path_is_certified(seed, shape, per_column, centred, ridge, box):
    A, y = scattered(np.random.default_rng(seed), shape, per_column)
    dense = A.toarray()
    if centred:
        A, dense, y = Centred(A, np.ones(shape[0])), dense - dense.mean(axis=0), y - y.mean()
    l1 = 2 * abs(dense.T @ y).max() * np.geomspace(1, 0.01, 40)
    path = be.path(A, y, l1=l1, l2=ridge * l1, lower=box[0], upper=box[1])
    assert path.converged.all()
    for k, x in enumerate(path.x):
        gap, objective = duality_gap(dense, y, x, l1[k], ridge * l1[k], *box)
        assert gap <= path.gap[k] + 1e-11
        assert path.objective[k] == pytest.approx(objective, rel=1e-11)


@pytest.mark.parametrize("mean", [1e2, 1e4])
def test_a_centred_column_that_is_mostly_its_mean(mean):
    rng = np.random.default_rng(0)
    A, y = scattered(rng, (800, 300), 10)
    spread = rng.standard_normal(800)
    A, y = sp.hstack([A, mean + spread[:, None]], format="csc"), y + spread
    dense = A.toarray() - A.toarray().mean(axis=0)
    terms = dict(l1=0.5, l2=0.02, lower=-np.inf, upper=np.inf)
    y -= y.mean()
    check_gap(dense, y, be.solve(Centred(A, np.ones(800)), y, **terms), **terms)


def test_a_default_path_starts_from_exact_correlations():
    """Its first l1 is read from the residual of the unpenalised coefficients."""
    A, y = scattered(np.random.default_rng(3), (2000, 300), 30)
    free = np.arange(300) % 100 == 99
    kept = A[:, free].toarray()
    residual = y - kept @ np.linalg.lstsq(kept, y, rcond=None)[0]
    path = be.path(A, y, l1_weights=1.0 * ~free, points=2)
    assert path.l1[0] == pytest.approx(2 * abs(A.T @ residual).max(), rel=1e-6)


def test_the_smallest_columns_are_still_read():
    """Their norms are held as 0, which must not pass for a bound on their correlations."""
    for seed in range(50):
        A, y = scattered(np.random.default_rng(seed), (200, 300), 6)
        A = A * 3e-71
        l1 = 0.1 * abs(A.T @ y).max()
        check_gap(A, y, be.solve(A, y, l1=l1), l1=l1, l2=0, lower=-np.inf, upper=np.inf)


@settings(max_examples=40)
@given(
    seed=st.integers(0, 2**32 - 1),
    shape=st.sampled_from([(150, 2500), (700, 600), (2000, 260)]),
    factors=st.sampled_from([0, 4]),
    used=st.sampled_from([4, 80]),
    kind=st.sampled_from([np.ascontiguousarray, np.asfortranarray, np.float32]),
    box=st.sampled_from([(-np.inf, np.inf), (0, 0.5)]),
)
def test_each_point_of_a_dense_path_is_certified(seed, shape, factors, used, kind, box):
    """Most points read only part of the 16-bit copy, and some paths turn to AᵀA on their way."""
    rng = np.random.default_rng(seed)
    shared = rng.standard_normal((shape[0], factors)) @ rng.standard_normal((factors, shape[1]))
    given = kind(rng.standard_normal(shape) + shared)
    A = given.astype(float)
    y = A[:, :used] @ rng.random(used) + 0.3 * rng.standard_normal(shape[0])
    l1s = 2 * abs(A.T @ y).max() * np.geomspace(1, 0.01, 60)
    path = be.path(given, y, l1=l1s, l2=l1s / 20, lower=box[0], upper=box[1])
    for x, l1, gap in zip(path.x, l1s, path.gap, strict=True):
        assert duality_gap(A, y, x, l1, l1 / 20, *box)[0] <= gap + 1e-11 and gap <= 1e-8
