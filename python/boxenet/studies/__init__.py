"""Sweeps of theory and simulation, described by a study file, and the paper's figures."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from boxenet.studies.results import Results
    from boxenet.studies.study import Study
    from boxenet.studies.sweep import run_study

__all__ = ["Results", "Study", "run_study"]

# `boxenet predict` passes through this package, and should not wait for the simulator.
_HOMES = {"Results": "results", "Study": "study", "run_study": "sweep"}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
