"""Data sets from what is already in memory: data frames, arrays, AnnData and other data sets."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from metabo_r.core.errors import InputError, listing
from metabo_r.core.text import as_text, find_name, match_ids, texts
from metabo_r.data.dataset import Dataset
from metabo_r.io.building import AS_QUANTITY, GUESS, build_dataset
from metabo_r.io.columns import is_id_name
from metabo_r.io.design import Choice, column_names
from metabo_r.io.frames import as_matrix
from metabo_r.io.hints import Hints
from metabo_r.io.matrix import Matrix, with_annotations, with_metadata


def as_dataset(
    x: Any,
    y: Any = None,
    *,
    classes: Any = None,
    positive: Any = None,
    subject: Any = None,
    subject_pattern: str | None = None,
    batch: Any = None,
    order: Any = None,
    covariates: Any = None,
    features: pd.DataFrame | None = None,
    samples: pd.DataFrame | None = None,
    exclude: Any = None,
    measurements: Any = None,
    log_base: float | None = None,
    outcome: Literal["classes", "numeric"] | None = None,
) -> Dataset:
    """Make a data set from values in memory.

    Parameters
    ----------
    x
        Samples by features: a DataFrame, an array, an AnnData, or a `Dataset` whose classes or
        design are to change. A DataFrame's text columns, and numeric ones such as age or
        injection order, become metadata.
    y, subject, batch, order
        The name of a column of ``x``, of its metadata or of ``samples``; or a vector. A Series
        aligns by id and anything else by position. With no ``y`` the samples are unlabelled, for
        `predict`; a `Dataset` keeps what is not given. A categorical ``y`` that is ordered, or
        whose levels are not simply sorted, gives the order of the classes. A column that plainly
        is the subject, the batch or the order is used without being named; False turns that off.
    covariates
        Column names, a DataFrame, a mapping of vectors, or one vector.
    features, samples
        Tables of feature annotations and of sample metadata, joined by the ids in their index or
        in a column. A table with no ids and a default index goes by position.
    classes, positive, subject_pattern, exclude, measurements, log_base, outcome
        As in `read_dataset`.

    Returns
    -------
    Dataset
    """
    if pd.api.types.is_list_like(covariates) or isinstance(covariates, str):
        covariates = _covariate_vectors(covariates)
    elif covariates is not None:
        raise InputError(f"covariates must be column names or a table, got {covariates!r}.")
    named = [y] if isinstance(y, str) else []
    named += [name for choice in (subject, batch, order) for name in column_names(choice)]
    named += [*texts(exclude), *(covariates if isinstance(covariates, list) else [])]
    if isinstance(y, pd.Series) and isinstance(y.name, str):
        named.append(y.name)
    matrix, index, no_samples = as_matrix(x, Hints(named=tuple(named), measurements=measurements))
    if isinstance(y, pd.Series) and isinstance(x, pd.DataFrame) and y.name in x.columns:
        matrix = matrix.noting(f"The column {y.name!r} has the name of y, so it is no feature.")
    if samples is not None:
        matrix = with_metadata(matrix, _with_ids(samples, matrix.given_ids, "samples"))
    if features is not None:
        matrix = with_annotations(matrix, _with_ids(features, list(matrix.x.columns), "features"))
    design: dict[str, Choice] = {
        option: False if choice is False else _aligned(choice, matrix, index, option)
        for option, choice in (("subject", subject), ("batch", batch), ("order", order))
    }
    target = _aligned(y, matrix, index, "y")
    if isinstance(x, Dataset):
        if y is not None or outcome or classes is not None or positive is not None:
            matrix = _unsaid(matrix, AS_QUANTITY)
        elif x.y is not None:
            outcome = "numeric" if x.numeric else "classes"
        if y is None and classes is None and len(x.classes) > 1 and outcome != "numeric":
            classes = x.classes
        elif y is not None or classes is not None or outcome == "numeric":
            matrix = _unsaid(matrix, GUESS)
        matrix = matrix if positive is None else _unsaid(matrix, GUESS)
        target = x.y if y is None else target
        for option, choice in design.items():
            if choice is None and not (option == "subject" and subject_pattern is not None):
                design[option] = _kept_design(x, option, target)
            if design[option] is None or choice is not None:
                matrix = _unsaid(matrix, f"{option}=False turns that off.")
        if covariates is None and x.covariates is not None:
            covariates = dict(x.covariates.items())
        log_base = x.log_base if log_base is None else log_base
    if isinstance(covariates, dict):
        covariates = pd.DataFrame(
            {name: _aligned(item, matrix, index, "covariates") for name, item in covariates.items()}
        )
    for name, role, reason in no_samples:  # only now, since vectors go by position
        matrix = matrix.without([name], role, reason)
    data = build_dataset(
        _with_controls(matrix, x) if isinstance(x, Dataset) else matrix,
        target=target,
        classes=classes,
        positive=positive,
        subject=design["subject"],
        subject_pattern=subject_pattern,
        batch=design["batch"],
        order=design["order"],
        covariates=covariates,
        exclude=exclude,
        log_base=log_base,
        outcome=outcome,
    )
    return replace(data, correction=x.correction) if isinstance(x, Dataset) else data


def _unsaid(matrix: Matrix, ending: str) -> Matrix:
    """Without the note on a choice that is being made again."""
    return replace(matrix, notes=tuple(note for note in matrix.notes if not note.endswith(ending)))


def _kept_design(data: Dataset, option: str, target: str | pd.Series | None) -> Choice:
    """A data set's subject, batch or order, unless that column has become the target."""
    column = getattr(data, option)
    if option in data.switched_off:
        return False
    if column is None or (isinstance(target, str) and find_name(target, texts(column.name))):
        return None
    controls = getattr(data, f"control_{option}", None)
    return column if controls is None else pd.concat([column, controls]).rename(column.name)


def _with_controls(matrix: Matrix, data: Dataset) -> Matrix:
    ids = data.controls.index
    if ids.empty:
        return matrix
    known = (
        pd.DataFrame({"sample": ids}, ids) if data.control_samples is None else data.control_samples
    )
    samples = pd.concat([matrix.samples, known.dropna(axis=1, how="all")])
    return replace(
        matrix,
        x=pd.concat([matrix.x, data.controls[matrix.x.columns]]),
        samples=samples[matrix.samples.columns],
        control_kinds=data.control_kinds,
    )


def _with_ids(table: Any, ids: list[str], option: str) -> pd.DataFrame:
    """The table, indexed by ``ids`` if it has none of its own and a row for each."""
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"{option} must be a DataFrame, got {type(table).__name__}.")
    if len(table) != len(ids) or not table.index.equals(pd.RangeIndex(len(ids))):
        return table
    has_ids = any((match_ids(ids, texts(column)) >= 0).any() for _, column in table.items())
    id_names = any(is_id_name(name) or name == "feature" for name in texts(table.columns))
    generated = ids[0] in ("S1", "F1")
    return table if has_ids or (id_names and not generated) else table.set_axis(pd.Index(ids))


def _covariate_vectors(covariates: Any) -> list[str] | dict[str, Any]:
    if isinstance(covariates, pd.DataFrame | dict):
        return {as_text(name): vector for name, vector in covariates.items()}
    if isinstance(covariates, pd.Series):
        return {as_text(covariates.name) or "covariate": covariates}
    items = [covariates] if isinstance(covariates, str) else list(covariates)
    if all(isinstance(item, str) for item in items) and len(set(items)) == len(items):
        return texts(items)
    table = pd.DataFrame(items)
    return {f"covariate {k + 1}": table[k].to_numpy() for k in range(table.shape[1])}


def _aligned(vector: Any, matrix: Matrix, index: pd.Index, option: str) -> str | pd.Series | None:
    if vector is None or isinstance(vector, str):
        return vector
    ids = matrix.x.index
    if isinstance(vector, pd.DataFrame) and vector.shape[1] == 1:
        vector = vector.iloc[:, 0]
    elif isinstance(vector, dict):
        vector = pd.Series(vector)
    if isinstance(vector, pd.Series):
        if vector.index.equals(index):
            return vector.set_axis(ids)
        own = texts(vector.index)
        keys = [matrix.given_ids, texts(index)]
        if pd.api.types.is_integer_dtype(vector.index):
            keys.reverse()
        places = max((match_ids(key, own) for key in keys), key=lambda found: (found >= 0).sum())
        # pandas' own numbers from 0 would partly match the ids 1, 2, 3 and so on, shifted by one.
        unnamed = vector.index.equals(pd.RangeIndex(len(vector)))
        if (places >= 0).all() if unnamed else (places >= 0).any():
            if len(set(own)) < len(own):
                raise InputError(f"{option} has repeated ids, so it cannot be aligned with x.")
            return vector.reset_index(drop=True).reindex(places).set_axis(ids)
        if not unnamed:
            raise InputError(
                f"{option} aligns by id, but its ids ({listing(own, 3)}) are not those of x "
                f"({listing(ids, 3)}). Give the same ids, or a plain list to go by position."
            )
    if not isinstance(vector, pd.Series | pd.Categorical):
        vector = np.atleast_1d(np.asarray(vector, dtype=object).squeeze())
    if vector.shape != (len(ids),):
        turned = vector.shape == matrix.x.shape[1:]
        raise InputError(
            f"{option} must have one value for each of the {len(ids):,} samples, got "
            f"{vector.size:,}.{' x must have samples in rows: transpose it.' if turned else ''}"
        )
    return pd.Series(vector).set_axis(ids)
