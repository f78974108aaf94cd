"""Tunes every model inside each training part, and names the winner there too."""

import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.optimize import minimize_scalar
from sklearn import config_context

from metabo_r.data.preparation import FittedPreparation
from metabo_r.data.resampling import Design, Split, published_folds
from metabo_r.data.study import Study
from metabo_r.errors import InputError
from metabo_r.learners.catalogue import CustomModel, Learner
from metabo_r.learners.portable import Model, Predictor
from metabo_r.learners.search import Settings, search
from metabo_r.learners.training import Training
from metabo_r.runtime import Run, checkpoint

INNER_FOLDS = 5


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
            training = Training(np.ascontiguousarray(prepare(x[self.train])), design)
            self._forms[scaled] = training, prepare(x[self.test])
        return self._forms[scaled]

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
    model: Model | CustomModel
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
        if isinstance(fit.model, CustomModel):
            return None
        if not fit.learner.scaled:
            nothing = np.zeros(len(preparation.kept))
            preparation = replace(
                preparation, logged=nothing > 0, center=nothing, spread=nothing + 1
            )
        return Predictor(
            features=tuple(features), preparation=preparation, model=fit.model, slope=fit.slope
        )


def fit_splits(
    study: Study,
    learners: Sequence[Learner],
    splits: Sequence[Split],
    trials: int,
    run: Run,
    stage: str,
) -> list[SplitFit]:
    """Tune and fit each learner on each split. ``stage`` also names the random streams."""
    arenas = [
        _Arena(study, split, run.rng(stage, number), len(learners))
        for number, split in enumerate(splits)
    ]

    def tune(task: tuple[int, Learner]) -> Fit:
        number, learner = task
        with arenas[number].opened() as (outer, inner):
            return _tune(learner, outer, inner, trials, run.rng(f"{stage} {learner.name}", number))

    tasks = [(number, learner) for number in range(len(splits)) for learner in learners]
    with quiet_fitting():
        fits = iter(run.map(tune, tasks, stage))
    return [
        SplitFit(
            train=train,
            test=test,
            preparation=arena.preparation,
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
    """The prepared parts of one outer split, which its learners share and the last one frees."""

    preparation: FittedPreparation

    def __init__(self, study: Study, split: Split, rng: np.random.Generator, users: int) -> None:
        self._study, self._split, self._rng, self._users = study, split, rng, users
        self._lock = threading.Lock()
        self._parts: tuple[Part, list[tuple[Part, np.ndarray]]] | None = None

    @contextmanager
    def opened(self) -> Iterator[tuple[Part, list[tuple[Part, np.ndarray]]]]:
        with self._lock:
            parts = self._parts = self._parts or self._prepare()
            self._users -= 1
            if not self._users:
                self._parts = None
        yield parts

    def _prepare(self) -> tuple[Part, list[tuple[Part, np.ndarray]]]:
        study, rows = self._study, self._split[0]
        design = study.design.take(rows)
        if study.published:
            folds = published_folds(design.y, INNER_FOLDS)
        else:
            folds = design.folds(INNER_FOLDS, self._rng)
        inner = [
            (Part(study, (rows[train], rows[test])), weights)
            for (train, test), weights in zip(
                folds, answer_weights(study, design, folds), strict=True
            )
            if len(np.unique(design.y[train])) > 1
        ]
        outer = Part(study, self._split)
        self.preparation = outer.preparation
        return outer, inner


def _tune(
    learner: Learner,
    outer: Part,
    inner: list[tuple[Part, np.ndarray]],
    trials: int,
    rng: np.random.Generator,
) -> Fit:
    y = np.concatenate([outer.study.design.y[part.test] for part, _ in inner])
    weights = np.concatenate([weights for _, weights in inner])
    best_score, best_decisions, failure = -1.0, None, None

    def score(settings: Settings) -> float:
        nonlocal best_score, best_decisions, failure
        try:
            decisions = np.concatenate([part.fit(learner, settings, rng)[1] for part, _ in inner])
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
    slope = _calibration_slope(best_decisions, y, weights)
    return Fit(
        learner=learner,
        settings=settings,
        inner_score=best_score,
        model=model,
        slope=slope,
        decision=decision,
    )


def _calibration_slope(decisions: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
    """Platt scaling with no intercept, so that a probability of 0.5 is the model's own cut."""
    typical = np.mean(np.abs(decisions)) or 1.0
    targets = np.where(y == 1, np.sum(y) + 1, 1) / (np.bincount(y, minlength=2)[y] + 2)

    def loss(slope: float) -> float:
        log_odds = slope * decisions / typical
        return weights @ (np.logaddexp(0, log_odds) - targets * log_odds)

    return float(minimize_scalar(loss, bounds=(1e-3, 20)).x / typical)
