"""The variance of a random intercept, by restricted maximum likelihood, for many features at once.

The residual variance is profiled out, which leaves one number per feature to search: the ratio of
the variance between groups to that within.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import elementwise

_LOG_RATIOS = np.arange(-10.0, 15.0, 3.0)
_STEP = 0.02  # of the log ratio, for its derivatives
_TIE = 1e-6  # where the data cannot tell ratios apart, the smallest wins


@dataclass(frozen=True, eq=False)
class VarianceRatio:
    """Per feature. The derivatives are with respect to the log of the ratio."""

    ratio: np.ndarray
    uncertainty: np.ndarray  # the variance of the log ratio; 0 at either end of its range
    residual_slope: np.ndarray  # of the log residual variance
    unbounded: np.ndarray  # nothing varies within groups


def variance_ratio(sums: np.ndarray, sizes: np.ndarray, residual_df: np.ndarray) -> VarianceRatio:
    """Estimate the ratio of each feature.

    ``sums`` is features by groups by columns: the group totals of an orthonormal basis of the
    design and, last, of the least-squares residuals scaled to length 1. ``sizes`` is features by
    groups.
    """
    identity, everyone = np.eye(sums.shape[2]), np.arange(len(sums))

    def profile(log_ratio: np.ndarray, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The deviance and the log residual sum of squares."""
        chosen = slice(None) if len(features) == len(sums) else features
        ratio = np.exp(log_ratio)[:, None]
        inflation = 1 + ratio * sizes[chosen]
        weighted = sums[chosen] * (ratio / inflation)[:, :, None]
        root = np.linalg.cholesky(identity - weighted.mT @ sums[chosen])
        logs = 2 * np.log(np.diagonal(root, axis1=1, axis2=2))
        determinants = np.log(inflation).sum(axis=1) + logs[:, :-1].sum(axis=1)
        return determinants + residual_df[chosen] * logs[:, -1], logs[:, -1]

    grid = [profile(np.full(len(sums), value), everyone)[0] + _TIE * value for value in _LOG_RATIOS]
    best = np.argmin(grid, axis=0)
    log_ratio, unbounded = _LOG_RATIOS[best], best == len(_LOG_RATIOS) - 1
    uncertainty, slope = np.zeros((2, len(sums)))
    inside = np.flatnonzero((best > 0) & ~unbounded)
    if len(inside):
        found = elementwise.find_minimum(
            lambda value, features: profile(value, features.astype(int))[0] + _TIE * value,
            tuple(_LOG_RATIOS[best[inside] + shift] for shift in (-1, 0, 1)),
            args=(inside,),
            tolerances={"xatol": 1e-4},
        )
        log_ratio[inside] = found.x
        below, at, above = (profile(found.x + shift, inside) for shift in (-_STEP, 0, _STEP))
        curvature = (below[0] - 2 * at[0] + above[0]) / _STEP**2
        uncertainty[inside] = 2 / np.where(curvature > 0, curvature, np.inf)
        slope[inside] = (above[1] - below[1]) / (2 * _STEP)
    return VarianceRatio(np.where(best > 0, np.exp(log_ratio), 0), uncertainty, slope, unbounded)
