"""Sorts and ranks every column of a table, several times faster than argsort and rankdata.

numpy sorts plain integers far faster than it sorts indices. So each row number rides in the last
bits of its value, and the few values that differ only there are put right afterwards.
"""

from collections.abc import Iterator

import numpy as np

from metabo_r.core.compiling import kernel

MOST_ROWS = 2**15 - 1  # the forests hold ranks in 15 bits
_BLOCK = 2**16  # values sorted at once, so that they stay in the processor's cache
_MAGNITUDE = 2**63 - 1


def sorted_rows(x: np.ndarray) -> np.ndarray:
    """Columns by places: the rows by rising value. NaN is lowest, and ties keep their order."""
    order = np.empty(x.shape[::-1], dtype=np.uint16)
    for columns, _, rows in _sorted_blocks(x):
        order[columns] = rows
    return order


def column_ranks(x: np.ndarray) -> np.ndarray:
    """Ranks from 1 within each column. NaN is lowest, and ties share their mean rank."""
    ranks = np.empty(x.shape)
    for columns, values, rows in _sorted_blocks(x):
        _replace_by_ranks(values, rows)
        ranks[:, columns] = values.T
    return ranks


def _sorted_blocks(x: np.ndarray) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
    """Some columns at a time: their values and their sorted rows, a column along each line."""
    width = _BLOCK // max(len(x), 1)
    for start in range(0, x.shape[1], width):
        columns = slice(start, start + width)
        values = np.array(x[:, columns].T, dtype=np.float64, order="C")
        keys = np.empty(values.shape, dtype=np.int64)
        _write_keys(values, values.view(np.int64), keys)
        keys.sort(axis=1)
        _finish_sorting(values, keys)
        yield columns, values, keys


@kernel
def _write_keys(values: np.ndarray, bits: np.ndarray, keys: np.ndarray) -> None:
    """Integers that rise with the values and end in the row. ``bits`` is a view of ``values``."""
    for column in range(values.shape[0]):
        for row in range(values.shape[1]):
            value = values[column, row]
            values[column, row] = value + 0.0 if value == value else -np.inf  # -0.0 becomes 0.0
        for row in range(values.shape[1]):
            rising = bits[column, row] ^ ((bits[column, row] >> 63) & _MAGNITUDE)
            keys[column, row] = (rising & ~MOST_ROWS) | row


@kernel
def _finish_sorting(values: np.ndarray, keys: np.ndarray) -> None:
    """Turn sorted keys into rows, by an insertion sort that seldom has anything to move."""
    for column in range(values.shape[0]):
        highest = -np.inf
        for place in range(values.shape[1]):
            row, free = keys[column, place] & MOST_ROWS, place
            value = values[column, row]
            if value < highest:
                while free and values[column, keys[column, free - 1]] > value:
                    keys[column, free] = keys[column, free - 1]
                    free -= 1
            keys[column, free], highest = row, max(highest, value)


@kernel
def _replace_by_ranks(values: np.ndarray, rows: np.ndarray) -> None:
    n = values.shape[1]
    for column in range(values.shape[0]):
        first = 0
        while first < n:
            row, end = np.uint64(rows[column, first]), first + 1
            while end < n and values[column, np.uint64(rows[column, end])] == values[column, row]:
                end += 1
            values[column, row] = (first + end + 1) / 2
            if end - first > 1:
                for place in range(first, end):
                    values[column, rows[column, place]] = values[column, row]
            first = end
