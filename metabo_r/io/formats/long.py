"""Long tables, with a row for each sample and feature: Skyline's, MultiQuant's and tidy ones."""

import re
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from metabo_r.core.errors import InputError, listing
from metabo_r.core.text import NO_LABEL, find_name, name_key, words_of
from metabo_r.data.dataset import NAMES, reading_table
from metabo_r.io.account import ANNOTATION, FEATURE, METADATA, SAMPLE, SKIPPED
from metabo_r.io.annotations import describes_features, is_annotation_name, standard_name
from metabo_r.io.cells import capped, is_above_limit, is_number
from metabo_r.io.classes import tidy_labels
from metabo_r.io.columns import SUBJECT_NAME, is_id_name, is_metadata_name
from metabo_r.io.formats.measures import abundance_rank, is_measure
from metabo_r.io.hints import Hints
from metabo_r.io.matrix import Matrix, make_matrix
from metabo_r.io.source import Source
from metabo_r.io.table import Grid

_MOST_COLUMNS = 200
_MOST_NUMBERS = 8  # columns of them, in a long table whose titles do not give it away
_FEATURE = re.compile(r"(component|peptide|species|transition)(name|sequence)?|name|key|mz")
# A "Compound", a "Gene" or a "Protein" can as well be the treatment.
_ONLY_FEATURE = re.compile(
    r"(metabolite|analyte|lipid|molecule|feature|variable)(s|name|id|species)?"
)
_SAMPLE = re.compile(r"replicate(name)?|.*filename|.*sample(id|name|index).*|injection|run")
_AMOUNT = re.compile(r"\b(area|conc\w*|intensity|abundance)\b")
# What tells apart the rows of one compound in one sample.
_ION = re.compile(
    r".*(mz|adduct|charge|ion|isotope.*|labeltype|transition.*|polarity|mode|platform)|c?label"
)


@dataclass(frozen=True)
class _Layout:
    table: Grid
    frame: pd.DataFrame
    sample: list[str]  # the columns that together name a sample
    feature: list[str]


def read_long(grid: Grid, hints: Hints) -> Source | None:
    if len(grid.columns) > _MOST_COLUMNS or len(grid.cells) < 5:
        return None
    header = grid.row(int((grid.filled[:60] > grid.filled[:60].max() / 2).argmax()))
    amounts = [title for title in header if abundance_rank(title) is not None]
    listed = any(map(_names_features, header))
    wide = not (amounts or listed) and sum(map(is_number, grid.row(-1))) > _MOST_NUMBERS
    if wide or len(amounts) > 2 * len(set(amounts)):
        return None
    try:
        table = grid.table()
    except InputError:  # another layout, whose own reader says what is wrong
        return None
    frame = table.frame()
    numeric = [name for name in frame if _is_numeric(frame[name])]
    ranks = {name: rank for name in numeric if (rank := abundance_rank(name)) is not None}
    unknown = [
        n
        for n in numeric
        if n not in ranks
        and not (is_metadata_name(n) or is_annotation_name(n) or is_measure(n) or n in hints.named)
    ]
    sure = len(unknown) < 2 or (listed and any(rank < 2 for rank in ranks.values()))
    sure |= any(_ONLY_FEATURE.fullmatch(name_key(title)) for title in header)
    keys = _keys(frame, numeric, hints, sure=sure)
    if keys is None:
        return None
    unknown = [name for name in unknown if name not in keys]
    kinds = _quantities(frame, keys, ranks, unknown, hints)
    if not kinds:
        return None
    if not (
        _names_features(keys[1])
        or is_metadata_name(keys[0])
        or _SAMPLE.fullmatch(name_key(keys[0]))
    ):
        keys = _sample_first(frame, keys, kinds[0], hints)
    layout = _Layout(table, frame, [keys[0]], [keys[1]])
    matrices = {kind: partial(_matrix, layout, kind, kinds, hints) for kind in kinds}
    return Source(grid.name, matrices, kinds[0] if kinds[0] in ranks else None)


def _quantities(
    frame: pd.DataFrame,
    keys: tuple[str, str],
    ranks: dict[str, int],
    unknown: list[str],
    hints: Hints,
) -> list[str]:
    """The columns of values, the usual one first; none if the table is wide after all."""
    kinds = sorted(ranks, key=ranks.__getitem__)
    if _names_features(keys[1]):
        # Beside many columns of numbers, a "Compound" is a treatment and a "Height" the patient's.
        if kinds and (len(unknown) < 4 or ranks[kinds[0]] < 4):
            return kinds
    elif kinds and len(unknown) < 2:
        return kinds
    if hints.orientation or len(unknown) > _MOST_NUMBERS:
        return []
    varying = [n for n in unknown if all(frame.groupby(k)[n].nunique().max() > 1 for k in keys)]
    values = [*kinds, *varying]
    if not values or not _holds_features(frame, keys, values):
        return []
    return kinds or [name for name in values if _AMOUNT.search(words_of(name))] or values


def _holds_features(frame: pd.DataFrame, keys: tuple[str, str], values: list[str]) -> bool:
    """Whether the second key lists features, where the titles leave that open."""
    if _ONLY_FEATURE.fullmatch(name_key(keys[1])) or (
        len(values) == 1 and _names_features(keys[1])
    ):
        return True
    # Compounds differ in size far more than treatments make one compound differ.
    sizes = pd.to_numeric(frame[values[0]], errors="coerce").rank()
    either = keys[1:] if is_metadata_name(keys[0]) else keys
    explained = max(sizes.groupby(frame[key]).transform("mean").var() for key in either)
    varied = min(frame[key].nunique() for key in keys) > 3
    return varied and explained > 0.5 * sizes.var() and (len(values) == 1 or is_id_name(keys[0]))


def _names_features(title: str) -> bool:
    known = (_FEATURE, _ONLY_FEATURE)
    return describes_features(title) or any(names.fullmatch(name_key(title)) for names in known)


def _is_numeric(column: pd.Series) -> bool:
    cells = [cell for cell in column.iloc[:: len(column) // 200 + 1] if cell not in NO_LABEL]
    return 3 * sum(map(is_number, cells)) > len(cells)


def _keys(
    frame: pd.DataFrame, numeric: list[str], hints: Hints, *, sure: bool
) -> tuple[str, str] | None:
    """The columns of the sample and the feature: both repeat, and they cross each other."""
    counts = {name: frame[name].nunique() for name in frame}
    repeating = [name for name, count in counts.items() if 1 < count <= len(frame) / 1.5]

    def sample_rank(name: str) -> int:
        key = name_key(name)
        listed = bool(hints.sample_ids) and frame[name].isin(hints.sample_ids).mean() > 0.5
        tests = (
            listed,
            is_id_name(name) and name not in numeric,
            is_id_name(name),
            _SAMPLE.fullmatch(key),
            SUBJECT_NAME.fullmatch(key),
        )
        return next((k for k, test in enumerate(tests) if test), 5)

    worded = [name for name in repeating if name not in numeric]
    features = sorted(
        filter(_names_features, repeating), key=lambda n: (n in numeric, name_key(n) == "name")
    )
    features += sorted(
        (
            n
            for n in worded
            if not is_metadata_name(n) and sample_rank(n) == 5 and n not in hints.named
        ),
        key=lambda n: -counts[n],
    )
    # Where there is plainly one value a row, any column of text can name the samples.
    samples = sorted(
        (n for n in repeating if sample_rank(n) < 5 or (sure and n in worded)),
        key=lambda n: (sample_rank(n), -counts[n]),
    )
    for feature in features:
        for sample in samples:
            pairs = len(frame[[sample, feature]].drop_duplicates()) if sample != feature else 0
            if pairs >= 1.5 * max(counts[sample], counts[feature]):
                return sample, feature
    return None


def _sample_first(
    frame: pd.DataFrame, keys: tuple[str, str], kind: str, hints: Hints
) -> tuple[str, str]:
    """Of two columns with unfamiliar names: a sample has one label, and features differ in size."""
    labels = [name for name in frame if is_metadata_name(name) or name in hints.named[:1]]
    sizes = pd.to_numeric(frame[kind], errors="coerce").rank()

    def evidence(key: str) -> tuple[bool, int, float]:
        fixed = sum(frame.groupby(key)[name].nunique().max() == 1 for name in labels)
        return (
            frame[key].isin(hints.sample_ids).any(),
            fixed,
            -sizes.groupby(frame[key]).mean().var(),
        )

    return keys if evidence(keys[0]) >= evidence(keys[1]) else (keys[1], keys[0])


def _codes(frame: pd.DataFrame, columns: list[str]) -> np.ndarray:
    return frame.groupby(columns, sort=False).ngroup().to_numpy()


def _told_apart(layout: _Layout, kinds: list[str]) -> _Layout:
    """With the further columns that it takes to give each sample and feature one value."""
    frame, sample, feature = layout.frame, list(layout.sample), list(layout.feature)

    def clashes(*more: str) -> int:
        keys = [*sample, *feature, *more]
        return int(frame.drop_duplicates([*keys, kinds[0]]).duplicated(keys).sum())

    left = clashes()
    for name in frame.columns.drop([*sample, *feature, *kinds]):
        key = name_key(name)
        of_samples = is_metadata_name(name) or _SAMPLE.fullmatch(key) or "acqui" in key
        if _ION.fullmatch(key) and is_id_name(
            sample[0]
        ):  # within a sample, a label is an isotope's
            of_samples = False
        of_features = not of_samples and (_ION.fullmatch(key) or _names_features(name))
        if left and (of_samples or of_features) and (fewer := clashes(name)) < left:
            # A measured mass differs from row to row, and names nothing.
            own = feature if of_features else sample
            if _codes(frame, [*own, name]).max() < len(frame) / 1.5:
                own.append(name)
                left = fewer
    return replace(layout, sample=sample, feature=feature)


def _matrix(layout: _Layout, kind: str, kinds: list[str], hints: Hints) -> Matrix:
    layout = _told_apart(layout, [kind, *(other for other in kinds if other != kind)])
    table, frame = layout.table, layout.frame
    named = (frame[[layout.sample[0], layout.feature[0]]] != "").all(axis=1)
    keys = [*layout.sample, *layout.feature]
    # A total is repeated on each of its rows. Where other repeats differ, equal ones are chance.
    repeated = frame.duplicated([*keys, kind])
    used = np.flatnonzero(named & ~(repeated & (repeated == frame.duplicated(keys)).all()))
    frame = frame.iloc[used]
    row, column = _places(layout, frame)
    place = [frame.columns.get_loc(kind)]
    parsed = table.numbers(used + 1, place, hints.decimal)
    above = frame[kind].map(is_above_limit).to_numpy(dtype=bool)
    within = replace(parsed, values=parsed.values[~above], is_text=parsed.is_text[~above])
    _, notes = table.measurements(used[~above] + 1, place, None, within)
    values = np.full((row.max() + 1, column.max() + 1), np.nan)
    values[row, column] = parsed.values[:, 0]
    notes += capped(values, row[above], column[above], frame[kind].to_numpy()[above])
    # What is said of a sample may be left out of some of its rows, or spelled in two ways.
    said = frame.assign(
        **{
            name: tidy_labels(frame[name])[0]
            for name in frame
            if name not in (*kinds, *keys)
            and (is_metadata_name(name) or find_name(name, hints.named[:1]))
        }
    )
    said = said.mask(said == "")
    by_sample, by_feature = said.groupby(row), said.groupby(column)
    of_sample, of_feature = by_sample.nunique().max() == 1, by_feature.nunique().max() == 1
    of_sample[kinds] = of_feature[kinds] = False
    of_feature &= ~of_sample | frame.columns.map(is_annotation_name).to_numpy(dtype=bool)
    of_sample &= ~of_feature
    metadata, annotations = (
        by_sample.first().loc[:, of_sample],
        by_feature.first().loc[:, of_feature],
    )
    for name in frame.columns[~of_sample & ~of_feature]:
        if standard_name(name) in ("mz", "rt"):  # measured anew in each sample
            measured = pd.to_numeric(frame[name].str.replace(",", "."), errors="coerce")
            annotations[name], of_feature[name] = measured.groupby(column).median(), True
    first = frame.iloc[np.unique(column, return_index=True)[1]]
    names = first[layout.feature[0]]
    names = names.mask(names.duplicated(keep=False), first[layout.feature].agg(" ".join, axis=1))
    matrix = make_matrix(
        values,
        by_sample[layout.sample[0]].first().tolist(),
        names.tolist(),
        metadata=metadata.drop(columns="sample", errors="ignore"),
        annotations=annotations.drop(columns="feature", errors="ignore"),
        notes=[*notes, f"The table has a row for each value, and was pivoted on {kind!r}."],
    )
    roles = {
        **dict.fromkeys(frame.columns, (SKIPPED, "it differs from value to value")),
        **dict.fromkeys(frame.columns[of_sample], (METADATA, "the same throughout a sample")),
        **dict.fromkeys(frame.columns[of_feature], (ANNOTATION, "it describes the feature")),
        layout.sample[0]: (METADATA, NAMES),
        layout.feature[0]: (ANNOTATION, NAMES),
        kind: (FEATURE, "the values of every feature"),
    }
    lines = [
        ("column", number, n, *roles[n]) for number, n in zip(table.columns, frame, strict=True)
    ]
    lines += [("row", table.lines[0], frame.columns[0], METADATA, NAMES)]
    for role, codes, titles in ((SAMPLE, row, matrix.x.index), (FEATURE, column, matrix.x.columns)):
        starts = table.lines[used + 1][np.unique(codes, return_index=True)[1]]
        lines += [
            ("row", *line, role, "its first row") for line in zip(starts, titles, strict=True)
        ]
    unused = table.take([0, *used + 1], reason="a repeat of another row, or it lacks a name")
    lines += [(*where, *entry) for where, entry in unused.dropped.items()]
    return replace(matrix, reading=reading_table((table.name, *line) for line in lines))


def _places(layout: _Layout, frame: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The sample and the feature of each row.

    A sample with several values of every feature was injected again, and a name with as many values
    in every sample stands for that many features.
    """
    keys = pd.DataFrame(
        {"sample": _codes(frame, layout.sample), "feature": _codes(frame, layout.feature)}
    )
    pairs = keys.groupby(["sample", "feature"])
    sizes, turn = pairs["sample"].transform("size"), pairs.cumcount()
    injections = sizes.groupby(keys["sample"]).transform("min")
    peaks = (sizes / injections).groupby(keys["feature"]).transform("min").astype(int)
    if (uneven := sizes != injections * peaks).any():
        sample, feature = frame[[layout.sample[0], layout.feature[0]]].to_numpy()[uneven][0]
        raise InputError(
            f"{layout.table.name} has several values of {feature!r} in {sample!r}, and none of "
            f"{listing(frame.columns)} tells them apart. Keep one row for each, or name them apart."
        )
    keys = keys.assign(injection=turn // peaks, peak=turn % peaks)
    return _codes(keys, ["sample", "injection"]), _codes(keys, ["feature", "peak"])
