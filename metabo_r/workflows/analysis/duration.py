"""How long an analysis will take, from the shape of its table and the counts that it was given.

The costs are seconds on one core of the machine of docs/performance.md.
"""

import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from math import ceil, log2, sqrt

from metabo_r.core.runtime import Progress
from metabo_r.data.protocol import INNER_FOLDS
from metabo_r.evaluate.tuning import ENOUGH_SUBJECTS, SEARCHED_FEATURES
from metabo_r.models.breiman import as_precise
from metabo_r.models.catalogue import MODELS, Learner
from metabo_r.models.kernels.lanes import WIDTH
from metabo_r.models.search import FEWEST_TRIALS
from metabo_r.prepare.study import Study
from metabo_r.stats.signal_test import SIGNAL_TREES, USUAL_PERMUTATIONS
from metabo_r.workflows.forest.null import FIRST_LOOK, MOST_PERMUTATIONS
from metabo_r.workflows.forest.pairs import PAIR_PERMUTATIONS, PAIRS_TESTED_ALONE

EXPECTED = "Expected time"
_LONG = 20  # seconds
_RANGE = (0.7, 2.5)  # other machines, and tests that are slow to settle
_A_FIT = 7e-6  # of all twelve models, for each value that the trees search
_A_FOLD = 3e-6  # for each value: its preparation, the blend, and the models that see every feature
_THE_REST = 1.2e-6  # for each value, fold and further workflow
_A_TREE = 2.3e-9  # times n log² n
_LIBRARY_FITS, _LIBRARY_TRIAL = 12, 0.4  # times as long as ours; and scikit-optimize's own work
_THREAD_GAIN = 0.75  # as a power of their number


@dataclass(frozen=True, kw_only=True)
class Work:
    """The options of `analyze` that set its time."""

    workflows: Collection[str]
    learners: Sequence[Learner]
    splits: int
    trials: int | None
    trees: int
    permutations: int | None

    def seconds(self, study: Study, pair_sizes: Sequence[int], jobs: int) -> float:
        """``pair_sizes`` are the samples of each pair of classes that gets a benchmark."""
        (n, p), classes, asked = study.x.shape, study.design.n_classes, set(self.workflows)
        folds = self.splits + sum(
            not isinstance(s, str) for s in study.design.batch_splits().values()
        )
        total = _THE_REST * n * p * folds * len(asked) / 8
        tuned = pair_sizes or [n] * (classes < 3 and bool(asked & {"benchmark", "minimal_panel"}))
        total += sum(folds * self._fold(rows, p) for rows in tuned)
        shuffles = min(self.permutations or USUAL_PERMUTATIONS, USUAL_PERMUTATIONS)
        tests = 2 if study.design.uneven_terms else 1
        for rows in (n, *pair_sizes):
            total += tests * shuffles * as_precise(SIGNAL_TREES, rows) * _tree(rows, p)
        if "forest" in asked:
            usual = FIRST_LOOK if study.protocol.nested else MOST_PERMUTATIONS
            total += (self.permutations or usual) * self.trees * _tree(n, p)
        if by_pair := len(asked & {"margin_map", "shared_signals"}):
            pairs = classes * (classes - 1) // 2
            shuffles = min(shuffles, PAIR_PERMUTATIONS) * (
                pairs if pairs <= PAIRS_TESTED_ALONE else 1
            )
            total += by_pair * (pairs + shuffles) * self.trees * _tree(2 * n // classes, p)
        return total / jobs**_THREAD_GAIN

    def _fold(self, n: int, p: int) -> float:
        fits, searched = float(INNER_FOLDS * (self.trials or 0)), p
        if self.trials is None:  # some folds are skipped, and hopeless settings are given up
            fits = FEWEST_TRIALS * min(3.5, ceil(INNER_FOLDS * ENOUGH_SUBJECTS / n))
            searched = min(p, SEARCHED_FEATURES)
        share = len(self.learners) / len(MODELS)
        fitting = _A_FIT / 8 * share * (fits + 1.5) * n * searched
        if self.learners[0].engine == "reference":
            fitting = _LIBRARY_FITS * fitting + _LIBRARY_TRIAL * (self.trials or 0) * len(
                self.learners
            )
        return fitting + _A_FOLD * n * p * (1 + share) / 2


def _tree(n: int, p: int) -> float:
    return _A_TREE * n * log2(n) ** 2 * (3 + ceil(sqrt(p) / WIDTH)) / 4


def announcing(progress: Progress, seconds: float) -> Progress:
    """Says how long a long analysis will take. A function hears it just before its first stage."""
    if not progress or seconds < _LONG:
        return progress
    unsaid = [f"{EXPECTED}: {_in_words(seconds)}."]
    if not callable(progress):
        print(unsaid[0], file=sys.stderr, flush=True)
        return progress

    def report(stage: str, done: int, total: int) -> None:
        if unsaid:
            progress(unsaid.pop(), 0, 1)
        progress(stage, done, total)

    return report


def _in_words(seconds: float) -> str:
    unit, length = ("hours", 3600) if seconds > 7200 else ("minutes", 60)
    low, high = (seconds * factor / length for factor in _RANGE)
    if low < 1:
        return "under a minute" if high <= 1 else f"under {ceil(high)} {unit}"
    return f"{low:.0f} to {ceil(high)} {unit}"
