"""A metric against one setting: theory as a line, simulation as points with error bars."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from boxenet.plot.axes import LABELS, axes_or_new, field


def curve(
    x: ArrayLike,
    *results: Any,
    metric: str = "mse",
    label: str | None = None,
    xlabel: str | None = None,
    color: Any = None,
    linestyle: Any = "-",
    marker: Any = "o",
    ax: Axes | None = None,
) -> Axes:
    """Draw one metric against the setting that was swept, with all `results` in one colour.

    Parameters
    ----------
    x : array_like
        The setting's values.
    *results : Prediction, Tuning, Simulation or array_like
        Each with one entry for each `x`. A simulation becomes points with bars of one standard
        error, and the others become lines.
    metric : {"mse", "on_support", "off_support", "symbol_error"}
    label, xlabel : str, optional
        For the legend and the x axis. A setting's name, such as ``"l2"``, gives the axis the
        paper's symbol.
    color, linestyle, marker
        As in Matplotlib. The colour is by default the next of the axes' cycle.
    ax : matplotlib.axes.Axes, optional

    Examples
    --------
    >>> import boxenet as be
    >>> model = be.Model(be.priors.Bernoulli(0.1), delta=0.7, snr=0.5, eps2=0.1)
    >>> l2 = [0.1, 0.3, 1, 3]
    >>> ax = be.plot.curve(l2, be.predict(model, l1=0.26, l2=l2, lower=0, upper=1), xlabel="l2")
    >>> ax.get_ylabel()
    'mean squared error'
    """
    at = np.atleast_1d(np.squeeze(x))
    series = [field(result, metric) for result in results]
    if not series:
        raise ValueError("curve needs a result to draw, after x")
    heights = [np.atleast_1d(np.squeeze(s.mean if hasattr(s, "stderr") else s)) for s in series]
    for height in heights:
        if at.ndim != 1 or height.shape != at.shape:
            raise ValueError(
                f"x has shape {at.shape} and a result has shape {height.shape}, but a curve needs "
                "one entry for each x: draw a grid a row at a time, or with surface"
            )

    ax = axes_or_new(ax)
    order = np.argsort(at) if at.dtype.kind in "iuf" else np.arange(len(at))
    for index, (values, height) in enumerate(zip(series, heights, strict=True)):
        style = {"color": color, "label": None if index else label}
        if hasattr(values, "stderr"):
            bars = np.ravel(values.stderr)
            line = ax.errorbar(
                at, height, bars, ls="none", marker=marker, ms=3.5, mfc="white", capsize=2.5,
                elinewidth=0.8, barsabove=True, zorder=3, **style,
            ).lines[0]  # fmt: skip
        else:
            dot = "." if len(at) == 1 else None
            (line,) = ax.plot(at[order], height[order], ls=linestyle, marker=dot, **style)
        color = line.get_color()
    ax.set_ylabel(LABELS[metric])
    if xlabel is not None:
        ax.set_xlabel(LABELS.get(xlabel, xlabel))
    if label is not None:
        ax.legend()
    return ax
