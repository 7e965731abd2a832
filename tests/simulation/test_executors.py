"""Threads, processes and a cluster give the same bits."""

import multiprocessing
import os
import signal
import time
import warnings
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

import boxenet as be

# The three values of delta take the dense engine, the implicit one with a stall, and without.
MODEL = be.Model(be.priors.Gaussian(0.2), delta=[0.3, 0.55, 2], snr=10, eps2=0.1)
RUN = dict(l1=0.05, lower=-2, upper=2, n=300, trials=24, seed=7)


@pytest.fixture(scope="module")
def expected():
    r = be.simulate(MODEL, **RUN, n_jobs=1)
    assert r.dense.all(axis=1).tolist() == [True, True, False]
    assert r.products.all(axis=1).tolist() == [False, True, True]
    return r


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr("boxenet.simulation.dispatch._REMOTE_SECONDS", (1e-9, 1e-9))


def assert_same_bits(a, b):
    for metric in ("mse", "on_support", "off_support"):
        np.testing.assert_array_equal(getattr(a, metric).samples, getattr(b, metric).samples)
    np.testing.assert_array_equal(a.mse.mean, b.mse.mean)
    np.testing.assert_array_equal(a.gap, b.gap)


@pytest.mark.parametrize("n_jobs", [2, 5])
def test_own_threads(expected, n_jobs):
    assert_same_bits(be.simulate(MODEL, **RUN, n_jobs=n_jobs), expected)


def test_a_thread_pool_gives_the_same_bits_and_stays_open(expected):
    with ThreadPoolExecutor(3) as pool:
        assert_same_bits(be.simulate(MODEL, **RUN, executor=pool), expected)
        assert pool.submit(abs, -1).result() == 1


def test_a_thread_pool_leaves_the_warning_filters_alone(small_batches):
    model, before = be.Model(be.priors.PAM(1000), delta=0.7, snr=1), list(warnings.filters)
    with ThreadPoolExecutor(8) as pool:
        be.simulate(model, l2=np.arange(50, 70), n=4000, trials=10, executor=pool, n_jobs=8)
    assert warnings.filters == before


def test_a_process_pool(expected):
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        assert_same_bits(be.simulate(MODEL, **RUN, executor=pool), expected)


class Watched(Executor):
    """Passes tasks on, and calls `hook` with the futures so far."""

    def __init__(self, inner, hook):
        self.inner, self.hook, self.futures = inner, hook, []

    def submit(self, *task):
        self.futures.append(self.inner.submit(*task))
        self.hook(self.futures)
        return self.futures[-1]


def test_only_a_few_tasks_are_under_way_at_once(small_batches):
    waiting = []
    with ThreadPoolExecutor(1) as pool:
        watched = Watched(pool, lambda futures: waiting.append(sum(not f.done() for f in futures)))
        be.simulate(MODEL, l2=1, n=10, trials=300, executor=watched, n_jobs=2)
    assert len(waiting) > 12 and max(waiting) <= 4


def test_a_failing_executor_s_finished_trials_are_kept(expected, small_batches):
    def fail(futures):
        if len(futures) == 6:
            raise ConnectionError("lost")

    with ThreadPoolExecutor(1) as pool, pytest.raises(ConnectionError) as caught:
        be.simulate(MODEL, **RUN, executor=Watched(pool, fail), n_jobs=2)
    samples = caught.value.partial.mse.samples
    kept = ~np.isnan(samples)
    assert 0 < kept.sum() < kept.size
    np.testing.assert_array_equal(samples[kept], expected.mse.samples[kept])
    # A setting may have no finished trial at all.
    means = np.ma.masked_invalid(samples).mean(axis=1).filled(np.nan)
    np.testing.assert_allclose(caught.value.partial.mse.mean, means)


@pytest.fixture(scope="module")
def client():
    from distributed import Client, LocalCluster

    loopback = dict(host="127.0.0.1", dashboard_address=None)
    http = dict(dashboard=False, dashboard_address="127.0.0.1:0")
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, **loopback, scheduler_kwargs=http
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def test_a_dask_cluster(expected, client):
    assert_same_bits(be.simulate(MODEL, **RUN, executor=client.get_executor()), expected)


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_a_dask_worker_that_is_killed(expected, client, small_batches):
    address, pid = next(iter(client.run(os.getpid).items()))

    def kill_with_tasks_in_hand(futures):
        if len(futures) == 1:
            os.kill(pid, signal.SIGSTOP)
        if len(futures) == 40:
            try:
                deadline = time.monotonic() + 30
                while not client.processing()[address]:
                    assert time.monotonic() < deadline
            finally:
                os.kill(pid, signal.SIGKILL)

    executor = Watched(client.get_executor(), kill_with_tasks_in_hand)
    assert_same_bits(be.simulate(MODEL, **RUN, executor=executor), expected)
    client.wait_for_workers(2)
    assert pid not in client.run(os.getpid).values()
