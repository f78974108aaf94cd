"""The command line's output folder, in which only files of an earlier run are ever replaced."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, get_args

from metabo_r.core.errors import InputError, listing
from metabo_r.core.files import check_room, replacing
from metabo_r.core.plain import field_types
from metabo_r.core.results import Result
from metabo_r.data.dataset import Dataset
from metabo_r.report.export import CONTENTS, CONTENTS_HEADING, REPORT, TOP_FILES, export_files
from metabo_r.report.parts import TASK, all_sections
from metabo_r.workflows.analysis.workflow import Analysis

_SUBFOLDERS = {"tables": "csv", "figures": "svg"}
_LEAST_BYTES, _BYTES_A_FEATURE, _BYTES_A_VALUE = 3 * 10**6, 1000, 12


def check_folder(folder: Path, data: Dataset | None = None) -> None:
    """Refuse, before the work, a folder that cannot take the output. Nothing is left behind."""
    size = _LEAST_BYTES
    if data is not None:
        size += _BYTES_A_FEATURE * data.x.shape[1] + _BYTES_A_VALUE * data.x.size
    try:
        for target in (folder, *(folder / name for name in _SUBFOLDERS)):
            nearest = next(p for p in (target, *target.absolute().parents) if os.path.lexists(p))
            if not nearest.is_dir():
                raise InputError(f"{str(nearest)!r} is not a folder. Choose another --out.")
            check_room(nearest, size if target == folder else 1)
        in_the_way = sorted(set(_like_ours(folder)) - _written_before(folder))
    except OSError as error:
        raise _unwritable(folder, error) from error
    if in_the_way:
        raise InputError(
            f"{str(folder)!r} holds {listing(in_the_way, 4)}, which metabo-r did not write and "
            "could overwrite. Choose another --out."
        )


def write_folder(
    result: Result, folder: Path, data: Dataset | None, reading: Mapping[str, Any]
) -> Path:
    """Write the export, and return the report's path. Old files go only once all new ones exist."""
    files = export_files(result, data, reading)
    try:
        targets = {folder / name: content for name, content in files.items()}
        for parent in {target.parent for target in targets}:
            parent.mkdir(parents=True, exist_ok=True)
        stale = _written_before(folder) - files.keys()
        with replacing(targets):
            for name in stale:
                (folder / name).unlink()
    except OSError as error:
        raise _unwritable(folder, error) from error
    return folder / REPORT


def _like_ours(folder: Path) -> Iterable[str]:
    """The files present that have a name which a run could write."""
    yield from (name for name in TOP_FILES if os.path.lexists(folder / name))
    kinds = all_sections()
    names = (section.name for section in kinds.values())
    parts = (name for name, hint in field_types(Analysis).items() if kinds.keys() & get_args(hint))
    prefixes = {TASK, "result", *names, *parts}
    for name, suffix in _SUBFOLDERS.items():
        for prefix in prefixes:
            yield from (f"{name}/{p.name}" for p in (folder / name).glob(f"{prefix}_*.{suffix}"))


def _written_before(folder: Path) -> set[str]:
    contents = folder / CONTENTS
    lines = contents.read_text("utf-8", "replace").splitlines() if contents.is_file() else []
    return set(lines) & set(_like_ours(folder)) if lines[:1] == [CONTENTS_HEADING] else set()


def _unwritable(folder: Path, error: OSError) -> InputError:
    return InputError(f"Cannot write to {str(folder)!r}: {error.strerror}. Choose another --out.")
