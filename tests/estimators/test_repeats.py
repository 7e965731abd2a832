import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.model_selection import LeaveOneOut

from boxenet import BoxElasticNetCV, ReweightedLasso


def three_true_columns(m, n):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((m, n))
    return X, X[:, :3] @ [3, 1.5, 2] + rng.standard_normal(m), rng


@pytest.mark.parametrize("shape", [(200, 8), (100, 300)])
@pytest.mark.parametrize("counts", [(2, 3), (1000, 5000)], ids=["doubled", "survey"])
def test_whole_weights_do_not_make_noise_look_certain(shape, counts):
    X, y, rng = three_true_columns(*shape)
    fit = ReweightedLasso().fit(X, y, rng.integers(*counts, len(y)))
    assert np.flatnonzero(fit.support_).tolist() == [0, 1, 2]


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, np.float32, sp.csr_array])
def test_a_table_given_three_times_is_the_same_table(form):
    X, y, _ = three_true_columns(101, 37)
    for model in (ReweightedLasso(), BoxElasticNetCV(cv="alo")):
        expected = model.fit(form(X), y).coef_
        assert_allclose(
            model.fit(form(np.tile(X, (3, 1))), np.tile(y, 3)).coef_, expected, atol=1e-3
        )


def test_leave_one_out_leaves_out_every_copy_of_a_row():
    X, y, rng = three_true_columns(60, 30)
    weights = rng.integers(1000, 1100, 60)
    near, exact = (
        BoxElasticNetCV(l1_ratio=0, alphas=[0.01], cv=cv).fit(X, y, weights).mse_path_.mean()
        for cv in ("alo", LeaveOneOut())
    )
    assert near == pytest.approx(exact, rel=0.02)


def test_a_table_of_counts_has_as_many_observations_as_its_counts():
    # Two factors and a yes or no. The first raises the rate from 40% to 50%: clear in 4000 trials.
    cells = np.array([(a, b, y) for a in (0, 1) for b in (0, 1) for y in (0, 1)])
    counts = [600, 400, 595, 405, 500, 500, 505, 495]
    fit = ReweightedLasso().fit(cells[:, :2], cells[:, 2], counts)
    assert fit.coef_ == pytest.approx([0.095, 0], abs=0.005)
