"""The subject, batch and injection order of a study: as named, or as its columns plainly show."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from metabo_r.core.errors import InputError, counted, listing
from metabo_r.core.text import NO_LABEL, find_name, natural_key, texts
from metabo_r.io.columns import BATCH_NAME, ORDER_NAME, SUBJECT_NAME, is_id_name
from metabo_r.io.matrix import GIVEN_ID, Matrix
from metabo_r.io.metadata import Column, inner_key, metadata_column, numbers_of, typed_column
from metabo_r.io.question import Question

# None looks for the column, and False does without.
Choice: TypeAlias = Column | Literal[False]

_FEWEST_SUBJECTS = 5  # under a name that could as well hold species or tissues
_SPECIES_NAME = re.compile("animal|mouse|rat|pig|cow|calf|dog|horse|sheep|goat|monkey")
_LIFELONG = re.compile("sex|gender|genotype|strain|species|breed")
_OCCASION = re.compile(".*(time|visit|day|week|month|period|phase|tissue|site).*")
_BEFORE = re.compile(r"(?i)\b(before|pre|baseline)\b")
_CLOCK = re.compile(r"(acq|acquisition|acquired|injection)(date)?(and)?time(stamp)?")
_UNKNOWN_BATCH = "unknown"


@dataclass(frozen=True)
class DesignColumns:
    """``subject`` covers the samples; ``batch`` and ``order`` cover the controls too."""

    subject: pd.Series | None
    batch: pd.Series | None
    order: pd.Series | None
    notes: list[str]


def choose_design(
    matrix: Matrix,
    y: pd.Series,
    *,
    subject: Choice = None,
    subject_pattern: str | None = None,
    batch: Choice = None,
    order: Choice = None,
    covariates: Collection[str] = (),
) -> DesignColumns:
    """The design of the samples that ``y`` labels. A column that has a use gets no other."""
    given = [name for name in (y.name, subject, batch, order) if isinstance(name, str)]
    taken = {find_name(name, matrix.samples.columns) for name in given}
    adjusted = taken | {find_name(name, matrix.samples.columns) for name in covariates}
    subjects, batches, sequence, notes = None, None, None, []
    if subject_pattern is not None:
        if subject is not None:
            raise InputError("Give subject or subject_pattern, not both.")
        subjects = _subjects_from_ids(matrix, y.index, subject_pattern)
    elif subject is None:
        subjects = _plain_subjects(matrix, y, taken)
        if subjects is not None:
            notes.append(
                f"Samples with the same {subjects.name!r} count as one subject. subject=False "
                "turns that off."
            )
    elif subject is not False:
        subjects = _named(matrix, subject, "subject", y.index)[y.index]
    if batch is None:
        batches = _plain_batches(matrix, y.index, adjusted)
        if batches is not None:
            notes.append(f"{batches.name!r} is used as the batch. batch=False turns that off.")
    elif batch is not False:
        batches = _named(matrix, batch, "batch", y.index)
    if order is None:
        sequence = _plain_order(matrix, y.index, batches, adjusted)
        if sequence is not None:
            notes.append(
                f"{sequence.name!r} is used as the injection order. order=False turns that off."
            )
    elif order is not False:
        column = metadata_column(matrix, order, "order")
        assert column is not None
        times = _times(column)
        sequence = numbers_of(column, "order") if times is None else times
    if sequence is not None and batches is not None and _restarts(sequence, batches):
        sequence = _through_batches(sequence, batches)
        notes.append("The injection order restarts in each batch, so it was counted through them.")
    return DesignColumns(subjects, batches, sequence, notes)


def column_names(choice: object) -> list[str]:
    """The columns that an option may name: ``Group+Patient`` can be one, or two combined."""
    return list(dict.fromkeys([choice, *choice.split("+")])) if isinstance(choice, str) else []


def _text(column: pd.Series) -> pd.Series:
    """Text, missing where there is none."""
    cells = [None if cell in NO_LABEL else cell for cell in texts(column)]
    return pd.Series(cells, column.index, name=column.name, dtype="str")


def _combined(columns: list[pd.Series]) -> pd.Series:
    joined = columns[0]
    for column in columns[1:]:
        joined = (joined + " / " + column).rename(f"{joined.name}+{column.name}")
    return joined


def _named(matrix: Matrix, choice: str | pd.Series, option: str, ids: pd.Index) -> pd.Series:
    several = isinstance(choice, str) and not find_name(choice, matrix.samples.columns)
    parts = str(choice).split("+") if several else [choice]
    found = [metadata_column(matrix, part, option) for part in parts]
    column = _combined([_text(part) for part in found if part is not None])
    if len(absent := ids[column[ids].isna()]):
        raise InputError(
            f"{option} is missing for {counted(len(absent), 'sample')}: {listing(absent)}. Fill "
            "it in, or leave them out with exclude=."
        )
    return column


def _subjects_from_ids(matrix: Matrix, ids: pd.Index, pattern: str) -> pd.Series:
    try:
        expression = re.compile(pattern)
    except (re.error, TypeError) as error:
        raise InputError(f"subject_pattern is not a regular expression: {error}.") from None
    matches = map(expression.search, pd.Series(matrix.given_ids, matrix.x.index)[ids])
    found = [match and match[min(1, expression.groups)] for match in matches]
    if not all(found):
        failed = [name for name, part in zip(ids, found, strict=True) if not part]
        raise InputError(
            f"subject_pattern {pattern!r} finds no subject in {listing(failed)}. It must match "
            "every sample id, with the subject in its first pair of brackets."
        )
    return pd.Series(found, ids, name="subject")


def _plain_subjects(matrix: Matrix, y: pd.Series, taken: set[str | None]) -> pd.Series | None:
    """The coarsest grouping that a column of subjects, the format or repeated ids give."""
    samples = matrix.samples.loc[y.index]
    own = _declared_subjects(matrix, samples, y)
    alone = "sample " + (samples["sample"] if own is None else own)
    found = []
    for name in samples.columns[1:]:
        if name not in taken and name not in (matrix.subject, GIVEN_ID):
            column = _subject_column(matrix, samples, name, y)
            found += [] if column is None else [column.fillna(alone)]
    found += [] if own is None else [own]
    repeated = [column for column in found if not column.is_unique]
    return min(repeated, key=pd.Series.nunique, default=None)


def _declared_subjects(matrix: Matrix, samples: pd.DataFrame, y: pd.Series) -> pd.Series | None:
    name = matrix.subject or GIVEN_ID
    if name not in samples:
        return None
    declared = _text(samples[name]).fillna(samples["sample"])
    # An id that recurs with another label, or stands for a whole class, is a reused name.
    reused = y.groupby(declared).nunique().max() > 1 or declared.nunique() == y.nunique()
    return None if name == GIVEN_ID and reused else declared


def _subject_column(
    matrix: Matrix, samples: pd.DataFrame, name: str, y: pd.Series
) -> pd.Series | None:
    key = inner_key(name)
    is_source = key == "sourcename" or (is_id_name(key) and bool(matrix.factors))
    if not (is_source or SUBJECT_NAME.fullmatch(key)):
        return None
    column = _text(samples[name]).replace("-", None)
    stated = column.dropna()
    # "Patient" can hold yes and no, "Animal" the species, and "Source Name" the tissue.
    vague = is_source or (_SPECIES_NAME.fullmatch(key) and not stated.str.contains(r"\d").any())
    if stated.is_unique or stated.nunique() < (_FEWEST_SUBJECTS if vague else 3):
        return None
    if is_source:
        factors = (_text(samples[factor]) for factor in matrix.factors if factor in samples)
        return None if any(_recodes(column, factor) for factor in factors) else column
    if y.groupby(column).nunique().max() == 1:
        return column
    return _across_classes(samples, column, y)


def _across_classes(samples: pd.DataFrame, column: pd.Series, y: pd.Series) -> pd.Series:
    """Ids that recur in several classes: the same subjects, or a count that restarts in each."""
    within = _combined([y.rename(y.name or "class").astype("str"), column])
    for name in samples.columns:
        if _LIFELONG.fullmatch(inner_key(name)):
            trait = _text(samples[name]).str.casefold()
            changes = [(trait.groupby(ids).nunique() > 1).mean() for ids in (column, within)]
            if changes[0] > 0.2 and not changes[1]:
                return within
    shared = (y.groupby(column).nunique() > 1).mean() > 0.5
    in_time = _OCCASION.fullmatch(inner_key(str(y.name))) or any(map(_BEFORE.search, set(y)))
    # Strangers taken for a pair do no harm, unless each has several samples in the class.
    if within.dropna().is_unique or in_time or not shared:
        return column
    if y.name not in samples:
        return column
    raise Question(
        f"The same {column.name!r} has several samples in each of several classes. If it is the "
        f"same subject throughout, give subject={column.name!r}. If the numbering restarts in "
        f"each class, give subject={within.name!r}.",
        "subject",
        (str(column.name), str(within.name)),
    )


def _recodes(first: pd.Series, second: pd.Series) -> bool:
    return first.nunique() == second.nunique() == len(set(zip(first, second, strict=True)))


def _plain_batches(matrix: Matrix, ids: pd.Index, taken: set[str | None]) -> pd.Series | None:
    """Several such columns are combined, while that leaves two samples a batch."""
    batches = None
    for name in matrix.samples.columns:
        if name in taken or not BATCH_NAME.fullmatch(inner_key(name)):
            continue
        column = _text(matrix.samples[name])
        if not 1 < column[ids].nunique() <= column[ids].count() / 2:
            continue
        column[ids] = column[ids].fillna(_UNKNOWN_BATCH)
        if batches is None:
            batches = column
        elif batches[ids].nunique() < (both := _combined([batches, column]))[ids].nunique():
            if both[ids].nunique() == column[ids].nunique():
                batches = column
            elif both[ids].nunique() <= len(ids) / 2:
                batches = both
    return batches


def _plain_order(
    matrix: Matrix, ids: pd.Index, batches: pd.Series | None, taken: set[str | None]
) -> pd.Series | None:
    keys = {name: inner_key(name) for name in matrix.samples.columns if name not in taken}
    names = [name for name, key in keys.items() if ORDER_NAME.fullmatch(key)]
    names += [name for name, key in keys.items() if _CLOCK.fullmatch(key)]
    if {"sampletype", "batch"} <= set(map(inner_key, matrix.samples.columns)):  # SERRF's layout
        names += [name for name, key in keys.items() if key == "time"]
    for name in names:
        column = _times(matrix.samples[name])
        column = typed_column(matrix.samples[name]) if column is None else column
        if column.dtype != float or len(stated := column[ids].dropna()) < max(3, 0.8 * len(ids)):
            continue
        # Counts of the injections of each sample repeat far more than an order does.
        pairs = pd.DataFrame({"order": stated, "batch": 0 if batches is None else batches[ids]})
        if pairs.duplicated().mean() <= (0 if keys[name] == "time" else 0.1):
            return column
    return None


def _times(column: pd.Series) -> pd.Series | None:
    """The ranks of dates and times, if that is what the column holds."""
    if typed_column(column).dtype == float:
        return None
    stated = _text(column)
    times = pd.to_datetime(stated, format="ISO8601", errors="coerce", utc=True)
    return times.rank() if times.count() == stated.count() > 0 else None


def _restarts(order: pd.Series, batches: pd.Series) -> bool:
    stated = pd.DataFrame({"order": order, "batch": batches}).dropna().drop_duplicates()
    return stated["order"].duplicated().mean() > 0.2


def _through_batches(order: pd.Series, batches: pd.Series) -> pd.Series:
    names = sorted(batches.dropna().unique(), key=natural_key)
    lengths = (order.groupby(batches).max() - min(order.min() - 1, 0)).reindex(names).fillna(0)
    return (order + batches.map(np.cumsum(lengths) - lengths)).rename(order.name)
