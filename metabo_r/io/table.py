"""A grid of text cells, and the table within it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from metabo_r.core.errors import InputError, counted
from metabo_r.core.text import NO_LABEL, name_key, unique_names
from metabo_r.io.account import ANNOTATION, SKIPPED, SUMMARY
from metabo_r.io.cells import (
    Numbers,
    capped,
    check_no_text,
    decimal_mark,
    is_above_limit,
    is_number,
    missing_note,
    parse_numbers,
)

Places = Sequence[int] | np.ndarray

TOP = 60  # rows in which a header is looked for
_SUMMARY = re.compile(r"(?i)((grand )?totals?|sum|mean|average|median|sd|stdev):?")
_UNIT = re.compile(
    r"(?i)|-|units?|[(\[]?([mµμunpk]?(g|m|mol|l)(/\w+)?|min|s|a\.?u\.?|%|years)[)\]]?"
)


@dataclass(frozen=True, kw_only=True, eq=False)
class Grid:
    """Stripped cells, without empty rows and columns."""

    name: str
    cells: np.ndarray
    lines: np.ndarray  # each row's number in the file
    lengths: np.ndarray  # how many of the columns each row was written with
    columns: np.ndarray  # each column's number in the file
    separator: str = ""  # empty for a sheet
    # The name, role and reason of what was taken out, by its axis and number.
    dropped: dict[tuple[str, int], tuple[str, str, str]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    @cached_property
    def filled(self) -> np.ndarray:
        return (self.cells != "").sum(axis=1)

    def row(self, row: int) -> list[str]:
        return self.cells[row].tolist()

    def take(
        self, rows: Places | slice, role: str = SKIPPED, reason: str = "outside the table"
    ) -> "Grid":
        """These rows. The others are remembered with a role and a reason."""
        gone = np.setdiff1d(np.arange(len(self.cells)), np.arange(len(self.cells))[rows])
        cells, lines, lengths = self.cells[rows], self.lines[rows], self.lengths[rows]
        dropped = self.marking(gone, role, reason).dropped
        return replace(self, cells=cells, lines=lines, lengths=lengths, dropped=dropped)

    def marking(self, rows: Places, role: str, reason: str) -> "Grid":
        """With the role that these rows are to have once they are taken out."""
        marks = {
            ("row", int(self.lines[row])): (
                next(filter(None, self.cells[row]), "")[:60],
                role,
                reason,
            )
            for row in rows
        }
        return replace(self, dropped=marks | self.dropped)

    def take_columns(self, columns: Places, reason: str) -> "Grid":
        gone = np.setdiff1d(np.arange(len(self.columns)), columns)
        marks = {
            ("column", int(self.columns[k])): (self.cells[0, k], SKIPPED, reason)
            for k in gone
            if self.cells[0, k]
        }
        return replace(
            self,
            cells=self.cells[:, columns],
            columns=self.columns[columns],
            lengths=np.searchsorted(columns, self.lengths),
            dropped=marks | self.dropped,
        )

    def with_header(self, titles: list[str]) -> "Grid":
        cells = self.cells.copy()
        cells[0] = titles
        return replace(self, cells=cells)

    def find_row(self, *patterns: str) -> int | None:
        """The first row near the top with a cell whose `name_key` fits each pattern."""
        for row in range(min(TOP, len(self.cells))):
            keys = [name_key(cell) for cell in self.cells[row, :300].tolist()]
            if all(any(map(re.compile(pattern).fullmatch, keys)) for pattern in patterns):
                return row
        return None

    def table(self, header: int | None = None, *, ragged: bool = False) -> "Grid":
        """The header and the rows of data under it, checked to line up."""
        if header is None:
            remarks = np.strings.startswith(self.cells[:TOP, 0], "# ")
            filled = np.where(remarks, 0, self.filled[:TOP])
            filled[[all(c in NO_LABEL for c in self.cells[k]) for k in range(len(filled))]] = 0
            if self.cells.shape[1] == 2:  # a header with a blank corner fills only half of it
                filled = np.where(remarks, 0, self.cells[:TOP, 1] != "")
            header = int((filled > filled.max() / 2).argmax())
        return self.body(header)._aligned(ragged)

    def body(self, header: int) -> "Grid":
        """Without titles, footnotes, a row of units or of totals, and repeated headers."""
        width, first = self.cells.shape[1], self.cells[:, 0]
        remark = np.strings.startswith(first, "#") & (self.filled <= width / 2)
        remark |= (self.filled == 1) & (self.lengths == 1) & (width > 1)
        for row in np.flatnonzero(first == first[header]).tolist():
            remark[row] |= self.row(row) == self.row(header)
        for row in range(len(first) - 1, header + 1, -1):
            if not (remark[row] or self._is_footnote(row)):
                break
            remark[row] = True
        totals = [
            k
            for k in range(max(header + 1, len(first) - 4), len(first))
            if _SUMMARY.fullmatch(first[k])
        ]
        units = [
            k
            for k in range(len(first))[header + 1 : header + 2]
            if all(map(_UNIT.fullmatch, self.row(k)))
        ]
        remark[:header], remark[totals + units], remark[header] = True, True, False
        marked = self.marking(totals, SUMMARY, "named as a statistic").marking(
            units, ANNOTATION, "units"
        )
        table = marked.take(
            as_slice(np.flatnonzero(~remark)), reason="a title, remark or repeated header"
        )
        if len(table.cells) < 2:
            raise InputError(f"{self.name} has no rows of data under its header.")
        return table

    def _is_footnote(self, row: int) -> bool:
        """Prose, which commas may have cut into a few cells, or a row of nothing but NA."""
        cells = [cell for cell in self.row(row) if cell not in NO_LABEL]
        if not cells or self.filled[row] == self.cells.shape[1]:
            return not cells
        prose = len(cells[0].split()) > 2 or re.match(
            r"(?i)[*†‡]|(notes?|source|legend)\b", cells[0]
        )
        numbers = (c for c in cells if is_number(c) and not re.fullmatch(r"(19|20)\d\d\.?", c))
        return bool(prose) and not any(numbers)

    def frame(self, columns: Places | None = None, rows: Places | None = None) -> pd.DataFrame:
        """Text columns under the names in the first row."""
        cells = self.cells if columns is None else self.cells[:, columns]
        body = cells[1:] if rows is None else cells[rows]
        names = unique_names(cells[0].tolist(), "column ")
        return pd.DataFrame(body.astype(object), columns=names, dtype=object)

    def where(self, row: int, column: int) -> str:
        first, title = str(self.cells[row, 0])[:60], self.cells[0, column] or int(column) + 1
        named = f" ({first!r})" if first and column else ""
        return f"In {self.name}, row {self.lines[row]}{named}, column {title!r}"

    def numbers(self, rows: Places, columns: Places, decimal: str | None) -> Numbers:
        cells = self.block(rows, columns)
        if decimal is None:
            decimal = decimal_mark(
                cells, lambda row, column: self.where(rows[row], columns[column]), self.separator
            )
        return parse_numbers(cells, decimal)

    def measurements(
        self,
        rows: Places,
        columns: Places,
        decimal: str | None,
        parsed: Numbers | None = None,
        *,
        turned: bool = False,
    ) -> tuple[np.ndarray, list[str]]:
        """Cells that must be numbers or missing, and notes. Features are rows if ``turned``."""
        parsed = parsed or self.numbers(rows, columns, decimal)
        gaps = np.nonzero(np.isnan(parsed.values))
        row, column = np.asarray(rows, dtype=int)[gaps[0]], np.asarray(columns, dtype=int)[gaps[1]]
        cells = self.cells[row, column]
        is_text = parsed.is_text[gaps]
        above = is_text.copy()
        above[is_text] = [is_above_limit(cell) for cell in cells[is_text].tolist()]
        check_no_text(
            cells[None], (is_text & ~above)[None], lambda _, k: self.where(row[k], column[k])
        )
        places = [axis[above] for axis in (gaps[::-1] if turned else gaps)]
        notes = capped(
            parsed.values.T if turned else parsed.values, places[0], places[1], cells[above]
        )
        return parsed.values, [*self.notes, *missing_note(cells[~above]), *notes]

    def block(self, rows: Places, columns: Places) -> np.ndarray:
        return self.cells[as_slice(rows)][:, as_slice(columns)]

    def check_lengths(self, least: int, most: int | None = None) -> None:
        """Refuse a row with too few or too many cells: its values could be in the wrong columns."""
        wrong = self.lengths < least
        if most is not None:
            wrong |= (self.cells[:, most:] != "").any(axis=1)
        if wrong.any():
            row = int(wrong.argmax())
            raise InputError(
                f"In {self.name}, row {self.lines[row]} has {counted(self.lengths[row], 'cell')} "
                f"but the header has {self.lengths[0]:,}. The file may be cut short, or a name or "
                f"number may hold an unquoted {self.separator!r}."
            )

    def _aligned(self, ragged: bool) -> "Grid":
        used = (self.cells != "").any(axis=0)
        width = int(np.flatnonzero(used)[-1]) + 1
        cells, lengths = self.cells, np.minimum(self.lengths, width)
        if not ragged and lengths[0] == width - 1 and (lengths[1:] == width).all():
            # R's write.table leaves the column of row names out of the header.
            cells = cells[:, :width].copy()
            cells[0] = ["", *self.row(0)[: width - 1]]
            return replace(self, cells=cells, columns=self.columns[:width])
        self.check_lengths(1 if ragged else lengths[0], lengths[0] if lengths[0] < width else None)
        return self if used.all() else self.take_columns(np.flatnonzero(used), "empty")


def as_slice(places: Places) -> Any:
    """A slice where the places allow one, since that copies nothing."""
    if len(places) and (np.diff(places) == 1).all():
        return slice(places[0], places[-1] + 1)
    return np.asarray(places, dtype=int)
