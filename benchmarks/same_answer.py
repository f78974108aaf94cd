"""The defaults stop early. Do they answer as the whole run does, as often as another seed of it?"""

from functools import partial

import arena_tasks
import numpy as np
import pandas as pd
from confounding import small_task
from markdown import mean, row
from studies import QUIET, real, repeat

import metabo_r as mr

TASKS = [*arena_tasks.DEVELOPMENT, *arena_tasks.CONFIRMATION]


def narrow_task(number: int, most: int) -> mr.Dataset:
    """A real task of under 100 samples, with ``most`` of its features at most."""
    data = small_task(TASKS[number], 0)
    return data.take(features=np.random.default_rng(0).permutation(data.x.shape[1]) < most)


def forest_run(number: int) -> tuple:
    return forest_agreement(narrow_task(3 * number, 500))


def forest_agreement(data: mr.Dataset, **options: int) -> tuple:
    test = partial(mr.forest_significance, data, **options, **QUIET)
    whole = test(permutations=2000, seed=1)
    others = test(seed=2), test(permutations=2000, seed=2)

    def named(result) -> set[str]:
        return set(result.features["feature"][result.features["significant"]])

    def agreement(other) -> tuple[bool, float]:
        either = named(whole) | named(other)
        shared = len(named(whole) & named(other)) / len(either) if either else 1
        return (whole.p_value <= 0.05) == (other.p_value <= 0.05), shared

    return tuple(value for other in others for value in (len(other.null), *agreement(other)))


def settled_forests() -> None:
    found = repeat(forest_run, len(TASKS) // 3)
    titles = ("shuffles", "same side of 5%", "overlap of the significant features")
    row(
        f"{found.shape[1]} real tasks, against 2,000 shuffles with another seed",
        *titles,
        header=True,
    )
    for name, (shuffles, side, overlap) in (("the default", found[:3]), ("2,000", found[3:])):
        row(name, f"{shuffles.mean():,.0f}", f"{side.mean():.0%}", mean(overlap))


def search_run(number: int) -> tuple:
    return search_agreement(narrow_task(3 * number, 1000))


def search_agreement(data: mr.Dataset) -> tuple:
    benchmark = partial(mr.benchmark_models, data, seed=1, **QUIET)
    ours, whole = benchmark(), benchmark(trials=50)
    scores = pd.concat([own.models.set_index("model")["score"] for own in (ours, whole)], axis=1)
    areas = [own.metrics.set_index("metric").loc["auc", "value"] for own in (ours, whole)]
    return (
        ours.models["trials"].mean(),
        ours.verdict == whole.verdict,
        np.subtract(*areas),
        np.subtract(*scores.mean()),
    )


def shorter_searches() -> None:
    trials, verdict, area, score = found = repeat(search_run, len(TASKS) // 3)
    titles = ("trials", "same verdict", "best model's AUC", "mean score of the twelve")
    row(f"{found.shape[1]} real tasks", *titles, header=True)
    row(
        "default less 50 trials",
        f"{trials.mean():.0f}",
        f"{verdict.mean():.0%}",
        *map(mean, (area, score)),
    )


def large_study() -> None:
    """MTBLS90, whole: large enough for the search to skip folds."""
    data = real("tables/cimcb/MTBLS90.xlsx", target="Sex")
    ours, whole = np.reshape(forest_agreement(data, trees=200), (2, -1))
    titles = ("shuffles", "same side of 5%", "overlap of the significant features")
    row("{:,} by {}, 200 trees".format(*data.x.shape), *titles, header=True)
    for name, (shuffles, side, overlap) in (("the default", ours), ("2,000", whole)):
        row(name, f"{shuffles:,.0f}", bool(side), f"{overlap:.2f}")
    trials, verdict, *differences = search_agreement(data)
    row("", "trials", "same verdict", "best model's AUC", "mean score of the twelve", header=True)
    row("default less 50 trials", f"{trials:.0f}", verdict, *(f"{d:+.3f}" for d in differences))
