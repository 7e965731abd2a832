"""A metric as a function of the penalties, and where to look for its least value."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from boxenet._checks import Floats, choice
from boxenet.model.grid import nonnegative
from boxenet.model.priors import Prior
from boxenet.theory.elementwise import Values, take
from boxenet.theory.metrics import JointLaw
from boxenet.theory.saddle import saddle_point
from boxenet.theory.search import Indices, Trials, minimise
from boxenet.theory.settings import Setting

METRICS = ("mse", "support", "symbol_error")
# Problems searched together: enough to hide NumPy's overhead, and few enough for the cache.
_CHUNK = 64
# A solver's certificate resolves a penalty this faint beside the squared error, but not much less.
_FAINTEST = 1e-9
# What raising the penalties to that level may add to the loss, as a share of it.
_HARMLESS = 1e-7
# Without noise, an mse below this share of ρ counts as none. `_FAINTEST` stays within it.
_RECOVERED = 1e-14


def penalties(l1: ArrayLike | None, l2: ArrayLike | None) -> dict[str, Values]:
    """The fixed penalties, with 0 in place of one that is searched."""
    given = {"l1": l1, "l2": l2}
    return {name: nonnegative(name, 0 if value is None else value) for name, value in given.items()}


@dataclass(frozen=True)
class Goal:
    """What to minimise, and over which penalties."""

    prior: Prior
    metric: str
    search_l1: bool
    search_l2: bool

    def __post_init__(self) -> None:
        choice("metric", self.metric, METRICS)
        if self.metric == "symbol_error" and self.prior.symbols is None:
            raise ValueError(f"metric 'symbol_error' needs a discrete prior, not {self.prior!r}")
        if self.metric == "support" and not 0 < self.prior.kappa < 1:
            raise ValueError(
                f"metric 'support' needs a prior with both zeros and non-zeros, not {self.prior!r}"
            )

    @np.errstate(all="ignore")
    def search(
        self, setting: Setting, size: int, omega: Values = 0.5, threshold: Values = 0.0
    ) -> Floats:
        """The best penalties for each setting, (size, 2)."""
        found = np.empty((size, 2))
        for first in range(0, size, _CHUNK):
            chunk = slice(first, first + _CHUNK)
            numbers = take((*setting, omega, threshold), chunk)
            grids = self._grids(Setting(*numbers[:-2]), len(found[chunk]))
            best = minimise(partial(self._evaluate, numbers), *grids)
            found[chunk] = self._resolvable(numbers, best)
        return found

    def _resolvable(self, numbers: tuple[Values, ...], best: Floats) -> Floats:
        """Raise faint penalties where the loss has levelled off.

        They then only choose among exact fits, which a solver does only if it can see them.
        """
        strength = (best[:, 0] / self._amplitude + best[:, 1]) / numbers[0]
        movable = ((best == 0) | [self.search_l1, self.search_l2]).all(axis=1)
        which = np.flatnonzero(movable & (strength > 0) & (strength < _FAINTEST))
        if which.size:
            raised = best[which] * (_FAINTEST / strength[which, None])
            _, loss, *_ = self._evaluate(numbers, which, np.stack([best[which], raised], 1), None)
            level = loss[:, 1] <= loss[:, 0] + _HARMLESS
            best[which[level]] = raised[level]
        return best

    @property
    def _amplitude(self) -> float:
        """The typical size of a non-zero entry."""
        return math.sqrt(self.prior.power / self.prior.kappa) if self.prior.power else 1.0

    def _grids(self, setting: Setting, size: int) -> tuple[Floats, Floats]:
        """From penalties too small to matter up to those that leave no entry free."""
        delta, noise, _, l1, l2, lower, upper = (np.full(size, value)[:, None] for value in setting)
        power, rest = self.prior.power or 1.0, abs(np.clip(0, lower, upper))
        amplitude = self._amplitude + rest
        loud = np.sqrt((noise + power + rest**2) / delta)
        quiet = np.maximum(np.sqrt(noise / delta), 1e-6 * loud)
        if self.search_l1:
            # X̂ is 0 below |W| = l1/2b, and b ≤ δ. A dip just before that plateau can be narrow.
            rising = _geometric(1e-3 * quiet, 8 * loud + 3 * amplitude, 26)
            cuts = np.hstack([0 * loud, rising, loud * np.arange(1, 7.5, 0.75)])
            l1 = 2 * delta * np.sort(cuts, axis=1)
        if self.search_l2:
            least = 1e-2 * np.minimum(quiet**2 / power, np.minimum(quiet / amplitude, 1))
            l2 = delta * np.hstack([0 * loud, _geometric(least, 1e3 * (1 + loud**2 / power), 17)])
        return l1, l2

    def _evaluate(
        self, numbers: tuple[Values, ...], problems: Indices, at: Floats, memo: Floats | None
    ) -> Trials:
        shape = at.shape[:2]
        delta, noise, eps2, _, _, lower, upper, omega, xi = take(numbers, problems.repeat(shape[1]))
        l1, l2 = at.reshape(-1, 2).T.copy()
        setting = Setting(delta, noise, eps2, l1, l2, lower, upper)
        start = None if memo is None else tuple(memo.T.repeat(shape[1], axis=1))
        # The last step squares this tolerance, and `predict` checks the point that wins.
        tau, b = saddle_point(self.prior, setting, l1.size, start, tol=1e-7)
        loss = self._loss(JointLaw(self.prior, setting, tau, b), omega, xi)
        loss = np.log(np.maximum(loss, self.negligible(noise)))
        loss[np.isnan(loss)] = np.inf
        # l1 matters once it moves X̂ by τ, and l2 once it shrinks a typical entry by that much.
        units = np.column_stack([2 * b * tau, b * tau / (tau + self._amplitude)])
        memo = np.column_stack([tau, b])
        return Trials(at, loss.reshape(shape), units.reshape(at.shape), memo.reshape(at.shape))

    def _loss(self, law: JointLaw, omega: Values, threshold: Values) -> Floats:
        if self.metric == "mse":
            return law.mse()
        if self.metric == "symbol_error":
            return law.symbol_error()
        on, off = law.on_support(threshold), law.off_support(threshold)
        return omega * on.wrong + (1 - omega) * off.wrong

    def negligible(self, noise: Values) -> Values:
        """The loss that counts as none. Without noise, the mse may fall with l1 without end."""
        share = _RECOVERED * self.prior.power if self.metric == "mse" else 0.0
        return (noise == 0) * share + 1e-290


def _geometric(first: Floats, last: Floats, count: int) -> Floats:
    return first * (last / first) ** (np.arange(count) / (count - 1))
