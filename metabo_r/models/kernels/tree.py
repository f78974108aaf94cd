"""Grows one tree on features that were sorted beforehand.

Each row has a target ``g`` and a mass ``h``, and a split maximises the sum over its two sides of
G² / (H + ridge). With g = ±weight and h = weight that is the Gini criterion; with residuals it is
least squares; with gradients, Hessians and a ridge it is XGBoost's gain.
"""

from typing import NamedTuple

import numpy as np

from metabo_r.core.compiling import Index, inlined, kernel
from metabo_r.core.draws import random_below
from metabo_r.models.kernels.nodes import Nodes, write_leaf, write_split

_ROUNDING = 1e-12
_LEAST_RIDGE_GAIN = 1e-6  # XGBoost's


class Growth(NamedTuple):
    """The limits of a tree."""

    depth: int
    rows_to_split: int
    candidates: int  # features tried at each node
    ridge: float
    least_mass: float  # of each side


class Workspace(NamedTuple):
    """The training data, and scratch space for one fit."""

    values: np.ndarray  # (p, n)
    lists: np.ndarray  # (3, p, n) uint16: rows by value. Layer 0 is complete, 1 and 2 alternate
    features: np.ndarray  # (p,) shuffled as they are drawn
    goes_left: np.ndarray  # (n,) uint8
    pending: np.ndarray  # (2n + 1, 4): a node's layer, begin, end and depth
    state: np.ndarray  # for `random_below`
    stop: np.ndarray  # `runtime.stop_flag`


@inlined
def _partition(
    work: Workspace, features: int, source: int, target: int, begin: int, middle: Index, end: int
) -> None:
    """Deal the first ``features`` lists into rows that go left and rows that go right, in order."""
    lists, goes_left = work.lists, work.goes_left
    for feature in range(np.uint64(features)):
        left, right = np.uint64(begin), np.uint64(middle)
        for place in range(np.uint64(begin), np.uint64(end)):
            row = lists[source, feature, place]
            side = np.uint64(goes_left[row])
            lists[target, feature, left if side else right] = row
            left += side
            right += np.uint64(1) - side


@inlined
def _sums(
    work: Workspace, layer: int, begin: Index, end: Index, g: np.ndarray, h: np.ndarray
) -> tuple[float, float, float]:
    """G, H, and the score that a perfect split would reach."""
    target, mass, ceiling = 0.0, 0.0, 0.0
    for place in range(begin, end):
        row = work.lists[layer, 0, place]
        target += g[row]
        mass += h[row]
        ceiling += g[row] * g[row] / h[row]
    return target, mass, ceiling


@inlined
def _can_split(growth: Growth, depth: int, rows: Index, sums: tuple[float, float, float]) -> bool:
    target, mass, ceiling = sums
    mixed = ceiling - target * target / mass > max(_ROUNDING * ceiling, 1e-16 * mass)
    large = rows >= growth.rows_to_split and mass >= 2 * growth.least_mass
    return bool(depth < growth.depth and large and mixed)


@kernel
def grow_tree(
    work: Workspace,
    growth: Growth,
    g: np.ndarray,
    h: np.ndarray,
    curvature: np.ndarray,
    nodes: Nodes,
    root: int,
) -> int:
    """Write a tree on the rows with ``h > 0`` from node ``root`` on, and return where it ends.

    A leaf's value is G / (sum of ``curvature`` + ridge). Tied splits go to a random feature,
    or with a ridge where XGBoost sends them: to the first feature, and its highest cut.
    """
    values, lists, features, pending = work.values, work.lists, work.features, work.pending
    (p, n), ridge, state = values.shape, growth.ridge, work.state
    leans, used = np.empty(n), 0
    to_beat = 1 - _ROUNDING if ridge else 1 + _ROUNDING
    for row in range(n):
        work.goes_left[row] = h[row] > 0
        used += h[row] > 0
    if used < n:
        _partition(work, p, 0, 1, 0, used, n)
    pending[0, 0], pending[0, 1], pending[0, 2], pending[0, 3] = used < n, 0, used, 0
    node, grown = -1, 1
    while node + 1 < grown:
        node += 1
        layer, begin = pending[node, 0], pending[node, 1]
        end, depth = pending[node, 2], pending[node, 3]
        sums = _sums(work, layer, begin, end, g, h)
        target, mass, ceiling = sums
        # A split scores shared + span * lean² / (left mass * right mass), where the lean is how far
        # the left side's G lies from its share. The masses here include the ridge.
        span = mass + 2 * ridge
        shared, unsplit = target * target / span, target * target / (mass + ridge)
        best = (unsplit + _LEAST_RIDGE_GAIN - shared) / span if ridge else -1.0
        perfect = (ceiling - shared) / span * (1 - _ROUNDING)
        least_mass = max(growth.least_mass, _ROUNDING * mass) + ridge
        best_feature, middle = np.int64(-1), np.int64(0)
        for place in range(begin, end):
            row = lists[layer, 0, place]
            leans[row] = g[row] - h[row] * target / span
        for drawn in range(p if _can_split(growth, depth, end - begin, sums) else 0):
            # Like scikit-learn, look past the quota while every candidate has been constant.
            if best_feature >= 0 and (drawn >= growth.candidates or best >= perfect):
                break
            other = np.uint64(drawn if ridge else drawn + random_below(state, p - drawn))
            feature = np.uint64(features[other])
            features[other], features[drawn] = features[drawn], feature
            lean, left_mass = -ridge * target / span, ridge
            for place in range(np.uint64(begin), np.uint64(end - 1)):
                row = lists[layer, feature, place]
                lean += leans[row]
                left_mass += h[row]
                # Comparing across the fraction saves a division; the other tests are seldom run.
                if (
                    lean * lean > best * left_mass * (span - left_mass)
                    and min(left_mass, span - left_mass) >= least_mass
                    and values[feature, row]
                    < values[feature, lists[layer, feature, place + np.uint64(1)]]
                ):
                    best = lean * lean / (left_mass * (span - left_mass)) * to_beat
                    best_feature, middle = np.int64(feature), np.int64(place) + 1
            if ridge and best_feature == drawn:
                best *= 1 + 2 * _ROUNDING
        if best_feature < 0:
            bend = ridge
            for place in range(begin, end):
                bend += curvature[lists[layer, 0, place]]
            write_leaf(nodes, root + node, target / bend if bend > 1e-150 else 0.0)
            continue

        below = values[best_feature, lists[layer, best_feature, middle - 1]]
        threshold = below / 2 + values[best_feature, lists[layer, best_feature, middle]] / 2
        if threshold == values[best_feature, lists[layer, best_feature, middle]]:
            threshold = below
        elif ridge:  # XGBoost sends the midpoint itself to the right
            threshold = max(below, np.nextafter(threshold, -np.inf))
        gain = shared + span * best - unsplit
        write_split(nodes, root + node, best_feature, threshold, root + grown, gain)
        for place in range(begin, end):
            work.goes_left[lists[layer, best_feature, place]] = place < middle
        next_layer, splits_again = 2 if layer == 1 else 1, False
        # Leaves need only one list, so the others are dealt only for a child that will split.
        _partition(work, 1, layer, next_layer, begin, middle, end)
        for first, last in ((begin, middle), (middle, end)):
            pending[grown, 0], pending[grown, 1] = next_layer, first
            pending[grown, 2], pending[grown, 3] = last, depth + 1
            grown += 1
            child = _sums(work, next_layer, first, last, g, h)
            splits_again |= _can_split(growth, depth + 1, last - first, child)
        if splits_again:
            _partition(work, p, layer, next_layer, begin, middle, end)
    return root + grown
