"""Signs that a model's answers on new samples should not be trusted."""

import numpy as np
import pandas as pd

from metabo_r.core.errors import counted, listing
from metabo_r.core.results import Result
from metabo_r.evaluate.predictor import Predictor
from metabo_r.models.portable import TreeModel
from metabo_r.workflows.panel.results import Panel

_FAR = 3.0  # training standard deviations between the typical new and training values
_FOLD = 5.0  # or the ratio of their spreads or levels
_ENOUGH_FOR_SPREAD = 15


def cautions(result: Result, predictor: Predictor, x: np.ndarray, samples: pd.Index) -> list[str]:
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


def seen_in_training(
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
