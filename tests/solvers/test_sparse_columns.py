"""Sparse columns in each form that the solver holds them, against a gap written in NumPy."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse.linalg import LinearOperator, spsolve

import boxenet as be
from boxenet.solvers import Centred
from solvers.reference import check_gap, duality_gap

# The rows of one column, out of m.
ROWS = {
    "short": lambda rng, m: rng.permutation(m)[: rng.poisson(5)],
    "long": lambda rng, m: rng.permutation(m)[: rng.integers(60, 120)],
    "runs": lambda rng, m: (rng.integers(m) + np.arange(rng.integers(20))) % m,
    "repeated": lambda rng, m: (rng.integers(m) + np.arange(rng.integers(30)) // 2) % m,
    "uneven": lambda rng, m: rng.permutation(m)[: rng.zipf(1.5) - 1],
    "some full": lambda rng, m: rng.permutation(m)[: m if rng.random() < 0.2 else 5],
    "full in number": lambda rng, m: rng.integers(m, size=m if rng.random() < 0.2 else 5),
}


def sparse_matrix(rng, kind, shape, ordered):
    rows = [ROWS[kind](rng, shape[0]) for _ in range(shape[1])]
    starts = np.cumsum([0, *map(len, rows)])
    rows = np.concatenate(list(map(np.sort, rows)) if ordered else rows)
    return sp.csc_array((rng.standard_normal(len(rows)), rows, starts), shape)


@settings(max_examples=150)
@given(
    seed=st.integers(0, 2**32 - 1),
    kind=st.sampled_from(list(ROWS)),
    shape=st.sampled_from([(601, 130), (402, 900), (1003, 777), (400, 401)]),
    ordered=st.booleans(),
    centred=st.booleans(),
    fraction=st.sampled_from([0.3, 0.03, 0.003]),
    ridge=st.sampled_from([0, 0.05, 5]),
    box=st.sampled_from([(-np.inf, np.inf), (-0.5, 0.5), (0, 1), (0.01, 1)]),
)
def test_the_gap_holds_on_any_columns(seed, kind, shape, ordered, centred, fraction, ridge, box):
    rng = np.random.default_rng(seed)
    A = sparse_matrix(rng, kind, shape, ordered)
    dense = A.toarray()
    if centred:
        A, dense = Centred(A, np.ones(shape[0])), dense - dense.mean(axis=0)
    y = dense[:, :40].sum(axis=1) + 0.2 * rng.standard_normal(shape[0])
    l1 = fraction * 2 * abs(dense.T @ y).max()
    terms = dict(l1=l1, l2=ridge * l1, lower=box[0], upper=box[1])
    check_gap(dense, y, be.solve(A, y, **terms), **terms)


@pytest.mark.parametrize("place", [0, 137, 299])
def test_one_duplicate_among_ordered_columns_is_summed(place):
    """Left out of the column's norm, it would make each step on that column too long."""
    counts = np.where(np.arange(300) == place, 6, 1)
    rows, starts = np.repeat(np.arange(300), counts), np.r_[0, counts.cumsum()]
    A = sp.csc_array((np.ones(len(rows)), rows, starts))
    solution = be.solve(A, 3.0 * counts, l1=1)
    np.testing.assert_allclose(solution.x, 3 - 0.5 / counts**2, rtol=1e-12)


@pytest.mark.parametrize("levels", [1, 3])
def test_equally_eager_columns_all_get_their_turn(levels):
    y = 2.0 + np.arange(5000) % levels
    np.testing.assert_allclose(be.solve(sp.eye(5000), y, l1=2).x, y - 1, rtol=1e-12)


def blurred_spikes(rng, n, width):
    offsets = np.arange(-4 * width, 4 * width + 1)
    A = sp.diags(np.exp(-0.5 * (offsets / width) ** 2), offsets, shape=(n, n)).tocsc()
    x = rng.random(n) * (rng.random(n) < 0.04)
    return A, A @ x + 0.01 * rng.standard_normal(n), x


@pytest.mark.parametrize("form", ["plain", "shuffled", "with ones", "centred"])
@pytest.mark.parametrize("box", [(-np.inf, np.inf), (0, 0.3)])
def test_a_long_deconvolution_takes_few_iterations(form, box):
    """Sweeps alone take over 10,000, and too many coefficients are in play to pivot."""
    rng = np.random.default_rng(0)
    A, y, _ = blurred_spikes(rng, 30000, 2)
    if form == "shuffled":
        A = A[:, rng.permutation(30000)]
    if form == "with ones":
        A, y = sp.hstack([np.ones((30000, 1)), A], format="csc"), y + 0.1
    given = A
    if form == "centred":
        given, y, plain = Centred(A, np.ones(30000)), y - y.mean(), A
        A = LinearOperator(
            A.shape, lambda x: plain @ x - (plain @ x).mean(), lambda r: plain.T @ (r - r.mean())
        )
    terms = dict(l1=0.02, l2=0, lower=box[0], upper=box[1])
    solution = be.solve(given, y, max_iter=1500, **terms)
    assert solution.converged and duality_gap(A, y, solution.x, **terms)[0] <= 1e-8


@pytest.mark.parametrize("share", [0.9, 1, 1.05])
def test_a_long_deconvolution_under_a_total(share):
    A, y, x = blurred_spikes(np.random.default_rng(1), 20000, 2)
    total = share * x.sum()
    solution = be.solve(A, y, lower=0, total=total, max_iter=4000)
    assert solution.converged and solution.x.min() >= 0
    assert solution.x.sum() == pytest.approx(total, rel=1e-13)
    # At the optimum, every coefficient in use has the largest correlation.
    correlation = A.T @ (y - A @ solution.x)
    assert correlation[solution.x > 0].min() > correlation.max() - 1e-9


@pytest.mark.parametrize("seed", range(3))
def test_an_unpenalised_blur_leaves_its_total_to_empty_columns(seed):
    rng = np.random.default_rng(seed)
    A, y, x = blurred_spikes(rng, 2000, 1)
    used = rng.random(2000) > 0.2
    solution = be.solve(A @ sp.diags(1.0 * used), y, total=x.sum())
    kept = A[:, used].tocsc()
    assert solution.converged
    np.testing.assert_allclose(solution.x[used], spsolve(kept.T @ kept, kept.T @ y), atol=1e-7)


@pytest.mark.parametrize("change", ["none", "a value", "a row"])
def test_columns_that_are_nearly_shifts_of_each_other_stay_distinct(change):
    rng = np.random.default_rng(2)
    A = sp.diags(0.8 ** np.arange(19), -np.arange(19), shape=(1030, 1000)).tocsc()
    last_entries = A.indptr[rng.integers(1, 1001, size=100)] - 1
    if change == "a value":
        A.data[last_entries] = 2
    if change == "a row":
        A.indices[last_entries] += 5
    y = A @ rng.standard_normal(1000)
    terms = dict(l1=1, l2=0.05, lower=-1, upper=1)
    check_gap(A, y, be.solve(A, y, **terms), **terms)
