"""Recognise what a path holds, by its structure."""

from functools import partial
from pathlib import Path

from metabo_r.errors import InputError
from metabo_r.readers.files import files_in
from metabo_r.readers.isatab import is_isatab, read_isatab
from metabo_r.readers.plain import read_plain
from metabo_r.readers.source import Hints, Source
from metabo_r.readers.table import read_grids


def open_source(path: Path, hints: Hints) -> Source:
    if path.is_dir():
        if not is_isatab(files_in(path)):
            raise InputError(f"{path} is not an ISA-Tab folder.")
        return read_isatab(path.name, files_in(path), hints)
    grids = read_grids(path)
    return Source(path.name, {k: partial(read_plain, grid, hints) for k, grid in grids.items()})
