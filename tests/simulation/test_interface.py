"""`simulate`'s arguments and result."""

import dataclasses
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import boxenet as be
from boxenet.simulation.results import measure

PRIOR = be.priors.Bernoulli(0.1)
MODEL = be.Model(PRIOR, delta=0.7, snr=10, eps2=0.1)
SMALL = dict(l1=0.1, l2=0.1, n=40, trials=6)


def test_the_result_has_the_grid_s_shape_and_plain_statistics():
    model = be.Model(PRIOR, delta=[0.5, 0.7, 1], snr=10)
    r = be.simulate(model, l1=np.array([0.1, 0.2])[:, None], n=40, trials=7)
    for metric in (r.mse, r.on_support, r.off_support, r.symbol_error):
        assert metric.samples.shape == r.gap.shape == r.products.shape == (2, 3, 7)
        np.testing.assert_allclose(metric.mean, metric.samples.mean(axis=-1))
        np.testing.assert_allclose(metric.stderr, stats.sem(metric.samples, axis=-1), atol=1e-15)
    assert "shape=(2, 3)" in repr(r)


def test_one_setting_gives_floats_in_a_frozen_result_that_pickles():
    r = be.simulate(MODEL, **SMALL)
    assert type(r.mse.mean) is type(r.mse.stderr) is float
    assert f"mse={r.mse.mean:.6g} ±" in repr(pickle.loads(pickle.dumps(r)))
    with pytest.raises(dataclasses.FrozenInstanceError):
        r.gap = None
    assert np.isnan(be.simulate(MODEL, l1=0.1, n=40, trials=1).mse.stderr)


def test_results_compare_as_values():
    a, b, c = (be.simulate(MODEL, l1=[0.1, 1], n=40, trials=1, seed=seed) for seed in (0, 0, 1))
    assert a == b != c and a.mse == b.mse != c.mse


def test_metrics_that_do_not_apply_are_none():
    r = be.simulate(be.Model(be.priors.Gaussian(), delta=2, snr=10), **SMALL)
    assert r.symbol_error is r.off_support is None and r.on_support.mean > 0.9
    assert be.simulate(MODEL, l1=0.1, n=4, trials=2).on_support is None


def test_metrics_by_hand():
    x0, x = np.array([[0, 0, 0, 1, 3.0]]), np.array([[0, -0.1, 0.6, 0.05, 9]])
    found = measure(x, x0, np.array([0.1]), np.array([0, 1, 3.0]))
    np.testing.assert_allclose(found, [[(0.01 + 0.36 + 0.9025 + 36) / 5, 1 / 2, 2 / 3, 2 / 5]])


def laplace(rng, m, n):
    return rng.laplace(0, (2 * n) ** -0.5, (m, n))


@settings(max_examples=25)
@given(
    st.sampled_from(
        [
            {},
            {"engine": "implicit"},
            {"engine": "dense"},
            {"ensemble": "uniform"},
            {"ensemble": laplace},
        ]
    ),
    st.lists(
        st.tuples(st.sampled_from([0.3, 0.7, 4]), st.sampled_from([0, 0.1]), st.floats(0.05, 1)),
        min_size=1,
        max_size=4,
    ),
    st.integers(0, 2**70),
)
def test_a_trial_depends_on_its_seed_number_and_setting_alone(options, points, seed):
    delta, eps2, l1 = np.transpose(points)
    prior, options = be.priors.Gaussian(0.2), dict(options, n=50, seed=seed, l2=0.05)
    grid = be.simulate(be.Model(prior, delta=delta, snr=10, eps2=eps2), l1=l1, trials=5, **options)
    for i, (delta, eps2, l1) in enumerate(points):
        model = be.Model(prior, delta=delta, snr=10, eps2=eps2)
        alone = be.simulate(model, l1=l1, trials=3, n_jobs=1, **options)
        np.testing.assert_array_equal(alone.mse.samples, grid.mse.samples[i, :3])
        np.testing.assert_array_equal(alone.gap, grid.gap[i, :3])


def test_trials_and_seeds_all_differ():
    runs = [be.simulate(MODEL, **SMALL, seed=seed).mse.samples for seed in (0, 1, 2**64)]
    assert len(np.unique(runs)) == 18


def test_a_fresh_seed_is_recorded():
    r = be.simulate(MODEL, **SMALL, seed=None)
    assert be.simulate(MODEL, **SMALL, seed=r.seed).mse.mean == r.mse.mean
    assert be.simulate(MODEL, **SMALL, seed=None).mse.mean != r.mse.mean


def test_auto_goes_by_the_number_of_rows():
    r = be.simulate(be.Model(PRIOR, delta=[1.49, 1.5], snr=1), l1=0.5, n=100, trials=1)
    assert (r.products[:, 0] > 0).tolist() == [False, True]


def test_the_progress_bar_shows_on_request_only(capsys):
    be.simulate(MODEL, **SMALL)
    assert capsys.readouterr().err == ""
    be.simulate(MODEL, **SMALL, progress=True)
    assert "6/6" in capsys.readouterr().err


@pytest.mark.parametrize("change", [{}, dict(l2=1e-16), dict(tol=1e-3, n=400, engine="implicit")])
def test_an_answer_that_is_not_unique_is_pointed_out(change):
    with pytest.warns(RuntimeWarning, match="many x fit y exactly"):
        be.simulate(MODEL, **{"n": 40, "trials": 2, **change})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (dict(l1=-1), "l1 must be at least 0"),
        (dict(l2=np.nan), "l2 contains NaN"),
        (dict(l1=[]), "l1 is empty"),
        (dict(lower=1, upper=0), "lower is above upper"),
        (dict(l1=[1, 2], l2=[1, 2, 3]), "do not broadcast"),
        (dict(lower=1e160), "must allow a value within 1e.60 of 0"),
        (dict(model=be.Model(PRIOR, delta=1, noise_var=1e200)), "noise_var must be at most"),
        (dict(model=be.Model(PRIOR, delta=1, noise_var=1e-200), n=4), "noise_var must be 0 or"),
        (dict(threshold=-1), "threshold must be at least 0"),
        (dict(n=0), "n must be at least 1"),
        (dict(n=10.5), "n must be a whole number"),
        (dict(n=10**400), "n and delta·n must be below"),
        (dict(trials=0), "trials must be at least 1"),
        (dict(seed=-1), "seed must be at least 0"),
        (dict(tol=0), "tol must be positive"),
        (dict(n_jobs=0), "n_jobs must not be 0"),
        (dict(engine="fast"), "engine must be one of"),
        (dict(ensemble="normal"), "ensemble must be one of"),
        (dict(ensemble="uniform", engine="implicit"), "only for ensemble 'gaussian'"),
        (dict(ensemble=lambda rng, m, n: np.ones((n, m))), r"shape \(28, 40\), not \(40, 28\)"),
        (dict(ensemble=lambda rng, m, n: np.full((m, n), np.nan)), "matrix contains NaN"),
        (dict(executor="dask"), "client.get_executor"),
        (dict(checkpoint=True), "checkpoint must be a path"),
        (dict(checkpoint="unused", seed=None), "checkpoint needs a seed"),
        (dict(progress="yes"), "progress must be"),
        (dict(model=PRIOR), "model must be a boxenet.Model"),
        (dict(model=be.Model(PRIOR, delta=0.01, snr=1)), "leaves no measurement"),
    ],
)
def test_bad_arguments_are_named(change, message):
    with pytest.raises(ValueError, match=message):
        be.simulate(**{"model": MODEL, **SMALL, **change})
