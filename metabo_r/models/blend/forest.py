"""The blend's trees, which find thresholds and interactions."""

import numpy as np

from metabo_r.core.draws import random_state
from metabo_r.models.blend.problem import Problem
from metabo_r.models.kernels.extra_trees import grow_extra_trees
from metabo_r.models.kernels.nodes import empty_nodes
from metabo_r.models.portable import TreeModel

_TREES = 225  # in all, shared among the outputs, the inner folds and the rounds
_TREES_A_ROUND = (5, 25)
_ROUNDS = 3
_MOST_CANDIDATES = 300
_OFFERS = 4096


def extra_trees(
    x: np.ndarray, problem: Problem, rng: np.random.Generator
) -> tuple[tuple[TreeModel, ...], np.ndarray]:
    """A forest for each output, and their held-out fits.

    A forest is all the trees of the inner folds, so that none is grown only to be scored.
    """
    columns, weightings = np.ascontiguousarray(x.T), problem.weightings[:-1]
    shared_among = problem.targets.shape[1] * len(weightings) * _ROUNDS
    count = int(np.clip(_TREES // shared_among, *_TREES_A_ROUND))
    forests, fitted = [], np.zeros((len(weightings), *problem.targets.shape))
    for output, target in enumerate(np.ascontiguousarray(problem.targets.T)):
        parts = [_focusing(columns, target, weights, count, rng) for weights in weightings]
        for fold, part in enumerate(parts):
            fitted[fold, problem.fold == fold, output] = part.decision(x[problem.fold == fold])
        forests.append(_averaged(parts))
    return tuple(forests), problem.held_out(fitted)


def _focusing(
    columns: np.ndarray,
    target: np.ndarray,
    weights: np.ndarray,
    count: int,
    rng: np.random.Generator,
) -> TreeModel:
    """Rounds of ``count`` trees. Each round draws the columns by their gains in the one before."""
    offered, tried = np.arange(len(columns)), 3 * np.sqrt(len(columns))
    rounds = []
    for _ in range(_ROUNDS):
        candidates = int(min(tried, _MOST_CANDIDATES))
        rounds.append(_grown(columns, target, weights, offered, candidates, count, rng))
        gains = rounds[-1].importance(len(columns))
        if gains.any():
            offered = rng.choice(len(columns), _OFFERS, p=gains / gains.sum())
            tried = np.sqrt(len(columns))
    return _averaged(rounds)


def _grown(
    columns: np.ndarray,
    target: np.ndarray,
    weights: np.ndarray,
    offered: np.ndarray,
    candidates: int,
    count: int,
    rng: np.random.Generator,
) -> TreeModel:
    nodes = empty_nodes(count, len(target))
    grow_extra_trees(columns, target, weights, offered, candidates, random_state(rng), nodes)
    feature, threshold, left, value, gain = (
        field[: nodes.starts[-1]].copy() for field in nodes[1:]
    )
    return TreeModel(
        starts=nodes.starts,
        feature=feature,
        threshold=threshold,
        left=left,
        value=value / count,
        gain=gain,
        intercept=0.0,
    )


def _averaged(parts: list[TreeModel]) -> TreeModel:
    firsts = np.cumsum([0, *(len(part.feature) for part in parts)])
    placed = list(zip(parts, firsts[:-1], strict=True))
    return TreeModel(
        starts=np.concatenate([*(part.starts[:-1] + first for part, first in placed), firsts[-1:]]),
        feature=np.concatenate([part.feature for part in parts]),
        threshold=np.concatenate([part.threshold for part in parts]),
        left=np.concatenate([part.left + first for part, first in placed]),
        value=np.concatenate([part.value for part in parts]) / len(parts),
        gain=np.concatenate([part.gain for part in parts]),
        intercept=0.0,
    )
