"""Every split, bootstrap and permutation, and the weights that score them.

The subject is the unit throughout. A *cell* is the samples of one subject that share an outcome.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import fdtrc, softmax

from metabo_r.core.draws import random_state
from metabo_r.data.grouping import MIXED, codes, group_means, less_group_means, shared_value
from metabo_r.data.outcome import Classes, Numbers, Outcome
from metabo_r.data.propensity import class_slopes, swap_labels
from metabo_r.data.terms import ORDER, Terms, batch_terms, orthonormal, residuals

Split = tuple[np.ndarray, np.ndarray]  # training rows, test rows

_UNEVEN = 0.01  # the p-value under which order or batch is taken to follow the outcome


@dataclass(frozen=True, eq=False)
class Design:
    """Per sample: its outcome, codes of its subject (from 0, without gaps) and batch, and terms."""

    y: np.ndarray
    subject: np.ndarray
    batch: np.ndarray
    n_classes: int  # 0 for a numeric outcome
    terms: Terms | None = None  # of injection order and covariates

    @classmethod
    def independent(cls, y: np.ndarray) -> "Design":
        """Every sample is its own subject, in one batch. Floats are a numeric outcome."""
        classes = 0 if y.dtype.kind == "f" else int(y.max()) + 1
        return cls(y, np.arange(len(y)), np.zeros(len(y), dtype=np.int64), classes)

    @property
    def outcome(self) -> Outcome:
        return Classes(self.n_classes) if self.n_classes else Numbers()

    def take(self, rows: np.ndarray) -> "Design":
        terms = self.terms and self.terms.take(rows)
        subject = codes(self.subject[rows])
        return Design(self.y[rows], subject, self.batch[rows], self.n_classes, terms)

    def between(self, first: int, second: int) -> "Design":
        """The samples of two classes, as classes 0 and 1."""
        pair = self.take(np.flatnonzero((self.y == first) | (self.y == second)))
        return replace(pair, y=(pair.y == second).astype(np.int64), n_classes=2)

    def relabel(self, y: np.ndarray) -> "Design":
        return replace(self, y=y)

    def in_classes(self, count: int = 2) -> "Design":
        """With a numeric outcome cut into about equally common classes, the lowest first."""
        if not self.outcome.numeric:
            return self
        ranks = np.searchsorted(np.sort(self.y), self.y) + np.searchsorted(
            np.sort(self.y), self.y, "right"
        )
        y = codes(ranks * count // (2 * len(ranks) + 1))
        return replace(self, y=y, n_classes=int(y.max()) + 1)

    def unadjusted(self) -> "Design":
        """The same subjects, with no regard to order and covariates."""
        return replace(self, terms=None)

    @cached_property
    def cell(self) -> np.ndarray:
        return codes(self.subject, self.outcome.levels(self.y))

    @cached_property
    def first_of_cell(self) -> np.ndarray:
        return np.unique(self.cell, return_index=True)[1]

    @cached_property
    def subjects_per_class(self) -> np.ndarray:
        """For a numeric outcome, the one count of all subjects."""
        if self.outcome.numeric:
            return np.array([self.subject.max() + 1])
        return np.bincount(self.y[self.first_of_cell], minlength=self.n_classes)

    @cached_property
    def paired(self) -> np.ndarray:
        """Per sample: does its subject have more than one outcome?"""
        return shared_value(self.cell, self.subject)[self.subject] == MIXED

    @cached_property
    def spans_batches(self) -> np.ndarray:
        """Per sample: was its cell measured in more than one batch?"""
        return shared_value(self.batch, self.cell)[self.cell] == MIXED

    @cached_property
    def strata(self) -> np.ndarray:
        """Per sample, the set within which outcomes are compared: its pair, or its batch."""
        return codes(
            np.where(self.paired & (not self.outcome.numeric), self.subject, MIXED),
            np.where(self.spans_batches, MIXED, self.batch),
        )

    def cell_means(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Values averaged over repeated measurements, with the outcome and stratum of each."""
        first = self.first_of_cell
        return group_means(values, self.cell), self.y[first], self.strata[first]

    def within_strata(self, values: np.ndarray) -> np.ndarray:
        """Per cell, the mean of its rows relative to its stratum."""
        means, _, stratum = self.cell_means(values)
        return less_group_means(means, stratum)

    def beyond(self, cell_values: np.ndarray) -> tuple[np.ndarray, int]:
        """What strata and terms leave of values per cell, and its degrees of freedom."""
        stratum = self.strata[self.first_of_cell]
        values, spent = less_group_means(cell_values, stratum), 0
        if self.terms:
            values, spent = residuals(values, self.within_strata(self.terms.values))
        return values, int(len(values) - stratum.max() - 1 - spent)

    @cached_property
    def uneven_terms(self) -> Terms | None:
        """The terms that scores allow for: covariates, and the order where it follows the outcome.

        Allowing for an order that was drawn at random would only add noise.
        """
        order = self.terms and self.terms.of(ORDER)
        if not (self.terms and order):
            return self.terms
        if 2 * min(map(self._follows, (order.common_trend(), order))) <= _UNEVEN:
            return self.terms
        return self.terms.of(*(name for name in self.terms.names if name != ORDER))

    @cached_property
    def confounders(self) -> Terms | None:
        """`uneven_terms`, and for a numeric outcome the batches where it differs between them."""
        if not self.outcome.numeric or not (batches := batch_terms(self.batch)):
            return self.uneven_terms
        as_one = replace(self, batch=np.zeros_like(self.batch))
        if as_one._follows(batches) > _UNEVEN:
            return self.uneven_terms
        return batches.beside(self.uneven_terms)

    def less_confounders(self, values: np.ndarray) -> np.ndarray:
        """Values per sample along the last axis, as they would be at average `confounders`."""
        if not self.confounders:
            return values
        basis = orthonormal(self.confounders.values - self.confounders.values.mean(axis=0))
        return values - values @ basis @ basis.T

    def for_fitting(self) -> "Design":
        """Weights cannot even out a numeric outcome, so models fit what the design leaves of it."""
        if not (self.outcome.numeric and self.confounders):
            return self
        per_cell = group_means(self.less_confounders(self.y)[:, None], self.cell)[:, 0]
        return self.relabel(per_cell[self.cell])

    def _follows(self, terms: Terms) -> float:
        """The p-value of an F test for the outcome, or for the class that follows them most."""
        targets = self.within_strata(self.outcome.targets(self.y))
        rest, degrees = replace(self, terms=terms).beyond(targets)
        spent = len(targets) - self.strata.max() - 1 - degrees
        total, left = np.sum(targets**2, axis=0), np.sum(rest**2, axis=0)
        if min(spent, degrees) < 1 or not total.any():
            return 1.0
        ratio = np.max((total - left) / np.maximum(left, 1e-12)) * degrees / spent
        return float(fdtrc(spent, degrees, ratio)) * (1 if self.n_classes < 3 else self.n_classes)

    def class_chances(self, terms: Terms) -> np.ndarray:
        """Samples by classes: the chance of each given these terms, were all equally common."""
        return softmax(self._log_odds(terms) + self._absent_classes, axis=1)[self.cell]

    def _log_odds(self, terms: Terms) -> np.ndarray:
        weights = np.bincount(self.cell, self._plain_weights(self.y))
        weights *= weights.sum() / (weights @ weights or 1)
        targets = self.outcome.targets(self.y[self.first_of_cell])
        centred = self.within_strata(terms.values)
        return centred @ class_slopes(centred, targets, weights, self._absent_classes)

    @cached_property
    def _absent_classes(self) -> np.ndarray:
        """Cells by classes: minus infinity for a class that the cell's stratum lacks."""
        targets, _, stratum = self.cell_means(self.outcome.targets(self.y))
        return np.where(group_means(targets, stratum)[stratum] > 0, 0.0, -np.inf)

    @cached_property
    def _shares(self) -> np.ndarray:
        measured_together = codes(self.cell, self.batch)
        return 1 / np.bincount(measured_together)[measured_together]

    def _plain_weights(self, y: np.ndarray) -> np.ndarray:
        return self.outcome.weights(y, self.batch, self._shares)

    @cached_property
    def _overlap(self) -> np.ndarray | None:
        return self._overlap_in(self.uneven_terms)

    def _overlap_in(self, terms: Terms | None) -> np.ndarray | None:
        """Li's overlap weight of each sample."""
        if self.outcome.numeric or not terms:
            return None
        chances = self.class_chances(terms)
        inverse = np.divide(1, chances, out=np.zeros_like(chances), where=chances > 0)
        return np.maximum(inverse[np.arange(len(self.y)), self.y] / inverse.sum(axis=1), 1e-9)

    def score_weights(self, y: np.ndarray | None = None) -> np.ndarray:
        """Weights under which the share of right answers is the balanced accuracy.

        Each subject counts once, and the classes weigh the same within each batch. Where there are
        `uneven_terms`, a sample counts by how like the other classes it is in them, so that knowing
        them earns nothing. The weights sum to 1, or are all 0 where no batch compares classes.
        ``y`` may be one of `permutations`.
        """
        y, overlap = self.y if y is None else y, self._overlap
        weights = self._plain_weights(y)
        if overlap is not None and y is not self.y:
            # Weights fitted to the real labels would balance them better than any shuffle.
            overlap = self.relabel(y)._overlap_in(self.uneven_terms)
        if overlap is not None and weights.any():
            totals = np.bincount(self.batch, weights)
            of_batch = np.bincount(self.batch, weights * overlap) / np.where(totals, totals, 1)
            weights = self.outcome.weights(y, self.batch, self._shares * overlap)
            weights *= of_batch[self.batch]
        return weights / weights.sum() if weights.any() else weights

    def answer_weights(self) -> np.ndarray:
        """`score_weights`, or plain class balance for a part in which no batch compares classes."""
        weights = self.score_weights()
        return weights if weights.any() else self.training_weights() / len(weights)

    def comparison_weights(self) -> np.ndarray:
        """`score_weights`, unless a split has left a class with no batch to compare it in."""
        weights = self.score_weights()
        if self.outcome.numeric or (np.bincount(self.y, weights, self.n_classes) > 0).all():
            return weights
        return self.training_weights() / len(weights)

    def training_weights(self, y: np.ndarray | None = None) -> np.ndarray:
        """`score_weights` for fitting: no row is left out, classes weigh alike, the mean is 1."""
        y = self.y if y is None else y
        weights = self.score_weights(y)
        weights = np.maximum(weights, np.min(weights, where=weights > 0, initial=1))
        if not self.outcome.numeric:
            weights = weights / np.bincount(y, weights)[y]
        return weights / weights.mean()

    @property
    def chance(self) -> float:
        return self.outcome.chance(self.y, self.batch, self.score_weights())

    @cached_property
    def _subject_bins(self) -> np.ndarray:
        if self.outcome.numeric:
            return self.outcome.bins(group_means(self.y[:, None], self.subject)[:, 0])
        return shared_value(self.outcome.bins(self.y), self.subject)

    def folds(self, count: int, rng: np.random.Generator) -> list[Split]:
        """Stratified folds that test every subject once; fewer if a class has fewer subjects."""
        [fold] = self.fold_numbers(count, 1, rng)
        numbers = range(self.fold_count(count))
        return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in numbers]

    def fold_count(self, wanted: int) -> int:
        return max(2, min(wanted, int(self.subjects_per_class.min())))

    def fold_numbers(self, count: int, rounds: int, rng: np.random.Generator) -> np.ndarray:
        """Rounds by samples: the fold that tests each."""
        kind = codes(self._subject_bins, shared_value(self.batch, self.subject))
        dealing_order = np.argsort(kind + rng.random((rounds, len(kind))), axis=1)
        return (np.argsort(dealing_order, axis=1) % self.fold_count(count))[:, self.subject]

    def holdout(self, share: float, rng: np.random.Generator) -> Split:
        """One stratified split that tests about ``share`` of the subjects of each class."""
        label = self._subject_bins
        tested = np.zeros(len(label), dtype=bool)
        for kind in np.unique(label):
            members = rng.permutation(np.flatnonzero(label == kind))
            tested[members[: min(max(round(share * len(members)), 1), len(members) - 1)]] = True
        return np.flatnonzero(~tested[self.subject]), np.flatnonzero(tested[self.subject])

    def batch_splits(self, least_subjects: int = 3) -> dict[int, Split | str]:
        """Per batch: the split that leaves it out with its subjects, or why there is none."""
        splits: dict[int, Split | str] = {}
        for batch in np.unique(self.batch).tolist() if np.ptp(self.batch) else ():
            test = np.flatnonzero(self.batch == batch)
            train = np.flatnonzero(~np.isin(self.subject, self.subject[test]))
            rest = self.take(train) if len(train) else None
            if len(np.unique(self.y[test])) < 2:
                splits[batch] = "its samples all have the same outcome"
            elif rest is None or rest.subjects_per_class.min() < least_subjects:
                splits[batch] = "too few other subjects are left to train on"
            elif not rest.score_weights().any():
                splits[batch] = "no other batch holds two classes"
            else:
                splits[batch] = (train, test)
        return splits

    def permutations(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """``count`` rows of outcomes, shuffled cell by cell within `strata`.

        They follow order and covariates as the real outcome does, so they differ from it only in
        what lies beyond the design.
        """
        if self.outcome.numeric:
            return self._shuffled_residuals(count, rng)
        label, stratum = self.y[self.first_of_cell], self.strata[self.first_of_cell]
        by_stratum = np.argsort(stratum, kind="stable")
        drawn = label[np.argsort(stratum + rng.random((count, len(label))), axis=1)]
        if self.terms:
            sizes = np.bincount(stratum)[stratum[by_stratum]]
            starts = np.searchsorted(stratum[by_stratum], stratum[by_stratum])
            # A fit to centred terms overstates the odds within small strata: twofold in pairs.
            log_odds = self._design_log_odds[by_stratum] * (1 - 1 / sizes)[:, None]
            swap_labels(drawn, log_odds, starts, sizes, random_state(rng))
        return np.ascontiguousarray(drawn[:, np.argsort(by_stratum)][:, self.cell])

    @cached_property
    def _design_log_odds(self) -> np.ndarray:
        assert self.terms
        return self._log_odds(self.terms)

    def _shuffled_residuals(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """What the design predicts, plus the rest of another subject with as many cells."""
        first = self.first_of_cell
        y, subject = self.y[first], self.subject[first]
        rest = self.beyond(y[:, None])[0][:, 0]
        kind = codes(np.bincount(subject), shared_value(self.strata[first], subject))
        places = np.argsort(np.argsort(kind + rng.random((count, len(kind))), axis=1), axis=1)
        donors = np.argsort(places[:, subject] + rng.random((count, len(y))), axis=1)
        shuffled = np.empty((count, len(y)))
        shuffled[:, np.lexsort((subject, kind[subject]))] = rest[donors]
        if self.terms:  # as free of them as the real rest is, and as large
            shuffled = self.beyond(shuffled.T)[0].T
            shuffled *= np.linalg.norm(rest) / np.linalg.norm(shuffled, axis=1, keepdims=True).clip(
                1e-300
            )
        return np.ascontiguousarray((y - rest + shuffled)[:, self.cell])

    def bootstrap_plan(self, balanced: bool) -> tuple[np.ndarray, np.ndarray]:
        """What `draw_bootstrap` needs: subjects sorted into pools, and (size, draws) per pool.

        Balanced, each class is a pool that gives as many subjects as the smallest has, and
        subjects with several labels form a pool of their own. Otherwise there is one pool.
        """
        if not balanced or self.outcome.numeric:
            subjects = self.subject.max() + 1
            return np.arange(subjects), np.array([[subjects, subjects]])
        label = shared_value(self.y, self.subject)
        sizes = np.bincount(label - MIXED, minlength=self.n_classes + 1)
        # Paired subjects bring every class along, so the smallest class need not limit to zero.
        draws = np.minimum(sizes, max(sizes[1:].min(), sizes[0] // 2))
        draws[0] = sizes[0]
        # A pool of one would be in every bootstrap, and so never be scored.
        draws[sizes == 1] = 0
        return np.argsort(label, kind="stable"), np.column_stack([sizes, draws])


def permutation_p_value(exceeding: np.ndarray | int, permutations: int) -> np.ndarray:
    """(b + 1) / (B + 1), for b permutations that did at least as well as the real labels."""
    return (np.asarray(exceeding) + 1) / (permutations + 1)
