"""The benchmark and the forest on noise and on planted signals, under the default protocol.

To keep the run short, they take the models, trials and counts below.
"""

import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd
from markdown import mean, row, share
from sklearn.tree import DecisionTreeClassifier
from statsmodels.stats.multitest import fdrcorrection
from studies import QUIET, RUNS, real, real_data, repeat

import metabo_r as mr

SHORT = {"models": ["plsda", "tree"], "trials": 3, "permutations": 99}
FOREST = {"trees": 200, "permutations": 99}
PANEL = {"repeats": 30}
IN_RANGER = """
table <- read.csv(commandArgs(TRUE))
forest <- ranger::ranger(x = table[-1], y = factor(table[[1]]), num.trees = 1000, seed = 1,
  importance = "impurity_corrected", num.threads = 1)
cat(suppressWarnings(ranger::importance_pvalues(forest, method = "janitza"))[, "pvalue"])
"""

Maker = Callable[[int], mr.Dataset]


def simulated(seed: int, **design: object) -> mr.Dataset:
    return mr.simulate_dataset(seed=seed, **design)


@cache
def real_study(name: str) -> mr.Dataset:
    if name == "cachexia":
        return real("tables/metaboanalyst/human_cachexia.csv", target="Muscle loss")
    return real(
        "tables/MTBLS79/peaks.txt",
        samples=real_data() / "tables/MTBLS79/samples.txt",
        target="class",
        subject_pattern=r"_([CS]\d+)",
        batch="batch",
    )


def shuffled(seed: int, name: str) -> mr.Dataset:
    """A real study with its labels dealt to its subjects at random."""
    data = real_study(name)
    subject = data.samples["sample"] if data.subject is None else data.subject
    labels = data.y.groupby(subject).first()
    dealt = pd.Series(np.random.default_rng(seed).permutation(labels), labels.index)
    return replace(data, y=subject.map(dealt))


NULL_CASES: dict[str, Maker] = {
    "20 against 20 by 135": partial(simulated, signals=0, subjects=20, features=135),
    "90 against 10": partial(simulated, signals=0, subjects=[90, 10], features=100),
    "10 against 10, 3 injections each": partial(
        simulated, signals=0, subjects=10, features=100, replicates=3
    ),
    "batch 80% aligned with class": partial(
        simulated, signals=0, subjects=25, features=100, batches=2, confounding=0.6, batch_effect=2
    ),
    "cachexia, shuffled": partial(shuffled, name="cachexia"),
    "MTBLS79, shuffled by animal": partial(shuffled, name="MTBLS79"),
}


def null_run(seed: int, make: Maker) -> tuple:
    data = make(seed)
    benchmark = mr.benchmark_models(data, **SHORT, **QUIET, seed=seed)
    forest = mr.forest_significance(data, **FOREST, **QUIET, seed=seed)
    panel = mr.select_panel(data, **PANEL, **QUIET, seed=seed)
    return (
        benchmark.verdict != "none",
        forest.p_value <= 0.05,
        forest.features["significant"].any(),
        len(panel.panel) > 0,
        benchmark.univariate_score,
        benchmark.multivariate_score,
        forest.margin,
    )


def null() -> None:
    claims = ("a verdict", "forest p ≤ 0.05", "any significant feature", "any panel")
    row("noise", *claims, "single feature", "best model", "margin", header=True)
    for number, (name, make) in enumerate(NULL_CASES.items()):
        found = repeat(partial(null_run, make=make), first=number * RUNS)
        row(name, *map(share, found[:4]), *map(mean, found[4:]))


def discovery_run(seed: int) -> tuple:
    data = simulated(seed, subjects=25, features=500, signals=10, effect=1.2, missing=0)
    truth = data.features["signal"].to_numpy()
    ours = mr.forest_significance(data, trees=1000, permutations=99, **QUIET, seed=seed).features
    with tempfile.TemporaryDirectory() as folder:
        pd.concat([data.y, data.x], axis=1).to_csv(path := f"{folder}/table.csv", index=False)
        printed = subprocess.check_output(["Rscript", "-e", IN_RANGER, path], text=True)
    calls = (
        ours.set_index("feature")["significant"][data.x.columns].to_numpy(),
        fdrcorrection(np.array(printed.split(), dtype=float))[0],
    )
    return tuple(
        rate
        for called in calls
        for rate in ((called & ~truth).sum() / max(called.sum(), 1), called[truth].mean())
    )


def discoveries() -> None:
    found = repeat(discovery_run)
    row("10 metabolites shifted 1.2 SD, 500 ions", "false discovery rate", "power", header=True)
    row("`significant`", *map(mean, found[:2]))
    row("ranger's importance p-values (Janitza), adjusted", *map(mean, found[2:]))


def truth_run(seed: int, subjects: int, **design: object) -> tuple:
    everyone = simulated(seed, subjects=subjects + 5000, features=60, **design)
    studied = (everyone.y.groupby(everyone.y).cumcount() < subjects).to_numpy()
    data, fresh = everyone.take(studied), everyone.take(~studied)
    benchmark = mr.benchmark_models(data, **SHORT | {"permutations": 19}, **QUIET, seed=seed)
    stump = DecisionTreeClassifier(max_depth=1, random_state=0).fit(data.x.fillna(0), data.y)
    chances = benchmark.predictor.probabilities(
        fresh.x[list(benchmark.predictor.features)].to_numpy()
    )
    calls = {
        "multivariate": np.array(data.classes)[chances.argmax(axis=1)],
        "univariate": stump.predict(fresh.x.fillna(0)),
    }
    outcomes = []
    for kind, called in calls.items():
        true_score = np.mean(called == fresh.y.to_numpy())
        low, high = getattr(benchmark, f"{kind}_interval")
        error = getattr(benchmark, f"{kind}_score") - true_score
        outcomes += [true_score, error, low <= true_score <= high]
    return tuple(outcomes)


def truth() -> None:
    row("60 features", "score of", "on 10,000 fresh samples", "bias", "coverage", header=True)
    for subjects, signals, effect in ((20, 0, 0), (30, 5, 1.0), (75, 10, 0.6)):
        found = repeat(partial(truth_run, subjects=subjects, signals=signals, effect=effect))
        shift = f"{signals} shifted {effect} SD" if signals else "noise"
        for kind, (score, error, covered) in (("model", found[:3]), ("feature", found[3:])):
            name = f"{subjects} against {subjects}, {shift}"
            row(name, f"the best {kind}", f"{score.mean():.3f}", mean(error), share(covered))


def power_run(seed: int, **design: object) -> tuple:
    data = simulated(seed, ions=1, missing=0, **design)
    verdict = mr.benchmark_models(data, **SHORT, **QUIET, seed=seed).verdict
    return verdict != "none", verdict == "multivariate"


def power() -> None:
    row("signal", "found", "called `multivariate`", header=True)
    for subjects, features, signals, effect in (
        (30, 200, 1, 2.5),
        (15, 200, 1, 2.5),
        (75, 100, 20, 0.6),
    ):
        design = {"subjects": subjects, "features": features, "signals": signals, "effect": effect}
        name = f"{signals} of {features} shifted {effect} SD, {subjects} against {subjects}"
        row(name, *map(share, repeat(partial(power_run, **design))))
