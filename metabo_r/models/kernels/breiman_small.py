"""Breiman forests on at most 64 samples, sixteen forests side by side.

At that size a set of samples is one machine word, and nothing needs sorting. Each lane is a forest
that offers its next node to a shared scan.

A tree is a list of slots. The first stand for the classes, as leaves, and the nodes that still had
several classes follow, root first.
"""

import numpy as np

from metabo_r.core.compiling import Index, inlined, kernel
from metabo_r.core.draws import draw_bootstrap, random_below, shuffle_front
from metabo_r.models.kernels.lanes import WIDTH, count_ones, trailing_zeros
from metabo_r.models.kernels.nodes import LEAF
from metabo_r.models.kernels.small_cuts import MOST_ROWS, Sorted, best_cuts, clean_cut, left_set

_FEW_ROWS = 10  # a node of more is seldom finished by one cut
_FIRST_CREDIT = 4 * WIDTH
_FEATURE, _LEFT, _RIGHT, _GOES_LEFT, _IN_BAG = range(5)  # columns of a tree's slots


@inlined
def _split(
    table: Sorted,
    cut: Index,
    labels: np.ndarray,
    classes: np.ndarray,  # each lane's classes, as sets of rows
    slots: np.ndarray,
    used: np.ndarray,
    lane: int,
    slot: int,
) -> None:
    """Write a cut to a slot. Each side becomes a class if it holds only one, or else a new slot."""
    own, at = np.uint64(lane), np.uint64(slot)
    rows, feature = slots[own, at, _IN_BAG], cut // MOST_ROWS
    left = left_set(table, feature, cut % MOST_ROWS, rows)
    slots[own, at, _FEATURE], slots[own, at, _GOES_LEFT] = feature, left
    for side, part in ((_LEFT, rows & left), (_RIGHT, rows & ~left)):
        label = labels[own, np.uint64(trailing_zeros(part))]
        mixed = part & ~classes[own, np.uint64(label)] != 0
        slots[own, at, side] = used[own] if mixed else label
        slots[own, np.uint64(used[own]), _IN_BAG] = part
        used[own] += mixed


@inlined
def _rightly_called(
    tree: np.ndarray,
    root: int,
    used: int,
    permuted: int,
    out_of_bag: np.ndarray,
    left_out: int,
    offset: int,
    right: np.ndarray,  # per slot, the rows that it calls rightly; given for the classes
) -> int:
    """The rows that a tree gets right once feature ``permuted`` is rotated out of bag."""
    for back in range(used - root):
        slot = np.uint64(used - 1 - back)
        left = tree[slot, _GOES_LEFT]
        if tree[slot, _FEATURE] == permuted:
            own, left = left, 0
            for place in range(np.uint64(left_out)):
                donor = out_of_bag[place + np.uint64(offset)]
                left |= ((own >> donor) & 1) << out_of_bag[place]
        low, high = np.uint64(tree[slot, _LEFT]), np.uint64(tree[slot, _RIGHT])
        right[slot] = (left & right[low]) | (~left & right[high])
    return right[root]


@inlined
def _judge_tree(
    tree: np.ndarray,
    used: int,
    weights: np.ndarray,
    state: np.ndarray,
    right: np.ndarray,
    reach: np.ndarray,  # scratch, as is
    out_of_bag: np.ndarray,
    votes: np.ndarray,
    importance: np.ndarray,
) -> None:
    """Add a finished tree's out-of-bag votes and importances to those of its forest."""
    n, root = votes.shape
    for slot in range(used):
        reach[slot] = 0
    unseen = reach[root] = ~tree[root, _IN_BAG] & ~(-2 << (n - 1))
    for slot in range(np.uint64(root), np.uint64(used)):
        reach[np.uint64(tree[slot, _LEFT])] |= reach[slot] & tree[slot, _GOES_LEFT]
        reach[np.uint64(tree[slot, _RIGHT])] |= reach[slot] & ~tree[slot, _GOES_LEFT]
    left_out, left_out_weight, correct = 0, 0.0, 0
    for label in range(root):
        called, correct = reach[label], correct | (reach[label] & right[label])
        while called:
            row = trailing_zeros(called)
            votes[np.uint64(row), label] += 1
            out_of_bag[np.uint64(left_out)] = row
            left_out, left_out_weight = left_out + 1, left_out_weight + weights[np.uint64(row)]
            called &= called - 1
    if len(importance) == 0 or left_out_weight == 0:
        return
    shuffle_front(out_of_bag, left_out, left_out - 1, state)
    for place in range(left_out):  # twice over, so that a rotation needs no wrapping
        out_of_bag[np.uint64(left_out + place)] = out_of_bag[place]
    for slot in range(root, used):
        feature, first_use = tree[slot, _FEATURE], True
        for earlier in range(np.uint64(root), np.uint64(slot)):
            first_use &= tree[earlier, _FEATURE] != feature
        if feature == LEAF or not first_use:
            continue
        offset, lost = random_below(state, left_out), 0.0
        after = _rightly_called(tree, root, used, feature, out_of_bag, left_out, offset, right)
        changed = (correct ^ after) & unseen
        while changed:
            row = trailing_zeros(changed)
            lost += weights[np.uint64(row)] * (2 * ((correct >> row) & 1) - 1)
            changed &= changed - 1
        importance[feature] += lost / left_out_weight


@kernel
def _commonest(
    rows: int, classes: np.ndarray, drawn: np.ndarray, lane: int, state: np.ndarray
) -> int:
    """Of the classes (sets of rows), the one drawn most among ``rows``. Ties go at random."""
    winner, most, ties = 0, 0, 0
    for label in range(len(classes)):
        count, members = 0, rows & classes[label]
        while members:
            count += drawn[trailing_zeros(members) * WIDTH + lane]
            members &= members - 1
        if count > most:
            most, ties = count, 0
        ties += count == most
        if count == most and random_below(state, ties) == 0:
            winner = label
    return winner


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
    (p, n), forests, classes = table.rows.shape, len(labels), votes.shape[2]
    root, room = classes, classes + n + 1
    features, times_drawn = np.arange(p), np.empty(pooled_subjects.shape[1], dtype=np.int64)
    drawn, by_lane = np.zeros(n * WIDTH, dtype=np.int32), np.zeros(n * WIDTH, dtype=np.int32)
    steps, fields = np.empty(4 * n * WIDTH, np.float32), np.empty(2 * n * WIDTH, np.int32)
    members, cuts = np.zeros(2 * WIDTH, dtype=np.int32), np.empty(WIDTH, dtype=np.int32)
    slots, right = np.zeros((WIDTH, room, 5), np.int64), np.zeros((WIDTH, room), np.int64)
    reach, out_of_bag = np.zeros(room, dtype=np.int64), np.zeros(2 * n, dtype=np.int64)
    current, used = np.zeros(WIDTH, dtype=np.int64), np.zeros(WIDTH, dtype=np.int64)
    started, chosen = np.zeros(WIDTH, dtype=np.int64), features[:candidates]
    for lane in range(forests):
        for row in range(n):
            by_lane[row * WIDTH + lane] = labels[lane, row]
            right[lane, labels[lane, row]] |= 1 << row
    # A small node of two classes can often be finished without a scan. If not, it takes a whole
    # scan for itself, on the candidates that it drew. Sizes where that does not pay lose credit.
    credit, own_cuts = np.zeros(MOST_ROWS + 1, dtype=np.int64), np.empty(WIDTH, dtype=np.int32)
    for size in range(_FEW_ROWS + 1 if classes > 2 else 0):  # two classes scan too fast for it
        credit[size] = _FIRST_CREDIT
    own_features = np.arange(p)
    while True:
        growing = 0
        for lane in range(forests):
            cut, slot = cuts[lane], current[lane]
            while True:
                if slot < used[lane]:
                    rows = slots[lane, slot, _IN_BAG]
                    if cut < 0:
                        winner = _commonest(rows, right[lane, :classes], drawn, lane, states[lane])
                        slots[lane, slot, _FEATURE] = LEAF
                        slots[lane, slot, _LEFT] = slots[lane, slot, _RIGHT] = winner
                    else:
                        _split(table, cut, labels, right, slots, used, lane, slot)
                    slot += 1
                    if slot == used[lane]:
                        _judge_tree(
                            slots[lane],
                            slot,
                            weights[lane],
                            states[lane],
                            right[lane],
                            reach,
                            out_of_bag,
                            votes[lane],
                            importance[lane],
                        )
                if slot == used[lane] and started[lane] < trees:
                    draw_bootstrap(pooled_subjects[lane], pools[lane], states[lane], times_drawn)
                    bag = np.int64(0)
                    for row in range(np.uint64(n)):
                        times = times_drawn[np.uint64(subject[row])]
                        drawn[row * np.uint64(WIDTH) + np.uint64(lane)] = times
                        bag |= np.int64(times > 0) << np.int64(row)
                    slots[lane, root, _IN_BAG], slot, used[lane] = bag, root, root + 1
                    started[lane] += 1
                rows = slots[lane, slot, _IN_BAG]
                members[lane], members[WIDTH + lane] = rows, rows >> 32
                if slot == used[lane] or credit[count_ones(rows)] <= 0:
                    break
                one = rows & right[lane, labels[lane, trailing_zeros(rows)]]
                other = rows ^ one
                if not other or other & ~right[lane, labels[lane, trailing_zeros(other)]]:
                    break
                cut = clean_cut(table, own_features, candidates, one, other, states[lane])
                credit[count_ones(rows)] += 1 if cut >= 0 else -WIDTH
                if cut < 0:
                    own = own_features[:candidates]
                    best_cuts(table, own, classes, members, drawn, by_lane, steps, fields, own_cuts)
                    cut = own_cuts[lane]
            current[lane] = slot
            growing += slot < used[lane]
        if not growing:
            return
        shuffle_front(features, p, candidates, candidate_state)
        best_cuts(table, chosen, classes, members, drawn, by_lane, steps, fields, cuts)
