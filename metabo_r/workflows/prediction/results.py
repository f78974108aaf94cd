"""What `validate_panel` and `recalibrate` return."""

from dataclasses import dataclass, field

import pandas as pd

from metabo_r.core.errors import counted
from metabo_r.core.results import with_interval
from metabo_r.evaluate.metrics import metrics_in_words, performance_findings, prevalence_findings
from metabo_r.evaluate.performance import Performance
from metabo_r.evaluate.predictor import Predictor
from metabo_r.evaluate.scoring import Interval

_THRESHOLD_LOSS = 0.15  # at a sound threshold, balanced accuracy trails the AUC by up to 0.09


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class ValidationResult(Performance):
    """How a frozen model did on new samples: the fields of `Performance`, and these.

    ``predictions`` has a row for each sample, with the ``reason`` if it got no prediction. For a
    two-class panel, ``metrics`` also has ``recall_at_threshold`` and ``specificity_at_threshold``,
    at the ``specificity_threshold`` that was fixed beforehand. For a number it has the
    ``coverage`` of the prediction intervals.

    Attributes
    ----------
    score, score_interval
        Balanced accuracy, or R².
    features
        The features that the model took from the new samples.
    """

    score: float
    score_interval: Interval
    features: tuple[str, ...]

    def findings(self) -> list[str]:
        lines = self._performance("Validation", "The frozen rule")
        return self.framed(lines + self._advice())

    def _performance(self, title: str, rule: str) -> list[str]:
        said, samples = metrics_in_words(self.metrics), self.predictions["prediction"].count()
        lines = [
            f"{title} on {counted(samples, 'sample')}, {self.comparison()}: {self.metric} "
            f"{with_interval(self.score, self.score_interval)}."
        ]
        if self.outcome:
            lines += performance_findings(self.metrics, self.settings)
            lines.append(f"Predicted minus observed is {said['bias']} on average.")
            if "coverage" in said:
                lines.append(f"The 95% prediction intervals cover a share of {said['coverage']}.")
            return lines
        if self.positive:
            lines.append(
                f"{rule} has a sensitivity of {said['recall']} and a specificity of "
                f"{said['specificity']}."
            )
        if "recall_at_threshold" in said:
            lines.append(
                f"Its threshold for high specificity has a sensitivity of "
                f"{said['recall_at_threshold']} and a specificity of "
                f"{said['specificity_at_threshold']}."
            )
        lines += prevalence_findings(said, self.settings)
        lines.append(f"Whatever the threshold, it ranks the samples with an AUC of {said['auc']}.")
        if "brier" in said:
            slope = said["calibration_slope"]
            lines.append(
                f"At this cohort's prevalence: Brier score {said['brier']}, calibration "
                + ("" if slope.startswith("nan") else f"slope {slope} and ")
                + f"intercept {said['calibration_intercept']}."
            )
        return lines

    def _advice(self) -> list[str]:
        metrics = self.metrics.set_index("metric")
        if self.outcome:
            biased = abs(metrics["value"]["bias"]) > metrics["value"]["rmse"] / 2
            if not (biased and metrics["low"]["calibration_slope"] > 0):
                return []
            return ["The predictions follow the outcome, but at the wrong level. Use recalibrate."]
        auc = metrics.loc["auc"]
        if not (self.positive and auc["low"] > 0.5 and auc["value"] - self.score > _THRESHOLD_LOSS):
            return []
        return [
            "The model ranks these samples better than it classifies them: its threshold does not "
            "carry over, as happens when levels shift between cohorts. Use recalibrate."
        ]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class RecalibrationResult(ValidationResult):
    """A model with a new decision: the fields of `ValidationResult`, and these.

    Each sample is scored by a decision that was fitted without its subject.

    Attributes
    ----------
    frozen_score, frozen_score_interval
        The score of the model as it was, on the same samples.
    slope, intercepts
        The new score is the slope times the old one, plus the intercept. With more than two
        classes there is an intercept for each.
    specificity_threshold
        With two classes, the new score above which the wanted specificity is reached.
    equation, coefficients, equation_needs
        For a panel, as in `Panel`, with the new decision in them.
    predictor
        What `predict` and `validate_panel` apply.
    """

    frozen_score: float
    frozen_score_interval: Interval
    slope: float
    intercepts: tuple[float, ...]
    specificity_threshold: float | None
    equation: str = ""
    coefficients: pd.DataFrame = field(default_factory=pd.DataFrame)
    equation_needs: tuple[str, ...] = ()
    predictor: Predictor

    def findings(self) -> list[str]:
        lines = self._performance("Recalibration", "On held-out subjects, the new rule")
        before = with_interval(self.frozen_score, self.frozen_score_interval)
        lines.insert(1, f"As it was, the model scored {before}.")
        lines += [*self.equation.splitlines(), *self.equation_needs]
        if len(self.intercepts) == 1 and not self.equation:
            [intercept] = self.intercepts
            sign = "-" if intercept < 0 else "+"
            lines.append(f"new score = {self.slope:.6g} * old score {sign} {abs(intercept):.6g}")
        if self.specificity_threshold is not None:
            lines.append(
                f"Predict {self.positive} above 0, or above {self.specificity_threshold:.4g} for "
                f"{100 * self.settings['specificity']:g}% specificity."
            )
        signal, chance = ("calibration_slope", 0) if self.outcome else ("auc", 0.5)
        if not self.metrics.set_index("metric")["low"][signal] > chance:
            lines.append("It may be no better than chance here, which no new decision can mend.")
        return self.framed(lines)
