"""Compiled kernels on disk. Whatever is wrong with the disk costs a compilation, never a run.

numba's own cache stops at a read-only or full disk and at a damaged file, and keeps a kernel
after a change to a function or constant that it takes from another file.
"""

import hashlib
import os
import pickle
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps
from platformdirs import user_cache_path

from metabo_r.core.files import replace_file
from metabo_r.version import __version__

_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(r"^from metabo_r\.([\w.]+) import (\([^)]*|.*)", re.MULTILINE)
_DIGEST = 16  # letters


class KernelCache(NullCache):
    """One file for each signature, processor and set of libraries, so that runs share no index."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._module = function.__module__.removeprefix("metabo_r.")
        self._kernel = _digest(f"{self._module}.{function.__qualname__}".encode())
        # Read now: the files may be upgraded while this code is still running.
        self._source = _source_digest(self._module)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        for folder in _folders():
            with suppress(Exception):
                content = (folder / self._name(sig, target_context.codegen())).read_bytes()
                # Damaged machine code would crash the process.
                if content[:_DIGEST].decode() == _digest(content[_DIGEST:]):
                    saved_for, parts = pickle.loads(content[_DIGEST:])
                    if saved_for == sig:
                        return CompileResult._rebuild(target_context, *parts)
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        if cres.library.has_dynamic_globals:  # addresses that hold in this process only
            return
        for folder in _folders():
            with suppress(Exception):
                folder.mkdir(parents=True, exist_ok=True)
                for saved in folder.glob(f"{self._kernel}-*.kernel"):
                    if self._source not in saved.name:
                        saved.unlink(missing_ok=True)
                code = dumps((sig, cres._reduce()))
                replace_file(folder / self._name(sig, cres.codegen), _digest(code).encode() + code)
                return

    def _name(self, signature: Any, codegen: Any) -> str:
        tools = sys.implementation.cache_tag, numba.__version__, np.__version__
        build = repr((signature, codegen.magic_tuple(), tools, os.getenv("NUMBA_BOUNDSCHECK")))
        return f"{self._kernel}-{self._source}-{_digest(build.encode())}.kernel"


def _folders() -> list[Path]:
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen, f"metabo_r-{__version__}")]
    folders = [_PACKAGE / "__pycache__"]
    with suppress(Exception):  # an account may have no home
        folders.append(user_cache_path("metabo_r") / "kernels" / __version__)
    return folders


@cache
def _source_digest(module: str) -> str:
    """Of a module and of all ours that it imports, directly or not."""
    sources, waiting = {"core.kernel_cache": ""}, [module]  # no kernel calls what this imports
    while waiting:
        if (name := waiting.pop()) not in sources:
            sources[name] = _source(name)
            for origin, names in _IMPORT.findall(sources[name]):
                waiting.append(origin)
                if not _source(origin):  # a folder, so the names are modules
                    waiting += [f"{origin}.{own}" for own in re.findall(r"\w+", names)]
    return _digest("".join(sources.values()).encode())


@cache
def _source(module: str) -> str:
    path = _PACKAGE.joinpath(*module.split(".")).with_suffix(".py")
    return path.read_text("utf-8") if path.is_file() else ""


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:_DIGEST]
