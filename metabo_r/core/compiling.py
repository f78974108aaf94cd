"""The numba settings that all kernels share.

numba's cache notices a change to a kernel's own file only. After editing a function that kernels
in other files call, delete the ``__pycache__`` folders.
"""

from typing import Any

from numba import njit

#: An integer of any width or sign. Kernels mix them, as unsigned indices need no check for -1.
Index = Any

#: Compiled once per install, and free of the GIL so that threads run side by side.
kernel = njit(cache=True, nogil=True, error_model="numpy")

#: A kernel that is free to reorder sums, so that its dot products vectorise.
vectorised = njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})

#: For the small steps of a kernel, where a call would cost more than the step.
inlined = njit(nogil=True, error_model="numpy", inline="always")
