"""All that differs between predicting classes and predicting a number.

Every member of the blend is a least-squares fit to a loss's ``targets``. The loss then turns
those fits into its own kind of decision.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from metabo_r.data.resampling import Design
from metabo_r.models.portable import LinearModel, Square

_LEAST_SLOPE = 1e-3  # above 0, so that a useless score keeps its order and is never turned round
_NEWTON_STEPS = 30
_LESS_SKEWED = 0.5  # by which the root must be more symmetric than the outcome
_FENCE = 1.5  # times the range of the middle 80%: five deviations from a normal outcome's mean


@dataclass(frozen=True)
class LogLoss:
    """Decisions are log odds between equally common classes: one for two classes, else one each."""

    classes: int

    def targets(self, y: np.ndarray) -> np.ndarray:
        """Rows by outputs, each with a weighted mean of 0 and a variance of 1."""
        indicators = (self.classes * np.eye(self.classes)[y] - 1) / np.sqrt(self.classes - 1)
        return indicators[:, 1:] if self.classes == 2 else indicators

    def link(self, scores: np.ndarray, y: np.ndarray, weights: np.ndarray) -> LinearModel:
        """From fitted targets to decisions, learned on held-out ``scores``.

        ``weights`` sum to the number of independent samples. As in Platt scaling, the labels are
        softened by that number, so that a clean split has a finite slope.
        """
        doubt = 1 / (weights.sum() / self.classes + 2)
        labels = np.where(np.eye(self.classes)[y], 1 - doubt, doubt / (self.classes - 1))
        # Weights alone leave new samples leaning to the class that had more rows.
        lean = np.average(scores, axis=0, weights=weights)
        scores = scores - lean
        if self.classes == 2:
            slope = _best_slope(scores * [0, 1], labels, weights)
            return LinearModel(weights=np.array([slope]), intercept=float(-slope * lean[0]))
        link = _mixed_link(scores, labels, weights, _best_slope(scores, labels, weights))
        return LinearModel(weights=link.weights, intercept=link.decision(-lean))


@dataclass(frozen=True)
class SquaredLoss:
    """Decisions are the expected outcome, in its own units.

    Outcomes are drawn in to ``limits`` for fitting, so that one wild value does not steer the fit.
    One with a long upper tail is fitted as its root above ``origin``: amounts follow logged
    features in a curve, and have a floor. ``mean`` and ``deviation`` are of what is fitted.
    """

    limits: tuple[float, float]
    origin: float | None
    mean: float
    deviation: float

    @classmethod
    def of(cls, y: np.ndarray, weights: np.ndarray) -> "SquaredLoss":
        low, high = np.sort(y)[np.rint(np.array([0.1, 0.9]) * (len(y) - 1)).astype(int)]
        reach = _FENCE * (high - low) or np.inf
        y, shares = np.clip(y, low - reach, high + reach), weights / weights.sum()
        root = np.sqrt(y - y.min())
        skewed = _skewness(y, shares) - abs(_skewness(root, shares)) > _LESS_SKEWED
        origin = float(y.min()) if skewed else None
        return cls((y.min(), y.max()), origin, *_moments(root if skewed else y, shares))

    def targets(self, y: np.ndarray) -> np.ndarray:
        y = np.clip(y, *self.limits)
        fitted = y if self.origin is None else np.sqrt(y - self.origin)
        return ((fitted - self.mean) / self.deviation)[:, None]

    def link(self, scores: np.ndarray, y: np.ndarray, weights: np.ndarray) -> LinearModel:
        """The slope leans to 1 as if one more sample had been predicted exactly."""
        score, target = scores[:, 0], self.targets(y)[:, 0]
        slope = max((weights @ (score * target) + 1) / (weights @ score**2 + 1), _LEAST_SLOPE)
        unexplained = np.average((target - slope * score) ** 2, weights=weights)
        return self.in_own_units(np.array([slope]), 0.0, unexplained)

    def in_own_units(self, slopes: np.ndarray, intercept: float, unexplained: float) -> LinearModel:
        """The model of a line for the `targets`, which leaves this share of their variance."""
        square = None
        if self.origin is not None:  # the mean of a square is the square of the mean plus variance
            offset = float(self.origin + self.deviation**2 * unexplained)
            square = Square(ceiling=float(np.sqrt(self.limits[1] - self.origin)), offset=offset)
        intercept = float(self.mean + self.deviation * intercept)
        return LinearModel(weights=self.deviation * slopes, intercept=intercept, square=square)


def _moments(values: np.ndarray, shares: np.ndarray) -> tuple[float, float]:
    mean = float(shares @ values)
    return mean, float(np.sqrt(shares @ (values - mean) ** 2)) or 1.0


def _skewness(values: np.ndarray, shares: np.ndarray) -> float:
    mean, deviation = _moments(values, shares)
    return float(shares @ ((values - mean) / deviation) ** 3)


Loss = LogLoss | SquaredLoss


def usual_loss(design: Design) -> Loss:
    """Squared error for numbers, and log loss for classes."""
    if not design.outcome.numeric:
        return LogLoss(design.n_classes)
    return SquaredLoss.of(design.y, design.training_weights())


def loss_steps(design: Design) -> list[str]:
    """For the methods paragraph, where the outcome is not fitted as it is."""
    loss = usual_loss(design.for_fitting())
    if isinstance(loss, LogLoss) or loss.origin is None:
        return []
    return [
        "As the outcome has a long upper tail, the blend and any panel were fitted to its square "
        "root above the lowest value, and scored in its own units."
    ]


def _best_slope(scores: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> float:
    """Newton's method from 0. A weak penalty keeps scores that hardly vary from being blown up."""
    scores = scores - scores.max(axis=1, keepdims=True)
    slope, penalty = 0.0, 0.1
    for _ in range(_NEWTON_STEPS):
        chances = np.exp(slope * scores)
        chances /= chances.sum(axis=1, keepdims=True)
        expected = (chances * scores).sum(axis=1)
        gradient = weights @ ((labels * scores).sum(axis=1) - expected) - penalty * slope
        step = gradient / (weights @ ((chances * scores**2).sum(axis=1) - expected**2) + penalty)
        slope += step
        if abs(step) < 1e-4 or slope < 0:
            break
    return max(slope, _LEAST_SLOPE)


def _mixed_link(
    scores: np.ndarray, labels: np.ndarray, weights: np.ndarray, slope: float
) -> LinearModel:
    """A multinomial regression that leans to the common slope.

    Least squares alone never names a class that lies between two others.
    """
    inputs = np.column_stack([scores, np.ones(len(scores))])
    start = slope * np.eye(inputs.shape[1], scores.shape[1])

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        change = flat.reshape(start.shape)
        logs = log_softmax(inputs @ (start + change), axis=1)
        gradient = inputs.T @ (weights[:, None] * (np.exp(logs) - labels)) + change
        return flat @ flat / 2 - weights @ (labels * logs).sum(axis=1), gradient.ravel()

    found = minimize(loss, np.zeros(start.size), jac=True, method="L-BFGS-B")
    mix = start + found.x.reshape(start.shape)
    return LinearModel(weights=mix[:-1], intercept=mix[-1])
