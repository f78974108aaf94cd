"""From a model's scores to an answer: a call with its probability, or a number with its limits."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import softmax, stdtrit

from metabo_r.data.outcome import class_scores
from metabo_r.data.resampling import Design

_TAIL, _TAIL_DEGREES = 0.025, 3
_MOST_GROWTH = 1.0  # in the logarithm of the errors, for one standard deviation of the predictions


@dataclass(frozen=True, kw_only=True, eq=False)
class Errors:
    """How far the truth lay from held-out predictions of a number, in 95% of subjects.

    Attributes
    ----------
    below, above
        The limits of truth minus prediction, at the prediction ``center``.
    center, reach, growth
        Errors grow by ``exp(growth * (prediction - center))``, for up to ``reach`` either way.
    never_negative
        Whether no outcome was below zero.
    """

    below: float
    above: float
    center: float
    reach: float
    growth: float
    never_negative: bool

    @classmethod
    def of(cls, predicted: np.ndarray, design: Design) -> "Errors":
        """Conformal limits, from predictions in rounds by samples. Each side has its own."""
        subjects, errors = int(design.subjects_per_class[0]), (design.y - predicted).ravel()
        center, deviation = predicted.mean(), predicted.std() or 1
        along = np.clip((predicted.ravel() - center) / deviation, -2, 2)
        growth = _growth(along, errors, subjects)
        errors = errors / np.exp(growth * along)
        tail = max(((subjects + 1) * _TAIL - 0.5) / subjects, 0)
        below, middle, above = np.quantile(errors, [tail, 0.5, 1 - tail], method="hazen")
        # Under 39 subjects even the extreme errors fall short, so Student's tails extend them.
        reached = stdtrit(_TAIL_DEGREES, 1 - max(_TAIL, 1 / (max(subjects, 2) + 1)))
        stretch = stdtrit(_TAIL_DEGREES, 1 - _TAIL) / reached
        return cls(
            below=float(middle + stretch * (below - middle)),
            above=float(middle + stretch * (above - middle)),
            center=float(center),
            reach=float(2 * deviation),
            growth=float(growth / deviation),
            never_negative=bool(design.y.min() >= 0),
        )

    def limits(self, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        size = np.exp(self.growth * np.clip(predicted - self.center, -self.reach, self.reach))
        low, high = predicted + size * self.below, predicted + size * self.above
        if self.never_negative:
            low, high = np.maximum(low, np.minimum(predicted, 0)), np.maximum(high, 0)
        return low, high


def _growth(along: np.ndarray, errors: np.ndarray, subjects: int) -> float:
    """The trend in the size of errors, less what chance gives. Skewed outcomes have one."""
    sizes = np.abs(errors - np.median(errors))
    if not (sizes.any() and along.var()):
        return 0.0
    logs = np.log(sizes + 0.2 * np.median(sizes[sizes > 0]))
    slope = np.mean((along - along.mean()) * logs) / along.var()
    noise = logs.var() / along.var() / subjects
    shrunk = slope * (1 - 4 * noise / slope**2) if slope**2 > 4 * noise else 0
    return float(np.clip(shrunk, -_MOST_GROWTH, _MOST_GROWTH))


@dataclass(frozen=True, kw_only=True, eq=False)
class Decision:
    """From a model's scores to a call.

    Attributes
    ----------
    slope, intercept
        Turn scores into log odds between equally common classes, of which the highest is called,
        or into the predicted number. With more than two classes, each may have its own intercept.
    specificity_threshold
        With two classes, the log odds above which the wanted specificity was reached.
    errors
        For a number, what gives its 95% prediction interval.
    """

    slope: float = 1.0
    intercept: float | np.ndarray = 0.0
    specificity_threshold: float | None = None
    errors: Errors | None = None

    def log_odds(self, scores: np.ndarray) -> np.ndarray:
        return self.slope * scores + self.intercept

    def answers(
        self, samples: np.ndarray, classes: tuple[str, ...], scores: np.ndarray
    ) -> pd.DataFrame:
        """The table of `predict`, from scores that have been through `log_odds`."""
        if classes:
            chances = softmax(class_scores(scores), axis=1)
            return prediction_table(samples, classes, chances.argmax(axis=1), chances)
        low, high = self.errors.limits(scores[:, 0]) if self.errors else (np.nan, np.nan)
        columns = {"sample": samples, "prediction": scores[:, 0], "low": low, "high": high}
        return pd.DataFrame(columns)


def prediction_table(
    samples: np.ndarray, classes: tuple[str, ...], called: np.ndarray, probabilities: np.ndarray
) -> pd.DataFrame:
    """The probability is that of the positive class or, with more classes, of the one called."""
    shown = 1 if len(classes) == 2 else called
    each = {f"probability_{label}": probabilities[:, k] for k, label in enumerate(classes)}
    return pd.DataFrame(
        {
            "sample": samples,
            "prediction": np.array(classes, dtype=object)[called],
            "probability": probabilities[np.arange(len(called)), shown],
            **(each if len(classes) > 2 else {}),
        }
    )
