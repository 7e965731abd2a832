from typing import Any

from boxenet._checks import Floats

# Floats give a tuple of floats. Vectors of one length, among floats, give the rows of an array.
type _Setting = float | Floats

LANES: int

class Tree:
    """A row per panel, with the leaves first and the root last: see cpp/theory/measure.hpp."""

    def __init__(
        self,
        ends: Floats,
        children: Floats,
        nodes: Floats,
        weights: Floats,
        densities: Floats,
        legendre: Floats,
        /,
    ) -> None: ...

class Measure:
    """Expectations over X0 and the noise: cpp/theory/integrands.hpp lists the outputs of each.

    A `channel` is τ, b, ε², l1, l2, lower and upper.
    """

    def __init__(
        self, weights: Floats, means: Floats, variances: Floats, tree: Tree | None, /
    ) -> None: ...
    def balance(self, *channel: _Setting) -> Any: ...
    def squared_error(self, *channel: _Setting) -> Any: ...
    def shrink_and_envelope(self, *channel: _Setting) -> Any: ...
    def within_closed(self, *channel_and_threshold: _Setting) -> Any: ...
    def within_open(self, *channel_and_threshold: _Setting) -> Any: ...
    def symbol_error(self, *channel: _Setting) -> Any: ...
    def posterior(self, w: _Setting, tau: _Setting, centre: _Setting, /) -> Any: ...
