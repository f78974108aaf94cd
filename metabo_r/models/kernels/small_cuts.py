"""Finds the cuts of nodes whose samples fit one machine word, for sixteen nodes at once.

All lanes scan the same candidate features, each with its own weights. A cut is coded as
feature * MOST_ROWS + place.
"""

from typing import NamedTuple

import numpy as np

from metabo_r.core.compiling import inlined, kernel
from metabo_r.core.draws import random_below
from metabo_r.core.ranking import sorted_rows
from metabo_r.models.kernels.lanes import (
    WIDTH,
    load,
    repeat,
    same_bits,
    store,
    trailing_zeros,
    where_greater,
)

MOST_ROWS = 64
_PLACE = MOST_ROWS - 1
_LANE_BITS = 32
_EXACT_TOTAL = 255  # its cube is still exact in single precision


class Sorted(NamedTuple):
    """Each array is (features, places), with the places in order of rising value."""

    rows: np.ndarray  # uint16
    values: np.ndarray
    can_cut: np.ndarray  # is the next value larger?
    up_to: np.ndarray  # int64: the set of rows at this place or below
    last_place: np.ndarray  # uint8, by rows instead: the last place that has the row's value


def sort_features(columns: np.ndarray) -> Sorted:
    rows = sorted_rows(columns.T)
    values = np.take_along_axis(columns, rows, axis=1)
    can_cut = np.diff(values, axis=1, append=values[:, -1:]) > 0
    up_to = np.bitwise_or.accumulate(np.int64(1) << rows, 1)
    n, last_place = rows.shape[1], np.empty(rows.shape, dtype=np.uint8)
    ends = np.where(can_cut, np.arange(n, dtype=np.uint8), np.uint8(n - 1))
    np.put_along_axis(last_place, rows, np.minimum.accumulate(ends[:, ::-1], 1)[:, ::-1], 1)
    return Sorted(rows, values, can_cut, up_to, last_place)


def can_count(classes: int, most_of_a_class: int, most_in_all: int) -> bool:
    """Do bootstraps this large fit? Beyond two classes, their counts share the bits of a lane."""
    packs = most_of_a_class < 1 << _LANE_BITS // classes and most_in_all <= _EXACT_TOTAL
    return classes == 2 or packs


@inlined
def _node_weights(members: np.ndarray, drawn: np.ndarray, row: int) -> np.ndarray:
    return load(drawn, row * WIDTH) * ((load(members, (row >> 5) * WIDTH) >> (row & 31)) & 1)


@inlined
def _cut_two_classes(
    table: Sorted,
    features: np.ndarray,
    members: np.ndarray,
    drawn: np.ndarray,
    labels: np.ndarray,
    steps: np.ndarray,
    cuts: np.ndarray,
) -> None:
    n, total, cases = table.rows.shape[1], repeat(0.0), repeat(0.0)
    for row in range(n):
        weight = _node_weights(members, drawn, row) * 1.0
        store(steps, 2 * row * WIDTH, weight)
        total, cases = total + weight, cases + weight * load(labels, row * WIDTH)
    for row in range(n):
        step = load(labels, row * WIDTH) * total - cases
        store(steps, (2 * row + 1) * WIDTH, step * load(steps, 2 * row * WIDTH))
    best, cut = repeat(-1.0), repeat(-1)
    for candidate in range(len(features)):
        feature, left, lean = np.uint64(features[candidate]), repeat(0.0), repeat(0.0)
        code = repeat(features[candidate] * MOST_ROWS)
        for place in range(np.uint64(n - 1)):
            at = np.int64(table.rows[feature, place]) * 2 * WIDTH
            left, lean = left + load(steps, at), lean + load(steps, at + WIDTH)
            if table.can_cut[feature, place]:
                gain = lean * lean / (left * (total - left))  # NaN, and so never best, at the ends
                cut = where_greater(gain, best, code, cut)
                best = where_greater(gain, best, gain, best)
            code = code + 1
    store(cuts, 0, where_greater(cases * (total - cases), 0.0, cut, -1))


@inlined
def _cut_several_classes(
    table: Sorted,
    features: np.ndarray,
    members: np.ndarray,
    drawn: np.ndarray,
    labels: np.ndarray,
    bits: int,  # that each class has in a packed count
    steps: np.ndarray,
    fields: np.ndarray,
    cuts: np.ndarray,
) -> None:
    """A scan whose cost does not grow with the classes.

    With l and c the class counts on the left and in all, and L and T their sums, the best cut has
    the largest (T Σl² + L (Σc² - 2 Σlc)) / (L (T - L)). Each row changes only one l.
    """
    n, mask = table.rows.shape[1], (1 << bits) - 1
    total, counts, squares = repeat(0.0), repeat(0), repeat(0.0)
    for row in range(n):
        times, shift = _node_weights(members, drawn, row), load(labels, row * WIDTH) * bits
        store(steps, 4 * row * WIDTH, times)
        store(fields, 2 * row * WIDTH, shift)
        store(fields, (2 * row + 1) * WIDTH, times << shift)
        total, counts = total + times, counts + (times << shift)
    for row in range(n):
        weight = load(steps, 4 * row * WIDTH)
        shared = weight * ((counts >> load(fields, 2 * row * WIDTH)) & mask)
        squares = squares + shared
        store(steps, (4 * row + 1) * WIDTH, weight * total * 2)
        store(steps, (4 * row + 2) * WIDTH, weight * total * weight)
        store(steps, (4 * row + 3) * WIDTH, shared * 2)
    best, cut = repeat(-1.0), repeat(-1)
    for candidate in range(len(features)):
        feature, top = np.uint64(features[candidate]), repeat(-1.0)
        passed, left, own, rest = repeat(0), repeat(0.0), repeat(0.0), squares
        for place in range(np.uint64(n - 1)):
            at = np.int64(table.rows[feature, place]) * 2 * WIDTH
            alike = (passed >> load(fields, at)) & mask
            passed, left = passed + load(fields, at + WIDTH), left + load(steps, 2 * at)
            own = own + (alike * load(steps, 2 * at + WIDTH) + load(steps, 2 * at + 2 * WIDTH))
            rest = rest - load(steps, 2 * at + 3 * WIDTH)
            if table.can_cut[feature, place]:
                gain = (own + left * rest) / (left * (total - left))
                # The place rides in the last bits of the gain, as the registers are all taken.
                gain = same_bits((same_bits(gain) | _PLACE) - place)
                top = where_greater(gain, top, gain, top)
        gain = same_bits(same_bits(top) | _PLACE)
        code = features[candidate] * MOST_ROWS + _PLACE - (same_bits(top) & _PLACE)
        cut, best = where_greater(gain, best, code, cut), where_greater(gain, best, gain, best)
    store(cuts, 0, where_greater(total * total, squares, cut, -1))


@kernel
def best_cuts(
    table: Sorted,
    features: np.ndarray,
    classes: int,
    members: np.ndarray,  # (2 * WIDTH) int32: each lane's node, as low and high halves of a set
    drawn: np.ndarray,  # (rows * WIDTH) int32: times in each lane's bootstrap
    labels: np.ndarray,  # (rows * WIDTH) int32
    steps: np.ndarray,  # (4 * rows * WIDTH) float32 and
    fields: np.ndarray,  # (2 * rows * WIDTH) int32: scratch for what each row adds to the sums
    cuts: np.ndarray,  # (WIDTH) int32: filled, with -1 where there is nothing to cut
) -> None:
    """The cut with the best Gini gain for each lane's node."""
    if classes == 2:
        _cut_two_classes(table, features, members, drawn, labels, steps, cuts)
    else:
        bits = _LANE_BITS // classes
        _cut_several_classes(table, features, members, drawn, labels, bits, steps, fields, cuts)


@inlined
def clean_cut(
    table: Sorted, features: np.ndarray, candidates: int, one: int, other: int, state: np.ndarray
) -> int:
    """Draw candidates to the front until one parts two sets of rows: its cut, or else -1."""
    for drawn in range(candidates):
        place = np.uint64(drawn + random_below(state, len(features) - drawn))
        feature = np.uint64(features[place])
        features[place], features[drawn] = features[drawn], feature
        for low, high in ((one, other), (other, one)):
            top, rows = np.uint8(0), low
            while rows:
                row, rows = np.uint64(trailing_zeros(rows)), rows & (rows - 1)
                top = max(top, table.last_place[feature, row])
            if not table.up_to[feature, top] & high:
                return features[drawn] * MOST_ROWS + top
    return -1


@inlined
def left_set(table: Sorted, feature: int, place: int, members: int) -> int:
    """All rows up to the midpoint between this place's value and the next member's."""
    above = place + 1
    while not (members >> table.rows[feature, above]) & 1:
        above += 1
    threshold = table.values[feature, place] / 2 + table.values[feature, above] / 2
    last = place
    for between in range(place + 1, above):
        last += table.values[feature, between] <= threshold
    return table.up_to[feature, last]
