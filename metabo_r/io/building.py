"""Make a data set from a matrix: choose the target and classes, and attach the design."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from metabo_r.core.errors import InputError, check_choice, check_number, counted, listing
from metabo_r.core.text import NO_LABEL, find_name, texts
from metabo_r.data.dataset import Dataset
from metabo_r.data.magnitudes import check_magnitudes
from metabo_r.io.account import FEATURE, METADATA, QC, SAMPLE, SKIPPED, reassigned
from metabo_r.io.annotations import standard_name
from metabo_r.io.classes import (
    choose_classes,
    control_kind,
    control_kinds,
    factor_levels,
    tidy_labels,
)
from metabo_r.io.columns import BATCH_NAME, ORDER_NAME, SUBJECT_NAME, recodes_labels
from metabo_r.io.design import Choice, choose_design, column_names
from metabo_r.io.matrix import Matrix
from metabo_r.io.metadata import Column, covariates_of, inner_key, metadata_column, typed_table
from metabo_r.io.outcomes import OUTCOMES, is_quantity, quantities, restates
from metabo_r.io.positive import is_guess
from metabo_r.io.question import Question
from metabo_r.io.roles.selection import select

GUESS = "is a guess. If it is wrong, give positive=."
AS_QUANTITY = "is read as a quantity. To make each number a class, give outcome='classes'."


def build_dataset(
    matrix: Matrix,
    *,
    target: Column = None,
    classes: Any = None,
    positive: Any = None,
    subject: Choice = None,
    subject_pattern: str | None = None,
    batch: Choice = None,
    order: Choice = None,
    covariates: list[str] | pd.DataFrame | None = None,
    exclude: Any = None,
    log_base: float | None = None,
    outcome: str | None = None,
) -> Dataset:
    """See `read_dataset` for the options. With no ``target`` the samples stay unlabelled."""
    if target is None and (classes is not None or positive is not None):
        raise InputError("classes and positive need labels. Name their column with target= or y=.")
    if outcome is not None:
        check_choice("outcome", outcome, OUTCOMES)
        if target is None:
            raise InputError("outcome needs a target. Name its column with target= or y=.")
    if classes is not None or positive is not None:
        if outcome == "numeric":
            raise InputError("A numeric outcome has no classes. Leave out classes and positive.")
        outcome = "classes"
    if log_base is not None and check_number("log_base", log_base) <= 1:
        raise InputError(f"log_base must be above 1, such as 2, 10 or 2.718, got {log_base!r}.")
    adjusted = covariates if isinstance(covariates, list) else []
    named = [target] if isinstance(target, str) else []
    named += [name for choice in (subject, batch, order) for name in column_names(choice)]
    matrix = _without_excluded(_set_aside(matrix, [*named, *adjusted]), texts(exclude))
    given = metadata_column(matrix, target, "target")
    labels, notes = tidy_labels([""] * len(matrix.x) if given is None else given)
    y = pd.Series(labels, matrix.x.index, name=None if given is None else given.name)
    matrix, kinds, keep = _sort_injections(matrix, y, labelled=given is not None)
    chosen: tuple[str, ...] = ()
    described = "The target" if y.name is None else f"The target {y.name!r}"
    undecided = given is not None and outcome is None and given.dtype != "category"
    if undecided and is_quantity(y[keep], described):
        outcome = "numeric"
        notes.append(f"{described} {AS_QUANTITY}")
    if outcome == "numeric":
        y = quantities(y[keep]).reindex(y.index)
        unknown = y.index[keep & y.isna()]
        matrix, keep = _left_out(matrix, unknown, "no outcome"), keep & y.notna().to_numpy()
        if len(unknown):
            notes.append(f"Left out, having no number for the target: {listing(unknown)}.")
        matrix = _without_recodings(matrix, keep, y, restates)
    elif given is not None:
        matrix = _without_recodings(matrix, keep, y, recodes_labels)
        levels = factor_levels(given, y[keep])
        class_of, chosen = choose_classes(list(y[keep]), classes, positive, described, levels)
        if classes is None and positive is None and levels is None and is_guess(chosen):
            notes.append(f"That {chosen[-1]!r} is the positive class {GUESS}")
        others = y.index[keep & ~y.isin(list(class_of))]
        matrix = _left_out(matrix, others, "not of the chosen classes")
        keep, y = keep & ~y.index.isin(others), y.map(class_of)
    design = choose_design(
        matrix,
        pd.Series("", y.index[keep], name=y.name) if outcome == "numeric" else y[keep],
        subject=subject,
        subject_pattern=subject_pattern,
        batch=batch,
        order=order,
        covariates=texts(covariates.columns) if isinstance(covariates, pd.DataFrame) else adjusted,
    )
    samples, choices = matrix.samples[keep], {"subject": subject, "batch": batch, "order": order}
    data = Dataset(
        x=matrix.x[keep],
        y=None if given is None else y[keep],
        classes=chosen,
        samples=typed_table(samples),
        features=typed_table(matrix.features),
        controls=matrix.x.loc[kinds.index],
        control_kinds=kinds,
        control_samples=typed_table(matrix.samples.loc[kinds.index]),
        control_batch=_part(design.batch, kinds.index),
        control_order=_part(design.order, kinds.index),
        subject=design.subject,
        batch=_part(design.batch, samples.index),
        order=_part(design.order, samples.index),
        covariates=covariates_of(replace(matrix, samples=samples), covariates, y.name),
        switched_off=tuple(name for name, choice in choices.items() if choice is False),
        log_base=None if log_base is None else float(log_base),
        reading=matrix.reading,
        notes=tuple(dict.fromkeys([*matrix.notes, *notes, *design.notes])),
    )
    check_magnitudes(data)
    return data


def _part(column: pd.Series | None, ids: pd.Index) -> pd.Series | None:
    return None if column is None else column.loc[ids]


def _left_out(matrix: Matrix, ids: pd.Index, reason: str) -> Matrix:
    return replace(matrix, reading=reassigned(matrix.reading, SAMPLE, ids, SKIPPED, reason))


def _sort_injections(
    matrix: Matrix, y: pd.Series, *, labelled: bool
) -> tuple[Matrix, pd.Series, np.ndarray]:
    """The matrix with its account settled, the kind of each control, and which are samples."""
    kinds, doubtful = control_kinds(matrix.samples, y)
    if matrix.control_kinds is not None:
        known = matrix.control_kinds.reindex(y.index)
        kinds = np.where(known.isna(), kinds, known)
    measured = ~np.isnan(matrix.x.to_numpy()).all(axis=1)
    is_control, unlabelled = np.isin(kinds, ("qc", "blank")) & measured, labelled & (y == "")
    keep = (kinds == "") & measured & ~unlabelled.to_numpy()
    if not keep.any():
        raise InputError(
            f"No sample is left: of {len(y):,}, {(~measured).sum():,} have no values, "
            f"{is_control.sum():,} are QC or blank injections and the rest have no label. Check "
            "the target and the sample ids."
        )
    reading, notes = matrix.reading, []
    for found, role, noun, outcome, reason in (
        (~measured, SKIPPED, "sample", "with no values left out", "no values"),
        (kinds == "standard", SKIPPED, "sample", "left out as standards", "a standard"),
        (is_control & (kinds == "qc"), QC, "QC injection", "kept in controls", "named as a QC"),
        (is_control & (kinds == "blank"), QC, "blank injection", "kept in controls", "a blank"),
        (
            unlabelled & measured & (kinds == ""),
            SKIPPED,
            "sample",
            "with no label left out",
            "no label",
        ),
    ):
        if len(ids := y.index[found]):
            reading = reassigned(reading, SAMPLE, ids, role, reason)
            notes.append(
                f"{counted(len(ids), noun)} {outcome}: {listing(ids, 4 if role == QC else 8)}."
            )
    if (keep & doubtful).any():
        notes.append(
            "These look like QC or blank injections, but have a class and were kept in it: "
            f"{listing(y.index[keep & doubtful])}. To leave them out, name them in exclude=."
        )
    controls = pd.Series(kinds[is_control], y.index[is_control], dtype=str)
    return replace(matrix, reading=reading).noting(*notes), controls, keep


def obvious_target(matrix: Matrix, taken: list[str]) -> str | None:
    """The one grouping besides ``taken``; None if there is none, and an error if several."""
    used = {matrix.subject, *(find_name(name, matrix.samples.columns) for name in taken)}
    design = (SUBJECT_NAME, BATCH_NAME, ORDER_NAME)
    groupings = [
        name
        for name in matrix.groupings()
        if name not in used and not any(known.fullmatch(inner_key(name)) for known in design)
    ]
    real = [name for name in groupings if _has_two_real_classes(matrix.samples[name])]
    candidates = [name for name in real if name in matrix.factors] or real
    if len(candidates) < 2:
        return next(iter(candidates), None)
    raise Question(
        f"Say which column holds the classes with target=: {listing(candidates, 20)}. For new "
        "samples that need no labels, give target=False.",
        "target",
        candidates,
    )


def with_measurements(matrix: Matrix, measurements: Any) -> Matrix:
    """Only the chosen features, of a source that says itself what its features are."""
    if measurements is None:
        return matrix
    names = list(matrix.x.columns)
    (chosen,) = select(measurements, [names], range(1, len(names) + 1))
    reading = reassigned(
        matrix.reading, FEATURE, matrix.x.columns[~chosen], SKIPPED, "not in measurements"
    )
    return replace(
        matrix, x=matrix.x.loc[:, chosen], features=matrix.features[chosen], reading=reading
    )


def _has_two_real_classes(column: pd.Series) -> bool:
    labels = {label for label in set(texts(column)) - NO_LABEL if not control_kind(label)}
    return len(labels) > 1 and set(map(str.casefold, labels)) != {"sample", "validate"}


def _set_aside(matrix: Matrix, names: list[str], reason: str = "named in the call") -> Matrix:
    """Move the features of these names to the metadata, unless it has such a column."""
    wanted = [name for name in names if not find_name(name, matrix.samples.columns)]
    found = list(dict.fromkeys(filter(None, (find_name(n, matrix.x.columns) for n in wanted))))
    if not found:
        return matrix
    if len(found) == matrix.x.shape[1]:
        raise InputError(f"No feature is left without {listing(found)}.")
    return replace(
        matrix,
        x=matrix.x.drop(columns=found),
        features=matrix.features.drop(index=found),
        samples=pd.concat([matrix.samples, matrix.x[found]], axis=1),
        reading=reassigned(matrix.reading, FEATURE, found, METADATA, reason),
    )


def _without_excluded(matrix: Matrix, exclude: list[str]) -> Matrix:
    if not exclude:
        return matrix
    matrix = _set_aside(matrix, exclude)
    known = [*matrix.samples.columns, *matrix.features.columns]
    listed = set(matrix.reading["name"])
    rows = [name for name in exclude if name in matrix.x.index]
    unknown = [
        name
        for name in exclude
        if name not in rows
        and name not in listed
        and not find_name(name, known)
        and standard_name(name) not in known
    ]
    if unknown:
        raise InputError(f"exclude names no column, feature or sample: {listing(unknown)}.")
    return matrix.without(rows, SKIPPED, "named in exclude")


def _without_recodings(
    matrix: Matrix, rows: np.ndarray, y: pd.Series, test: Callable[..., np.ndarray]
) -> Matrix:
    if not matrix.hand_made:
        return matrix
    found = test(matrix.x.to_numpy()[rows], y.to_numpy()[rows])
    if not found.any():
        return matrix
    names = list(matrix.x.columns[found])
    note = f"Not features, because they only recode the target: {listing(names, 20)}."
    return _set_aside(matrix, names, "it only recodes the target").noting(note)
