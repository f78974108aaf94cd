"""What is predicted, classes or a number, and how a prediction of it is scored.

A model's *scores* end in a column for each class. Two classes may share one column, which is above
0 for the positive class, and a number has one column, its predicted value.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

_SAMPLES_PER_BIN = 10


@dataclass(frozen=True)
class Classes:
    """``y`` holds codes from 0, with the positive class last."""

    count: int
    numeric: ClassVar[bool] = False
    metric: ClassVar[str] = "balanced accuracy"

    def targets(self, y: np.ndarray) -> np.ndarray:
        """The outcome as the columns that a linear model would fit."""
        return np.eye(self.count)[y]

    def levels(self, y: np.ndarray) -> np.ndarray:
        """Codes that are equal where the outcome is."""
        return y

    def bins(self, y: np.ndarray) -> np.ndarray:
        """The groups that folds share out evenly."""
        return y

    def weights(self, y: np.ndarray, batch: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """Every class weighs the same within a batch, and a batch of one class weighs nothing."""
        group = batch * self.count + y
        totals = np.bincount(group, shares, (batch.max() + 1) * self.count)
        compares = (totals.reshape(-1, self.count) > 0).sum(axis=1) > 1
        return compares[batch] * shares / totals[group]

    def called(self, scores: np.ndarray) -> np.ndarray:
        return scores.argmax(axis=-1) if scores.shape[-1] > 1 else (scores[..., 0] > 0).view("i1")

    def credit(self, scores: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """What each answer earns, with samples on the last axis. Its weighted mean is the score."""
        return self.called(scores) == y

    def chance(self, y: np.ndarray, batch: np.ndarray, weights: np.ndarray) -> float:
        """The score of guessing, which is higher where batches hold only some of the classes."""
        held = np.unique(np.column_stack([batch, y]), axis=0)
        return round(float(weights @ (1 / np.bincount(held[:, 0])[batch])), 12)


@dataclass(frozen=True)
class Numbers:
    """``y`` holds the values. The methods are those of `Classes`."""

    numeric: ClassVar[bool] = True
    metric: ClassVar[str] = "R²"

    def targets(self, y: np.ndarray) -> np.ndarray:
        return y[..., None]

    def levels(self, y: np.ndarray) -> np.ndarray:
        return np.unique(y, return_inverse=True)[1]

    def bins(self, y: np.ndarray) -> np.ndarray:
        return np.searchsorted(np.sort(y), y) // _SAMPLES_PER_BIN

    def weights(self, y: np.ndarray, batch: np.ndarray, shares: np.ndarray) -> np.ndarray:
        return shares

    def called(self, scores: np.ndarray) -> np.ndarray:
        return scores[..., 0]

    def credit(self, scores: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        variance = np.average((y - np.average(y, weights=weights)) ** 2, weights=weights)
        return 1 - (self.called(scores) - y) ** 2 / (variance or 1)

    def chance(self, y: np.ndarray, batch: np.ndarray, weights: np.ndarray) -> float:
        return 0.0


Outcome = Classes | Numbers


def class_scores(decision: np.ndarray) -> np.ndarray:
    """Samples by classes, also where two classes share one decision. The highest wins."""
    decision = decision.reshape(len(decision), 1) if decision.ndim == 1 else decision
    if decision.shape[-1] > 1:
        return decision
    return np.concatenate([np.zeros_like(decision), decision], axis=-1)
