"""The files of an export."""

from collections.abc import Mapping
from typing import Any

from metabo_r.report.settings import settings_text
from metabo_r.report.tables import csv_bytes, tables_of
from metabo_r.results import Result

REPORT, SETTINGS, SAVED, CONTENTS = TOP_FILES = (
    "findings.txt",
    "settings.json",
    "result.zip",
    "contents.txt",
)
CONTENTS_HEADING = "Written by metabo_r. A new run into this folder replaces these files only:"


def export_files(result: Result, reading: Mapping[str, Any]) -> dict[str, bytes]:
    files = {
        REPORT: f"{result}\n".encode(),
        SETTINGS: settings_text(result, reading, SAVED).encode(),
    }
    files |= {f"tables/{name}.csv": csv_bytes(table) for name, table in tables_of(result).items()}
    listed = "\n".join([CONTENTS_HEADING, CONTENTS, *files, ""])
    return {CONTENTS: listed.encode()} | files
