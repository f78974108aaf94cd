"""What every reader is told, and what it gives back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from metabo_r.core.errors import InputError, listing
from metabo_r.core.text import find_name, match_ids, texts
from metabo_r.data.dataset import NAMES, reading_table
from metabo_r.io.account import ANNOTATION, FEATURE, METADATA, SAMPLE, SKIPPED, Roles
from metabo_r.io.cells import is_word
from metabo_r.io.columns import is_id_name
from metabo_r.io.hints import Hints
from metabo_r.io.joining import join_matrices
from metabo_r.io.matrix import Matrix, make_matrix
from metabo_r.io.question import Question
from metabo_r.io.table import Grid, Places


@dataclass(frozen=True)
class Source:
    """The matrices of a file or folder by name, each read when it is asked for.

    ``default`` is set where they are versions of the same measurements.
    """

    name: str
    matrices: Mapping[str, Callable[[], Matrix]]
    default: str | None = None

    def matrix(self, assay: Any = None) -> Matrix:
        """One matrix, several joined by sample, or with no ``assay`` the obvious one."""
        wanted = [self._find(name) for name in texts(assay)]
        if len(set(wanted)) > 1:
            return join_matrices({name: self.matrices[name]() for name in wanted})
        if wanted or len(self.matrices) == 1:
            return self.matrices[(wanted or list(self.matrices))[0]]()
        if self.default is not None:
            others = [name for name in self.matrices if name != self.default]
            note = f"Read {self.default!r}. assay= can also be {listing(others)}."
            return self.matrices[self.default]().noting(note)
        usable, reasons = self.read_all()
        if not usable:
            raise InputError(f"{self.name} has no usable matrix. {' '.join(reasons.values())}")
        if len(usable) > 1:
            raise Question(
                f"{self.name} has {len(usable)} matrices. Choose one with assay=, or give a list "
                f"to join them by sample: {listing(usable, 30)}.",
                "assay",
                usable,
            )
        ((name, matrix),) = usable.items()
        if matrix is None:
            return self.matrices[name]()
        return matrix.noting(f"Read {name!r}, the only usable matrix.", *reasons.values())

    def noting(self, *notes: str) -> "Source":
        def noted(read: Callable[[], Matrix]) -> Callable[[], Matrix]:
            return lambda: read().noting(*notes)

        return replace(self, matrices={name: noted(read) for name, read in self.matrices.items()})

    def read_all(self) -> tuple[dict[str, Matrix | None], dict[str, str]]:
        """The matrices that can be read, and why each of the others cannot.

        One that needs an answer first is usable, and stands as None.
        """
        usable: dict[str, Matrix | None] = {}
        reasons = {}
        for name, read in self.matrices.items():
            try:
                usable[name] = read()
            except Question:
                usable[name] = None
            except InputError as error:
                reasons[name] = str(error) if name in str(error) else f"{name}: {error}"
        return usable, reasons

    def _find(self, assay: str) -> str:
        partial = [name for name in self.matrices if assay.casefold() in name.casefold()]
        found = find_name(assay, self.matrices) or (partial[0] if len(partial) == 1 else None)
        if found is None:
            raise InputError(
                f"assay must name one matrix of {self.name}, got {assay!r}. It has "
                f"{listing(self.matrices, 30)}."
            )
        return found


def possible_ids(table: pd.DataFrame | None) -> frozenset[str]:
    """The cells of a sample table that may be ids: those of its first or its distinct columns."""
    if table is None:
        return frozenset()
    columns = [texts(column) for _, column in table.items()]
    if not isinstance(table.index, pd.RangeIndex):
        columns.insert(0, texts(table.index))
    named = {k for k, name in enumerate(texts(table.columns)[::-1], 1) if is_id_name(name)}
    return frozenset(
        cell
        for place, cells in enumerate(columns)
        if place == 0
        or len(columns) - place in named
        or (len(set(cells)) == len(cells) and any(map(is_word, cells)))
        for cell in cells
        if cell
    )


def matching_line(lines: np.ndarray, hints: Hints) -> int | None:
    """The line of cells that holds the most ids of the sample table."""
    if not hints.sample_ids:
        return None
    known = list(hints.sample_ids)
    matches = [(match_ids(list(set(line)), known) >= 0).sum() for line in lines.tolist()]
    return int(np.argmax(matches)) if max(matches) * 2 > min(lines.shape[1], len(known)) else None


def export_matrix(
    table: Grid,
    samples: Places,
    annotations: Places | pd.DataFrame,
    hints: Hints,
    *,
    ids: list[str] | None = None,
    names: list[str] | None = None,
    metadata: pd.DataFrame | None = None,
    **declared: Any,
) -> Matrix:
    """The matrix of a table with a header, a row for each feature and these columns."""
    rows = np.arange(1, len(table.cells))
    values, notes = table.measurements(rows, samples, hints.decimal, turned=True)
    matrix = make_matrix(
        values.T,
        table.cells[0, samples].tolist() if ids is None else ids,
        [""] * len(rows) if names is None else names,
        metadata=metadata,
        annotations=annotations
        if isinstance(annotations, pd.DataFrame)
        else table.frame(annotations),
        notes=notes,
        **declared,
    )
    described = annotations
    if isinstance(annotations, pd.DataFrame):
        described = np.flatnonzero(np.isin(table.row(0), [table.cells[0, 0], *annotations.columns]))
    return declared_account(matrix, table, rows, samples, described, turned=True)


def declared_account(
    matrix: Matrix, table: Grid, rows: Places, columns: Places, described: Places, *, turned: bool
) -> Matrix:
    """With the account of a format that says itself which rows and columns are measurements."""
    down = Roles.of(FEATURE if turned else SAMPLE, len(table.cells) - 1)
    across = Roles.of(SAMPLE if turned else FEATURE, len(table.columns))
    others = np.setdiff1d(np.arange(len(table.columns)), columns)
    down.give(np.setdiff1d(np.arange(1, len(table.cells)), rows) - 1, SKIPPED, "not measurements")
    across.give(
        np.intersect1d(others, described).astype(int),
        ANNOTATION if turned else METADATA,
        "so the format has it",
    )
    across.give(others, SKIPPED, "not the measurements that were read")
    titles = [next(filter(None, cells), "") for cells in table.cells[1:, :8].tolist()]
    return accounted(matrix, table, down, across, titles)


def accounted(
    matrix: Matrix, table: Grid, rows: Roles, columns: Roles, titles: Sequence[str]
) -> Matrix:
    """With the roles of the table's header, its rows of these titles and its columns."""
    names = {SAMPLE: matrix.x.index, FEATURE: matrix.x.columns}
    header = METADATA if columns.main == SAMPLE else ANNOTATION
    others = [("row", table.lines[0], table.cells[0, 0], header, NAMES)]
    others += [(*place, *entry) for place, entry in table.dropped.items()]
    parts = [
        reading_table((table.name, *line) for line in others),
        rows.table(table.name, "row", table.lines[1:].tolist(), titles, names[rows.main]),
        columns.table(
            table.name, "column", table.columns.tolist(), table.row(0), names[columns.main]
        ),
    ]
    return replace(
        matrix, reading=pd.concat(parts).sort_values(["axis", "number"], ignore_index=True)
    )
