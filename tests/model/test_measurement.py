import dataclasses
import pickle

import numpy as np
import pytest

from boxenet.model import Model, priors

PRIOR = priors.Bernoulli(0.1)


def test_snr_and_noise_var_imply_each_other():
    assert Model(PRIOR, delta=1, snr=0.5).noise_var == 0.2
    assert Model(PRIOR, delta=1, noise_var=0.2).snr == 0.5
    assert Model(PRIOR, delta=1, noise_var=0).snr == np.inf
    assert Model(PRIOR, delta=1, snr=np.inf).noise_var == 0


def test_a_model_is_a_frozen_value():
    delta = np.array([[0.5], [1.0]])
    model = Model(PRIOR, delta=delta, snr=[1, 2, 3])
    delta[0] = 9
    assert model.shape == (2, 3)
    assert model.delta[0, 0] == 0.5
    assert pickle.loads(pickle.dumps(model)) == model
    assert dataclasses.replace(model, delta=2) == Model(PRIOR, delta=2, snr=[1, 2, 3]) != model
    with pytest.raises(dataclasses.FrozenInstanceError):
        model.delta = 1


def test_samples_have_the_law_of_the_two_matrix_model():
    model = Model(priors.Rademacher(0.5), delta=2000, noise_var=0.3, eps2=0.36)
    A, y, x0 = model.sample(n=50, seed=1)
    assert A.shape == (100_000, 50)
    assert A.var() == pytest.approx(1 / 50, rel=0.005)
    # y = H·x0 + z has variance ρ + σ², and covariance γ·x0/n with a row of A.
    assert y.var() == pytest.approx(0.8, rel=0.02)
    np.testing.assert_allclose(A.T @ y / 2000, 0.8 * x0, atol=0.09)
    np.testing.assert_array_equal(model.sample(n=50, seed=1).y, y)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (dict(delta=1), "neither"),
        (dict(delta=1, snr=1, noise_var=1), "both"),
        (dict(delta=0, snr=1), "delta must be positive"),
        (dict(delta=np.inf, snr=1), "delta contains an infinite"),
        (dict(delta=1, snr=-3), "snr must be positive.*not dB"),
        (dict(delta=1, snr=1e-320), "snr = .* is too small"),
        (dict(delta=1, noise_var=-1), "noise_var must be at least 0"),
        (dict(delta=1, snr=1, eps2=1.1), r"eps2 must lie in \[0, 1\]"),
        (dict(delta=[1, 2], snr=[1, 2, 3]), r"delta has shape \(2,\), snr has shape \(3,\)"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(ValueError, match=message):
        Model(PRIOR, **settings)


def test_bad_requests():
    with pytest.raises(ValueError, match="prior must come from"):
        Model(priors.Bernoulli, delta=1, snr=1)
    with pytest.raises(ValueError, match="give noise_var"):
        Model(priors.Bernoulli(0), delta=1, snr=1)
    for unit in (1e-200, 1e-70, 1e70):
        with pytest.raises(ValueError, match="change its units"):
            Model(priors.Discrete([0, unit]), delta=1, noise_var=1)
    with pytest.raises(ValueError, match="one setting"):
        Model(PRIOR, delta=[1, 2], snr=1).sample(10)
    with pytest.raises(ValueError, match="no measurement"):
        Model(PRIOR, delta=0.01, snr=1).sample(10)
    with pytest.raises(MemoryError, match="GB"):
        Model(PRIOR, delta=1, snr=1).sample(10**7)
    with pytest.raises(MemoryError, match="GB"):
        PRIOR.sample(10**14)
    with pytest.raises(ValueError, match="rng must be a whole number"):
        PRIOR.sample(10, -1)
    with pytest.raises(ValueError, match="seed must be a whole number"):
        Model(PRIOR, delta=1, snr=1).sample(10, seed=0.5)
