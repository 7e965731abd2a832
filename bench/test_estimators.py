"""The estimators and `diagnose`, beside scikit-learn and pure NumPy on the same objective."""

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.linear_model import ElasticNet, ElasticNetCV

import boxenet as be

SHAPES = {
    "small": (100, 8),
    "tall": (20_000, 500),
    "wide": (200, 5_000),
    "sparse": (5_000, 2_000),
}
# scikit-learn's gap is relative to |y|², so this asks about as much of it as 1e-8 does of us.
RIVAL = {"tol": 1e-6, "max_iter": 100_000}


@pytest.fixture(scope="module", params=SHAPES)
def data(request):
    """X, y, and an alpha that is a twentieth of the largest."""
    rng, (m, n) = np.random.default_rng(0), SHAPES[request.param]
    if request.param == "sparse":
        places = rng.integers(0, m, 25 * n), rng.integers(0, n, 25 * n)
        X = sp.csc_array((np.ones(25 * n), places), (m, n))
        X.indices, X.indptr = X.indices.astype("i4"), X.indptr.astype("i4")
    else:
        X = rng.standard_normal((m, n)) + 0.5
        X[:, 1:] += 0.6 * X[:, :-1]
    signal = X @ (rng.choice([-1, 1], n) * (rng.permutation(n) < min(30, n // 2, m // 20)))
    y = signal + 0.3 * signal.std() * rng.standard_normal(m) + 1
    return X, y, abs(X.T @ (y - y.mean())).max() / m / 10


def numpy_fit(X, y, alpha):
    """Accelerated proximal gradient with restarts, at l1_ratio = 0.5."""
    (m, n), mean, y = X.shape, X.mean(axis=0), y - y.mean()

    def gram(v):
        return X.T @ (X @ v - mean @ v) / m

    v = np.ones(n)
    for _ in range(20):
        v = gram(v / np.linalg.norm(v))
    step, pull = 0.9 / np.linalg.norm(v), X.T @ y / m
    x, z, k = np.zeros(n), np.zeros(n), 0
    while True:
        a = z + step * (pull - gram(z))
        new = (a - a.clip(-step * alpha / 2, step * alpha / 2)) / (1 + step * alpha / 2)
        if abs(new - z).max() <= 1e-6 * step * alpha:
            return new
        k = 0 if (z - new) @ (new - x) > 0 else k + 1
        x, z = new, new + k / (k + 3) * (new - x)


FITS = {
    "boxenet": lambda X, y, alpha: be.BoxElasticNet(alpha, n_jobs=1).fit(X, y).coef_,
    "scikit-learn": lambda X, y, alpha: ElasticNet(alpha, **RIVAL).fit(X, y).coef_,
    "numpy": numpy_fit,
}


@pytest.mark.parametrize("library", FITS)
def test_fit(benchmark, data, library):
    benchmark.group = f"fit {data[0].shape}"
    coef = benchmark.pedantic(FITS[library], data, rounds=3)
    assert coef == pytest.approx(FITS["boxenet"](*data), abs=1e-2)


SEARCHES = {
    "boxenet": be.BoxElasticNetCV(n_jobs=1),
    "boxenet alo": be.BoxElasticNetCV(cv="alo", n_jobs=1),
    "boxenet reweighted": be.ReweightedLasso(n_jobs=1),
    # At its default tolerance, which is looser than ours: RIVAL's takes a minute on wide data.
    "scikit-learn": ElasticNetCV(max_iter=RIVAL["max_iter"]),
}


@pytest.mark.parametrize("search", SEARCHES)
def test_choosing_alpha(benchmark, data, search):
    X, y, _ = data
    benchmark.group = f"choosing alpha {X.shape}"
    assert benchmark.pedantic(SEARCHES[search].fit, (X, y)).score(X, y) > 0.5


@pytest.mark.parametrize("n", [200, 2000])
@pytest.mark.parametrize("function", [be.solve, be.diagnose, be.autotune], ids=lambda f: f.__name__)
def test_inference(benchmark, function, n):
    A, y, x0 = be.Model(be.priors.Bernoulli(0.1), delta=0.7, snr=10).sample(n=n, seed=0)
    benchmark.group = f"inference n={n}"
    setting = {"lower": 0, "upper": 1, "n_jobs": 1} | (
        {} if function is be.autotune else {"l1": 0.1}
    )
    assert np.mean((benchmark.pedantic(function, (A, y), setting, rounds=3).x - x0) ** 2) < 0.02
