"""Panels of every size on one training part, and the size that its own cross-validation favours."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from metabo_r.data.resampling import Design, Split
from metabo_r.evaluate.tuning import INNER_FOLDS
from metabo_r.prepare.preparation import FittedPreparation
from metabo_r.prepare.study import Study
from metabo_r.workflows.panel.description import panel_label
from metabo_r.workflows.panel.discriminant import Moments, comparison_weights
from metabo_r.workflows.panel.held_out import FittedPanel
from metabo_r.workflows.panel.subsets import best_subsets

# Taken at face value, chance correlations lure noise into a panel. But only then is a contrast
# between correlated features found, so that search is used where it does clearly better.
_WARY, _TRUSTING = 0.4, 0.99
_CLEARLY_BETTER = 0.02
_SMOOTHING = 0.5  # in standard deviations of the decision within classes
_DOUBT = 0.1  # over the root of the subjects: about half a standard error
_MOST_ALTERNATIVES = 10


@dataclass(frozen=True, eq=False)
class Path:
    """The best subsets of each size on some training rows, as positions in ``preparation.kept``."""

    study: Study
    preparation: FittedPreparation
    moments: Moments
    subsets: list[np.ndarray]
    trust: float

    def best(self, size: int) -> np.ndarray:
        return self._of_size(size)[0]

    def label(self, subset: np.ndarray) -> str:
        return panel_label(self.study.features[self.preparation.kept[subset]])

    def fit(self, size: int) -> FittedPanel:
        best = self.best(size)
        model = self.moments.take(best).discriminant(self.trust)
        return FittedPanel(self.preparation.restricted(best), model)

    def scores(self, test: np.ndarray, largest: int) -> np.ndarray:
        """Sizes by test rows by classes."""
        x = self.study.x[test]
        return np.array([self.fit(size).scores(x) for size in range(1, largest + 1)])

    def alternatives(
        self, size: int, folds: list[Split], tolerance: float
    ) -> list[tuple[str, float]]:
        """The runners-up that score within the tolerance of the best, all held fixed."""
        subsets, design = self._of_size(size), self.study.design
        columns, places = np.unique(subsets, return_inverse=True)
        values = self.preparation.restricted(columns).scaled(self.study.x)
        correct = np.empty((len(subsets), len(values)))
        for train, test in folds:
            moments = Moments.of(values[train], design.take(train))
            for number, own in enumerate(places):
                decision = (
                    moments.take(own).discriminant(self.trust).decision(values[np.ix_(test, own)])
                )
                correct[number, test] = (decision > 0) == design.y[test]
        differences = (correct - correct[0]) @ design.score_weights()
        others = np.flatnonzero(within(differences, -tolerance))[1 : _MOST_ALTERNATIVES + 1]
        return [(self.label(subsets[number]), differences[number]) for number in others]

    def _of_size(self, size: int) -> np.ndarray:
        return self.subsets[min(size, len(self.subsets)) - 1]


@dataclass(frozen=True, eq=False)
class Curve:
    """Held-out balanced accuracy by size: as counted, and with partial credit near the threshold.

    On a hundred samples the count misses the loss of a needed feature one time in three.
    """

    counted: np.ndarray
    smoothed: np.ndarray
    doubt: float  # allowed for in a difference of smoothed scores

    @classmethod
    def of(cls, decisions: np.ndarray, design: Design) -> "Curve":
        """From held-out decisions, sizes by samples."""
        weights = comparison_weights(design)
        width = _SMOOTHING * np.sqrt(Moments.of(decisions.T, design).variances)
        margins = decisions * (2 * design.y - 1) / width[:, None]
        doubt = _DOUBT / np.sqrt(design.subjects_per_class.sum())
        return cls(((decisions > 0) == design.y) @ weights, ndtr(margins) @ weights, doubt)

    def best_size(self) -> int:
        return int(self.smoothed.argmax()) + 1

    def smallest_size(self, tolerance: float, target: float = np.inf) -> int:
        """The first size within the tolerance of the target or, failing that, of the best size.

        A size is passed over if one more feature may well add more than the tolerance.
        """
        close = within(self.counted, target - tolerance)
        if not close.any():
            close = within(self.counted, self.counted.max() - tolerance)
        gain = np.diff(self.smoothed, append=self.smoothed[-1])
        steady = gain <= max(tolerance - self.doubt, tolerance / 2)
        steady |= within(self.counted, 1 - tolerance)
        return int(np.argmax(close & steady if (close & steady).any() else close)) + 1


def tuned_path(
    study: Study, rows: np.ndarray, largest: int, rng: np.random.Generator
) -> tuple[Path, Curve]:
    """The path on these rows, and how each size does when the search is cross-validated."""
    design, trusts = study.design.take(rows), [_WARY, _TRUSTING]
    decisions = np.empty((len(trusts), largest, len(rows)))
    for train, test in design.folds(INNER_FOLDS, rng):
        for own, path in zip(decisions, _paths(study, rows[train], largest, trusts), strict=True):
            own[:, test] = path.scores(rows[test], largest)[..., 1]
    curves = [Curve.of(own, design) for own in decisions]
    choice = int(curves[1].smoothed.mean() > curves[0].smoothed.mean() + _CLEARLY_BETTER)
    return _paths(study, rows, largest, [trusts[choice]])[0], curves[choice]


def _paths(study: Study, train: np.ndarray, largest: int, trusts: list[float]) -> list[Path]:
    preparation = study.prepare(train)
    moments = Moments.of(preparation.scaled(study.x[train]), study.design.take(train))
    name_rank = np.argsort(np.argsort(study.features[preparation.kept]))
    return [
        Path(study, preparation, moments, best_subsets(moments, name_rank, largest, trust), trust)
        for trust in trusts
    ]


def within(scores: np.ndarray, least: float) -> np.ndarray:
    return scores >= least - 1e-9
