import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from boxenet.estimators.nested import nested_leverages

POINTS, WIDTH, ROWS = 400, 12, 40


def path(rng):
    """Columns that enter in order, some of which leave for a while."""
    members = np.arange(WIDTH) < np.linspace(1, WIDTH, POINTS)[:, None]
    for column, first in zip(rng.integers(0, WIDTH, 6), rng.integers(0, POINTS, 6), strict=True):
        members[first : first + 20, column] = False
    return members


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.integers(0, 99), st.integers(-4, 2), st.integers(0, 4), st.booleans())
def test_every_fit_has_its_own_hat_matrix(seed, least, decades, sparse):
    rng = np.random.default_rng(seed)
    B = rng.standard_normal((ROWS, WIDTH)) * 10 ** rng.uniform(-1, 1, WIDTH)
    B[1:, 3] = 0  # The first row is all but saturated where the ridge is small.
    weights, members = np.arange(WIDTH) % 4.0, path(rng)
    l2s = np.logspace(least + decades, least, POINTS)
    given_B = sp.csr_array(B) if sparse else B
    found = nested_leverages(given_B, B.T @ B, weights, members, l2s, np.ones(ROWS))
    assume(found is not None)  # It declines a range that needs more nodes than there are fits.
    for k in range(0, POINTS, 7):
        stacked = np.vstack([B, np.diag(np.sqrt(l2s[k] * weights))])[:, members[k]]
        room = 1 - np.sum(np.linalg.qr(stacked)[0][:ROWS] ** 2, axis=1)
        assert 1 - found[k] == pytest.approx(room, rel=1e-6)


def test_dependent_columns_are_left_to_a_factor_with_pivots():
    rng = np.random.default_rng(0)
    B = rng.standard_normal((ROWS, WIDTH))
    B[:, 5] = B[:, 2] + B[:, 4]
    no_ridge = np.zeros(POINTS)
    assert nested_leverages(B, B.T @ B, np.ones(WIDTH), path(rng), no_ridge, np.ones(ROWS)) is None
