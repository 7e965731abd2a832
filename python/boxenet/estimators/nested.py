"""The leverages of a whole path, for the price of a few of its points.

Put the columns of B in the order in which they enter the path, and let W be the upper triangle with
W·Wᵀ = (BᵀB + l2·D)⁻¹. The leverages of the first p columns are the sums of the first p squares in
each row of B·W, so one product serves every p. Columns that have left again are a correction of low
rank.

The ridge changes along the path too. Let μ bound the eigenvalues of WᵀDW at the least ridge l2°.
A leverage is a sum of terms c/(1 - a + a·eᵗ), where t = log(1 + μ·(l2 - l2°)) and 0 ≤ a ≤ 1. Their
poles lie at a distance π from the real axis, so a few Chebyshev points in t interpolate them.
"""

import numpy as np
import scipy.sparse as sp
from numpy.polynomial.chebyshev import chebpts1, chebvander
from scipy.linalg import blas, lapack, solve_triangular

from boxenet._checks import Floats
from boxenet._machine import require_memory
from boxenet.estimators.gram import whitened
from boxenet.estimators.table import Mask, Matrix, row_blocks

# The error that interpolation may leave in a held-out residual, as a share of it.
_ERROR = 1e-6
# A column that those before it leave less than this share of needs a factor with pivots.
_INDEPENDENT = 1e-8
# Gathering and squaring an entry of B takes as long as this many multiplications in BLAS.
_PER_ENTRY = 100
# The corrections may take this many times the memory of the Gram matrix.
_MOST_CORRECTIONS = 20
# Enough steps of the power method to bring out an eigenvalue twice the others among 10,000.
_POWERS = 10


def nested_leverages(
    B: Matrix, gram: Floats, weights: Floats, members: Mask, l2s: Floats, copies: Floats
) -> Floats | None:
    """A row of leverages for each row of `members`, or None where one fit at a time is better.

    `weights` is the diagonal of D, and `copies` the observations that each row of B stands for.
    """
    (points, width), m = members.shape, B.shape[0]
    prefixes = np.logical_or.accumulate(members[:, ::-1], axis=1)[:, ::-1]
    departed, sizes = prefixes & ~members, members.sum(axis=1)
    node_cost = width * (width + 2 * points + _PER_ENTRY)
    budget = sizes @ (sizes + _PER_ENTRY) - (2 * width + _PER_ENTRY) * departed.sum()
    if budget <= 2 * node_cost or departed.sum() > _MOST_CORRECTIONS * width:
        return None
    weakest = _factor(gram, l2s.min() * weights)
    if not (weakest.diagonal() ** 2 > _INDEPENDENT * gram.diagonal()).all():
        return None
    nodes, shares = _interpolation(B, _inverted(weakest), weights, l2s, copies)
    if budget <= len(nodes) * node_cost:
        return None

    require_memory(8 * (m * points + width * (width * len(nodes) + departed.sum())), "cv='alo'")
    inverses = [_inverted(_factor(gram, l2 * weights)) for l2 in nodes]
    sums = [prefixes * share[:, None] for share in shares.T]
    directions, owners = _departures(gram, weights, prefixes, departed, l2s)
    leverages = np.empty((points, m))
    for rows in row_blocks(m, width):
        block = B[rows]
        total = owners @ np.square(directions.T @ block.T)
        for inverse, weighted in zip(inverses, sums, strict=True):
            white = whitened(block, inverse)
            total += weighted @ np.square(white, out=white).T
        leverages[:, rows] = total
    return leverages


def _factor(gram: Floats, ridge: Floats) -> Floats:
    """The upper Cholesky factor of gram + diag(ridge), or zeros if there is none."""
    shifted = gram.copy()
    shifted.flat[:: len(gram) + 1] += ridge
    lower, failed = lapack.dpotrf(shifted.T, lower=True, overwrite_a=True)
    return np.zeros_like(gram) if failed else lower.T


def _inverted(factor: Floats) -> Floats:
    """The inverse of an upper triangle, which it overwrites."""
    return lapack.dtrtri(factor.T, lower=True, overwrite_c=True)[0].T


def _largest_eigenvalue(inverse: Floats, weights: Floats) -> float:
    """That of WᵀDW by the power method, doubled since the method comes from below."""
    v = np.random.default_rng(0).standard_normal(len(weights))
    for _ in range(_POWERS):
        v = (weights * (inverse @ (v / blas.dnrm2(v)))) @ inverse
    return 2 * blas.dnrm2(v)


def _interpolation(
    B: Matrix, inverse: Floats, weights: Floats, l2s: Floats, copies: Floats
) -> tuple[Floats, Floats]:
    """The values of l2 at which to work, and each one's share in each of `l2s`."""
    least = l2s.min()
    if least == l2s.max() or not weights.any():
        return l2s[:1], np.ones((len(l2s), 1))
    mu = _largest_eigenvalue(inverse, weights)
    t = np.log1p(mu * (l2s - least))
    half = t.max() / 2
    # No fit has higher leverages than all the columns have together at the least ridge.
    highest = max(
        (np.square(whitened(B[rows], inverse)).sum(axis=1) / copies[rows]).max()
        for rows in row_blocks(*B.shape)
    )
    allowed = _ERROR * max(1 - highest, _ERROR)
    count = 1 + int(np.log1p(4 * highest / allowed) / np.arcsinh(np.pi / half))
    x = chebpts1(count)
    shares = chebvander(t / half - 1, count - 1) @ np.linalg.inv(chebvander(x, count - 1))
    return least + np.expm1(half * (x + 1)) / mu, shares


def _departures(
    gram: Floats, weights: Floats, prefixes: Mask, departed: Mask, l2s: Floats
) -> tuple[Floats, Matrix]:
    """Vectors v, and a -1 for each in the row of the fit whose leverages lose (B·v)²."""
    starts = np.append(0, departed.sum(axis=1).cumsum())
    directions = np.zeros((len(gram), starts[-1]))
    for k in np.flatnonzero(departed.any(axis=1)):
        p = np.count_nonzero(prefixes[k])
        factor = _factor(gram[:p, :p], l2s[k] * weights[:p])
        units = np.equal.outer(np.arange(p), np.flatnonzero(departed[k])).astype(float)
        basis = np.linalg.qr(solve_triangular(factor, units, "T", check_finite=False))[0]
        own = slice(starts[k], starts[k + 1])
        directions[:p, own] = solve_triangular(factor, basis, check_finite=False)
    owners = -np.ones(starts[-1]), np.arange(starts[-1]), starts
    return directions, sp.csr_array(owners, shape=(len(l2s), starts[-1]))
