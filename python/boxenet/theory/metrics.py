"""Theorems 1 and 2, and the symbol error: what the estimate is worth at a given saddle point."""

from typing import NamedTuple

import numpy as np

from boxenet._native import theory as core
from boxenet.model.priors import Prior
from boxenet.theory.elementwise import Values, divide, where
from boxenet.theory.settings import Setting

_ZERO = core.Measure(np.ones(1), np.zeros(1), np.zeros(1), None)
# The core divides by τ, so exact recovery is computed with this much noise and no penalty.
_FAINT = 1e-140


class Rate(NamedTuple):
    """A probability and its complement, each accurate when it is tiny."""

    right: Values
    wrong: Values


class JointLaw:
    """The law of (X0, X̂) at the saddle points (τ, b) of some settings. NaN where τ is."""

    def __init__(self, prior: Prior, setting: Setting, tau: Values, b: Values) -> None:
        self._prior = prior
        self._exact = tau == 0
        self._regular = tau > 0 if type(tau) is float else bool((tau > 0).all())
        self._channel = (tau, b, *setting[2:])
        if not self._regular:
            self._mask = where(tau > 0, 1.0, where(self._exact, 0.0, np.nan))
            eps2, l1, l2, lower, upper = setting[2:]
            tau, b, kept = where(tau > 0, tau, _FAINT), where(tau > 0, b, 1.0), tau > 0
            self._channel = (tau, b, eps2, l1 * kept, l2 * kept, lower, upper)

    def mse(self) -> Values:
        return self._error(self._prior.measures.whole.squared_error(*self._channel)[0])

    def symbol_error(self) -> Values:
        return self._error(self._prior.symbol_measure.symbol_error(*self._channel)[0])

    def on_support(self, threshold: Values) -> Rate:
        """P(|X̂| ≥ threshold | X0 ≠ 0)."""
        if not self._regular:  # Faint noise must not push a value equal to the threshold below it.
            threshold = threshold * (1 - 1e-15 * self._exact)
        missed, found = self._prior.measures.nonzero.within_open(*self._channel, threshold)
        total = found + missed if self._regular else found + missed + 0 * self._mask
        return Rate(divide(found, total), divide(missed, total))

    def off_support(self, threshold: Values) -> Rate:
        """P(|X̂| ≤ threshold | X0 = 0)."""
        quiet, raised = _ZERO.within_closed(*self._channel, threshold)
        if not self._regular:
            quiet = where(self._exact, 1.0, quiet * self._mask)
        return Rate(quiet, self._error(raised))

    def _error(self, value: Values) -> Values:
        return value if self._regular else value * self._mask
