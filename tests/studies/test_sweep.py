import csv
import itertools
import json
from pathlib import Path

import numpy as np
import pytest

import boxenet as be
from boxenet.studies import Results, Study, run_study
from boxenet.studies.figures import save_figures

SAMPLES = Path(__file__).parent / "samples"
MODEL = {"kappa": 0.1, "delta": 0.7, "snr": 10, "eps2": 0.1}


def run(model=(), checkpoints=None, **tables):
    study = Study.from_tables({"version": 1, "model": MODEL | dict(model), **tables})
    return run_study(study, checkpoints=checkpoints)


def test_each_row_is_the_direct_call_at_its_settings():
    axes = {"kappa": [0.1, 0.3], "delta": [0.5, 2], "l1": [0.1, 0.2, 0.4], "n": [20, 30]}
    results = run(
        {"kappa": axes["kappa"], "delta": axes["delta"]},
        predict={"l1": axes["l1"], "lower": 0},
        simulate={"n": axes["n"], "trials": 3, "seed": 5, "threshold": 0.2},
    )
    table = results.columns
    assert results["mse"].shape == (2, 2, 3, 2)
    for row, (kappa, delta, l1, n) in enumerate(itertools.product(*axes.values())):
        assert [table[key][row] for key in axes] == [kappa, delta, l1, n]
        model = be.Model(be.priors.Bernoulli(kappa), delta=delta, snr=10, eps2=0.1)
        theory = be.predict(model, l1=l1, lower=0, threshold=0.2)
        trials = be.simulate(model, l1=l1, lower=0, threshold=0.2, n=n, trials=3, seed=5)
        for metric in ("mse", "off_support"):
            assert table[metric][row] == pytest.approx(getattr(theory, metric), rel=1e-9)
            assert table[f"sim_{metric}"][row] == getattr(trials, metric).mean
            assert table[f"sim_{metric}_stderr"][row] == getattr(trials, metric).stderr


def test_trials_run_at_the_tuned_penalties():
    results = run(
        {"snr": [0.5, 10]}, tune={"lower": 0, "upper": 1}, simulate={"n": 50, "trials": 3}
    )
    np.testing.assert_allclose(results["mse"], [0.0684342851, 0.0138105588], rtol=1e-8)
    model = be.Model(be.priors.Bernoulli(0.1), delta=0.7, snr=[0.5, 10], eps2=0.1)
    penalties = {"l1": results["l1"], "l2": results["l2"]}
    direct = be.simulate(model, **penalties, lower=0, upper=1, n=50, trials=3, seed=0)
    np.testing.assert_array_equal(results["sim_mse"], direct.mse.mean)


def test_required_delta_inverts_tune_and_skips_what_is_out_of_reach():
    sizing = {"mse": [0.0138105588, 1e-5], "lower": 0, "upper": 1}
    with pytest.warns(Warning, match="mse"):
        results = run(required_delta=sizing, simulate={"n": 50, "trials": 2})
    np.testing.assert_allclose(results["delta"], [0.7, np.nan], rtol=1e-5)
    np.testing.assert_allclose(results["l1"], [0.1484, np.nan], rtol=1e-3)
    assert np.isfinite(results["sim_mse"]).tolist() == [True, False]


@pytest.mark.parametrize("second_axis", [{"delta": [0.7, 2]}, {"kappa": [0.1, 0.2]}])
def test_a_row_with_no_answer_is_blank_and_the_rest_go_on(tmp_path, second_axis):
    with pytest.warns(Warning, match="unique"):
        results = run(second_axis, predict={"l1": [0, 0.1]})
    results.to_csv(tmp_path / "table.csv")
    with open(tmp_path / "table.csv") as file:
        rows = list(csv.DictReader(file))
    assert rows[0]["mse"] == ""
    assert float(rows[1]["mse"]) == results["mse"][0, 1]


def test_a_metric_that_applies_to_some_priors_only():
    results = run({"prior": ["gaussian", "rademacher"]}, predict={"l1": 0.1})
    assert np.isnan(results["symbol_error"]).tolist() == [True, False]


def test_an_edited_study_neither_mixes_nor_loses_trials(tmp_path):
    def trials(l1, count, folder=tmp_path):
        tables = {"predict": {"l1": l1}, "simulate": {"n": 30, "trials": count}}
        return run(checkpoints=folder, **tables)["sim_mse"]

    for l1, count in [(0.1, 4), (0.2, 4), (0.1, 6), (0.1, 2)]:
        assert trials(l1, count) == trials(l1, count, None)
    assert len(list(tmp_path.iterdir())) == 2


def test_results_survive_their_file(tmp_path):
    tables = {
        "version": 1,
        "model": {"prior": "discrete", "values": [0, 0, 1], "delta": 0.5, "snr": 10},
        "predict": {"l1": [0, 0.1], "lower": [-np.inf, 0], "upper": np.inf},
    }
    with pytest.warns(Warning, match="unique"):
        results = run_study(Study.from_tables(tables))
    results.save(tmp_path / "results.json")
    json.loads((tmp_path / "results.json").read_text(), parse_constant=pytest.fail)
    loaded = Results.load(tmp_path / "results.json")
    assert loaded.study == results.study
    np.testing.assert_equal(loaded.columns, results.columns)


def test_version_1_results_open():
    results = Results.load(SAMPLES / "results-1.json")
    assert results.study == Study.read(SAMPLES / "study-1.toml")
    np.testing.assert_allclose(results["mse"], run_study(results.study)["mse"], rtol=1e-8)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [('"version": 1', '"version": 2', "newer boxenet"), ("]}}", "", "not a whole results file")],
)
def test_other_results_are_refused(tmp_path, old, new, cause):
    (tmp_path / "r.json").write_text((SAMPLES / "results-1.json").read_text().replace(old, new))
    with pytest.raises(ValueError, match=cause):
        Results.load(tmp_path / "r.json")


@pytest.mark.parametrize(
    ("model", "penalties", "lines", "bands"),
    [
        ({}, {"l1": 0.1}, 1, 0),
        ({}, {"l1": 0.1, "lower": [-np.inf, 0]}, 1, 0),
        ({"prior": ["bernoulli", "gaussian"]}, {"l1": [0.1, 0.2, 0.3]}, 2, 0),
        ({}, {"l1": np.geomspace(0.01, 1, 12), "l2": np.linspace(0, 1, 11)}, 1, 1),
        ({"delta": [1, 2, 3], "snr": [1, 2, 3, 4]}, {"l1": [1, 2, 3, 4, 5]}, 10, 0),
    ],
    ids=["one point", "words", "curves", "surface", "crowd"],
)
def test_every_shape_of_study_has_a_figure(tmp_path, monkeypatch, model, penalties, lines, bands):
    drawn = []
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda fig, *_, **__: drawn.append(fig))
    results = run(model, predict=penalties)
    assert save_figures(results, tmp_path, "s")[0] == "s-mse"
    ax = drawn[0].axes[0]
    assert (len(ax.lines), len(ax.collections)) == (lines, bands)
    if not bands:
        np.testing.assert_array_equal(
            ax.lines[0].get_ydata(), results.columns["mse"][: len(ax.lines[0].get_xdata())]
        )


def test_long_seeds_keep_every_digit(tmp_path):
    seeds = [1, 2**63 + 1]
    model = {"kappa": 0.1, "delta": 0.7, "snr": 10}
    trials = {"n": 50, "trials": 2}
    tables = {"model": model, "predict": {"l1": 0.1}, "simulate": trials | {"seed": seeds}}
    results = run_study(Study.from_tables({"version": 1, **tables}))
    model = be.Model(be.priors.Bernoulli(0.1), delta=0.7, snr=10)
    assert results["sim_mse"][1] == be.simulate(model, l1=0.1, seed=seeds[1], **trials).mse.mean
    results.to_csv(tmp_path / "table.csv")
    assert f"\n{seeds[1]}," in (tmp_path / "table.csv").read_text()
