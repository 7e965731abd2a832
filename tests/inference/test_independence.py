import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.fft import dct

import boxenet as be

INDEPENDENT = {
    "gaussian": lambda rng, shape: rng.standard_normal(shape),
    "signs": lambda rng, shape: rng.choice([-1, 1], shape),
    "uniform": lambda rng, shape: rng.uniform(-5, 5, shape),
    "laplace": lambda rng, shape: rng.laplace(size=shape),
}


@given(st.sampled_from(list(INDEPENDENT)), st.integers(10, 400), st.integers(10, 400))
def test_independent_designs_are_accepted(kind, m, n):
    rng = np.random.default_rng([m, n])
    A = INDEPENDENT[kind](rng, (m, n))
    assert be.diagnose(A, rng.standard_normal(m), l2=m + n).stderr > 0


def correlated(G):
    places = np.arange(G.shape[1])
    return G @ np.linalg.cholesky(0.5 ** abs(places[:, None] - places)).T


DEPENDENT = {
    "correlated columns": correlated,
    "the same, shuffled": lambda G: np.random.default_rng(1).permutation(correlated(G), axis=1),
    "correlated rows": lambda G: correlated(G.T).T,
    "zeros and ones": lambda G: G > 0,
    "unequal columns": lambda G: G * np.geomspace(1, 10, G.shape[1]),
    "one strong factor": lambda G: G + G[:, :1],
    "orthogonal": lambda G: dct(np.eye(max(G.shape)), norm="ortho")[: len(G), : G.shape[1]],
    "zero": lambda G: 0 * G,
    "tiny": lambda G: G[:, :3],
}


@pytest.mark.parametrize("kind", DEPENDENT)
@pytest.mark.parametrize("shape", [(70, 100), (60, 600), (600, 60)])
@pytest.mark.parametrize("function", [be.diagnose, be.autotune])
def test_dependent_designs_are_sent_to_cross_validation(function, shape, kind):
    A = DEPENDENT[kind](np.random.default_rng(0).standard_normal(shape))
    with pytest.raises(ValueError, match="cross-validation"):
        function(A, np.ones(len(A)), l1=1)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_a_sparse_design_is_estimated_well_or_refused(form):
    rng = np.random.default_rng(0)

    def errors(density):
        A = rng.standard_normal((400, 600)) * (rng.random((400, 600)) < density)
        x0, noise = rng.random(600) < 0.1, 3 * np.sqrt(density)
        y = A @ x0 + noise * rng.standard_normal(400)
        d = be.diagnose(form(A), y, l1=100 * density, lower=0, upper=1)
        return d.mse, np.mean((d.x - x0) ** 2)

    estimate, truth = np.mean([errors(0.3) for _ in range(20)], axis=0)
    assert estimate == pytest.approx(truth, rel=0.15)
    with pytest.raises(ValueError, match="too sparse"):
        errors(0.03)


def test_a_column_of_zeros_is_named():
    A = np.random.default_rng(0).standard_normal((400, 600))
    A[:, 7] = 0
    with pytest.raises(ValueError, match="column 7"):
        be.diagnose(A, A[:, 0], l1=1)
