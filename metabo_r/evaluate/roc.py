"""The ROC curve of held-out scores: its band, its area, and the sensitivity at a specificity."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from sklearn.metrics import roc_curve
from statsmodels.stats.proportion import proportion_confint

from metabo_r.evaluate.auc import placements
from metabo_r.evaluate.cross_fit import Predictions
from metabo_r.evaluate.scoring import Z_95, Estimate, proportion_interval

_ENOUGH_ERRORS = 10  # the usual condition for a normal interval of a share


def effective_size(predictions: Predictions, weights: np.ndarray) -> float:
    """The number of fresh, equally weighted subjects that these weights are worth."""
    squares = np.sum(np.bincount(predictions.design.cell, weights) ** 2)
    return float(weights.sum() ** 2 / squares / predictions.inflation)


def auc_size(area: float, cases: float, controls: float) -> float:
    """The size at which a share varies as this AUC does, by Hanley and McNeil's formula."""
    spread = (1 - area) / (2 - area) + area / (1 + area)
    return cases * controls / (1 + max((cases + controls) / 2 - 1, 0) * spread)


def auc_interval(area: float, variance: float, cases: float, controls: float) -> Estimate:
    """DeLong's interval. Near 1 that is too narrow, and Wilson's takes its place."""
    size = auc_size(area, cases, controls)
    if variance > 0 and size * min(area, 1 - area) >= _ENOUGH_ERRORS:
        reach = Z_95 * np.sqrt(variance)
        return area, max(area - reach, 0), min(area + reach, 1)
    return area, *proportion_interval(area, size)


@dataclass(frozen=True, eq=False)
class Roc:
    """Of one class against the rest. ``log_odds`` are rounds by samples, and are pooled."""

    predictions: Predictions
    label: int
    log_odds: np.ndarray

    @cached_property
    def _is_case(self) -> np.ndarray:
        return self.predictions.design.y == self.label

    @cached_property
    def _sizes(self) -> tuple[float, float]:
        weights = self.predictions.weights
        cases, controls = weights * self._is_case, weights * ~self._is_case
        return effective_size(self.predictions, cases), effective_size(self.predictions, controls)

    @cached_property
    def _pooled(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rounds = len(self.log_odds)
        weights = np.tile(self.predictions.weights, rounds)
        return self.log_odds.ravel(), np.tile(self._is_case, rounds), weights

    @cached_property
    def _curve(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        scores, is_case, weights = self._pooled
        false_rate, true_rate, thresholds = roc_curve(
            is_case, scores, sample_weight=weights, drop_intermediate=False
        )
        thresholds[0] = thresholds[1] + 1  # in place of infinity
        return np.minimum(false_rate, 1), np.minimum(true_rate, 1), thresholds

    def area(self) -> Estimate:
        weights, is_case = self.predictions.weights, self._is_case
        placed = placements(*self._pooled).reshape(self.log_odds.shape).mean(axis=0)
        own = weights / np.bincount(is_case, weights)[is_case.astype(int)]
        area, inflation = min(float(own @ placed / 2), 1), self.predictions.inflation
        subjects = np.maximum(np.where(is_case, *self._sizes) * inflation, 2)
        terms = own * (placed - area) * np.sqrt(subjects / (subjects - 1))
        variance = inflation * np.sum(np.bincount(self.predictions.design.subject, terms) ** 2)
        return auc_interval(area, variance, *self._sizes)

    def threshold(self, specificity: float) -> float:
        """The log odds above which this specificity was reached."""
        _, true_rate, thresholds = self._curve
        point = int(np.argmax(true_rate >= self._sensitivity(specificity)))
        return float(thresholds[point : point + 2].mean())

    def sensitivity(self, specificity: float) -> Estimate:
        value = self._sensitivity(specificity)
        low, high = self._band(value, specificity)
        return float(value), float(low), float(high)

    def table(self) -> pd.DataFrame:
        false_rate, true_rate, thresholds = self._curve
        table = pd.DataFrame(
            {"threshold": thresholds, "sensitivity": true_rate, "specificity": 1 - false_rate}
        )
        table["low"], table["high"] = self._band(true_rate, 1 - false_rate)
        rates = table[["sensitivity", "specificity"]]
        on_a_straight = ((rates.diff() == 0) & (rates.diff(-1) == 0)).any(axis=1)
        return table[~on_a_straight]

    def _sensitivity(self, specificity: np.ndarray | float) -> np.ndarray:
        false_rate, true_rate, _ = self._curve
        return true_rate[np.searchsorted(false_rate, 1 - specificity + 1e-9, "right") - 1]

    def _band(
        self, value: np.ndarray, specificity: np.ndarray | float
    ) -> tuple[np.ndarray, np.ndarray]:
        """It adds the uncertainty of the threshold to that of the cases found."""
        cases, controls = self._sizes
        low, high = proportion_confint(value * cases, cases, method="wilson")
        limits = proportion_confint(specificity * controls, controls, method="wilson")
        loose, strict = map(self._sensitivity, limits)
        below = np.hypot(value - low, np.maximum(value - strict, 0))
        above = np.hypot(high - value, loose - value)
        return np.maximum(value - below, 0), np.minimum(value + above, 1)
