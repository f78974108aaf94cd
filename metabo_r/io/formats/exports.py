"""Exports that mark their sample columns: MZmine, Compound Discoverer and Progenesis QI."""

import re
from functools import partial

import numpy as np
import pandas as pd

from metabo_r.core.errors import InputError
from metabo_r.core.text import name_key
from metabo_r.io.account import METADATA
from metabo_r.io.cells import is_number, is_word
from metabo_r.io.hints import Hints
from metabo_r.io.matrix import Matrix
from metabo_r.io.source import Source, export_matrix
from metabo_r.io.table import Grid

# A measurement column of each tool, and any column that it writes once for each sample or group.
_MARKS = (
    (
        r"(?P<sample>.+?)(?: filtered)?[ .]peak[ .](?P<kind>area|height)",
        r".+[ .](peak|feature)[ .].+",
    ),
    (r"datafile:(?P<sample>.+):(?P<kind>area|height)", r"datafile:.+"),
    (r"(?P<kind>(?:norm\. )?area): +(?P<sample>.+?)(?:\.raw)?(?: \(F\d+\))?", r"[^:]+: .+"),
)


def read_marked(grid: Grid, hints: Hints) -> Source | None:
    """MZmine 2, MZmine 3 and later, and Compound Discoverer."""
    header = grid.find_row(r"(row)?(mz|id)|rtmin|rowretentiontime|calcmw|molecularweight")
    if header is None:
        return None
    for measured, repeated in _MARKS:
        if any(re.fullmatch(measured, name, re.IGNORECASE) for name in grid.row(header)):
            table = _main_rows(grid, header).table(0)
            return _marked_source(table, measured, repeated, hints)
    if any(name.casefold().startswith("group area: ") for name in grid.row(header)):
        raise InputError(
            f"{grid.name} has areas of groups only. Show the Area columns in Compound Discoverer "
            "and export it again."
        )
    return None


def read_progenesis(grid: Grid, hints: Hints) -> Source | None:
    """Three header rows: the kind of abundance, the condition, and the run."""
    top = grid.find_row(r"(normali[sz]ed|raw)abundance")
    header = grid.find_row("compound|mz")
    if top is None or header is None or header <= top:
        return None
    kinds, conditions = grid.row(top), grid.row(top + 1)
    starts = [column for column, kind in enumerate(kinds) if kind]
    # The last block has no end mark: tags and identifications follow it.
    runs = grid.row(header)
    tail = r"tags|accepted.*|adducts|formula|score|.*compoundlink"
    ends = [
        column
        for column in range(starts[-1], len(runs))
        if name_key(conditions[column]) == "tags" or re.fullmatch(tail, name_key(runs[column]))
    ]
    if len(starts) == 2:  # and both blocks hold the same runs
        ends.append(2 * starts[1] - starts[0])
    end = min([*ends, len(runs)])
    blocks = {
        kinds[start]: np.arange(start, stop)
        for start, stop in zip(starts, [*starts[1:], end], strict=True)
        if name_key(kinds[start]).endswith("abundance")
    }
    if not blocks or not all(map(len, blocks.values())):
        raise InputError(f"{grid.name} has no runs under its abundances. Export it again.")
    table = (
        grid.marking(range(top, header), METADATA, "above the header")
        .take(slice(header, None))
        .body(0)
    )
    table.check_lengths(end)
    annotations = np.setdiff1d(np.arange(len(runs)), np.concatenate(list(blocks.values())))

    def matrix(columns: np.ndarray) -> Matrix:
        spanned = pd.Series([conditions[k] or None for k in columns]).ffill()
        return export_matrix(
            table,
            columns,
            annotations,
            hints,
            names=table.cells[1:, 0].tolist() if name_key(runs[0]) == "compound" else None,
            metadata=pd.DataFrame({"Condition": spanned}) if header > top + 1 else None,
            factors=("Condition",),
        )

    matrices = {kind: partial(matrix, columns) for kind, columns in blocks.items()}
    return Source(grid.name, matrices, next(iter(matrices)))


def _main_rows(grid: Grid, header: int) -> Grid:
    """Without the indented tables that Compound Discoverer can put under each compound."""
    rows = grid.take(slice(header, None))
    keys = [name_key(title) for title in rows.row(0)[:3]]
    if "checked" not in keys:
        return rows
    # Tags can come first and be empty, and an indented row can have its tick in the same column.
    main = np.isin(np.strings.upper(rows.cells[:, keys.index("checked")]), ("TRUE", "FALSE"))
    if keys[0] == "checked" or not main.any():
        main = rows.cells[:, keys.index("checked")] != ""
    elif ((rows.cells[1:, :4] == "Checked").any(axis=1)).any():
        areas = [k for k, title in enumerate(rows.row(0)) if "area: " in title.casefold()]
        main &= np.array(
            [
                any(map(is_number, cells)) and not any(map(is_word, cells))
                for cells in rows.cells[:, areas].tolist()
            ]
        )
    main[0] = True
    return rows.take(np.flatnonzero(main), reason="an indented table")


def _marked_source(table: Grid, measured: str, repeated: str, hints: Hints) -> Source:
    kinds: dict[str, dict[int, str]] = {}
    annotations = []
    for column, name in enumerate(table.row(0)):
        if found := re.fullmatch(measured, name, re.IGNORECASE):
            kinds.setdefault(found["kind"].casefold(), {})[column] = found["sample"]
        elif not re.fullmatch(repeated, name, re.IGNORECASE):
            annotations.append(column)
    matrices = {
        kind: partial(export_matrix, table, list(ids), annotations, hints, ids=list(ids.values()))
        for kind, ids in kinds.items()
    }
    return Source(table.name, matrices, "area" if "area" in kinds else next(iter(kinds)))
