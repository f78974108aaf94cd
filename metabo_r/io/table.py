"""The one table reader: a text file or a sheet as a grid of text cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from metabo_r.core.errors import InputError, counted
from metabo_r.core.text import NO_LABEL, as_text, name_key, unique_names
from metabo_r.io.account import ANNOTATION, SKIPPED, SUMMARY
from metabo_r.io.cells import (
    TEXT,
    Numbers,
    capped,
    check_no_text,
    decimal_mark,
    is_above_limit,
    is_number,
    missing_note,
    parse_numbers,
)
from metabo_r.io.files import (
    MOST_SHEET_CELLS,
    File,
    check_cells,
    decoded,
    open_zip,
    read_bytes,
    reading,
)

Places = Sequence[int] | np.ndarray

_SEPARATORS = "\t;,|"
_TOP = 60  # rows in which a header is looked for
_SUMMARY = re.compile(r"(?i)((grand )?totals?|sum|mean|average|median|sd|stdev):?")
_UNIT = re.compile(
    r"(?i)|-|units?|[(\[]?([mµμunpk]?(g|m|mol|l)(/\w+)?|min|s|a\.?u\.?|%|years)[)\]]?"
)
csv.field_size_limit(max(csv.field_size_limit(), 10**8))  # a cell can hold a whole spectrum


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
        for row in range(min(_TOP, len(self.cells))):
            keys = [name_key(cell) for cell in self.cells[row, :300].tolist()]
            if all(any(map(re.compile(pattern).fullmatch, keys)) for pattern in patterns):
                return row
        return None

    def table(self, header: int | None = None, *, ragged: bool = False) -> "Grid":
        """The header and the rows of data under it, checked to line up."""
        if header is None:
            remarks = np.strings.startswith(self.cells[:_TOP, 0], "# ")
            filled = np.where(remarks, 0, self.filled[:_TOP])
            filled[[set(self.row(row)) <= NO_LABEL for row in range(len(filled))]] = 0
            if self.cells.shape[1] == 2:  # a header with a blank corner fills only half of it
                filled = np.where(remarks, 0, self.cells[:_TOP, 1] != "")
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
            _as_slice(np.flatnonzero(~remark)), reason="a title, remark or repeated header"
        )
        if len(table.cells) < 2:
            raise InputError(f"{self.name} has no rows of data under its header.")
        return table

    def _is_footnote(self, row: int) -> bool:
        """Prose, which commas may have cut into a few cells, or a row of nothing but NA."""
        cells = [cell for cell in self.row(row) if cell not in NO_LABEL]
        if not cells:
            return True
        prose = len(cells[0].split()) > 2 or re.match(
            r"(?i)[*†‡]|(notes?|source|legend)\b", cells[0]
        )
        numbers = [
            cell for cell in cells if is_number(cell) and not re.fullmatch(r"(19|20)\d\d\.?", cell)
        ]
        return bool(prose) and not numbers and self.filled[row] < self.cells.shape[1]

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
        return self.cells[_as_slice(rows)][:, _as_slice(columns)]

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


def read_grids(file: File, encoding: str | None = None) -> dict[str, Grid]:
    """The sheets of a workbook by name, or a text file's one table."""
    if not is_workbook(file):
        return {file.name: read_grid(file, encoding)}
    content = io.BytesIO(read_bytes(file))
    if content.getvalue().startswith(b"PK"):
        _check_sheet_sizes(content, file.name)
    grids, is_open_document = {}, b"opendocument" in content.getvalue()[:200]
    try:
        content.seek(0)
        workbook = CalamineWorkbook.from_filelike(content)
        for title in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(title, load_merged_cells=not is_open_document)
            rows = sheet.to_python(skip_empty_area=False)
            cells = [[as_text(cell) for cell in row] for row in rows]
            _spread_merged(cells, sheet.merged_cell_ranges or [])
            if any(map(any, cells)):
                grids[title] = make_grid(enumerate(cells, 1), f"{file.name}, sheet {title!r}")
    except CalamineError as error:
        raise InputError(f"{file.name} cannot be read: {error}. Save it again as xlsx.") from None
    if not grids:
        raise InputError(f"{file.name} is empty.")
    return grids


def read_grid(file: File, encoding: str | None = None, *, ask: bool = True) -> Grid:
    text, notes = decoded(file, encoding, ask=ask)
    return replace(text_grid(text, file.name), notes=notes)


def _spread_merged(cells: list[list[str]], ranges: Sequence[Any]) -> None:
    """Write a merged cell's text into all that it covers. A title or footnote stays one cell."""
    crowded = [sum(map(bool, row)) > 1 for row in cells] if ranges else []
    for (top, left), (bottom, right) in ranges:
        text = cells[top][left] if top < len(cells) and left < len(cells[top]) else ""
        # One number over several samples is not a measurement of each.
        if text and crowded[top] and (left == right or not is_number(text) or top < 3):
            for row in cells[top : bottom + 1]:
                row[left : right + 1] = [text] * len(row[left : right + 1])


def read_side_table(file: File, encoding: str | None = None) -> pd.DataFrame:
    """A table of sample metadata or annotations; of a workbook, its longest sheet."""
    return (
        max(read_grids(file, encoding).values(), key=lambda grid: len(grid.cells)).table().frame()
    )


def is_workbook(file: File) -> bool:
    """By its first bytes: instruments write text files named .xls."""
    with reading(file.name), file.open("rb") as stream:
        return stream.read(4) in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def text_grid(text: str, name: str, separator: str | None = None) -> Grid:
    separator = separator or _separator(text)
    return make_grid(_records(text, name, separator), name, separator)


def make_grid(records: Iterable[tuple[int, list[str]]], name: str, separator: str = "") -> Grid:
    """A grid from numbered rows of stripped cells."""
    rows, lines, width = [], [], 0
    for line, cells in records:
        if any(cells):
            rows.append(np.array(cells, dtype=TEXT))
            lines.append(line)
            width = max(width, len(cells))
            check_cells(len(rows), width, name)
    if not rows:
        raise InputError(f"{name} is empty.")
    lengths = np.array([len(row) for row in rows])
    grid, used = np.zeros((len(rows), width), dtype=TEXT), np.zeros(width, dtype=bool)
    while rows:  # each row is freed as it is copied
        row = rows.pop()
        grid[len(rows), : len(row)] = row
        used[: len(row)] |= row != ""
    return Grid(
        name=name,
        cells=grid[:, _as_slice(np.flatnonzero(used))],
        lines=np.array(lines),
        lengths=np.cumsum(used)[lengths - 1],
        columns=np.flatnonzero(used) + 1,
        separator=separator,
    )


def split_lines(text: str) -> Iterator[str]:
    """Lines with their endings. A StringIO would take four bytes for each letter."""
    return io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")


def _records(text: str, name: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(split_lines(text), delimiter=separator, skipinitialspace=True)
    line, width = 1, 0
    try:
        for cells in reader:
            if reader.line_num > line and any(
                c.count(separator) > max(1, width - 2) for c in cells
            ):
                raise csv.Error("a quotation mark is never closed")
            yield line, list(map(str.strip, cells))
            line, width = reader.line_num + 1, max(width, len(cells))
    except csv.Error as error:
        raise InputError(f"In {name}, row {line} cannot be read: {error}.") from None


def _separator(text: str) -> str:
    """The separator that splits the most of the first lines into equally many cells."""
    lines = [
        re.sub(r'"[^"]*"', "q", line).rstrip("\r\n") for line in islice(split_lines(text), _TOP)
    ]

    def agreement(separator: str) -> int:
        counts = Counter(line.count(separator) for line in lines if separator in line)
        # A header that is one cell short still agrees.
        return max((counts[count] + min(1, counts[count - 1]) for count in list(counts)), default=0)

    best = max(_SEPARATORS, key=agreement)
    return best if agreement(best) > 0 and 4 * agreement(best) >= agreement(" ") else " "


def _check_sheet_sizes(content: io.BytesIO, name: str) -> None:
    """One far-off cell makes a sheet huge in memory, so ask the sheet for its extent first."""
    archive = open_zip(content, name)
    for member in archive.namelist():
        if member.startswith("xl/worksheets/") and member.endswith(".xml"):
            with reading(name), archive.open(member) as sheet:
                extent = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', sheet.read(4096))
            if extent:
                columns = sum((code - 64) * 26**k for k, code in enumerate(extent[1][::-1]))
                check_cells(int(extent[2]), columns, name, MOST_SHEET_CELLS)


def _as_slice(places: Places) -> Any:
    """A slice where the places allow one, since that copies nothing."""
    if len(places) and (np.diff(places) == 1).all():
        return slice(places[0], places[-1] + 1)
    return np.asarray(places, dtype=int)
