"""One linear model for every feature, each fitted to the samples in which it was measured.

Features are fitted in blocks. Within one, arrays run over patterns of missing values, then samples
or contrasts, then design columns or the features that share the pattern. Fixed and random subjects
are both least squares, after each sample has lost all or part of its subject's mean.
"""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Literal

import numpy as np

from metabo_r.core.runtime import checkpoint
from metabo_r.stats.random_intercept import VarianceRatio, variance_ratio

Grouping = Literal["none", "fixed", "random"]

_NEGLIGIBLE = 1e-10  # a squared length, relative to that of its whole
_BLOCK = 2**17  # values handled at once, so that they stay in the processor's cache
_FEWEST_SHARING = 8  # features with one pattern of missing values that are worth a block


@dataclass(frozen=True, kw_only=True, eq=False)
class Regression:
    """What is fitted, and what is asked of the fit."""

    design: np.ndarray  # samples by columns; it may be rank deficient
    contrasts: np.ndarray  # contrasts by columns, each estimated alone
    hypothesis: np.ndarray  # rows by columns, tested together if there are several contrasts
    groups: np.ndarray  # a code per sample: its subject
    grouping: Grouping = "none"


@dataclass(frozen=True, kw_only=True, eq=False)
class Fits:
    """Features by contrasts, or one value a feature for the ``joint_`` test of the hypothesis.

    The squared standard error of an estimate is ``unit`` times a variance. ``unit`` depends on the
    design alone, so variances can be compared between features. What the data cannot tell is NaN.
    """

    estimate: np.ndarray
    unit: np.ndarray
    variance: np.ndarray
    df: np.ndarray
    sandwich_variance: np.ndarray  # holds when variances are unequal, or subjects respond unalike
    sandwich_df: np.ndarray
    joint_square: np.ndarray  # F is this over joint_variance
    joint_rank: np.ndarray
    joint_variance: np.ndarray
    joint_df: np.ndarray


def fit_features(model: Regression, values: np.ndarray, sandwich: bool = False) -> Fits:
    """Fit ``model`` to each column of ``values``, in which NaN is missing."""
    rows = np.argsort(model.groups, kind="stable")
    groups = _Groups(model.groups[rows])
    design, asked = _well_conditioned(
        model.design[rows], np.vstack([model.contrasts, model.hypothesis])
    )
    shapes = {
        field.name: () if field.name.startswith("joint") else (len(model.contrasts),)
        for field in fields(Fits)
    }
    found = {name: np.full((values.shape[1], *shape), np.nan) for name, shape in shapes.items()}
    for columns in _blocks(values, design.shape[1], model.grouping != "random"):
        checkpoint()
        y = values.take(columns.ravel(), axis=1)[rows].reshape(-1, *columns.shape).swapaxes(0, 1)
        with np.errstate(divide="ignore", invalid="ignore"):
            block = _Block(design, asked, y, groups, model.grouping)
            figures = block.figures(len(model.contrasts), sandwich)
        for name, figure in figures.items():
            found[name][columns] = figure.mT if shapes[name] else figure[:, 0]
    return Fits(**found)


def _well_conditioned(design: np.ndarray, asked: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The same model in orthonormal columns, with a column of zeros for each redundant one."""
    lengths = np.linalg.norm(design, axis=0)
    lengths[lengths == 0] = 1
    padding = np.zeros((max(design.shape[1] - len(design), 0), design.shape[1]))
    basis, scales, axes = np.linalg.svd(np.vstack([design / lengths, padding]), full_matrices=False)
    real = scales > _NEGLIGIBLE * scales[0]
    return basis[: len(design)] * real, (asked / lengths) @ axes.T / np.where(real, scales, 1)


def _blocks(values: np.ndarray, width: int, share: bool) -> Iterator[np.ndarray]:
    """Column numbers, as patterns by the features that share each."""
    alone = np.ones(values.shape[1], dtype=bool)
    if share:
        missing = np.isnan(values)
        pattern, gaps = np.zeros(len(alone), dtype=np.int64), missing.any(axis=0)
        packed = np.ascontiguousarray(np.packbits(missing[:, gaps], axis=0).T)
        pattern[gaps] = (
            1 + np.unique(packed.view(f"V{packed.shape[1]}")[:, 0], return_inverse=True)[1]
        )
        for common in np.flatnonzero(np.bincount(pattern) >= _FEWEST_SHARING):
            columns = np.flatnonzero(pattern == common)
            alone[columns] = False
            for part in _parts(columns, max(_BLOCK // len(values), 8 * width)):
                yield part[None, :]
    for part in _parts(np.flatnonzero(alone), max(2 * _BLOCK // (len(values) * width), 1)):
        yield part[:, None]


def _parts(columns: np.ndarray, size: int) -> list[np.ndarray]:
    return [columns[start : start + size] for start in range(0, len(columns), size)]


class _Groups:
    """Sums over the samples of each subject, which lie together along the second axis."""

    def __init__(self, codes: np.ndarray) -> None:
        _, self.starts, self.codes = np.unique(codes, return_index=True, return_inverse=True)

    def sums(self, values: np.ndarray) -> np.ndarray:
        if len(self.starts) == len(self.codes):
            return values
        return np.add.reduceat(values, self.starts, axis=1)

    def less_means(self, values: np.ndarray, seen: np.ndarray, share: np.ndarray) -> np.ndarray:
        """Each measured value less this ``share`` of its subject's mean."""
        means = self.sums(values) * (share / np.maximum(self.sums(seen), 1))
        return values - means[:, self.codes] * seen


def _inverse_root(gram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What makes the columns behind ``gram`` orthonormal, and the directions that they lack."""
    lengths, axes = np.linalg.eigh(gram)
    real = lengths[:, None, :] > _NEGLIGIBLE
    return axes / np.sqrt(np.where(real, lengths[:, None, :], np.inf)), axes * ~real


def _squares(values: np.ndarray) -> np.ndarray:
    """Sums of squares over the last axis, which stays."""
    return np.einsum("...i,...i->...", values, values)[..., None]


class _Block:
    """The fit of one block. ``asked`` rows become weights on the columns of ``basis``."""

    def __init__(
        self,
        design: np.ndarray,
        asked: np.ndarray,
        y: np.ndarray,
        groups: _Groups,
        grouping: Grouping,
    ) -> None:
        if y.shape[2] == 1:  # numpy is slow along a short axis, so the samples are kept together
            y = np.ascontiguousarray(y)
        seen = (~np.isnan(y[:, :, :1])).astype(float)
        self.groups, self.sizes = groups, groups.sums(seen)
        if not seen.all():
            y = np.where(seen > 0, y, 0)
        design, whole = (np.ascontiguousarray(design.T) * seen.mT).mT, _squares(y.mT).mT
        self.df = seen.sum(axis=1, keepdims=True)
        if grouping == "fixed":
            design, y = (groups.less_means(part, seen, np.ones(1)) for part in (design, y))
            self.df -= (self.sizes > 0).sum(axis=1, keepdims=True)
        root, lacking = _inverse_root(design.mT @ design)
        self.df -= root.any(axis=1, keepdims=True).sum(axis=2, keepdims=True)
        self.df[self.df <= 0] = np.nan
        self.hidden = asked @ lacking / np.sqrt(_squares(asked))
        self.lengths = np.sqrt(_squares(asked))
        self.asked = self.plain = asked @ root
        self._solve((root.mT @ design.mT).mT, y)
        # Rounding must not pass for variation, or an exact fit would find effects everywhere.
        self.rounding = 1e-26 * whole
        self.random: VarianceRatio | None = None
        if grouping == "random":
            self._add_random_intercept(y, seen)

    def _solve(self, basis: np.ndarray, y: np.ndarray) -> None:
        self.basis, self.coefficients = basis, basis.mT @ y
        self.residuals = y - basis @ self.coefficients
        self.residual_squares = _squares(self.residuals.mT).mT

    def _add_random_intercept(self, y: np.ndarray, seen: np.ndarray) -> None:
        varies = self.residual_squares > self.rounding
        scaled = np.where(varies, self.residuals / np.sqrt(self.residual_squares), 0)
        sums = self.groups.sums(np.concatenate([self.basis, scaled], axis=2))
        self.random = variance_ratio(sums, self.sizes[:, :, 0], np.nan_to_num(self.df.ravel()))
        share = 1 - 1 / np.sqrt(1 + self.random.ratio[:, None, None] * self.sizes)
        design, y = (self.groups.less_means(part, seen, share) for part in (self.basis, y))
        root = _inverse_root(design.mT @ design)[0]
        self.asked = self.asked @ root
        self._solve(design @ root, y)
        # Repeats that are exact copies tell nothing: only the subjects count.
        leverage = _squares(self.groups.sums(self.basis)) / np.maximum(self.sizes, 1)
        between = np.round(((self.sizes > 0) - leverage).sum(axis=1, keepdims=True))
        between[between <= 0] = np.nan
        self.df = np.where(self.random.unbounded[:, None, None], between, self.df)

    def figures(self, contrasts: int, sandwich: bool) -> dict[str, np.ndarray]:
        """The fields of `Fits`."""
        asked, unit = self.asked[:, :contrasts], _squares(self.plain[:, :contrasts])
        estimable = _squares(self.hidden[:, :contrasts]) < _NEGLIGIBLE
        estimate = asked @ self.coefficients
        estimate = np.where(estimate**2 > self.rounding * unit, estimate, 0)
        variance = np.maximum(self.residual_squares, self.rounding) / self.df
        figures = {
            "estimate": np.where(estimable, estimate, np.nan),
            "unit": unit,
            "variance": variance * (1 if self.random is None else _squares(asked) / unit),
            "df": self._df(asked),
        }
        if contrasts > 1:
            figures |= self._joint(slice(contrasts, None), variance)
        if sandwich:
            parts = [self._sandwich(asked[:, [number]]) for number in range(contrasts)]
            squared_error, df = (np.hstack(part) for part in zip(*parts, strict=True))
            figures["sandwich_variance"] = np.where(estimable, squared_error / unit, np.nan)
            figures["sandwich_df"] = df
        return figures

    def _df(self, asked: np.ndarray) -> np.ndarray:
        """Residual degrees of freedom, or Satterthwaite's with a random intercept."""
        if self.random is None:
            return self.df
        ratio, uncertainty, residual_slope = (
            part[:, None, None]
            for part in (self.random.ratio, self.random.uncertainty, self.random.residual_slope)
        )
        totals = asked @ self.groups.sums(self.basis).mT
        slope = totals**2 @ (ratio / (1 + ratio * self.sizes)) / _squares(asked)
        return 2 / (2 / self.df + (slope + residual_slope) ** 2 * uncertainty)

    def _joint(self, rows: slice, variance: np.ndarray) -> dict[str, np.ndarray]:
        """The F test of as much of the hypothesis as the measured samples can tell."""
        hidden = self.hidden[:, rows] * self.lengths[rows] / self.lengths[rows].max()
        estimable = _inverse_root(hidden @ hidden.mT)[1].mT
        asked = estimable @ self.asked[:, rows]
        size = _squares(asked).sum(axis=1, keepdims=True)
        scaled = np.nan_to_num(asked / np.sqrt(size))
        independent = _inverse_root(scaled @ scaled.mT)[0].mT @ scaled
        real = independent.any(axis=2, keepdims=True)
        rank = real.sum(axis=1, keepdims=True)
        square = _squares((independent @ self.coefficients).mT).mT
        square = np.where(square > self.rounding, square, 0) / rank
        if self.random is None:
            inflation, df = np.ones(1), self.df
        else:
            inflation = size / _squares(estimable @ self.plain[:, rows]).sum(axis=1, keepdims=True)
            # Fai and Cornelius: the F whose mean is that of the independent squared t statistics.
            each = self._df(independent)
            mean = np.sum(each / (each - 2), axis=1, keepdims=True, where=real)
            least = np.min(each, axis=1, keepdims=True, where=real, initial=np.inf)
            df = np.where(least > 2, 2 * mean / (mean - rank), least)
        return {
            "joint_square": square * inflation,
            "joint_rank": rank,
            "joint_variance": variance * inflation,
            "joint_df": df,
        }

    def _sandwich(self, asked: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The squared standard error from each subject's own residuals, and its degrees of freedom.

        Each subject's part is scaled to be unbiased if the model holds. With one sample a subject,
        this is HC2 with the degrees of freedom of Bell and McCaffrey (2002).
        """
        weights = self.basis @ asked.mT
        own, fitted = self.groups.sums(weights**2), self.groups.sums(weights * self.basis)
        total, absorbed = own.sum(axis=1, keepdims=True), _squares(fitted)
        free = own - absorbed > 1e-8 * own
        scale = np.where(free, own / (own - absorbed), 0)
        squared_error = scale.mT @ self.groups.sums(weights * self.residuals) ** 2
        overlap = ((fitted * scale).mT @ fitted) ** 2
        spread = (scale**2).mT @ (own * (own - 2 * absorbed)) + overlap.sum((1, 2), keepdims=True)
        # A subject that the model fits exactly shows no error, however much hangs on it.
        blind = np.sum(own, axis=1, keepdims=True, where=~free) > 1e-6 * total
        squared_error = np.maximum(squared_error, self.rounding * total)
        return np.where(blind, np.nan, squared_error), total**2 / spread
