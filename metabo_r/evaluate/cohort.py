"""A new cohort, lined up with the features and the outcome of training."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from metabo_r.core.errors import InputError, counted, listing
from metabo_r.core.text import match_ids
from metabo_r.data.dataset import Dataset
from metabo_r.evaluate.matching import (
    FeatureIdentities,
    find_features,
    in_training_columns,
    numeric_columns,
)
from metabo_r.evaluate.overlap import TrainingSamples
from metabo_r.io.classes import REST
from metabo_r.prepare.study import Study, code_study


def has_features(data: Dataset, features: Sequence[str]) -> np.ndarray:
    return match_ids(features, list(numeric_columns(data))) >= 0


def with_training_labels(data: Dataset, classes: tuple[str, ...]) -> Dataset:
    """The cohort with the model's own classes, of which there are none for a number."""
    if data.y is None:
        what = "class labels. Name their" if classes else "outcome. Name its"
        raise InputError(f"The new data has no {what} column with target=, or call predict.")
    if data.numeric == bool(classes):
        wanted, option = ("classes", "classes") if classes else ("a number", "numeric")
        raise InputError(
            f"The model predicts {wanted}, but the new data's outcome was not read as that. Read "
            f"it with outcome={option!r}."
        )
    if not classes:
        return data
    labels = list(data.y.unique())
    codes = match_ids(labels, classes)
    if classes[0] == REST and (codes == 1).any():
        codes = np.maximum(codes, 0)
    if (codes < 0).any():
        raise InputError(
            f"The model does not know the class {listing(np.array(labels)[codes < 0])}; its "
            f"classes are {listing(classes)}. Rename the labels, or pick with classes= on reading."
        )
    y = data.y.map({label: classes[code] for label, code in zip(labels, codes, strict=True)})
    return replace(data, y=y, classes=classes)


def labelled_cohort(
    data: Dataset,
    features: Sequence[str],
    classes: tuple[str, ...],
    identities: FeatureIdentities | None = None,
) -> Study:
    """The cohort with its own design, and ``x`` in the training columns."""
    study = code_study(with_training_labels(data, classes))
    x = in_training_columns(data, find_features(data, features, identities))
    return replace(study, x=x[study.rows])


def check_independent(training: TrainingSamples, cohort: Study) -> None:
    check_unseen([training], [cohort.x], cohort.samples)


def check_unseen(
    known: Iterable[TrainingSamples], versions: Sequence[np.ndarray], samples: np.ndarray
) -> None:
    """``versions`` are the new samples in the training columns, such as raw and corrected."""
    seen = np.any([own.seen(x) for own in known for x in versions], axis=0)
    if seen.any():
        raise InputError(
            f"The test is not independent: {counted(int(seen.sum()), 'test sample')} also appear "
            f"in the training data ({listing(sorted(samples[seen]), 3)}), to judge by their "
            "values. Leave them out of one or the other."
        )
