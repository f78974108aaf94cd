"""One threshold per feature: the single-feature models.

A study is sorted once. Each training part is then a set of weights, with 0 for the other rows.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from metabo_r.core.compiling import Index, inlined, kernel
from metabo_r.core.ranking import sorted_rows
from metabo_r.prepare.preparation import FittedPreparation
from metabo_r.prepare.study import Study

_SKLEARN_TIE = 1e-7  # scikit-learn does not split between values closer than this
_ROUNDING = 1e-9


@inlined
def _value(x: np.ndarray, row: int, column: Index, fill: float, single: bool) -> float:
    value = x[row, column] if x[row, column] == x[row, column] else fill
    return np.float64(np.float32(value)) if single else value


@kernel
def _fit_stumps(
    x: np.ndarray,  # (rows, all features), missing as NaN
    order: np.ndarray,  # (all features, rows)
    kept: np.ndarray,
    fill: np.ndarray,
    weights: np.ndarray,  # (rows, 2): of each row as a control and as a case
    single: bool,  # compare in single precision, as scikit-learn does
    impurity: np.ndarray,  # these three are filled, for each kept feature
    thresholds: np.ndarray,
    calls: np.ndarray,  # (2, kept): is a value below, and one above, called a case?
) -> None:
    """Per feature, the cut with the least weighted Gini impurity.

    A quick bound passes over most cuts. The rest get scikit-learn's arithmetic, step for step, so
    that equally good cuts fall its way.
    """
    controls, cases = 0.0, 0.0
    for row in range(len(x)):
        controls, cases = controls + weights[row, 0], cases + weights[row, 1]
    total = controls + cases
    for j in range(len(kept)):
        column, best, bar, threshold = np.uint64(kept[j]), np.inf, 0.0, np.inf
        below_is_case = above_is_case = cases > controls * (1 + 1e-12)
        low_controls, low_cases, last = 0.0, 0.0, order[column, 0]
        for place in range(np.uint64(len(x))):
            row = order[column, place]
            weight = weights[row, 0] + weights[row, 1]
            low, lean = low_cases + low_controls, low_cases * controls - low_controls * cases
            if (lean * lean >= bar * low * (total - low)) & (low * weight > 0):
                value = _value(x, last, column, fill[j], single)
                following = _value(x, row, column, fill[j], single)
                if following > (np.float32(value + _SKLEARN_TIE) if single else value):
                    high_cases, high_controls = cases - low_cases, controls - low_controls
                    high = high_cases + high_controls
                    low_gini = 1 - (low_controls**2 + low_cases**2) / low**2
                    high_gini = 1 - (high_controls**2 + high_cases**2) / high**2
                    if high * high_gini + low * low_gini < best:
                        best = high * high_gini + low * low_gini
                        bar = lean * lean / (low * high) * (1 - _ROUNDING)
                        threshold = value / 2 + following / 2
                        below_is_case = low_cases > low_controls
                        above_is_case = high_cases > high_controls
            last = row if weight > 0 else last
            low_controls, low_cases = low_controls + weights[row, 0], low_cases + weights[row, 1]
        impurity[j], thresholds[j] = best, threshold
        calls[0, j], calls[1, j] = below_is_case, above_is_case


@dataclass(frozen=True, eq=False)
class FittedStumps:
    """A threshold for each kept feature."""

    preparation: FittedPreparation
    impurity: np.ndarray
    thresholds: np.ndarray
    calls: np.ndarray
    single: bool
    chosen: int = -1  # the column that its training part picks

    def called(self, filled: np.ndarray) -> np.ndarray:
        """Rows by kept features: is it called positive?"""
        above = np.greater(filled.astype(np.float32) if self.single else filled, self.thresholds)
        return (above & self.calls[1]) | (~above & self.calls[0])

    def scores(self, x: np.ndarray) -> np.ndarray:
        """Every feature is a variant."""
        answers = np.zeros((x.shape[1], len(x), 1), dtype=bool)
        answers[self.preparation.kept, :, 0] = self.called(self.preparation.filled(x)).T
        return answers


class Stumps:
    """Fits a stump to each feature: balanced, or else as scikit-learn does."""

    def __init__(self, study: Study) -> None:
        self._study, options, x = study, study.preparation, study.x
        # Otherwise each training part would fill or normalise the rows into an order of its own.
        self._shared_order = None
        if options.normalize == "none" and options.impute in ("below", "zero"):
            known = np.where(np.isnan(x), 0, x) if options.impute == "zero" else x
            self._shared_order = sorted_rows(known)

    def fit(self, training: Study, _: int = 0) -> FittedStumps:
        """``training`` is a part of the study."""
        prepared, design = training.prepare(scaled=False), training.design
        balanced, plain = design.training_weights(), not training.protocol.balanced
        weights = np.ones(len(balanced)) if plain else balanced
        fitted = self.fitter(training, prepared, plain)(design.y, weights)
        purest = prepared.restricted(fitted.impurity <= fitted.impurity.min() + _ROUNDING)
        # Ties go to the largest standardised class difference, then to the first.
        x = purest.filled(training.x)
        difference = np.abs((balanced * (2 * design.y - 1)) @ x)
        separation = difference / np.maximum(x.std(axis=0), np.finfo(float).tiny)
        best = np.argmax(separation >= separation.max() * (1 - _ROUNDING))
        return replace(fitted, chosen=int(purest.kept[best]))

    def inputs(self, prepared: FittedPreparation, x: np.ndarray) -> np.ndarray:
        """What `FittedStumps.called` takes."""
        return prepared.filled(x)

    def fitter(
        self, training: Study, prepared: FittedPreparation, single: bool = False
    ) -> Callable[[np.ndarray, np.ndarray], FittedStumps]:
        """Fits the stumps of one training part, to any labels and weights."""
        kept, x, order = prepared.kept, self._study.x, self._shared_order
        train = pd.Index(self._study.rows).get_indexer(training.rows)
        if order is None:
            x, kept, train = (
                prepared.filled(training.x),
                np.arange(len(kept)),
                np.arange(len(train)),
            )
            order = sorted_rows(x)

        def fit(y: np.ndarray, weights: np.ndarray) -> FittedStumps:
            by_class = np.zeros((len(x), 2))
            by_class[train, y] = weights
            found = *np.empty((2, len(kept))), np.empty((2, len(kept)), dtype=bool)
            _fit_stumps(x, order, kept, prepared.fill, by_class, single, *found)
            return FittedStumps(prepared, found[0], found[1], found[2], single)

        return fit
