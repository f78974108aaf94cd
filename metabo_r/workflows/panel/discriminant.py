"""Linear discriminant analysis with equal priors, weighted so that batch effects cancel.

A numeric outcome is served by the same moments: its two "classes" are what each feature's line
gives one standard deviation below and above the mean. The discriminant is then least squares.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from metabo_r.core.ranking import column_ranks
from metabo_r.data.resampling import Design
from metabo_r.models.blend.loss import SquaredLoss
from metabo_r.models.portable import LinearModel

#: The least variance within classes, as a share of the total. It keeps the weight of a feature
#: that is constant within each class finite.
VARIANCE_FLOOR = 1e-3
_LEAST_SLACK = 0.25  # between the effect sizes of like features, in standard deviations


@dataclass(frozen=True, eq=False)
class Moments:
    """Class means, and the spread around them with every class counting equally."""

    means: np.ndarray  # classes by features
    residuals: np.ndarray  # samples by features, weighted so that their products are covariances
    numeric: SquaredLoss | None = None

    @classmethod
    def of(cls, values: np.ndarray, design: Design) -> "Moments":
        return cls.weighted(values, design, design.comparison_weights())

    @classmethod
    def weighted(cls, values: np.ndarray, design: Design, weights: np.ndarray) -> "Moments":
        if design.outcome.numeric:
            loss, shares = SquaredLoss.of(design.y, weights), weights / weights.sum()
            target, centre = loss.targets(design.y), shares @ values
            slopes = (shares * target.T) @ values
            residuals = np.sqrt(shares)[:, None] * (values - centre - target * slopes)
            return cls(centre + slopes * [[-1], [1]], residuals, loss)
        shares = np.eye(design.n_classes)[design.y] * weights[:, None]
        shares /= np.maximum(shares.sum(axis=0), np.finfo(float).tiny)
        means = shares.T @ values
        weights = np.sqrt(shares.mean(axis=1, keepdims=True))
        return cls(means, weights * (values - means[design.y]))

    def take(self, columns: np.ndarray) -> "Moments":
        return replace(self, means=self.means[:, columns], residuals=self.residuals[:, columns])

    def to_shrink(self) -> "Moments":
        """For a number, the same with the whole spread of each feature.

        Unrelated causes of a number are correlated once it is given, so those correlations must
        not be shrunk to zero.
        """
        if not self.numeric:
            return self
        return Moments(self.means, np.vstack([self.residuals, np.diff(self.means, axis=0) / 2]))

    @cached_property
    def variances(self) -> np.ndarray:
        within = np.einsum("ij,ij->j", self.residuals, self.residuals)
        variances = np.maximum(within, VARIANCE_FLOOR * (within + self.means.var(axis=0)))
        return np.where(variances > 1e-20 * self.means[0] ** 2, variances, 1)

    def correlations(self, columns: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Within classes, of these columns with all."""
        standard = self.residuals / np.sqrt(self.variances)
        return standard[:, columns].T @ standard

    def shrunk_correlations(self, reliance: float) -> np.ndarray:
        """With ``reliance`` under 1, even the correlations of copied features can be inverted."""
        correlations = reliance * self.correlations()
        np.fill_diagonal(correlations, 1)
        return correlations

    def discriminant(self, reliance: float = 0) -> LinearModel:
        """Its decisions are log odds, or the expected number. It is diagonal at a reliance of 0."""
        centre, deviations = self.means.mean(axis=0), np.sqrt(self.variances)
        if self.numeric:
            overall = self.to_shrink()
            own = overall.discriminant(reliance).weights
            covariance = own @ (self.means[1] - centre)
            slope = covariance / (np.sum((overall.residuals @ own) ** 2) or 1)
            own = own * slope
            return self.numeric.in_own_units(own, -centre @ own, 1 - slope * covariance)
        offsets = ((self.means - centre) / deviations).T
        solved = (
            np.linalg.solve(self.shrunk_correlations(reliance), offsets) if reliance else offsets
        )
        weights = solved / deviations[:, None]
        intercept = -centre @ weights - (offsets * solved).sum(axis=0) / 2
        if len(self.means) > 2:
            return LinearModel(weights=weights, intercept=intercept)
        return LinearModel(
            weights=weights[:, 1] - weights[:, 0], intercept=float(intercept[1] - intercept[0])
        )


def likeness(moments: Moments, columns: np.ndarray) -> np.ndarray:
    """These columns by all: the rank correlation within classes, or 0 if their effects differ.

    Two features that only share the class difference are not alike: each adds evidence. Ranks
    keep one imputed value from hiding that two ions move together.
    """
    centred = moments.means - moments.means.mean(axis=0)
    within = _cosines(column_ranks(moments.residuals) - (len(moments.residuals) + 1) / 2, columns)
    overall = _cosines(np.vstack([moments.residuals, centred / np.sqrt(len(centred))]), columns)
    offsets = centred / np.sqrt(moments.variances)
    gaps = np.ptp(offsets[:, None] * np.sign(within) - offsets[:, columns, None], axis=0)
    effects = np.ptp(offsets, axis=0)
    slack = np.maximum(np.maximum(effects, effects[columns, None]) / 2, _LEAST_SLACK)
    copies = np.abs(overall) > 1 - VARIANCE_FLOOR  # these may have no spread within classes
    return np.where(copies, overall, within * (gaps <= slack))


def _cosines(values: np.ndarray, columns: np.ndarray) -> np.ndarray:
    unit = values / np.maximum(np.linalg.norm(values, axis=0), np.finfo(float).tiny)
    return np.clip(unit[:, columns].T @ unit, -1, 1)
