"""All of the figures and tables, in one run."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tqdm import tqdm

from boxenet._checks import whole
from boxenet.studies.figures import figure
from boxenet.studies.paper.bench import BOUNDS, MODEL, THRESHOLD, Bench
from boxenet.studies.paper.drawings import DRAWINGS
from boxenet.studies.tables import write_csv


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
    bench = Bench(simulation | {"seed": seed})
    with tqdm(
        total=len(DRAWINGS) + 2, desc="reproduce", unit="step", leave=False, disable=None
    ) as bar:
        for method in BOUNDS:
            bench.best[method] = bench.run("tune", method, simulated=True)
            bench.compare(method, "mse", "snr", bench.best[method])
        bar.update()
        for name, draw in DRAWINGS.items():
            with figure(folder, name) as ax:
                draw(bench, ax)
            bar.update()
        # Imported late, so that a bad argument is refused without waiting for scikit-learn.
        from boxenet.studies.paper.selection import selection_table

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
