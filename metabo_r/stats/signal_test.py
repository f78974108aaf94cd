"""The one permutation test of whether the outcome shows in the data at all, beyond the design."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from metabo_r.core.ranking import column_ranks
from metabo_r.core.results import SIGNIFICANCE, table
from metabo_r.core.runtime import Run, single_threaded_blas
from metabo_r.data.grouping import codes, group_means, less_group_means
from metabo_r.data.rank_test import with_neutral_gaps
from metabo_r.data.resampling import Design, permutation_p_value
from metabo_r.data.terms import residuals
from metabo_r.evaluate.cross_fit import Predictions
from metabo_r.evaluate.scoring import effective_subjects
from metabo_r.models.blend.partners import correlated_pairs
from metabo_r.models.breiman import ForestGrower, Forests, as_precise
from metabo_r.prepare.study import Study

USUAL_PERMUTATIONS = 499

SIGNAL_TREES = 128
_PATCHY = 0.1  # share of gaps from which a feature is also tested on its measured values alone
_CLEAR_SCORE = 0.005  # the one-sided p-value of a held-out score that is clearly above chance
_CLEARLY_STRONGER = 1.25
_MOST_RATIOS = 20
_RATIOS = {"numerator": str, "denominator": str, "correlation": float, "p_value": float}


def no_ratios() -> pd.DataFrame:
    return table([], **_RATIOS)


@dataclass(frozen=True, eq=False)
class SignalTest:
    p_value: float
    ratios: pd.DataFrame  # that are significant among all those tried, and beat both their members
    permutations: int

    def with_score(self, held_out: Predictions) -> "SignalTest":
        """The probes cannot see everything, so a score clearly above chance counts as well."""
        design = held_out.design
        if design.outcome.numeric:  # one outlier can carry an R²
            return self
        error = np.sqrt(held_out.inflation / 4 / effective_subjects(design))
        by_score = float(ndtr((design.chance - held_out.score) / error))
        if self.p_value <= SIGNIFICANCE or by_score > _CLEAR_SCORE or held_out.study.review.doubted:
            return self
        return replace(self, p_value=by_score * SIGNIFICANCE / _CLEAR_SCORE)


def signal_test(study: Study, run: Run, permutations: int) -> SignalTest:
    """How often shuffled labels do as well as the real ones, on the best of four untuned probes.

    The strongest single feature finds one marker, ridge regression many weak ones, the strongest
    ratio of two correlated features a contrast, and a forest's out-of-bag margin the rest. All are
    computed alike on real and shuffled labels, and put on one scale by their spread over both.
    """
    if study.review.inseparable:  # no other labelling fits the design
        return SignalTest(1.0, no_ratios(), permutations)
    test = study.once(("signal", run.seed, permutations), lambda: _test(study, run, permutations))
    return test


def signal_step(permutations: int) -> str:
    return (
        f"Any signal was tested for with {permutations:,} label permutations, on the best of the "
        "strongest single feature, the strongest ratio, ridge regression and a random forest."
    )


def forest_values(study: Study) -> np.ndarray:
    """The blind preparation's values, less what order and covariates explain where uneven.

    Trees would otherwise spend their splits on features that only follow those.
    """
    prepared, design = study.blind_preparation, study.design
    if not design.confounders:
        return prepared.filled(study.x)
    batch = codes(design.batch)
    with single_threaded_blas():
        terms = less_group_means(design.confounders.values, batch)
        return residuals(less_group_means(prepared.scaled(study.x), batch), terms)[0]


class _LinearProbes:
    """Partial correlations with the outcome, per subject and beyond the design."""

    def __init__(self, study: Study) -> None:
        self._design = design = study.design
        prepared = study.blind_preparation
        scaled, gaps = prepared.scaled(study.x), np.isnan(study.x)[:, prepared.kept]
        patchy = gaps.mean(axis=0) >= _PATCHY
        values = self._per_subject(scaled)
        neutral = self._per_subject(with_neutral_gaps(scaled[:, patchy], gaps[:, patchy]))
        self.singles = self._normal_scores(np.hstack([values, neutral]))
        self.pairs = correlated_pairs(self.singles[:, : values.shape[1]] * np.sqrt(len(values)))
        self.contrasts = self._normal_scores(values[:, self.pairs] @ [1.0, -1.0])
        self._root = _ridge_root(values)
        self._first = design.first_of_cell

    def _per_subject(self, values: np.ndarray) -> np.ndarray:
        design = self._design
        centred = less_group_means(values, codes(design.batch))
        return _unit_beyond(design, group_means(centred, design.cell))

    def _normal_scores(self, values: np.ndarray) -> np.ndarray:
        return _unit_beyond(self._design, ndtri(column_ranks(values) / (len(values) + 1)))

    def __call__(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Per labelling: the strength of each single feature, of each ratio, and of the ridge."""
        targets = self._design.outcome.targets(labels[:, self._first])
        leverage = np.sum(self._root**2, axis=1)
        single, ratio, ridge = np.zeros((3, 1, 1))
        for column in targets.T[-1:] if targets.shape[-1] < 3 else targets.T:
            member = _unit_beyond(self._design, column).T
            single = single + (member @ self.singles) ** 2
            ratio = ratio + (member @ self.contrasts) ** 2
            ridge = ridge + np.sum((member @ self._root) ** 2, axis=1) - member**2 @ leverage
        return np.sqrt(single), np.sqrt(ratio), ridge[0]


def _unit_beyond(design: Design, values: np.ndarray) -> np.ndarray:
    rest = design.beyond(values)[0]
    lengths = np.linalg.norm(rest, axis=0)
    return rest / np.where(lengths > 1e-9, lengths, np.inf)


def _test(study: Study, run: Run, permutations: int) -> SignalTest:
    x, design = forest_values(study), study.design
    if design.outcome.numeric:  # by its ranks, so that neither skew nor outliers decide
        design = design.relabel(ndtri(column_ranks(design.y[:, None])[:, 0] / (len(x) + 1)))
        study = replace(study, design=design.for_fitting())
    with single_threaded_blas():
        linear = _LinearProbes(study)

    def probes(forests: Forests) -> np.ndarray:
        single, ratio, ridge = linear(forests.labels)
        best_ratio = ratio.max(axis=1, initial=0)
        return np.column_stack([best_ratio, single.max(axis=1), ridge, forests.margin])

    trees = as_precise(SIGNAL_TREES, len(x))
    grower = ForestGrower(x, study.design, trees=trees, balanced=True, importance=False)
    with grower.grow_with_shuffles(permutations, run, "Testing for a signal", "signal") as chunks:
        found = np.vstack([probes(forests) for forests in chunks])
    spread = found.std(axis=0)
    standard = (found - found.mean(axis=0)) / np.where(spread > 1e-9, spread, np.inf)
    best = standard.max(axis=1)
    p_value = max(float(_p_values(best[1:], best[0])), study.review.drift_p_value)
    ratios = _ratios(study, linear, found[1:, 0]) if p_value <= SIGNIFICANCE else no_ratios()
    return SignalTest(p_value, ratios, permutations)


def _p_values(shuffled: np.ndarray, real: np.ndarray) -> np.ndarray:
    exceeding = len(shuffled) - np.searchsorted(np.sort(shuffled), real - 1e-9)
    return permutation_p_value(exceeding, len(shuffled))


def _ratios(study: Study, linear: _LinearProbes, shuffled_best: np.ndarray) -> pd.DataFrame:
    [single], [ratio], _ = linear(study.design.y[None])
    p_values, names = _p_values(shuffled_best, ratio), study.features[study.blind_preparation.kept]
    members = single[linear.pairs].max(axis=1, initial=0)
    telling = (p_values <= SIGNIFICANCE) & (ratio > _CLEARLY_STRONGER * members)
    last = study.design.outcome.targets(study.design.y[study.design.first_of_cell])[:, -1]
    rows = []
    for k in sorted(np.flatnonzero(telling), key=lambda k: -ratio[k])[:_MOST_RATIOS]:
        pair = linear.pairs[k][:: 1 if last @ linear.contrasts[:, k] > 0 else -1]
        rows.append((*names[pair], linear.singles[:, pair].prod(axis=1).sum(), p_values[k]))
    return table(rows, **_RATIOS)


def _ridge_root(values: np.ndarray) -> np.ndarray:
    """A matrix no larger than ``values`` whose product with itself is the ridge's hat matrix."""
    wide = len(values) <= values.shape[1]
    variances, axes = np.linalg.eigh(values @ values.T if wide else values.T @ values)
    variances = np.maximum(variances, 0)
    root = axes * np.sqrt(variances) if wide else values @ axes
    return root / np.sqrt(variances + (variances.mean() or 1))
