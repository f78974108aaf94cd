"""What preparation needs to know about each column, in two passes over the table."""

from typing import NamedTuple

import numpy as np

from metabo_r.core.compiling import kernel


class Summary(NamedTuple):
    """Per column, of the values that are not missing. A column with none has a mean of 0."""

    observed: np.ndarray
    mean: np.ndarray
    lowest: np.ndarray
    highest: np.ndarray
    lowest_positive: np.ndarray
    deviation: np.ndarray
    skewness: np.ndarray

    def take(self, columns: np.ndarray) -> "Summary":
        return Summary(*(figure[columns] for figure in self))


def summarise(x: np.ndarray) -> Summary:
    figures = np.zeros((len(Summary._fields), x.shape[1]))
    _fill_summary(np.require(x, np.float64, ["C", "W"]), *figures)
    return Summary(*figures)


@kernel
def _fill_summary(
    x: np.ndarray,
    observed: np.ndarray,
    mean: np.ndarray,
    lowest: np.ndarray,
    highest: np.ndarray,
    lowest_positive: np.ndarray,
    deviation: np.ndarray,
    skewness: np.ndarray,
) -> None:
    """The loops are kept apart and free of branches, so that each of them vectorises."""
    n, p = x.shape
    for j in range(p):
        lowest[j], highest[j], lowest_positive[j] = np.inf, -np.inf, np.inf
    for row in range(n):
        for j in range(p):
            value = x[row, j]
            observed[j] += 1.0 if value == value else 0.0
            mean[j] += value if value == value else 0.0
        for j in range(p):
            value, low, high, least = x[row, j], lowest[j], highest[j], lowest_positive[j]
            positive = value if value > 0 else np.inf
            lowest[j], highest[j] = value if value < low else low, value if value > high else high
            lowest_positive[j] = positive if positive < least else least
    for j in range(p):
        # Rounding in the sum must not give a constant column a spread.
        mean[j] = lowest[j] if lowest[j] == highest[j] else mean[j] / max(observed[j], 1)
    for row in range(n):
        for j in range(p):
            offset = x[row, j] - mean[j]
            offset = offset if offset == offset else 0.0
            deviation[j] += offset * offset
            skewness[j] += offset * offset * offset
    for j in range(p):
        deviation[j] = np.sqrt(deviation[j] / max(observed[j], 1))
        skewness[j] /= max(observed[j], 1) * (deviation[j] ** 3 if deviation[j] > 0 else 1)
