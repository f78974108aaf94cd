"""Tunes every model inside each training part, and names the winner there too."""

import threading
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from sklearn import config_context

from metabo_r.core.errors import InputError, check_count, counted, in_words
from metabo_r.core.runtime import Run, checkpoint
from metabo_r.data.outcome import class_scores
from metabo_r.data.protocol import ProtocolName
from metabo_r.data.resampling import Split
from metabo_r.evaluate.calibration import platt_slope
from metabo_r.evaluate.cross_fit import Predictions, cross_fit_each
from metabo_r.evaluate.predictor import Decision, Predictor
from metabo_r.evaluate.scoring import effective_subjects
from metabo_r.models.catalogue import CustomModel, Engine, Learner
from metabo_r.models.names import model_name
from metabo_r.models.portable import Model, TreeModel
from metabo_r.models.search import Settings
from metabo_r.models.training import Training
from metabo_r.prepare.preparation import FittedPreparation
from metabo_r.prepare.study import Study

MOST_TRIALS = 50
ENOUGH_SUBJECTS = 300  # held out, to tell settings apart; an adaptive search skips further folds

SEARCHED_FEATURES = 200  # in an adaptive search of trees and rules; the final fit has all
# Over the root of the samples scored, for balanced accuracy; an R² varies twice as much.
_NEGLIGIBLE, _HOPELESS = 0.25, 0.75
_FAILED_R_SQUARED = -1.0  # worse is cut off here, or it would flatten the search's surface
_SLOPES = (1e-3, 20)  # in log odds for a decision of typical size


@dataclass(frozen=True, kw_only=True, eq=False)
class Tuned:
    """One model, tuned and fitted on one training part."""

    learner: Learner
    settings: Settings
    inner_score: float  # cross-validated within the training part
    trials: int
    preparation: FittedPreparation
    model: Model | CustomModel | None
    importance: np.ndarray  # of each kept feature
    slope: float  # turns decisions into log odds; also from within the training part

    def scores(self, x: np.ndarray) -> np.ndarray:
        assert self.model is not None
        prepare = self.preparation.scaled if self.learner.scaled else self.preparation.filled
        return self.slope * self.model.decision(prepare(x))[:, None]

    def refitted(
        self, training: Study, preparation: FittedPreparation, rng: np.random.Generator
    ) -> "Tuned":
        """With the same settings, on other features."""
        rows = np.arange(len(training.x))
        part = PreparedSplit(training, (rows, rows[:0]), preparation)
        return replace(
            self, preparation=preparation, model=part.fit(self.learner, self.settings, rng)
        )

    def predictor(self, study: Study) -> Predictor | None:
        """For use on new samples; None if the model is the user's own."""
        if not isinstance(self.model, Model):
            return None
        preparation = self.preparation
        if not (self.learner.scaled or isinstance(self.model, TreeModel)):  # linear, on raw values
            nothing = np.zeros(len(preparation.kept))
            preparation = replace(
                preparation, logged=nothing > 0, center=nothing, spread=nothing + 1
            )
        fitted = Predictor(features=study.feature_names, preparation=preparation, model=self.model)
        return fitted.final(study, Decision(slope=self.slope))


class PreparedSplit:
    """One split, prepared on its training rows, in both forms that models take.

    If ``narrow``, trees and rules get only the features that split those rows best. They would
    seldom pick any other, so that serves to compare their settings.
    """

    def __init__(
        self,
        study: Study,
        split: Split,
        preparation: FittedPreparation | None = None,
        narrow: bool = False,
    ) -> None:
        self.study, (self.train, self.test), self._narrow = study, split, narrow
        self.preparation = preparation or study.take(self.train).prepare()
        self._forms: dict[bool, tuple[Training, np.ndarray]] = {}

    def form(self, scaled: bool) -> tuple[Training, np.ndarray]:
        """The training data and the test matrix."""
        if scaled not in self._forms:
            prepare = self.preparation.scaled if scaled else self.preparation.filled
            x, design = self.study.x, self.study.design.take(self.train)
            training, test = Training(prepare(x[self.train]), design), prepare(x[self.test])
            if self._narrow and not scaled and test.shape[1] > SEARCHED_FEATURES:
                best = training.best_splitters(SEARCHED_FEATURES)
                training, test = Training(training.x[:, best], design), test[:, best]
            self._forms[scaled] = training, test
        return self._forms[scaled]

    def forget(self, scaled: bool) -> None:
        self._forms.pop(scaled, None)

    def fit(
        self, learner: Learner, settings: Settings, rng: np.random.Generator, portable: bool = True
    ) -> Model | CustomModel:
        checkpoint()
        return learner.fit(settings, self.form(learner.scaled)[0], rng, portable)

    def decisions(
        self, learner: Learner, settings: Settings, rng: np.random.Generator
    ) -> np.ndarray:
        return self.fit(learner, settings, rng, False).decision(self.form(learner.scaled)[1])


def checked_trials(trials: int | None, protocol: ProtocolName, engine: Engine) -> int | None:
    """None stands for the adaptive search, which the papers and the libraries do not have."""
    if trials is None:
        return MOST_TRIALS if protocol == "published" or engine == "reference" else None
    return check_count("trials", trials)


def tune_models(
    study: Study,
    learners: Sequence[Learner],
    splits: Sequence[Split],
    trials: int | None,
    run: Run,
    stage: str = "Tuning models",
) -> dict[str, Predictions[Tuned]]:
    """Each learner's held-out answers. ``stage`` also names the random streams."""

    def slim(fit: Tuned) -> Tuned:
        """Models other than trees can each hold a copy of the table."""
        return fit if isinstance(fit.model, TreeModel) else replace(fit, model=None)

    def tune_all() -> dict[str, Predictions[Tuned]]:
        tuner = _Tuner(learners, trials, run, stage)
        procedures = [partial(tuner.tune, learner) for learner in learners]
        averaged = not study.protocol.nested
        with quiet_fitting():
            found = cross_fit_each(
                procedures, study, splits, run, stage, averaged=averaged, keep=slim
            )
        return {learner.name: own for learner, own in zip(learners, found, strict=True)}

    models = tuple((learner.name, learner.engine) for learner in learners)
    tests = tuple(test.tobytes() for _, test in splits)
    return study.once((stage, run.seed, trials, models, tests), tune_all)


def tune_on_all(
    study: Study, learners: Sequence[Learner], trials: int | None, run: Run
) -> dict[str, Tuned]:
    stage = "Fitting the champion"
    tuner = _Tuner(learners, trials, run, stage)
    with quiet_fitting():
        fits = run.map(lambda learner: tuner.tune(learner, study.for_fitting(), 0), learners, stage)
    return {fit.learner.name: fit for fit in fits}


def champions(tuned: dict[str, Predictions[Tuned]]) -> Predictions[Tuned]:
    """In each split, the best model inside its training part; of equals, the first."""
    models = list(tuned.values())
    inner = np.array([[fit.inner_score for fit in own.fits] for own in models])
    best = [(models[model], split) for split, model in enumerate(inner.round(12).argmax(axis=0))]
    return replace(
        models[0],
        answers=[own.answers[split] for own, split in best],
        fits=[own.fits[split] for own, split in best],
    )


def tuning_step(learners: Sequence[Learner], trials: int | None) -> str:
    models = in_words(model_name(learner.name) for learner in learners)
    adaptive = ", which gave up hopeless settings and ended when it stopped gaining"
    fitted_by = "; ".join(learner.implementation for learner in learners)
    return (
        f"{'The models' if len(learners) > 1 else 'The model'} {models} "
        f"{'were' if len(learners) > 1 else 'was'} tuned by cross-validation within each training "
        f"part, in up to {counted(trials or MOST_TRIALS, 'trial')} of the "
        f"{learners[0].search_implementation}{adaptive * (trials is None)}. "
        f"Implementations: {fitted_by}."
    )


@contextmanager
def quiet_fitting() -> Iterator[None]:
    """Hide solvers' warnings: a search visits settings at which they are bound to stop early."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        yield


class _InnerFolds:
    """The prepared folds of one training part. Its learners share them, and the last frees them."""

    def __init__(self, learners: Sequence[Learner], adaptive: bool) -> None:
        self._adaptive = adaptive
        self._waiting = Counter(learner.scaled for learner in learners)
        self._lock = threading.Lock()
        self.parts: list[PreparedSplit] = []  # the whole training part, then its folds
        self.weights = np.zeros(0)  # of the folds' test rows, end to end

    @contextmanager
    def opened(self, training: Study, scaled: bool, rng: np.random.Generator) -> Iterator[None]:
        with self._lock:
            if not self.parts:
                self._prepare(training, rng)
            for part in self.parts:
                part.form(scaled)
        yield
        with self._lock:
            self._waiting[scaled] -= 1
            if not self._waiting[scaled]:
                for part in self.parts:
                    part.forget(scaled)
            if not self._waiting.total():
                self.parts.clear()

    def _prepare(self, training: Study, rng: np.random.Generator) -> None:
        design, rows = training.design, np.arange(len(training.x))
        folds = training.protocol.inner_splits(design, rng)
        folds = [(train, test) for train, test in folds if len(np.unique(design.y[train])) > 1]
        if self._adaptive:
            held_out = np.cumsum([effective_subjects(design.take(test)) for _, test in folds])
            folds = folds[: np.searchsorted(held_out, ENOUGH_SUBJECTS) + 1]
        self.weights = training.protocol.split_weights(design, folds)
        inner = [PreparedSplit(training, split, narrow=self._adaptive) for split in folds]
        self.parts = [PreparedSplit(training, (rows, rows[:0])), *inner]


class _Tuner:
    def __init__(
        self, learners: Sequence[Learner], trials: int | None, run: Run, stage: str
    ) -> None:
        self._learners, self._trials, self._run, self._stage = learners, trials, run, stage
        self._folds: dict[int, _InnerFolds] = {}

    def tune(self, learner: Learner, training: Study, number: int) -> Tuned:
        folds = self._folds.setdefault(number, _InnerFolds(self._learners, self._trials is None))
        with folds.opened(training, learner.scaled, self._run.rng(self._stage, number)):
            rng = self._run.rng(f"{self._stage} {learner.name}", number)
            return _tune(learner, folds, self._trials, rng)


class _Contest:
    """Scores settings on the inner folds, and remembers the best.

    If ``adaptive``, a setting that falls far behind the best is given up before its last folds.
    """

    def __init__(
        self, learner: Learner, folds: _InnerFolds, adaptive: bool, rng: np.random.Generator
    ) -> None:
        self._learner, self._adaptive, self._rng = learner, adaptive, rng
        (whole, *self._parts), self.weights = folds.parts, folds.weights
        self._outcome = whole.study.design.outcome
        self.y = np.concatenate([whole.study.design.y[part.test] for part in self._parts])
        self.trials, self.best_score = 0, -np.inf
        self.best_decisions: np.ndarray | None = None
        self.failure: Exception | None = None

    def error(self, rows: int) -> float:
        return (1 + self._outcome.numeric) / np.sqrt(rows)

    def score(self, settings: Settings) -> float:
        self.trials += 1
        try:
            return max(self._score(settings), _FAILED_R_SQUARED + 1e-6)
        except (ValueError, ArithmeticError) as error:  # some settings cannot be fitted
            self.failure = error
            return _FAILED_R_SQUARED if self._outcome.numeric else 0.0

    def _score(self, settings: Settings) -> float:
        decisions = np.zeros(0)
        for part in self._parts:
            if self._adaptive and self.best_decisions is not None and (rows := len(decisions)):
                behind = self._so_far(self.best_decisions[:rows]) - self._so_far(decisions)
                if behind > _HOPELESS * self.error(rows):
                    return self.best_score - behind
            decisions = np.append(decisions, part.decisions(self._learner, settings, self._rng))
        reached = round(self._so_far(decisions), 12)
        if reached > self.best_score:
            self.best_score, self.best_decisions = reached, decisions
        return reached

    def _so_far(self, decisions: np.ndarray) -> float:
        y, weights = self.y[: len(decisions)], self.weights[: len(decisions)]
        weights = weights / (weights.sum() or 1)
        return float(weights @ self._outcome.credit(decisions[:, None], y, weights))


def _tune(
    learner: Learner, folds: _InnerFolds, trials: int | None, rng: np.random.Generator
) -> Tuned:
    whole, contest = folds.parts[0], _Contest(learner, folds, trials is None, rng)
    negligible = None if trials else _NEGLIGIBLE * contest.error(len(contest.y))
    with config_context(assume_finite=True, skip_parameter_validation=not learner.custom):
        settings = learner.search(contest.score, trials or MOST_TRIALS, rng, negligible)
        if (decisions := contest.best_decisions) is None:
            raise InputError(f"Model {learner.name!r} failed at every setting: {contest.failure}")
        model = whole.fit(learner, settings, rng)
    numeric = whole.study.design.outcome.numeric
    return Tuned(
        learner=learner,
        settings=settings,
        inner_score=contest.best_score,
        trials=contest.trials,
        preparation=whole.preparation,
        model=model,
        importance=model.importance(len(whole.preparation.kept)),
        slope=1.0 if numeric else _slope(decisions, contest.y, contest.weights),
    )


def _slope(decisions: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
    typical = np.mean(np.abs(decisions)) or 1.0
    scores = class_scores(decisions / typical)
    return float(platt_slope(scores, y, weights, np.bincount(y)[y], _SLOPES) / typical)
