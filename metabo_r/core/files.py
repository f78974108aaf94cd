"""Writing one file, so that a failure leaves the old one as it was."""

import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

from metabo_r.core.errors import InputError, listing

PathLike = str | os.PathLike[str]


def as_path(path: Any) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"path must be the path of a file, got {type(path).__name__}.")
    return Path(os.path.expanduser(path))


def output_path(path: Any, suffixes: tuple[str, ...]) -> Path:
    target = as_path(path)
    if target.suffix.lower() not in suffixes:
        raise InputError(f"path must end in one of {listing(suffixes)}, got {str(path)!r}.")
    if not os.path.isdir(target.parent):
        raise InputError(f"There is no folder {str(target.parent)!r}. Create it first.")
    return target


def write_whole(path: Path, content: bytes) -> Path:
    try:
        replace_file(path, content)
    except OSError as error:
        raise InputError(
            f"Cannot write {str(path)!r}: {error.strerror}. Choose another path."
        ) from error
    return path


def replace_file(path: Path, content: bytes) -> None:
    """Whole or not at all, whatever kills the process."""
    target = path.resolve()
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".writing-") as staging:
        draft = Path(staging, "draft")
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file)  # or a power cut could leave the name with no content
        if target.is_file():
            shutil.copymode(target, draft)
        draft.replace(target)
