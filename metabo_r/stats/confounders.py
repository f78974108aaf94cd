"""What goes with the outcome: so closely that nothing is left to compare, or unnamed."""

import re

import numpy as np
import pandas as pd

from metabo_r.data.resampling import Design
from metabo_r.data.terms import Terms, residuals
from metabo_r.prepare.study import Study
from metabo_r.stats.association import column_association

_CHARACTERISTIC = re.compile(
    r"(?i)(?<![a-z])(age|sex|gender|bmi|(body)? ?weight|smok[a-z]*|ethnic[a-z]*|race|site"
    r"|cent(er|re)|hospital|fast(ing|ed)|storage)(?![a-z])"
)
_STRONG_IMBALANCE, _IMBALANCE_P_VALUE = 0.3, 0.01
_LEAST_LEFT = 0.02  # of a numeric outcome's variance
_LEAST_OVERLAP, _FEWEST_OVERLAPPING = 0.25, 10  # as a share of the subjects, and as a number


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
