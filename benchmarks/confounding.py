"""Error rates and power where the design goes with class, and how often the verdict decides."""

from dataclasses import replace
from functools import cache, partial
from types import SimpleNamespace

import arena_tasks
import confounded
import numpy as np
import pandas as pd
from error_rates import Maker, simulated
from markdown import mean, row, share
from studies import QUIET, RUNS, real, real_data, repeat

import metabo_r as mr
from metabo_r.core.runtime import Run
from metabo_r.stats.review import open_reviewed
from metabo_r.stats.signal_test import signal_test

VERDICTS = ("multivariate", "univariate", "equivalent", "inconclusive", "none")
SHORT = {"models": "plsda", "trials": 1, "splits": 4, "permutations": 99, **QUIET}


@cache
def sacurine() -> mr.Dataset:
    samples = real_data() / "tables/w4m/sampleMetadata.tsv"
    return real("tables/w4m/dataMatrix.tsv", samples=samples, target="gender", covariates="age")


def by_age(seed: int) -> mr.Dataset:
    """Sacurine, with labels drawn to depend on age alone."""
    data, rng = sacurine(), np.random.default_rng(seed)
    age = data.covariates["age"]
    odds = 1.5 * (age - age.mean()) / age.std() + rng.logistic(size=len(age))
    return replace(data, y=pd.Series(np.array(data.classes)[(odds > 0).astype(int)], age.index))


def with_both_balances(**options: object) -> dict[str, Maker]:
    return {
        name + ", 1 to 3" * unequal: partial(make, unequal=unequal, **options)
        for unequal in (False, True)
        for name, make in confounded.CONFOUNDED.items()
    }


def null_run(seed: int, make: Maker) -> tuple:
    study, options = open_reviewed(make(seed)), {"permutations": 39, "seed": seed, **QUIET}
    found = SimpleNamespace(
        benchmark=mr.benchmark_models(study, **SHORT | options | {"splits": 2}),
        forest=mr.forest_significance(study, trees=100, **options),
        panel=mr.select_panel(study, repeats=6, splits=2, rounds=1, **options),
        recommended=mr.recommend_panel(study, splits=2, max_size=3, **options),
    )
    return (
        found.benchmark.verdict != "none",
        (found.benchmark.features["q_value"] <= 0.05).any(),
        found.forest.p_value <= 0.05,
        found.forest.features["significant"].any(),
        len(found.panel.panel + found.recommended.panel) > 0,
        found.benchmark.multivariate_score,
        found.benchmark.unadjusted_p_value is not None
        and found.benchmark.unadjusted_p_value <= 0.05,
    )


def confounded_null() -> None:
    cases = with_both_balances() | {
        "sacurine, labels from age": by_age,
        "a `Patient` column": confounded.patients,
        "a `Plate` column": confounded.plates,
    }
    false_findings(cases)


def numeric_null() -> None:
    false_findings(confounded.NUMERIC)


def false_findings(cases: dict[str, Maker]) -> None:
    claims = ("a verdict", "a feature", "forest p", "a forest feature", "a panel")
    row("no signal", *claims, "best model", "unadjusted", header=True)
    for number, (name, make) in enumerate(cases.items()):
        *claimed, score, plain = repeat(partial(null_run, make=make), first=number * RUNS)
        row(name, *(f"{own.mean():.1%}" for own in claimed), mean(score), f"{plain.mean():.0%}")


def power_run(seed: int, make: Maker) -> tuple:
    """The test that every workflow shares. A workflow can only add to what it finds."""
    test = signal_test(open_reviewed(make(seed)), Run(seed, 1, False), 99)
    return test.p_value <= 0.05, {"m0", "m1"} == set(test.ratios.iloc[:1, :2].to_numpy().ravel())


def confounded_power() -> None:
    row("three features shifted 1.5 SD", "found", header=True)
    for name, make in with_both_balances(signal=True).items():
        row(name, share(repeat(partial(power_run, make=make))[0]))
    row("a ratio alone", "found", "named", header=True)
    row("45 against 45 by 300", *map(share, repeat(partial(power_run, make=confounded.ratio))))


#: Subjects a class, features, shifted features and their shift; then the verdicts that are wrong.
DIRECTIONS = [
    (40, 200, 1, 1.2, ["multivariate"]),
    (30, 100, 3, 1.2, ["univariate", "equivalent"]),
    (20, 200, 1, 2.0, ["multivariate"]),
    (20, 100, 10, 1.0, ["univariate", "equivalent"]),
]


def verdict_run(seed: int, wrong: list[str], **design: object) -> tuple:
    data = simulated(seed, ions=1, missing=0, **design)
    verdict = mr.benchmark_models(data, seed=seed, **SHORT | {"splits": 8}).verdict
    return verdict != "none", verdict == "inconclusive", verdict in wrong


def directions() -> None:
    row("signal", "found", "inconclusive", "the wrong direction", header=True)
    for subjects, features, signals, effect, wrong in DIRECTIONS:
        design = {"subjects": subjects, "features": features, "signals": signals, "effect": effect}
        name = f"{signals} of {features} shifted {effect} SD, {subjects} against {subjects}"
        row(name, *map(share, repeat(partial(verdict_run, wrong=wrong, **design))))


def small_task(task: arena_tasks.Task, seed: int) -> mr.Dataset:
    """An arena task, cut to 80 samples by whole subjects if it has 100 or more."""
    x, is_case, subject, _ = arena_tasks.chosen_samples(task)
    sizes = subject.value_counts().sort_index().sample(frac=1, random_state=seed)
    kept = subject.isin(sizes.index[sizes.cumsum() <= (80 if len(x) >= 100 else 99)]).to_numpy()
    return mr.as_dataset(x[kept].to_numpy(), is_case[kept].tolist(), subject=subject[kept].tolist())


def real_run(number: int, tasks: list[arena_tasks.Task]) -> tuple:
    seed, task = divmod(number, len(tasks))
    data = small_task(tasks[task], seed)
    verdict = mr.benchmark_models(data, seed=seed, **SHORT | {"splits": 8}).verdict
    return tuple(verdict == name for name in VERDICTS)


def real_verdicts() -> None:
    tasks = [*arena_tasks.DEVELOPMENT, *arena_tasks.CONFIRMATION]
    row(f"{len(tasks)} real tasks, 2 seeds", *(f"`{name}`" for name in VERDICTS), header=True)
    counts = repeat(partial(real_run, tasks=tasks), 2 * len(tasks)).sum(axis=1)
    row("runs", *counts.astype(int))
