"""`read_dataset`: a source gives a matrix, and the chosen target makes that a data set."""

import os
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from metabo_r.core.errors import InputError, check_choice
from metabo_r.core.files import PathLike
from metabo_r.core.text import texts
from metabo_r.data.dataset import Dataset
from metabo_r.io.building import build_dataset, obvious_target, with_measurements
from metabo_r.io.design import column_names
from metabo_r.io.grids import read_side_table
from metabo_r.io.hints import IN_COLUMNS, IN_ROWS, Hints
from metabo_r.io.matrix import Matrix, with_annotations, with_metadata
from metabo_r.io.plain import with_prefixes
from metabo_r.io.recognition import open_source
from metabo_r.io.repositories.accessions import is_accession
from metabo_r.io.source import possible_ids


def read_dataset(
    source: PathLike,
    *,
    target: str | bool | None = None,
    classes: Any = None,
    positive: Any = None,
    samples: PathLike | pd.DataFrame | None = None,
    assay: str | list[str] | None = None,
    subject: str | Literal[False] | None = None,
    subject_pattern: str | None = None,
    batch: str | Literal[False] | None = None,
    order: str | Literal[False] | None = None,
    covariates: str | list[str] | None = None,
    exclude: str | list[str] | None = None,
    features: PathLike | pd.DataFrame | None = None,
    orientation: str | None = None,
    decimal: str | None = None,
    measurements: Any = None,
    encoding: str | None = None,
    log_base: float | None = None,
    outcome: Literal["classes", "numeric"] | None = None,
) -> Dataset:
    """Read a feature table, an instrument software's export or a repository's study.

    Parameters
    ----------
    source
        A text table, a workbook, an mwTab or mzTab-M file, or a folder or zip of ISA-Tab or
        Workflow4Metabolomics tables. The format is recognised by its structure. Or the accession
        of a public study, such as ``"MTBLS1"`` or ``"ST000017"``; see `download_study`.
    target
        The metadata column that holds the classes or the numeric outcome, in any letter case. It
        can be left out if there is just one grouping. False reads new samples without labels, for
        `predict`.
    classes
        The classes to keep, with the control first and the positive class last.
    positive
        The case class. With more than two classes, it is compared with the rest. By default the
        usual control and case words decide, then 1 or TRUE, then the last in natural order.
    samples, features
        Separate tables of sample metadata and feature annotations, as files or DataFrames. They
        are joined by id.
    assay
        Which matrix to read, where the source has several: its name or a telling part of it. A
        list joins matrices by sample.
    subject, batch, order, covariates
        The metadata columns of the study's design. ``order`` is the order of injection. A
        column that plainly is the subject, the batch or the order is used without being named;
        False turns that off. ``"Group+Mouse"`` combines two columns.
    subject_pattern
        A regular expression that finds the subject in each sample id: its first group if it has
        one, or else the whole match.
    exclude
        Columns that are not features, or samples to leave out.
    orientation
        ``"samples_in_rows"`` or ``"samples_in_columns"``, for a plain table that does not show it.
    decimal
        ``"."`` or ``","``, for numbers that do not show it.
    measurements
        Which columns or rows are the features: names, a range such as ``"Alanine:Valine"`` or
        ``"5:120"``, or a pattern such as ``"PC*"`` or ``"^M[0-9]"``. Where samples are in columns,
        it can name those columns instead.
    encoding
        The encoding of text that is not Unicode, such as ``"gbk"`` or ``"cp1252"``.
    log_base
        The base, if the values are logarithms already.
    outcome
        ``"classes"`` or ``"numeric"``. By default a target of many different numbers is numeric,
        unless they repeat as doses and time points do.

    Returns
    -------
    Dataset
        Every feature, in the file's order. QC and blank injections are in ``controls``, and
        ``reading`` gives the role of every row and column, and ``notes`` what was assumed.
    """
    given = {"target": target, "subject": subject, "batch": batch, "order": order}
    for option, value in given.items():
        if not (isinstance(value, str | None) or value is False):
            raise InputError(f"{option} must be the name of one column, or False, got {value!r}.")
    column = target if isinstance(target, str) else None
    named = [*texts(column), *(name for k in (subject, batch, order) for name in column_names(k))]
    named += [*texts(covariates), *texts(exclude)]
    matrix = read_matrix(
        source,
        samples=samples,
        features=features,
        assay=assay,
        named=named,
        orientation=orientation,
        decimal=decimal,
        measurements=measurements,
        encoding=encoding,
    )
    if target is None and (column := obvious_target(matrix, named)):
        matrix = matrix.noting(f"The classes were taken from {column!r}.")
    return build_dataset(
        matrix,
        target=column,
        classes=classes,
        positive=positive,
        subject=subject,
        subject_pattern=subject_pattern,
        batch=batch,
        order=order,
        covariates=texts(covariates),
        exclude=exclude,
        log_base=log_base,
        outcome=outcome,
    )


def list_assays(source: PathLike) -> list[str]:
    """The names of a source's matrices, as ``assay`` in `read_dataset` takes them."""
    return list(open_source(locate(source), Hints()).matrices)


def read_matrix(
    source: PathLike,
    *,
    samples: PathLike | pd.DataFrame | None = None,
    features: PathLike | pd.DataFrame | None = None,
    assay: str | list[str] | None = None,
    named: list[str] | None = None,
    orientation: str | None = None,
    decimal: str | None = None,
    measurements: Any = None,
    encoding: str | None = None,
) -> Matrix:
    """Everything that `read_dataset` reads, before a target is chosen.

    ``named`` are columns known not to be features, the target first.
    """
    if orientation is not None:
        check_choice("orientation", orientation, (IN_ROWS, IN_COLUMNS))
    if decimal is not None:
        check_choice("decimal", decimal, (".", ","))
    if encoding is not None:
        try:
            b"a".decode(encoding, "replace")
        except (LookupError, TypeError, UnicodeError):
            raise InputError(
                f"encoding must be a text encoding, such as 'gbk', got {encoding!r}."
            ) from None
    path = locate(source)
    metadata, annotations = (
        _side_table(samples, "samples", encoding),
        _side_table(features, "features", encoding),
    )
    hints = Hints(
        named=tuple(named or ()),
        sample_ids=possible_ids(metadata),
        orientation=orientation,
        decimal=decimal,
        measurements=measurements,
        encoding=encoding,
    )
    matrix = open_source(path, hints).matrix(assay)
    if not matrix.hand_made:
        matrix = with_measurements(matrix, measurements)
    if annotations is not None:
        matrix = with_annotations(matrix, annotations)
    if metadata is None:
        return with_prefixes(matrix, next(iter(hints.named), None))
    return with_metadata(matrix, metadata)


def locate(source: PathLike, *, progress: bool = True) -> Path:
    """The path of a source. An accession that is not also a path here is downloaded first."""
    name = os.fspath(source) if isinstance(source, os.PathLike) else source
    if is_accession(name) and not os.path.exists(name):
        from metabo_r.io.repositories.cache import download_study  # HTTP is slow to import

        return Path(download_study(name, progress=progress))
    return _existing(source, "source")


def _existing(path: Any, option: str) -> Path:
    if not isinstance(path, str | os.PathLike) or not str(path):
        raise InputError(
            f"{option} must be a path, got {type(path).__name__}. For data in memory, use "
            "as_dataset."
        )
    found = Path(os.path.expanduser(path))
    if not os.path.exists(found):
        raise InputError(f"There is no file or folder {str(path)!r}. Check the path of {option}.")
    return found


def _side_table(table: Any, option: str, encoding: str | None) -> pd.DataFrame | None:
    if table is None or isinstance(table, pd.DataFrame):
        return table
    return read_side_table(_existing(table, option), encoding)
