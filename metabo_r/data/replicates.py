"""Find samples so alike that they must be repeated measurements of one thing."""

import numpy as np
import pandas as pd
from sklearn.metrics.pairwise import nan_euclidean_distances

from metabo_r.data.preparation import Preparation, fit_preparation

_FEWEST_FEATURES = 8  # with fewer, strangers are often close by chance
_LARGEST_GROUP = 10
_MOSTLY = 0.75
_GAP = 0.5  # a group's widest distance, relative to its distance from any other sample


def sample_distances(x: np.ndarray) -> np.ndarray:
    """Distances on logged and scaled values; infinite where two samples share too few features.

    Only values that both samples show count: one filled-in gap would part two injections.
    """
    fitted = fit_preparation(Preparation(), x, np.ones(x.shape[1], dtype=bool))
    if len(fitted.kept) < _FEWEST_FEATURES:
        return np.where(np.eye(len(x)), 0, np.inf)
    scaled, kept = fitted.scaled(x), x[:, fitted.kept]
    unseen = np.isnan(kept) | (fitted.logged & (kept == 0))
    scaled[unseen] = np.nan
    distance = nan_euclidean_distances(scaled, copy=False)
    seen = (~unseen).astype(np.float32)
    shared = seen @ seen.T
    enough = np.maximum(shared.diagonal() / 2, _FEWEST_FEATURES)
    distance[(shared < enough) | (shared < enough[:, None])] = np.inf
    np.fill_diagonal(distance, 0)
    return distance


def near_duplicates(distance: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Per row, the first row of its group of near-duplicates (itself, where it has none).

    A group is a few samples that are all less than half as far from each other as from anyone
    else. A whole class that stands apart is a signal, not a group.
    """
    first = np.arange(len(y))
    nearest = np.argsort(distance, axis=1, kind="stable")[:, : _LARGEST_GROUP + 1]
    reach = np.take_along_axis(distance, nearest, axis=1)
    class_sizes = np.bincount(y)
    # Larger groups come later, and absorb the groups inside them.
    for size in range(2, min(_LARGEST_GROUP, len(y) // 2) + 1):
        apart = np.isfinite(reach[:, size]) & (reach[:, size - 1] < _GAP * reach[:, size])
        for row in np.flatnonzero(apart):
            group = nearest[row, :size]
            whole_class = (np.bincount(y[group], minlength=len(class_sizes)) == class_sizes).any()
            widest = distance[np.ix_(group, group)].max()
            if not whole_class and widest < _GAP * reach[group, size].min():
                first[group] = group.min()
    return first


def namesakes(x: np.ndarray, y: np.ndarray, ids: np.ndarray) -> list[str]:
    """Some samples whose ids share a part, if such a part seems to name the subject."""
    code = subjects_in_ids(sample_distances(x), y, ids)
    return [] if code is None else sorted(ids[code == np.bincount(code).argmax()])


def subjects_in_ids(distance: np.ndarray, y: np.ndarray, ids: np.ndarray) -> np.ndarray | None:
    """A subject code per sample, if a part of the ids seems to name the subject.

    Repeats from different days can lie too far apart to be near-duplicates. What gives them away
    is that most samples' nearest neighbour has the same class and the same part in its id.
    """
    distance = np.where(np.eye(len(y), dtype=bool), np.inf, distance)
    nearest, compared = distance.argmin(axis=1), np.isfinite(distance).any(axis=1)
    names, separator = pd.Series(ids, dtype=object), r"[\W_]+"
    parts = names.str.split(separator, regex=True, expand=True).fillna("")
    parts["stem"] = names.str.replace(separator + r"[^\W_]*$", "", regex=True)
    for _, part in parts.items():
        code = pd.factorize(part)[0]
        sizes, classes = np.bincount(code), pd.Series(y).groupby(code).nunique()
        like_subjects = len(sizes) > 3 * (y.max() + 1) and (classes == 1).all()
        if like_subjects and np.mean(compared & (code[nearest] == code)) >= _MOSTLY:
            return code
    return None
