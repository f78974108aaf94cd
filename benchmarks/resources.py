"""Two cores, start-up and compilation."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from markdown import duration, row
from studies import ONE_CORE, seconds, simulated

import metabo_r as mr

#: Touches every kernel.
FIRST_RUN = """import metabo_r as mr
for subjects in (15, 40):
    data = mr.simulate_dataset(subjects=subjects, features=40, effect=3, seed=1)
    counts = dict(splits=2, trials=11, trees=20, permutations=20, repeats=5)
    mr.analyze(data, **counts, seed=1, jobs=1, progress=False)
mr.ElasticNetClassifier(solver="saga").fit(data.x.fillna(0), data.y)
"""


def python(*arguments: object, **environment: str) -> bytes:
    command, env = [sys.executable, *map(str, arguments)], os.environ | environment
    return subprocess.run(command, check=True, capture_output=True, env=env).stdout


def cores() -> None:
    row("call", "study", "one core", "two cores", "times", header=True)
    for function, shape in (
        (mr.benchmark_models, (62, 135)),
        (mr.benchmark_models, (132, 219)),
        (mr.forest_significance, (62, 135)),
        (mr.margin_map, (132, 219)),
        (mr.select_panel, (62, 135)),
        (mr.select_panel, (300, 500)),
    ):
        call = partial(function, simulated(*shape), **ONE_CORE)
        one, two = (seconds(partial(call, jobs=jobs)) for jobs in (1, 2))
        study = "{} by {}".format(*shape)
        row(f"`{function.__name__}`", study, duration(one), duration(two), f"{one / two:.2f}")


def start_up() -> None:
    row("command", "time", header=True)
    for name in ("pandas", "metabo_r"):
        row(f"`import {name}`", duration(seconds(partial(python, "-c", f"import {name}"), 5)))
    row("`metabo-r --help`", duration(seconds(partial(python, "-m", "metabo_r", "--help"), 5)))
    with tempfile.TemporaryDirectory() as folder:
        first_run = partial(python, "-c", FIRST_RUN, NUMBA_CACHE_DIR=folder)
        row("compiling every kernel", duration(seconds(first_run) - seconds(first_run)))
        demo = partial(python, "-m", "metabo_r", "demo", "--out", Path(folder, "demo"))
        row("`metabo-r demo`", duration(seconds(demo)))
