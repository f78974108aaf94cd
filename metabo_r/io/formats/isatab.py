"""ISA-Tab as MetaboLights holds it: a sample file, assay files and metabolite assignment files."""

import re
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from metabo_r.core.errors import InputError, counted, listing
from metabo_r.core.text import find_name, match_ids, name_key, texts
from metabo_r.io.annotations import polarity_of
from metabo_r.io.cells import is_number
from metabo_r.io.files import File, decoded
from metabo_r.io.grids import read_grid
from metabo_r.io.hints import Hints
from metabo_r.io.matrix import GIVEN_ID, Matrix, make_matrix
from metabo_r.io.source import Source, declared_account
from metabo_r.io.table import Grid

_SAMPLE = "Sample Name"
_MAF_ANNOTATION = re.compile(
    r"database(identifier|version)?|chemical(formula|shift)|smiles|inchi|metaboliteidentification"
    r"|masstocharge|fragmentation|modifications|charge|retentiontime|taxid|species|reliability|uri"
    r"|searchengine(score)?|multiplicity|smallmoleculeabundance.*"
)
_OTHER_NAMES = re.compile(r".*assayname|(labeled)?extractname|.*datafile")
_FEWEST_SAMPLES = 4  # two classes of two


def is_isatab(files: list[File]) -> bool:
    return bool(_named(files, "s") and (_named(files, "[ai]") or _named(files, "m")))


def read_isatab(name: str, files: list[File], hints: Hints) -> Source:
    mafs = _named(files, "m")
    if not mafs:
        raise InputError(f"{name} has no metabolite assignment file (m_*.tsv), so no abundances.")
    samples = pd.concat(
        [_described(file, hints) for file in _named(files, "s")], ignore_index=True
    ).fillna("")
    assays = [_described(file, hints) for file in _named(files, "a")]
    matrices = {maf.name: partial(_matrix, maf, samples, assays, hints) for maf in mafs}
    cited = [maf.name for maf in mafs if any(_cites(assay, maf).any() for assay in assays)]
    notes = [
        note for file in _named(files, "s") for note in decoded(file, hints.encoding, ask=False)[1]
    ]
    return Source(name, matrices, cited[0] if len(cited) == len(assays) == 1 else None).noting(
        *notes
    )


def _named(files: list[File], letter: str) -> list[File]:
    return [file for file in files if re.fullmatch(rf"(?i){letter}_.*\.(txt|tsv)", file.name)]


def _table(file: File, hints: Hints) -> Grid:
    return read_grid(file, hints.encoding, ask=False).table(ragged=True)


def _described(file: File, hints: Hints) -> pd.DataFrame:
    """A sample or assay file, without its ontology references and empty columns."""
    table = _table(file, hints).frame()
    sample = find_name(_SAMPLE, table.columns)
    if sample is None:
        raise InputError(f"{file.name} has no column {_SAMPLE!r}, which ISA-Tab requires.")
    plumbing = table.columns.str.match(r"(?i)term source|term accession|protocol ref|unit\b")
    used = (table != "").any().to_numpy() | (table.columns == sample)
    return table.loc[:, ~plumbing & used].rename(columns={sample: _SAMPLE})


def _cites(assay: pd.DataFrame, maf: File) -> np.ndarray:
    column = find_name("Metabolite Assignment File", assay.columns)
    cited = assay[column] if column else [""] * len(assay)
    return np.array([name.casefold() == maf.name.casefold() for name in cited], dtype=bool)


def _matrix(maf: File, samples: pd.DataFrame, assays: list[pd.DataFrame], hints: Hints) -> Matrix:
    table = _table(maf, hints)
    header, rows = table.row(0), np.arange(1, len(table.cells))
    annotation = np.array([bool(_MAF_ANNOTATION.fullmatch(name_key(name))) for name in header])
    filled = np.array([any(map(is_number, column)) for column in table.cells[1:].T])
    columns = np.flatnonzero(~annotation & filled)
    if not len(columns):
        raise InputError(f"{maf.name} has no abundances: its sample columns are empty.")
    own = [assay[cited] for assay in assays if (cited := _cites(assay, maf)).any()]
    runs = pd.concat(own or assays or [samples[[_SAMPLE]]], ignore_index=True).fillna("")
    titles = [header[column] for column in columns]
    ids, run = _identify(titles, list(samples[_SAMPLE]), runs)
    known = np.array([bool(name) for name in ids])
    if len(set(ids) - {""}) < _FEWEST_SAMPLES:
        raise InputError(
            f"{maf.name} has too few samples: {known.sum()} of its {counted(len(ids), 'column')} "
            f"with abundances ({listing(titles, 3)}) belong to samples of the study."
        )
    values, notes = table.measurements(rows, columns[known], hints.decimal, turned=True)
    if np.nanmin(values, initial=np.inf) >= np.nanmax(values, initial=-np.inf):
        raise InputError(f"{maf.name} has no abundances: its cells only mark what was detected.")
    if not known.all():
        unknown = np.array(titles)[~known]
        notes.append(
            f"{counted(len(unknown), 'column')} left out, with no sample of that name in the "
            f"study: {listing(unknown)}."
        )
    ids = [name for name in ids if name]
    empty = [name for name in np.array(header)[~annotation & ~filled] if name not in set(ids)]
    if empty := [name for name in empty if name in set(samples[_SAMPLE])]:
        notes.append(f"{counted(len(empty), 'sample')} with no values left out: {listing(empty)}.")
    # A renamed file cannot be told from the other assays, so it takes nothing from them.
    measured_by = runs.reindex(run[known] if own or len(assays) == 1 else [-1] * len(ids))
    metadata, disputed = _metadata(samples, ids, measured_by.reset_index(drop=True))
    if disputed:
        notes.append(
            f"The sample file has rows that disagree for {counted(len(disputed), 'sample')}, so "
            f"those values count as missing: {listing(disputed)}."
        )
    annotations = table.frame(np.flatnonzero(annotation & (table.cells[1:] != "").any(axis=0)))
    polarity = find_name("Scan polarity", metadata.columns)
    if polarity and (stated := polarity_of(" ".join(set(texts(metadata[polarity]))))):
        annotations["polarity"] = stated
    matrix = make_matrix(
        values.T,
        ids,
        _names(annotations),
        metadata=metadata,
        annotations=annotations,
        notes=notes,
        factors=tuple(name for name in metadata if name_key(name).startswith("factorvalue")),
    )
    matrix = declared_account(
        matrix, table, rows, columns[known], np.flatnonzero(annotation), turned=True
    )
    return replace(matrix, subject=_SAMPLE) if GIVEN_ID in matrix.samples else matrix


def _identify(
    titles: list[str], names: list[str], runs: pd.DataFrame
) -> tuple[list[str], np.ndarray]:
    """The sample that each column measures, or empty text; and its row of ``runs``, or -1."""
    measured = list(runs[_SAMPLE])
    options = [[names[k] if k >= 0 else "" for k in match_ids(titles, names)]]
    places = [match_ids(options[0], measured)]
    for column in runs.columns:
        if _OTHER_NAMES.fullmatch(name_key(column)):
            # A name that several samples share identifies none of them.
            shared = runs.groupby(column)[_SAMPLE].transform("nunique") > 1
            files = [name.rpartition("/")[2] for name in runs[column]]
            keys = runs[column] if "assayname" in name_key(column) else pd.Series(files)
            places.append(match_ids(titles, list(keys.mask(shared, ""))))
            found = match_ids([measured[k] if k >= 0 else "" for k in places[-1]], names)
            options.append([names[k] if k >= 0 else "" for k in found])
    ids, run = [""] * len(titles), np.full(len(titles), -1)
    for best in sorted(range(len(options)), key=lambda k: options[k].count("")):
        for column, name in enumerate(options[best]):
            if name and not ids[column]:
                ids[column], run[column] = name, places[best][column]
    return ids, run


def _metadata(
    samples: pd.DataFrame, ids: list[str], runs: pd.DataFrame
) -> tuple[pd.DataFrame, list[str]]:
    """Each injection's sample and assay rows, and the samples whose rows disagree."""
    stated = samples.where(samples != "").groupby(samples[_SAMPLE].to_numpy())
    disagree = stated.nunique() > 1
    metadata = stated.first().mask(disagree).loc[ids].reset_index(drop=True)
    disputed = disagree.index[disagree.any(axis=1) & disagree.index.isin(ids)]
    runs = runs.drop(columns=metadata.columns, errors="ignore")
    runs = runs.loc[:, [any(texts(column)) for _, column in runs.items()]]
    return pd.concat([metadata, runs], axis=1), list(disputed)


def _names(annotations: pd.DataFrame) -> list[str]:
    """NMR bins with no metabolite go by their shift; other blanks are named by mass and time."""
    names = [""] * len(annotations)
    for wanted in ("metabolite_identification", "chemical_shift"):
        if column := find_name(wanted, annotations.columns):
            cells = ("" if cell.casefold() == "unknown" else cell for cell in annotations[column])
            names = [name or cell for name, cell in zip(names, cells, strict=True)]
    return names
