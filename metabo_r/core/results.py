"""What every result records, and how it prints."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from metabo_r.version import __version__

SIGNIFICANCE = 0.05
FALSE_DISCOVERY_RATE = 0.05


class Stored:
    """A dataclass that R and saved files can hold, with those that its fields are declared as."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Origin:
    """What a report says of the data behind a result.

    Attributes
    ----------
    files, samples, features
        The names of the files that were read, and the size of the data set.
    set_aside
        The rows of `Dataset.reading` that are neither samples nor features.
    notes
        What reading set aside, noticed or assumed, in sentences.
    warnings
        On the design, as from `check_design`.
    """

    files: tuple[str, ...]
    samples: int
    features: int
    set_aside: pd.DataFrame
    notes: tuple[str, ...]
    warnings: tuple[str, ...]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Result(Stored):
    """The fields that all results share.

    Results hold only tables, arrays, scalars, tuples, dicts and other such dataclasses, which is
    what lets R copy them and `save_result` store them.

    Attributes
    ----------
    classes
        The class labels, with the control first and the positive class last.
    positive
        The class taken as the case; None with more than two classes.
    outcome
        The name of a numeric outcome, which has no classes; else None.
    settings
        The options that the analysis ran with.
    seed
        Give it again to repeat the result; None where nothing was drawn at random.
    notes
        What the analysis noticed or changed, in sentences.
    cautions
        What in the design could mislead, and is not allowed for, in sentences.
    inseparable
        Where the outcome cannot be told apart from the design: why, and what would settle it.
    steps
        The record of what ran, in sentences, from which `methods_text` is written.
    origin
        The files behind it, what reading set aside, and the design warnings.
    version
        The version of metabo_r that made the result.
    """

    classes: tuple[str, ...]
    positive: str | None
    outcome: str | None = None
    settings: dict[str, Any]
    seed: int | None
    notes: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()
    inseparable: str | None = None
    steps: tuple[str, ...] = ()
    origin: Origin | None = None
    version: str = __version__

    def findings(self) -> list[str]:
        """The answer in plain words, a line each, the headline first."""
        raise NotImplementedError

    def framed(self, findings: list[str]) -> list[str]:
        """The findings with the design's cautions, or in their place why there can be none."""
        if self.inseparable:
            findings = [f"No answer for {self.comparison()}.", self.inseparable]
        return [*findings, *self.cautions]

    @property
    def metric(self) -> str:
        """What the scores are."""
        return "R²" if self.outcome else "balanced accuracy"

    @property
    def claim(self) -> str:
        """What a signal means."""
        return f"the metabolites follow {self.outcome}" if self.outcome else "the classes differ"

    def comparison(self) -> str:
        if self.outcome:
            return self.outcome
        if self.positive is None:
            return f"{len(self.classes)} classes ({', '.join(self.classes)})"
        return f"{self.positive} (positive) against {self.classes[0]}"

    def __repr__(self) -> str:
        return "\n".join([*self.findings(), *(f"Note: {note}" for note in self.notes)])


def table(rows: Iterable[Sequence[Any]], /, **columns: type) -> pd.DataFrame:
    """A table whose columns have these types even when there are no rows. None stays missing."""
    given = pd.DataFrame(list(rows), columns=list(columns), dtype=object)
    typed = given.astype(columns)
    return typed.mask(given.isna()) if given.isna().any(axis=None) else typed


def text_column(values: Any) -> pd.Series:
    """A text column whose missing values stay missing."""
    column = pd.Series(values)
    return column.astype("str").where(column.notna())


def with_interval(value: float, interval: tuple[float, float] | None) -> str:
    """``0.81 (0.70 to 0.89)``."""
    return f"{value:z.2f}" + (f" ({interval[0]:z.2f} to {interval[1]:z.2f})" if interval else "")
