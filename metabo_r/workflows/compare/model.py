"""The model that every feature gets: the study's own design, or the user's formula."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from metabo_r.core.errors import InputError, counted, in_words, listing
from metabo_r.data.grouping import codes, less_group_means
from metabo_r.data.terms import ORDER
from metabo_r.prepare.study import Study
from metabo_r.stats.contrasts import Contrast, read_contrast, term_contrast
from metabo_r.stats.formula import Formula, read_formula, term_label
from metabo_r.stats.linear_models import Grouping, Regression, fit_features
from metabo_r.stats.variables import Variable, as_variable

_MOSTLY_WITHIN = 0.5  # the share of the target's variance within subjects that makes them fixed
_LONG_TAILED = 2  # excess kurtosis


@dataclass(frozen=True, kw_only=True, eq=False)
class FeatureModel:
    linear: Regression
    contrast: Contrast
    rows: np.ndarray  # of the study
    text: str
    adjusted_for: tuple[str, ...]
    notes: tuple[str, ...]
    smooth: tuple[str, ...] = ()  # the parts of the design that were given a curve

    def fitted_rows(self, x: np.ndarray) -> np.ndarray:
        return x if len(self.rows) == len(x) else x[self.rows]


def feature_model(study: Study, formula: Any, contrast: Any) -> FeatureModel:
    columns = _sample_columns(study)
    if formula is None:
        model = _of_design(study, columns["target"], contrast)
    else:
        model = _of_formula(study, read_formula(formula, columns), columns["target"], contrast)
    return _estimable(model, own_design=formula is None)


def _sample_columns(study: Study) -> dict[str, pd.Series]:
    """What a formula can name, in the study's row order."""
    data = study.data
    assert data.y is not None
    target = data.y.astype(pd.CategoricalDtype(data.classes)) if data.classes else data.y
    tables = [data.samples] if data.covariates is None else [data.samples, data.covariates]
    columns = {str(name): column for table in tables for name, column in table.items()}
    for role in ("subject", "batch", "order", "target"):
        column = target if role == "target" else getattr(data, role)
        if column is not None:
            columns[role] = column
            # Subjects and batches are factors even where the file numbers them.
            columns |= {} if column.name is None else {str(column.name): column}
    return {name: column.iloc[study.rows] for name, column in columns.items()}


def _of_design(study: Study, target: pd.Series, asked: Any) -> FeatureModel:
    design, everyone = study.design, np.arange(len(target))
    variable, notes = _target_variable(target)
    formula = Formula(((), (variable,)), np.ones(len(target), dtype=bool))
    if asked is None or asked in ("target", target.name):
        contrast = term_contrast(formula, (variable,))
    else:
        contrast = read_contrast(asked, formula)
    nuisance, names = [np.eye(design.batch.max() + 1)[design.batch][:, 1:]], []
    if design.batch.any():
        names.append("batch")
    if design.terms:
        nuisance.append(design.terms.values)
        names += design.terms.names
    grouping: Grouping = "none"
    if design.subject.max() + 1 < len(target):
        within = np.sum(less_group_means(variable.values, design.subject) ** 2)
        total = np.sum((variable.values - variable.values.mean(axis=0)) ** 2)
        grouping = "fixed" if within >= _MOSTLY_WITHIN * total else "random"
    subject = {"none": [], "fixed": ["subject"], "random": ["(1 | subject)"]}[grouping]
    added = ((0, 0), (0, sum(block.shape[1] for block in nuisance)))
    return FeatureModel(
        linear=Regression(
            design=np.hstack([formula.matrix(), *nuisance]),
            contrasts=np.pad(contrast.weights, added),
            hypothesis=np.pad(contrast.hypothesis, added),
            groups=design.subject,
            grouping=grouping,
        ),
        contrast=contrast,
        rows=everyone,
        text="~ " + " + ".join([variable.label, *names, *subject]),
        adjusted_for=(*names, *(["subject"] if subject else [])),
        notes=(*notes, *_subject_notes(study, grouping)),
        smooth=_numbers_in_design(study),
    )


def _target_variable(target: pd.Series) -> tuple[Variable, tuple[str, ...]]:
    """A number with a long tail is tamed, or a few samples would decide every slope."""
    name = str(target.name or "target")
    variable = as_variable(name, target, len(target))
    if variable.levels or not target.kurt() > _LONG_TAILED:
        return variable, ()
    if target.min() > 0 and not np.log2(target).kurt() > _LONG_TAILED:
        label, values, unit = f"log2({name})", np.log2(target), "doubling of it"
    else:
        label, values = f"normal scores of {name}", ndtri((target.rank() - 0.5) / len(target))
        unit = "standard deviation of the normal scores of its ranks"
    note = (
        f"{name} has a long tail, so estimates are per {unit}. For slopes per unit, give a formula."
    )
    tamed = as_variable(label, values, len(target))
    return replace(tamed, position=variable.position), (note,)


def _numbers_in_design(study: Study) -> tuple[str, ...]:
    covariates, terms = study.data.covariates, study.design.terms
    numeric = [] if covariates is None else list(map(str, covariates.select_dtypes("number")))
    names = [name for name in (ORDER, *numeric) if terms and terms.factors.count(name) > 1]
    return tuple(names)


def _subject_notes(study: Study, grouping: Grouping) -> tuple[str, ...]:
    given, design = study.data.subject, study.design
    if grouping != "none" and given is None:
        return (
            f"The samples look like repeats of {counted(design.subject.max() + 1, 'subject')}, and "
            "were modelled so; give subject= to say otherwise.",
        )
    if grouping == "fixed" and given is not None and not design.paired.all():
        unmatched = sorted(set(given.to_numpy()[study.rows][~design.paired]))
        return (f"Subjects with no partner add nothing to the comparison: {listing(unmatched)}.",)
    return ()


def _of_formula(study: Study, formula: Formula, target: pd.Series, asked: Any) -> FeatureModel:
    rows = np.flatnonzero(formula.complete)
    subject = codes(study.design.subject[rows])
    subject_term = next(
        (t[0] for t in formula.terms if len(t) == 1 and _same_groups(t[0], subject)), None
    )
    if asked is None:
        terms = [term for term in formula.terms if term and term != (subject_term,)]
        own = [t for t in terms if any(_is_target(v, target.iloc[rows]) for v in t)]
        if not terms:
            raise InputError("The formula has no term to test besides the subject.")
        contrast = term_contrast(formula, (own or terms)[-1])
    else:
        contrast = read_contrast(asked, formula)

    text = [term_label(term) for term in formula.terms if term]
    adjusted = [v.label for v in formula.variables if v.label not in contrast.variables]
    notes, kept, groups = [], np.ones(len(formula.columns), dtype=bool), subject
    repeats = subject.max() + 1 < len(rows)
    grouping: Grouping = "none"
    if formula.random:
        grouping, groups = "random", codes(formula.random.values[:, 0])
        text.append(f"(1 | {formula.random.label})")
        adjusted.append(formula.random.label)
        _check_random(formula.random.label, groups, subject if subject_term is None else None)
    elif subject_term:
        # Taking out each subject's mean gives the same fit as a column for each, far sooner.
        own_columns = np.array([list(column) == [subject_term] for column in formula.columns])
        if not contrast.weights[:, own_columns].any():
            grouping, kept = "fixed", ~own_columns
    elif repeats:
        grouping = "random"
        text.append("(1 | subject)")
        adjusted.append("subject")
        notes += ["Subjects have several samples, so (1 | subject) was added to the formula."]
        notes += _subject_notes(study, grouping)
    if len(rows) < len(target):
        left_out = study.samples[~formula.complete]
        notes.append(
            f"Left out for lacking a value that the formula needs: "
            f"{counted(len(left_out), 'sample')} ({listing(sorted(left_out), 4)})."
        )
    if ignored := _ignored_design(study, formula):
        notes.append(f"The formula does not adjust for the study's {in_words(ignored)}.")
    return FeatureModel(
        linear=Regression(
            design=formula.matrix()[:, kept],
            contrasts=contrast.weights[:, kept],
            hypothesis=contrast.hypothesis[:, kept],
            groups=groups,
            grouping=grouping,
        ),
        contrast=contrast,
        rows=rows,
        text="~ " + " + ".join(text if () in formula.terms else ["0", *text]),
        adjusted_for=tuple(dict.fromkeys(adjusted)),
        notes=tuple(notes),
    )


def _same_groups(variable: Variable, groups: np.ndarray) -> bool:
    return len(variable.levels) == groups.max() + 1 == codes(variable.codes, groups).max() + 1


def _is_target(variable: Variable, target: pd.Series) -> bool:
    return target.name in variable.sources or "target" in variable.sources


def _check_random(label: str, groups: np.ndarray, subject: np.ndarray | None) -> None:
    if groups.max() in (0, len(groups) - 1):
        raise InputError(
            f"(1 | {label}) needs several groups with repeated samples, but there are "
            f"{counted(groups.max() + 1, 'group')} in {counted(len(groups), 'sample')}."
        )
    if subject is None or subject.max() + 1 == len(groups):
        return
    if not groups.max() == subject.max() == codes(groups, subject).max():
        raise InputError(
            f"Subjects have several samples, which (1 | {label}) would count as independent. "
            f"Write {label} + (1 | subject)."
        )


def _ignored_design(study: Study, formula: Formula) -> list[str]:
    data = study.data
    variables = (*formula.variables, *([formula.random] if formula.random else []))
    used = {source for variable in variables for source in variable.sources}
    roles = {"batch": ("batch", data.batch), ORDER: ("order", data.order)}
    ignored = [
        name
        for name, (role, column) in roles.items()
        if column is not None and column.nunique() > 1 and not {role, column.name} & used
    ]
    covariates = () if data.covariates is None else map(str, data.covariates.columns)
    return ignored + [name for name in covariates if name not in used]


def _estimable(model: FeatureModel, own_design: bool) -> FeatureModel:
    """Without the comparisons that not even a feature measured in every sample would allow."""
    complete = np.sin(np.arange(1.0, len(model.rows) + 1) ** 2)[:, None]
    fit = fit_features(model.linear, complete)
    others = in_words(model.adjusted_for or ["the rest of the model"])
    possible = ~np.isnan(fit.estimate[0])
    if not possible.any():
        remedy = (
            "Measure samples that differ in it but share the rest."
            if own_design
            else "Leave out a term, or the samples of a level that lacks some combinations. A term "
            "that is constant within subjects needs (1 | subject), not a fixed subject."
        )
        raise InputError(
            f"{model.contrast.label} and {others} cannot be separated in {model.text}: any "
            f"difference could come from either. {remedy}"
        )
    if np.isnan(fit.df).all():
        raise InputError(
            f"The model {model.text} has as many coefficients as the "
            f"{counted(len(model.rows), 'sample')} can give, which leaves none to judge the noise "
            "by. Add samples, or use fewer terms."
        )
    if possible.all():
        return model
    lost = listing(model.contrast.only(~possible).names, 3)
    return replace(
        model,
        linear=replace(model.linear, contrasts=model.linear.contrasts[possible]),
        contrast=model.contrast.only(possible),
        notes=(*model.notes, f"The design cannot tell these comparisons from {others}: {lost}."),
    )
