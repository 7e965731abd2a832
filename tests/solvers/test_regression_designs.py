"""Indicators, counts and other columns that share rows or a direction, against NumPy."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import boxenet as be
from boxenet.solvers import Centred
from solvers.reference import Problem, check_gap, duality_gap, split_and_reversed


def one_hot(rng, m, n):
    sizes = np.diff(np.r_[0, 2, 7, 30, n])
    return np.hstack([np.eye(size)[rng.integers(size, size=m)] for size in sizes])


def counts(rng, m, n):
    return 1.0 * rng.poisson(3 / np.arange(2, n + 2) ** 0.7, (m, n))


def contests(rng, m, n):
    return np.eye(n)[rng.integers(n, size=m)] - np.eye(n)[rng.integers(n, size=m)]


def mixed(rng, m, n):
    """Indicators of rare events, with a collinear measurement in every fifth column."""
    A = 1.0 * (rng.random((m, n)) < 3 / m)
    A[:, ::5] = rng.standard_normal(A[:, ::5].shape).cumsum(axis=1) / 10 + 3
    return A


DESIGNS = {
    "mixed": mixed,
    "one-hot": one_hot,
    "contests": contests,
    "counts": counts,
    "large counts": lambda rng, m, n: counts(rng, m, n) * 333 + (rng.random((m, n)) < 0.01),
    "scaled indicators": lambda rng, m, n: (rng.random((m, n)) < rng.random(n)) * rng.random(n),
    "log counts": lambda rng, m, n: np.log1p(counts(rng, m, n)),
    "signed": lambda rng, m, n: rng.standard_normal((m, n)) * (rng.random((m, n)) < rng.random(n)),
}
STORAGE = {"ordered": sp.csc_array, "unordered": split_and_reversed}


def problem(rng, kind, shape, storage="ordered", centred=False):
    """The matrix to give, the same as an array, and y."""
    dense = DESIGNS[kind](rng, *shape)
    A = STORAGE[storage](dense)
    if centred:
        A, dense = Centred(A, np.ones(shape[0])), dense - dense.mean(axis=0)
    y = dense @ (rng.standard_normal(shape[1]) * (rng.random(shape[1]) < 0.5))
    return A, dense, y + 0.3 * y.std() * rng.standard_normal(shape[0])


@pytest.mark.parametrize("centred", [False, True])
@pytest.mark.parametrize("storage", STORAGE)
@pytest.mark.parametrize("kind", DESIGNS)
def test_ridge_on_a_shared_gram_matrix_matches_a_direct_solve(kind, storage, centred):
    """The certificate then comes from that matrix too, so an error in it would stay."""
    rng = np.random.default_rng(0)
    A, dense, y = problem(rng, kind, (4500, 90), storage, centred)
    Y = y[:, None] + y.std() * rng.standard_normal((4500, 12))
    l2 = 0.01 * np.mean(dense**2) * 4500
    exact = np.linalg.solve(dense.T @ dense + l2 * np.eye(90), dense.T @ Y)
    least = np.sum((Y - dense @ exact) ** 2, axis=0) + l2 * np.sum(exact**2, axis=0)
    solution = be.solve(A, Y, l2=l2)
    np.testing.assert_allclose(solution.objective, least, rtol=1e-8)
    np.testing.assert_allclose(solution.x, exact, atol=1e-3)


@settings(max_examples=100)
@given(
    seed=st.integers(0, 2**32 - 1),
    kind=st.sampled_from(list(DESIGNS)),
    shape=st.sampled_from([(3000, 200), (2100, 700), (300, 900)]),
    storage=st.sampled_from(list(STORAGE)),
    centred=st.booleans(),
    fraction=st.sampled_from([0.03, 0.001]),
    ridge=st.sampled_from([0, 0.05, 5]),
    box=st.sampled_from([(-np.inf, np.inf), (-0.5, 0.5), (0.01, 1)]),
)
def test_the_gap_holds(seed, kind, shape, storage, centred, fraction, ridge, box):
    A, dense, y = problem(np.random.default_rng(seed), kind, shape, storage, centred)
    l1 = fraction * 2 * abs(dense.T @ y).max()
    terms = dict(l1=l1, l2=ridge * l1, lower=box[0], upper=box[1])
    check_gap(dense, y, be.solve(A, y, **terms), **terms)


@pytest.mark.parametrize("shape", [(3000, 200), (1000, 1500)], ids=["tall", "wide"])
@pytest.mark.parametrize("kind", DESIGNS)
def test_the_gap_holds_along_a_path(kind, shape):
    A, dense, y = problem(np.random.default_rng(1), kind, shape)
    l1s = 2 * abs(dense.T @ y).max() * np.geomspace(1, 0.003, 30)
    path = be.path(A, y, l1=l1s, l2=l1s / 20, lower=-1, upper=1)
    for x, l1, objective in zip(path.x, l1s, path.objective, strict=True):
        gap, true_objective = duality_gap(dense, y, x, l1, l1 / 20, -1, 1)
        assert gap <= 1.001e-8
        assert objective == pytest.approx(true_objective, rel=1e-8)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("total", [None, 1])
def test_a_gram_matrix_grows_over_full_and_short_columns(seed, total):
    rng = np.random.default_rng(seed)
    A = mixed(rng, *((60, 1000) if total else (400, 300)))
    y = A @ rng.random(A.shape[1]) / (500 if total else 1)
    keywords = dict(l1=0.01, lower=0, total=total)
    Problem(A, y, keywords).check(be.solve(sp.csc_array(A), y, max_iter=2000, **keywords))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("used", [3, 150])
@pytest.mark.parametrize("shape", [(2600, 300), (500, 1500)], ids=["tall", "wide"])
def test_the_gap_holds_under_strong_factors(shape, used, order):
    rng = np.random.default_rng(0)
    factors = rng.standard_normal((shape[0], 3)) @ rng.standard_normal((3, shape[1]))
    A = np.asarray(rng.standard_normal(shape) + 2 * factors, order=order)
    y = A[:, :used].sum(axis=1) + rng.standard_normal(shape[0])
    l1 = 0.004 * abs(A.T @ y).max()
    terms = dict(l1=l1, l2=l1 / 20, lower=-np.inf, upper=np.inf)
    solution = be.solve(A, y, **terms)
    gap, objective = duality_gap(A, y, solution.x, **terms)
    assert gap <= 1e-8 and solution.objective == pytest.approx(objective, rel=1e-8)


@pytest.mark.parametrize("bound", [1, np.inf])
@pytest.mark.parametrize("width", [3, 6])
@pytest.mark.parametrize("fraction", [0.1, 0.01])
def test_the_gap_holds_where_most_of_a_set_ends_up_idle(fraction, width, bound):
    """Each spike draws in many neighbours, which leave before a Gram matrix is formed."""
    rng = np.random.default_rng(0)
    A = np.exp(-0.5 * (np.subtract.outer(np.arange(1100), np.arange(1024)) / width) ** 2)
    y = A @ rng.choice([-1, 0, 1], 1024, p=[0.02, 0.96, 0.02]) + 0.05 * rng.standard_normal(1100)
    l1 = fraction * 2 * abs(A.T @ y).max()
    terms = dict(l1=l1, l2=l1 / 20, lower=-bound, upper=bound)
    check_gap(A, y, be.solve(A, y, max_iter=500, **terms), **terms)


@pytest.mark.parametrize("order", "CF")
def test_the_gap_holds_on_a_dense_band_of_uneven_columns(order):
    """A sample of rows misses such columns, and a neighbour's norm is a poor guess for some."""
    rng = np.random.default_rng(0)
    band = sp.diags([1, 0.6, 0.3], [0, -1, -2], shape=(1100, 700)).toarray()
    A = np.asarray(band * rng.choice([0, 1e-3, 1, 1, 1, 1.4, 50], 700), order=order)
    y = band @ (rng.random(700) < 0.05) + 0.01 * rng.standard_normal(1100)
    terms = dict(l1=0.2, l2=0.01, lower=-np.inf, upper=np.inf)
    check_gap(A, y, be.solve(A, y, **terms), **terms)


@pytest.mark.parametrize("order", "CF")
def test_threads_change_no_bit_where_norms_are_guessed_from_neighbours(order):
    rng = np.random.default_rng(0)
    A = np.asarray(rng.standard_t(3, (1000, 2200)), order=order)
    y = A[:, ::50].sum(axis=1) + 0.1 * rng.standard_normal(1000)
    one, *others = (be.solve(A, y, l1=0.1 * abs(A.T @ y).max(), n_jobs=j).x for j in (1, 2, 4))
    np.testing.assert_array_equal(others, [one, one])


def test_word_counts_take_few_sweeps():
    """Sweeps in a fixed order take over 100, and too many coefficients are free to pivot."""
    rng = np.random.default_rng(0)
    chances = 1 / np.arange(20, 8020)
    places = rng.integers(20000, size=10**6), rng.choice(8000, 10**6, p=chances / chances.sum())
    A = sp.csc_array((np.ones(10**6), places))
    y = A @ rng.standard_normal(8000)
    terms = dict(l1=30, l2=1, lower=-np.inf, upper=np.inf)
    check_gap(A, y, be.solve(A, y, max_iter=70, **terms), **terms)


@pytest.mark.parametrize("store", [np.asarray, sp.csc_array])
def test_random_orders_repeat_for_any_number_of_threads(store):
    rng = np.random.default_rng(0)
    A = store(1.0 * (rng.random((500, 1200)) < 0.3))
    Y = A @ (rng.random((1200, 5)) < 0.05)
    one, two = (be.solve(A, Y, l1=20, l2=1, n_jobs=count) for count in (1, 2))
    assert one.converged.all()
    np.testing.assert_array_equal(one.x, two.x)


@pytest.mark.parametrize("store", [np.ascontiguousarray, np.asfortranarray, sp.csc_array])
def test_the_objective_holds_on_very_long_columns_of_equal_entries(store):
    """Their products' rounding errors add up, where those of varied entries cancel."""
    rng = np.random.default_rng(0)
    A = 0.1 * (rng.random((2 * 10**6, 3)) < [1, 0.7, 0.7])
    y = A @ [3, 2, 3] + 0.01 * rng.standard_normal(len(A))
    solution = be.solve(store(A), y)
    assert solution.objective == pytest.approx(np.sum((y - A @ solution.x) ** 2), rel=1e-8)
