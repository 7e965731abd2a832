"""Variations of the paper's setting, and the table of their theory against their simulation."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from boxenet.studies.results import Results
from boxenet.studies.study import Study
from boxenet.studies.sweep import run_study

# The paper states kappa, delta and the box. The noise, eps2 and the threshold are our choice: at
# these, both best penalties are positive, as the paper reports.
MODEL = {"kappa": 0.1, "delta": 0.7, "snr": 0.5, "eps2": 0.1}
THRESHOLD = 1e-3
BOX, OPEN = "Box-EN", "EN"
BOUNDS = {BOX: {"lower": 0, "upper": 1}, OPEN: {}}

AGREEMENT = "lie within 4 standard errors plus 2% of the theory (plus 0.002 for a rate)"
_LINE_POINTS = 80


@dataclass
class Bench:
    """Runs the experiments, and keeps each method's best tuning and every comparison."""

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
