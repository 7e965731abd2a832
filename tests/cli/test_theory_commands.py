import dataclasses
import subprocess
import sys

import pytest
from scipy import stats

import boxenet as be

PAPER = "--kappa 0.1 --delta 0.7 --snr 0.5 --eps2 0.1"


def test_predict_prints_the_fields_of_a_prediction(boxenet):
    line = f"predict {PAPER} --l1 0.25862 --l2 0.72638 --lower 0 --upper 1"
    fields = boxenet(f"{line} --json").json()
    assert list(fields) == [field.name for field in dataclasses.fields(be.Prediction)]
    assert fields["mse"] == pytest.approx(0.0684342851, rel=1e-8)
    assert ["mse", "0.068434285"] in [row.split() for row in boxenet(line).out.splitlines()]


def test_tune_finds_the_known_best(boxenet):
    best = boxenet(f"tune {PAPER} --lower 0 --upper 1 --json").json()
    assert (best["l1"], best["l2"]) == pytest.approx((0.25862, 0.72638), abs=1e-4)
    assert best["prediction"]["mse"] == pytest.approx(0.0684342851, rel=1e-8)
    assert boxenet(f"tune {PAPER} --l2 0 --json").json()["l2"] == 0


def test_decibels_and_negative_bounds(boxenet):
    line = "predict --prior rademacher --delta 1 --snr-db 10 --lower -1e0 --upper 1 --json"
    fields = boxenet(line).json()
    assert fields["symbol_error"] == pytest.approx(0.012673115, rel=1e-7)
    assert fields["off_support"] is None


@pytest.mark.parametrize("bound", ["--lower -inf", "--lower=-inf", "--lower -Inf --upper inf"])
def test_an_infinite_bound_is_an_open_side(boxenet, bound):
    best = boxenet(f"tune {PAPER} {bound} --json").json()
    assert best["prediction"]["mse"] == pytest.approx(0.0795896140, rel=1e-8)


@pytest.mark.parametrize(
    ("words", "prior"),
    [
        ("gaussian --kappa 0.2 --mean -1 --var 2", be.priors.Gaussian(0.2, -1, 2)),
        ("PAM --order 4", be.priors.PAM(4)),
        ("discrete --values -2 -.5 1 --weights 1 1 2", be.priors.Discrete([-2, -0.5, 1, 1])),
        (
            "mixture --weights 0.5 0.5 --means 0 -1 --variances 0 1",
            be.priors.Mixture([0.5, 0.5], [0, -1], [0, 1]),
        ),
        (
            "continuous --dist gamma --dist-args 2 0 3 --kappa 0.3",
            be.priors.Continuous(stats.gamma(2, scale=3), 0.3),
        ),
    ],
)
def test_every_prior_by_name(boxenet, words, prior):
    fields = boxenet(f"predict --prior {words} --delta 2 --noise-var 0.1 --l1 0.2 --json").json()
    model = be.Model(prior, delta=2, noise_var=0.1)
    assert fields["mse"] == pytest.approx(be.predict(model, l1=0.2).mse, rel=1e-12)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "command"),
        ("perdict", "predict"),
        ("predict --kappa 0.1 --snr 1", "--delta"),
        ("predict --kappa 0.1 --delta 2", "--snr"),
        ("predict --delta 2 --snr 1", "needs kappa"),
        (f"predict {PAPER} --noise-var 1", "--noise-var"),
        (f"predict {PAPER} --l1 0,1", "--l1"),
        (f"predict {PAPER} --l1 -1", "l1 must"),
        (f"predict {PAPER} --l1 nan", "l1"),
        (f"predict {PAPER} --l1 1 --lower 1 --upper 0", "lower is above upper"),
        (f"predict {PAPER} --order 4", "not order"),
        (f"predict {PAPER} --prior continuous --dist __class__", "dist must name"),
        (f"predict {PAPER} --prior continuous --dist gamma", "dist_args"),
        (f"predict {PAPER}", "unique"),
        ("tune --kappa 2 --delta 1 --snr 1", "kappa"),
        ("tune --kappa 0.1 --delta 1 --snr -3", "not dB"),
    ],
)
def test_bad_input_takes_one_line(boxenet, line, cause):
    assert cause in boxenet(line).refusal()


def test_a_prediction_loads_no_slow_library():
    line = f"-X importtime -m boxenet predict {PAPER} --l1 0.1".split()
    run = subprocess.run([sys.executable, *line], capture_output=True, text=True, check=True)
    loaded = {row.rpartition("|")[2].strip() for row in run.stderr.splitlines()}
    assert "numpy" in loaded and "mse" in run.stdout
    assert not loaded & {"scipy.stats", "scipy.optimize", "sklearn", "matplotlib", "tqdm"}
