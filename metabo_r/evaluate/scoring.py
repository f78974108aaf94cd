"""Scores of held-out predictions, with intervals that allow for refitting."""

import numpy as np
from scipy.stats import norm
from statsmodels.stats.proportion import proportion_confint

from metabo_r.data.grouping import group_means
from metabo_r.data.resampling import Design

Interval = tuple[float, float]
Estimate = tuple[float, float, float]  # the value and its 95% limits

Z_95 = float(norm.ppf(0.975))


def refit_inflation(folds: int) -> float:
    """How much more a cross-validated score varies than one from as many fresh samples.

    Nadeau and Bengio's correction, 1 + K * n_test / n_train, since the K training parts overlap.
    """
    return 1 + folds / (folds - 1)


def balanced_score(design: Design, correct: np.ndarray) -> np.ndarray:
    """Balanced accuracy from right and wrong answers, with samples along the last axis."""
    return np.clip(correct @ design.answer_weights(), 0, 1)


def effective_subjects(design: Design) -> float:
    """How many equally weighted subjects would give as steady a balanced accuracy."""
    return float(1 / np.sum(np.bincount(design.cell, design.answer_weights()) ** 2))


def proportion_interval(share: float, size: float) -> Interval:
    """Wilson's 95% interval for a share of ``size`` (effective) subjects."""
    low, high = proportion_confint(share * size, size, method="wilson")
    return float(low), float(high)


def score_interval(design: Design, correct: np.ndarray, inflation: float) -> Interval:
    """95% interval of `balanced_score`. ``inflation`` is 1 for a model fitted on other data."""
    if design.outcome.numeric:
        return _r_squared_interval(design, correct, inflation)
    score = float(balanced_score(design, correct))
    return proportion_interval(score, effective_subjects(design) / inflation)


def _r_squared_interval(design: Design, credit: np.ndarray, inflation: float) -> Interval:
    """Normal in the logarithm of the share that is left unexplained."""
    weights, y = design.answer_weights(), design.less_confounders(design.y)
    errors, squares = 1 - credit, (y - weights @ y) ** 2
    left, spread = max(weights @ errors, 1e-12), weights @ squares or 1
    of_errors = np.bincount(design.subject, weights * errors) / left
    of_spread = np.bincount(design.subject, weights * squares) / spread
    # Extreme subjects decide R², and a study may lack the worst. Its most extreme one stands in
    # for them, with the weight that kept coverage in simulations of log-normal outcomes.
    unseen = max(of_spread.max(), 1 / len(of_spread)) ** 2 / 2
    reach = Z_95 * np.sqrt(inflation * np.sum((of_errors - of_spread) ** 2) + unseen)
    return float(1 - left * np.exp(reach)), float(1 - left * np.exp(-reach))


def difference_interval(
    design: Design, first: np.ndarray, second: np.ndarray, inflation: float
) -> Interval:
    """95% interval of the first score minus the second, from answers on the same samples."""
    low, high = difference_limits(design, first, second[:, None], inflation)
    return float(low[0]), float(high[0])


def difference_limits(
    design: Design, first: np.ndarray, others: np.ndarray, inflation: float
) -> tuple[np.ndarray, np.ndarray]:
    """`difference_interval` against each column of ``others``."""
    weights = design.score_weights()
    gain = first.astype(float)[:, None] - others
    difference = weights @ gain
    means = group_means(weights[:, None] * (gain - difference), design.subject)
    variance = np.bincount(design.subject) ** 2 @ means**2
    most = np.inf if design.outcome.numeric else 1
    # Agresti and Min's half counts keep the interval open where the two never disagree.
    half_width = Z_95 * np.sqrt(inflation * variance + (effective_subjects(design) + 2) ** -2)
    return np.maximum(difference - half_width, -most), np.minimum(difference + half_width, most)
