"""Knowing training samples again by their values, whatever their ids and however rounded.

A fresh sample is not much nearer to its nearest training sample than to the next few. Were it one
of them, it would be. Distances are in ranks, so no feature or outlier rules them.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import bdtrc, digamma, gammaln
from scipy.stats import rankdata
from sklearn.neighbors import NearestNeighbors

from metabo_r.prepare.study import Study

_LEADING, _IN_ALL = 32, 64  # features remembered
_NEIGHBOUR = 4  # the one compared with, which lies past a sample's repeated injections
_NEAR = 0.25  # of the distance to that neighbour
_SLACK = 0.02  # of a value, besides rounding
_BY_CHANCE = 1e-5  # for a whole cohort
_LEVELS = (1e-3, 1e-2, 0.05, 0.2)
_MOST_DIMENSIONS, _SAMPLED_ROWS = 8, 300
_DIMENSIONS_A_VALUE = 0.7
_FEWEST_FOR_RANKS = 3  # dimensions: in one, any two cohorts have the same ranks
_BITS = 6  # of a value that tells as much as a unique one
_DIGITS = 12


@dataclass(frozen=True, kw_only=True, eq=False)
class TrainingSamples:
    """What a model remembers of its samples.

    Attributes
    ----------
    columns
        Up to 64 training features: first those that the model leans on most.
    values
        Each sample's values of them: as analysed and, if they were corrected, as read.
    """

    columns: np.ndarray
    values: tuple[np.ndarray, ...]

    @classmethod
    def of(cls, study: Study, leading: np.ndarray) -> "TrainingSamples":
        columns = remembered(study.x, leading)
        values = [study.x[:, columns]]
        if (correction := study.data.correction) is not None:
            as_read = correction.measured.reindex(study.samples, columns=study.features[columns])
            values.append(as_read.to_numpy(float))
        return cls(columns=columns, values=tuple(values))

    def seen(self, x: np.ndarray) -> np.ndarray:
        """Which rows of ``x``, in the training columns, are training samples."""
        new, seen = x[:, self.columns], np.zeros(len(x), dtype=bool)
        for known in self.values:
            shared = ~np.isnan(new).all(axis=0) & (np.fmax.reduce(known) > np.fmin.reduce(known))
            if shared.any():
                seen |= _matched(known[:, shared], new[:, shared])
                seen |= _same_when_rounded(known[:, shared], new[:, shared])
        return seen


def remembered(x: np.ndarray, leading: np.ndarray) -> np.ndarray:
    """The leading columns, then others from all over the table, the fullest first."""
    others = np.setdiff1d(np.arange(x.shape[1]), leading[:_LEADING])
    others = others[:: max(len(others) // (8 * _IN_ALL), 1)]
    gaps = np.mean(np.nan_to_num(x[:, others]) == 0, axis=0).round(1)
    spread_out = np.arange(len(others)) % 8
    return np.concatenate([leading[:_LEADING], others[np.lexsort((spread_out, gaps))]])[:_IN_ALL]


def _matched(known: np.ndarray, new: np.ndarray) -> np.ndarray:
    neighbour = min(_NEIGHBOUR, len(known))
    scales = [_Ranks(column) for column in known.T]
    old, fresh = (
        np.column_stack([scale.of(column) for scale, column in zip(scales, own.T, strict=True)])
        for own in (known, new)
    )
    blur = np.min([s.blur(column) for s, column in zip(scales, known.T, strict=True)], axis=0)
    search = NearestNeighbors(n_neighbors=neighbour, metric="manhattan").fit(old)
    most_dimensions = _dimensions(search, old)

    def chances(places: np.ndarray, telling: np.ndarray) -> tuple[np.ndarray, ...]:
        distances, rows = search.kneighbors(places)
        nearest, other = (distances[:, k] + blur[rows[:, 0]] for k in (0, -1))
        ratio = np.where(telling > 0.5, nearest / other, 1)
        dimensions = np.clip(_DIMENSIONS_A_VALUE * telling, 1, most_dimensions)
        return ratio, 1 - (1 - ratio**dimensions) ** max(neighbour - 1, 1), rows[:, 0]

    ratio, chance, partner = chances(fresh, _telling(scales, new))
    alike = ratio < _NEAR
    alike[alike] = _agree(known[partner[alike]], new[alike])
    seen = alike & (chance * len(new) < _BY_CHANCE)
    # With few features no one match proves anything, but many together do.
    for level in _LEVELS:
        close = alike & (chance <= level)
        count = len(np.unique(partner[close]))
        if count and bdtrc(count - 1, len(new), level) < _BY_CHANCE / 100:
            seen |= close
    if seen.any() or len(new) < len(known) / 2:
        return seen
    # Each feature on a scale of its own: the training table, logged or rescaled.
    telling = _telling([_Ranks(column) for column in new.T], new)
    if min(_DIMENSIONS_A_VALUE * np.median(telling), most_dimensions) < _FEWEST_FOR_RANKS:
        return seen
    ranks = (rankdata(np.nan_to_num(new, nan=-np.inf), axis=0) - 0.5) / len(new)
    # Over half of the rows must match, which a few of them can rule out.
    some = slice(None, None, len(new) // _SAMPLED_ROWS + 1)
    if np.all(chances(ranks[some], telling[some])[0] >= _NEAR):
        return seen
    ratio, chance, _ = chances(ranks, telling)
    again = (ratio < _NEAR) & (chance * len(new) < _BY_CHANCE)
    return again & (again.mean() > 0.5)


def _telling(scales: list["_Ranks"], x: np.ndarray) -> np.ndarray:
    """How many of each row's values are rare enough to tell it from others."""
    return np.sum([s.rarity(column) for s, column in zip(scales, x.T, strict=True)], axis=0)


def _agree(known: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Row by row, in most values. Two failed injections are near in ranks, but not in values."""
    reach = np.maximum(_last_digit(known), _last_digit(new)) / 2 + _SLACK * np.abs(known)
    same, differing = np.abs(new - known) <= reach, np.abs(new - known) > reach
    return same.sum(axis=1) > 2 * differing.sum(axis=1)


def _dimensions(search: NearestNeighbors, old: np.ndarray) -> float:
    """In how many ways the training samples vary, by Levina and Bickel's estimate."""
    some = old[:: len(old) // _SAMPLED_ROWS + 1]
    distances = search.kneighbors(some, min(len(old), 2 * _NEIGHBOUR))[0][:, _NEIGHBOUR - 1 :]
    distances = distances[distances.all(axis=1)]
    if distances.shape[1] < 2 or not len(distances):
        return 1.0
    spread = np.mean(np.log(distances[:, -1:] / distances[:, :-1]))
    order = digamma(_NEIGHBOUR - 1 + np.arange(distances.shape[1]))
    estimate = np.mean(order[-1] - order[:-1]) / max(spread, 1e-9)
    # Too high an estimate would take strangers for copies, so its error comes off.
    return float(np.clip(estimate - 1 / np.sqrt(len(old)), 1, _MOST_DIMENSIONS))


class _Ranks:
    """One feature's values as places among the training values, from 0 to 1. Gaps come first."""

    def __init__(self, known: np.ndarray) -> None:
        self.levels, counts = np.unique(known[~np.isnan(known)], return_counts=True)
        self.shares, self.gaps = counts / len(known), np.isnan(known).mean()
        self.places = self.gaps + np.cumsum(self.shares) - self.shares / 2
        self.tied = counts > 1
        # Ties above the lowest value show a grid, on which strangers can agree.
        self.on_a_grid = self.tied[1:].any()

    def of(self, values: np.ndarray) -> np.ndarray:
        lowest, highest = self.levels[[0, -1]]
        beyond = (values - np.clip(values, lowest, highest)) / (highest - lowest)
        places = np.interp(values, self.levels, self.places) + np.clip(beyond, -0.5, 0.5)
        # A gap may come back as a zero, or as some other value below the range.
        absent = np.isnan(values) | ((values < lowest) & (self.gaps > 0))
        return np.where(absent, self.gaps / 2 if self.gaps else self.places[0], places)

    def blur(self, known: np.ndarray) -> np.ndarray:
        """How far apart two samples with this training value may really be."""
        level = np.searchsorted(self.levels, known).clip(max=len(self.levels) - 1)
        # The lowest value may stand for a detection limit, which other cohorts share.
        shared = self.on_a_grid | self.tied[level] | (level == 0)
        # Logged or rescaled whole numbers hide their grid, which is no wider than the least gap.
        reach = np.maximum(_last_digit(known), np.diff(self.levels).min()) / 2
        below, above = (np.interp(known + r, self.levels, self.places) for r in (-reach, reach))
        least = np.where(shared, self.shares[level], 0.25 / len(known) ** 2)
        blur = np.maximum(above - below, least)
        return np.where(np.isnan(known), 1, blur)

    def rarity(self, values: np.ndarray) -> np.ndarray:
        """How much a value tells of its sample: 1, less if many share it, and 0 at the bottom."""
        level = np.searchsorted(self.levels, values).clip(max=len(self.levels) - 1)
        common = (self.levels[level] == values) & self.tied[level]
        told = np.where(common, np.minimum(-np.log2(self.shares[level]) / _BITS, 1), 1)
        return np.where(values > self.levels[0], told, 0)


def _last_digit(values: np.ndarray) -> np.ndarray:
    """The place value of the last digit that is not zero: 0.01 for 3.25, and 100 for 1200."""
    sizes = np.where(np.abs(values) > 0, np.abs(values), 1)
    steps = 10.0 ** np.floor(np.log10(sizes))[..., None] / 10.0 ** np.arange(_DIGITS)
    counts = sizes[..., None] / steps
    whole = np.abs(counts - counts.round()) <= 1e-13 * counts
    return np.where(whole, steps, steps[..., -1:]).max(axis=-1)


def _same_when_rounded(known: np.ndarray, new: np.ndarray) -> bool:
    """Whether ``new`` is the whole of ``known``, rounded too coarsely for single matches."""
    if known.shape != new.shape:
        return False
    old, fresh = np.sort(known, axis=0), np.sort(new, axis=0)
    digits, sizes = _last_digit(fresh), np.abs(fresh)
    usable = sizes > 0
    # Rounding is to some decimal place, or to some number of digits.
    leading = 10.0 ** np.floor(np.log10(np.where(usable, sizes, 1)))
    decimals = np.min(digits, axis=0, where=usable, initial=np.inf)
    significant = np.min(digits / leading, axis=0, where=usable, initial=1) * leading
    close = np.abs(old - fresh) <= 0.5001 * np.maximum(decimals, significant * usable)
    if not (close | (np.isnan(old) & np.isnan(fresh))).all():
        return False

    def ways(count: np.ndarray | int) -> np.ndarray:
        return gammaln(2 * count + 1) - 2 * gammaln(count + 1)

    # The chance that two cohorts have every rounded value equally often.
    counts = (np.unique(column, return_counts=True)[1] for column in fresh.T)
    return bool(min(ways(own).sum() - ways(len(new)) for own in counts) < np.log(_BY_CHANCE))
