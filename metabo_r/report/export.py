"""`write_report`: the report alone, or the export with every table and figure."""

import io
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from metabo_r.core.files import PathLike, output_path, write_whole
from metabo_r.core.results import Result
from metabo_r.core.saving import saved_bytes
from metabo_r.data.dataset import Dataset
from metabo_r.report.figures import render
from metabo_r.report.page import report_page
from metabo_r.report.parts import figures_by_part
from metabo_r.report.settings import settings_text
from metabo_r.report.tables import csv_bytes, tables_of, workbook_bytes

REPORT, WORKBOOK, SETTINGS, SAVED, DATA, CONTENTS = TOP_FILES = (
    "report.html",
    "paper_tables.xlsx",
    "settings.json",
    "result.zip",
    "analysed_data.zip",
    "contents.txt",
)
CONTENTS_HEADING = "Written by metabo_r. A new run into this folder replaces these files only:"


def write_report(result: Result, path: PathLike) -> Path:
    """Write the report of an analysis or of any single result, and return the path.

    An existing file is replaced only once the new one is complete.

    Parameters
    ----------
    path
        Ending in ``.html``, one self-contained page that opens offline. Ending in ``.zip``, the
        export: that page, a workbook of the tables that a paper needs, every table as CSV, every
        figure as SVG, the saved result (which for an analysis holds the data), and the settings
        for ``metabo-r analyze --settings``.
    """
    return write_with_data(result, output_path(path, (".html", ".htm", ".zip")), None, {})


def write_with_data(
    result: Result, target: Path, data: Dataset | None, reading: Mapping[str, Any]
) -> Path:
    """`write_report`, for a caller that knows the ``data`` and the options of its ``reading``."""
    if target.suffix.lower() != ".zip":
        page = report_page(result, figures_by_part(result), getattr(result, "data", data))
        return write_whole(target, page.encode())
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in export_files(result, data, reading).items():
            archive.writestr(name, content)
    return write_whole(target, packed.getvalue())


def export_files(
    result: Result, data: Dataset | None, reading: Mapping[str, Any]
) -> dict[str, bytes]:
    """By their paths in the export."""
    charts, data = figures_by_part(result), getattr(result, "data", data)
    holder = SAVED if hasattr(result, "data") else DATA
    files = {
        WORKBOOK: workbook_bytes(result, data),
        REPORT: report_page(result, charts, data).encode(),
        SETTINGS: settings_text(result, data, reading, holder).encode(),
    }
    for name, value in ({holder: data} | {SAVED: result}).items():
        if value is not None:
            files[name] = saved_bytes(value)
    files |= {f"tables/{name}.csv": csv_bytes(table) for name, table in tables_of(result).items()}
    for own in charts.values():
        files |= {f"figures/{name}.svg": render(figure, ".svg") for name, figure in own.items()}
    listed = "\n".join([CONTENTS_HEADING, CONTENTS, *files, ""])
    return {CONTENTS: listed.encode()} | files
