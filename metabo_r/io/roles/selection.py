"""``measurements=``: rows or columns by name, range, number or pattern."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from metabo_r.core.errors import InputError, listing
from metabo_r.core.text import as_text, find_name
from metabo_r.io.roles.body import flags

_AND = " | "


def select(
    wanted: Any, axes: Sequence[list[str]], numbers: Sequence[int] | np.ndarray, numbered: int = 0
) -> list[np.ndarray]:
    """A mask for each axis of titles. An item goes to the first axis that has it.

    ``numbers`` are those of the source's columns, which are the axis ``numbered``.
    """
    masks = [np.zeros(len(titles), dtype=bool) for titles in axes]
    given = list(wanted) if pd.api.types.is_list_like(wanted) else [wanted]
    if not given:
        raise InputError(
            "measurements is empty. Give names, a range or a pattern, or leave it out."
        )
    places = [{title: place for place, title in enumerate(titles)} for titles in axes]
    items = [p for item in given for p in (item.split(_AND) if _is_list(item, places) else [item])]
    for item in items:
        if (
            isinstance(item, str)
            and (axis := next((k for k, p in enumerate(places) if item in p), None)) is not None
        ):
            masks[axis][places[axis][item]] = True
            continue
        found = [(k, _named(item, titles)) for k, titles in enumerate(axes)]
        counted = (numbered, _by_number(item, np.asarray(numbers)))
        found.insert(0 if isinstance(item, Real) or counted[1].any() else len(found), counted)
        found += [(k, _matching(item, titles)) for k, titles in enumerate(axes)]
        axis, mask = next(((k, mask) for k, mask in found if mask.any()), found[0])
        if not mask.any():
            raise InputError(
                f"measurements finds nothing for {item!r}. Give names, a range such as "
                f"'first:last' or '5:120', or a pattern. There are {listing(axes[0])}."
            )
        masks[axis] |= mask
    return masks


def written(*axes: tuple[list[str], np.ndarray]) -> str:
    """The text that selects these masks of these titles."""
    parts = []
    for titles, mask in axes:
        edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
        parts += [titles[a] + (f":{titles[b - 1]}" if b - a > 1 else "") for a, b in edges]
    return _AND.join(parts)


def _is_list(item: Any, places: Sequence[dict[str, int]]) -> bool:
    return isinstance(item, str) and not any(item in titles for titles in places)


def _named(item: Any, titles: list[str]) -> np.ndarray:
    """A name, or two around any one colon: ``PC 30:0:PC 40:6``."""
    mask = np.zeros(len(titles), dtype=bool)
    if isinstance(item, str):
        cuts = [(item[: m.start()], item[m.end() :]) for m in re.finditer(":", item)]
        for ends in [(item, item), *cuts]:
            found = [find_name(end.strip(), titles) for end in ends]
            if found[0] and found[1]:
                first, last = sorted((titles.index(found[0]), titles.index(found[1])))
                mask[first : last + 1] = True
                break
    return mask


def _by_number(item: Any, numbers: np.ndarray) -> np.ndarray:
    found = re.fullmatch(r"(\d+)(:(\d*))?", as_text(item))
    if not found:
        return np.zeros(len(numbers), dtype=bool)
    last = float(found[3] or "inf") if found[2] else int(found[1])
    return (numbers >= int(found[1])) & (numbers <= last)


def _matching(item: Any, titles: list[str]) -> np.ndarray:
    """As a wildcard pattern if that finds any, or else as a regular expression."""
    if isinstance(item, re.Pattern):
        return flags(item.search, titles)
    mask = flags(lambda title: isinstance(item, str) and fnmatchcase(title, item), titles)
    if mask.any() or not isinstance(item, str):
        return mask
    try:
        expression = re.compile(item)
    except re.error:
        return mask
    return mask if expression.search("") else flags(expression.search, titles)
