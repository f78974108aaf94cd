"""How each feature differs between classes, taken alone and with the subject as the unit."""

import numpy as np
import pandas as pd
from scipy import special
from statsmodels.stats.multitest import fdrcorrection

from metabo_r.core.errors import counted
from metabo_r.core.ranking import column_ranks
from metabo_r.core.results import text_column
from metabo_r.data.grouping import codes, group_means, less_group_means
from metabo_r.data.resampling import Design
from metabo_r.data.terms import orthonormal
from metabo_r.prepare.preparation import on_measured_scale
from metabo_r.prepare.study import Study
from metabo_r.prepare.summary import summarise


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


def _correlations(scaled: np.ndarray, design: Design) -> np.ndarray:
    both = design.less_confounders(np.vstack([design.y, scaled.T]))
    both -= both.mean(axis=1, keepdims=True)
    both /= np.maximum(np.linalg.norm(both, axis=1, keepdims=True), 1e-12)
    return both[1:] @ both[0]


def _class_effects(study: Study, scaled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Standardised differences, and log2 fold changes."""
    design, fitted = study.design, study.blind_preparation
    weights = design.score_weights()
    member = np.eye(design.n_classes)[design.y] * weights[:, None]

    def class_difference(values: np.ndarray) -> np.ndarray:
        means = (member / member.sum(axis=0)).T @ values
        return means[1] - means[0] if design.n_classes == 2 else np.ptp(means, axis=0)

    difference = class_difference(scaled)
    groups = codes(design.y, design.batch)
    residual = less_group_means(scaled, groups)
    unbiased = len(groups) / max(len(groups) - groups.max() - 1, 1)
    within = np.sqrt(weights @ residual**2 * unbiased)
    # The floor keeps the effect finite for a feature that is constant within each class.
    effect = difference / np.maximum(within, 1e-3 * np.abs(difference) + np.finfo(float).tiny)
    if fitted.log_base:
        change = difference * fitted.spread * np.log2(fitted.log_base)
    elif fitted.logged.any() or not on_measured_scale(study.x):
        change = np.where(fitted.logged, difference * fitted.spread, np.nan)
    else:
        values, lowest = fitted.filled(study.x), summarise(study.x).take(fitted.kept)
        logs = np.log2(np.maximum(values, np.minimum(lowest.lowest_positive / 2, 1e300)))
        change = np.where(lowest.lowest >= 0, class_difference(logs), np.nan)
    return effect, change


def feature_effects(study: Study) -> pd.DataFrame:
    """Per ``feature``: ``effect_size``, ``log2_fold_change``, ``p_value`` and ``q_value``.

    The effect size is the standardised difference of the prepared values, positive class minus
    control; with more classes, highest minus lowest. The fold change is that of geometric means,
    and is missing where the scale of the values is not known. For a numeric outcome the effect size
    is the correlation, and there is no fold change. A feature that preparation drops has no
    figures, and the reason in ``dropped``.
    """
    design, fitted = study.design, study.blind_preparation
    scaled = fitted.scaled(study.x)
    if design.outcome.numeric:
        effect, change = _correlations(scaled, design), np.full(scaled.shape[1], np.nan)
    else:
        effect, change = _class_effects(study, scaled)
    p_values = _with_patchy_features(rank_test(scaled, design), scaled, study)
    plain = rank_test(scaled, design.unadjusted()) if design.uneven_terms else None
    return feature_table(
        study,
        effect_size=effect,
        log2_fold_change=change,
        p_value=p_values,
        q_value=fdrcorrection(p_values)[1],
        **({} if plain is None else {"unadjusted_p_value": plain}),
    )


def _with_patchy_features(p_values: np.ndarray, scaled: np.ndarray, study: Study) -> np.ndarray:
    """Gaps in every class are hardly low values, so there the measured ones are tested too."""
    gaps, y = np.isnan(study.x)[:, study.blind_preparation.kept], study.design.in_classes().y
    patchy = group_means(gaps * 1.0, y).min(axis=0) > study.preparation.max_missing
    if not patchy.any():
        return p_values
    measured = rank_test(with_neutral_gaps(scaled[:, patchy], gaps[:, patchy]), study.design)
    p_values = p_values.copy()
    p_values[patchy] = np.minimum(2 * np.minimum(p_values[patchy], measured), 1)
    return p_values


def with_neutral_gaps(values: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """With each column's gaps at the median of the rest."""
    return np.where(gaps, np.ma.median(np.ma.array(values, mask=gaps), axis=0).data, values)


def feature_table(study: Study, **figures: np.ndarray) -> pd.DataFrame:
    """A row per feature, with why any was dropped. The figures are of the blind preparation."""
    found = pd.DataFrame(figures, index=study.blind_preparation.kept)
    found = found[~study.dropped[found.index].astype(bool)].reindex(range(len(study.features)))
    if study.review.inseparable:
        found[["p_value", "q_value"]] = np.nan
    elif (drift := study.review.drift_features) is not None:
        for name in ("p_value", "q_value"):
            found[name] = np.maximum(found[name], drift[name].to_numpy())
    found.insert(0, "feature", study.features)
    return found.assign(dropped=text_column(study.dropped))


def tested_count(features: pd.DataFrame) -> str:
    """``137 tested features (12 more were dropped)``."""
    dropped = int(features["dropped"].count())
    rest = f" ({dropped:,} more {'was' if dropped == 1 else 'were'} dropped)" if dropped else ""
    return counted(len(features) - dropped, "tested feature") + rest


def rank_test_step(design: Design) -> str:
    test = "Mann-Whitney" if design.n_classes == 2 else "Kruskal-Wallis"
    if design.strata.any():
        test = f"aligned-rank, within {'subjects' if design.paired.any() else 'batches'}"
    if design.outcome.numeric:
        test = "rank correlation, beyond the design"
    elif design.terms:
        test = "aligned-rank, beyond the design"
    return f"Each feature was tested by ranks ({test}), with Benjamini-Hochberg adjustment."
