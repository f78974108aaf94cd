"""Whether the faster search and kernels find models as good as the scikit-learn stack's."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import peers
from joblib import Memory
from markdown import mean, row
from published_tasks import task_datasets
from sklearn.metrics import balanced_accuracy_score
from studies import real_data

from metabo_r.core.runtime import Run
from metabo_r.data.resampling import published_splits
from metabo_r.evaluate.tuning import fit_splits
from metabo_r.models.catalogue import resolve_models
from metabo_r.prepare.study import Study, open_study

SPLITS, TRIALS, SEEDS, TASKS_PER_STUDY, WIDEST = 2, 50, 2, 2, 1000

# The stack's scores take an hour and do not depend on metabo_r, so a second run reuses them.
_stack_scores = Memory(Path(tempfile.gettempdir()) / "metabo_r-peers", verbose=0).cache(
    peers.tuned_stack_scores
)


def published_studies() -> dict[str, Study]:
    folder = real_data()
    paper = pd.read_csv(folder / "reference/published_tasks.tsv", sep="\t", na_filter=False)
    datasets = task_datasets(folder, paper.groupby("study").head(TASKS_PER_STUDY))
    return {
        name: open_study(data, protocol="published")
        for name, data in datasets.items()
        if data.x.shape[1] <= WIDEST
    }


def their_scores(study: Study) -> np.ndarray:
    """Splits by models by (inner score, test score)."""
    x, y = study.blind_preparation.filled(study.x), study.design.y
    splits = published_splits(len(y), SPLITS)
    return np.array([[_stack_scores(m, x, y, s, TRIALS) for m in peers.STACK] for s in splits])


def our_scores(study: Study) -> np.ndarray:
    """The same, averaged over a few seeds."""
    learners, found = resolve_models(list(peers.STACK), published=True), []
    splits, y = published_splits(len(study.x), SPLITS), study.design.y
    for seed in range(SEEDS):
        for split in fit_splits(study, learners, splits, TRIALS, Run(seed, None, False), ""):
            fits = [split.fits[name] for name in peers.STACK]
            tests = (balanced_accuracy_score(y[split.test], fit.decision > 0) for fit in fits)
            found.append([[fit.inner_score for fit in fits], list(tests)])
    return np.reshape(found, (SEEDS, SPLITS, 2, -1)).mean(axis=0).swapaxes(1, 2)


def search() -> None:
    tasks = published_studies().values()
    theirs, ours = (np.array(list(map(scores, tasks))) for scores in (their_scores, our_scores))
    titles = ("test score", "the stack's", "difference", "difference in the best inner score")
    row(f"{len(tasks)} tasks", *titles, header=True)
    names = {f"`{name}`": [number] for number, name in enumerate(peers.STACK)}
    for name, models in (names | {"all nine": list(range(len(names)))}).items():
        own, other = (scores[:, :, models].mean(axis=(1, 2)) for scores in (ours, theirs))
        gain = own - other  # tasks by (inner, test)
        row(name, f"{own[:, 1].mean():.3f}", f"{other[:, 1].mean():.3f}", *map(mean, gain.T[::-1]))
