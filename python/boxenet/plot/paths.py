"""The coefficients along a path of penalties."""

from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from boxenet.plot.axes import LABELS, axes_or_new
from boxenet.solvers import Path

# As many as Matplotlib's default cycle has colours.
_COLOURED = 10


def path(result: Path, *, names: Iterable[object] | None = None, ax: Axes | None = None) -> Axes:
    """Draw each coefficient against l1, or against l2 on a path that holds l1 still.

    The ten that grow largest are coloured, and any others that leave 0 are grey.

    Parameters
    ----------
    result : Path
        From `boxenet.path`.
    names : iterable, optional
        One for each coefficient, such as a data frame's columns. The legend shows them as written.
    ax : matplotlib.axes.Axes, optional

    Examples
    --------
    >>> import numpy as np, boxenet as be
    >>> ax = be.plot.path(be.path(np.eye(2), [1, 3], lower=0, upper=2), names=["age", "dose"])
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['dose', 'age']
    """
    if not hasattr(result, "l1") or np.ndim(getattr(result, "x", 0)) != 2:
        raise ValueError(f"result must come from boxenet.path, not be a {type(result).__name__}")
    x = np.asarray(result.x)
    labels = None if names is None else [str(name) for name in names]
    if labels is not None and len(labels) != x.shape[1]:
        raise ValueError(f"names has {len(labels)} entries for {x.shape[1]} coefficients")
    swept = "l2" if np.ptp(result.l1) == 0 and np.ptp(result.l2) > 0 else "l1"
    order = np.argsort(getattr(result, swept))
    penalty = np.asarray(getattr(result, swept))[order]
    size = np.maximum(x.max(axis=0), -x.min(axis=0))
    moving = np.argsort(-size, kind="stable")[: max(1, np.count_nonzero(size))]
    leading, rest = moving[:_COLOURED], moving[_COLOURED:]

    ax = axes_or_new(ax)
    if len(rest):
        points = np.stack(np.broadcast_arrays(penalty, x[np.ix_(order, rest)].T), axis=-1)
        ax.add_collection(LineCollection(list(points), colors="0.75", linewidths=0.5))
    lines = ax.plot(penalty, x[np.ix_(order, leading)])
    ax.set(xscale="log" if penalty[0] > 0 else "linear", xlabel=LABELS[swept], ylabel="coefficient")
    if labels is not None:
        # Set afterwards, since a legend drops a name that starts with _ and typesets one with $.
        legend = ax.legend(lines, ["name"] * len(lines), loc="upper right")
        for text, j in zip(legend.get_texts(), leading, strict=True):
            text.set(text=labels[j], parse_math=False, usetex=False)
    return ax
