"""`simulate` against the same trial in pure NumPy, and its memory."""

import subprocess
import sys

import numpy as np
import pytest

import boxenet as be

MODEL = be.Model(be.priors.Bernoulli(0.1), delta=0.7, snr=10, eps2=0.1)
SETTING = dict(l1=0.1, l2=0.01, lower=0, upper=1)


def numpy_trial(n, rng, l1, l2, lower, upper):
    """Draws one matrix and runs message passing on it, to the same duality gap."""
    A, y, x0 = MODEL.sample(n, seed=rng)
    delta = len(y) / n
    x, w, r, b, phi, omega = np.zeros(n), np.zeros(n), y, delta, 0.0, 1.0
    for _ in range(1000):
        g = A.T @ r
        z = np.clip((2 * g - l1) / (2 * l2), lower, upper)
        objective = r @ r + l1 * x.sum() + l2 * x @ x
        if (x - z) @ (l1 + l2 * (x + z) - 2 * g) <= 1e-8 * objective:
            return np.mean((x - x0) ** 2)
        w, b = (g + phi * w) / delta, delta / (1 + phi / b)
        new = np.clip((b * (x + omega * w) - omega * l1 / 2) / (b + omega * l2), lower, upper)
        step, x = new - x, new
        image = A @ step
        r = r - image
        phi = np.mean((x > lower) & (x < upper)) * b / (b + l2)
        if omega * image @ image > 0.9 * (delta + phi) * (2 + omega * l2 / b) * step @ step:
            omega *= 0.95
    raise RuntimeError("message passing did not converge")


def time_trials(benchmark, group, trials, run):
    """Times `run`, which returns each trial's mse, and checks them against the theory."""
    benchmark.group = f"simulate: {group}, {trials} trials"
    mse = benchmark.pedantic(run, rounds=3)
    assert np.mean(mse) == pytest.approx(be.predict(MODEL, **SETTING).mse, rel=0.15)


@pytest.mark.parametrize(("n", "trials"), [(500, 100), (4000, 4)])
@pytest.mark.parametrize("engine", ["implicit", "dense", "numpy"])
def test_engine(benchmark, engine, n, trials):
    def run():
        if engine == "numpy":
            rng = np.random.default_rng(0)
            return [numpy_trial(n, rng, **SETTING) for _ in range(trials)]
        return be.simulate(MODEL, **SETTING, n=n, trials=trials, engine=engine, n_jobs=1).mse.mean

    time_trials(benchmark, f"n = {n}", trials, run)


@pytest.mark.parametrize(
    ("n", "trials", "n_jobs"),
    [(500, 2000, 1), (500, 2000, 2), (4000, 200, 1), (4000, 200, 2), (10**5, 1, 1), (10**6, 1, 1)],
)
def test_size_and_threads(benchmark, n, trials, n_jobs):
    def run():
        return be.simulate(MODEL, **SETTING, n=n, trials=trials, n_jobs=n_jobs).mse.mean

    time_trials(benchmark, f"n = {n}", trials, run)


def peak_bytes(n, trials):
    code = f"""
from boxenet import Model, simulate
from boxenet.model.priors import Bernoulli
simulate({MODEL!r}, **{SETTING!r}, n={n}, trials={trials}, n_jobs=1)
print(next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1])
"""
    return 1024 * int(subprocess.check_output([sys.executable, "-c", code]))


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
class TestMemory:
    def test_a_million_unknowns(self):
        assert peak_bytes(10**6, 1) < 1.5e9

    @pytest.mark.parametrize(("n", "few", "many"), [(20, 10_000, 200_000), (300, 1000, 20_000)])
    def test_more_trials_add_only_their_results(self, n, few, many):
        assert peak_bytes(n, many) - peak_bytes(n, few) < 100 * (many - few) + 2e6
