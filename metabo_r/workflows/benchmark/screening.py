"""How well one feature can do."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from metabo_r.core.errors import listing
from metabo_r.core.results import FALSE_DISCOVERY_RATE, Result, with_interval
from metabo_r.core.runtime import Progress, Run
from metabo_r.data.dataset import Dataset
from metabo_r.data.protocol import ProtocolName
from metabo_r.data.resampling import Split
from metabo_r.evaluate.cross_fit import Predictions, cross_fit
from metabo_r.evaluate.scoring import Interval, difference_limits
from metabo_r.models.lines import Lines
from metabo_r.models.stumps import Stumps
from metabo_r.prepare.preparation import PreparationLike
from metabo_r.prepare.study import Study
from metabo_r.stats.effects import feature_effects, rank_test_step, tested_count
from metabo_r.stats.review import open_reviewed
from metabo_r.workflows.benchmark.splits import outer_splits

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
        lines = [
            f"Single features, {self.comparison()}: {significant or 'none'} of "
            f"{tested_count(self.features)} are significant at a false discovery rate of 5%.",
            f"Held-out {self.metric} of the best single feature: {score}.",
            *feature_findings(self.features),
        ]
        return self.framed(lines)


def screen_features(
    data: Dataset,
    *,
    protocol: ProtocolName = "nested",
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
        A data set with two classes, or a numeric outcome.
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
        and not clearly below the top score) and ``separates`` (the classes do not overlap). A
        feature that preparation drops has no figures, and the reason in ``dropped``.
        The top ``score`` is the best of many, so it overstates; quote ``univariate_score``.
    """
    run = Run(seed, jobs, progress)
    study = open_reviewed(
        data, protocol=protocol, preparation=preparation, two_classes_for="screen_features"
    )
    outer, notes = outer_splits(study, splits, run)
    features, best, _ = screen_splits(study, outer, single_models(study), run)
    steps = screen_steps(study, outer)
    return ScreenResult(
        univariate_score=best.score,
        univariate_interval=best.interval,
        features=features,
        **study.result_fields(run.seed, *notes, steps=steps, splits=len(outer)),
    )


def single_models(study: Study) -> Stumps | Lines:
    return Lines() if study.design.outcome.numeric else Stumps(study)


def screen_steps(study: Study, splits: list[Split]) -> list[str]:
    model = "a straight line" if study.design.outcome.numeric else "a single threshold"
    picked = "within each training part" if study.protocol.nested else "on test scores"
    return [
        f"Each feature was scored by the {study.design.outcome.metric} of {model} over "
        f"{study.protocol.splits_in_words(len(splits))}, the best being picked {picked} [@godon].",
        rank_test_step(study.design),
    ]


def feature_findings(features: pd.DataFrame) -> list[str]:
    """Sentences on the features that lead, if any stand out from noise."""
    leaders = features["feature"][features["as_good_as_best"]]
    return [f"Features that do as well as the best: {listing(leaders)}."] if len(leaders) else []


def screen_splits(
    study: Study, splits: list[Split], stumps: Stumps | Lines, run: Run
) -> tuple[pd.DataFrame, Predictions, list[int]]:
    """The table of features; the answers of the one that stands for them, and its columns."""
    nested = study.protocol.nested
    every: Predictions = cross_fit(
        stumps.fit, study, splits, run, "Single features", averaged=not nested
    )
    table = feature_effects(study)
    scores = np.where(table["dropped"].isna(), every.variant_scores, np.nan)
    significant = table["q_value"].to_numpy() <= FALSE_DISCOVERY_RATE
    top = int(np.argmax(np.nan_to_num(scores, nan=-np.inf).round(12)))
    chosen = [fit.chosen if nested else top for fit in every.fits]
    close = scores >= scores[top] - 0.02
    if nested:
        rivals = every.credit[significant].T
        close[significant] = difference_limits(study.design, every.credit[top], rivals, 1)[0] <= 0
    table.insert(1, "score", scores)
    table["times_chosen"] = np.bincount(chosen, minlength=len(table))
    table["as_good_as_best"] = close & significant
    table["separates"] = _separates(study)
    table["dropped"] = table.pop("dropped")
    order = np.lexsort((table["p_value"], -np.nan_to_num(scores, nan=-np.inf).round(12)))
    return table.iloc[order].reset_index(drop=True), every.of_variants(chosen), chosen


def noise_range(study: Study, count: int, stumps: Stumps | Lines, run: Run) -> Interval:
    """Where the top single-feature score falls in 95% of label shuffles."""
    design, preparation = study.design.for_fitting(), study.blind_preparation
    shuffles = design.permutations(_NOISE_SHUFFLES, run.rng("noise range"))
    weights = [design.score_weights(y) for y in shuffles]

    def scores(split: Split) -> np.ndarray:
        """Summed as they come: all the answers of 40 shuffles would be 40 tables."""
        (train, test), training = split, study.take(split[0])
        fit, tested = (
            stumps.fitter(training, preparation),
            stumps.inputs(preparation, study.x[test]),
        )
        gained = []
        for y, own in zip(shuffles, weights, strict=True):
            fitted = fit(y[train], training.design.training_weights(y[train]))
            called, truth = fitted.called(tested), y[test, None]
            if design.outcome.numeric:
                gained.append(own[test] @ (1 - (called - truth) ** 2 / (own @ (y - own @ y) ** 2)))
            else:
                gained.append(own[test] @ (called == truth))
        return np.array(gained)

    folds = design.folds(count, run.rng("outer folds"))
    with run.stream(scores, folds, "Single features on shuffled labels") as gains:
        best = np.max(sum(gains), axis=1)
    low, high = np.quantile(best, [0.025, 0.975])
    return float(low), float(high)


def _separates(study: Study) -> np.ndarray:
    separates, preparation = np.zeros(study.x.shape[1], dtype=bool), study.blind_preparation
    if study.design.outcome.numeric:
        return separates
    x, cases = preparation.filled(study.x), study.design.y == 1
    case, control = x[cases], x[~cases]
    higher, lower = case.min(axis=0) > control.max(axis=0), case.max(axis=0) < control.min(axis=0)
    separates[preparation.kept] = higher | lower
    return separates
