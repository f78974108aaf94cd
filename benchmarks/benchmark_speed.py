"""The fast engine against the reference engine."""

import warnings
from functools import partial

import numpy as np
import peers
from markdown import compared, row
from scipy.stats import qmc
from skopt.space import Categorical, Space
from skopt.utils import normalize_dimensions
from studies import CASES, ONE_CORE, chosen_cases, cpu_seconds, real, simulated
from xgboost import XGBClassifier

import metabo_r as mr
from metabo_r.data.protocol import INNER_FOLDS
from metabo_r.evaluate.tuning import PreparedSplit
from metabo_r.models.catalogue import Learner, resolve_models
from metabo_r.prepare.study import open_study

SPLITS, TRIALS = 8, 50
SAME_MODELS = peers.IN_LIBRARIES
SPLITS_TIMED = 2  # of the reference engine's


def benchmark() -> None:
    """The fast engine whole. The reference engine runs two splits, and its tunings are scaled."""
    row("8 splits", "models", "metabo_r", "the libraries' 9", "times", header=True)
    studies = {"MTBLS1": real("isatab/MTBLS1", target="Metabolic syndrome")}
    same = {"models": SAME_MODELS, "protocol": "published"}
    for name, data in (studies | {"62 by 135": simulated(62, 135)}).items():
        run = partial(mr.benchmark_models, data, **ONE_CORE)
        theirs = cpu_seconds(partial(run, **same, engine="reference", splits=SPLITS_TIMED))
        champion = 1 / len(SAME_MODELS)  # is tuned once more, on all samples
        theirs *= (SPLITS + champion) / (SPLITS_TIMED + champion)
        for models, options in {
            "the same 9, published protocol": same,
            "all 12, default protocol": {},
        }.items():
            row(
                name, models, *compared(cpu_seconds(partial(run, **options, splits=SPLITS)), theirs)
            )


def spread_settings(learner: Learner, count: int) -> list[dict]:
    """Settings that cover the search space evenly."""
    copies = [
        Categorical(d.categories) if isinstance(d, Categorical) else type(d)(*d.bounds, d.prior)
        for d in learner.space.values()
    ]
    space = Space(normalize_dimensions(copies))
    places = qmc.LatinHypercube(space.transformed_n_dims, scramble=False, seed=0).random(count)
    points = space.inverse_transform(places)
    return [dict(zip(learner.space, point, strict=True)) for point in points]


def fit_seconds(data: mr.Dataset, count: int) -> float:
    """For one fit of each of the libraries' models on an inner fold. XGBoost has its faster way."""
    study, rng = open_study(data), np.random.default_rng(0)
    outer = study.design.folds(SPLITS, rng)[0][0]
    split = tuple(outer[rows] for rows in study.design.take(outer).folds(INNER_FOLDS, rng)[0])
    part, total = PreparedSplit(study, split), 0.0

    def fit(learner: Learner) -> None:
        for settings in spread_settings(learner, count):
            part.decisions(learner, settings, rng)

    def by_histograms(learner: Learner) -> None:
        training, test = part.form(False)
        for settings in spread_settings(learner, count):
            model = XGBClassifier(**settings, tree_method="hist", n_jobs=1)
            model.fit(training.x, training.design.y).predict(test)

    for scaled in (False, True):
        part.form(scaled)
    with warnings.catch_warnings(action="ignore"):
        for learner in resolve_models(SAME_MODELS, engine="reference"):
            ways = [fit, *[by_histograms] * (learner.name == "xgboost")]
            total += min(cpu_seconds(partial(way, learner)) for way in ways)
    return total / count


def search_seconds() -> float:
    """For scikit-optimize's own work in tuning each model once, which no table changes."""
    rng = np.random.default_rng(0)

    def search_all() -> None:
        for learner in resolve_models(SAME_MODELS, engine="reference"):
            learner.search(lambda _: rng.normal(0.7, 0.05), TRIALS, rng)

    with warnings.catch_warnings(action="ignore"):
        return cpu_seconds(search_all)


def shapes() -> None:
    """The default call whole, against the reference engine, scaled up from a few settings."""
    titles = ("our 12", "the libraries' 9", "times", "times their fits alone")
    row("default benchmark", *titles, header=True)
    searches = SPLITS * search_seconds()
    for name, data in chosen_cases(CASES):
        if len(data.classes) == 2:
            count = 12 if data.x.size < 100_000 else 4 if data.x.size < 1_000_000 else 2
            fits = SPLITS * TRIALS * INNER_FOLDS * fit_seconds(data, count)
            ours = cpu_seconds(partial(mr.benchmark_models, data, **ONE_CORE))
            row(name, *compared(ours, fits + searches), f"{fits / ours:.0f}")
