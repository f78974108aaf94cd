"""The model that predicts: the blend, unless a tuned model is clearly better within training."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from metabo_r.core.memory import within_memory
from metabo_r.core.runtime import Run
from metabo_r.data.resampling import Split
from metabo_r.evaluate.cross_fit import Predictions, cross_fit_each
from metabo_r.evaluate.predictor import Predictor
from metabo_r.evaluate.scoring import effective_subjects
from metabo_r.evaluate.tuning import ENOUGH_SUBJECTS, Tuned
from metabo_r.models.blend.model import BlendModel, fit_blend
from metabo_r.prepare.study import Study

BLEND = "blend"
BLEND_STEP = (
    "The model that predicts was a blend of ridge regression, two sparser linear models, radial "
    "ridge regression and extra trees, stacked and calibrated within each training part. A tuned "
    "model took its place only where that was clearly better there. The 95% intervals allow for "
    "refitting."
)
_CLEARLY = 1.5  # over the root of the subjects: three standard errors; an R² varies twice as much


def blend(training: Study, rng: np.random.Generator) -> Predictor:
    preparation = training.prepare()
    model = fit_blend(preparation.scaled(training.x), training.design, rng)
    return Predictor(features=training.feature_names, preparation=preparation, model=model)


def beats_blend(tuned: Tuned, blend_score: float, training: Study) -> bool:
    """The best of hundreds of inner scores is mostly luck, so the lead must be wide."""
    lead = _CLEARLY / np.sqrt(min(effective_subjects(training.design), ENOUGH_SUBJECTS))
    return bool(tuned.inner_score > blend_score + lead * (1 + training.design.outcome.numeric))


def inner_score(fit: Predictor) -> float:
    assert isinstance(fit.model, BlendModel)
    return fit.model.inner_score


class _Answered:
    """What is kept of a blend that has answered. The blend itself holds much of the table."""

    def __init__(self, fit: Predictor) -> None:
        self.inner_score = inner_score(fit)


def blend_answers(
    study: Study, splits: Sequence[Split], run: Run, stage: str = "Fitting the blend"
) -> Predictions:
    def fit_all() -> Predictions:
        return cross_fit_each(
            [lambda training, number: blend(training, run.rng(stage, number))],
            study,
            splits,
            within_memory(run, study.x),
            stage,
            keep=_Answered,
        )[0]

    return study.once((stage, run.seed, *(test.tobytes() for _, test in splits)), fit_all)


def best_answers(champions: Predictions[Tuned], run: Run) -> Predictions:
    """Each split's ``fits`` entry has the ``inner_score``, and is `Tuned` where that won."""
    study, splits = champions.study, champions.splits
    blends = blend_answers(study, splits, run)
    chosen = [
        champions if beats_blend(tuned, own.inner_score, study.take(train)) else blends
        for tuned, own, (train, _) in zip(champions.fits, blends.fits, splits, strict=True)
    ]
    return replace(
        blends,
        answers=[own.answers[k] for k, own in enumerate(chosen)],
        fits=[own.fits[k] for k, own in enumerate(chosen)],
    )
