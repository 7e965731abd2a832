"""Jobs large enough for the parallel loops that start threads only on many megabytes."""

import numpy as np
import pytest

import boxenet as be
from solvers.reference import regression


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    ("shape", "job"),
    [
        ((24_000, 200, 60), lambda A, y, top, **k: be.solve(A, y, l1=0.01 * top, **k)),
        ((600, 8000, 20), lambda A, y, top, **k: be.solve(A, y, l1=0.1 * top, **k)),
        ((600, 8000, 20), lambda A, y, top, **k: be.path(A, y, points=30, ratio=0.2, **k)),
        ((4000, 2400, 400), lambda A, y, top, **k: be.solve(A.astype("f4"), y, l1=0.1 * top, **k)),
    ],
    ids=["tall", "wide", "path", "floats"],
)
def test_threads_change_no_bit(shape, job, order):
    A, y, top = regression(*shape)
    alone, threaded = (job(np.asarray(A, order=order), y, top, n_jobs=k) for k in (1, 3))
    assert np.array_equal(alone.x, threaded.x) and np.array_equal(alone.gap, threaded.gap)
