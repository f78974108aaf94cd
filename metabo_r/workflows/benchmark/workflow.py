"""Is there a signal, and is one feature enough?"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit

from metabo_r.core.errors import check_count, counted
from metabo_r.core.results import SIGNIFICANCE, table
from metabo_r.core.runtime import Progress, Run
from metabo_r.data.dataset import Dataset
from metabo_r.data.protocol import ProtocolName
from metabo_r.data.resampling import Split
from metabo_r.evaluate.batches import batch_table
from metabo_r.evaluate.best_model import (
    BLEND,
    BLEND_STEP,
    beats_blend,
    best_answers,
    blend,
    blend_answers,
    inner_score,
)
from metabo_r.evaluate.cross_fit import Predictions, cross_fit
from metabo_r.evaluate.metrics import IntendedUse, Metrics
from metabo_r.evaluate.performance import performance_fields
from metabo_r.evaluate.predictor import Decision, Predictor
from metabo_r.evaluate.scoring import difference_interval
from metabo_r.evaluate.tuning import (
    Tuned,
    champions,
    checked_trials,
    tune_models,
    tune_on_all,
    tuning_step,
)
from metabo_r.models.blend.loss import loss_steps
from metabo_r.models.catalogue import Engine, Learner, Models, resolve_models
from metabo_r.models.lines import Lines
from metabo_r.models.stumps import Stumps
from metabo_r.prepare.preparation import PreparationLike
from metabo_r.prepare.study import Study
from metabo_r.stats.covariates import covariate_steps, covariate_value
from metabo_r.stats.finding import finding_fields
from metabo_r.stats.review import open_reviewed
from metabo_r.stats.signal_test import signal_step, signal_test
from metabo_r.workflows.benchmark import explanation
from metabo_r.workflows.benchmark.gain import gain_over_one_feature
from metabo_r.workflows.benchmark.result import BenchmarkResult
from metabo_r.workflows.benchmark.screening import (
    noise_range,
    screen_splits,
    screen_steps,
    single_models,
)
from metabo_r.workflows.benchmark.splits import outer_splits
from metabo_r.workflows.benchmark.verdict import (
    Verdict,
    gain_interval,
    nested_verdict,
    published_verdict,
)


def benchmark_models(
    data: Dataset,
    *,
    models: Models = None,
    engine: Engine = "fast",
    protocol: ProtocolName = "nested",
    splits: int = 8,
    trials: int | None = None,
    permutations: int = 499,
    specificity: float = 0.9,
    prevalence: float | None = None,
    preparation: PreparationLike = None,
    seed: int | None = None,
    jobs: int | None = None,
    progress: Progress = True,
) -> BenchmarkResult:
    """Compare the best single feature with the best model, and score twelve tuned models.

    Parameters
    ----------
    data
        A data set with two classes, or a numeric outcome. That takes the regression forms of the
        models, which AdaBoost and the three SCMs lack.
    models
        Some of ``"plsda"``, ``"elastic_net"``, ``"svm_linear"``, ``"svm_rbf"``, ``"tree"``,
        ``"forest"``, ``"scm"``, ``"random_scm"``, ``"adaboost"``, ``"gradient_boosting"``,
        ``"scm_boost"`` and ``"xgboost"``; by default all. A mapping ``{name: (estimator, space)}``
        adds scikit-learn classifiers, with scikit-optimize search spaces, to all twelve; put it
        in a list to add them to the names in that list instead.
    engine
        ``"fast"`` fits and tunes the models with our own kernels. ``"reference"`` uses
        scikit-learn, XGBoost and scikit-optimize themselves, and is many times slower.
    protocol
        ``"nested"`` picks the feature and the model inside each training part. ``"published"``
        repeats the benchmark paper, which picks both on the test scores and so is optimistic.
    splits
        Outer folds; lowered to the number of subjects in the smaller class.
    trials
        Settings that the Bayesian search tries, per model and split. By default it gives up
        hopeless settings and ends when it stops gaining, after 16 to 50. The published protocol and
        the reference engine try all 50.
    permutations
        Label shuffles in the test for any signal.
    specificity, prevalence
        As in `select_panel`.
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
    study = open_reviewed(
        data, protocol=protocol, preparation=preparation, two_classes_for="benchmark_models"
    )
    nested, numeric = study.protocol.nested, study.design.outcome.numeric
    learners = resolve_models(models, not nested, engine, numeric)
    trials = checked_trials(trials, study.protocol.name, engine)
    permutations = check_count("permutations", permutations, 19)
    use = IntendedUse.checked(specificity, prevalence, study.design.n_classes)
    outer, notes = outer_splits(study, splits, run)

    stumps = single_models(study)
    features, single, columns = screen_splits(study, outer, stumps, run)
    tuned = tune_models(study, learners, outer, trials, run)
    scores = _model_scores(tuned)
    steps = [*screen_steps(study, outer), tuning_step(learners, trials)]
    verdict: Verdict
    if nested:
        champion = max(tuned, key=scores.set_index("model")["inner_score"].round(12).get)
        tuned_best = champions(tuned)
        best = best_answers(tuned_best, run)
        test = signal_test(study, run, permutations).with_score(best)
        difference = difference_interval(study.design, best.credit, single.credit, best.inflation)
        gain, gain_limits, verdict = None, None, "none"
        steps += [
            BLEND_STEP,
            signal_step(permutations),
            *loss_steps(study.design),
            *covariate_steps(study),
        ]
        if test.p_value <= SIGNIFICANCE:
            gain, error, rounds = gain_over_one_feature(best, single, run)
            gain_limits = gain_interval(gain, error)
            verdict = nested_verdict(gain_limits)
            by = f"by {'R²' if numeric else 'AUC'} over {counted(rounds, 'round')} of folds"
            steps += [f"Model and feature were compared {by}."]
    else:
        champion = scores["model"].iloc[0]
        best = tuned_best = tuned[champion]
        test, difference, gain, gain_limits = None, None, None, None
        verdict = published_verdict(single.score, best.score)
        steps += ["The best model was picked on test scores."]
    chosen = [fit.learner.name for fit in tuned_best.fits]
    scores["times_chosen"] = [chosen.count(name) for name in scores["model"]]
    scores["trials"] = [np.mean([fit.trials for fit in tuned[n].fits]) for n in scores["model"]]

    kept = [learner for learner in learners if learner.name in (champion, "scm")]
    final = tune_on_all(study, kept, trials, run)
    rankings, consensus = explanation.rankings(study, tuned)
    rules, rules_text = explanation.scm_rules(study, final.get("scm"))
    metrics = Metrics(best, use)
    model, predictor = _final_model(study, final[champion], run)
    if predictor is not None:
        predictor = replace(predictor, decision=replace(predictor.decision, errors=metrics.errors))
    return BenchmarkResult(
        verdict=verdict,
        p_value=test.p_value if test else None,
        univariate_score=single.score,
        univariate_interval=single.interval,
        multivariate_score=best.score,
        multivariate_interval=best.interval,
        difference=best.score - single.score,
        difference_interval=difference,
        gain=gain,
        gain_interval=gain_limits,
        models=scores,
        features=features,
        noise_range=noise_range(study, len(outer), stumps, run),
        splits=_choices(study, columns, tuned_best.fits),
        held_out=_held_out(best),
        batches=_left_out_batches(study, stumps, learners, trials, run),
        covariates=covariate_value(best, run),
        rankings=rankings,
        consensus=consensus,
        cooccurrence=explanation.cooccurrence(study, tuned.get("forest")),
        rules=rules,
        rules_text=rules_text,
        deletion=explanation.deletion_curve(study, tuned, run),
        champion=champion,
        model=model,
        predictor=predictor,
        **performance_fields(metrics, predictor),
        **finding_fields(test, study, lambda plain: blend_answers(plain, outer, run).score, run),
        **study.result_fields(
            run.seed,
            *notes,
            steps=steps,
            models=tuple(tuned),
            engine=engine,
            splits=len(outer),
            trials=trials,
            permutations=permutations,
            **vars(use),
        ),
    )


def _final_model(study: Study, champion: Tuned, run: Run) -> tuple[str, Predictor | None]:
    if study.protocol.nested:
        [blended] = run.map(
            lambda rng: blend(study.for_fitting(), rng), [run.rng("final blend")], "Blending"
        )
        if not beats_blend(champion, inner_score(blended), study):
            return BLEND, blended.final(study, Decision())
    return champion.learner.name, champion.predictor(study)


def _model_scores(tuned: dict[str, Predictions[Tuned]]) -> pd.DataFrame:
    rows = [
        (name, *own.estimate, np.mean([fit.inner_score for fit in own.fits]))
        for name, own in tuned.items()
    ]
    scores = table(rows, model=str, score=float, low=float, high=float, inner_score=float)
    return scores.sort_values(
        "score", ascending=False, kind="stable", ignore_index=True, key=lambda s: s.round(12)
    )


def _choices(study: Study, columns: Sequence[int], chosen: Sequence[Tuned]) -> pd.DataFrame:
    def described(fit: Tuned) -> str:
        return ", ".join(
            f"{name}={value:.4g}" if isinstance(value, float) else f"{name}={value}"
            for name, value in fit.settings.items()
        )

    rows = [
        (number, study.features[column], fit.learner.name, described(fit))
        for number, (column, fit) in enumerate(zip(columns, chosen, strict=True), 1)
    ]
    return table(rows, split=int, feature=str, model=str, settings=str)


def _held_out(best: Predictions) -> pd.DataFrame:
    study, log_odds = best.study, best.scores[0, :, 0]
    classes, samples, y = study.data.classes, study.samples, study.design.y
    if study.design.outcome.numeric:
        found = pd.DataFrame({"sample": samples, "observed": y, "prediction": log_odds})
        return found.iloc[np.argsort(study.rows)].reset_index(drop=True)
    rows = [
        (samples[row], classes[y[row]], classes[int(log_odds[row] > 0)], expit(log_odds[row]))
        for row in (() if best.averaged else np.argsort(study.rows))
    ]
    return table(rows, **{"sample": str, "class": str, "prediction": str, "probability": float})


def _left_out_batches(
    study: Study, stumps: Stumps | Lines, learners: Sequence[Learner], trials: int | None, run: Run
) -> pd.DataFrame:
    def predict(splits: list[Split]) -> list[Predictions]:
        stage = "Leaving out batches"
        every: Predictions = cross_fit(stumps.fit, study, splits, run, stage)
        return [
            every.of_variants([fit.chosen for fit in every.fits]),
            best_answers(champions(tune_models(study, learners, splits, trials, run, stage)), run),
        ]

    return batch_table(
        study,
        predict,
        lambda single, best: (single.score, best.score),
        "univariate_score",
        "multivariate_score",
    )
