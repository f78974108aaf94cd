"""A finished result is kept, even where it cannot be written as asked."""

import secrets
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs import user_data_path

from metabo_r.core.errors import InputError
from metabo_r.core.files import replace_file
from metabo_r.core.results import Stored
from metabo_r.core.saving import saved_bytes


@contextmanager
def rescuing(result: Stored) -> Iterator[None]:
    """If the block fails, save the result on another disk, and have the error say where."""
    try:
        yield
    except Exception as error:
        if (path := _saved_elsewhere(result)) is None:
            raise
        kept = f"The result is kept in {str(path)!r}. load_result opens it, for write_report."
        if isinstance(error, InputError):
            raise InputError(f"{error} {kept}") from error
        error.add_note(kept)
        raise


def _saved_elsewhere(result: Stored) -> Path | None:
    for private_folder in (_in_home, _in_temporary_folder):
        with suppress(Exception):
            content = saved_bytes(result)
            path = private_folder() / f"{time.strftime('%Y-%m-%d')}-{secrets.token_hex(3)}.zip"
            replace_file(path, content)
            return path
    return None


def _in_home() -> Path:
    folder = user_data_path("metabo_r") / "rescued"
    folder.mkdir(0o700, parents=True, exist_ok=True)
    return folder


def _in_temporary_folder() -> Path:
    return Path(tempfile.mkdtemp(prefix="metabo_r-rescued-"))
