"""Which top signals several comparisons have in common, and which belong to one."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from metabo_r.core.errors import check_choice, check_count, counted, listing
from metabo_r.core.results import Result, table
from metabo_r.core.runtime import Progress, Run
from metabo_r.core.text import as_text
from metabo_r.data.dataset import Dataset
from metabo_r.data.protocol import ProtocolName
from metabo_r.ions.signals import profile_signals
from metabo_r.prepare.preparation import PreparationLike
from metabo_r.prepare.study import Study
from metabo_r.stats.review import open_reviewed
from metabo_r.workflows.forest.null import SIGNAL_P_VALUE
from metabo_r.workflows.forest.pairs import check_has_classes, compare_pairs

_MOST_CORRELATED = 200


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class SharedSignals(Result):
    """What `shared_signals` found; its documentation lists the fields."""

    comparisons: pd.DataFrame
    signals: pd.DataFrame
    features: pd.DataFrame
    correlations: pd.DataFrame

    def findings(self) -> list[str]:
        differing = int(self.comparisons["significant"].sum())
        shared = self.features["feature"][self.features["shared"]]
        lines = [
            f"Shared signals, {self.comparison()}: {differing or 'none'} of "
            f"{counted(len(self.comparisons), 'comparison')} show a difference."
        ]
        if len(self.features):
            lines.append(
                f"Of {counted(len(self.features), 'top signal')}, {len(shared)} are common to "
                f"several comparisons and {len(self.features) - len(shared)} unique to one."
            )
        return self.framed(lines + [f"Most widely shared: {listing(shared)}."] * bool(len(shared)))


def shared_signals(
    data: Dataset,
    *,
    reference: str | None = None,
    top: int = 30,
    protocol: ProtocolName = "nested",
    trees: int = 1000,
    permutations: int = 199,
    preparation: PreparationLike = None,
    seed: int | None = None,
    jobs: int | None = None,
    progress: Progress = True,
) -> SharedSignals:
    """Compare the top forest signals of several two-class comparisons.

    A comparison gives signals only if its margin is significant, and then only those more
    important than all but 0.25% of features on shuffled labels.

    Parameters
    ----------
    data
        A data set with two classes or more.
    reference
        Compare every other class with this one; by default, compare all pairs.
    top
        The most signals taken from each comparison.
    protocol, trees, permutations
        As in `margin_map`.
    preparation
        A `Preparation`, or a dict of its fields.
    seed, jobs, progress
        The seed fixes the result for any number of jobs (threads; by default all cores).

    Returns
    -------
    SharedSignals
        ``comparisons``, like the ``pairs`` of `margin_map`; ``signals``, with ``comparison``,
        ``feature``, ``importance`` and ``rank``; ``features``, most widely shared first, with
        ``feature``, ``comparisons`` (a count), ``found_in``, the largest ``importance`` and
        ``shared``; and ``correlations`` among the first 200 (``feature_1``, ``feature_2``,
        ``correlation``), net of class, batch and overall intensity.
    """
    run = Run(seed, jobs, progress)
    top, trees = check_count("top", top), check_count("trees", trees)
    permutations = check_count("permutations", permutations, 19)
    study = open_reviewed(data, protocol=protocol, preparation=preparation)
    check_has_classes(study, "shared_signals")
    pairs = list(combinations(range(len(study.data.classes)), 2))
    if reference is not None:
        reference = as_text(reference)
        check_choice("reference", reference, study.data.classes)
        base = study.data.classes.index(reference)
        pairs = [(base, other) for other in range(len(study.data.classes)) if other != base]
    found = compare_pairs(study, pairs, trees, permutations, run, importance=True)
    comparisons = found.table.copy()
    comparisons.insert(0, "comparison", comparisons["b"] + " against " + comparisons["a"])

    rows, names = [], study.features[found.kept]
    for number in np.flatnonzero(comparisons["significant"]):
        importance = found.forests[number].importance[0]
        limit = max(found.nulls[number].importance_limit(SIGNAL_P_VALUE), 0)
        for rank, column in enumerate(np.argsort(-importance, kind="stable")[:top], 1):
            if importance[column] > limit:
                rows.append(
                    (comparisons["comparison"][number], names[column], importance[column], rank)
                )
    signals = table(rows, comparison=str, feature=str, importance=float, rank=int)
    features = _by_feature(signals)
    step = (
        f"Up to {counted(top, 'top signal')} of each pairwise forest with a significant margin "
        f"were compared across {counted(len(pairs), 'pair')} of classes [@enot]."
    )
    return SharedSignals(
        comparisons=comparisons,
        signals=signals,
        features=features,
        correlations=_correlations(study, features["feature"].head(_MOST_CORRELATED)),
        **study.result_fields(
            run.seed,
            steps=[step],
            reference=reference,
            top=top,
            trees=trees,
            permutations=permutations,
        ),
    )


def _by_feature(signals: pd.DataFrame) -> pd.DataFrame:
    rows = [
        (
            name,
            len(found),
            "; ".join(found["comparison"]),
            found["importance"].max(),
            len(found) > 1,
        )
        for name, found in signals.groupby("feature")
    ]
    features = table(
        rows, feature=str, comparisons=int, found_in=str, importance=float, shared=bool
    )
    return features.sort_values(["comparisons", "importance"], ascending=False, ignore_index=True)


def _correlations(study: Study, features: pd.Series) -> pd.DataFrame:
    rows, names = [], list(features)
    if len(names) > 1:
        profile = profile_signals(study, study.columns_of(names))
        matrix = profile.correlations().to_numpy()
        rows = [(names[a], names[b], matrix[a, b]) for a, b in combinations(range(len(names)), 2)]
    return table(rows, feature_1=str, feature_2=str, correlation=float)
