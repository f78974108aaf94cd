"""The wrapper against scikit-learn's forward selection, and the default run on wide data.

python benchmarks/panel_speed.py

scikit-learn gets the same folds, candidates, loss and stopping rule on a few of the resamples,
and its time is scaled up. Both run on one core.
"""

import resource
import sys
import time
from itertools import islice

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.model_selection import PredefinedSplit

from metabo_r import select_panel, simulate_dataset
from metabo_r.data.study import open_study
from metabo_r.panel.filter import ranked
from metabo_r.panel.wrapper import Search, forward_panels, resamples
from metabo_r.panel.wrapper_kernel import MOST_MEMBERS, TEMPER
from metabo_r.runtime import single_threaded_blas

REPEATS, PEER_REPEATS, FOLDS, MIN_GAIN = 1000, 4, 5, 0.01


class DiagonalLDA(ClassifierMixin, BaseEstimator):
    """Lighter than GaussianNB, which checks its input, so the comparison favours the peer."""

    def fit(self, x, y):
        self.classes_ = np.unique(y)
        self.means_ = np.array([x[y == k].mean(axis=0) for k in self.classes_])
        self.variance_ = np.mean([x[y == k].var(axis=0) for k in self.classes_], axis=0)
        return self

    def score(self, x, y):
        distances = ((x[:, None] - self.means_) ** 2 / self.variance_).sum(axis=2)
        return np.log(softmax(-TEMPER * distances / 2, axis=1)[np.arange(len(y)), y]).mean()


def peer_panel(values, y, fold, left_out):
    seen = fold != left_out
    selector = SequentialFeatureSelector(
        DiagonalLDA(), tol=MIN_GAIN, cv=PredefinedSplit(fold[seen])
    )
    return selector.fit(values[seen], y[seen]).get_support(indices=True).tolist()


def compare(subjects, candidates):
    study = open_study(simulate_dataset(subjects=subjects, ions=1, seed=1))
    design, values = study.design, study.blind_preparation.scaled(study.x)
    values = values[:, ranked(values, design, np.arange(values.shape[1]), candidates)[0]]
    search = Search(
        repeats=REPEATS,
        cutoff=None,
        max_candidates=candidates,
        folds=FOLDS,
        max_size=MOST_MEMBERS,
        criterion="log_loss",
        min_gain=MIN_GAIN,
        max_correlation=1,
    )

    def draws(count):
        return islice(resamples(design, FOLDS, np.random.default_rng(1)), count)

    forward_panels(values, design, draws(1), search)  # loads the kernel
    start = time.process_time()
    ours = forward_panels(values, design, draws(REPEATS), search)
    middle = time.process_time()
    theirs = [peer_panel(values, design.y, *draw) for draw in draws(PEER_REPEATS)]
    own, peer = middle - start, (time.process_time() - middle) * REPEATS / PEER_REPEATS
    same = sum(sorted(a) == b for a, b in zip(ours, theirs, strict=False))
    print(
        f"| {2 * subjects} | {candidates} | {own:.3f} s | {peer:,.0f} s | {peer / own:,.0f} | "
        f"{same} of {PEER_REPEATS} |"
    )


print("| samples | candidates | 1,000 repeats | scikit-learn | ratio | same panel |")
print("| --- " * 6 + "|")
with single_threaded_blas():
    for shape in ((30, 10), (30, 50), (498, 30)):
        compare(*shape)

wide = simulate_dataset(subjects=40, features=42_572, signals=20, seed=1)
wall, cpu = time.perf_counter(), time.process_time()
select_panel(wide, seed=1, progress=False)
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
    1e6 if sys.platform == "darwin" else 1e3
)
print("\n| default run | wall time | CPU time | peak memory |\n| --- | --- | --- | --- |")
print(
    f"| 80 by 42,572 | {time.perf_counter() - wall:.1f} s | {time.process_time() - cpu:.1f} s | "
    f"{peak:,.0f} MB |"
)
