"""What one solution says about its own error.

In the model's units (entries of variance 1/n, δ = m/n, γ² = 1 - ε²), with f the share of free
coordinates of the solution x and r = y - Ax:

    b² + (l2 + f - δ)·b = δ·l2        c = b/(b + l2)
    v = x + Aᵀr/b ≈ γx0 + τN          τ² = |r|²/(n·b²)

So v/γ is unbiased for x0, and Stein's lemma gives the error of x = η(c·v) from v alone.
"""

import math
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike
from scipy.special import ndtri

from boxenet._checks import Floats, box, real, reals
from boxenet._values import Value
from boxenet.inference.independence import require_independent
from boxenet.solvers import checked_matrix, solve


@dataclass(frozen=True, eq=False)
class Diagnosis(Value):
    """A solution with estimates of its error, in the units of the caller's A and y.

    Attributes
    ----------
    l1, l2 : float
        The penalties.
    x : array of shape (n,)
        The solution.
    mse : float
        Estimate of the mean of (x - x0)².
    noise_var : float
        Estimate of the variance of the noise in y, apart from what the error in A adds.
    debiased : array of shape (n,)
        An estimate of x0 whose errors are close to normal with mean 0.
    stderr : float
        The standard deviation of those errors, the same for every entry.
    """

    l1: float
    l2: float
    x: Floats = field(repr=False)
    mse: float
    noise_var: float
    debiased: Floats = field(repr=False)
    stderr: float

    def interval(self, level: float = 0.95) -> Floats:
        """Confidence limits for each entry of x0, of shape (n, 2). They are not cut to the box."""
        level = real("level", level, 0, 1)
        if level in (0, 1):
            raise ValueError(f"level must lie strictly between 0 and 1, not {level:g}")
        half = ndtri((1 + level) / 2) * self.stderr
        return self.debiased[:, None] + np.array([-half, half])


class Trial(NamedTuple):
    """Raw estimates, which chance can make negative, and roughly the standard error of the mse."""

    estimates: Diagnosis
    doubt: float

    def reported(self) -> Diagnosis:
        """The estimates as users see them: a mean square is at least 0."""
        raw = self.estimates
        return replace(raw, mse=max(raw.mse, 0.0), noise_var=max(raw.noise_var, 0.0))


class Measurement:
    """A checked data set, to be solved and diagnosed at any penalties."""

    def __init__(
        self, A: Any, y: ArrayLike, lower: ArrayLike, upper: ArrayLike, eps2: float, **effort: Any
    ) -> None:
        self.eps2 = real("eps2", eps2, 0, 1)
        if self.eps2 == 1:
            raise ValueError("eps2 is 1: A then says nothing about the matrix that made y")
        matrix = checked_matrix(A)
        if len(matrix.shape) != 2:
            raise ValueError(f"A must be one matrix, not a stack of shape {matrix.shape}")
        if sp.issparse(A):
            self.A = sp.csc_array(A, dtype=float, copy=True)
            self.A.sum_duplicates()
            squares = self.A.power(2).sum(axis=0)
        else:
            self.A = matrix.values
            squares = np.einsum("ij,ij->j", self.A, self.A, dtype=float)
        self.y = reals("y", y)
        m = matrix.shape[0]
        if self.y.shape != (m,):
            raise ValueError(f"y must have shape ({m},) to match A, not {self.y.shape}")
        self.lower, self.upper = box(lower, upper)
        self.effort = effort
        # n times the entries' variance. A and y over its root, with the penalties over itself, are
        # the same problem in the model's units.
        self.unit = real("A", squares.sum()) / m
        require_independent(self.A, squares)

    def at(self, l1: float, l2: float, x0: Floats | None = None) -> Trial | None:
        """Solve from the start `x0` and estimate. None if the solution leaves no residual."""
        A, (m, n) = self.A, self.A.shape
        x = solve(
            A, self.y, l1=l1, l2=l2, lower=self.lower, upper=self.upper, x0=x0, **self.effort
        ).x
        free = (x > self.lower) & (x < self.upper) & ((x != 0) | (l1 == 0))
        delta, f, ridge = m / n, np.count_nonzero(free) / n, l2 / self.unit
        b = _positive_root(ridge + f - delta, delta * ridge)
        r = self.y - A @ x.astype(A.dtype, copy=False)
        if b == 0:
            return None
        gamma, gain = math.sqrt(1 - self.eps2), b / (b + ridge)
        # Divided first, a product in float32 has the size of x and cannot underflow.
        v = x + A.T @ (r / (self.unit * b)).astype(A.dtype, copy=False)
        tau2 = r @ r / (self.unit * n * b * b)

        def error(of: Floats, slope: float) -> float:
            """The mean of (of - γx0)², where `slope` is the mean derivative of `of` by v."""
            return float(np.mean((of - v) ** 2) + tau2 * (2 * slope - 1))

        power = error(np.zeros(n), 0) / gamma**2
        noise = delta * tau2 - self.eps2 * power - error(x, f * gain)
        mse = error(gamma * x, gamma * f * gain) / gamma**2
        stderr = math.sqrt(tau2) / gamma
        # Besides the noise in v there is that in f, which b passes on more and more as it nears 0.
        from_f = delta * math.sqrt(f * (1 - f)) / (b + delta * ridge / b)
        return Trial(
            Diagnosis(l1, l2, x, mse, float(noise * self.unit), v / gamma, stderr),
            stderr**2 * (1 + from_f) / math.sqrt(n),
        )


def _positive_root(p: float, q: float) -> float:
    """The root b ≥ 0 of b² + p·b = q, without cancellation."""
    radical = math.sqrt(p * p + 4 * q)
    return 2 * q / (radical + p) if p > 0 else (radical - p) / 2


def diagnose(
    A: Any,
    y: ArrayLike,
    *,
    l1: float = 0.0,
    l2: float = 0.0,
    lower: ArrayLike = -np.inf,
    upper: ArrayLike = np.inf,
    eps2: float = 0.0,
    tol: float = 1e-8,
    n_jobs: int | None = None,
) -> Diagnosis:
    """Solve, and estimate the solution's error and intervals for x0 from A and y alone.

    Parameters
    ----------
    A : array or sparse matrix of shape (m, n)
        Its entries must be independent, with mean 0 and any common variance.
    y : array of shape (m,)
    l1, l2, lower, upper, tol, n_jobs
        As in `boxenet.solve`.
    eps2 : float
        The share of A's variance that is error, in [0, 1).

    Returns
    -------
    Diagnosis

    Raises
    ------
    ValueError
        If A is plainly not independent, or the solution fits y exactly for lack of rows.

    Examples
    --------
    >>> import boxenet as be
    >>> model = be.Model(be.priors.Bernoulli(0.1), delta=0.7, snr=10)
    >>> A, y, x0 = model.sample(n=1000, seed=0)
    >>> low, high = be.diagnose(A, y, l1=0.1, lower=0, upper=1).interval(0.9).T
    >>> print(((low < x0) & (x0 < high)).mean().round(1))
    0.9
    """
    l1, l2 = real("l1", l1, 0), real("l2", l2, 0)
    trial = Measurement(A, y, lower, upper, eps2, tol=tol, n_jobs=n_jobs).at(l1, l2)
    if trial is None:
        raise ValueError(
            "the solution has as many free coefficients as A has rows, so its residual says "
            "nothing about its error: raise l1 or l2"
        )
    return trial.reported()
