"""Fitted models as plain arrays, which predict the same after a trip through R or a file.

A model's ``decision`` is one number per sample for two classes, above 0 for the positive class,
and one column per class otherwise.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from metabo_r.models.kernels.nodes import LEAF, sum_of_leaves

_ROWS_AT_ONCE = 500  # compared with all support vectors, which bounds memory


@dataclass(frozen=True, kw_only=True, eq=False)
class Square:
    """Turns a line that was fitted to the root of a skewed outcome into the outcome itself."""

    ceiling: float  # of the root, so that one wild feature is not squared into a wild answer
    offset: float

    def __call__(self, root: np.ndarray) -> np.ndarray:
        return np.clip(root, 0, self.ceiling) ** 2 + self.offset


@dataclass(frozen=True, kw_only=True, eq=False)
class LinearModel:
    weights: np.ndarray  # (features,) or (features, classes)
    intercept: float | np.ndarray
    square: Square | None = None

    def line(self, x: np.ndarray) -> np.ndarray:
        return x @ self.weights + self.intercept

    def decision(self, x: np.ndarray) -> np.ndarray:
        return self.square(self.line(x)) if self.square else self.line(x)

    def used(self) -> np.ndarray:
        """The columns that the decision depends on."""
        return np.unique(np.nonzero(self.weights)[0])

    def importance(self, columns: int) -> np.ndarray:
        """How much the decision leans on each column, on a scale of the model's own."""
        return np.abs(self.weights).reshape(columns, -1).sum(axis=1)


def radial_kernel(x: np.ndarray, others: np.ndarray, gamma: float) -> np.ndarray:
    """scikit-learn's ``rbf_kernel`` without its checks, which cost more than it on small data."""
    exponent = x @ others.T
    exponent -= np.einsum("ij,ij->i", x, x)[:, None] / 2
    exponent -= np.einsum("ij,ij->i", others, others) / 2
    exponent *= 2 * gamma
    return np.exp(np.minimum(exponent, 0, out=exponent), out=exponent)


@dataclass(frozen=True, kw_only=True, eq=False)
class KernelModel:
    support: np.ndarray  # (support vectors, features)
    weights: np.ndarray
    intercept: float
    gamma: float

    def decision(self, x: np.ndarray) -> np.ndarray:
        return np.concatenate([pull.sum(axis=1) for _, pull in self._pulls(x)]) + self.intercept

    def used(self) -> np.ndarray:
        return np.arange(self.support.shape[1])

    def importance(self, columns: int) -> np.ndarray:
        """The length of the decision's gradient over the support vectors."""
        squares = np.zeros(columns)
        for rows, pull in self._pulls(self.support):
            gradient = pull @ self.support
            gradient -= pull.sum(axis=1)[:, None] * rows
            squares += np.einsum("ij,ij->j", gradient, gradient)
        return np.sqrt(squares)

    def _pulls(self, x: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Some rows at a time, with what each support vector adds to their decisions."""
        for rows in np.array_split(x, len(x) // _ROWS_AT_ONCE + 1):
            yield rows, radial_kernel(rows, self.support, self.gamma) * self.weights


@dataclass(frozen=True, kw_only=True, eq=False)
class TreeModel:
    """Trees whose leaf values add up to the decision. A rule list is a one-sided tree.

    Tree ``t`` holds nodes ``starts[t]`` to ``starts[t + 1]``, root first. A sample goes to node
    ``left`` if its value is at most ``threshold``, and to ``left + 1`` otherwise.
    """

    starts: np.ndarray
    feature: np.ndarray  # LEAF at leaves
    threshold: np.ndarray
    left: np.ndarray
    value: np.ndarray
    gain: np.ndarray  # each split's share in its feature's importance
    intercept: float

    def decision(self, x: np.ndarray) -> np.ndarray:
        values = np.array(x.T, dtype=np.float64, order="C")
        nodes = (self.starts, self.feature, self.threshold, self.left, self.value)
        return sum_of_leaves(values, *nodes) + self.intercept

    def used(self) -> np.ndarray:
        return np.unique(self.feature[self.feature != LEAF])

    def importance(self, columns: int) -> np.ndarray:
        splits = self.feature != LEAF
        return np.bincount(self.feature[splits], self.gain[splits], columns).astype(float)


Model = LinearModel | KernelModel | TreeModel
