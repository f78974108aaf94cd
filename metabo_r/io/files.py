"""Files, folders and zips, the limits on their size, and their bytes as text."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import cast

import charset_normalizer

from metabo_r.core.errors import InputError

File = Path | zipfile.Path

MOST_BYTES = 32 * 10**9
MOST_CELLS = 2 * 10**9
MOST_SHEET_CELLS = 2 * 10**8
MOST_EXPANSION = 200  # times a zip's own size, once past the next limit
_HARMLESS_BYTES = 10**8
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn what the system and damaged zips raise into a message."""
    try:
        yield
    except (OSError, EOFError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{name} cannot be read: {error}. Save or download it again.") from None


def read_bytes(file: File) -> bytes:
    if isinstance(file, Path) and (size := file.stat().st_size) > MOST_BYTES:
        raise InputError(
            f"{file.name} has {size:,} bytes, past the limit of {MOST_BYTES:,}. Filter the "
            "features first."
        )
    with reading(file.name):
        return file.read_bytes()


def read_text(file: File) -> str:
    matches = charset_normalizer.from_bytes(
        read_bytes(file), cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False
    )
    # Nearly any bytes are valid Windows text, so Unicode comes first whatever the scores say.
    match = min(matches, key=lambda found: _ENCODINGS.index(found.encoding), default=None)
    if match is None or "\0" in (text := str(match)):
        raise InputError(
            f"{file.name} is not a text table or a workbook that can be read. Export the feature "
            "table, or save it again, as CSV (UTF-8) or xlsx."
        )
    return text.removeprefix("\ufeff")


def open_zip(source: Path | io.BytesIO, name: str) -> zipfile.ZipFile:
    """Open a zip, which may be a workbook, unless it expands past the limits."""
    with reading(name):
        archive = zipfile.ZipFile(source)
    packed = sum(member.compress_size for member in archive.infolist())
    size = sum(member.file_size for member in archive.infolist())
    if size > min(MOST_BYTES, max(_HARMLESS_BYTES, MOST_EXPANSION * packed)):
        raise InputError(
            f"{name} expands to {size:,} bytes, past the limit of {MOST_EXPANSION} times its size "
            f"or {MOST_BYTES:,} bytes. If you trust it, unpack it and read the table itself."
        )
    return archive


def check_cells(rows: int, columns: int, name: str, most: int = MOST_CELLS) -> None:
    if rows * columns > most:
        raise InputError(
            f"{name} spans {rows:,} rows by {columns:,} columns, past the limit of "
            f"{most:,} cells. Remove stray cells, or filter the features first."
        )


def files_beside(file: File) -> list[File]:
    return files_in(cast(File, file.parent))


def files_in(folder: File) -> list[File]:
    """The files of a folder, or of the one folder that it wraps, without hidden ones."""
    with reading(folder.name):
        entries = [item for item in folder.iterdir() if not item.name.startswith((".", "__", "~$"))]
    if len(entries) == 1 and entries[0].is_dir():
        return files_in(entries[0])
    return sorted((item for item in entries if item.is_file()), key=lambda item: item.name)
