"""Biocrates' MetIDQ and WebIDQ exports: samples in rows, under rows of classes and limits."""

import re
from functools import partial

import numpy as np
import pandas as pd

from metabo_r.core.errors import InputError
from metabo_r.core.text import name_key
from metabo_r.io.cells import is_word
from metabo_r.io.hints import Hints
from metabo_r.io.matrix import Matrix, make_matrix
from metabo_r.io.source import Source, declared_account
from metabo_r.io.table import Grid

_IDS = ("sampleidentification", "samplebarcode")
_NOT_A_VALUE = re.compile(r"(?i).+ status")


def read_biocrates(grid: Grid, hints: Hints) -> Source | None:
    header = grid.find_row("sampletype", "|".join(_IDS), "measurementtime|platebarcode")
    if header is None:
        return None
    keys = [name_key(name) for name in grid.row(header)]
    # The row of compound classes has its title in the last column of metadata.
    for row in range(max(0, header - 3), min(header + 6, len(grid.cells))):
        first, title = next((k, cell) for k, cell in enumerate(grid.row(row)) if cell)
        if name_key(title) == "class" and first > keys.index("sampletype"):
            return Source(grid.name, {grid.name: partial(_matrix, grid, header, first, row, hints)})
    if "measurementtime" not in keys:
        return None
    last = keys.index("measurementtime")
    return Source(grid.name, {grid.name: partial(_matrix, grid, header, last, None, hints)})


def _matrix(grid: Grid, header: int, last: int, class_row: int | None, hints: Hints) -> Matrix:
    table = grid.take(slice(header, None))
    names = table.row(0)
    keys = [name_key(name) for name in names]
    id_columns = [keys.index(key) for key in _IDS if key in keys]
    # Rows of limits and the colour legend have a sample type's place filled, but no id.
    is_sample = (table.cells[:, id_columns] != "").any(axis=1)
    is_sample &= table.cells[:, keys.index("sampletype")] != ""
    rows = np.flatnonzero(is_sample)[1:]
    if not len(rows):
        raise InputError(f"{grid.name} has no samples under its header.")
    # A title row starts another table of the same samples, such as their intensities.
    titles = np.flatnonzero(table.filled == 1)
    rows = rows[rows < titles[titles > rows[0]].min(initial=len(table.cells))]
    table.take([0, *rows]).check_lengths(table.lengths[0], table.lengths[0])
    columns = [
        k for k in range(last + 1, len(names)) if names[k] and not _NOT_A_VALUE.fullmatch(names[k])
    ]
    remarks = [k for k in columns[-3:] if {is_word(c) for c in table.cells[rows, k] if c} == {True}]
    columns = [k for k in columns if k not in remarks]
    values, notes = table.measurements(rows, columns, hints.decimal)
    ids = [next(filter(None, cells)) for cells in table.block(rows, id_columns).tolist()]
    classes = None if class_row is None else grid.cells[class_row, columns].tolist()
    if derived := sum(name_key(name) == "metabolismindicators" for name in classes or ()):
        notes.append(f"{derived:,} features are sums and ratios of others (Metabolism Indicators).")
    matrix = make_matrix(
        values,
        ids,
        [names[k] for k in columns],
        metadata=table.frame([*range(last + 1), *remarks], rows),
        annotations=pd.DataFrame({"name": [names[k] for k in columns], "class": classes}),
        notes=notes,
    )
    return declared_account(
        matrix, table, rows, columns, [*range(last + 1), *remarks], turned=False
    )
