"""One training matrix, with what every fit on it can share."""

from collections.abc import Callable
from copy import copy
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from metabo_r.core.compiling import kernel
from metabo_r.core.ranking import sorted_rows
from metabo_r.data.resampling import Design

Shared = TypeVar("Shared")

_LARGEST_KEPT_COPY = 4_000_000  # bytes


class Training:
    """Samples of two classes or a numeric outcome, with nothing missing, for hundreds of fits."""

    def __init__(self, x: np.ndarray, design: Design) -> None:
        self.columns = np.array(x.T, dtype=np.float64, order="C")  # each feature is contiguous
        self.x, self.design = self.columns.T, design
        self.numeric = design.outcome.numeric
        self.targets = np.array(design.y if self.numeric else 2.0 * design.y - 1, dtype=np.float64)
        self._shared: dict[object, Any] = {}

    def weights(self, balanced: bool) -> np.ndarray:
        if balanced:
            return self.shared("weights", self.design.training_weights)
        return np.ones(len(self.x))

    def shared(self, key: object, compute: Callable[[], Shared]) -> Shared:
        """The outcome of ``compute``, worked out once per key."""
        if key not in self._shared:
            self._shared[key] = compute()
        return self._shared[key]

    def shared_copy(self, key: object, copy: Callable[[], np.ndarray]) -> np.ndarray:
        """`shared` for a copy of the table. A large one is made anew, as every fold has its own."""
        return copy() if self.columns.nbytes > _LARGEST_KEPT_COPY else self.shared(key, copy)

    @cached_property
    def standardised(self) -> tuple["Training", float, float]:
        """The same samples with a numeric outcome in standard units, and its mean and spread."""
        mean, spread = float(self.targets.mean()), float(self.targets.std())
        spread = spread if np.ptp(self.targets) else 1.0
        standard = copy(self)
        standard.targets = (self.targets - mean) / spread
        standard.design = self.design.relabel(standard.targets)
        standard._shared = {"weights": self.weights(True)}
        return standard, mean, spread

    @cached_property
    def order(self) -> np.ndarray:
        """Per feature, the rows by rising value."""
        return sorted_rows(self.x)

    def best_splitters(self, count: int) -> np.ndarray:
        """The columns, in their order, whose best single cut explains most of the outcome."""
        weights = self.weights(True) / self.weights(True).sum()
        leans = weights * (self.targets - weights @ self.targets)
        gains = _cut_gains(self.columns, self.order, leans, weights)
        return np.sort(np.argsort(-gains.round(12), kind="stable")[:count])

    @cached_property
    def gram(self) -> np.ndarray:
        return self.x @ self.x.T


@kernel
def _cut_gains(
    columns: np.ndarray, order: np.ndarray, leans: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    gains = np.zeros(len(columns))
    for column in range(len(columns)):
        lean = mass = 0.0
        for place in range(order.shape[1] - 1):
            row, after = order[column, place], order[column, place + 1]
            lean, mass = lean + leans[row], mass + weights[row]
            if columns[column, row] < columns[column, after]:
                gains[column] = max(gains[column], lean * lean / (mass * (1 - mass) + 1e-12))
    return gains
