"""The experiments of "Precise Performance Analysis of the Box-Elastic Net under Matrix
Uncertainties", as studies."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from tqdm import tqdm

from boxenet import plot
from boxenet._checks import whole
from boxenet.studies.figures import Points, figure, line_style
from boxenet.studies.results import Results
from boxenet.studies.study import Study
from boxenet.studies.sweep import run_study
from boxenet.studies.tables import write_csv

# The paper states kappa, delta and the box. The noise, eps2 and the threshold are our choice: at
# these, both best penalties are positive, as the paper reports.
MODEL = {"kappa": 0.1, "delta": 0.7, "snr": 0.5, "eps2": 0.1}
THRESHOLD = 1e-3
BOX, OPEN = "Box-EN", "EN"
BOUNDS = {BOX: {"lower": 0, "upper": 1}, OPEN: {}}

AGREEMENT = "lie within 4 standard errors plus 2% of the theory (plus 0.002 for a rate)"
_LINE_POINTS = 80


@dataclass(frozen=True)
class Reproduction:
    """The two tables, each with the words that introduce it."""

    setting: str
    comparison: dict[str, list[Any]]
    verdict: str
    selection_setting: str
    selection: dict[str, list[Any]]


def reproduce(
    folder: Path, *, n: int = 500, trials: int = 100, runs: int = 400, seed: int = 0
) -> Reproduction:
    """Write the five figures and both tables to `folder`."""
    # With fewer than 1/kappa unknowns there may be no support to recover.
    simulation = {"n": whole("n", n, 10), "trials": whole("trials", trials, 2)}
    runs, seed = whole("runs", runs), whole("seed", seed, 0)
    bench = _Bench(simulation | {"seed": seed})
    drawings = {
        "mse_vs_l2": _mse_against_l2,
        "mse_surface": _mse_surface,
        "mse_vs_eps2": _mse_against_eps2,
        "mse_vs_delta": _mse_against_delta,
        "support_vs_l1": _support_against_l1,
    }
    with tqdm(total=len(drawings) + 2, desc="reproduce", unit="step", leave=False) as bar:
        for method in BOUNDS:
            bench.best[method] = bench.run("tune", method, simulated=True)
            bench.compare(method, "mse", "snr", bench.best[method])
        bar.update()
        for name, draw in drawings.items():
            with figure(folder, name) as ax:
                draw(bench, ax)
            bar.update()
        # Imported late, so that a bad argument is refused without waiting for scikit-learn.
        from boxenet.studies.selection import selection_table

        rows = selection_table(runs=runs, seed=seed)
        bar.update()

    selection = {name: [row[name] for row in rows] for name in rows[0]}
    write_csv(folder / "comparison.csv", bench.comparison)
    write_csv(folder / "selection.csv", selection)
    return Reproduction(
        setting=(
            f"Theory against {trials} trials at n = {n}. X0 is 1 with probability "
            f"{MODEL['kappa']}, else 0, and delta = {MODEL['delta']}.\n"
            f"SNR = {MODEL['snr']}, eps2 = {MODEL['eps2']} and the threshold {THRESHOLD} are this "
            "package's choice. Box-EN has the box [0, 1], and EN has none."
        ),
        comparison=dict(bench.comparison),
        verdict="\n".join(
            f"Tuned {method}: l1 = {best['l1']:.5f}, l2 = {best['l2']:.5f}, mse = {best['mse']:.5f}"
            f" in theory and {best['sim_mse']:.5f} simulated."
            for method, best in bench.best.items()
        ),
        selection_setting=(
            f"Variable selection: the share of {runs} runs that found the exact support.\n"
            "The exponential penalty is a reconstruction of the second paper's."
        ),
        selection=selection,
    )


@dataclass
class _Bench:
    """Runs variations of the paper's setting, and keeps the table of theory against simulation."""

    simulation: dict[str, int]
    best: dict[str, Results] = field(default_factory=dict)
    comparison: dict[str, list[Any]] = field(default_factory=lambda: defaultdict(list))

    def run(self, task: str, method: str, *, simulated: bool = False, **changes: Any) -> Results:
        model = {key: changes.pop(key, value) for key, value in MODEL.items()}
        estimator = BOUNDS[method] | {"threshold": THRESHOLD} | changes
        tables = {"version": 1, "model": model, task: estimator}
        if simulated:
            tables["simulate"] = self.simulation
        return run_study(Study.from_tables(tables), progress=False)

    def sweep(
        self, task: str, method: str, key: str, points: Any, **held: Any
    ) -> tuple[Results, Results]:
        """The theory along a fine grid of `key`, and the trials at `points`."""
        fine = np.linspace(0, len(points) - 1, _LINE_POINTS)
        line = np.interp(fine, np.arange(len(points)), points)
        return (
            self.run(task, method, **held, **{key: line}),
            self.run(task, method, simulated=True, **held, **{key: points}),
        )

    def draw(
        self,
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
        self.compare(method, metric, key, points)

    def compare(self, method: str, metric: str, key: str, results: Results) -> None:
        at, theory, mean, stderr = (
            results.columns[name] for name in (key, metric, f"sim_{metric}", f"sim_{metric}_stderr")
        )
        allowed = 4 * stderr + 0.02 * theory + (0 if metric == "mse" else 0.002)
        for name, values in {
            "method": method,
            "metric": metric,
            "setting": key,
            "value": at,
            "l1": results.columns["l1"],
            "l2": results.columns["l2"],
            "theory": theory,
            "simulation": mean,
            "stderr": stderr,
            "agrees": abs(mean - theory) <= allowed,
        }.items():
            self.comparison[name] += np.broadcast_to(values, len(at)).tolist()


def _legend(ax: Axes, **place: Any) -> None:
    ax.legend(title="lines: theory\npoints: simulation", title_fontsize=8, handlelength=3, **place)


def _mse_against_l2(bench: _Bench, ax: Axes) -> None:
    for style, method in enumerate(BOUNDS):
        l1 = float(bench.best[method]["l1"])
        sweep = bench.sweep("predict", method, "l2", np.geomspace(0.1, 10, 9), l1=l1)
        bench.draw(ax, method, "mse", sweep, rf"{method}, $\lambda_1$ = {l1:.2f}", style)
    ax.set_xscale("log")
    ax.xaxis.set_major_formatter("{x:g}")
    _legend(ax)


def _mse_surface(bench: _Bench, ax: Axes) -> None:
    l1, l2 = np.linspace(0, 1, 101), np.linspace(0, 2.5, 101)
    plot.surface(l1, l2, bench.run("predict", BOX, l1=l1, l2=l2)["mse"], mark=False, ax=ax)
    best = bench.best[BOX]
    where = float(best["l1"]), float(best["l2"])
    ax.plot(*where, "*", ms=11, mfc="white", mec="black", mew=0.5)
    note = f"{best['mse']:.4f} at ({where[0]:.2f}, {where[1]:.2f})"
    box = {"boxstyle": "square,pad=0.25", "fc": "white", "lw": 0}
    ax.annotate(note, where, (9, 7), textcoords="offset points", size=8.5, bbox=box)
    ax.grid(visible=False)


def _tuned_mse(bench: _Bench, ax: Axes, key: str, points: Any) -> None:
    for style, method in enumerate(BOUNDS):
        sweep = bench.sweep("tune", method, key, points)
        bench.draw(ax, method, "mse", sweep, f"{method}, tuned", style)
    _legend(ax)


def _mse_against_eps2(bench: _Bench, ax: Axes) -> None:
    _tuned_mse(bench, ax, "eps2", np.arange(9) / 10)


def _mse_against_delta(bench: _Bench, ax: Axes) -> None:
    _tuned_mse(bench, ax, "delta", np.arange(1, 9) / 4)


def _support_against_l1(bench: _Bench, ax: Axes) -> None:
    l2 = float(bench.best[BOX]["l2"])
    sweep = bench.sweep("predict", BOX, "l1", np.arange(9) * 0.375, l2=l2)
    for style, side in enumerate(("on", "off")):
        label = rf"{side} the support, $\Phi_{{\xi,\mathrm{{{side}}}}}$"
        bench.draw(ax, BOX, f"{side}_support", sweep, label, style)
    ax.set_ylabel("probability of recovery")
    _legend(ax, loc="center right")
