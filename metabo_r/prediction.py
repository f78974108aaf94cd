"""Apply a panel or the benchmark's champion to new samples, and score it on them."""

import os
import warnings
from dataclasses import asdict, dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from metabo_r.data.classes import REST
from metabo_r.data.conversion import as_dataset
from metabo_r.data.dataset import Dataset
from metabo_r.data.scoring import Interval
from metabo_r.data.study import Study, code_study
from metabo_r.data.text import match_ids
from metabo_r.errors import InputError, counted, listing
from metabo_r.learners.portable import Predictor, TreeModel
from metabo_r.panel.performance import Performance, Use, performance_findings, prediction_table
from metabo_r.panel.results import Panel
from metabo_r.readers.reading import read_dataset
from metabo_r.results import Result, with_interval

NewData: TypeAlias = Dataset | pd.DataFrame | pd.Series | str | os.PathLike[str]

_FAR = 3.0  # training standard deviations between the typical new and training values
_FOLD = 5.0  # or the ratio of their spreads or levels
_ENOUGH_FOR_SPREAD = 15
_THRESHOLD_LOSS = 0.15  # at a sound threshold, balanced accuracy trails the AUC by up to 0.09


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class ValidationResult(Result):
    """How a frozen model did on new samples. Intervals are 95%.

    Attributes
    ----------
    score, score_interval
        Balanced accuracy.
    metrics, by_class, roc, calibration
        As in `Panel`. For a two-class panel, ``metrics`` also has ``recall_at_threshold`` and
        ``specificity_at_threshold``, at the ``specificity_threshold`` that was fixed in training.
    predictions
        ``sample``, ``class``, ``prediction``, ``probability``.
    features
        The features that the model took from the new samples.
    """

    score: float
    score_interval: Interval
    metrics: pd.DataFrame
    by_class: pd.DataFrame
    roc: pd.DataFrame
    calibration: pd.DataFrame
    predictions: pd.DataFrame
    features: tuple[str, ...]

    def findings(self) -> list[str]:
        lines = [
            f"Validation on {counted(len(self.predictions), 'sample')}, {self.comparison()}: "
            f"balanced accuracy {with_interval(self.score, self.score_interval)}.",
            *performance_findings(self.metrics, self.settings),
        ]
        auc = self.metrics.set_index("metric").loc["auc"]
        if self.positive and auc["low"] > 0.5 and auc["value"] - self.score > _THRESHOLD_LOSS:
            lines.append(
                "The model ranks these samples better than it classifies them: its threshold does "
                "not carry over, as happens when levels shift between cohorts."
            )
        return lines


def predict(result: Result, newdata: NewData) -> pd.DataFrame:
    """Classify new samples with a panel or with the benchmark's champion.

    Features are matched by name, and prepared as they were in training. It warns where the new
    values are on another scale, or where samples are left out.

    Parameters
    ----------
    result
        Of `select_panel`, `minimal_panel` or `benchmark_models`; or of `analyze`, for its panel.
    newdata
        A `Dataset` with or without labels, a DataFrame, one sample as a Series, or a file.

    Returns
    -------
    DataFrame
        ``sample``, ``prediction`` and ``probability``: that of the positive class or, with more
        than two classes, of the one predicted. It takes the classes as equally common.
    """
    result, predictor = _with_predictor(result)
    data, left_out = _as_data(newdata, False, predictor)
    x = _training_columns(predictor, data)
    for note in (*left_out, *_cautions(result, predictor, x, data.x.index)):
        warnings.warn(note, stacklevel=2)
    probabilities = predictor.probabilities(x)
    samples = data.x.index.to_numpy()
    return prediction_table(samples, result.classes, probabilities.argmax(axis=1), probabilities)


def validate_panel(
    result: Result,
    newdata: NewData,
    *,
    target: str | None = None,
    specificity: float | None = None,
    prevalence: float | None = None,
) -> ValidationResult:
    """Score a panel, or the benchmark's champion, on labelled samples that it has not seen.

    Nothing is refitted. Subjects and batches of a `Dataset` count as they do in every score.

    Parameters
    ----------
    result, newdata
        As in `predict`. Labels are matched to the result's classes by their text.
    target
        The column of labels, where ``newdata`` is a DataFrame or a file.
    specificity, prevalence
        As in `select_panel`. None keeps what the result used.

    Returns
    -------
    ValidationResult
        ``score``, ``score_interval``, ``metrics``, ``by_class``, ``roc``, ``calibration``,
        ``predictions`` and ``features``.
    """
    result, predictor = _with_predictor(result)
    use = Use.checked(
        result.settings.get("specificity", 0.9) if specificity is None else specificity,
        result.settings.get("prevalence") if prevalence is None else prevalence,
        len(result.classes),
    )
    data, left_out = _as_data(newdata, target, predictor)
    x = _training_columns(predictor, data)
    study = _labelled_study(data, result.classes)
    design = study.design.take(np.argsort(study.rows))
    probabilities = predictor.probabilities(x)[None]
    performance = Performance(
        design=design,
        classes=result.classes,
        samples=data.x.index.to_numpy(),
        scores=np.log(np.maximum(probabilities, np.finfo(float).tiny)),
        probabilities=probabilities,
        inflation=1,
        use=use,
    )
    tables = performance.tables(getattr(result, "specificity_threshold", None))
    tables["predictions"] = tables["predictions"].drop(columns="round")
    return ValidationResult(
        classes=result.classes,
        positive=result.positive,
        settings=asdict(use),
        seed=None,
        notes=(
            *_seen_in_training(result, predictor, x, data.x.index),
            *_cautions(result, predictor, x, data.x.index),
            *left_out,
            *study.notes,
        ),
        score=performance.score,
        score_interval=performance.interval,
        features=tuple(predictor.features[column] for column in predictor.needed()),
        **tables,
    )


def _with_predictor(result: Any) -> tuple[Result, Predictor]:
    if hasattr(result, "predicting_part"):  # an analysis
        result = result.predicting_part()
    if not hasattr(result, "predictor"):
        raise InputError(
            "result must come from select_panel, minimal_panel or benchmark_models, got "
            f"{type(result).__name__}."
        )
    if result.predictor is None:
        raise InputError(f"This result cannot predict. {result.why_no_predictor()}")
    return result, result.predictor


def _as_data(newdata: Any, target: Any, predictor: Predictor) -> tuple[Dataset, list[str]]:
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


def _training_columns(predictor: Predictor, data: Dataset) -> np.ndarray:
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


def _labelled_study(data: Dataset, classes: tuple[str, ...]) -> Study:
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


def _cautions(result: Result, predictor: Predictor, x: np.ndarray, samples: pd.Index) -> list[str]:
    used = predictor.model.used()
    columns = predictor.preparation.kept[used]
    names, missing = np.array(predictor.features)[columns], np.isnan(x[:, columns])
    notes = []
    if (absent := missing.all(axis=0)).any():
        notes.append(
            f"No new sample has a value for {listing(names[absent])}, so it was filled in as in "
            "training."
        )
    elif len(used) > 1 and (empty := missing.all(axis=1)).any():
        notes.append(
            f"Every feature of the model was missing and filled in for {listing(samples[empty])}."
        )
    off = _off_scale(result, predictor, x, used[~absent])
    # In a few samples, one extreme feature may be real.
    if off.any() and off.mean() > (0.3 if len(x) >= _ENOUGH_FOR_SPREAD else 0.5):
        notes.append(
            f"The new values are on a different scale from the training data in {off.sum():,} of "
            f"{counted(len(off), 'feature')} ({listing(names[~absent][off], 4)}), so these "
            "predictions are not to be trusted. Check units, normalisation and logs."
        )
    return notes


def _off_scale(
    result: Result, predictor: Predictor, x: np.ndarray, positions: np.ndarray
) -> np.ndarray:
    """Per position in the preparation: are the measured values unlike those of training?"""
    model, prepared = predictor.model, predictor.preparation.restricted(positions)
    values = np.where(np.isnan(x[:, prepared.kept]), np.nan, prepared.scaled(x))
    values = values * prepared.spread + prepared.center  # logged where training was
    typical = np.nanmedian(values, axis=0)
    power = {"standard": 1, "pareto": 2}.get(result.settings["preparation"]["scale"])
    if power and prepared.center.any():
        deviation = prepared.spread**power
        # A few samples may all be cases, far from the training mean.
        off = np.abs(typical - prepared.center) > deviation * (_FAR + 2 / len(x))
        if len(x) >= _ENOUGH_FOR_SPREAD:
            ratio = np.nanstd(values, axis=0) / deviation
            off |= (ratio > _FOLD) | (ratio < 1 / _FOLD**2)
        return off
    # Without the training spread, intensities can still be compared by their level.
    level = prepared.center
    if isinstance(model, TreeModel) and not level.any():
        level = np.array([np.median(model.threshold[model.feature == j]) for j in positions])
    comparable = (prepared.fill > 0) & (level > 0)
    ratio = np.where(prepared.logged, np.exp2(np.clip(typical - level, -99, 99)), 1)
    ratio = np.divide(typical, level, out=ratio, where=comparable & ~prepared.logged)
    return (ratio > 2 * _FOLD) | (ratio < 1 / (2 * _FOLD))


def _seen_in_training(
    result: Result, predictor: Predictor, x: np.ndarray, samples: pd.Index
) -> list[str]:
    if not isinstance(result, Panel):
        return []
    trained = result.values.pivot(index="sample", columns="feature", values="value")
    known = trained.reindex(samples)[list(result.panel)].to_numpy()
    seen = np.isclose(known, predictor.preparation.scaled(x), rtol=0, atol=1e-9).all(axis=1)
    if not seen.any():
        return []
    return [
        f"{seen.sum():,} of these samples were in the data that gave the panel "
        f"({listing(samples[seen], 3)}). This is no independent validation, and is optimistic."
    ]
