"""The real and simulated studies that the benchmarks share."""

import gc
import os
import time
import timeit
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

import metabo_r as mr

QUIET = {"jobs": 1, "progress": False}
ONE_CORE = QUIET | {"seed": 1}
RUNS = int(os.environ.get("METABO_R_RUNS", 200))


def real_data() -> Path:
    return Path(os.environ["METABO_R_TEST_DATA"])


def real(path: str, **options: object) -> mr.Dataset:
    return mr.read_dataset(real_data() / path, **options)


def repeat(one_run: Callable[[int], tuple], runs: int = RUNS, first: int = 0) -> np.ndarray:
    """A row per outcome and a column per seed, from ``first`` on, on all cores."""
    seeds = range(first, first + runs)
    return np.array(Parallel(-1)(delayed(one_run)(seed) for seed in seeds), dtype=float).T


def simulated(samples: int, features: int, classes: int = 2, **design: object) -> mr.Dataset:
    sizes = [len(part) for part in np.array_split(range(samples), classes)]
    return mr.simulate_dataset(
        subjects=sizes, features=features, classes=classes, seed=11, **design
    )


def with_ties(data: mr.Dataset) -> mr.Dataset:
    """Counts, as it were: a few distinct values for each feature, and a third of them zero."""
    return replace(data, x=(3 * data.x / data.x.median() - 2).round().clip(lower=0).fillna(0))


#: What speed is measured on.
SHAPES = [(30, 50), (62, 135), (40, 2000), (968, 189), (1005, 2944), (80, 42572), (4000, 100)]
CASES: dict[str, Callable[[], mr.Dataset]] = {
    **{f"{n:,} by {p:,}": partial(simulated, n, p) for n, p in SHAPES},
    "62 by 500, ties and zeros": lambda: with_ties(simulated(62, 500)),
    "120 by 500, 40 subjects": partial(simulated, 40, 500, replicates=3),
    "60 by 500, six classes": partial(simulated, 60, 500, 6),
}


def chosen_cases(cases: dict[str, Callable[[], mr.Dataset]]) -> Iterator[tuple[str, mr.Dataset]]:
    """All, or those that METABO_R_CASES names by their start, with semicolons between."""
    starts = tuple(os.environ.get("METABO_R_CASES", "").split(";"))
    return ((name, make()) for name, make in cases.items() if name.startswith(starts))


def cpu_seconds(work: Callable[[], object]) -> float:
    return timeit.timeit(work, "gc.enable()", time.process_time, 1, {"gc": gc})


def arrays(data: mr.Dataset) -> tuple[np.ndarray, np.ndarray]:
    return data.x.fillna(0).to_numpy(), np.array([data.classes.index(label) for label in data.y])


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The shortest wall time of some runs."""
    return min(timeit.repeat(work, "gc.enable()", repeat=repeats, number=1, globals={"gc": gc}))
