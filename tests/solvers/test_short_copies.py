"""Dense problems large enough to be steered by a 16-bit copy, against a gap written in NumPy."""

import numpy as np
import pytest
import scipy.linalg
from hypothesis import given, settings
from hypothesis import strategies as st

import boxenet as be
from boxenet.solvers import Shifted
from solvers.reference import Problem, check_gap, duality_gap, regression


def with_spikes(rng, A):
    """Entries that a sample of the rows will miss, and that would overflow at its scale."""
    A[rng.integers(len(A), size=A.shape[1]), np.arange(A.shape[1])] *= 300
    return A


# Most of these mislead the guess of a column's scale, or round in step.
COLUMNS = {
    "gaussian": lambda rng, A: A,
    "spikes": with_spikes,
    "loud first row": lambda rng, A: np.vstack([40 * A[:1], A[1:]]),
    "loud last rows": lambda rng, A: np.vstack([A[:-9], 40 * A[-9:]]),
    "heavy tails": lambda rng, A: A**3,
    "signs": lambda rng, A: np.sign(A),
    "rare ones": lambda rng, A: (A > 2).astype(float),
    "mixed units": lambda rng, A: A * 10 ** rng.uniform(-1, 1, A.shape[1]),
    "some zero": lambda rng, A: A * (A[0] > -1),
    "band": lambda rng, A: scipy.linalg.toeplitz(*(0.5 ** np.arange(k) for k in A.shape)),
}
SHAPES = [(131, 1203), (97, 250), (527, 611), (1061, 59), (2570, 123)]


@settings(max_examples=150)
@given(
    seed=st.integers(0, 2**32 - 1),
    kind=st.sampled_from(list(COLUMNS)),
    shape=st.sampled_from(SHAPES),
    order=st.sampled_from("CF"),
    fraction=st.sampled_from([0.3, 0.03, 0.003]),
    ridge=st.sampled_from([0, 0.05, 5]),
    box=st.sampled_from([(-np.inf, np.inf), (-0.5, 0.5), (0, 1), (0.01, 1)]),
)
def test_the_gap_holds_on_any_columns(seed, kind, shape, order, fraction, ridge, box):
    rng = np.random.default_rng(seed)
    A = np.asarray(COLUMNS[kind](rng, rng.standard_normal(shape)), order=order)
    y = A[:, :12].sum(axis=1)
    y += 0.3 * y.std() * rng.standard_normal(len(y))
    l1 = fraction * 2 * abs(A.T @ y).max()
    terms = dict(l1=l1, l2=ridge * l1, lower=box[0], upper=box[1])
    check_gap(A, y, be.solve(A, y, **terms), **terms)


@pytest.mark.parametrize("kind", ["gaussian", "units", "positive"])
def test_exact_fits_do_not_run_away_along_the_rounding(kind):
    for seed in range(25):
        rng = np.random.default_rng(seed)
        A, keywords = rng.standard_normal((110, 1600)), {}
        if kind == "units":
            A *= 10 ** rng.uniform(-3, 3, 1600)
        if kind == "positive":
            A, lower = abs(A) + 3, rng.choice([-np.inf, -1, 0, 0.2], 1600)
            keywords = dict(lower=lower, upper=np.maximum(lower, rng.choice([np.inf, 1, 0], 1600)))
        y = A[:, :100] @ rng.random(100) + rng.standard_normal(110)
        if kind == "units":
            keywords = dict(l1=0.02 * abs(A.T @ y).max(), l1_weights=rng.random(1600) < 0.8)
        solution = be.solve(A, y, **keywords)
        assert solution.converged
        assert np.linalg.norm(y - A @ solution.x) < 1e-6 * np.linalg.norm(y)


@pytest.mark.parametrize("shape", [(64, 800), (100, 300), (300, 310)])
def test_least_squares_leaves_what_centred_columns_cannot_fit(shape):
    for seed in range(15):
        A, y, _ = regression(*shape, 12, seed)
        solution = be.solve(A - A.mean(axis=0), y + 0.3)
        assert solution.converged and abs(solution.x).max() < 100
        assert solution.objective == pytest.approx(len(y) * (y.mean() + 0.3) ** 2, rel=1e-6)


@pytest.mark.parametrize("tol", [1e-2, 1e-8, 1e-12])
@pytest.mark.parametrize("ridge", [0, 1e-3, 0.05, 50])
def test_a_tall_problem_is_certified_and_reported_truly(ridge, tol):
    A, y, top = regression(6000, 150, 40, correlation=0.6)
    terms = dict(l1=0.005 * top, l2=0.005 * top * ridge, lower=-2, upper=2)
    check_gap(A, y, be.solve(A, y, tol=tol, **terms), tol, **terms)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(131, 1203), (2570, 123)])
def test_means_are_left_out_of_the_copy(shape, order):
    A, y, top = regression(*shape, 10)
    A = np.asarray(A + np.linspace(-2, 2, shape[1]), order=order)
    terms = dict(l1=0.01 * top, l2=1.0, lower=-1, upper=1)
    check_gap(A - A.mean(axis=0), y, be.solve(Shifted(A, A.mean(axis=0)), y, **terms), **terms)


@pytest.mark.parametrize("max_iter", [1, 3, 7, 12, 20])
def test_a_solve_cut_short_reports_its_own_numbers(max_iter):
    A, y, top = regression(300, 2000, 40)
    terms = dict(l1=0.01 * top, l2=1.0, lower=-1, upper=1)
    with pytest.warns(be.ConvergenceWarning):
        solution = be.solve(A, y, max_iter=max_iter, **terms)
    gap, objective = duality_gap(A, y, solution.x, **terms)
    assert solution.objective == pytest.approx(objective, rel=1e-12)
    assert solution.gap == pytest.approx(min(gap, 1), rel=1e-6)


@pytest.mark.parametrize("order", "CF")
def test_a_path_of_floats_is_screened_soundly(order):
    A, y, _ = regression(270, 3001, 10)
    A = np.asarray(A, np.float32, order=order)
    path = be.path(A, y, points=12, ratio=0.1)
    for l1, x in zip(path.l1, path.x, strict=True):
        assert Problem(A.astype(float), y, dict(l1=l1)).optimality_error(x) < 1e-7


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("order", "CF")
def test_the_copy_hides_no_bad_entry(order, bad):
    A, y, top = regression(131, 1203, 10)
    A[130, 1202] = bad
    with pytest.raises(ValueError, match="A contains"):
        be.solve(np.asarray(A, order=order), y, l1=0.1 * top)


@pytest.mark.parametrize("seed", range(4))
def test_an_exact_fit_on_many_columns_takes_few_iterations(seed):
    """Sweeps on 16-bit columns could follow their rounding along the null space for hundreds."""
    A, y, _ = regression(300, 1200, 100, seed, correlation=0.3)
    solution = be.solve(A, y)
    assert solution.converged and solution.n_iter < 100
    assert np.linalg.norm(y - A @ solution.x) <= 1e-7 * np.linalg.norm(y)


@pytest.mark.parametrize("ridge", [0.001, 0.05, 5, 50])
@pytest.mark.parametrize("kind", ["gaussian", "signs", "spikes", "band"])
def test_the_gap_holds_along_a_path(kind, ridge):
    rng = np.random.default_rng(0)
    A = COLUMNS[kind](rng, rng.standard_normal((203, 700)))
    y = A[:, :60].sum(axis=1) + rng.standard_normal(203)
    l1s = 2 * abs(A.T @ y).max() * np.geomspace(1, 0.003, 40)
    path = be.path(A, y, l1=l1s, l2=ridge * l1s, lower=-1, upper=1)
    for x, l1, objective, reported in zip(path.x, l1s, path.objective, path.gap, strict=True):
        gap, true_objective = duality_gap(A, y, x, l1, ridge * l1, -1, 1)
        assert gap - 1e-11 <= reported <= 1e-8
        assert objective == pytest.approx(true_objective, rel=1e-9)
