"""What moves many features of one injection together, read from that injection's own values.

The QCs show which patterns are technical: the overall level, and any further ones that stand out
of their noise. The study samples show only which features are steady enough to read them from.
"""

from dataclasses import dataclass

import numpy as np

from metabo_r.core.components import leading_components
from metabo_r.prepare.correction.injections import overall_level

FEATURES_A_PATTERN = 20
_MOST_PATTERNS = 5
_BIOLOGICAL_PATTERNS = 20
_RIDGE = 0.2  # a feature; keeps the weights spread over many features
_CLIP = 2.5  # standard deviations
_ROUNDS, _CAPPING_ROUNDS = 4, 20
_OWN_SAY = 0.04
_TECHNICAL_LEVEL = 0.4
# A pattern is removed only if it varies among study samples at most this many times as much as
# among QCs. The level gets more room, as samples are pipetted one by one and a pool is not.
_LEVEL_LIMIT, _PATTERN_LIMIT = 3.0, 1.2


@dataclass(frozen=True, eq=False)
class Biology:
    """How study samples vary: each feature's spread, and the patterns that features share."""

    spread: np.ndarray
    patterns: np.ndarray  # features by patterns, in units of the spread

    @classmethod
    def of(cls, residuals: np.ndarray) -> "Biology":
        # The overall level is partly what is to be measured, so only part of it counts as noise.
        level = np.nan_to_num(overall_level(residuals, np.zeros(residuals.shape[1])))
        residuals = residuals - _TECHNICAL_LEVEL * level[:, None]
        spread = np.nanstd(residuals, axis=0)
        steady = (np.mean(np.isnan(residuals), axis=0) < 0.5) & (spread > 1e-9)
        spread = np.where(steady, spread, np.inf)
        standard = np.nan_to_num(residuals / spread)
        _, sizes, patterns = leading_components(standard, _BIOLOGICAL_PATTERNS)
        return cls(spread, patterns * sizes / np.sqrt(len(standard)))

    def _weights(self, loadings: np.ndarray) -> np.ndarray:
        """Generalised least squares, which discounts features that vary together in study samples.

        No feature may have much say in its own correction, or it would lose its biology.
        """
        scaled, shared = loadings / self.spread[:, None], self.patterns
        inner = shared.T @ shared + _RIDGE * len(shared) * np.eye(shared.shape[1])
        free = scaled - shared @ np.linalg.solve(inner, shared.T @ scaled)
        most = max(_OWN_SAY, 1.5 * loadings.shape[1] / len(loadings))
        for _ in range(_CAPPING_ROUNDS):
            weights = free @ np.linalg.pinv(scaled.T @ free)
            free *= (most / np.maximum(np.sum(scaled * weights, axis=1), most))[:, None]
        return weights

    def scores(self, residuals: np.ndarray, loadings: np.ndarray) -> np.ndarray:
        """How much of each technical pattern each row holds, discounting lone extreme values."""
        weights = self._weights(loadings)
        scores = np.zeros((len(residuals), loadings.shape[1]))
        scores[:, 0] = np.nan_to_num(overall_level(residuals, np.zeros(len(loadings))))
        for _ in range(_ROUNDS):
            left = np.nan_to_num((residuals - scores @ loadings.T) / self.spread)
            scores += np.clip(left, -_CLIP, _CLIP) @ weights
        return scores


def technical_patterns(qc_residuals: np.ndarray) -> np.ndarray:
    """Features by patterns: the overall level, then those that stand out of the QCs' noise."""
    qcs, features = qc_residuals.shape
    own = qc_residuals - overall_level(qc_residuals, np.zeros(features))[:, None]
    spread = np.nan_to_num(np.nanstd(own, axis=0))
    standard = np.clip(np.nan_to_num(own / np.where(spread > 0, spread, np.inf)), -3, 3)
    most = min(_MOST_PATTERNS, features // FEATURES_A_PATTERN - 1, qcs // 5)
    _, sizes, patterns = leading_components(standard, most)
    beyond_noise = sizes > 1.2 * (np.sqrt(qcs) + np.sqrt(features))
    return np.column_stack([np.ones(features), patterns[:, beyond_noise] * spread[:, None]])


def mostly_technical(in_samples: np.ndarray, in_qcs: np.ndarray) -> np.ndarray:
    """Mask of the patterns whose scores the QCs account for. The rest is the samples' own."""
    limits = np.where(np.arange(in_qcs.shape[1]) == 0, _LEVEL_LIMIT, _PATTERN_LIMIT)
    return in_samples.std(axis=0) <= limits * in_qcs.std(axis=0, ddof=1)
