"""The model and the recommended panel against their peers, on the same folds of real studies.

The peers run in R, once: their predictions are kept in ``METABO_R_ARENA_CACHE``.
"""

import hashlib
import os
import subprocess
import tempfile
from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from arena_tasks import CONFIRMATION, DEVELOPMENT, FOLDS, NUMERIC, Fold, Task, folds, two_classes
from markdown import chosen_sections, row
from scipy import stats
from sklearn.metrics import r2_score, roc_auc_score
from studies import QUIET

from metabo_r import recommend_panel
from metabo_r.evaluate.best_model import blend
from metabo_r.models.blend.panels import LARGEST_PANEL
from metabo_r.prepare.study import open_study
from metabo_r.workflows.panel.recommended import Ladder

PEERS = ("ridge", "lasso", "elastic net", "PLS", "ranger", "top 5 t-tests")
LASSO_SIZES = 40
METHODS = ("model", *PEERS, "panel", "lasso of its size", "largest panel")
STAND_IN = 0.7  # the correlation at which two features count as the same choice
CACHE = Path(os.environ.get("METABO_R_ARENA_CACHE", Path(tempfile.gettempdir()) / "metabo_r_arena"))
IN_R = Path(__file__).with_name("arena_peers.R")


def development() -> None:
    _two_classes(DEVELOPMENT)


def confirmation() -> None:
    _two_classes(CONFIRMATION)


def pooled() -> None:
    _contests([*DEVELOPMENT, *CONFIRMATION])


def seeds() -> None:
    """Ten seeds of `recommend_panel`. A run with no panel shares nothing with any other."""
    row("task", "finds a signal", "gives a panel", "distinct panels", "overlap", header=True)
    overlaps = []
    for task in (*DEVELOPMENT, *CONFIRMATION):
        study = open_study(two_classes(task))
        runs = [recommend_panel(study, permutations=99, seed=seed, **QUIET) for seed in range(10)]
        signals, panels = sum(run.p_value <= 0.05 for run in runs), [run.panel for run in runs]
        if signals > 5:
            prepared = study.prepare()
            values = pd.DataFrame(prepared.scaled(study.x), columns=study.features[prepared.kept])
            chosen = [values[list(panel)].to_numpy() for panel in panels]
            overlaps.append(np.mean([_overlap(*pair) for pair in combinations(chosen, 2)]))
            given = sum(map(bool, panels)), len(set(filter(None, panels)))
            row(task.name, signals, *given, f"{overlaps[-1]:.2f}")
    print(f"\nMean overlap {np.mean(overlaps):.2f} on {len(overlaps)} tasks with a signal.")


def numeric() -> None:
    """R² of the pooled held-out predictions, averaged over the repeats."""
    _score_table(NUMERIC)


def _two_classes(tasks: list[Task]) -> None:
    _score_table(tasks)
    _contests(tasks)


def _contests(tasks: list[Task]) -> None:
    """AUC within each fold, averaged. An interval counts the tasks of one study as a cluster."""
    table = pd.DataFrame(map(_scores, tasks))
    best = table[list(PEERS)].mean().idxmax()
    row("difference in AUC", "mean", "95% interval", "tasks ahead", header=True)
    contests = [("model", best), ("model", "ridge"), ("panel", "lasso of its size")]
    for ours, theirs in dict.fromkeys([*contests, ("panel", "ridge")]):
        gap = table[ours] - table[theirs]
        by_study = (gap - gap.mean()).groupby([task.study for task in tasks]).sum()
        error = np.sqrt(by_study.var() * len(by_study)) / len(gap)
        low, high = stats.t.interval(0.95, len(by_study) - 1, gap.mean(), error)
        ahead = f"{(gap > 0).sum()} of {len(gap)}"
        row(f"{ours} - {theirs}", f"{gap.mean():+.3f}", f"{low:+.3f} to {high:+.3f}", ahead)
    print(f"\nMedian panel: {table['size'].median():g} features, of at most {LARGEST_PANEL}.")


def _score_table(tasks: list[Task]) -> None:
    table = pd.DataFrame([_scores(task) for task in tasks])
    row("task", *table, header=True)
    names = [*(task.name for task in tasks), "mean"]
    for name, scores in zip(names, [*table.to_numpy(), table.mean()], strict=True):
        row(name, *(f"{score:.3f}" if score < 1 else f"{score:.3g}" for score in scores))


@cache
def _scores(task: Task) -> dict[str, float]:
    parts, predictions, panels = list(folds(task)), [], []
    for fold, peers in zip(parts, peer_predictions(parts), strict=True):
        model = blend(fold.training, np.random.default_rng(1)).scores(fold.measured_test)
        ladder = Ladder.fit(fold.training, LARGEST_PANEL)
        panel, largest = ladder.scores(fold.measured_test)[[ladder.size - 1, -1]]
        named, lasso = peers[:, : len(PEERS)], peers[:, len(PEERS) + ladder.size - 1]
        predictions.append(np.column_stack([model, named, panel, lasso, largest]))
        panels.append(ladder.predictor(ladder.size).preparation.scaled(fold.everyone))
    truths, metric = [fold.truth for fold in parts], roc_auc_score
    if task.sides is None:
        truths, predictions, metric = _by_repeat(truths), _by_repeat(predictions), r2_score
    scores = [
        [metric(truth, column) for column in columns.T]
        for truth, columns in zip(truths, predictions, strict=True)
    ]
    return dict(zip(METHODS, np.mean(scores, axis=0), strict=True)) | {
        "size": np.median([panel.shape[1] for panel in panels]),
        "overlap between folds": np.mean([_overlap(*pair) for pair in combinations(panels, 2)]),
    }


def _by_repeat(parts: list[np.ndarray]) -> list[np.ndarray]:
    return [np.concatenate(parts[first : first + FOLDS]) for first in range(0, len(parts), FOLDS)]


def _overlap(first: np.ndarray, second: np.ndarray) -> float:
    """The share of two panels' features that have a stand-in in the other."""
    count = first.shape[1]
    if not (count and second.shape[1]):
        return 0.0
    alike = np.abs(np.corrcoef(first.T, second.T)[:count, count:]) >= STAND_IN
    return np.append(alike.any(axis=0), alike.any(axis=1)).mean()


def peer_predictions(parts: list[Fold]) -> list[np.ndarray]:
    """Per fold, test rows by `PEERS` and then by the lasso's sizes. Kept for the same values."""
    tables = [_as_table(fold) for fold in parts]
    content = b"".join(table.round(8).tobytes() for table in tables) + IN_R.read_bytes()
    kept = CACHE / f"{hashlib.sha256(content).hexdigest()}.npz"
    if not kept.exists():
        with tempfile.TemporaryDirectory() as folder:
            files = [Path(folder, str(number)) for number in range(len(parts))]
            for file, table in zip(files, tables, strict=True):
                np.append(len(table), table.T).tofile(file)
            subprocess.run(["Rscript", IN_R, folder, str(LASSO_SIZES)], check=True)
            found = [np.fromfile(file).reshape(-1, len(PEERS) + LASSO_SIZES) for file in files]
        CACHE.mkdir(parents=True, exist_ok=True)
        np.savez(kept, *found)
    return list(np.load(kept).values())


def _as_table(fold: Fold) -> np.ndarray:
    """The outcome, the inner fold and the values. Test rows come last, without the first two."""
    y = fold.design.y
    [inner] = fold.design.fold_numbers(5, 1, np.random.default_rng(1))
    unknown = np.full((len(fold.test), 2), np.nan)
    return np.block([[np.column_stack([y, inner + 1]), fold.train], [unknown, fold.test]])


if __name__ == "__main__":
    for section in chosen_sections(__doc__, development, confirmation, pooled, numeric, seeds):
        section()
