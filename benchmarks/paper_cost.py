"""An estimate of the core-hours for all 835 tasks of the benchmark paper.

    python benchmarks/paper_cost.py --out DIR

DIR is the folder of a run of published_tasks.py. A power law in samples and features is fitted to
its tasks' CPU times, and summed over the sizes in the paper's table.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from studies import real_data

import metabo_r as mr

SIZES = ["n_samples", "n_features"]
RESAMPLES = 2000


def log_sizes(tasks: pd.DataFrame) -> np.ndarray:
    return np.column_stack([np.ones(len(tasks)), np.log(tasks[SIZES].to_numpy(dtype=float))])


def estimate(timed: pd.DataFrame, wanted: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The hours of each wanted task, and the powers of samples and features."""
    x, y = log_sizes(timed), np.log(timed["cpu_seconds"].to_numpy())
    fitted = np.linalg.lstsq(x, y)[0]
    mean_over_median = np.exp(y - x @ fitted).mean()  # a fit to logs gives the median
    return mean_over_median * np.exp(log_sizes(wanted) @ fitted) / 3600, fitted[1:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    out, folder = parser.parse_args().out, real_data()
    wanted = mr.read_paper_table(folder / "reference/published_835.csv").tasks
    print(
        "| protocol | measured core-hours | powers of samples and features "
        "| estimated core-hours for 835 tasks (90% bootstrap range) "
        "| share from tasks larger than any measured |"
    )
    print("| --- " * 5 + "|")
    for protocol in ("published", "nested"):
        result = mr.load_result(out / f"{protocol}.zip")
        timed, rng = result.tasks.merge(result.timings, on="task"), np.random.default_rng(1)
        hours, powers = estimate(timed, wanted)
        draws = (timed.sample(frac=1, replace=True, random_state=rng) for _ in range(RESAMPLES))
        low, high = np.quantile([estimate(draw, wanted)[0].sum() for draw in draws], [0.05, 0.95])
        beyond = (wanted[SIZES] > timed[SIZES].max()).any(axis=1)
        print(
            f"| {protocol} | {timed['cpu_seconds'].sum() / 3600:.2f} for {len(timed)} tasks "
            f"| {powers[0]:.2f}, {powers[1]:.2f} | {hours.sum():.3g} ({low:.3g} to {high:.3g}) "
            f"| {hours[beyond].sum() / hours.sum():.0%} |"
        )


if __name__ == "__main__":
    main()
