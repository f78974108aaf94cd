"""The range of the values that a model was trained on, and which new values lie far outside it.

Real cohorts shift single features by up to 60-fold, and honest samples lie beyond the range now and
then. Other units are a thousandfold off. The limits lie between; benchmarks/new_samples.py measures
both kinds of error.
"""

from dataclasses import dataclass

import numpy as np

_BEYOND, _FROM_MEDIAN, _COHORT_FROM_MEDIAN, _TOGETHER = np.log2([10, 128, 85, 32])
_STEADY_WIDTHS = 4  # of the range, for a feature that varies too little to be judged in folds
_WIDTHS, _COHORT_WIDTHS, _TOGETHER_WIDTHS = 3, 0.75, 0.5  # for values that are not amounts
_FEWEST_FOR_A_LEVEL, _FEWEST_FOR_A_SPREAD, _COLLAPSED = 3, 8, 1 / 50
_BASES = np.log2([2, np.e, 10])
_UNLIKELY_GAPS, _UNLIKELY_COHORT_GAPS = 1e-3, 1e-6


@dataclass(frozen=True, kw_only=True, eq=False)
class TrainingRange:
    """Per feature of a model, after normalising.

    Attributes
    ----------
    amounts
        Whether values are positive amounts, and so are taken in log2. Zeros then count as gaps.
    to_folds
        What turns a difference into log2 of a fold change; NaN where that is not known.
    quantiles
        Of the values so taken: the lowest, the three quartiles and the highest.
    missing
        The chance that a value is missing.
    """

    amounts: np.ndarray
    to_folds: np.ndarray
    quantiles: np.ndarray
    missing: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, measured: bool, log_base: float | None) -> "TrainingRange":
        """``measured`` says whether the table holds amounts, rather than logarithms or scores."""
        amounts = ~(values < 0).any(axis=0) & (measured and not log_base)
        taken = _taken(values, amounts)
        return cls(
            amounts=amounts,
            to_folds=np.where(amounts, 1, np.log2(log_base) if log_base else np.nan),
            quantiles=_quantiles(taken, [0, 0.25, 0.5, 0.75, 1]),
            missing=(np.sum(np.isnan(values) | (values == 0), axis=0) + 1) / (len(values) + 2),
        )

    def measured(self, row: int) -> np.ndarray:
        """A row of ``quantiles`` in the units of the measurements."""
        return np.exp2(self.quantiles[row], where=self.amounts, out=self.quantiles[row].copy())

    def far(self, values: np.ndarray) -> np.ndarray:
        """Samples by features: far outside on its own, or among others of its file that are."""
        taken = _taken(values, self.amounts)
        shift, beyond = self._placed(taken)
        far = self._outside(shift, beyond, _FROM_MEDIAN, _BEYOND, _WIDTHS)
        # A shifted cohort takes its tails along, and `far_cohort` judges it as a whole.
        has_level = np.sum(~np.isnan(taken), axis=0) >= _FEWEST_FOR_A_LEVEL
        far &= ~(has_level & (np.abs(taken - _quantiles(taken, [0.5])) * self.to_folds < _BEYOND))
        # Part of a file in other units: those that came out a little nearer belong to it too.
        outside = self._outside(shift, beyond, _TOGETHER, 0, _TOGETHER_WIDTHS)
        for side in (shift > 0, shift < 0):
            many = np.sum(far & side, axis=0) >= max(_FEWEST_FOR_A_LEVEL, 0.05 * len(far))
            far |= outside & side & many
        return far

    def far_cohort(self, values: np.ndarray) -> np.ndarray:
        """Samples by features: the level or the spread of its cohort is out of the question."""
        taken = _taken(values, self.amounts)
        count = np.sum(~np.isnan(taken), axis=0)
        lower, median, upper = _quantiles(taken, [0.25, 0.5, 0.75])
        far = self._outside(*self._placed(median), _COHORT_FROM_MEDIAN, 0, _COHORT_WIDTHS)
        usual = self.quantiles[3] - self.quantiles[1]
        collapsed = (upper > lower) & (upper - lower < _COLLAPSED * usual) & np.isnan(self.to_folds)
        shift, beyond = self._placed(taken)
        with_the_rest = (beyond > 0) | (np.abs(taken - median) < np.abs(shift))
        far = far & (count >= _FEWEST_FOR_A_LEVEL) & with_the_rest
        return far | collapsed & (count >= _FEWEST_FOR_A_SPREAD) & ~np.isnan(taken)

    def far_together(self, values: np.ndarray) -> np.ndarray:
        """Per sample: are most of its values well outside the range, on the same side?"""
        shift, beyond = self._placed(_taken(values, self.amounts))
        outside = self._outside(shift, beyond, _TOGETHER, 2, _TOGETHER_WIDTHS)
        most = np.maximum(np.sum(~np.isnan(shift), axis=1) / 2, 1)
        return np.maximum(*(np.sum(outside & s, axis=1) for s in (shift > 0, shift < 0))) > most

    def look_logged(self, values: np.ndarray) -> np.ndarray:
        """Per sample: do its amounts, or those of the cohort, only fit if taken as logarithms?"""
        lowest, lower, median, upper, highest = self.quantiles
        spread = np.fmax((upper - lower) / 1.35, (highest - lowest) / 6)
        usable = self.amounts & (spread > 0) & (np.nan_to_num(values) != 0)

        def misfit(taken: np.ndarray) -> np.ndarray:
            distances = np.minimum(np.abs(taken - median) / np.where(spread > 0, spread, 1), 8)
            return np.sum(distances**2, axis=1, where=usable)

        as_given = misfit(np.log2(np.fmax(values, np.finfo(float).tiny)))
        as_logs = np.array([misfit(values * base) for base in _BASES])

        def logged(given: np.ndarray, logs: np.ndarray, count: np.ndarray) -> np.ndarray:
            return (logs < 6 * count) & (given > 2 * logs + count + 16)

        counts = usable.sum(axis=1)
        whole = logged(as_given.sum(), as_logs.sum(axis=1).min(), counts.sum())
        return logged(as_given, as_logs.min(axis=0), counts) | whole

    def lacking(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The samples and the features that have no value at all, where gaps were rare."""
        gaps = np.isnan(values)
        samples = gaps.all(axis=1) & (np.log(self.missing).sum() < np.log(_UNLIKELY_GAPS))
        return samples, gaps.all(axis=0) & (self.missing ** len(values) < _UNLIKELY_COHORT_GAPS)

    def _placed(self, taken: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The way from the training median, and how far beyond the range that ends."""
        lowest, _, median, _, highest = self.quantiles
        return taken - median, np.maximum(taken - highest, lowest - taken)

    def _outside(
        self, shift: np.ndarray, beyond: np.ndarray, folds: float, margin: float, widths: float
    ) -> np.ndarray:
        width, to_folds = self.quantiles[-1] - self.quantiles[0], self.to_folds
        in_folds = (beyond * to_folds > margin) & (np.abs(shift) * to_folds > folds)
        steady = (beyond * to_folds > _BEYOND) & (beyond > _STEADY_WIDTHS * width)
        in_widths = np.isnan(to_folds) & (beyond > widths * width)
        return in_folds | (steady | in_widths) & (width > 0)


def _taken(values: np.ndarray, amounts: np.ndarray) -> np.ndarray:
    sizes = np.where(values == 0, np.nan, np.abs(values))
    return np.where(amounts, np.log2(sizes), values)


def _quantiles(values: np.ndarray, levels: list[float]) -> np.ndarray:
    """By column, without gaps. numpy's own goes through the columns one by one."""
    ordered, counts = np.sort(values, axis=0), np.sum(~np.isnan(values), axis=0)
    places = np.outer(levels, np.maximum(counts - 1, 0))
    below, above = (
        np.take_along_axis(ordered, cut(places).astype(int), 0) for cut in (np.floor, np.ceil)
    )
    return below + (above - below) * (places % 1)
