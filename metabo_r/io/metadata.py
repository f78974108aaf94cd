"""Metadata columns: found by name, typed, and taken as covariates."""

import re
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from metabo_r.core.errors import InputError, listing
from metabo_r.core.text import NO_LABEL, find_name, name_key, texts, unique_names
from metabo_r.io.cells import TEXT, check_no_text, decimal_mark, is_number, parse_numbers
from metabo_r.io.classes import tidy_labels
from metabo_r.io.matrix import GIVEN_ID, Matrix

# The name of a metadata column, or values indexed like the matrix.
Column: TypeAlias = str | pd.Series | None


def inner_key(name: str) -> str:
    """The key of ``Batch``, ``Factor Value[Batch]`` and ``Batch (HILIC)`` alike."""
    return name_key(name.rpartition("[")[2] if name.endswith("]") else name.partition(" (")[0])


def metadata_column(matrix: Matrix, column: Column, option: str) -> pd.Series | None:
    if column is None or isinstance(column, pd.Series):
        return None if column is None else column.reindex(matrix.samples.index)
    if not isinstance(column, str):
        raise InputError(f"{option} must be the name of one column, got {column!r}.")
    # The first column, "sample", is ours: one that the user calls so comes before it.
    own = {name.replace("sample (2)", "sample"): name for name in matrix.samples.columns[1:]}
    found = find_name(column, own)
    name = own[found] if found else find_name(column, ["sample"])
    if name is None:
        others = listing(matrix.samples.columns[1:], 20)
        remedy = f"The metadata has {others}" if others else "Give a metadata table with samples="
        raise InputError(f"There is no column {column!r} for {option}. {remedy}.")
    return matrix.samples[name]


def covariates_of(
    matrix: Matrix, covariates: list[str] | pd.DataFrame | None, target: Any
) -> pd.DataFrame | None:
    given = covariates if isinstance(covariates, list) else []
    if isinstance(covariates, pd.DataFrame):
        given = [column for _, column in covariates.items()]
    columns = []
    for wanted in given:
        column = metadata_column(matrix, wanted, "covariates")
        assert column is not None
        if isinstance(wanted, str) and column.name == target:
            raise InputError(f"{target!r} is the target, so it cannot be a covariate too.")
        cells = texts(column)
        present = set(cells) - NO_LABEL
        if isinstance(column.dtype, pd.CategoricalDtype):
            numeric = False
        else:  # a stray word must not turn ages into dozens of categories
            numbers = sum(map(is_number, present))
            numeric = numbers == len(present) or numbers > max(5, 0.8 * len(present))
        labels = pd.Series(
            [c or None for c in tidy_labels(cells)[0]], column.index, name=column.name
        )
        columns.append(numbers_of(column, "The covariate") if numeric else labels)
    if not columns:
        return None
    names = unique_names(texts([column.name for column in columns]), "covariate ")
    return pd.concat(columns, axis=1).set_axis(names, axis=1)


def numbers_of(column: pd.Series, what: str) -> pd.Series:
    def where(_: int, row: int) -> str:
        return f"{what} {column.name or ''!r}, for sample {column.index[row]!r},"

    cells = np.array([texts(column)], dtype=TEXT)
    numbers = parse_numbers(cells, decimal_mark(cells, where))
    check_no_text(cells, numbers.is_text, where)
    return pd.Series(numbers.values[0], column.index, name=column.name)


def typed_column(column: pd.Series) -> pd.Series:
    """Text as numbers where that loses nothing, and with empty cells as missing."""
    if not pd.api.types.is_string_dtype(column.dtype):
        return column.astype(float) if pd.api.types.is_integer_dtype(column.dtype) else column
    cells = [None if cell in NO_LABEL else cell for cell in texts(column)]
    present = set(filter(None, cells))
    if present and all(is_number(c) and not re.match(r"0\d|\d{16}", c) for c in present):
        with suppress(InputError):  # an unproved decimal mark stays text
            numbers = numbers_of(column, "")
            if numbers.nunique() == len(present):
                return numbers
    return pd.Series(cells, column.index, name=column.name, dtype=None if present else object)


def typed_table(table: pd.DataFrame) -> pd.DataFrame:
    as_is = (table.columns[0], GIVEN_ID, "name")
    columns = {name: table[name] if name in as_is else typed_column(table[name]) for name in table}
    return pd.DataFrame(columns)
