"""One straight line per feature: the single-feature models of a numeric outcome."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from metabo_r.prepare.preparation import FittedPreparation
from metabo_r.prepare.study import Study


@dataclass(frozen=True, eq=False)
class FittedLines:
    """A line for each kept feature, level beyond the training range."""

    preparation: FittedPreparation
    limits: np.ndarray
    slopes: np.ndarray
    intercepts: np.ndarray
    level: float  # the mean outcome
    chosen: int  # the column that its training part picks

    def called(self, scaled: np.ndarray) -> np.ndarray:
        """Rows by kept features."""
        return np.clip(scaled, *self.limits) * self.slopes + self.intercepts

    def scores(self, x: np.ndarray) -> np.ndarray:
        """Every feature is a variant."""
        answers = np.full((x.shape[1], len(x), 1), self.level)
        answers[self.preparation.kept, :, 0] = self.called(self.preparation.scaled(x)).T
        return answers


class Lines:
    """Fits least squares to each feature, with the methods of `Stumps`."""

    def fit(self, training: Study, _: int = 0) -> FittedLines:
        design = training.design
        return self.fitter(training, training.prepare())(design.y, design.training_weights())

    def fitter(
        self, training: Study, prepared: FittedPreparation
    ) -> Callable[[np.ndarray, np.ndarray], FittedLines]:
        x = prepared.scaled(training.x)
        limits = np.array([x.min(axis=0), x.max(axis=0)])

        def fit(y: np.ndarray, weights: np.ndarray) -> FittedLines:
            weights = weights / weights.sum()
            means, level = weights @ x, float(weights @ y)
            covariance = (weights * (y - level)) @ x
            slopes = covariance / np.maximum(weights @ x**2 - means**2, 1e-12)
            best = int(prepared.kept[np.argmax(np.float32(slopes * covariance))])
            return FittedLines(prepared, limits, slopes, level - slopes * means, level, best)

        return fit

    def inputs(self, prepared: FittedPreparation, x: np.ndarray) -> np.ndarray:
        return prepared.scaled(x)
