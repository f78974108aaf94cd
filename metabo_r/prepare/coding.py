"""A data set's subjects, batches, order and covariates as a `Design`, and in words."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from metabo_r.core.errors import counted, in_words, listing
from metabo_r.data.dataset import Dataset
from metabo_r.data.magnitudes import check_magnitudes
from metabo_r.data.protocol import Protocol
from metabo_r.data.resampling import Design
from metabo_r.data.terms import ORDER, design_terms
from metabo_r.prepare.replicates import fewest_in_a_class, merged, repeated_samples, subjects_in_ids

_FEWEST_INFERRED = 3  # subjects of a class: fewer leave nothing to tune on


class CodedDesign(NamedTuple):
    design: Design
    batches: tuple[str, ...]
    notes: tuple[str, ...]
    steps: tuple[str, ...]  # besides `design_steps`


def outcome_name(data: Dataset) -> str | None:
    """None unless the outcome is numeric."""
    return str(getattr(data.y, "name", None) or "the outcome") if data.numeric else None


def code_design(
    data: Dataset, rows: np.ndarray, x: np.ndarray, y: np.ndarray, protocol: Protocol
) -> CodedDesign:
    """``x`` and ``y`` are those of the data set's ``rows``."""
    check_magnitudes(data)  # it may have been edited since it was read
    design = replace(Design.independent(y), n_classes=len(data.classes))
    if name := outcome_name(data):
        by_class = f"{name} from {y.min():.3g} to {y.max():.3g}"
    else:
        sizes = zip(data.classes, np.bincount(y, minlength=design.n_classes), strict=True)
        by_class = in_words(f"{size:,} in class {label}" for label, size in sizes)
    steps = [
        f"The study has {counted(len(x), 'sample')} ({by_class}) and "
        f"{counted(x.shape[1], 'feature')}."
    ]
    if data.correction is not None:
        steps.append(data.correction.description)
    if not protocol.uses_design:
        given = [
            name
            for name in ("subject", "batch", "order", "covariates")
            if getattr(data, name) is not None
        ]
        ignored = [f"It ignores {in_words(given)}."] if given else []
        note = "The published protocol is for reproducing the paper, and can be optimistic."
        steps.append("The published protocol took every sample as independent and comparable.")
        return CodedDesign(design, ("all",), (" ".join([note, *ignored]),), tuple(steps))
    batch, batches = design.batch, ["all"]
    if data.batch is not None:
        batch, batches = pd.factorize(data.batch.to_numpy()[rows])
    subject, notes = design.subject, list[str]()
    if data.subject is not None:
        subject = pd.factorize(data.subject.to_numpy()[rows])[0]
    elif "subject" not in data.switched_off:
        subject, notes = _inferred_subjects(
            x, design.in_classes().y, batch, data.x.index.to_numpy(dtype=object)[rows]
        )
    terms = design_terms(
        subject,
        batch,
        None if data.order is None else data.order.to_numpy(dtype=float)[rows],
        None if data.covariates is None else data.covariates.iloc[rows],
    )
    design = Design(y, subject.astype(np.int64), batch.astype(np.int64), design.n_classes, terms)
    notes += _design_notes(design, data, rows, list(batches))
    return CodedDesign(design, tuple(batches), tuple(notes), tuple(steps))


def design_steps(design: Design, data: Dataset) -> list[str]:
    subjects, batches, steps = design.subject.max() + 1, design.batch.max() + 1, []
    if subjects < len(design.y):
        source = "inferred from the data" if data.subject is None else "as given"
        steps.append(
            "Splits, bootstraps and permutations kept together the samples of each of "
            f"{counted(subjects, 'subject')}, {source}."
        )
    numeric = design.outcome.numeric
    if design.paired.any() and not numeric:
        steps.append("Subjects in several classes were paired: labels were compared within them.")
    if batches > 1:
        compared = "Samples" if numeric else "Classes"
        steps.append(f"{compared} were compared within {counted(batches, 'batch')}.")
    if design.terms:
        shuffled = "labels permuted so that they follow these as the real labels do [@berrett]"
        shuffled = "only what those leave of the outcome permuted" if numeric else shuffled
        factors = _terms_in_words(design.terms.names)
        steps.append(f"Tests asked what remains beyond {factors}, with {shuffled}.")
    if design.confounders:
        factors = in_words(design.confounders.names)
        steps.append(
            f"Models were fitted to, and scored on, what {factors} left of the outcome."
            if numeric
            else f"In fits and scores, overlap weights [@li] made the classes alike in {factors}."
        )
    return steps


def _terms_in_words(names: tuple[str, ...]) -> str:
    trend = "a smooth trend of injection order within batch"
    return in_words(trend if name == ORDER else name for name in names)


def _design_notes(design: Design, data: Dataset, rows: np.ndarray, batches: list[str]) -> list[str]:
    notes = []
    if data.subject is not None and design.paired.any() and not design.outcome.numeric:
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
    x: np.ndarray, y: np.ndarray, batch: np.ndarray, ids: np.ndarray
) -> tuple[np.ndarray, list[str]]:
    """Where no subject is given: a code per sample that keeps evident repeats together."""
    named, alike = subjects_in_ids(x, y, batch, ids), repeated_samples(x, y)
    both = merged(named, alike)
    subject = both if fewest_in_a_class(both, y) >= _FEWEST_INFERRED else named
    repeated = np.bincount(subject)[subject] > 1
    if not repeated.any():
        return subject, []
    evidence = "near-duplicates" if alike.max() <= named.max() else "like others with a similar id"
    groups = counted(len(set(subject[repeated])), "group")
    return pd.factorize(subject)[0], [
        f"{repeated.sum()} samples are {evidence}, in {groups} "
        f"(such as {listing(sorted(ids[subject == subject[repeated][0]]), 4)}). Each group was "
        "kept together as one subject; give subject= to say otherwise."
    ]
