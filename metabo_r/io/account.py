"""`Dataset.reading`: the role of each row and column of a source, and the reason for it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from metabo_r.data.dataset import reading_table

SAMPLE, FEATURE, ANNOTATION, METADATA = "sample", "feature", "annotation", "metadata"
QC, SUMMARY, SKIPPED = "QC", "summary", "skipped"


@dataclass(frozen=True)
class Roles:
    """The rows of a table, or its columns, while they are being told apart."""

    main: str  # sample or feature: what a line is until it is found to be something else
    role: np.ndarray
    reason: np.ndarray

    @classmethod
    def of(cls, main: str, count: int) -> "Roles":
        return cls(main, np.full(count, main, object), np.full(count, "measurements", object))

    @property
    def open(self) -> np.ndarray:
        return self.role == self.main

    def give(self, where: np.ndarray | Sequence[int], role: str, reason: str) -> None:
        """Give a role to those of these lines that have no other yet."""
        chosen = np.zeros(len(self.role), dtype=bool)
        chosen[where] = True
        chosen &= self.open
        self.role[chosen], self.reason[chosen] = role, reason

    def table(
        self, source: str, axis: str, numbers: Sequence[int], titles: Sequence[str], names: pd.Index
    ) -> pd.DataFrame:
        """Samples and features go by the ``names`` that they have in the data set."""
        shown = np.array(titles, dtype=object)
        shown[self.open] = names
        lines = zip(numbers, shown, self.role, self.reason, strict=True)
        return reading_table((source, axis, *line) for line in lines)


def reassigned(
    reading: pd.DataFrame, old: str, names: Collection[str], role: str, reason: str
) -> pd.DataFrame:
    """The table with another role for the lines of these names that had the role ``old``."""
    if not len(names):
        return reading
    found = (reading["role"] == old) & reading["name"].isin(names)
    return reading.assign(
        role=reading["role"].mask(found, role), reason=reading["reason"].mask(found, reason)
    )


def renamed(reading: pd.DataFrame, roles: Sequence[str], names: Mapping[str, str]) -> pd.DataFrame:
    found = reading["role"].isin(roles) & reading["name"].isin(list(names))
    return reading.assign(name=reading["name"].mask(found, reading["name"].map(names)))
