"""Is there a signal, and is one feature enough?"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import expit

from metabo_r.core.errors import check_count
from metabo_r.core.results import table
from metabo_r.core.runtime import Progress, Run
from metabo_r.data.dataset import Dataset
from metabo_r.evaluate.scoring import balanced_score, difference_interval
from metabo_r.evaluate.tuning import Fit, SplitFit, fit_splits, tune_outer_folds
from metabo_r.models.catalogue import Learner, Models, resolve_models
from metabo_r.models.stumps import Stumps
from metabo_r.prepare.preparation import PreparationLike
from metabo_r.prepare.study import Protocol, Study, open_study
from metabo_r.stats.covariates import covariate_value
from metabo_r.stats.signal_test import signal_p_value
from metabo_r.workflows.benchmark import explanation
from metabo_r.workflows.benchmark.result import BenchmarkResult
from metabo_r.workflows.benchmark.screening import Screen, noise_range, screen_splits
from metabo_r.workflows.benchmark.splits import OuterSplits, outer_splits
from metabo_r.workflows.benchmark.verdict import nested_verdict, published_verdict


def benchmark_models(
    data: Dataset,
    *,
    models: Models = None,
    protocol: Protocol = "nested",
    splits: int = 8,
    trials: int = 50,
    permutations: int = 499,
    preparation: PreparationLike = None,
    seed: int | None = None,
    jobs: int | None = None,
    progress: Progress = True,
) -> BenchmarkResult:
    """Compare the best single feature with the best of twelve tuned models.

    Parameters
    ----------
    data
        A data set with two classes.
    models
        Some of ``"plsda"``, ``"elastic_net"``, ``"svm_linear"``, ``"svm_rbf"``, ``"tree"``,
        ``"forest"``, ``"scm"``, ``"random_scm"``, ``"adaboost"``, ``"gradient_boosting"``,
        ``"scm_boost"`` and ``"xgboost"``; by default all. A mapping ``{name: (estimator, space)}``
        adds scikit-learn classifiers, with scikit-optimize search spaces, to all twelve; put it
        in a list to add them to the names in that list instead.
    protocol
        ``"nested"`` picks the feature and the model inside each training part. ``"published"``
        repeats the benchmark paper, which picks both on the test scores and so is optimistic.
    splits
        Outer folds; lowered to the number of subjects in the smaller class.
    trials
        Settings that the Bayesian search tries, per model and split.
    permutations
        Label shuffles in the test for any signal.
    preparation
        A `Preparation`, or a dict of its fields.
    seed, jobs, progress
        The seed fixes the result for any number of jobs (threads; by default all cores).

    Returns
    -------
    BenchmarkResult
        ``verdict``, ``p_value``, ``univariate_score``, ``multivariate_score``, ``difference``,
        their intervals, ``models``, ``features`` and the other fields that the class lists.
    """
    run = Run(seed, jobs, progress)
    study = open_study(
        data, protocol=protocol, preparation=preparation, two_classes_for="benchmark_models"
    )
    learners = resolve_models(models, study.published)
    trials, permutations = (
        check_count("trials", trials),
        check_count("permutations", permutations, 19),
    )
    outer = outer_splits(study, splits, run)

    stumps = Stumps(study)
    screen = screen_splits(outer, stumps, run)
    fits = tune_outer_folds(study, learners, outer.splits, trials, run)
    scores = _model_scores(outer, fits)
    if study.published:
        champion = scores["model"].iloc[0]
        chosen = [split.fits[champion] for split in fits]
    else:
        champion = max(fits[0].fits, key=scores.set_index("model")["inner_score"].round(12).get)
        chosen = [split.champion for split in fits]
    scores["times_chosen"] = [
        sum(fit.learner.name == name for fit in chosen) for name in scores["model"]
    ]
    correct = outer.correct([fit.decision for fit in chosen])
    multivariate_score = float(outer.score(correct))

    if study.published:
        p_value, gain, log_odds = None, None, np.zeros(0)
        verdict = published_verdict(screen.score, multivariate_score)
    else:
        p_value = signal_p_value(study, run, permutations)
        pooled = outer.pooled(correct), outer.pooled(screen.correct)
        gain = difference_interval(study.design, *pooled, outer.inflation)
        verdict = nested_verdict(p_value, gain)
        log_odds = outer.pooled([fit.slope * fit.decision for fit in chosen])

    kept = [learner for learner in learners if learner.name in (champion, "scm")]
    everyone = np.arange(len(study.x))
    [final] = fit_splits(
        study, kept, [(everyone, everyone[:0])], trials, run, "Fitting the champion"
    )
    rankings, consensus = explanation.rankings(study, fits)
    rules, rules_text = explanation.scm_rules(study, final)
    return BenchmarkResult(
        verdict=verdict,
        p_value=p_value,
        univariate_score=screen.score,
        univariate_interval=outer.interval(screen.correct),
        multivariate_score=multivariate_score,
        multivariate_interval=outer.interval(correct),
        difference=multivariate_score - screen.score,
        difference_interval=gain,
        models=scores,
        features=screen.features,
        noise_range=noise_range(outer, stumps, run),
        splits=_choices(study, screen, chosen),
        held_out=_held_out(study, log_odds),
        batches=_left_out_batches(study, stumps, learners, trials, run),
        covariates=covariate_value(study, log_odds, run),
        rankings=rankings,
        consensus=consensus,
        cooccurrence=explanation.cooccurrence(study, fits),
        rules=rules,
        rules_text=rules_text,
        deletion=explanation.deletion_curve(outer, fits, run),
        champion=champion,
        predictor=final.predictor(champion, list(study.features)),
        **study.result_fields(
            run.seed,
            *outer.notes,
            models=tuple(learner.name for learner in learners),
            splits=len(outer.splits),
            trials=trials,
            permutations=permutations,
        ),
    )


def _model_scores(outer: OuterSplits, fits: Sequence[SplitFit]) -> pd.DataFrame:
    rows = []
    for name in fits[0].fits:
        correct = outer.correct([split.fits[name].decision for split in fits])
        inner = np.mean([split.fits[name].inner_score for split in fits])
        rows.append(
            (name, outer.score(correct), *(outer.interval(correct) or (np.nan,) * 2), inner)
        )
    scores = table(rows, model=str, score=float, low=float, high=float, inner_score=float)
    return scores.sort_values("score", ascending=False, kind="stable", ignore_index=True)


def _choices(study: Study, screen: Screen, chosen: Sequence[Fit]) -> pd.DataFrame:
    def described(fit: Fit) -> str:
        return ", ".join(
            f"{name}={value:.4g}" if isinstance(value, float) else f"{name}={value}"
            for name, value in fit.settings.items()
        )

    rows = [
        (number, study.features[column], fit.learner.name, described(fit))
        for number, (column, fit) in enumerate(zip(screen.chosen, chosen, strict=True), 1)
    ]
    return table(rows, split=int, feature=str, model=str, settings=str)


def _held_out(study: Study, log_odds: np.ndarray) -> pd.DataFrame:
    classes, samples, y = study.data.classes, study.samples, study.design.y
    rows = [
        (samples[row], classes[y[row]], classes[int(log_odds[row] > 0)], expit(log_odds[row]))
        for row in np.argsort(study.rows[: len(log_odds)])
    ]
    return table(rows, **{"sample": str, "class": str, "prediction": str, "probability": float})


def _left_out_batches(
    study: Study, stumps: Stumps, learners: Sequence[Learner], trials: int, run: Run
) -> pd.DataFrame:
    splits, rows = study.design.batch_splits(), []
    fits = fit_splits(
        study, learners, list(splits.values()), trials, run, "Leaving out batches", scores_only=True
    )
    for (batch, split), fit in zip(splits.items(), fits, strict=True):
        design, (answers, column) = study.design.take(split[1]), stumps.answers(split)
        called = np.array([answers[:, column], fit.champion.decision > 0])
        rows.append(
            (study.batches[batch], len(design.y), *balanced_score(design, called == design.y))
        )
    return table(rows, batch=str, samples=int, univariate_score=float, multivariate_score=float)
