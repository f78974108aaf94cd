"""New samples, read and lined up with the features and classes that a model knows."""

import os
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from metabo_r.core.errors import InputError, counted, listing
from metabo_r.core.text import match_ids
from metabo_r.data.dataset import Dataset
from metabo_r.io.classes import REST
from metabo_r.io.conversion import as_dataset
from metabo_r.io.reading import read_dataset
from metabo_r.models.portable import Predictor
from metabo_r.prepare.study import Study, code_study

NewData: TypeAlias = Dataset | pd.DataFrame | pd.Series | str | os.PathLike[str]


def as_data(newdata: Any, target: Any, predictor: Predictor) -> tuple[Dataset, list[str]]:
    """The data set, and what making it said about samples that it does not hold."""
    if isinstance(newdata, Dataset):
        return (as_dataset(newdata, target) if target else newdata), []
    if isinstance(newdata, pd.Series):
        newdata = newdata.to_frame(newdata.name or "S1").T.infer_objects()
    if isinstance(newdata, pd.DataFrame):
        data = as_dataset(newdata, target or None)
    elif isinstance(newdata, str | os.PathLike):
        data = _read(newdata, target, predictor)
    else:
        raise InputError(
            "newdata must be a Dataset, a DataFrame, a Series or a path, since features are "
            f"matched by name, got {type(newdata).__name__}."
        )
    return data, [note for note in data.notes if "left out" in note or "in controls" in note]


def _read(path: str | os.PathLike[str], target: Any, predictor: Predictor) -> Dataset:
    """The model's features tell which way round a table is, where the table does not."""
    readings, failures = [], []
    for orientation in (None, "samples_in_rows", "samples_in_columns"):
        try:
            readings.append(read_dataset(path, target=target, orientation=orientation))
        except InputError as error:
            failures.append(error)
        else:
            if not len(_lacking(predictor, readings[-1])):
                return readings[-1]
    closest = min(readings, key=lambda data: len(_lacking(predictor, data)), default=None)
    if closest is None or (
        failures and len(_lacking(predictor, closest)) == len(predictor.needed())
    ):
        raise failures[0]
    return closest


def _numbers(data: Dataset) -> pd.DataFrame:
    """In a few rows a feature can look like an index or an age, and be taken for metadata."""
    return pd.concat([data.x, data.samples.select_dtypes("number").loc[data.x.index]], axis=1)


def _lacking(predictor: Predictor, data: Dataset) -> np.ndarray:
    needed = predictor.needed()
    return needed[match_ids(predictor.features, list(_numbers(data)))[needed] < 0]


def training_columns(predictor: Predictor, data: Dataset) -> np.ndarray:
    """The new values in the order of the training features, NaN where they are not needed."""
    if len(lacking := _lacking(predictor, data)):
        normalised = predictor.preparation.normalize != "none"
        reason = " It normalises each sample, which takes the whole profile." if normalised else ""
        raise InputError(
            f"newdata lacks {counted(len(lacking), 'feature')} that the model needs: "
            f"{listing(predictor.features[column] for column in lacking)}.{reason} Check the "
            "names, or train again on the features that both data sets have."
        )
    numbers, needed = _numbers(data), predictor.needed()
    places = match_ids(predictor.features, list(numbers))[needed]
    x = np.full((len(numbers), len(predictor.features)), np.nan)
    x[:, needed] = numbers.iloc[:, places].to_numpy(dtype=float, na_value=np.nan)
    return x


def labelled_study(data: Dataset, classes: tuple[str, ...]) -> Study:
    if data.y is None:
        raise InputError(
            "newdata has no class labels. Name their column with target=, or call predict."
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
    if len(set(codes)) < 2:
        raise InputError(
            f"Validation needs two classes, but every new sample is {listing(labels)}. Call "
            "predict to see how they are classified."
        )
    y = data.y.map({label: classes[code] for label, code in zip(labels, codes, strict=True)})
    study = code_study(replace(data, y=y, classes=classes))
    if not study.design.score_weights().any():
        raise InputError(
            "Class and batch cannot be separated in newdata: no batch holds two classes, so any "
            "success could come from the batch. Measure the classes in shared batches."
        )
    return study
