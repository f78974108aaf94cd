"""The matrix of what is in memory: a data frame, an array, an AnnData or a data set."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from metabo_r.core.errors import InputError, listing
from metabo_r.core.text import as_text, texts
from metabo_r.data.dataset import NAMES, Dataset
from metabo_r.io.account import ANNOTATION, FEATURE, METADATA, SAMPLE, Roles
from metabo_r.io.building import with_measurements
from metabo_r.io.cells import (
    TEXT,
    Numbers,
    capped,
    check_no_text,
    decimal_mark,
    is_above_limit,
    missing_note,
    parse_numbers,
)
from metabo_r.io.columns import id_column, is_id_name
from metabo_r.io.formats.long import read_long
from metabo_r.io.grids import make_grid
from metabo_r.io.hints import Hints
from metabo_r.io.matrix import Matrix, make_matrix
from metabo_r.io.roles.assignment import assign_roles, notes_on
from metabo_r.io.roles.body import Body

_MOST_LONG_NUMBERS = 20  # columns of them
#: The id, role and reason of each row that is no sample.
NoSamples = list[tuple[str, str, str]]


def as_matrix(x: Any, hints: Hints) -> tuple[Matrix, pd.Index, NoSamples]:
    """The matrix with all its rows, the index that they had, and those that are no samples."""
    if isinstance(x, pd.DataFrame):
        if (pivoted := _pivoted(x, hints)) is not None:
            return with_measurements(pivoted, hints.measurements), pivoted.x.index, []
        matrix, no_samples = _frame_matrix(x, hints)
        return matrix, x.index, no_samples
    if isinstance(x, Dataset):
        matrix, index = Matrix.of(x), x.x.index
    elif hasattr(x, "obs") and hasattr(x, "var"):
        ids, names, index = texts(x.obs_names), texts(x.var_names), x.obs.index
        annotations = x.var.drop(columns="feature", errors="ignore")
        matrix = _accounted(
            make_matrix(_array(x.X), ids, names, metadata=x.obs, annotations=annotations)
        )
    else:
        values = _array(x)
        index = pd.RangeIndex(len(values))
        matrix = _accounted(make_matrix(values, [""] * len(values), [""] * values.shape[1]))
    return with_measurements(matrix, hints.measurements), index, []


def _pivoted(frame: pd.DataFrame, hints: Hints) -> Matrix | None:
    """The matrix of a long table, with its factors as they were."""
    numeric = sum(dtype.kind in "fiu" for dtype in frame.dtypes)
    if numeric > _MOST_LONG_NUMBERS or frame.shape[1] - numeric < 2 or frame.empty:
        return None
    rows = [texts(frame.columns), *map(texts, frame.itertuples(index=False))]
    source = read_long(make_grid(enumerate(rows), "x"), hints)
    if source is None:
        return None
    if source.default is None and len(source.matrices) > 1:
        raise InputError(
            f"x has a row for each sample and compound, and any of {listing(source.matrices)} "
            "could hold the values. Keep one of these columns."
        )
    matrix = source.matrices[next(iter(source.matrices))]()
    factors = {
        name: pd.Categorical(matrix.samples[name], texts(column.cat.categories), column.cat.ordered)
        for name, column in frame.select_dtypes("category").items()
        if name in matrix.samples and set(matrix.samples[name]) <= set(texts(column))
    }
    return replace(matrix, samples=matrix.samples.assign(**factors))


def _accounted(
    matrix: Matrix, columns: Roles | None = None, titles: list[str] | None = None
) -> Matrix:
    ids, names = matrix.x.index, matrix.x.columns
    columns, titles = columns or Roles.of(FEATURE, len(names)), titles or list(names)
    parts = [
        columns.table("x", "column", range(1, len(titles) + 1), titles, names),
        Roles.of(SAMPLE, len(ids)).table("x", "row", range(1, len(ids) + 1), list(ids), ids),
    ]
    return replace(matrix, reading=pd.concat(parts, ignore_index=True))


def _array(x: Any) -> np.ndarray:
    try:
        dense = x.toarray() if hasattr(x, "toarray") else x
        values = np.ma.filled(np.ma.array(dense, dtype=np.float64, copy=True), np.nan)
    except (TypeError, ValueError):
        values = np.empty(0)
    if values.ndim != 2:
        raise InputError(
            "x must be a DataFrame, a two-dimensional array of numbers (samples by features), an "
            f"AnnData or a Dataset, got {type(x).__name__}. For a file, use read_dataset."
        )
    check_no_text(
        values, np.isinf(values), lambda row, col: f"Row {row + 1}, column {col + 1} of x"
    )
    return np.asarray(values)


def _frame_matrix(frame: pd.DataFrame, hints: Hints) -> tuple[Matrix, NoSamples]:
    unnamed = isinstance(frame.columns, pd.RangeIndex)
    names = [""] * frame.shape[1] if unnamed else texts(frame.columns)
    if not frame.size:
        return make_matrix(np.empty(frame.shape), texts(frame.index), names), []
    numeric = np.array([dtype.kind in "fiu" for dtype in frame.dtypes], dtype=bool)
    others = np.flatnonzero(~numeric)
    cells = np.array([texts(frame.iloc[:, column]) for column in others], dtype=TEXT)
    cells = cells.reshape(len(others), len(frame)).T

    def where(row: int, column: int) -> str:
        return f"Row {row + 1} ({as_text(frame.index[row])!r}), column {names[column]!r} of x"

    parsed = parse_numbers(cells, decimal_mark(cells, lambda row, k: where(row, others[k])))
    values, is_text = np.empty(frame.shape), np.zeros(frame.shape, dtype=bool)
    values[:, numeric] = frame.iloc[:, numeric].to_numpy(dtype=np.float64, na_value=np.nan)
    values[:, others], is_text[:, others] = parsed.values, parsed.is_text
    check_no_text(values, np.isinf(values), where)
    factors = [
        column
        for column in others.tolist()
        if isinstance(frame.dtypes.iloc[column], pd.CategoricalDtype)
    ]

    def cells_of(column: int) -> list[str]:
        return texts(frame.iloc[:, column])

    ids = [""] * len(frame) if frame.index.equals(pd.RangeIndex(len(frame))) else texts(frame.index)
    # A numeric index is what is left of row numbers; R's come as text.
    numbered = all(name.isdigit() for name in ids if name)
    titled = [k for k, name in enumerate(names) if is_id_name(name)] or others[:1].tolist()
    body = Body(
        numbers=Numbers(values, is_text),
        row_titles=cells_of(titled[0]) if numbered and titled else ids,
        column_titles=names,
        row=lambda k: texts(frame.iloc[k]),
        column=cells_of,
    )
    rows, columns = assign_roles(body, hints, range(1, len(names) + 1), metadata=factors)
    columns.reason[factors] = "a factor"
    measured = rows.open[:, None] & columns.open[others]
    above = parsed.is_text & measured
    above[above] = [is_above_limit(cell) for cell in cells[above].tolist()]
    check_no_text(cells, parsed.is_text & measured & ~above, lambda row, k: where(row, others[k]))
    notes = missing_note(cells[np.isnan(parsed.values) & measured & ~above & (cells != "")])
    kept = np.flatnonzero(columns.role == METADATA).tolist()
    found = id_column(
        names, kept, lambda k: texts(frame.iloc[rows.open, k]), is_text.any(axis=0), hints.named
    )
    if numbered and found is not None:
        ids, columns.reason[found] = cells_of(found), NAMES
    annotations = frame.iloc[rows.role == ANNOTATION, columns.open].T
    values[~rows.open] = np.nan
    notes += capped(values, np.nonzero(above)[0], others[np.nonzero(above)[1]], cells[above])
    matrix = make_matrix(
        values[:, columns.open],
        ids,
        np.array(names, dtype=object)[columns.open].tolist(),
        metadata=frame.iloc[:, [k for k in kept if names[k] != "sample" or cells_of(k) != ids]],
        annotations=annotations.set_axis(
            np.array(body.row_titles)[rows.role == ANNOTATION], axis=1
        ),
        notes=[*notes, *notes_on(body, rows, columns)],
        hand_made=not unnamed,
    )
    no_samples = [
        (matrix.x.index[k], rows.role[k], rows.reason[k]) for k in np.flatnonzero(~rows.open)
    ]
    return _accounted(matrix, columns, names), no_samples
