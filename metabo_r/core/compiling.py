"""The numba settings that all kernels share."""

from collections.abc import Callable
from typing import Any

from numba import njit

from metabo_r.core.kernel_cache import KernelCache

#: An integer of any width or sign. Kernels mix them, as unsigned indices need no check for -1.
Index = Any


def _cached(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    def decorate(function: Callable[..., Any]) -> Any:
        compiled: Any = njit(nogil=True, error_model="numpy", **options)(function)
        compiled._cache = KernelCache(function)
        return compiled

    return decorate


#: Compiled once per install, and free of the GIL so that threads run side by side.
kernel = _cached()

#: A kernel that is free to reorder sums, so that its dot products vectorise.
vectorised = _cached(fastmath={"reassoc", "contract"})

#: For the small steps of a kernel, where a call would cost more than the step.
inlined = njit(nogil=True, error_model="numpy", inline="always")
