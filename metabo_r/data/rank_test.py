"""Rank tests of each column against the outcome, beyond the design."""

import numpy as np
from scipy import special

from metabo_r.core.ranking import column_ranks
from metabo_r.data.grouping import group_means, less_group_means
from metabo_r.data.resampling import Design
from metabo_r.data.terms import orthonormal


def rank_test(values: np.ndarray, design: Design) -> np.ndarray:
    """Two-sided p-values of a rank test of any class difference, one for each column.

    Ranks are compared within `Design.strata`, so pairs and batches are respected. With one stratum
    it is the Kruskal-Wallis test, which for two classes is Mann-Whitney's without continuity
    correction. With order or covariates the ranks are taken beyond those.
    """
    if design.outcome.numeric:
        return _rank_correlation_test(values, design)
    if design.terms:
        return _adjusted_rank_test(values, design)
    means, y, stratum = design.cell_means(values)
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


def _adjusted_rank_test(values: np.ndarray, design: Design) -> np.ndarray:
    means, y, _ = design.cell_means(values)
    ranks, degrees = design.beyond(column_ranks(design.beyond(means)[0]))
    member = orthonormal(design.beyond(design.outcome.targets(y))[0])
    tested, total = member.shape[1], np.sum(ranks**2, axis=0)
    if not 0 < tested < degrees:
        return np.ones(values.shape[1])
    explained = np.sum((member.T @ ranks) ** 2, axis=0) / np.maximum(total, 1e-6)
    return special.chdtrc(tested, degrees * explained)  # an F test of ranks overstates far out


def _rank_correlation_test(values: np.ndarray, design: Design) -> np.ndarray:
    """Spearman's test, with the variance split between and within subjects."""
    means, y, _ = design.cell_means(values)
    ranks, degrees = design.beyond(column_ranks(design.beyond(means)[0]))
    outcome = design.beyond(column_ranks(y[:, None]))[0]
    subject = design.subject[design.first_of_cell]
    sizes = np.bincount(subject)
    (between, within), (outcome_between, outcome_within) = (
        (group_means(own, subject), less_group_means(own, subject)) for own in (ranks, outcome)
    )
    repeats = len(y) - len(sizes)
    variance = np.sum(between**2, axis=0) * np.sum((sizes * outcome_between[:, 0]) ** 2)
    variance /= max(degrees - repeats, 1)
    variance += np.sum(within**2, axis=0) * np.sum(outcome_within**2) / max(repeats, 1)
    return special.chdtrc(1, (outcome[:, 0] @ ranks) ** 2 / np.maximum(variance, 1e-6))


def patchy_rank_test(values: np.ndarray, gaps: np.ndarray, design: Design) -> np.ndarray:
    """Gaps in every class are hardly low values, so the measured ones are also tested alone."""
    filled, measured = (rank_test(own, design) for own in (values, with_neutral_gaps(values, gaps)))
    return np.minimum(2 * np.minimum(filled, measured), 1)


def with_neutral_gaps(values: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """With each column's gaps at the median of the rest."""
    return np.where(gaps, np.ma.median(np.ma.array(values, mask=gaps), axis=0).data, values)
