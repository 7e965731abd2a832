"""Sparse blurs of signals that are mostly not 0, against NumPy's gap and SciPy's direct solver."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse.linalg import LinearOperator, spsolve

import boxenet as be
from boxenet.solvers import Centred
from solvers.reference import check_gap, duality_gap, split_and_reversed


def convolution(kernel, n):
    return sp.diags(kernel, -np.arange(len(kernel)), shape=(n + len(kernel) // 2, n), format="csr")


def varying(rng, n):
    return sp.dia_array((rng.random((9, n)), np.arange(-4, 5)), shape=(n, n))


def image_blur(rng, n):
    side = int(n**0.5)
    return sp.kron(convolution(rng.random(3), side), convolution(rng.random(5), side), "csr")


def with_gaps(rng, A):
    return A[rng.random(A.shape[0]) < 0.7] @ sp.diags(1.0 * (rng.random(A.shape[1]) < 0.95))


BLURS = {
    "convolution": lambda rng, n: convolution(rng.random(rng.integers(1, 90)), n),
    "echoes": lambda rng, n: sp.diags([1, 0.5, 0.3, 0.2], [0, -63, -64, -200], shape=(n, n)),
    "two kernels": lambda rng, n: sp.hstack([convolution(rng.random(7), n // 2) for _ in "ab"]),
    "unordered": lambda rng, n: split_and_reversed(convolution(rng.random(6), n)),
    "image": image_blur,
    "varying": varying,
    "varying, unordered": lambda rng, n: split_and_reversed(varying(rng, n)),
    "subsampled": lambda rng, n: convolution(rng.random(8), n)[::2],
    "gaps": lambda rng, n: with_gaps(rng, image_blur(rng, n)),
}


def observed(rng, A):
    return A @ rng.random(A.shape[1]) + 0.05 * rng.standard_normal(A.shape[0])


def centred(A):
    return LinearOperator(A.shape, lambda x: A @ x - (A @ x).mean(), lambda r: A.T @ (r - r.mean()))


@settings(max_examples=120)
@given(
    seed=st.integers(0, 2**32 - 1),
    kind=st.sampled_from(list(BLURS)),
    n=st.sampled_from([301, 1024, 1025, 2600]),
    centre=st.booleans(),
    fraction=st.sampled_from([0.1, 0.003]),
    ridge=st.sampled_from([0, 0.05, 5]),
    box=st.sampled_from([(-np.inf, np.inf), (0, 0.7), (0.2, 1)]),
    unit=st.sampled_from([1, 1e-40, 1e40]),
)
def test_the_gap_holds_on_any_blur(seed, kind, n, centre, fraction, ridge, box, unit):
    rng = np.random.default_rng(seed)
    A = given = BLURS[kind](rng, n) * unit
    y = observed(rng, A / unit) * unit
    if centre:
        given, A, y = Centred(A, np.ones(len(y))), centred(A), y - y.mean()
    l1 = fraction * 2 * abs(A.T @ y).max()
    terms = dict(l1=l1, l2=ridge * l1, lower=box[0], upper=box[1])
    check_gap(A, y, be.solve(given, y, **terms), **terms)


@pytest.mark.parametrize("kind", BLURS)
def test_weighted_ridge_on_uneven_columns_matches_a_direct_solve(kind):
    rng = np.random.default_rng(1)
    A = BLURS[kind](rng, 3000)
    norms = 10 ** rng.uniform(-6, 6, A.shape[1]) if "varying" in kind else np.ones(A.shape[1])
    y, weights = observed(rng, A), rng.uniform(0.5, 2, A.shape[1])
    exact = spsolve(sp.csc_array(A.T @ A + sp.diags(weights)), A.T @ y)
    solution = be.solve(A @ sp.diags(norms), y, l2=1, l2_weights=weights * norms**2, tol=1e-20)
    assert solution.converged
    np.testing.assert_allclose(solution.x * norms, exact, atol=1e-8)


def test_an_enlarged_image_takes_few_iterations():
    """Sweeps alone take over 5000."""
    rng, halve = np.random.default_rng(2), convolution([1.0, 3, 3, 1], 128)[::2] / 8
    A = sp.kron(halve, halve, "csc")
    terms = dict(l1=1e-3, l2=1e-5, lower=0, upper=1)
    y = observed(rng, A)
    check_gap(A, y, be.solve(A, y, max_iter=4000, **terms), **terms)


@pytest.mark.parametrize("kind", ["image", "gaps"])
def test_paths_and_many_sides_hold_their_gaps(kind):
    rng = np.random.default_rng(3)
    A = BLURS[kind](rng, 4000)
    Y, box = np.column_stack([observed(rng, A) for _ in range(3)]), dict(l2=0.3, lower=0, upper=1)
    l1s = np.geomspace(30, 0.1, 14)
    path, sides = be.path(A, Y[:, 0], l1=l1s, **box), be.solve(A, Y, l1=0.1, **box)
    cases = [(Y[:, 0], x, l1) for x, l1 in zip(path.x, l1s, strict=True)]
    cases += [(y, x, 0.1) for y, x in zip(Y.T, sides.x.T, strict=True)]
    assert max(duality_gap(A, y, x, l1=l1, **box)[0] for y, x, l1 in cases) <= 1e-8


@pytest.mark.parametrize("kind", ["image", "varying"])
@pytest.mark.parametrize(("n", "sides"), [(250_000, 1), (5000, 5)])
def test_threads_change_no_bit(kind, n, sides):
    rng = np.random.default_rng(4)
    A = BLURS[kind](rng, n)
    y = np.column_stack([observed(rng, A) for _ in range(sides)])
    one, two = (be.solve(A, y, l1=0.1, l2=1, upper=0.6, n_jobs=jobs).x for jobs in (1, 2))
    np.testing.assert_array_equal(one, two)


@pytest.mark.parametrize("kind", ["convolution", "varying"])
def test_more_iterations_give_a_better_point(kind):
    rng = np.random.default_rng(5)
    A = BLURS[kind](rng, 3000)
    y, terms = observed(rng, A), dict(l1=1e-3, l2=0, lower=-5, upper=5)
    objectives = [y @ y]
    for most in (1, 2, 3, 4, 9, 201):
        with pytest.warns(be.ConvergenceWarning):
            solution = be.solve(A, y, max_iter=most, tol=1e-16, **terms)
        assert solution.n_iter <= most
        objectives.append(duality_gap(A, y, solution.x, **terms)[1])
    assert np.all(np.diff(objectives) < 0)


def test_an_identity_block_is_not_taken_for_a_blur():
    """Momentum would need several times the iterations."""
    rng = np.random.default_rng(6)
    B = sp.random(3000, 1800, density=0.03, random_state=rng)
    y, terms = observed(rng, B), dict(l1=0.1, l2=1, lower=0, upper=np.inf)
    plain, shuffled = (
        be.solve(sp.hstack([sp.eye(3000, format="csc")[:, order], B]), y, **terms)
        for order in (np.arange(3000), rng.permutation(3000))
    )
    assert plain.converged and plain.n_iter <= 1.3 * shuffled.n_iter
