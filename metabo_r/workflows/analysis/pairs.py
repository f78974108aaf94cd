"""The benchmark of a study with more than two classes, pair by pair."""

from itertools import combinations

import numpy as np
import pandas as pd

from metabo_r.core.discoveries import q_values
from metabo_r.core.errors import InputError, counted
from metabo_r.core.results import FALSE_DISCOVERY_RATE, table
from metabo_r.core.runtime import Run
from metabo_r.data.dataset import Dataset
from metabo_r.io.conversion import as_dataset
from metabo_r.prepare.study import Study
from metabo_r.stats.review import open_reviewed
from metabo_r.workflows.benchmark.result import BenchmarkResult
from metabo_r.workflows.benchmark.splits import outer_splits

_MOST_TASKS = 6


def class_pairs(study: Study) -> list[tuple[int, int]]:
    return list(combinations(range(len(study.data.classes)), 2))


def pair_datasets(study: Study, splits: int, run: Run) -> tuple[dict[str, Dataset], list[str]]:
    """The pairs to benchmark, by name, and notes on the others.

    They are picked without a look at the measurements, which would flatter their scores.
    """
    classes, pairs, notes = study.data.classes, class_pairs(study), []
    if len(pairs) > _MOST_TASKS:
        others = 1 + np.argsort(-study.design.subjects_per_class[1:], kind="stable")[:_MOST_TASKS]
        notes.append(
            f"To bound the time, {len(others)} of the {len(pairs):,} pairs of classes were "
            f"benchmarked: the first class, {classes[0]!r}, against the largest others. Put "
            "another class first with classes=, or pick any two for benchmark_models."
        )
        pairs = [(0, other) for other in sorted(others)]
    found = {}
    for control, case in ((classes[first], classes[second]) for first, second in pairs):
        name = f"{case} against {control}"
        try:
            pair = as_dataset(study.data, classes=[control, case])
            opened = open_reviewed(
                pair, protocol=study.protocol.name, preparation=study.preparation
            )
            outer_splits(opened, splits, run)
        except InputError as error:
            notes.append(f"{name} was not benchmarked. {error}")
        else:
            found[name] = pair
    return found, notes


def pair_table(tasks: dict[str, BenchmarkResult]) -> pd.DataFrame:
    p_values = [task.p_value for task in tasks.values() if task.p_value is not None]
    adjusted = q_values(p_values) if p_values else [None] * len(tasks)
    rows = []
    for (name, task), q_value in zip(tasks.items(), adjusted, strict=True):
        verdict = task.verdict if q_value is None or q_value <= FALSE_DISCOVERY_RATE else "none"
        feature = None if verdict == "none" else task.features["feature"].iloc[0]
        scores = task.univariate_score, task.multivariate_score
        rows.append((name, *task.classes, verdict, task.p_value, q_value, *scores, feature))
    return table(
        rows,
        task=str,
        control=str,
        positive=str,
        verdict=str,
        p_value=float,
        q_value=float,
        univariate_score=float,
        multivariate_score=float,
        feature=str,
    )


def task_steps(tasks: dict[str, BenchmarkResult]) -> list[str]:
    """The pair with the most folds speaks for all."""
    if not tasks:
        return []
    first = max(tasks.values(), key=lambda task: task.settings["splits"])
    adjusted = ", with Benjamini-Hochberg adjustment across them" * (first.p_value is not None)
    fewer = {task.settings["splits"] for task in tasks.values()} != {first.settings["splits"]}
    return [
        f"Single features and models were compared for each of {counted(len(tasks), 'pair')} of "
        f"classes{adjusted}{', with fewer folds where a class is small' * fewer}.",
        *first.own_steps(),
    ]
