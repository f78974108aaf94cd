"""Find samples so alike that they must be repeated measurements of one thing."""

import numpy as np
from sklearn.metrics import euclidean_distances

from metabo_r.data.preparation import Preparation, fit_preparation

_FEWEST_FEATURES = 8  # with fewer, strangers are often close by chance
_LARGEST_GROUP = 10
_GAP = 0.5  # a group's widest distance, relative to its distance from any other sample


def near_duplicates(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Per row, the first row of its group of near-duplicates (itself, where it has none).

    A group is a few samples that are all less than half as far from each other as from anyone
    else, on logged and scaled values. A whole class that stands apart is a signal, not a group.
    """
    first = np.arange(len(x))
    scaled = fit_preparation(Preparation(), x, np.ones(x.shape[1], dtype=bool)).scaled(x)
    if scaled.shape[1] < _FEWEST_FEATURES:
        return first
    distance = euclidean_distances(scaled)
    nearest = np.argsort(distance, axis=1, kind="stable")[:, : _LARGEST_GROUP + 1]
    reach = np.take_along_axis(distance, nearest, axis=1)
    class_sizes = np.bincount(y)
    # Larger groups come later, and absorb the groups inside them.
    for size in range(2, min(_LARGEST_GROUP, len(x) // 2) + 1):
        for row in np.flatnonzero(reach[:, size - 1] < _GAP * reach[:, size]):
            group = nearest[row, :size]
            whole_class = (np.bincount(y[group], minlength=len(class_sizes)) == class_sizes).any()
            widest = distance[np.ix_(group, group)].max()
            if not whole_class and widest < _GAP * reach[group, size].min():
                first[group] = group.min()
    return first
