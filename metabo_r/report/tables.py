"""Every table of a result, and its forms for spreadsheets."""

import csv
import io
import re
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter

from metabo_r.core.results import Result
from metabo_r.data.dataset import Dataset
from metabo_r.models.names import model_name
from metabo_r.report.drawing.labels import printable
from metabo_r.report.parts import TASK, has_no_answer, origin_of, parts_of, section_of

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")
_SHEET_ROWS = 5000  # a workbook is slow to write and to open beyond this


def titled_tables(part: Result) -> dict[str, tuple[str, pd.DataFrame]]:
    """The tables that people read, by field: none that is empty, and models by their names."""
    tables = {}
    for key, title in () if has_no_answer(part) else section_of(part).tables.items():
        table = getattr(part, key, None)
        if (
            isinstance(table, pd.DataFrame)
            and len(table)
            and not (key == "by_class" and part.positive)
        ):
            models = table.filter(["model", "best_model", "champion"])
            tables[key] = title, table.assign(**models.map(model_name))
    return tables


def tables_of(result: Result) -> dict[str, pd.DataFrame]:
    """Those with rows, by ``part_field``. A part's single values are in ``part_summary``."""
    tables = {}
    for name, part in parts_of(result).items():
        summary = []
        for field in fields(part):
            value = getattr(part, field.name)
            if isinstance(value, pd.DataFrame):
                by_class = not pd.api.types.is_integer_dtype(value.index)
                tables[f"{name}_{field.name}"] = (
                    value.reset_index(names="class", allow_duplicates=True) if by_class else value
                )
            elif field.name.endswith("_interval") and value is not None:
                stem = field.name.removesuffix("interval")
                summary += [(f"{stem}low", value[0]), (f"{stem}high", value[1])]
            elif isinstance(value, tuple):
                summary += [(field.name, item) for item in value]
            elif value is not None and pd.api.types.is_scalar(value):
                summary.append((field.name, value))
        tables[f"{name}_summary"] = pd.DataFrame(summary, columns=["field", "value"], dtype=object)
    return {name: table for name, table in tables.items() if len(table)}


def workbook_bytes(result: Result, data: Dataset | None) -> bytes:
    """The findings, a list of the sheets, and the tables that a paper needs."""
    sheets = {
        f"{name}_{key}"[:31]: (f"{section_of(part).heading}: {title}", table)
        for name, part in parts_of(result).items()
        if not name.startswith(f"{TASK}_")
        for key, (title, table) in titled_tables(part).items()
        if key in section_of(part).paper
    }
    if (origin := origin_of(result, data)) and len(origin.set_aside):
        sheets["set_aside"] = "Rows and columns of the source that were set aside", origin.set_aside
    cut = f" (the first {_SHEET_ROWS:,} rows; the folder tables has all)"
    contents = [
        (name, title + cut * (len(own) > _SHEET_ROWS)) for name, (title, own) in sheets.items()
    ]
    tables = {
        "findings": pd.DataFrame({"findings": result.findings()}),
        "contents": pd.DataFrame(contents, columns=["sheet", "holds"]),
    } | {name: table.dropna(axis=1, how="all") for name, (_, table) in sheets.items()}
    book, packed = Workbook(write_only=True), io.BytesIO()
    for name, table in tables.items():
        _fill(book.create_sheet(name), table.head(_SHEET_ROWS))
    book.save(packed)
    return packed.getvalue()


def _fill(sheet: Any, table: pd.DataFrame) -> None:
    def cell(value: Any) -> Any:
        if (isinstance(value, float) and not np.isinf(value)) or isinstance(value, int | None):
            return value
        text = WriteOnlyCell(sheet, printable(str(value)))
        text.data_type = "s"  # or =1+1 would be a formula
        return text

    sheet.freeze_panes = "A2"
    for number, (name, column) in enumerate(table.items(), 1):
        texts = (len(value) for value in [name, *column.head(50)] if isinstance(value, str))
        sheet.column_dimensions[get_column_letter(number)].width = min(max(10, *texts) + 2, 90)
    header = [cell(name) for name in table.columns]
    for title in header:
        title.font = Font(bold=True)
    sheet.append(header)
    for row in table.astype(object).where(table.notna(), None).itertuples(index=False):
        sheet.append([cell(value) for value in row])


def csv_bytes(table: pd.DataFrame) -> bytes:
    """UTF-8 with the mark that Excel needs to see it as such."""
    safe = pd.DataFrame(
        {
            number: column if column.dtype.kind in "biuf" else column.map(_as_text)
            for number, (_, column) in enumerate(table.items())
        }
    )
    text = safe.to_csv(
        index=False,
        header=[_as_text(str(name)) for name in table.columns],
        quoting=csv.QUOTE_NONNUMERIC,
        lineterminator="\n",
    )
    return text.encode("utf-8-sig")


def _as_text(cell: Any) -> Any:
    """An apostrophe stops a spreadsheet from running text such as ``=1+1``."""
    runs = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if runs else cell
