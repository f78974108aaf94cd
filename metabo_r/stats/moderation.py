"""Empirical Bayes moderation of variances (Smyth 2004), which gives limma's values."""

import numpy as np
from scipy import optimize, special

_FEWEST_FEATURES = 3
_ZERO_VARIANCE = 1e-5  # of the median: what a perfect fit counts as, since its log is taken
_OUTLIER_LEVEL = 0.05


def moderate(
    variance: np.ndarray, df: np.ndarray, spare_outliers: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Each feature's variance drawn towards that of the others, and its degrees of freedom.

    With ``spare_outliers``, a feature that varies far more than the others allow keeps its own
    variance, which would otherwise be understated.
    """
    known = np.isfinite(variance) & (df > 0)
    if known.sum() < _FEWEST_FEATURES:
        return variance, df
    prior, prior_df = variance_prior(variance[known], df[known])
    own_share = df / (df + prior_df)
    moderated = own_share * variance + (1 - own_share) * prior
    total_df = np.minimum(df + prior_df, df[known].sum())
    if not spare_outliers:
        return moderated, total_df
    outlier = special.fdtrc(df, min(prior_df, 1e8), variance / prior) < _OUTLIER_LEVEL / known.sum()
    if not outlier.any():
        return moderated, total_df
    return np.where(outlier, variance, moderated), np.where(outlier, df, total_df)


def variance_prior(variance: np.ndarray, df: np.ndarray) -> tuple[float, float]:
    """The scale and degrees of freedom of the prior, from the moments of the log variances."""
    variance = np.maximum(variance, _ZERO_VARIANCE * (np.median(variance) or 1))
    halves, which = np.unique(df / 2, return_inverse=True)
    logs = np.log(variance) - (special.digamma(halves) - np.log(halves))[which]
    excess = logs.var(ddof=1) - special.polygamma(1, halves)[which].mean()
    if excess <= 1e-12:  # the variances differ no more than by chance
        return float(variance.mean()), np.inf
    half = optimize.brentq(lambda x: special.polygamma(1, x) - excess, 1e-6, 1e13, maxiter=200)
    return float(np.exp(logs.mean() + special.digamma(half) - np.log(half))), 2 * half
