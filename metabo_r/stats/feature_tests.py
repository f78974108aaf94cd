"""From each feature's fit to its standard errors, intervals and p-values."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from metabo_r.core.results import FALSE_DISCOVERY_RATE, SIGNIFICANCE
from metabo_r.stats.linear_models import Fits, Regression, fit_features
from metabo_r.stats.moderation import moderate

_TOLERATED_EXCESS = 1.25  # false findings, as a multiple of those expected
_CLEAR_EXCESS = 3
_JUDGED = 500  # features
_NODES = 9


@dataclass(frozen=True, kw_only=True, eq=False)
class FeatureTests:
    """Features by contrasts, and one ``overall`` p-value a feature. NaN where there is no test."""

    estimate: np.ndarray
    standard_error: np.ndarray
    df: np.ndarray
    p_value: np.ndarray
    overall: np.ndarray
    guarded: bool  # the sandwich had a say

    def interval(self) -> tuple[np.ndarray, np.ndarray]:
        df, which = np.unique(self.df, return_inverse=True)
        reach = special.stdtrit(df, 1 - SIGNIFICANCE / 2)[which] * self.standard_error
        return self.estimate - reach, self.estimate + reach


def feature_tests(
    model: Regression, values: np.ndarray, *, moderated: bool, robust: bool
) -> FeatureTests:
    """Test the model's contrasts and hypothesis in each column of ``values``.

    If ``robust``, and the model's standard errors are not shown to be safe, each is also tested
    with the sandwich's, and the larger p-value stands. They fail in opposite cases: the first when
    a small group varies more or holds an outlier, the second when that group happens to miss the
    long tail of a skewed feature.
    """
    fits = fit_features(model, values, sandwich=robust)
    guarded = robust and not _equal_variances_are_safe(fits)

    def settled(variance: np.ndarray, df: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return moderate(variance, df, spare_outliers=robust) if moderated else (variance, df)

    def t_tests(variance: np.ndarray, df: np.ndarray) -> np.ndarray:
        error = np.sqrt(variance * fits.unit)
        return np.array([error, df, 2 * special.stdtr(df, -np.abs(fits.estimate / error))])

    with np.errstate(divide="ignore", invalid="ignore"):
        variance, df = np.stack(list(map(settled, fits.variance.T, fits.df.T)), axis=2)
        tests = t_tests(variance, df)
        if guarded:
            # Other features tell how much this one varies, but not in which samples it does so.
            ratio, noise = _sandwich_ratios(fits)
            sandwich = t_tests(variance * ratio, 2 / (2 / df + noise))
            tests = np.where(np.isnan(tests[2]) | (tests[2] >= sandwich[2]), tests, sandwich)
        error, df, p_value = np.where(np.isnan(tests[2]), np.nan, tests)
        if len(model.contrasts) == 1:
            overall = p_value[:, 0]
        else:
            variance, joint_df = settled(fits.joint_variance, fits.joint_df)
            overall = special.fdtrc(fits.joint_rank, joint_df, fits.joint_square / variance)
            if guarded:
                overall = np.maximum(overall, simes(p_value))
    return FeatureTests(
        estimate=fits.estimate,
        standard_error=error,
        df=df,
        p_value=p_value,
        overall=overall,
        guarded=guarded,
    )


def _sandwich_ratios(fits: Fits) -> tuple[np.ndarray, np.ndarray]:
    """The sandwich variances over the model's, and the variance that chance gives their logs."""
    noise = np.maximum(2 / fits.sandwich_df - 2 / fits.df, 0)
    return fits.sandwich_variance / fits.variance, noise


def _equal_variances_are_safe(fits: Fits) -> bool:
    """A study so small or uneven that chance could hide a real excess is not safe either."""
    found, by_chance = _false_findings(fits)
    return bool(np.all((by_chance <= _TOLERATED_EXCESS) & (found <= _TOLERATED_EXCESS * by_chance)))


def variances_clearly_unequal(model: Regression, values: np.ndarray) -> bool:
    """Whether the model's ordinary tests would find far too much, judged on some features."""
    some = values[:, :: max(values.shape[1] // _JUDGED, 1)]
    found, by_chance = _false_findings(fit_features(model, some, sandwich=True))
    return bool(np.any(found > _CLEAR_EXCESS * by_chance))


def _false_findings(fits: Fits) -> tuple[np.ndarray, np.ndarray]:
    """Per contrast, how many times too often the model's test errs if the sandwich is the truth.

    The level is that of the first discovery, far out in the tail. The second figure is what the
    sandwich's own noise would make of the first.
    """
    level = FALSE_DISCOVERY_RATE / max(len(fits.estimate), 1)

    def excess(ratios: np.ndarray) -> np.ndarray:
        rates = 2 * special.ndtr(special.ndtri(level / 2) / np.sqrt(ratios))
        return np.sum(rates, axis=0, where=known) / known.sum(axis=0) / level

    nodes, weights = special.roots_hermitenorm(_NODES)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio, noise = _sandwich_ratios(fits)
        known = np.isfinite(ratio + noise)
        by_chance = [excess(np.exp(np.sqrt(noise) * node - noise / 2)) for node in nodes]
        return excess(ratio), np.average(by_chance, axis=0, weights=weights)


def detection_p_values(model: Regression, detected: np.ndarray) -> np.ndarray:
    """Per column, whether being measured at all follows the contrasts, given the rest of the model.

    It is a score test, since a clean split leaves no residuals for a t test to use. For two plain
    classes of equal size it is the N - 1 chi-squared test.
    """
    tests = feature_tests(model, detected.astype(float), moderated=False, robust=True)
    explained = tests.estimate**2 / (tests.estimate**2 + tests.df * tests.standard_error**2)
    return simes(special.chdtrc(1, (tests.df + 1) * explained))


def simes(p_values: np.ndarray) -> np.ndarray:
    """Per row, the p-value that any of its tests has found something."""
    made = np.sum(~np.isnan(p_values), axis=1, keepdims=True)
    ranks = np.arange(1, p_values.shape[1] + 1)
    return np.fmin.reduce(np.sort(p_values, axis=1) * made / ranks, axis=1)
