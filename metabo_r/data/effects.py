"""How each feature differs between classes, taken alone and with the subject as the unit."""

import numpy as np
import pandas as pd
from scipy import sparse, special
from statsmodels.stats.multitest import fdrcorrection

from metabo_r.data.ranking import column_ranks
from metabo_r.data.resampling import Design, codes
from metabo_r.data.study import Study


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


def rank_test(values: np.ndarray, design: Design) -> np.ndarray:
    """Two-sided p-values of a rank test of any class difference, one for each column.

    Ranks are compared within `Design.strata`, so pairs and batches are respected. With one stratum
    it is the Kruskal-Wallis test, which for two classes is Mann-Whitney's without continuity
    correction.
    """
    means, y, stratum = cell_means(values, design)
    aligned = less_group_means(means, stratum) if stratum.any() else means
    ranks = less_group_means(column_ranks(aligned), stratum)
    member = less_group_means(np.eye(design.n_classes)[y][:, 1:], stratum)
    sizes = np.bincount(stratum)
    # The covariance of the rank sums under shuffling, added up over strata.
    spread = group_means(ranks**2, stratum) * (sizes / np.maximum(sizes - 1, 1))[:, None]
    products = (member[:, :, None] * member[:, None, :]).reshape(len(y), -1)
    covariance = spread.T @ (group_means(products, stratum) * sizes[:, None])
    degrees = design.n_classes - 1
    sums = ranks.T @ member
    if degrees == 1:  # the same test, without a matrix to invert for every column
        deviation = np.sqrt(np.where(covariance > 0, covariance, np.inf))
        return 2 * special.ndtr(-np.abs(sums / deviation))[:, 0]
    inverse = np.linalg.pinv(covariance.reshape(-1, degrees, degrees), hermitian=True)
    statistic = np.einsum("ja,jab,jb->j", sums, inverse, sums)
    return special.chdtrc(degrees, np.maximum(statistic, 0))


def feature_effects(study: Study) -> pd.DataFrame:
    """Per ``feature``: ``effect_size``, ``log2_fold_change``, ``p_value`` and ``q_value``.

    The effect size is the standardised difference of the prepared values, positive class minus
    control; with more classes, highest minus lowest. The fold change is that of geometric means,
    and is missing where values are not intensities. Features that preparation drops have neither,
    and a p-value of 1.
    """
    design, fitted = study.design, study.blind_preparation
    scaled = fitted.scaled(study.x)
    weights = design.score_weights()
    member = np.eye(design.n_classes)[design.y] * weights[:, None]
    means = (member / member.sum(axis=0)).T @ scaled
    difference = means[1] - means[0] if design.n_classes == 2 else np.ptp(means, axis=0)
    groups = codes(design.y, design.batch)
    residual = less_group_means(scaled, groups)
    unbiased = len(groups) / max(len(groups) - groups.max() - 1, 1)
    within = np.sqrt(weights @ residual**2 * unbiased)
    # The floor keeps the effect finite for a feature that is constant within each class.
    effect = difference / np.maximum(within, 1e-3 * np.abs(difference) + np.finfo(float).tiny)
    p_values = rank_test(scaled, design)
    figures = np.tile([[np.nan], [np.nan], [1.0], [1.0]], study.x.shape[1])
    change = np.where(fitted.logged, difference * fitted.spread, np.nan)
    figures[:, fitted.kept] = effect, change, p_values, fdrcorrection(p_values)[1]
    names = ("effect_size", "log2_fold_change", "p_value", "q_value")
    return pd.DataFrame({"feature": study.features, **dict(zip(names, figures, strict=True))})
