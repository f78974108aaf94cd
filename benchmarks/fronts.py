"""Every public function that works on a study, timed through Python, R and the command line.

The calls are written once, in what Python and R have in common. Their counts are small, so that
what is left is the cost of each front and of the work that no option lowers.
"""

import re
import subprocess
import sys
import tempfile
from contextlib import chdir
from functools import partial

import pandas as pd
from markdown import row
from studies import CASES, seconds, simulated

import metabo_r as mr

RUN = "seed=1, jobs=1, progress=no"
TUNING, FOREST = 'models="plsda", splits=4, trials=1', "trees=32"
TEST = f"permutations=19, {RUN}"
CALLS = [
    'data = read_dataset("study.csv", target="class"SUBJECT)',
    "simulate_dataset(subjects=HALF, features=FEATURES, seed=1)",
    "as_dataset(data.x, data.y)",
    "join_datasets(both(data, data))",
    "check_design(data)",
    f"screen_features(two, {RUN})",
    f"benchmark_models(two, {TUNING}, {TEST})",
    f"forest = forest_significance(data, {FOREST}, {TEST})",
    f"group_ions(forest, {RUN})",
    f"margin_map(data, {FOREST}, {TEST})",
    f"shared_signals(data, {FOREST}, {TEST})",
    f"panel = select_panel(data, repeats=20, splits=4, rounds=1, alpha=1, {TEST})",
    f"minimal_panel(two, {TUNING}, {TEST})",
    "predict(panel, data)",
    "assess_quality(data)",
    "compare_features(data)",
    f"fit_pls(data, {TEST})",
    f"recommend_panel(data, splits=4, alpha=1, {TEST})",
    "binary_tasks(data, progress=no)",
    f'benchmark_collection(data, "FRONT", {TUNING}, {TEST})',
    f"result = analyze(data, {TUNING}, {FOREST}, repeats=20, {TEST})",
    "figures(result)",
    'save_figure(result, "FRONT.png")',
    'write_report(result, "FRONT.html")',
    'save_result(result, "FRONT.zip")',
    'load_result("FRONT.zip")',
]
SHARED_OPTIONS = "--models plsda --splits 4 --trials 1 --permutations 19 --seed 1 --jobs 1"
COMMANDS = {
    "analyze": f"study.csv --target class --out folder {SHARED_OPTIONS} --trees 32 --repeats 20",
    "tasks": "study.csv --variables class",
    "collection": f"study.csv --variables class --out run {SHARED_OPTIONS}",
}
TWO_CLASSES = 'two = as_dataset(data, positive="POSITIVE")'
R_START = """library(metabor); no <- FALSE; both <- list
timed <- function(work) cat(system.time(work)[["elapsed"]], "")
"""


def statements(data: mr.Dataset, front: str) -> list[str]:
    """The calls for this study, with one untimed step after the first."""
    words = {
        "SUBJECT": "" if data.subject is None else ', subject="subject"',
        "HALF": str(len(data.x) // 2),
        "FEATURES": str(data.x.shape[1]),
        "POSITIVE": data.classes[-1],
        "FRONT": f"{front}{len(data.x)}",
    }
    calls = [CALLS[0], TWO_CLASSES, *CALLS[1:]]
    return [re.sub("|".join(words), lambda word: words[word[0]], call) for call in calls]


def write(data: mr.Dataset, name: str) -> None:
    pd.concat([data.y, data.subject, data.x], axis=1).to_csv(name, index_label="sample")


def in_python(data: mr.Dataset) -> list[float]:
    names = {name: getattr(mr, name) for name in mr.__all__}
    names |= {"no": False, "both": lambda *datasets: datasets}
    first, _, *rest = (seconds(partial(exec, call, names)) for call in statements(data, "python"))
    return [first, *rest]


def in_r(data: mr.Dataset, small: mr.Dataset) -> list[float]:
    warm_up = (call.replace("study.csv", "small.csv") for call in statements(small, "r"))
    calls = (call.replace("data.", "data$") for call in (*warm_up, *statements(data, "r")))
    script = R_START + "\n".join(f"timed({{{call}}})" for call in calls)
    printed = subprocess.run(["R", "-s"], input=script, text=True, capture_output=True, check=True)
    first, _, *rest = map(float, printed.stdout.split()[len(CALLS) + 1 :])
    return [first, *rest]


def on_the_command_line(data: mr.Dataset) -> list[float]:
    times = []
    for name, options in COMMANDS.items():
        subject = ["--subject", "subject"] * (name == "analyze" and data.subject is not None)
        command = [sys.executable, "-m", "metabo_r", name, *options.split(), *subject]
        times.append(seconds(partial(subprocess.run, command, check=True, capture_output=True)))
    return times


def fronts() -> None:
    """Seconds in Python / R, in bold where R passes 10% plus 0.3 s."""
    small, columns = simulated(26, 20, effect=3), []
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write(small, "study.csv")
        in_python(small)
    for make in CASES.values():
        data = make()
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            write(data, "study.csv")
            write(small, "small.csv")
            cells = [
                f"{ours:.2f} / " + (f"**{r:.2f}**" if r > 1.1 * ours + 0.3 else f"{r:.2f}")
                for ours, r in zip(in_python(data), in_r(data, small), strict=True)
            ]
            columns.append([*cells, *(f"{time:.1f}" for time in on_the_command_line(data))])
    names = [re.findall(r"(\w+)\(", call)[0] for call in CALLS]
    row("seconds in Python / R", *CASES, header=True)
    for name, *cells in zip([*names, *(f"metabo-r {c}" for c in COMMANDS)], *columns, strict=True):
        row(f"`{name}`", *cells)
