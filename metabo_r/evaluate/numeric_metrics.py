"""The metrics of a predicted number."""

import numpy as np
import pandas as pd

from metabo_r.evaluate.cross_fit import Predictions
from metabo_r.evaluate.estimates import (
    BIN_COLUMNS,
    UNKNOWN,
    bins_of,
    by_round,
    mean_estimate,
    metric_table,
    positive_mean,
)
from metabo_r.evaluate.roc import effective_size
from metabo_r.evaluate.scoring import Estimate, proportion_interval


class NumericMetrics:
    """R² and the slope are of what the design leaves. Errors are whole, as a user meets them."""

    def __init__(
        self, predictions: Predictions, limits: tuple[np.ndarray, np.ndarray] | None
    ) -> None:
        self.predictions, self.design, self.limits = predictions, predictions.design, limits
        self.predicted, self._weights = predictions.scores[..., 0], predictions.weights

    def tables(self) -> dict[str, pd.DataFrame]:
        predictions, weights, y = self.predictions, self._weights, self.design.y
        errors = self.predicted - y
        metrics = {
            "r_squared": predictions.estimate,
            "rmse": tuple(np.sqrt(positive_mean(predictions, errors**2, weights))),
            "mae": positive_mean(predictions, np.abs(errors), weights),
            "bias": mean_estimate(predictions, errors, weights),
            "calibration_slope": self._slope(),
        }
        answers = by_round(predictions).assign(
            observed=np.tile(y, len(errors)), prediction=self.predicted.ravel()
        )
        if self.limits is not None:
            low, high = self.limits
            share = min(float(weights @ ((low <= y) & (y <= high))), 1)
            size = effective_size(predictions, weights)
            metrics["coverage"] = share, *proportion_interval(share, size)
            answers = answers.assign(low=low, high=high)
        return {
            "metrics": metric_table(metrics),
            "calibration": self._calibration(),
            "predictions": answers,
        }

    def _slope(self) -> Estimate:
        """Of observed on predicted, with a sandwich interval."""
        weights = self._weights
        along, y = map(self.design.less_confounders, (self.predicted, self.design.y))
        along, y = along - np.mean(along @ weights), y - weights @ y
        if not (variance := np.mean(along**2 @ weights)) > 1e-20 * (weights @ y**2):
            return UNKNOWN
        slope = np.mean(along * y @ weights) / variance
        return mean_estimate(
            self.predictions, slope + along * (y - slope * along) / variance, weights
        )

    def _calibration(self) -> pd.DataFrame:
        observed = np.broadcast_to(self.design.y, self.predicted.shape)
        rows = [
            (
                np.average(self.predicted, weights=among),
                *mean_estimate(self.predictions, observed, among),
                among.sum() / len(among),
            )
            for among in bins_of(self.predicted, self.design, self._weights)
        ]
        return pd.DataFrame(rows, columns=BIN_COLUMNS)
