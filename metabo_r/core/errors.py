"""The one error that bad input raises, and the checks on options that raise it."""

from collections.abc import Collection, Iterable
from numbers import Real
from typing import Any

import numpy as np


class InputError(ValueError):
    """The data or an option cannot be used. The message names the cause and what would work."""


def listing(names: Iterable[object], limit: int = 8) -> str:
    """Quote names for a message, cutting a long list short."""
    quoted = [repr(str(name)) for name in names]
    rest = f" and {len(quoted) - limit:,} more" if len(quoted) > limit else ""
    return ", ".join(quoted[:limit]) + rest


def in_words(items: Iterable[str]) -> str:
    """``a, b and c``."""
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last


def counted(count: int, noun: str) -> str:
    """``1 sample`` or ``3 samples``."""
    plural = "es" if noun.endswith(("s", "ch")) else "s"
    return f"{count:,} {noun}{'' if count == 1 else plural}"


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {listing(choices, 20)}, got {value!r}.")


def check_number(name: str, value: Any, low: float = -np.inf, high: float = np.inf) -> float:
    if not (_is_number(value) and low <= value <= high):
        raise InputError(f"{name} must be a number{_bounds(low, high)}, got {value!r}.")
    return float(value)


def check_count(name: str, value: Any, low: int = 1, high: float = np.inf) -> int:
    """Return ``value`` as an int. Whole floats pass, since R writes ``1000`` as one."""
    if not (_is_number(value) and low <= value <= high and value == int(value)):
        raise InputError(f"{name} must be a whole number{_bounds(low, high)}, got {value!r}.")
    return int(value)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and abs(value) != np.inf


def _bounds(low: float, high: float) -> str:
    if high < np.inf:
        return f" from {low:,} to {high:,}"
    return f" of at least {low:,}" if low > -np.inf else ""
