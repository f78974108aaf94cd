"""A look at the design before any analysis: can it give an answer, and what could mislead?"""

from dataclasses import replace

import numpy as np
from scipy.special import gammaln

from metabo_r.core.errors import counted, in_words, listing
from metabo_r.core.results import SIGNIFICANCE
from metabo_r.data.dataset import Dataset
from metabo_r.data.protocol import ProtocolName
from metabo_r.data.terms import BATCH, ORDER
from metabo_r.models.stumps import Stumps
from metabo_r.prepare.coding import outcome_name
from metabo_r.prepare.preparation import PreparationLike
from metabo_r.prepare.study import Review, Study, open_study
from metabo_r.stats.confounders import imbalance_cautions, inseparable_factors
from metabo_r.stats.design_check import design_warnings
from metabo_r.stats.quality.drift import beyond_drift

_NEARLY_NONE = 0.025  # of the samples are on the wrong side of a threshold


def open_reviewed(
    data: Dataset | Study,
    *,
    protocol: ProtocolName = "nested",
    preparation: PreparationLike = None,
    two_classes_for: str | None = None,
) -> Study:
    """`open_study`, with its `Review`."""
    if isinstance(data, Study):
        return data
    return reviewed(
        open_study(
            data, protocol=protocol, preparation=preparation, two_classes_for=two_classes_for
        )
    )


def reviewed(study: Study) -> Study:
    cautions = (*imbalance_cautions(study), *_separation_cautions(study))
    review = Review(cautions=cautions, warnings=design_warnings(study, study.protocol.uses_design))
    factors, by_qcs = inseparable_factors(study.design), ""
    if ORDER in factors and study.data.correction is not None:
        test = beyond_drift(study.data)
        by_qcs = f" {test.reason}"
        if test.answerable:
            terms = study.design.terms
            assert terms
            others = terms.of(*(name for name in terms.names if name != ORDER))
            study = replace(study, design=replace(study.design, terms=others))
            factors = inseparable_factors(study.design)
            review = replace(
                review,
                cautions=(f"{test.reason} Scores may still hold some drift.", *review.cautions),
                drift_p_value=test.p_value,
                drift_features=test.features.set_index("feature").reindex(study.features),
            )
    if factors:
        review = replace(
            review,
            inseparable=_why_no_answer(factors, outcome_name(study.data))
            + by_qcs * (ORDER in factors),
        )
    return replace(study, review=review)


def _why_no_answer(factors: tuple[str, ...], outcome: str | None) -> str:
    others, remedies = [name for name in factors if name not in (ORDER, BATCH)], []
    if len(others) < len(factors):
        remedies.append(
            "injecting the samples again in a random order, with QC injections among them"
        )
    if others:
        differing = f"that differ in {outcome}" if outcome else "of each class"
        remedies.append(f"adding subjects {differing} that are alike in {in_words(others)}")
    return (
        f"{f'The outcome {outcome}' if outcome else 'Class'} and {in_words(factors)} cannot be "
        "told apart, so any difference could come from either. It would be settled by "
        f"{in_words(remedies)}."
    )


def _separation_cautions(study: Study) -> list[str]:
    if study.design.n_classes != 2:
        return []
    stumps, sizes = Stumps(study).fit(study), study.design.subjects_per_class
    wrong = stumps.called(stumps.preparation.filled(study.x)) != study.design.y[:, None]
    errors = study.design.unadjusted().answer_weights() @ wrong
    best = np.argsort(errors, kind="stable")[: np.sum(errors <= _NEARLY_NONE)]
    names = study.features[stumps.preparation.kept[best]]
    by_chance = 2 * study.x.shape[1] * np.exp(gammaln(sizes + 1).sum() - gammaln(sizes.sum() + 1))
    if not len(names) or by_chance > SIGNIFICANCE:
        return []
    return [
        f"The classes are separated {'almost ' * bool(errors[best[0]])}completely by "
        f"{counted(len(names), 'single feature')} ({listing(names, 5)}). That is often an artefact "
        "of how the samples were collected or handled, so check those steps first."
    ]
