"""What the tuned models rely on: rankings, co-occurring features, rules, and deletion."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from metabo_r.core.results import table
from metabo_r.core.runtime import Run
from metabo_r.evaluate.cross_fit import Predictions, Variants, cross_fit_each
from metabo_r.evaluate.tuning import Tuned, champions, quiet_fitting
from metabo_r.models.kernels.nodes import LEAF
from metabo_r.models.portable import TreeModel
from metabo_r.models.scm import rules_in_words, rules_of
from metabo_r.prepare.study import Study

_RANKED_PER_MODEL = 100
_MOST_USED = 60  # features searched for pairs and triplets
_LISTED_GROUPS = 20


def importance_shares(study: Study, tuned: dict[str, Predictions[Tuned]], split: int) -> np.ndarray:
    """Models by all features: each model's importance, adding up to 1 (or 0 if it has none)."""
    shares = np.zeros((len(tuned), study.x.shape[1]))
    for share, fit in zip(shares, (own.fits[split] for own in tuned.values()), strict=True):
        importance = np.maximum(fit.importance, 0)
        share[fit.preparation.kept] = importance / (importance.sum() or 1)
    return shares


def rankings(
    study: Study, tuned: dict[str, Predictions[Tuned]]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each model's leading features over the splits, and the consensus of the models."""
    splits = range(len(next(iter(tuned.values())).splits))
    shares = np.mean([importance_shares(study, tuned, split) for split in splits], axis=0)
    rows = [
        (name, study.features[column], share[column], rank)
        for name, share in zip(tuned, shares, strict=True)
        for rank, column in enumerate(np.argsort(-share, kind="stable")[:_RANKED_PER_MODEL], 1)
        if share[column] > 0
    ]
    consensus = pd.DataFrame(
        {
            "feature": study.features,
            "importance": shares.mean(axis=0),
            "models_in_top_10": np.sum((rankdata(-shares, "min", axis=1) <= 10) & (shares > 0), 0),
        }
    ).sort_values("importance", ascending=False, kind="stable", ignore_index=True)
    consensus["rank"] = np.arange(1, len(consensus) + 1)
    return table(rows, model=str, feature=str, importance=float, rank=int), consensus


def cooccurrence(study: Study, forests: Predictions[Tuned] | None) -> pd.DataFrame:
    """The pairs and triplets that most trees of the tuned forests use, on average per forest."""
    trees, fits = [], forests.fits if forests else ()
    for fit in fits:
        if isinstance(model := fit.model, TreeModel):
            for features in np.split(model.feature, model.starts[1:-1]):
                trees.append(fit.preparation.kept[np.unique(features[features != LEAF])])
    rows = []
    if trees:
        usage = np.bincount(np.concatenate(trees), minlength=study.x.shape[1])
        common = np.argsort(-usage, kind="stable")[:_MOST_USED]
        uses = np.array([np.isin(common, used) for used in trees])
        for size in (2, 3):
            groups = np.array(list(combinations(range(len(common)), size)), int).reshape(-1, size)
            together = np.bitwise_and.reduce(np.packbits(uses.T, axis=1)[groups], axis=1)
            counts = np.bitwise_count(together).sum(axis=1, dtype=int)
            for group in np.argsort(-counts, kind="stable")[:_LISTED_GROUPS]:
                names = [*study.features[common[groups[group]]], None][:3]
                if counts[group]:
                    rows.append(
                        (size, *names, counts[group] / len(fits), counts[group] / len(trees))
                    )
    return table(
        rows, size=int, feature_1=str, feature_2=str, feature_3=str, trees=float, share=float
    )


def scm_rules(study: Study, final: Tuned | None) -> tuple[pd.DataFrame, str]:
    """The rules of the machine tuned on all samples, as a table and as a sentence."""
    rules, model_type = [], "conjunction"
    if final and isinstance(model := final.model, TreeModel):
        model_type, names = final.settings["model_type"], study.features
        rules = [
            (names[final.preparation.kept[column]], operator, threshold)
            for column, operator, threshold in rules_of(model, model_type)
        ]
    rows = [(number, *rule, model_type) for number, rule in enumerate(rules, 1)]
    return (
        table(rows, rule=int, feature=str, operator=str, threshold=float, model_type=str),
        rules_in_words(rules, model_type, study.data.positive) if study.data.positive else "",
    )


def deletion_curve(study: Study, tuned: dict[str, Predictions[Tuned]], run: Run) -> pd.DataFrame:
    """The champions' score as the features that their own training part ranks first are removed."""
    best = champions(tuned)
    counts = [2**power for power in range(11)]

    def refit(training: Study, number: int) -> Variants:
        champion, rng, fits = best.fits[number], run.rng("deletion", number), []
        consensus = importance_shares(study, tuned, number).mean(axis=0)
        ranked = np.argsort(-consensus[champion.preparation.kept], kind="stable")
        for count in (count for count in counts if count < len(ranked)):
            remaining = champion.preparation.restricted(np.sort(ranked[count:]))
            try:
                fits.append(champion.refitted(training, remaining, rng))
            except ValueError:  # a user's own model may need more features than are left
                break
        return Variants(fits)

    with quiet_fitting():
        [deleted] = cross_fit_each(
            [refit],
            study,
            best.splits,
            run,
            "Deleting features",
            averaged=best.averaged,
            keep=lambda _: Variants([]),
        )
    rows = [(0, *best.estimate)]
    for step, count in enumerate(counts[: min(map(len, deleted.answers))]):
        rows.append((count, *deleted.of_variants([step] * len(best.splits)).estimate))
    return table(rows, removed=int, score=float, low=float, high=float)
