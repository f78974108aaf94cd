"""Rows grouped by subject, stratum or anything else."""

import numpy as np
from scipy import sparse

MIXED = -1


def codes(*columns: np.ndarray) -> np.ndarray:
    """Number the distinct combinations of integer columns from 0, in sorted order."""
    combined = np.zeros(len(columns[0]), dtype=np.int64)
    for column in columns:
        shifted = column - column.min()
        combined = np.unique(combined * (shifted.max() + 1) + shifted, return_inverse=True)[1]
    return combined


def shared_value(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Per group, the code that all its rows share, or ``MIXED``."""
    shared = np.empty(groups.max() + 1, dtype=np.int64)
    shared[groups] = values
    shared[groups[shared[groups] != values]] = MIXED
    return shared


def group_means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The mean row of each group, for groups numbered from 0 without gaps."""
    sizes = np.bincount(groups)
    if (sizes == 1).all():
        return values[np.argsort(groups)].astype(float, copy=False)
    if len(sizes) == 1:
        return values.mean(axis=0, keepdims=True)
    entries = (1 / sizes[groups], groups, np.arange(len(groups) + 1))
    return sparse.csc_array(entries, shape=(len(sizes), len(groups))) @ values


def less_group_means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each row relative to the mean of its group."""
    means = group_means(values, groups)
    return values - (means if len(means) == 1 else means[groups])
