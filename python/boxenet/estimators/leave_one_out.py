"""Approximate leave-one-out error from a single fit.

If leaving out row i changes neither which coefficients are free nor their signs, its residual
becomes r_i/(1 - H_ii), with H = B(BᵀB + l2·W')⁻¹Bᵀ and B the free columns and the intercept's.
"""

import numpy as np
import scipy.sparse as sp
from scipy.linalg import cholesky, lapack

from boxenet._checks import Floats
from boxenet._machine import require_memory
from boxenet.estimators.gram import inverse_root
from boxenet.estimators.regression import Regression
from boxenet.estimators.table import Indices, Matrix, as_dense

# Below this, 1 - H_ii is rounding error: some coefficient rests on row i alone.
_SATURATED = 1e-8
# With d = Σ(1 - H_ii) rows to spare, the estimate jumps by about √(2/d) of itself from one free set
# to the next. On wide data the lowest of those jumps won 3 times in 10, until this many were added.
_CAUTION = 4
_BLOCK_ENTRIES = 1 << 20


def leave_one_out(problem: Regression, alphas: Floats, l1_ratio: float) -> Floats:
    """At each of the falling `alphas`: the mean squared error, its standard error and a caution.

    The caution is a factor on the error, for comparing alphas. It is 1 unless the fit has used up
    half of the rows.
    """
    coefs = problem.path(alphas, l1_ratio)
    penalties = problem.penalties(alphas, l1_ratio)
    settings, copies = problem.settings, problem.table.copies(problem.rows)
    shares = problem.root_weights**2 / problem.mass
    l2_weights = np.broadcast_to(problem.l2_weights, problem.n)
    held = np.isinf(problem.l1_weights) | np.isinf(l2_weights)
    mean, stderr, caution = answer = np.ones((3, len(alphas)))
    left_out, last = problem.y.copy(), None
    for k, (x, l1, l2) in enumerate(zip(coefs, penalties["l1"], penalties["l2"], strict=True)):
        smooth = (x != 0) | (l1 == 0) | (problem.l1_weights == 0)
        free = np.flatnonzero(smooth & ~held & (x > settings.lower) & (x < settings.upper))
        if (state := (l2, free.tobytes())) != last:
            room, last = 1 - _leverages(problem, free, l2 * l2_weights[free]) / copies, state
        # A saturated row keeps its residual from the last alpha at which the formula held.
        residuals = problem.residuals(x[None])[:, 0]
        np.divide(residuals, room, out=left_out, where=room > _SATURATED)
        losses = (left_out / problem.root_weights) ** 2
        mean[k] = shares @ losses
        stderr[k] = np.sqrt((shares**2 / copies) @ (losses - mean[k]) ** 2)
        if len(free) < problem.n - np.count_nonzero(held):
            spare = max(float(room @ copies), _SATURATED)
            caution[k] += _CAUTION * max(np.sqrt(2 / spare) - np.sqrt(4 / copies.sum()), 0)
    return answer


def _leverages(problem: Regression, free: Indices, ridge: Floats) -> Floats:
    """The diagonal of H, through the smaller side of B."""
    m = len(problem.y)
    if np.count_nonzero(ridge) > m:
        shrunk = problem.columns.matrix[:, free[ridge > 0]] * ridge[ridge > 0] ** -0.5
        return _wide_leverages(shrunk, as_dense(problem.with_intercept(free[ridge == 0])))
    B = problem.with_intercept(free)
    root = inverse_root(B, np.pad(ridge, (0, B.shape[1] - len(ridge))))
    B = B.tocsr() if sp.issparse(B) else B
    step = max(1, _BLOCK_ENTRIES // max(1, root.shape[1]))
    blocks = (B[start : start + step] @ root for start in range(0, m, step))
    return np.concatenate([np.einsum("ij,ij->i", block, block) for block in blocks])


def _wide_leverages(shrunk: Matrix, plain: Floats) -> Floats:
    """With I + shrunk·shrunkᵀ = LLᵀ, I - H = L⁻ᵀ(I - P)L⁻¹, where P projects onto L⁻¹·plain."""
    m = len(plain)
    require_memory(32 * m * m, f"cv='alo' on {m} rows")
    kernel = as_dense(shrunk @ shrunk.T)
    kernel.flat[:: m + 1] += 1
    whiten = lapack.dtrtri(cholesky(kernel, lower=True, check_finite=False), lower=True)[0]
    plain = whiten @ plain
    projected = (plain @ inverse_root(plain)).T @ whiten
    return 1 - np.einsum("ij,ij->j", whiten, whiten) + np.einsum("ij,ij->j", projected, projected)
