"""Random draws inside kernels. A ``state`` is one uint64, advanced as in SplitMix64.

Loops keep the state in a local variable: in memory, each draw would wait for the one before.
"""

import numpy as np

from metabo_r.core.compiling import inlined

_STEP = np.uint64(0x9E3779B97F4A7C15)


def random_state(rng: np.random.Generator, count: int = 1) -> np.ndarray:
    return rng.bit_generator.random_raw(count)


@inlined
def _scrambled_below(bits: np.uint64, bound: int) -> np.uint64:
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return ((bits >> np.uint64(32)) * np.uint64(bound)) >> np.uint64(32)


@inlined
def random_below(state: np.ndarray, bound: int) -> int:
    """A draw from ``range(bound)``."""
    state[0] += _STEP
    return np.int64(_scrambled_below(state[0], bound))  # type: ignore[return-value]


@inlined
def shuffle_front(values: np.ndarray, size: int, count: int, state: np.ndarray) -> None:
    """Move a random ``count`` of the first ``size`` values to the front, in random order."""
    bits = state[0]
    for position in range(count):
        bits += _STEP
        other = np.uint64(position) + _scrambled_below(bits, size - position)
        values[position], values[other] = values[other], values[position]
    state[0] = bits


@inlined
def draw_bootstrap(
    subjects: np.ndarray, pools: np.ndarray, state: np.ndarray, times_drawn: np.ndarray
) -> None:
    """Fill ``times_drawn`` (per subject) with one bootstrap of a `Design.bootstrap_plan`."""
    for subject in range(len(times_drawn)):
        times_drawn[subject] = 0
    start, bits = np.uint64(0), state[0]
    for pool in range(len(pools)):
        size = pools[pool, 0]
        for _ in range(pools[pool, 1]):
            bits += _STEP
            times_drawn[np.uint64(subjects[start + _scrambled_below(bits, size)])] += 1
        start += np.uint64(size)
    state[0] = bits
