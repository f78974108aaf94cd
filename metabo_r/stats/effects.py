"""How each feature differs between classes, taken alone and with the subject as the unit."""

import numpy as np
import pandas as pd
from scipy import special
from statsmodels.stats.multitest import fdrcorrection

from metabo_r.core.ranking import column_ranks
from metabo_r.data.grouping import cell_means, group_means, less_group_means
from metabo_r.data.resampling import Design, codes
from metabo_r.prepare.study import Study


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
