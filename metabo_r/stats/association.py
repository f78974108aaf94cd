"""How strongly class goes with a batch, a covariate or the order of injection."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from metabo_r.core.results import SIGNIFICANCE
from metabo_r.data.rank_test import rank_test
from metabo_r.data.resampling import Design


class Association(NamedTuple):
    strength: float
    p_value: float
    separable: bool


_NO_ASSOCIATION = Association(0.0, 1.0, True)


def class_counts(
    level: np.ndarray, design: Design, weights: np.ndarray | None = None
) -> np.ndarray:
    """Levels by classes."""
    slots = (level.max() + 1) * design.n_classes
    counts = np.bincount(level * design.n_classes + design.y, weights, slots)
    return counts.reshape(-1, design.n_classes)


def level_association(level: np.ndarray, design: Design) -> Association:
    """Cramér's V and the chi-squared test, with each subject counted once a class."""
    counts = class_counts(level, design, 1 / np.bincount(design.cell)[design.cell])
    counts = counts[:, counts.any(axis=0)]
    if min(counts.shape) < 2:
        return _NO_ASSOCIATION
    test = stats.chi2_contingency(counts, correction=False)
    strength = np.sqrt(test.statistic / counts.sum() / (min(counts.shape) - 1))
    shared = np.count_nonzero(counts, axis=1) > 1
    return Association(min(strength, 1.0), test.pvalue, counts[shared].any(axis=0).all())


def _per_subject(values: np.ndarray, design: Design) -> pd.DataFrame:
    """The mean ``value``, ``y`` and first ``batch`` of each subject in each class, where known."""
    table = pd.DataFrame({"value": values, "y": design.y, "batch": design.batch})
    return table.groupby(design.cell).agg({"value": "mean", "y": "min", "batch": "min"}).dropna()


def numeric_association(values: np.ndarray, design: Design) -> Association:
    """The largest rank-biserial correlation of two classes, and the Kruskal-Wallis test."""
    table = _per_subject(values, design)
    if min(table["value"].nunique(), table["y"].nunique()) < 2:
        return _NO_ASSOCIATION
    strength = 0.0
    for first, second in combinations(
        [part.to_numpy() for _, part in table.groupby("y")["value"]], 2
    ):
        lower = np.searchsorted(np.sort(first), second, "left").sum()
        higher = np.searchsorted(np.sort(second), first, "left").sum()
        strength = max(strength, abs(lower - higher) / (len(first) * len(second)))
    present = Design.independent(pd.factorize(table["y"])[0])
    p_value = rank_test(table[["value"]].to_numpy(), present)[0]
    by_luck = present.n_classes > 2 and p_value > SIGNIFICANCE  # some two of many small classes
    return Association(strength, p_value, strength < 1 or by_luck)


def column_association(values: pd.Series, design: Design) -> Association:
    """Of a column of metadata, in the design's row order."""
    if pd.api.types.is_numeric_dtype(values):
        return numeric_association(values.to_numpy(float, na_value=np.nan), design)
    return level_association(pd.factorize(values, use_na_sentinel=False)[0], design)


def order_association(order: np.ndarray, design: Design) -> Association:
    """The stronger of a trend over the run and of classes injected in blocks (the runs test)."""
    trend, table = numeric_association(order, design), _per_subject(order, design)
    if trend is _NO_ASSOCIATION or table.duplicated(["batch", "value"]).mean() > 0.5:
        return trend
    y = table.sort_values(["batch", "value"])["y"].to_numpy()
    sizes, count = np.unique(y, return_counts=True)[1].astype(float), len(y)
    squares, cubes = np.sum(sizes**2), np.sum(sizes**3)
    expected = count + 1 - squares / count
    variance = squares * (squares + count * (count + 1)) - 2 * count * cubes - count**3
    variance /= count**2 * (count - 1)
    if variance <= 0:
        return trend
    lacking = expected - 1 - np.count_nonzero(np.diff(y))
    p_value = stats.norm.sf((lacking - 0.5) / np.sqrt(variance))
    return Association(
        max(trend.strength, lacking / (expected - len(sizes))),
        min(2 * min(trend.p_value, p_value), 1.0),
        trend.separable,
    )
