"""Extremely randomised regression trees (Geurts et al. 2006). On a class indicator, their
squared error is the Gini impurity.
"""

import numpy as np

from metabo_r.core.compiling import inlined, kernel, vectorised
from metabo_r.core.draws import random_below
from metabo_r.models.kernels.nodes import LEAF, Nodes, write_leaf, write_split

_STEPS = 2**20  # places that a cut can take between a node's lowest and highest value
_SMALLEST_SPLIT = 4
_ABOUT_MOST_LEAVES = 100  # bounds the size of a stored forest


@kernel
def grow_extra_trees(
    columns: np.ndarray,  # (features, rows)
    target: np.ndarray,
    weights: np.ndarray,
    offered: np.ndarray,  # the features to draw from; one that repeats is drawn more often
    candidates: int,
    state: np.ndarray,
    nodes: Nodes,
) -> None:
    """Fill ``nodes`` with trees.

    A pure leaf is blind to weights, so a row lighter than the typical one is in fewer trees.
    """
    typical = np.sum(weights**2) / weights.sum()
    chances, weights = weights / typical, np.maximum(weights, typical)
    everyone = np.empty(len(target), dtype=np.int64)
    for tree in range(len(nodes.starts) - 1):
        size = 0
        for row in range(len(target)):
            everyone[size] = row
            size += random_below(state, _STEPS) + 0.5 < chances[row] * _STEPS
        rows, root = everyone[:size], nodes.starts[tree]
        smallest_split = max(_SMALLEST_SPLIT, size // _ABOUT_MOST_LEAVES)
        waiting, free = [(root, 0, len(rows))], root + 1
        while waiting:
            node, first, end = waiting.pop()
            here = rows[first:end]
            tried = candidates if len(here) >= smallest_split else 0
            mean, feature, cut, gain = _best_cut(
                columns, target, weights, here, offered, tried, state
            )
            if feature == LEAF:
                write_leaf(nodes, node, mean)
                continue
            middle = first + _partition(here, columns[feature], cut)
            write_split(nodes, node, feature, cut, free, gain)
            waiting.append((free, first, middle))
            waiting.append((free + 1, middle, end))
            free += 2
        nodes.starts[tree + 1] = free


@vectorised
def _best_cut(
    columns: np.ndarray,
    target: np.ndarray,
    weights: np.ndarray,
    rows: np.ndarray,
    offered: np.ndarray,
    candidates: int,
    state: np.ndarray,
) -> tuple[float, int, float, float]:
    """The node's mean, then the feature, place and gain of the best of some random cuts."""
    weight, pull = weights[rows], target[rows]
    total = weight.sum()
    mean = (weight * pull).sum() / total
    best_feature, best_cut, best_gain = LEAF, 0.0, 0.0
    if pull.min() == pull.max():
        return mean, best_feature, best_cut, best_gain
    pull, values = weight * (pull - mean), np.empty(len(rows))
    for _ in range(candidates):
        feature = offered[random_below(state, len(offered))]
        column, lowest, highest = columns[feature], np.inf, -np.inf
        for place in range(len(rows)):
            value = values[place] = column[np.uint64(rows[place])]
            lowest, highest = min(lowest, value), max(highest, value)
        cut = lowest + (highest - lowest) * (random_below(state, _STEPS) + 0.5) / _STEPS
        if not cut < highest:
            continue
        left_weight = left_pull = 0.0
        for place in range(len(rows)):
            left = values[place] <= cut
            left_weight += left * weight[place]
            left_pull += left * pull[place]
        gain = left_pull**2 * total / (left_weight * (total - left_weight))
        if gain > best_gain * (1 + 1e-9):  # rounding must not settle a tie
            best_feature, best_cut, best_gain = feature, cut, gain
    return mean, best_feature, best_cut, best_gain


@inlined
def _partition(rows: np.ndarray, column: np.ndarray, cut: float) -> int:
    """Move the rows at or under the cut to the front, and count them."""
    count = 0
    for place in range(len(rows)):
        row = rows[place]
        rows[place], rows[count] = rows[count], row
        count += column[row] <= cut
    return count
