"""Each example runs, draws its picture, and shows what it claims to."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from matplotlib.image import imread

from boxenet.studies import Study

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def example(scratch):
    def run(name):
        namespace = runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
        assert imread(scratch / f"{name}.png").std() > 0
        return namespace

    return run


def test_qam_errors_are_as_predicted_and_the_box_helps(example):
    names = example("qam_detection")
    for detector, predicted in names["predicted"].items():
        np.testing.assert_allclose(names["measured"][detector], predicted, rtol=0.1, atol=0.005)
    assert np.all(names["predicted"]["box"] < names["predicted"]["no box"])


def test_the_sized_system_meets_its_goal(example):
    names = example("sensor_sizing")
    mse = names["check"].mse
    assert abs(mse.mean - names["goal"]) < 4 * mse.stderr


def test_unmixing_beats_least_squares(example):
    names = example("spectral_unmixing")
    assert names["solution"].converged.all()
    bounded, free = (np.abs(names[key] - names["truth"]).mean() for key in ("shares", "unbounded"))
    assert bounded < free / 5


def test_only_the_constrained_fit_has_the_expected_signs(example):
    names = example("sign_constraints")
    within = {
        name: np.all((effect >= names["lower"]) & (effect <= names["upper"]))
        for name, effect in names["effects"].items()
    }
    assert within == {"free": False, "signed": True}


def test_the_example_study_reads():
    assert Study.read(EXAMPLES / "study.toml").shape == (9, 3)
