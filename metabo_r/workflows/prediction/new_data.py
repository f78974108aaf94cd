"""New samples, read so that they have the features that a model knows."""

import os
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from metabo_r.core.errors import InputError, counted, listing
from metabo_r.data.dataset import Dataset
from metabo_r.evaluate.cohort import has_features
from metabo_r.evaluate.predictor import Predictor
from metabo_r.io.conversion import as_dataset
from metabo_r.io.reading import read_dataset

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


def _lacking(predictor: Predictor, data: Dataset) -> np.ndarray:
    needed = predictor.needed()
    return needed[~has_features(data, predictor.features)[needed]]


def check_features(predictor: Predictor, data: Dataset) -> None:
    if len(lacking := _lacking(predictor, data)):
        normalised = predictor.preparation.normalize in ("sum", "pqn")
        reason = " It normalises each sample, which takes the whole profile." if normalised else ""
        raise InputError(
            f"newdata lacks {counted(len(lacking), 'feature')} that the model needs: "
            f"{listing(predictor.features[column] for column in lacking)}.{reason} Check the "
            "names, or train again on the features that both data sets have."
        )
