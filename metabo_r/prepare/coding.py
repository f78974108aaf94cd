"""A data set's subjects and batches as a `Design`, with the words for what was done."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from metabo_r.core.errors import counted, in_words, listing
from metabo_r.data.dataset import Dataset
from metabo_r.data.protocol import Protocol
from metabo_r.data.resampling import Design
from metabo_r.prepare.neighbours import nearest_samples
from metabo_r.prepare.replicates import near_duplicates, subjects_in_ids

FEWEST_SUBJECTS = 5
_FEWEST_INFERRED = 3  # subjects of a class: fewer leave nothing to tune on


class CodedDesign(NamedTuple):
    design: Design
    batches: tuple[str, ...]
    notes: tuple[str, ...]
    steps: tuple[str, ...]


def code_design(
    data: Dataset, rows: np.ndarray, x: np.ndarray, y: np.ndarray, protocol: Protocol
) -> CodedDesign:
    """``x`` and ``y`` are those of the data set's ``rows``."""
    design = replace(Design.independent(y), n_classes=len(data.classes))
    sizes = np.bincount(y, minlength=design.n_classes)
    by_class = in_words(f"{n:,} in class {c}" for c, n in zip(data.classes, sizes, strict=True))
    steps = [
        f"The study has {counted(len(x), 'sample')} ({by_class}) and "
        f"{counted(x.shape[1], 'feature')}."
    ]
    if not protocol.uses_design:
        given = [
            name for name in ("subject", "batch", "covariates") if getattr(data, name) is not None
        ]
        ignored = [f"It ignores {in_words(given)}."] if given else []
        note = "The published protocol is for reproducing the paper, and can be optimistic."
        steps.append("The published protocol took every sample as independent and comparable.")
        return CodedDesign(design, ("all",), (" ".join([note, *ignored]),), tuple(steps))
    if "subject" in data.switched_off:
        subject, notes = design.subject, list[str]()
    elif data.subject is None:
        subject, notes = _inferred_subjects(x, y, data.x.index.to_numpy(dtype=object)[rows])
    else:
        subject, notes = pd.factorize(data.subject.to_numpy()[rows])[0], []
    batch, batches = design.batch, ["all"]
    if data.batch is not None:
        batch, batches = pd.factorize(data.batch.to_numpy()[rows])
    design = replace(design, subject=subject.astype(np.int64), batch=batch.astype(np.int64))
    notes += _design_notes(design, data, rows, list(batches))
    return CodedDesign(design, tuple(batches), tuple(notes), (*steps, *_steps(design, data)))


def _steps(design: Design, data: Dataset) -> list[str]:
    subjects, batches, steps = design.subject.max() + 1, design.batch.max() + 1, []
    if subjects < len(design.y):
        source = "inferred from the data" if data.subject is None else "as given"
        steps.append(
            "Splits, bootstraps and permutations kept together the samples of each of "
            f"{counted(subjects, 'subject')}, {source}."
        )
    if design.paired.any():
        steps.append("Subjects in several classes were paired: labels were compared within them.")
    if batches > 1:
        steps.append(f"Classes were compared within {counted(batches, 'batch')}.")
    return steps


def _design_notes(design: Design, data: Dataset, rows: np.ndarray, batches: list[str]) -> list[str]:
    notes = []
    if data.subject is not None and design.paired.any():
        notes.append("Subjects with several labels are paired: labels are permuted within them.")
        if not design.paired.all():
            unmatched = sorted(set(data.subject.to_numpy()[rows][~design.paired]))
            notes.append(f"Subjects with no partner in another class: {listing(unmatched)}.")
    if design.spans_batches.any():
        notes.append(
            "Some subjects span batches, so they are permuted whole and scored within batch."
        )
    unscored = design.score_weights() == 0
    if unscored.any() and not unscored.all():
        alone = sorted({batches[code] for code in design.batch[unscored]})
        notes.append(
            f"Batches that hold one class train the models but score none: {listing(alone)}."
        )
    return notes


def _inferred_subjects(
    x: np.ndarray, y: np.ndarray, ids: np.ndarray
) -> tuple[np.ndarray, list[str]]:
    """Where no subject is given: a code per sample that keeps evident repeats together."""
    neighbours = nearest_samples(x)
    subject, evidence = pd.factorize(near_duplicates(neighbours, y))[0], "near-duplicates"
    named = subjects_in_ids(neighbours, y, ids)
    # Fewer groups in a class are conditions that the ids spell out, rather than subjects.
    if named is not None and named.max() < subject.max() and _fewest(named, y) >= FEWEST_SUBJECTS:
        subject, evidence = named, "closest to samples with a similar id"
    repeated = np.bincount(subject)[subject] > 1
    if not repeated.any() or _fewest(subject, y) < _FEWEST_INFERRED:
        return np.arange(len(y)), []
    groups = counted(len(set(subject[repeated])), "group")
    return subject, [
        f"{repeated.sum()} samples are {evidence}, in {groups} "
        f"(such as {listing(ids[subject == subject[repeated][0]], 4)}). Each group was "
        "kept together as one subject; give subject= to say otherwise."
    ]


def _fewest(subject: np.ndarray, y: np.ndarray) -> int:
    return min(len(set(subject[y == label])) for label in set(y))
