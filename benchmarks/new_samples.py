"""Whether refusals, intervals and plans for new samples keep their promise."""

import warnings
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import arena_tasks
import numpy as np
import pandas as pd
from markdown import chosen_sections, mean, row, share
from studies import ONE_CORE, QUIET, RUNS, real

import metabo_r as mr
from metabo_r.evaluate.best_model import blend
from metabo_r.evaluate.decision import Decision
from metabo_r.evaluate.predictor import Predictor
from metabo_r.models.portable import LinearModel
from metabo_r.prepare.study import Study, open_study
from metabo_r.workflows.prediction.reasons import reasons_against

SHORT = {"splits": 5, "permutations": 39, **QUIET}
BENCHMARK = {"models": "plsda", "trials": 1, "permutations": 39, **QUIET}


def real_splits() -> Iterator[tuple[Study, np.ndarray]]:
    """Of each real study's first task: two thirds of the subjects, and the values of the rest."""
    tasks = {t.study: t for t in reversed(arena_tasks.DEVELOPMENT + arena_tasks.CONFIRMATION)}
    for task in tasks.values():
        x, is_case, subject, _ = arena_tasks.chosen_samples(task)
        study = open_study(mr.as_dataset(x.to_numpy(), is_case.tolist(), subject=subject.tolist()))
        train, test = study.design.folds(3, np.random.default_rng(1))[0]
        yield study.take(train), study.x[test]


def lung_splits() -> Iterator[tuple[Study, np.ndarray]]:
    cohorts = [real(f"tables/metaboanalyst/lung_cohort{k}.csv") for k in (1, 2)]
    shared = cohorts[0].x.columns.intersection(cohorts[1].x.columns)
    for first, second in (cohorts, cohorts[::-1]):
        study = open_study(mr.subset_dataset(first, features=shared))
        yield study, second.x[study.features].to_numpy()


def models(study: Study, rng: np.random.Generator) -> Iterator[tuple[str, Predictor]]:
    """The range check sees only which features a panel has, so they are drawn at random."""
    prepared = study.prepare()
    for size in [1, 5] * 20:
        own = prepared.restricted(np.sort(rng.choice(len(prepared.kept), size, replace=False)))
        model = LinearModel(weights=np.ones(size), intercept=0.0)
        panel = Predictor(features=study.feature_names, preparation=own, model=model)
        yield f"panel of {size}", panel.final(study, Decision())
    yield "blend", blend(study, rng).final(study, Decision())


def mistakes(model: Predictor, x: np.ndarray) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Each with its values, and the rows that it changed."""
    first, third = np.arange(x.shape[1]) == model.leading()[0], np.arange(len(x)) % 3 == 0
    present = np.nan_to_num(x[:, first][:, 0]) != 0
    base = 10 if np.nanmax(x) < 10 else np.e  # the studies that come as logs do not say which

    def scaled(where: np.ndarray, factor: float) -> np.ndarray:
        logs = not model.range.amounts.any() and np.nanmin(x) >= 0
        return np.where(where, x + np.log(factor) / np.log(base) if logs else x * factor, x)

    yield "leading feature times 1,000", scaled(first, 1e3), present
    yield "leading feature over 1,000", scaled(first, 1e-3), present
    yield "the same times 1,000, one sample", scaled(first, 1e3)[:1], present[:1]
    yield "a third of the file times 1,000", scaled(third[:, None], 1e3), third & present
    yield "one sample times 1,000", scaled(third[:, None], 1e3)[:1], present[:1]
    if model.range.amounts.any():
        logs = np.log2(np.where(x > 0, x, np.nan))
        yield "logged", logs, present
        yield "logged, one sample", logs[:1], present[:1]


def ranges() -> None:
    rng, found = np.random.default_rng(1), defaultdict(lambda: defaultdict(list))

    def note(case: str, name: str, model: Predictor, x: np.ndarray, rows: object) -> None:
        if len(refused := reasons_against(model, x, False)[0].astype(bool)[rows]):
            found[case][name].append(refused.mean())

    for study, x in real_splits():
        for name, model in models(study, rng):
            note("honest: held-out subjects", name, model, x, slice(None))
            for k in range(5):
                note("honest: one at a time", name, model, x[k : k + 1], slice(None))
            for case, wrong, rows in mistakes(model, x):
                note(case, name, model, wrong, rows)
    for study, x in lung_splits():
        for name, model in models(study, rng):
            note("honest: the other lung cohort", name, model, x, slice(None))
    row("samples with no prediction", *found["logged"], header=True)
    for case in sorted(found, key=lambda case: not case.startswith("honest")):
        row(case, *(f"{np.mean(shares):.1%}" for shares in found[case].values()))


def overlap() -> None:
    rng, found = np.random.default_rng(1), defaultdict(lambda: defaultdict(list))
    for study, x in real_splits():
        sizes = np.where(np.nan_to_num(study.x) == 0, 1, np.abs(study.x))
        digit = 10 ** np.floor(np.log10(sizes))
        rounded = (study.x / digit).round(2) * digit
        cases = {
            "honest: held-out subjects": x,
            "all of training, to 3 digits": rounded,
            "half of training, to 3 digits": rounded[::2],
            "one training sample among others": np.vstack([x, study.x[:1]]),
            "the same, to 3 digits": np.vstack([x, rounded[:1]]),
        }
        for name, model in list(models(study, rng))[:8]:
            members = np.isin(np.arange(x.shape[1]), model.needed())
            for case, values in cases.items():
                found[case]["whole table"].append(model.training.seen(values).any())
                alone = np.where(members, values, np.nan)
                found[case][f"only a {name}"].append(model.training.seen(alone).any())
    row("cohorts refused", *found["the same, to 3 digits"], header=True)
    for case, by_kind in found.items():
        row(case, *(f"{np.mean(own):.1%}" for own in by_kind.values()))


def cohort(
    rng: np.random.Generator, cases: int, controls: int, effect: float, spread: float = 1
) -> mr.Dataset:
    y = np.repeat([0, 1], [controls, cases])
    logs = rng.normal(size=(len(y), 12))
    logs[y == 1, :3] = spread * logs[y == 1, :3] + effect * np.array([1, 0.6, 0.5])
    return mr.as_dataset(np.exp2(12 + logs), y, subject=False)


def quantities(rng: np.random.Generator, size: int, skewed: bool, by_age: bool) -> mr.Dataset:
    logs, age = rng.normal(size=(size, 12)), rng.normal(size=size)
    logs[:, 5:8] += by_age * age[:, None]
    y = 0.6 * logs[:, :3].sum(axis=1) + by_age * age + 0.7 * rng.normal(size=size)
    covariates = pd.Series(age, name="age") if by_age else None
    y = np.exp(y / 2) if skewed else y
    return mr.as_dataset(np.exp2(12 + logs), y, covariates=covariates, subject=False)


def intervals() -> None:
    row("outcome", "subjects", "95% prediction intervals cover", header=True)
    for skewed, by_age, size in ((0, 0, 30), (0, 0, 100), (1, 0, 100), (1, 1, 100)):
        covered = []
        for seed in range(RUNS // 5):
            rng = np.random.default_rng(seed)
            panel = mr.recommend_panel(quantities(rng, size, skewed, by_age), seed=seed, **SHORT)
            if panel.panel:
                new = quantities(rng, 500, skewed, by_age)
                low, high = mr.predict(panel, new)[["low", "high"]].to_numpy().T
                covered.append(new.y.between(low, high).mean())
        name = "skewed" if skewed else "normal"
        row(name + ", confounded by age" * by_age, size, mean(covered))


def plans() -> None:
    row("discovery", "goal, within 0.1", "median subjects", "reached (80% promised)", header=True)
    settings = {
        "30 against 30": (30, 1.3, 1, 0.5),
        "50 against 50, cases vary more, 20% to be cases": (50, 1.4, 1.8, 0.2),
        "100, a number": None,
    }
    for name, setting in settings.items():
        found = defaultdict(list)
        for seed in range(RUNS // 2):
            rng = np.random.default_rng(seed)
            size, *effect, prevalence = setting or (100, None)
            data = (
                cohort(rng, size, size, *effect) if setting else quantities(rng, size, False, False)
            )
            if not (panel := mr.recommend_panel(data, seed=seed, **SHORT)).panel:
                continue
            for goal in mr.plan_study(panel, prevalence=prevalence).goals.itertuples():
                new = (
                    cohort(rng, int(goal.cases), int(goal.controls), *effect)
                    if setting
                    else quantities(rng, goal.subjects, False, False)
                )
                metrics = mr.validate_panel(panel, new).metrics.set_index("metric")
                names = {"sensitivity": "recall", "R²": "r_squared"}
                _, low, high = metrics.loc[names.get(goal.goal, goal.goal.lower())]
                found[goal.goal].append((goal.subjects, high - low <= 0.2))
        for goal, runs in found.items():
            sizes, reached = np.transpose(runs)
            row(name, goal, f"{np.median(sizes):.0f}", share(reached))


def verdicts() -> None:
    sizes, settled = [], []
    for seed in range(RUNS // 2):
        rng, effect = np.random.default_rng(seed), (1.1, 1.5)[seed % 2]
        first = cohort(rng, 30, 30, effect)
        if (found := mr.benchmark_models(first, seed=seed, **BENCHMARK)).verdict == "inconclusive":
            sizes.append(mr.plan_study(found).verdict_subjects)
            more = cohort(rng, sizes[-1] // 2 - 30, (sizes[-1] + 1) // 2 - 30, effect)
            x, y = np.vstack([first.x, more.x]), [*first.y, *more.y]
            later = mr.benchmark_models(mr.as_dataset(x, y), seed=seed, **BENCHMARK)
            settled.append(later.verdict not in ("inconclusive", "none"))
    row("open verdicts at 30 against 30", "median subjects", "settled (80% promised)", header=True)
    row(len(sizes), f"{np.median(sizes):.0f}", share(settled))


def recalibration() -> None:
    found = []
    panel = mr.recommend_panel(cohort(np.random.default_rng(0), 50, 50, 1.3), **ONE_CORE)
    for seed in range(1, RUNS // 2 + 1):
        rng = np.random.default_rng(seed)
        new, later = (replace(d, x=3 * d.x) for d in (cohort(rng, n, n, 1.3) for n in (20, 2000)))
        again = mr.recalibrate(panel, new, seed=seed)
        truth = np.mean(mr.predict(again, later)["prediction"].to_numpy() == later.y.to_numpy())
        found.append((again.frozen_score, again.score, truth))
    row("20 against 20, shifted", "recalibrated, as reported", "on fresh samples", header=True)
    row(*map(mean, np.transpose(found)))


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    for section in chosen_sections(
        __doc__, ranges, overlap, intervals, plans, verdicts, recalibration
    ):
        section()
