"""The solvers: each checks its input once, calls the core and wraps the result."""

from boxenet.solvers._complex import to_complex, to_real
from boxenet.solvers._matrix import Centred, Shifted, checked_matrix
from boxenet.solvers._path import largest_l1, path
from boxenet.solvers._results import ConvergenceWarning, Path, Solution
from boxenet.solvers._shrink import envelope, shrink
from boxenet.solvers._solve import solve

__all__ = [
    "Centred",
    "ConvergenceWarning",
    "Path",
    "Shifted",
    "Solution",
    "checked_matrix",
    "envelope",
    "largest_l1",
    "path",
    "shrink",
    "solve",
    "to_complex",
    "to_real",
]
