"""The models made of trees. Parameters mean what they do in scikit-learn and XGBoost.

`Tree`, `Forest`, `GradientBoosting` and `XGBoost` take their loss from the training data's outcome.
"""

from collections.abc import Callable
from math import ceil
from typing import Any

import numpy as np
from scipy.special import logit

from metabo_r.core.draws import random_state
from metabo_r.core.runtime import checkpoint, stop_flag
from metabo_r.models.classifier import Classifier, parameters
from metabo_r.models.kernels import ensembles as ensemble_kernels
from metabo_r.models.kernels.nodes import empty_nodes
from metabo_r.models.kernels.scm import Covering
from metabo_r.models.kernels.tree import Growth, Workspace
from metabo_r.models.portable import TreeModel
from metabo_r.models.training import Training

_NO_RULES = Covering(0, 1.0, 1.0)
_LEAST_MASS = 1 - 1e-9  # XGBoost's 1, which four rows of weight 1 must reach despite rounding
_NO_POOLS = np.zeros((0, 2), dtype=np.int64)


def fit_ensemble(
    kernel: Callable[..., int],
    training: Training,
    rng: np.random.Generator,
    trees: int,
    *arguments: Any,
    intercept: float = 0.0,
) -> TreeModel:
    """Run one of `ensemble_kernels` with ``arguments`` between its workspace and its nodes."""
    p, n = training.order.shape
    lists = np.empty((3, p, n), dtype=np.uint16)
    lists[0] = training.order
    work = Workspace(
        values=training.columns,
        lists=lists,
        features=np.arange(p),
        goes_left=np.empty(n, dtype=np.uint8),
        pending=np.empty((2 * n + 1, 4), dtype=np.int64),
        state=random_state(rng),
        stop=stop_flag(),
    )
    nodes = empty_nodes(int(trees), n)
    grown = kernel(work, *arguments, nodes)
    checkpoint()
    arrays = {name: array[: nodes.starts[grown]].copy() for name, array in nodes._asdict().items()}
    return TreeModel(**arrays | {"starts": nodes.starts[: grown + 1]}, intercept=intercept)


def portion(fraction: float, total: int) -> int:
    return max(1, int(fraction * total))


def growth(
    training: Training, depth: int, split_fraction: float = 0.0, feature_fraction: float = 1.0
) -> Growth:
    n, p = training.x.shape
    return Growth(
        int(depth), max(2, ceil(split_fraction * n)), portion(feature_fraction, p), 0.0, 0.0
    )


def bootstrap_plan(
    training: Training, evenly: bool, fraction: float
) -> tuple[np.ndarray, np.ndarray]:
    """`Design.bootstrap_plan`, with a fraction of its draws."""
    design = training.design
    subjects, pools = training.shared(("plan", evenly), lambda: design.bootstrap_plan(evenly))
    draws = np.maximum(np.round(pools[:, 1] * fraction), pools[:, 0] > 0)
    return subjects, np.column_stack([pools[:, 0], draws.astype(np.int64)])


def first_decision(training: Training, weights: np.ndarray) -> float:
    """The best constant, from which gradient boosting starts."""
    mean = weights @ training.design.y / weights.sum()
    return float(mean if training.numeric else logit(mean))


@parameters
class Tree:
    max_depth: int = 100
    min_samples_split: float = 0.0
    balanced: bool = True
    random_state: Any = None

    def fit_model(self, training: Training, rng: np.random.Generator) -> TreeModel:
        limits = growth(training, self.max_depth, self.min_samples_split)
        rows, weights = training.design.subject, training.weights(self.balanced)
        arguments = (limits, training.targets, weights, rows, rows, _NO_POOLS)
        return fit_ensemble(ensemble_kernels.bag_trees, training, rng, 1, *arguments)


class TreeClassifier(Tree, Classifier):
    """A Gini decision tree. ``min_samples_split`` is a fraction of the samples."""


@parameters
class Forest:
    n_estimators: int = 100
    max_depth: int = 100
    min_samples_split: float = 0.0
    max_features: float = 0.3
    max_samples: float = 1.0
    balanced: bool = True
    balanced_bootstrap: bool = True
    random_state: Any = None

    def fit_model(self, training: Training, rng: np.random.Generator) -> TreeModel:
        design, weights = training.design, training.weights(self.balanced)
        evenly = self.balanced and self.balanced_bootstrap
        subjects, pools = bootstrap_plan(training, evenly, self.max_samples)
        if evenly and not (training.numeric or design.paired.any()):  # the draws balance already
            weights = weights * (np.bincount(design.y) / np.bincount(design.y, weights))[design.y]
        limits = growth(training, self.max_depth, self.min_samples_split, self.max_features)
        arguments = (limits, training.targets, weights, design.subject, subjects, pools)
        return fit_ensemble(
            ensemble_kernels.bag_trees, training, rng, self.n_estimators, *arguments
        )


class ForestClassifier(Forest, Classifier):
    """A random forest that averages its trees' class shares.

    ``max_features`` and ``max_samples`` are fractions. With ``balanced_bootstrap``, every class
    gives each tree as many subjects as the smallest; weights alone do not balance deep trees.
    """


@parameters
class AdaBoostClassifier(Classifier):
    """SAMME boosting of Gini stumps."""

    n_estimators: int = 50
    learning_rate: float = 1.0
    balanced: bool = True
    random_state: Any = None

    def fit_model(self, training: Training, rng: np.random.Generator) -> TreeModel:
        return boost_votes(self, training, rng, _NO_RULES)


def boost_votes(
    booster: Any, training: Training, rng: np.random.Generator, covering: Covering
) -> TreeModel:
    """Boost rule lists, or stumps where ``covering`` has no rules."""
    weights, rate = training.weights(booster.balanced), float(booster.learning_rate)
    arguments = (growth(training, 1), covering, training.targets, weights, rate)
    return fit_ensemble(
        ensemble_kernels.boost_votes, training, rng, booster.n_estimators, *arguments
    )


@parameters
class GradientBoosting:
    n_estimators: int = 100
    learning_rate: float = 0.1
    max_depth: int = 3
    min_samples_split: float = 0.0
    max_features: float = 1.0
    max_samples: float = 1.0
    balanced: bool = True
    random_state: Any = None

    def fit_model(self, training: Training, rng: np.random.Generator) -> TreeModel:
        limits = growth(training, self.max_depth, self.min_samples_split, self.max_features)
        return _boost_gradients(self, training, rng, limits, self.max_samples)


class GradientBoostingClassifier(GradientBoosting, Classifier):
    """Gradient boosting of the log loss. ``max_features`` and ``max_samples`` are fractions."""


@parameters
class XGBoost:
    n_estimators: int = 100
    learning_rate: float = 0.3
    max_depth: int = 6
    balanced: bool = True
    random_state: Any = None

    def fit_model(self, training: Training, rng: np.random.Generator) -> TreeModel:
        limits = growth(training, self.max_depth)._replace(ridge=1.0, least_mass=_LEAST_MASS)
        return _boost_gradients(self, training, rng, limits, 1.0)


class XGBoostClassifier(XGBoost, Classifier):
    """XGBoost's exact algorithm with its default ridge and least child weight, both 1."""


def _boost_gradients(
    booster: GradientBoosting | XGBoost,
    training: Training,
    rng: np.random.Generator,
    limits: Growth,
    row_fraction: float,
) -> TreeModel:
    weights, rows = training.weights(booster.balanced), portion(row_fraction, len(training.x))
    start, rate = first_decision(training, weights), float(booster.learning_rate)
    arguments = (limits, training.targets, training.numeric, weights, start, rate, rows)
    kernel = ensemble_kernels.boost_gradients
    return fit_ensemble(kernel, training, rng, booster.n_estimators, *arguments, intercept=start)
