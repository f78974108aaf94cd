"""Bags and boosts trees and rule lists. Each kernel fills ``nodes`` and returns its tree count.

``signs`` is 1 for the positive class and -1 for the other. ``targets`` are those or numbers.
"""

import numpy as np

from metabo_r.core.compiling import inlined, kernel
from metabo_r.core.draws import draw_bootstrap, shuffle_front
from metabo_r.models.kernels.nodes import Nodes, sum_of_leaves, write_leaf
from metabo_r.models.kernels.scm import Covering, grow_rules
from metabo_r.models.kernels.tree import Growth, Workspace, grow_tree

_LEAST_WEIGHT = np.finfo(np.float64).eps
_AS_VOTE, _AS_IS = np.True_, np.False_  # plain literals would each compile their own copy


@kernel
def _finish(nodes: Nodes, tree: int, end: int, weight: float, as_vote: np.bool_) -> None:
    """Close a tree and weight it. A voter's leaves count as ±1, and its gains add up to 1."""
    nodes.starts[tree + 1] = end
    total_gain = 0.0
    for node in range(nodes.starts[tree], end):
        total_gain += nodes.gain[node]
    for node in range(nodes.starts[tree], end):
        if as_vote:
            nodes.value[node] = 1.0 if nodes.value[node] > 0 else -1.0
            nodes.gain[node] /= max(total_gain, _LEAST_WEIGHT)
        nodes.value[node] *= weight
        nodes.gain[node] *= weight


@inlined
def _fitted(work: Workspace, nodes: Nodes, tree: int) -> np.ndarray:
    bounds = nodes.starts[tree : tree + 2]
    return sum_of_leaves(
        work.values, bounds, nodes.feature, nodes.threshold, nodes.left, nodes.value
    )


@kernel
def _subsample(
    work: Workspace, rows: np.ndarray, count: int, weights: np.ndarray, drawn: np.ndarray
) -> None:
    """Set ``drawn`` to the weights of ``count`` rows taken without replacement, 0 elsewhere."""
    if count < len(rows):
        shuffle_front(rows, len(rows), count, work.state)
    for place in range(len(rows)):
        drawn[rows[place]] = weights[rows[place]] * (place < count)


@kernel
def bag_trees(
    work: Workspace,
    growth: Growth,
    targets: np.ndarray,
    weights: np.ndarray,
    subject: np.ndarray,
    pooled_subjects: np.ndarray,
    pools: np.ndarray,  # a bootstrap plan; with no pools, every row is used once
    nodes: Nodes,
) -> int:
    trees, n = len(nodes.starts) - 1, len(targets)
    g, h, times_drawn = np.empty(n), np.empty(n), np.empty(len(pooled_subjects), dtype=np.int64)
    for tree in range(trees):
        if work.stop[0]:
            return tree
        draw_bootstrap(pooled_subjects, pools, work.state, times_drawn)
        for row in range(n):
            h[row] = weights[row] * (times_drawn[subject[row]] if len(pools) else 1)
            g[row] = h[row] * targets[row]
        end = grow_tree(work, growth, g, h, h, nodes, nodes.starts[tree])
        _finish(nodes, tree, end, 1 / trees, _AS_IS)
    return trees


@kernel
def bag_rules(
    work: Workspace,
    covering: Covering,
    signs: np.ndarray,
    weights: np.ndarray,
    row_count: int,
    feature_count: int,
    nodes: Nodes,
) -> int:
    members, (p, n) = len(nodes.starts) - 1, work.values.shape
    rows, drawn = np.arange(n), np.empty(n)
    chosen, features = np.zeros(p, dtype=np.bool_), np.empty(feature_count, dtype=np.int64)
    for member in range(members):
        if work.stop[0]:
            return member
        _subsample(work, rows, row_count, weights, drawn)
        shuffle_front(work.features, p, feature_count, work.state)
        for place in range(feature_count):
            chosen[work.features[place]] = True
        place = 0
        for feature in range(p):  # in column order, which settles ties
            if chosen[feature]:
                features[place], chosen[feature] = feature, False
                place += 1
        balance, root = 0.0, nodes.starts[member]
        for place in range(row_count):
            balance += signs[rows[place]]
        if abs(balance) == row_count:
            write_leaf(nodes, root, balance)
            end = root + 1
        else:
            end = grow_rules(work, covering, features, signs, drawn, nodes, root)
        _finish(nodes, member, end, 1.0, _AS_VOTE)
    return members


@kernel
def boost_votes(
    work: Workspace,
    growth: Growth,
    covering: Covering,  # with no rules, the voters are trees
    signs: np.ndarray,
    weights: np.ndarray,
    rate: float,
    nodes: Nodes,
) -> int:
    """AdaBoost, as SAMME defines it for two classes."""
    rounds, n = len(nodes.starts) - 1, len(signs)
    g, h, total = np.empty(n), weights.copy(), weights.sum()
    features = np.arange(len(work.values))
    for tree in range(rounds):
        if work.stop[0]:
            return tree
        for row in range(n):
            h[row] = max(h[row] / total, _LEAST_WEIGHT)
            g[row] = h[row] * signs[row]
        if covering.rules:
            end = grow_rules(work, covering, features, signs, h, nodes, nodes.starts[tree])
        else:
            end = grow_tree(work, growth, g, h, h, nodes, nodes.starts[tree])
        _finish(nodes, tree, end, 1.0, _AS_VOTE)
        votes, error = _fitted(work, nodes, tree), 0.0
        for row in range(n):
            error += h[row] * (votes[row] != signs[row])
        if error == 0:
            return tree + 1
        if error >= 0.5 - 1e-12:
            return tree
        say, total = rate * np.log((1 - error) / error), 0.0
        _finish(nodes, tree, end, say, _AS_VOTE)
        raised = np.exp(say)
        for row in range(n):
            h[row] *= raised if votes[row] != signs[row] else 1.0
            total += h[row]
    return rounds


@kernel
def boost_gradients(
    work: Workspace,
    growth: Growth,
    targets: np.ndarray,
    squared: bool,  # half the squared error; otherwise the log loss
    weights: np.ndarray,
    start: float,
    rate: float,
    row_count: int,
    nodes: Nodes,
) -> int:
    """With a ridge, splits weigh rows by their curvature, as in XGBoost."""
    rounds, n = len(nodes.starts) - 1, len(targets)
    g, drawn, curvature, rows = np.empty(n), np.empty(n), np.empty(n), np.arange(n)
    fitted = np.full(n, start)
    for tree in range(rounds):
        if work.stop[0]:
            return tree
        _subsample(work, rows, row_count, weights, drawn)
        for row in range(n):
            if squared:
                g[row], curvature[row] = drawn[row] * (targets[row] - fitted[row]), drawn[row]
            else:
                probability = 1 / (1 + np.exp(-fitted[row]))
                g[row] = drawn[row] * ((targets[row] > 0) - probability)
                curvature[row] = drawn[row] * probability * (1 - probability)
            if growth.ridge:
                curvature[row] = max(curvature[row], 1e-16)
        h = curvature if growth.ridge else drawn
        end = grow_tree(work, growth, g, h, curvature, nodes, nodes.starts[tree])
        _finish(nodes, tree, end, rate, _AS_IS)
        steps = _fitted(work, nodes, tree)
        for row in range(n):
            fitted[row] += steps[row]
    return rounds
