"""Results on disk: a zip of one JSON document and its arrays. See docs/saved-format.md."""

import io
import json
import math
import os
import secrets
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from metabo_r.data.dataset import Dataset
from metabo_r.errors import InputError
from metabo_r.plain import UnknownNameError, from_plain, to_plain
from metabo_r.results import Result
from metabo_r.version import __version__

FORMAT = 1
_DOCUMENT = "result.json"
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),  # of the archive
    *(ValueError, TypeError, LookupError, AttributeError),  # of what it holds
)


def save_result(result: Result | Dataset, path: str | os.PathLike[str]) -> Path:
    """Save a result, or a data set, as a zip that `load_result` opens in R and Python.

    An existing file is replaced only once the new one is complete.

    Returns
    -------
    Path
        Where it was written.
    """
    if not isinstance(result, Result | Dataset):
        raise InputError(f"result must be a result or a data set, got {type(result).__name__}.")
    path, plain = _as_path(path), to_plain(result)
    target = path.resolve()
    draft = target.parent / f".{secrets.token_hex(8)}.partial"
    try:
        with draft.open("xb") as file:
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                document = {"format": FORMAT, "version": __version__}
                document["result"] = _stored(plain, archive)
                with archive.open(_DOCUMENT, "w") as member:
                    member.write(json.dumps(document, allow_nan=False).encode())
            file.flush()
            os.fsync(file.fileno())
        if target.is_file():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    except OSError as error:
        raise InputError(
            f"Cannot write {str(path)!r}: {error.strerror}. Name a file in a folder that exists "
            "and that you may write to."
        ) from error
    finally:
        if draft.exists():
            draft.unlink()
    return path


def load_result(path: str | os.PathLike[str]) -> Any:
    """Open what `save_result` wrote, in R or Python, with this release or an earlier one.

    Nothing in the file is run as code.

    Returns
    -------
    Result or Dataset
        As it was saved.
    """
    path = _as_path(path)
    name = repr(str(path))
    if not path.is_file():
        raise InputError(f"There is no file {name}. Give the path that save_result wrote to.")
    try:
        with zipfile.ZipFile(path) as archive:
            document = json.loads(archive.read(_DOCUMENT))
            if document["format"] > FORMAT:
                raise UnknownNameError(f"format {document['format']}")
            result = from_plain(_restored(document["result"], archive))
        if not isinstance(result, Result | Dataset):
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


def _as_path(path: Any) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"path must be the path of a file, got {type(path).__name__}.")
    return Path(path).expanduser()


def _stored(plain: Any, archive: zipfile.ZipFile) -> Any:
    """``plain`` as JSON can hold it. Its arrays go into the archive."""
    if isinstance(plain, dict):
        return {key: _stored(item, archive) for key, item in plain.items()}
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
            return {key: _restored(item, archive) for key, item in stored.items()}
        case list():
            return [_restored(item, archive) for item in stored]
    return stored
