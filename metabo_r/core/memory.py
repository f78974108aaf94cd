"""Keeps the process no larger than the tables that are in use."""

import ctypes
import sys

import numpy as np

from metabo_r.core.runtime import Run

_LARGE = 4_000_000  # bytes
_BYTES_AT_ONCE = 80_000_000  # of tables being fitted, which takes several times as much
_tune = getattr(ctypes.CDLL(None), "mallopt", None) if sys.platform == "linux" else None
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def release_copies_of(table: np.ndarray) -> None:
    """From now on, hand large freed blocks back to the system, if the table is one.

    Left alone, glibc keeps freed blocks of up to 32 MB, and each thread keeps its own.
    """
    if _tune and table.nbytes > _LARGE:
        _tune(_M_MMAP_THRESHOLD, _LARGE)
        _tune(_M_TRIM_THRESHOLD, 4 * _LARGE)  # or it would fall to a size that slows small blocks


def within_memory(run: Run, table: np.ndarray) -> Run:
    """The same run on few enough threads that their prepared copies of a large table fit."""
    return Run(run.seed, min(run.jobs, max(2, _BYTES_AT_ONCE // table.nbytes)), run.progress)
