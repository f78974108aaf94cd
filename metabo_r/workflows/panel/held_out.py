"""A panel's answers for rows that it was not fitted on, and their calibration."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import log_softmax, softmax

from metabo_r.core.results import table
from metabo_r.core.runtime import Run
from metabo_r.data.resampling import Design, Split
from metabo_r.evaluate.calibration import class_scores, platt_slope
from metabo_r.evaluate.performance import Performance, Use
from metabo_r.evaluate.scoring import balanced_score, refit_inflation, score_interval
from metabo_r.models.portable import LinearModel
from metabo_r.prepare.preparation import FittedPreparation
from metabo_r.prepare.study import Study
from metabo_r.stats.covariates import covariate_value
from metabo_r.workflows.panel.discriminant import comparison_weights

_SLOPES = (0.01, 5.0)  # positive, so that calibration never changes a prediction
_CALIBRATION_FOLDS = 5
_BYTES_AT_ONCE = 80_000_000  # of tables in preparation, which takes five times as much
_BATCH_COLUMNS = {"batch": str, "samples": int, "score": float, "low": float, "high": float}


@dataclass(frozen=True, eq=False)
class FittedPanel:
    """A panel's preparation, whose ``kept`` are its members, and its discriminant."""

    preparation: FittedPreparation
    model: LinearModel

    def scores(self, x: np.ndarray) -> np.ndarray:
        return class_scores(self.model.decision(self.preparation.scaled(x)))


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Class scores for rows of a study, each from a panel that was fitted without that row."""

    study: Study
    rows: np.ndarray
    scores: np.ndarray  # rounds by rows by classes
    inflation: float

    @classmethod
    def gather(
        cls, study: Study, splits: Sequence[Split], scores: Sequence[np.ndarray]
    ) -> "HeldOut":
        """From the test rows' scores of one split, or of whole rounds of folds in turn."""
        tested = np.concatenate([test for _, test in splits])
        rows = np.unique(tested)
        rounds = len(tested) // len(rows)
        by_row = np.concatenate(scores)[np.argsort(tested, kind="stable")]
        inflation = 1 if len(splits) == 1 else refit_inflation(len(splits) // rounds)
        return cls(study, rows, by_row.reshape(len(rows), rounds, -1).swapaxes(0, 1), inflation)

    @property
    def design(self) -> Design:
        return self.study.design.take(self.rows)

    @property
    def correct(self) -> np.ndarray:
        return (self.scores.argmax(axis=2) == self.design.y).mean(axis=0)

    @property
    def score(self) -> float:
        return float(balanced_score(self.design, self.correct))

    @property
    def estimate(self) -> tuple[float, float, float]:
        return self.score, *score_interval(self.design, self.correct, self.inflation)

    def calibrated(self, use: Use, run: Run) -> tuple[Performance, float]:
        """The performance, and the slope that turns a panel's decision into honest log odds.

        Each probability that is judged takes its slope from the other subjects.
        """
        design, probabilities = self.design, np.empty_like(self.scores)
        for train, test in design.folds(_CALIBRATION_FOLDS, run.rng("panel calibration")):
            slope = _slope(self.scores[:, train], design.take(train)) if len(train) else 1
            probabilities[:, test] = softmax(slope * self.scores[:, test], axis=2)
        slope = _slope(self.scores, design)
        performance = Performance(
            design=design,
            classes=self.study.data.classes,
            samples=self.study.samples[self.rows],
            scores=slope * self.scores,
            probabilities=probabilities,
            inflation=self.inflation,
            use=use,
        )
        return performance, slope

    def covariates(self, run: Run) -> pd.DataFrame:
        tested, scores = self.study.take(self.rows), self.scores.mean(axis=0)
        two = scores.shape[1] == 2
        return covariate_value(tested, scores[:, 1] if two else log_softmax(scores, axis=1), run)


def within_memory(run: Run, study: Study) -> Run:
    """The same run on few enough threads that their prepared copies of a wide table fit."""
    return Run(run.seed, min(run.jobs, max(2, _BYTES_AT_ONCE // study.x.nbytes)), run.progress)


def batch_table(study: Study, splits: dict[int, Split], scores: list[np.ndarray]) -> pd.DataFrame:
    """A row per batch of `Design.batch_splits`, from the scores of its samples."""
    rows = [
        (study.batches[batch], len(split[1]), *HeldOut.gather(study, [split], [answer]).estimate)
        for (batch, split), answer in zip(splits.items(), scores, strict=True)
    ]
    return table(sorted(rows), **_BATCH_COLUMNS)


def _slope(scores: np.ndarray, design: Design) -> float:
    weights, size = comparison_weights(design), design.subjects_per_class.mean()
    return platt_slope(scores, design.y, weights, size, _SLOPES)
