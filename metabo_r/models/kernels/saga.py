"""Elastic-net logistic regression by SAGA (Defazio et al., 2014), as the benchmark paper fits it.

On raw intensities it stops long before it converges, so the step size and the limits shape the
model. They are scikit-learn's. Dense loops make it several times faster than that solver.
"""

import numpy as np

from metabo_r.core.compiling import vectorised
from metabo_r.core.draws import random_below

_PASSES = 100
_TOLERANCE = 1e-4  # on the largest change in a pass, relative to the largest coefficient


@vectorised
def fit_saga(
    x: np.ndarray,  # (rows, features)
    y: np.ndarray,
    weights: np.ndarray,
    lasso: float,
    ridge: float,
    state: np.ndarray,
    stop: np.ndarray,
) -> tuple[np.ndarray, float]:
    """The objective and the outcome are those of `fit_elastic_net`."""
    (n, p), longest = x.shape, 0.0
    for row in range(n):
        length = 0.0
        for j in range(p):
            length += x[row, j] * x[row, j]
        longest = max(longest, length)
    smoothness = (longest + 1) / 4 + ridge / n
    step = 1 / (2 * smoothness + min(2 * ridge, smoothness))
    decay, shrink = 1 - step * ridge / n, step * lasso / n
    coefficients, before, summed, slopes = np.zeros(p), np.zeros(p), np.zeros(p), np.zeros(n)
    intercept, summed_slopes, seen, visited = 0.0, 0.0, 0, np.zeros(n, dtype=np.bool_)
    for _ in range(_PASSES):
        for _ in range(n):
            row = random_below(state, n)
            seen, visited[row], log_odds = seen + (not visited[row]), True, intercept
            for j in range(p):
                log_odds += x[row, j] * coefficients[j]
            slope = weights[row] * (1 / (1 + np.exp(-log_odds)) - y[row])
            change, slopes[row], mean_step = slope - slopes[row], slope, step / seen
            for j in range(p):
                moved = decay * coefficients[j] - step * change * x[row, j] - mean_step * summed[j]
                summed[j] += change * x[row, j]
                coefficients[j] = moved - min(max(moved, -shrink), shrink)
            intercept -= step * change + mean_step * summed_slopes
            summed_slopes += change
        largest, largest_change = 0.0, 0.0
        for j in range(p):
            largest = max(largest, abs(coefficients[j]))
            largest_change = max(largest_change, abs(coefficients[j] - before[j]))
            before[j] = coefficients[j]
        if largest_change <= _TOLERANCE * largest or stop[0]:
            break
    return coefficients, intercept
