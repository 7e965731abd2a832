import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import boxenet as be

MODEL = be.Model(be.priors.Bernoulli(0.1), delta=0.7, snr=10, eps2=0.1)
BOX = {"lower": 0, "upper": 1, "eps2": 0.1}


@pytest.mark.parametrize(
    ("model", "setting"),
    [
        (MODEL, {"l1": 0.15, "lower": 0, "upper": 1}),
        (MODEL, {"l1": 0.1, "l2": 0.5}),
        (be.Model(be.priors.Rademacher(), delta=1.5, snr=5), {"lower": -1, "upper": 1}),
        (be.Model(be.priors.Gaussian(), delta=2, snr=1, eps2=0.3), {"l2": 1.0}),
    ],
)
def test_estimates_agree_with_the_truth(model, setting):
    misses = []
    for seed in range(60):
        A, y, x0 = model.sample(n=400, seed=seed)
        d = be.diagnose(A, y, eps2=model.eps2, **setting)
        low, high = d.interval(0.95).T
        covered = np.mean((low < x0) & (x0 < high))
        mse = np.mean((d.x - x0) ** 2)
        misses.append([d.mse / mse - 1, d.noise_var / model.noise_var - 1, covered - 0.95])
    mse, noise_var, coverage = np.mean(misses, axis=0)
    assert abs(mse) < 0.07
    assert abs(noise_var) < 0.15
    assert abs(coverage) < 0.01


def test_without_a_penalty_it_is_least_squares_inference():
    A, y, _ = be.Model(be.priors.Gaussian(), delta=3, snr=4).sample(n=200, seed=0)
    x, (squares,), *_ = np.linalg.lstsq(A, y, rcond=None)
    d = be.diagnose(A, y, tol=1e-13)
    assert_allclose(d.debiased, x, atol=1e-6)
    assert d.noise_var == pytest.approx(squares / 400)
    assert d.mse == pytest.approx(d.noise_var * np.linalg.inv(A.T @ A).trace() / 200, rel=0.03)


@settings(max_examples=15)
@given(st.floats(-8, 8), st.floats(-8, 8))
def test_answers_are_in_the_callers_units(matrix_decades, signal_decades):
    a, s = 10**matrix_decades, 10**signal_decades
    A, y, _ = MODEL.sample(n=100, seed=0)
    plain = be.diagnose(A, y, l1=0.1, l2=0.2, tol=1e-12, **BOX)
    scaled = be.diagnose(
        a * A, a * s * y, l1=0.1 * a * a * s, l2=0.2 * a * a, lower=0, upper=s, eps2=0.1, tol=1e-12
    )
    assert_allclose(scaled.mse / s**2, plain.mse, rtol=1e-4)
    assert_allclose(scaled.noise_var / (a * s) ** 2, plain.noise_var, rtol=1e-4)
    assert_allclose(scaled.interval() / s, plain.interval(), atol=1e-4)


@pytest.mark.parametrize("form", [sp.csr_array, np.float32, np.asfortranarray, np.ndarray.tolist])
def test_any_form_of_matrix(form):
    A, y, _ = MODEL.sample(n=100, seed=0)
    expected = be.diagnose(A, y, l1=0.1, **BOX)
    assert_allclose(be.diagnose(form(A), y, l1=0.1, **BOX).debiased, expected.debiased, atol=1e-4)


def test_the_result_is_frozen_and_pickles():
    d = be.diagnose(*MODEL.sample(n=100, seed=0)[:2], l1=0.1)
    assert pickle.loads(pickle.dumps(d)) == d
    with pytest.raises(AttributeError):
        d.mse = 0
    with pytest.raises(ValueError, match="level"):
        d.interval(95)


@pytest.mark.parametrize(
    ("setting", "message"),
    [({"eps2": 1}, "eps2 is 1"), ({"eps2": -1}, "eps2"), ({"l1": -1}, "l1"), ({}, "raise l1")],
)
def test_questions_without_an_answer(setting, message):
    with pytest.raises(ValueError, match=message):
        be.diagnose(*MODEL.sample(n=100, seed=0)[:2], **setting)


def test_single_precision_in_small_units():
    A, y, _ = MODEL.sample(n=100, seed=0)
    expected = be.diagnose(A, y, l1=0.1, **BOX)
    small = be.diagnose(np.float32(1e-25 * A), 1e-25 * y, l1=0.1e-50, **BOX)
    assert_allclose(small.debiased, expected.debiased, atol=1e-4)
