"""The t-test filter, and the cut-off that it chooses by cross-validation."""

from dataclasses import replace

import numpy as np
from scipy.special import fdtrc, ndtr

from metabo_r.core.runtime import checkpoint
from metabo_r.data.outcome import class_scores
from metabo_r.data.resampling import Design, Split
from metabo_r.workflows.panel.discriminant import Moments

CUTOFFS = (0.05, 0.02, 0.01, 0.005, 0.002, 0.001, 1e-4, 1e-5, 1e-6)
_COST_PER_DOUBLING = 0.001  # the accuracy that twice as many candidates must bring
# Noise that passes the filter looks real in every resample, and cross-validation hardly sees it.
_FALSE_SHARE = 0.05  # of the candidates, the share that chance may supply free of cost
_COST_OF_FALSE = 0.3  # in accuracy, per unit of that share beyond it
_FLOOR = 1e-9  # of a variance, relative to the feature's total


def class_test(values: np.ndarray, design: Design) -> tuple[np.ndarray, np.ndarray]:
    """The F statistic and p-value of each column, with the subject as the unit.

    It is Welch's t-test, or his analysis of variance for more classes. With pairs or batches it is
    the analysis of variance in those blocks, which for pairs is the paired t-test, and
    with covariates or an uneven order the analysis of covariance.
    """
    means, y, stratum = design.cell_means(values)
    means -= means.mean(axis=0)
    total = np.einsum("ij,ij->j", means, means) / len(y)
    floor = _FLOOR * np.where(total > 1e-20 * values[0] ** 2, total, 1)
    member = np.eye(design.n_classes)[y]
    if stratum.any() or design.uneven_terms:
        statistic, degrees = _blocked(
            means, member, replace(design, terms=design.uneven_terms), floor
        )
    else:
        statistic, degrees = _welch(means, member[:, member.any(axis=0)], floor)
    return statistic, fdtrc(design.n_classes - 1, degrees, statistic)


def class_test_name(design: Design) -> str:
    if design.uneven_terms:
        return "an analysis of covariance"
    if design.paired.any():
        return "an analysis of variance within subjects"
    if design.strata.any():
        return "an analysis of variance within batches"
    return f"Welch's {'t-test' if design.n_classes == 2 else 'analysis of variance'}"


def _welch(
    values: np.ndarray, member: np.ndarray, floor: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    classes, sizes = member.shape[1], member.sum(axis=0)[:, None]
    means, degrees = member.T @ values / sizes, np.maximum(sizes - 1, 1)
    variances = (member.T @ values**2 - sizes * means**2) / degrees
    precision = sizes / np.maximum(variances, floor)
    shares = precision / precision.sum(axis=0)
    between = (precision * (means - (shares * means).sum(axis=0)) ** 2).sum(axis=0) / (classes - 1)
    unevenness = ((1 - shares) ** 2 / degrees).sum(axis=0) / (classes**2 - 1)
    return between / (1 + 2 * (classes - 2) * unevenness), 1 / (3 * unevenness)


def _blocked(
    values: np.ndarray, member: np.ndarray, design: Design, floor: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    (values, left), member = design.beyond(values), design.beyond(member)[0][:, 1:]
    sums = member.T @ values
    explained = (sums * (np.linalg.pinv(member.T @ member, hermitian=True) @ sums)).sum(axis=0)
    degrees = np.maximum(left - member.shape[1], 1)
    error = (np.einsum("ij,ij->j", values, values) - explained) / degrees
    return np.maximum(explained, 0) / member.shape[1] / np.maximum(error, floor), degrees


def ranked(
    values: np.ndarray, design: Design, name_rank: np.ndarray, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """The ``most`` best columns and their p-values. Ties go to the first name."""
    statistic, p_values = class_test(values, design)
    shortlist = np.flatnonzero(p_values <= np.sort(p_values)[:most][-1] * 1.001)
    # Single precision drops the rounding noise that would tell identical columns apart.
    keys = (
        name_rank[shortlist],
        -np.float32(statistic[shortlist]),
        np.float32(p_values[shortlist]),
    )
    best = shortlist[np.lexsort(keys)[:most]]
    return best, p_values[best]


def passing(p_values: np.ndarray, cutoff: float) -> int:
    """How many of the `ranked` features pass. The best one always does."""
    return max(int((p_values <= cutoff).sum()), 1)


def choose_cutoff(
    values: np.ndarray, design: Design, name_rank: np.ndarray, most: int, folds: list[Split]
) -> float:
    """The cut-off that best trades cross-validated accuracy against the number of features."""
    margins = np.empty((len(CUTOFFS), len(values)))
    counts = np.empty((len(folds), len(CUTOFFS)), dtype=int)
    for fold, (train, test) in enumerate(folds):
        checkpoint()
        part = design.take(train)
        best, p_values = ranked(values[train], part, name_rank, most)
        moments, tested = Moments.of(values[np.ix_(train, best)], part), values[np.ix_(test, best)]
        counts[fold] = [passing(p_values, cutoff) for cutoff in CUTOFFS]
        for count in np.unique(counts[fold]):
            margin = _margins(moments.take(np.arange(count)), tested[:, :count], design.y[test])
            margins[np.ix_(counts[fold] == count, test)] = margin
    # A count of right answers moves in steps too coarse to compare cut-offs on few samples.
    accuracy = ndtr(margins) @ design.comparison_weights()
    merit = accuracy - _COST_PER_DOUBLING * np.log2(counts.mean(axis=0))
    false_share = np.array(CUTOFFS) * values.shape[1] / counts.mean(axis=0)
    merit -= _COST_OF_FALSE * np.maximum(false_share - _FALSE_SHARE, 0)
    return CUTOFFS[np.argmax(merit)]


def _margins(moments: Moments, values: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The lead of each sample's own class, in standard deviations of the diagonal discriminant."""
    model = moments.discriminant()
    scores, own = class_scores(model.decision(values)), np.eye(len(moments.means), dtype=bool)[y]
    lead = scores[own] - np.where(own, -np.inf, scores).max(axis=1)
    return lead / (np.linalg.norm(moments.residuals @ model.weights) + _FLOOR)
