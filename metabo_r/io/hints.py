"""What the user has said that helps to read a table."""

from dataclasses import dataclass
from typing import Any

IN_ROWS, IN_COLUMNS = "samples_in_rows", "samples_in_columns"


@dataclass(frozen=True, kw_only=True)
class Hints:
    named: tuple[str, ...] = ()  # columns that are not features
    sample_ids: frozenset[str] = frozenset()  # whatever in the sample table may be an id
    orientation: str | None = None
    decimal: str | None = None
    measurements: Any = None
    encoding: str | None = None
