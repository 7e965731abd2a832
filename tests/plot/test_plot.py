import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.figure import Figure

import boxenet as be

MODEL = be.Model(be.priors.Bernoulli(0.1), delta=0.7, snr=0.5, eps2=0.1)


@pytest.fixture
def ax():
    return Figure().add_subplot()


def test_a_curve_is_a_sorted_line_and_points_with_error_bars(ax):
    l2 = [1, 0.1, 3]
    theory = be.predict(MODEL, l1=0.2, l2=l2)
    trials = be.simulate(MODEL, l1=0.2, l2=l2, n=40, trials=5, seed=0)
    assert be.plot.curve(l2, theory, trials, metric="off_support", label="EN", ax=ax) is ax
    line, (points, _, (bars,)) = ax.lines[0], ax.containers[0]
    assert line.get_xydata().tolist() == [[l2[i], theory.off_support[i]] for i in (1, 0, 2)]
    rate = trials.off_support
    ends = np.array(bars.get_segments())[:, :, 1]
    np.testing.assert_allclose(ends, np.c_[rate.mean - rate.stderr, rate.mean + rate.stderr])
    assert points.get_color() == line.get_color()
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["EN"]


def test_curves_take_turns_at_the_colours_on_new_axes():
    model = be.Model(be.priors.Bernoulli(0.1), delta=[0.5, 1], snr=1)
    ax = be.plot.curve(model.delta, be.tune(model))
    be.plot.curve(model.delta, be.bayes_mse(model), ax=ax)
    assert ax.lines[0].get_color() != ax.lines[1].get_color()
    assert np.all(ax.lines[0].get_ydata() > ax.lines[1].get_ydata())
    plt.close(ax.figure)


@pytest.mark.parametrize(("metric", "best"), [("mse", [2, 20]), ("on_support", [1, 30])])
def test_a_surface_marks_the_best_point(ax, metric, best):
    z = [[np.nan, 1, 5], [4, 3, 9]]
    be.plot.surface([2, 1], [10, 20, 30], z, metric=metric, ax=ax)
    assert ax.lines[0].get_xydata().tolist() == [best]


def test_a_flat_surface_draws(ax):
    be.plot.surface([1, 2], [1, 2], np.ones((2, 2)), ax=ax).figure.draw_without_rendering()
    assert len(ax.collections) == 1


def test_a_path_shows_every_coefficient_that_moves(ax):
    y = np.r_[np.arange(1.0, 14), -1, -2]
    be.plot.path(be.path(np.eye(15), y, l1=[4, 0.5, 1], lower=0), ax=ax)
    assert (len(ax.lines), len(ax.collections[0].get_segments())) == (10, 3)
    np.testing.assert_allclose(ax.lines[0].get_xydata(), [[0.5, 12.75], [1, 12.5], [4, 11]])


def test_names_stay_text(ax):
    names = ["_hidden", r"cost in $ or \frac $"]
    be.plot.path(be.path(np.eye(2), [2, 1]), names=names, ax=ax).figure.draw_without_rendering()
    assert [text.get_text() for text in ax.get_legend().get_texts()] == names


@pytest.mark.parametrize(
    ("draw", "cause"),
    [
        (lambda: be.plot.curve([1, 2], [1, 2, 3]), "one entry for each x"),
        (lambda: be.plot.curve([1, 2]), "needs a result"),
        (lambda: be.plot.curve([1], [1], metric="MSE"), "metric must be"),
        (lambda: be.plot.surface([1, 2], [1, 2, 3], np.ones((3, 2))), r"\(2, 3\)"),
        (lambda: be.plot.path(be.path(np.eye(2), [2, 1]), names=["a"]), "names has 1"),
    ],
)
def test_a_mismatch_is_named_before_a_figure_opens(draw, cause):
    before = plt.get_fignums()
    with pytest.raises(ValueError, match=cause):
        draw()
    assert plt.get_fignums() == before


def test_path_refuses_other_results():
    with pytest.raises(ValueError, match=r"must come from boxenet\.path, not be a Solution"):
        be.plot.path(be.solve([[1]], [1]))
