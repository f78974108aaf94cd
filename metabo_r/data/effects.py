"""How each feature differs between classes, taken alone and with the subject as the unit."""

import numpy as np
import pandas as pd
from scipy import sparse, stats
from statsmodels.stats.multitest import fdrcorrection

from metabo_r.data.resampling import Design, codes
from metabo_r.data.study import Study


def group_means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The mean row of each group, for groups numbered from 0 without gaps."""
    shares = 1 / np.bincount(groups)[groups]
    return sparse.csr_array((shares, (groups, np.arange(len(groups))))) @ values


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
    aligned = means - group_means(means, stratum)[stratum] if stratum.any() else means
    ranks = stats.rankdata(aligned, axis=0)
    ranks -= group_means(ranks, stratum)[stratum]
    member = np.eye(design.n_classes)[y][:, 1:]
    member -= group_means(member, stratum)[stratum]
    sizes = np.bincount(stratum)
    # The covariance of the rank sums under shuffling, added up over strata.
    spread = group_means(ranks**2, stratum) * (sizes / np.maximum(sizes - 1, 1))[:, None]
    products = (member[:, :, None] * member[:, None, :]).reshape(len(y), -1)
    covariance = spread.T @ (group_means(products, stratum) * sizes[:, None])
    degrees = design.n_classes - 1
    sums = ranks.T @ member
    inverse = np.linalg.pinv(covariance.reshape(-1, degrees, degrees), hermitian=True)
    return stats.chi2.sf(np.einsum("ja,jab,jb->j", sums, inverse, sums), degrees)


def feature_effects(study: Study) -> pd.DataFrame:
    """Per ``feature``: ``effect_size``, ``log2_fold_change``, ``p_value`` and ``q_value``.

    The effect size is the standardised difference of the prepared values, positive class minus
    control; with more classes, highest minus lowest. The fold change is that of geometric means,
    and is missing where values are not intensities. Features that preparation drops have neither,
    and a p-value of 1.
    """
    design, fitted = study.design, study.prepare_blind()
    scaled = fitted.scaled(study.x)
    weights = design.score_weights()
    member = np.eye(design.n_classes)[design.y] * weights[:, None]
    means = (member / member.sum(axis=0)).T @ scaled
    difference = means[1] - means[0] if design.n_classes == 2 else np.ptp(means, axis=0)
    groups = codes(design.y, design.batch)
    residual = scaled - group_means(scaled, groups)[groups]
    unbiased = len(groups) / max(len(groups) - groups.max() - 1, 1)
    within = np.sqrt(weights @ residual**2 * unbiased)
    # The floor keeps the effect finite for a feature that is constant within each class.
    effect = difference / np.maximum(within, 1e-3 * np.abs(difference) + np.finfo(float).tiny)
    p_values = rank_test(scaled, design)
    table = pd.DataFrame(
        {
            "effect_size": effect,
            "log2_fold_change": np.where(fitted.logged, difference * fitted.spread, np.nan),
            "p_value": p_values,
            "q_value": fdrcorrection(p_values)[1],
        },
        index=fitted.kept,
    )
    table = table.reindex(range(study.x.shape[1])).fillna({"p_value": 1.0, "q_value": 1.0})
    table.insert(0, "feature", study.features)
    return table
