"""Kinds of input that users of other solvers have seen go wrong."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

import boxenet as be
from solvers.reference import Problem, random_problem, regression

EYE, INF = np.eye(2), np.inf
methods = pytest.mark.parametrize("method", ["auto", "cd", "admm"])

KNOWN = {
    "the box excludes 0": (EYE, [3, 0], dict(l1=1, lower=0.5, upper=1), [1, 0.5]),
    "a zero column must leave 0": (
        [[1, 0], [2, 0]],
        [1, 2],
        dict(l1=1, lower=[-INF, 1], upper=[INF, 2]),
        [0.9, 1],
    ),
    "an unpenalised coefficient": (EYE, [3, 1], dict(l1=4, l1_weights=[1, 0]), [1, 1]),
    "an infinite l1 weight": (EYE, [3, 1], dict(l1=1, l1_weights=[1, INF]), [2.5, 0]),
    "an infinite weight on no penalty": (EYE, [3, 1], dict(l2_weights=[INF, 1]), [0, 1]),
    "no penalty, one open side": ([[1, 1], [1, 2]], [2, 5], dict(lower=0), [0, 2.4]),
    "ridge with a bound": (EYE, [1, -1], dict(l2=1, lower=0), [0.5, 0]),
    "tiny units": (1e-21 * EYE, [1e-8, 2e-8], dict(lower=0), [1e13, 2e13]),
    "small data, small penalty": ([[1e-3], [2e-3]], [1e-3, 2e-3], dict(l1=1e-6), [0.9]),
    "a pinned coefficient": ([[1, 1]], [3], dict(lower=[-2, -INF], upper=[-2, INF]), [-2, 5]),
    "a zero column takes up the total": ([[1, 0]], [0.25], dict(lower=0, total=1), [0.25, 0.75]),
    "the total needs every bound": (np.eye(10), np.zeros(10), dict(upper=0.1, total=1), [0.1] * 10),
    "least variance": (np.diag([1, 2]), [0, 0], dict(total=1), [0.8, 0.2]),
    "an exact fit to y = 0": ([[1, -3]], [0], dict(lower=0, total=1), [0.75, 0.25]),
    "a column that underflows": ([[1, 1e-200]], [2], dict(l1=1), [1.5, 0]),
    "huge bounds": (EYE, [3, -1], dict(l1=1, lower=-1e300, upper=1e300), [2.5, -0.5]),
}


@methods
@pytest.mark.parametrize("name", KNOWN)
def test_known_answers(name, method):
    A, y, keywords, expected = KNOWN[name]
    s = be.solve(A, y, method=method, **keywords)
    assert s.converged
    assert s.x == pytest.approx(expected, rel=1e-9, abs=0)


@pytest.fixture(scope="module")
def counts():
    rng = np.random.default_rng(0)
    A = rng.integers(-3, 4, (60, 90)) * (rng.random((60, 90)) < 0.3)
    keywords = dict(l1=3, l2=0.5, lower=-0.4, upper=0.6)
    problem = Problem(A.astype(float), rng.integers(-9, 10, 60).astype(float), keywords)
    return problem, problem.objective(problem.minimiser())


def mapped(A, folder):
    np.save(folder / "A.npy", A)
    return np.load(folder / "A.npy", mmap_mode="r")


def unaligned(A, _):
    return np.frombuffer(b"x" + A.tobytes(), offset=1).reshape(A.shape)


DENSE = {
    "Fortran": lambda A, _: np.asfortranarray(A),
    "strided": lambda A, _: np.repeat(A, 2, axis=1)[:, ::2],
    "every other row": lambda A, _: np.repeat(A, 2, axis=0)[::2],
    "some columns": lambda A, _: np.hstack([A, A])[:, : A.shape[1]],
    "reversed": lambda A, _: A[::-1, ::-1].copy()[::-1, ::-1],
    "memory-mapped": mapped,
    "unaligned": unaligned,
    "big-endian": lambda A, _: A.astype(">f8"),
    "float32": lambda A, _: A.astype(np.float32),
    "float16": lambda A, _: A.astype(np.float16),
    "integer": lambda A, _: A.astype(np.int8),
    "list": lambda A, _: A.tolist(),
    "masked nowhere": lambda A, _: np.ma.masked_array(A, mask=False),
}


@methods
@pytest.mark.parametrize("name", DENSE)
def test_dense_forms(name, method, counts, tmp_path):
    problem, least = counts
    A, y = DENSE[name](problem.A, tmp_path), np.repeat(problem.y, 2)[::2]
    before = np.array(A), y.copy()
    problem.check(be.solve(A, y, method=method, **problem.keywords), least)
    assert np.array_equal(A, before[0]) and np.array_equal(y, before[1])


def scrambled(A, index_type):
    """Each entry split in two, with the rows of each column in falling order."""
    plain = sp.csc_matrix(A[::-1])
    out = sp.csc_matrix(
        (np.repeat(plain.data / 2, 2), np.repeat(len(A) - 1 - plain.indices, 2), 2 * plain.indptr),
        A.shape,
    )
    out.indices, out.indptr = out.indices.astype(index_type), out.indptr.astype(index_type)
    return out


SPARSE = {
    **{name: getattr(sp, f"{name}_array") for name in ("csc", "csr", "coo", "bsr", "lil", "dok")},
    "dia": sp.dia_matrix,
    "integer": lambda A: sp.csr_matrix(A.astype(int)),
    "duplicates": lambda A: scrambled(A, np.int32),
    "64-bit duplicates": lambda A: scrambled(A, np.int64),
    "coo duplicates": lambda A: scrambled(A, np.int32).tocoo(),
}


@methods
@pytest.mark.parametrize("name", SPARSE)
@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
def test_sparse_forms(name, method, counts):
    problem, least = counts
    A = SPARSE[name](problem.A)
    before = pickle.dumps(A)
    problem.check(be.solve(A, problem.y, method=method, **problem.keywords), least)
    assert pickle.dumps(A) == before


@methods
@pytest.mark.parametrize("l1", [0, 0.5])
@pytest.mark.parametrize("target", [0.0, 3.0, "noise"])
def test_degenerate_data(target, l1, method):
    rng = np.random.default_rng(0)
    A = rng.standard_normal((30, 4))
    A = np.column_stack([A, A[:, :2], np.ones(30), np.zeros(30)])
    y = rng.standard_normal(30) if target == "noise" else np.full(30, target)
    Problem(A, y, {"l1": l1}).check(be.solve(A, y, l1=l1, method=method, x0=np.ones(8)))


@methods
def test_a_matrix_of_zeros(method):
    for A in (np.zeros((3, 60)), sp.csc_array((3, 60))):
        s = be.solve(A, [1, 2, 2], lower=0.5, l1=1, method=method)
        assert (s.objective, s.gap, set(s.x)) == (39, 0, {0.5})


@given(
    st.integers(0, 10**6),
    st.sampled_from([1e-12, 1, 1e12]),
    st.sampled_from([1e-12, 1, 1e12]),
    st.sampled_from(["cd", "admm"]),
)
def test_rescaling_rescales_the_answer(seed, a, b, method):
    problem = random_problem(seed, shape=(203, 251) if seed % 5 == 0 else None)
    units = {"l1": a * b, "l2": a * a, "lower": b / a, "upper": b / a, "total": b / a}
    scaled = {key: value * units.get(key, 1) for key, value in problem.keywords.items()}
    plain = be.solve(problem.A, problem.y, method=method, **problem.keywords)
    s = be.solve(a * problem.A, b * problem.y, method=method, **scaled)
    scale = max(plain.objective, problem.floor())
    assert s.converged
    assert problem.objective(s.x * a / b) == pytest.approx(plain.objective, abs=2e-8 * scale)


@methods
@pytest.mark.parametrize("size", [0, 1, 1e12])
def test_any_warm_start_gives_the_answer(size, method, counts):
    problem = Problem(counts[0].A, counts[0].y, {"l1": 3, "l2": 0.5})
    x0 = size * np.random.default_rng(0).standard_normal(90)
    before = x0.copy()
    problem.check(be.solve(problem.A, problem.y, x0=x0, method=method, **problem.keywords))
    assert np.array_equal(x0, before)


@methods
def test_a_solved_start_takes_no_iterations(method, counts):
    problem, _ = counts
    x = be.solve(problem.A, problem.y, tol=1e-12, **problem.keywords).x
    assert be.solve(problem.A, problem.y, x0=x, method=method, **problem.keywords).n_iter == 0


@methods
def test_zeros_and_bounds_are_exact(method, counts):
    problem, _ = counts
    x, reference = (
        be.solve(problem.A, problem.y, method=method, **problem.keywords).x,
        problem.minimiser(),
    )
    for value in (-0.4, 0, 0.6):
        assert (x == value).any()
        assert np.array_equal(x == value, abs(reference - value) < 1e-7)


@methods
def test_the_cap_gives_a_warning_and_a_feasible_point(method):
    A, y, top = regression(60, 90, 20, correlation=0.9)
    with pytest.warns(be.ConvergenceWarning, match="max_iter = 2") as caught:
        s = be.solve(A, y, l1=1e-3 * top, lower=-0.5, upper=0.5, max_iter=2, method=method)
    assert [warning.filename for warning in caught] == [__file__]
    assert not s.converged and s.gap > 1e-8 and s.n_iter == 2
    assert abs(s.x).max() <= 0.5 and s.objective < y @ y


@methods
def test_an_impossible_tolerance_stops_at_rounding(method):
    A, y, top = regression(60, 90, 20)
    with pytest.warns(be.ConvergenceWarning, match="rounding"):
        s = be.solve(A, y, l1=0.01 * top, tol=0, method=method)
    assert not s.converged and s.gap < 1e-12 and s.n_iter < 5000


def test_results_are_frozen_and_pickle():
    s = be.solve(EYE, [3, 0], l1=1)
    assert repr(pickle.loads(pickle.dumps(s))) == repr(s)
    assert "1 of 2 non-zero" in repr(s)
    assert [type(v) for v in (s.objective, s.gap, s.converged, s.n_iter)] == [
        float,
        float,
        bool,
        int,
    ]
    with pytest.raises(AttributeError):
        s.gap = 0
