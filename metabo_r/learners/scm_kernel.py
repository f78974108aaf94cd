"""Learns one Set Covering Machine on features that were sorted beforehand."""

from typing import NamedTuple

import numpy as np

from metabo_r.compiling import inlined, kernel
from metabo_r.learners.nodes import Nodes, write_leaf, write_split
from metabo_r.learners.tree_kernel import Workspace

_ROUNDING = 1e-11  # utilities this close, relative to the weight in play, are tied


class Covering(NamedTuple):
    rules: int
    penalty: float  # the cost of rejecting a positive, where rejecting a negative gains 1
    positive: float  # the sign that the conjunction accepts: 1, or -1 for a disjunction


@inlined
def _utility_bounds(
    order: np.ndarray, features: np.ndarray, utility: np.ndarray, total: float, bounds: np.ndarray
) -> None:
    """Per feature, the best utility of any rule if no values were tied. Most need no closer look.

    Features go in twos, since one running sum alone keeps the processor waiting on each addition.
    """
    for first in range(0, len(features), 2):
        second = min(first + 1, len(features) - 1)
        a, b = np.uint64(features[first]), np.uint64(features[second])
        sum_a = low_a = high_a = sum_b = low_b = high_b = 0.0
        for place in range(np.uint64(order.shape[1])):
            sum_a += utility[order[a, place]]
            sum_b += utility[order[b, place]]
            low_a, high_a = min(low_a, sum_a), max(high_a, sum_a)
            low_b, high_b = min(low_b, sum_b), max(high_b, sum_b)
        bounds[first], bounds[second] = max(high_a, total - low_a), max(high_b, total - low_b)


@kernel
def grow_rules(
    work: Workspace,
    covering: Covering,
    features: np.ndarray,
    signs: np.ndarray,
    weights: np.ndarray,
    nodes: Nodes,
    root: int,
) -> int:
    """Write a rule list on ``features`` and the rows with weight, and return where it ends.

    Its leaves are ±1. Ties in utility go to the rule that rejects the most negatives net of
    positives, then the first feature, the lowest threshold, and ``>`` before ``<=``.
    """
    values, order, n = work.values, work.lists[0], len(signs)
    utility, net = np.empty(n), np.empty(n)  # of rejecting each row; 0 once it is out of play
    for row in range(n):
        net[row] = -covering.positive * signs[row] * weights[row]
        utility[row] = net[row] * (covering.penalty if net[row] < 0 else 1.0)
    node, free, rules, bounds = root, root + 1, 0, np.empty(len(features))
    while rules < covering.rules:
        all_utility, all_net, in_play, negatives = 0.0, 0.0, 0.0, 0
        for row in range(n):
            all_utility += utility[row]
            all_net += net[row]
            in_play += abs(net[row])
            negatives += net[row] > 0
        if not negatives:
            break
        tied = _ROUNDING * in_play
        best, best_net, best_feature, threshold, keeps_high = -np.inf, 0.0, -1, 0.0, False
        _utility_bounds(order, features, utility, all_utility, bounds)
        for index, feature in enumerate(features):
            if bounds[index] < best - tied:
                continue
            low_utility, low_net, seen = 0.0, 0.0, False
            for place in range(n):
                row = order[feature, place]
                low_utility += utility[row]
                low_net += net[row]
                seen |= net[row] != 0
                value = values[feature, row]
                if not seen or (
                    place + 1 < n and values[feature, order[feature, place + 1]] == value
                ):
                    continue
                seen = False
                for high in (True, False):
                    gain = low_utility if high else all_utility - low_utility
                    gain_net = low_net if high else all_net - low_net
                    if gain > best + tied or (gain >= best - tied and gain_net > best_net + tied):
                        best, best_net, best_feature = gain, gain_net, feature
                        threshold, keeps_high = value, high
        rejected = 0
        for row in range(n):
            if net[row] != 0 and (values[best_feature, row] > threshold) != keeps_high:
                utility[row], net[row] = 0.0, 0.0
                rejected += 1
        if not rejected:
            break
        write_split(nodes, node, best_feature, threshold, free, 1.0)
        write_leaf(nodes, free + 1 - keeps_high, -covering.positive)
        node, free, rules = free + keeps_high, free + 2, rules + 1
    write_leaf(nodes, node, covering.positive)
    for written in range(root, free):
        nodes.gain[written] /= max(rules, 1)
    return free
