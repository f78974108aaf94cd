"""mzTab-M: a matrix of small molecules, and one of the features behind them."""

import re
from functools import partial

import numpy as np
import pandas as pd

from metabo_r.core.errors import InputError
from metabo_r.core.text import find_name
from metabo_r.io.account import METADATA
from metabo_r.io.annotations import polarity_of
from metabo_r.io.cells import is_number
from metabo_r.io.hints import Hints
from metabo_r.io.matrix import Matrix
from metabo_r.io.source import Source, export_matrix
from metabo_r.io.table import Grid

_SECTIONS = {"small molecules": ("SMH", "SML"), "features": ("SFH", "SMF")}
_GROUP = "study_variable"
_REFERENCE = re.compile(r"\w+\[\d+\]")


def is_mztab(text: str) -> bool:
    return bool(re.search(r'(?im)^"?MTD\W+mzTab-version', text[:100_000]))


def read_mztab(grid: Grid, hints: Hints) -> Source:
    kinds = np.strings.upper(grid.cells[:, 0])
    stated = {
        row[1].casefold(): row[2] for row in grid.cells[kinds == "MTD", :3].tolist() if row[2:]
    }
    grid = grid.marking(np.flatnonzero(kinds == "MTD"), METADATA, "the study's description")
    tables = {
        name: grid.take(
            np.flatnonzero((kinds == header) | (kinds == row)), reason="another section"
        )
        for name, (header, row) in _SECTIONS.items()
        if header in kinds.tolist() and row in kinds.tolist()
    }
    if not tables:
        raise InputError(f"{grid.name} has no small molecules (rows that start with SML or SMF).")
    # XCMS writes one small molecule with no values, since the standard requires the section.
    tables = {name: table for name, table in tables.items() if _has_values(table)} or tables
    matrices = {name: partial(_matrix, name, tables, stated, hints) for name in tables}
    return Source(grid.name, matrices, next(iter(tables)))


def _has_values(table: Grid) -> bool:
    columns = np.strings.startswith(np.strings.lower(table.cells[0]), "abundance_assay[")
    return any(map(is_number, table.cells[1:, columns].flat))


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
    adducts = find_name("adduct_ions", annotations.columns) or find_name(
        "adduct_ion", annotations.columns
    )
    cells = annotations[adducts] if adducts else [""] * len(annotations)
    annotations["polarity"] = [
        polarity_of(cell.split("|")[0].strip()) or polarity_of(scans) or "" for cell in cells
    ]
    metadata = _described(assays, stated)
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


def _described(assays: list[str], stated: dict[str, str]) -> pd.DataFrame:
    """Each assay's sample, and its study variables: by their group, where the file has groups."""
    samples = [stated.get(f"{assay}-sample_ref", "").casefold() for assay in assays]
    described = {
        a: {"sample_ref": stated.get(s) or s} for a, s in zip(assays, samples, strict=True)
    }
    groups = {
        variable: key.partition("-")[0]
        for key, references in stated.items()
        if key.endswith("-study_variable_refs")
        for variable in _REFERENCE.findall(references.casefold())
    }
    variables = [
        k.removesuffix("-assay_refs")
        for k in stated
        if re.fullmatch(rf"{_GROUP}\[\d+\]-assay_refs", k)
    ]
    labels = [stated.get(v) or stated.get(f"{v}-description", v) for v in variables]
    in_columns = all(":" in label for label in labels)  # XCMS writes column:value
    for variable, label in zip(variables, labels, strict=True):
        group = groups.get(variable) or stated.get(f"{variable}-group_ref", "").casefold()
        title = _parameter_name(stated.get(group, ""))
        if not title and in_columns:
            title, _, label = label.partition(":")
        title, label = title or _GROUP, _parameter_name(label)
        for assay in (
            set(_REFERENCE.findall(stated[f"{variable}-assay_refs"].casefold())) & described.keys()
        ):
            own = described[assay]
            own[title] = f"{own[title]} | {label}" if title in own else label
    return pd.DataFrame([described[assay] for assay in assays]).fillna("")


def _parameter_name(text: str) -> str:
    """The name in ``[ontology, accession, name, value]``; other text as it is."""
    return text.split(",")[2].strip() if text.startswith("[") and text.count(",") > 2 else text
