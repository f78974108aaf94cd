"""The Metabolomics Workbench's mwTab, as text or JSON, with its values inside or beside it."""

import json
import re
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from metabo_r.core.errors import InputError
from metabo_r.core.text import NO_LABEL, as_text, name_key
from metabo_r.io.account import METADATA
from metabo_r.io.annotations import polarity_of
from metabo_r.io.files import File, files_beside
from metabo_r.io.grids import make_grid, read_grid, split_lines
from metabo_r.io.hints import Hints
from metabo_r.io.matrix import Matrix, with_metadata
from metabo_r.io.source import Source, export_matrix
from metabo_r.io.table import Grid

Rows = list[tuple[int, list[str]]]

_START = re.compile(
    r'^[\s"]*#METABOLOMICS WORKBENCH|^\s*\{\s*"METABOLOMICS WORKBENCH"', re.I | re.M
)
_NAME_KEYS = ("metabolite", "metabolitename", "binrangeppm")
_SUBJECT = "Subject ID"
_FEWEST_SUBJECTS = 5  # fewer are names of groups or species, put in the wrong field


@dataclass
class _Analysis:
    items: dict[str, str] = field(default_factory=dict)
    samples: list[dict[str, str]] = field(default_factory=list)
    factors: dict[str, None] = field(default_factory=dict)
    values: Rows = field(default_factory=list)
    metabolites: Rows = field(default_factory=list)

    def add_sample(self, subject: str, sample: str, factors: dict, more: dict) -> None:
        subject = "" if subject == "-" else subject
        factors = {name: "" if value == "-" else value for name, value in factors.items()}
        self.samples.append({"Sample ID": sample, _SUBJECT: subject} | more | factors)
        self.factors |= dict.fromkeys(factors)


def is_mwtab(text: str) -> bool:
    head = text[:100_000]
    is_json = head.lstrip().startswith("{")
    return bool(_START.search(head)) or (is_json and '"SUBJECT_SAMPLE_FACTORS"' in text)


def read_mwtab(text: str, file: File, hints: Hints) -> Source:
    analyses = (_from_json if text.lstrip().startswith("{") else _from_text)(text, file.name)
    matrices = {}
    for number, analysis in enumerate(analyses, 1):
        title = analysis.items.get("ANALYSIS_ID", f"analysis {number}")
        matrices[title] = partial(_matrix, analysis, file, hints)
    return Source(file.name, matrices)


def _from_text(text: str, name: str) -> list[_Analysis]:
    analyses: list[_Analysis] = []
    block: Rows | None = None
    for number, line in enumerate(split_lines(text), 1):
        cells = [re.sub(r'^"(.*)"$', r"\1", cell.strip()).strip() for cell in line.split("\t")]
        key = cells[0].upper()
        if key.startswith("#METABOLOMICS WORKBENCH"):
            analyses.append(_Analysis(dict(re.findall(r"(ANALYSIS_ID):(\w+)", line))))
        elif not analyses:
            continue
        elif re.fullmatch(r".*(DATA|METABOLITES)_END", key):
            block = None
        elif block is not None:
            block.append((number, cells))
        elif key.endswith("_START"):
            blocks = {"DATA": analyses[-1].values, "METABOLITES": analyses[-1].metabolites}
            block = [] if "EXTENDED" in key else blocks.get(key.split("_")[-2], [])
        elif key == "SUBJECT_SAMPLE_FACTORS":
            subject, sample, factors, more = [*cells, "", "", "", ""][1:5]
            analyses[-1].add_sample(
                subject, sample, _pairs(factors, "|", ":"), _pairs(more, ";", "=")
            )
        else:
            analyses[-1].items[key.rpartition(":")[2]] = "\t".join(cells[1:])
    if block is not None or not analyses:
        raise InputError(f"{name} is cut short: a block of data never ends. Download it again.")
    return analyses


def _pairs(text: str, between: str, within: str) -> dict[str, str]:
    parts = (part.partition(within) for part in text.split(between) if within in part)
    return {name.strip(): value.strip() for name, _, value in parts}


def _from_json(text: str, name: str) -> list[_Analysis]:
    analyses, rest = [], text.strip()
    try:
        while rest:  # a study's analyses are served one after another
            document, end = json.JSONDecoder(strict=False).raw_decode(rest)
            analyses.append(_from_document(document))
            rest = rest[end:].lstrip(", \t\r\n")
    except (ValueError, TypeError, AttributeError, KeyError, RecursionError) as error:
        raise InputError(f"{name} is not valid mwTab JSON: {error}. Download it again.") from None
    return analyses


def _from_document(document: dict[str, Any]) -> _Analysis:
    analysis = _Analysis()
    for title, section in document.items():
        if title.upper() == "SUBJECT_SAMPLE_FACTORS":
            for row in section:
                factors, more = (
                    {name.strip(): as_text(value) for name, value in (row.get(part) or {}).items()}
                    for part in ("Factors", "Additional sample data")
                )
                analysis.add_sample(
                    as_text(row.get(_SUBJECT)), as_text(row["Sample ID"]), factors, more
                )
        elif isinstance(section, dict):
            analysis.values += _rows(section.get("Data") or [])
            analysis.metabolites += _rows(section.get("Metabolites") or [])
            for key, value in section.items():
                if not isinstance(value, list):
                    parts = value.values() if isinstance(value, dict) else [value]
                    analysis.items[key.upper()] = "\t".join(map(str, parts))
    return analysis


def _rows(records: list[dict[str, Any]]) -> Rows:
    keys = list(dict.fromkeys(key for record in records for key in record))
    keys.sort(key=lambda key: name_key(key) not in _NAME_KEYS)
    rows = [[as_text(record.get(key)) for key in keys] for record in records]
    return list(enumerate([[key.strip() for key in keys], *rows])) if rows else []


def _matrix(analysis: _Analysis, file: File, hints: Hints) -> Matrix:
    if not analysis.samples:
        raise InputError(f"{file.name} lists no samples: it has no SUBJECT_SAMPLE_FACTORS.")
    inside = len(analysis.values) > 1
    grid = (
        make_grid(analysis.values, file.name, "\t") if inside else _results(analysis, file, hints)
    )
    grid = grid.take(
        np.flatnonzero([name_key(c) != "factors" for c in grid.cells[:, 0].tolist()]),
        METADATA,
        "the factors",
    )
    table = grid.table(0, ragged=inside)
    names = table.cells[1:, 0].tolist()
    annotations = _annotations(analysis, names, file.name) if inside else _masses(analysis, names)
    if polarity := polarity_of(analysis.items.get("ION_MODE", "")):
        annotations["polarity"] = polarity
    # Binned NMR data in JSON can carry its bin under two keys.
    header = table.row(0)
    columns = [k for k in range(1, len(header)) if name_key(header[k]) not in _NAME_KEYS]
    matrix = export_matrix(table, columns, annotations, hints, names=names)
    samples = pd.DataFrame(analysis.samples).fillna("")
    subjects = set(samples[_SUBJECT]) - NO_LABEL
    return replace(
        with_metadata(matrix, samples if subjects else samples.drop(columns=_SUBJECT)),
        factors=tuple(analysis.factors),
        subject=_SUBJECT if len(subjects) >= _FEWEST_SUBJECTS else None,
    )


def _results_item(analysis: _Analysis) -> str:
    return next((text for key, text in analysis.items.items() if "RESULTS_FILE" in key), "")


def _results(analysis: _Analysis, file: File, hints: Hints) -> Grid:
    named = re.match(r"(?:.*[/\\])?(.+?\.\w{3,4})(\s|$)", _results_item(analysis).split("\t")[0])
    if not named:
        raise InputError(f"{file.name} has no measurements, and names no results file.")
    beside = [item for item in files_beside(file) if item.name.casefold() == named[1].casefold()]
    if not beside:
        raise InputError(
            f"{file.name} keeps its measurements in {named[1]}. Download that file from the "
            "Metabolomics Workbench into the same folder."
        )
    return read_grid(beside[0], hints.encoding, ask=False)


def _annotations(analysis: _Analysis, names: list[str], name: str) -> pd.DataFrame:
    """The two blocks punctuate names differently, so letters and digits alone are compared."""
    named = pd.DataFrame({"name": names})
    if not any(any(cells) for _, cells in analysis.metabolites[1:]):
        return named
    table = make_grid(analysis.metabolites, name).frame()
    keys, wanted = table.iloc[:, 0].map(name_key), named["name"].map(name_key)
    if list(keys) != list(wanted):
        table = table.set_axis(keys)[~keys.duplicated(keep=False).to_numpy()].reindex(wanted)
    return pd.concat([named, table.iloc[:, 1:].reset_index(drop=True)], axis=1)


def _masses(analysis: _Analysis, names: list[str]) -> pd.DataFrame:
    """A results file names each feature by its mass and retention time: ``322.0554_18.86``."""
    stated = _results_item(analysis).casefold()
    parts = pd.Series(names).str.extract(r"^(\d+\.?\d*)_(\d+\.?\d*)$")
    mass = "neutral_mass" if "neutral mass" in stated else "mz"
    time = "rt (s)" if "seconds" in stated else "rt (min)" if "minutes" in stated else "rt"
    return parts.set_axis([mass, time], axis=1).dropna(axis=1, how="all")
