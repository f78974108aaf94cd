"""Means of rows by subject, stratum or any other grouping."""

import numpy as np
from scipy import sparse

from metabo_r.data.resampling import Design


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


def cell_means(values: np.ndarray, design: Design) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Values averaged over repeated measurements, with the label and stratum of each average."""
    first = np.unique(design.cell, return_index=True)[1]
    return group_means(values, design.cell), design.y[first], design.strata[first]
