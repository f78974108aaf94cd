"""What the R package calls: any public function, with plain values going in and coming out."""

import inspect
import json
import os
import re
import warnings
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from types import SimpleNamespace, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import numpy as np
import pandas as pd

import metabo_r
from metabo_r.core.errors import InputError, listing
from metabo_r.core.plain import Node, field_types, from_plain, to_plain
from metabo_r.core.results import Result, Stored
from metabo_r.core.text import texts
from metabo_r.data.dataset import Dataset
from metabo_r.workflows.forest.sammon import use_r_session as use_r_session

_R_TYPES = {bool: "logical", int: "integer", float: "double", str: "character"}
_NOT_FIGURES = ("version", "equation", "_text")
_R_CONSTANTS = {"None": "NULL", "True": "TRUE", "False": "FALSE"}
_R_NOUNS = {
    "DataFrame": "data frame",
    "a Series": "a named vector",
    "A Series": "A named vector",
    "dict": "named list",
    "mapping": "named list",
    "an AnnData": "a SummarizedExperiment",
}
_QUOTED = r"""(?<!\w)'[^']*'|"[^"]*\""""  # the user's own text


def call(name: str, arguments: dict[str, Any], drawn_seed: int | None = None) -> Node:
    """Call a public function, and return its ``value`` and its ``warnings``."""
    function = getattr(metabo_r, name)
    if unknown := arguments.keys() - inspect.signature(function).parameters:
        raise InputError(f"{name} has no argument {listing(sorted(unknown))}.")
    if drawn_seed is not None and not (name == "benchmark_collection" and _begun(arguments["out"])):
        arguments = arguments | {"seed": drawn_seed}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        value = function(**arguments)
        for given in arguments.values():
            if isinstance(given, SimpleNamespace) and given.note:  # R chose among its assays
                if isinstance(value, Dataset):
                    value = replace(value, notes=(given.note, *value.notes))
                else:
                    warnings.warn(given.note, stacklevel=1)
        value = to_plain(os.fspath(value) if isinstance(value, os.PathLike) else value, _describe)
    # Ours are plain UserWarnings. A library's are about its own workings.
    ours = (in_r_words(str(said.message)) for said in caught if said.category is UserWarning)
    return {"value": value, "warnings": list(dict.fromkeys(ours))}


def open_pages_with(browse: Callable[[str], Any]) -> None:
    """On a server, only RStudio's own way to open a page leads through its proxy."""
    opener: Any = SimpleNamespace(open=lambda address, *_: browse(address) or True)
    webbrowser.register("R", None, opener, preferred=True)


def in_r_words(message: str) -> str:
    """A message with R's constants, vectors and nouns. What is quoted stays as it is."""
    message = re.sub(
        rf"(=|got )\[((?:(?:{_QUOTED}|[\w.]+)(?:, )?)+)\]|({_QUOTED})",
        lambda found: found[3] or f"{found[1]}c({found[2]})",
        message,
    )
    return _translated(message, r"(?:(?<==)|(?<=got )|(?<=or ))(?:None|True|False)")


def help_in_r_words(text: str) -> str:
    text = re.sub(r"``\{(\w+): \((.*?)\)\}``", r"``list(\1 = list(\2))``", text)
    text = text.replace("as NaN", "as NA").replace("their index", "their row names")
    return _translated(text, r"None(?! of)|True|False(?! disc| pos)")


def _translated(text: str, constants: str) -> str:
    words = _R_CONSTANTS | _R_NOUNS
    pattern = rf"{_QUOTED}|\b(?:{constants}|{'|'.join(_R_NOUNS)})\b(?!\.\w)"
    return re.sub(pattern, lambda found: words.get(found[0], found[0]), text)


def receive(plain: Any) -> Any:
    """The value of an argument. A result or data set may have been edited since R got it."""
    try:
        value = from_plain(plain)
        return _consistent(value) if isinstance(value, Dataset) else value
    except (ValueError, TypeError) as error:
        if plain["type"] != "object":
            raise
        advice = (
            "Make a new one from the edited values with as_dataset(x, y)."
            if plain["name"] == "Dataset"
            else "Use the result as it was returned, and edit copies of its tables."
        )
        raise InputError(f"This {plain['name']} was edited, and {error}. {advice}") from error


def _begun(out: Any) -> bool:
    """Whether a collection resumes, and so keeps the seed that it began with."""
    from metabo_r.workflows.collection.store import (
        Store,  # slow to import, as it brings the learners
    )

    return Store(out).seed() is not None


def drawings(result: Result) -> str:
    """The figures of a result, laid out, as JSON."""
    from metabo_r.report.drawing.layout import laid_out  # slow to import, as is every analysis
    from metabo_r.report.parts import figures_of

    return json.dumps({name: laid_out(figure) for name, figure in figures_of(result).items()})


def _shown(result: Result) -> Node:
    from metabo_r.report.parts import section_of  # likewise

    section = section_of(result)
    shown = {"section": section.name, "main": section.main or next(iter(section.tables), None)}
    # A figure must not cost the result: plot() asks again, and shows the error then.
    with suppress(Exception):
        shown["drawings"] = drawings(result)
    return shown


def _describe(value: Any) -> Node:
    """What R needs to dispatch on an object and to print and plot it with no Python."""
    kinds = (kind for kind in type(value).__mro__ if kind is not Stored)
    stems = (re.sub("(?<=.)Result$", "", kind.__name__) for kind in kinds)
    classes = ("metabor_" + re.sub("(?<=.)(?=[A-Z])", "_", stem).lower() for stem in stems)
    printed = repr(value) if isinstance(value, Result | Dataset) else f"<{type(value).__name__}>"
    return {
        "classes": list(dict.fromkeys(classes)),
        "printed": in_r_words(printed),
        "figures": _figures(value),
        "shown": _shown(value) if isinstance(value, Result) else None,
    }


def _figures(value: Any) -> dict[str, str]:
    """The R type of each field that is one number, a word or an interval, even where it is None."""
    kind: type = type(value)
    figures = {}
    for name, hint in field_types(kind).items():
        if get_origin(hint) in (Union, UnionType):
            hint = get_args(hint)[0]
        if name.endswith("_interval"):
            hint = float
        elif get_origin(hint) is Literal:
            hint = type(get_args(hint)[0])
        if hint in _R_TYPES and not name.endswith(_NOT_FIGURES):
            figures[name] = _R_TYPES[hint]
    return figures


def _consistent(data: Dataset) -> Dataset:
    """The data set with its edits, if they leave no doubt about which value is whose."""
    if not all(isinstance(table, pd.DataFrame) for table in (data.x, data.samples, data.features)):
        raise ValueError("x, samples and features must stay tables")
    ids, names = data.samples.index, data.x.columns
    if isinstance(ids, pd.RangeIndex) or ids.has_duplicates or names.has_duplicates:
        raise ValueError("its sample ids or feature names are missing or repeated")
    if others := [name for name, dtype in data.x.dtypes.items() if dtype != np.float64]:
        raise ValueError(f"x has columns that are not numbers: {listing(others)}")
    if np.isinf(data.x.to_numpy()).any():
        raise ValueError("x has infinite values")
    per_sample = {
        name: _per_sample(name, value, ids, name == "order" or (name == "y" and not data.classes))
        for name in ("x", "y", "subject", "batch", "order", "covariates")
        if (value := getattr(data, name)) is not None
    }
    if (
        data.classes
        and "y" in per_sample
        and (strangers := set(per_sample["y"]) - set(data.classes))
    ):
        raise ValueError(f"y has labels that are not in classes: {listing(sorted(strangers))}")
    if not (names.equals(data.features.index) and names.equals(data.controls.columns)):
        features = data.features.reindex(names).assign(feature=names)
        data = replace(data, features=features, controls=data.controls.reindex(columns=names))
    return replace(data, **per_sample)


def _per_sample(name: str, value: Any, ids: pd.Index, numeric: bool) -> pd.DataFrame | pd.Series:
    if name not in ("x", "covariates"):
        value = pd.Series(value, dtype=float if numeric else None)
    elif not isinstance(value, pd.DataFrame):
        raise ValueError(f"{name} must be a table")
    if len(value) != len(ids):
        raise ValueError(f"{name} has {len(value):,} samples where samples has {len(ids):,}")
    if not (isinstance(value.index, pd.RangeIndex) or value.index.equals(ids)):
        raise ValueError(f"{name} and samples no longer list the same ids in the same order")
    if name == "y" and numeric and value.isna().any():
        raise ValueError("y has missing values")
    if name in ("y", "subject", "batch") and not numeric:
        value = pd.Series(texts(value), name=value.name)
        if (value == "").any():
            raise ValueError(f"{name} has missing values")
    return value.set_axis(ids)
