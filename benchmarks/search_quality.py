"""Whether the faster search and kernels find models as good as the reference engine's."""

import numpy as np
import pandas as pd
from markdown import mean, row
from peers import IN_LIBRARIES
from published_tasks import task_datasets
from sklearn.metrics import balanced_accuracy_score
from studies import real_data

from metabo_r.core.runtime import Run
from metabo_r.data.protocol import published_splits
from metabo_r.evaluate.tuning import tune_models
from metabo_r.models.catalogue import Engine, resolve_models
from metabo_r.prepare.study import Study, open_study

SPLITS, TRIALS, TASKS_PER_STUDY, WIDEST = 2, 50, 2, 1000
SEEDS: dict[Engine, int] = {"reference": 1, "fast": 2}  # the reference engine takes an hour


def published_studies() -> dict[str, Study]:
    folder = real_data()
    paper = pd.read_csv(folder / "reference/published_tasks.tsv", sep="\t", na_filter=False)
    datasets = task_datasets(folder, paper.groupby("study").head(TASKS_PER_STUDY))
    return {
        name: open_study(data, protocol="published")
        for name, data in datasets.items()
        if data.x.shape[1] <= WIDEST
    }


def scores(study: Study, engine: Engine) -> np.ndarray:
    """Splits by models by (inner score, test score), averaged over seeds."""
    learners, found = resolve_models(IN_LIBRARIES, published=True, engine=engine), []
    splits, y = published_splits(len(study.x), SPLITS), study.design.y
    for seed in range(SEEDS[engine]):
        tuned = tune_models(study, learners, splits, TRIALS, Run(seed, None, False))
        models = [tuned[name] for name in IN_LIBRARIES]
        for k, (_, test) in enumerate(splits):
            tests = (balanced_accuracy_score(y[test], own.answers[k][:, 0] > 0) for own in models)
            found.append([[own.fits[k].inner_score for own in models], list(tests)])
    return np.reshape(found, (SEEDS[engine], SPLITS, 2, -1)).mean(axis=0).swapaxes(1, 2)


def search() -> None:
    tasks = published_studies().values()
    theirs, ours = (np.array([scores(task, engine) for task in tasks]) for engine in SEEDS)
    titles = ("test score", "the libraries'", "difference", "difference in the best inner score")
    row(f"{len(tasks)} tasks", *titles, header=True)
    names = {f"`{name}`": [number] for number, name in enumerate(IN_LIBRARIES)}
    for name, models in (names | {"all nine": list(range(len(names)))}).items():
        own, other = (found[:, :, models].mean(axis=(1, 2)) for found in (ours, theirs))
        gain = own - other  # tasks by (inner, test)
        row(name, f"{own[:, 1].mean():.3f}", f"{other[:, 1].mean():.3f}", *map(mean, gain.T[::-1]))
