"""Find samples so alike that they must be repeated measurements of one thing."""

import re
from itertools import zip_longest

import numpy as np
import pandas as pd

from metabo_r.prepare.neighbours import NEIGHBOURS, Neighbours

_MOSTLY = 0.75
_GAP = 0.5  # a group's widest distance, relative to its distance from any other sample
_SEPARATOR = re.compile(r"[\W_]+")
_LAST_PART = re.compile(r"[\W_]+[^\W_]*$")


def near_duplicates(neighbours: Neighbours, y: np.ndarray) -> np.ndarray:
    """Per row, the first row of its group of near-duplicates (itself, where it has none).

    A group is a few samples that are all less than half as far from each other as from anyone
    else. A whole class that stands apart is a signal, not a group.
    """
    first, (nearest, reach) = np.arange(len(y)), neighbours
    labels, class_sizes = np.unique(y, return_counts=True)
    apart = np.isfinite(reach[:, 1:]) & (reach[:, :-1] < _GAP * reach[:, 1:])
    # Larger groups come later, and absorb the groups inside them.
    for size in range(2, min(NEIGHBOURS, len(y) // 2) + 1):
        if not apart[:, size - 1].any():
            continue
        circles = np.sort(nearest[:, :size], axis=1)
        groups = circles[apart[:, size - 1]]
        closed = (circles[groups] == groups[:, None]).all(axis=(1, 2))
        tight = reach[groups, size - 1].max(axis=1) < _GAP * reach[groups, size].min(axis=1)
        whole_class = ((y[groups, None] == labels).sum(axis=1) == class_sizes).any(axis=1)
        groups = groups[closed & tight & ~whole_class]
        first[groups] = groups[:, :1]
    return first


def namesakes(neighbours: Neighbours, y: np.ndarray, ids: np.ndarray) -> list[str]:
    """Some samples whose ids share a part, if such a part seems to name the subject."""
    code = subjects_in_ids(neighbours, y, ids)
    return [] if code is None else sorted(ids[code == np.bincount(code).argmax()])


def subjects_in_ids(neighbours: Neighbours, y: np.ndarray, ids: np.ndarray) -> np.ndarray | None:
    """A subject code per sample, if a part of the ids seems to name the subject.

    Repeats from different days can lie too far apart to be near-duplicates. What gives them away
    is that most samples' nearest neighbour has the same class and the same part in its id.
    """
    nearest, compared = neighbours.rows[:, 1], np.isfinite(neighbours.distances[:, 1])
    stems = tuple(_LAST_PART.sub("", name) for name in ids)
    for part in (*zip_longest(*map(_SEPARATOR.split, ids), fillvalue=""), stems):
        code, names = pd.factorize(np.array(part, dtype=object))
        one_class_each = len(np.unique(code * (y.max() + 1) + y)) == len(names)
        like_subjects = len(names) > 3 * (y.max() + 1) and one_class_each
        if like_subjects and np.mean(compared & (code[nearest] == code)) >= _MOSTLY:
            return code
    return None
