"""Platt scaling with no intercept, so that even odds stay at the model's own cut."""

import numpy as np
from scipy.optimize import minimize_scalar


def platt_slope(
    scores: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    class_size: np.ndarray | float,
    limits: tuple[float, float],
) -> float:
    """The factor within ``limits`` that best turns held-out scores into log probabilities.

    ``scores`` ends in samples by classes. The targets are softened by the size of each sample's
    class, so that a clean split has a finite slope.
    """
    classes = scores.shape[-1]
    doubt = 1 / (np.reshape(class_size, (-1, 1)) + 2)
    targets = np.where(np.eye(classes)[y], 1 - doubt, doubt / (classes - 1)) * weights[:, None]
    scores = scores - scores.max(axis=-1, keepdims=True)
    agreement = np.sum(targets * scores)

    def loss(log_slope: float) -> float:
        totals = np.exp(np.exp(log_slope) * scores).sum(axis=-1)
        return np.sum(np.log(totals) @ weights) - np.exp(log_slope) * agreement

    return float(np.exp(minimize_scalar(loss, bounds=np.log(limits)).x))
