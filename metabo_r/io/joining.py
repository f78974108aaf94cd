"""Join matrices of the same samples, such as the two ion modes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce

import pandas as pd

from metabo_r.core.errors import InputError, counted, listing
from metabo_r.core.text import texts, unique_names
from metabo_r.data.correction import combined
from metabo_r.data.dataset import Dataset
from metabo_r.io.account import FEATURE, SAMPLE, SKIPPED, reassigned, renamed
from metabo_r.io.matrix import Matrix


def join_datasets(datasets: Sequence[Dataset] | Mapping[str, Dataset]) -> Dataset:
    """Join data sets of one study by sample id, with their features side by side.

    Parameters
    ----------
    datasets
        Two or more data sets. A mapping also names them; otherwise they are numbered.

    Returns
    -------
    Dataset
        The samples that all have, in the order of the first; ``notes`` lists the others.
        ``features`` gains ``assay``, and a name that several use gets it in square brackets.
        Labels and subjects must agree. Batches are crossed, and the rest of the design comes
        from the first data set that has it. Either all or none may have been corrected.
    """
    named = named_datasets(datasets)
    parts = list(named.values())
    joined = join_matrices({name: Matrix.of(data) for name, data in named.items()})
    ids = joined.x.index

    def columns(field: str) -> list:
        return [getattr(data, field).loc[ids] for data in parts if getattr(data, field) is not None]

    y = _agreed(columns("y"), "labels")
    present = set() if y is None else set(y)
    classes = next((data.classes for data in parts if data.classes), ())
    batched = list({tuple(d.batch[ids]): d for d in parts if d.batch is not None}.values())
    controls = pd.concat([data.controls for data in parts], axis=1)

    def of_controls(data: Dataset, field: str) -> pd.Series:
        column = getattr(data, field)
        return (
            getattr(data, field.removeprefix("control_"))[:0] if column is None else column
        ).reindex(controls.index)

    ordered = next((data for data in parts if data.order is not None), None)
    described = [data.control_samples for data in parts if data.control_samples is not None]
    kinds = pd.concat([data.control_kinds for data in parts])
    names, records = iter(joined.x.columns), {}
    for name, data in named.items():
        own = {old: next(names) for old in data.x.columns}
        kept = {k: k for k in (*ids, *controls.index)}
        records[name] = data.correction and data.correction.renamed(own, kept)
    return Dataset(
        x=joined.x,
        y=y,
        classes=tuple(label for label in classes if label in present),
        samples=joined.samples,
        features=joined.features,
        controls=controls.set_axis(joined.x.columns, axis=1),
        control_kinds=kinds[~kinds.index.duplicated()].reindex(controls.index),
        subject=_agreed(columns("subject"), "subjects"),
        batch=_crossed([data.batch[ids] for data in batched if data.batch is not None]),
        control_samples=pd.concat(described).groupby(level=0).first().reindex(controls.index)
        if described
        else None,
        control_batch=_crossed([of_controls(data, "control_batch") for data in batched]),
        control_order=None if ordered is None else of_controls(ordered, "control_order"),
        order=next(iter(columns("order")), None),
        covariates=_side_by_side(columns("covariates")) if columns("covariates") else None,
        switched_off=tuple(
            k for k in parts[0].switched_off if all(k in d.switched_off for d in parts)
        ),
        log_base=common_scale(parts),
        correction=combined(records, axis=1),
        reading=joined.reading,
        notes=joined.notes,
    )


def named_datasets(datasets: Sequence[Dataset] | Mapping[str, Dataset]) -> dict[str, Dataset]:
    if isinstance(datasets, Sequence):
        datasets = {str(number): data for number, data in enumerate(datasets, 1)}
    parts = list(datasets.values()) if isinstance(datasets, Mapping) else []
    if len(parts) < 2 or not all(isinstance(data, Dataset) for data in parts):
        raise InputError("datasets must be a list of two or more data sets.")
    return {str(name): data for name, data in datasets.items()}


def common_scale(parts: Sequence[Dataset]) -> float | None:
    """The `log_base` that the data sets share."""
    if len(bases := {data.log_base for data in parts}) > 1:
        raise InputError(
            f"The data sets differ in scale: log_base is {listing(sorted(map(str, bases)))}. "
            "Bring them to one scale first."
        )
    return parts[0].log_base


def _crossed(batches: list[pd.Series]) -> pd.Series | None:
    return reduce(lambda first, second: first + " / " + second, batches) if batches else None


def join_matrices(matrices: Mapping[str, Matrix]) -> Matrix:
    """Keep the samples that all matrices have: whole blocks of gaps could give a class away."""
    parts = list(matrices.values())
    seen = Counter(name for part in parts for name in part.x.index)
    ids = pd.Index([name for name, count in seen.items() if count == len(parts)])
    if ids.empty:
        examples = "; ".join(f"{name}: {listing(m.x.index, 2)}" for name, m in matrices.items())
        raise InputError(f"No sample id is in all of them ({examples}). Write the ids alike.")
    uses = Counter(name for part in parts for name in part.x.columns)
    names = unique_names(
        [
            name if uses[name] == 1 else f"{name} [{assay}]"
            for assay, part in matrices.items()
            for name in part.x.columns
        ],
        "F",
    )
    features = pd.concat([part.features.assign(assay=name) for name, part in matrices.items()])
    notes = list(dict.fromkeys(note for part in parts for note in part.notes))
    if partial := [name for name, count in seen.items() if count < len(parts)]:
        notes.append(
            f"{counted(len(partial), 'sample')} left out, not being in every assay: "
            f"{listing(partial)}."
        )
    new = iter(names)
    reading = pd.concat(
        [renamed(p.reading, [FEATURE], {old: next(new) for old in p.x.columns}) for p in parts],
        ignore_index=True,
    )
    return replace(
        parts[0],
        reading=reassigned(reading, SAMPLE, partial, SKIPPED, "not in every assay"),
        x=pd.concat([part.x.loc[ids] for part in parts], axis=1).set_axis(names, axis=1),
        samples=_side_by_side([part.samples.loc[ids] for part in parts]),
        features=features.assign(feature=names).set_axis(names),
        notes=tuple(notes),
    )


def _side_by_side(tables: list[pd.DataFrame]) -> pd.DataFrame:
    table = pd.concat(tables, axis=1)
    return table.loc[:, ~table.columns.duplicated()]


def _agreed(columns: list[pd.Series], what: str) -> pd.Series | None:
    for other in columns[1:]:
        differ = columns[0].index[pd.Index(texts(columns[0])) != pd.Index(texts(other))]
        if len(differ):
            raise InputError(
                f"The data sets give different {what} to {listing(differ)}. Check that the same "
                "id means the same sample in each."
            )
    return next(iter(columns), None)
