"""The one way from a result and new data to the values that its model is given."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from metabo_r.core.errors import InputError, counted, listing
from metabo_r.core.results import Result, text_column
from metabo_r.data.dataset import Dataset
from metabo_r.evaluate.matching import find_features, in_training_columns, numeric_columns
from metabo_r.evaluate.predictor import Predictor
from metabo_r.prepare.correction.cohort import correct_cohort
from metabo_r.workflows.prediction.new_data import Reading, as_data
from metabo_r.workflows.prediction.older import restored
from metabo_r.workflows.prediction.reasons import reasons_against


def predicting_part(result: Any) -> Result:
    part = result.predicting_part() if hasattr(result, "predicting_part") else result
    if not hasattr(part, "predictor"):
        raise InputError(
            "result must come from analyze, recommend_panel, select_panel, minimal_panel, "
            f"benchmark_models or recalibrate, got {type(part).__name__}."
        )
    return part


def with_predictor(whole: Any) -> tuple[Result, Predictor]:
    result: Any = predicting_part(whole)
    if result.predictor is None:
        raise InputError(f"This result cannot predict. {result.why_no_predictor()}")
    if result.predictor.range is None:
        return result, restored(result.predictor, result, whole)
    return result, result.predictor


@dataclass(frozen=True, kw_only=True, eq=False)
class NewSamples:
    """``x`` and ``as_given`` are in the training columns, after and before any correction."""

    result: Result
    predictor: Predictor
    data: Dataset
    x: np.ndarray
    as_given: list[np.ndarray]
    reasons: np.ndarray
    answered: np.ndarray
    notes: list[str]
    steps: list[str]

    def answers(self) -> pd.DataFrame:
        samples, rows = self.data.x.index.to_numpy(), np.flatnonzero(self.answered)
        scores = self.predictor.scores(self.x[rows if len(rows) else [0]])[: len(rows)]
        table = self.predictor.decision.answers(samples[rows], self.result.classes, scores)
        table = table.set_axis(rows).reindex(range(len(samples))).reset_index(drop=True)
        if self.result.classes:
            table["prediction"] = text_column(table["prediction"])
        return table.assign(sample=text_column(samples), reason=text_column(self.reasons))

    def refusals(self) -> list[str]:
        """A sentence on the samples that have a reason against them, if any has."""
        if not (doubted := self.reasons.astype(bool)).any():
            return []
        which = f"{doubted.sum():,} of {counted(len(doubted), 'sample')}"
        which += f" ({listing(self.data.x.index[doubted], 3)})"
        why = Counter(self.reasons[doubted]).most_common(1)[0][0]
        if self.answered.all():
            return [f"The predictions for {which} are extrapolated, and not to be trusted. {why}"]
        return [f"No prediction for {which}. {why} To predict anyway, give extrapolate=True."]


def new_samples(
    whole: Any,
    newdata: Any,
    *,
    target: str | bool | None,
    reading: Reading,
    extrapolate: bool,
    same_qc: bool,
) -> NewSamples:
    for name, value in {"extrapolate": extrapolate, "same_qc": same_qc}.items():
        if not isinstance(value, bool | np.bool_):
            raise InputError(f"{name} must be true or false, got {value!r}.")
    result, predictor = with_predictor(whole)
    data = as_data(newdata, target, reading, result, predictor)
    notes = [] if data is newdata else [note for note in data.notes if _on_samples(note)]
    places = find_features(data, predictor.features, predictor.identities, predictor.needed())
    _check_features(predictor, places)
    data, steps = _on_training_scale(data, predictor)
    x, numeric = in_training_columns(data, places), not result.classes
    as_given = [x]
    if data.correction is not None:
        as_read = data.correction.measured.reindex(data.x.index, columns=data.x.columns)
        as_given.append(in_training_columns(replace(data, x=as_read), places))
    reasons, odd = reasons_against(predictor, x, numeric)
    # QC injections in the wrong units or logs would be aligned too, and so hide the mistake.
    if predictor.correction is not None and (extrapolate or reasons.astype(bool).mean() < 0.5):
        names = pd.Series(numeric_columns(data).columns[places], predictor.features)[places >= 0]
        trained = predictor.correction.assign(feature=predictor.correction["feature"].map(names))
        data, sentence = correct_cohort(data, trained.dropna(subset="feature"), same_qc=same_qc)
        x, steps = in_training_columns(data, places), [*steps, sentence]
        reasons, odd = reasons_against(predictor, x, numeric)
    return NewSamples(
        result=result,
        predictor=predictor,
        data=data,
        x=x,
        as_given=as_given,
        reasons=reasons,
        answered=~reasons.astype(bool) | extrapolate,
        notes=[*notes, *steps, *odd],
        steps=steps,
    )


def _on_samples(note: str) -> bool:
    return "left out" in note.lower() or "in controls" in note


def _check_features(predictor: Predictor, places: np.ndarray) -> None:
    needed = predictor.needed()
    if len(lacking := needed[places[needed] < 0]):
        normalised = predictor.preparation.normalize in ("sum", "pqn")
        reason = " It normalises each sample, which takes the whole profile." if normalised else ""
        raise InputError(
            f"newdata lacks {counted(len(lacking), 'feature')} that the model needs: "
            f"{listing(predictor.features[column] for column in lacking)}.{reason} Check the "
            "names, or train again on the features that both data sets have."
        )


def _on_training_scale(data: Dataset, predictor: Predictor) -> tuple[Dataset, list[str]]:
    """Values that are declared to be logarithms, in the model's base or as its amounts."""
    given, wanted = data.log_base, predictor.preparation.log_base
    assert predictor.range is not None
    if not given or given == wanted or not (wanted or predictor.range.amounts.any()):
        return data, []

    def turned(values: pd.DataFrame) -> pd.DataFrame:
        return values * (np.log(given) / np.log(wanted)) if wanted else given**values

    to = f"base {wanted:.3g}" if wanted else "amounts"
    changed = replace(data, x=turned(data.x), controls=turned(data.controls), log_base=wanted)
    return changed, [f"The new values were turned from logarithms to base {given:.3g} into {to}."]
