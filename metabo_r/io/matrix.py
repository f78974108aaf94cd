"""What a source holds before a target is chosen: measurements, metadata and annotations."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from metabo_r.core.errors import InputError, counted, listing
from metabo_r.core.text import NO_LABEL, match_ids, name_key, texts, unique_names
from metabo_r.data.dataset import Dataset, reading_table
from metabo_r.io.account import SAMPLE, reassigned
from metabo_r.io.annotations import feature_table
from metabo_r.io.columns import INDEX_NAME, ORDER_NAME, is_id_name

GIVEN_ID = "given id"  # the metadata column that keeps ids which had to be told apart
_MOST_GROUPS = 30


@dataclass(frozen=True, kw_only=True, eq=False)
class Matrix:
    """Every injection of a source, controls and unlabelled samples included.

    ``x``, ``samples`` and ``features`` are shaped as in `Dataset`. ``factors`` are the columns
    that the format itself declares as groupings, and ``subject`` the one it declares as the
    subject. ``hand_made`` says that columns of other kinds may hide among the features.
    ``control_kinds`` are those of injections already known to be controls.
    """

    x: pd.DataFrame
    samples: pd.DataFrame
    features: pd.DataFrame
    factors: tuple[str, ...] = ()
    subject: str | None = None
    hand_made: bool = False
    control_kinds: pd.Series | None = None
    reading: pd.DataFrame = field(default_factory=reading_table)
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, data: Dataset) -> "Matrix":
        """The study samples alone."""
        samples, features = data.samples.loc[data.x.index], data.features
        return cls(
            x=data.x, samples=samples, features=features, reading=data.reading, notes=data.notes
        )

    def without(self, ids: Sequence[str], role: str, reason: str) -> "Matrix":
        """Without these samples, which get another role."""
        if not len(ids):
            return self
        reading = reassigned(self.reading, SAMPLE, ids, role, reason)
        x, samples = self.x.drop(index=ids), self.samples.drop(index=ids)
        return replace(self, x=x, samples=samples, reading=reading)

    def noting(self, *notes: str) -> "Matrix":
        return replace(self, notes=(*self.notes, *notes))

    @property
    def given_ids(self) -> list[str]:
        return texts(self.samples.get(GIVEN_ID, self.samples["sample"]))

    def groupings(self) -> list[str]:
        """The metadata columns that could be a target: a few values, which repeat."""
        found, ids = [], self.given_ids
        for name, column in self.samples.items():
            labels = [label for label in texts(column) if label not in NO_LABEL]
            is_id = labels == ids and (name in (GIVEN_ID, "name") or is_id_name(name))
            if not is_id and 1 < len(set(labels)) <= min(_MOST_GROUPS, len(labels) - 1):
                found.append(name)
        return found


def make_matrix(
    values: np.ndarray,
    ids: Sequence[str],
    names: Sequence[str],
    *,
    metadata: pd.DataFrame | None = None,
    annotations: pd.DataFrame | None = None,
    notes: Sequence[str] = (),
    **declared: Any,
) -> Matrix:
    """Name the rows and columns of ``values`` uniquely. Both tables go by position."""
    if not values.size:
        found = f"{counted(len(ids), 'sample')} and {counted(len(names), 'numeric feature')}"
        raise InputError(f"The data has no measurements: it has {found}.")
    unique_ids = unique_names(ids, "S")
    samples = pd.DataFrame({"sample": unique_ids}, index=unique_ids)
    notes = list(notes)
    if repeated := _repeated(ids):
        samples[GIVEN_ID] = [given or made for given, made in zip(ids, unique_ids, strict=True)]
        notes.append(f"Repeated sample ids were numbered: {listing(repeated)}.")
    if repeated := _repeated(names):
        notes.append(f"Repeated feature names were numbered: {listing(repeated)}.")
    if metadata is not None:
        samples = _with_columns(samples, metadata)
    features, found_notes = feature_table(names, annotations)
    return Matrix(
        x=pd.DataFrame(values, index=samples.index, columns=features.index, copy=False),
        samples=samples,
        features=features,
        notes=(*notes, *found_notes),
        **declared,
    )


def with_metadata(matrix: Matrix, table: pd.DataFrame) -> Matrix:
    """Join a table of sample metadata by id. Its columns replace those of the same name."""
    ids = matrix.given_ids
    joined, absent, extra = rows_by_id(table, ids, "sample")
    samples = _with_columns(matrix.samples, joined)
    notes = [
        f"{counted(len(left), 'id')} only in the {side}: {listing(left)}."
        for left, side in ((absent, "measurements"), (extra, "sample table"))
        if left
    ]
    return replace(matrix, samples=samples, factors=()).noting(*notes)


def with_annotations(matrix: Matrix, table: pd.DataFrame) -> Matrix:
    """Join a table of feature annotations by name."""
    names = list(matrix.x.columns)
    joined, absent, _ = rows_by_id(table, names, "feature")
    own = matrix.features.drop(columns=["feature", *joined.columns], errors="ignore")
    features, notes = feature_table(names, pd.concat([joined, own.reset_index(drop=True)], axis=1))
    if absent:
        notes.append(f"{counted(len(absent), 'feature')} not annotated: {listing(absent)}.")
    return replace(matrix, features=features).noting(*notes)


def rows_by_id(
    table: pd.DataFrame, ids: Sequence[str], noun: str
) -> tuple[pd.DataFrame, list[str], list[str]]:
    """The table's row for each id; the ids with no row; and the table's ids that were not used.

    The ids are in whichever column, or the index, matches the most.
    """
    table = table.set_axis(unique_names(texts(table.columns), "column "), axis=1)
    keys: dict[str | None, list[str]] = {name: texts(table[name]) for name in table.columns}
    if not isinstance(table.index, pd.RangeIndex):
        keys[None] = texts(table.index)
    if noun == "feature":
        keys = {name: unique_names(key, "F") for name, key in keys.items()}
    places = {name: match_ids(ids, key) for name, key in keys.items()}
    # Numeric ids can match a column such as the injection order by chance.
    named = [name for name in keys if name and is_id_name(name) and (places[name] >= 0).any()]
    counts = {name: int((found >= 0).sum()) for name, found in places.items()}
    if named and all(name.isdigit() for name in ids):
        counts = {name: counts[name] for name in named}
    serial = [
        k for k in keys if k and any(p.fullmatch(name_key(k)) for p in (ORDER_NAME, INDEX_NAME))
    ]
    best = max(counts, key=lambda k: (counts[k], k in named, k not in serial), default=None)
    if not counts.get(best):
        first = keys.get(None) or next(iter(keys.values()), [])
        raise InputError(
            f"No column of the {noun} table holds the data's {noun} ids, such as "
            f"{listing(ids[:3])}; it starts with {listing(first[:3]) or 'no rows'}. Ids are "
            "matched as text: write them alike in both."
        )
    key, found = pd.Index(keys[best]), places[best]
    used = key.isin(key[found[found >= 0]])
    rest = table.reset_index(drop=True).drop(columns=[] if best is None else [best])
    if key[used].has_duplicates:
        distinct = key[used][~rest[used].astype(str).assign(_id=key[used]).duplicated().to_numpy()]
        if distinct.has_duplicates:
            raise InputError(
                f"The {noun} table has rows that differ for the same id: "
                f"{listing(distinct[distinct.duplicated()].unique())}. Keep one row for each."
            )
    absent = [name for name, place in zip(ids, found, strict=True) if place < 0]
    extra = [name for name in key[~used].unique() if name]
    return rest.reindex(found).reset_index(drop=True), absent, extra


def _with_columns(samples: pd.DataFrame, metadata: pd.DataFrame) -> pd.DataFrame:
    ids = samples.columns.intersection(["sample", GIVEN_ID])
    names = unique_names([*ids, *texts(metadata.columns)], "column ")[len(ids) :]
    added = metadata.set_axis(samples.index).set_axis(names, axis=1)
    return pd.concat([samples.drop(columns=names, errors="ignore"), added], axis=1)


def _repeated(names: Sequence[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if name and count > 1]
