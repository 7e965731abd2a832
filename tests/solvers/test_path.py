import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import lars_path

import boxenet as be
from boxenet.solvers import Centred, largest_l1
from solvers.reference import Problem, duality_gap, random_problem, regression


def without(keywords, *names):
    return {key: value for key, value in keywords.items() if key not in names}


def point(path, k):
    return be.Solution(path.x[k], path.objective[k], path.gap[k], path.converged[k], path.n_iter[k])


def test_the_start_respects_the_box():
    p = be.path(np.eye(2), [1, -10], lower=0)
    assert p.l1[0] == 2 and p.l1[-1] == pytest.approx(2e-3)
    assert p.x == pytest.approx(np.column_stack([1 - p.l1 / 2, np.zeros(100)]))
    assert "100 of 100 converged" in repr(p)


@given(
    st.integers(0, 10**6),
    st.sampled_from(["cd", "admm"]),
    st.sampled_from([np.asarray, sp.csc_array]),
)
def test_points_in_any_order_match_the_reference(seed, method, layout):
    problem, rng = random_problem(seed), np.random.default_rng(seed)
    l1, l2 = abs(problem.A.T @ problem.y).max() * rng.random(10) ** 4, rng.choice([0, 0.1], 10)
    p = be.path(
        layout(problem.A), problem.y, method=method, **{**problem.keywords, "l1": l1, "l2": l2}
    )
    assert np.array_equal(p.l1, l1) and np.array_equal(p.l2, l2)
    for k in (0, 5, 9):
        Problem(problem.A, problem.y, {**problem.keywords, "l1": l1[k], "l2": l2[k]}).check(
            point(p, k)
        )


@given(st.integers(0, 10**6))
def test_the_largest_l1_is_where_the_answer_stops_changing(seed):
    problem = random_problem(seed, shape=(30, 12), design="gaussian")
    keywords = without(problem.keywords, "l1")
    top = largest_l1(problem.A, problem.y, **keywords)
    below, at, above = (
        Problem(problem.A, problem.y, {**keywords, "l1": l1}).minimiser()
        for l1 in (0.9 * top, 1.01 * top, 3 * top + 1)
    )
    assert at == pytest.approx(above, abs=1e-5)
    assert top < 0.01 or abs(below - above).max() > 1e-5


@pytest.mark.parametrize("shape", [(100, 3000), (3000, 100), (250, 250)])
@pytest.mark.parametrize("order", "CF")
def test_large_paths_match_least_angle_regression(shape, order):
    A, y, top = regression(*shape, 15, correlation=0.5)
    p = be.path(np.asarray(A, order=order), y, ratio=0.02, points=40)
    knots, _, coefficients = lars_path(A, y, method="lasso", alpha_min=0.019 * top / (2 * len(y)))
    for k, l1 in enumerate(p.l1):
        exact = np.array(
            [np.interp(-l1 / (2 * len(y)), -knots, row) if row.any() else 0 for row in coefficients]
        )
        problem = Problem(A, y, {"l1": l1})
        problem.check(point(p, k), problem.objective(exact))


def test_close_points_are_each_certified():
    A, y, top = regression(100, 3000, 15)
    p = be.path(A, y, l1=0.1 * top * (1 - np.geomspace(1e-13, 1e-2, 30)), lower=-1, upper=1)
    for l1, x, gap in zip(p.l1, p.x, p.gap, strict=True):
        v = 2 * A.T @ (y - A @ x)
        bound = np.sum(l1 * abs(x) - v * x + np.maximum(abs(v) - l1, 0))
        assert gap == pytest.approx(bound / Problem(A, y, {"l1": l1}).objective(x), abs=1e-12)
        assert gap <= 1e-8


def test_a_wide_ridge_path():
    A, y, _ = regression(30, 2000, 5)
    p = be.path(A, y, l1=0, l2=np.geomspace(1e-2, 1e5, 20))
    for k, l2 in enumerate(p.l2):
        problem = Problem(A, y, {"l2": l2})
        problem.check(
            point(p, k), problem.objective(A.T @ np.linalg.solve(A @ A.T + l2 * np.eye(30), y))
        )


@pytest.mark.parametrize("shape", [(40, 8), (100, 3000)])
def test_weights_for_each_point(shape):
    A, y, top = regression(*shape, 4)
    weights = np.random.default_rng(0).uniform(0.5, 2, (12, shape[1]))
    weights[:, 0] = np.inf
    p = be.path(A, y, l1=np.geomspace(0.05, 0.5, 12) * top, l1_weights=weights)
    for l1, w, objective in zip(p.l1, weights, p.objective, strict=True):
        assert objective == pytest.approx(be.solve(A / w, y, l1=l1).objective, rel=2e-8)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (dict(l1=[1, 2], l2=[1, 2, 3]), "equally long"),
        (dict(l1=[]), "l1 is empty"),
        (dict(ratio=0), "ratio must be positive"),
        (dict(y=np.eye(2)), "a path takes"),
        (dict(l1_weights=np.ones((3, 2))), "l1 must be given"),
        (dict(l1=[1, 2], l1_weights=np.ones((3, 2))), "3 rows, but the path has 2"),
        (dict(l1=[1, 2], l1_weights=[[1, np.inf], [1, 1]]), "every point"),
    ],
)
def test_bad_paths(change, message):
    with pytest.raises(ValueError, match=message):
        be.path(**{"A": np.eye(2), "y": [1, 2], **change})


@pytest.mark.parametrize("centred", [False, True])
@pytest.mark.parametrize("ridge", [0, 0.05])
def test_long_sparse_paths_meet_the_optimality_conditions(ridge, centred):
    rng = np.random.default_rng(0)
    A = rng.poisson(0.05, (900, 400)).astype(float)
    y = A @ rng.standard_normal(400) + rng.standard_normal(900)
    matrix = sp.csc_array(A)
    if centred:
        matrix, A, y = Centred(matrix, np.ones(900)), A - A.mean(axis=0), y - y.mean()
    keywords = {
        "lower": -1,
        "upper": rng.uniform(0, 2, 400),
        "l1_weights": rng.choice([0, 1, 2], 400),
    }
    l1 = abs(A.T @ y).max() * np.geomspace(1, 1e-3, 45)
    p = be.path(matrix, y, l1=l1, l2=ridge * l1, tol=1e-12, **keywords)
    for k in range(45):
        assert (
            Problem(A, y, {"l1": l1[k], "l2": ridge * l1[k], **keywords}).optimality_error(p.x[k])
            < 1e-7
        )


def test_the_start_of_a_path_that_sums_to_zero():
    assert largest_l1(np.eye(3), [5, 4, 1], total=0) == 4
    assert be.solve(np.eye(3), [5, 4, 1], total=0, l1=3.5).x == pytest.approx([0.25, 0, -0.25])


@pytest.mark.parametrize("seed", range(3))
def test_a_coarse_sparse_path_starts_each_point_from_near_by(seed):
    """Lanes that are swept far ahead, on too few columns, are poor starts for pivoting."""
    rng = np.random.default_rng(seed)
    A = sp.csc_array(rng.standard_normal((100, 1500)) * (rng.random((100, 1500)) < 0.05))
    y = A @ rng.standard_normal(1500)
    terms = dict(l2=0.005, lower=-0.5, upper=0.5)
    path = be.path(A, y, points=8, ratio=3e-5, max_iter=900, **terms)
    for k, l1 in enumerate(path.l1):
        assert duality_gap(A, y, path.x[k], l1=l1, **terms)[0] <= 1e-8
