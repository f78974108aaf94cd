"""`write_report`: the report alone, or the export with every table and figure."""

import io
import tempfile
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from metabo_r.core.files import PathLike, output_path, write_whole
from metabo_r.core.results import Result
from metabo_r.core.saving import save_result
from metabo_r.report.figures import figures_by_part, render
from metabo_r.report.page import report_page
from metabo_r.report.settings import settings_text
from metabo_r.report.tables import csv_bytes, tables_of

REPORT, SETTINGS, SAVED, CONTENTS = TOP_FILES = (
    "report.html",
    "settings.json",
    "result.zip",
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
        export: that page, every table as CSV, every figure as SVG, the saved result (which for
        an analysis holds the data), and the settings for ``metabo-r analyze --settings``.
    """
    target = output_path(path, (".html", ".htm", ".zip"))
    if target.suffix.lower() != ".zip":
        return write_whole(target, report_page(result, figures_by_part(result)).encode())
    return write_export(result, target, {})


def write_export(result: Result, target: Path, reading: Mapping[str, Any]) -> Path:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in export_files(result, reading).items():
            archive.writestr(name, content)
    return write_whole(target, packed.getvalue())


def export_files(result: Result, reading: Mapping[str, Any]) -> dict[str, bytes]:
    """By their paths in the export. ``reading`` is how the command line read the data."""
    charts = figures_by_part(result)
    with tempfile.TemporaryDirectory() as folder:
        saved = save_result(result, Path(folder, SAVED)).read_bytes()
    files = {
        REPORT: report_page(result, charts).encode(),
        SETTINGS: settings_text(result, reading, SAVED).encode(),
        SAVED: saved,
    }
    files |= {f"tables/{name}.csv": csv_bytes(table) for name, table in tables_of(result).items()}
    for part, own in charts.items():
        files |= {f"figures/{part}_{name}.svg": render(c, ".svg") for name, c in own.items()}
    listed = "\n".join([CONTENTS_HEADING, CONTENTS, *files, ""])
    return {CONTENTS: listed.encode()} | files
