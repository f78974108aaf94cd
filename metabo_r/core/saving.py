"""Results on disk: a zip of one JSON document and its arrays. See docs/saved-format.md."""

import io
import json
import math
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from metabo_r.core.errors import InputError
from metabo_r.core.files import PathLike, as_path, write_whole
from metabo_r.core.migrations import FORMAT, migrate
from metabo_r.core.plain import UnknownNameError, from_plain, to_plain
from metabo_r.core.results import Stored
from metabo_r.version import __version__

_DOCUMENT = "result.json"
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),  # of the archive
    *(ValueError, TypeError, LookupError, AttributeError),  # of what it holds
)


def save_result(result: Stored, path: PathLike) -> Path:
    """Save a result, or a data set, as a zip that `load_result` opens in R and Python.

    An existing file is replaced only once the new one is complete.

    Returns
    -------
    Path
        Where it was written.
    """
    if not isinstance(result, Stored):
        raise InputError(f"result must be a result or a data set, got {type(result).__name__}.")
    return write_whole(as_path(path), saved_bytes(result))


def saved_bytes(result: Stored) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        stored = _stored(to_plain(result), archive)
        document = {"format": FORMAT, "version": __version__, "result": stored}
        with archive.open(_DOCUMENT, "w") as member:
            member.write(json.dumps(document, allow_nan=False).encode())
    return content.getvalue()


def load_result(path: PathLike) -> Any:
    """Open what `save_result` wrote, in R or Python, with this release or an earlier one.

    Nothing in the file is run as code.

    Returns
    -------
    Result or Dataset
        As it was saved.
    """
    path = as_path(path)
    name = repr(str(path))
    if not path.is_file():
        raise InputError(f"There is no file {name}. Give the path that save_result wrote to.")
    try:
        with zipfile.ZipFile(path) as archive:
            document = json.loads(archive.read(_DOCUMENT))
            if document["format"] > FORMAT:
                raise UnknownNameError(f"format {document['format']}")
            plain = _restored(document["result"], archive)
        migrate(plain, document["format"])
        result = from_plain(plain)
        if not isinstance(result, Stored):
            raise ValueError("it holds no result")
    except UnknownNameError as error:
        raise InputError(
            f"{name} was saved by version {document.get('version')} and uses {error}, which "
            f"version {__version__} does not know. Upgrade to open it."
        ) from error
    except PermissionError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}.") from error
    except _DAMAGE as error:
        raise InputError(
            f"{name} is damaged, or was not written by save_result ({error}). Copy or save it "
            "again. For a table of measurements, use read_dataset."
        ) from error
    return result


def _stored(plain: Any, archive: zipfile.ZipFile) -> Any:
    """``plain`` as JSON can hold it. Its arrays go into the archive."""
    if isinstance(plain, dict):
        return {re.sub(r"^\$", "$$", key): _stored(item, archive) for key, item in plain.items()}
    if isinstance(plain, list):
        return [_stored(item, archive) for item in plain]
    if isinstance(plain, float) and not math.isfinite(plain):
        return {"$float": str(plain)}
    if isinstance(plain, np.ndarray):
        name = f"arrays/{len(archive.filelist)}.npy"
        with archive.open(name, "w", force_zip64=True) as member:
            np.lib.format.write_array(member, plain, allow_pickle=False)
        return {"$array": name}
    return plain


def _restored(stored: Any, archive: zipfile.ZipFile) -> Any:
    match stored:
        case {"$float": str(text)}:
            return float(text)
        case {"$array": str(name)}:
            # Read whole first: the zip's checksum is verified only at the end of a member.
            return np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
        case dict():
            return {key.removeprefix("$"): _restored(item, archive) for key, item in stored.items()}
        case list():
            return [_restored(item, archive) for item in stored]
    return stored
