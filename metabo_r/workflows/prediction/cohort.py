"""A labelled cohort that may judge a model: independent of it, with a design that can answer."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from metabo_r.core.errors import InputError, counted, in_words
from metabo_r.core.results import text_column
from metabo_r.evaluate.cohort import check_unseen, with_training_labels
from metabo_r.evaluate.metrics import Metrics
from metabo_r.evaluate.performance import scored_samples
from metabo_r.evaluate.reporting import flow, participants
from metabo_r.evaluate.use import IntendedUse
from metabo_r.prepare.study import Study, code_study
from metabo_r.stats.review import reviewed
from metabo_r.workflows.prediction.applying import NewSamples

_MOST_REFUSED = 0.2  # more are a fault of the file, and the rest would be no fair sample
_UNCHECKED = (
    "This result was saved without its training samples, so overlap with them could not be "
    "checked. Run the analysis again to have it checked."
)


def intended_use(
    new: NewSamples, specificity: float | None, prevalence: float | None
) -> IntendedUse:
    settings = new.result.settings
    return IntendedUse.checked(
        settings.get("specificity", 0.9) if specificity is None else specificity,
        settings.get("prevalence") if prevalence is None else prevalence,
        len(new.result.classes),
    )


def open_cohort(new: NewSamples) -> Study:
    """The samples that have a prediction, with their own design and ``x`` in training columns."""
    data = with_training_labels(new.data, new.result.classes)
    _check_unseen(new)
    if np.mean(~new.answered) > _MOST_REFUSED:
        raise InputError(f"The cohort cannot be scored. {new.refusals()[0]}")
    if data.numeric:
        data = replace(data, y=data.y.rename(new.result.outcome))  # type: ignore[union-attr]
    study = code_study(data if new.answered.all() else data.take(new.answered))
    _check_comparable(study)
    study = reviewed(study)
    x = new.x[new.answered][study.rows]
    return replace(study, x=x, feature_names=new.predictor.features)


def _check_unseen(new: NewSamples) -> None:
    predictor, versions = new.predictor, [*new.as_given]
    if new.x is not versions[0]:
        versions.append(new.x)
    if predictor.identities is None:  # format 1, which may only have its prepared values
        versions.append(new.x.copy())
        versions[-1][:, predictor.preparation.kept] = predictor.preparation.filled(new.x)
    known = filter(None, (predictor.training, *predictor.recalibrated_on))
    check_unseen(known, versions, new.data.x.index.to_numpy())


def _check_comparable(study: Study) -> None:
    if len(present := np.unique(study.design.y)) < 2:
        needs, same = "an outcome that varies", f"{present[0]:g}"
        if study.data.classes:
            needs, same = "two classes", repr(study.data.classes[present[0]])
        raise InputError(
            f"Validation needs {needs}, but every new sample is {same}. Call predict to see what "
            "the model says of them."
        )
    if not study.design.score_weights().any():
        raise InputError(
            "Class and batch cannot be separated in newdata: no batch holds two classes, so any "
            "success could come from the batch. Measure the classes in shared batches."
        )


def cohort_fields(
    new: NewSamples, metrics: Metrics, use: IntendedUse, step: str, **settings: Any
) -> dict[str, Any]:
    """The fields that a validation and a recalibration share, but for the seed."""
    held_out, result, predictor = metrics.predictions, new.result, new.predictor
    study, tables = held_out.study, metrics.tables()
    ids = new.data.x.index
    answers = tables["predictions"].drop(columns="round").set_index("sample").reindex(ids)
    truth = with_training_labels(new.data, result.classes).y
    answers["class" if result.classes else "observed"] = truth
    answers = answers.rename_axis("sample").reset_index()
    needed = predictor.needed()
    refused = {"no prediction": int(np.sum(~new.answered))}
    cautions = (*new.refusals(), *study.review.cautions, *[_UNCHECKED] * (not predictor.training))
    notes = dict.fromkeys([*new.data.notes, *new.notes, *study.notes])
    return tables | {
        "predictions": answers.assign(reason=text_column(new.reasons)),
        "participants": participants(study),
        "flow": flow(study, scored_samples(metrics), {"in the model": len(needed)}, refused),
        "score": held_out.score,
        "score_interval": held_out.estimate[1:],
        "features": tuple(predictor.features[column] for column in needed),
        "classes": result.classes,
        "positive": result.positive,
        "outcome": result.outcome,
        "settings": asdict(use) | settings,
        "steps": (
            *new.steps,
            step.format(counted(len(study.x), "labelled sample")),
            *_design_steps(study),
        ),
        "notes": tuple(notes),
        "cautions": cautions,
        "inseparable": study.review.inseparable,
        "origin": new.data.origin(study.review.warnings),
    }


def _design_steps(study: Study) -> list[str]:
    """Nothing is permuted or trained here, so only what bears on the scores."""
    design, steps = study.design, []
    if (subjects := design.subject.max() + 1) < len(design.y):
        steps.append(f"Each of {counted(subjects, 'subject')} counted once.")
    if (batches := design.batch.max() + 1) > 1 and not design.outcome.numeric:
        steps.append(f"Classes were compared within {counted(batches, 'batch')}.")
    if design.confounders:
        factors = in_words(design.confounders.names)
        steps.append(
            f"R² was taken of what {factors} left of the outcome."
            if design.outcome.numeric
            else f"In the scores, overlap weights [@li] made the classes alike in {factors}."
        )
    return steps
