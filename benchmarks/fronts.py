"""From the raw table to the next study, timed through Python, R and the command line.

The calls are written once, in what Python and R have in common, and run on their defaults. Beside
each is what an R user would do in its place, with the number of times that the whole job takes it.
"""

import re
import subprocess
import sys
import tempfile
from contextlib import chdir
from functools import partial

import pandas as pd
from markdown import row
from studies import seconds

import metabo_r as mr
from metabo_r.data.run_simulation import simulate_run

SHAPES = {"small": (62, 135), "wide": (80, 42_572), "tall": (4000, 100)}
RUN = "seed=1, jobs=1, progress=no"
SOME = "for (j in 1:100)"  # features
CALLS = {
    'raw = read_dataset("first.csv", target="Group")': ('read.csv("first.csv")', "1"),
    "assess_quality(raw)": ("prcomp(log(x), rank. = 3); apply(qc, 2, sd)", "1"),
    "data = correct_dataset(raw)": (
        f"{SOME} predict(smooth.spline(log(qc[, j])), seq_along(y))",
        "ncol(x) / 100",
    ),
    "prepare_dataset(raw)": ("scale(log2(x))", "1"),
    'subset_dataset(data, features=both("F1", "F2"))': ("table[, 1:2]", "1"),
    "stack_datasets(both(raw, other))": ("rbind(table, table)", "1"),
    "compare_features(data)": (
        f"{SOME} confint(lm(log2(x[, j]) ~ y + splines::ns(seq_along(y), 4)))",
        "ncol(x) / 100",
    ),
    f"fit_pls(data, {RUN})": ('pls::plsr(y ~ x, 8, validation = "CV", segments = 7)', "3 * 200"),
    f"panel = recommend_panel(data, {RUN})": (
        'glmnet::cv.glmnet(log(x), y, family = "binomial", nfolds = 5)',
        "9",
    ),
    "validate_panel(panel, other)": (
        "pROC::ci.auc(pROC::roc(y, x[, 1], quiet = TRUE)); glm(y ~ x[, 1], binomial)",
        "1",
    ),
    "recalibrate(panel, other, seed=1)": ("glm(y ~ x[, 1], binomial)", "11"),
    "plan_study(panel)": None,
    "methods_text(panel)": None,
    'write_report(panel, "report.html")': None,
}
OTHER = 'other = read_dataset("second.csv", target="Group")'
ONE_THREAD = "--seed 1 --jobs 1"
COMMANDS = {
    "assess_quality": "analyze --settings quality.json --no-progress",
    "compare_features": "compare",
    "fit_pls": f"pls {ONE_THREAD}",
    "recommend_panel": f"analyze --workflows recommended {ONE_THREAD}",
}
R_START = """library(metabor); no <- FALSE; both <- list
timed <- function(work, times = 1) cat(system.time(work)[["elapsed"]] * times, "")
for (package in c("glmnet", "pls", "pROC", "splines")) loadNamespace(package)
"""
R_TABLE = """table <- as.data.frame(as.matrix(raw$x)); x <- as.matrix(table)
qc <- as.matrix(raw$controls); y <- as.numeric(raw$y == "case")
"""


def write_cohorts(samples: int, features: int) -> None:
    """Two runs with QCs and drift. Five features are raised in the cases."""
    for seed, name in enumerate(("first", "second")):
        run = simulate_run(
            samples=samples, features=features, batches=1, signals=5, effect=0.7, seed=seed
        )
        rows = (
            run.x.assign(Group=run.y, Order=run.order),
            run.controls.assign(Group="QC", Order=run.control_order),
        )
        table = pd.concat(rows).add_prefix(name, axis=0)
        table.to_csv(f"{name}.csv", index_label="sample", float_format="%.6g")
    pd.Series({"function": "assess_quality"}).to_json("quality.json")


def in_python() -> list[float]:
    names = {name: getattr(mr, name) for name in dir(mr)}
    names |= {"no": False, "both": lambda *items: items}
    exec(OTHER, names)
    return [seconds(partial(exec, call, names)) for call in CALLS]


def in_r(warm_up: str) -> tuple[list[float], list[float]]:
    """Ours, then the peers'."""
    ours = [OTHER, *(f"timed({{{call}}})" for call in CALLS)]
    peers = [f"timed({{{peer[0]}}}, {peer[1]})" for peer in CALLS.values() if peer]
    lines = [R_START, f'home <- setwd("{warm_up}")', *ours, "setwd(home)", *ours, R_TABLE, *peers]
    printed = subprocess.check_output(["R", "-s"], input="\n".join(lines), text=True)
    times = list(map(float, printed.split()[len(CALLS) :]))
    return times[: len(CALLS)], times[len(CALLS) :]


def on_the_command_line(name: str) -> float:
    """With start-up, reading, and the whole export."""
    line = f"-m metabo_r {COMMANDS[name]} first.csv --target Group --out {name}"
    command = [sys.executable, *line.split()]
    return seconds(partial(subprocess.run, command, check=True, capture_output=True))


def fronts() -> None:
    names, columns = [re.findall(r"(\w+)\(", call)[0] for call in CALLS], []
    with tempfile.TemporaryDirectory() as warm_up:
        with chdir(warm_up):
            write_cohorts(48, 20)
            in_python()
        for shape in SHAPES.values():
            with tempfile.TemporaryDirectory() as folder, chdir(folder):
                write_cohorts(*shape)
                python, (r, peers) = in_python(), in_r(warm_up)
                cells = []
                for name, peer, *ours in zip(names, CALLS.values(), python, r, strict=True):
                    ours += [on_the_command_line(name)] if name in COMMANDS else []
                    cells.append(" / ".join(map(_short, ours)))
                    cells[-1] += f" ({_short(peers.pop(0))})" if peer else ""
                columns.append(cells)
    titles = ("{}, {:,} by {:,}".format(name, *shape) for name, shape in SHAPES.items())
    row("seconds in Python / R / the command line (the peer)", *titles, header=True)
    for name, *cells in zip(names, *columns, strict=True):
        row(f"`{name}`", *cells)


def _short(time: float) -> str:
    return f"{time:,.0f}" if time >= 10 else f"{time:.1f}" if time >= 1 else f"{time:.2f}"
