"""The t-test filter, and the cut-off that it chooses by cross-validation.

A *part* is a subsample of whole subjects: a row of a mask over the samples.
"""

from dataclasses import replace

import numpy as np
from scipy.special import fdtrc, ndtr, ndtri

from metabo_r.core.ranking import column_ranks
from metabo_r.core.runtime import checkpoint
from metabo_r.data.resampling import Design
from metabo_r.workflows.panel.discriminant import Moments

CUTOFFS = np.array([0.05, 0.02, 0.01, 0.005, 0.002, 0.001, 1e-4, 1e-5, 1e-6])
_COST_PER_DOUBLING = 0.001  # the accuracy that twice as many candidates must bring
# Noise that passes the filter looks real in every resample, and cross-validation hardly sees it.
_FALSE_SHARE = 0.05  # of the candidates, the share that chance may supply free of cost
_COST_OF_FALSE = 0.3  # in accuracy, per unit of that share beyond it
_FLOOR = 1e-9  # of a variance, relative to the feature's total


def class_test(
    values: np.ndarray, design: Design, parts: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The F statistic and p-value of each column, with the subject as the unit; or so per part.

    It is Welch's t-test, or his analysis of variance for more classes. With pairs or batches it is
    the analysis of variance in those blocks, which for pairs is the paired t-test, and
    with covariates or an uneven order the analysis of covariance. A number is correlated by its
    normal scores, which an outlier cannot carry.
    """
    means, y, stratum = design.cell_means(values)
    means -= means.mean(axis=0)
    total = np.einsum("ij,ij->j", means, means) / len(y)
    floor = _FLOOR * np.where(total > 1e-20 * values[0] ** 2, total, 1)
    kept = np.ones(len(y)) if parts is None else parts[:, design.first_of_cell].astype(float)
    if design.outcome.numeric:
        member = ndtri(column_ranks(y[:, None]) / (len(y) + 1))
    else:
        member = np.eye(design.n_classes)[y]
    if stratum.any() or design.uneven_terms or design.outcome.numeric:
        member = member[:, bool(design.n_classes) :]
        uneven = replace(design, terms=design.uneven_terms)
        statistic, degrees = _blocked(means, member, kept, uneven, floor)
    else:
        statistic, degrees = _welch(
            means, member[:, member.any(axis=0)].T * kept[..., None, :], floor
        )
    return statistic, fdtrc(max(design.n_classes - 1, 1), degrees, statistic)


def class_test_name(design: Design) -> str:
    if design.outcome.numeric:
        return "a test of correlation with the outcome's normal scores"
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
    """``member`` is any parts, by classes by cells."""
    member = np.moveaxis(member, -2, 0)
    classes, sizes = len(member), np.maximum(member.sum(axis=-1, keepdims=True), 1)
    means, degrees = member @ values / sizes, np.maximum(sizes - 1, 1)
    variances = (member @ values**2 - sizes * means**2) / degrees
    precision = sizes / np.maximum(variances, floor)
    shares = precision / precision.sum(axis=0)
    between = (precision * (means - (shares * means).sum(axis=0)) ** 2).sum(axis=0) / (classes - 1)
    unevenness = ((1 - shares) ** 2 / degrees).sum(axis=0) / (classes**2 - 1)
    return between / (1 + 2 * (classes - 2) * unevenness), 1 / (3 * unevenness)


def _blocked(
    values: np.ndarray, member: np.ndarray, kept: np.ndarray, design: Design, floor: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The design is taken out once, for all the parts."""
    (values, left), member = design.beyond(values), design.beyond(member)[0]
    own, tested = member.T * kept[..., None, :], member.shape[1]
    sums = own @ values
    explained = (sums * (np.linalg.pinv(own @ member, hermitian=True) @ sums)).sum(axis=-2)
    degrees = np.maximum(left * kept.mean(axis=-1, keepdims=True) - tested, 1)
    error = (kept @ values**2 - explained) / degrees
    return np.maximum(explained, 0) / tested / np.maximum(error, floor), degrees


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


def ranked_in_parts(
    values: np.ndarray, design: Design, parts: np.ndarray, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """`ranked`, with a row for each part. Ties go to the first column."""
    p_values = class_test(values, design, parts)[1]
    best = np.argsort(p_values.astype(np.float32), axis=1, kind="stable")[:, :most]
    return best, np.take_along_axis(p_values, best, axis=1)


def passing(p_values: np.ndarray, cutoff: float | np.ndarray) -> np.ndarray:
    """How many of the `ranked` features pass. The best one always does."""
    return np.maximum((p_values <= np.asarray(cutoff)[..., None]).sum(axis=-1), 1)


def choose_cutoffs(
    values: np.ndarray,
    design: Design,
    parts: np.ndarray,
    ranking: tuple[np.ndarray, np.ndarray],
    features: int,
    rng: np.random.Generator,
) -> tuple[float, np.ndarray]:
    """The cut-off that best trades cross-validated accuracy against the number of features.

    It is chosen on all samples, and again for each part on a Bayesian bootstrap of the subjects,
    so that a close call goes both ways. ``ranking`` is `ranked_in_parts`, and ``features`` the
    number that chance could choose from.
    """
    weights = design.comparison_weights()
    side = design.y > weights @ design.y if design.outcome.numeric else design.y
    counts = passing(ranking[1][:, None], CUTOFFS)  # parts by cut-offs
    credit = np.zeros((len(values), len(CUTOFFS)))
    for part, best, count in zip(parts, ranking[0], counts, strict=True):
        checkpoint()
        own = values[:, best[: count[0]]]
        moments = Moments.weighted(own, design, weights * part)
        # A count of right answers moves in steps too coarse to compare cut-offs on few samples.
        credit[~part] += ndtr(_margins(moments, own[~part], side[~part].astype(int), count))
    drawn = rng.exponential(size=(len(parts), design.subject.max() + 1))[:, design.subject]
    judges = weights * np.vstack([np.ones(len(values)), drawn])
    credit /= (~parts).sum(axis=0)[:, None]
    accuracy = judges @ credit / judges.sum(axis=1, keepdims=True)
    merit = accuracy - _COST_PER_DOUBLING * np.log2(counts.mean(axis=0))
    false_share = CUTOFFS * features / counts.mean(axis=0)
    merit -= _COST_OF_FALSE * np.maximum(false_share - _FALSE_SHARE, 0)
    chosen = CUTOFFS[np.argmax(merit, axis=1)]
    return float(chosen[0]), chosen[1:]


def _margins(moments: Moments, values: np.ndarray, y: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Samples by counts: the lead of the true class in the diagonal discriminant of the first so
    many features, in standard deviations of that discriminant."""
    centre = moments.means.mean(axis=0)
    offsets = moments.means - centre
    taken = np.arange(len(centre)) < counts[:, None]
    weights = taken[:, None] * (offsets / moments.variances)  # counts by classes by features
    scores = weights @ (values - centre).T - np.sum(weights * offsets, axis=2, keepdims=True) / 2
    own = np.arange(len(offsets))[:, None] == y
    lead = np.sum(scores * own, axis=1) - np.where(own, -np.inf, scores).max(axis=1)
    if len(offsets) == 2:
        weights = np.diff(weights, axis=1)
    return lead.T / (np.linalg.norm(weights @ moments.residuals.T, axis=(1, 2)) + _FLOOR)
