"""A study's results as figures, in the style of a journal's column."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from boxenet import plot
from boxenet._files import atomic_write
from boxenet.plot.axes import LABELS
from boxenet.simulation.results import METRICS
from boxenet.studies.results import Results

_STYLE: dict[Any, Any] = {
    "figure.figsize": (4.2, 3.1),
    "savefig.dpi": 300,
    "font.family": "STIXGeneral",
    "mathtext.fontset": "stix",
    "font.size": 10,
    "legend.fontsize": 8.5,
    "legend.framealpha": 1,
    "legend.edgecolor": "0.85",
    "legend.fancybox": False,
    "axes.linewidth": 0.6,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlesize": 9,
    "grid.color": "0.92",
    "lines.linewidth": 1.3,
    "xtick.direction": "in",
    "ytick.direction": "in",
    # Publishers refuse the Type 3 fonts that are the default.
    "pdf.fonttype": 42,
}
# Each curve differs in more than colour, so that it survives grey print.
_MARKERS = "os^Dv<>ph*"
_DASHES = ("-", "--", "-.", ":")
_FAINTEST = 1e-10


class Points(NamedTuple):
    """Simulated values, in the form that `plot.curve` draws with error bars."""

    mean: NDArray[Any]
    stderr: NDArray[Any]


@contextmanager
def figure(folder: Path, name: str) -> Iterator[Axes]:
    """Yield fresh axes, and then save them as `name`.png and `name`.pdf."""
    with matplotlib.rc_context(_STYLE):
        canvas = Figure(layout="constrained")
        yield canvas.add_subplot()
        for suffix, metadata in (("png", {}), ("pdf", {"CreationDate": None})):
            with atomic_write(folder / f"{name}.{suffix}") as file:
                canvas.savefig(file, format=suffix, metadata=metadata)
            canvas.set_layout_engine("none")


def line_style(index: int) -> dict[str, Any]:
    """The look of the curve with this number."""
    return {"color": f"C{index}", "linestyle": _DASHES[index % 4], "marker": _MARKERS[index]}


def save_figures(results: Results, folder: Path, stem: str) -> list[str]:
    """Draw each quantity that the study found, and return the figures' names."""
    names = []
    for quantity in ("delta", "l1", "l2", *METRICS):
        if quantity in results.found and np.isfinite(results.found[quantity]).any():
            names.append(f"{stem}-{quantity}")
            with figure(folder, names[-1]) as ax:
                _draw(results, quantity, ax)
    return names


def _draw(results: Results, quantity: str, ax: Axes) -> None:
    """The longest numeric axis runs along x, and the other axes make a curve per combination."""
    axes = {
        name: np.array(values) for name, values in results.study.axes.items() if len(values) > 1
    }
    shape = [len(values) for values in axes.values()]
    numeric = [k for k, v in axes.items() if v.dtype.kind in "if" and np.isfinite(v).all()]
    along = max(numeric or axes or ["delta"], key=lambda name: len(axes.get(name, ())))
    others = [name for name in axes if name != along]
    x = axes[along] if axes else results["delta"].ravel()
    if axes and not numeric:
        x = np.array([_shown(value) for value in x])

    def curves(name: str) -> NDArray[Any]:
        grid = results[name].reshape(shape or 1)
        return np.moveaxis(grid, list(axes).index(along) if axes else 0, -1).reshape(-1, len(x))

    theory = curves(quantity)
    if len(theory) > len(_MARKERS) and len(axes) == len(numeric) == 2:
        y = axes[others[0]]
        metric = quantity if quantity in METRICS else "mse"
        labels: dict[str, Any] = {"xlabel": along, "ylabel": others[0], "zlabel": quantity}
        plot.surface(x, y, theory.T, metric=metric, mark=quantity in METRICS, ax=ax, **labels)
        ax.set_xscale(**_scale(x))
        ax.set_yscale(**_scale(y))
        return

    simulated = f"sim_{quantity}" in results.found
    if simulated:
        mean, stderr = curves(f"sim_{quantity}"), curves(f"sim_{quantity}_stderr")
    combinations = itertools.product(*(axes[name] for name in others))
    for i, combination in enumerate(itertools.islice(combinations, len(_MARKERS))):
        label = ", ".join(
            f"{LABELS.get(name, name)} = {_shown(value)}"
            for name, value in zip(others, combination, strict=True)
        )
        points = [Points(mean[i], stderr[i])] if simulated else []
        plot.curve(x, theory[i], *points, label=label or None, xlabel=along, ax=ax, **line_style(i))
    notes = ["lines: theory; points: simulation, ± one standard error"] if simulated else []
    if len(theory) > len(_MARKERS):
        notes.append(f"the first {len(_MARKERS)} of {len(theory)} curves")
    ax.set(title="\n".join(notes), ylabel=LABELS[quantity])
    _scale_heights(ax, quantity, theory)
    if numeric:
        ax.set_xscale(**_scale(x))


def _shown(value: Any) -> str:
    return value if isinstance(value, str) else f"{value:g}"


def _scale(values: NDArray[Any], span: float = 30) -> dict[str, Any]:
    """A logarithmic scale for numbers that range widely and crowd at the low end, 0 included."""
    if values.dtype.kind in "if" and (positive := values[values > 0]).size:
        low, high = positive.min(), positive.max()
        if span * low < high and np.median(positive) < high / 3 and not (values < 0).any():
            with_zero = {"value": "symlog", "linthresh": low, "linscale": 0.5}
            return {"value": "log"} if values.all() else with_zero
    return {"value": "linear"}


def _scale_heights(ax: Axes, quantity: str, theory: NDArray[Any]) -> None:
    """An error may fall by hundreds of decades and underflow. Only its first few are shown."""
    if quantity in ("mse", "symbol_error"):
        theory = theory[theory > 0]
    if _scale(theory, 100)["value"] == "log":
        ax.set_yscale("log")
        if np.nanmin(theory) < (floor := np.nanmax(theory) * _FAINTEST):
            ax.set_ylim(floor, 2 * np.nanmax(theory))
