"""Every split, bootstrap and permutation, and the weights that score them.

The subject is the unit throughout. A *cell* is the samples of one subject that share a label.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn.model_selection import StratifiedKFold, train_test_split

Split = tuple[np.ndarray, np.ndarray]  # training rows, test rows

_PUBLISHED_FIRST_SEED = 11
_MIXED = -1


def codes(*columns: np.ndarray) -> np.ndarray:
    """Number the distinct combinations of integer columns from 0, in sorted order."""
    combined = np.zeros(len(columns[0]), dtype=np.int64)
    for column in columns:
        shifted = column - column.min()
        combined = np.unique(combined * (shifted.max() + 1) + shifted, return_inverse=True)[1]
    return combined


def _shared(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Per group, the value that all its rows share, or ``_MIXED``."""
    shared = np.empty(groups.max() + 1, dtype=np.int64)
    shared[groups] = values
    shared[groups[shared[groups] != values]] = _MIXED
    return shared


@dataclass(frozen=True, eq=False)
class Design:
    """Integer codes per sample: its class, its subject (from 0, without gaps) and its batch."""

    y: np.ndarray
    subject: np.ndarray
    batch: np.ndarray
    n_classes: int

    @classmethod
    def independent(cls, y: np.ndarray) -> "Design":
        """Every sample is its own subject, in one batch."""
        return cls(y, np.arange(len(y)), np.zeros(len(y), dtype=np.int64), int(y.max()) + 1)

    def take(self, rows: np.ndarray) -> "Design":
        return Design(self.y[rows], codes(self.subject[rows]), self.batch[rows], self.n_classes)

    def between(self, first: int, second: int) -> "Design":
        """The samples of two classes, as classes 0 and 1."""
        pair = self.take(np.flatnonzero((self.y == first) | (self.y == second)))
        return Design((pair.y == second).astype(np.int64), pair.subject, pair.batch, 2)

    def relabel(self, y: np.ndarray) -> "Design":
        return Design(y, self.subject, self.batch, self.n_classes)

    @cached_property
    def cell(self) -> np.ndarray:
        return codes(self.subject, self.y)

    @cached_property
    def subjects_per_class(self) -> np.ndarray:
        return np.bincount(_shared(self.y, self.cell), minlength=self.n_classes)

    @cached_property
    def paired(self) -> np.ndarray:
        """Per sample: does its subject have more than one label?"""
        return _shared(self.y, self.subject)[self.subject] == _MIXED

    @cached_property
    def spans_batches(self) -> np.ndarray:
        """Per sample: was its cell measured in more than one batch?"""
        return _shared(self.batch, self.cell)[self.cell] == _MIXED

    @cached_property
    def strata(self) -> np.ndarray:
        """Per sample, the set within which labels are exchangeable: its pair, or its batch."""
        return codes(
            np.where(self.paired, self.subject, _MIXED),
            np.where(self.spans_batches, _MIXED, self.batch),
        )

    @cached_property
    def _repeats(self) -> np.ndarray:
        measured_together = codes(self.cell, self.batch)
        return np.bincount(measured_together)[measured_together]

    def score_weights(self, y: np.ndarray | None = None) -> np.ndarray:
        """Weights under which the share of right answers is the balanced accuracy.

        Recall is averaged over the class-by-batch groups of batches that hold more than one
        class, and each subject counts once in its group. The weights sum to 1, or are all 0
        where no batch compares classes. ``y`` may be one of `permutations`.
        """
        group = self.batch * self.n_classes + (self.y if y is None else y)
        slots = (self.batch.max() + 1) * self.n_classes
        subjects = np.bincount(group, 1 / self._repeats, slots)
        compares = (subjects.reshape(-1, self.n_classes) > 0).sum(axis=1) > 1
        weights = compares[self.batch] / (self._repeats * subjects[group])
        return weights / weights.sum() if weights.any() else weights

    def answer_weights(self) -> np.ndarray:
        """`score_weights`, or plain class balance for a part in which no batch compares classes."""
        weights = self.score_weights()
        return weights if weights.any() else self.training_weights() / len(weights)

    def training_weights(self) -> np.ndarray:
        """`score_weights` for fitting: no row is left out, classes weigh alike, the mean is 1."""
        weights = self.score_weights()
        weights = np.maximum(weights, np.min(weights, where=weights > 0, initial=1))
        weights = weights / np.bincount(self.y, weights)[self.y]
        return weights / weights.mean()

    def folds(self, count: int, rng: np.random.Generator) -> list[Split]:
        """Stratified folds that test every subject once; fewer if a class has fewer subjects."""
        [fold] = self.deals(count, 1, rng)
        numbers = range(self.fold_count(count))
        return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in numbers]

    def fold_count(self, wanted: int) -> int:
        return max(2, min(wanted, int(self.subjects_per_class.min())))

    def deals(self, count: int, rounds: int, rng: np.random.Generator) -> np.ndarray:
        """Rounds by samples: the fold of each, as `folds` deals them."""
        kind = codes(_shared(self.y, self.subject), _shared(self.batch, self.subject))
        dealing_order = np.argsort(kind + rng.random((rounds, len(kind))), axis=1)
        return (np.argsort(dealing_order, axis=1) % self.fold_count(count))[:, self.subject]

    def holdout(self, share: float, rng: np.random.Generator) -> Split:
        """One stratified split that tests about ``share`` of the subjects of each class."""
        label = _shared(self.y, self.subject)
        tested = np.zeros(len(label), dtype=bool)
        for kind in np.unique(label):
            members = rng.permutation(np.flatnonzero(label == kind))
            tested[members[: min(max(round(share * len(members)), 1), len(members) - 1)]] = True
        return np.flatnonzero(~tested[self.subject]), np.flatnonzero(tested[self.subject])

    def batch_splits(self, least_subjects: int = 3) -> dict[int, Split]:
        """Leave out each batch, with its subjects, that can be scored from the rest."""
        splits = {}
        for batch in np.unique(self.batch):
            test = np.flatnonzero(self.batch == batch)
            train = np.flatnonzero(~np.isin(self.subject, self.subject[test]))
            if len(train) and len(np.unique(self.y[test])) > 1:
                rest = self.take(train)
                if rest.subjects_per_class.min() >= least_subjects and rest.score_weights().any():
                    splits[int(batch)] = (train, test)
        return splits

    def permutations(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """``count`` rows of labels, shuffled cell by cell within `strata`."""
        label, stratum = _shared(self.y, self.cell), _shared(self.strata, self.cell)
        shuffled = np.empty((count, len(label)), dtype=np.int64)
        donors = np.argsort(stratum + rng.random(shuffled.shape), axis=1)
        shuffled[:, np.argsort(stratum, kind="stable")] = label[donors]
        return np.ascontiguousarray(shuffled[:, self.cell])

    def bootstrap_plan(self, balanced: bool) -> tuple[np.ndarray, np.ndarray]:
        """What `draw_bootstrap` needs: subjects sorted into pools, and (size, draws) per pool.

        Balanced, each class is a pool that gives as many subjects as the smallest has, and
        subjects with several labels form a pool of their own. Otherwise there is one pool.
        """
        label = _shared(self.y, self.subject)
        if not balanced:
            return np.arange(len(label)), np.array([[len(label), len(label)]])
        sizes = np.bincount(label - _MIXED, minlength=self.n_classes + 1)
        # Paired subjects bring every class along, so the smallest class need not limit to zero.
        draws = np.minimum(sizes, max(sizes[1:].min(), sizes[0] // 2))
        draws[0] = sizes[0]
        # A pool of one would be in every bootstrap, and so never be scored.
        draws[sizes == 1] = 0
        return np.argsort(label, kind="stable"), np.column_stack([sizes, draws])


def published_splits(samples: int, count: int) -> list[Split]:
    """The benchmark paper's unstratified 80/20 splits, by its own seeds."""
    seeds = range(_PUBLISHED_FIRST_SEED, _PUBLISHED_FIRST_SEED + count)
    rows = np.arange(samples)
    return [tuple(train_test_split(rows, test_size=0.2, random_state=seed)) for seed in seeds]


def published_folds(y: np.ndarray, count: int) -> list[Split]:
    """The benchmark paper's inner folds: stratified, in row order."""
    count = max(2, min(count, int(np.bincount(y).min())))
    return list(StratifiedKFold(count).split(y, y))


def permutation_p_value(exceeding: np.ndarray | int, permutations: int) -> np.ndarray:
    """(b + 1) / (B + 1), for b permutations that did at least as well as the real labels."""
    return (np.asarray(exceeding) + 1) / (permutations + 1)
