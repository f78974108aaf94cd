"""Fitted models as plain arrays, which predict the same after a trip through R or a file.

A model's ``decision`` is one number per sample for two classes, above 0 for the positive class,
and one column per class otherwise.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax
from sklearn.metrics.pairwise import rbf_kernel

from metabo_r.data.preparation import FittedPreparation
from metabo_r.learners.nodes import LEAF, sum_of_leaves


@dataclass(frozen=True, kw_only=True, eq=False)
class LinearModel:
    weights: np.ndarray  # (features,) or (features, classes)
    intercept: float | np.ndarray

    def decision(self, x: np.ndarray) -> np.ndarray:
        return x @ self.weights + self.intercept

    def used(self) -> np.ndarray:
        """The columns that the decision depends on."""
        return np.unique(np.nonzero(self.weights)[0])

    def importance(self, columns: int) -> np.ndarray:
        """How much the decision leans on each column, on a scale of the model's own."""
        return np.abs(self.weights).reshape(columns, -1).sum(axis=1)


@dataclass(frozen=True, kw_only=True, eq=False)
class KernelModel:
    support: np.ndarray  # (support vectors, features)
    weights: np.ndarray
    intercept: float
    gamma: float

    def decision(self, x: np.ndarray) -> np.ndarray:
        return rbf_kernel(x, self.support, gamma=self.gamma) @ self.weights + self.intercept

    def used(self) -> np.ndarray:
        return np.arange(self.support.shape[1])

    def importance(self, columns: int) -> np.ndarray:
        """The length of the decision's gradient over the support vectors."""
        pull = rbf_kernel(self.support, gamma=self.gamma) * self.weights
        gradient = pull @ self.support - pull.sum(axis=1)[:, None] * self.support
        return np.linalg.norm(gradient, axis=0)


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


@dataclass(frozen=True, kw_only=True, eq=False)
class Predictor:
    """A model with its frozen preparation: all that is needed to score new samples.

    Attributes
    ----------
    features
        The names of the training columns, which ``preparation.kept`` indexes.
    model
        Its columns are those of ``preparation.kept``.
    slope
        Turns the decision into log odds between equally common classes.
    """

    features: tuple[str, ...]
    preparation: FittedPreparation
    model: Model
    slope: float = 1.0

    def needed(self) -> np.ndarray:
        """The training columns that new samples must have. Normalising needs the whole profile."""
        normalising = np.flatnonzero(~np.isnan(self.preparation.reference))
        return np.union1d(self.preparation.kept[self.model.used()], normalising)

    def probabilities(self, x: np.ndarray) -> np.ndarray:
        """Samples by classes, for raw ``x`` in the order of ``features``, NaN where not needed."""
        on_raw_scale = isinstance(self.model, TreeModel)
        prepared = self.preparation.filled(x) if on_raw_scale else self.preparation.scaled(x)
        logits = self.slope * self.model.decision(prepared)
        if logits.ndim == 1:
            logits = np.column_stack([np.zeros_like(logits), logits])
        return softmax(logits, axis=1)
