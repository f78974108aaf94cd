"""A look at the design before any analysis: can it give an answer, and what could mislead?"""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import gammaln

from metabo_r.core.errors import counted, in_words, listing
from metabo_r.core.results import SIGNIFICANCE
from metabo_r.data.dataset import Dataset
from metabo_r.data.protocol import ProtocolName
from metabo_r.data.resampling import Design
from metabo_r.data.terms import BATCH, ORDER, Terms, residuals
from metabo_r.models.stumps import Stumps
from metabo_r.prepare.coding import outcome_name
from metabo_r.prepare.preparation import PreparationLike
from metabo_r.prepare.study import Review, Study, open_study
from metabo_r.stats.association import column_association
from metabo_r.stats.quality.drift import beyond_drift

_CHARACTERISTIC = re.compile(
    r"(?i)(?<![a-z])(age|sex|gender|bmi|(body)? ?weight|smok[a-z]*|ethnic[a-z]*|race|site"
    r"|cent(er|re)|hospital|fast(ing|ed)|storage)(?![a-z])"
)
_NEARLY_NONE = 0.025  # of the samples are on the wrong side of a threshold
_STRONG_IMBALANCE, _IMBALANCE_P_VALUE = 0.3, 0.01
_LEAST_LEFT = 0.02  # of a numeric outcome's variance
_LEAST_OVERLAP, _FEWEST_OVERLAPPING = 0.25, 10  # as a share of the subjects, and as a number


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
    review = Review(cautions=(*imbalance_cautions(study), *_separation_cautions(study)))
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


def inseparable_factors(design: Design) -> tuple[str, ...]:
    """The order or covariates that, alone or else together, leave nothing to compare."""
    if not (terms := design.confounders):
        return ()
    alone = tuple(name for name in terms.names if _separates(design, terms.of(name)))
    return alone or terms.names * (len(terms.names) > 1 and _separates(design, terms))


def _separates(design: Design, terms: Terms | None) -> bool:
    assert terms
    if design.outcome.numeric:
        centred = np.column_stack([design.y, terms.values])
        centred -= centred.mean(axis=0)
        rest = residuals(centred[:, 0], centred[:, 1:])[0]
        return bool(rest.var() < _LEAST_LEFT * design.y.var())
    weights, chances = design.unadjusted().score_weights(), design.class_chances(terms)
    compared = (weights > 0) & (np.count_nonzero(chances, axis=1) > 1)
    if not compared.any():
        return False
    chances, own = chances[compared], chances[compared, design.y[compared]]
    inverse = np.divide(1, chances, out=np.zeros_like(chances), where=chances > 0)
    shares = np.count_nonzero(chances, axis=1) / own / inverse.sum(axis=1)
    overlap = np.average(shares, weights=weights[compared])
    few = overlap * design.subjects_per_class.sum() < _FEWEST_OVERLAPPING * design.n_classes / 2
    return bool((own > 0.5 + 1e-6).all() or (overlap < _LEAST_OVERLAP and few))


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


def imbalance_cautions(study: Study) -> list[str]:
    """Of the metadata that usually shapes a metabolome, and that was not named as a covariate."""
    data, cautions = study.data, []
    used = [getattr(column, "name", None) for column in (data.y, data.batch, data.subject)]
    used += [] if data.covariates is None else list(data.covariates)
    for name, column in data.samples.iloc[study.rows].items():
        if name in used or not _CHARACTERISTIC.search(str(name)) or column.nunique() < 2:
            continue
        # A column that parts the classes outright is what they were made from.
        found = column_association(column, study.design.in_classes())
        if (
            found.separable
            and found.strength >= _STRONG_IMBALANCE
            and found.p_value <= _IMBALANCE_P_VALUE
        ):
            cautions.append(
                f"The outcome goes with {name!r} ({_described(column, study)}p = "
                f"{found.p_value:.2g}), which was not adjusted for and could explain a finding. "
                f"To ask what remains, name it in covariates=."
            )
    return cautions


def _described(column: pd.Series, study: Study) -> str:
    if not (pd.api.types.is_numeric_dtype(column) and study.design.n_classes == 2):
        return ""
    control, case = (column[study.design.y == label].median() for label in (0, 1))
    return f"median {case:.3g} in {study.data.classes[1]} against {control:.3g}, "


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
