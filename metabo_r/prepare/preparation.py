"""Filtering, normalisation, imputation, logs and scaling, learned from training samples only."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, Literal, Self

import numpy as np

from metabo_r.core.errors import InputError, check_choice, check_number, counted, listing
from metabo_r.core.medians import column_medians
from metabo_r.core.results import Stored
from metabo_r.prepare.divisor import Divisor
from metabo_r.prepare.donors import NEAREST, Donors
from metabo_r.prepare.summary import Summary, summarise

_RAW_SKEWNESS = 0.3  # raw intensities lean right; logged or scaled ones hardly do
_RAW_VARIATION = 0.12  # logs cut off at a detection limit lean too, but vary little for their size
_LARGEST_LOG = 50
_ALIKE_LEVELS, _WIDE_LEVELS, _SPREAD_FOLLOWS_LEVEL = 3, 10, 0.8
_FILLED = {
    "below": "a value below the feature's observed range",
    "median": "the feature's median",
    "zero": "zero",
    "knn": f"the mean of the {NEAREST} most alike training samples",
}
_NORMALISED = {"sum": "their total intensity", "pqn": "their probabilistic quotient"}
_SCALED = {"standard": "scaled to unit variance", "pareto": "Pareto-scaled", "none": "centred"}


class _RemembersWhatWasGiven:
    """A protocol has defaults of its own for the rest, as it has for a dict."""

    def __new__(cls, **given: Any) -> Self:
        options = super().__new__(cls)
        vars(options)["_given"] = tuple(given)
        return options


@dataclass(frozen=True, kw_only=True)
class Preparation(Stored, _RemembersWhatWasGiven):
    """How measurements are prepared. Analyses also take a dict (in R, a list) of these fields.

    Attributes
    ----------
    max_missing
        Drop a feature that is missing in more than this share of every class, unless it differs
        between the classes beyond doubt.
    impute
        ``"below"`` the feature's observed range, with its ``"median"``, with ``"zero"``, or by
        ``"knn"`` with the mean of the five most alike training samples.
    normalize
        ``"none"``; ``"sum"``, which divides each sample by its total; ``"pqn"``, which divides it
        by its median quotient to the median training sample; or ``"column"``, which
        ``normalize_by`` implies.
    normalize_by
        Divide each sample by this feature or sample column: an internal standard, creatinine or a
        weight. New samples must have it too.
    log
        Take log2 for the models that need it. ``"auto"`` does so where the table looks like raw
        intensities. Data read with ``log_base``, and a feature with negative values, is never
        logged.
    scale
        ``"standard"``, ``"pareto"`` or ``"none"``, for the models that need it.
    max_qc_rsd
        Drop a feature whose relative standard deviation in QC injections is larger (0.3 is usual).
    max_d_ratio
        Drop a feature whose standard deviation in QC injections is a larger share of that in the
        samples (0.5 is usual).
    min_blank_ratio
        Drop a feature whose mean is less than this multiple of its mean in blanks (3 is usual).
    """

    max_missing: float = 0.2
    impute: Literal["below", "median", "zero", "knn"] = "below"
    normalize: Literal["none", "sum", "pqn", "column"] = "none"
    normalize_by: str | None = None
    log: bool | Literal["auto"] = "auto"
    scale: Literal["standard", "pareto", "none"] = "standard"
    max_qc_rsd: float | None = None
    max_d_ratio: float | None = None
    min_blank_ratio: float | None = None

    def __post_init__(self) -> None:
        check_number("max_missing", self.max_missing, 0, 1)
        check_choice("impute", self.impute, _FILLED)
        check_choice("normalize", self.normalize, ("none", "sum", "pqn", "column"))
        self._check_divisor()
        check_choice("scale", self.scale, ("standard", "pareto", "none"))
        if not isinstance(self.log, bool) and self.log != "auto":
            raise InputError(f"log must be true, false or 'auto', got {self.log!r}.")
        for name in ("max_qc_rsd", "max_d_ratio", "min_blank_ratio"):
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), 0)
        for name in ("max_qc_rsd", "max_d_ratio"):
            if (share := getattr(self, name) or 0) > 1:
                raise InputError(
                    f"{name} is a share from 0 to 1, got {share:g}. For {share:g}%, give "
                    f"{share / 100:g}."
                )

    def _check_divisor(self) -> None:
        if self.normalize_by is None:
            if self.normalize == "column":
                raise InputError("normalize='column' needs the column's name in normalize_by.")
        elif not isinstance(self.normalize_by, str):
            raise InputError(f"normalize_by must be one name, got {self.normalize_by!r}.")
        elif self.normalize in _NORMALISED:
            raise InputError(f"Give normalize={self.normalize!r} or normalize_by, not both.")
        else:
            object.__setattr__(self, "normalize", "column")


PreparationLike = Preparation | Mapping[str, Any] | None


def as_preparation(given: PreparationLike, defaults: Mapping[str, Any]) -> Preparation:
    if isinstance(given, Preparation):
        given = {name: getattr(given, name) for name in vars(given)["_given"]}
    given = {} if given is None else given
    known = [field.name for field in fields(Preparation)]
    if not isinstance(given, Mapping):
        raise InputError(f"preparation must name some of {listing(known)}, got {given!r}.")
    if unknown := [name for name in given if name not in known]:
        raise InputError(f"preparation has no setting {listing(unknown)}; use {listing(known)}.")
    return Preparation(**asdict(Preparation(**defaults)) | dict(given))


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
    log_base: float | None = None  # of values that come as logarithms
    divisor: Divisor | None = None
    donors: Donors | None = None  # ``fill`` then serves only samples that are like none

    def filled(self, x: np.ndarray) -> np.ndarray:
        """The kept columns, normalised and with nothing missing: what trees and rules see."""
        if self.normalize != "none":
            x = _normalised(x, self.normalize, self.reference, self.log_base, self.divisor)
        values = x.take(self.kept, axis=1).astype(np.float64, copy=False)
        if self.donors is not None and (gaps := np.isnan(values)).any():
            np.copyto(values, self.donors.estimates(x, self.kept), where=gaps)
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
    log_base: float | None = None,
    divisor: Divisor | None = None,
) -> FittedPreparation:
    """Learn a preparation from training rows ``x``, for the ``usable`` columns (a mask).

    Unless ``scaled``, it stops at `FittedPreparation.filled`, which is much quicker to learn.
    """
    reference, values = np.zeros(0), x
    if options.normalize != "none":
        reference, seen = np.full(x.shape[1], np.nan), ~np.isnan(x).all(axis=0)
        if divisor is not None:
            seen = np.arange(x.shape[1]) == divisor.column
            usable = usable & ~seen
        reference[seen] = column_medians(x[:, seen])
        values = _normalised(x, options.normalize, reference, log_base, divisor)
    summary = summarise(values)
    kept = np.flatnonzero(usable & (summary.observed > 0))
    summary = summary.take(kept)
    observed, _, lowest, highest, lowest_positive, deviation, _ = summary
    loggable = (lowest >= 0) & (deviation > 0) & (not log_base)
    raw = _looks_raw(summary.take(np.flatnonzero(loggable)))
    if options.impute == "below":
        # Half the minimum suits intensities, but lies far out on a log scale.
        step = np.where(deviation > 0, deviation, np.maximum(np.abs(lowest), 1)) / 2
        halved = np.maximum(lowest / 2, lowest - 2 * step)
        fill = np.where(raw & (lowest > 0), halved, lowest - step)
    elif options.impute in ("median", "knn"):
        fill = column_medians(values[:, kept])
    else:
        fill = np.zeros(len(kept))
    logged = loggable & (scaled and (raw if options.log == "auto" else options.log))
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
        log_base=log_base,
        divisor=divisor,
    )
    if options.impute == "knn":
        floor = np.where(loggable & raw, lowest_positive / 2, 0)
        fitted = replace(fitted, donors=Donors.of(values, kept, floor))
    if scaled:
        summary = summarise(fitted._logged(x))
        power = {"standard": 1, "pareto": 0.5, "none": 0}[options.scale]
        spread = np.where(summary.deviation > 0, summary.deviation, 1) ** power
        fitted = replace(fitted, center=summary.mean, spread=spread)
    # With nothing that varies, constant columns stay so that models still have an input.
    keep_all = keep_constant or varies.all() or not varies.any()
    return fitted if keep_all else fitted.restricted(varies)


def intensities(x: np.ndarray, log_base: float | None) -> np.ndarray:
    return np.power(log_base, x) if log_base else x


def on_measured_scale(x: np.ndarray) -> bool:
    """Whether values are amounts, whose ratios mean something, rather than logarithms or scores."""
    summary = summarise(x)
    amounts = summary.take(np.flatnonzero((summary.lowest >= 0) & (summary.deviation > 0)))
    if 2 * len(amounts.mean) <= np.sum(summary.deviation > 0):
        return False
    if np.median(amounts.highest) > _LARGEST_LOG:
        return True
    low, high = np.quantile(amounts.mean, [0.1, 0.9])
    # Logs of patchy data can lean like amounts, but are all of a size and vary little for it.
    steady = np.median(amounts.deviation / amounts.mean) < 2 * _RAW_VARIATION
    if _looks_raw(amounts) and not (steady and high / _ALIKE_LEVELS < low and low > 1):
        return True
    # Amounts differ between features by orders of magnitude, and their spreads go with them.
    logs = np.log([amounts.mean, amounts.deviation])
    return bool(high > _WIDE_LEVELS * low and np.corrcoef(logs)[0, 1] > _SPREAD_FOLLOWS_LEVEL)


def preparation_steps(
    options: Preparation, fitted: FittedPreparation, x: np.ndarray, dropped: np.ndarray
) -> list[str]:
    """What this preparation did to ``x``, in sentences."""
    steps = []
    if reasons := Counter(filter(None, dropped)):
        why = "; ".join(f"{reason}: {count:,}" for reason, count in reasons.most_common())
        steps.append(f"{counted(reasons.total(), 'feature')} dropped out ({why}).")
    else:
        steps.append(f"No feature was dropped for missing in over {options.max_missing:.0%}.")
    if fitted.divisor is not None:
        steps.append(
            f"Each sample was divided by its {fitted.divisor.name}, relative to the median of that."
        )
    elif options.normalize != "none":
        steps.append(f"Samples were normalised by {_NORMALISED[options.normalize]}.")
    if np.isnan(x).any(axis=0)[fitted.kept].any():
        steps.append(f"Missing values were replaced by {_FILLED[options.impute]}.")
    logged = "log2-transformed and " if fitted.logged.any() else "not log-transformed, and were "
    if fitted.log_base:
        logged = f"taken as logarithms to base {fitted.log_base:.3g}, and "
    return [*steps, f"For models that need it, values were {logged}{_SCALED[options.scale]}."]


def _looks_raw(amounts: Summary) -> bool:
    return bool(
        len(amounts.mean)
        and np.median(amounts.skewness) > _RAW_SKEWNESS
        and np.median(amounts.deviation / amounts.mean) > _RAW_VARIATION
    )


def _normalised(
    x: np.ndarray,
    normalize: str,
    reference: np.ndarray,
    log_base: float | None,
    divisor: Divisor | None,
) -> np.ndarray:
    if normalize == "column":
        assert divisor is not None
        sizes = (divisor.sizes(x) / divisor.sizes(reference[None]))[:, None]
    else:
        sizes = _sample_sizes(intensities(x, log_base), normalize, intensities(reference, log_base))
    return x - np.log(sizes) / np.log(log_base) if log_base else x / sizes


def _sample_sizes(x: np.ndarray, normalize: str, reference: np.ndarray) -> np.ndarray:
    """What each row is divided by. It is near 1, so values keep their usual magnitude."""
    if normalize == "sum":
        sizes = np.nansum(x[:, ~np.isnan(reference)], axis=1) / (np.nansum(reference) or 1)
    else:
        quotients = x[:, reference > 0] / reference[reference > 0]
        sizes = np.array([np.median(row[row > 0]) if (row > 0).any() else 1 for row in quotients])
    return np.where(sizes > 0, sizes, 1)[:, None]
