"""Filtering, normalisation, imputation, logs and scaling, learned from training samples only."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Literal

import numpy as np

from metabo_r.core.errors import InputError, check_choice, check_number, listing
from metabo_r.core.results import Stored
from metabo_r.prepare.summary import summarise

_RAW_SKEWNESS = 0.3  # raw intensities lean right; logged or scaled ones hardly do
_RAW_VARIATION = 0.12  # logs cut off at a detection limit lean too, but vary little for their size


@dataclass(frozen=True, kw_only=True)
class Preparation(Stored):
    """How measurements are prepared. Analyses also take a dict (in R, a list) of these fields.

    Attributes
    ----------
    max_missing
        Drop a feature that is missing in more than this share of every class.
    impute
        ``"below"`` the feature's observed range, with its ``"median"``, or with ``"zero"``.
    normalize
        ``"none"``; ``"sum"``, which divides each sample by its total; or ``"pqn"``, which divides
        it by its median quotient to the median training sample.
    log
        Take log2 for the models that need it. ``"auto"`` does so where the table looks like raw
        intensities. A feature with negative values is never logged.
    scale
        ``"standard"``, ``"pareto"`` or ``"none"``, for the models that need it.
    max_qc_rsd
        Drop a feature whose relative standard deviation in QC injections is larger (0.3 is usual).
    min_blank_ratio
        Drop a feature whose mean is less than this multiple of its mean in blanks (3 is usual).
    """

    max_missing: float = 0.2
    impute: Literal["below", "median", "zero"] = "below"
    normalize: Literal["none", "sum", "pqn"] = "none"
    log: bool | Literal["auto"] = "auto"
    scale: Literal["standard", "pareto", "none"] = "standard"
    max_qc_rsd: float | None = None
    min_blank_ratio: float | None = None

    def __post_init__(self) -> None:
        check_number("max_missing", self.max_missing, 0, 1)
        check_choice("impute", self.impute, ("below", "median", "zero"))
        check_choice("normalize", self.normalize, ("none", "sum", "pqn"))
        check_choice("scale", self.scale, ("standard", "pareto", "none"))
        if not isinstance(self.log, bool) and self.log != "auto":
            raise InputError(f"log must be true, false or 'auto', got {self.log!r}.")
        for name in ("max_qc_rsd", "min_blank_ratio"):
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), 0)


PreparationLike = Preparation | Mapping[str, Any] | None


def as_preparation(given: PreparationLike, default: Preparation) -> Preparation:
    if given is None:
        return default
    if isinstance(given, Preparation):
        return given
    known = [field.name for field in fields(Preparation)]
    if not isinstance(given, Mapping):
        raise InputError(f"preparation must name some of {listing(known)}, got {given!r}.")
    if unknown := [name for name in given if name not in known]:
        raise InputError(f"preparation has no setting {listing(unknown)}; use {listing(known)}.")
    return replace(default, **given)


@dataclass(frozen=True, kw_only=True, eq=False)
class FittedPreparation:
    """A preparation frozen on training samples. Arrays run over ``kept`` unless they say not.

    A prepared value is ``(log2(max(value, floor)) - center) / spread`` where ``logged``, and
    ``(value - center) / spread`` elsewhere, after normalising and filling.
    """

    normalize: str
    reference: np.ndarray  # over all columns: the median training sample, NaN where not used
    kept: np.ndarray  # column numbers
    fill: np.ndarray
    logged: np.ndarray
    floor: np.ndarray
    center: np.ndarray
    spread: np.ndarray

    def filled(self, x: np.ndarray) -> np.ndarray:
        """The kept columns, normalised and with nothing missing: what trees and rules see."""
        values = x.take(self.kept, axis=1).astype(np.float64, copy=False)
        if self.normalize != "none":
            values /= _sample_sizes(x, self.normalize, self.reference)
        np.copyto(values, self.fill, where=np.isnan(values))
        return values

    def scaled(self, x: np.ndarray) -> np.ndarray:
        """`filled`, then logged and scaled: what linear and kernel models see."""
        values = self._logged(x)
        values -= self.center
        values /= self.spread
        return values

    def _logged(self, x: np.ndarray) -> np.ndarray:
        values = self.filled(x)
        if self.logged.any():
            np.maximum(values, np.where(self.logged, self.floor, -np.inf), out=values)
            np.log2(values, out=values, where=self.logged)
        return values

    def restricted(self, positions: np.ndarray) -> "FittedPreparation":
        """The same preparation for only these positions of ``kept``."""
        per_feature = ("kept", "fill", "logged", "floor", "center", "spread")
        return replace(self, **{name: getattr(self, name)[positions] for name in per_feature})


def fit_preparation(
    options: Preparation,
    x: np.ndarray,
    usable: np.ndarray,
    keep_constant: bool = False,
    scaled: bool = True,
) -> FittedPreparation:
    """Learn a preparation from training rows ``x``, for the ``usable`` columns (a mask).

    Unless ``scaled``, it stops at `FittedPreparation.filled`, which is much quicker to learn.
    """
    reference, values = np.zeros(0), x
    if options.normalize != "none":
        reference, seen = np.full(x.shape[1], np.nan), ~np.isnan(x).all(axis=0)
        reference[seen] = np.nanmedian(x[:, seen], axis=0)
        values = x / _sample_sizes(x, options.normalize, reference)
    summary = summarise(values)
    kept = np.flatnonzero(usable & (summary.observed > 0))
    observed, mean, lowest, highest, lowest_positive, deviation, skewness = summary.take(kept)
    intensities = (lowest >= 0) & (deviation > 0)
    raw = bool(
        intensities.any()
        and np.median(skewness[intensities]) > _RAW_SKEWNESS
        and np.median(deviation[intensities] / mean[intensities]) > _RAW_VARIATION
    )
    if options.impute == "below":
        # Half the minimum suits intensities, but lies far out on a log scale.
        step = np.where(deviation > 0, deviation, np.maximum(np.abs(lowest), 1)) / 2
        halved = np.maximum(lowest / 2, lowest - 2 * step)
        fill = np.where(raw & (lowest > 0), halved, lowest - step)
    elif options.impute == "median":
        fill = np.nanmedian(values[:, kept], axis=0)
    else:
        fill = np.zeros(len(kept))
    logged = intensities & (scaled and (raw if options.log == "auto" else options.log))
    varies = (lowest < highest) | ((observed < len(x)) & (fill != lowest))
    fitted = FittedPreparation(
        normalize=options.normalize,
        reference=reference,
        kept=kept,
        fill=fill,
        logged=logged,
        floor=np.where(logged, lowest_positive / 2, 0),
        center=np.zeros(len(kept)),
        spread=np.ones(len(kept)),
    )
    if scaled:
        summary = summarise(fitted._logged(x))
        power = {"standard": 1, "pareto": 0.5, "none": 0}[options.scale]
        spread = np.where(summary.deviation > 0, summary.deviation, 1) ** power
        fitted = replace(fitted, center=summary.mean, spread=spread)
    # With nothing that varies, constant columns stay so that models still have an input.
    keep_all = keep_constant or varies.all() or not varies.any()
    return fitted if keep_all else fitted.restricted(varies)


def measured_enough(x: np.ndarray, y: np.ndarray, max_missing: float) -> np.ndarray:
    """Mask of the columns that at least one class has mostly measured."""
    missing = np.isnan(x)
    classes = (missing[y == label] for label in np.unique(y))
    shares = [rows.sum(axis=0, dtype=np.uint16) / len(rows) for rows in classes]
    return np.min(shares, axis=0) <= max_missing


def possibly_measured_enough(x: np.ndarray, y: np.ndarray, max_missing: float) -> np.ndarray:
    """Mask of the columns that `measured_enough` would keep under some shuffle of the labels.

    Permutation tests filter once, and a filter that looked at who has which label would favour
    the real labels.
    """
    smallest_class = np.unique(y, return_counts=True)[1].min()
    return 1 - (~np.isnan(x)).sum(axis=0) / smallest_class <= max_missing


def passes_controls(
    options: Preparation, x: np.ndarray, qc: np.ndarray, blanks: np.ndarray
) -> np.ndarray:
    """Mask of the columns that are steady in QC injections and stand clear of blanks."""
    passes = np.ones(x.shape[1], dtype=bool)
    if options.max_qc_rsd is not None:
        steady = summarise(qc)
        variance = steady.deviation**2 * steady.observed / np.maximum(steady.observed - 1, 1)
        passes &= steady.observed > 1
        passes &= np.sqrt(variance) <= options.max_qc_rsd * np.abs(steady.mean)
    if options.min_blank_ratio is not None:
        passes &= summarise(x).mean >= options.min_blank_ratio * np.nan_to_num(blanks).mean(axis=0)
    return passes


def _sample_sizes(x: np.ndarray, normalize: str, reference: np.ndarray) -> np.ndarray:
    """What each row is divided by. It is near 1, so values keep their usual magnitude."""
    if normalize == "sum":
        sizes = np.nansum(x[:, ~np.isnan(reference)], axis=1) / (np.nansum(reference) or 1)
    else:
        quotients = x[:, reference > 0] / reference[reference > 0]
        sizes = np.array([np.median(row[row > 0]) if (row > 0).any() else 1 for row in quotients])
    return np.where(sizes > 0, sizes, 1)[:, None]
