"""New samples, read so that they have the features that a model knows."""

import inspect
import os
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from metabo_r.core.errors import InputError, listing
from metabo_r.core.results import Result
from metabo_r.core.text import find_name, match_ids
from metabo_r.data.dataset import Dataset
from metabo_r.evaluate.cohort import has_features
from metabo_r.evaluate.predictor import Predictor
from metabo_r.io.conversion import as_dataset
from metabo_r.io.hints import IN_COLUMNS, IN_ROWS
from metabo_r.io.question import Question
from metabo_r.io.reading import read_dataset

NewData: TypeAlias = Dataset | pd.DataFrame | pd.Series | str | os.PathLike[str]
Reading: TypeAlias = Mapping[str, Any] | None

_SETTLED_BY_THE_MODEL = ("measurements", "assay", "target")


def as_data(
    newdata: Any, target: str | bool | None, reading: Reading, result: Result, predictor: Predictor
) -> Dataset:
    """``target`` is False where the outcome is not wanted."""
    if isinstance(newdata, pd.Series):
        newdata = newdata.to_frame(newdata.name or "S1").T.infer_objects()
    is_file = isinstance(newdata, str | os.PathLike)
    if not (is_file or isinstance(newdata, Dataset | pd.DataFrame)):
        raise InputError(
            "newdata must be a Dataset, a DataFrame, a Series or a path, since features are "
            f"matched by name, got {type(newdata).__name__}."
        )
    reader: Callable[..., Dataset] = read_dataset if is_file else as_dataset
    options = _checked(reading, reader)
    if named := target or (options.get("target") if target is None else None):
        options.setdefault("outcome", "numeric" if result.outcome else "classes")
    options.pop("target", None)
    options |= {"target": named or target} if is_file else {"y": named or None}
    search = _Search(partial(reader, newdata), result, predictor)
    if isinstance(newdata, Dataset):
        data = as_dataset(newdata, **options) if named or reading else newdata
    elif is_file and result.outcome and target is None and not named:
        data = search.read(options | {"target": False}, turning=True)
    else:
        data = search.read(options, turning=is_file)
    if result.outcome and target is None and data.y is None:
        column = find_name(result.outcome, [*data.samples.columns, *data.x.columns])
        data = as_dataset(data, column, outcome="numeric") if column else data
    return data


def _checked(reading: Reading, reader: Callable[..., Dataset]) -> dict[str, Any]:
    known = {"target", *list(inspect.signature(reader).parameters)[1:]} - {"y"}
    if not isinstance(reading, Mapping | None):
        raise InputError(f"reading must name options of {reader.__name__}, got {reading!r}.")
    if unknown := [name for name in reading or () if name not in known]:
        raise InputError(f"reading has no option {listing(unknown)}; see {reader.__name__}.")
    return dict(reading or {})


class _Search:
    """Tries the readings that a source allows, and keeps the one that fits the model."""

    def __init__(self, reader: Callable[..., Dataset], result: Result, predictor: Predictor):
        self.reader, self.classes = reader, result.classes
        self.needed = [predictor.features[column] for column in predictor.needed()]

    def read(self, options: dict[str, Any], *, turning: bool) -> Dataset:
        """With ``turning``, a small table may also lie the other way round than it seems to."""
        ways = [{}, *({"orientation": way} for way in (IN_ROWS, IN_COLUMNS) if turning)]
        readings, failures = [], []
        for way in ways[: 1 if options.get("orientation") else None]:
            try:
                readings.append(self._settled(options | way))
            except InputError as error:
                failures.append(error)
            else:
                if not self._lacking(readings[-1]):
                    return readings[-1]
        closest = min(readings, key=self._lacking, default=None)
        if closest is None or (failures and self._lacking(closest) == len(self.needed)):
            # The way round was tried for the user, so what failed after that is the cause.
            real = (e for e in failures if getattr(e, "argument", "") not in ("", "orientation"))
            raise next(real, failures[0])
        return closest

    def _settled(self, options: dict[str, Any]) -> Dataset:
        try:
            return self.reader(**options)
        except Question as question:
            name = question.argument
            if name not in _SETTLED_BY_THE_MODEL or options.get(name) is not None:
                raise
            fitting = [
                data
                for choice in question.choices
                if (data := self._fitting(options | {name: choice}, name == "target")) is not None
            ]
            # Columns that the model does not use may be either; rows may not.
            alike = name == "measurements" and all(
                data.x.index.equals(fitting[0].x.index) for data in fitting
            )
            if not fitting or (len(fitting) > 1 and not alike):
                raise
            return max(fitting, key=lambda data: np.sum(match_ids(self.needed, list(data.x)) >= 0))

    def _fitting(self, options: dict[str, Any], by_labels: bool) -> Dataset | None:
        try:
            data = self._settled(options)
        except Question:
            raise
        except InputError:
            return None
        if by_labels and not (data.classes and (match_ids(data.classes, self.classes) >= 0).all()):
            return None
        return None if self._lacking(data) else data

    def _lacking(self, data: Dataset) -> int:
        return int(np.sum(~has_features(data, self.needed)))
