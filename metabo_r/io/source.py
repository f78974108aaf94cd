"""What every reader is told, and what it gives back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from metabo_r.core.errors import InputError, listing
from metabo_r.core.text import find_name, match_ids, texts
from metabo_r.io.cells import is_word
from metabo_r.io.columns import is_id_name
from metabo_r.io.joining import join_matrices
from metabo_r.io.matrix import Matrix, make_matrix
from metabo_r.io.table import Grid, Places


@dataclass(frozen=True, kw_only=True)
class Hints:
    """What the user has said that helps to read a table."""

    named: tuple[str, ...] = ()  # columns that are not features
    sample_ids: frozenset[str] = frozenset()  # whatever in the sample table may be an id
    orientation: str | None = None
    decimal: str | None = None
    measurements: Any = None
    encoding: str | None = None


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
            raise InputError(
                f"{self.name} has {len(usable)} matrices. Choose one with assay=, or give a list "
                f"to join them by sample: {listing(usable, 30)}."
            )
        ((name, matrix),) = usable.items()
        return matrix.noting(f"Read {name!r}, the only usable matrix.", *reasons.values())

    def read_all(self) -> tuple[dict[str, Matrix], dict[str, str]]:
        """The matrices that can be read, and why each of the others cannot."""
        usable, reasons = {}, {}
        for name, read in self.matrices.items():
            try:
                usable[name] = read()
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
    values, notes = table.measurements(rows, samples, hints.decimal)
    return make_matrix(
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
