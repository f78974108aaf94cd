"""Correlations between features that class, batch and overall sample intensity do not explain."""

from dataclasses import dataclass

import numpy as np
from scipy import special, stats

from metabo_r.core.runtime import Run
from metabo_r.data.grouping import codes, group_means
from metabo_r.data.resampling import Design
from metabo_r.prepare.preparation import Preparation, fit_preparation

_FEWEST_FOR_INTENSITY = 20  # the mean of fewer features may be little but one metabolite
_FEWEST_DEGREES = 2
_MOST_PARTNERS = 40  # per feature
_LARGEST_P_VALUE = 0.01
_BLOCK = 256  # features handled at once, which bounds memory
_OUTCOME_BINS = 4  # of a numeric outcome
_OUTLIER = 3  # standard deviations


def residual_ranks(
    x: np.ndarray, design: Design, mode: np.ndarray, columns: np.ndarray
) -> tuple[np.ndarray, float]:
    """Per column and subject, the rank of what is left; and the degrees of freedom that cost.

    Class-by-batch means are taken out of the logged values, each subject is averaged, and the
    overall intensity of the feature's ion ``mode`` (a code per column of ``x``) is regressed out.
    """
    groups, subjects = (
        codes(design.in_classes(_OUTCOME_BINS).y, design.batch),
        design.subject.max() + 1,
    )
    sample = x[:, :: max(x.shape[1] // 2000, 1)]
    raw = any(fit_preparation(Preparation(), sample, np.ones(sample.shape[1], dtype=bool)).logged)
    left = np.empty((x.shape[1], subjects), dtype=np.float32)
    total, count = np.zeros((2, mode.max() + 1, subjects))
    for block in _blocks(x.shape[1]):
        left[block] = _within_groups(x[:, block], raw, groups, design.subject).T
        member = np.eye(len(total))[mode[block]].T
        total += member @ np.nan_to_num(left[block]).clip(-_OUTLIER, _OUTLIER)
        count += member @ ~np.isnan(left[block])
    few = count.max(axis=1) < _FEWEST_FOR_INTENSITY
    total[few], count[few] = total.sum(axis=0), count.sum(axis=0)
    intensity = _divide(total, count) * (count.max() >= _FEWEST_FOR_INTENSITY)

    ranks = np.empty((len(columns), subjects), dtype=np.float32)
    for block in _blocks(len(columns)):
        values = left[columns[block]]
        seen = ~np.isnan(values)
        values, level = _centred(values, seen), _centred(intensity[mode[columns[block]]], seen)
        slope = _divide(np.sum(values * level, axis=1), np.sum(level * level, axis=1))
        values -= slope[:, None] * level
        seen &= values.std(axis=1, keepdims=True) > 1e-5  # or intensity was all there was
        # Unseen values rank last, so they leave the other ranks alone.
        ranks[block] = np.where(
            seen, stats.rankdata(np.where(seen, values, np.inf), axis=1), np.nan
        )
    means = max(len(np.unique(design.y)), (groups.max() + 1) * subjects / len(x))
    return ranks, float(means + intensity.any())


def _within_groups(x: np.ndarray, raw: bool, groups: np.ndarray, subject: np.ndarray) -> np.ndarray:
    """Subjects by features: standardised deviations from the group's mean, NaN where unseen."""
    # A repeated minimum is a filled-in non-detect, and shared non-detects only mimic correlation.
    lowest = np.fmin.reduce(x, axis=0)
    at_floor = x == lowest
    seen = np.isfinite(x) & ~(at_floor & ((at_floor.sum(axis=0) > 1) | (raw & (lowest == 0))))
    values = np.log2(x, out=np.where(seen, x, 0.0), where=seen & raw & (lowest >= 0))
    shares = group_means(seen.astype(float), groups)
    means = _divide(group_means(values, groups), shares)
    seen &= (shares * np.bincount(groups)[:, None] > 1.5)[groups]
    shares = group_means(seen.astype(float), subject)
    deviation = _divide(group_means((values - means[groups]) * seen, subject), shares)
    spread = np.sqrt(_divide(np.sum(deviation**2, axis=0), np.sum(shares > 0, axis=0)))
    varies = spread > 1e-9 * np.abs(values).max(axis=0)
    return np.where((shares > 0) & varies, _divide(deviation, spread), np.nan)


def correlate(first: np.ndarray, second: np.ndarray, spent: float) -> tuple[np.ndarray, np.ndarray]:
    """Correlation along the last axis where both are seen, and its degrees of freedom."""
    seen = ~(np.isnan(first) | np.isnan(second))
    first, second = _centred(first, seen), _centred(second, seen)
    products = (
        np.sum(a * b, axis=-1) for a, b in ((first, second), (first, first), (second, second))
    )
    shared, own, other = products
    degrees = seen.sum(axis=-1) - spent - 1
    known = (degrees >= _FEWEST_DEGREES) & (own * other > 0)
    return np.where(known, _divide(shared, np.sqrt(own * other)).clip(-1, 1), np.nan), degrees


@dataclass(frozen=True, eq=False)
class Partners:
    """Pairs of co-eluting features that correlate, each pair once."""

    first: np.ndarray
    second: np.ndarray
    correlation: np.ndarray
    place: np.ndarray  # 1 if each is the other's best partner; the geometric mean of both places
    by_chance: np.ndarray  # how many unrelated partners as good a feature would have


def find_partners(
    ranks: np.ndarray,
    spent: float,
    rt: np.ndarray,
    rt_tolerance: float,
    least: float,
    run: Run | None = None,
) -> Partners:
    """Each feature's best partners. A missing retention time rules nobody out."""
    order = np.argsort(rt, kind="stable")
    rt, timed = rt[order], np.count_nonzero(~np.isnan(rt))
    unit = np.empty_like(ranks)
    for block in _blocks(len(ranks)):
        centred = _centred(ranks[order[block]], ~np.isnan(ranks[order[block]]))
        unit[block] = _divide(centred, np.linalg.norm(centred, axis=1, keepdims=True))

    def search(block: slice) -> np.ndarray:
        rows, window = np.arange(block.start, block.stop), slice(0, len(rt))
        if timed == len(rt):
            start = np.searchsorted(rt, rt[rows[0]] - rt_tolerance, "left")
            window = slice(start, np.searchsorted(rt, rt[rows[-1]] + rt_tolerance, "right"))
        # Gaps count as average here, which is quick and only decides whom to look at.
        rough = unit[block] @ unit[window].T
        apart = np.zeros((len(rows), 1), dtype=bool)
        if timed:
            apart = np.abs(rt[block, None] - rt[window]) > rt_tolerance
            rough[apart] = -1
        rough[rows - block.start, rows - window.start] = -1
        count = min(_MOST_PARTNERS, rough.shape[1])
        best = np.argpartition(rough, -count, axis=1)[:, -count:]
        row, column = np.nonzero(np.take_along_axis(rough, best, axis=1) > least / 2)
        first, second = order[rows[row]], order[best[row, column] + window.start]
        r, degrees = np.empty((2, len(row)))
        for part in _blocks(len(row)):
            r[part], degrees[part] = correlate(ranks[first[part]], ranks[second[part]], spent)
        p_value = _p_value(r, degrees)
        candidates = (rough.shape[1] - 1 - apart.sum(axis=1))[row]
        found = np.column_stack([first, second, r, p_value * candidates])
        return found[(r >= least) & (p_value <= _LARGEST_P_VALUE)]

    blocks = _blocks(len(ranks))
    found = run.map(search, blocks, "Correlating") if run else list(map(search, blocks))
    return _each_pair_once(np.vstack([np.empty((0, 4)), *found]), len(ranks))


def _p_value(r: np.ndarray, degrees: np.ndarray) -> np.ndarray:
    """One-sided, by Fisher's z with Fieller's variance for ranks.

    A few subjects can agree in order by luck, so no p-value is below the chance of that.
    """
    z = np.arctanh(r.clip(0, 1 - 1e-9)) * np.sqrt(np.maximum(degrees - 1, 0) / 1.06)
    return np.maximum(special.ndtr(-z), special.rgamma(degrees + 3))


def _each_pair_once(found: np.ndarray, features: int) -> Partners:
    found = found[np.lexsort((-found[:, 2], found[:, 0]))]
    ends = found[:, :2].astype(np.int64)
    place = np.arange(len(ends)) - np.searchsorted(ends[:, 0], ends[:, 0]) + 1
    ends.sort(axis=1)
    _, once, pair, listed = np.unique(
        ends @ [features, 1], return_index=True, return_inverse=True, return_counts=True
    )
    log_places = np.bincount(pair, np.log(place)) + (2 - listed) * np.log(2 * _MOST_PARTNERS)
    return Partners(
        first=ends[once, 0],
        second=ends[once, 1],
        correlation=found[once, 2],
        place=np.exp(log_places / 2),
        by_chance=np.bincount(pair, found[:, 3]) / listed,
    )


def _blocks(count: int) -> list[slice]:
    return [slice(start, min(start + _BLOCK, count)) for start in range(0, count, _BLOCK)]


def _centred(values: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Deviations from the mean of the seen values along the last axis, and 0 elsewhere."""
    values = np.where(seen, values, 0).astype(float)
    mean = values.sum(axis=-1, keepdims=True) / np.maximum(seen.sum(axis=-1, keepdims=True), 1)
    return (values - mean) * seen


def _divide(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """0 where there is nothing to divide by."""
    return top / np.where(bottom > 0, bottom, np.inf)
