"""What a stored result depends on. It is reused only while all of this stays the same."""

import hashlib
import io
import json
import pickle
import sys
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import joblib

from metabo_r import version
from metabo_r.core.text import texts
from metabo_r.data.dataset import Dataset
from metabo_r.models.catalogue import Learner

_LIBRARIES = ("numpy", "scipy", "scikit-learn", "scikit-optimize")


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def code_version() -> str:
    """The version, and a digest of the code: installs from a repository can share a number."""
    return f"{version.__version__}+{_code_digest(Path(version.__file__).parent)}"


def library_versions() -> list[str]:
    return [metadata.version(name) for name in _LIBRARIES]


def data_digest(data: Dataset, normalize_by: str | None) -> str:
    tables = [data.x, data.controls]
    columns = [data.y, data.subject, data.batch, data.order, data.samples.get(normalize_by)]
    columns += [data.control_kinds, data.control_batch, data.control_order]
    if data.correction is not None:
        tables.append(data.correction.fitted_controls)
        columns += [data.correction.features["method"], data.correction.injections["use"]]
    if data.covariates is not None:
        columns += [column for _, column in data.covariates.items()]
    return digest(
        [hashlib.sha256(table.to_numpy(dtype=float).tobytes()).hexdigest() for table in tables],
        [None if column is None else texts(column) for column in columns],
        [list(data.x.index), list(data.x.columns), list(data.switched_off), data.log_base],
        data.classes,
    )


def learner_digest(learner: Learner) -> str | None:
    """Stands for a model; None if a change to it could go unnoticed.

    A user's model goes by its parameters, its search space, and the version of every class and
    function in it: that of the installed package, or else its own ``__version__``.
    """
    if not learner.custom:
        return digest(learner.name, learner.implementation)
    space = {
        name: (type(axis).__name__, axis.bounds, axis.prior) for name, axis in learner.space.items()
    }
    try:
        reader = _VersionReader(pickle.dumps((learner.estimator, space)))
        reader.load()
        contents = joblib.hash((learner.estimator, space))
    except Exception:  # such as a lambda; pickling can fail in any way that a class likes
        return None
    return None if None in reader.versions else digest(learner.name, contents, reader.versions)


@cache
def _code_digest(package: Path) -> str:
    """Of every source file, whatever its name and place."""
    return digest(sorted(file.read_text(encoding="utf-8") for file in package.rglob("*.py")))[:12]


class _VersionReader(pickle.Unpickler):
    """Notes the version of each class and function that a pickle names."""

    def __init__(self, packed: bytes) -> None:
        super().__init__(io.BytesIO(packed))
        self.versions: list[str | None] = []

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        stated = getattr(found, "__dict__", {}).get("__version__")  # not one that it inherits
        installed = _installed_version(module.partition(".")[0])
        self.versions.append(installed if stated is None else f"{installed} {stated}")
        return found


def _installed_version(package: str) -> str | None:
    """None for code that can be edited in place: a script, a notebook or an editable install."""
    if package == "metabo_r" or package in sys.stdlib_module_names:
        return package
    file = Path(getattr(sys.modules[package], "__file__", None) or "")
    installs = [
        install
        for install in map(metadata.distribution, _distributions().get(package, ()))
        if file.parent in (install.locate_file(""), install.locate_file(package))
        and {"site-packages", "dist-packages"} & set(file.parts)
    ]
    # The record lists a hash of each file, so a reinstall under the same number counts.
    versions = sorted(f"{install.version} {install.read_text('RECORD')}" for install in installs)
    return digest(versions) if versions else None


_distributions = cache(metadata.packages_distributions)
