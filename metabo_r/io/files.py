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
MOST_SHEET_CELLS = 2 * 10**8
MOST_EXPANSION = 200  # times a zip's own size, once past the next limit
_HARMLESS_BYTES = 10**8
_UNDECODED = re.compile("[\udc80-\udcff]+")
_FEW_BROKEN = 3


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
    unicode = json.detect_encoding(content)
    text = content.decode(unicode, "surrogateescape" if "8" in unicode else "replace")
    if "\0" in text:
        raise InputError(
            f"{file.name} is not a text table or a workbook that can be read. Export the feature "
            "table, or save it again, as CSV (UTF-8) or xlsx."
        )
    runs = [] if text.isascii() else _UNDECODED.findall(text)
    if not runs:
        return text, ()
    if encoding is not None:
        text, how = content.decode(encoding, "replace"), f"{encoding}, with \ufffd for broken bytes"
        if "\ufffd" not in text:
            return text, ()
    elif len(runs) <= _FEW_BROKEN and re.search("[^\0-\x7f\udc80-\udcff]", text):
        text, how = _UNDECODED.sub("\ufffd", text), "UTF-8, with \ufffd for broken bytes"
    # Western text has a special letter here and there; other scripts have little else.
    elif (
        not ask
        or all(len(run) < 2 or _western(run) in ("çã", "çõ", "öß", "üß", "éé") for run in runs)
        or len(runs) <= _FEW_BROKEN < text.count("\n") / 20
    ):
        text, how = _UNDECODED.sub(lambda run: _western(run[0]), text), "Western European"
    else:
        raise Question(
            f"{file.name} is not Unicode, so its names would be garbled. Give its encoding: "
            "encoding='gbk' (Chinese), 'shift_jis', 'cp949' (Korean), 'cp1251' (Cyrillic) or "
            "'cp1252' (Western European), or save it as CSV (UTF-8).",
            "encoding",
            ("gbk", "shift_jis", "cp949", "cp1251", "cp1252"),
        )
    note = f"{file.name} is not all Unicode, and was read as {how}."
    return text, (f"{note} If names look wrong, give encoding=.",)


def _western(run: str) -> str:
    return run.encode("utf-8", "surrogateescape").decode("cp1252", "replace")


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
