"""Grows Breiman forests for many labellings of one matrix, with votes and importances.

A node's candidate features are a window of neighbouring columns in a shuffled copy of the ranks,
so sixteen of them load, sort and scan at once. The sort is a network, which has no branches.

Shapes: n training rows, then any test rows; p features; F forests; K classes.
"""

import numpy as np

from metabo_r.core.compiling import Index, inlined, kernel
from metabo_r.core.draws import draw_bootstrap, random_below, shuffle_front
from metabo_r.models.kernels.lanes import WIDTH, load, repeat, store, where_equal, where_greater

MOST_CLASSES = 256
# A sort key is rank << 16 | times drawn << 8 | class.
_RANK_SHIFT, _DRAWN_SHIFT, _BYTE = 16, 8, 255
_LAST_KEY = _LEAF = 2**31 - 1
_FEATURE, _LEFT, _CLASS, _BEGIN, _END = range(5)  # columns of a tree's nodes


@kernel
def sorting_networks(largest: int) -> tuple[np.ndarray, np.ndarray]:
    """Batcher's merge-exchange networks, for every size up to ``largest``.

    Returns the pairs of rows to order, and per size (padded size, first pair, end). Sizes beyond
    32 are padded by up to a sixteenth, so that thousands of sizes share a few networks.
    """
    pairs = [(np.uint16(0), np.uint16(0))]
    networks = np.zeros((largest + 1, 3), dtype=np.int64)
    for size in range(2, largest + 1):
        if size <= networks[size - 1, 0]:
            for column in range(3):
                networks[size, column] = networks[size - 1, column]
            continue
        padded, top = size + (size // 16 if size > 32 else 0), 1
        while 2 * top < padded:
            top *= 2
        networks[size, 0], networks[size, 1] = padded, len(pairs)
        bit = top
        while bit:
            upper, wanted, distance = top, 0, bit
            while distance:
                for row in range(padded - distance):
                    if row & bit == wanted:
                        pairs.append((np.uint16(row), np.uint16(row + distance)))
                distance, upper, wanted = upper - bit, upper // 2, bit
            bit //= 2
        networks[size, 2] = len(pairs)
    table = np.empty((len(pairs), 2), dtype=np.uint16)
    for index, (low, high) in enumerate(pairs):
        table[index, 0], table[index, 1] = low, high
    return table, networks


@kernel
def shuffled_columns(ranks: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """``ranks[:, columns]``, several times faster than numpy's."""
    shuffled = np.empty((len(ranks), len(columns)), dtype=ranks.dtype)
    for row in range(ranks.shape[0]):
        for place in range(len(columns)):
            shuffled[row, place] = ranks[row, np.uint64(columns[place])]
    return shuffled


@inlined
def _sort_window(
    ranks: np.ndarray,
    first: int,
    members: np.ndarray,
    begin: Index,
    size: Index,
    tags: np.ndarray,
    pairs: np.ndarray,
    networks: np.ndarray,
    keys: np.ndarray,
) -> None:
    """Put the node's sort keys for columns ``first`` onwards in ``keys``, each lane ascending."""
    for place in range(size):
        row = members[np.uint32(begin + place)]
        rank = load(ranks, row * ranks.shape[1] + first)
        store(keys, place * WIDTH, (rank << _RANK_SHIFT) | tags[row])
    for place in range(size, networks[size, 0]):
        store(keys, place * WIDTH, _LAST_KEY)
    for pair in range(np.uint64(networks[size, 1]), np.uint64(networks[size, 2])):
        low, high = np.int64(pairs[pair, 0]) * WIDTH, np.int64(pairs[pair, 1]) * WIDTH
        a, b = load(keys, low), load(keys, high)
        store(keys, low, where_greater(a, b, b, a))
        store(keys, high, where_greater(a, b, a, b))


@inlined
def _scan_window(
    keys: np.ndarray,
    size: Index,
    counts: np.ndarray,
    total: int,
    label: int,
    several: bool,
    excess: np.ndarray,
    gains: np.ndarray,
    cuts: np.ndarray,
) -> None:
    """Per lane, the best Gini gain (times a constant) and the last key that goes left.

    The gain is the sum over classes of the squared excess of that class on the left, over the
    product of the sides' sizes. Two classes have opposite excesses, so ``label`` alone serves.
    """
    if several:
        for place in range(size):
            store(excess, place * WIDTH, 0.0)
        for other in range(len(counts)):
            if other != label and counts[other]:
                lean = repeat(0.0)
                for place in range(size - 1):
                    key = load(keys, place * WIDTH)
                    step = where_equal(key & _BYTE, other, float(total), 0.0) - counts[other]
                    lean = lean + step * ((key >> _DRAWN_SHIFT) & _BYTE)
                    store(excess, place * WIDTH, load(excess, place * WIDTH) + lean * lean)
    inside, outside = float(total - counts[label]), float(-counts[label])
    lean, left, best, cut = repeat(0.0), repeat(0.0), repeat(-1.0), repeat(0)
    for place in range(size - 1):
        key = load(keys, place * WIDTH)
        drawn = ((key >> _DRAWN_SHIFT) & _BYTE) * 1.0
        left = left + drawn
        lean = lean + drawn * where_equal(key & _BYTE, label, inside, outside)
        squares = lean * lean
        if several:
            squares = squares + load(excess, place * WIDTH)
        gain = squares / (left * (total - left))
        gain = where_greater(load(keys, (place + 1) * WIDTH), key | 0xFFFF, gain, -1.0)
        cut = where_greater(gain, best, key, cut)
        best = where_greater(gain, best, gain, best)
    store(gains, 0, best)
    store(cuts, 0, cut)


@inlined
def _descend(
    nodes: np.ndarray,
    thresholds: np.ndarray,
    values: np.ndarray,
    node: Index,
    row: int,
    swapped: int,
    donor: int,
) -> int:
    """The class reached from ``node`` by a row that takes feature ``swapped`` from ``donor``."""
    while nodes[node, _FEATURE] != _LEAF:
        feature = nodes[node, _FEATURE]
        value = values[feature, donor if feature == swapped else row]
        node = np.uint32(nodes[node, _LEFT] + (value > thresholds[node]))
    return nodes[node, _CLASS]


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
    labels: np.ndarray,  # (F, n)
    weights: np.ndarray,  # (F, n): how much each row counts in the importance
    pooled_subjects: np.ndarray,  # (F, subjects) and
    pools: np.ndarray,  # (F, pools, 2): the bootstrap plans
    states: np.ndarray,  # (F, 1) random states
    votes: np.ndarray,  # (F, n + test rows, K), added to
    importance: np.ndarray,  # (F, p), added to; (F, 0) to skip it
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
    counts = np.empty(votes.shape[2], dtype=np.int64)
    offsets, diverted = np.zeros(p, dtype=np.int64), np.zeros(p, dtype=np.int64)
    visit = 0
    for forest in range(len(labels)):
        y, state = labels[forest], states[forest]
        plan_subjects, plan_pools = pooled_subjects[forest], pools[forest]
        for _ in range(trees):
            draw_bootstrap(plan_subjects, plan_pools, state, times_drawn)
            in_bag, left_out, left_out_weight = 0, 0, 0.0
            for row in range(n):
                drawn = times_drawn[np.uint32(subject[row])]
                tags[row] = drawn << _DRAWN_SHIFT | y[row]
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
                for label in range(len(counts)):
                    counts[label] = 0
                for place in range(begin, begin + size):
                    tag = tags[members[place]]
                    counts[tag & _BYTE] += tag >> _DRAWN_SHIFT
                total, present, commonest = 0, 0, 0
                for label in range(len(counts)):
                    total += counts[label]
                    present += counts[label] > 0
                    if counts[label] > counts[commonest]:
                        commonest = label
                nodes[node, _FEATURE], nodes[node, _CLASS] = _LEAF, commonest
                if present < 2:
                    continue

                start, best, best_column, best_cut = random_below(state, p), -1.0, -1, 0
                perfect = 0.99999 * counts[commonest] * (total - counts[commonest])
                for done in range(0, candidates, WIDTH):
                    first = start + done
                    _sort_window(ranks, first, members, begin, size, tags, pairs, networks, keys)
                    _scan_window(
                        keys, size, counts, total, commonest, present > 2, excess, gains, cuts
                    )
                    for lane in range(min(WIDTH, candidates - done)):
                        if gains[lane] > best:
                            best, best_column, best_cut = gains[lane], first + lane, cuts[lane]
                    if present == 2 and best >= perfect:
                        break
                if best_column < 0:  # every candidate is constant here; ties go at random
                    ties = 0
                    for label in range(len(counts)):
                        if counts[label] == counts[commonest]:
                            ties += 1
                            if random_below(state, ties) == 0:
                                nodes[node, _CLASS] = label
                    continue

                feature, middle, moved = np.uint32(columns[best_column]), begin, 0
                below, above = -np.inf, np.inf
                for place in range(begin, begin + size):
                    row = members[place]
                    goes_left = ranks[row, np.uint32(best_column)] <= best_cut >> _RANK_SHIFT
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
                grown += 2

            for row in range(n, values.shape[1]):
                votes[forest, row, _descend(nodes, thresholds, values, 0, row, _LEAF, 0)] += 1
            with_importance = importance.shape[1] > 0 and left_out_weight > 0
            if with_importance:
                # A feature is permuted by rotating the shuffled rows by its own offset.
                shuffle_front(out_of_bag, left_out, left_out - 1, state)
                for node in range(grown):
                    if nodes[node, _FEATURE] != _LEAF:
                        offsets[nodes[node, _FEATURE]] = random_below(state, left_out)
            for place in range(left_out):
                row = out_of_bag[place]
                predicted = _descend(nodes, thresholds, values, 0, row, _LEAF, 0)
                votes[forest, row, predicted] += 1
                # The answer can change only from where a permuted feature first leaves the path.
                node, visit = 0, visit + 1
                while with_importance and nodes[node, _FEATURE] != _LEAF:
                    feature, left = nodes[node, _FEATURE], nodes[node, _LEFT]
                    rotated = place + offsets[feature]
                    donor = out_of_bag[np.uint32(rotated - left_out * (rotated >= left_out))]
                    side = values[feature, row] > thresholds[node]
                    if (values[feature, donor] > thresholds[node]) != side and (
                        diverted[feature] != visit
                    ):
                        diverted[feature] = visit
                        other = np.uint32(left + 1 - side)
                        permuted = _descend(nodes, thresholds, values, other, row, feature, donor)
                        lost = np.int64(predicted == y[row]) - np.int64(permuted == y[row])
                        importance[forest, feature] += lost * weights[forest, row] / left_out_weight
                    node = np.uint32(left + side)
