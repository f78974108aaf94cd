"""How each feature differs between classes, taken alone and with the subject as the unit."""

import numpy as np
import pandas as pd

from metabo_r.core.discoveries import q_values
from metabo_r.core.errors import counted
from metabo_r.core.results import text_column
from metabo_r.data.grouping import codes, group_means, less_group_means
from metabo_r.data.rank_test import patchy_rank_test, rank_test
from metabo_r.data.resampling import Design
from metabo_r.prepare.preparation import on_measured_scale
from metabo_r.prepare.study import Study
from metabo_r.prepare.summary import summarise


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
    p_values, gaps = rank_test(scaled, design), np.isnan(study.x)[:, fitted.kept]
    missing = group_means(gaps * 1.0, design.in_classes().y).min(axis=0)
    if (patchy := missing > study.preparation.max_missing).any():
        p_values[patchy] = patchy_rank_test(scaled[:, patchy], gaps[:, patchy], design)
    plain = rank_test(scaled, design.unadjusted()) if design.uneven_terms else None
    return feature_table(
        study,
        effect_size=effect,
        log2_fold_change=change,
        p_value=p_values,
        q_value=q_values(p_values),
        **({} if plain is None else {"unadjusted_p_value": plain}),
    )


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
