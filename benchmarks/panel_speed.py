"""The wrapper against scikit-learn's forward selection.

scikit-learn gets the same folds, candidates, loss and stopping rule on a few of the resamples,
and its time is scaled up. Both run on one core.
"""

import numpy as np
from markdown import compared, row
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.model_selection import PredefinedSplit
from studies import seconds

from metabo_r import simulate_dataset
from metabo_r.prepare.study import open_study
from metabo_r.workflows.panel.filter import ranked
from metabo_r.workflows.panel.wrapper import Search, forward_panels, resamples
from metabo_r.workflows.panel.wrapper_kernel import MOST_MEMBERS, TEMPER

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
        return resamples(design, FOLDS, count, candidates, np.random.default_rng(1))

    ours, theirs = [], []
    own = seconds(lambda: ours.extend(forward_panels(values, design, draws(REPEATS), search)))
    few = [draw for batch in draws(PEER_REPEATS) for draw in zip(*batch[:2], strict=True)]
    peer = seconds(lambda: theirs.extend(peer_panel(values, design.y, *draw) for draw in few))
    same = sum(sorted(a) == b for a, b in zip(ours, theirs, strict=False))
    times = compared(own, peer * REPEATS / PEER_REPEATS)
    row(2 * subjects, candidates, *times, f"{same} of {PEER_REPEATS}")


def panel():
    row(
        "samples", "candidates", "1,000 repeats", "scikit-learn", "times", "same panel", header=True
    )
    for shape in ((30, 10), (30, 50), (498, 30)):
        compare(*shape)
