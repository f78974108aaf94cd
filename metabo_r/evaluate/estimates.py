"""Small pieces that the metrics of classes and of numbers share."""

import numpy as np
import pandas as pd

from metabo_r.data.resampling import Design
from metabo_r.evaluate.cross_fit import Predictions
from metabo_r.evaluate.scoring import Z_95, Estimate

UNKNOWN: Estimate = (np.nan, np.nan, np.nan)
BIN_COLUMNS = ["predicted", "observed", "low", "high", "share"]

_MOST_BINS, _SUBJECTS_PER_BIN = 10, 10


def metric_table(estimates: dict[str, Estimate]) -> pd.DataFrame:
    table = pd.DataFrame.from_dict(estimates, orient="index", columns=["value", "low", "high"])
    return table.rename_axis("metric").reset_index()


def normal_estimate(value: float, error: float) -> Estimate:
    return value, value - Z_95 * error, value + Z_95 * error


def mean_estimate(predictions: Predictions, values: np.ndarray, weights: np.ndarray) -> Estimate:
    """Of values in rounds by samples, with each subject as one draw."""
    weights = np.broadcast_to(weights, values.shape)
    mean = float(np.average(values, weights=weights))
    subject = predictions.design.subject
    terms = np.bincount(subject, np.sum(weights * (values - mean), axis=0) / weights.sum())
    count = max(len(np.unique(subject[weights.any(axis=0)])), 2)
    variance = predictions.inflation * float(terms @ terms) / (1 - 1 / count)
    return normal_estimate(mean, variance**0.5)


def positive_mean(predictions: Predictions, values: np.ndarray, weights: np.ndarray) -> Estimate:
    """`mean_estimate` of errors, whose interval is even on a log scale."""
    mean, _, high = mean_estimate(predictions, values, weights)
    factor = np.exp(high / mean - 1) if mean else 1
    return mean, mean / factor, mean * factor


def bins_of(predicted: np.ndarray, design: Design, weights: np.ndarray) -> list[np.ndarray]:
    """The weights within each of up to ten equally large bins of the predictions."""
    count = np.clip(design.subjects_per_class.sum() // _SUBJECTS_PER_BIN, 2, _MOST_BINS)
    bins = np.searchsorted(np.quantile(predicted, np.arange(1, count) / count), predicted)
    return [among for number in np.unique(bins) if (among := weights * (bins == number)).any()]


def by_round(predictions: Predictions) -> pd.DataFrame:
    """The ``sample`` and ``round`` of each held-out answer."""
    samples, rounds = predictions.study.samples[predictions.rows], len(predictions.scores)
    numbers = np.repeat(np.arange(rounds) + 1, len(samples))
    return pd.DataFrame({"sample": np.tile(samples, rounds), "round": numbers})
