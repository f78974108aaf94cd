"""Cells of text as numbers: exactly, with either decimal mark, and with missing values counted."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from metabo_r.core.errors import InputError, counted
from metabo_r.io.question import Question

TEXT = np.dtypes.StringDType()

_MISSING = re.compile(
    r"|n[./ ]?[adfq]\.?|nan|null|none|<na>|missing|not (detected|found|available|quantified)"
    r"|no (peak|root)|[-.?\u2013\u2014]+"
    r"|#(n/a|nv|div/0!|num!|value!)|(<|b|below)? ?(l?lo[dq]|[dq]l|lq|ld)|< ?[\d.,]+(e-?\d+)?",
    re.IGNORECASE,
)
_ABOVE_LIMIT = re.compile(r"(?i)(>|a|above) ?(u?loq|ulq|uql|uld|ul)|uloq|>=? ?\d+(\.\d+)?")
_COMMON_MISSING = {"": "nan", "NA": "nan"}
_GROUPING = " '\u2019\u00a0\u202f"
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?=[{mark}]?\d)(\d*|[1-9]\d{{0,2}}([{other}{_GROUPING}]\d{{3}})+)"
        rf"([{mark}]\d*)?([eE][+-]?\d+)?"
    )
    for mark, other in ((".", ","), (",", "."))
}
_TO_PLAIN = {
    ".": str.maketrans("", "", "," + _GROUPING),
    ",": str.maketrans(",", ".", "." + _GROUPING),
}
_SWAPPED = str.maketrans(".,", ",.")
_ENOUGH_EVIDENCE = 2000


@dataclass(frozen=True)
class Numbers:
    """Parsed cells. Where ``values`` is NaN, a cell is missing or, if ``is_text``, not a number."""

    values: np.ndarray
    is_text: np.ndarray

    def part(self, rows: np.ndarray, columns: np.ndarray) -> "Numbers":
        places = np.ix_(rows, columns)
        return Numbers(self.values[places], self.is_text[places])


def is_number(cell: str) -> bool:
    """Whether a cell is a number under either decimal mark."""
    return _number(cell, ".") is not None or _number(cell, ",") is not None


def is_word(cell: str) -> bool:
    """Whether a cell is neither a number nor a way to write a missing value."""
    return not (is_number(cell) or _MISSING.fullmatch(cell))


def is_above_limit(cell: str) -> bool:
    """Whether a cell says that its value is above the limit of quantification."""
    return bool(_ABOVE_LIMIT.fullmatch(cell))


def parse_numbers(cells: np.ndarray, decimal: str) -> Numbers:
    """Parse a block of stripped text cells."""
    if cells.shape[0] > cells.shape[1]:  # fewer, longer lines are faster
        turned = parse_numbers(cells.T, decimal)
        return Numbers(turned.values.T, turned.is_text.T)
    values, is_text = np.empty(cells.shape), np.zeros(cells.shape, dtype=bool)
    for row, line in enumerate(cells):
        values[row] = _line_values(line.tolist(), decimal)
        is_text[row] = np.isinf(values[row])
    values[is_text] = np.nan
    return Numbers(values, is_text)


def decimal_mark(cells: np.ndarray, where: Callable[[int, int], str], separator: str = "") -> str:
    """The decimal mark that most cells prove. ``1,234`` alone proves nothing, and is refused."""
    proofs = Counter[str]()
    unproved: dict[str, tuple[int, int]] = {}
    for row, line in enumerate(cells):
        for column, cell in enumerate(line.tolist()):
            if "." in cell or "," in cell:
                fits = [mark for mark in ".," if _number(cell, mark) is not None]
                if len(fits) == 1:
                    proofs[fits[0]] += 1
                    if proofs[fits[0]] > _ENOUGH_EVIDENCE:
                        return fits[0]
                elif fits:
                    unproved.setdefault("," if "," in cell else ".", (row, column))
    if proofs:
        return "," if proofs[","] > proofs["."] else "."
    # Spreadsheets that separate by semicolons group thousands with a point.
    place = unproved.get(",") or (unproved.get(".") if separator == ";" else None)
    if place is None and "." in unproved:
        place = _grouped_by_points(cells)
    if place is None:
        return "."
    raise Question(
        f"{where(*place)} holds {cells[place]!r}, and no other number shows whether that mark is "
        "decimal or groups thousands. Say which mark is decimal: decimal='.' or decimal=','.",
        "decimal",
        (".", ","),
    )


def _grouped_by_points(cells: np.ndarray) -> tuple[int, int] | None:
    """A cell such as 1.550, if others such as 694 stand among its like with no point at all."""
    dotted = (np.strings.find(cells, ".") > 0) & np.strings.isdigit(
        np.strings.replace(cells, ".", "")
    )
    bare = np.strings.isdigit(cells) & np.isin(np.strings.str_len(cells), (2, 3))
    rows, columns = np.nonzero(bare & dotted.any(axis=0) & dotted.any(axis=1)[:, None])
    return (int(dotted[:, columns[0]].argmax()), int(columns[0])) if len(rows) else None


def capped(
    values: np.ndarray, rows: np.ndarray, features: np.ndarray, cells: np.ndarray
) -> list[str]:
    """Write values that are above the limit into ``values``, samples by features, and say so.

    As gaps they would be filled from below, so each gets the limit, or its feature's highest value.
    """
    if not len(cells):
        return []
    limits = [_number(cell.lstrip(">= "), ".") for cell in cells.tolist()]
    highest = np.fmax.reduce(values)[features]
    values[rows, features] = np.where(
        [limit is None for limit in limits], highest, np.array(limits, float)
    )
    return [
        f"{counted(len(cells), 'value')} above the limit of quantification, such as {cells[0]!r}, "
        "read as the limit or else as the feature's highest value."
    ]


def check_no_text(cells: np.ndarray, is_text: np.ndarray, where: Callable[[int, int], str]) -> None:
    if is_text.any():
        row, column = np.unravel_index(is_text.argmax(), is_text.shape)
        others = int(is_text.sum()) - 1
        more = f" (nor are {counted(others, 'other cell')})" if others else ""
        raise InputError(
            f"{where(int(row), int(column))} holds {str(cells[row, column])!r}, which is not a "
            f"finite number{more}. "
            "Correct it or leave it empty; if these are not measurements, name them in exclude=."
        )


def missing_note(cells: np.ndarray) -> list[str]:
    """A note on the cells that were read as missing."""
    if not cells.size:
        return []
    spellings = Counter(cells.tolist()).most_common(6)
    kinds = ", ".join(f"{count:,} {repr(cell) if cell else 'empty'}" for cell, count in spellings)
    return [f"{counted(cells.size, 'value')} read as missing: {kinds}."]


def _line_values(cells: list[str], decimal: str) -> list[float]:
    """Python's own parser reads plain numbers many times faster than `_value` does."""
    plain = [cell.translate(_SWAPPED) for cell in cells] if decimal == "," else cells
    if "_" in "".join(plain):  # float() would take 12_2 for 122
        plain = [cell.replace("_", "?") for cell in plain]
    values: list[float] = []
    rest = map(float, map(_COMMON_MISSING.get, plain, plain))
    while len(values) < len(cells):
        try:
            values.extend(rest)
        except ValueError:  # extend keeps what came before, and the map goes on after
            values.append(_value(cells[len(values)], decimal))
    return values


def _value(cell: str, decimal: str) -> float:
    """The cell's number; NaN if it is missing, and infinity if it is other text."""
    if (number := _number(cell, decimal)) is not None:
        return number
    return np.nan if _MISSING.fullmatch(cell) else np.inf


def _number(cell: str, decimal: str) -> float | None:
    cell = cell.replace("\u2212", "-")
    if not _NUMBER[decimal].fullmatch(cell):
        return None
    return float(cell.translate(_TO_PLAIN[decimal]))
