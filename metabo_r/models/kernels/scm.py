"""Learns one Set Covering Machine on features that were sorted beforehand."""

from typing import NamedTuple

import numpy as np

from metabo_r.core.compiling import inlined, kernel
from metabo_r.models.kernels.nodes import Nodes, write_leaf, write_split
from metabo_r.models.kernels.tree import Workspace

_ROUNDING = 1e-11  # utilities this close, relative to the weight in play, are tied


class Covering(NamedTuple):
    rules: int
    penalty: float  # the cost of rejecting a positive, where rejecting a negative gains 1
    positive: float  # the sign that the conjunction accepts: 1, or -1 for a disjunction


@inlined
def _utility_bound(order: np.ndarray, feature: int, utility: np.ndarray, total: float) -> float:
    """The best utility of any rule on the feature if no values were tied.

    It works from both ends, since one running sum keeps the processor waiting on each addition.
    """
    column, last = np.uint64(feature), np.uint64(order.shape[1] - 1)
    front = least_front = most_front = back = least_back = most_back = 0.0
    for place in range(np.uint64((order.shape[1] + 1) // 2)):
        front += utility[order[column, place]]
        back += utility[order[column, last - place]]
        least_front, most_front = min(least_front, front), max(most_front, front)
        least_back, most_back = min(least_back, back), max(most_back, back)
    return max(most_front, most_back, total - min(least_front, least_back))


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
    node, free, rules = root, root + 1, 0
    # A feature's utility can rise only by what the positives that leave play had cost it. So its
    # bound carries over from rule to rule, and most features need no second look.
    bounds, relief = np.full(len(features), np.inf), 0.0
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
        for index, feature in enumerate(features):
            bounds[index] += relief
            if bounds[index] >= best - tied:
                bounds[index] = _utility_bound(order, feature, utility, all_utility) + tied
            if bounds[index] < best - tied:
                continue
            low_utility, low_net, seen = 0.0, 0.0, False
            for place in range(n):
                row = order[np.uint64(feature), place]
                low_utility += utility[row]
                low_net += net[row]
                seen |= net[row] != 0
                if max(low_utility, all_utility - low_utility) < best - tied:
                    continue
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
        rejected, relief = 0, 0.0
        for row in range(n):
            if net[row] != 0 and (values[best_feature, row] > threshold) != keeps_high:
                relief += max(-utility[row], 0.0)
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
