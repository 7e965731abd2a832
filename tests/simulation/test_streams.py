"""The core's random numbers, against NumPy's SFC64 and the laws that they should follow."""

import numpy as np
import pytest
from scipy import stats

from boxenet._native import simulation as core

SEED = np.random.SeedSequence(1).generate_state(core.SEED_WORDS, np.uint64)


def numpy_bits(count):
    """The stream's 32-bit words: eight generators, read across."""
    lanes = []
    for a, b, c in SEED.reshape(3, 8).T:
        source = np.random.SFC64()
        source.state = {**source.state, "state": {"state": np.array([a, b, c, 1], np.uint64)}}
        lanes.append(source.random_raw(count // 16))
    return np.column_stack(lanes).ravel().view(np.uint32)


def test_the_lanes_are_sfc64():
    expected = np.where(numpy_bits(4096) & 1, 1, -1)
    np.testing.assert_array_equal(core.draw("rademacher", SEED, 4096), expected)


def test_normals_match_box_muller_in_double_precision():
    first, second = numpy_bits(1 << 18).reshape(-1, 2, 64).transpose(1, 0, 2)
    u = ((first >> 1).astype(np.float32) + np.float32(0.5)).astype(float) / 2**31
    radius = np.sqrt(-2 * np.log(u)) * np.where(first & 1, 1, -1)
    angle = second.view(np.int32) / 2**31 * np.pi / 4
    angle = np.where(second & 1, np.pi / 2 - angle, angle)
    expected = np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=1).ravel()
    np.testing.assert_allclose(core.draw("gaussian", SEED, 1 << 18), expected, 5e-7, 1e-12)


@pytest.mark.parametrize(
    ("ensemble", "law"),
    [("gaussian", stats.norm()), ("uniform", stats.uniform(-(3**0.5), 12**0.5))],
)
def test_draws_follow_their_law(ensemble, law):
    draws = core.draw(ensemble, SEED, 500_001).astype(float)
    assert stats.kstest(draws, law.cdf).pvalue > 1e-3
    assert abs(draws.var() - 1) < 4 * np.sqrt(2 / draws.size)


@pytest.mark.parametrize("lag", [1, 2, 16, 64, 128])
@pytest.mark.parametrize("power", [1, 2])
def test_normals_are_uncorrelated(lag, power):
    draws = core.draw("gaussian", SEED, 500_000).astype(float) ** power
    assert abs(np.corrcoef(draws[lag:], draws[:-lag])[0, 1]) < 4 / np.sqrt(draws.size)
