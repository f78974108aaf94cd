"""Tables with rows of sample metadata above the header: MS-DIAL's and Metabolon's."""

import re
from functools import partial

import numpy as np
import pandas as pd

from metabo_r.core.text import name_key
from metabo_r.io.annotations import describes_features, is_annotation_name, standard_name
from metabo_r.io.cells import is_number, is_word
from metabo_r.io.columns import is_id_name, is_metadata_name
from metabo_r.io.matrix import Matrix
from metabo_r.io.source import Hints, Source, export_matrix, matching_line
from metabo_r.io.table import Grid

_MOST_STEPS = 200
_SUMMARIES = ("average", "stdev")  # MS-DIAL appends these for each class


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
    table = grid.take(slice(header, None)).body(0)
    table.check_lengths(table.lengths[0], table.lengths[0])
    above = grid.cells[steps]
    samples = [
        column
        for column in range(corner + 1, grid.cells.shape[1])
        if not any(cell.casefold() in _SUMMARIES for cell in above[-1:, column].tolist())
    ]
    lines = grid.block([header, *steps], samples)
    # Metabolon's corner cell names both its row and its column: "Group     HMDB".
    both = re.split(r"\s{2,}|^(?i:(group))\s+", table.row(0)[corner])
    titles = [next(filter(None, both), "Group"), *above[:, corner].tolist()]
    variety = [len(set(line) - {""}) / len(line) for line in lines.tolist()]
    distinct = [k for k, share in enumerate(variety) if share == 1]
    ids = matching_line(lines, hints)
    if ids is None:
        # QCs often share one name, and a row of numbers that never repeat is rather the order.
        named = [k for k in range(len(lines)) if k == 0 or is_id_name(titles[k])]
        worded = [k for k, line in enumerate(lines.tolist()) if any(map(is_word, line))]
        varied = [k for k in [*named, *worded] if variety[k] > 0.5]
        ids = next(iter([k for k in named if k in distinct] or varied or distinct), 0)
    others = [k for k in range(len(lines)) if k != ids and (k or 0 < variety[k] < 1)]
    metadata = pd.DataFrame(lines[others].T.astype(object), columns=[titles[k] for k in others])
    first = table.cells[1:, 0].tolist()
    return export_matrix(
        table,
        samples,
        np.arange(corner + 1),
        hints,
        ids=lines[ids].tolist(),
        names=first if all(map(is_word, first)) and not _has_names(table, corner) else None,
        metadata=metadata,
        factors=tuple(title for title in metadata if name_key(title) in ("class", "group")),
    )


def _has_names(table: Grid, corner: int) -> bool:
    return any(standard_name(title) == "name" for title in table.row(0)[: corner + 1])
