"""The data set that every analysis takes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from metabo_r.core.errors import counted
from metabo_r.core.results import Stored, table


def reading_table(rows: Iterable[Sequence[Any]] = ()) -> pd.DataFrame:
    """The table of `Dataset.reading`, from its rows."""
    return table(rows, source=str, axis=str, number=int, name=str, role=str, reason=str)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Dataset(Stored):
    """Measurements, class labels and the design of a study.

    Make one with `read_dataset`, `as_dataset` or `simulate_dataset`. Sample ids and feature names
    are unique text, and everything per sample is indexed like ``x``.

    Attributes
    ----------
    x
        Samples by features, as floats, with missing values as NaN.
    y
        The text label of each sample; None for new samples that are only to be predicted.
    classes
        The labels in order: the control first and the positive class last.
    samples
        The column ``sample``, then the sample metadata.
    features
        The column ``feature``, then what is known of ``name``, ``mz``, ``rt`` (minutes) and
        ``polarity``, then other annotations. Indexed by feature.
    controls
        QC and blank injections by features. They belong to no class.
    control_kinds
        ``"qc"`` or ``"blank"`` for each row of ``controls``.
    control_samples, control_batch, control_order
        The metadata, batch and injection order of each row of ``controls``, where known.
    subject, batch
        Text per sample, or None.
    order
        The injection order as numbers, or None.
    covariates
        Numeric or text columns per sample, or None.
    log_base
        The base, if the values are declared to be logarithms already.
    reading
        A row for each row and column of the source: the ``source``, ``axis``, ``number`` and
        ``name``, the ``role`` that it was given, and the ``reason``.
    notes
        What reading noticed, dropped or assumed, in sentences.
    """

    x: pd.DataFrame
    y: pd.Series | None
    classes: tuple[str, ...]
    samples: pd.DataFrame
    features: pd.DataFrame
    controls: pd.DataFrame
    control_kinds: pd.Series
    control_samples: pd.DataFrame | None = None
    control_batch: pd.Series | None = None
    control_order: pd.Series | None = None
    subject: pd.Series | None = None
    batch: pd.Series | None = None
    order: pd.Series | None = None
    covariates: pd.DataFrame | None = None
    log_base: float | None = None
    reading: pd.DataFrame = field(default_factory=reading_table)
    notes: tuple[str, ...] = ()

    @property
    def positive(self) -> str | None:
        """The class taken as the case; None unless there are exactly two classes."""
        return self.classes[-1] if len(self.classes) == 2 else None

    def take(
        self, samples: np.ndarray | None = None, features: np.ndarray | None = None
    ) -> "Dataset":
        """The samples and features where these masks are true; by default, all of them."""
        rows, columns = (
            slice(None) if mask is None else np.asarray(mask) for mask in (samples, features)
        )
        per_sample = {
            name: getattr(self, name).loc[rows]
            for name in ("y", "samples", "subject", "batch", "order", "covariates")
            if getattr(self, name) is not None
        }
        return replace(
            self,
            x=self.x.loc[rows, columns],
            features=self.features.loc[columns],
            controls=self.controls.loc[:, columns],
            **per_sample,
        )

    def __repr__(self) -> str:
        samples, features = self.x.shape
        lines = [f"Dataset: {counted(samples, 'sample')} by {counted(features, 'feature')}"]
        if self.y is not None:
            sizes = self.y.value_counts()
            described = [
                f"{label} ({sizes.get(label, 0)}{', positive' if label == self.positive else ''})"
                for label in self.classes[:12]
            ]
            rest = f" and {len(self.classes) - 12} more" if len(self.classes) > 12 else ""
            lines.append(f"Classes: {', '.join(described)}{rest}")
        design = [
            counted(column.nunique(), noun)
            for noun, column in (("subject", self.subject), ("batch", self.batch))
            if column is not None
        ]
        if self.covariates is not None:
            design.append(counted(self.covariates.shape[1], "covariate"))
        if design:
            lines.append(f"Design: {', '.join(design)}")
        return "\n".join([*lines, *(f"Note: {note}" for note in self.notes)])
