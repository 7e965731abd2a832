"""Gauss rules for ever larger panels of a prior: the tree that cpp/theory/measure.hpp walks."""

import numpy as np

from boxenet._checks import Floats
from boxenet._machine import require_memory
from boxenet._native import theory as core
from boxenet.model.panels import NODES, WEIGHTS, Panels

_CHILDREN = 4
# A rule's nodes are good to 1e-16 of its width. If its mass sits in less than this share of the
# width, as beside an outlier, that is too coarse.
_LEAST_SPREAD = 1e-3
# The measured peak for each atom, which is mostly the Lanczos bases of the first level.
_ATOM_BYTES = 400


def tree_of_atoms(values: Floats, weights: Floats) -> core.Tree:
    """`values` must be sorted."""
    require_memory(_ATOM_BYTES * values.size, f"integrating over a prior of {values.size} values")
    nodes = _group(values, core.LANES, "edge")
    no_density = np.empty((0, core.LANES))
    return _grow(nodes[:, [0, -1]], nodes, _group(weights, core.LANES, "constant"), no_density)


def tree_of_density(panels: Panels) -> core.Tree:
    ends = np.column_stack([panels.start, panels.end])
    return _grow(ends, panels.nodes, panels.weights, panels.series)


def _grow(ends: Floats, nodes: Floats, weights: Floats, densities: Floats) -> core.Tree:
    levels = [(ends, np.zeros_like(ends), nodes, weights)]
    count = len(ends)
    while len(ends) > 1:
        first = np.arange(count - len(ends), count, _CHILDREN)
        children = np.column_stack([first, np.minimum(first + _CHILDREN, count)]).astype(float)
        grouped = _group(ends.ravel(), 2 * _CHILDREN, "edge")
        ends = np.column_stack([grouped.min(axis=1), grouped.max(axis=1)])
        nodes, weights, spread = _gauss_rules(
            _group(nodes.ravel(), _CHILDREN * core.LANES, "edge"),
            _group(weights.ravel(), _CHILDREN * core.LANES, "constant"),
        )
        ends[spread < _LEAST_SPREAD] = -np.inf, np.inf
        levels.append((ends, children, nodes, weights))
        count += len(ends)
    ends, children, nodes, weights = map(np.concatenate, zip(*levels, strict=True))
    return core.Tree(ends, children, nodes, weights, densities, np.array([NODES, WEIGHTS]))


def _group(items: Floats, size: int, padding: str) -> Floats:
    return np.pad(items, (0, -items.size % size), padding).reshape(-1, size)  # type: ignore[call-overload]


def _gauss_rules(x: Floats, w: Floats) -> tuple[Floats, Floats, Floats]:
    """For each row of atoms, its Gauss rule (by Lanczos), and its deviation over its half width."""
    low, high = x.min(axis=1, keepdims=True), x.max(axis=1, keepdims=True)
    centre, half, mass = (low + high) / 2, (high - low) / 2, w.sum(axis=1, keepdims=True)
    t = (x - centre) / np.where(half > 0, half, 1)
    basis = np.zeros((len(x), core.LANES, x.shape[1]))
    basis[:, 0] = np.sqrt(w / np.where(mass > 0, mass, 1))
    for k in range(1, core.LANES):
        vector = (t * basis[:, k - 1])[:, None]
        for _ in range(2):
            vector = vector - (vector @ basis[:, :k].swapaxes(1, 2)) @ basis[:, :k]
        # With fewer atoms than nodes only rounding is left, and the other nodes get no weight.
        size = np.linalg.norm(vector[:, 0], axis=1, keepdims=True)
        basis[:, k] = vector[:, 0] / np.where(size > 1e-14, size, np.inf)
    jacobi = (basis * t[:, None]) @ basis.swapaxes(1, 2)
    nodes, vectors = np.linalg.eigh(jacobi)
    spread = np.where((half > 0) & (mass > 0), jacobi[:, 1, :1], 1)[:, 0]
    return centre + half * nodes, mass * vectors[:, 0] ** 2, spread
