"""Forests scored on samples that they never saw: test sets, batches and the margin curve."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from metabo_r.core.errors import InputError, counted, listing
from metabo_r.core.results import table
from metabo_r.core.runtime import Run
from metabo_r.core.text import as_text
from metabo_r.data.dataset import Dataset
from metabo_r.data.resampling import Design, Split
from metabo_r.models.breiman import ForestGrower, Forests, judge
from metabo_r.prepare.preparation import FittedPreparation
from metabo_r.prepare.study import Study, code_study, open_study
from metabo_r.workflows.forest.null import Null

CURVE_P_VALUES = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0)
_CURVE_FOLDS = 5


@dataclass(frozen=True, eq=False)
class TestSet:
    x: np.ndarray  # in the columns of the training study
    design: Design


def set_aside(study: Study, test: Dataset | str | None) -> tuple[Study, TestSet | None]:
    """The study to train on and the samples to test on, which have nothing in common."""
    if test is None:
        return study, None
    study, tested = _other_data(study, test) if isinstance(test, Dataset) else _batch(study, test)
    training_rows = {row.tobytes() for row in study.x}
    if repeated := sum(row.tobytes() in training_rows for row in tested.x):
        raise InputError(
            f"The test is not independent: {counted(repeated, 'test sample')} also appear in the "
            "training data. Leave them out of one or the other."
        )
    return study, tested


def _batch(study: Study, name: object) -> tuple[Study, TestSet]:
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
    training = open_study(data.take(left), protocol=study.protocol, preparation=study.preparation)
    note = f"Batch {name!r} is the test set; its subjects took no part in training."
    test = whole.take(np.flatnonzero(tested[whole.rows]))
    return replace(training, notes=(*training.notes, note)), TestSet(test.x, test.design)


def _other_data(study: Study, test: Dataset) -> tuple[Study, TestSet]:
    data = study.data
    if test.y is None:
        raise InputError("The test data has no class labels. Name their column with target=.")
    if unknown := sorted(set(test.y) - set(data.classes)):
        raise InputError(
            f"The test data has class {listing(unknown)}, but the forest knows only "
            f"{listing(data.classes)}. Read the test data with classes=."
        )
    shared = data.x.columns.isin(test.x.columns)
    if not shared.any():
        raise InputError("The test data has none of the training features. Their names must match.")
    if not shared.all():
        note = (
            f"The forest uses the {shared.sum():,} features that the test data also has; it lacks "
            f"{listing(data.x.columns[~shared], 4)}."
        )
        data = data.take(features=shared)
        study = open_study(data, protocol=study.protocol, preparation=study.preparation)
        study = replace(study, notes=(*study.notes, note))
    tested = code_study(replace(test, x=test.x[data.x.columns], classes=data.classes))
    return study, TestSet(tested.x, tested.design)


def judge_test(study: Study, shares: np.ndarray, design: Design) -> tuple[float, float]:
    """Accuracy and margin of test votes: balanced, except under the published protocol."""
    weights = np.ones(len(design.y)) if study.published else design.answer_weights()
    accuracy, margin = judge(shares, design.y, weights)
    return float(accuracy), float(margin)


def _forest_on(
    study: Study, split: Split, preparation: FittedPreparation, trees: int, run: Run, purpose: str
) -> Forests:
    train, test = split
    x, design = preparation.filled(study.x), study.design.take(train)
    grower = ForestGrower(x[train], design, trees=trees, balanced=not study.published, test=x[test])
    return grower.grow(run, purpose)


def left_out_batches(study: Study, trees: int, run: Run) -> pd.DataFrame:
    def scores(item: tuple[int, Split]) -> tuple[str, int, float, float]:
        batch, (train, test) = item
        forest = _forest_on(
            study, (train, test), study.prepare(train), trees, run, f"batch {batch}"
        )
        judged = judge_test(study, forest.shares[0, len(train) :], study.design.take(test))
        return study.batches[batch], len(test), *judged

    rows = run.map(scores, list(study.design.batch_splits().items()), "Leaving out batches")
    return table(rows, batch=str, samples=int, accuracy=float, margin=float)


def nested_curve(study: Study, null: Null, trees: int, run: Run) -> pd.DataFrame:
    """The cross-validated margin as features are admitted, by importances from training alone.

    The shuffled forests turn each fold's importances into p-values, pooled across features.
    """
    design = study.design
    folds = design.folds(_CURVE_FOLDS, run.rng("curve folds"))
    limits = [null.importance_limit(p_value) for p_value in CURVE_P_VALUES]
    # With no feature admitted, every class gets the same share.
    shares = np.full((len(limits), len(design.y), design.n_classes), 1 / design.n_classes)

    def fill_fold(number: int) -> list[int]:
        train, test = split = folds[number]
        preparation, purpose = study.prepare(train), f"curve {number}"
        importance = _forest_on(study, split, preparation, trees, run, purpose).importance[0]
        for step, limit in enumerate(limits):
            if (importance > limit).any():
                admitted = preparation.restricted(importance > limit)
                forest = _forest_on(study, split, admitted, trees, run, f"{purpose} {step}")
                shares[step, test] = forest.shares[0, len(train) :]
        return [np.sum(importance > limit) for limit in limits]

    sizes = np.mean(run.map(fill_fold, range(len(folds)), "Margin curve"), axis=0)
    return _curve(sizes, *judge(shares, design.y, design.score_weights()))


def published_curve(study: Study, p_values: np.ndarray, trees: int, run: Run) -> pd.DataFrame:
    """The paper's curve: out-of-bag margins on features picked from the same samples."""
    preparation, rows = study.blind_preparation, np.arange(len(study.x))

    def step(limit: float) -> tuple[float, float, float]:
        admitted = p_values <= limit
        if not admitted.any():
            return 0, np.nan, np.nan
        forest = _forest_on(
            study, (rows, rows[:0]), preparation.restricted(admitted), trees, run, f"curve {limit}"
        )
        return int(admitted.sum()), forest.accuracy[0], forest.margin[0]

    return _curve(*np.transpose(run.map(step, CURVE_P_VALUES, "Margin curve")))


def _curve(sizes: np.ndarray, accuracy: np.ndarray, margin: np.ndarray) -> pd.DataFrame:
    columns = {"p_value": CURVE_P_VALUES, "features": sizes, "accuracy": accuracy, "margin": margin}
    return pd.DataFrame(columns, dtype=float)
