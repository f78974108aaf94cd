"""CPU time of reading a wide and a long table in each layout: python benchmarks/reading.py"""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from metabo_r import as_dataset, read_dataset

SIZES = ((80, 42_572), (1_005, 2_944))


def study(samples: int, features: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    values = np.exp(rng.normal(11, 1.5, features) + rng.normal(0, 0.4, (samples, features)))
    values[rng.random(values.shape) < 0.05] = np.nan
    frame = pd.DataFrame(values.round(1)).add_prefix("M").rename("S{}".format)
    frame.insert(0, "Group", np.resize(["control", "case"], samples))
    return frame


def main() -> None:
    print("| samples by features | samples in | CPU, s | µs a value |\n| --- | --- | --- | --- |")
    for samples, features in SIZES:
        frame = study(samples, features)
        with tempfile.TemporaryDirectory() as folder:
            for layout, table in (("rows", frame), ("columns", frame.T), ("memory", frame)):
                path = Path(folder, "table.csv")
                if layout != "memory":
                    table.to_csv(path, index_label="Sample")
                start = time.process_time()
                data = (
                    as_dataset(frame, "Group")
                    if layout == "memory"
                    else read_dataset(path, target="Group")
                )
                spent = time.process_time() - start
                assert data.x.shape == (samples, features)
                size = f"{samples:,} by {features:,}"
                print(f"| {size} | {layout} | {spent:.1f} | {1e6 * spent / data.x.size:.2f} |")


if __name__ == "__main__":
    main()
