import numpy as np
import pytest

import boxenet as be


def paper(snr):
    return be.Model(be.priors.Bernoulli(0.1), delta=0.7, snr=snr, eps2=0.1)


@pytest.mark.parametrize(
    ("model", "box"),
    [
        (paper(10), {"lower": 0, "upper": 1}),
        (paper(0.5), {"lower": 0, "upper": 1}),
        (be.Model(be.priors.Gaussian(0.1), delta=0.5, snr=1e4), {}),
        (be.Model(be.priors.Gaussian(), delta=0.8, snr=10), {}),
        (be.Model(be.priors.Rademacher(), delta=1, snr=10), {"lower": -1, "upper": 1}),
    ],
)
def test_the_chosen_penalties_are_nearly_the_theorys_best(model, box):
    chosen = [
        be.autotune(*model.sample(n=500, seed=seed)[:2], eps2=model.eps2, **box)
        for seed in range(6)
    ]
    mse = be.predict(model, l1=[d.l1 for d in chosen], l2=[d.l2 for d in chosen], **box).mse
    assert mse.mean() < 1.15 * be.tune(model, **box).prediction.mse


def test_the_result_is_the_diagnosis_at_its_penalties():
    A, y, _ = paper(1).sample(n=200, seed=0)
    best = be.autotune(A, y, lower=0, eps2=0.1)
    again = be.diagnose(A, y, l1=best.l1, l2=best.l2, lower=0, eps2=0.1)
    assert best.mse == pytest.approx(again.mse, rel=1e-3)


def test_a_given_penalty_stays_fixed():
    A, y, _ = paper(1).sample(n=200, seed=0)
    assert be.autotune(A, y, l1=0.3).l1 == 0.3
    assert be.autotune(A, y, l2=0).l2 == 0
    with pytest.raises(ValueError, match="fits y exactly"):
        be.autotune(A, y, l1=0, l2=0)


def test_penalties_follow_the_units():
    A, y, _ = paper(1).sample(n=200, seed=0)
    plain, scaled = be.autotune(A, y), be.autotune(1024 * A, 1024 * y)
    assert (scaled.l1, scaled.l2) == pytest.approx((2**20 * plain.l1, 2**20 * plain.l2))


def test_no_signal_and_no_noise():
    best = be.autotune(paper(1).sample(n=50, seed=0).A, np.zeros(35))
    assert (best.mse, best.x.any()) == (0, False)
