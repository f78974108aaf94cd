"""Pairs of strongly correlated features, found without the labels. Their ratio may be a marker."""

from collections.abc import Iterator

import numpy as np

_LEAST_CORRELATION = 0.6
_ALL_AT_ONCE = 3000  # columns that are all compared with each other
_NEIGHBOURHOOD = 400
_SEARCHES = 6


def correlated_pairs(scores: np.ndarray) -> np.ndarray:
    """Rows of two column numbers: each standardised column with its most correlated other.

    A very wide table is searched in neighbourhoods of similar columns, which finds nearly all
    of the close pairs and fewer of the loose ones.
    """
    columns = np.ascontiguousarray(scores.T, dtype=np.float32)
    closest, partner = np.zeros(len(columns)), np.zeros(len(columns), dtype=np.int64)
    everything, rng = np.arange(len(columns)), np.random.default_rng(0)
    groups = [everything]
    if len(columns) > _ALL_AT_ONCE:
        groups = [part for _ in range(_SEARCHES) for part in _halved(columns, everything, rng)]
    for group in groups:
        block = columns[group]
        products = block @ block.T
        np.fill_diagonal(products, 0)
        best = products.argmax(axis=1)
        correlation = products[np.arange(len(group)), best] / len(scores)
        closer = correlation > closest[group]
        closest[group[closer]], partner[group[closer]] = correlation[closer], group[best[closer]]
    pairs = np.column_stack([everything, partner])[closest >= _LEAST_CORRELATION]
    return np.unique(np.sort(pairs, axis=1), axis=0)


def _halved(
    columns: np.ndarray, group: np.ndarray, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Halve the group along random directions until the parts are small."""
    if len(group) <= _NEIGHBOURHOOD:
        yield group
        return
    along = columns[group] @ rng.standard_normal(columns.shape[1], dtype=np.float32)
    for half in np.array_split(group[np.argsort(along, kind="stable")], 2):
        yield from _halved(columns, half, rng)
