import csv
import shutil
from concurrent.futures import Future
from pathlib import Path

import numpy as np
import pytest
from distributed import LocalCluster

STUDY = """
version = 1
[model]
prior = "gaussian"
delta = [1.5, 2]
snr_db = [0, 10]
[predict]
l2 = 0.1
[simulate]
n = 40
trials = 6
"""


def rows(path):
    with open(path, encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def undrawn(monkeypatch):
    """Skips the figures, which take most of a small study's time."""
    monkeypatch.setattr("boxenet.studies.figures.save_figures", lambda *_: [])


@pytest.fixture
def cluster():
    loopback = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    with LocalCluster(n_workers=1, processes=False, **loopback) as cluster:
        yield cluster


def test_run_writes_a_table_results_and_figures(boxenet):
    Path("ridge.toml").write_text(STUDY)
    outcome = boxenet("run ridge.toml")
    assert (outcome.status, outcome.err) == (0, "")
    settings = [(row["delta"], row["snr_db"]) for row in rows("results/ridge.csv")]
    assert settings == [("1.5", "0.0"), ("1.5", "10.0"), ("2.0", "0.0"), ("2.0", "10.0")]
    assert Path("results/ridge.json").exists()
    assert Path("results/ridge-mse.png").read_bytes().startswith(b"\x89PNG")
    assert Path("results/ridge-mse.pdf").read_bytes().startswith(b"%PDF")


def test_a_second_run_resumes_from_the_checkpoint(boxenet, undrawn):
    Path("ridge.toml").write_text(STUDY)
    boxenet("run ridge.toml --out a")
    (checkpoint,) = Path("a/checkpoints").iterdir()
    whole, table = checkpoint.read_bytes(), Path("a/ridge.csv").read_bytes()
    written = checkpoint.stat().st_mtime_ns
    assert boxenet("run ridge.toml --out a").status == 0
    assert checkpoint.stat().st_mtime_ns == written
    checkpoint.write_bytes(whole[:-20])
    assert boxenet("run ridge.toml --out a").status == 0
    assert Path("a/ridge.csv").read_bytes() == table


def test_a_cluster_gives_the_same_table(boxenet, undrawn, cluster):
    Path("ridge.toml").write_text(STUDY)
    boxenet("run ridge.toml --out here")
    outcome = boxenet(f"run ridge.toml --out there --scheduler {cluster.scheduler_address}")
    assert outcome.status == 0
    assert cluster.workers[0].state.executed_count > 0
    assert rows("there/ridge.csv") == rows("here/ridge.csv")


def test_a_cluster_that_drops_the_trials_takes_one_line(boxenet, cluster, monkeypatch):
    dropped = Future()
    dropped.cancel()
    dropped.set_running_or_notify_cancel()
    monkeypatch.setattr("distributed.cfexecutor.ClientExecutor.submit", lambda *_: dropped)
    Path("ridge.toml").write_text(STUDY)
    outcome = boxenet(f"run ridge.toml --scheduler {cluster.scheduler_address}")
    assert "The same command resumes" in outcome.refusal()


def test_run_refuses_in_one_line(boxenet):
    Path("typo.toml").write_text(STUDY.replace("trials", "trails"))
    assert "the nearest is 'trials'" in boxenet("run typo.toml").refusal()
    assert not Path("results").exists()
    Path("ridge.toml").write_text(STUDY)
    assert "folder" in boxenet("run ridge.toml --out ridge.toml").refusal()
    shutil.copy("ridge.toml", "ridge.json")
    assert "replace the input" in boxenet("run ridge.json --out .").refusal()
    assert Path("ridge.json").read_text() == STUDY


def test_reproduce_agrees_with_the_theory(boxenet):
    outcome = boxenet("reproduce --runs 5")
    assert (outcome.status, outcome.err) == (0, "")
    assert len(list(Path("figures").glob("*.png"))) == len(list(Path("figures").glob("*.pdf"))) == 5

    table = rows("figures/comparison.csv")
    theory, mean, stderr = (
        np.array([float(row[name]) for row in table]) for name in ("theory", "simulation", "stderr")
    )
    is_rate = np.array([row["metric"] != "mse" for row in table])
    assert np.all(abs(mean - theory) <= 4 * stderr + 0.02 * theory + 0.002 * is_rate)
    assert f"{len(table)} of {len(table)} simulated points" in outcome.out

    assert [row["method"] for row in table[:2]] == ["Box-EN", "EN"]
    np.testing.assert_allclose(theory[:2], [0.0684342851, 0.0795896140], rtol=1e-8)
    assert mean[0] + 4 * stderr[0] < mean[1]
    selection = rows("figures/selection.csv")
    assert [row["m"] for row in selection] == ["60", "100", "200", "1000"]
    assert "exponential" in selection[0] and "reconstruction" in outcome.out
