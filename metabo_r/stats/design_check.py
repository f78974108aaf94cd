"""`check_design`: could anything but biology tell the classes apart?"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from metabo_r.core.errors import counted, in_words, listing
from metabo_r.core.results import SIGNIFICANCE, Result, table
from metabo_r.data.dataset import Dataset
from metabo_r.prepare.coding import outcome_name
from metabo_r.prepare.replicates import FEWEST_SUBJECTS, repeated_samples
from metabo_r.prepare.study import Study, code_study
from metabo_r.stats.association import (
    class_counts,
    column_association,
    level_association,
    numeric_association,
    order_association,
)
from metabo_r.stats.confounders import imbalance_cautions, inseparable_factors
from metabo_r.stats.quality.assessment import Quality, assess_quality

_NOTABLE_ASSOCIATION = 0.2
_NOTABLE_IMBALANCE = 3
_NOTABLE_MISSING_GAP = 0.02
_ADVICE = {
    "batch": "Analyses compare classes within batch, which guards against it but costs power.",
    "order": "Analyses allow for a smooth drift, which guards against it but costs power.",
    "covariate": "Analyses ask what remains beyond it, which costs power.",
}


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class DesignCheck(Result):
    """The result of `check_design`, which describes the fields."""

    balance: pd.DataFrame
    missingness: pd.DataFrame
    duplicates: pd.DataFrame
    batches: pd.DataFrame
    confounding: pd.DataFrame
    warnings: tuple[str, ...]

    def findings(self) -> list[str]:
        found = counted(len(self.warnings), "warning") if self.warnings else "no warnings"
        samples = counted(int(self.balance["samples"].sum()), "sample")
        return [f"Design of {self.comparison()}, {samples}: {found}.", *self.warnings]


def check_design(data: Dataset) -> DesignCheck:
    """Report what in a study's design could mislead. No design is refused.

    Returns
    -------
    DesignCheck
        ``balance``, per ``class``: its ``samples``, ``subjects`` and ``share`` of the subjects.
        ``missingness``, per ``class``: the share of values ``missing``, the ``absent_features``
        that it never shows, and one ``p_value`` for the classes' samples missing equally much.
        ``duplicates``, per near-duplicate sample: ``group``, ``sample``, ``class`` and ``subject``.
        ``batches``: the ``samples`` of each ``batch`` and ``class``.
        ``confounding``, per ``factor`` of ``kind`` batch, order or covariate: its ``association``
        with class from 0 to 1, the ``p_value``, and whether class is ``separable`` from it at all.
        ``warnings``: what deserves attention, in sentences.
    """
    return design_check(code_study(data), assess_quality(data))


def design_check(study: Study, quality: Quality) -> DesignCheck:
    whole, study = study, _in_classes(study)
    data = study.data
    balance, missingness = _balance(study), _missingness(study)
    duplicates, confounding = (
        _duplicates(study),
        _confounding(study, inseparable_factors(whole.design)),
    )
    unchecked = [name for name in ("batch", "order", "covariates") if getattr(data, name) is None]
    notes = [f"Not given, so not checked: {', '.join(unchecked)}."] if unchecked else []
    checked = ["class balance", "missing values", "near-duplicate samples"]
    checked += [f"confounding with {factor}" for factor in confounding["factor"]]
    return DesignCheck(
        balance=balance,
        missingness=missingness,
        duplicates=duplicates,
        batches=_batches(study),
        confounding=confounding,
        warnings=(
            *_confounding_warnings(confounding),
            *imbalance_cautions(study),
            *_balance_warnings(balance),
            *_duplicate_warnings(duplicates),
            *_namesake_warnings(study, duplicates),
            *_missingness_warnings(missingness),
            *([f"{quality.judgement} See assess_quality."] if quality.needs_attention else []),
        ),
        classes=whole.data.classes,
        positive=whole.data.positive,
        outcome=outcome_name(whole.data),
        origin=whole.data.origin(),
        settings={},
        seed=None,
        steps=(f"The design was checked for {in_words(checked)}.",),
        notes=(*study.notes, *notes),
    )


def design_warnings(study: Study, allowed_for: bool) -> tuple[str, ...]:
    """Those of `check_design` that neither the notes nor the cautions of an analysis give."""
    whole = study if study.protocol.uses_design else code_study(study.data)
    study = _in_classes(whole)
    confounded = _confounding_warnings(_confounding(study, inseparable_factors(whole.design)))
    return (
        *(text if allowed_for else _without_advice(text) for text in confounded),
        *_balance_warnings(_balance(study)),
        *([] if study.data.subject is None else _duplicate_warnings(_duplicates(study))),
        *_missingness_warnings(_missingness(study)),
    )


def _without_advice(warning: str) -> str:
    for advice in _ADVICE.values():
        warning = warning.removesuffix(f" {advice}")
    return warning


def _in_classes(study: Study) -> Study:
    """The halves of a numeric outcome stand in for classes."""
    if not (name := outcome_name(study.data)):
        return study
    halves = replace(study.data, classes=(f"lower {name}", f"higher {name}"))
    return replace(study, data=halves, design=study.design.in_classes())


def _balance(study: Study) -> pd.DataFrame:
    design = study.design
    return pd.DataFrame(
        {
            "class": study.data.classes,
            "samples": np.bincount(design.y, minlength=design.n_classes),
            "subjects": design.subjects_per_class,
            "share": design.subjects_per_class / design.subjects_per_class.sum(),
        }
    )


def _balance_warnings(balance: pd.DataFrame) -> list[str]:
    subjects, warnings = balance.set_index("class")["subjects"], []
    if len(subjects) < 2:
        warnings.append("There is one class only, so there is nothing to compare.")
    if len(small := subjects.index[subjects < FEWEST_SUBJECTS]):
        warnings.append(
            f"Too small to analyse, with under {FEWEST_SUBJECTS} subjects: {listing(small)}."
        )
    elif subjects.max() >= _NOTABLE_IMBALANCE * subjects.min():
        warnings.append(
            f"The classes are unequal: {subjects.idxmax()!r} has {subjects.max()} subjects and "
            f"{subjects.idxmin()!r} has {subjects.min()}. Scores are balanced, but only as certain "
            "as the smaller class allows."
        )
    return warnings


def _missingness(study: Study) -> pd.DataFrame:
    missing, design = np.isnan(study.x), study.design
    per_sample = missing.mean(axis=1)
    members = [design.y == label for label in range(design.n_classes)]
    return pd.DataFrame(
        {
            "class": study.data.classes,
            "missing": pd.Series(per_sample).groupby(design.y).mean().reindex(range(len(members))),
            "absent_features": [missing[rows].all(axis=0).sum() for rows in members],
            "p_value": numeric_association(per_sample, design).p_value,
        }
    )


def _missingness_warnings(missingness: pd.DataFrame) -> list[str]:
    share = missingness.set_index("class")["missing"]
    if (
        missingness["p_value"].iloc[0] > SIGNIFICANCE
        or share.max() - share.min() < _NOTABLE_MISSING_GAP
    ):
        return []
    return [
        f"Class {share.idxmax()!r} misses {share.max():.0%} of its values and {share.idxmin()!r} "
        f"{share.min():.0%}. A model can learn that gap, which may come from sample handling."
    ]


def _duplicates(study: Study) -> pd.DataFrame:
    data, original = study.data, np.argsort(study.rows)
    first = repeated_samples(study.x, study.design.y)[original]
    repeated = np.bincount(first)[first] > 1
    subject = pd.Series(np.nan, data.x.index) if data.subject is None else data.subject
    groups = pd.DataFrame(
        {
            "group": pd.factorize(first[repeated])[0] + 1,
            "sample": pd.Series(data.x.index[repeated], dtype="str"),
            "class": pd.Series(
                np.array(data.classes)[study.design.y[original][repeated]], dtype="str"
            ),
            "subject": pd.Series(subject.to_numpy()[repeated], dtype="str"),
        }
    )
    return groups.sort_values("group", kind="stable", ignore_index=True)


def _duplicate_warnings(duplicates: pd.DataFrame) -> list[str]:
    groups = duplicates.groupby("group")
    subjects, classes = (groups[name].transform("nunique") for name in ("subject", "class"))
    warnings = []
    for concerned, what in (
        (subjects == 0, "Analyses keep each group together; give subject= if you know better"),
        (subjects > 1, "They are given as different subjects, which flatters scores if untrue"),
        ((classes > 1) & (subjects != 1), "They differ in class: pairs, or a wrong label"),
    ):
        if concerned.any():
            rows = duplicates[concerned]
            example = rows["sample"][rows["group"] == rows["group"].iloc[0]]
            warnings.append(
                f"{len(rows)} samples are near-duplicates, such as {listing(example, 4)}. {what}."
            )
    return warnings


def _namesake_warnings(study: Study, duplicates: pd.DataFrame) -> list[str]:
    subject = study.design.subject
    if study.data.subject is not None or np.sum(np.bincount(subject)[subject] > 1) <= len(
        duplicates
    ):
        return []
    alike = sorted(study.samples[subject == np.bincount(subject).argmax()])
    return [
        f"Samples with a similar id are alike, such as {listing(alike, 3)}. They are kept together "
        "as repeated measurements. To say for sure which belong together, give subject= or "
        "subject_pattern=."
    ]


def _batches(study: Study) -> pd.DataFrame:
    data, design = study.data, study.design
    counts = pd.DataFrame(
        class_counts(design.batch, design), list(study.batches), list(data.classes)
    )
    long = counts.sort_index().rename_axis(index="batch", columns="class").stack().astype("int64")
    return long.reset_index(name="samples").iloc[: 0 if data.batch is None else None]


def _confounding(study: Study, inseparable: tuple[str, ...]) -> pd.DataFrame:
    data, design, rows = study.data, study.design, []
    if data.batch is not None:
        rows.append(("batch", "batch", *level_association(design.batch, design)))
    if data.order is not None:
        order = data.order.to_numpy(dtype=float)[study.rows]
        rows.append(("injection order", "order", *order_association(order, design)))
    if data.covariates is not None:
        for name, values in data.covariates.iloc[study.rows].items():
            found = column_association(values, design)
            rows.append((name, "covariate", *found))
    judged = table(rows, factor=str, kind=str, association=float, p_value=float, separable=bool)
    # The analyses' own rule decides for the factors that they adjust for.
    adjusted = judged["kind"] != "batch"
    judged.loc[adjusted, "separable"] = ~judged["factor"][adjusted].isin(inseparable)
    return judged


def _confounding_warnings(confounding: pd.DataFrame) -> list[str]:
    warnings = []
    for factor, kind, association, p_value, separable in confounding.itertuples(index=False):
        name = f"the covariate {factor!r}" if kind == "covariate" else factor
        if not separable:
            warnings.append(
                f"Class and {name} cannot be separated: they coincide for two classes or more, so "
                f"any difference between those could come from {name} alone."
            )
        elif p_value <= SIGNIFICANCE and association >= _NOTABLE_ASSOCIATION:
            warnings.append(
                f"Class is confounded with {name} (association {association:.2f}, "
                f"p = {p_value:.2g}). {_ADVICE[kind]}"
            )
    return warnings
