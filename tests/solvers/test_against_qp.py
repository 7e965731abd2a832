"""Both methods against an interior-point solver, at every instruction level."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
import scipy.optimize
import scipy.sparse as sp
import scipy.sparse.linalg
from hypothesis import given, settings
from hypothesis import strategies as st

import boxenet as be
from boxenet import _native
from boxenet.solvers import Centred, Shifted
from solvers.reference import DESIGNS, Problem, random_problem, regression

METHODS = ["cd", "admm"]
SOLVE_ALL = """
import pickle, sys, boxenet as be
problems = pickle.load(sys.stdin.buffer)
answers = [[be.solve(A, y, method=m, **k) for m in ("cd", "admm")] for A, y, k in problems]
pickle.dump((be._native.level, answers), sys.stdout.buffer)
"""


@settings(max_examples=250)
@given(
    st.integers(0, 10**6), st.sampled_from([np.ascontiguousarray, np.asfortranarray, sp.csc_array])
)
def test_random_problems(seed, layout):
    problem = random_problem(seed)
    least = problem.objective(problem.minimiser())
    for method in METHODS:
        problem.check(
            be.solve(layout(problem.A), problem.y, method=method, **problem.keywords), least
        )


@pytest.fixture(scope="module")
def solved_problems():
    problems = [random_problem(seed) for seed in range(40)]
    # Large enough for 16-bit copies of the columns.
    problems += [random_problem(seed, (203, 251), design) for seed, design in enumerate(DESIGNS)]
    return [(problem, problem.objective(problem.minimiser())) for problem in problems]


@pytest.mark.parametrize("level", _native.levels)
def test_every_instruction_level(level, solved_problems):
    jobs = [
        (np.asarray(p.A, order="CF"[i % 2]), p.y, p.keywords)
        for i, (p, _) in enumerate(solved_problems)
    ]
    run = subprocess.run(
        [sys.executable, "-c", SOLVE_ALL],
        input=pickle.dumps(jobs),
        env={**os.environ, "BOXENET_LEVEL": level},
        stdout=subprocess.PIPE,
        check=True,
    )
    used, answers = pickle.loads(run.stdout)
    assert used == level
    for (problem, least), pair in zip(solved_problems, answers, strict=True):
        for solution in pair:
            problem.check(solution, least)
            assert solution.objective == pytest.approx(least, rel=1e-7, abs=1e-10)


@given(st.integers(0, 10**6), st.integers(1, 8), st.sampled_from(METHODS))
@pytest.mark.filterwarnings("ignore::boxenet.ConvergenceWarning")
def test_the_gap_bounds_the_error_of_an_unfinished_solve(seed, max_iter, method):
    problem = random_problem(seed)
    s = be.solve(problem.A, problem.y, method=method, max_iter=max_iter, **problem.keywords)
    excess = problem.objective(s.x) - problem.objective(problem.minimiser())
    assert excess <= (s.gap + 1e-9) * max(s.objective, problem.floor())
    assert s.n_iter <= max_iter


@given(st.integers(0, 10**6), st.sampled_from(METHODS))
def test_a_centred_sparse_matrix_equals_the_dense_one(seed, method):
    problem = random_problem(seed, design="sparse")
    u = np.random.default_rng(seed).uniform(0.5, 2, len(problem.y))
    projector = np.eye(len(u)) - np.outer(u, u) / (u @ u)
    if len(u) > 1:
        centred = Problem(projector @ problem.A, projector @ problem.y, problem.keywords)
        matrix = Centred(sp.csr_array(problem.A), u)
        centred.check(be.solve(matrix, centred.y, method=method, **problem.keywords))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("shape", [(80, 30), (30, 80), (300, 200)])
def test_no_penalty_matches_scipy(shape, method):
    rng = np.random.default_rng(0)
    A, y = rng.random(shape), rng.random(shape[0])
    assert be.solve(A, y, lower=0, method=method).x == pytest.approx(
        scipy.optimize.nnls(A, y)[0], abs=1e-7
    )
    bounded = scipy.optimize.lsq_linear(A, y, (-0.02, 0.02), method="bvls", tol=1e-14)
    assert be.solve(A, y, lower=-0.02, upper=0.02, method=method).objective == pytest.approx(
        2 * bounded.cost, rel=1e-8
    )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("lower", [0, -np.inf])
@pytest.mark.parametrize("shape", [(80, 30), (30, 80)])
def test_exact_fits_are_certified(shape, lower, method):
    rng = np.random.default_rng(1)
    A = rng.random(shape)
    y = A[:, :5] @ rng.random(5)
    s = be.solve(A, y, lower=lower, method=method)
    assert s.converged
    assert np.linalg.norm(y - A @ s.x) <= 1e-7 * np.linalg.norm(y)


@pytest.mark.parametrize("degree", [4, 8])
def test_ill_conditioned_least_squares(degree):
    t = np.linspace(0, 1, 60)
    A, y = np.vander(t, degree + 1), np.sign(t - 0.4)
    assert be.solve(A, y).objective == pytest.approx(
        np.linalg.lstsq(A, y, rcond=None)[1][0], rel=1e-8
    )


@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, sp.csc_array])
@pytest.mark.parametrize("l2", [1e-3, 1, 1e3])
def test_wide_ridge_matches_its_closed_form(l2, layout):
    A, y, _ = regression(40, 1500, 10, correlation=0.9)
    exact = A.T @ np.linalg.solve(A @ A.T + l2 * np.eye(40), y)
    assert np.linalg.norm(
        be.solve(layout(A), y, l2=l2, tol=1e-12).x - exact
    ) <= 2e-6 * np.linalg.norm(exact)


@pytest.mark.parametrize(
    ("shape", "correlation", "share", "ridge"),
    [
        ((5000, 120), 0.5, 1e-3, 0),
        ((150, 4000), 0.5, 1e-2, 0),
        ((60, 3000), 0.9, 1e-4, 100),
        ((300, 600), 0.999, 1e-4, 0),
        ((700, 1000), 0, 1e-2, 0.05),
    ],
)
@pytest.mark.parametrize("kind", [np.float64, np.float32])
def test_large_problems_meet_the_optimality_conditions(shape, correlation, share, ridge, kind):
    A, y, top = regression(*shape, 30, correlation=correlation)
    A = A.astype(kind)
    keywords = {"l1": share * top, "l2": ridge * share * top, "lower": -0.9, "upper": 0.9}
    problem = Problem(A.astype(float), y, keywords)
    for order in "CF":
        s = be.solve(np.asarray(A, order=order), y, tol=1e-12, **keywords)
        assert problem.optimality_error(s.x) < 1e-7
        assert s.objective == pytest.approx(problem.objective(s.x), rel=1e-11)


def test_a_total_on_more_coefficients_than_are_pivoted():
    rng = np.random.default_rng(0)
    diagonal, y = rng.uniform(0.5, 2, 6000), rng.standard_normal(6000)
    x_at = lambda nu: np.maximum((diagonal * y - nu) / diagonal**2, 0)  # noqa: E731
    nu = scipy.optimize.brentq(lambda nu: x_at(nu).sum() - 3000, -10, 10, xtol=1e-15)
    s = be.solve(sp.diags(diagonal), y, lower=0, total=3000)
    assert np.count_nonzero(s.x) > 3000
    assert s.x == pytest.approx(x_at(nu), abs=1e-6)


@pytest.mark.parametrize("seed", range(20))
def test_sparse_least_squares_too_large_to_pivot(seed):
    rng = np.random.default_rng(seed)
    places = rng.integers(30000, size=60000), np.arange(60000) // 10
    A, y = sp.csc_array((rng.standard_normal(60000), places)), rng.standard_normal(30000)
    A.resize(30000, 6000)
    exact = scipy.sparse.linalg.lsqr(A, y, atol=1e-14, btol=1e-14)[0]
    assert be.solve(A, y).x == pytest.approx(exact, abs=1e-9)


@pytest.mark.parametrize("seed", range(6))
def test_a_total_that_empty_columns_must_take_over(seed):
    rng = np.random.default_rng(seed)
    A = rng.standard_normal((10, 600)) * (rng.random((10, 600)) < 0.05)
    problem = Problem(A, rng.standard_normal(10), {"lower": 0, "upper": 1, "total": 200})
    problem.check(be.solve(A, problem.y, **problem.keywords))


@pytest.mark.parametrize("lower", [0, -np.inf])
def test_wide_ridge_under_a_total(lower):
    A, y, _ = regression(20, 900, 5)
    problem = Problem(A, y, {"l2": 1, "lower": lower, "total": 10})
    problem.check(be.solve(A, y, **problem.keywords))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(30, 8), (40, 300), (1100, 130), (100, 3000)])
def test_a_shifted_matrix_equals_its_centred_copy(shape, order, method):
    A, y, top = regression(*shape, 5)
    A = np.asarray(A + np.linspace(-2, 2, shape[1]), order=order)
    shifted, copy = Shifted(A, A.mean(axis=0)), A - A.mean(axis=0)
    keywords = {"l1": np.geomspace(0.5, 0.05, 9) * top, "upper": 0.8, "method": method}
    expected = be.path(copy, y, **keywords).objective
    assert be.path(shifted, y, **keywords).objective == pytest.approx(expected, rel=2e-8)
    for sides in (y, np.outer(y, np.ones(14))):
        s = be.solve(shifted, sides, **{**keywords, "l1": 0.05 * top})
        assert s.objective == pytest.approx(expected[-1], rel=2e-8)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(2049, 1), (2056, 10), (3001, 12), (2500, 21), (2047, 48)])
def test_few_tall_columns_are_read_where_they_lie(shape, order):
    A, y, _ = regression(*shape, 1, correlation=0.5)
    # A view, so that a read past a column's end would meet a NaN.
    whole = np.full(np.add(shape, 9), np.nan, order=order)
    whole[: shape[0], : shape[1]] = A
    solution = be.solve(whole[: shape[0], : shape[1]], y)
    np.testing.assert_allclose(solution.x, np.linalg.lstsq(A, y, rcond=None)[0], atol=1e-12)


@pytest.mark.parametrize("total", [None, 1])
def test_a_faint_ridge_shares_out_repeated_columns(total):
    """Each of k copies takes 1/k of what one column would, with l2 divided by k."""
    rng = np.random.default_rng(0)
    A, y = np.sign(rng.standard_normal((60, 100))), np.sign(rng.standard_normal(60))
    single = Problem(A, y, dict(l1=2, l2=0.1 / 200, total=total))
    solution = be.solve(np.repeat(A, 200, axis=1), y, l1=2, l2=0.1, total=total, max_iter=3000)
    assert solution.converged
    assert solution.objective == pytest.approx(single.objective(single.minimiser()), rel=1e-8)
