"""compare_features and fit_pls: speed, agreement with lmerTest, and error rates.

METABO_R_TEST_DATA names the folder of real studies, METABO_R_RUNS the runs of a case (200), and
METABO_R_LMER an Rscript that has lmerTest.
"""

import io
import os
import subprocess
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
from markdown import chosen_sections, compared, duration, mean, row, share
from sklearn.metrics import roc_auc_score
from studies import ONE_CORE, RUNS, real, seconds
from threadpoolctl import threadpool_limits

import metabo_r as mr

LOOPED = 200  # features that statsmodels is timed on
_LMER = """
d <- read.csv("stdin")
write.csv(t(sapply(d[-(1:2)], function(y) {
  fit <- lmerTest::lmer(y ~ time + (1 | subject), d)
  c(coef(summary(fit))[2, 1:3], anova(fit)[["Pr(>F)"]])
})))
"""


def _study(x: np.ndarray, y: np.ndarray, **design: Any) -> mr.Dataset:
    labels = np.where(y, "case", "control") if y.dtype == bool else y
    return mr.as_dataset(pd.DataFrame(x).add_prefix("m"), labels, **design)


def table_speed() -> None:
    rng, n, p = np.random.default_rng(0), 500, 20_000
    samples = pd.DataFrame({"case": np.arange(n) % 2, "age": rng.uniform(20, 70, n)})
    samples["sex"] = rng.choice(["F", "M"], n)
    design = sm.add_constant(pd.get_dummies(samples, drop_first=True, dtype=float)).to_numpy()
    row("20,000 by 500", "metabo_r", "`ols` loop", "times", "`OLS` on arrays", "times", header=True)
    for name, missing in (("complete", 0), ("5% missing", 0.05)):
        x = np.where(rng.random((n, p)) < missing, np.nan, rng.lognormal(10, 1, (n, p)))
        data = _study(x, samples["case"].to_numpy() == 1, covariates=samples[["age", "sex"]])

        def loop(by_formula: bool, x: np.ndarray = x) -> None:
            for y in np.log2(x[:, :LOOPED].T):
                if by_formula:
                    fit = smf.ols("y ~ case + age + sex", samples.assign(y=y)).fit()
                else:
                    fit = sm.OLS(y, design, missing="drop").fit()
                _ = fit.pvalues, fit.conf_int()

        theirs = [seconds(partial(loop, kind)) * p / LOOPED for kind in (True, False)]
        for label, formula in (("formula", "~ target + age + sex"), ("own design", None)):
            ours = seconds(partial(mr.compare_features, data, formula=formula))
            row(f"{name}, {label}", *compared(ours, theirs[0]), *compared(ours, theirs[1])[1:])


def lmer() -> None:
    data = real("isatab/MTBLS242", subject_pattern=r"[_-](\d+)[_-]")
    logs = np.log2(data.x.clip(lower=data.x[data.x > 0].min() / 2, axis=1))
    time = data.y.map(lambda label: f"t{data.classes.index(label)}")
    table = pd.concat([time.rename("time"), data.subject.rename("subject"), logs], axis=1)
    command = [os.environ.get("METABO_R_LMER", "Rscript"), "-e", _LMER]
    printed = subprocess.check_output(command, input=table.to_csv(index=False), text=True)
    theirs = pd.read_csv(io.StringIO(printed), index_col=0).to_numpy()
    options = {"formula": "~ target + (1 | subject)", "moderated": False}
    result = mr.compare_features(data, **options, preparation={"log": True})
    first = result.contrasts[: logs.shape[1]].set_index("feature").loc[logs.columns]
    overall = result.features.set_index("feature").loc[logs.columns, "p_value"]
    ours = np.column_stack([first[["estimate", "standard_error", "df"]], np.log(overall)])
    theirs[:, 3] = np.log(theirs[:, 3])
    row("MTBLS242", "estimate", "standard error", "df", "log p of time", header=True)
    row("largest relative difference", *(f"{d:.0e}" for d in np.abs(ours / theirs - 1).max(axis=0)))


def _nulls(rng: np.random.Generator, p: int) -> Iterator[tuple[str, np.ndarray, np.ndarray, dict]]:
    """Each case's name, values, target and design."""
    few, place = np.arange(60) < 12, np.arange(60)
    half, normal = place % 2 == 0, lambda rows=60: rng.normal(size=(rows, p))
    yield "normal, 6 against 6", normal(12), half[:12], {}
    yield "skewed, 12 against 48", rng.lognormal(0, 1, (60, p)) - 3, few, {}
    yield "heavy tails, 12 against 48", rng.standard_t(2, (60, p)), few, {}
    yield "thrice the spread in the 12", normal() * (1 + 2 * few[:, None]), few, {}
    yield "thrice the spread, 10 against 10", normal(20) * (1 + 2 * half[:20, None]), half[:20], {}
    third = np.arange(180) < 60
    yield "skewed, 60 against 120", rng.gamma(2, size=(180, p)) - 3, third, {}
    yield "a fifth more spread in the 60", normal(180) * (1 + third[:, None] / 5), third, {}
    wider = third[:, None] * (np.arange(p) % 20 == 0)
    yield "twice the spread, in 5% of features", normal(180) * (1 + wider), third, {}
    three = np.repeat(list("abc"), [10, 20, 30])
    yield "three classes of unequal spread", normal() * (1 + 2 * (place < 10)[:, None]), three, {}
    x = normal()
    yield "below a detection limit", np.where(x < rng.normal(-0.5, 0.7, p), np.nan, x), few, {}
    age = rng.normal(45, 8, 60) + 10 * half
    x = normal() + rng.normal(size=p) * ((age[:, None] - 40) / 15) ** 2
    yield "older cases, curved effect of age", x, half, {"covariates": {"age": age}}
    late, batch = rng.random(60) < 0.15 + 0.7 * place / 60, place // 30
    x = normal() + 2 * normal(2)[batch] + rng.normal(size=p) * np.sin(place / 12)[:, None]
    x[rng.random(x.shape) < 0.1] = np.nan
    yield "cases run late, drift, batches, gaps", x, late, {"batch": batch, "order": place}
    x = normal(20)[place // 3] + 0.5 * normal()
    yield "20 subjects by 3 injections", x, place < 24, {"subject": place // 3}
    x = 2 * normal(15)[place // 4] + normal(30)[place // 2] + 0.3 * normal()
    yield "15 pairs in duplicate", x, place % 4 < 2, {"subject": place // 4}
    yield "skewed number, heavy tails", rng.standard_t(3, (60, p)), rng.lognormal(0, 1, 60), {}


def table_errors() -> None:
    found: dict[str, list[list[bool]]] = {}
    for run in range(RUNS):
        for name, x, y, design in _nulls(np.random.default_rng(run), 200):
            data = _study(x, y, **design)
            results = (mr.compare_features(data, robust=robust) for robust in (True, False))
            found.setdefault(name, []).append([len(r.significant) > 0 for r in results])
    row(f"any of 200 null features found, {RUNS} runs", "default", "`robust=False`", header=True)
    for name, events in found.items():
        row(name, *map(share, np.transpose(events)))


def pls_errors() -> None:
    options, results = ONE_CORE | {"permutations": 39, "repeats": 1}, {}
    wanted = ("older cases", "cases run late", "20 subjects", "skewed number")
    for run in range(RUNS):
        rng = np.random.default_rng(run)
        cases = [case for case in _nulls(rng, 200) if case[0].startswith(wanted)]
        cases.append(("noise, 30 by 2,000", rng.normal(size=(30, 2000)), np.arange(30) < 15, {}))
        for name, x, y, design in cases:
            result = mr.fit_pls(_study(x, y, **design), **options | {"seed": run})
            results.setdefault(name, []).append(result)
    row(f"{RUNS} runs", "p of at most 0.05", "said to predict", "Q²", header=True)
    for name, own in results.items():
        events = [r.p_value <= 0.05 for r in own], [r.predicts for r in own]
        row(name, *map(share, events), mean([r.q2 for r in own]))
    row("noise, 30 by 2,000", "AUC of the first score", header=True)
    for label, column in (("held out", "score_1"), ("training", "fitted_1")):
        scores = (result.scores for result in results["noise, 30 by 2,000"])
        row(label, mean([roc_auc_score(s["target"] == "case", s[column]) for s in scores]))


def pls_speed() -> None:
    row("`fit_pls` with its defaults", "time", header=True)
    for n, p in ((30, 2000), (183, 109), (500, 20_000)):
        data = _study(np.random.default_rng(0).normal(size=(n, p)), np.arange(n) % 2 == 0)
        row(f"{n} by {p:,}", duration(seconds(partial(mr.fit_pls, data, **ONE_CORE))))


if __name__ == "__main__":
    sections = (table_speed, lmer, table_errors, pls_errors, pls_speed)
    with threadpool_limits(1):
        for section in chosen_sections(__doc__, *sections):
            section()
