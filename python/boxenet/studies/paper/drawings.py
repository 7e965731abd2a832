"""The paper's five figures."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from boxenet import plot
from boxenet.studies.figures import Points, line_style
from boxenet.studies.paper.bench import BOUNDS, BOX, Bench
from boxenet.studies.results import Results


def _draw(
    bench: Bench,
    ax: Axes,
    method: str,
    metric: str,
    sweep: tuple[Results, Results],
    label: str,
    style: int,
) -> None:
    line, points = sweep
    (key,) = line.study.axes
    look = {"metric": metric, "xlabel": key, "ax": ax, **line_style(style)}
    plot.curve(line[key], line[metric], **look)
    simulated = Points(points[f"sim_{metric}"], points[f"sim_{metric}_stderr"])
    plot.curve(points[key], simulated, **look)
    # An empty line that shows the dashes and the marker together, for the legend.
    ax.add_line(Line2D([], [], label=label, ms=3.5, mfc="white", **line_style(style)))
    bench.compare(method, metric, key, points)


def _legend(ax: Axes, **place: Any) -> None:
    ax.legend(title="lines: theory\npoints: simulation", title_fontsize=8, handlelength=3, **place)


def _mse_against_l2(bench: Bench, ax: Axes) -> None:
    for style, method in enumerate(BOUNDS):
        l1 = float(bench.best[method]["l1"])
        sweep = bench.sweep("predict", method, "l2", np.geomspace(0.1, 10, 9), l1=l1)
        _draw(bench, ax, method, "mse", sweep, rf"{method}, $\lambda_1$ = {l1:.2f}", style)
    ax.set_xscale("log")
    ax.xaxis.set_major_formatter("{x:g}")
    _legend(ax)


def _mse_surface(bench: Bench, ax: Axes) -> None:
    l1, l2 = np.linspace(0, 1, 101), np.linspace(0, 2.5, 101)
    plot.surface(l1, l2, bench.run("predict", BOX, l1=l1, l2=l2)["mse"], mark=False, ax=ax)
    best = bench.best[BOX]
    where = float(best["l1"]), float(best["l2"])
    ax.plot(*where, "*", ms=11, mfc="white", mec="black", mew=0.5)
    note = f"{best['mse']:.4f} at ({where[0]:.2f}, {where[1]:.2f})"
    box = {"boxstyle": "square,pad=0.25", "fc": "white", "lw": 0}
    ax.annotate(note, where, (9, 7), textcoords="offset points", size=8.5, bbox=box)
    ax.grid(visible=False)


def _tuned_mse(bench: Bench, ax: Axes, key: str, points: Any) -> None:
    for style, method in enumerate(BOUNDS):
        sweep = bench.sweep("tune", method, key, points)
        _draw(bench, ax, method, "mse", sweep, f"{method}, tuned", style)
    _legend(ax)


def _mse_against_eps2(bench: Bench, ax: Axes) -> None:
    _tuned_mse(bench, ax, "eps2", np.arange(9) / 10)


def _mse_against_delta(bench: Bench, ax: Axes) -> None:
    _tuned_mse(bench, ax, "delta", np.arange(1, 9) / 4)


def _support_against_l1(bench: Bench, ax: Axes) -> None:
    l2 = float(bench.best[BOX]["l2"])
    sweep = bench.sweep("predict", BOX, "l1", np.arange(9) * 0.375, l2=l2)
    for style, side in enumerate(("on", "off")):
        label = rf"{side} the support, $\Phi_{{\xi,\mathrm{{{side}}}}}$"
        _draw(bench, ax, BOX, f"{side}_support", sweep, label, style)
    ax.set_ylabel("probability of recovery")
    _legend(ax, loc="center right")


DRAWINGS = {
    "mse_vs_l2": _mse_against_l2,
    "mse_surface": _mse_surface,
    "mse_vs_eps2": _mse_against_eps2,
    "mse_vs_delta": _mse_against_delta,
    "support_vs_l1": _support_against_l1,
}
