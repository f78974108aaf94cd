"""Time and memory of `read_dataset` as tables grow, on Linux."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from markdown import row

SIZES = [(200, 2_000), (200, 20_000), (2_000, 20_000)]

# A fresh process for each file, so that peak memory is that of one reading.
MEASURE = """
import json, sys, time
from metabo_r import read_dataset
def peak():
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) * 1024
before, start = peak(), time.process_time()
shape = read_dataset(sys.argv[1], target="class").x.shape
print(json.dumps([shape, time.process_time() - start, peak() - before]))
"""


def write(path, samples, features, in_columns):
    rng = np.random.default_rng(0)
    values = rng.lognormal(10, 2, (samples, features)).round(2)
    values[rng.random(values.shape) < 0.05] = np.nan
    ids = [f"S{number}" for number in range(samples)]
    labels = np.resize(["control", "case"], samples)
    table = pd.DataFrame(values, ids, [f"M{number}" for number in range(features)])
    if in_columns:
        path.write_text(f"sample,{','.join(ids)}\nclass,{','.join(labels)}\n")
        table.T.to_csv(path, mode="a", header=False)
    else:
        table.insert(0, "class", labels)
        table.to_csv(path, index_label="sample")


def reading():
    titles = ("samples in", "file, MB", "CPU, s", "µs a value", "bytes a value")
    row("samples by features", *titles, header=True)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for layout in ("rows", "columns"):
            for samples, features in SIZES:
                write(path, samples, features, layout == "columns")
                output = subprocess.check_output([sys.executable, "-c", MEASURE, path])
                shape, seconds, memory = json.loads(output)
                assert shape == [samples, features]
                cells = samples * features
                size = f"{path.stat().st_size / 1e6:.0f}"
                costs = f"{seconds:.1f}", f"{seconds / cells * 1e6:.2f}", f"{memory / cells:.0f}"
                row(f"{samples:,} by {features:,}", layout, size, *costs)
