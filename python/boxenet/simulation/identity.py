"""What a checkpoint records of its run, and whether a later run is the same one."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boxenet._checks import Floats
from boxenet.simulation.draws import draw_matrix
from boxenet.simulation.plan import SETTINGS, Plan, column

# A longer column of settings is stored as a hash.
_SHORT = 16

# Versions of SciPy disagree in the last digits of a distribution's moments and quantiles, and a
# prior's marks keep nine.
_SCIPY_ROUNDING = 1e-7


def require_same(path: Path, stored: dict[str, Any], run: dict[str, Any]) -> None:
    changes = [
        f"{name} is {stored.get(name)!r:.80} there and {value!r:.80} here"
        for name, value in run.items()
        if stored.get(name) != value and not _differs_by_rounding(name, stored, run)
    ]
    if changes:
        raise ValueError(
            f"checkpoint {path} holds trials with other settings: {'; '.join(changes)}. "
            "Remove it or give another path"
        )


def _differs_by_rounding(name: str, stored: dict[str, Any], run: dict[str, Any]) -> bool:
    """Whether this entry comes from a continuous prior, and only SciPy's rounding has moved it."""
    if "marks" not in run["prior"] or name not in ("prior", "noise_var"):
        return False
    try:
        if name == "prior":
            if stored[name] | {"marks": run[name]["marks"]} != run[name]:
                return False
            theirs, ours = (np.array(side[name]["marks"], float) for side in (stored, run))
            # A quantile may be 0, so the range between the quartiles counts too.
            size = np.abs(ours) + (ours[4] - ours[2]) * (np.arange(ours.size) > 0)
        else:
            theirs, ours = (np.array(side[name].split(), float) for side in (stored, run))
            size = ours
    except ValueError, TypeError, KeyError, AttributeError:
        return False
    return theirs.shape == ours.shape and bool(np.all(abs(theirs - ours) <= _SCIPY_ROUNDING * size))


def identify(plan: Plan) -> dict[str, Any]:
    """All that a trial depends on, as it reads back from JSON. The count of trials is not in it."""
    experiment, ensemble = plan.experiment, plan.experiment.ensemble
    if callable(ensemble):
        # A function's name says little about its matrices. Single precision hides last-bit
        # differences between machines.
        m = int(column(plan.settings, "m").min())
        matrix = draw_matrix(ensemble, np.random.default_rng(0), m, experiment.n)
        ensemble = _digest(matrix.astype("<f4"))
    identity = {
        "prior": experiment.prior.describe(),
        "n": experiment.n,
        "seed": str(experiment.seed),
        "engine": plan.engine,
        "ensemble": ensemble,
        "tol": experiment.tol,
        "shape": plan.shape,
        **{name: _spell(column(plan.settings, name)) for name in SETTINGS if name != "implicit"},
    }
    return dict(json.loads(json.dumps(identity)))


def _spell(values: Floats) -> str:
    if (values == values[0]).all():
        values = values[:1]
    if len(values) > _SHORT:
        return _digest(values.astype("<f8"))
    return " ".join(map(repr, values.tolist()))


def _digest(array: NDArray[Any]) -> str:
    return "sha256:" + hashlib.sha256(array.tobytes()).hexdigest()
