"""A few coefficients with neither penalty nor bound, among many that have a penalty."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import boxenet as be
from solvers.reference import duality_gap, regression

FORMS = {"rows": np.asarray, "columns": np.asfortranarray, "sparse": sp.csc_array}


def with_covariates(rng, A, kind):
    """(A with covariates in front, the weights that leave them unpenalised)."""
    m = len(A)
    covariates = {
        "plain": rng.standard_normal((m, 3)),
        "dependent": np.column_stack([np.ones(m), np.eye(4)[rng.integers(4, size=m)], np.zeros(m)]),
        "correlated": A[:, :10] + 0.3 * rng.standard_normal((m, 10)),
        "mixed units": rng.standard_normal((m, 3)) * [1e-4, 1, 1e4],
    }[kind]
    A = np.hstack([covariates, A])
    return A, 1.0 * (np.arange(A.shape[1]) >= covariates.shape[1])


def check_by_elimination(A, y, weights, x, gap, objective, l1, l2):
    """With the covariates projected out of A and y, it is a problem with no weights."""
    kept, covariates = A[:, weights == 1], A[:, weights == 0]
    units = covariates / np.maximum(np.linalg.norm(covariates, axis=0), 1e-300)
    projection = units @ np.linalg.pinv(units, 1e-10)
    kept, target = kept - projection @ kept, y - projection @ y
    true_gap, least = duality_gap(kept, target, x[weights == 1], l1, l2, -np.inf, np.inf)
    assert gap <= 1e-8 and true_gap <= gap + 1e-11
    assert objective == pytest.approx(least, rel=1e-10)
    assert np.sum((y - A @ x) ** 2) == pytest.approx(
        np.sum((target - kept @ x[weights == 1]) ** 2), rel=1e-10
    )


@settings(max_examples=60)
@given(
    seed=st.integers(0, 2**32 - 1),
    shape=st.sampled_from([(300, 400), (150, 1500), (900, 120)]),
    kind=st.sampled_from(["plain", "dependent", "correlated", "mixed units"]),
    form=st.sampled_from(list(FORMS)),
    fraction=st.sampled_from([1.5, 0.3, 0.03]),
    ridge=st.sampled_from([0, 0.05]),
    warm=st.booleans(),
)
def test_the_gap_holds(seed, shape, kind, form, fraction, ridge, warm):
    rng = np.random.default_rng(seed)
    A, y, top = regression(*shape, 15, seed)
    A, weights = with_covariates(rng, A, kind)
    l1 = fraction * top
    terms = dict(l1=l1, l2=ridge * l1, l1_weights=weights, l2_weights=weights)
    x0 = be.solve(A, y, **terms).x + 1e-5 * (1 - weights) if warm else None
    s = be.solve(FORMS[form](A), y, x0=x0, **terms)
    check_by_elimination(A, y, weights, s.x, s.gap, s.objective, l1, ridge * l1)


@pytest.mark.parametrize("form", FORMS)
def test_a_path_whose_covariates_change(form):
    A, y, top = regression(400, 600, 30)
    A *= abs(A) > 1.5
    weights = 1.0 * (np.arange(600) >= np.repeat([2, 5], 10)[:, None])
    l1 = top * np.geomspace(0.5, 0.02, 20)
    path = be.path(FORMS[form](A), y, l1=l1, l1_weights=weights)
    for k, x in enumerate(path.x):
        check_by_elimination(A, y, weights[k], x, path.gap[k], path.objective[k], l1[k], 0)


@pytest.mark.parametrize("form", FORMS)
def test_covariates_take_few_more_iterations(form):
    """Sweeping until their correlations are 0 to rounding takes twice as many or more."""
    A, y, top = regression(700, 1000, 100)
    A, weights = with_covariates(np.random.default_rng(0), A, "plain")
    A, terms = FORMS[form](A), dict(l1=0.05 * top, l2=0.002 * top)
    solution = be.solve(A, y, l1_weights=weights, l2_weights=weights, **terms)
    assert solution.converged and solution.n_iter <= 1.4 * be.solve(A, y, **terms).n_iter
