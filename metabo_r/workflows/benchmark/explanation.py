"""What the tuned models rely on: rankings, co-occurring features, rules, and deletion."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from metabo_r.core.results import table
from metabo_r.core.runtime import Run
from metabo_r.evaluate.tuning import Part, SplitFit, quiet_fitting
from metabo_r.models.kernels.nodes import LEAF
from metabo_r.models.portable import TreeModel
from metabo_r.models.scm import rules_in_words, rules_of
from metabo_r.prepare.study import Study
from metabo_r.workflows.benchmark.splits import OuterSplits

_RANKED_PER_MODEL = 100
_MOST_USED = 60  # features searched for pairs and triplets
_LISTED_GROUPS = 20


def importance_shares(study: Study, split: SplitFit) -> np.ndarray:
    """Models by all features: each model's importance, adding up to 1 (or 0 if it has none)."""
    shares, kept = np.zeros((len(split.fits), study.x.shape[1])), split.preparation.kept
    for share, fit in zip(shares, split.fits.values(), strict=True):
        importance = np.maximum(fit.importance, 0)
        share[kept] = importance / (importance.sum() or 1)
    return shares


def rankings(study: Study, fits: Sequence[SplitFit]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each model's leading features over the splits, and the consensus of the models."""
    shares = np.mean([importance_shares(study, split) for split in fits], axis=0)
    rows = [
        (name, study.features[column], share[column], rank)
        for name, share in zip(fits[0].fits, shares, strict=True)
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


def cooccurrence(study: Study, fits: Sequence[SplitFit]) -> pd.DataFrame:
    """The pairs and triplets that most trees of the tuned forests use, on average per forest."""
    trees = []
    for split in fits:
        model = split.fits["forest"].model if "forest" in split.fits else None
        if isinstance(model, TreeModel):
            for features in np.split(model.feature, model.starts[1:-1]):
                trees.append(split.preparation.kept[np.unique(features[features != LEAF])])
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


def scm_rules(study: Study, final: SplitFit | None) -> tuple[pd.DataFrame, str]:
    """The rules of the machine tuned on all samples, as a table and as a sentence."""
    rules, model_type = [], "conjunction"
    if final and "scm" in final.fits and isinstance(model := final.fits["scm"].model, TreeModel):
        model_type, names = final.fits["scm"].settings["model_type"], study.features
        rules = [
            (names[final.preparation.kept[column]], operator, threshold)
            for column, operator, threshold in rules_of(model, model_type)
        ]
    rows = [(number, *rule, model_type) for number, rule in enumerate(rules, 1)]
    return (
        table(rows, rule=int, feature=str, operator=str, threshold=float, model_type=str),
        rules_in_words(rules, model_type, study.data.classes[1]),
    )


def deletion_curve(outer: OuterSplits, fits: Sequence[SplitFit], run: Run) -> pd.DataFrame:
    """The champions' score as the features that their own training part ranks first are removed."""
    study, available = outer.study, min(len(split.preparation.kept) for split in fits)
    counts = [2**power for power in range(11) if 2**power < available]

    def decisions(number: int) -> list[np.ndarray]:
        split, rng = fits[number], run.rng("deletion", number)
        consensus = importance_shares(study, split).mean(axis=0)[split.preparation.kept]
        ranked, champion = np.argsort(-consensus, kind="stable"), split.champion
        found = [champion.decision]
        for count in counts:
            remaining = split.preparation.restricted(np.sort(ranked[count:]))
            part = Part(study, (split.train, split.test), remaining)
            try:
                found.append(part.fit(champion.learner, champion.settings, rng)[1])
            except ValueError:  # a user's own model may need more features than are left
                break
        return found

    with quiet_fitting():
        per_split = run.map(decisions, range(len(fits)), "Deleting features")
    rows = []
    for count, found in zip([0, *counts], zip(*per_split, strict=False), strict=False):
        correct = outer.correct(found)
        rows.append((count, outer.score(correct), *(outer.interval(correct) or (np.nan, np.nan))))
    return table(rows, removed=int, score=float, low=float, high=float)
