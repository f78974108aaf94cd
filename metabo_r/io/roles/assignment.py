"""Give each row and column a role: by the call, by text, by name, and then by the values."""

from collections.abc import Sequence

import numpy as np

from metabo_r.core.errors import listing
from metabo_r.core.text import unique_names
from metabo_r.io.account import ANNOTATION, FEATURE, METADATA, SAMPLE, SKIPPED, SUMMARY, Roles
from metabo_r.io.hints import Hints
from metabo_r.io.question import Question
from metabo_r.io.roles import features, samples
from metabo_r.io.roles.body import Body
from metabo_r.io.roles.selection import select, written


@np.errstate(over="ignore", invalid="ignore")  # values that overflow are refused afterwards
def assign_roles(
    body: Body,
    hints: Hints,
    numbers: Sequence[int] | np.ndarray,
    *,
    annotations: Sequence[int] = (),
    metadata: Sequence[int] = (),
    labels: Sequence[list[str]] = (),
) -> tuple[Roles, Roles]:
    """The roles of the body's rows and columns, or a `Question` if the evidence is weak.

    ``numbers`` are those of the source's columns, and the layout may settle some roles itself.
    ``labels`` are metadata of the rows that stand outside the body.
    """
    rows = Roles.of(SAMPLE, len(body.row_titles))
    columns = Roles.of(FEATURE, len(body.column_titles))
    rows.give(list(annotations), ANNOTATION, "by its place in the table")
    columns.give(list(metadata), METADATA, "it names the samples")
    titles = [unique_names(body.column_titles, "F"), unique_names(body.row_titles, "S")]
    chosen = [np.zeros(len(axis), dtype=bool) for axis in titles]
    if hints.measurements is not None:
        axes = titles if body.turned else titles[:1]
        chosen[: len(axes)] = select(hints.measurements, axes, numbers, int(body.turned))
    free_columns, free_rows = (not mask.any() for mask in chosen)
    if free_rows:
        samples.by_name(body, rows, hints.named, hints.sample_ids)
    else:
        rows.give(~chosen[1], ANNOTATION, "not in measurements")
    features.by_text(body, columns, rows.open, hints.named)
    if free_columns:
        features.by_name(body, columns)
    else:
        columns.give(~chosen[0], METADATA, "not in measurements")
    described = np.flatnonzero(columns.role == METADATA)[:10].tolist()
    labels = [*labels, *map(body.column, described)]
    samples.by_text(body, rows, columns.open)
    doubts = [np.zeros(len(axis), dtype=bool) for axis in titles]
    if free_rows:
        samples.summaries_by_name(body, rows, labels, hints.sample_ids)
        doubts[1] = samples.by_values(body, rows, columns.open, labels, hints.sample_ids)
    if free_columns and any(body.column_titles):
        before = columns.open
        doubts[0] = features.by_values(body, columns, rows.open & ~doubts[1])
        if free_rows and ((sure := columns.open & ~doubts[0]) != before).any():
            doubts[1] = samples.by_values(body, rows, sure, labels, hints.sample_ids)
    if any(mask.any() for mask in doubts):
        raise _question(titles, (columns, rows), doubts, chosen)
    return rows, columns


def notes_on(body: Body, rows: Roles, columns: Roles) -> list[str]:
    """Notes on what could have passed for samples or features."""
    samples, variables = (np.array(t, dtype=object) for t in (body.row_titles, body.column_titles))
    failed = rows.role == SKIPPED
    notes = [
        f"The sample {name!r} was left out: {reason}."
        for name, reason in zip(samples[failed], rows.reason[failed], strict=True)
    ]
    for names, opening in (
        (samples[rows.role == SUMMARY], "Not samples, because they are statistics of them"),
        (variables[columns.reason == features.CODES], "Not features, because they count or recode"),
        (variables[columns.reason == features.CLINICAL], "Not features, because they are clinical"),
    ):
        notes += [f"{opening}: {listing(dict.fromkeys(names), 20)}."] if any(names) else []
    return notes


def _question(
    titles: list[list[str]],
    roles: Sequence[Roles],
    doubts: list[np.ndarray],
    chosen: list[np.ndarray],
) -> Question:
    axes = [k for k in (0, 1) if doubts[k].any() or chosen[k].any()]
    without = written(*((titles[k], roles[k].open & ~doubts[k]) for k in axes))
    with_them = written(*((titles[k], roles[k].open) for k in axes))
    unsure = [
        f"{listing(np.array(titles[k])[doubts[k]], 20)} could be {main}s or {other}"
        for k, main, other in ((0, FEATURE, "sample metadata"), (1, SAMPLE, "feature annotations"))
        if doubts[k].any()
    ]
    return Question(
        f"{'; '.join(unsure)}. To set that aside, give measurements={without!r}. To count it as "
        f"measured, give measurements={with_them!r}.",
        "measurements",
        (without, with_them),
    )
