"""metabo_r beside its peers, on one core each and in one run, as Markdown tables.

    ./run exec python benchmarks/speed.py [SECTION...]

The sections are forest, pairs, benchmark, stumps, fronts, cores and memory. Slow work is timed on
the stated fraction and scaled up. Real studies are read from the folder that METABO_R_TEST_DATA
names.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import peers
from markdown import row
from threadpoolctl import threadpool_limits

import metabo_r as mr
from metabo_r.data.resampling import published_splits

ONE_CORE = {"seed": 1, "jobs": 1, "progress": False}
SHAPES = [(30, 50), (62, 135), (40, 2000), (968, 189), (1005, 2944), (80, 42572), (4000, 100)]
CALLS = [
    "screen_features(data)",
    "benchmark_models(data, trials=5)",
    "forest_significance(data, permutations=500)",
    "margin_map(data)",
    "select_panel(data)",
    "check_design(data)",
]


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def shown(duration: float) -> str:
    return f"{duration:,.0f} s" if duration >= 100 else f"{duration:.3g} s"


def compared(ours: float, theirs: float) -> tuple[str, str, str]:
    return shown(ours), shown(theirs), f"{theirs / ours:,.0f}"


def simulated(samples: int, features: int, classes: int = 2, **design: object) -> mr.Dataset:
    sizes = [len(part) for part in np.array_split(range(samples), classes)]
    return mr.simulate_dataset(subjects=sizes, features=features, classes=classes, seed=7, **design)


def real(path: str, **options: object) -> mr.Dataset:
    return mr.read_dataset(Path(os.environ["METABO_R_TEST_DATA"]) / path, **options)


def arrays(data: mr.Dataset) -> tuple[np.ndarray, np.ndarray]:
    return data.x.fillna(0).to_numpy(), np.array([data.classes.index(label) for label in data.y])


def forest() -> None:
    cases = {
        "abr1, H against 1 (40 by 2,000, zeros)": real(
            "tables/abr1_neg.csv", target="day", classes=["H", "1"]
        ),
        **{f"{n:,} by {p:,}": simulated(n, p) for n, p in SHAPES},
        "60 by 500, six classes": simulated(60, 500, 6),
        "120 by 500, 40 subjects": simulated(40, 500, replicates=3),
    }
    row("2,000 permutations", "metabo_r", "ranger", "times", "share timed", header=True)
    for name, data in cases.items():
        (n, p), ours = data.x.shape, partial(mr.forest_significance, data, **ONE_CORE)
        if n * np.sqrt(p) < 3000:
            their_time, share = peers.ranger_seconds(*arrays(data), 20, 1000, True), "all; 1%"
            our_time = seconds(ours)
        else:
            one, many = (peers.ranger_seconds(*arrays(data), 1, k, True) for k in (1, 101))
            their_time, share = one + (many - one) * 999 / 100, "0.2%; 0.005%"
            once, more = (seconds(partial(ours, trees=64, permutations=k)) for k in (1, 65))
            our_time = (once + (more - once) * 2000 / 64) * 1000 / 64
        row(name, *compared(our_time, 2001 * their_time), share)


def pairs() -> None:
    data = simulated(25 * 18, 2000, 25, signals=96, effect=2)
    x, y = arrays(data)
    theirs = 300 * peers.ranger_seconds(x[y < 2], y[y < 2], 30, 1000, False)
    row("25 classes of 18 by 2,000", "metabo_r", "ranger (10% timed)", "times", header=True)
    alone = seconds(partial(mr.margin_map, data, permutations=0, **ONE_CORE))
    row("300 forests", *compared(alone, theirs))
    tested = seconds(partial(mr.margin_map, data, **ONE_CORE))
    row("with p-values (300 more forests, ours only)", *compared(tested, theirs))


def benchmark() -> None:
    data = real("isatab/MTBLS1", target="Metabolic syndrome")
    x, y = arrays(data)
    split = published_splits(len(y), 1)[0]
    theirs = 8 * seconds(lambda: [peers.tuned_stack_score(m, x, y, split, 50) for m in peers.STACK])
    row(
        "MTBLS1, 8 splits by 50 trials", "metabo_r", "9 models, 1 split timed", "times", header=True
    )
    for name, options in {
        "the same 9 models, published protocol": {
            "models": list(peers.STACK),
            "protocol": "published",
        },
        "all 12 models, default protocol": {},
    }.items():
        row(
            name,
            *compared(seconds(partial(mr.benchmark_models, data, **options, **ONE_CORE)), theirs),
        )


def stumps() -> None:
    row("`screen_features`", "metabo_r", "stumps (30 features timed)", "times", header=True)
    for n, p in SHAPES:
        x, y = arrays(data := simulated(n, p))
        theirs = seconds(partial(peers.stump_scores, x[:, :30], y, published_splits(n, 8))) * p / 30
        row(
            f"{n:,} by {p:,}",
            *compared(seconds(partial(mr.screen_features, data, **ONE_CORE)), theirs),
        )


def fronts() -> None:
    making = "simulate_dataset(subjects=31, features=135, seed=7)"
    calls = [
        call.replace(")", ", seed=1, jobs=1)") if "check" not in call else call for call in CALLS
    ]
    in_r = "; ".join(f"x <- {call}; cat(system.time({call})[[3]], '')" for call in calls)
    script = f"library(metabor); data <- {making}; {in_r}"
    printed = subprocess.check_output(["Rscript", "-e", script], stderr=subprocess.DEVNULL)
    names = {name: getattr(mr, name) for name in mr.__all__} | {"data": simulated(62, 135)}
    row("62 by 135", "Python", "R", header=True)
    for name, call, from_r in zip(CALLS, calls, printed.split(), strict=True):
        in_python = min(seconds(partial(eval, call, names)) for _ in range(2))
        row(f"`{name}`", shown(in_python), shown(float(from_r)))
    row("command", "time", header=True)
    with tempfile.TemporaryDirectory() as folder:
        for name, command, repeats in (
            ("import pandas", [sys.executable, "-c", "import pandas"], 5),
            ("import metabo_r", [sys.executable, "-c", "import metabo_r"], 5),
            ("metabo-r --help", ["metabo-r", "--help"], 5),
            ("metabo-r demo", ["metabo-r", "demo", "--out", folder], 1),
        ):
            run = partial(subprocess.run, command, check=True, capture_output=True)
            row(f"`{name}`", shown(min(seconds(run) for _ in range(repeats))))


def cores() -> None:
    row("132 by 219", "one core", "two cores", "times", header=True)
    for function in (
        partial(mr.benchmark_models, splits=4),
        partial(mr.forest_significance, permutations=500),
        partial(mr.select_panel),
    ):
        one, two = (
            seconds(partial(function, simulated(132, 219), **ONE_CORE | {"jobs": jobs}))
            for jobs in (1, 2)
        )
        row(f"`{function.func.__name__}`", shown(one), shown(two), f"{one / two:.2f}")


def memory() -> None:
    calls = [
        "benchmark_models(data, splits=8, trials=1, permutations=19, jobs=2)",
        "forest_significance(data, trees=32, permutations=64, jobs=2)",
    ]
    row("peak memory", *(f"`{call.split('(')[0]}`" for call in calls), header=True)
    for n, p in SHAPES[-3:]:
        making = f"data = simulate_dataset(subjects={n // 2}, features={p}, seed=7)"
        peak = "print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)"  # in kB, on Linux
        scripts = (f"import resource; from metabo_r import *; {making}; {c}; {peak}" for c in calls)
        sizes = (
            subprocess.check_output([sys.executable, "-c", script], stderr=subprocess.DEVNULL)
            for script in scripts
        )
        row(f"{n:,} by {p:,}", *(f"{int(size) / 1024:,.0f} MB" for size in sizes))


if __name__ == "__main__":
    sections = {f.__name__: f for f in (forest, pairs, benchmark, stumps, fronts, cores, memory)}
    small = simulated(30, 20, 3)  # loads the kernels, and R for the map
    mr.analyze(small, splits=2, trials=1, trees=20, permutations=20, repeats=5, **ONE_CORE)
    with threadpool_limits(1):
        for section in sys.argv[1:] or sections:
            sections[section]()
