"""Choose panels on one lung cohort and validate them on the other. Prints a Markdown table.

METABO_R_TEST_DATA=<folder of real studies> python benchmarks/panel_lung.py
"""

import os
from pathlib import Path

from metabo_r import as_dataset, read_dataset, select_panel, validate_panel
from metabo_r.results import with_interval

SHOWN = ["balanced_accuracy", "auc", "recall", "specificity"]


def row(name, result):
    metrics = result.metrics.set_index("metric").loc[SHOWN].to_numpy()
    cells = [with_interval(value, (low, high)) for value, low, high in metrics]
    return f"| {name} | {' | '.join(cells)} |"


folder = Path(os.environ["METABO_R_TEST_DATA"]) / "tables" / "metaboanalyst"
first, second = (read_dataset(folder / f"lung_cohort{number}.csv") for number in (1, 2))
shared = first.x.columns.intersection(second.x.columns)
result = select_panel(as_dataset(first.x[shared], first.y), seed=1, progress=False)
validation = validate_panel(result, second)
print(f"{len(shared)} shared features", result, validation, sep="\n\n", end="\n\n")
print(f"| samples | {' | '.join(SHOWN)} |\n|{' --- |' * (len(SHOWN) + 1)}")
print(row("cohort 1, nested", result), row("cohort 2, frozen panel", validation), sep="\n")
