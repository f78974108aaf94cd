"""Apply a panel or the benchmark's champion to new samples, and score it on them."""

import warnings
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from metabo_r.core.errors import InputError, counted
from metabo_r.core.results import Result, with_interval
from metabo_r.evaluate.cohort import in_training_columns, labelled_cohort
from metabo_r.evaluate.cross_fit import Predictions
from metabo_r.evaluate.decision import prediction_table
from metabo_r.evaluate.metrics import (
    IntendedUse,
    Metrics,
    performance_findings,
)
from metabo_r.evaluate.predictor import Predictor
from metabo_r.evaluate.scoring import Interval
from metabo_r.prepare.coding import design_steps
from metabo_r.prepare.study import Study
from metabo_r.workflows.prediction.cautions import cautions, seen_in_training
from metabo_r.workflows.prediction.new_data import (
    NewData,
    as_data,
    check_features,
)

_THRESHOLD_LOSS = 0.15  # at a sound threshold, balanced accuracy trails the AUC by up to 0.09


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class ValidationResult(Result):
    """How a frozen model did on new samples. Intervals are 95%.

    Attributes
    ----------
    score, score_interval
        Balanced accuracy.
    metrics, by_class, roc, calibration
        As in `Panel`. For a two-class panel, ``metrics`` also has ``recall_at_threshold`` and
        ``specificity_at_threshold``, at the ``specificity_threshold`` that was fixed in training.
    predictions
        ``sample``, ``class``, ``prediction``, ``probability``.
    features
        The features that the model took from the new samples.
    """

    score: float
    score_interval: Interval
    metrics: pd.DataFrame
    by_class: pd.DataFrame
    roc: pd.DataFrame
    calibration: pd.DataFrame
    predictions: pd.DataFrame
    features: tuple[str, ...]

    def findings(self) -> list[str]:
        lines = [
            f"Validation on {counted(len(self.predictions), 'sample')}, {self.comparison()}: "
            f"balanced accuracy {with_interval(self.score, self.score_interval)}.",
            *performance_findings(self.metrics, self.settings),
        ]
        auc = self.metrics.set_index("metric").loc["auc"]
        if self.positive and auc["low"] > 0.5 and auc["value"] - self.score > _THRESHOLD_LOSS:
            lines.append(
                "The model ranks these samples better than it classifies them: its threshold does "
                "not carry over, as happens when levels shift between cohorts."
            )
        return lines


def predict(result: Result, newdata: NewData) -> pd.DataFrame:
    """Classify new samples with a panel or with the benchmark's champion.

    Features are matched by name, and prepared as they were in training. It warns where the new
    values are on another scale, or where samples are left out.

    Parameters
    ----------
    result
        Of `select_panel`, `minimal_panel` or `benchmark_models`; or of `analyze`, for its panel.
    newdata
        A `Dataset` with or without labels, a DataFrame, one sample as a Series, or a file.

    Returns
    -------
    DataFrame
        ``sample``, ``prediction`` and ``probability``: that of the positive class or, with more
        than two classes, of the one predicted. It takes the classes as equally common.
    """
    result, predictor = _with_predictor(result)
    data, left_out = as_data(newdata, False, predictor)
    check_features(predictor, data)
    x = in_training_columns(data, predictor.features)
    for note in (*left_out, *cautions(result, predictor, x, data.x.index)):
        warnings.warn(note, stacklevel=2)
    probabilities = predictor.probabilities(x)
    samples = data.x.index.to_numpy()
    return prediction_table(samples, result.classes, probabilities.argmax(axis=1), probabilities)


def validate_panel(
    result: Result,
    newdata: NewData,
    *,
    target: str | None = None,
    specificity: float | None = None,
    prevalence: float | None = None,
) -> ValidationResult:
    """Score a panel, or the benchmark's champion, on labelled samples that it has not seen.

    Nothing is refitted. Subjects and batches of a `Dataset` count as they do in every score.

    Parameters
    ----------
    result, newdata
        As in `predict`. Labels are matched to the result's classes by their text.
    target
        The column of labels, where ``newdata`` is a DataFrame or a file.
    specificity, prevalence
        As in `select_panel`. None keeps what the result used.

    Returns
    -------
    ValidationResult
        ``score``, ``score_interval``, ``metrics``, ``by_class``, ``roc``, ``calibration``,
        ``predictions`` and ``features``.
    """
    result, predictor = _with_predictor(result)
    use = IntendedUse.checked(
        result.settings.get("specificity", 0.9) if specificity is None else specificity,
        result.settings.get("prevalence") if prevalence is None else prevalence,
        len(result.classes),
    )
    data, left_out = as_data(newdata, target, predictor)
    check_features(predictor, data)
    study = labelled_cohort(data, predictor.features, result.classes)
    _check_comparable(study)
    study = study.take(np.argsort(study.rows))
    x, validated = study.x, Predictions.on_new_samples(study, predictor.scores(study.x))
    tables = Metrics(validated, use, threshold=predictor.decision.specificity_threshold).tables()
    tables["predictions"] = tables["predictions"].drop(columns="round")
    return ValidationResult(
        classes=result.classes,
        positive=result.positive,
        settings=asdict(use),
        seed=None,
        steps=(
            "The model, with its preparation frozen, was applied to "
            f"{counted(len(x), 'labelled sample')} without refitting.",
            *design_steps(study.design, data),
        ),
        notes=(
            *seen_in_training(result, predictor, x, data.x.index),
            *cautions(result, predictor, x, data.x.index),
            *left_out,
            *study.notes,
        ),
        score=validated.score,
        score_interval=validated.estimate[1:],
        features=tuple(predictor.features[column] for column in predictor.needed()),
        **tables,
    )


def _check_comparable(study: Study) -> None:
    if len(present := np.unique(study.design.y)) < 2:
        raise InputError(
            "Validation needs two classes, but every new sample is "
            f"{study.data.classes[present[0]]!r}. Call predict to see how they are classified."
        )
    if not study.design.score_weights().any():
        raise InputError(
            "Class and batch cannot be separated in newdata: no batch holds two classes, so any "
            "success could come from the batch. Measure the classes in shared batches."
        )


def _with_predictor(result: Any) -> tuple[Result, Predictor]:
    if hasattr(result, "predicting_part"):  # an analysis
        result = result.predicting_part()
    if not hasattr(result, "predictor"):
        raise InputError(
            "result must come from select_panel, minimal_panel or benchmark_models, got "
            f"{type(result).__name__}."
        )
    if result.predictor is None:
        raise InputError(f"This result cannot predict. {result.why_no_predictor()}")
    return result, result.predictor
