"""The data set that every analysis takes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from metabo_r.core.errors import counted, listing
from metabo_r.core.results import Origin, Stored, table
from metabo_r.data.correction import Correction

_SET_ASIDE = {
    "metadata": "Sample metadata, not features",
    "annotation": "Feature annotations, not samples",
    "QC": "QC and blank injections, not samples",
    "summary": "Summaries, left out",
    "skipped": "Left out",
}
#: The reason of a row or column that only holds the names of the others.
NAMES = "the names"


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
        The text label of each sample, or its number if the outcome is numeric; None for new
        samples that are only to be predicted.
    classes
        The labels in order: the control first and the positive class last. Empty for a number.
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
        Text per sample, or None. Each is named after the column that it came from.
    order
        The injection order as numbers, or None.
    covariates
        Numeric or text columns per sample, or None.
    switched_off
        Which of ``"subject"``, ``"batch"`` and ``"order"`` were given as False. These are neither
        looked for nor inferred.
    log_base
        The base, if the values are declared to be logarithms already.
    correction
        What `correct_dataset` did to the values; None if they are as read.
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
    switched_off: tuple[str, ...] = ()
    log_base: float | None = None
    correction: Correction | None = None
    reading: pd.DataFrame = field(default_factory=reading_table)
    notes: tuple[str, ...] = ()

    @property
    def positive(self) -> str | None:
        """The class taken as the case; None unless there are exactly two classes."""
        return self.classes[-1] if len(self.classes) == 2 else None

    @property
    def numeric(self) -> bool:
        """Whether ``y`` is a quantity rather than classes."""
        return self.y is not None and self.y.dtype.kind == "f"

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

    def set_aside(self) -> list[str]:
        """What the source holds besides samples and features: a sentence for each role."""
        lines = self.reading[self.reading["role"].isin(_SET_ASIDE)]
        sentences, lines = [], lines[lines["reason"] != NAMES]
        for role, opening in _SET_ASIDE.items() if len(lines) else ():
            found = lines[lines["role"] == role]
            names = [
                name or f"{axis} {number}"
                for name, axis, number in found[["name", "axis", "number"]].to_numpy()
            ]
            if names:
                sentences.append(f"{opening}: {listing(dict.fromkeys(names))}.")
        return sentences

    def origin(self, warnings: tuple[str, ...] = ()) -> Origin:
        """What a result keeps of this data set for its report."""
        others = ~self.reading["role"].isin(["sample", "feature"])
        return Origin(
            files=tuple(filter(None, self.reading["source"].dropna().unique())),
            samples=len(self.x),
            features=self.x.shape[1],
            set_aside=self.reading[others].reset_index(drop=True),
            notes=(*self.set_aside(), *self.notes),
            warnings=warnings,
        )

    def __repr__(self) -> str:
        samples, features = self.x.shape
        lines = [f"Dataset: {counted(samples, 'sample')} by {counted(features, 'feature')}"]
        if self.y is not None and self.numeric:
            name = self.y.name or "a number"
            lines.append(f"Outcome: {name}, from {self.y.min():.4g} to {self.y.max():.4g}")
        elif self.y is not None:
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
        if self.order is not None:
            design.append("injection order")
        if self.covariates is not None:
            design.append(counted(self.covariates.shape[1], "covariate"))
        if design:
            lines.append(f"Design: {', '.join(design)}")
        if self.correction is not None:
            lines.append(f"Corrected: {self.correction.description}")
        return "\n".join([*lines, *self.set_aside(), *(f"Note: {note}" for note in self.notes)])
