"""The regression forest against ranger's at its defaults, in CPU time, with importance.

python benchmarks/regression_forest.py
"""

import time

import numpy as np
import peers
from markdown import compared, row

from metabo_r.core.runtime import Run
from metabo_r.data.resampling import Design
from metabo_r.models.breiman import ForestGrower, candidate_count

TREES = 1000
#: Samples, features, and the shuffles timed for us and for ranger.
SHAPES = [
    (30, 50, 127, 30),
    (62, 135, 63, 10),
    (40, 2000, 63, 10),
    (183, 109, 31, 3),
    (112, 1147, 31, 3),
    (80, 42572, 15, 1),
    (968, 189, 3, 1),
]


def seconds_per_forest(x: np.ndarray, y: np.ndarray, shuffles: int, trees: int = TREES) -> float:
    started = time.process_time()
    grower = ForestGrower(x, Design.independent(y), trees=trees, balanced=True)
    with grower.grow_with_shuffles(shuffles, Run(1, 1, False), "") as chunks:
        grown = sum(len(chunk.labels) for chunk in chunks)
    return (time.process_time() - started) / grown


def regression_forest() -> None:
    rng = np.random.default_rng(1)
    seconds_per_forest(rng.random((20, 5)), rng.random(20), 1, 1)  # loads the kernel
    row("2,000 permutations", "metabo_r", "ranger", "times", "features tried", header=True)
    for n, p, our_shuffles, their_shuffles in SHAPES:
        x, y = rng.lognormal(size=(n, p)), rng.normal(size=n)
        ours = seconds_per_forest(x, y, our_shuffles)
        theirs = peers.ranger_seconds(x, y, their_shuffles, TREES, True)
        tried = f"{candidate_count(p, True)}; {int(p**0.5)}"
        row(f"{n:,} by {p:,}", *compared(2001 * ours, 2001 * theirs), tried)


if __name__ == "__main__":
    regression_forest()
