"""The implicit matrix is one true Gaussian matrix, and its trials are solved on it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import boxenet as be
from boxenet._native import simulation as core
from boxenet.simulation.draws import draw_signals
from boxenet.simulation.plan import make_plan

BERNOULLI = be.priors.Bernoulli(0.1)
NOISY = be.Model(BERNOULLI, delta=0.7, snr=10, eps2=0.1)


def seed_words(seed):
    return np.random.SeedSequence(seed).generate_state(core.SEED_WORDS, np.uint64)


def revealed(model, n, trials=1, seed=0, l1=0, l2=0, lower=-np.inf, upper=np.inf):
    """(A, y, x, x0) of each trial that `simulate` would run, with A completed."""
    penalty = dict(l1=l1, l2=l2, lower=lower, upper=upper, threshold=0)
    options = dict(engine="implicit", ensemble="gaussian", tol=1e-8)
    plan = make_plan(model, n=n, trials=trials, seed=seed, **penalty, **options)
    for x0, words in zip(*draw_signals(plan.experiment, np.arange(trials)), strict=True):
        yield *core.reveal_trial(x0, words, plan.settings[0], 1e-8), x0


def assert_one_matrix(m, vectors, seed=0):
    A, backward, forward = core.reveal_products(m, seed_words(seed), vectors)
    scale = 1e-12 * np.linalg.norm(A, 2)
    errors = np.linalg.norm(vectors @ A.T - forward, axis=1)
    assert (errors <= scale * np.linalg.norm(vectors, axis=1)).all()
    errors = np.linalg.norm(forward[:-1] @ A - backward[1:], axis=1)
    assert (errors <= scale * np.linalg.norm(forward[:-1], axis=1)).all()
    return A


@pytest.mark.parametrize("kind", ["random", "converging", "krylov"])
def test_orthogonality_holds_after_1000_products(kind):
    # Each row must be orthogonal to every earlier vector, or the early products would not match.
    rng, m, n = np.random.default_rng(0), 600, 800
    vectors = rng.standard_normal((500, n))
    if kind == "converging":
        vectors = np.cumsum(vectors * 0.94 ** np.arange(500)[:, None], axis=0)
    if kind == "krylov":
        vectors = vectors[0] * np.cos(np.arange(500)[:, None] * rng.uniform(0, 1.5, n))
    A = assert_one_matrix(m, vectors)
    assert abs(np.sum(A**2) - m * n) < 4 * np.sqrt(2 * m * n)
    edges = np.linalg.svd(A, compute_uv=False)[[0, -1]]
    np.testing.assert_allclose(edges, [n**0.5 + m**0.5, n**0.5 - m**0.5], atol=0.6)


@given(st.integers(1, 12), st.sampled_from([1, 2, 7, 127, 128, 129]), st.integers(0, 999))
def test_repeats_zeros_and_exhausted_ranks_still_agree(m, n, seed):
    rng = np.random.default_rng(seed)
    vectors = rng.standard_normal((8, n))[rng.integers(8, size=20)]
    assert_one_matrix(m, vectors * rng.choice([0, 1, -3, 1e-30, 1e30], (20, 1)), seed)


def test_a_matrix_completed_after_adaptive_products_is_gaussian():
    m, n = 30, 40
    model = be.Model(be.priors.Gaussian(0.3), delta=m / n, noise_var=0.05, eps2=0.2)
    rng, found = np.random.default_rng(0), []
    for A, y, _, x0 in revealed(model, n, trials=1500, l1=0.3, l2=0.5, lower=-1):
        z = (y - 0.8**0.5 * A @ x0) / np.sqrt(0.05 + 0.2 * x0 @ x0 / n)
        B = np.column_stack([A * n**0.5, z])
        # The rows are rotated, so look only at what a rotation leaves alone.
        found.append([statistics(B, x0), statistics(rng.standard_normal(B.shape), x0)])
    ours, plain = np.transpose(found, (1, 2, 0))
    for a, b in zip(ours, plain, strict=True):
        assert stats.ks_2samp(a, b).pvalue > 1e-3


def statistics(B, x0):
    A, z, singular = B[:, :-1], B[:, -1], np.linalg.svd(B, compute_uv=False)
    return [*singular[[0, 15, -1]], np.sum(B**2), z @ z, z @ A @ x0, np.sum((z @ A) ** 2)]


@pytest.mark.parametrize(
    ("model", "penalty", "stalls"),
    [
        (NOISY, dict(l1=0.1, l2=0.01, lower=0, upper=1), False),
        (NOISY, dict(l1=0.3), False),
        (NOISY, dict(l1=0.1, l2=0.2, lower=0.05, upper=0.8), False),
        (be.Model(be.priors.Rademacher(), delta=1, snr=10), dict(lower=-1, upper=1), False),
        (be.Model(BERNOULLI, delta=3, snr=10), dict(), False),
        (be.Model(BERNOULLI, delta=0.5, noise_var=0), dict(l1=0.01, lower=0, upper=1), False),
        (NOISY, dict(l1=0.01), True),
    ],
)
def test_a_trial_is_the_optimum_of_its_completed_matrix(model, penalty, stalls):
    [(A, y, x, x0)] = revealed(model, 400, **penalty)
    best = be.solve(A, y, **penalty, tol=1e-11)
    l1, l2 = penalty.get("l1", 0), penalty.get("l2", 0)
    objective = np.sum((y - A @ x) ** 2) + l1 * np.abs(x).sum() + l2 * x @ x
    r = be.simulate(model, **penalty, n=400, trials=1, engine="implicit")
    assert r.dense[0] == stalls
    assert r.mse.mean == pytest.approx(np.mean((x - x0) ** 2), rel=1e-12)
    assert (objective - best.objective) / objective <= r.gap[0] + 1e-14 <= 1e-8
    np.testing.assert_allclose(x, best.x, atol=2e-4)


def test_the_reported_gap_is_the_completed_matrix_s_own():
    l1, l2, penalty = 0.1, 0.01, dict(l1=0.1, l2=0.01, lower=0, upper=1)
    gaps = be.simulate(NOISY, **penalty, n=300, trials=5).gap
    for (A, y, x, _), gap in zip(revealed(NOISY, 300, 5, **penalty), gaps, strict=True):
        r = y - A @ x
        v = 2 * A.T @ r
        z = np.clip((v - l1) / (2 * l2), 0, 1)
        primal = r @ r + l1 * x.sum() + l2 * x @ x
        dual = 2 * r @ y - r @ r - np.sum((v - l1) * z - l2 * z**2)
        assert (primal - dual) / primal == pytest.approx(gap, rel=1e-4)
