"""What the members see of a sample: its values, its ratios and its profile, all robustly scaled."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from metabo_r.core.compiling import kernel
from metabo_r.models.blend.partners import correlated_pairs

_KNOTS = 17
_LEAST_SPREAD = 1e-9  # of standardised values; less is rounding


@dataclass(frozen=True, kw_only=True, eq=False)
class Scale:
    """``(value - center) / spread``. A constant column has an infinite spread."""

    center: np.ndarray
    spread: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        scaled = x - self.center
        scaled /= self.spread
        return scaled


def standard_scale(x: np.ndarray, least: float = _LEAST_SPREAD) -> Scale:
    deviation = x.std(axis=0)
    varies = (deviation > least) & (x != x[0]).any(axis=0)
    return Scale(center=x.mean(axis=0), spread=np.where(varies, deviation, np.inf))


@dataclass(frozen=True, kw_only=True, eq=False)
class SoftClip:
    """Leaves the bulk of a column nearly as it is, and draws its outliers in."""

    robust: Scale
    after: Scale

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return self.after(np.tanh(self.robust(x)))


def soft_clip(x: np.ndarray) -> tuple[SoftClip, np.ndarray]:
    low, middle, high = _quantiles(x, np.array([0.16, 0.5, 0.84])).T
    robust = Scale(center=middle, spread=np.maximum(high - low, standard_scale(x).spread / 2))
    clipped = np.tanh(robust(x))
    after = standard_scale(clipped)
    return SoftClip(robust=robust, after=after), after(clipped)


@dataclass(frozen=True, kw_only=True, eq=False)
class NormalScores:
    """Reads a value's normal score off some quantiles of its training column."""

    quantiles: np.ndarray  # (columns, knots)
    scores: np.ndarray  # (knots,)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return _interpolated(np.ascontiguousarray(x), self.quantiles, self.scores)


def normal_scores(x: np.ndarray) -> NormalScores:
    places = np.linspace(0, 1, min(_KNOTS, len(x)))
    places = (places + (1 - np.cos(np.pi * places)) / 2) / 2  # closer together in the tails
    scores = ndtri((places * (len(x) - 1) + 1) / (len(x) + 1))
    return NormalScores(quantiles=_quantiles(x, places), scores=scores)


@dataclass(frozen=True, kw_only=True, eq=False)
class Views:
    """Makes one wide matrix: the features, then the contrasts of ``pairs``, then the profile.

    The profile is each feature less the sample's overall level, which takes out dilution, and
    then that level.
    """

    standard: Scale
    features: SoftClip
    pairs: np.ndarray
    contrasts: SoftClip
    profile: NormalScores

    def __call__(self, x: np.ndarray) -> np.ndarray:
        standard = self.standard(x)
        features = self.features(standard)
        contrasts = self.contrasts(contrasts_of(standard, self.pairs))
        return np.hstack([features, contrasts, self.profile(_profile(standard, features))])

    def to_features(self, amounts: np.ndarray) -> np.ndarray:
        """Amounts per column of the wide matrix, handed to the features that make the column."""
        count = len(self.standard.center)
        own, contrasts, profile = np.split(amounts[:-1], [count, count + len(self.pairs)])
        shared = np.bincount(self.pairs.ravel(), np.repeat(contrasts / 2, 2), count)
        return own + shared + profile + amounts[-1] / count


def fit_views(x: np.ndarray) -> tuple[Views, np.ndarray]:
    """The views, and what they make of ``x``."""
    scale = standard_scale(x, least=0)
    standard = scale(x)
    clip, features = soft_clip(standard)
    pairs = correlated_pairs(features)
    contrast_clip, contrasts = soft_clip(contrasts_of(standard, pairs))
    profile = _profile(standard, features)
    del standard
    scores = normal_scores(profile)
    profile = scores(profile)
    views = Views(
        standard=scale, features=clip, pairs=pairs, contrasts=contrast_clip, profile=scores
    )
    return views, np.hstack([features, contrasts, profile])


def contrasts_of(standard: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    return standard.take(pairs[:, 0], axis=1) - standard.take(pairs[:, 1], axis=1)


def _profile(standard: np.ndarray, features: np.ndarray) -> np.ndarray:
    level = features.mean(axis=1, keepdims=True)
    return np.hstack([standard - level, level])


def _quantiles(x: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Columns by places, as ``np.quantile`` has them. One plain sort is several times faster."""
    rising = np.sort(np.ascontiguousarray(x.T), axis=1)
    position = places * (len(x) - 1)
    below, above = (rising.take(side(position).astype(int), axis=1) for side in (np.floor, np.ceil))
    return below + (above - below) * (position % 1)


@kernel
def _interpolated(x: np.ndarray, quantiles: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Level beyond the ends. A value that several quantiles share gets the middle of them."""
    result = np.empty(x.shape)
    for row in range(x.shape[0]):
        for column in range(x.shape[1]):
            value, below, reached = x[row, column], 0, 0
            for knot in range(len(scores)):
                below += quantiles[column, knot] < value - _LEAST_SPREAD
                reached += quantiles[column, knot] <= value + _LEAST_SPREAD
            if reached > below:
                score = (scores[below] + scores[reached - 1]) / 2
            elif below == 0 or below == len(scores):
                score = scores[max(below - 1, 0)]
            else:
                low, high = quantiles[column, below - 1], quantiles[column, below]
                rise = scores[below] - scores[below - 1]
                score = scores[below - 1] + rise * (value - low) / (high - low)
            result[row, column] = score
    return result
