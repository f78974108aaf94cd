"""Recognise what a path holds, by its structure."""

import re
import zipfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from metabo_r.core.errors import InputError, listing
from metabo_r.core.text import name_key
from metabo_r.io.files import File, decoded, files_beside, files_in, open_zip
from metabo_r.io.formats.biocrates import read_biocrates
from metabo_r.io.formats.blocks import read_blocks
from metabo_r.io.formats.exports import read_marked, read_progenesis
from metabo_r.io.formats.isatab import is_isatab, read_isatab
from metabo_r.io.formats.long import read_long
from metabo_r.io.formats.mwtab import is_mwtab, read_mwtab
from metabo_r.io.formats.mztab import is_mztab, read_mztab
from metabo_r.io.formats.stepped import read_stepped
from metabo_r.io.formats.workbooks import read_workbook
from metabo_r.io.grids import is_workbook, read_grids, read_side_table, text_grid
from metabo_r.io.hints import Hints
from metabo_r.io.matrix import Matrix, with_annotations, with_metadata
from metabo_r.io.plain import read_plain
from metabo_r.io.source import Source, possible_ids
from metabo_r.io.table import Grid

_W4M = r"(?i)data[ _-]?matrix"
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".tabular", ".xlsx", ".xls", ".json", ".mztab")


def open_source(path: Path, hints: Hints) -> Source:
    if path.is_dir():
        return _open_folder(path, path.name, hints)
    if zipfile.is_zipfile(path):
        archive = open_zip(path, path.name)
        if not {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):  # not a workbook
            return _open_folder(zipfile.Path(archive), path.name, hints)
    if re.fullmatch(r"[isam]_.*\.(txt|tsv)", path.name) and is_isatab(files := files_beside(path)):
        study = read_isatab(path.parent.name, files, hints)
        chosen = study.matrices.get(path.name)
        return study if chosen is None else Source(path.name, {path.name: chosen})
    return _open_file(path, hints)


def _open_folder(folder: File, name: str, hints: Hints) -> Source:
    files = files_in(folder)
    if is_isatab(files):
        return read_isatab(name, files, hints)
    tables = [file for file in files if file.name.casefold().endswith(_TABLE_SUFFIXES)]
    main = [file for file in tables if re.search(_W4M, file.name)]
    main = main or [file for file in tables if not file.name.casefold().endswith("_results.txt")]
    if len(main) == 1:
        return _open_file(main[0], hints)
    held = f"It holds {listing(file.name for file in main)}" if main else "It holds no table"
    raise InputError(
        f"{name} is not one study in ISA-Tab or Workflow4Metabolomics' tables. {held}. Give the "
        "path of the feature table itself."
    )


def _open_file(file: File, hints: Hints) -> Source:
    if is_workbook(file):
        grids = read_grids(file)
        if len(grids) > 1:
            return read_workbook(file.name, grids, hints, _open_grid)
        ((title, grid),) = grids.items()
        source = _open_grid(grid, hints)
        if len(source.matrices) > 1:
            return source
        return Source(file.name, {title: next(iter(source.matrices.values()))})
    text, notes = decoded(file, hints.encoding, ask=False)
    if notes and not (is_mwtab(text) or is_mztab(text)):  # a study's prose is not worth a question
        decoded(file, hints.encoding)
    if is_mwtab(text):
        return read_mwtab(text, file, hints).noting(*notes)
    if text.lstrip()[:2] in ('{"', "{\n", "{\r", "[{", "<?", "<!"):
        raise InputError(
            f"{file.name} is JSON, XML or a web page, not a feature table. Raw spectra need peak "
            "picking first; for a download, check that it succeeded."
        )
    grid = text_grid(text, file.name, "\t" if is_mztab(text) and "MTD\t" in text else None)
    grid = replace(grid, notes=notes)
    if is_mztab(text):
        return read_mztab(grid, hints)
    if re.search(_W4M, file.name):
        return Source(file.name, {file.name: partial(_read_w4m, file, grid, hints)})
    return _open_grid(grid, hints)


def _open_grid(grid: Grid, hints: Hints) -> Source:
    for reader in (
        read_marked,
        read_progenesis,
        read_biocrates,
        read_long,
        read_blocks,
        read_stepped,
    ):
        if source := reader(grid, hints):
            return source
    return Source(grid.name, {grid.name: partial(read_plain, grid, hints)})


def _read_w4m(file: File, grid: Grid, hints: Hints) -> Matrix:
    """A data matrix, with the sample and variable metadata that are named like it."""

    def partner(kind: str) -> pd.DataFrame | None:
        wanted = name_key(re.sub(_W4M, f"{kind}metadata", file.name.rpartition(".")[0]))
        for item in files_beside(file):
            if name_key(item.name.rpartition(".")[0]) == wanted:
                return read_side_table(item, hints.encoding)
        return None

    samples, variables = None if hints.sample_ids else partner("sample"), partner("variable")
    matrix = read_plain(grid, replace(hints, sample_ids=hints.sample_ids | possible_ids(samples)))
    matrix = matrix if variables is None else with_annotations(matrix, variables)
    return matrix if samples is None else with_metadata(matrix, samples)
