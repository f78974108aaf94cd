"""Panels of every size on one training part, and the size that its own cross-validation favours."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from metabo_r.core.runtime import Run
from metabo_r.data.protocol import INNER_FOLDS
from metabo_r.data.resampling import Split
from metabo_r.evaluate.cross_fit import Predictions, Variants, cross_fit, cross_fit_each
from metabo_r.evaluate.predictor import Predictor
from metabo_r.prepare.preparation import FittedPreparation
from metabo_r.prepare.study import Study
from metabo_r.workflows.panel.description import panel_label
from metabo_r.workflows.panel.discriminant import Moments
from metabo_r.workflows.panel.subsets import best_subsets

# Taken at face value, chance correlations lure noise into a panel. But only then is a contrast
# between correlated features found, so that search is used where it does clearly better.
_WARY, _RELIANT = 0.4, 0.99
_CLEARLY_BETTER = 0.02
_SMOOTHING = 0.5  # in standard deviations of the decision within classes
_ALLOWANCE = 0.1  # over the root of the subjects: about half a standard error
_MOST_ALTERNATIVES = 10


@dataclass(frozen=True, eq=False)
class Path:
    """The best subsets of each size on some training rows, as positions in ``preparation.kept``."""

    features: tuple[str, ...]
    preparation: FittedPreparation
    moments: Moments
    subsets: list[np.ndarray]
    reliance: float  # on the correlations, from 0 to 1
    largest: int

    def best(self, size: int) -> np.ndarray:
        return self._of_size(size)[0]

    def label(self, subset: np.ndarray) -> str:
        return panel_label([self.features[column] for column in self.preparation.kept[subset]])

    def fit(self, size: int) -> Predictor:
        best = self.best(size)
        model = self.moments.take(best).discriminant(self.reliance)
        prepared = self.preparation.restricted(best)
        return Predictor(features=self.features, preparation=prepared, model=model)

    def scores(self, x: np.ndarray) -> np.ndarray:
        """Each size is a variant."""
        return np.array([self.fit(size).scores(x) for size in range(1, self.largest + 1)])

    def alternatives(
        self, study: Study, size: int, folds: list[Split], tolerance: float, run: Run
    ) -> list[tuple[str, float]]:
        """The runners-up that score within the tolerance of the best, all held fixed."""
        subsets = self._of_size(size)
        columns, places = np.unique(subsets, return_inverse=True)
        prepared = self.preparation.restricted(columns)

        def refit(training: Study, _: int) -> Variants:
            moments = Moments.of(prepared.scaled(training.x), training.design)
            return Variants(
                [
                    Predictor(
                        features=self.features,
                        preparation=prepared.restricted(own),
                        model=moments.take(own).discriminant(self.reliance),
                    )
                    for own in places
                ]
            )

        scores = cross_fit(refit, study, folds, run, "Scoring other panels").variant_scores
        others = np.flatnonzero(within(scores, scores[0] - tolerance))[1 : _MOST_ALTERNATIVES + 1]
        return [(self.label(subsets[number]), scores[number] - scores[0]) for number in others]

    def _of_size(self, size: int) -> np.ndarray:
        return self.subsets[min(size, len(self.subsets)) - 1]


@dataclass(frozen=True, eq=False)
class Curve:
    """Held-out balanced accuracy by size: as counted, and with partial credit near the threshold.

    On a hundred samples the count misses the loss of a needed feature one time in three.
    """

    counted: np.ndarray
    smoothed: np.ndarray
    subjects: int

    @classmethod
    def of(cls, sizes: Predictions) -> "Curve":
        """From held-out answers whose variants are the sizes. An R² needs no smoothing."""
        design, decisions = sizes.design, sizes.scores[:, 0, :, 0]
        subjects = int(design.subjects_per_class.sum())
        if design.outcome.numeric:
            return cls(sizes.variant_scores, sizes.variant_scores, subjects)
        weights = design.comparison_weights()
        width = _SMOOTHING * np.sqrt(Moments.of(decisions.T, design).variances)
        margins = decisions * (2 * design.y - 1) / width[:, None]
        return cls(((decisions > 0) == design.y) @ weights, ndtr(margins) @ weights, subjects)

    def smallest_size(self, tolerance: float, target: float = np.inf) -> int:
        """The first size within the tolerance of the target or, failing that, of the best size.

        A size that beats the target by more than a standard error raises it. A size is passed over
        if one more feature may well add more than the tolerance.
        """
        target = max(target, self.counted.max() - 0.5 / np.sqrt(self.subjects))
        close = within(self.counted, target - tolerance)
        if not close.any():
            close = within(self.counted, self.counted.max() - tolerance)
        gain = np.diff(self.smoothed, append=self.smoothed[-1])
        steady = gain <= max(tolerance - _ALLOWANCE / np.sqrt(self.subjects), tolerance / 2)
        steady |= within(self.counted, 1 - tolerance)
        return int(np.argmax(close & steady if (close & steady).any() else close)) + 1


@dataclass(frozen=True, eq=False)
class TunedPath:
    """A path, and how each size does when the search is cross-validated on the same rows."""

    path: Path
    curve: Curve

    @classmethod
    def fit(cls, study: Study, largest: int, run: Run, rng: np.random.Generator) -> "TunedPath":
        reliances, design = [_WARY, _RELIANT], study.design
        [inner] = cross_fit_each(
            [lambda training, _: Variants(_paths(training, largest, reliances))],
            study,
            design.folds(INNER_FOLDS, rng),
            run,
            "Searching each size",
            keep=lambda _: Variants([]),
        )
        curves = [Curve.of(inner.of_variants([k] * len(inner.splits))) for k in range(2)]
        choice = int(curves[1].smoothed.mean() > curves[0].smoothed.mean() + _CLEARLY_BETTER)
        return cls(_paths(study, largest, [reliances[choice]])[0], curves[choice])

    def scores(self, x: np.ndarray) -> np.ndarray:
        return self.path.scores(x)


def _paths(training: Study, largest: int, reliances: list[float]) -> list[Path]:
    preparation = training.prepare()
    moments = Moments.of(preparation.scaled(training.x), training.design)
    name_rank = np.argsort(np.argsort(training.features[preparation.kept]))
    paths = []
    for reliance in reliances:
        subsets = best_subsets(moments.to_shrink(), name_rank, largest, reliance)
        # Only the features in some subset are kept, or each fold would hold a copy of the table.
        used = np.unique(np.concatenate([own.ravel() for own in subsets]))
        subsets = [np.searchsorted(used, own) for own in subsets]
        prepared, names = preparation.restricted(used), training.feature_names
        paths.append(Path(names, prepared, moments.take(used), subsets, reliance, largest))
    return paths


def within(scores: np.ndarray, least: float) -> np.ndarray:
    return scores >= least - 1e-9
