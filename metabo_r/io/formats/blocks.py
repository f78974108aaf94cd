"""Tables with several quantities for each compound or sample, such as MassHunter's.

The quantity is in a second header row, or in the title itself: ``alanine Area``.
"""

import re
from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from metabo_r.core.text import name_key
from metabo_r.io.account import ANNOTATION
from metabo_r.io.formats.measures import abundance_rank, is_measure
from metabo_r.io.hints import IN_ROWS, Hints
from metabo_r.io.matrix import Matrix
from metabo_r.io.plain import read_plain
from metabo_r.io.source import Source
from metabo_r.io.table import Grid

_TOP, _PROBE = 10, 200
_MASSHUNTER = re.compile(r" (Results|Method)$")
_MARK = r"[ _.:|]+"
_WORDS = rf"(?:(?i:total|peak|max|retention|normali[sz]ed){_MARK})?[A-Za-z/]+"
_SPLITS = (
    re.compile(rf"(?P<owner>.+?){_MARK}(?P<measure>{_WORDS}( ?[(\[].*)?)"),
    re.compile(rf"(?P<measure>{_WORDS}){_MARK}(?P<owner>.+)"),
)


def read_blocks(grid: Grid, hints: Hints) -> Source | None:
    found = _two_rows(grid) or _in_titles(grid, hints)
    if found is None:
        return None
    table, owners, measures = found
    uses = Counter(measure for owner, measure in zip(owners, measures, strict=True) if owner)
    ranks = {name: rank for name in uses if (rank := abundance_rank(name)) is not None}
    if not ranks:
        return None
    kinds = sorted(ranks, key=lambda name: (2 * uses[name] < max(uses.values()), ranks[name]))
    matrices = {kind: partial(_matrix, table, owners, measures, kind, hints) for kind in kinds}
    return Source(grid.name, matrices, kinds[0])


def _two_rows(grid: Grid) -> tuple[Grid, list[str], list[str]] | None:
    """The table from its second header row, whose each column is, and what it holds."""
    for row in range(1, min(_TOP, len(grid.cells) - 1)):
        uses = Counter(grid.cells[row, :_PROBE].tolist())
        if not any(count > 1 and abundance_rank(name) is not None for name, count in uses.items()):
            continue
        top, measures = grid.row(row - 1), grid.row(row)
        uses = Counter(measures)
        repeated = [k for k, name in enumerate(measures) if uses[name] > 1 and is_measure(name)]
        stepped = row > 1 and 2 * grid.filled[row - 2] > len(repeated) and grid.filled[row - 2] > 2
        if stepped and len({measures[k] for k in repeated}) == 1:
            return None  # one quantity, under several rows of metadata
        named = [k for k in range(repeated[0] + 1) if top[k]]
        if not named or len(set(top[named[-1] :]) - {""}) < 2:
            return None
        compounds = (k for k in named if _MASSHUNTER.search(top[k]) and top[k] != "Compound Method")
        start = next(compounds, named[-1])
        spanned = pd.Series(top).mask(pd.Series(top) == "").ffill().fillna("").tolist()
        owners = [name if k >= start and measures[k] else "" for k, name in enumerate(spanned)]
        table = grid.marking([row - 1], ANNOTATION, "the first row of the header")
        titles = [measure or name for name, measure in zip(top, measures, strict=True)]
        return table.take(slice(row, None)).with_header(titles), owners, titles
    return None


def _in_titles(grid: Grid, hints: Hints) -> tuple[Grid, list[str], list[str]] | None:
    row = int((grid.filled[:_TOP] > grid.filled[:_TOP].max() / 2).argmax())
    header = grid.row(row)
    for split in _SPLITS:
        if not any(_parts(split, title)[0] for title in header[:: len(header) // _PROBE * 2 + 1]):
            continue
        parts = [_parts(split, title) for title in header]
        marked = {owner for owner, _ in parts} - {""}
        parts = [
            part if part[0] else _owned(t, marked) for t, part in zip(header, parts, strict=True)
        ]
        # A quantity of any name counts, if most have it.
        kinds = Counter(measure for _, measure in parts)
        parts = [
            (owner, m) if is_measure(m) or 2 * kinds[m] > len(marked) else ("", "")
            for owner, m in parts
        ]
        uses = Counter(owner for owner, _ in set(parts) if owner)
        several = 2 * sum(count for count in uses.values() if count > 1) > len(header)
        if len(uses) > 1 and (several or 2 * len(marked & hints.sample_ids) > len(marked)):
            owners, measures = map(list, zip(*parts, strict=True))
            return grid.take(slice(row, None)), owners, measures
    return None


def _owned(title: str, owners: set[str]) -> tuple[str, str]:
    """``S1 Background`` beside ``S1 Area``; and ``S1`` beside ``S1 norm``, the plain value."""
    cuts = [(title[: m.start()], title[m.end() :]) for m in re.finditer(_MARK, title)]
    return next((cut for cut in [(title, "value"), *cuts[::-1]] if cut[0] in owners), ("", ""))


def _parts(split: re.Pattern[str], title: str) -> tuple[str, str]:
    found = split.fullmatch(title)
    if found is None or not is_measure(found["measure"]):
        return "", ""
    return found["owner"].rstrip(" _.:|"), found["measure"]


def _matrix(table: Grid, owners: list[str], measures: list[str], kind: str, hints: Hints) -> Matrix:
    header, names = table.row(0), [_MASSHUNTER.sub("", owner) for owner in owners]
    # MassHunter repeats an internal standard after each compound, and adds qualifier ions.
    first = {names[k]: k for k in reversed(range(len(names))) if measures[k] == kind}
    chosen = [
        k
        for k, name in enumerate(names)
        if name and measures[k] == kind and not name.startswith("Qualifier")
        if "ISTD" not in name or first[name] == k
    ]
    columns = np.union1d(chosen, [k for k, owner in enumerate(owners) if not owner]).astype(int)
    if names != owners:
        header = ["Sample Name" if name_key(title) == "name" else title for title in header]
        hints = replace(hints, orientation=hints.orientation or IN_ROWS)
    table = table.with_header(
        [
            f"{owner} {m}" if owner else t
            for owner, m, t in zip(names, measures, header, strict=True)
        ]
    )
    table = table.take_columns(columns, f"not the {kind}")
    return read_plain(table.with_header([names[k] or header[k] for k in columns]), hints)
