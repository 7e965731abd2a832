"""Many right-hand sides, stacks, and complex problems."""

import numpy as np
import pytest
import scipy.optimize
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

import boxenet as be
from solvers.reference import Problem, random_problem, regression

seeds, methods = st.integers(0, 10**6), st.sampled_from(["cd", "admm"])


def member(batch, x, k):
    return be.Solution(x, batch.objective[k], batch.gap[k], batch.converged[k], batch.n_iter[k])


@given(
    seeds,
    methods,
    st.sampled_from([1, 2, 37]),
    st.sampled_from([np.asarray, np.asfortranarray, sp.csr_array]),
)
def test_many_right_hand_sides(seed, method, count, layout):
    problem = random_problem(seed)
    Y = problem.y[:, None] + np.random.default_rng(seed).standard_normal((len(problem.y), count))
    s = be.solve(layout(problem.A), Y, method=method, **problem.keywords)
    assert s.x.shape == (problem.A.shape[1], count) and s.converged.shape == (count,)
    for k in {0, count - 1}:
        Problem(problem.A, Y[:, k], problem.keywords).check(member(s, s.x[:, k], k))


@pytest.mark.parametrize("kind", [np.float64, np.float32])
def test_many_right_hand_sides_on_a_wide_matrix(kind):
    A, y, top = regression(50, 3000, 5)
    A, Y = A.astype(kind), np.outer(y, np.linspace(-2, 2, 21))
    s = be.solve(A, Y, l1=0.1 * top, upper=0.5)
    for x, side in zip(s.x.T, Y.T, strict=True):
        problem = Problem(A.astype(float), side, {"l1": 0.1 * top, "upper": 0.5})
        assert problem.optimality_error(x) < 1e-7 if side.any() else not x.any()


@given(seeds, methods, st.sampled_from([1, 40]), st.booleans())
def test_stacks(seed, method, count, transposed):
    problem, rng = random_problem(seed), np.random.default_rng(seed)
    A = problem.A + rng.standard_normal((count, *problem.A.shape))
    y = problem.y + rng.standard_normal((count, len(problem.y)))
    stack = A.swapaxes(1, 2).copy().swapaxes(1, 2) if transposed else A
    s = be.solve(stack, y, method=method, **problem.keywords)
    assert s.x.shape == (count, A.shape[2])
    for k in {0, count - 1}:
        Problem(A[k], y[k], problem.keywords).check(member(s, s.x[k], k))


@pytest.mark.parametrize("n", [1, 7, 16, 33, 48, 64])
def test_detection_matches_bounded_least_squares(n):
    rng = np.random.default_rng(n)
    A = rng.standard_normal((43, 2 * n, n))
    y = np.einsum("kmn,kn->km", A, rng.choice([-1.0, 1.0], (43, n))) + 2 * rng.standard_normal(
        (43, 2 * n)
    )
    exact = [
        scipy.optimize.lsq_linear(a, b, (-1, 1), "bvls", 1e-14).x for a, b in zip(A, y, strict=True)
    ]
    assert be.solve(A, y, lower=-1, upper=1).x == pytest.approx(np.array(exact), abs=1e-6)


def test_warm_starts_for_a_batch():
    A, y, top = regression(30, 20, 4)
    Y = np.outer(y, [1, 1, -2])
    x = be.solve(A, Y, l1=0.1 * top, tol=1e-12).x
    assert not be.solve(A, Y, l1=0.1 * top, x0=x).n_iter.any()
    assert list(be.solve(A, Y, l1=0.1 * top, x0=x[:, 0]).n_iter > 0) == [False, False, True]


def test_one_warning_counts_the_unfinished():
    A, y, top = regression(60, 90, 20)
    with pytest.warns(be.ConvergenceWarning, match="2 of 3 problems") as caught:
        s = be.solve(A, np.outer(y, [1, 0, 2]), l1=0.01 * top, max_iter=1)
    assert len(caught) == 1 and list(s.converged) == [False, True, False]


def complex_normal(rng, *shape):
    return rng.standard_normal(shape) + 1j * rng.standard_normal(shape)


@pytest.mark.parametrize("layout", [np.asarray, sp.csr_array])
def test_complex_least_squares(layout):
    rng = np.random.default_rng(0)
    A, Y = complex_normal(rng, 9, 4), complex_normal(rng, 9, 3)
    exact = np.linalg.lstsq(A, Y, rcond=None)[0]
    assert be.to_complex(be.solve(*be.to_real(layout(A), Y[:, 0])).x) == pytest.approx(exact[:, 0])
    assert be.to_complex(be.solve(*be.to_real(layout(A), Y)).x, axis=0) == pytest.approx(exact)


def test_complex_stacks_and_real_signals():
    rng = np.random.default_rng(0)
    A, x = complex_normal(rng, 5, 4, 4), complex_normal(rng, 5, 4)
    assert be.to_complex(
        be.solve(*be.to_real(A, np.einsum("kmn,kn->km", A, x))).x, axis=1
    ) == pytest.approx(x, abs=1e-5)
    wide, signal = complex_normal(rng, 3, 5), rng.standard_normal(5)
    assert be.solve(*be.to_real(wide, wide @ signal, real_signal=True)).x == pytest.approx(
        signal, abs=1e-5
    )


def test_ambiguous_complex_shapes_are_refused():
    with pytest.raises(ValueError, match="axis is required"):
        be.to_complex(np.ones((2, 2)))
    with pytest.raises(ValueError, match="even length"):
        be.to_complex(np.ones(3))
    with pytest.raises(ValueError, match="does not go with"):
        be.to_real(np.ones((3, 2)), np.ones(2))


def test_admm_stays_near_the_data_when_exact_fits_are_many():
    rng = np.random.default_rng(0)
    A, Y = rng.standard_normal((10, 80)), rng.standard_normal((10, 32))
    s = be.solve(A, Y, lower=0, method="admm")
    assert abs(s.x).max() < 100 and abs(Y - A @ s.x).max() < 1e-6
