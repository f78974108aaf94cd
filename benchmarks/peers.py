"""The tools that metabo_r is timed against, besides its own ``engine="reference"``."""

import subprocess
import tempfile

import numpy as np

from metabo_r.models.catalogue import resolve_models

#: The models that scikit-learn or XGBoost has: all but the three of the SCM family.
IN_LIBRARIES = [m.name for m in resolve_models(None, engine="reference") if m.counterpart]

IN_RANGER = """
given <- commandArgs(TRUE)
counts <- as.integer(given[-1])
table <- matrix(readBin(given[1], "double", file.size(given[1]) / 8), nrow = counts[1])
x <- table[, -1]
colnames(x) <- paste0("f", seq_len(ncol(x)))
loadNamespace("ranger") |> invisible()
seconds <- system.time(for (forest in seq_len(counts[2])) {
  y <- if (counts[4]) sample(table[, 1]) else table[, 1]
  ranger::ranger(
    x = x, y = if (counts[5]) y else factor(y), num.trees = counts[3],
    importance = if (counts[4]) "permutation" else "none",
    num.threads = 1, write.forest = FALSE, verbose = FALSE
  )
})
cat(sum(seconds[c("user.self", "sys.self")]) / counts[2])
"""


def ranger_seconds(x: np.ndarray, y: np.ndarray, forests: int, trees: int, test: bool) -> float:
    """CPU seconds per forest: for a ``test``, on shuffled labels and with permutation importance.

    A ``y`` of floats is a regression.
    """
    with tempfile.NamedTemporaryFile() as file:
        np.column_stack([y, x]).T.astype(float).tofile(file.name)
        counts = map(str, (len(x), forests, trees, int(test), int(y.dtype.kind == "f")))
        return float(subprocess.check_output(["Rscript", "-e", IN_RANGER, file.name, *counts]))
