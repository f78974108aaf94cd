"""Tables with one header and samples in rows or in columns.

These are hand-made tables, MetaboAnalyst's, Workflow4Metabolomics' and those of XCMS.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from metabo_r.core.errors import InputError, listing
from metabo_r.core.text import find_name, match_ids, name_key
from metabo_r.io.annotations import (
    describes_features,
    is_annotation_name,
    polarity_of,
    standard_name,
)
from metabo_r.io.cells import Numbers, is_number, is_word
from metabo_r.io.classes import control_kind
from metabo_r.io.columns import (
    LABEL_NAME,
    id_column,
    is_id_name,
    is_metadata_name,
    metadata_columns,
)
from metabo_r.io.matrix import Matrix, make_matrix
from metabo_r.io.positive import sounds_like_control
from metabo_r.io.source import Hints, matching_line
from metabo_r.io.table import Grid

IN_ROWS, IN_COLUMNS = "samples_in_rows", "samples_in_columns"
PREFIX = "condition"  # the metadata column made from sample names such as control_1

# control_1_rep2, then wild_type_1 and control1, then control_a
_PREFIXES = (r"(\D+?)_\d+_(?:rep|inj|r)\d+", r"(.+?)[_ .-]?(?:rep)?\d+", r"([^_]+)_.+")
_PROBE = 200  # cells of a row or column that show its kind


def read_plain(grid: Grid, hints: Hints) -> Matrix:
    table = grid.table()
    if table.cells.shape[1] < 2:
        raise InputError(
            f"{table.name} has one column only. It must be a table of samples and features, "
            "separated by commas, semicolons or tabs."
        )
    orientation = hints.orientation or _orientation(table, hints)
    matrix = (_in_columns if orientation == IN_COLUMNS else _in_rows)(table, hints)
    if orientation is None:
        note = f"Samples were taken to be in rows. If not, give orientation={IN_COLUMNS!r}."
        return matrix.noting(note)
    return matrix


def with_prefixes(matrix: Matrix, target: str | None) -> Matrix:
    """Add the conditions that the sample names start with, if nothing else groups them."""
    prefixes = _prefixes(matrix.given_ids)
    name = target if target and LABEL_NAME.fullmatch(name_key(target)) else PREFIX
    if not prefixes or matrix.groupings() or find_name(name, matrix.samples.columns):
        return matrix
    samples = matrix.samples.assign(**{name: prefixes})
    note = f"The column {name!r} was made from the start of each sample's name."
    return replace(matrix, samples=samples).noting(note)


def _prefixes(ids: Sequence[str]) -> list[str]:
    """``control`` for ``control_1``, if such prefixes part the ids into groups."""
    for pattern in _PREFIXES:
        found = [re.fullmatch(pattern, name) for name in ids]
        prefixes = [match[1] if match else name for match, name in zip(found, ids, strict=True)]
        sizes = Counter(prefixes)
        odd = (g for g, size in sizes.items() if size < 2 or not is_word(g) or ":" in g)
        if all(map(control_kind, odd)) and sum(not control_kind(g) for g in sizes) > 1:
            return prefixes
    return []


def _orientation(table: Grid, hints: Hints) -> str | None:
    """The first piece of evidence that points one way only."""
    (corner, *header), first = table.row(0), table.cells[1:, 0].tolist()
    if hints.sample_ids:
        known = list(hints.sample_ids)
        across = (match_ids(header, known) >= 0).sum()
        columns = table.cells[1:, :5].T.tolist()
        down = max((match_ids(list(set(column)), known) >= 0).sum() for column in columns)
        if min(across, down) * 2 < max(across, down):
            return IN_COLUMNS if across > down else IN_ROWS
    if describes_features(corner) or "mz" in map(standard_name, header[:_PROBE]):
        return IN_COLUMNS
    edges = {*range(min(len(header), 20)), *range(max(0, len(header) - 20), len(header))}
    worded = {k: table.cells[1:, k + 1] for k in edges if _is_words(table.cells[1:, k + 1])}
    label_column = any(1 < len(set(cells) - {""}) < len(first) for cells in worded.values())
    label_row = any(_is_words(cells) for cells in table.cells[1:4, 1:])
    top = _prefixes([name for k, name in enumerate(header) if k not in worded])
    side = _prefixes(first)
    top, side = ([] if all(map(polarity_of, set(found))) else found for found in (top, side))
    # Under "Name", a column of classes could as well hold chemical classes.
    telling = not (top and name_key(corner) == "name")
    says_sample = is_id_name(corner) and name_key(corner) != "id"
    for in_columns, in_rows in (
        (_names_any(first, hints.named), _names_any(header, hints.named)),
        (_has_label_name(first), _has_label_name(header) and telling),
        (sum(map(is_annotation_name, header[:_PROBE])) > 1, False),
        (label_row, label_column and telling),
        (False, len(first) == 1 or _names_any([corner], hints.named)),
        (any(map(sounds_like_control, set(top))), any(map(sounds_like_control, set(side)))),
        (top, side or says_sample or label_column),
    ):
        if bool(in_columns) != bool(in_rows):
            return IN_COLUMNS if in_columns else IN_ROWS
    if top:
        raise InputError(
            f"In {table.name}, both the rows and the columns could be the samples. Say which "
            f"they are: orientation={IN_ROWS!r} or {IN_COLUMNS!r}."
        )
    return None


def _is_words(cells: np.ndarray) -> bool:
    probe = cells[:_PROBE].tolist()
    return sum(map(is_word, probe)) > len(probe) / 2


def _names_any(names: Sequence[str], wanted: Sequence[str]) -> bool:
    return any(find_name(name, names) for name in wanted[:1])


def _has_label_name(names: Sequence[str]) -> bool:
    return any(LABEL_NAME.fullmatch(name_key(name)) for name in {*names[:20], *names[-5:]})


def _in_rows(table: Grid, hints: Hints) -> Matrix:
    names = table.row(0)
    rows, columns = np.arange(1, len(table.cells)), np.arange(len(names))
    numbers = table.numbers(rows, columns, hints.decimal)

    def cells_of(column: int) -> list[str]:
        return table.cells[1:, column].tolist()

    metadata, notes = metadata_columns(names, numbers, cells_of, hints.named)
    _check_shape(table, metadata)
    metadata[0] |= not names[0] or name_key(names[0]) == "name"
    ids = matching_line(table.cells[1:, :5].T, hints)
    if ids is None:
        others, worded = np.flatnonzero(metadata).tolist(), numbers.is_text.any(axis=0)
        ids = id_column(names, others, cells_of, np.asarray(worded), hints.named)
    described = metadata.copy()
    if ids is not None:
        metadata[ids], described[ids] = True, names[ids] not in ("", "sample")
    measured = np.flatnonzero(~metadata)
    values, read_notes = table.measurements(
        rows, measured, None, _part(numbers, rows - 1, measured)
    )
    return make_matrix(
        values,
        [""] * len(rows) if ids is None else cells_of(ids),
        table.cells[0, measured].tolist(),
        metadata=table.frame(np.flatnonzero(described)),
        notes=[*read_notes, *notes],
        hand_made=True,
    )


def _check_shape(table: Grid, metadata: np.ndarray) -> None:
    """Refuse a table with no header, and one with a row for each value."""
    columns = [table.cells[:, k].tolist() for k in np.flatnonzero(metadata)]
    numbered = not any(map(is_word, table.cells[0, ~metadata].tolist()))
    if numbered and (not columns or any(name and name in cells for name, *cells in columns)):
        raise InputError(f"{table.name} has no header. Its first row must name the columns.")
    for name, *cells in columns:
        if describes_features(name) and (~metadata).sum() < 4 and 2 * len(set(cells)) <= len(cells):
            raise InputError(
                f"{table.name} has a row for each sample and {name!r}. Reshape it to a column "
                f"for each {name!r}, as tidyr::pivot_wider or DataFrame.pivot does."
            )


def _in_columns(table: Grid, hints: Hints) -> Matrix:
    header = table.row(0)
    rows = np.arange(1, len(table.cells))
    numbers = table.numbers(rows, np.arange(len(header)), hints.decimal)
    annotation = _annotation_columns(header, numbers, hints)
    samples, annotations = np.flatnonzero(~annotation), np.flatnonzero(annotation)
    name_column = _name_column(table, annotations)
    names = [""] * len(rows) if name_column is None else table.cells[1:, name_column].tolist()
    # A label row has its name in whichever leading column the user chose.
    leading = table.cells[1:, annotations[:3]]
    titles = [
        name or next(filter(is_word, leading[k].tolist()), "") for k, name in enumerate(names)
    ]
    block = _part(numbers, rows - 1, samples)
    metadata, notes = metadata_columns(
        titles,
        Numbers(block.values.T, block.is_text.T),
        lambda k: table.cells[k + 1, samples].tolist(),
        hints.named,
    )
    measured = np.flatnonzero(~metadata)
    kept = _part(block, measured, np.arange(len(samples)))
    values, read_notes = table.measurements(measured + 1, samples, None, kept)
    described = [header[annotations[0]], *(titles[row] for row in np.flatnonzero(metadata))]
    lines = table.block([0, *rows[metadata]], samples)
    ids = matching_line(lines, hints) or 0
    if not is_id_name(header[0]) and len(set(lines[0].tolist())) < len(samples):  # labels on top
        unique = (k for k, line in enumerate(lines) if len(set(line.tolist())) == len(samples))
        ids = next((k for k in unique if k < 3 and _is_words(lines[k])), ids)
    others = [k for k in range(len(lines)) if k != ids]
    if numeric := [
        header[k] for k in annotations if k != name_column and not numbers.is_text[:, k].any()
    ]:
        notes.append(f"Kept as feature annotations, not samples: {listing(numeric, 20)}.")
    own_name = [k for k in annotations.tolist() if k != name_column or standard_name(header[k])]
    return make_matrix(
        values.T,
        lines[ids].tolist(),
        [names[row] for row in measured],
        metadata=pd.DataFrame(
            lines[others].T.astype(object), columns=[described[k] for k in others]
        ),
        annotations=table.frame(own_name, measured + 1),
        notes=[*read_notes, *notes],
        hand_made=True,
    )


def _annotation_columns(header: list[str], numbers: Numbers, hints: Hints) -> np.ndarray:
    # Rows of labels say nothing about which columns hold text.
    count, words = ~np.isnan(numbers.values), numbers.is_text
    data_rows = count.sum(axis=1) > 0
    count, words = count[data_rows].sum(axis=0), words[data_rows].sum(axis=0)
    uses = Counter(header)
    given = {find_name(name, header) for name in hints.named}
    by_name = np.array(
        [
            is_annotation_name(name)
            or standard_name(name) is not None
            or name in given
            or (is_metadata_name(name) and not control_kind(name) and uses[name] == 1)
            for name in header
        ]
    )
    annotation = (by_name | (words > count)) & ~np.isin(header, list(hints.sample_ids))
    # The first column names the features, unless it holds measurements and a later one does.
    is_sample = header[0] in hints.sample_ids or (numbers.values[:, 0] % 1 > 0).any()
    annotation[0] |= not (is_sample and annotation[-1] and header[0])
    keys = [name_key(name) for name in header]
    if "npeaks" in keys:  # XCMS follows it with a count of samples for each class
        for column in range(keys.index("npeaks") + 1, len(header)):
            values = numbers.values[:, column]
            if not (annotation[column] or np.isin(values, np.arange(len(header))).all()):
                break
            annotation[column] = True
    return annotation


def _name_column(table: Grid, annotations: np.ndarray) -> int | None:
    """The first annotation, unless it only numbers the rows or holds masses beside times."""
    header, first = table.row(0), int(annotations[0])
    kinds = {standard_name(header[column]) for column in annotations}
    last_rows = table.cells[1:][-_PROBE:]
    is_id = name_key(header[first]).endswith("id") or not is_annotation_name(header[first])
    if _is_words(last_rows[:, first]) and (is_id or "name" not in kinds):
        return first
    if "name" in kinds or {"mz", "rt"} <= kinds:
        return None
    if not all(cell.isdigit() or not is_number(cell) for cell in last_rows[:, first].tolist()):
        return first
    if "mz" in kinds:
        return None if standard_name(header[first]) != "mz" else first
    return next((int(k) for k in annotations if _is_words(last_rows[:, k])), first)


def _part(numbers: Numbers, rows: np.ndarray, columns: np.ndarray) -> Numbers:
    places = np.ix_(rows, columns)
    return Numbers(numbers.values[places], numbers.is_text[places])
