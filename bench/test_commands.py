"""What a user waits for at the command line, start-up included, beside starting NumPy alone."""

import subprocess
import sys

import numpy as np
import pytest

import boxenet as be
from boxenet.studies import Study, run_study

MODEL = "--kappa 0.1 --delta 0.7 --snr 0.5 --eps2 0.1 --lower 0 --upper 1"


@pytest.mark.benchmark(group="start-up")
@pytest.mark.parametrize(
    "words",
    [
        "-c __import__('numpy')",
        f"-m boxenet predict {MODEL} --l1 0.1 --l2 0.5",
        f"-m boxenet tune {MODEL}",
        "-m boxenet solve data.npz --l1 0.1 --lower 0 --upper 1 --out x.npz",
    ],
    ids=["numpy", "predict", "tune", "solve"],
)
def test_command(benchmark, tmp_path, words):
    A, y, _ = be.Model(be.priors.Bernoulli(0.1), delta=0.7, snr=10).sample(n=500, seed=0)
    np.savez(tmp_path / "data.npz", A=A, y=y)
    command = [sys.executable, *words.split()]
    benchmark(subprocess.run, command, cwd=tmp_path, capture_output=True, check=True)


@pytest.mark.benchmark(group="study, with its table and results written")
@pytest.mark.parametrize("rows", [1000, 10_000, 100_000])
def test_study(benchmark, tmp_path, rows):
    tables = {
        "version": 1,
        "model": {"kappa": 0.1, "delta": np.linspace(0.5, 1, 100), "snr": 10},
        "predict": {"l1": np.linspace(0.1, 1, rows // 100), "lower": 0},
    }

    def run():
        results = run_study(Study.from_tables(tables))
        results.to_csv(tmp_path / "study.csv")
        results.save(tmp_path / "study.json")

    benchmark.pedantic(run, rounds=3)
