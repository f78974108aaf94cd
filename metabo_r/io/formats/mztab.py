"""mzTab-M: a matrix of small molecules, and one of the features behind them."""

import re
from functools import partial

import numpy as np
import pandas as pd

from metabo_r.core.errors import InputError
from metabo_r.core.text import find_name
from metabo_r.io.annotations import polarity_of
from metabo_r.io.matrix import Matrix
from metabo_r.io.source import Hints, Source, export_matrix
from metabo_r.io.table import Grid

_SECTIONS = {"small molecules": ("SMH", "SML"), "features": ("SFH", "SMF")}
_GROUP = "study_variable"


def is_mztab(text: str) -> bool:
    return bool(re.search(r'(?im)^"?MTD\W+mzTab-version', text[:100_000]))


def read_mztab(grid: Grid, hints: Hints) -> Source:
    kinds = np.strings.upper(grid.cells[:, 0])
    stated = {
        row[1].casefold(): row[2] for row in grid.cells[kinds == "MTD", :3].tolist() if row[2:]
    }
    tables = {
        name: grid.take(np.flatnonzero((kinds == header) | (kinds == row)))
        for name, (header, row) in _SECTIONS.items()
        if header in kinds.tolist() and row in kinds.tolist()
    }
    if not tables:
        raise InputError(f"{grid.name} has no small molecules (rows that start with SML or SMF).")
    matrices = {name: partial(_matrix, name, tables, stated, hints) for name in tables}
    return Source(grid.name, matrices, next(iter(tables)))


def _matrix(name: str, tables: dict[str, Grid], stated: dict[str, str], hints: Hints) -> Matrix:
    table = tables[name].table(0, ragged=True)
    header = [title.casefold() for title in table.row(0)]
    columns = [k for k, title in enumerate(header) if title.startswith("abundance_assay[")]
    if not columns:
        raise InputError(f"{table.name} has no abundances for single assays (abundance_assay).")
    table.check_lengths(columns[-1] + 1)
    assays = [header[k].removeprefix("abundance_") for k in columns]
    annotations = table.frame([k for k in range(1, len(header)) if "abundance_" not in header[k]])
    references = find_name("SMF_ID_REFS", annotations.columns)
    if references and "features" in tables:
        annotations = pd.concat(
            [annotations, _ions(annotations[references], tables["features"])], axis=1
        )
    scans = " ".join(value for key, value in stated.items() if "scan_polarity" in key)
    if polarity := polarity_of(scans):
        annotations["polarity"] = polarity
    metadata = pd.DataFrame([_described(assay, stated) for assay in assays]).fillna("")
    return export_matrix(
        table,
        columns,
        annotations,
        hints,
        ids=[stated.get(assay) or assay for assay in assays],
        metadata=metadata,
        factors=tuple(title for title in metadata if title != "sample_ref"),
        subject="sample_ref",
    )


def _ions(references: pd.Series, features: Grid) -> pd.DataFrame:
    """The m/z and retention time of each molecule's first feature."""
    table = features.frame().rename(columns=str.casefold)
    wanted = table.columns.intersection(["exp_mass_to_charge", "retention_time_in_seconds"])
    ids = table.get("smf_id", table.iloc[:, 1])
    ions = table[wanted].set_axis(ids)[~ids.duplicated().to_numpy()]
    return ions.reindex([cell.split("|")[0].strip() for cell in references]).reset_index(drop=True)


def _described(assay: str, stated: dict[str, str]) -> dict[str, str]:
    """An assay's sample, and its study variables: by their group, where the file has groups."""
    sample = stated.get(f"{assay}-sample_ref", "").casefold()
    described = {"sample_ref": stated.get(sample) or sample}
    for key, references in stated.items():
        variable = key.removesuffix("-assay_refs")
        if key.startswith(_GROUP) and variable != key and assay in references.casefold():
            # A group is a parameter: [ontology, accession, name, value].
            group = stated.get(stated.get(f"{variable}-group_ref", "").casefold(), "")
            title = (group.split(",")[2].strip() if group.count(",") > 2 else group) or _GROUP
            label = stated.get(variable) or stated.get(f"{variable}-description", variable)
            described[title] = f"{described[title]} | {label}" if title in described else label
    return described
