"""The variables of a formula: sample columns, and the few functions of them that R users write.

Nothing is handed to ``eval``. An expression is walked node by node, and only what is listed here
can happen.
"""

import ast
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.interpolate import CubicSpline

from metabo_r.core.errors import InputError, check_count, listing

_ISA_TAB = re.compile(r"(?:Factor Value|Characteristics|Parameter Value) ?\[(.*)\]")
_MOST_DEGREES = 10


@dataclass(frozen=True, eq=False)
class Variable:
    """A factor, with a column of ``values`` for each level, or one or more columns of numbers."""

    label: str
    values: np.ndarray
    levels: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()  # the sample columns that it was made from
    position: pd.Series | None = None  # of a number: where each sample goes on a plot's axis

    @property
    def codes(self) -> np.ndarray:
        return self.values.argmax(axis=1)

    def column_name(self, number: int) -> str:
        """As R names its coefficient."""
        if self.levels:
            return self.label + self.levels[number]
        return self.label + (str(number + 1) if self.values.shape[1] > 1 else "")


def find_column(name: str, columns: Mapping[str, pd.Series]) -> str:
    """The column meant by ``name``. Case, ISA-Tab's brackets and later words may be left out."""

    def words(text: str) -> list[str]:
        inner = _ISA_TAB.fullmatch(text)
        return re.findall(r"[^\W_]+", (inner[1] if inner else text).casefold())

    if name in columns:
        return name
    wanted = words(name)
    for length in (None, len(wanted) or None):
        found = [column for column in columns if words(column)[:length] == wanted]
        if len(found) == 1:
            return found[0]
        if found:
            raise InputError(f"{name!r} could be {listing(found)}. Write it in full, in backticks.")
    raise InputError(
        f"The samples have no column {name!r}. They have {listing(columns, 20)}; put a name with "
        "spaces in backticks."
    )


def as_variable(label: str, values: Any, samples: int) -> Variable:
    """What an expression gave, coded."""
    if np.ndim(values) == 0 or len(values) != samples:
        raise InputError(f"{label} in the formula does not depend on the samples.")
    if np.ndim(values) == 1 and not _is_number(values):
        factor = _factor(values)
        levels = tuple(factor.cat.categories)
        if len(levels) < 2:
            raise InputError(f"{label} is {listing(levels)} in every sample, so it has no effect.")
        return Variable(label, (factor.to_numpy()[:, None] == np.array(levels)) * 1.0, levels)
    numbers = np.asarray(values, dtype=float).reshape(samples, -1)
    if not np.isfinite(numbers).all():
        raise InputError(f"{label} is not a finite number in every sample.")
    return Variable(label, numbers, position=pd.Series(numbers[:, 0], name=label))


def evaluate(node: ast.expr, value_of: Callable[[str], Any], name_of: Callable[[str], str]) -> Any:
    """The value of an expression whose names stand for columns, texts, functions or arguments."""

    def value(part: ast.expr) -> Any:
        return evaluate(part, value_of, name_of)

    match node:
        case ast.Name(id=name):
            return value_of(name)
        case ast.Constant(value=int() | float() as number):
            return np.float64(number)
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_numbers(value(operand))
        case ast.BinOp(left=left, op=sign, right=right) if type(sign) in _ARITHMETIC:
            return _ARITHMETIC[type(sign)](_numbers(value(left)), _numbers(value(right)))
        case ast.Compare(left=left, ops=[test], comparators=[right]) if type(test) in _COMPARISONS:
            sides = value(left), value(right)
            texts = any(isinstance(side, str) for side in sides)
            return _COMPARISONS[type(test)](*map(_texts if texts else _numbers, sides))
        case ast.Call(func=ast.Name(id=name), args=given, keywords=named):
            if name_of(name) not in _FUNCTIONS:
                raise InputError(
                    f"A formula cannot call {name_of(name)}(), only {listing(_FUNCTIONS, 20)}."
                )
            options = {name_of(str(option.arg)): value(option.value) for option in named}
            return _FUNCTIONS[name_of(name)](*map(value, given), **options)
    raise TypeError("not part of the formula language")


def _is_number(values: Any) -> bool:
    return pd.api.types.is_numeric_dtype(values) and not pd.api.types.is_bool_dtype(values)


def _numbers(values: Any) -> Any:
    if not isinstance(values, pd.Series):
        return np.asarray(values, dtype=float)
    numbers = pd.to_numeric(values.astype(object), errors="coerce").astype(float)
    if numbers.isna().any() and not _is_number(values):
        raise InputError(
            f"The formula takes {values.name!r} as a number, but it holds "
            f"{listing(values[numbers.isna()].unique(), 3)}."
        )
    return numbers


def _text(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return str(value).upper()
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def _texts(values: Any) -> Any:
    return values.astype(object).map(_text) if isinstance(values, pd.Series) else _text(values)


def _factor(x: pd.Series, levels: list[str] | None = None) -> pd.Series:
    """Levels keep the order that they were given, and are sorted otherwise."""
    present = x.drop_duplicates()
    ordered = present.sort_values() if present.dtype != object else present.sort_values(key=_texts)
    found = list(dict.fromkeys(_texts(ordered)))
    if levels is not None and not set(found) <= set(levels):
        raise InputError(f"The levels of {x.name!r} must include all of {listing(found)}.")
    kept = found if levels is None else [level for level in levels if level in found]
    return _texts(x).astype(pd.CategoricalDtype(kept))


def _relevel(x: pd.Series, ref: Any) -> pd.Series:
    levels, first = list(_factor(x).cat.categories), _text(ref)
    if first not in levels:
        raise InputError(f"{x.name!r} has no level {first!r}. It has {listing(levels)}.")
    return _factor(x, [first, *(level for level in levels if level != first)])


def _scale(x: pd.Series) -> pd.Series:
    return (_numbers(x) - _numbers(x).mean()) / _numbers(x).std()


def _degrees(x: pd.Series, wanted: Any) -> int:
    most = min(x.nunique() - 1, _MOST_DEGREES)
    return check_count(f"The degree of the curve in {x.name!r}", float(wanted), 1, most)


def _poly(x: pd.Series, degree: Any = 1) -> np.ndarray:
    powers = np.vander(_scale(x), _degrees(x, degree) + 1, increasing=True)
    basis, triangle = np.linalg.qr(powers)
    return (basis * np.sign(np.diag(triangle)))[:, 1:]


def _natural_spline(x: pd.Series, df: Any = 1) -> np.ndarray:
    """The curves of R's ``ns``. Each coefficient is the change from the first knot to another."""
    knots = np.unique(np.quantile(_numbers(x), np.linspace(0, 1, _degrees(x, df) + 1)))
    return CubicSpline(knots, np.eye(len(knots)), bc_type="natural")(_numbers(x))[:, 1:]


def _of_numbers(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda x: function(_numbers(x))


_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
}
_COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "I": lambda x: x,
    "factor": _factor,
    "as.factor": _factor,
    "C": _factor,
    "relevel": _relevel,
    "c": lambda *levels: [_text(level) for level in levels],
    "as.numeric": _numbers,
    "scale": _scale,
    "poly": _poly,
    "ns": _natural_spline,
    **{name: _of_numbers(getattr(np, name)) for name in ("log", "log2", "log10", "sqrt", "exp")},
}
