"""Tables with one header and samples in rows or in columns.

These are hand-made tables, MetaboAnalyst's, Workflow4Metabolomics' and those of XCMS.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from metabo_r.core.errors import InputError, listing
from metabo_r.core.text import find_name, name_key, unique_names
from metabo_r.data.dataset import NAMES
from metabo_r.io.account import ANNOTATION, METADATA, SKIPPED
from metabo_r.io.annotations import describes_features, is_annotation_name, standard_name
from metabo_r.io.cells import Numbers, is_number, is_word
from metabo_r.io.columns import (
    BATCH_NAME,
    LABEL_NAME,
    SUBJECT_NAME,
    id_column,
    is_id_name,
    is_metadata_name,
)
from metabo_r.io.formats.measures import is_measure
from metabo_r.io.hints import IN_COLUMNS, Hints
from metabo_r.io.matrix import Matrix, make_matrix
from metabo_r.io.orientation import is_words, orientation_of, prefixes_of
from metabo_r.io.roles.assignment import assign_roles, notes_on
from metabo_r.io.roles.body import Body, spread_over
from metabo_r.io.source import accounted, matching_line
from metabo_r.io.table import Grid

PREFIX = "condition"  # the metadata column made from sample names such as control_1
_SHORTEST_TAIL = 3  # fewer empty rows are compounds that were never detected


def read_plain(grid: Grid, hints: Hints) -> Matrix:
    table = _titled(grid.table())
    if table.cells.shape[1] < 2:
        raise InputError(
            f"{table.name} has one column only. It must be a table of samples and features, "
            "separated by commas, semicolons or tabs."
        )
    _check_one_table(grid, table)
    if (hints.orientation or orientation_of(table, hints)) == IN_COLUMNS:
        return read_columns(_with_band(table, grid), hints)
    return _in_rows(table, hints)


def _check_one_table(grid: Grid, table: Grid) -> None:
    """A repeated header is skipped, unless the same names follow it again."""
    first = table.cells[1:, 0]
    headers = (grid.cells[:, :4] == grid.cells[grid.lines == table.lines[0], :4]).all(axis=1)
    for line in grid.lines[headers][1:2]:
        above, below = first[table.lines[1:] < line], first[table.lines[1:] > line]
        if len(set(above)) == len(above) > 2 and set(above) <= set(below) and is_words(above):
            raise InputError(
                f"{table.name} has a second table of the same names, from row {line}. Keep one "
                "table in each file or sheet."
            )


def with_prefixes(matrix: Matrix, target: str | None) -> Matrix:
    """Add the conditions that the sample names start with, if nothing else groups them."""
    prefixes = prefixes_of(matrix.given_ids)
    name = target if target and LABEL_NAME.fullmatch(name_key(target)) else PREFIX
    if not prefixes or matrix.groupings() or find_name(name, matrix.samples.columns):
        return matrix
    samples = matrix.samples.assign(**{name: prefixes})
    note = f"The column {name!r} was made from the start of each sample's name."
    return replace(matrix, samples=samples).noting(note)


def _titled(table: Grid) -> Grid:
    """Where the header has two rows, the second fills the gaps of the first."""
    header, second = table.cells[:2]
    gaps = (header == "") & (second != "")
    if len(table.cells) < 3 or not gaps[1:].any() or not is_words(second[header != ""]):
        return table
    return table.with_header(np.where(gaps, second, header).tolist())


def _with_band(table: Grid, grid: Grid) -> Grid:
    """With the row above the header, if it names each group over the first of its samples."""
    above = np.flatnonzero(grid.lines < table.lines[0])
    if not len(above) or grid.cells.shape[1] != table.cells.shape[1]:
        return table
    band = grid.cells[above[-1]].copy()
    starts = np.flatnonzero(band[1:] != "") + 1
    if (
        len(starts) < 2
        or not all(map(is_word, band[starts].tolist()))
        or np.diff([*starts, len(band)]).min() < 2
    ):
        return table
    band[starts[0] :] = np.repeat(band[starts], np.diff([*starts, len(band)]))
    band[0] = band[0] if LABEL_NAME.fullmatch(name_key(band[0])) else "Group"
    line = int(grid.lines[above[-1]])
    return replace(
        table,
        cells=np.concatenate([table.cells[:1], band[None], table.cells[1:]]),
        lines=np.insert(table.lines, 1, line),
        lengths=np.insert(table.lengths, 1, len(band)),
        dropped={key: entry for key, entry in table.dropped.items() if key != ("row", line)},
    )


def _in_rows(table: Grid, hints: Hints) -> Matrix:
    header, cells = table.row(0), table.cells[1:]
    numbers = table.numbers(np.arange(1, len(table.cells)), np.arange(len(header)), hints.decimal)
    if hints.measurements is None:
        _check_not_long(table.name, header, numbers)
    ids = matching_line(cells[:, :5].T, hints)
    titled = (
        next((k for k, name in enumerate(header[:10]) if is_id_name(name)), 0)
        if ids is None
        else ids
    )
    body = Body(
        numbers=numbers,
        row_titles=cells[:, titled].tolist(),
        column_titles=header,
        row=lambda k: cells[k].tolist(),
        column=lambda k: cells[:, k].tolist(),
    )
    settled = [] if ids is None else [ids]
    settled += [0] if name_key(header[0]) in ("", "name") and header[0] != "#" else []
    rows, columns = assign_roles(body, hints, table.columns, metadata=settled)
    _check_header(table, columns.open)
    samples, measured = np.flatnonzero(rows.open), np.flatnonzero(columns.open)
    others = np.flatnonzero(columns.role == METADATA).tolist()
    if ids is None:
        worded = np.asarray(numbers.is_text[samples].any(axis=0))
        ids = id_column(header, others, lambda k: cells[samples, k].tolist(), worded, hints.named)
    if ids is not None:
        columns.reason[ids] = NAMES
    values, notes = table.measurements(samples + 1, measured, None, numbers.part(samples, measured))
    annotated = np.flatnonzero(rows.role == ANNOTATION)
    lines = table.block([0, *annotated + 1], measured)
    titles = ["title", *(body.row_titles[k] for k in annotated)]
    names = _naming_line(lines)
    metadata = table.frame(
        [k for k in others if k != ids or header[k] not in ("", "sample")], samples + 1
    )
    metadata, filled = _filled_down(metadata, hints)
    matrix = make_matrix(
        values,
        [""] * len(samples) if ids is None else cells[samples, ids].tolist(),
        lines[names].tolist(),
        metadata=metadata,
        annotations=_frame_without(lines, titles, names),
        notes=[*notes, *filled, *notes_on(body, rows, columns)],
        hand_made=True,
    )
    return accounted(matrix, table, rows, columns, body.row_titles)


def _check_not_long(name: str, header: list[str], numbers: Numbers) -> None:
    numeric = np.flatnonzero(~np.isnan(numbers.values).all(axis=0))
    titles = [header[k] for k in numeric[:50] if not is_metadata_name(header[k])]
    if len(titles) > 1 and all(map(is_measure, titles)):
        raise InputError(
            f"{name} has {listing(titles)} for each row, but no column that says which compound "
            "that is. Export it again with the compounds' names."
        )


def _check_header(table: Grid, measured: np.ndarray) -> None:
    columns = [table.cells[:, k].tolist() for k in np.flatnonzero(~measured)]
    numbered = measured.any() and not any(map(is_word, table.cells[0, measured].tolist()))
    if numbered and (not columns or any(name and name in cells for name, *cells in columns)):
        raise InputError(f"{table.name} has no header. Its first row must name the columns.")


def read_columns(table: Grid, hints: Hints) -> Matrix:
    """A table with a header, under which each row is a feature or describes the samples."""
    header, cells = table.row(0), table.cells[1:]
    numbers = table.numbers(np.arange(1, len(table.cells)), np.arange(len(header)), hints.decimal)
    # The first column names the features, unless it holds measurements and a later one does.
    is_sample = header[0] in hints.sample_ids or (numbers.values[:, 0] % 1 > 0).any()
    settled = [] if is_sample and header[0] and is_words(cells[:, -1]) else [0]
    probe = cells[spread_over(np.flatnonzero(table.filled[1:] > 1), 200)]
    described = [
        k
        for k, title in enumerate(header)
        if k in settled
        or standard_name(title)
        or is_annotation_name(title)
        or is_words(probe[:, k])
    ]
    named = _name_column(header, probe, described)
    names = [""] * len(cells) if named is None else cells[:, named].tolist()
    # A label row has its name in whichever leading column the user chose.
    leading = cells[:, described[:3]]
    titles = [
        name or next(filter(is_word, leading[k].tolist()), "") for k, name in enumerate(names)
    ]
    body = Body(
        numbers=Numbers(numbers.values.T, numbers.is_text.T),
        row_titles=header,
        column_titles=titles,
        row=lambda k: cells[:, k].tolist(),
        column=lambda k: cells[k].tolist(),
        turned=True,
    )
    columns, rows = assign_roles(body, hints, table.columns, annotations=settled)
    samples = np.flatnonzero(columns.open)
    if len(samples) > 2:
        empty = (cells[:, samples] == "").all(axis=1)
        tail = np.logical_and.accumulate(empty[::-1])[::-1]
        if tail.sum() >= _SHORTEST_TAIL:
            rows.give(tail, SKIPPED, "no values, at the end")
    if named is not None:
        columns.reason[named] = NAMES
    measured, labels = np.flatnonzero(rows.open), np.flatnonzero(rows.role == METADATA)
    part = numbers.part(measured, samples)
    values, notes = table.measurements(measured + 1, samples, None, part, turned=True)
    lines = table.block([0, *labels + 1], samples)
    ids = matching_line(lines, hints) or (0 if is_id_name(header[0]) else _naming_line(lines))
    top = header[0] if ids == 0 or header[0] != titles[labels[ids - 1]] else "Group"
    line_titles = [top, *(titles[k] for k in labels)]
    if ids == 0 and len(lines) > 1 and line_titles[1] in ("", top) and _are_replicates(lines):
        lines = np.concatenate([(lines[0] + " " + lines[1])[None], lines[:1], lines[2:]])
        line_titles[1] = "Group"
    metadata = _frame_without(lines, line_titles, ids)
    groups = 2 * len(set(lines[0].tolist())) <= len(samples) and top not in metadata
    if ids == 0 and groups and is_metadata_name(top) and not is_id_name(top):
        metadata.insert(0, top, lines[0].astype(object))
    metadata, filled = _filled_down(metadata, hints)
    annotations = [
        k
        for k in np.flatnonzero(columns.role == ANNOTATION).tolist()
        if k != named or standard_name(header[k])
    ]
    matrix = make_matrix(
        values.T,
        lines[ids].tolist(),
        [names[row] for row in measured],
        metadata=metadata,
        annotations=table.frame(annotations, measured + 1),
        notes=[*notes, *filled, *notes_on(body, columns, rows)],
        hand_made=True,
    )
    return accounted(matrix, table, rows, columns, titles)


def _are_replicates(lines: np.ndarray) -> bool:
    """Whether the header holds groups, and the row under it counts the samples within each."""
    groups, counts = lines[:2].tolist()
    return (
        max(len(set(groups)), len(set(counts)))
        < len(set(zip(groups, counts, strict=True)))
        == len(groups)
    )


def _naming_line(lines: np.ndarray) -> int:
    """The header; or, if that holds groups, a line of words under it that tells all apart."""
    variety = [len(set(line) - {""}) / max(1, len(line)) for line in lines[:3].tolist()]
    better = (
        k for k, share in enumerate(variety) if share > max(0.8, variety[0]) and is_words(lines[k])
    )
    return 0 if variety[0] > 0.8 else next(better, 0)


def _frame_without(lines: np.ndarray, titles: list[str], skipped: int) -> pd.DataFrame:
    others = [k for k in range(len(lines)) if k != skipped]
    names = unique_names([titles[k] for k in others], "column ")
    return pd.DataFrame(lines[others].T.astype(object), columns=names)


def _filled_down(metadata: pd.DataFrame, hints: Hints) -> tuple[pd.DataFrame, list[str]]:
    """A group that is written once, at its first sample, as merged cells are in a text file."""
    notes, target = [], next(iter(hints.named), "")
    for name, column in metadata.items():
        starts = np.flatnonzero(column != "")
        groups = any(
            kind.fullmatch(name_key(name)) for kind in (LABEL_NAME, BATCH_NAME, SUBJECT_NAME)
        )
        spans = len(starts) > 1 and starts[0] == 0 and np.diff([*starts, len(column)]).min() > 1
        if spans and (groups or find_name(target, [name])) and column.iloc[starts].is_unique:
            metadata = metadata.assign(**{name: column.mask(column == "").ffill()})
            notes.append(f"Each {name!r} is written once, and was taken for the samples after it.")
    return metadata, notes


def _name_column(header: list[str], probe: np.ndarray, annotations: list[int]) -> int | None:
    """The first annotation, unless it only numbers the rows or holds masses beside times."""
    first, kinds = annotations[0], {standard_name(header[column]) for column in annotations}
    key, cells = name_key(header[first]), probe[:, first].tolist()
    is_id = key.endswith("id") or describes_features(key) or not is_annotation_name(key)
    varied = 2 * len(set(cells)) > len(cells)
    if is_words(probe[:, first]) and ((is_id and varied) or "name" not in kinds):
        worded = [k for k in annotations if is_words(probe[:, k])]
        distinct = [k for k in worded if 2 * len(set(probe[:, k].tolist())) > len(cells)]
        titled = [k for k in worded if describes_features(header[k])]
        return first if varied else next(iter([*titled, *distinct]), first)
    if "name" in kinds or {"mz", "rt"} <= kinds:
        return None
    if not all(cell.isdigit() or not is_number(cell) for cell in cells):
        return first
    if "mz" in kinds:
        return None if standard_name(header[first]) != "mz" else first
    return next((k for k in annotations if is_words(probe[:, k])), first)
