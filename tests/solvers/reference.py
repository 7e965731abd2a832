"""An independent solver, and random problems of the kinds that are hard to solve."""

from dataclasses import dataclass

import clarabel
import numpy as np
import pytest
import scipy.sparse as sp

DESIGNS = {
    "gaussian": lambda rng, A: A,
    "collinear": lambda rng, A: A.cumsum(axis=1),
    "positive": lambda rng, A: abs(A) + 2,
    "repeats": lambda rng, A: A[:, rng.integers(A.shape[1], size=A.shape[1])] * (A[0] > -1),
    "factors": lambda rng, A: (
        A[:, :3] @ rng.standard_normal(A[:, :3].shape[1:] + A.shape[1:]) + A / 20
    ),
    "sparse": lambda rng, A: A * (rng.random(A.shape) < 0.1),
    "mixed units": lambda rng, A: A * 10 ** rng.uniform(-2, 2, A.shape[1]),
}
BOXES = [(-np.inf, np.inf), (0, np.inf), (0, 1), (-0.3, 0.3), (0.1, 0.8), "mixed"]


@dataclass
class Problem:
    A: np.ndarray
    y: np.ndarray
    keywords: dict

    def terms(self):
        n, get = self.A.shape[1], self.keywords.get
        return (
            np.full(n, get("l1", 0.0) * np.asarray(get("l1_weights", 1.0))),
            np.full(n, get("l2", 0.0) * np.asarray(get("l2_weights", 1.0))),
            np.full(n, get("lower", -np.inf), float),
            np.full(n, get("upper", np.inf), float),
        )

    def objective(self, x):
        l1, l2, _, _ = self.terms()
        return np.sum((self.y - self.A @ x) ** 2) + l1 @ abs(x) + l2 @ x**2

    def floor(self):
        """The least denominator of the gap, as the manual defines it."""
        (_, _, lower, upper), squares = self.terms(), np.sum(self.A**2, axis=0)
        forced = [self.y @ self.y, squares @ np.clip(0, lower, upper) ** 2]
        if self.keywords.get("total") and squares.any():
            forced.append(self.keywords["total"] ** 2 / np.sum(1 / squares[squares > 0]))
        return max(1e-6 * max(forced), 1e-12)

    def minimiser(self):
        """By Clarabel's interior-point method, over (x, t, r) with t ≥ |x| and r = y - Ax."""
        (m, n), (l1, l2, lower, upper) = self.A.shape, self.terms()
        x, t, r = (
            sp.eye(2 * n + m, format="csr")[a:b] for a, b in [(0, n), (n, 2 * n), (2 * n, None)]
        )
        equal = [(sp.csr_matrix(self.A) @ x + r, self.y)]
        if self.keywords.get("total") is not None:
            equal.append((sp.csr_matrix(x.sum(axis=0)), [self.keywords["total"]]))
        above, below, weighted = np.isfinite(upper), np.isfinite(lower), l1 > 0
        equal.append((t[~weighted], np.zeros(n - weighted.sum())))
        less = [((sign * x - t)[weighted], np.zeros(weighted.sum())) for sign in (1, -1)]
        less += [(x[above], upper[above]), (-x[below], -lower[below])]
        settings = clarabel.DefaultSettings()
        settings.verbose = False
        settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = 1e-12
        rows, sides = zip(*equal, *less, strict=True)
        sizes = [sum(len(side) for _, side in part) for part in (equal, less)]
        answer = clarabel.DefaultSolver(
            sp.diags(np.r_[2 * l2, np.zeros(n), np.full(m, 2.0)], format="csc"),
            np.r_[np.zeros(n), l1, np.zeros(m)],
            sp.vstack(rows, format="csc"),
            np.concatenate(sides),
            [clarabel.ZeroConeT(sizes[0]), clarabel.NonnegativeConeT(sizes[1])],
            settings,
        ).solve()
        return np.clip(answer.x[:n], lower, upper)

    def check(self, solution, least=None):
        """The answer is feasible, certified, reported truly, and as good as the reference's."""
        x, (_, _, lower, upper) = solution.x, self.terms()
        least = self.objective(self.minimiser()) if least is None else least
        scale = max(least, self.floor())
        assert solution.converged
        assert np.all((lower <= x) & (x <= upper))
        assert abs(solution.objective - self.objective(x)) <= 1e-9 * scale
        # The reference is sometimes the less accurate one, and no feasible point is too good.
        assert self.objective(x) - least <= 1.1e-8 * scale
        if self.keywords.get("total") is not None:
            assert abs(x.sum() - self.keywords["total"]) <= 1e-13 * (1 + abs(x).sum())

    def optimality_error(self, x):
        """How far one exact coordinate step would move the fit, relative to |y|."""
        l1, l2, lower, upper = self.terms()
        squares = np.sum(self.A**2, axis=0)
        pull = self.A.T @ (self.y - self.A @ x) + squares * x
        best = np.clip(
            np.sign(pull) * np.maximum(abs(pull) - l1 / 2, 0) / (squares + l2), lower, upper
        )
        return np.max(abs(best - x) * np.sqrt(squares)) / np.linalg.norm(self.y)


def duality_gap(A, y, x, l1, l2, lower, upper):
    """F(x) less the dual's value at the residual, scaled to be feasible, over F(x)."""
    r = y - A @ x
    v = 2 * (A.T @ r)
    s = min(1, l1 / abs(v).max()) if l2 == 0 and upper == np.inf else 1
    beyond = np.sign(v) * np.maximum(abs(s * v) - l1, 0)
    z = np.clip(beyond / max(2 * l2, 1e-200), lower, upper) * (l2 > 0 or upper < np.inf)
    primal = r @ r + l1 * abs(x).sum() + l2 * x @ x
    dual = 2 * s * (r @ y) - s * s * (r @ r) - np.sum(s * v * z - l1 * abs(z) - l2 * z * z)
    return 1 - dual / primal, primal


def check_gap(A, y, solution, tol=1e-8, **terms):
    gap, objective = duality_gap(A, y, solution.x, **terms)
    assert solution.converged and solution.gap <= tol
    assert gap <= solution.gap + 1e-11
    assert solution.objective == pytest.approx(objective, rel=1e-10)


def split_and_reversed(A):
    """The same matrix, with each entry stored as two halves and each column's rows falling."""
    A = sp.csc_array(A)
    column = np.repeat(np.arange(A.shape[1]), np.diff(A.indptr))
    order = np.repeat(np.lexsort((-A.indices, column)), 2)
    return sp.csc_array((A.data[order] / 2, A.indices[order], 2 * A.indptr), A.shape)


def random_problem(seed, shape=None, design=None):
    rng = np.random.default_rng(seed)
    m, n = shape or rng.integers(1, 70, size=2)
    A = DESIGNS[design or rng.choice(list(DESIGNS))](rng, rng.standard_normal((m, n)))
    signal = rng.random(n) * (rng.random(n) < rng.random())
    y = A @ signal + rng.choice([0.01, 1]) * rng.standard_normal(m)
    box = BOXES[rng.integers(len(BOXES))]
    if box == "mixed":
        lower = rng.choice([-np.inf, -1, 0, 0.2], n)
        box = lower, np.maximum(lower, rng.choice([np.inf, 1, 0, -0.2], n))
    keywords = {
        "l1": rng.choice([0, 2, 2]) * abs(A.T @ y).max() * 10 ** rng.uniform(-4, 0),
        "l2": rng.choice([0, 1]) * 10 ** rng.uniform(-4, 1),
        "lower": box[0],
        "upper": box[1],
    }
    if rng.random() < 0.4:
        keywords.update(
            l1_weights=rng.choice([0, 1, 1, 2.5], n), l2_weights=rng.choice([0, 1, 3], n)
        )
    if rng.random() < 0.3:
        keywords["total"] = np.clip(signal, *box).sum()
    return Problem(A, y, keywords)


def regression(m, n, k, seed=0, correlation=0.0):
    """(A, y) with k coefficients of ±1, and the l1 at which the answer becomes 0."""
    rng = np.random.default_rng(seed)
    A = rng.standard_normal((m, n))
    for j in range(1, n if correlation else 0):
        A[:, j] = correlation * A[:, j - 1] + np.sqrt(1 - correlation**2) * A[:, j]
    y = A[:, rng.permutation(n)[:k]] @ rng.choice([-1.0, 1.0], k) + rng.standard_normal(m)
    return A, y, 2 * abs(A.T @ y).max()
