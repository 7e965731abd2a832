"""What the solvers return, and the warning that goes with an uncertified answer."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boxenet._checks import Floats
from boxenet._values import Value


class ConvergenceWarning(UserWarning):
    """A solver stopped while its duality gap was still above ``tol``."""


@dataclass(frozen=True, eq=False)
class Solution(Value):
    """The answer of `solve`. With k problems, every field but `x` is an array of length k.

    Attributes
    ----------
    x : ndarray
        Inside the box exactly, with exact zeros.
    objective : float
        The objective at `x`.
    gap : float
        A bound on how far `objective` is above the minimum, relative to it.
    converged : bool
        Whether ``gap <= tol``.
    n_iter : int
        Sweeps, Newton steps and ADMM iterations taken.
    """

    x: Floats
    objective: Any
    gap: Any
    converged: Any
    n_iter: Any

    def __repr__(self) -> str:
        if self.x.ndim == 1:
            return (
                f"Solution({np.count_nonzero(self.x)} of {self.x.size} non-zero, "
                f"objective={self.objective:.6g}, gap={self.gap:.1e}, "
                f"converged={self.converged}, n_iter={self.n_iter})"
            )
        return f"Solution(x of shape {self.x.shape}, {_summary(self.gap, self.converged)})"


@dataclass(frozen=True, eq=False)
class Path(Value):
    """The answer of `path`: `Solution`'s fields, with one entry or row of `x` for each point."""

    l1: Floats
    l2: Floats
    x: Floats
    objective: Floats
    gap: Floats
    converged: NDArray[np.bool_]
    n_iter: NDArray[np.int64]

    def __repr__(self) -> str:
        return (
            f"Path(l1 from {self.l1[0]:.4g} to {self.l1[-1]:.4g}, x of shape {self.x.shape}, "
            f"{_summary(self.gap, self.converged)})"
        )


def outcomes(table: Floats, tol: float, max_iter: int) -> tuple[Floats, Floats, Any, Any]:
    """The core's table as (objective, gap, converged, n_iter), with a warning if any fell short."""
    objective, gap, n_iter = table[0], table[1], table[2]
    converged = gap <= tol
    if np.count_nonzero(converged) < gap.size:
        capped = n_iter[~converged].max() >= max_iter
        share = f" in {np.sum(~converged)} of {gap.size} problems" if gap.size > 1 else ""
        cause = (
            f"max_iter = {max_iter} was reached" if capped else "rounding allows no more progress"
        )
        message = f"the gap is {gap.max():.2g}, above tol = {tol:g}{share}: {cause}"
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
    return objective, gap, converged, n_iter.astype(np.int64)


def _summary(gap: Floats, converged: NDArray[np.bool_]) -> str:
    return f"{converged.sum()} of {converged.size} converged, largest gap={gap.max():.1e}"
