"""What a stored result depends on. It is reused only while all of this stays the same."""

import hashlib
import inspect
import json
import secrets
import sys
from collections.abc import Mapping
from functools import cache, partial
from importlib import metadata
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import joblib
import numpy as np

from metabo_r import version
from metabo_r.core.text import texts
from metabo_r.data.dataset import Dataset
from metabo_r.models.catalogue import Learner

_PACKAGE = Path(__file__).parents[2]
_COMPUTING = ("**/*.py",)
_LIBRARIES = ("numpy", "scikit-learn", "scikit-optimize")


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def code_version() -> str:
    """The version, and a digest of the code: installs from a repository can share a number."""
    return f"{version.__version__}+{_code_digest()}"


def library_versions() -> list[str]:
    return [metadata.version(name) for name in _LIBRARIES]


def data_digest(data: Dataset) -> str:
    tables = [data.x, data.controls]
    columns = [data.y, data.subject, data.batch, data.order, data.control_kinds]
    if data.covariates is not None:
        columns += [column for _, column in data.covariates.items()]
    return digest(
        [hashlib.sha256(table.to_numpy(dtype=float).tobytes()).hexdigest() for table in tables],
        [None if column is None else texts(column) for column in columns],
        list(data.x.columns),
        data.classes,
    )


def learner_digest(learner: Learner) -> str:
    """A built-in model's name; or a user's model with its parameters, search space and code."""
    if not learner.custom:
        return learner.name
    space = {
        name: (type(axis).__name__, axis.bounds, axis.prior) for name, axis in learner.space.items()
    }
    return digest(learner.name, _outline((learner.estimator, space), {}))


@cache
def _code_digest() -> str:
    files = [file for pattern in _COMPUTING for file in sorted(_PACKAGE.glob(pattern))]
    return digest([file.read_text(encoding="utf-8") for file in files])[:12]


def _outline(value: Any, within: dict[int, int]) -> Any:
    """A value as JSON that is the same in every session. Pickles of a notebook's classes are not.

    Installed code goes by its name and version, and the user's own by what it is made of.
    """
    if value is None or isinstance(value, bool | int | float | str | bytes | np.generic):
        return repr(value)
    if id(value) in within:
        return within[id(value)]
    inner = within | {id(value): len(within)}
    if isinstance(value, set | frozenset):
        return sorted(digest(_outline(item, inner)) for item in value)
    if isinstance(value, list | tuple):
        return [_outline(item, inner) for item in value]
    parts = _parts(value)
    if parts is not None:
        return [type(value).__name__, _outline(parts, inner)]
    try:
        return joblib.hash(value)
    except Exception:  # what cannot be compared counts as changed
        return secrets.token_hex()


def _parts(value: Any) -> Any:
    """What a value is made of; None for data such as arrays, which is hashed whole."""
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, CodeType):
        return value.co_code, value.co_consts, value.co_names
    if isinstance(value, property):
        return value.fget, value.fset
    if isinstance(value, partial):
        return value.func, value.args, value.keywords
    if isinstance(value, staticmethod | classmethod) or inspect.ismethod(value):
        return value.__func__, getattr(value, "__self__", None)
    if isinstance(value, ModuleType):
        members = {k: v for k, v in vars(value).items() if not k.startswith("__")}
        return _installed(value.__name__) or [members]
    if inspect.isfunction(value):
        # A decorator's wrapper carries the name of what it wraps, but its own globals.
        origin = _installed(value.__globals__.get("__name__", "__main__"))
        wrapped = getattr(value, "__wrapped__", None)
        return (origin, value.__qualname__, wrapped) if origin else _function_parts(value)
    if inspect.isclass(value):
        if origin := _installed(value.__module__):
            return origin, value.__qualname__
        members = {
            name: member
            for name, member in vars(value).items()
            if inspect.isfunction(member) or not name.startswith(("__", "_abc_"))
        }
        return value.__qualname__, value.__bases__, members
    own = not _installed(type(value).__module__)
    if hasattr(value, "__dict__") and (own or hasattr(value, "get_params")):
        return type(value), vars(value)
    return None


def _function_parts(function: Any) -> tuple:
    names, pending = set(), [function.__code__]
    while pending:
        code = pending.pop()
        names |= set(code.co_names)
        pending += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    used = {name: function.__globals__[name] for name in sorted(names & set(function.__globals__))}
    enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
    return function.__code__, function.__defaults__, function.__kwdefaults__, enclosed, used


def _installed(module: str) -> str | None:
    """The module's name and version, unless it is the user's own code."""
    top = module.partition(".")[0]
    if top == "metabo_r" or top in sys.stdlib_module_names:
        return module
    package = sys.modules.get(top)
    folders = Path(getattr(package, "__file__", None) or "").parts
    if top == "__main__" or not {"site-packages", "dist-packages"} & set(folders):
        return None
    return f"{module} {_package_version(top)}"


@cache
def _package_version(top: str) -> str:
    stated = getattr(sys.modules[top], "__version__", None)
    return str(
        stated or list(map(metadata.version, metadata.packages_distributions().get(top, [])))
    )
