"""Refit a model's decision to a new cohort, and nothing else."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from metabo_r.core.errors import InputError, counted
from metabo_r.core.results import Result
from metabo_r.core.runtime import Run
from metabo_r.data.outcome import class_scores
from metabo_r.evaluate.calibration import logistic_line, softened
from metabo_r.evaluate.cross_fit import Predictions, cross_fit
from metabo_r.evaluate.decision import Decision, Errors
from metabo_r.evaluate.metrics import Metrics
from metabo_r.evaluate.overlap import TrainingSamples, remembered
from metabo_r.evaluate.predictor import Predictor
from metabo_r.evaluate.use import IntendedUse
from metabo_r.prepare.study import Study
from metabo_r.workflows.panel.equation import equation_fields
from metabo_r.workflows.prediction.applying import NewSamples, new_samples
from metabo_r.workflows.prediction.cohort import cohort_fields, intended_use, open_cohort
from metabo_r.workflows.prediction.new_data import NewData
from metabo_r.workflows.prediction.results import RecalibrationResult

_FOLDS = 10
_FEWEST_A_CLASS, _FEWEST_FOR_A_NUMBER = 5, 10  # subjects
_LEAST_SLOPE = 0.01  # for a standard deviation of the scores: the model is never turned round


def recalibrate(
    result: Result,
    newdata: NewData,
    *,
    target: str | None = None,
    specificity: float | None = None,
    prevalence: float | None = None,
    extrapolate: bool = False,
    same_qc: bool = True,
    reading: dict[str, Any] | None = None,
    seed: int | None = None,
) -> RecalibrationResult:
    """Refit only a model's slope, intercept and thresholds to a new cohort.

    Use it where a model ranks a cohort well, but its threshold does not carry over. The features,
    their weights and the preparation stay. The new decision is scored by cross-validation.

    Parameters
    ----------
    result, newdata, target, specificity, prevalence, extrapolate, same_qc, reading
        As in `validate_panel`.
    seed
        Fixes the folds, and so the scores. The decision itself does not depend on it.

    Returns
    -------
    RecalibrationResult
        The fields of a validation, ``frozen_score``, ``slope`` and ``intercepts``. Give it to
        `predict` and `validate_panel` in place of the result.
    """
    run = Run(seed, 1, False)
    new = new_samples(
        result, newdata, target=target, reading=reading, extrapolate=extrapolate, same_qc=same_qc
    )
    use, cohort = intended_use(new, specificity, prevalence), open_cohort(new)
    _check_enough(cohort)
    frozen = Predictions.on_new_samples(cohort, new.predictor.scores(cohort.x))
    # The decision's only measurements are the model's scores.
    study = replace(cohort, x=frozen.scores[0])
    folds = study.design.folds(_FOLDS, run.rng("recalibration"))
    held_out = cross_fit(lambda part, _: _Line.fit(part, use), study, folds, run, "Recalibrating")
    final = _Line.fit(study.for_fitting(), use).decision
    threshold = None
    if study.design.outcome.numeric:
        final = replace(final, errors=Errors.of(held_out.scores[..., 0], study.design))
    elif final.specificity_threshold is not None:
        threshold = np.empty(len(study.x))
        for (_, test), fit in zip(folds, held_out.fits, strict=True):
            threshold[test] = fit.decision.specificity_threshold
    ranking = Predictions.on_new_samples(study, final.log_odds(study.x))
    metrics = Metrics(held_out, use, threshold=threshold, ranking=ranking)
    step = (
        "With the model and its preparation frozen, the slope and intercept of its score were "
        f"refitted to {{}}, and judged by {len(folds)}-fold cross-validation."
    )
    predictor = _with_decision(new, cohort, final)
    equation: dict[str, Any] = {}
    if getattr(new.result, "equation", ""):
        equation = equation_fields(cohort, predictor)
    return RecalibrationResult(
        frozen_score=frozen.score,
        frozen_score_interval=frozen.estimate[1:],
        slope=final.slope,
        intercepts=tuple(np.ravel(final.intercept).tolist()),
        specificity_threshold=final.specificity_threshold,
        predictor=predictor,
        seed=run.seed,
        **equation,
        **cohort_fields(new, metrics, use, step, extrapolate=extrapolate, same_qc=same_qc),
    )


def _check_enough(study: Study) -> None:
    if study.review.inseparable:
        raise InputError(f"No decision can be fitted to this cohort. {study.review.inseparable}")
    counts, classes = study.design.subjects_per_class, study.data.classes
    fewest, least = int(counts.argmin()), _FEWEST_A_CLASS if classes else _FEWEST_FOR_A_NUMBER
    if counts[fewest] < least:
        raise InputError(
            f"Recalibration needs {least} subjects{' of each class' * bool(classes)}, and "
            f"{repr(classes[fewest]) if classes else 'newdata'} has "
            f"{counted(counts[fewest], 'subject')}."
        )


@dataclass(frozen=True, eq=False)
class _Line:
    decision: Decision

    @classmethod
    def fit(cls, study: Study, use: IntendedUse) -> "_Line":
        design, scores = study.design, study.x
        weights = design.comparison_weights()
        if design.outcome.numeric:
            along, level = design.less_confounders(scores[:, 0]), float(weights @ design.y)
            along = along - weights @ along
            slope = max(float((weights * along) @ design.y / (weights @ along**2 or 1)), 0)
            return cls(Decision(slope=slope, intercept=level - slope * (weights @ scores[:, 0])))
        each = class_scores(scores)
        targets = softened(design.y, design.n_classes, design.subjects_per_class.mean())
        slope, intercepts, _ = logistic_line(each, targets, weights)
        if slope < (least := _LEAST_SLOPE / (np.std(each - weights @ each) or 1)):
            slope, intercepts = float(least), -least * (weights @ each)
        if scores.shape[1] > 1:
            decision = Decision(slope=slope, intercept=intercepts)
        else:
            decision = Decision(slope=slope, intercept=float(intercepts[1]))
        fitted = Metrics(Predictions.on_new_samples(study, decision.log_odds(scores)), use)
        return cls(replace(decision, specificity_threshold=fitted.specificity_threshold))

    def scores(self, x: np.ndarray) -> np.ndarray:
        return self.decision.log_odds(x)


def _with_decision(new: NewSamples, cohort: Study, line: Decision) -> Predictor:
    """The model with this line after its own decision."""
    old, rows = new.predictor, new.answered
    decision = replace(
        line,
        slope=line.slope * old.decision.slope,
        intercept=line.slope * old.decision.intercept + line.intercept,
    )
    columns = remembered(cohort.x, old.leading())
    versions = new.as_given if new.x is new.as_given[0] else [new.x, *new.as_given]
    seen = TrainingSamples(columns=columns, values=tuple(x[rows][:, columns] for x in versions))
    # A cohort that was extrapolated to is what the decision now suits.
    moved = new.reasons.astype(bool)[rows].mean() > 0.5
    return replace(
        old,
        decision=decision,
        range=old.range_of(cohort.x) if moved else old.range,
        recalibrated_on=(*old.recalibrated_on, seen),
    )
