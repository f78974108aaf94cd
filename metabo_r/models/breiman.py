"""Breiman's random forest, judged out of bag, for one labelling or thousands."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from copy import copy
from dataclasses import dataclass
from functools import lru_cache
from math import ceil, isqrt

import numpy as np

from metabo_r.core.draws import random_state
from metabo_r.core.errors import InputError
from metabo_r.core.ranking import column_ranks
from metabo_r.core.runtime import Run, checkpoint
from metabo_r.data.resampling import Design
from metabo_r.models.kernels import breiman as general
from metabo_r.models.kernels import small_cuts, windows
from metabo_r.models.kernels.breiman_small import grow_small_forests
from metabo_r.models.kernels.lanes import WIDTH

_TREES_PER_SHUFFLE = 32  # so few that two features seldom share a window twice
_TREES_PER_CALL = 2048  # of the kernel for small data
_LARGEST_CHUNK = 32  # forests that share one shuffled copy of the ranks
_WORK_PER_CALL = 20_000  # rows times forests: keeps a kernel call under about a second
_SMALL_STUDY = 100

_sorting_networks = lru_cache(maxsize=8)(windows.sorting_networks)


@dataclass(frozen=True, eq=False)
class Forests:
    """What forests on the same matrix found, one along each first axis.

    For a numeric outcome, ``shares`` has one column, the mean prediction (NaN if there is none).
    ``importance`` is the rise in squared error, and ``accuracy`` and ``margin`` both hold R².
    """

    labels: np.ndarray  # (forests, training rows)
    shares: np.ndarray  # (forests, training rows then test rows, classes): out-of-bag votes
    importance: np.ndarray  # (forests, features): mean fall in out-of-bag accuracy, unscaled
    accuracy: np.ndarray
    margin: np.ndarray

    def take(self, forests: slice) -> "Forests":
        return Forests(*(array[forests].copy() for array in vars(self).values()))


def sample_margins(shares: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The vote share of the true class minus the largest other share."""
    own = y[..., None] == np.arange(shares.shape[-1])
    return np.sum(shares, axis=-1, where=own) - np.max(shares, axis=-1, where=~own, initial=0)


def judge(shares: np.ndarray, y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Weighted accuracy and mean margin of the rows that got votes. A tie is shared out.

    With a single column of predicted numbers, both are the weighted R².
    """
    if shares.shape[-1] == 1:
        explained = _r_squared(shares[..., 0], y, weights)
        return explained, explained
    margins = sample_margins(shares, y)
    leaders = (shares == shares.max(axis=-1, keepdims=True)).sum(axis=-1)
    weights = weights * shares.any(axis=-1)
    total = np.maximum(weights.sum(axis=-1), np.finfo(float).tiny)
    correct = (margins >= 0) / leaders
    return (weights * correct).sum(axis=-1) / total, (weights * margins).sum(axis=-1) / total


def _r_squared(predicted: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    weights = weights * ~np.isnan(predicted)
    weights = weights / np.maximum(weights.sum(axis=-1, keepdims=True), np.finfo(float).tiny)
    error = np.nansum(weights * (predicted - y) ** 2, axis=-1)
    mean = np.sum(weights * y, axis=-1, keepdims=True)
    variance = np.sum(weights * (y - mean) ** 2, axis=-1)
    varies = variance > 1e-24 * mean[..., 0] ** 2  # by more than rounding
    return 1 - np.divide(error, variance, out=np.ones_like(error), where=varies)


def candidate_count(features: int, numeric: bool) -> int:
    """How many features are tried at each node.

    For a number, more than the square root predict better. The rest of the last window costs
    nothing, so it is filled, up to the third of all features that Breiman advised.
    """
    root = isqrt(features)
    return max(root, min(ceil(root / WIDTH) * WIDTH, features // 3)) if numeric else root


def as_precise(trees: int, rows: int) -> int:
    """The trees that judge these rows as precisely as ``trees`` do a small study."""
    return max(min(trees, trees * _SMALL_STUDY // rows), ceil(trees / 8), min(trees, 16))


class ForestGrower:
    """Ranks a filled matrix once, then grows forests on it.

    ``balanced`` draws as many subjects from each class and scores by `Design.score_weights`;
    otherwise bootstraps and scores are plain, as in Breiman's own program. ``test`` rows get the
    votes of every tree. For a numeric outcome, a node of five drawn rows or fewer is a leaf.
    """

    def __init__(
        self,
        x: np.ndarray,
        design: Design,
        *,
        trees: int,
        balanced: bool,
        importance: bool = True,
        test: np.ndarray | None = None,
    ) -> None:
        if design.n_classes > general.MOST_CLASSES:
            raise InputError(
                f"A forest takes up to {general.MOST_CLASSES} classes, got {design.n_classes}."
            )
        self.design, self.trees, self.balanced = design, trees, balanced
        self._values = np.ascontiguousarray((x if test is None else np.vstack([x, test])).T)
        self._ranks = column_ranks(x).astype(np.int16)
        self._importances = x.shape[1] if importance else 0

    def between(self, first: int, second: int) -> "ForestGrower":
        """A grower for two of the classes, on the same ranks."""
        rows = np.flatnonzero((self.design.y == first) | (self.design.y == second))
        pair = copy(self)
        pair.design = self.design.between(first, second)
        pair._values, pair._ranks = self._values.take(rows, axis=1), self._ranks[rows]
        return pair

    def grow(self, run: Run, purpose: str = "forest") -> Forests:
        """The forest on the real labels."""
        return self._grow(self.design.y[None], run, purpose, 0, None)

    def grow_with_shuffles(
        self, permutations: int, run: Run, stage: str, purpose: str = "forest"
    ) -> AbstractContextManager[Iterator[Forests]]:
        """Chunks of forests: the very first on the real labels, the rest on permutations.

        All are grown alike and share their draws of candidate features, so that the real forest is
        exchangeable with the others and a permutation test is exact.
        """
        n, table = self._values.shape[1], None
        size = int(np.clip(_WORK_PER_CALL // n, 1, _LARGEST_CHUNK))
        if permutations >= WIDTH // 2 and self._fits_side_by_side():
            size, table = WIDTH, small_cuts.sort_features(self._values)

        def chunk(first: int) -> Forests:
            rng = run.rng(f"{purpose} labels", first)
            labels = self.design.permutations(min(size, permutations + 1 - first), rng)
            if not first:
                labels[0] = self.design.y
            return self._grow(labels, run, purpose, first, table)

        return run.stream(chunk, range(0, permutations + 1, size), stage)

    def _fits_side_by_side(self) -> bool:
        design = self.design
        small = self._values.shape[1] == len(design.y) <= small_cuts.MOST_ROWS
        if design.outcome.numeric or not small:
            return False
        # Shuffles move whole subjects, or labels within them, so they keep the plan's draws.
        draws = design.bootstrap_plan(self.balanced)[1][:, 1]
        of_a_class = (draws[0] + draws[1:].max(initial=0)) * np.bincount(design.cell).max()
        in_all = draws.sum() * np.bincount(design.subject).max()
        return small_cuts.can_count(design.n_classes, of_a_class, in_all)

    def _grow(
        self,
        labels: np.ndarray,
        run: Run,
        purpose: str,
        stream: int,
        table: small_cuts.Sorted | None,
    ) -> Forests:
        design, (n, p) = self.design, self._ranks.shape
        plans = [design.relabel(y).bootstrap_plan(self.balanced) for y in labels]
        pooled_subjects, pools = (np.stack(part) for part in zip(*plans, strict=True))
        weights = np.stack(
            [design.score_weights(y) if self.balanced else np.ones(n) for y in labels]
        )
        states = random_state(run.rng(f"{purpose} trees", stream), len(labels))[:, None]
        numbers = np.ascontiguousarray(labels, dtype=float) if design.outcome.numeric else None
        sums = np.zeros((len(labels), self._values.shape[1]))
        votes = np.zeros((*sums.shape, design.n_classes or 1), np.int32)
        importance = np.zeros((len(labels), self._importances))
        forests = (
            design.subject,
            labels if numbers is None else np.zeros(labels.shape, dtype=np.int64),
            weights,
            pooled_subjects,
            pools,
            states,
            votes,
            importance,
        )
        candidates, draws = (
            candidate_count(p, design.outcome.numeric),
            run.rng(f"{purpose} columns"),
        )
        step = _TREES_PER_CALL if table else _TREES_PER_SHUFFLE
        for grown in range(0, self.trees, step):
            checkpoint()
            trees = min(step, self.trees - grown)
            if table:
                grow_small_forests(table, candidates, trees, random_state(draws), *forests)
            else:
                columns = np.resize(draws.permutation(p), p + candidates + WIDTH)
                ranks = windows.shuffled_columns(self._ranks, columns)
                search = (ranks, columns, candidates, trees, *_sorting_networks(n))
                general.grow_forests(self._values, *search, *forests, numbers, sums)
        if numbers is None:
            shares = votes / np.maximum(votes.sum(axis=-1, keepdims=True), 1)
        else:
            shares = sums[:, :, None] / np.where(votes, votes, np.nan)
        accuracy, margin = judge(shares[:, :n], labels, weights)
        return Forests(labels, shares, importance / self.trees, accuracy, margin)
