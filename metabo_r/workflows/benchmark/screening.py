"""How well one feature can do."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from metabo_r.core.errors import counted, listing
from metabo_r.core.results import FALSE_DISCOVERY_RATE, Result, with_interval
from metabo_r.core.runtime import Progress, Run
from metabo_r.data.dataset import Dataset
from metabo_r.data.resampling import Split
from metabo_r.evaluate.scoring import Interval, difference_limits
from metabo_r.models.stumps import Stumps
from metabo_r.prepare.preparation import PreparationLike
from metabo_r.prepare.study import Protocol, Study, open_study
from metabo_r.stats.effects import feature_effects
from metabo_r.workflows.benchmark.splits import OuterSplits, outer_splits

_NOISE_SHUFFLES = 40


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class ScreenResult(Result):
    """What `screen_features` found; its documentation lists the fields."""

    univariate_score: float
    univariate_interval: Interval | None
    features: pd.DataFrame

    def findings(self) -> list[str]:
        significant = int((self.features["q_value"] <= FALSE_DISCOVERY_RATE).sum())
        score = with_interval(self.univariate_score, self.univariate_interval)
        return [
            f"Single features, {self.comparison()}: {significant or 'none'} of "
            f"{len(self.features):,} differ at a false discovery rate of 5%.",
            f"Balanced accuracy of the best single feature: {score}.",
            *feature_findings(self.features),
        ]


def screen_features(
    data: Dataset,
    *,
    protocol: Protocol = "nested",
    splits: int = 8,
    preparation: PreparationLike = None,
    seed: int | None = None,
    jobs: int | None = None,
    progress: Progress = True,
) -> ScreenResult:
    """Score each feature alone, by a single threshold, on held-out samples.

    Parameters
    ----------
    data
        A data set with two classes.
    protocol
        ``"nested"`` picks the best feature inside each training part. ``"published"`` repeats the
        benchmark paper, which picks it on the test scores and so is optimistic.
    splits
        Outer folds; lowered to the number of subjects in the smaller class.
    preparation
        A `Preparation`, or a dict of its fields.
    seed, jobs, progress
        The seed fixes the result for any number of jobs (threads; by default all cores).

    Returns
    -------
    ScreenResult
        ``univariate_score``, the balanced accuracy of the best feature, with its 95%
        ``univariate_interval``; and ``features``, best first, with ``feature``, ``score``,
        ``effect_size``, ``log2_fold_change``, the rank test's ``p_value`` and ``q_value``,
        ``times_chosen`` (splits whose training part picked it), ``as_good_as_best`` (significant,
        and not clearly below the top score) and ``separates`` (the classes do not overlap).
        The top ``score`` is the best of many, so it overstates; quote ``univariate_score``.
    """
    run = Run(seed, jobs, progress)
    study = open_study(
        data, protocol=protocol, preparation=preparation, two_classes_for="screen_features"
    )
    outer = outer_splits(study, splits, run)
    screen = screen_splits(outer, Stumps(study), run)
    return ScreenResult(
        univariate_score=screen.score,
        univariate_interval=outer.interval(screen.correct),
        features=screen.features,
        **study.result_fields(run.seed, *outer.notes, splits=len(outer.splits)),
    )


def feature_findings(features: pd.DataFrame) -> list[str]:
    """Sentences on the features that lead, if any stand out from noise."""
    leaders = features["feature"][features["as_good_as_best"]]
    lines = [f"Features that do as well as the best: {listing(leaders)}."] if len(leaders) else []
    separating = features["feature"][features["separates"] & features["as_good_as_best"]]
    if len(separating):
        lines.append(
            f"The classes are separated completely by {counted(len(separating), 'single feature')} "
            f"({listing(separating, 4)}). That may be an artefact of the study's design."
        )
    return lines


@dataclass(frozen=True, eq=False)
class Screen:
    features: pd.DataFrame
    chosen: list[int]  # per split, the column that stands for single features
    correct: list[np.ndarray]  # per split, its right answers
    score: float


def screen_splits(outer: OuterSplits, stumps: Stumps, run: Run) -> Screen:
    study, y = outer.study, outer.study.design.y
    found = run.map(stumps.answers, outer.splits, "Single features")
    correct = [
        answers == y[test, None]
        for (answers, _), (_, test) in zip(found, outer.splits, strict=True)
    ]
    scores, chosen = outer.score(correct), [column for _, column in found]
    table = feature_effects(study)
    significant = table["q_value"].to_numpy() <= FALSE_DISCOVERY_RATE
    if study.published:
        scores[np.setdiff1d(range(len(scores)), study.blind_preparation.kept)] = np.nan
        chosen = [int(np.nanargmax(scores))] * len(chosen)
        close = scores >= np.nanmax(scores) - 0.02
    else:
        pooled, close = outer.pooled(correct), np.zeros(len(scores), dtype=bool)
        top = pooled[:, np.argmax(scores)]
        close[significant] = difference_limits(study.design, top, pooled[:, significant], 1)[0] <= 0
    table.insert(1, "score", scores)
    table["times_chosen"] = np.bincount(chosen, minlength=len(table))
    table["as_good_as_best"] = close & significant
    table["separates"] = _separates(study)
    order = np.lexsort((table["p_value"], -np.nan_to_num(scores).round(12)))
    champion = [right[:, column] for right, column in zip(correct, chosen, strict=True)]
    features = table.iloc[order].reset_index(drop=True)
    return Screen(features, chosen, champion, float(outer.score(champion)))


def noise_range(outer: OuterSplits, stumps: Stumps, run: Run) -> Interval:
    """Where the top single-feature score falls in 95% of label shuffles."""
    study, design = outer.study, outer.study.design
    preparation = study.blind_preparation
    shuffles = design.permutations(_NOISE_SHUFFLES, run.rng("noise range"))

    def scores(split: Split) -> np.ndarray:
        (train, test), fit, gained = split, stumps.fitter(preparation, split), []
        part = design.take(train)
        for y in shuffles:
            called = fit(y[train], part.relabel(y[train]).training_weights())[1]
            gained.append(design.score_weights(y)[test] @ (called == y[test, None]))
        return np.array(gained)

    folds = design.folds(len(outer.splits), run.rng("outer folds"))
    with run.stream(scores, folds, "Single features on shuffled labels") as gains:
        best = np.max(sum(gains), axis=1)
    low, high = np.quantile(best, [0.025, 0.975])
    return float(low), float(high)


def _separates(study: Study) -> np.ndarray:
    preparation = study.blind_preparation
    x, cases = preparation.filled(study.x), study.design.y == 1
    separates = np.zeros(study.x.shape[1], dtype=bool)
    case, control = x[cases], x[~cases]
    higher, lower = case.min(axis=0) > control.max(axis=0), case.max(axis=0) < control.min(axis=0)
    separates[preparation.kept] = higher | lower
    return separates
