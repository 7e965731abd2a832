"""Threads, forks, interrupts and imports."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse as sp

import boxenet as be
from boxenet._machine import thread_count
from solvers.reference import regression

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork or SIGINT")


def python(code, **environment):
    return subprocess.run(
        [sys.executable, "-c", code],
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
        timeout=300,
    )


@pytest.fixture(scope="module")
def jobs():
    A, y, top = regression(900, 1500, 60)
    tall, tall_y, tall_top = regression(9000, 260, 60)
    sparse = sp.csc_array(A * (abs(A) > 0.7))
    Y = np.outer(y, np.linspace(0.5, 2, 41))
    return {
        "rows": lambda **k: be.solve(A, y, l1=0.02 * top, **k),
        "columns": lambda **k: be.solve(np.asfortranarray(A), y, l1=0.02 * top, **k),
        "tall": lambda **k: be.solve(tall, tall_y, l1=0.002 * tall_top, **k),
        "sparse": lambda **k: be.solve(sp.vstack([sparse] * 2), np.tile(y, 2), l1=0.4 * top, **k),
        "admm": lambda **k: be.solve(A, y, l1=0.2 * top, method="admm", **k),
        "path": lambda **k: be.path(A, y, points=10, ratio=0.2, **k),
        "sides": lambda **k: be.solve(A[:, :200], Y, lower=0, **k),
        "admm sides": lambda **k: be.solve(A[:, :50], Y, lower=0, method="admm", **k),
        "stack": lambda **k: be.solve(
            A[:, :20].reshape(30, 30, 20), y.reshape(30, 30), lower=0, **k
        ),
    }


@pytest.mark.parametrize(
    "name", ["rows", "columns", "tall", "sparse", "admm", "path", "sides", "admm sides", "stack"]
)
def test_the_same_bits_on_any_number_of_threads(name, jobs):
    first, *others = (jobs[name](n_jobs=n_jobs) for n_jobs in (1, 1, 2, 5))
    for other in others:
        assert np.array_equal(first.x, other.x) and np.array_equal(first.gap, other.gap)


def test_calls_from_several_python_threads(jobs):
    with ThreadPoolExecutor(3) as pool:
        answers = list(pool.map(lambda _: jobs["rows"]().x, range(3)))
    assert all(np.array_equal(x, jobs["rows"]().x) for x in answers)


def test_the_global_random_state_is_untouched(jobs):
    before = str(np.random.get_state())  # noqa: NPY002
    jobs["rows"]()
    assert str(np.random.get_state()) == before  # noqa: NPY002


def test_omp_num_threads_caps_only_the_default(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert (thread_count(None), thread_count(-1), thread_count(3)) == (1, 1, 3)


def test_negative_counts_leave_cores_free():
    assert thread_count(-2) == max(1, thread_count(-1) - 1) and thread_count(-999) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on the address space")
def test_only_as_many_threads_start_as_a_cap_on_memory_allows():
    run = python("""
import resource, numpy as np, psutil, boxenet as be
A = np.random.default_rng(0).standard_normal((5000, 30, 20))
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 500_000_000,) * 2)
print(be.solve(A, A[:, :, 0], lower=0, n_jobs=200).converged.all())
""")
    assert run.stdout == "True\n"


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on the address space")
def test_a_matrix_that_nearly_fills_the_memory_is_solved_without_a_copy():
    run = python("""
import resource, numpy as np, psutil, boxenet as be
A = np.random.default_rng(0).random((2000, 20000))
A -= 0.5
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 60_000_000,) * 2)
print(np.flatnonzero(be.solve(A, A[:, 7], l1=100).x))
""")
    assert run.stdout == "[7]\n"


@posix_only
def test_a_forked_child_solves_after_its_parent():
    run = python("""
import os, numpy as np, boxenet as be
A = np.random.default_rng(0).standard_normal((64, 20, 10))
solve = lambda: be.solve(A, A[:, :, 0], lower=0, n_jobs=2).x
x = solve()
if os.fork() == 0:
    os._exit(7 if np.array_equal(x, solve()) else 1)
print(os.waitstatus_to_exitcode(os.wait()[1]))
""")
    assert run.stdout == "7\n"


@posix_only
@pytest.mark.parametrize("method", ["cd", "admm"])
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_the_core(method, n_jobs):
    # Python would raise after the call anyway; answers left at 0 show that the core stopped.
    run = python(f"""
import os, signal, sys, threading, numpy as np, boxenet as be
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts without it
A = np.random.default_rng(0).standard_normal((300, 300)).cumsum(axis=1)
stack, y = np.broadcast_to(A, (20000, 300, 300)), np.broadcast_to(A[0], (20000, 300))
def on_call(frame, event, function):
    global answers
    if event == "c_call" and frame.f_code.co_name == "call_core":
        answers = frame.f_locals["rest"][0]
        sys.setprofile(None)
        threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
sys.setprofile(on_call)
try:
    be.solve(stack, y, l1=1, method="{method}", n_jobs={n_jobs})
except KeyboardInterrupt:
    print("stopped", answers[-1].any())
""")
    assert run.stdout == "stopped False\n"


def test_solving_loads_no_slow_library():
    run = python("""
import sys, boxenet as be
be.solve([[1.0]], [1.0])
print(sorted({"scipy", "sklearn", "matplotlib"} & set(sys.modules)))
""")
    assert run.stdout == "[]\n"


def test_an_unknown_instruction_level_is_refused():
    assert (
        "BOXENET_LEVEL is 'avx9'" in python("import boxenet._native", BOXENET_LEVEL="avx9").stderr
    )
