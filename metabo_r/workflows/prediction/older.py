"""Results of format 1 remember no training samples, but their other fields tell much of them."""

from dataclasses import replace
from typing import Any

import numpy as np

from metabo_r.evaluate.overlap import TrainingSamples, remembered
from metabo_r.evaluate.predictor import Predictor
from metabo_r.evaluate.ranges import TrainingRange
from metabo_r.models.portable import KernelModel, TreeModel
from metabo_r.prepare.preparation import on_measured_scale

_NORMAL_QUANTILES = np.array([-3, -0.67, 0, 0.67, 3])[:, None]
_USUAL_DEVIATION = 1.5  # of log2 intensities


def restored(predictor: Predictor, result: Any, whole: Any) -> Predictor:
    """With a ``range``, and with ``training`` where values are left. ``whole`` holds ``result``."""
    prepared, used = predictor.preparation, predictor.model.used()
    if (data := getattr(whole, "data", None)) is not None:
        x = data.x.reindex(columns=list(predictor.features)).to_numpy(float)
        columns = remembered(x, predictor.leading())
        training = TrainingSamples(columns=columns, values=(x[:, columns],))
        return replace(predictor, training=training, range=predictor.range_of(x))
    if (scaled := _prepared_samples(predictor, result)) is None:
        return replace(predictor, range=_guessed_range(predictor, result))
    values = scaled * prepared.spread + prepared.center
    np.exp2(values, where=prepared.logged, out=values)
    measured = bool(prepared.logged.any()) or on_measured_scale(values)
    leading = remembered(values, used)
    return replace(
        predictor,
        training=TrainingSamples(columns=prepared.kept[leading], values=(values[:, leading],)),
        range=TrainingRange.of(values[:, used], measured, None),
    )


def _prepared_samples(predictor: Predictor, result: Any) -> np.ndarray | None:
    if isinstance(predictor.model, KernelModel):
        return predictor.model.support
    if not hasattr(result, "values"):
        return None
    names = [predictor.features[column] for column in predictor.preparation.kept]
    return result.values.pivot(index="sample", columns="feature", values="value")[names].to_numpy()


def _guessed_range(predictor: Predictor, result: Any) -> TrainingRange:
    """From the centre and spread where the model scales, and else from its thresholds or fills."""
    model, used = predictor.model, predictor.model.used()
    own = predictor.preparation.restricted(used)
    power = {"standard": 1, "pareto": 2}.get(result.settings["preparation"]["scale"])
    center, amounts = own.center, own.logged
    deviation = np.where(amounts, _USUAL_DEVIATION, np.nan)
    if isinstance(model, TreeModel) or not center.any():
        level = 10 * own.fill
        if isinstance(model, TreeModel):
            level = np.array([np.median(model.threshold[model.feature == j]) for j in used])
        amounts = (own.fill > 0) & (level > 0)
        center = np.log2(np.where(amounts, level, 1))
        deviation = np.where(amounts, _USUAL_DEVIATION, np.nan)
    elif power:
        deviation = own.spread**power
    return TrainingRange(
        amounts=amounts,
        to_folds=np.where(amounts, 1, np.nan),
        quantiles=center + _NORMAL_QUANTILES * deviation,
        missing=np.full(len(used), 0.2),
    )
