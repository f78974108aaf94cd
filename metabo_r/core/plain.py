"""Results and data sets as plain typed values, and back: what R and saved files both hold.

A plain value is None, a bool, a number, text, or a dict whose ``type`` says what it stands for.
Numbers in bulk stay numpy arrays. docs/saved-format.md describes every type.
"""

from collections.abc import Callable, Iterator
from dataclasses import fields, is_dataclass
from functools import cache
from itertools import groupby
from typing import Any, get_args, get_type_hints

import numpy as np
import pandas as pd
from pandas.api.types import pandas_dtype

import metabo_r
from metabo_r.core.results import Result, Stored

Node = dict[str, Any]

_SCALARS = (bool, int, float, str)
_NUMERIC = "biuf"


class UnknownNameError(ValueError):
    """A plain value names a type or field that this version does not have."""


def to_plain(value: Any, describe: Callable[[Any], Node] = lambda _: {}) -> Any:
    """The plain form of ``value``. ``describe`` gives further entries for each dataclass in it."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, _SCALARS):
        return value
    if isinstance(value, tuple | list):
        kind = "tuple" if isinstance(value, tuple) else "list"
        items = [item if type(item) is str else to_plain(item, describe) for item in value]
        return {"type": kind, "items": items}
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {"type": "dict", "items": {k: to_plain(v, describe) for k, v in value.items()}}
    if isinstance(value, np.ndarray):
        if value.dtype.kind in _NUMERIC:
            return {"type": "array", "dtype": value.dtype.name, "values": value}
        dtype = "object" if value.dtype == object else "str"
        return {"type": "array", "dtype": dtype, "values": value.tolist()}
    if isinstance(value, pd.Series):
        labels = {"name": to_plain(value.name), "index": _plain_index(value.index)}
        return {"type": "series", **labels, **_plain_column(value)}
    if isinstance(value, pd.DataFrame):
        return _plain_table(value)
    if not is_dataclass(value) or _imported_types().get(type(value).__name__) is not type(value):
        raise TypeError(f"A result cannot hold a {type(value).__name__}.")
    named = {field.name: to_plain(getattr(value, field.name), describe) for field in fields(value)}
    return {"type": "object", "name": type(value).__name__, "items": named, **describe(value)}


def from_plain(node: Any) -> Any:
    """The value that a plain value stands for. It shares no memory with it."""
    if not isinstance(node, dict):
        return node
    match node["type"]:
        case "tuple":
            return tuple(from_plain(item) for item in node["items"])
        case "list":
            return [from_plain(item) for item in node["items"]]
        case "dict":
            return {key: from_plain(item) for key, item in node["items"].items()}
        case "array":
            return _array(node["values"], node["dtype"], "C")
        case "series":
            series = _column(node).rename(from_plain(node["name"]))
            return series.set_axis(_index(node["index"], len(series)))
        case "table":
            return _table(node)
        case "object":
            return _object(node["name"], from_plain({**node, "type": "dict"}))
    raise UnknownNameError(f"the type {node['type']!r}")


def _array(values: Any, dtype: str, order: Any) -> np.ndarray:
    array = np.array(values, dtype=dtype, order=order)
    if (
        array.dtype == np.float64
    ):  # R's NA is a signalling NaN, about which numpy would keep warning
        np.copyto(array, np.nan, where=np.isnan(array))
    return array


def _plain_table(table: pd.DataFrame) -> Node:
    blocks, start = [], 0
    # Neighbouring float columns travel as one matrix, which is what keeps wide tables quick.
    for floats, run in groupby(dtype == np.float64 for dtype in table.dtypes):
        part = table.iloc[:, start : start + len(list(run))]
        start += part.shape[1]
        if floats:
            blocks.append({"dtype": "float64", "values": part.to_numpy()})
        else:
            blocks += [_plain_column(column) for _, column in part.items()]
    return {
        "type": "table",
        "rows": len(table),
        "index": _plain_index(table.index),
        "columns": _plain_index(table.columns),
        "blocks": blocks,
    }


def _table(node: Node) -> pd.DataFrame:
    parts = [
        pd.DataFrame(_array(block["values"], "float64", "K"), copy=False)
        if block["dtype"] == "float64"
        else _column(block)
        for block in node["blocks"]
    ]
    if any(len(part) != node["rows"] for part in parts):
        raise ValueError("the columns of a table differ in length")
    table = pd.concat(parts, axis=1) if parts else pd.DataFrame(index=range(node["rows"]))
    table.index = _index(node["index"], len(table))
    table.columns = _index(node["columns"], table.shape[1])
    return table


def _plain_index(index: pd.Index) -> Node | None:
    if isinstance(index, pd.MultiIndex):
        raise TypeError("A result cannot hold a MultiIndex.")
    if pd.api.types.is_integer_dtype(index) and index.equals(pd.RangeIndex(len(index))):
        return None
    return {"name": index.name, **_plain_column(index.to_series())}


def _index(node: Node | None, length: int) -> pd.Index:
    if node is None:
        return pd.RangeIndex(length)
    labels = _column(node)
    return pd.Index(labels, dtype=labels.dtype).rename(node.get("name"))


def _plain_column(column: pd.Series) -> Node:
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        levels = {"levels": _plain_column(dtype.categories.to_series()), "ordered": dtype.ordered}
        return {"dtype": "category", "values": column.cat.codes.to_numpy(), **levels}
    if isinstance(dtype, np.dtype) and dtype.kind in _NUMERIC:
        return {"dtype": dtype.name, "values": column.to_numpy()}
    missing = column.isna().to_numpy()
    if dtype.kind in _NUMERIC:
        values = column.to_numpy(dtype=dtype.numpy_dtype, na_value=0)
    else:
        values = column.astype(object).mask(missing, "").tolist()
        if set(map(type, values)) != {str}:
            values = [to_plain(c) if isinstance(c, _SCALARS) else str(c) for c in values]
    return {"dtype": str(dtype), "values": values, "missing": missing if missing.any() else None}


def _column(node: Node) -> pd.Series:
    if node["dtype"] == "category":
        codes, levels = np.array(node["values"], dtype=np.int64), _index(node["levels"], 0)
        return pd.Series(pd.Categorical.from_codes(codes, levels, node["ordered"]))
    column = pd.Series(node["values"], dtype=pandas_dtype(node["dtype"]), copy=True)
    if node["dtype"] == "str":
        column = column.astype("str")  # object before pandas 3
    return column if node.get("missing") is None else column.mask(node["missing"])


def _object(name: str, items: dict[str, Any]) -> Any:
    kind = _registered_type(name)
    hints = field_types(kind)
    for field, item in items.items():
        if field not in hints:
            raise UnknownNameError(f"the field {field!r} of {name}")
        if item is None and hints[field] is not Any and type(None) not in get_args(hints[field]):
            raise ValueError(f"its field {field!r} is missing")
    return kind(**items)


def _registered_type(name: str) -> type:
    """Our own type of this name. The public names are loaded until one brings it along."""
    public = iter(dir(metabo_r))
    while name not in (known := _imported_types()):
        if (next_name := next(public, None)) is None:
            raise UnknownNameError(f"the type {name!r}")
        getattr(metabo_r, next_name)
    return known[name]


def _imported_types() -> dict[str, type]:
    """Every result type so far imported, and the dataclasses that their fields are declared as."""
    return _reachable(tuple(kind for kind in _descendants(Stored) if kind is not Result))


def _descendants(kind: Any) -> Iterator[type]:
    for child in kind.__subclasses__():
        if child.__module__.startswith("metabo_r."):
            yield child
            yield from _descendants(child)


@cache
def _reachable(roots: tuple[type, ...]) -> dict[str, type]:
    found: dict[str, type] = {}
    pending: list[Any] = list(roots)
    while pending:
        hint = pending.pop()
        pending += get_args(hint)
        if isinstance(hint, type) and is_dataclass(hint) and hint not in found.values():
            if found.setdefault(hint.__name__, hint) is not hint:
                raise TypeError(f"Two stored types are named {hint.__name__}.")
            pending += field_types(hint).values()
    return found


@cache
def field_types(kind: type) -> dict[str, Any]:
    return get_type_hints(kind)
