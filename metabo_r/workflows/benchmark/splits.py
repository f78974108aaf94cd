"""The outer splits that single features and models share, and the scores taken over them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from metabo_r.core.errors import InputError, check_count
from metabo_r.core.runtime import Run
from metabo_r.data.resampling import Split, published_splits
from metabo_r.evaluate.scoring import Interval, refit_inflation, score_interval
from metabo_r.evaluate.tuning import answer_weights
from metabo_r.prepare.study import Study


@dataclass(frozen=True, eq=False)
class OuterSplits:
    """Methods take one array per split, with that split's test rows along the first axis."""

    study: Study
    splits: list[Split]
    weights: list[np.ndarray]
    notes: tuple[str, ...]

    @property
    def inflation(self) -> float:
        return refit_inflation(len(self.splits))

    def score(self, correct: Sequence[np.ndarray]) -> np.ndarray:
        parts = [weights @ right for weights, right in zip(self.weights, correct, strict=True)]
        return np.clip(np.sum(parts, axis=0), 0, 1)

    def correct(self, decisions: Sequence[np.ndarray]) -> list[np.ndarray]:
        y = self.study.design.y
        return [(d > 0) == y[test] for d, (_, test) in zip(decisions, self.splits, strict=True)]

    def pooled(self, values: Sequence[np.ndarray]) -> np.ndarray:
        """The values in row order. Only nested folds, which test each row once, can be pooled."""
        rows = np.concatenate([test for _, test in self.splits])
        return np.concatenate(values)[np.argsort(rows)]

    def interval(self, correct: Sequence[np.ndarray]) -> Interval | None:
        if self.study.published:
            return None
        return score_interval(self.study.design, self.pooled(correct), self.inflation)


def outer_splits(study: Study, count: int, run: Run) -> OuterSplits:
    count, design, notes = check_count("splits", count, 2), study.design, []
    if study.published:
        splits = published_splits(len(design.y), count)
    else:
        splits = design.folds(count, run.rng("outer folds"))
    if len(splits) < count:
        notes.append(f"Splits were lowered to {len(splits)}, the subjects in the smallest class.")
    if any(np.bincount(design.y[train], minlength=2).min() < 2 for train, _ in splits):
        raise InputError(
            "A split leaves fewer than two samples of a class to train on. Use more splits, or "
            "protocol='nested', which stratifies them."
        )
    return OuterSplits(study, splits, answer_weights(study, design, splits), tuple(notes))
