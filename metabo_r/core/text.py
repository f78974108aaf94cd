"""Ids, labels and names as text: written alike from R and Python, made unique, and matched."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from metabo_r.core.errors import InputError, listing

# Not "None", "ND" or "-": those are the names of real groups.
NO_LABEL = frozenset({"", "NA", "na", "N/A", "n/a", "NaN", "nan", "null", "NULL", "#N/A", "<NA>"})
_PUNCTUATION = re.compile(r"[\W_]+")
_RAW_FILE = re.compile(r"\.(mzml|mzxml|mzdata|cdf|raw|d|wiff2?|abf|lcd)$", re.IGNORECASE)


def as_text(value: Any) -> str:
    """``1.0`` gives ``1``, ``True`` gives ``TRUE`` and a missing value gives empty text."""
    if isinstance(value, str):
        return str(value).strip()
    if isinstance(value, bool | np.bool_):
        return "TRUE" if value else "FALSE"
    if pd.isna(value) is True:
        return ""
    if isinstance(value, float | np.floating) and value.is_integer() and -1e16 < value < 1e16:
        return str(int(value))
    return str(value)


def texts(values: Any) -> list[str]:
    """A vector as a list of text. One value counts as a vector of one, and None as none."""
    if values is None:
        return []
    return [as_text(value) for value in (values if pd.api.types.is_list_like(values) else [values])]


def name_key(name: str) -> str:
    """A column's name without case, spaces or punctuation."""
    return _PUNCTUATION.sub("", name.casefold())


def words_of(text: str) -> str:
    """The words of a label or a name, in lower case and without its numbers."""
    return " ".join(re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", text).casefold()))


def natural_key(text: str) -> tuple[list[Any], str]:
    """Sorts ``3 months`` before ``12 months``, and other text by code point."""
    parts = re.split(r"((?:^-)?\d+(?:\.\d+)?)", text)
    return [float(part) if place % 2 else part for place, part in enumerate(parts)], text


def unique_names(names: Sequence[str], stem: str) -> list[str]:
    """Name blanks by ``stem`` and their place, and number repeats: ``a``, ``a (2)``."""
    filled = [name or f"{stem}{place}" for place, name in enumerate(names, 1)]
    taken, seen, unique = set(filled), Counter[str](), []
    for name in filled:
        seen[name] += 1
        while seen[name] > 1 and f"{name} ({seen[name]})" in taken:
            seen[name] += 1
        unique.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return unique


def find_name(wanted: str, names: Iterable[str]) -> str | None:
    """The name that ``wanted`` means: exactly, else in any case, else inside ``Kind[...]``."""
    names = list(names)
    if wanted in names:
        return wanted
    folded, keys = _folded(wanted), {name: _folded(name) for name in names}
    for spelling in (folded, f"factorvalue[{folded}]", f"characteristics[{folded}]"):
        if found := [name for name in names if keys[name] == spelling]:
            if len(found) > 1:
                raise InputError(f"{wanted!r} could be {listing(found)}. Give the exact name.")
            return found[0]
    return next((name for name in names if keys[name].endswith(f"[{folded}]")), None)


def match_ids(ids: Sequence[str], known: Sequence[str]) -> np.ndarray:
    """The first place of each id in ``known``, or -1.

    Ids are text, so ``001`` is not ``1``. One with no exact match may differ in case, in a raw
    file's extension or in what R does to column names, if that leaves just one candidate.
    """
    exact = {name: place for place, name in reversed(list(enumerate(known))) if name}
    spare: dict[str, list[int]] = {}
    for name in exact.keys() - set(ids):
        spare.setdefault(_loose(name), []).append(exact[name])
    unmatched = {name: _loose(name) for name in set(ids) - exact.keys()}
    claims = Counter(unmatched.values())
    for name, key in unmatched.items():
        if claims[key] == 1 and len(spare.get(key, ())) == 1:
            exact[name] = spare[key][0]
    return np.array([exact.get(name, -1) for name in ids], dtype=np.int64)


def _folded(name: str) -> str:
    return "".join(name.casefold().replace("_", "").split())


def _loose(name: str) -> str:
    name = re.sub(r"^X(?=\d)", "", _RAW_FILE.sub("", name))
    return re.sub(r"[\s._-]", ".", normalize("NFKC", name).casefold())
