"""Every table of a result, and its text for spreadsheets."""

import csv
import re
from dataclasses import fields
from typing import Any

import pandas as pd

from metabo_r.core.results import Result
from metabo_r.report.parts import parts_of

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")


def tables_of(result: Result) -> dict[str, pd.DataFrame]:
    """By ``part_field``. Each part's single values are gathered in ``part_summary``."""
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
    return tables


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
