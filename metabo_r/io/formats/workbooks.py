"""Workbooks that keep samples, features and values on separate sheets: CIMCB's and Metabolon's."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from metabo_r.core.text import find_name, match_ids, name_key
from metabo_r.io.annotations import standard_name
from metabo_r.io.cells import is_number, is_word
from metabo_r.io.columns import is_id_name
from metabo_r.io.hints import Hints
from metabo_r.io.matrix import Matrix, make_matrix, with_metadata
from metabo_r.io.source import Source, declared_account, possible_ids
from metabo_r.io.table import Grid

_SAMPLE_SHEET = re.compile(
    r"(sample|study)?(meta(data)?|info(rmation)?|design|annotations?)|samples?(sheet|list)?"
    r"|pheno(types?|data)?|clinical(data)?"
)


def read_workbook(
    name: str, grids: Mapping[str, Grid], hints: Hints, read_sheet: Callable[[Grid, Hints], Source]
) -> Source:
    """Every sheet of values is a matrix, and a sheet of sample metadata is joined to each."""
    sheets = dict(grids)
    key = _feature_sheet(sheets)
    described = [title for title in sheets if _is_sample_sheet(title, sheets)]
    metadata = sheets.pop(described[0]).table(ragged=True).frame() if described else None
    hints = replace(hints, sample_ids=hints.sample_ids | possible_ids(metadata))
    matrices: dict[str, Callable[[], Matrix]] = {}
    if key is not None:
        matrices = _keyed_matrices(sheets, *key, hints)
    versions = bool(matrices)
    if not matrices:
        numeric = {title: grid for title, grid in sheets.items() if _has_numbers(grid)}
        for title, grid in (numeric or sheets).items():
            source = read_sheet(grid, hints)
            if len(source.matrices) > 1:
                matrices |= {f"{title}: {kind}": read for kind, read in source.matrices.items()}
            else:
                (matrices[title],) = source.matrices.values()
    if metadata is not None:
        matrices = {title: partial(_described, read, metadata) for title, read in matrices.items()}
    usual = [title for title in matrices if re.match("origscale|dataexport", name_key(title))]
    return Source(name, matrices, next(iter(usual or matrices)) if usual or versions else None)


def _has_numbers(grid: Grid) -> bool:
    """Whether the fullest rows hold more than a stray number, as a sheet of remarks may."""
    rows = grid.cells[np.argsort(-grid.filled, kind="stable")[:200], -200:].tolist()
    counts = [sum(map(is_number, row)) for row in rows]
    return max(counts) > 1 or 2 * sum(counts) > len(rows)


def _described(read: Callable[[], Matrix], metadata: pd.DataFrame) -> Matrix:
    return with_metadata(read(), metadata)


def _is_sample_sheet(title: str, sheets: Mapping[str, Grid]) -> bool:
    """By its name, if another sheet holds its ids."""
    if not _SAMPLE_SHEET.fullmatch(name_key(title)):
        return False
    own = {cell for cell in sheets[title].cells[1:, :3].ravel().tolist() if is_word(cell)}
    return any(
        len(own.intersection([*grid.cells[:, :3].ravel().tolist(), *grid.cells[:8].ravel()])) > 1
        and grid.cells.size > sheets[title].cells.size / 4
        for other, grid in sheets.items()
        if other != title
    )


def _feature_sheet(sheets: Mapping[str, Grid]) -> tuple[str, pd.DataFrame, str] | None:
    """The sheet that lists the features, its table, and the column that the values go by."""
    for title, grid in sheets.items():
        for key, beside in (("CHEM_ID", "chemicalname"), ("Name", "label|idx")):
            header = grid.find_row(name_key(key), beside)
            if header is not None and grid.cells.shape[1] < 60 and len(grid.cells) > header + 1:
                table = grid.table(header, ragged=True).frame()
                column = next(name for name in table if name_key(name) == name_key(key))
                if any(_holds(other, table[column]) for other in sheets.values()):
                    return title, table, column
    return None


def _holds(grid: Grid, keys: pd.Series) -> bool:
    """Whether a sheet has a column for most of these features."""
    wanted = list(set(keys) - {""})
    return any(
        2 * (match_ids(wanted, row) >= 0).sum() > len(wanted) for row in grid.cells[:5].tolist()
    )


def _keyed_matrices(
    sheets: Mapping[str, Grid], title: str, features: pd.DataFrame, key: str, hints: Hints
) -> dict[str, Callable[[], Matrix]]:
    return {
        other: partial(_keyed_matrix, grid, features, key, hints)
        for other, grid in sheets.items()
        if other != title and _holds(grid, features[key])
    }


def _keyed_matrix(grid: Grid, features: pd.DataFrame, key: str, hints: Hints) -> Matrix:
    table = grid.table()
    header, rows = table.row(0), np.arange(1, len(table.cells))
    places = match_ids(header, list(features[key]))
    measured = np.flatnonzero(places >= 0)
    values, notes = table.measurements(rows, measured, hints.decimal)
    metadata = table.frame(np.flatnonzero(places < 0))
    ids = next(filter(is_id_name, metadata.columns), None) or find_name("Idx", metadata.columns)
    annotations = features.iloc[places[measured]].rename(columns={key: "id"})
    label = next((name for name in annotations if standard_name(name) == "name"), "id")
    matrix = make_matrix(
        values,
        list(metadata[ids]) if ids else [""] * len(rows),
        list(annotations[label].mask(annotations[label] == "", annotations["id"])),
        metadata=metadata,
        annotations=annotations,
        notes=notes,
        factors=("Class",),
    )
    return declared_account(matrix, table, rows, measured, np.flatnonzero(places < 0), turned=False)
