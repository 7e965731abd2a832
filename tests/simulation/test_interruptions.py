"""Runs that are killed, interrupted, or short of disk or memory. Each is a process of its own."""

import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import boxenet as be

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs signals and resource limits")

MODEL = be.Model(be.priors.Bernoulli(0.1), delta=0.7, snr=10, eps2=0.1)
RUN = dict(l1=0.1, l2=0.01, lower=0, upper=1, n=500)
PRELUDE = f"""
import resource, signal, sys, numpy as np, psutil, boxenet as be
from boxenet import Model, simulate
from boxenet.model.priors import Bernoulli
signal.signal(signal.SIGINT, signal.default_int_handler)
model, run, path = {MODEL!r}, {RUN!r}, sys.argv[1]

def allow(megabytes):
    limit = psutil.Process().memory_info().vms + (megabytes << 20)
    resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
"""


def start(code, path):
    command = [sys.executable, "-c", PRELUDE + code, str(path)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def output(code, path):
    with start(code, path) as child:
        return child.communicate()[0]


def saved(path):
    return len(path.read_bytes().partition(b"\n")[2]) // 80 if path.exists() else 0


def stop_when_saved(child, path, how):
    try:
        while not saved(path):
            assert child.poll() is None, child.stdout.read()
            time.sleep(0.005)
        child.send_signal(how)
        return child.communicate(timeout=30)[0]
    finally:
        child.kill()


def assert_resumes(path):
    trials = saved(path) + 200
    resumed = be.simulate(MODEL, **RUN, trials=trials, checkpoint=path)
    unbroken = be.simulate(MODEL, **RUN, trials=trials)
    np.testing.assert_array_equal(resumed.mse.samples, unbroken.mse.samples)
    np.testing.assert_array_equal(resumed.gap, unbroken.gap)


@pytest.mark.filterwarnings("ignore:checkpoint .* half-written")
def test_a_killed_run_resumes_to_the_same_bits(tmp_path):
    path = tmp_path / "c"
    with start("simulate(model, **run, trials=10**5, n_jobs=2, checkpoint=path)", path) as child:
        stop_when_saved(child, path, signal.SIGKILL)
    assert child.returncode == -signal.SIGKILL
    assert_resumes(path)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_keeps_finished_trials(tmp_path, n_jobs):
    path = tmp_path / "c"
    code = f"simulate(model, **run, trials=10**5, n_jobs={n_jobs}, checkpoint=path)"
    with start(code, path) as child:
        text = stop_when_saved(child, path, signal.SIGINT)
    assert "KeyboardInterrupt" in text and "of 100000 trials had finished" in text
    assert_resumes(path)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_in_the_middle_of_a_trial(tmp_path, n_jobs):
    # The first point takes a moment, and each of the others would take many minutes.
    path = tmp_path / "c"
    code = f"simulate(model, l1=[9, 0.02, 0.02], n=80_000, n_jobs={n_jobs}, checkpoint=path)"
    with start(code, path) as child:
        assert "KeyboardInterrupt" in stop_when_saved(child, path, signal.SIGINT)


def test_ctrl_c_while_a_future_is_locked_does_not_hang(tmp_path):
    code = """
import threading
enter = threading.Condition.__enter__

def interrupted(condition):
    enter(condition)
    if sys._getframe(1).f_code.co_name == "done":
        threading.Condition.__enter__ = enter
        signal.raise_signal(signal.SIGINT)

threading.Condition.__enter__ = interrupted
simulate(model, l1=0.02, n=80_000, n_jobs=2)
"""
    with start(code, tmp_path / "c") as child:
        try:
            assert "KeyboardInterrupt" in child.communicate(timeout=30)[0]
        finally:
            child.kill()


def test_a_full_disk_loses_nothing_that_was_saved(tmp_path):
    path = tmp_path / "c"
    code = """
resource.setrlimit(resource.RLIMIT_FSIZE, (20_011, 20_011))
simulate(model, **run, trials=1000, checkpoint=path)
"""
    text = output(code, path)
    assert f"cannot write checkpoint {path}: File too large. The trials saved so far" in text
    assert 20_011 - 80 < path.stat().st_size <= 20_011
    assert_resumes(path)


@pytest.mark.parametrize(
    "size", [dict(n=10**12), dict(n=10**7, engine="dense"), dict(trials=10**13)]
)
def test_a_job_that_cannot_fit_is_refused(size):
    with pytest.raises(MemoryError, match=r"needs .*\d GB of memory"):
        be.simulate(MODEL, **{**RUN, **size})


def test_the_memory_named_beforehand_is_near_the_truth(monkeypatch):
    monkeypatch.setattr("boxenet.simulation.memory.available_memory", lambda: 10**8)
    with pytest.raises(MemoryError, match="needs about") as refusal:
        be.simulate(MODEL, **{**RUN, "n": 10**7})
    named = float(re.search(r"about (\S+) GB", str(refusal.value))[1])
    products = be.simulate(MODEL, **{**RUN, "n": 5000}, trials=5).products.mean()
    assert named == pytest.approx((6 * products + 72) * 1e7 / 1e9, rel=0.25)


def test_a_worker_refuses_what_cannot_fit():
    with ThreadPoolExecutor(1) as pool, pytest.raises(MemoryError, match="needs about"):
        be.simulate(MODEL, **{**RUN, "n": 10**12}, executor=pool)


def test_a_trial_that_outgrows_memory_names_its_need_and_spares_the_others(tmp_path):
    # Without the estimate made beforehand, it falls to the running trial to notice.
    code = """
be.simulation.memory._expected_products = lambda experiment, settings: np.zeros(len(settings))
allow(250)
try:
    simulate(model, l1=[0.5, 1e-3], l2=[1, 0], n=200_000, trials=1, n_jobs=1, checkpoint=path)
except MemoryError as error:
    print(error, np.isnan(error.partial.mse.mean))
"""
    text = output(code, tmp_path / "c")
    assert "a trial at n = 200000 needs at least 0.2" in text and "[False  True]" in text
    assert saved(tmp_path / "c") == 1


def test_trials_that_do_not_fit_side_by_side_take_turns(tmp_path):
    code = """
simulate(model, **{**run, "n": 50_000}, trials=1)
allow(480)
print(simulate(model, **{**run, "n": 600_000}, trials=2, n_jobs=2).gap.max() <= 1e-8)
"""
    assert output(code, tmp_path / "c") == "True\n"


def test_only_as_many_threads_start_as_a_cap_on_memory_allows(tmp_path):
    code = """
allow(400)
print(simulate(model, **run, trials=500, n_jobs=100).gap.max() <= 1e-8)
"""
    assert output(code, tmp_path / "c") == "True\n"
