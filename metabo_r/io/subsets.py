"""Pick samples or features of a data set, and put cohorts one under another."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from metabo_r.core.errors import InputError, counted, listing
from metabo_r.core.text import texts, unique_names
from metabo_r.data.correction import combined
from metabo_r.data.dataset import Dataset
from metabo_r.io.account import reassigned, renamed
from metabo_r.io.joining import common_scale, named_datasets


def subset_dataset(data: Dataset, *, samples: Any = None, features: Any = None) -> Dataset:
    """Keep some samples or features of a data set.

    Parameters
    ----------
    data
        The data set.
    samples, features
        Sample ids or feature names; or true or false for each. By default, all.

    Returns
    -------
    Dataset
        In the order of ``data``, with its design and its QC and blank injections. Classes with no
        sample left are dropped.
    """
    if not isinstance(data, Dataset):
        raise InputError(f"data must be a Dataset, got {type(data).__name__}. Use as_dataset.")
    rows = _mask(samples, data.x.index, "samples")
    columns = _mask(features, data.x.columns, "features")
    part, why = data.take(rows, columns), "not in the subset"
    reading = reassigned(data.reading, "sample", data.x.index[~rows], "skipped", why)
    present = set(texts(part.y))
    return replace(
        part,
        classes=tuple(label for label in data.classes if label in present),
        reading=reassigned(reading, "feature", data.x.columns[~columns], "skipped", why),
    )


def stack_datasets(datasets: Sequence[Dataset] | Mapping[str, Dataset]) -> Dataset:
    """Put cohorts one under another, on the features that all of them have.

    Parameters
    ----------
    datasets
        Two or more data sets. A mapping also names them; otherwise they are numbered.

    Returns
    -------
    Dataset
        ``samples`` gains ``cohort``. Each cohort is a batch, or keeps its own batches, and the
        injection order runs through them. A sample id that several use gets its cohort in square
        brackets. Subjects with the same id are one subject, whichever cohort they are in.
        Either all or none may have been corrected.
    """
    named = named_datasets(datasets)
    parts = list(named.values())
    shared = parts[0].x.columns
    for data in parts[1:]:
        shared = shared[shared.isin(data.x.columns)]
    if shared.empty:
        examples = "; ".join(f"{name}: {listing(d.x.columns, 2)}" for name, d in named.items())
        raise InputError(f"No feature is in all of them ({examples}). Write the names alike.")
    if len({data.y is None for data in parts}) > 1:
        raise InputError("Some of the data sets have no labels. Give all a target, or none.")
    if len({data.numeric for data in parts}) > 1:
        raise InputError("Only some of the targets are numeric. Give each the same outcome=.")
    if len({data.positive for data in parts if set(data.classes) == set(parts[0].classes)}) > 1:
        raise InputError("The data sets differ in their positive class. Give each the same one.")
    uses = Counter(name for data in parts for name in (*data.x.index, *data.controls.index))
    cohorts, start = [], 0.0
    for name, data in named.items():
        cohorts.append(_as_cohort(data, name, shared, uses, start))
        orders = [o.max() for o in (cohorts[-1].order, cohorts[-1].control_order) if o is not None]
        start = float(np.nanmax([start, *orders]))

    def stacked(field: str) -> Any:
        pieces = [getattr(data, field) for data in cohorts]
        return None if any(piece is None for piece in pieces) else pd.concat(pieces)

    notes = list(dict.fromkeys(note for data in parts for note in data.notes))
    notes.append("The cohorts count as batches. In as_dataset, batch=False turns that off.")
    if lost := [*dict.fromkeys(n for data in parts for n in data.x.columns.difference(shared))]:
        notes.append(
            f"{counted(len(lost), 'feature')} left out, not being in every cohort: {listing(lost)}."
        )
    fields = {field: stacked(field) for field in (*_PER_SAMPLE, *_PER_CONTROL, "covariates")}
    if all(data.subject is None for data in parts):
        fields["subject"] = None
    if fields["covariates"] is not None:
        common = [c for c in fields["covariates"] if all(c in _covariates(d) for d in parts)]
        fields["covariates"] = fields["covariates"][common] if common else None
    kept = () if fields["covariates"] is None else fields["covariates"].columns
    unused = [*dict.fromkeys(c for data in parts for c in _covariates(data) if c not in kept)]
    if fields["order"] is None and any(data.order is not None for data in parts):
        unused.append("injection order")
    if unused:
        notes.append(f"Not used, since some cohort lacks it: {listing(unused)}.")
    widest = sorted(parts, key=lambda data: -len(data.classes))
    return Dataset(
        **fields,
        classes=tuple(dict.fromkeys(label for data in widest for label in data.classes)),
        features=parts[0].features.loc[shared],
        log_base=common_scale(parts),
        switched_off=tuple(
            part for part in ("subject", "order") if all(part in d.switched_off for d in parts)
        ),
        correction=combined({k: d.correction for k, d in zip(named, cohorts, strict=True)}, axis=0),
        reading=pd.concat([data.reading for data in cohorts], ignore_index=True),
        notes=tuple(notes),
    )


_PER_SAMPLE = ("x", "y", "samples", "subject", "batch", "order")
_PER_CONTROL = ("controls", "control_kinds", "control_samples", "control_batch", "control_order")


def _covariates(data: Dataset) -> list[str]:
    return [] if data.covariates is None else list(data.covariates.columns)


def _as_cohort(
    data: Dataset, name: str, features: pd.Index, uses: Counter[str], start: float
) -> Dataset:
    """The data set with ids, batches and an order that no other cohort shares."""
    data = subset_dataset(data, features=features)
    old = [*data.x.index, *data.controls.index]
    new = unique_names([k if uses[k] == 1 else f"{k} [{name}]" for k in old], "S")
    ids = dict(zip(old, new, strict=True))
    changed: dict[str, Any] = {"x": data.x[features], "controls": data.controls[features]}
    for prefix, index in (("", data.x.index), ("control_", data.controls.index)):
        table, batch, order = (getattr(data, prefix + k) for k in ("samples", "batch", "order"))
        table = pd.DataFrame(index=index) if table is None else table
        changed[f"{prefix}samples"] = table.assign(sample=index.map(ids), cohort=name)
        if data.batch is None:
            changed[f"{prefix}batch"] = pd.Series(name, index, name="cohort", dtype="str")
        else:
            batch = pd.Series(None, index, dtype="str") if batch is None else batch
            changed[f"{prefix}batch"] = (f"{name} / " + batch).rename("cohort")
        if data.order is not None:
            changed[f"{prefix}order"] = start + (
                pd.Series(np.nan, index) if order is None else order
            )
    if data.subject is None:
        changed["subject"] = ("sample " + changed["samples"]["sample"]).rename("subject")
    data = replace(data, **changed)
    fields = [
        f for f in (*_PER_SAMPLE, *_PER_CONTROL, "covariates") if getattr(data, f) is not None
    ]
    return replace(
        data,
        **{field: getattr(data, field).rename(index=ids) for field in fields},
        correction=data.correction and data.correction.renamed({k: k for k in features}, ids),
        reading=renamed(data.reading, ("sample", "QC"), ids),
    )


def _mask(wanted: Any, names: pd.Index, option: str) -> np.ndarray:
    if wanted is None:
        return np.ones(len(names), dtype=bool)
    given = pd.Series(wanted if isinstance(wanted, pd.Series | dict) else _listed(wanted))
    if pd.api.types.infer_dtype(given, skipna=True) == "boolean":
        if not isinstance(given.index, pd.RangeIndex):
            given = given.set_axis(texts(given.index)).reindex(names)
        if len(given) != len(names) or given.isna().any():
            raise InputError(
                f"{option} must be true or false for each of the {len(names):,} {option}, got "
                f"{given.count():,} such values."
            )
        mask = given.to_numpy(dtype=bool)
    else:
        if unknown := list(pd.Index(texts(given)).difference(names, sort=False)):
            raise InputError(
                f"The data set has no {option} {listing(unknown)}. It has {listing(names, 3)}."
            )
        mask = names.isin(texts(given))
    if not mask.any():
        raise InputError(f"{option} keeps none of the {len(names):,} {option}.")
    return mask


def _listed(wanted: Any) -> list[Any]:
    return list(wanted) if pd.api.types.is_list_like(wanted) else [wanted]
