"""Fits that turn scores into honest probabilities, or measure how far they are from that."""

import numpy as np
from scipy.optimize import brentq, minimize, minimize_scalar
from scipy.special import expit, log_softmax

_FURTHEST = 50  # log odds beyond which a probability is 0 or 1


def platt_slope(
    scores: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    class_size: np.ndarray | float,
    limits: tuple[float, float],
) -> float:
    """The factor within ``limits`` that best turns held-out scores into log probabilities.

    ``scores`` ends in samples by classes. With no intercept, even odds stay at the model's own cut.
    """
    targets = softened(y, scores.shape[-1], class_size) * weights[:, None]
    scores = scores - scores.max(axis=-1, keepdims=True)
    agreement = np.sum(targets * scores)

    def loss(log_slope: float) -> float:
        totals = np.exp(np.exp(log_slope) * scores).sum(axis=-1)
        return np.sum(np.log(totals) @ weights) - np.exp(log_slope) * agreement

    return float(np.exp(minimize_scalar(loss, bounds=np.log(limits)).x))


def softened(y: np.ndarray, classes: int, class_size: np.ndarray | float) -> np.ndarray:
    """Platt's targets, short of certain by the size of each class: a clean split then has a fit."""
    doubt = 1 / (np.reshape(class_size, (-1, 1)) + 2)
    return np.where(np.eye(classes)[y], 1 - doubt, doubt / (classes - 1))


def logistic_line(
    scores: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> tuple[float, np.ndarray, float]:
    """For scores in samples by classes: the best slope, each intercept, and the slope's error.

    The first class has the intercept 0. The error takes each weight as a count of subjects.
    """
    scores = scores - scores[:, :1]
    center = np.average(scores, axis=0, weights=weights)
    spread = np.sqrt(np.average((scores - center) ** 2, axis=0, weights=weights).max()) or 1
    levels = np.broadcast_to(np.eye(scores.shape[1])[:, 1:], (*scores.shape, scores.shape[1] - 1))
    terms = np.concatenate([((scores - center) / spread)[..., None], levels], axis=2)
    shares = weights / weights.sum()

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(terms @ line, axis=1)
        gradient = np.einsum("i,ik,ikp->p", shares, np.exp(logs) - targets, terms)
        return -shares @ np.sum(targets * logs, axis=1), gradient

    def curvature(line: np.ndarray) -> np.ndarray:
        chances = np.exp(log_softmax(terms @ line, axis=1))
        centred = terms - np.einsum("ik,ikp->ip", chances, terms)[:, None]
        return np.einsum("ik,ikp,ikq->pq", shares[:, None] * chances, centred, centred)

    start, options = np.zeros(terms.shape[2]), {"gtol": 1e-8, "maxiter": 50}
    line = minimize(loss, start, jac=True, hess=curvature, method="trust-exact", options=options).x
    error = np.sqrt(np.linalg.pinv(curvature(line))[0, 0] / weights.sum())
    slope = line[0] / spread
    return float(slope), np.append(0, line[1:]) - slope * center, float(error / spread)


def logistic_offset(
    log_odds: np.ndarray, is_case: np.ndarray, weights: np.ndarray
) -> tuple[float, float]:
    """What to add to the log odds for as many cases to be expected as are seen, and its error."""
    limit = np.abs(log_odds).max() + _FURTHEST
    offset = brentq(lambda shift: weights @ (expit(log_odds + shift) - is_case), -limit, limit)
    information = weights @ (expit(log_odds + offset) * expit(-log_odds - offset))
    return float(offset), float(max(information, 1e-12) ** -0.5)
