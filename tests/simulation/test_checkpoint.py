"""Checkpoints: resuming, refusing, and surviving damage."""

import json
import shutil
import struct
import zlib
from concurrent.futures import Executor
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import boxenet as be

PRIOR = be.priors.Bernoulli(0.1)
MODEL = be.Model(PRIOR, delta=0.7, snr=10, eps2=0.1)
RUN = dict(model=MODEL, l1=[0.1, 0.2], l2=0.01, lower=0, n=40, trials=5, seed=3)
RECORD = 80


class Idle(Executor):
    def submit(self, *task):
        raise AssertionError("every trial should have come from the checkpoint")


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "run.checkpoint"
    be.simulate(**RUN, checkpoint=path, n_jobs=1)
    return path


def assert_resumes(path, executor=None, **change):
    resumed = be.simulate(**{**RUN, **change}, checkpoint=path, executor=executor)
    fresh = be.simulate(**{**RUN, **change})
    for metric in ("mse", "on_support", "off_support", "symbol_error"):
        a, b = getattr(resumed, metric), getattr(fresh, metric)
        np.testing.assert_array_equal(a.samples, b.samples)
    np.testing.assert_array_equal(resumed.gap, fresh.gap)


def test_a_finished_run_is_not_run_again(path):
    assert_resumes(str(path), Idle())


def test_more_trials_extend_it_and_fewer_lose_nothing(path):
    before = path.read_bytes()
    assert_resumes(path, Idle(), trials=2)
    assert path.read_bytes() == before
    assert_resumes(path, trials=8)
    assert path.read_bytes()[: -6 * RECORD] == before


def test_a_version_1_file_opens(tmp_path):
    sample = shutil.copy(Path(__file__).with_name("version1.checkpoint"), tmp_path)
    r = be.simulate(**RUN, checkpoint=sample, executor=Idle())
    records = Path(sample).read_bytes().partition(b"\n")[2]
    assert len(records) == 10 * RECORD
    for i, (trial, point, *fields, crc) in enumerate(struct.iter_unpack("<QI8dI", records)):
        assert crc == zlib.crc32(records[i * RECORD :][: RECORD - 4])
        metrics = [r.mse, r.on_support, r.off_support, r.symbol_error]
        found = [metric.samples[point, trial] for metric in metrics]
        assert [*found, r.gap[point, trial]] == fields[:5]


@pytest.mark.parametrize(
    ("change", "name"),
    [
        (dict(seed=4), "seed"),
        (dict(n=41), "n"),
        (dict(l1=[0.1, 0.3]), "l1"),
        (dict(l1=[[0.1, 0.2]]), "shape"),
        (dict(l2=0.01 + 1e-17), "l2"),
        (dict(upper=1), "upper"),
        (dict(threshold=0.1), "threshold"),
        (dict(tol=1e-6), "tol"),
        (dict(engine="implicit"), "engine"),
        (dict(ensemble="uniform"), "ensemble"),
        (dict(model=be.Model(PRIOR, delta=0.8, snr=10, eps2=0.1)), "m"),
        (dict(model=be.Model(PRIOR, delta=0.7, snr=11, eps2=0.1)), "noise_var"),
        (dict(model=be.Model(PRIOR, delta=0.7, snr=10)), "eps2"),
        (dict(model=be.Model(be.priors.Rademacher(0.1), delta=0.7, snr=10, eps2=0.1)), "prior"),
    ],
)
def test_other_settings_are_refused(path, change, name):
    before = path.read_bytes()
    with pytest.raises(ValueError, match=f"other settings: {name} is"):
        be.simulate(**{**RUN, **change}, checkpoint=path)
    assert path.read_bytes() == before


@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
@pytest.mark.parametrize("computed", ["power", "median", "quartile", "noise_var"])
def test_another_scipy_may_round_a_prior_differently(tmp_path, scale, computed):
    """The median of t(5) is 7e-17 in SciPy 1.15, and 0 in SciPy 1.18."""
    prior = be.priors.Continuous(stats.t(5, scale=scale), kappa=0.1)
    run = RUN | dict(model=be.Model(prior, delta=0.7, snr=10), checkpoint=tmp_path / "c")
    run["l1"] = 0.1 * scale
    first = be.simulate(**run)
    line, _, records = run["checkpoint"].read_bytes().partition(b"\n")

    def resume(error):
        header = json.loads(line)
        marks = header["run"]["prior"]["marks"]
        holder, key = {
            "power": (marks, 0),
            "median": (marks, 3),
            "quartile": (marks, 4),
            "noise_var": (header["run"], "noise_var"),
        }[computed]
        holder[key] = repr(float(holder[key]) + error * (float(holder[key]) or scale))
        run["checkpoint"].write_bytes(json.dumps(header).encode() + b"\n" + records)
        return be.simulate(**run, executor=Idle())

    assert resume(1e-8) == first
    with pytest.raises(ValueError, match=r"other settings: (prior|noise_var) is"):
        resume(1e-5)


def test_functions_are_told_apart_by_their_matrices(tmp_path):
    def scaled(by):
        return lambda rng, m, n: by * rng.standard_normal((m, n))

    be.simulate(**RUN, ensemble=scaled(0.15), checkpoint=tmp_path / "c")
    assert_resumes(tmp_path / "c", Idle(), ensemble=scaled(0.15))
    with pytest.raises(ValueError, match="other settings: ensemble"):
        be.simulate(**RUN, ensemble=scaled(0.16), checkpoint=tmp_path / "c")


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[:-1],
        lambda data: data[: -RECORD + 1],
        lambda data: data[:-RECORD] + bytes(RECORD),
        lambda data: data[:-300] + bytes([data[-300] ^ 1]) + data[-299:],
    ],
)
def test_a_damaged_record_costs_only_its_own_trial(path, damage):
    size = path.stat().st_size
    path.write_bytes(damage(path.read_bytes()))
    with pytest.warns(RuntimeWarning, match="half-written or damaged.*9 intact results"):
        assert_resumes(path)
    assert path.stat().st_size == size
    assert_resumes(path, Idle())


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: data[:60], "first line is damaged"),
        (lambda data: data.partition(b"\n")[0], "first line is damaged"),
        (lambda data: b"my,results\n1,2\n", "not a boxenet checkpoint"),
        (lambda data: b"[1]\n", "not a boxenet checkpoint"),
        (lambda data: b"\x93NUMPY\xff", "not a boxenet checkpoint"),
        (lambda data: data.replace(b'"version": 1', b'"version": 2'), "version 2.*upgrade"),
    ],
)
def test_any_other_file_is_refused_and_left_alone(path, spoil, message):
    path.write_bytes(content := spoil(path.read_bytes()))
    with pytest.raises(ValueError, match=message):
        be.simulate(**RUN, checkpoint=path)
    assert path.read_bytes() == content


def test_an_empty_file_starts_a_run(path):
    path.write_bytes(b"")
    assert_resumes(path)


def test_a_path_that_cannot_be_written_fails_before_any_trial(tmp_path):
    with pytest.raises(OSError, match=r"cannot write .*missing"):
        be.simulate(**RUN, checkpoint=tmp_path / "missing" / "c", executor=Idle())
    with pytest.raises(ValueError, match="must be a file"):
        be.simulate(**RUN, checkpoint=tmp_path, executor=Idle())


def test_a_refused_run_leaves_the_path_free(path, tmp_path):
    with pytest.raises(MemoryError):
        be.simulate(**{**RUN, "n": 10**12}, checkpoint=tmp_path / "new")
    assert_resumes(tmp_path / "new")
    with pytest.raises(AssertionError, match="should have come"):
        be.simulate(**{**RUN, "trials": 6}, checkpoint=path, executor=Idle())
    assert_resumes(path, Idle())
