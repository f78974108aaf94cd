"""Finds a node's best cut among sixteen candidate features at once.

The candidates are a window of neighbouring columns in a shuffled copy of the ranks, so they load,
sort and scan together. The sort is a network, which has no branches.

A sort key is a rank above a tag of 16 bits: the times that the row was drawn, then its outcome.
"""

from typing import Any

import numpy as np

from metabo_r.core.compiling import Index, inlined, kernel
from metabo_r.models.kernels.lanes import WIDTH, load, repeat, store, where_equal, where_greater

RANK_SHIFT = 16
DRAWN_SHIFT, BYTE = 8, 255  # with a class as the outcome
LEVEL_BITS, TOP_LEVEL, MOST_DRAWN = 12, 4095, 15  # with a number, as a level in its node's range
_LAST_KEY = 2**31 - 1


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
def sort_window(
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
        store(keys, place * WIDTH, (rank << RANK_SHIFT) | tags[row])
    for place in range(size, networks[size, 0]):
        store(keys, place * WIDTH, _LAST_KEY)
    for pair in range(np.uint64(networks[size, 1]), np.uint64(networks[size, 2])):
        low, high = np.int64(pairs[pair, 0]) * WIDTH, np.int64(pairs[pair, 1]) * WIDTH
        a, b = load(keys, low), load(keys, high)
        store(keys, low, where_greater(a, b, b, a))
        store(keys, high, where_greater(a, b, a, b))


@inlined
def _better_cut(
    keys: np.ndarray, place: Index, key: Any, gain: Any, best: Any, cut: Any
) -> tuple[Any, Any]:
    """Lanes of the best gain and its key so far. No cut falls between equal ranks."""
    gain = where_greater(load(keys, (place + 1) * WIDTH), key | 0xFFFF, gain, -1.0)
    return where_greater(gain, best, gain, best), where_greater(gain, best, key, cut)


@inlined
def scan_classes(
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
                    step = where_equal(key & BYTE, other, float(total), 0.0) - counts[other]
                    lean = lean + step * ((key >> DRAWN_SHIFT) & BYTE)
                    store(excess, place * WIDTH, load(excess, place * WIDTH) + lean * lean)
    inside, outside = float(total - counts[label]), float(-counts[label])
    lean, left, best, cut = repeat(0.0), repeat(0.0), repeat(-1.0), repeat(0)
    for place in range(size - 1):
        key = load(keys, place * WIDTH)
        drawn = ((key >> DRAWN_SHIFT) & BYTE) * 1.0
        left = left + drawn
        lean = lean + drawn * where_equal(key & BYTE, label, inside, outside)
        squares = lean * lean
        if several:
            squares = squares + load(excess, place * WIDTH)
        best, cut = _better_cut(keys, place, key, squares / (left * (total - left)), best, cut)
    store(gains, 0, best)
    store(cuts, 0, cut)


@inlined
def scan_numbers(
    keys: np.ndarray, size: Index, mean: float, total: int, gains: np.ndarray, cuts: np.ndarray
) -> None:
    """As `scan_classes`, for the fall in the squared error of the levels about their ``mean``."""
    lean, left, best, cut = repeat(0.0), repeat(0.0), repeat(-1.0), repeat(0)
    for place in range(size - 1):
        key = load(keys, place * WIDTH)
        drawn = ((key >> LEVEL_BITS) & MOST_DRAWN) * 1.0
        left, lean = left + drawn, lean + drawn * ((key & TOP_LEVEL) - mean)
        best, cut = _better_cut(keys, place, key, lean * lean / (left * (total - left)), best, cut)
    store(gains, 0, best)
    store(cuts, 0, cut)
