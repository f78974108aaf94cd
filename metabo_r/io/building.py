"""Make a data set from a matrix: choose the target and classes, and attach the design."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from metabo_r.core.errors import InputError, counted, listing
from metabo_r.core.text import NO_LABEL, find_name, texts
from metabo_r.data.dataset import Dataset
from metabo_r.io.annotations import standard_name
from metabo_r.io.classes import choose_classes, control_kind, control_kinds, tidy_labels
from metabo_r.io.columns import BATCH_NAME, ORDER_NAME, SUBJECT_NAME, recodes_labels
from metabo_r.io.matrix import Matrix
from metabo_r.io.metadata import (
    Column,
    complete_text,
    covariates_of,
    inner_key,
    metadata_column,
    order_of,
    subjects_of,
    typed_table,
    unused_design,
)


def build_dataset(
    matrix: Matrix,
    *,
    target: Column = None,
    classes: Any = None,
    positive: Any = None,
    subject: Column = None,
    subject_pattern: str | None = None,
    batch: Column = None,
    order: Column = None,
    covariates: list[str] | pd.DataFrame | None = None,
    exclude: Any = None,
) -> Dataset:
    """See `read_dataset` for the options. With no ``target`` the samples stay unlabelled."""
    if target is None and (classes is not None or positive is not None):
        raise InputError("classes and positive need labels. Name their column with target= or y=.")
    named = [column for column in (target, subject, batch, order) if isinstance(column, str)]
    named += covariates if isinstance(covariates, list) else []
    matrix = _without_excluded(_set_aside(matrix, named), texts(exclude))
    given = metadata_column(matrix, target, "target")
    labels, notes = tidy_labels([""] * len(matrix.x) if given is None else given)
    y = pd.Series(labels, matrix.x.index, name=None if given is None else given.name)
    kinds, doubtful = control_kinds(matrix.samples, y)
    measured = ~np.isnan(matrix.x.to_numpy()).all(axis=1)
    is_control, keep = np.isin(kinds, ("qc", "blank")) & measured, (kinds == "") & measured
    notes += _left_out(y.index[~measured], "with no values left out")
    notes += _left_out(y.index[kinds == "standard"], "left out as standards")
    for kind, noun in (("qc", "QC injection"), ("blank", "blank injection")):
        if len(ids := y.index[is_control & (kinds == kind)]):
            notes.append(f"{counted(len(ids), noun)} kept in controls: {listing(ids, 4)}.")
    chosen: tuple[str, ...] = ()
    if given is not None:
        notes += _left_out(y.index[keep & (y == "")], "with no label left out")
        keep &= (y != "").to_numpy()
    described = "The target" if y.name is None else f"The target {y.name!r}"
    if not keep.any():
        raise InputError(
            f"No sample is left: of {len(y):,}, {(~measured).sum():,} have no values, "
            f"{is_control.sum():,} are QC or blank injections and the rest have no label. Check "
            "the target and the sample ids."
        )
    if given is not None:
        matrix = _without_recodings(matrix, keep, y)
        class_of, chosen = choose_classes(list(y[keep]), classes, positive, described)
        keep &= y.isin(list(class_of)).to_numpy()
        y = y.map(class_of)
        if (keep & doubtful).any():
            notes.append(
                "These look like QC or blank injections, but have a class and were kept in it: "
                f"{listing(y.index[keep & doubtful])}. To leave them out, name them in exclude=."
            )
    samples = matrix.samples[keep]
    kept = replace(matrix, samples=samples)
    subjects, subject_notes = subjects_of(kept, subject, subject_pattern, y[keep])
    batches = complete_text(metadata_column(kept, batch, "batch"), "batch")
    for option, pattern, used in (
        ("subject", SUBJECT_NAME, subjects),
        ("batch", BATCH_NAME, batches),
    ):
        notes += unused_design(kept, option, pattern, y.name) if used is None else []
    return Dataset(
        x=matrix.x[keep],
        y=None if given is None else y[keep],
        classes=chosen,
        samples=typed_table(samples),
        features=typed_table(matrix.features),
        controls=matrix.x[is_control],
        control_kinds=pd.Series(kinds[is_control], matrix.x.index[is_control], dtype=str),
        subject=subjects,
        batch=batches,
        order=order_of(kept, order),
        covariates=covariates_of(kept, covariates, y.name),
        notes=tuple(dict.fromkeys([*matrix.notes, *notes, *subject_notes])),
    )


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
    raise InputError(
        f"Say which column holds the classes with target=: {listing(candidates, 20)}. For new "
        "samples that need no labels, give target=False."
    )


def _has_two_real_classes(column: pd.Series) -> bool:
    return len({label for label in texts(column) if not control_kind(label)} - NO_LABEL) > 1


def _set_aside(matrix: Matrix, names: list[str]) -> Matrix:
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
    )


def _without_excluded(matrix: Matrix, exclude: list[str]) -> Matrix:
    if not exclude:
        return matrix
    matrix = _set_aside(matrix, exclude)
    known = [*matrix.samples.columns, *matrix.features.columns]
    rows = [name for name in exclude if name in matrix.x.index]
    unknown = [
        name
        for name in exclude
        if name not in rows and not find_name(name, known) and standard_name(name) not in known
    ]
    if unknown:
        raise InputError(f"exclude names no column, feature or sample: {listing(unknown)}.")
    return replace(matrix, x=matrix.x.drop(index=rows), samples=matrix.samples.drop(index=rows))


def _without_recodings(matrix: Matrix, rows: np.ndarray, y: pd.Series) -> Matrix:
    if not matrix.hand_made:
        return matrix
    found = recodes_labels(matrix.x.to_numpy()[rows], y.to_numpy()[rows])
    if not found.any():
        return matrix
    names = list(matrix.x.columns[found])
    note = f"Not features, because they only recode the target: {listing(names, 20)}."
    return _set_aside(matrix, names).noting(note)


def _left_out(ids: pd.Index, how: str) -> list[str]:
    return [f"{counted(len(ids), 'sample')} {how}: {listing(ids)}."] if len(ids) else []
