"""Forests scored on samples that they never saw: test sets, batches and the margin curve."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from metabo_r.core.errors import InputError, listing
from metabo_r.core.runtime import Run
from metabo_r.core.text import as_text
from metabo_r.data.dataset import Dataset
from metabo_r.data.resampling import Split
from metabo_r.evaluate.batches import batch_table
from metabo_r.evaluate.cohort import check_independent, has_features, labelled_cohort
from metabo_r.evaluate.cross_fit import Predictions, Variants, cross_fit, cross_fit_each
from metabo_r.evaluate.matching import FeatureIdentities
from metabo_r.evaluate.predictor import TrainingSamples
from metabo_r.models.breiman import ForestGrower, as_precise, judge
from metabo_r.prepare.preparation import FittedPreparation
from metabo_r.prepare.study import Study, code_study
from metabo_r.stats.review import open_reviewed
from metabo_r.workflows.forest.null import tally

CURVE_P_VALUES = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0)
_CURVE_FOLDS = 5
_CURVE_SHUFFLES = 15  # in each fold, to turn its importances into p-values pooled over features


@dataclass(frozen=True, eq=False)
class PlannedForest:
    """A forest keeps no trees, so it is grown when it is given the rows to vote on."""

    training: Study
    preparation: FittedPreparation
    trees: int
    run: Run
    purpose: str

    def grower(self, x: np.ndarray | None = None) -> ForestGrower:
        return ForestGrower(
            self.preparation.filled(self.training.x),
            self.training.design,
            trees=self.trees,
            balanced=self.training.protocol.balanced,
            test=None if x is None else self.preparation.filled(x),
        )

    def scores(self, x: np.ndarray) -> np.ndarray:
        design = self.training.design
        if not len(self.preparation.kept):  # with no feature, the mean, or even shares
            return np.tile(
                np.round(design.answer_weights() @ design.outcome.targets(design.y), 12),
                (len(x), 1),
            )
        return self.grower(x).grow(self.run, self.purpose).shares[0, len(self.training.x) :]


def set_aside(study: Study, test: Dataset | str | None) -> tuple[Study, Study | None]:
    """The study to train on and the samples to test on, which have nothing in common."""
    if test is None:
        return study, None
    study, tested = _other_data(study, test) if isinstance(test, Dataset) else _batch(study, test)
    check_independent(TrainingSamples.of(study, study.blind_preparation.kept), tested)
    return study, tested


def _part(study: Study, data: Dataset, note: str) -> Study:
    part = open_reviewed(data, protocol=study.protocol.name, preparation=study.preparation)
    return replace(part, notes=(*part.notes, note))


def _batch(study: Study, name: object) -> tuple[Study, Study]:
    data = study.data
    if data.batch is None:
        raise InputError(
            f"test must be a Dataset, or a batch of data read with batch=, got {name!r}."
        )
    name = as_text(name)
    tested = data.batch.to_numpy() == name
    if not tested.any():
        raise InputError(
            f"There is no batch {name!r}; the batches are {listing(data.batch.unique())}."
        )
    whole = code_study(data)
    linked = np.isin(whole.design.subject, whole.design.subject[tested[whole.rows]])
    left = np.ones(len(tested), dtype=bool)
    left[whole.rows[linked]] = False
    if not left.any():
        raise InputError(
            f"Every subject was measured in batch {name!r}, so none is left to train on."
        )
    note = f"Batch {name!r} is the test set; its subjects took no part in training."
    training = _part(study, data.take(left), note)
    cohort = whole.take(np.flatnonzero(tested[whole.rows]))
    return training, replace(cohort, x=cohort.x[:, cohort.columns_of(training.features)])


def _other_data(study: Study, test: Dataset) -> tuple[Study, Study]:
    data = study.data
    shared = has_features(test, list(data.x.columns))
    if not shared.any():
        raise InputError("The test data has none of the training features. Their names must match.")
    if not shared.all():
        note = (
            f"The forest uses the {shared.sum():,} features that the test data also has; it lacks "
            f"{listing(data.x.columns[~shared], 4)}."
        )
        study = _part(study, data.take(features=shared), note)
    return study, labelled_cohort(
        test, study.feature_names, data.classes, FeatureIdentities.of(data, study.feature_names)
    )


def judge_votes(votes: Predictions, balanced: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """The accuracy and margin of each variant."""
    if votes.design.outcome.numeric:
        return votes.variant_scores, votes.variant_scores
    weights = votes.weights if balanced else np.ones(len(votes.rows))
    return judge(votes.scores[..., 0, :, :], votes.design.y, weights)


def left_out_batches(study: Study, trees: int, run: Run) -> pd.DataFrame:
    def predict(splits: list[Split]) -> list[Predictions]:
        def procedure(training: Study, number: int) -> PlannedForest:
            purpose = f"batch {study.design.batch[splits[number][1][0]]}"
            return PlannedForest(training, training.prepare(), trees, run, purpose)

        return [cross_fit(procedure, study, splits, run, "Leaving out batches")]

    return batch_table(study, predict, judge_votes, "accuracy", "margin")


def nested_curve(study: Study, trees: int, run: Run) -> pd.DataFrame:
    """The cross-validated margin as features are admitted, by p-values from training alone."""
    trees = as_precise(trees, len(study.x))
    sizes = np.zeros((_CURVE_FOLDS, len(CURVE_P_VALUES)))

    def procedure(training: Study, number: int) -> Variants:
        whole = PlannedForest(training, training.prepare(), trees, run, f"curve {number}")
        with whole.grower().grow_with_shuffles(_CURVE_SHUFFLES, run, "", whole.purpose) as chunks:
            real, null = tally(chunks, training.protocol)
        admitted = [real.importance[0] > null.importance_limit(p) for p in CURVE_P_VALUES]
        sizes[number] = np.sum(admitted, axis=1)
        return Variants(
            [
                replace(
                    whole, preparation=whole.preparation.restricted(own), purpose=f"{number} {k}"
                )
                for k, own in enumerate(admitted)
            ]
        )

    folds = study.design.folds(_CURVE_FOLDS, run.rng("curve folds"))
    [votes] = cross_fit_each([procedure], study, folds, run, "Margin curve", keep=lambda _: None)
    return _curve(sizes[: len(folds)].mean(axis=0), *judge_votes(votes))


def published_curve(study: Study, p_values: np.ndarray, trees: int, run: Run) -> pd.DataFrame:
    """The paper's curve: out-of-bag margins on features picked from the same samples."""

    def step(limit: float) -> tuple[float, float, float]:
        admitted = p_values <= limit
        if not admitted.any():
            return 0, np.nan, np.nan
        planned = PlannedForest(study, study.blind_preparation.restricted(admitted), trees, run, "")
        forest = planned.grower().grow(run, f"curve {limit}")
        return int(admitted.sum()), forest.accuracy[0], forest.margin[0]

    return _curve(*np.transpose(run.map(step, CURVE_P_VALUES, "Margin curve")))


def _curve(sizes: np.ndarray, accuracy: np.ndarray, margin: np.ndarray) -> pd.DataFrame:
    columns = {"p_value": CURVE_P_VALUES, "features": sizes, "accuracy": accuracy, "margin": margin}
    return pd.DataFrame(columns, dtype=float)
