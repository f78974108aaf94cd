"""A data set made ready for analysis: checked, coded as arrays and put in a fixed order."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from metabo_r.data.dataset import Dataset
from metabo_r.data.preparation import (
    FittedPreparation,
    Preparation,
    PreparationLike,
    as_preparation,
    fit_preparation,
    measured_enough,
    passes_controls,
    possibly_measured_enough,
)
from metabo_r.data.replicates import near_duplicates, sample_distances, subjects_in_ids
from metabo_r.data.resampling import Design
from metabo_r.errors import InputError, check_choice, counted, listing

Protocol = Literal["nested", "published"]

FEWEST_SUBJECTS = 5
MOST_SAMPLES = 2**15 - 1  # kernels hold ranks in 15 bits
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

    @property
    def features(self) -> np.ndarray:
        return self.data.x.columns.to_numpy(dtype=object)

    @property
    def samples(self) -> np.ndarray:
        return self.data.x.index.to_numpy(dtype=object)[self.rows]

    def take(self, rows: np.ndarray) -> "Study":
        """The same study with only these rows."""
        return replace(self, rows=self.rows[rows], x=self.x[rows], design=self.design.take(rows))

    def prepare(self, train: np.ndarray, y: np.ndarray | None = None) -> FittedPreparation:
        """Fit the preparation on these rows. ``y`` stands in for all labels, when permuted."""
        if self.published:  # the papers filter once, over all samples
            usable = np.isnan(self.x).mean(axis=0) <= self.preparation.max_missing
        else:
            labels = (self.design.y if y is None else y)[train]
            usable = measured_enough(self.x[train], labels, self.preparation.max_missing)
        return self._fit(train, usable)

    def prepare_blind(self) -> FittedPreparation:
        """Fit the preparation on all rows without seeing who has which label.

        One such preparation can serve the real labels and every permutation alike.
        """
        everyone = np.arange(len(self.x))
        if self.published:
            return self.prepare(everyone)
        limit = self.preparation.max_missing
        return self._fit(everyone, possibly_measured_enough(self.x, self.design.y, limit))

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

    def _fit(self, train: np.ndarray, usable: np.ndarray) -> FittedPreparation:
        x, controls, kinds = self.x[train], self.data.controls.to_numpy(), self.data.control_kinds
        qc, blanks = (controls[kinds.to_numpy() == kind] for kind in ("qc", "blank"))
        usable = usable & passes_controls(self.preparation, x, qc, blanks)
        fitted = fit_preparation(self.preparation, x, usable, keep_constant=self.published)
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
    if len(data.x) > MOST_SAMPLES:
        raise InputError(f"An analysis takes up to {MOST_SAMPLES:,} samples, got {len(data.x):,}.")
    y = pd.Index(data.classes).get_indexer(data.y).astype(np.int64)
    if len(y) != len(data.x) or (y < 0).any():
        raise InputError("The labels no longer match the data set. Build it again with as_dataset.")
    return data.x.to_numpy(dtype=np.float64), y


def _value_order(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """An order of the rows that depends on their values, not on their places, ids or units."""
    known = np.where(np.isnan(x), -np.inf, x + 0.0)
    rank_sums = rankdata(known, axis=0).sum(axis=1)
    return np.array(sorted(range(len(x)), key=lambda i: (rank_sums[i], known[i].tobytes(), y[i])))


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
    y, distance = study.design.y, sample_distances(study.x)
    subject, evidence = pd.factorize(near_duplicates(distance, y))[0], "near-duplicates"
    named = subjects_in_ids(distance, y, study.samples)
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
    study.prepare(np.arange(len(study.x)))
