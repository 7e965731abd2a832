import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import boxenet as be

numbers = st.floats(-5, 5)


@given(numbers, st.floats(0, 5), numbers, numbers)
def test_against_a_search_over_the_box(a, t, one, other):
    lower, upper = sorted((one, other))
    x = np.append(np.linspace(lower, upper, 20001), np.clip(0, lower, upper))
    values = (x - a) ** 2 / 2 + t * abs(x)
    assert be.shrink(a, t, lower, upper) == pytest.approx(x[values.argmin()], abs=5e-4)
    assert be.envelope(a, t, lower, upper) == pytest.approx(values.min(), abs=1e-7)


def test_broadcasting_and_open_boxes():
    assert be.shrink([[-3], [0.5]], [1, np.inf]).tolist() == [[-2, 0], [0, 0]]
    assert be.envelope([[-3], [0.5]], [1, np.inf]).tolist() == [[2.5, 4.5], [0.125, 0.125]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((1, -1), "t must be at least 0"),
        ((1, 1, 2, 1), "lower is above"),
        (([1, 2], [1, 2, 3]), "do not broadcast"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        be.shrink(*arguments)
