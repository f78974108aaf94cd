"""The studies that a collection is given, by name, and their matrices."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from metabo_r.core.errors import InputError
from metabo_r.core.text import unique_names
from metabo_r.data.dataset import Dataset
from metabo_r.io.hints import Hints
from metabo_r.io.matrix import Matrix
from metabo_r.io.plain import with_prefixes
from metabo_r.io.reading import locate
from metabo_r.io.recognition import open_source
from metabo_r.io.repositories.accessions import is_accession
from metabo_r.io.source import Source as Opened

Source = str | os.PathLike[str] | Dataset


@dataclass(frozen=True)
class Assay:
    """One matrix of a study. ``given`` is the data set it came as, if it came as one."""

    matrix: Matrix
    given: Dataset | None = None

    @property
    def labels(self) -> pd.Series | None:
        return None if self.given is None else self.given.y


def named_sources(sources: Any) -> dict[str, Source]:
    """One source, a list or a mapping, as a mapping. A source that is listed twice counts once."""
    if isinstance(sources, str | os.PathLike | Dataset):
        sources = [sources]
    if isinstance(sources, pd.DataFrame) or not pd.api.types.is_list_like(sources):
        raise _not_a_source(sources)
    given = list(sources.values() if isinstance(sources, Mapping) else sources)
    for source in given:
        if not isinstance(source, str | os.PathLike | Dataset):
            raise _not_a_source(source)
    if not given:
        raise InputError("sources is empty. Give at least one path, accession or data set.")
    if isinstance(sources, Mapping):
        names = [str(name) for name in sources]
    else:
        given = list({_identity(source): source for source in given}.values())
        names = [_name(source) for source in given]
    return dict(zip(unique_names(names, "data set "), given, strict=True))


def local_source(source: Source, progress: bool) -> Path | Dataset:
    return source if isinstance(source, Dataset) else locate(source, progress=progress)


def open_assays(source: Path | Dataset) -> dict[str, Callable[[], Assay]]:
    """The matrices of a source by name, each read when it is asked for."""
    if isinstance(source, Dataset):
        return {"": lambda: Assay(Matrix.of(source), source)}
    opened = open_source(source, Hints())
    return {name: partial(_read, opened, name) for name in opened.matrices}


def _read(opened: Opened, name: str) -> Assay:
    if opened.default not in (None, name):
        raise InputError(f"It is another version of the measurements in {opened.default!r}.")
    return Assay(with_prefixes(opened.matrices[name](), None))


def _identity(source: Source) -> object:
    if isinstance(source, Dataset):
        return id(source)
    if is_accession(str(source)) and not os.path.exists(source):
        return str(source).strip().upper()
    return os.path.realpath(os.path.expanduser(source))


def _name(source: Source) -> str:
    if isinstance(source, Dataset):
        return ""
    name = Path(os.path.abspath(source)).name
    return name.strip().upper() if is_accession(name) else name


def _not_a_source(value: Any) -> InputError:
    return InputError(
        f"A source must be a path, an accession or a Dataset, got {type(value).__name__}. For "
        "data in memory, use as_dataset."
    )
