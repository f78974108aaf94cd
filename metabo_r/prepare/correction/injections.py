"""All injections of a study in the order of the run, on a scale where drift adds."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from metabo_r.core.errors import InputError
from metabo_r.core.medians import column_medians
from metabo_r.data.dataset import Dataset
from metabo_r.prepare.preparation import on_measured_scale

FEWEST_QCS = 3  # for a standard deviation that means something
FEWEST_FEATURES = 10  # for their median to speak for the injection
_LONGEST_GAP = 10  # in usual gaps between QCs; drift does not go on while the instrument waits


@contextmanager
def allowing_gaps() -> Iterator[None]:
    """A figure of no values is NaN, with no warning."""
    with warnings.catch_warnings(), np.errstate(invalid="ignore", divide="ignore"):
        warnings.simplefilter("ignore", RuntimeWarning)
        yield


def robust_deviation(values: np.ndarray) -> np.ndarray:
    """The median absolute deviation of each column, scaled to match a standard deviation."""
    return 1.4826 * column_medians(np.abs(values - column_medians(values)))


def overall_level(values: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """How far each row's features lie above their ``usual`` values: the median log quotient."""
    return column_medians((values - usual).T)


@dataclass(frozen=True)
class Scale:
    """How a table's values relate to natural logs of intensities."""

    intensities: bool
    log_base: float | None

    @classmethod
    def of(cls, data: Dataset) -> "Scale":
        return cls(not data.log_base and on_measured_scale(stacked_values(data)), data.log_base)

    @property
    def known(self) -> bool:
        """Whether differences can be read as folds. Not so for logs of an undeclared base."""
        return self.intensities or self.log_base is not None

    @property
    def _unit(self) -> float:
        return 1.0 if self.log_base is None else float(np.log(self.log_base))

    def logs(self, values: np.ndarray) -> np.ndarray:
        """An intensity of zero or less was not detected, and becomes NaN."""
        if self.intensities:
            return np.log(np.where(values > 0, values, np.nan))
        return values * self._unit

    def values(self, logs: np.ndarray) -> np.ndarray:
        return np.exp(logs) if self.intensities else logs / self._unit

    def lowered(self, values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """``values`` less these offsets of their logs. An offset of zero changes no digit."""
        return values * np.exp(-offsets) if self.intensities else values - offsets / self._unit

    def folds(self, logs: np.ndarray) -> np.ndarray:
        return np.exp(logs) if self.known else np.full(np.shape(logs), np.nan)

    def rsd(self, logs: np.ndarray) -> np.ndarray:
        """The relative standard deviation of each column's intensities."""
        with allowing_gaps():
            folds = self.folds(logs - column_medians(logs))
            rsd = np.nanstd(folds, axis=0, ddof=1) / np.nanmean(folds, axis=0)
        return np.where(np.sum(~np.isnan(logs), axis=0) >= FEWEST_QCS, rsd, np.nan)


@dataclass(frozen=True, kw_only=True, eq=False)
class Injections:
    """Row ``i`` is row ``rows[i]`` of the samples stacked on the controls."""

    rows: np.ndarray
    names: np.ndarray
    kind: np.ndarray  # "sample", "qc" or "blank"
    logs: np.ndarray
    scale: Scale
    batch: np.ndarray  # a code into batches, or -1 where unknown
    batches: tuple[str, ...]
    order: np.ndarray  # NaN where unknown

    @cached_property
    def is_sample(self) -> np.ndarray:
        return self.kind == "sample"

    @cached_property
    def is_qc(self) -> np.ndarray:
        return self.kind == "qc"

    @cached_property
    def ordered(self) -> bool:
        """Whether it is known where the QCs, if any, lie among the samples."""
        known = ~np.isnan(self.order)
        return all(2 * known[own].sum() >= own.sum() for own in (self.is_sample, self.is_qc))

    @cached_property
    def placed(self) -> np.ndarray:
        """Mask of the injections whose batch and order are known as well as the others' are."""
        return (self.batch >= 0) & ~(self.ordered & np.isnan(self.order))

    def time(self, anchors: np.ndarray) -> np.ndarray:
        """The order in usual gaps between these rows, from the start of the run."""
        steps = np.nan_to_num(np.diff(self.order, prepend=np.nan))
        steps[np.diff(self.batch, prepend=-2) != 0] = 0
        gaps = np.diff(np.cumsum(steps)[anchors])[np.diff(self.batch[anchors]) == 0]
        if not (gaps > 0).any():
            return np.zeros(len(steps))
        return np.cumsum(np.minimum(steps / np.median(gaps[gaps > 0]), _LONGEST_GAP))

    def signal(self) -> np.ndarray:
        """Each injection's overall level, against the median study sample."""
        return overall_level(self.logs, column_medians(self.logs[self.is_sample]))

    def stacked(self, values: np.ndarray) -> np.ndarray:
        """``values`` back in the data set's order: the samples, then the controls."""
        return values[np.argsort(self.rows)]


def injections_of(data: Dataset, scale: Scale | None = None) -> Injections:
    if not isinstance(data, Dataset):
        raise InputError(
            f"data must be a Dataset, got {type(data).__name__}. Make one with read_dataset or "
            "as_dataset."
        )
    samples, controls = len(data.x), len(data.controls)

    def both(own: pd.Series | None, of_controls: pd.Series | None) -> pd.Series:
        parts = (
            [None] * count if part is None else part.tolist()
            for part, count in ((own, samples), (of_controls, controls))
        )
        return pd.Series([value for part in parts for value in part], dtype=object)

    order = pd.to_numeric(both(data.order, data.control_order)).to_numpy(dtype=float)
    if data.batch is None:
        batch, batches = np.zeros(len(order), dtype=np.int64), pd.Index(["all"])
    else:
        batch, batches = pd.factorize(both(data.batch, data.control_batch), sort=True)
        batch = _batch_from_order(batch, order)
    # Batches follow one another as the order says, or by name where it restarts in each.
    spans = pd.Series(order).groupby(batch).agg(["min", "max"]).sort_values("min")
    start = spans["min"].reindex(batch).to_numpy() if _apart(spans) else np.zeros(len(batch))
    names = np.array([*data.x.index, *data.controls.index], dtype=object)
    rows = np.lexsort((names.astype(str), order, batch, start))
    scale = scale or Scale.of(data)
    return Injections(
        rows=rows,
        names=names[rows],
        kind=np.array(["sample"] * samples + data.control_kinds.tolist(), dtype=object)[rows],
        logs=scale.logs(stacked_values(data)[rows]),
        scale=scale,
        batch=batch[rows],
        batches=tuple(batches),
        order=order[rows],
    )


def stacked_values(data: Dataset) -> np.ndarray:
    controls = data.controls.reindex(columns=data.x.columns)
    return np.vstack([data.x.to_numpy(dtype=float), controls.to_numpy(dtype=float)])


def _apart(spans: pd.DataFrame) -> bool:
    return bool((spans["min"].to_numpy()[1:] > spans["max"].to_numpy()[:-1]).all())


def _batch_from_order(batch: np.ndarray, order: np.ndarray) -> np.ndarray:
    """An injection of no stated batch belongs to the one that it interrupts."""
    spans = pd.Series(order[batch >= 0]).groupby(batch[batch >= 0]).agg(["min", "max"])
    if (batch >= 0).all() or not _apart(spans.sort_values("min")):
        return batch
    batch = batch.copy()
    for code, first, last in spans.itertuples():
        batch[(batch < 0) & (order >= first) & (order <= last)] = code
    return batch
