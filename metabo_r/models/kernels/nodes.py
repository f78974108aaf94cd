"""The node arrays that trees and rule lists are written to, and the walk down them."""

from typing import NamedTuple

import numpy as np

from metabo_r.core.compiling import Index, inlined, kernel

LEAF = -1


class Nodes(NamedTuple):
    """Room for an ensemble's nodes. The fields are those of `TreeModel`."""

    starts: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    value: np.ndarray
    gain: np.ndarray


def empty_nodes(trees: int, rows: int) -> Nodes:
    room = trees * (2 * rows + 1)
    return Nodes(
        starts=np.zeros(trees + 1, dtype=np.int64),
        feature=np.empty(room, dtype=np.int64),
        threshold=np.empty(room),
        left=np.empty(room, dtype=np.int64),
        value=np.empty(room),
        gain=np.empty(room),
    )


@inlined
def write_leaf(nodes: Nodes, node: int, value: float) -> None:
    nodes.feature[node], nodes.threshold[node], nodes.left[node] = LEAF, 0.0, 0
    nodes.value[node], nodes.gain[node] = value, 0.0


@inlined
def write_split(
    nodes: Nodes, node: int, feature: Index, threshold: float, left: int, gain: float
) -> None:
    nodes.feature[node], nodes.threshold[node], nodes.left[node] = feature, threshold, left
    nodes.value[node], nodes.gain[node] = 0.0, gain


@kernel
def sum_of_leaves(
    values: np.ndarray,  # (features, rows)
    starts: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    left: np.ndarray,
    value: np.ndarray,
) -> np.ndarray:
    """Per row, the sum of its leaf values in the trees that ``starts`` marks out."""
    total = np.zeros(values.shape[1])
    for tree in range(len(starts) - 1):
        for row in range(len(total)):
            node = starts[tree]
            while feature[node] != LEAF:
                node = left[node] + (values[feature[node], row] > threshold[node])
            total[row] += value[node]
    return total
