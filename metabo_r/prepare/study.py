"""A data set made ready for analysis: checked, coded as arrays and put in a fixed order."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from metabo_r.core.errors import InputError, counted, listing
from metabo_r.core.memory import release_copies_of
from metabo_r.core.ranking import MOST_ROWS, column_ranks
from metabo_r.data.dataset import Dataset
from metabo_r.data.protocol import Protocol, ProtocolName, protocol_named
from metabo_r.data.resampling import Design
from metabo_r.prepare.coding import code_design, design_steps, outcome_name
from metabo_r.prepare.divisor import divisor_of, with_divisor
from metabo_r.prepare.filters import (
    control_failures,
    measured_enough,
    possibly_measured_enough,
)
from metabo_r.prepare.preparation import (
    FittedPreparation,
    Preparation,
    PreparationLike,
    as_preparation,
    fit_preparation,
    preparation_steps,
)
from metabo_r.prepare.replicates import FEWEST_SUBJECTS

Shared = TypeVar("Shared")
_COLUMNS_AT_ONCE = 256  # so that they stay in the processor's cache


@dataclass(frozen=True, kw_only=True, eq=False)
class Review:
    """What a look at the design found, before any analysis. See `Result` for the first two."""

    cautions: tuple[str, ...] = ()
    inseparable: str | None = None
    warnings: tuple[str, ...] = ()  # for the report alone
    # Where QC injections vouch for the drift in place of the order: no finding is surer than these.
    drift_p_value: float = 0.0
    drift_features: pd.DataFrame | None = None

    @property
    def doubted(self) -> bool:
        """Whether a held-out score may owe its height to the design."""
        return bool(self.inseparable) or self.drift_features is not None


@dataclass(frozen=True, kw_only=True, eq=False)
class Study:
    """What workflows compute on. ``x[i, j]`` is row ``rows[i]``, column ``columns[j]`` of ``data``.

    A workflow takes a study in place of a data set, and then shares its work with the others.
    """

    data: Dataset
    rows: np.ndarray
    columns: np.ndarray
    feature_names: tuple[str, ...]
    x: np.ndarray  # samples by all features, missing as NaN
    controls: dict[str, np.ndarray]  # the QC and the blank injections, in the same columns
    design: Design  # class k is data.classes[k], and batch b is batches[b]
    batches: tuple[str, ...]
    protocol: Protocol
    preparation: Preparation
    measured_overall: np.ndarray | None  # the papers filter once, over all samples
    notes: tuple[str, ...]
    first_steps: tuple[str, ...]
    review: Review = field(default_factory=Review)
    _done: dict[object, Any] = field(default_factory=dict, init=False)

    @cached_property
    def features(self) -> np.ndarray:
        return np.array(self.feature_names, dtype=object)

    @cached_property
    def samples(self) -> np.ndarray:
        return self.data.x.index.to_numpy(dtype=object)[self.rows]

    @property
    def annotations(self) -> pd.DataFrame:
        return self.data.features.iloc[self.columns]

    def columns_of(self, names: Iterable[str]) -> np.ndarray:
        """The column of each feature, or -1."""
        return pd.Index(self.features).get_indexer(list(names))

    def take(self, rows: np.ndarray) -> "Study":
        """The same study with only these rows."""
        return replace(self, rows=self.rows[rows], x=self.x[rows], design=self.design.take(rows))

    def for_fitting(self) -> "Study":
        """With the outcome that models are to learn: see `Design.for_fitting`."""
        design = self.design.for_fitting()
        return self if design is self.design else replace(self, design=design)

    def once(self, key: object, compute: Callable[[], Shared]) -> Shared:
        """The outcome of ``compute``, worked out once for this study and key."""
        if key not in self._done:
            self._done[key] = compute()
        return self._done[key]

    def prepare(self, scaled: bool = True) -> FittedPreparation:
        """Fit the preparation to these rows; unless ``scaled``, only as far as filling."""
        return self._fit(self._measured(measured_enough), scaled)

    @cached_property
    def blind_preparation(self) -> FittedPreparation:
        """The preparation fitted without seeing who has which label.

        It can serve the real labels and every permutation alike.
        """
        return self._fit(self._measured(possibly_measured_enough), True)

    @cached_property
    def dropped(self) -> np.ndarray:
        """Per feature: why preparation drops it, or None."""
        reasons = self._control_failures()
        among = "the samples" if self.measured_overall is not None else "every class"
        among = "both halves of the outcome" if self.design.outcome.numeric else among
        sparse = f"missing in over {100 * self.preparation.max_missing:g}% of {among}"
        reasons[~self._measured(measured_enough)] = sparse
        reasons[np.equal(reasons, None)] = "constant"  # type: ignore[call-overload]
        reasons[self.features == self.preparation.normalize_by] = "used to normalise"
        kept = self.prepare(scaled=False).kept
        reasons[kept[np.isin(kept, self.blind_preparation.kept)]] = None
        return reasons

    def result_fields(
        self, seed: int | None, *notes: str, steps: Sequence[str] = (), **settings: Any
    ) -> dict[str, Any]:
        """The fields that every `Result` shares."""
        shared = {"protocol": self.protocol.name, "preparation": asdict(self.preparation)}
        prepared = preparation_steps(self.preparation, self.blind_preparation, self.x, self.dropped)
        if self.protocol.nested:
            prepared.append(
                "In cross-validation these steps were learned from training samples only; "
                "permutation tests and out-of-bag estimates used one preparation that is blind to "
                "the labels."
            )
        return {
            "classes": self.data.classes,
            "positive": self.data.positive,
            "outcome": outcome_name(self.data),
            "settings": shared | settings,
            "seed": seed,
            "notes": (*self.data.notes, *self.notes, *notes),
            "steps": (*self.first_steps, *design_steps(self.design, self.data), *prepared, *steps),
            "cautions": self.review.cautions,
            "inseparable": self.review.inseparable,
            "origin": self.data.origin(self.review.warnings),
        }

    def _measured(self, rule: Callable[[np.ndarray, Design, float], np.ndarray]) -> np.ndarray:
        if self.measured_overall is not None:
            return self.measured_overall
        return rule(self.x, self.design.in_classes(), self.preparation.max_missing)

    def _control_failures(self) -> np.ndarray:
        return control_failures(self.preparation, self.x, self.controls, self.data.log_base)

    def _fit(self, measured: np.ndarray, scaled: bool) -> FittedPreparation:
        fitted = fit_preparation(
            self.preparation,
            self.x,
            measured & ~self._control_failures().astype(bool),
            keep_constant=self.measured_overall is not None,
            scaled=scaled,
            log_base=self.data.log_base,
            divisor=divisor_of(self.data, self.feature_names, self.preparation.normalize_by),
        )
        if not len(fitted.kept):
            raise InputError(
                f"No feature passes the filters: {counted(len(measured), 'feature')} are missing "
                f"in over {self.preparation.max_missing:.0%} of the samples or fail the QC and "
                "blank limits. Loosen them in preparation, for example max_missing=0.5."
            )
        return fitted


def open_study(
    data: Dataset | Study,
    *,
    protocol: ProtocolName = "nested",
    preparation: PreparationLike = None,
    two_classes_for: str | None = None,
) -> Study:
    """Check that ``data`` can be analysed, and code it. A study is open already.

    ``two_classes_for`` is the name of the calling function, if that compares two classes only.
    """
    if isinstance(data, Study):
        return data
    study = code_study(data, protocol=protocol, preparation=preparation)
    if two_classes_for and len(data.classes) > 2:
        raise InputError(
            f"{two_classes_for} compares two classes, but the data has {len(data.classes)}: "
            f"{listing(data.classes)}. Read it with classes= to pick two, or with positive= for "
            "one against the rest, or call analyze to compare every pair."
        )
    (_check_numbers if study.design.outcome.numeric else _check_classes)(study)
    check_preparation(study)
    release_copies_of(study.x)
    return study


def code_study(
    data: Dataset, *, protocol: ProtocolName = "nested", preparation: PreparationLike = None
) -> Study:
    """Code ``data`` as `open_study` does, even if its design cannot be analysed."""
    rules, options = protocol_named(protocol), protocol_preparation(protocol, preparation)
    if isinstance(data, Dataset):
        data = with_divisor(data, options.normalize_by)
    x, y = _values_and_labels(data)
    rows, columns = np.arange(len(x)), np.arange(x.shape[1])
    names = data.x.columns.to_numpy(dtype=object)
    if rules.uses_design:
        columns = np.argsort(names, kind="stable")
        rows = _value_order(x, y, columns)
    x = _reordered(x, rows, columns)
    coded = code_design(data, rows, x, y[rows], rules)
    controls, kinds = data.controls.to_numpy(dtype=float), data.control_kinds.to_numpy()
    overall = None if rules.nested else np.isnan(x).mean(axis=0) <= options.max_missing
    return Study(
        data=data,
        rows=rows,
        columns=columns,
        feature_names=tuple(names[columns]),
        x=x,
        controls={kind: controls[kinds == kind][:, columns] for kind in ("qc", "blank")},
        design=coded.design,
        batches=coded.batches,
        protocol=rules,
        preparation=options,
        measured_overall=overall,
        notes=coded.notes,
        first_steps=coded.steps,
    )


def protocol_preparation(protocol: ProtocolName, preparation: PreparationLike) -> Preparation:
    """The preparation in full, with the protocol's defaults for what is not given."""
    return as_preparation(preparation, protocol_named(protocol).preparation)


def _values_and_labels(data: Dataset) -> tuple[np.ndarray, np.ndarray]:
    if not isinstance(data, Dataset):
        raise InputError(
            f"data must be a Dataset, got {type(data).__name__}. Make one with read_dataset or "
            "as_dataset."
        )
    if data.y is None:
        raise InputError("The data has no class labels. Name their column with target=.")
    if len(data.x) > MOST_ROWS:
        raise InputError(f"An analysis takes up to {MOST_ROWS:,} samples, got {len(data.x):,}.")
    if outcome_name(data):
        return data.x.to_numpy(dtype=np.float64), data.y.to_numpy(dtype=np.float64)
    y = pd.Index(data.classes).get_indexer(data.y).astype(np.int64)
    if len(y) != len(data.x) or (y < 0).any():
        raise InputError("The labels no longer match the data set. Build it again with as_dataset.")
    return data.x.to_numpy(dtype=np.float64), y


def _reordered(x: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """``x[np.ix_(rows, columns)]`` in rows. pandas holds columns, so those are gathered first."""
    reordered = np.empty(x.shape)
    for first in range(0, len(columns), _COLUMNS_AT_ONCE):
        block = slice(first, first + _COLUMNS_AT_ONCE)
        reordered[:, block] = x.T[columns[block]].T[rows]
    return reordered


def _value_order(x: np.ndarray, y: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """An order of the rows that depends on their values, not on their places, ids or units."""
    ranks = column_ranks(x)
    rank_sums = ranks.sum(axis=1)
    _, which, counts = np.unique(rank_sums, return_inverse=True, return_counts=True)
    tied, tie_break = np.flatnonzero(counts[which] > 1), np.zeros(len(x))
    known = ranks[np.ix_(tied, columns)]
    keys = list(zip(map(np.ndarray.tobytes, known), y[tied].tolist(), strict=True))
    tie_break[tied[sorted(range(len(tied)), key=keys.__getitem__)]] = np.arange(len(tied))
    return np.lexsort((tie_break, rank_sums))


def _check_numbers(study: Study) -> None:
    design, name = study.design, outcome_name(study.data)
    if not study.protocol.nested:
        raise InputError(f"The published protocol takes classes, but {name!r} is a number.")
    if not np.isfinite(design.y).all() or np.ptp(design.y) == 0:
        raise InputError(f"The outcome {name!r} must vary, and be known for every sample.")
    subjects = len(design.y) if study.data.subject is None else int(design.subjects_per_class[0])
    if subjects < 2 * FEWEST_SUBJECTS:
        raise InputError(
            f"A numeric outcome needs {2 * FEWEST_SUBJECTS} subjects, and the data has {subjects}."
        )


def _check_classes(study: Study) -> None:
    classes, design = study.data.classes, study.design
    if len(classes) < 2:
        raise InputError(
            f"An analysis needs two classes or more, but every sample is {listing(classes)}. "
            "Choose another target."
        )
    sizes = np.bincount(design.y, minlength=len(classes))
    # Repeats that were only inferred count against a finding, but never refuse a study.
    counts = sizes if study.data.subject is None else design.subjects_per_class
    for label, samples, subjects in zip(classes, sizes.tolist(), counts.tolist(), strict=True):
        if subjects < FEWEST_SUBJECTS:
            size = counted(samples, "sample")
            if samples > subjects:
                size += f" from {counted(subjects, 'subject')}"
            remedy = "Leave it out with classes=" if len(classes) > 2 else "Add samples"
            raise InputError(
                f"Class {label!r} is too small: it has {size}, and an analysis needs "
                f"{FEWEST_SUBJECTS} subjects a class. {remedy}, or choose another target."
            )
    scored = np.bincount(design.y, design.score_weights(), len(classes)) > 0
    if not scored.all():
        raise InputError(
            "Class and batch cannot be separated: no batch holds "
            f"{listing(np.array(classes)[~scored])} together with another class, so any "
            "difference could come from the batch. Measure the classes in shared batches."
        )


def check_preparation(study: Study) -> None:
    options = study.preparation
    if options.max_qc_rsd is not None and len(study.controls["qc"]) < 2:
        raise InputError("max_qc_rsd needs two QC injections or more, and the data has fewer.")
    if options.min_blank_ratio is not None and not len(study.controls["blank"]):
        raise InputError("min_blank_ratio needs blank injections, and the data has none.")
    if options.normalize != "none" and not study.data.log_base and (study.x < 0).mean() > 0.1:
        raise InputError(
            f"normalize={options.normalize!r} needs intensities, but over a tenth of the values "
            "are negative. Declare logged data with log_base=, or leave it unnormalised."
        )
    study.prepare(scaled=False)
