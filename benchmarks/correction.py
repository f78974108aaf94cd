"""Drift and batch correction: precision, biology, false findings and growth."""

import subprocess
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from markdown import chosen_sections, compared, duration, row, share
from scipy import stats
from studies import RUNS, real, real_data

from metabo_r.data.dataset import Dataset
from metabo_r.data.run_simulation import simulate_run
from metabo_r.prepare.correction.dataset import correct_by_qcs, correct_dataset
from metabo_r.stats.quality.assessment import assess_quality
from metabo_r.stats.quality.drift import beyond_drift

#: SERRF's work: each compound of each batch's QCs on its ten best partners, then the samples.
FORESTS = """
x <- read.csv(commandArgs(TRUE)); batch <- x$batch; qc <- x$qc == 1; x <- as.matrix(x[-(1:2)])
library(ranger)
cat(system.time(for (b in unique(batch)) {
  train <- x[batch == b & qc, ]; test <- x[batch == b & !qc, ]; r <- abs(cor(train))
  for (j in seq_len(ncol(x))) {
    near <- order(-r[, j])[2:11]
    forest <- ranger(x = train[, near], y = train[, j], num.trees = 500, num.threads = 1)
    predict(forest, test[, near], num.threads = 1)
  }
})[["user.self"]])
"""


def cpu_seconds(work: Callable[[], object]) -> float:
    work()
    start = time.process_time()
    work()
    return time.process_time() - start


def lipid_study() -> tuple[Dataset, np.ndarray]:
    """With a mask of the validation injections, which are among the study samples."""
    data = real("tables/serrf/lipids.xlsx", target="sampleType", subject=False)
    return data, (data.y == "validate").to_numpy()


def median_rsd(x: pd.DataFrame, trimmed: bool = True) -> str:
    low, high = x.quantile(0.25), x.quantile(0.75)
    if trimmed:
        x = x.where((x >= low - 1.5 * (high - low)) & (x <= high + 1.5 * (high - low)))
    return f"{(x.std() / x.mean()).median():.2%}"


def lipids() -> None:
    data, validate = lipid_study()
    standards = data.x.columns.str.contains("ISTD")
    row("method", "validation", "untrimmed", "held-out QCs", "internal standards", header=True)
    for method in ("none", "spline", "qc", "auto"):
        done = data if method == "none" else correct_dataset(data, method=method)
        x, qc = done.x, median_rsd(done.controls, False)
        spiked = median_rsd(x.loc[~validate, standards])
        row(method, median_rsd(x[validate]), median_rsd(x[validate], False), qc, spiked)
    own = x[validate] / x[validate].groupby(data.batch[validate]).transform("median")
    row("auto, then validation centred on itself", median_rsd(own), median_rsd(own, False), "", "")


def speed() -> None:
    data, _ = lipid_study()
    batch = pd.concat([data.batch, data.control_batch])
    table = pd.concat([data.x, data.controls]).set_axis(range(data.x.shape[1]), axis=1)
    table.insert(0, "qc", (np.arange(len(table)) >= len(data.x)).astype(int))
    table.insert(0, "batch", batch)
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(path := Path(folder, "lipids.csv"), index=False)
        forests = float(subprocess.check_output(["Rscript", "-e", FORESTS, path]))
    row("CPU time", "ours", "ranger", "times", header=True)
    row("lipid study", *compared(cpu_seconds(partial(correct_dataset, data)), forests))


def repeatability(logs: pd.DataFrame, groups: pd.Series) -> str:
    """Variance between groups over that plus the variance within, averaged over features."""
    grouped = logs.groupby(groups)
    degrees = (grouped.count() - 1).clip(lower=0)
    between, within = grouped.mean().var(), (grouped.var() * degrees).sum() / degrees.sum()
    return f"{(between / (between + within)).mean():.3f}"


def biology() -> None:
    row("repeatability", "raw", "batch centring", "default", header=True)
    for name in ("set2", "set3"):
        data = real(f"tables/arabidopsis/{name}.csv", target="accession", log_base=np.e)
        centred = data.x - data.x.groupby(data.batch).transform("mean")
        tables = data.x, centred, correct_dataset(data).x
        row(f"Arabidopsis {name}", *(repeatability(x, data.y) for x in tables))
    data = real(
        "tables/MTBLS79/peaks.txt",
        samples=real_data() / "tables/MTBLS79/samples.txt",
        target="class",
    )
    raw, done = (np.log(x.where(x > 0)) for x in (data.x, correct_dataset(data).x))
    animal = data.x.index.to_series().str.extract(r"_([CS]\d\d)")[0]
    tables = raw, raw - raw.groupby(data.batch).transform("mean"), done
    row("MTBLS79 animals", *(repeatability(x, animal) for x in tables))

    data, _ = lipid_study()
    rng, plain = np.random.default_rng(1), correct_dataset(data).x
    lipid = np.flatnonzero(~data.x.columns.str.contains("ISTD"))
    odd = data.batch.isin(["A", "C"]).to_numpy()
    row(
        "1.5-fold effect in",
        "cases",
        "recovered",
        "worst feature",
        "seeps into others",
        header=True,
    )
    for name, planted in (
        ("10 lipids", rng.choice(lipid, 10, replace=False)),
        ("40 lipids", rng.choice(lipid, 40, replace=False)),
        ("all sphingomyelins", lipid[data.x.columns[lipid].str.startswith("SM")]),
    ):
        for design, chance in (("at random", 0.5), ("75% by batch", np.where(odd, 0.75, 0.25))):
            case, marked = rng.random(len(odd)) < chance, np.isin(range(data.x.shape[1]), planted)
            x = data.x * np.where(np.outer(case, marked), 1.5, 1)
            change = np.log(correct_dataset(replace(data, x=x)).x / plain)
            back = (change[case].mean() - change[~case].mean()).to_numpy() / np.log(1.5)
            figures = back[marked].mean(), back[marked].min(), back[~marked].mean()
            row(f"{name}", design, *(f"{figure:.1%}" for figure in figures))


def findings(data: Dataset, batch: bool = True) -> np.ndarray:
    """Mask of the features that a linear model, with batch or without, finds at an FDR of 5%."""
    levels = pd.get_dummies(data.batch) if batch else np.ones(len(data.x))
    design = np.column_stack([data.y == "case", levels]).astype(float)
    slopes, squares, rank, _ = np.linalg.lstsq(design, np.log(data.x.to_numpy()))
    degrees = len(design) - rank
    t = slopes[0] / np.sqrt(squares / degrees * np.linalg.inv(design.T @ design)[0, 0])
    return stats.false_discovery_control(2 * stats.t.sf(np.abs(t), degrees)) <= 0.05


def errors() -> None:
    names = "false findings", "raw power", "power", "effect recovered", "false, ignoring batch"
    row("study", *names, header=True)
    for name, design in {
        "drift": {},
        "drift, class 75% by batch": {"aligned": 0.75},
        "the same, and uneven injections": {"aligned": 0.75, "injection_noise": 0.15},
        "the same, three QCs a batch": {"aligned": 0.75, "qc_every": 30},
        "clean": {"drift": 0, "batch_effect": 0},
    }.items():
        outcomes = []
        for seed in range(RUNS):
            null = correct_dataset(simulate_run(seed=seed, **design))
            raw = simulate_run(seed=seed, signals=10, effect=0.2, **design)
            done = correct_dataset(raw)
            logs = np.log(done.x.iloc[:, :10]).mean(axis=1).groupby([done.y, done.batch]).mean()
            effect = (logs["case"] - logs["control"]).mean() / 0.2
            power = findings(raw)[:10].mean(), findings(done)[:10].mean()
            outcomes.append((findings(null).any(), *power, effect, findings(null, False).any()))
        false, *rest, pooled = np.array(outcomes).T
        row(name, share(false), *(f"{figure.mean():.1%}" for figure in rest), share(pooled))


def run_order() -> None:
    names = "answerable", "false verdicts", "if the curve were trusted", "signal found"
    row("controls run before cases", *names, header=True)
    for name, design in {
        "drift": {},
        "drift, noisy QCs": {"noise": 0.2},
        "drift, uneven injections": {"injection_noise": 0.15},
        "a QC in 12": {"qc_every": 12},
        "no drift": {"drift": 0, "batch_effect": 0},
        "QCs miss a little of the drift": {"unmirrored_drift": 0.05},
        "QCs miss much of it": {"unmirrored_drift": 0.2},
    }.items():
        outcomes = []
        for seed in range(RUNS):
            study = partial(simulate_run, seed=seed, blocked=True, **design)
            null = correct_by_qcs(study())
            test, signal = (
                beyond_drift(null),
                beyond_drift(correct_by_qcs(study(signals=5, effect=0.4))),
            )
            verdicts = test.p_value <= 0.05, findings(null).any(), signal.p_value <= 0.05
            outcomes.append((test.answerable, *verdicts))
        answerable, false, trusted, found = np.array(outcomes).T
        row(
            name,
            f"{answerable.mean():.0%}",
            share(false),
            f"{trusted.mean():.0%}",
            f"{found.mean():.0%}",
        )


def growth() -> None:
    row("samples by features", "batches", "correct", "assess", "peak memory", header=True)
    for samples, features, batches in (
        (1160, 268, 4),
        (11600, 268, 40),
        (11600, 268, 1),
        (1160, 2680, 4),
    ):
        sizes = {"samples": samples, "features": features, "batches": batches}
        data = simulate_run(**sizes, qc_every=10, injection_noise=0.1)
        times = [cpu_seconds(partial(work, data)) for work in (correct_dataset, assess_quality)]
        tracemalloc.start()
        assess_quality(correct_dataset(data))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        row(f"{samples:,} by {features:,}", batches, *map(duration, times), f"{peak / 1e6:.0f} MB")


if __name__ == "__main__":
    for section in chosen_sections(__doc__, lipids, speed, biology, errors, run_order, growth):
        section()
