"""How well predictions did on samples that the model had not seen, and the decision that they give.

Samples carry `Design.score_weights` throughout, so no figure rewards a batch effect or counts a
subject twice.
"""

import numpy as np
import pandas as pd
from scipy.special import softmax

from metabo_r.core.results import with_interval
from metabo_r.core.runtime import Run
from metabo_r.data.outcome import class_scores
from metabo_r.data.resampling import Design
from metabo_r.evaluate.calibration import platt_slope
from metabo_r.evaluate.class_metrics import ClassMetrics
from metabo_r.evaluate.cross_fit import Predictions
from metabo_r.evaluate.decision import Decision, Errors
from metabo_r.evaluate.numeric_metrics import NumericMetrics
from metabo_r.evaluate.use import IntendedUse

_SLOPES = (0.01, 5.0)  # positive, so that calibration never changes a prediction
_CALIBRATION_FOLDS = 5


class Metrics:
    """Of predictions whose scores are log odds, or the predicted number.

    ``probabilities`` may be calibrated further. ``threshold`` is a second cut of the positive
    class's log odds and ``limits`` are prediction intervals, both fixed without the samples that
    they judge. ``ranking`` gives the ROC curve, where only the decision differs between folds.
    """

    def __init__(
        self,
        predictions: Predictions,
        use: IntendedUse,
        probabilities: np.ndarray | None = None,
        *,
        threshold: np.ndarray | float | None = None,
        limits: tuple[np.ndarray, np.ndarray] | None = None,
        ranking: Predictions | None = None,
    ) -> None:
        self.predictions = predictions
        self._own = (
            NumericMetrics(predictions, limits)
            if predictions.design.outcome.numeric
            else ClassMetrics(predictions, use, probabilities, threshold, ranking)
        )

    @property
    def specificity_threshold(self) -> float | None:
        """With two classes, the log odds above which the wanted specificity was reached."""
        return self._own.specificity_threshold if isinstance(self._own, ClassMetrics) else None

    @property
    def errors(self) -> Errors | None:
        """For a number, what gives new samples their prediction intervals."""
        own = self._own
        return Errors.of(own.predicted, own.design) if isinstance(own, NumericMetrics) else None

    def tables(self) -> dict[str, pd.DataFrame]:
        """Those of `Performance` that this kind of outcome has."""
        return self._own.tables()


def calibrate(predictions: Predictions, use: IntendedUse, run: Run) -> tuple[Metrics, Decision]:
    """The metrics, and the decision that gives a fit's scores honest log odds or intervals.

    Each probability that is judged takes its slope from the other subjects.
    """
    if predictions.design.outcome.numeric:
        metrics = Metrics(predictions, use)
        return metrics, Decision(errors=metrics.errors)
    design, scores = predictions.design, class_scores(predictions.scores)
    probabilities = np.empty_like(scores)
    for train, test in design.folds(_CALIBRATION_FOLDS, run.rng("panel calibration")):
        slope = _slope(scores[:, train], design.take(train)) if len(train) else 1
        probabilities[:, test] = softmax(slope * scores[:, test], axis=2)
    slope = _slope(scores, design)
    scaled = predictions.with_answers([slope * answers for answers in predictions.answers])
    metrics = Metrics(scaled, use, probabilities)
    return metrics, Decision(slope=slope, specificity_threshold=metrics.specificity_threshold)


def _slope(scores: np.ndarray, design: Design) -> float:
    weights, size = design.comparison_weights(), design.subjects_per_class.mean()
    return platt_slope(scores, design.y, weights, size, _SLOPES)


def metrics_in_words(metrics: pd.DataFrame) -> dict[str, str]:
    """Each metric with its interval."""
    said = {}
    for name, value, low, high in metrics.itertuples(index=False):
        said[name] = with_interval(value, (low, high))
        if name in ("rmse", "mae", "bias"):  # in the outcome's own units
            said[name] = "{} ({} to {})".format(*map(_three_digits, (value, low, high)))
    return said


def _three_digits(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def performance_findings(metrics: pd.DataFrame, settings: dict[str, float]) -> list[str]:
    """What a metrics table says beyond the score."""
    said = metrics_in_words(metrics)
    if "rmse" in said:
        return [f"Root mean squared error {said['rmse']}; mean absolute error {said['mae']}."]
    lines = [
        f"AUC {said['auc']}; sensitivity {said['sensitivity_at_specificity']} at "
        f"{100 * settings['specificity']:g}% specificity."
    ]
    return lines + prevalence_findings(said, settings)


def prevalence_findings(said: dict[str, str], settings: dict[str, float]) -> list[str]:
    if "ppv" not in said:
        return []
    return [
        f"At a prevalence of {100 * settings['prevalence']:g}%, the positive predictive value "
        f"is {said['ppv']} and the negative {said['npv']}."
    ]
