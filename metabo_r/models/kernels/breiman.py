"""Grows Breiman forests for many labellings of one matrix, with votes and importances.

The outcome is a class, or a number if ``numbers`` is given. numba compiles each case apart, without
the other's branches. For a number, a leaf's answer is the leaf itself, and its threshold its mean.

Shapes: n training rows, then any test rows; p features; F forests; K classes.
"""

import numpy as np

from metabo_r.core.compiling import Index, inlined, kernel
from metabo_r.core.draws import draw_bootstrap, random_below, shuffle_front
from metabo_r.models.kernels.lanes import WIDTH
from metabo_r.models.kernels.windows import (
    BYTE,
    DRAWN_SHIFT,
    LEVEL_BITS,
    MOST_DRAWN,
    RANK_SHIFT,
    TOP_LEVEL,
    scan_classes,
    scan_numbers,
    sort_window,
)

MOST_CLASSES = 256
_NODE_SIZE = 5  # for a number, a node of so few drawn rows is a leaf
_LEAF = 2**31 - 1
_FEATURE, _LEFT, _ANSWER, _BEGIN, _END = range(5)  # columns of a tree's nodes
# A detour is a row on its way down with one feature taken from a donor.
_NODE, _PLACE, _ROW, _SWAPPED, _DONOR = range(5)
_DETOURS_AT_ONCE = 512


@inlined
def _descend(nodes: np.ndarray, thresholds: np.ndarray, values: np.ndarray, row: int) -> int:
    """The answer for a row."""
    node = np.uint32(0)
    while nodes[node, _FEATURE] != _LEAF:
        goes_right = values[nodes[node, _FEATURE], row] > thresholds[node]
        node = np.uint32(nodes[node, _LEFT] + goes_right)
    return nodes[node, _ANSWER]


@inlined
def _finish_detours(
    nodes: np.ndarray,
    thresholds: np.ndarray,
    values: np.ndarray,
    detours: np.ndarray,
    count: Index,
    moving: np.ndarray,
) -> None:
    """Take each detour to its leaf. They step in turn, so none waits for a load or a branch."""
    still = np.uint64(0)
    for detour in range(count):
        moving[still] = detour
        still += np.uint64(nodes[detours[detour, _NODE], _FEATURE] != _LEAF)
    while still:
        count, still = still, np.uint64(0)
        for turn in range(count):
            detour = moving[turn]
            node, own, donor = (
                detours[detour, _NODE],
                detours[detour, _ROW],
                detours[detour, _DONOR],
            )
            feature = nodes[node, _FEATURE]
            row = np.uint32(own ^ (own ^ donor) * np.uint32(feature == detours[detour, _SWAPPED]))
            node = np.uint32(nodes[node, _LEFT] + (values[feature, row] > thresholds[node]))
            detours[detour, _NODE], moving[still] = node, detour
            still += np.uint64(nodes[node, _FEATURE] != _LEAF)


@inlined
def _tag_levels(
    y: np.ndarray, members: np.ndarray, begin: Index, size: Index, tags: np.ndarray
) -> tuple[int, float, float]:
    """A node's drawn rows, its mean, and its mean level, which is -1 if it is not to be split.

    Levels only choose the cut. They divide the node's own range, so they get finer with depth.
    """
    total, summed, low, high = 0, 0.0, np.inf, -np.inf
    for place in range(np.uint64(begin), np.uint64(begin + size)):
        row = members[place]
        drawn = tags[row] >> LEVEL_BITS
        total, summed = total + drawn, summed + drawn * y[row]
        low, high = min(low, y[row]), max(high, y[row])
    mean_level = -1.0
    if total > _NODE_SIZE and low < high:
        scale, levels = TOP_LEVEL / (high - low), 0
        for place in range(np.uint64(begin), np.uint64(begin + size)):
            row = members[place]
            drawn, level = tags[row] >> LEVEL_BITS, np.int64((y[row] - low) * scale + 0.5)
            tags[row] = drawn << LEVEL_BITS | level
            levels += drawn * level
        mean_level = levels / total
    return total, summed / total, mean_level


@kernel
def grow_forests(
    values: np.ndarray,  # (p, n + test rows)
    ranks: np.ndarray,  # (n, p + candidates + WIDTH) int16: shuffled columns, wrapping round
    columns: np.ndarray,  # the feature in each column of ranks
    candidates: int,
    trees: int,
    pairs: np.ndarray,
    networks: np.ndarray,
    subject: np.ndarray,  # (n,)
    labels: np.ndarray,  # (F, n); all 0, of one class, beside numbers
    weights: np.ndarray,  # (F, n): how much each row counts in the importance
    pooled_subjects: np.ndarray,  # (F, subjects) and
    pools: np.ndarray,  # (F, pools, 2): the bootstrap plans
    states: np.ndarray,  # (F, 1) random states
    votes: np.ndarray,  # (F, n + test rows, K), added to
    importance: np.ndarray,  # (F, p), added to; (F, 0) to skip it
    numbers: np.ndarray | None,  # (F, n): the outcomes
    sums: np.ndarray,  # (F, n + test rows): their predictions are added to it
) -> None:
    """Add ``trees`` trees to each forest."""
    p, n = len(values), len(ranks)
    keys = np.empty((networks[-1, 0] + 1) * WIDTH, dtype=np.int32)
    excess = np.empty(n * WIDTH, dtype=np.float32)
    gains, cuts = np.empty(WIDTH, dtype=np.float32), np.empty(WIDTH, dtype=np.int32)
    # Unsigned, so that numba need not check what they hold for negative indices.
    nodes, thresholds = np.empty((2 * n, 5), dtype=np.uint32), np.empty(2 * n)
    members, spare = np.empty(n, dtype=np.uint32), np.empty(n, dtype=np.uint32)
    out_of_bag, tags = np.empty(n, dtype=np.uint32), np.empty(n, dtype=np.uint32)
    times_drawn = np.empty(pooled_subjects.shape[1], dtype=np.int64)
    counts = np.zeros(votes.shape[2], dtype=np.int64)
    offsets, diverted = np.zeros(p, dtype=np.int64), np.zeros(p, dtype=np.int64)
    split_features, answers = np.empty(n, dtype=np.uint32), np.empty(n, dtype=np.uint32)
    detours = np.empty((_DETOURS_AT_ONCE + n, 5), dtype=np.uint32)
    moving, visit = np.empty(len(detours), dtype=np.uint32), 0
    gain_bits = gains.view(np.int32)
    for forest in range(len(labels)):
        y, state = labels[forest], states[forest]
        plan_subjects, plan_pools = pooled_subjects[forest], pools[forest]
        for _ in range(trees):
            draw_bootstrap(plan_subjects, plan_pools, state, times_drawn)
            in_bag, left_out, left_out_weight = 0, 0, 0.0
            for row in range(n):
                drawn = times_drawn[np.uint32(subject[row])]
                if numbers is None:
                    tags[row] = drawn << DRAWN_SHIFT | y[row]
                else:  # one draw in 1e14 exceeds the limit
                    tags[row] = min(drawn, MOST_DRAWN) << LEVEL_BITS
                members[np.uint32(in_bag)], out_of_bag[np.uint32(left_out)] = row, row
                in_bag += drawn > 0
                left_out += drawn == 0
                left_out_weight += weights[forest, row] * (drawn == 0)

            nodes[0, _BEGIN], nodes[0, _END] = 0, in_bag
            node: Index = -1
            grown = 1
            while node + 1 < grown:
                node += 1
                begin = np.int64(nodes[node, _BEGIN])
                size = np.int64(np.uint32(nodes[node, _END] - begin))
                total, present, commonest, mean_level = 0, 0, 0, 0.0
                if numbers is None:
                    for label in range(len(counts)):
                        counts[label] = 0
                    for place in range(begin, begin + size):
                        tag = tags[members[place]]
                        counts[tag & BYTE] += tag >> DRAWN_SHIFT
                    for label in range(len(counts)):
                        total += counts[label]
                        present += counts[label] > 0
                        if counts[label] > counts[commonest]:
                            commonest = label
                    nodes[node, _FEATURE], nodes[node, _ANSWER] = _LEAF, commonest
                    if present < 2:
                        continue
                else:
                    total, thresholds[node], mean_level = _tag_levels(
                        numbers[forest], members, begin, size, tags
                    )
                    nodes[node, _FEATURE], nodes[node, _ANSWER] = _LEAF, node
                    if mean_level < 0:
                        continue

                start, best, best_column, best_cut = random_below(state, p), -1.0, -1, 0
                perfect = 0.99999 * counts[commonest] * (total - counts[commonest])
                for done in range(0, candidates, WIDTH):
                    first = start + done
                    sort_window(ranks, first, members, begin, size, tags, pairs, networks, keys)
                    if numbers is None:
                        scan_classes(
                            keys, size, counts, total, commonest, present > 2, excess, gains, cuts
                        )
                    else:
                        scan_numbers(keys, size, mean_level, total, gains, cuts)
                    # Gains rise with their bits, and the lane rides along, which saves branches.
                    top: Index = 0
                    for lane in range(np.uint64(min(WIDTH, candidates - done))):
                        top = max(top, np.int64(gain_bits[lane]) << 8 | BYTE - np.int64(lane))
                    lane = BYTE - (top & BYTE)
                    if top and gains[lane] > best:
                        best, best_column, best_cut = gains[lane], first + lane, cuts[lane]
                    if present == 2 and best >= perfect:
                        break
                if best_column < 0:  # every candidate is constant here; ties go at random
                    ties = 0
                    for label in range(len(counts) if numbers is None else 0):
                        if counts[label] == counts[commonest]:
                            ties += 1
                            if random_below(state, ties) == 0:
                                nodes[node, _ANSWER] = label
                    continue

                feature, middle, moved = np.uint32(columns[best_column]), begin, 0
                below, above = -np.inf, np.inf
                for place in range(begin, begin + size):
                    row = members[place]
                    goes_left = ranks[row, np.uint32(best_column)] <= best_cut >> RANK_SHIFT
                    members[np.uint32(middle)], spare[np.uint32(moved)] = row, row
                    middle += goes_left
                    moved += not goes_left
                for place in range(begin, middle):
                    below = max(below, values[feature, members[place]])
                for place in range(moved):
                    members[middle + place] = spare[place]
                    above = min(above, values[feature, spare[place]])
                thresholds[node] = below / 2 + above / 2
                nodes[node, _FEATURE], nodes[node, _LEFT] = feature, grown
                nodes[grown, _BEGIN], nodes[grown, _END] = begin, middle
                nodes[grown + 1, _BEGIN], nodes[grown + 1, _END] = middle, begin + size
                split_features[np.uint64(grown) >> np.uint64(1)] = feature
                grown += 2

            if importance.shape[1] > 0 and left_out_weight > 0:
                # A feature is permuted by rotating the shuffled rows by its own offset.
                shuffle_front(out_of_bag, left_out, left_out - 1, state)
                for split in range(grown // 2):
                    offsets[split_features[split]] = random_below(state, left_out)
                count = np.uint64(0)
                for place in range(left_out):
                    # An answer can change only from where a permuted feature first leaves its path.
                    row, node, visit = out_of_bag[place], np.uint32(0), visit + 1
                    while nodes[node, _FEATURE] != _LEAF:
                        feature, left = nodes[node, _FEATURE], nodes[node, _LEFT]
                        rotated = place + offsets[feature]
                        donor = out_of_bag[np.uint32(rotated - left_out * (rotated >= left_out))]
                        side = values[feature, row] > thresholds[node]
                        differs = (values[feature, donor] > thresholds[node]) != side
                        detours[count, _NODE], detours[count, _PLACE] = left + 1 - side, place
                        detours[count, _ROW], detours[count, _DONOR] = row, donor
                        detours[count, _SWAPPED] = feature
                        count += np.uint64(differs & (diverted[feature] != visit))
                        diverted[feature] = max(diverted[feature], visit * differs)
                        node = np.uint32(left + side)
                    answers[place] = nodes[node, _ANSWER]
                    if count < _DETOURS_AT_ONCE and place < left_out - 1:
                        continue
                    _finish_detours(nodes, thresholds, values, detours, count, moving)
                    for detour in range(count):
                        row, predicted = detours[detour, _ROW], answers[detours[detour, _PLACE]]
                        permuted = nodes[detours[detour, _NODE], _ANSWER]
                        if numbers is None:
                            lost = np.int64(predicted == y[row]) - np.int64(permuted == y[row])
                        else:
                            lost = (thresholds[permuted] - numbers[forest, row]) ** 2
                            lost -= (thresholds[predicted] - numbers[forest, row]) ** 2
                        feature = detours[detour, _SWAPPED]
                        importance[forest, feature] += lost * weights[forest, row] / left_out_weight
                    count = np.uint64(0)
            else:
                for place in range(left_out):
                    answers[place] = _descend(nodes, thresholds, values, out_of_bag[place])
            for place in range(left_out + values.shape[1] - n):  # then the test rows
                voter: Index = n + place - left_out
                if place < left_out:
                    voter, answer = np.int64(out_of_bag[place]), answers[place]
                else:
                    answer = _descend(nodes, thresholds, values, voter)
                votes[forest, voter, answer if numbers is None else 0] += 1
                if numbers is not None:
                    sums[forest, voter] += thresholds[answer]
