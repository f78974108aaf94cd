"""Whether a plain table has its samples in rows or in columns."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from metabo_r.core.medians import column_medians
from metabo_r.core.text import find_name, match_ids, name_key
from metabo_r.io.annotations import (
    describes_features,
    is_annotation_name,
    polarity_of,
    standard_name,
)
from metabo_r.io.cells import is_word, parse_numbers
from metabo_r.io.classes import control_kind
from metabo_r.io.columns import LABEL_NAME, SUBJECT_NAME, is_id_name
from metabo_r.io.hints import IN_COLUMNS, IN_ROWS, Hints
from metabo_r.io.positive import sounds_like_control
from metabo_r.io.question import Question
from metabo_r.io.roles.body import magnitudes, namesakes, spread_over
from metabo_r.io.roles.summaries import named_summaries
from metabo_r.io.table import Grid

# control_1_rep2, then wild_type_1 and control1, then control_a
_PREFIXES = (r"(\D+?)_\d+_(?:rep|inj|r)\d+", r"(.+?)[_ .-]?(?:rep)?\d+", r"([^_]+)_.+")
_PROBE = 200  # cells of a row or column that show its kind
_FEATURE_ID = re.compile(
    r"(?i)(m|mz|f|ft|v|x|var|met|metabolite|feat|feature|peak|bin|cpd|compound|unknown|hmdb|lipid)?"
    r"[ _.-]?[\d.]+(t[\d.]+)?|.*\d[:@/]\d.*|.*\d\.\d.*"
)


def prefixes_of(ids: Sequence[str]) -> list[str]:
    """``control`` for ``control_1``, if such prefixes part the ids into groups."""
    for pattern in _PREFIXES:
        found = [re.fullmatch(pattern, name) for name in ids]
        prefixes = [match[1] if match else name for match, name in zip(found, ids, strict=True)]
        sizes = Counter(prefixes)
        odd = (g for g, size in sizes.items() if size < 2 or not is_word(g) or ":" in g)
        if all(map(control_kind, odd)) and sum(not control_kind(g) for g in sizes) > 1:
            return prefixes
    return []


def orientation_of(table: Grid, hints: Hints) -> str:
    """The first piece of evidence that points one way only."""
    (corner, *header), first = table.row(0), table.cells[1:, 0].tolist()
    if hints.sample_ids:
        known = list(hints.sample_ids)
        along = (match_ids(header, known) >= 0).sum()
        columns = table.cells[1:, :5].T.tolist()
        down = max((match_ids(list(set(column)), known) >= 0).sum() for column in columns)
        if min(along, down) * 2 < max(along, down):
            return IN_COLUMNS if along > down else IN_ROWS
    if describes_features(corner) or "mz" in map(standard_name, header[:_PROBE]):
        return IN_COLUMNS
    edges = {*range(min(len(header), 20)), *range(max(0, len(header) - 20), len(header))}
    worded = {k: table.cells[1:, k + 1] for k in edges if is_words(table.cells[1:, k + 1])}
    label_column = any(1 < len(set(cells) - {""}) < len(first) for cells in worded.values())
    label_row = any(is_words(cells) for cells in table.cells[1:4, 1:])
    named_features = any(
        describes_features(header[k]) and 2 * len(set(cells)) > len(cells)
        for k, cells in worded.items()
    )
    across = [name for k, name in enumerate(header) if k not in worded]
    top, side = _groups(across), _groups(first)
    # Under "Name", a column of classes could as well hold chemical classes.
    telling = not (top and name_key(corner) == "name")
    says_sample = (is_id_name(corner) and name_key(corner) != "id") or bool(
        SUBJECT_NAME.fullmatch(name_key(corner))
    )
    of_groups = _names_any([corner], hints.named) or _has_label_name([corner])
    annotated = sum(map(is_annotation_name, header[:_PROBE]))
    if (listed := _names_any(first, hints.named)) != _names_any(header, hints.named):
        return IN_COLUMNS if listed else IN_ROWS
    by_values = _by_values(table)
    samples_across = _numbered(across) and not (says_sample or _named_like_features(across))
    if by_values == IN_COLUMNS and samples_across:
        telling = label_column = False
    for in_columns, in_rows in (
        (named_features and not says_sample, False),
        (_has_label_name(first), _has_label_name(header) and telling and annotated < 2),
        (annotated > 1, "mz" in map(standard_name, first[:5])),
        (False, says_sample and label_column),
        (label_row, label_column and telling and not top),
        (of_groups and 2 * len(set(header)) <= len(header), False),
        (False, len(first) == 1 or _names_any([corner], hints.named)),
    ):
        if bool(in_columns) != bool(in_rows):
            return IN_COLUMNS if in_columns else IN_ROWS
    for for_columns, for_rows in (
        (
            any(map(sounds_like_control, set(top))),
            any(map(sounds_like_control, set(side))),
        ),
        (_has_controls(across), _has_controls(first)),
        (top, side or says_sample or label_column),
        (by_values == IN_COLUMNS, by_values == IN_ROWS),
        (_named_like_features(first), _named_like_features(across)),
        (_numbered(across) and not top, _numbered(first) and not top),
    ):
        if bool(for_columns) != bool(for_rows):
            found = IN_COLUMNS if for_columns else IN_ROWS
            if by_values in (None, found):
                return found
            break
    raise Question(
        f"In {table.name}, both the rows and the columns could be the samples. Say which they "
        f"are: orientation={IN_ROWS!r} or orientation={IN_COLUMNS!r}.",
        "orientation",
        (IN_ROWS, IN_COLUMNS),
    )


def is_words(cells: np.ndarray) -> bool:
    probe = cells[:_PROBE].tolist()
    return sum(map(is_word, probe)) > len(probe) / 2


def _groups(names: list[str]) -> list[str]:
    """The conditions that the names start with, where those are not ion modes or lipid classes."""
    kept = [
        name for name, skip in zip(names, named_summaries(names[:1000]), strict=False) if not skip
    ]
    found = prefixes_of(kept)
    return [] if all(map(polarity_of, set(found))) or _named_like_features(kept) else found


def _named_like_features(names: list[str]) -> bool:
    probe = [name for name in names[:_PROBE] if not name.isdigit()]
    return 2 * sum(bool(_FEATURE_ID.fullmatch(name)) for name in probe) > len(names[:_PROBE])


def _has_controls(names: list[str]) -> bool:
    return sum(bool(control_kind(name)) for name in names[:_PROBE]) > 1


def _numbered(names: list[str]) -> bool:
    return bool(2 * (namesakes(names[:_PROBE]) > 1).sum() > len(names[:_PROBE]))


def _by_values(table: Grid) -> str | None:
    """Features differ in size by orders of magnitude, and samples far less."""
    rows, columns = (spread_over(np.arange(1, size), _PROBE) for size in table.cells.shape)
    cells = table.block(rows, columns)
    parsed = (parse_numbers(cells, mark).values for mark in ".,")
    sizes = magnitudes(min(parsed, key=lambda values: np.isnan(values).sum()))
    sizes = sizes[:, np.isfinite(sizes).mean(axis=0) > 0.3]
    sizes = sizes[np.isfinite(sizes).sum(axis=1) > 0.3 * sizes.shape[1]]
    if min(sizes.shape) < 3:
        return None
    down, along = column_medians(sizes.T), column_medians(sizes)
    noise = _variance(sizes - down[:, None] - along)
    of_rows = _variance(down) - 1.6 * noise / len(along)
    of_columns = _variance(along) - 1.6 * noise / len(down)
    if max(of_rows, of_columns) < max(0.3, noise, 5 * min(of_rows, of_columns)):
        return None
    return IN_COLUMNS if of_rows > of_columns else IN_ROWS


def _variance(values: np.ndarray) -> float:
    """From the quartiles, so that a few annotations or blanks do not count."""
    return float(np.subtract(*np.nanpercentile(values, [75, 25])) / 1.35) ** 2


def _names_any(names: Sequence[str], wanted: Sequence[str]) -> bool:
    return any(find_name(name, names) for name in wanted[:1])


def _has_label_name(names: Sequence[str]) -> bool:
    return any(LABEL_NAME.fullmatch(name_key(name)) for name in {*names[:20], *names[-5:]})
