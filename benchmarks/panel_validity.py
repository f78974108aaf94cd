"""The three panel workflows on simulated studies, and on two real cohorts."""

from functools import partial

import numpy as np
import pandas as pd
from markdown import mean, row, share
from sklearn.metrics import r2_score
from studies import QUIET, RUNS, real, repeat

from metabo_r import (
    as_dataset,
    minimal_panel,
    predict,
    recommend_panel,
    select_panel,
    simulate_dataset,
    validate_panel,
)
from metabo_r.core.results import with_interval

FRESH = 10_000


def named(x):
    """Features are named by their column numbers."""
    return pd.DataFrame(x, columns=[str(j) for j in range(x.shape[1])])


def with_values(x, y):
    return as_dataset(named(x), np.array(["control", "case"])[y])


def shifted(rng, size, features, shifts):
    """Standard normal features, of which the first are shifted in the second class."""
    y = np.repeat([0, 1], size)
    x = rng.normal(size=(len(y), features))
    x[:, : len(shifts)] += np.outer(y, shifts)
    return x, y


def contrast(rng, size, features, shift, noise):
    """Feature 0 is the sum of 1 and 2 but for a shift, so that the class shows in all three."""
    x, y = shifted(rng, size, features, [])
    x[:, 0] = x[:, 1] + x[:, 2] + shift * y + noise * x[:, 0]
    return x, y


def honesty(result, x, y):
    """The score minus that on fresh samples in equal classes, and does the interval cover it?"""
    truth = result.chance
    if result.panel:
        called = predict(result, named(x), extrapolate=True)["prediction"]
        truth = r2_score(y, called) if result.outcome else np.mean((called == result.positive) == y)
    return result.score - truth, result.score_interval[0] <= truth <= result.score_interval[1]


def recovery_run(seed):
    rng = np.random.default_rng(seed)
    shifts = np.array([1.0, 1.15, 1.3, 1.45, 1.6]) * rng.choice([-1, 1], 5)
    result = select_panel(with_values(*shifted(rng, 30, 50, shifts)), seed=seed, **QUIET)
    hits = sum(int(name) < 5 for name in result.panel)
    fresh = shifted(rng, FRESH // 2, 50, shifts)
    return hits / max(len(result.panel), 1), hits / 5, *honesty(result, *fresh)


def recovery():
    *figures, covered = repeat(recovery_run)
    row("runs", "precision", "recall", "score minus truth", "interval covers", header=True)
    row(RUNS, *map(mean, figures), share(covered))


def selection_run(seed, study, options):
    result = select_panel(simulate_dataset(**study, seed=seed), seed=seed, **options, **QUIET)
    return result.score, bool(result.panel)


def panel_noise():
    noise, single = {"features": 100, "signals": 0}, {"signals": 1, "effect": 2.5, "ions": 1}
    many = {"signals": 20, "effect": 0.6, "subjects": 75, "features": 100, "ions": 1}
    cases = {
        "noise, 50 against 50 by 6,000": noise | {"subjects": 50, "features": 6000, "ions": 1},
        "noise, 20 pairs": noise | {"subjects": 20, "paired": True},
        "noise, three classes of 20": noise | {"subjects": 20, "classes": 3},
        "one shift of 2.5 SD among 200, 30 against 30": single,
        "the same, 15 against 15": single | {"subjects": 15},
        "twenty of 0.6 SD among 100, 75 against 75": many,
    }
    options = {"repeats": 30, "rounds": 1, "permutations": 99}
    row("study", "runs", "mean score", "gives a panel", header=True)
    for name, study in cases.items():
        runs = RUNS // 4 if study["signals"] else RUNS
        scores, panels = repeat(partial(selection_run, study=study, options=options), runs)
        row(name, runs, mean(scores), share(panels))


def recommended_run(seed, make):
    rng = np.random.default_rng(seed)
    x, y = make(rng, 30)
    data = with_values(x, y) if y.dtype.kind == "i" else as_dataset(named(x), y)
    result = recommend_panel(data, permutations=99, seed=seed, **QUIET)
    if not result.panel:
        return False, np.nan, np.nan, np.nan
    return True, result.size, *honesty(result, *make(rng, FRESH // 10))


def numbers(rng, size, features, slopes, skewed=False):
    x = rng.normal(size=(2 * size, features))
    y = x[:, : len(slopes)] @ slopes + rng.normal(size=len(x))
    return x, np.exp(y) if skewed else y


def recommended():
    """Sixty samples by 100 features. The last three columns are of the runs that gave a panel."""
    cases = {
        "noise": (shifted, [], RUNS),
        "a skewed number, noise": (partial(numbers, skewed=True), [], RUNS),
        "one shift of 2.5 SD": (shifted, [2.5], RUNS // 2),
        "three shifts of 1.5 SD": (shifted, [1.5] * 3, RUNS // 2),
        "twenty shifts of 0.8 SD": (shifted, [0.8] * 20, RUNS // 2),
        "a number with three causes": (numbers, [1.0] * 3, RUNS // 2),
        "a skewed number with three causes": (partial(numbers, skewed=True), [0.7] * 3, RUNS // 2),
    }
    row("study", "runs", "gives a panel", "median size", "score minus truth", "covers", header=True)
    for name, (kind, effects, runs) in cases.items():
        make = partial(
            lambda *sizes, kind, effects: kind(*sizes, 100, effects), kind=kind, effects=effects
        )
        given, *figures = repeat(partial(recommended_run, make=make), runs)
        size, error, covered = (own[given == 1] for own in figures)
        found = (f"{np.median(size):g}", mean(error), share(covered)) if effects else ("",) * 3
        row(name, runs, share(given), *found)


def minimal_run(seed, make, shape, planted):
    options = {"models": ["elastic_net", "tree"], "trials": 8, "permutations": 99, "max_size": 8}
    rng = np.random.default_rng(seed)
    result = minimal_panel(with_values(*make(rng, 50, 100, *shape)), seed=seed, **options, **QUIET)
    return (
        result.size in ((3, 4) if planted == 3 else (planted,)),
        {str(j) for j in range(planted)} <= set(result.panel),
        *honesty(result, *make(rng, FRESH // 2, 100, *shape)),
    )


def minimal():
    cases = {
        "one shift of 2.5 SD": (shifted, ([2.5],), 1),
        "three shifts of 1.5 SD": (shifted, ([1.5] * 3,), 3),
        "a contrast of three, 0.4 SD alone": (contrast, (0.6, 0.2), 3),
        "noise": (shifted, ([],), 0),
    }
    figures = ("right size", "holds the planted", "score minus truth", "covers")
    row("study", "runs", *figures, header=True)
    for name, (make, shape, planted) in cases.items():
        one_run = partial(minimal_run, make=make, shape=shape, planted=planted)
        right, holds, error, covered = repeat(one_run, RUNS // 4 if planted else RUNS)
        held = share(holds) if planted else ""
        row(name, len(right), share(right), held, mean(error), share(covered))


def lung():
    """Choose a panel on one lung cohort, and validate it on the other."""
    first, second = (real(f"tables/metaboanalyst/lung_cohort{number}.csv") for number in (1, 2))
    shared = first.x.columns.intersection(second.x.columns)
    result = select_panel(as_dataset(first.x[shared], first.y), seed=1, progress=False)
    print(f"\n{len(shared)} shared features give {', '.join(result.panel)}.")
    shown = ["balanced_accuracy", "auc", "recall", "specificity"]
    row("samples", *shown, header=True)
    scored = {"cohort 1, nested": result, "cohort 2, frozen panel": validate_panel(result, second)}
    for name, found in scored.items():
        metrics = found.metrics.set_index("metric").loc[shown].to_numpy()
        row(name, *(with_interval(value, (low, high)) for value, low, high in metrics))
