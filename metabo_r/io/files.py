"""Files, folders and zips, the limits on their size, and their bytes as text."""

import io
import json
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import cast

from metabo_r.core.errors import InputError
from metabo_r.io.question import Question

File = Path | zipfile.Path

MOST_BYTES = 32 * 10**9
MOST_CELLS = 2 * 10**9
MOST_SHEET_CELLS = 10**8  # calamine's own limit
MOST_EXPANSION = 200  # times a zip's own size, once past the next limit
_HARMLESS_BYTES = 10**8
# Western text has a special letter here and there. UTF-8 and other scripts have runs of them.
_NOT_WESTERN = re.compile(rb"[\x80-\xff]([\x80-\xde]|[\x80-\xff]{2})")
_FEW_BROKEN = 4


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
    return decoded(file, ask=False)[0]


def decoded(
    file: File, encoding: str | None = None, *, ask: bool = True
) -> tuple[str, tuple[str, ...]]:
    """A file's text, and a note if it is not all Unicode. ``encoding`` serves only such files."""
    content = read_bytes(file)
    codec: str = json.detect_encoding(content)
    text = content.decode(codec, "replace")
    if text.count("\0") > min(_FEW_BROKEN, len(text) / 200):
        raise InputError(
            f"{file.name} is not a text table or a workbook that can be read. Export the feature "
            "table, or save it again, as CSV (UTF-8) or xlsx."
        )
    if text.count("\ufffd") <= content.count("\ufffd".encode()):
        return text, ()
    codec = encoding or (codec if _NOT_WESTERN.search(content) else "cp1252")
    text = content.decode(codec, "replace")
    broken = text.count("\ufffd")
    mostly = 2 * broken > len(text) - len(text.encode("ascii", "ignore"))
    if broken > _FEW_BROKEN and mostly and ask and encoding is None:
        raise Question(
            f"{file.name} is not Unicode, so its names would be garbled. Give its encoding: "
            "encoding='gbk' (Chinese), 'shift_jis', 'cp949' (Korean), 'cp1251' (Cyrillic) or "
            "'cp1252' (Western European); or 'utf-8' if just some bytes are broken.",
            "encoding",
            ("gbk", "shift_jis", "cp949", "cp1251", "cp1252", "utf-8"),
        )
    how = f"{codec}, with \ufffd for broken bytes" if broken else "Western European"
    note = f"{file.name} is not all Unicode, and was read as {how}. If names look wrong, give "
    return text, (f"{note}encoding=.",) if broken or encoding is None else ()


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
