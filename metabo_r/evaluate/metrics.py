"""How well predictions did on samples that the model had not seen: metrics, ROC, calibration.

Samples carry `Design.score_weights` throughout, so no figure rewards a batch effect or counts a
subject twice.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import logsumexp, softmax
from sklearn.metrics import auc, roc_curve

from metabo_r.core.errors import InputError, check_number
from metabo_r.core.results import with_interval
from metabo_r.core.runtime import Run
from metabo_r.data.outcome import class_scores
from metabo_r.data.resampling import Design
from metabo_r.evaluate.calibration import platt_slope
from metabo_r.evaluate.cross_fit import Predictions
from metabo_r.evaluate.predictor import Decision
from metabo_r.evaluate.scoring import Z_95, Estimate, proportion_interval

_LIMITS = ["value", "low", "high"]
_MOST_BINS, _SUBJECTS_PER_BIN = 10, 10
_SLOPES = (0.01, 5.0)  # positive, so that calibration never changes a prediction
_CALIBRATION_FOLDS = 5


@dataclass(frozen=True)
class IntendedUse:
    """How a test is to be used: at what specificity, and where the positive class is how common."""

    specificity: float
    prevalence: float | None

    @classmethod
    def checked(cls, specificity: float, prevalence: float | None, classes: int) -> "IntendedUse":
        if prevalence is not None:
            prevalence = check_number("prevalence", prevalence, 0, 1)
            if prevalence in (0, 1):
                raise InputError(f"prevalence must lie between 0 and 1, got {prevalence:g}.")
            if classes > 2:
                raise InputError(
                    f"prevalence needs two classes, but there are {classes}. Read the data with "
                    "positive= to set one class against the rest."
                )
        return cls(check_number("specificity", specificity, 0, 1), prevalence)


class Metrics:
    """Of predictions whose scores are log odds. ``probabilities`` may be calibrated further."""

    def __init__(
        self, predictions: Predictions, use: IntendedUse, probabilities: np.ndarray | None = None
    ) -> None:
        self.predictions, self.use, self.design = predictions, use, predictions.design
        self.classes, self._weights = predictions.study.data.classes, predictions.weights
        self.scores = class_scores(predictions.scores)  # rounds by samples by classes
        self.called = self.scores.argmax(axis=2)
        self.probabilities = (
            softmax(self.scores, axis=2) if probabilities is None else probabilities
        )

    @property
    def specificity_threshold(self) -> float | None:
        """With two classes, the log odds above which the wanted specificity was reached."""
        if len(self.classes) > 2:
            return None
        false_rate, true_rate, thresholds = self._curve(1)
        sensitivity = _sensitivity(false_rate, true_rate, self.use.specificity)
        point = int(np.argmax(true_rate >= sensitivity))
        return float(thresholds[point : point + 2].mean())

    def log_odds(self, label: int) -> np.ndarray:
        """Rounds by samples: of one class against the rest."""
        return self.scores[..., label] - logsumexp(np.delete(self.scores, label, 2), axis=2)

    def tables(self, threshold: float | None = None) -> dict[str, pd.DataFrame]:
        """``metrics``, ``by_class``, ``roc``, ``calibration`` and ``predictions``.

        ``threshold`` is a second cut of the positive class's log odds, fixed beforehand.
        """
        scored = np.unique(self.design.y[self._weights > 0]).tolist()
        shown = [1] if len(self.classes) == 2 else scored
        by_class = {label: self._class_metrics(label) for label in scored}
        overall = {
            "balanced_accuracy": self.predictions.estimate,
            "accuracy": self._share(self.predictions.credit, self._as_sampled),
        }
        for metric in by_class[scored[0]]:
            overall[metric] = tuple(np.mean([by_class[k][metric] for k in shown], axis=0))
        if self.use.prevalence is not None:
            overall |= self._predictive_values(by_class[1], self.use.prevalence)
        if threshold is not None:
            right = ((self.log_odds(1) > threshold) == self.design.y).mean(axis=0)
            for label, name in ((1, "recall"), (0, "specificity")):
                among = self._weights * (self.design.y == label)
                overall[f"{name}_at_threshold"] = self._share(right, among)
        per_label = {
            "by_class": {label: _metric_table(by_class[label]) for label in scored},
            "roc": {label: self._roc(label) for label in shown},
            "calibration": {label: self._calibration(label) for label in shown},
        }
        tables = {name: self._stacked(parts) for name, parts in per_label.items()}
        return tables | {"metrics": _metric_table(overall), "predictions": self._predictions()}

    @cached_property
    def _as_sampled(self) -> np.ndarray:
        """The weights, scaled so that each class is as common as it is among the subjects."""
        design = self.design
        totals = np.bincount(design.y, self._weights, design.n_classes)
        return self._weights * (design.subjects_per_class / np.where(totals, totals, 1))[design.y]

    def _size(self, weights: np.ndarray) -> float:
        """The number of fresh, equally weighted subjects that these weights are worth."""
        squares = np.sum(np.bincount(self.design.cell, weights) ** 2)
        return float(weights.sum() ** 2 / squares / self.predictions.inflation)

    def _share(self, outcome: np.ndarray, among: np.ndarray) -> Estimate:
        """The share of the weights ``among`` (per sample, or per round too) with the outcome."""
        if not among.any():
            return np.nan, np.nan, np.nan
        share = min(float((outcome * among).sum() / among.sum()), 1)
        size = np.mean([self._size(row) if row.any() else 0 for row in np.atleast_2d(among)])
        return share, *proportion_interval(share, float(size))

    def _class_metrics(self, label: int) -> dict[str, Estimate]:
        actual, called = self.design.y == label, self.called == label
        cases, controls = self._weights * actual, self._weights * ~actual
        overlap = self._share(called & actual, self._as_sampled * (called | actual))
        false_rate, true_rate, _ = self._curve(label)
        sizes = self._size(cases), self._size(controls)
        return {
            "precision": self._share(actual, self._as_sampled * called),
            "recall": self._share(called.mean(axis=0), cases),
            "specificity": self._share(1 - called.mean(axis=0), controls),
            "f1": tuple(2 * share / (1 + share) for share in overlap),  # type: ignore[dict-item]
            "auc": _auc_estimate(float(auc(false_rate, true_rate)), *sizes),
            "sensitivity_at_specificity": _sensitivity_estimate(
                false_rate, true_rate, self.use.specificity, *sizes
            ),
        }

    def _predictive_values(
        self, metrics: dict[str, Estimate], prevalence: float
    ) -> dict[str, Estimate]:
        cases, controls = (self._size(self._weights * (self.design.y == k)) for k in (1, 0))
        found, cleared = metrics["recall"][0], metrics["specificity"][0]
        return {
            "ppv": _predictive_value(prevalence, found, cases, 1 - cleared, controls),
            "npv": _predictive_value(1 - prevalence, cleared, controls, 1 - found, cases),
        }

    def _pooled(self, per_sample: np.ndarray) -> np.ndarray:
        return np.tile(per_sample, len(self.scores))

    def _curve(self, label: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        false_rate, true_rate, thresholds = roc_curve(
            self._pooled(self.design.y == label),
            self.log_odds(label).ravel(),
            sample_weight=self._pooled(self._weights),
            drop_intermediate=False,
        )
        thresholds[0] = thresholds[1] + 1  # in place of infinity
        return false_rate, true_rate, thresholds

    def _roc(self, label: int) -> pd.DataFrame:
        false_rate, true_rate, thresholds = self._curve(label)
        table = pd.DataFrame(
            {"threshold": thresholds, "sensitivity": true_rate, "specificity": 1 - false_rate}
        )
        rates = table[["sensitivity", "specificity"]]
        on_a_straight = ((rates.diff() == 0) & (rates.diff(-1) == 0)).any(axis=1)
        return table[~on_a_straight]

    def _calibration(self, label: int) -> pd.DataFrame:
        predicted = self.probabilities[..., label]
        count = np.clip(self.design.subjects_per_class.sum() // _SUBJECTS_PER_BIN, 2, _MOST_BINS)
        bins = np.searchsorted(np.quantile(predicted, np.arange(1, count) / count), predicted)
        rows = []
        for number in np.unique(bins):
            among = self._weights * (bins == number)
            if among.any():
                mean = np.average(predicted, weights=among)
                observed = self._share(self.design.y == label, among)
                rows.append((mean, *observed, among.sum() / len(among)))
        return pd.DataFrame(rows, columns=["predicted", "observed", "low", "high", "share"])

    def _predictions(self) -> pd.DataFrame:
        names, study = np.array(self.classes, dtype=object), self.predictions.study
        samples = study.samples[self.predictions.rows]
        table = prediction_table(
            self._pooled(samples),
            self.classes,
            self.called.ravel(),
            np.concatenate(self.probabilities),
        )
        table.insert(1, "round", np.repeat(np.arange(len(self.scores)) + 1, len(samples)))
        table.insert(2, "class", self._pooled(names[self.design.y]))
        return table

    def _stacked(self, parts: dict[int, pd.DataFrame]) -> pd.DataFrame:
        named = {self.classes[label]: table for label, table in parts.items()}
        return pd.concat(named, names=["class"]).reset_index(level=0).reset_index(drop=True)


def calibrate(predictions: Predictions, use: IntendedUse, run: Run) -> tuple[Metrics, Decision]:
    """The metrics, and the decision that turns a fit's scores into honest log odds.

    Each probability that is judged takes its slope from the other subjects.
    """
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


def prediction_table(
    samples: np.ndarray, classes: tuple[str, ...], called: np.ndarray, probabilities: np.ndarray
) -> pd.DataFrame:
    """The probability is that of the positive class or, with more classes, of the one called."""
    shown = 1 if len(classes) == 2 else called
    return pd.DataFrame(
        {
            "sample": samples,
            "prediction": np.array(classes, dtype=object)[called],
            "probability": probabilities[np.arange(len(called)), shown],
        }
    )


def performance_findings(metrics: pd.DataFrame, settings: dict[str, float]) -> list[str]:
    """What a metrics table says beyond the balanced accuracy."""
    said = {
        name: with_interval(value, (low, high))
        for name, value, low, high in metrics.itertuples(index=False)
    }
    lines = [
        f"AUC {said['auc']}; sensitivity {said['sensitivity_at_specificity']} at "
        f"{100 * settings['specificity']:g}% specificity."
    ]
    if "ppv" in said:
        lines.append(
            f"At a prevalence of {100 * settings['prevalence']:g}%, the positive predictive value "
            f"is {said['ppv']} and the negative {said['npv']}."
        )
    return lines


def _metric_table(estimates: dict[str, Estimate]) -> pd.DataFrame:
    table = pd.DataFrame.from_dict(estimates, orient="index", columns=_LIMITS)
    return table.rename_axis("metric").reset_index()


def _auc_estimate(area: float, cases: float, controls: float) -> Estimate:
    """Wilson's interval, at the size that gives Hanley and McNeil's variance."""
    spread = (1 - area) / (2 - area) + area / (1 + area)
    size = cases * controls / (1 + max((cases + controls) / 2 - 1, 0) * spread)
    return area, *proportion_interval(min(area, 1), size)


def _sensitivity(false_rate: np.ndarray, true_rate: np.ndarray, specificity: float) -> float:
    return min(float(true_rate[false_rate <= 1 - specificity + 1e-9].max()), 1)


def _sensitivity_estimate(
    false_rate: np.ndarray, true_rate: np.ndarray, specificity: float, cases: float, controls: float
) -> Estimate:
    """The interval adds the uncertainty of the threshold to that of the cases found."""
    value = _sensitivity(false_rate, true_rate, specificity)
    low, high = proportion_interval(value, cases)
    loose, strict = (
        _sensitivity(false_rate, true_rate, limit)
        for limit in proportion_interval(specificity, controls)
    )
    below, above = np.hypot(value - low, value - strict), np.hypot(high - value, loose - value)
    return value, max(value - below, 0), min(value + above, 1)


def _predictive_value(
    prior: float, hits: float, own: float, false_hits: float, others: float
) -> Estimate:
    """Bayes' rule, with a normal interval for the log likelihood ratio on half-count rates."""
    called = prior * hits + (1 - prior) * false_hits
    if not called:
        return np.nan, np.nan, np.nan
    sizes = np.array([own, others])
    rates = (np.array([hits, false_hits]) * sizes + 0.5) / (sizes + 1)
    error = np.sqrt(np.sum((1 - rates) / rates / (sizes + 1)))
    odds = prior / (1 - prior) * rates[0] / rates[1] * np.exp([-Z_95 * error, Z_95 * error])
    value, (low, high) = prior * hits / called, odds / (1 + odds)
    return value, min(low, value), max(high, value)
