"""What a model gains over the best single feature, over several rounds of folds."""

from dataclasses import dataclass, replace

import numpy as np

from metabo_r.core.ranking import column_ranks
from metabo_r.core.runtime import Run
from metabo_r.evaluate.best_model import blend_answers
from metabo_r.evaluate.cross_fit import Predictions, cross_fit
from metabo_r.evaluate.gain import gain_of
from metabo_r.evaluate.tuning import Tuned
from metabo_r.prepare.preparation import FittedPreparation
from metabo_r.prepare.study import Study

_MOST_ROUNDS, _SUBJECTS_IN_ALL = 4, 400  # large studies are steady in one round


@dataclass(frozen=True, eq=False)
class BestFeature:
    """A straight line on the ranks of the feature that correlates most with class."""

    preparation: FittedPreparation
    values: np.ndarray  # of training, rising
    fitted: np.ndarray  # for each of them

    @classmethod
    def fit(cls, training: Study, _: int) -> "BestFeature":
        prepared, design = training.prepare(scaled=False), training.design
        x, weights = prepared.filled(training.x), design.comparison_weights()
        target = design.y
        ranks = column_ranks(x)
        ranks -= weights @ ranks
        covariance, variance = (weights * target) @ ranks, np.maximum(weights @ ranks**2, 1e-12)
        best = np.argmax(covariance**2 / variance, keepdims=True)
        values, first = np.unique(x[:, best[0]], return_index=True)
        fitted = ranks[first, best[0]] * covariance[best] / variance[best]
        return cls(prepared.restricted(best), values, fitted)

    def scores(self, x: np.ndarray) -> np.ndarray:
        return np.interp(self.preparation.filled(x), self.values, self.fitted)


def gain_over_one_feature(
    best: Predictions, single: Predictions, run: Run
) -> tuple[float, float, int]:
    """The gain, its standard error on fresh samples, and the number of rounds."""
    if best.design.outcome.numeric:  # an R² has no threshold to make it jump
        return *gain_of(best, single), 1
    study, folds = best.study, len(best.splits)
    rounds = int(
        np.clip(_SUBJECTS_IN_ALL // study.design.subjects_per_class.sum(), 1, _MOST_ROUNDS)
    )
    if any(isinstance(fit, Tuned) for fit in best.fits):  # tuning again would take too long
        rounds = 1
    further = [
        split
        for number in range(1, rounds)
        for split in study.design.folds(folds, run.rng("further folds", number))
    ]
    answers = blend_answers(study, further, run, "Repeating the folds").answers
    model = replace(best, splits=[*best.splits, *further], answers=[*best.answers, *answers])
    single = cross_fit(BestFeature.fit, study, model.splits, run, "Repeating single features")
    return *gain_of(model, single), rounds
