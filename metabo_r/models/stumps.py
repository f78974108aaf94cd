"""One threshold per feature: the single-feature models.

A study is sorted once. Each training part is then a set of weights, with 0 for the other rows.
"""

from collections.abc import Callable

import numpy as np

from metabo_r.core.compiling import Index, inlined, kernel
from metabo_r.core.ranking import sorted_rows
from metabo_r.data.resampling import Split
from metabo_r.prepare.preparation import FittedPreparation
from metabo_r.prepare.study import Study

#: From labels and weights: each kept feature's impurity, and which test rows it calls positive.
Fitter = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]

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


class Stumps:
    """Fits a stump to each feature of a study: balanced, or as scikit-learn does if published."""

    def __init__(self, study: Study) -> None:
        self.study, options, x = study, study.preparation, study.x
        # Otherwise each training part would fill or normalise the rows into an order of its own.
        self._shared_order = None
        if options.normalize == "none" and options.impute != "median":
            known = np.where(np.isnan(x), 0, x) if options.impute == "zero" else x
            self._shared_order = sorted_rows(known)

    def answers(self, split: Split) -> tuple[np.ndarray, int]:
        """Test rows by all features: is it called positive? And the column that training picks."""
        study, (train, test) = self.study, split
        fitted, design = study.prepare(train, scaled=False), study.design.take(train)
        balanced = design.training_weights()
        weights = np.ones(len(train)) if study.published else balanced
        impurity, called = self.fitter(fitted, split, study.published)(design.y, weights)
        answers = np.zeros((len(test), study.x.shape[1]), dtype=bool)
        answers[:, fitted.kept] = called
        purest = fitted.restricted(impurity <= impurity.min() + _ROUNDING)
        if len(purest.kept) == 1:
            return answers, int(purest.kept[0])
        # Ties go to the largest standardised class difference, then to the first.
        x = purest.filled(study.x[train])
        difference = np.abs((balanced * (2 * design.y - 1)) @ x)
        separation = difference / np.maximum(x.std(axis=0), np.finfo(float).tiny)
        return answers, int(
            purest.kept[np.argmax(separation >= separation.max() * (1 - _ROUNDING))]
        )

    def fitter(self, fitted: FittedPreparation, split: Split, single: bool = False) -> Fitter:
        """Fits the stumps of one split, to any labels and weights of its training rows."""
        (train, test), kept, x, order = split, fitted.kept, self.study.x, self._shared_order
        tested = fitted.filled(x[test]).astype(np.float32 if single else np.float64, copy=False)
        if order is None:
            x, kept = fitted.filled(x), np.arange(len(kept))
            order = sorted_rows(x)

        def fit(y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            by_class = np.zeros((len(x), 2))
            by_class[train, y] = weights
            impurity, thresholds = np.empty((2, len(kept)))
            calls = np.empty((2, len(kept)), dtype=bool)
            _fit_stumps(x, order, kept, fitted.fill, by_class, single, impurity, thresholds, calls)
            above = np.greater(tested, thresholds)
            return impurity, (above & calls[1]) | (~above & calls[0])

        return fit
