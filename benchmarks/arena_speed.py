"""The processor time and memory that the model and the recommended panel take."""

import os
import subprocess
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial

import numpy as np
from arena_tasks import NUMERIC, folds
from markdown import chosen_sections, duration, row
from studies import CASES, ONE_CORE, cpu_seconds, real
from threadpoolctl import threadpool_limits

from metabo_r import recommend_panel
from metabo_r.models.blend.model import fit_blend
from metabo_r.models.blend.panels import fit_panels
from metabo_r.prepare.study import open_study

REPEATS, OUTER_FOLDS = 5, 6

#: Each inner fold drops its weakest quarter of the features until two are left.
DOUBLE_CROSS_VALIDATION = """
given <- commandArgs(TRUE)
counts <- as.integer(given[-1])
table <- matrix(readBin(given[1], "double", file.size(given[1]) / 8), nrow = counts[1])
y <- table[, 1]
person <- table[, 2] + 1
x <- table[, -(1:2)]
loadNamespace("pls") |> invisible()
set.seed(1)
seconds <- system.time(for (repetition in seq_len(counts[2])) {
  fold <- sample(rep_len(seq_len(counts[3]), max(person)))[person]
  for (outer in seq_len(counts[3])) {
    kept <- seq_len(ncol(x))
    while (length(kept) >= 2) {
      ranks <- 0
      for (inner in setdiff(seq_len(counts[3]), outer)) {
        train <- fold != outer & fold != inner
        fit <- pls::plsr(y[train] ~ x[train, kept], ncomp = min(5, length(kept)))
        errors <- predict(fit, x[fold == inner, kept]) - y[fold == inner]
        ranks <- ranks + rank(-abs(coef(fit, ncomp = which.min(colSums(errors^2)))))
      }
      kept <- kept[order(ranks)[seq_len(floor(0.75 * length(kept)))]]
    }
  }
})
cat(seconds[["user.self"]] + seconds[["sys.self"]])
"""


def one_fit() -> None:
    row("table", "model", "its memory", "panels", "their memory", header=True)
    for name, simulate in CASES.items():
        study = open_study(simulate())
        given = (study.blind_preparation.scaled(study.x), study.design)
        row(name, *_cost(fit_blend, *given, np.random.default_rng(1)), *_cost(fit_panels, *given))


def rye() -> None:
    """The nested panel search, against backward elimination in R's pls on as many outer folds."""
    fold = next(folds(NUMERIC[-1]))
    values, design = fold.training.prepare().scaled(fold.everyone), fold.whole_design
    fit_panels(values, design)  # loads the kernels
    rng, start = np.random.default_rng(1), time.process_time()
    for _ in range(REPEATS):
        outer = rng.permutation(design.subject.max() + 1)[design.subject] % OUTER_FOLDS
        for train in (np.flatnonzero(outer != number) for number in range(OUTER_FOLDS)):
            fit_panels(values[train], design.take(train))
    ours = time.process_time() - start
    with tempfile.NamedTemporaryFile() as file:
        np.column_stack([design.y, design.subject, values]).T.tofile(file.name)
        counts = map(str, (len(values), REPEATS, OUTER_FOLDS))
        command = ["Rscript", "-e", DOUBLE_CROSS_VALIDATION, file.name, *counts]
        theirs = float(subprocess.check_output(command))
    row("rye intake", "metabo_r", "pls", "times as fast", header=True)
    data = real("tables/rye/urine.csv", target="rye", subject="person")
    search = partial(recommend_panel, data, **ONE_CORE)
    search()
    for name, own in {
        "`recommend_panel`, with 19 shuffles": cpu_seconds(partial(search, permutations=19)),
        "the same, with its whole test for a signal": cpu_seconds(search),
        f"its search in {REPEATS * OUTER_FOLDS} outer folds": ours,
    }.items():
        row(name, duration(own), duration(theirs), f"{theirs / own:.1f}")


def _cost(fit: Callable, *given: object) -> tuple[str, str]:
    """The first fit, which may have to load kernels, gives the memory and the second the time."""
    tracemalloc.start()
    fit(*given)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    start = time.process_time()
    fit(*given)
    return duration(time.process_time() - start), f"{peak / 2**20:,.0f} MB"


if __name__ == "__main__":
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for R
    with threadpool_limits(1):
        for section in chosen_sections(__doc__, one_fit, rye):
            section()
