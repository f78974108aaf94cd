"""Breiman forests on two classes and at most 64 samples, sixteen forests side by side.

At that size a set of samples is one machine word, and nothing needs sorting. Each lane is a forest
that offers its next node; all lanes scan the same candidate features, each with its own weights.

A tree is a list of slots. Slots 0 and 1 collect the samples that end in each class, and the nodes
that still had both classes follow, root first.
"""

from typing import NamedTuple

import numpy as np

from metabo_r.compiling import inlined, kernel
from metabo_r.data.resampling import draw_bootstrap, random_below, shuffle_front
from metabo_r.learners.lanes import WIDTH, load, repeat, store, trailing_zeros, where_greater
from metabo_r.learners.nodes import LEAF

MOST_ROWS = 64
_ROOT = 2
_FEATURE, _LEFT, _RIGHT = range(3)  # columns of a tree's slots


class Sorted(NamedTuple):
    """Each array is (features, places), with the places in order of rising value."""

    rows: np.ndarray  # uint8
    values: np.ndarray
    can_cut: np.ndarray  # is the next value larger?
    up_to: np.ndarray  # int64: the set of rows at this place or below


def sort_features(columns: np.ndarray) -> Sorted:
    rows = np.argsort(columns, axis=1, kind="stable")
    values = np.take_along_axis(columns, rows, axis=1)
    can_cut = np.diff(values, axis=1, append=values[:, -1:]) > 0
    return Sorted(rows.astype(np.uint8), values, can_cut, np.bitwise_or.accumulate(1 << rows, 1))


@inlined
def _best_cuts(
    table: Sorted,
    features: np.ndarray,
    candidates: int,
    members: np.ndarray,  # (2 * WIDTH) int32: each lane's node, as low and high halves of a set
    drawn: np.ndarray,  # (rows * WIDTH): times in each lane's bootstrap
    is_case: np.ndarray,  # (rows * WIDTH)
    scratch: np.ndarray,
    cuts: np.ndarray,  # out: feature * MOST_ROWS + place, or -1
    leads: np.ndarray,  # out: cases minus controls
) -> None:
    """The cut with the best Gini gain for each lane's node."""
    n, total, cases = table.rows.shape[1], repeat(0.0), repeat(0.0)
    for row in range(n):
        inside = (load(members, (row >> 5) * WIDTH) >> (row & 31)) & 1
        weight = load(drawn, row * WIDTH) * inside
        store(scratch, 2 * row * WIDTH, weight)
        total, cases = total + weight, cases + weight * load(is_case, row * WIDTH)
    for row in range(n):
        step = load(is_case, row * WIDTH) * total - cases
        store(scratch, (2 * row + 1) * WIDTH, step * load(scratch, 2 * row * WIDTH))
    best, cut = repeat(-1.0), repeat(-1)
    for candidate in range(candidates):
        feature, left, lean = np.uint64(features[candidate]), repeat(0.0), repeat(0.0)
        code = repeat(features[candidate] * MOST_ROWS)
        for place in range(np.uint64(n - 1)):
            at = np.int64(table.rows[feature, place]) * 2 * WIDTH
            left, lean = left + load(scratch, at), lean + load(scratch, at + WIDTH)
            if table.can_cut[feature, place]:
                gain = lean * lean / (left * (total - left))  # NaN, and so never best, at the ends
                cut = where_greater(gain, best, code, cut)
                best = where_greater(gain, best, gain, best)
            code = code + 1
    store(cuts, 0, where_greater(cases * (total - cases), 0.0, cut, -1))
    store(leads, 0, cases + cases - total)


@inlined
def _left_set(table: Sorted, feature: int, place: int, members: int) -> int:
    """All rows up to the midpoint between this place's value and the next member's."""
    above = place + 1
    while not (members >> table.rows[feature, above]) & 1:
        above += 1
    threshold = table.values[feature, place] / 2 + table.values[feature, above] / 2
    last = place
    for between in range(place + 1, above):
        last += table.values[feature, between] <= threshold
    return table.up_to[feature, last]


@inlined
def _called_cases(
    slots: np.ndarray,
    goes_left: np.ndarray,
    lane: int,
    used: int,
    permuted: int,
    out_of_bag: np.ndarray,
    left_out: int,
    offset: int,
    reach: np.ndarray,
) -> int:
    """The rows that a tree calls cases once feature ``permuted`` is rotated out of bag."""
    reach[1], reach[_ROOT] = 0, -1
    for slot in range(_ROOT, used):
        left = goes_left[lane, slot]
        if slots[lane, slot, _FEATURE] == permuted:
            own, left = left, 0
            for place in range(np.uint64(left_out)):
                donor = out_of_bag[place + np.uint64(offset)]
                left |= ((own >> donor) & 1) << out_of_bag[place]
        for side, rows in ((_LEFT, reach[slot] & left), (_RIGHT, reach[slot] & ~left)):
            child = np.uint64(slots[lane, slot, side])
            reach[child] = rows | (reach[child] if child < _ROOT else 0)
    return reach[1]


@kernel
def grow_small_forests(
    table: Sorted,
    candidates: int,
    trees: int,
    candidate_state: np.ndarray,
    subject: np.ndarray,
    labels: np.ndarray,  # these and the rest are as in `grow_forests`, for up to WIDTH forests
    weights: np.ndarray,
    pooled_subjects: np.ndarray,
    pools: np.ndarray,
    states: np.ndarray,
    votes: np.ndarray,
    importance: np.ndarray,
) -> None:
    """Add ``trees`` trees to each forest."""
    (p, n), forests = table.rows.shape, len(labels)
    features, times_drawn = np.arange(p), np.empty(pooled_subjects.shape[1], dtype=np.int64)
    drawn, is_case = np.zeros(n * WIDTH, dtype=np.float32), np.zeros(n * WIDTH, dtype=np.float32)
    scratch, leads = np.empty(2 * n * WIDTH, dtype=np.float32), np.empty(WIDTH, dtype=np.float32)
    members, cuts = np.zeros(2 * WIDTH, dtype=np.int32), np.empty(WIDTH, dtype=np.int32)
    slots = np.zeros((WIDTH, n + _ROOT + 1, 3), dtype=np.int64)
    goes_left = np.zeros((WIDTH, n + _ROOT + 1), dtype=np.int64)
    in_bag = np.zeros((WIDTH, n + _ROOT + 1), dtype=np.int64)  # of each slot
    reach, out_of_bag = np.zeros(n + _ROOT + 1, dtype=np.int64), np.zeros(2 * n, dtype=np.int64)
    current, used = np.zeros(WIDTH, dtype=np.int64), np.zeros(WIDTH, dtype=np.int64)
    started, cases = np.zeros(WIDTH, dtype=np.int64), np.zeros(WIDTH, dtype=np.int64)
    for lane in range(forests):
        for row in range(n):
            is_case[row * WIDTH + lane] = labels[lane, row]
            cases[lane] |= labels[lane, row] << row
    while True:
        growing = 0
        for lane in range(forests):
            if current[lane] == used[lane] and started[lane] < trees:
                draw_bootstrap(pooled_subjects[lane], pools[lane], states[lane], times_drawn)
                bag = np.int64(0)
                for row in range(np.uint64(n)):
                    times = times_drawn[np.uint64(subject[row])]
                    drawn[row * np.uint64(WIDTH) + np.uint64(lane)] = times
                    bag |= np.int64(times > 0) << np.int64(row)
                in_bag[lane, _ROOT], current[lane], used[lane] = bag, _ROOT, _ROOT + 1
                started[lane] += 1
            growing += current[lane] < used[lane]
            members[lane] = in_bag[lane, current[lane]]
            members[WIDTH + lane] = in_bag[lane, current[lane]] >> 32
        if not growing:
            return
        shuffle_front(features, p, candidates, candidate_state)
        _best_cuts(table, features, candidates, members, drawn, is_case, scratch, cuts, leads)

        for lane in range(forests):
            slot, state = current[lane], states[lane]
            if slot == used[lane]:
                continue
            if cuts[lane] < 0:  # nothing to split on; ties go at random
                winner = leads[lane] > 0 if leads[lane] else random_below(state, 2) == 0
                slots[lane, slot, _FEATURE] = LEAF
                slots[lane, slot, _LEFT] = slots[lane, slot, _RIGHT] = winner
            else:
                feature, rows = cuts[lane] // MOST_ROWS, in_bag[lane, slot]
                left = _left_set(table, feature, cuts[lane] % MOST_ROWS, rows)
                slots[lane, slot, _FEATURE], goes_left[lane, slot] = feature, left
                for side, part in ((_LEFT, rows & left), (_RIGHT, rows & ~left)):
                    has_cases = part & cases[lane] != 0
                    mixed = has_cases & (part & ~cases[lane] != 0)
                    slots[lane, slot, side] = used[lane] if mixed else np.int64(has_cases)
                    in_bag[lane, used[lane]] = part
                    used[lane] += mixed
            current[lane] += 1
            if current[lane] < used[lane]:
                continue

            size, left_out, left_out_weight = used[lane], 0, 0.0
            called = _called_cases(slots, goes_left, lane, size, p, out_of_bag, 0, 0, reach)
            for row in range(n):
                out_of_bag[np.uint64(left_out)] = row
                left_out += 1 - ((in_bag[lane, _ROOT] >> row) & 1)
            for place in range(left_out):
                row = out_of_bag[place]
                votes[lane, np.uint64(row), np.uint64((called >> row) & 1)] += 1
                left_out_weight += weights[lane, np.uint64(row)]
            if importance.shape[1] == 0 or left_out_weight == 0:
                continue
            shuffle_front(out_of_bag, left_out, left_out - 1, state)
            for place in range(left_out):  # twice over, so that a rotation needs no wrapping
                out_of_bag[left_out + place] = out_of_bag[place]
            right = ~(called ^ cases[lane])
            for slot in range(_ROOT, size):
                feature, first_use = slots[lane, slot, _FEATURE], True
                for earlier in range(_ROOT, slot):
                    first_use &= slots[lane, earlier, _FEATURE] != feature
                if feature == LEAF or not first_use:
                    continue
                offset, lost = random_below(state, left_out), 0.0
                changed = called ^ _called_cases(
                    slots, goes_left, lane, size, feature, out_of_bag, left_out, offset, reach
                )
                changed &= ~in_bag[lane, _ROOT]
                while changed:
                    row = trailing_zeros(changed)
                    lost += weights[lane, np.uint64(row)] * (2 * ((right >> row) & 1) - 1)
                    changed &= changed - 1
                importance[lane, feature] += lost / left_out_weight
