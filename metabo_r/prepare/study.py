"""A data set made ready for analysis: checked, coded as arrays and put in a fixed order."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from metabo_r.core.errors import InputError, check_choice, counted, listing
from metabo_r.core.memory import release_copies_of
from metabo_r.core.ranking import MOST_ROWS, column_ranks
from metabo_r.data.dataset import Dataset
from metabo_r.data.resampling import Design
from metabo_r.prepare.neighbours import nearest_samples
from metabo_r.prepare.preparation import (
    FittedPreparation,
    Preparation,
    PreparationLike,
    as_preparation,
    fit_preparation,
    measured_enough,
    passes_controls,
    possibly_measured_enough,
)
from metabo_r.prepare.replicates import near_duplicates, subjects_in_ids

Protocol = Literal["nested", "published"]

FEWEST_SUBJECTS = 5
_PUBLISHED_PREPARATION = Preparation(impute="zero", log=False)


@dataclass(frozen=True, kw_only=True, eq=False)
class Study:
    """What workflows compute on. Row ``i`` here is row ``rows[i]`` of ``data``."""

    data: Dataset
    rows: np.ndarray
    x: np.ndarray  # samples by all features, missing as NaN
    design: Design  # class k is data.classes[k], and batch b is batches[b]
    batches: tuple[str, ...]
    protocol: Protocol
    preparation: Preparation
    notes: tuple[str, ...]

    @property
    def published(self) -> bool:
        return self.protocol == "published"

    @cached_property
    def features(self) -> np.ndarray:
        return self.data.x.columns.to_numpy(dtype=object)

    @cached_property
    def samples(self) -> np.ndarray:
        return self.data.x.index.to_numpy(dtype=object)[self.rows]

    def take(self, rows: np.ndarray) -> "Study":
        """The same study with only these rows."""
        return replace(self, rows=self.rows[rows], x=self.x[rows], design=self.design.take(rows))

    def prepare(self, train: np.ndarray, scaled: bool = True) -> FittedPreparation:
        """Fit the preparation on these rows; unless ``scaled``, only as far as filling."""
        x, limit = self.x[train], self.preparation.max_missing
        if self.published:
            return self._fit(x, self._measured_overall, scaled)
        return self._fit(x, measured_enough(x, self.design.y[train], limit), scaled)

    @cached_property
    def blind_preparation(self) -> FittedPreparation:
        """The preparation fitted on all rows without seeing who has which label.

        It can serve the real labels and every permutation alike.
        """
        if self.published:
            return self._fit(self.x, self._measured_overall, True)
        limit = self.preparation.max_missing
        return self._fit(self.x, possibly_measured_enough(self.x, self.design.y, limit), True)

    def result_fields(self, seed: int | None, *notes: str, **settings: Any) -> dict[str, Any]:
        """The fields that every `Result` shares."""
        shared = {"protocol": self.protocol, "preparation": asdict(self.preparation)}
        return {
            "classes": self.data.classes,
            "positive": self.data.positive,
            "settings": shared | settings,
            "seed": seed,
            "notes": (*self.notes, *notes),
        }

    @cached_property
    def _measured_overall(self) -> np.ndarray:
        """The papers filter once, over all samples."""
        return np.isnan(self.x).mean(axis=0) <= self.preparation.max_missing

    @cached_property
    def _qc_and_blanks(self) -> list[np.ndarray]:
        controls, kinds = self.data.controls.to_numpy(), self.data.control_kinds.to_numpy()
        return [controls[kinds == kind] for kind in ("qc", "blank")]

    def _fit(self, x: np.ndarray, usable: np.ndarray, scaled: bool) -> FittedPreparation:
        usable = usable & passes_controls(self.preparation, x, *self._qc_and_blanks)
        fitted = fit_preparation(self.preparation, x, usable, self.published, scaled)
        if not len(fitted.kept):
            raise InputError(
                f"No feature passes the filters: {counted(x.shape[1], 'feature')} are missing in "
                f"over {self.preparation.max_missing:.0%} of the samples or fail the QC and blank "
                "limits. Loosen them in preparation, for example max_missing=0.5."
            )
        return fitted


def open_study(
    data: Dataset,
    *,
    protocol: Protocol = "nested",
    preparation: PreparationLike = None,
    two_classes_for: str | None = None,
) -> Study:
    """Check that ``data`` can be analysed, and code it.

    ``two_classes_for`` is the name of the calling function, if that compares two classes only.
    """
    study = code_study(data, protocol=protocol, preparation=preparation)
    if two_classes_for and len(data.classes) > 2:
        raise InputError(
            f"{two_classes_for} compares two classes, but the data has {len(data.classes)}: "
            f"{listing(data.classes)}. Read it with classes= to pick two, or with positive= for "
            "one against the rest, or call analyze to compare every pair."
        )
    _check_classes(study)
    _check_preparation(study)
    release_copies_of(study.x)
    return study


def code_study(
    data: Dataset, *, protocol: Protocol = "nested", preparation: PreparationLike = None
) -> Study:
    """Code ``data`` as `open_study` does, even if its design cannot be analysed."""
    check_choice("protocol", protocol, ("nested", "published"))
    x, y = _values_and_labels(data)
    published = protocol == "published"
    rows = np.arange(len(x)) if published else _value_order(x, y)
    study = Study(
        data=data,
        rows=rows,
        x=np.ascontiguousarray(x[rows]),
        design=replace(Design.independent(y[rows]), n_classes=len(data.classes)),
        batches=("all",),
        protocol=protocol,
        preparation=protocol_preparation(protocol, preparation),
        notes=(),
    )
    if not published:
        return _with_design(study)
    ignored = (
        "" if data.subject is None and data.batch is None else " It ignores subject and batch."
    )
    note = f"The published protocol is for reproducing the paper, and can be optimistic.{ignored}"
    return replace(study, notes=(note,))


def protocol_preparation(protocol: Protocol, preparation: PreparationLike) -> Preparation:
    """The preparation in full, with the protocol's defaults for what is not given."""
    published = protocol == "published"
    return as_preparation(preparation, _PUBLISHED_PREPARATION if published else Preparation())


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
    y = pd.Index(data.classes).get_indexer(data.y).astype(np.int64)
    if len(y) != len(data.x) or (y < 0).any():
        raise InputError("The labels no longer match the data set. Build it again with as_dataset.")
    return data.x.to_numpy(dtype=np.float64), y


def _value_order(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """An order of the rows that depends on their values, not on their places, ids or units."""
    rank_sums = column_ranks(x).sum(axis=1)
    _, which, counts = np.unique(rank_sums, return_inverse=True, return_counts=True)
    tied, tie_break = np.flatnonzero(counts[which] > 1), np.zeros(len(x))
    known = np.where(np.isnan(x[tied]), -np.inf, x[tied] + 0.0)
    keys = list(zip(map(np.ndarray.tobytes, known), y[tied].tolist(), strict=True))
    tie_break[tied[sorted(range(len(tied)), key=keys.__getitem__)]] = np.arange(len(tied))
    return np.lexsort((tie_break, rank_sums))


def _with_design(study: Study) -> Study:
    data, rows, design = study.data, study.rows, study.design
    notes: list[str] = []
    if data.subject is None:
        subject, notes = _inferred_subjects(study)
    else:
        subject, names = pd.factorize(data.subject.to_numpy()[rows])
    batch, batches = design.batch, study.batches
    if data.batch is not None:
        batch, batch_names = pd.factorize(data.batch.to_numpy()[rows])
        batches = tuple(batch_names)
    design = Design(design.y, subject.astype(np.int64), batch.astype(np.int64), design.n_classes)
    if data.subject is not None and design.paired.any():
        notes.append("Subjects with several labels are paired: labels are permuted within them.")
        if not design.paired.all():
            unmatched = sorted(set(names[subject[~design.paired]]))
            notes.append(f"Subjects with no partner in another class: {listing(unmatched)}.")
    if design.spans_batches.any():
        notes.append(
            "Some subjects span batches, so they are permuted whole and scored within batch."
        )
    unscored = design.score_weights() == 0
    if unscored.any() and not unscored.all():
        alone = sorted({batches[code] for code in batch[unscored]})
        notes.append(
            f"Batches that hold one class train the models but score none: {listing(alone)}."
        )
    return replace(study, design=design, batches=batches, notes=tuple(notes))


def _inferred_subjects(study: Study) -> tuple[np.ndarray, list[str]]:
    """Where no subject is given: a code per sample that keeps evident repeats together."""
    y, neighbours = study.design.y, nearest_samples(study.x)
    subject, evidence = pd.factorize(near_duplicates(neighbours, y))[0], "near-duplicates"
    named = subjects_in_ids(neighbours, y, study.samples)
    if (
        named is not None
        and named.max() < subject.max()
        # Fewer groups in a class are conditions that the ids spell out, rather than subjects.
        and min(len(set(named[y == label])) for label in set(y)) >= FEWEST_SUBJECTS
    ):
        subject, evidence = named, "closest to samples with a similar id"
    repeated = np.bincount(subject)[subject] > 1
    if not repeated.any():
        return subject, []
    groups = counted(len(set(subject[repeated])), "group")
    return subject, [
        f"{repeated.sum()} samples are {evidence}, in {groups} "
        f"(such as {listing(study.samples[subject == subject[repeated][0]], 4)}). Each group was "
        "kept together as one subject; give subject= to say otherwise."
    ]


def _check_classes(study: Study) -> None:
    classes, design = study.data.classes, study.design
    if len(classes) < 2:
        raise InputError(
            f"An analysis needs two classes or more, but every sample is {listing(classes)}. "
            "Choose another target."
        )
    for code, subjects in enumerate(design.subjects_per_class):
        if subjects < FEWEST_SUBJECTS:
            samples = int((design.y == code).sum())
            size = counted(samples, "sample")
            if samples > subjects:
                size += f" from {counted(subjects, 'subject')}"
                if study.data.subject is None:
                    size += " (near-duplicates count once, unless subject= says otherwise)"
            remedy = "Leave it out with classes=" if len(classes) > 2 else "Add samples"
            raise InputError(
                f"Class {classes[code]!r} is too small: it has {size}, and an analysis needs "
                f"{FEWEST_SUBJECTS} subjects a class. {remedy}, or choose another target."
            )
    scored = np.bincount(design.y, design.score_weights(), len(classes)) > 0
    if not scored.all():
        raise InputError(
            "Class and batch cannot be separated: no batch holds "
            f"{listing(np.array(classes)[~scored])} together with another class, so any "
            "difference could come from the batch. Measure the classes in shared batches."
        )


def _check_preparation(study: Study) -> None:
    options, kinds = study.preparation, study.data.control_kinds
    if options.max_qc_rsd is not None and (kinds == "qc").sum() < 2:
        raise InputError("max_qc_rsd needs two QC injections or more, and the data has fewer.")
    if options.min_blank_ratio is not None and not (kinds == "blank").any():
        raise InputError("min_blank_ratio needs blank injections, and the data has none.")
    if options.normalize != "none" and (study.x < 0).mean() > 0.1:
        raise InputError(
            f"normalize={options.normalize!r} needs intensities, but over a tenth of the values "
            "are negative. Leave data that is already logged or scaled unnormalised."
        )
    study.prepare(np.arange(len(study.x)), scaled=False)
