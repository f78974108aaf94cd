"""A table under its titles, turned so that samples would be rows and features columns."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from metabo_r.io.cells import Numbers

_COUNTING = re.compile(r"\d+(\.\d+)?|^[A-Za-z]$")
_CROWD = 50


@dataclass(frozen=True, kw_only=True)
class Body:
    """``turned`` says that the source has its samples in columns."""

    numbers: Numbers
    row_titles: list[str]
    column_titles: list[str]
    row: Callable[[int], list[str]]
    column: Callable[[int], list[str]]
    turned: bool = False

    @cached_property
    def column_kin(self) -> np.ndarray:
        return namesakes(self.column_titles)

    def columns_named(self, test: Callable[[str], object]) -> np.ndarray:
        """Which titles pass a test. One of a long numbered series is no known name."""
        found = self.column_kin < _CROWD
        found[found] = flags(test, list(compress(self.column_titles, found)))
        return found


def namesakes(titles: Sequence[str]) -> np.ndarray:
    """How many of the titles differ from each in nothing but their numbers, or their one letter."""
    shapes = [_COUNTING.sub("0", title) for title in titles]
    uses = Counter(shapes)
    return np.array([uses[shape] for shape in shapes], dtype=int)


def flags(test: Callable[[str], object], titles: Sequence[str]) -> np.ndarray:
    return np.array([bool(test(title)) for title in titles], dtype=bool)


def has_digit(title: str) -> bool:
    return bool(re.search(r"\d", title))


def at_edges(found: np.ndarray) -> np.ndarray:
    """The unbroken runs of true at either end."""
    return np.logical_and.accumulate(found) | np.logical_and.accumulate(found[::-1])[::-1]


def spread_over(places: np.ndarray, most: int) -> np.ndarray:
    """At most ``most`` of the places, evenly spaced."""
    return places[:: -(-len(places) // most) or 1]


def magnitudes(values: np.ndarray) -> np.ndarray:
    """Natural logarithms of the sizes, with zeros and infinities missing."""
    return np.log(np.abs(np.where((values == 0) | np.isinf(values), np.nan, values)))
