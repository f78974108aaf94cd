"""Keeps the process no larger than the tables that are in use."""

import ctypes
import sys

import numpy as np

_LARGE = 4_000_000  # bytes
_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


def release_copies_of(table: np.ndarray) -> None:
    """Hand freed memory back to the system, if the table is large enough for that to matter.

    glibc keeps freed blocks of up to 32 MB, and each thread keeps its own.
    """
    if _trim and table.nbytes > _LARGE:
        _trim(0)
