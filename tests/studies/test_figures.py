import pytest
from matplotlib.figure import Figure

from boxenet.studies import Study, run_study
from boxenet.studies.figures import _draw


def drawn(quantity, **tables):
    ax = Figure().add_subplot()
    _draw(run_study(Study.from_tables({"version": 1, **tables})), quantity, ax)
    return ax


def test_an_error_rate_that_underflows_is_still_drawn_in_decades():
    model = {"prior": "pam", "order": 2, "delta": 1.5, "snr_db": list(range(0, 45, 5))}
    ax = drawn("symbol_error", model=model, predict={})
    assert ax.lines[0].get_ydata()[-1] == 0
    assert ax.get_yscale() == "log"
    assert 1e-12 < ax.get_ylim()[0] < 1e-6 < 0.1 < ax.get_ylim()[1] < 1


@pytest.mark.parametrize(
    ("l1", "scale"),
    [([0, 1, 2, 3], "linear"), ([0.001, 0.01, 0.1, 1], "log"), ([0, 0.01, 0.1, 1], "symlog")],
)
def test_the_axis_follows_the_spacing_of_its_values(l1, scale):
    ax = drawn("mse", model={"kappa": 0.1, "delta": 2, "snr": 10}, predict={"l1": l1})
    assert ax.get_xscale() == scale
