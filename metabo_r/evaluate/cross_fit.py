"""The one held-out loop, and the predictions that it gives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, Protocol, Self, TypeVar

import numpy as np

from metabo_r.core.runtime import Run
from metabo_r.data.resampling import Design, Split
from metabo_r.evaluate.scoring import Estimate, Interval, refit_inflation, score_interval
from metabo_r.prepare.study import Study


class Fitted(Protocol):
    def scores(self, x: np.ndarray) -> np.ndarray:
        """Rows by columns as `Outcome` describes, from measured values.

        Several variants, such as panels of each size, go along a first axis.
        """


@dataclass(frozen=True, eq=False)
class Variants:
    """Several fits to one training part, answering side by side."""

    fits: Sequence[Fitted]

    def scores(self, x: np.ndarray) -> np.ndarray:
        return np.array([fit.scores(x) for fit in self.fits])


Fit = TypeVar("Fit", bound=Fitted)

#: Learns from a study that holds training rows only. The split's number names its random draws.
Procedure = Callable[[Study, int], Fit]


@dataclass(frozen=True, eq=False)
class Predictions(Generic[Fit]):
    """Answers for rows of a study, each from a fit that did not see that row.

    The splits are one test set, or whole rounds of folds in turn. If ``averaged``, they may overlap
    in any way, and count as the study's protocol says.
    """

    study: Study
    splits: Sequence[Split]
    answers: Sequence[np.ndarray]  # per split
    fits: Sequence[Fit] = ()
    averaged: bool = False

    @classmethod
    def on_new_samples(cls, study: Study, scores: np.ndarray) -> "Predictions[Any]":
        rows = np.arange(len(study.x))
        return cls(study, [(rows[:0], rows)], [scores])

    def of_variants(self, chosen: Sequence[int]) -> Self:
        """One variant in each split."""
        return self.with_answers([own[k] for own, k in zip(self.answers, chosen, strict=True)])

    def with_answers(self, answers: Sequence[np.ndarray]) -> Self:
        return replace(self, answers=answers)

    def of_splits(self, numbers: slice) -> Self:
        return replace(
            self,
            splits=self.splits[numbers],
            answers=self.answers[numbers],
            fits=self.fits[numbers],
        )

    @cached_property
    def _places(self) -> np.ndarray:
        """Rounds by rows: where each answer stands among the splits' answers end to end."""
        tested = np.concatenate([test for _, test in self.splits])
        if self.averaged:
            return np.arange(len(tested))[None]
        return np.argsort(tested, kind="stable").reshape(len(np.unique(tested)), -1).T

    @cached_property
    def rows(self) -> np.ndarray:
        return np.concatenate([test for _, test in self.splits])[self._places[0]]

    @cached_property
    def design(self) -> Design:
        whole = not self.averaged and len(self.rows) == len(self.study.x)
        return self.study.design if whole else self.study.design.take(self.rows)

    @cached_property
    def weights(self) -> np.ndarray:
        if self.averaged:
            return self.study.protocol.split_weights(self.study.design, self.splits)
        return self.design.answer_weights()

    @cached_property
    def scores(self) -> np.ndarray:
        """Any variants, then rounds by `rows` by columns."""
        return np.concatenate(self.answers, axis=-2)[..., self._places, :]

    @cached_property
    def credit(self) -> np.ndarray:
        """Any variants by `rows`: for classes, the share of rounds that got the sample right."""
        design, scores, y = self.design, self.scores, self.design.y
        if design.outcome.numeric:
            scores, y = (
                design.less_confounders(scores[..., 0])[..., None],
                design.less_confounders(y),
            )
        return design.outcome.credit(scores, y, self.weights).mean(axis=-2)

    @property
    def inflation(self) -> float:
        """How much more the score varies than one from as many fresh samples."""
        folds = len(self.splits) // len(self._places)
        return refit_inflation(folds) if folds > 1 else 1

    @property
    def variant_scores(self) -> np.ndarray:
        return np.minimum(self.credit @ self.weights, 1)

    @property
    def score(self) -> float:
        return float(self.variant_scores)

    @property
    def interval(self) -> Interval | None:
        return None if self.averaged else self.estimate[1:]

    @property
    def estimate(self) -> Estimate:
        """The score and its 95% limits, which overlapping splits do not have."""
        if self.averaged:
            return self.score, np.nan, np.nan
        return self.score, *score_interval(self.design, self.credit, self.inflation)


def cross_fit(
    procedure: Procedure[Fit],
    study: Study,
    splits: Sequence[Split],
    run: Run,
    stage: str,
    *,
    averaged: bool = False,
) -> Predictions[Fit]:
    """Fit the procedure to each split's training rows, and let it answer for the test rows."""
    return cross_fit_each([procedure], study, splits, run, stage, averaged=averaged)[0]


def cross_fit_each(
    procedures: Sequence[Procedure[Fit]],
    study: Study,
    splits: Sequence[Split],
    run: Run,
    stage: str,
    *,
    averaged: bool = False,
    keep: Callable[[Fit], Any] = lambda fit: fit,
) -> list[Predictions[Fit]]:
    """`cross_fit` for several procedures side by side. ``keep`` slims a fit that has answered."""

    def answer(task: tuple[int, Procedure[Fit]]) -> tuple[Fit, np.ndarray]:
        number, procedure = task
        fit, scores = _fit_and_answer(procedure, study, splits[number], number)
        return keep(fit), scores

    tasks = [(number, procedure) for number in range(len(splits)) for procedure in procedures]
    done = run.map(answer, tasks, stage) if tasks else []
    return [
        Predictions(study, splits, [scores for _, scores in own], [fit for fit, _ in own], averaged)
        for own in (done[first :: len(procedures)] for first in range(len(procedures)))
    ]


def _fit_and_answer(
    procedure: Procedure[Fit], study: Study, split: Split, number: int
) -> tuple[Fit, np.ndarray]:
    train, test = split
    fit = procedure(study.take(train).for_fitting(), number)
    return fit, fit.scores(study.x[test])
