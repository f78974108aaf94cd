"""Apply a panel or the benchmark's model to new samples, and score it on them."""

import warnings
from typing import Any

import pandas as pd

from metabo_r.core.results import Result
from metabo_r.evaluate.cross_fit import Predictions
from metabo_r.evaluate.metrics import Metrics
from metabo_r.workflows.prediction.applying import new_samples
from metabo_r.workflows.prediction.cohort import cohort_fields, intended_use, open_cohort
from metabo_r.workflows.prediction.new_data import NewData
from metabo_r.workflows.prediction.results import ValidationResult


def predict(
    result: Result,
    newdata: NewData,
    *,
    extrapolate: bool = False,
    same_qc: bool = True,
    reading: dict[str, Any] | None = None,
) -> pd.DataFrame:
    """Predict new samples with a panel or with the benchmark's model.

    Features are matched by name, and prepared as they were in training. A sample far outside the
    training range, as after a change of units or logs, gets no prediction but a reason.

    Parameters
    ----------
    result
        Of a panel workflow, `benchmark_models` or `recalibrate`; or of `analyze`, for its panel.
    newdata
        A `Dataset` with or without labels, a DataFrame, one sample as a Series, or a file.
    extrapolate
        Predict the samples that have a reason against them too.
    same_qc
        For a model trained on corrected data: whether the new QC injections are of the training
        study's material, so that the two runs can be aligned by them.
    reading
        Options of `read_dataset` for a file, or of `as_dataset` for a table, as a dict.

    Returns
    -------
    DataFrame
        ``sample``, ``prediction``, ``probability`` and ``reason``. The probability is that of the
        positive class, were the classes equally common. With more than two it is that of the class
        predicted, and each class has its own column, such as ``probability_A``. For a number,
        ``low`` and ``high`` give the 95% prediction interval instead.
    """
    new = new_samples(
        result, newdata, target=False, reading=reading, extrapolate=extrapolate, same_qc=same_qc
    )
    for note in (*new.refusals(), *new.notes):
        warnings.warn(note, stacklevel=2)
    return new.answers()


def validate_panel(
    result: Result,
    newdata: NewData,
    *,
    target: str | None = None,
    specificity: float | None = None,
    prevalence: float | None = None,
    extrapolate: bool = False,
    same_qc: bool = True,
    reading: dict[str, Any] | None = None,
) -> ValidationResult:
    """Score a panel, or the benchmark's model, on labelled samples that it has not seen.

    Nothing is refitted. The cohort's subjects, batches, order and covariates count as they do in
    every score. It is refused if it holds training samples, or if over a fifth of it gets no
    prediction.

    Parameters
    ----------
    result, newdata, extrapolate, same_qc, reading
        As in `predict`.
    target
        The column of the outcome, where ``newdata`` is a DataFrame or a file. Labels are matched to
        the result's classes by their text.
    specificity, prevalence
        As in `select_panel`. None keeps what the result used.

    Returns
    -------
    ValidationResult
        ``score``, ``score_interval``, ``metrics``, ``confusion``, ``roc``, ``calibration``,
        ``decision_curve``, ``predictions``, ``participants`` and ``flow``.
    """
    new = new_samples(
        result, newdata, target=target, reading=reading, extrapolate=extrapolate, same_qc=same_qc
    )
    use, study = intended_use(new, specificity, prevalence), open_cohort(new)
    decision, scores = new.predictor.decision, new.predictor.scores(study.x)
    metrics = Metrics(
        Predictions.on_new_samples(study, scores),
        use,
        threshold=decision.specificity_threshold,
        limits=decision.errors.limits(scores[:, 0]) if decision.errors else None,
    )
    step = "The model, with its preparation and its decision frozen, was applied to {}."
    fields = cohort_fields(new, metrics, use, step, extrapolate=extrapolate, same_qc=same_qc)
    return ValidationResult(seed=None, **fields)
