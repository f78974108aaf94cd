"""Tables with rows of sample metadata above the header: MS-DIAL, Metabolon, BinBase and SERRF."""

import re
from functools import partial

import numpy as np
import pandas as pd

from metabo_r.core.text import name_key
from metabo_r.io.account import ANNOTATION, METADATA, SKIPPED, SUMMARY
from metabo_r.io.annotations import (
    describes_features,
    feature_table,
    is_annotation_name,
    standard_name,
)
from metabo_r.io.cells import Numbers, is_number, is_word
from metabo_r.io.columns import is_id_name, is_metadata_name
from metabo_r.io.hints import Hints
from metabo_r.io.matrix import Matrix, make_matrix
from metabo_r.io.roles.assignment import assign_roles, notes_on
from metabo_r.io.roles.body import Body
from metabo_r.io.source import Source, accounted, matching_line
from metabo_r.io.table import Grid

_MOST_STEPS = 200
_SUMMARIES = ("average", "stdev")


def read_stepped(grid: Grid, hints: Hints) -> Source | None:
    found = _step(grid) or _bare_msdial(grid)
    if found is None:
        return None
    return Source(grid.name, {grid.name: partial(_matrix, grid, *found, hints)})


def _step(grid: Grid) -> tuple[list[int], int, int] | None:
    """The metadata rows, the header row, and the last column of annotations."""
    top, filled = grid.cells[:_MOST_STEPS], grid.filled[:_MOST_STEPS]
    starts = (top != "").argmax(axis=1)
    indented = np.flatnonzero((starts > 0) & (filled > 2) & (filled > (top.shape[1] - starts) / 2))
    if not len(indented) or (filled[: indented[0]] > top.shape[1] / 2).any():
        return None
    corner = int(starts[indented[0]])
    left = (row for row in range(indented[0], len(top)) if starts[row] < corner and filled[row] > 2)
    if (header := next(left, None)) is None:
        return None
    # Under a header with an empty corner there are numbers; under a step there is a header.
    titles = [cell for cell in grid.row(header)[: corner + 1] if cell]
    about_features = any(describes_features(t) or is_annotation_name(t) for t in titles)
    steps = [row for row in range(indented[0], header) if starts[row] == corner]
    if any(standard_name(title) in ("mz", "rt") for title in grid.cells[steps, corner].tolist()):
        return None  # a header with a blank corner
    about_samples = sum(map(is_metadata_name, grid.cells[steps, corner].tolist())) > 1
    about_features |= about_samples and not any(map(is_id_name, titles))
    if len(titles) < 2 or not about_features or not all(map(is_word, titles)):
        return None
    title, below = grid.row(header)[corner], grid.cells[header + 1 :, corner].tolist()
    is_sample = not is_annotation_name(title) and 2 * sum(map(is_number, below)) > len(below)
    return steps, header, corner - 1 if is_sample and title else corner  # rows with no titles


def _bare_msdial(grid: Grid) -> tuple[list[int], int, int] | None:
    """MS-DIAL's table with its metadata rows deleted: the spectrum is the last annotation."""
    header = grid.find_row("alignmentid", "(msms|ei)spectrum")
    if header is None:
        return None
    keys = map(name_key, grid.row(header))
    return [], header, max(k for k, key in enumerate(keys) if key in ("msmsspectrum", "eispectrum"))


def _matrix(grid: Grid, steps: list[int], header: int, corner: int, hints: Hints) -> Matrix:
    table = grid.marking(steps, METADATA, "above the header").take(slice(header, None)).body(0)
    table.check_lengths(table.lengths[0], table.lengths[0])
    above = grid.cells[steps]
    lines = grid.cells[[header, *steps]]
    # Metabolon's corner cell names both its row and its column: "Group     HMDB".
    both = re.split(r"\s{2,}|^(?i:(group))\s+", table.row(0)[corner])
    titles = [next(filter(None, both), "Group"), *above[:, corner].tolist()]
    right = np.arange(len(table.columns)) > corner
    # MS-DIAL appends an average and a deviation for each class, and says so in the last step.
    summary = np.isin(np.strings.lower(above[-1:]), _SUMMARIES).any(axis=0) & right
    described = (above != "").any(axis=0) | (not steps)
    ids = _id_line(lines[:, right & described & ~summary], titles, hints)
    cells, first = table.cells[1:], table.cells[1:, 0].tolist()
    named = all(map(is_word, first)) and not _has_names(table, corner)
    names, annotations = first if named else [""] * len(cells), table.frame(np.flatnonzero(~right))
    block = table.numbers(np.arange(1, len(table.cells)), np.flatnonzero(right), hints.decimal)
    numbers = Numbers(
        *(np.pad(part, [(0, 0), (corner + 1, 0)]) for part in (block.values, block.is_text))
    )
    chosen = hints.measurements is not None
    body = Body(
        numbers=Numbers(numbers.values.T, numbers.is_text.T),
        row_titles=np.where(right & (lines[ids] != ""), lines[ids], lines[0]).tolist(),
        # The features are known, so their names matter only to choose among them.
        column_titles=list(feature_table(names, annotations)[0].index)
        if chosen
        else [""] * len(cells),
        row=lambda k: cells[:, k].tolist(),
        column=lambda k: cells[k].tolist(),
        turned=True,
    )
    columns, rows = assign_roles(
        body,
        hints,
        table.columns,
        annotations=np.flatnonzero(~right | summary).tolist(),
        labels=np.delete(lines, ids, axis=0).tolist(),
    )
    columns.role[summary], columns.reason[summary] = SUMMARY, "named as a statistic"
    rows.role[rows.role == METADATA] = SKIPPED
    samples, measured = np.flatnonzero(columns.open), np.flatnonzero(rows.open)
    values, notes = table.measurements(
        measured + 1, samples, None, numbers.part(measured, samples), turned=True
    )
    lines = lines[:, samples]
    others = [
        k for k in range(len(lines)) if k != ids and (k or 1 < len(set(lines[k])) < len(samples))
    ]
    metadata = pd.DataFrame(lines[others].T.astype(object), columns=[titles[k] for k in others])
    matrix = make_matrix(
        values.T,
        lines[ids].tolist(),
        [names[row] for row in measured],
        metadata=metadata,
        annotations=table.frame(np.flatnonzero(columns.role == ANNOTATION), measured + 1),
        notes=[*notes, *notes_on(body, columns, rows)],
        factors=tuple(title for title in metadata if name_key(title) in ("class", "group")),
        hand_made=chosen,
    )
    return accounted(matrix, table, rows, columns, first)


def _id_line(lines: np.ndarray, titles: list[str], hints: Hints) -> int:
    if (listed := matching_line(lines, hints)) is not None:
        return listed
    variety = [len(set(line) - {""}) / max(1, len(line)) for line in lines.tolist()]
    distinct = [k for k, share in enumerate(variety) if share == 1]
    # QCs often share one name, and a row of numbers that never repeat is rather the order.
    named = [k for k in range(len(lines)) if k == 0 or is_id_name(titles[k])]
    worded = [k for k, line in enumerate(lines.tolist()) if any(map(is_word, line))]
    ranked = [k for k in [*named, *worded] if k in distinct]
    ranked += [k for k in [*named, *worded] if variety[k] > 0.5]
    return next(iter(ranked or distinct), 0)


def _has_names(table: Grid, corner: int) -> bool:
    return any(standard_name(title) == "name" for title in table.row(0)[: corner + 1])
