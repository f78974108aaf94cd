"""Medians of tables with gaps."""

import numpy as np


def column_medians(values: np.ndarray) -> np.ndarray:
    """Of the values that are not missing. Several times quicker than ``np.nanmedian``."""
    if not len(values):
        return np.full(values.shape[1:], np.nan)
    return sorted_medians(np.sort(values, axis=0), np.sum(~np.isnan(values), axis=0))


def sorted_medians(ordered: np.ndarray, count: np.ndarray) -> np.ndarray:
    """Of the first ``count`` values of each rising column."""
    middle = np.stack([np.maximum(count - 1, 0) // 2, count // 2])
    return np.take_along_axis(ordered, middle, axis=0).mean(axis=0)
