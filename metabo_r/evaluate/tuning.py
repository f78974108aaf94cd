"""Tunes every model inside each training part, and names the winner there too."""

import threading
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from sklearn import config_context

from metabo_r.core.errors import InputError
from metabo_r.core.memory import release_copies_of
from metabo_r.core.runtime import Run, checkpoint
from metabo_r.data.resampling import Design, Split, published_folds
from metabo_r.evaluate.calibration import class_scores, platt_slope
from metabo_r.evaluate.sharing import shared
from metabo_r.models.catalogue import CustomModel, Learner
from metabo_r.models.portable import Model, Predictor, TreeModel
from metabo_r.models.search import Settings, search
from metabo_r.models.training import Training
from metabo_r.prepare.preparation import FittedPreparation
from metabo_r.prepare.study import Study

INNER_FOLDS = 5
_SLOPES = (1e-3, 20)  # in log odds for a decision of typical size


class Part:
    """One split, prepared on its training rows, in both forms that models take."""

    def __init__(self, study: Study, split: Split, preparation: FittedPreparation | None = None):
        self.study, (self.train, self.test) = study, split
        self.preparation = preparation or study.prepare(self.train)
        self._forms: dict[bool, tuple[Training, np.ndarray]] = {}

    def form(self, scaled: bool) -> tuple[Training, np.ndarray]:
        """The training data and the test matrix."""
        if scaled not in self._forms:
            prepare = self.preparation.scaled if scaled else self.preparation.filled
            x, design = self.study.x, self.study.design.take(self.train)
            training = Training(prepare(x[self.train]), design)
            self._forms[scaled] = training, prepare(x[self.test])
        return self._forms[scaled]

    def forget(self, scaled: bool) -> None:
        self._forms.pop(scaled, None)

    def fit(
        self, learner: Learner, settings: Settings, rng: np.random.Generator
    ) -> tuple[Model | CustomModel, np.ndarray]:
        """A fitted model, and its decisions on the test rows."""
        checkpoint()
        training, test = self.form(learner.scaled)
        model = learner.fit(settings, training, rng)
        return model, model.decision(test) if len(test) else np.zeros(0)


@dataclass(frozen=True, kw_only=True, eq=False)
class Fit:
    """One model, tuned and fitted on one training part."""

    learner: Learner
    settings: Settings
    inner_score: float  # cross-validated within the training part
    model: Model | CustomModel | None
    importance: np.ndarray  # of each kept feature
    slope: float  # turns decisions into log odds; also from within the training part
    decision: np.ndarray  # of the test rows


@dataclass(frozen=True, kw_only=True, eq=False)
class SplitFit:
    train: np.ndarray
    test: np.ndarray
    preparation: FittedPreparation
    fits: dict[str, Fit]

    @cached_property
    def champion(self) -> Fit:
        """The best model inside the training part; of equals, the first."""
        return max(self.fits.values(), key=lambda fit: round(fit.inner_score, 12))

    def predictor(self, name: str, features: Sequence[str]) -> Predictor | None:
        """The named model for use on new samples; None if it is the user's own."""
        fit, preparation = self.fits[name], self.preparation
        if not isinstance(fit.model, Model):
            return None
        if not (fit.learner.scaled or isinstance(fit.model, TreeModel)):  # linear, on raw values
            nothing = np.zeros(len(preparation.kept))
            preparation = replace(
                preparation, logged=nothing > 0, center=nothing, spread=nothing + 1
            )
        return Predictor(
            features=tuple(features), preparation=preparation, model=fit.model, slope=fit.slope
        )


def tune_outer_folds(
    study: Study, learners: Sequence[Learner], splits: Sequence[Split], trials: int, run: Run
) -> list[SplitFit]:
    """The tuning that the benchmark and the minimal panel have in common."""
    names, tests = (learner.name for learner in learners), (test.tobytes() for _, test in splits)
    tune = partial(fit_splits, study, learners, splits, trials, run, "Tuning models", True)
    return shared(study, run, ("tuning", trials, *names, *tests), tune)


def fit_splits(
    study: Study,
    learners: Sequence[Learner],
    splits: Sequence[Split],
    trials: int,
    run: Run,
    stage: str,
    scores_only: bool = False,
) -> list[SplitFit]:
    """Tune and fit each learner on each split. ``stage`` also names the random streams.

    With ``scores_only``, models other than trees are let go: each can hold a copy of the table.
    """
    arenas = [
        _Arena(study, split, run.rng(stage, number), learners)
        for number, split in enumerate(splits)
    ]

    def tune(task: tuple[int, Learner]) -> Fit:
        number, learner = task
        with arenas[number].opened(learner.scaled):
            fit = _tune(learner, arenas[number], trials, run.rng(f"{stage} {learner.name}", number))
            keep = isinstance(fit.model, TreeModel) or not scores_only
            return fit if keep else replace(fit, model=None)

    tasks = [(number, learner) for number in range(len(splits)) for learner in learners]
    with quiet_fitting():
        fits = iter(run.map(tune, tasks, stage))
    return [
        SplitFit(
            train=train,
            test=test,
            preparation=arena.parts[0].preparation,
            fits={learner.name: next(fits) for learner in learners},
        )
        for arena, (train, test) in zip(arenas, splits, strict=True)
    ]


@contextmanager
def quiet_fitting() -> Iterator[None]:
    """Hide solvers' warnings: a search visits settings at which they are bound to stop early."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        yield


def answer_weights(study: Study, design: Design, splits: Sequence[Split]) -> list[np.ndarray]:
    """Per split, what each right answer adds to the overall balanced accuracy.

    Our folds test every sample once and are pooled. The paper averages its splits' scores.
    """
    if not study.published:
        weights = design.answer_weights()
        return [weights[test] for _, test in splits]
    sizes = [np.bincount(design.y[test])[design.y[test]] for _, test in splits]
    return [1 / size / np.sum(1 / size) / len(splits) for size in sizes]


class _Arena:
    """The prepared parts of one outer split. Its learners share them, and the last frees them."""

    def __init__(
        self, study: Study, split: Split, rng: np.random.Generator, learners: Sequence[Learner]
    ) -> None:
        self._study, self._split, self._rng = study, split, rng
        self._waiting = Counter(learner.scaled for learner in learners)
        self._lock = threading.Lock()
        self.parts: list[Part] = []  # the outer part, then the inner ones
        self.weights = np.zeros(0)  # of the inner parts' test rows, end to end

    @contextmanager
    def opened(self, scaled: bool) -> Iterator[None]:
        with self._lock:
            if not self.parts:
                self._prepare()
            for part in self.parts:
                part.form(scaled)
        release_copies_of(self._study.x)
        yield
        with self._lock:
            self._waiting[scaled] -= 1
            if not self._waiting[scaled]:
                for part in self.parts:
                    part.forget(scaled)
            if not self._waiting.total():
                del self.parts[1:]
        release_copies_of(self._study.x)

    def _prepare(self) -> None:
        study, rows = self._study, self._split[0]
        design = study.design.take(rows)
        if study.published:
            folds = published_folds(design.y, INNER_FOLDS)
        else:
            folds = design.folds(INNER_FOLDS, self._rng)
        folds = [(train, test) for train, test in folds if len(np.unique(design.y[train])) > 1]
        self.weights = np.concatenate(answer_weights(study, design, folds))
        splits = [self._split, *((rows[train], rows[test]) for train, test in folds)]
        self.parts = [Part(study, split) for split in splits]


def _tune(learner: Learner, arena: _Arena, trials: int, rng: np.random.Generator) -> Fit:
    (outer, *inner), weights = arena.parts, arena.weights
    y = np.concatenate([outer.study.design.y[part.test] for part in inner])
    best_score, best_decisions, failure = -1.0, None, None

    def score(settings: Settings) -> float:
        nonlocal best_score, best_decisions, failure
        try:
            decisions = np.concatenate([part.fit(learner, settings, rng)[1] for part in inner])
        except (ValueError, ArithmeticError) as error:  # some settings cannot be fitted
            failure = error
            return 0.0
        reached = round(float(weights @ ((decisions > 0) == y)), 12)
        if reached > best_score:
            best_score, best_decisions = reached, decisions
        return reached

    with config_context(assume_finite=True, skip_parameter_validation=not learner.custom):
        settings = search(score, learner.space, trials, rng)
        if best_decisions is None:
            raise InputError(f"Model {learner.name!r} failed at every setting: {failure}")
        model, decision = outer.fit(learner, settings, rng)
    typical = np.mean(np.abs(best_decisions)) or 1.0
    scores = class_scores(best_decisions / typical)
    return Fit(
        learner=learner,
        settings=settings,
        inner_score=best_score,
        model=model,
        importance=model.importance(len(outer.preparation.kept)),
        slope=float(platt_slope(scores, y, weights, np.bincount(y)[y], _SLOPES) / typical),
        decision=decision,
    )
