"""Writing files, so that a failure leaves the old ones as they were.

A draft is a plain file beside its target. On Windows, `tempfile` hangs in a folder that cannot be
written to, and what is moved out of its folders stays private to the owner.
"""

import errno
import os
import re
import secrets
import shutil
import socket
import time
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from metabo_r.core.errors import InputError, listing

PathLike = str | os.PathLike[str]
Value = TypeVar("Value")

_MACHINE = f"{zlib.crc32(os.fsencode(socket.gethostname())):08x}"
_DRAFT = re.compile(r"\.draft-(?P<machine>[0-9a-f]{8})-(?P<process>\d{1,9})-[0-9a-f]{8}")
_LONGEST_WRITE = 3600  # seconds
_LARGEST_TRIAL = 2**24  # bytes
_WAITS = (0.01, 0.03, 0.1, 0.3, 1)  # seconds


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
    with replacing({path.resolve(): content}):
        pass


@contextmanager
def replacing(files: Mapping[Path, bytes]) -> Iterator[None]:
    """Draft all the files, run the block, and only then put them in place."""
    with _drafts(files) as drafts:
        yield
        for target, draft in drafts.items():
            patiently(draft.replace, target)


def check_room(folder: Path, size: int) -> None:
    """Raise the OSError that writing so many bytes would. A quota shows only by trying."""
    with _drafts({folder / "trial": os.urandom(min(size, _LARGEST_TRIAL))}):
        pass
    if size > _LARGEST_TRIAL and size > shutil.disk_usage(folder).free:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def patiently(action: Callable[..., Value], *arguments: Any) -> Value:
    """Windows refuses to replace a file while it is read, and to read it while it is replaced."""
    for wait in _WAITS:
        with suppress(PermissionError):
            return action(*arguments)
        time.sleep(wait)
    return action(*arguments)


@contextmanager
def _drafts(files: Mapping[Path, bytes]) -> Iterator[dict[Path, Path]]:
    for folder in {target.parent for target in files}:
        _remove_abandoned_drafts(folder)
    drafts = {
        target: target.parent / f".draft-{_MACHINE}-{os.getpid()}-{secrets.token_hex(4)}"
        for target in files
    }
    try:
        for target, draft in drafts.items():
            with draft.open("xb") as file:
                if target.is_file():
                    shutil.copymode(target, draft)
                file.write(files[target])
                file.flush()
                os.fsync(file)  # or a power cut could leave the name with no content
        yield drafts
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()


def _remove_abandoned_drafts(folder: Path) -> None:
    with suppress(OSError):
        for name in filter(None, map(_DRAFT.fullmatch, os.listdir(folder))):
            with suppress(OSError):
                draft = folder / name[0]
                is_old = time.time() - draft.stat().st_mtime > _LONGEST_WRITE
                if is_old or (name["machine"] == _MACHINE and _has_ended(int(name["process"]))):
                    draft.unlink()


def _has_ended(process: int) -> bool:
    if os.name != "posix":  # signal 0 is Ctrl-C there
        return False
    try:
        os.kill(process, 0)
    except ProcessLookupError:
        return True
    return False
