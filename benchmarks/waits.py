"""A whole default `analyze`: its time, what it expected, its memory, and release 0.2.0's time.

Each run is a process of its own, whose memory is read as Linux gives it.
"""

import io
import json
import subprocess
import tarfile
import tempfile
from pathlib import Path

from markdown import duration, row
from resources import python
from studies import SHAPES

RELEASE = "efe1357"
COMPARED = [(968, 189), (1005, 2944)]
ANALYZE = """import json, sys, time, metabo_r as mr
samples, features, options = json.loads(sys.argv[1])
data, stages = mr.simulate_dataset(subjects=samples // 2, features=features, seed=11), []
start = time.process_time()
mr.analyze(data, **options, seed=1, progress=lambda stage, *_: stages.append(stage))
[peak] = (line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(json.dumps([time.process_time() - start, stages[0], int(peak) * 1.024e-3]))
"""
#: Its forests and trials each take as long as the last, so a few are scaled up.
EARLIER = """import sys, time, metabo_r as mr
def seconds(function, data, **options):
    start = time.process_time()
    function(data, **options, seed=1, jobs=1, progress=False)
    return time.process_time() - start
def scaled(samples, features):
    data = mr.simulate_dataset(subjects=samples // 2, features=features, seed=11)
    few, more = (seconds(mr.forest_significance, data, trees=64, permutations=n) for n in (19, 99))
    first, later = (
        seconds(mr.benchmark_models, data, splits=2, trials=n, permutations=19) for n in (1, 3)
    )
    return (more - few) * (2000 / 80) * (1000 / 64) + (later - first) * (50 / 2) * (8 / 2)
assert mr.__version__ == "0.2.0"
scaled(80, 20)
print(scaled(*map(int, sys.argv[1:])))
"""
TEN_TIMES = [(40, 20_000), (400, 2000), (9680, 189)]
BRIEF = {"trials": 1, "trees": 16, "permutations": 19, "repeats": 20}


def analyzed(shape: tuple[int, int], **options: object) -> tuple[float, str, float]:
    return tuple(json.loads(python("-c", ANALYZE, json.dumps([*shape, options | {"jobs": 2}]))))


def waits() -> None:
    titles = ("CPU time", "expected on two cores", "peak memory", "0.2.0, at least", "times")
    row("default `analyze`", *titles, header=True)
    with tempfile.TemporaryDirectory() as earlier:
        packed = subprocess.check_output(
            ["git", "archive", RELEASE, "metabo_r"], cwd=Path(__file__).parents[1]
        )
        with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
            archive.extractall(earlier, filter="data")
        for shape in SHAPES:
            ours, first_stage, peak = analyzed(shape)
            expected, before = first_stage.partition("Expected time: ")[2].rstrip("."), ("", "")
            if shape in COMPARED:
                theirs = float(python("-P", "-c", EARLIER, *shape, PYTHONPATH=earlier))
                before = duration(theirs), f"{theirs / ours:.0f}"
            size = "{:,} by {:,}".format(*shape)
            row(size, duration(ours), expected, f"{peak:,.0f} MB", *before)


def memory() -> None:
    row("`analyze` with few trials and shuffles", "table", "peak memory", header=True)
    for n, p in ((30, 50), (40, 2000), (968, 189), *TEN_TIMES):
        peak = analyzed((n, p), **BRIEF)[2]
        row(f"{n:,} by {p:,}", f"{8e-6 * n * p:.2g} MB", f"{peak:,.0f} MB")
