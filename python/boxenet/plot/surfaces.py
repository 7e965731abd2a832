"""A metric over two settings, as a contour map."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from boxenet._checks import reals
from boxenet.plot.axes import LABELS, axes_or_new, field

_BANDS = 16


def surface(
    x: ArrayLike,
    y: ArrayLike,
    result: Any,
    *,
    metric: str = "mse",
    xlabel: str = "l1",
    ylabel: str = "l2",
    zlabel: str | None = None,
    mark: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Draw one metric over a grid of two settings, and mark its best point.

    Parameters
    ----------
    x, y : array_like
        The settings along the grid's first and second axis, as in ``l1=x[:, None], l2=y``.
    result : Prediction, Tuning, Simulation or array_like
        Of shape ``(len(x), len(y))``. NaN is left blank.
    metric : {"mse", "on_support", "off_support", "symbol_error"}
    xlabel, ylabel, zlabel : str
        For the axes and the colour bar. A setting's name gives the paper's symbol.
    mark : bool
        Whether to put a star at the grid's least error, or its greatest support rate.
    ax : matplotlib.axes.Axes, optional

    Examples
    --------
    >>> import numpy as np, boxenet as be
    >>> model = be.Model(be.priors.Bernoulli(0.1), delta=0.7, snr=0.5, eps2=0.1)
    >>> l1, l2 = np.linspace(0, 1, 5), np.linspace(0.25, 2, 8)
    >>> ax = be.plot.surface(l1, l2, be.predict(model, l1=l1[:, None], l2=l2, lower=0, upper=1))
    >>> ax.lines[0].get_xydata().tolist()
    [[0.25, 0.75]]
    """
    first, second = reals("x", x).ravel(), reals("y", y).ravel()
    values = field(result, metric)
    z = np.asarray(values.mean if hasattr(values, "stderr") else values, dtype=float)
    if z.shape != (len(first), len(second)) or min(z.shape) < 2:
        raise ValueError(
            f"result has shape {z.shape}, but a surface needs (len(x), len(y)), here "
            f"{len(first), len(second)}, and at least two of each: cross them with x[:, None]"
        )
    if not np.isfinite(z).any():
        raise ValueError("result has no finite value to draw")

    ax = axes_or_new(ax)
    rows, columns = np.argsort(first), np.argsort(second)
    heights = np.ma.masked_invalid(z[np.ix_(rows, columns)].T)
    rate = metric.endswith("support")
    # One band takes the worst tenth. A steep corner would otherwise flatten the whole valley.
    low, high = np.quantile(heights.compressed(), [0.1, 1] if rate else [0, 0.9])
    levels = MaxNLocator(_BANDS).tick_values(low, high)
    extend = "min" if rate else "max"
    filled = ax.contourf(first[rows], second[columns], heights, levels=levels, extend=extend)
    filled.set_edgecolor("face")
    label = LABELS[metric] if zlabel is None else LABELS.get(zlabel, zlabel)
    ax.figure.colorbar(filled, ax=ax, label=label)
    if mark:
        best = np.nanargmax(z) if rate else np.nanargmin(z)
        i, j = np.unravel_index(best, z.shape)
        ax.plot(first[i], second[j], "*", ms=12, mfc="white", mec="black", mew=0.6, clip_on=False)
    ax.set(xlabel=LABELS.get(xlabel, xlabel), ylabel=LABELS.get(ylabel, ylabel))
    return ax
