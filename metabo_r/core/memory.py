"""Keeps the process no larger than the tables that are in use."""

import ctypes
import sys

import numpy as np

from metabo_r.core.runtime import Run

_LARGE = 4_000_000  # bytes
_BYTES_AT_ONCE = 80_000_000  # of tables being fitted, which takes several times as much
_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


def release_copies_of(table: np.ndarray) -> None:
    """Hand freed memory back to the system, if the table is large enough for that to matter.

    glibc keeps freed blocks of up to 32 MB, and each thread keeps its own.
    """
    if _trim and table.nbytes > _LARGE:
        _trim(0)


def within_memory(run: Run, table: np.ndarray) -> Run:
    """The same run on few enough threads that their prepared copies of a large table fit."""
    return Run(run.seed, min(run.jobs, max(2, _BYTES_AT_ONCE // table.nbytes)), run.progress)
