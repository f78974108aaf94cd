"""One threshold per feature: the single-feature models."""

import numpy as np

from metabo_r.compiling import kernel
from metabo_r.learners.training import Training

_SKLEARN_TIE = 1e-7  # scikit-learn does not split between values closer than this


@kernel
def _fit_stumps(
    columns: np.ndarray,  # (features, training rows)
    order: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    tie: float,
    test: np.ndarray,  # (test rows, features)
) -> tuple[np.ndarray, np.ndarray]:
    """Per feature, the weighted Gini impurity of its best split, and its answers on ``test``.

    The arithmetic is scikit-learn's, step for step, so that equally good splits fall its way.
    """
    p, n = columns.shape
    impurity, answers = np.empty(p), np.empty(test.shape, dtype=np.bool_)
    cases, controls = 0.0, 0.0
    for row in range(n):
        cases += weights[row] * y[row]
        controls += weights[row] * (1 - y[row])
    for feature in range(p):
        best, threshold = np.inf, np.inf
        below_is_case = above_is_case = cases > controls * (1 + 1e-12)
        low_cases, low_controls = 0.0, 0.0
        for place in range(n - 1):
            row = order[feature, place]
            low_cases += weights[row] * y[row]
            low_controls += weights[row] * (1 - y[row])
            value, following = columns[feature, row], columns[feature, order[feature, place + 1]]
            if following <= (np.float32(value + tie) if tie else value):
                continue
            high_cases, high_controls = cases - low_cases, controls - low_controls
            low, high = low_cases + low_controls, high_cases + high_controls
            low_gini = 1 - (low_controls * low_controls + low_cases * low_cases) / (low * low)
            high_gini = 1 - (high_controls * high_controls + high_cases * high_cases) / (
                high * high
            )
            if high * high_gini + low * low_gini < best:
                best, threshold = high * high_gini + low * low_gini, value / 2 + following / 2
                below_is_case, above_is_case = low_cases > low_controls, high_cases > high_controls
        impurity[feature] = best
        for row in range(len(test)):
            answers[row, feature] = (
                above_is_case if test[row, feature] > threshold else below_is_case
            )
    return impurity, answers


def fit_stumps(
    training: Training, test: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each feature's training impurity, and whether its stump calls each test row positive."""
    return _fit_stumps(
        training.columns, training.order, y, weights, 0.0, np.ascontiguousarray(test)
    )


def fit_published_stumps(training: Training, test: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`fit_stumps` exactly as scikit-learn does it: unweighted, on float32 values."""
    columns, test = (
        np.array(values.astype(np.float32), dtype=np.float64, order="C")
        for values in (training.columns, test)
    )
    y = training.design.y
    return _fit_stumps(columns, training.order, y, np.ones(len(y)), _SKLEARN_TIE, test)


def best_stump(training: Training, impurity: np.ndarray) -> int:
    """The purest feature. Ties go to the largest standardised class difference, then the first."""
    tied = np.flatnonzero(impurity <= impurity.min() + 1e-9)
    x = training.x[:, tied]
    difference = np.abs((training.weights(balanced=True) * training.signs) @ x)
    separation = difference / np.maximum(x.std(axis=0), np.finfo(float).tiny)
    return int(tied[np.argmax(separation >= separation.max() * (1 - 1e-9))])
