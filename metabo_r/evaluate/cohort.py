"""A new cohort, lined up with the features and classes of training."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from metabo_r.core.errors import InputError, counted, listing
from metabo_r.core.text import match_ids
from metabo_r.data.dataset import Dataset
from metabo_r.evaluate.predictor import TrainingSamples
from metabo_r.io.classes import REST
from metabo_r.prepare.study import Study, code_study


def _numbers(data: Dataset) -> pd.DataFrame:
    """In a few rows a feature can look like an index or an age, and be taken for metadata."""
    return pd.concat([data.x, data.samples.select_dtypes("number").loc[data.x.index]], axis=1)


def has_features(data: Dataset, features: Sequence[str]) -> np.ndarray:
    return match_ids(features, list(_numbers(data))) >= 0


def in_training_columns(data: Dataset, features: Sequence[str]) -> np.ndarray:
    """The new values in the order of the training features, NaN for those that it lacks."""
    numbers = _numbers(data)
    places = match_ids(features, list(numbers))
    x = np.full((len(numbers), len(features)), np.nan)
    x[:, places >= 0] = numbers.iloc[:, places[places >= 0]].to_numpy(float, na_value=np.nan)
    return x


def labelled_cohort(data: Dataset, features: Sequence[str], classes: tuple[str, ...]) -> Study:
    """The cohort with its own design, and ``x`` in the training columns."""
    if data.y is None:
        raise InputError(
            "The new data has no class labels. Name their column with target=, or call predict."
        )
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
    study = code_study(replace(data, y=y, classes=classes))
    return replace(study, x=in_training_columns(data, features)[study.rows])


def check_independent(training: TrainingSamples, cohort: Study) -> None:
    if (seen := training.seen(cohort.x)).any():
        raise InputError(
            f"The test is not independent: {counted(int(seen.sum()), 'test sample')} also appear "
            f"in the training data ({listing(sorted(cohort.samples[seen]), 3)}). Leave them out "
            "of one or the other."
        )
