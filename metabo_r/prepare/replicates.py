"""Find samples that must be repeated measurements of one thing, by their values or their ids."""

import re
from collections.abc import Iterator
from itertools import zip_longest

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from metabo_r.core.ranking import column_ranks
from metabo_r.data.grouping import codes, group_means, less_group_means
from metabo_r.prepare.neighbours import NEIGHBOURS, Neighbours, nearest_samples

FEWEST_SUBJECTS = 5

_FALSE_GROUPS = 0.01  # the false discovery rate among groups
_FEWEST_GROUPS = 3  # unless they are near-identical: one cluster is more often biology
_NEAR_IDENTICAL = 0.5  # a group's widest distance, relative to its distance from any other sample
_GAP_EVIDENCE = 8.0  # four standard errors of a log median of steps, times the root of the samples
_LEAST_GAP = 2.5
_WIDESPREAD = 0.25  # of the samples are in groups, so that the study evidently has repeats
_SEPARATOR = re.compile(r"[\W_]+")
_LAST_TOKEN = re.compile(r"[\W_]*(\d+|[^\W\d_]+)$")
_MOST_VISITS = 12  # on average; larger groups are batches or conditions
# The least mean correlation, and its least z, for ids to group samples within a class or across.
# Pairing samples in error costs little, and merging them costs much.
_TO_MERGE, _TO_PAIR = (0.2, 4.5), (0.05, 3.5)
_FEATURES_COMPARED = 2000


def repeated_samples(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """A code per sample, shared among repeats: injections of a sample, then visits."""
    subject = near_duplicates(nearest_samples(x), y)
    if subject.max() + 1 > len(y) * (1 - _WIDESPREAD):
        return subject
    means = pd.DataFrame(x).groupby(subject).mean().to_numpy()
    first = np.unique(subject, return_index=True)[1]
    return near_duplicates(nearest_samples(means), y[first])[subject]


def near_duplicates(neighbours: Neighbours, y: np.ndarray) -> np.ndarray:
    """A code per sample, shared within each group of repeats.

    A group is a few samples that are each other's nearest, with a gap to all others. Among
    unrelated samples that vary in d directions, a gap of ratio r after k neighbours has the chance
    r ** (d * k). A whole class that stands apart is a signal, not a group.
    """
    groups, ratios, widths = _closed_groups(neighbours, y)
    if not groups:
        return np.arange(len(y))
    sizes = np.array([len(group) for group in groups])
    directions, usual_sizes = _gaps(neighbours.distances)
    p_values = ratios ** (directions * (sizes - 1))
    rising = np.sort(p_values)
    passing = rising <= _FALSE_GROUPS * np.arange(1, len(rising) + 1) / len(y)
    found = p_values <= rising[passing].max(initial=-1)
    found &= (ratios < _NEAR_IDENTICAL) | (found.sum() >= _FEWEST_GROUPS)
    found |= np.isin(sizes, usual_sizes)
    links, grouped = [], np.zeros(len(y), dtype=bool)
    for k in np.flatnonzero(found):  # smallest first
        # Groups of groups are judged afresh, on their means.
        if ratios[k] < _NEAR_IDENTICAL or not grouped[groups[k]].all():
            links += [(groups[k][0], row) for row in groups[k]]
            grouped[groups[k]] = True
        else:
            found[k] = False
    subject = _linked(links, len(y))
    if np.mean(np.bincount(subject)[subject] > 1) >= _WIDESPREAD:
        # Every repeat that is missed counts as fresh evidence, so now likeness alone suffices.
        beyond = np.median(widths[found] / np.maximum(ratios[found], 1e-9))
        limit = (np.median(widths[found]) + beyond) / 2
        rows, reach = neighbours
        close = (reach < limit) & (y[rows] == y[:, None])
        extended = _linked([*links, *zip(np.nonzero(close)[0], rows[close], strict=True)], len(y))
        small = np.bincount(extended)[extended] <= 2 * np.bincount(subject).max()
        subject = codes(extended, np.where(small, 0, subject))
    return subject


def _closed_groups(
    neighbours: Neighbours, y: np.ndarray
) -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
    """The sets of samples that are each other's nearest, the gap around each, and its width."""
    nearest, reach = neighbours
    labels, class_sizes = np.unique(y, return_counts=True)
    groups, ratios, widths = [], [np.zeros(0)], [np.zeros(0)]
    for size in range(2, min(NEIGHBOURS, len(y) // 2) + 1):
        circles = np.sort(nearest[:, :size], axis=1)
        own = circles[circles[:, 0] == np.arange(len(y))]
        own = own[(circles[own] == own[:, None]).all(axis=(1, 2))]
        whole_class = ((y[own, None] == labels).sum(axis=1) == class_sizes) & (class_sizes > 1)
        compared = np.isfinite(reach[own, size]) & (reach[own, size] > 0)
        own = own[compared.all(axis=1) & ~whole_class.any(axis=1)]
        groups += list(own)
        ratios.append(np.mean(reach[own, size - 1] / reach[own, size], axis=1))
        widths.append(reach[own, size - 1].mean(axis=1))
    return groups, np.concatenate(ratios), np.concatenate(widths)


def _gaps(reach: np.ndarray) -> tuple[float, np.ndarray]:
    """In how many directions samples vary, and the group sizes at which most samples meet a gap.

    Scaled by k, the step from the k-th neighbour to the next is alike for every k unless the study
    has repeats.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        steps = np.arange(1, NEIGHBOURS) * np.log(reach[:, 2:] / reach[:, 1:-1])
    known = np.ma.masked_invalid(steps)
    typical = np.ma.median(known) if known.count() else 0
    if not typical > 0:
        return 1.0, np.zeros(0)
    bar = typical * max(np.exp(_GAP_EVIDENCE / np.sqrt(len(reach))), _LEAST_GAP)
    return float(np.log(2) / typical), 2 + np.flatnonzero(
        np.ma.median(known, axis=0).filled(0) > bar
    )


def _linked(links: list[tuple[int, int]], count: int) -> np.ndarray:
    ends = np.array(links, dtype=np.int64).reshape(-1, 2).T
    graph = coo_array((np.ones(ends.shape[1]), tuple(ends)), shape=(count, count))
    return connected_components(graph, directed=False)[1].astype(np.int64)


def merged(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Codes that are equal wherever either of these is."""
    links = [
        (row, leaders[code])
        for own in (first, second)
        for leaders in [np.unique(own, return_index=True)[1]]
        for row, code in enumerate(own)
    ]
    return _linked(links, len(first))


def subjects_in_ids(x: np.ndarray, y: np.ndarray, batch: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """A code per sample, shared where a part of the ids names the subject.

    Visits on different days can lie too far apart to be near-duplicates. What gives them away is
    that samples which share that part are more alike than others, class and batch aside.
    """
    subject = np.arange(len(y))
    candidates = [code for code in _id_groupings(ids) if _like_subjects(code, y)]
    if not candidates:
        return subject
    values = column_ranks(x[:, :: 1 + x.shape[1] // _FEATURES_COMPARED])
    values = less_group_means(less_group_means(values, codes(batch)), codes(y))
    values /= np.maximum(np.linalg.norm(values, axis=1, keepdims=True), 1e-9)
    products = values.T @ values if len(values) > values.shape[1] else values @ values.T
    spread = np.sqrt(max(np.sum(products**2) - len(y), 1) / (len(y) * (len(y) - 1)))

    def pairs(code: np.ndarray) -> np.ndarray:
        """The sum of the correlations within groups, and their number."""
        sizes = np.bincount(code)
        squares = sizes**2 @ np.sum(group_means(values, code) ** 2, axis=1)
        return np.array([squares - np.sum(values**2), sizes @ (sizes - 1)]) / 2

    # The closest groups first, and then any wider ones: injections of a visit, visits of a person.
    for code in sorted(candidates, key=lambda code: -np.divide(*pairs(code))):
        if codes(code, subject).max() == subject.max():
            total, count = pairs(code) - pairs(subject)
            likeness, z = _TO_PAIR if codes(code, y).max() == codes(subject, y).max() else _TO_MERGE
            if count and total >= max(likeness * count, z * spread * np.sqrt(count)):
                subject = code
    return subject


def _id_groupings(ids: np.ndarray) -> Iterator[np.ndarray]:
    """By each part of the ids, by all but one part, and by all but their last number or word."""
    parts = list(zip_longest(*map(_SEPARATOR.split, ids), fillvalue=""))
    others = [
        list(map(" ".join, zip(*parts[:k], *parts[k + 1 :], strict=True)))
        for k in range(len(parts))
    ]
    for keys in (*parts, *filter(None, others), [_LAST_TOKEN.sub("", name) for name in ids]):
        yield pd.factorize(np.array(keys, dtype=object))[0]


def _like_subjects(code: np.ndarray, y: np.ndarray) -> bool:
    """Fewer groups in a class are conditions that the ids spell out."""
    sizes = np.bincount(code)
    repeats = np.mean(sizes[code] > 1) >= 0.5 and np.mean(sizes[code]) <= _MOST_VISITS
    return bool(repeats) and fewest_in_a_class(code, y) >= FEWEST_SUBJECTS


def fewest_in_a_class(subject: np.ndarray, y: np.ndarray) -> int:
    return min(len(set(subject[y == label])) for label in set(y))
