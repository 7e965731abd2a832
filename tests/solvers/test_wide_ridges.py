"""Ridge-like problems with more free coefficients than rows, against closed forms and NumPy."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import boxenet as be
from boxenet.solvers import Centred
from solvers.reference import check_gap, duality_gap, regression


def scattered(seed, m, n, skew=0.0):
    """Positive entries, eight to a column on average, and y."""
    rng = np.random.default_rng(seed)
    weights = 1 / np.arange(5, n + 5) ** skew
    places = rng.integers(m, size=8 * n), rng.choice(n, 8 * n, p=weights / weights.sum())
    return sp.csc_array((1 + rng.random(8 * n), places), shape=(m, n)), rng.standard_normal(m)


@pytest.mark.parametrize("centred", [False, True])
@pytest.mark.parametrize("total", [None, 3.0])
def test_a_sparse_ridge_matches_its_closed_form(total, centred):
    A, y = scattered(0, 700, 3000)
    dense = A.toarray()
    if centred:
        A, dense, y = Centred(A, np.ones(700)), dense - dense.mean(axis=0), y - y.mean()
    # Under a total, x is its mean plus a ridge on the columns' differences from theirs.
    mean = np.full(3000, (total or 0) / 3000)
    B = dense - dense.mean(axis=1, keepdims=True) if total else dense
    exact = mean + B.T @ np.linalg.solve(B @ B.T + 0.01 * np.eye(700), y - dense @ mean)
    solution = be.solve(A, y, l2=0.01, total=total, max_iter=400)
    assert solution.converged
    np.testing.assert_allclose(solution.x, exact, atol=1e-5)


def test_a_faint_ridge_needs_few_steps_beyond_the_largest_factor():
    A, y = scattered(1, 6000, 20000)
    terms = dict(l1=1e-4, l2=0.01, lower=-np.inf, upper=np.inf)
    check_gap(A, y, be.solve(A, y, max_iter=400, **terms), **terms)


def test_gradient_steps_leave_iterations_for_a_factor():
    """Unequal rows slow conjugate gradients down, and the columns' norms do not show it."""
    A, y = scattered(3, 1000, 1600)
    A = sp.csc_array(sp.diags_array(np.geomspace(1, 10, 1000)) @ A)
    l2s = np.geomspace(10, 0.1, 10)
    path = be.path(A, y, l1=0, l2=l2s, max_iter=300)
    kernel = (A @ A.T).toarray()
    least = [l2 * y @ np.linalg.solve(kernel + l2 * np.eye(1000), y) for l2 in l2s]
    reached = np.sum((y - path.x @ A.T) ** 2, axis=1) + l2s * np.sum(path.x**2, axis=1)
    assert path.converged.all()
    np.testing.assert_allclose(reached, least, rtol=1e-8)


@settings(max_examples=40)
@given(
    seed=st.integers(0, 2**32 - 1),
    shape=st.sampled_from([(600, 1000), (500, 4000)]),
    skew=st.sampled_from([0, 0.7, 1]),
    l1=st.sampled_from([0, 1e-3, 0.03]),
    l2=st.sampled_from([0.01, 0.5]),
    box=st.sampled_from([(-np.inf, np.inf), (-0.1, 0.1), (-0.01, 1)]),
)
def test_the_gap_holds(seed, shape, skew, l1, l2, box):
    A, y = scattered(seed, *shape, skew)
    terms = dict(l1=l1, l2=l2, lower=box[0], upper=box[1])
    check_gap(A, y, be.solve(A, y, **terms), **terms)


@pytest.mark.parametrize("max_iter", range(20, 70, 7))
def test_a_solve_cut_short_keeps_to_its_limit(max_iter):
    A, y = scattered(2, 5100, 16000)
    terms = dict(l1=1e-3, l2=0.01, lower=-1, upper=1)
    with pytest.warns(be.ConvergenceWarning):
        solution = be.solve(A, y, max_iter=max_iter, tol=1e-13, **terms)
    assert solution.n_iter <= max_iter
    assert solution.objective == pytest.approx(duality_gap(A, y, solution.x, **terms)[1], rel=1e-10)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("fraction", [0.1, 0.03, 0.01])
@pytest.mark.parametrize("shape", [(131, 1203), (527, 1611), (1100, 1500)])
def test_a_strong_ridge_is_certified_truly_from_the_short_copy(shape, fraction, order):
    A, y, top = regression(*shape, 40)
    terms = dict(l1=fraction * top, l2=50 * fraction * top, lower=-np.inf, upper=np.inf)
    check_gap(A, y, be.solve(np.asarray(A, order=order), y, **terms), **terms)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("total", [None, 3.0])
@pytest.mark.parametrize("blur", [0, 0.05, 1])
def test_rows_of_a_transform_match_their_closed_form(blur, total, order):
    """Gradient steps suit orthogonal rows, and must give way to a factor as they are mixed."""
    rng = np.random.default_rng(0)
    A = np.cos(np.pi * np.outer(rng.choice(1500, 400, replace=False), np.arange(0.5, 1500)) / 1500)
    A = np.array(A + blur * rng.standard_normal((400, 400)) @ A / 20, order=order)
    y = rng.standard_normal(400)
    mean = np.full(1500, (total or 0) / 1500)
    B = A - A.mean(axis=1, keepdims=True) if total else A
    exact = mean + B.T @ np.linalg.solve(B @ B.T + 0.5 * np.eye(400), y - A @ mean)
    solution = be.solve(A, y, l2=0.5, total=total, tol=1e-12, max_iter=300)
    assert solution.converged
    np.testing.assert_allclose(solution.x, exact, atol=1e-6)
