"""A total on sets too large to pivot quickly, where sweeps must keep it."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import brentq

import boxenet as be
from solvers.reference import Problem, regression


def gap_under_total(A, y, x, l1, l2, lower, upper, total):
    """F(x) less the dual's value at the residual and its best multiplier, over F(x)."""
    r = y - A @ x
    v = 2 * (A.T @ r)

    def best(nu):
        return np.clip(np.sign(v - nu) * np.maximum(abs(v - nu) - l1, 0) / (2 * l2), lower, upper)

    def g(z):
        return l1 * abs(z).sum() + l2 * z @ z

    far = abs(v).max() + l1 + 2 * l2 * (1 + abs(total))
    nu = brentq(lambda nu: best(nu).sum() - total, -far, far, xtol=1e-300)
    z = best(nu)
    return (g(x) - g(z) + (v - nu) @ (z - x)) / (r @ r + g(x))


def check_total(A, y, solution, **terms):
    x = solution.x
    assert solution.converged
    assert terms["lower"] <= x.min() and x.max() <= terms["upper"]
    assert abs(x.sum() - terms["total"]) <= 1e-13 * abs(x).sum()
    assert gap_under_total(A, y, x, **terms) <= solution.gap + 1e-11


@settings(max_examples=60)
@given(
    seed=st.integers(0, 2**32 - 1),
    shape=st.sampled_from([(300, 700), (700, 300), (90, 1200)]),
    form=st.sampled_from(["dense", "sparse", "positive", "mixed units"]),
    fraction=st.sampled_from([0, 0.003, 0.1]),
    box=st.sampled_from([(-np.inf, np.inf), (0, np.inf), (-0.1, 0.1), (0.001, 1)]),
    total=st.sampled_from([1.5, 8.0]),
)
def test_the_gap_holds(seed, shape, form, fraction, box, total):
    rng = np.random.default_rng(seed)
    A = rng.standard_normal(shape)
    if form != "dense":
        A *= rng.random(shape) < 0.05
        A *= 10 ** rng.uniform(-1.5, 1.5, shape[1]) if form == "mixed units" else 1
        A = sp.csc_array(abs(A) if form == "positive" else A)
    y = A @ (rng.random(shape[1]) < 0.03) + 0.3 * rng.standard_normal(shape[0])
    l1 = fraction * 2 * abs(A.T @ y).max()
    terms = dict(l1=l1, l2=0.5, lower=box[0], upper=box[1], total=total)
    check_total(A, y, be.solve(A, y, **terms), **terms)


@pytest.mark.parametrize("sparse", [False, True])
def test_a_total_takes_about_as_many_iterations_as_none(sparse):
    """Pivoting or gradient steps would take over 400."""
    A, y, top = regression(1200, 2000, 300)
    A = sp.csc_array(A * (abs(A) > 2)) if sparse else A
    terms = dict(l1=0.02 * top, l2=1, lower=-1, upper=1)
    plain = be.solve(A, y, **terms)
    terms["total"] = plain.x.sum() + 10
    solution = be.solve(A, y, **terms)
    check_total(A, y, solution, **terms)
    assert solution.n_iter <= 2 * plain.n_iter


@pytest.mark.parametrize("total", [0, 30, 30.5, 200])
def test_a_start_with_no_free_coefficient(total):
    """At 0 and 200 the only feasible point is a corner, and at 30 the start is one."""
    A, y, _ = regression(260, 200, 20)
    problem = Problem(A, y, dict(lower=0, upper=1, total=total))
    problem.check(be.solve(A, y, **problem.keywords))


def test_a_sparse_path_keeps_its_total():
    A, y, _ = regression(600, 900, 40)
    A = sp.csc_array(A * (abs(A) > 2))
    l1 = 2 * abs(A.T @ y).max() * np.geomspace(1, 0.02, 30)
    path = be.path(A, y, l1=l1, l2=0.5, total=0)
    assert path.converged.all()
    for k, x in enumerate(path.x):
        assert abs(x.sum()) <= 1e-13 * abs(x).sum()
        assert gap_under_total(A, y, x, l1[k], 0.5, -np.inf, np.inf, 0) <= path.gap[k] + 1e-11


@pytest.mark.parametrize("seed", range(8))
def test_least_squares_on_columns_whose_norms_span_a_million(seed):
    rng = np.random.default_rng(seed)
    units = 10 ** rng.uniform(-3, 3, 150)
    A = rng.standard_normal((150, 150)) * units
    y = A @ rng.random(150) + rng.standard_normal(150)
    solution = be.solve(A, y, total=20, max_iter=3000)
    # A is square, so the misfit is the total's shortfall over |A⁻ᵀ·1|.
    normal = np.linalg.solve((A / units).T, 1 / units)
    least = (normal @ y - 20) ** 2 / (normal @ normal)
    assert solution.converged
    assert solution.objective == pytest.approx(least, abs=1e-8 * max(least, 1e-6 * y @ y))


@pytest.mark.parametrize("rows", [100, 200])
@pytest.mark.parametrize("lower", [0, -np.inf])
def test_a_wide_ridge_under_a_total_is_not_taken_for_a_lasso(rows, lower):
    """Where x ≥ 0 its l1 term is constant. Pivoting down from all free would take thousands."""
    rng = np.random.default_rng(0)
    A, y = rng.standard_normal((rows, 4000)), rng.standard_normal(rows)
    terms = dict(l1=20, l2=1, lower=lower, upper=np.inf, total=20)
    solution = be.solve(A, y, **terms)
    check_total(A, y, solution, **terms)
    assert solution.n_iter < 800


@pytest.mark.parametrize("seed", range(10))
def test_rank_one_columns_of_any_length_do_not_cycle(seed):
    rng = np.random.default_rng(seed)
    loadings = rng.standard_normal(300) * np.where(rng.random(300) < 0.1, 1e-4, 1)
    A = np.outer(rng.standard_normal(60), loadings)
    y = A @ (rng.random(300) < 0.2) + 0.01 * rng.standard_normal(60)
    weights = rng.choice([0, 1, 2.5], 300)
    problem = Problem(A, y, dict(l1=50, l1_weights=weights, lower=0, upper=1, total=120.3))
    problem.check(be.solve(A, y, max_iter=3000, **problem.keywords))
