"""Solve, predict, tune and simulate the Box-Elastic Net.

    minimise  |y - Ax|² + l1·|x|₁ + l2·|x|²   over  lower ≤ x ≤ upper

Each name is imported on first use, so that nobody waits for a library that they do not call.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from boxenet import plot as plot
    from boxenet.estimators import *  # noqa: F403
    from boxenet.inference import *  # noqa: F403
    from boxenet.model import *  # noqa: F403
    from boxenet.simulation import *  # noqa: F403
    from boxenet.solvers import *  # noqa: F403
    from boxenet.theory import *  # noqa: F403

_EXPORTS = {
    "solvers": "solve path shrink envelope to_real to_complex Solution Path ConvergenceWarning",
    "model": "Model priors",
    "theory": "predict tune bayes_mse phase_transition required_delta Prediction Tuning NoAnswer",
    "simulation": "simulate Simulation",
    "inference": "diagnose autotune Diagnosis",
    "estimators": "BoxElasticNet BoxElasticNetCV ReweightedLasso",
}
_HOMES = {name: home for home, names in _EXPORTS.items() for name in names.split()}

if not TYPE_CHECKING:
    __all__ = [*_HOMES, "plot"]

    def __getattr__(name: str) -> object:
        if name == "plot":
            value = import_module("boxenet.plot")
        elif name == "__version__":
            value = import_module("importlib.metadata").version("boxenet")
        elif name in _HOMES:
            value = getattr(import_module(f"boxenet.{_HOMES[name]}"), name)
        else:
            raise AttributeError(f"module 'boxenet' has no attribute {name!r}")
        globals()[name] = value
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
