"""The one table reader: a text file or a sheet as a grid of text cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from metabo_r.core.errors import InputError
from metabo_r.core.text import as_text
from metabo_r.io.cells import (
    TEXT,
    is_number,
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
from metabo_r.io.table import TOP, Grid

_SEPARATORS = "\t;,|"
_MOST_PADDING, _HARMLESS_CELLS = 50, 10**7  # times the cells that a file holds, once past so many
csv.field_size_limit(max(csv.field_size_limit(), 10**8))  # a cell can hold a whole spectrum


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
    used = np.zeros(width, dtype=bool)
    for row in rows:
        used[: len(row)] |= row != ""
    lengths = np.cumsum(used)[[len(row) - 1 for row in rows]]
    _check_padding(lengths, lines, name)
    grid, all_used = np.zeros((len(rows), lengths.max()), dtype=TEXT), used.all()
    while rows:  # each row is freed as it is copied
        row = rows.pop()
        grid[len(rows), : lengths[len(rows)]] = row if all_used else row[used[: len(row)]]
    return Grid(
        name=name,
        cells=grid,
        lines=np.array(lines),
        lengths=lengths,
        columns=np.flatnonzero(used) + 1,
        separator=separator,
    )


def _check_padding(lengths: np.ndarray, lines: list[int], name: str) -> None:
    """Every row takes the memory of the widest."""
    if len(lengths) * lengths.max() > max(_HARMLESS_CELLS, _MOST_PADDING * lengths.sum()):
        raise InputError(
            f"In {name}, row {lines[lengths.argmax()]} has {lengths.max():,} cells but most rows "
            f"have {int(np.median(lengths)):,}. Correct or remove that row."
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
        re.sub(r'"[^"]*"', "q", line).rstrip("\r\n") for line in islice(split_lines(text), TOP)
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
