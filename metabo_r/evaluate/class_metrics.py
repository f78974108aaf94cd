"""The metrics of predicted classes: how they are called, ranked and given a risk."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import expit, log_softmax, logit, logsumexp, softmax

from metabo_r.core.results import table
from metabo_r.data.outcome import class_scores
from metabo_r.evaluate.calibration import logistic_line, logistic_offset
from metabo_r.evaluate.cross_fit import Predictions
from metabo_r.evaluate.decision import prediction_table
from metabo_r.evaluate.estimates import (
    BIN_COLUMNS,
    UNKNOWN,
    bins_of,
    by_round,
    metric_table,
    normal_estimate,
    positive_mean,
)
from metabo_r.evaluate.roc import Roc, effective_size
from metabo_r.evaluate.scoring import Z_95, Estimate, proportion_interval
from metabo_r.evaluate.use import IntendedUse

_RISK_THRESHOLDS = np.arange(1, 100) / 100
_TINY = np.finfo(float).tiny
_FLAT = 0.05  # log odds that vary less give every sample one risk, and so have no slope


def against_the_rest(scores: np.ndarray, label: int) -> np.ndarray:
    """The log odds of one class, from scores that end in classes."""
    return scores[..., label] - logsumexp(np.delete(scores, label, -1), axis=-1)


class ClassMetrics:
    """See `Metrics`. A *risk* is a probability at the study's own share of each class."""

    def __init__(
        self,
        predictions: Predictions,
        use: IntendedUse,
        probabilities: np.ndarray | None,
        threshold: np.ndarray | float | None,
        ranking: Predictions | None,
    ) -> None:
        self.predictions, self.use, self.design = predictions, use, predictions.design
        self.classes, self._weights = predictions.study.data.classes, predictions.weights
        self._threshold, self._ranking = threshold, ranking or predictions
        self.scores = class_scores(predictions.scores)  # rounds by samples by classes
        self.called = self.scores.argmax(axis=2)
        given = probabilities
        self.probabilities = softmax(self.scores, axis=2) if given is None else given
        self._logs = log_softmax(self.scores, 2) if given is None else np.log(given.clip(_TINY))
        self._scored = np.unique(self.design.y[self._weights > 0]).tolist()

    @property
    def specificity_threshold(self) -> float | None:
        return self._roc(1).threshold(self.use.specificity) if len(self.classes) == 2 else None

    def tables(self) -> dict[str, pd.DataFrame]:
        two = len(self.classes) == 2
        shown = [1] if two else self._scored
        curves = {label: self._roc(label) for label in self._scored}
        by_class = {label: self._class_metrics(label, curves[label]) for label in self._scored}
        overall = {
            "balanced_accuracy": self.predictions.estimate,
            "accuracy": self._share(self.predictions.credit, self._as_sampled),
        }
        for metric in by_class[self._scored[0]]:
            overall[metric] = tuple(np.mean([by_class[k][metric] for k in shown], axis=0))
        if self.use.prevalence is not None:
            overall |= self._predictive_values(by_class[1], self.use.prevalence)
        if self._threshold is not None:
            above = against_the_rest(self.scores, 1) > self._threshold
            right = (above == self.design.y).mean(axis=0)
            for label, name in ((1, "recall"), (0, "specificity")):
                among = self._weights * (self.design.y == label)
                overall[f"{name}_at_threshold"] = self._share(right, among)
        return {
            "metrics": metric_table(overall),
            "by_class": self._stacked({k: metric_table(own) for k, own in by_class.items()}),
            "roc": self._stacked({label: curves[label].table() for label in shown}),
            "calibration": self._stacked({label: self._calibration(label) for label in shown}),
            "predictions": self._predictions(),
            "confusion": self._confusion(),
            **({"decision_curve": self._decision_curve()} if two else {}),
        }

    @cached_property
    def _as_sampled(self) -> np.ndarray:
        """The weights, scaled so that each class is as common as it is among the subjects."""
        design = self.design
        totals = np.bincount(design.y, self._weights, design.n_classes)
        return self._weights * (design.subjects_per_class / np.where(totals, totals, 1))[design.y]

    @cached_property
    def _shares(self) -> np.ndarray:
        totals = np.bincount(self.design.y, self._as_sampled, self.design.n_classes)
        return totals / totals.sum()

    def _risk_odds(self, label: int, shares: np.ndarray | None = None) -> np.ndarray:
        """Rounds by samples: the log odds of a class, were the classes this common."""
        shares = self._shares if shares is None else shares
        return against_the_rest(self._logs + np.log(shares.clip(_TINY)), label)

    def _size(self, weights: np.ndarray) -> float:
        return effective_size(self.predictions, weights)

    def _share(self, outcome: np.ndarray, among: np.ndarray) -> Estimate:
        """The share of the weights ``among`` (per sample, or per round too) with the outcome."""
        if not among.any():
            return UNKNOWN
        share = min(float((outcome * among).sum() / among.sum()), 1)
        size = np.mean([self._size(row) if row.any() else 0 for row in np.atleast_2d(among)])
        return share, *proportion_interval(share, float(size))

    def _roc(self, label: int) -> Roc:
        ranking = self._ranking
        return Roc(ranking, label, against_the_rest(class_scores(ranking.scores), label))

    def _class_metrics(self, label: int, curve: Roc) -> dict[str, Estimate]:
        actual, called = self.design.y == label, self.called == label
        overlap = self._share(called & actual, self._as_sampled * (called | actual))
        return {
            "precision": self._share(actual, self._as_sampled * called),
            "recall": self._share(called.mean(axis=0), self._weights * actual),
            "specificity": self._share(1 - called.mean(axis=0), self._weights * ~actual),
            "f1": tuple(2 * share / (1 + share) for share in overlap),  # type: ignore[dict-item]
            "auc": curve.area(),
            "sensitivity_at_specificity": curve.sensitivity(self.use.specificity),
            **self._risk_metrics(label),
        }

    def _risk_metrics(self, label: int) -> dict[str, Estimate]:
        odds, actual, weights = self._risk_odds(label), self.design.y == label, self._as_sampled
        brier = positive_mean(self.predictions, (expit(odds) - actual) ** 2, weights)
        counts = self._pooled(weights) * self._size(weights) / weights.sum() / len(odds)
        odds, actual = odds.ravel()[counts > 0], self._pooled(actual)[counts > 0]
        counts, slope = counts[counts > 0], UNKNOWN
        # Where the classes do not overlap, every steeper slope fits better.
        overlap = (
            odds[actual].min() < odds[~actual].max() and odds[~actual].min() < odds[actual].max()
        )
        if overlap and odds.std() > _FLAT:
            targets = np.eye(2)[actual.astype(int)]
            value, _, error = logistic_line(class_scores(odds), targets, counts)
            slope = normal_estimate(value, error)
        return {
            "brier": (brier[0], brier[1], min(brier[2], 1)),
            "calibration_slope": slope,
            "calibration_intercept": normal_estimate(*logistic_offset(odds, actual, counts)),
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

    def _calibration(self, label: int) -> pd.DataFrame:
        risk, weights = expit(self._risk_odds(label)), self._as_sampled
        rows = [
            (
                np.average(risk, weights=among),
                *self._share(self.design.y == label, among),
                among.sum() / len(among) / weights.sum(),
            )
            for among in bins_of(risk, self.design, weights)
        ]
        return pd.DataFrame(rows, columns=BIN_COLUMNS)

    def _confusion(self) -> pd.DataFrame:
        rows = []
        for label in np.unique(self.design.y):
            actual = self.design.y == label
            for number, name in enumerate(self.classes):
                called = (self.called == number).mean(axis=0)
                share = self._share(called, self._weights * actual)[0]
                rows.append((self.classes[label], name, called[actual].sum(), share))
        return table(rows, **{"class": str, "prediction": str, "samples": float, "share": float})

    def _decision_curve(self) -> pd.DataFrame:
        """Vickers and Elkin's net benefit of acting on everyone whose risk reaches a threshold."""
        prevalence = self.use.prevalence or self._shares[1]
        odds = self._risk_odds(1, np.array([1 - prevalence, prevalence]))
        acted = np.mean(odds >= logit(_RISK_THRESHOLDS)[:, None, None], axis=1)
        found, alarmed = (
            np.average(acted, axis=1, weights=self._weights * (self.design.y == k)) for k in (1, 0)
        )
        harm = (1 - prevalence) * _RISK_THRESHOLDS / (1 - _RISK_THRESHOLDS)
        columns = {
            "threshold": _RISK_THRESHOLDS,
            "net_benefit": prevalence * found - harm * alarmed,
            "treat_all": prevalence - harm,
            "prevalence": prevalence,
        }
        return pd.DataFrame(columns)

    def _predictions(self) -> pd.DataFrame:
        rounds, chances = by_round(self.predictions), np.concatenate(self.probabilities)
        answers = prediction_table(
            rounds["sample"].to_numpy(), self.classes, self.called.ravel(), chances
        )
        answers.insert(1, "round", rounds["round"])
        names = np.array(self.classes, dtype=object)
        answers.insert(2, "class", self._pooled(names[self.design.y]))
        return answers

    def _stacked(self, parts: dict[int, pd.DataFrame]) -> pd.DataFrame:
        named = {self.classes[label]: own for label, own in parts.items()}
        return pd.concat(named, names=["class"]).reset_index(level=0).reset_index(drop=True)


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
