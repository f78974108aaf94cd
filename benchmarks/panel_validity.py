"""Validity of select_panel and minimal_panel on simulated studies. Prints Markdown tables.

python benchmarks/panel_validity.py [recovery] [noise] [designs] [power] [minimal] [--runs N]
"""

import argparse

import numpy as np
import pandas as pd
from statsmodels.stats.proportion import proportion_confint

from metabo_r import as_dataset, minimal_panel, predict, select_panel, simulate_dataset

QUIET = {"jobs": 1, "progress": False}
FRESH = 10_000


def with_values(x, y):
    """A data set of these values, whose features are named by their column numbers."""
    values = pd.DataFrame(x, columns=[str(j) for j in range(x.shape[1])])
    return as_dataset(values, np.array(["control", "case"])[y])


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


def share(outcomes):
    low, high = proportion_confint(np.sum(outcomes), len(outcomes), method="wilson")
    return f"{np.mean(outcomes):.1%} ({low:.1%} to {high:.1%})"


def mean(values):
    return f"{np.mean(values):.3f} ± {1.96 * np.std(values) / np.sqrt(len(values)):.3f}"


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def truth(result, x, y):
    """Balanced accuracy on fresh samples, of which there are as many in each class."""
    fresh = pd.DataFrame(x, columns=[str(j) for j in range(x.shape[1])])
    return np.mean((predict(result, fresh)["prediction"] == result.positive) == y)


def honesty(results, truths):
    """The bias of the scores, and how often their intervals hold the truth."""
    pairs = list(zip(results, truths, strict=True))
    covered = [r.score_interval[0] <= true <= r.score_interval[1] for r, true in pairs]
    return mean([result.score - true for result, true in pairs]), share(covered)


def recovery(runs):
    header("runs", "precision", "recall", "score minus truth", "interval covers")
    results, truths = [], []
    for seed in range(runs or 100):
        rng = np.random.default_rng(seed)
        shifts = np.array([1.0, 1.15, 1.3, 1.45, 1.6]) * rng.choice([-1, 1], 5)
        result = select_panel(with_values(*shifted(rng, 30, 50, shifts)), seed=seed, **QUIET)
        results.append(result)
        truths.append(truth(result, *shifted(rng, FRESH // 2, 50, shifts)) if result.panel else 0.5)
    hits = np.array([sum(int(name) < 5 for name in result.panel) for result in results])
    sizes = np.array([max(len(result.panel), 1) for result in results])
    row(len(results), mean(hits / sizes), mean(hits / 5), *honesty(results, truths))


def simulated(cases, runs, **options):
    header("study", "runs", "mean score", "gives a panel")
    for name, study in cases.items():
        outcomes = []
        for seed in range(runs):
            result = select_panel(
                simulate_dataset(**study, seed=seed), seed=seed, **options, **QUIET
            )
            outcomes.append((result.score, bool(result.panel)))
        scores, panels = zip(*outcomes, strict=True)
        row(name, runs, mean(scores), share(panels))


def noise(runs):
    study = {"subjects": 50, "features": 6000, "signals": 0, "ions": 1, "missing": 0}
    simulated({"noise, 50 against 50 by 6,000": study}, runs or 100)


def designs(runs):
    cases = {
        "90 against 10": {"subjects": [90, 10]},
        "20 subjects by 3 injections": {"subjects": 10, "replicates": 3},
        "batch 80% aligned with class": {"batches": 2, "confounding": 0.6, "batch_effect": 2},
        "20 pairs": {"subjects": 20, "paired": True},
        "three classes of 20": {"subjects": 20, "classes": 3},
    }
    nulls = {name: {"features": 100, "signals": 0} | study for name, study in cases.items()}
    simulated(nulls, runs or 200, repeats=30, rounds=1, permutations=99)


def power(runs):
    cases = {
        "one shift of 2.5 SD among 200, 30 against 30": {"signals": 1, "effect": 2.5},
        "the same, 15 against 15": {"signals": 1, "effect": 2.5, "subjects": 15},
        "twenty of 0.6 SD among 100, 75 against 75": {
            "signals": 20,
            "effect": 0.6,
            "subjects": 75,
            "features": 100,
        },
    }
    cases = {name: study | {"ions": 1} for name, study in cases.items()}
    simulated(cases, runs or 50, repeats=30, rounds=1, permutations=99)


def minimal(runs):
    cases = {
        "one shift of 2.5 SD": (shifted, ([2.5],), 1),
        "three shifts of 1.5 SD": (shifted, ([1.5] * 3,), 3),
        "a contrast of three, 0.4 SD alone": (contrast, (0.6, 0.2), 3),
        "noise": (shifted, ([],), 0),
    }
    header("study", "runs", "right size", "holds the planted", "score minus truth", "covers")
    options = {"models": ["elastic_net", "tree"], "trials": 8, "permutations": 99, "max_size": 8}
    for name, (make, shape, planted) in cases.items():
        results, truths = [], []
        for seed in range(runs or 50):
            rng = np.random.default_rng(seed)
            data = with_values(*make(rng, 50, 100, *shape))
            result = minimal_panel(data, seed=seed, **options, **QUIET)
            results.append(result)
            truths.append(
                truth(result, *make(rng, FRESH // 2, 100, *shape)) if result.size else 0.5
            )
        right = [result.size in ((3, 4) if planted == 3 else (planted,)) for result in results]
        holds = [{str(j) for j in range(planted)} <= set(result.panel) for result in results]
        row(
            name,
            len(results),
            share(right),
            share(holds) if planted else "",
            *honesty(results, truths),
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (recovery, noise, designs, power, minimal)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--runs", type=int)
    arguments = parser.parse_args()
    for name in arguments.parts:
        parts[name](arguments.runs)
