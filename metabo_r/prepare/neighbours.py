"""Each sample's few nearest samples, in memory that grows only with the table."""

from typing import NamedTuple

import numpy as np

from metabo_r.core.compiling import kernel
from metabo_r.core.runtime import single_threaded_blas
from metabo_r.prepare.preparation import Preparation, fit_preparation

NEIGHBOURS = 10
_FEWEST_FEATURES = 8  # with fewer, strangers are often close by chance
_MOST_FEATURES = 4000  # give a distance to 1%
_BLOCK = 192  # samples compared with all later ones at once
_ROUNDING = 1e-13  # of a squared distance, relative to the squared lengths


class Neighbours(NamedTuple):
    """Samples by 1 + NEIGHBOURS: the sample itself, then the others, nearest first."""

    rows: np.ndarray
    distances: np.ndarray  # infinite where no further sample can be compared


def nearest_samples(x: np.ndarray) -> Neighbours:
    """By the root mean square difference of logged and scaled values.

    Only values that both samples show count: one filled-in gap would part two injections. Samples
    that share too few features are not compared.
    """
    x = np.ascontiguousarray(x[:, :: -(-x.shape[1] // _MOST_FEATURES)])
    rows = np.repeat(np.arange(len(x))[:, None], 1 + NEIGHBOURS, axis=1)
    squares = np.full(rows.shape, np.inf)
    squares[:, 0] = 0
    fitted = fit_preparation(Preparation(), x, np.ones(x.shape[1], dtype=bool))
    seen = ~(np.isnan(x).take(fitted.kept, axis=1) | (fitted.logged & (x == 0)[:, fitted.kept]))
    # In single precision, one wild sample would leave all the others at no distance.
    values = fitted.scaled(x)
    values *= seen
    enough = np.maximum(seen.sum(axis=1) / 2, _FEWEST_FEATURES)
    # Features with no gap add the same to every comparison, which saves three products of four.
    gaps = ~seen.all(axis=0)
    whole, lengths = int(np.sum(~gaps)), np.square(values[:, ~gaps]).sum(axis=1)
    partial, counted = np.square(values[:, gaps]), seen[:, gaps].astype(np.float32)
    seen = counted.astype(np.float64)
    with single_threaded_blas():
        for first in range(0, len(x), _BLOCK):
            own, later = slice(first, first + _BLOCK), slice(first, None)
            total = partial[own] @ seen[later].T + seen[own] @ partial[later].T
            total += lengths[own, None] + lengths[later]
            products, shared = (
                values[own] @ values[later].T,
                counted[own] @ counted[later].T + whole,
            )
            _keep_nearest(first, total, products, shared, enough, rows, squares)
    return Neighbours(rows, np.sqrt(squares))


@kernel
def _keep_nearest(
    first: int,
    lengths: np.ndarray,  # these three have a block of samples by all from its first on
    products: np.ndarray,
    shared: np.ndarray,
    enough: np.ndarray,
    rows: np.ndarray,
    squares: np.ndarray,
) -> None:
    for i in range(lengths.shape[0]):
        for j in range(np.uint64(i + 1), np.uint64(lengths.shape[1])):
            a, b = np.uint64(first + i), np.uint64(first) + j
            total = lengths[i, j] - 2 * products[i, j]
            square = total / shared[i, j] if total > _ROUNDING * lengths[i, j] else 0.0
            wanted = square < max(squares[a, NEIGHBOURS], squares[b, NEIGHBOURS])
            if not wanted or shared[i, j] < max(enough[a], enough[b]):
                continue
            for own, other in ((a, b), (b, a)):
                place = NEIGHBOURS
                while square < squares[own, place]:
                    if place < NEIGHBOURS:
                        rows[own, place + 1] = rows[own, place]
                        squares[own, place + 1] = squares[own, place]
                    rows[own, place], squares[own, place] = other, square
                    place -= 1
