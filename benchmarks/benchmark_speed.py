"""The fast engine against the reference engine."""

import warnings
from functools import partial

import numpy as np
import peers
from markdown import compared, duration, row
from scipy.stats import qmc
from skopt.space import Categorical, Space
from skopt.utils import normalize_dimensions
from studies import CASES, ONE_CORE, real, seconds, simulated

import metabo_r as mr
from metabo_r.data.protocol import INNER_FOLDS
from metabo_r.models.catalogue import Learner, resolve_models
from metabo_r.models.training import Training
from metabo_r.prepare.study import open_study

SPLITS, TRIALS = 8, 50
SAME_MODELS = peers.IN_LIBRARIES
SPLITS_TIMED = 2  # of the reference engine's


def benchmark() -> None:
    """The fast engine whole. The reference engine runs two splits, and its tunings are scaled."""
    row("8 splits by 50 trials", "models", "metabo_r", "the libraries' 9", "times", header=True)
    studies = {"MTBLS1": real("isatab/MTBLS1", target="Metabolic syndrome")}
    same = {"models": SAME_MODELS, "protocol": "published"}
    for name, data in (studies | {"62 by 135": simulated(62, 135)}).items():
        run = partial(mr.benchmark_models, data, trials=TRIALS, **ONE_CORE)
        theirs = seconds(partial(run, **same, engine="reference", splits=SPLITS_TIMED))
        champion = 1 / len(SAME_MODELS)  # is tuned once more, on all samples
        theirs *= (SPLITS + champion) / (SPLITS_TIMED + champion)
        for models, options in {
            "the same 9, published protocol": same,
            "all 12, default protocol": {},
        }.items():
            row(name, models, *compared(seconds(partial(run, **options, splits=SPLITS)), theirs))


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


def fitting_times(data: mr.Dataset, count: int) -> tuple[float, float, float]:
    """Seconds for a fit of each model on an inner fold: our nine, our twelve and theirs."""
    study, rng = open_study(data), np.random.default_rng(0)
    outer = study.design.folds(SPLITS, rng)[0][0]
    train, test = (outer[rows] for rows in study.design.take(outer).folds(INNER_FOLDS, rng)[0])
    preparation, design = study.take(train).prepare(), study.design.take(train)
    forms = {
        scaled: (Training(prepare(study.x[train]), design), prepare(study.x[test]))
        for scaled, prepare in ((True, preparation.scaled), (False, preparation.filled))
    }

    def fit_all(learner: Learner, points: list[dict]) -> None:
        training, new = forms[learner.scaled]
        for settings in points:
            learner.fit(settings, training, rng, portable=False).decision(new)

    def times(learners: list[Learner]) -> dict[str, float]:
        return {m.name: seconds(partial(fit_all, m, spread_settings(m, count))) for m in learners}

    ours = times(resolve_models(None))
    theirs = sum(times(resolve_models(SAME_MODELS, engine="reference")).values())
    return (
        sum(ours[name] for name in SAME_MODELS) / count,
        sum(ours.values()) / count,
        theirs / count,
    )


def shapes() -> None:
    """The same settings on both sides, scaled to a whole benchmark's fits. No search is counted."""
    fits = SPLITS * TRIALS * INNER_FOLDS
    titles = ("the same 9", "the libraries' 9", "times", "all 12", "settings timed")
    row("2,000 fits of each model", *titles, header=True)
    for name, make in CASES.items():
        if len((data := make()).classes) == 2:
            count = 12 if data.x.size < 100_000 else 4 if data.x.size < 1_000_000 else 2
            with warnings.catch_warnings(action="ignore"):
                nine, twelve, theirs = (fits * time for time in fitting_times(data, count))
            row(name, *compared(nine, theirs), duration(twelve), count)
