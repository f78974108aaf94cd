"""scikit-learn's and XGBoost's fitted trees, rewritten as a `TreeModel` with the same decisions."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from metabo_r.models.kernels.nodes import LEAF
from metabo_r.models.portable import TreeModel

_NO_CHILD = -1


class LibraryTree(NamedTuple):
    """One value for each node, root first. Children may stand anywhere."""

    left: np.ndarray
    right: np.ndarray
    feature: np.ndarray
    highest_left: np.ndarray  # float32: the largest value that goes left
    value: np.ndarray
    gain: np.ndarray


def scikit_learn_tree(estimator: Any, value: np.ndarray) -> LibraryTree:
    """``value`` is what each node adds to the decision."""
    tree = estimator.tree_
    left, right = tree.children_left, tree.children_right
    rounded = tree.threshold.astype(np.float32)
    highest = np.where(rounded > tree.threshold, np.nextafter(rounded, -np.inf), rounded)
    impurity = tree.impurity * tree.weighted_n_node_samples
    gain = np.maximum(impurity - impurity[left] - impurity[right], 0)
    return LibraryTree(left, right, tree.feature, highest, value, gain)


def xgboost_trees(estimator: Any) -> Iterator[LibraryTree]:
    saved = json.loads(estimator.get_booster().save_raw("json"))
    for tree in saved["learner"]["gradient_booster"]["model"]["trees"]:
        conditions = np.array(tree["split_conditions"], dtype=np.float32)  # at leaves, the values
        yield LibraryTree(
            left=np.array(tree["left_children"]),
            right=np.array(tree["right_children"]),
            feature=np.array(tree["split_indices"]),
            highest_left=np.nextafter(conditions, -np.inf),
            value=conditions.astype(float),
            gain=np.array(tree["loss_changes"], dtype=float),
        )


def tree_model(trees: Iterable[LibraryTree], units: np.ndarray, intercept: float) -> TreeModel:
    """The sum of trees that were fitted to the features divided by ``units``, powers of two."""
    starts, parts = [0], []
    for tree in trees:
        order = [0]
        for node in order:  # grows as it is read, so that siblings end up side by side
            if tree.left[node] != _NO_CHILD:
                order += [tree.left[node], tree.right[node]]
        splits = tree.left[order] != _NO_CHILD
        feature = np.where(splits, tree.feature[order], LEAF)
        parts.append(
            {
                "feature": feature.astype(np.int64),
                "threshold": np.where(
                    splits, _last_rounding_to(tree.highest_left[order]) * units[feature], 0.0
                ),
                "left": np.where(splits, starts[-1] + 2 * np.cumsum(splits) - 1, 0),
                "value": np.where(splits, 0.0, tree.value[order]),
                "gain": np.where(splits, tree.gain[order], 0.0),
            }
        )
        starts.append(starts[-1] + len(order))
    nodes = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return TreeModel(starts=np.array(starts), **nodes, intercept=float(intercept))


def _last_rounding_to(single: np.ndarray) -> np.ndarray:
    """The largest double that rounds to each float32, as the libraries round what they predict."""
    halfway = (single.astype(float) + np.nextafter(single, np.inf)) / 2
    return np.where(halfway.astype(np.float32) > single, np.nextafter(halfway, -np.inf), halfway)
