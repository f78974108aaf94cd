"""The area under the ROC curve of held-out predictions, and the difference of two."""

import numpy as np
from scipy.special import log_softmax

from metabo_r.data.outcome import class_scores
from metabo_r.evaluate.cross_fit import Predictions


def placements(score: np.ndarray, is_case: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Per sample, the weighted share of the other class that it is ranked rightly against."""
    levels, place = np.unique(score, return_inverse=True)
    shares = []
    for among in (~is_case, is_case):
        at = np.bincount(place, weights * among, len(levels))
        shares.append(((np.cumsum(at) - at / 2) / (at.sum() or 1))[place])
    return np.where(is_case, shares[0], 1 - shares[1])


def auc_terms(predictions: Predictions) -> tuple[float, np.ndarray]:
    """The AUC, and what each subject adds to its error (DeLong's components).

    It is the mean over rounds and, with more than two classes, over each against the rest.
    """
    design, weights = predictions.design, predictions.weights
    scores = class_scores(predictions.scores)
    labels = [1] if design.n_classes == 2 else np.unique(design.y[weights > 0]).tolist()
    ranked = scores - scores[..., :1] if design.n_classes == 2 else log_softmax(scores, axis=-1)
    areas, errors = [], []
    for label in labels:
        is_case = design.y == label
        own = weights / np.bincount(is_case, weights)[is_case.astype(int)]
        placed = np.mean([placements(row[:, label], is_case, own) for row in ranked], axis=0)
        areas.append(own @ placed / 2)
        errors.append(np.bincount(design.subject, own * (placed - areas[-1])))
    return float(np.mean(areas)), np.mean(errors, axis=0)


def auc_gain(better: Predictions, baseline: Predictions) -> tuple[float, float]:
    """The first AUC minus the second, on the same rows, and its standard error on fresh samples."""
    (first, errors), (second, others) = auc_terms(better), auc_terms(baseline)
    # Half a count keeps the interval open where the two never disagree.
    variance = np.sum((errors - others) ** 2) + (2 * len(errors)) ** -2
    return first - second, float(np.sqrt(variance))
