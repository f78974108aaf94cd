"""Who took part, and what became of every sample and feature: the first tables of a paper."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from metabo_r.core.results import table
from metabo_r.core.text import natural_key, texts, unique_names
from metabo_r.data.dataset import Dataset
from metabo_r.prepare.study import Study

_MOST_LEVELS, _MOST_CHARACTERISTICS = 8, 30
_BOOKKEEPING = re.compile(r"(?i)^(term (source|accession)|protocol ref|unit\b)|\b(file|id)\b")


def participants(study: Study) -> pd.DataFrame:
    """Medians with quartiles, and counts with shares, of subjects: in all, and by class."""
    design, data = study.design, study.data
    unit = design.subject if design.outcome.numeric else design.cell
    names = unique_names(["characteristic", "level", "all", *data.classes], "class ")
    # A subject that is in several classes counts once in all.
    groups = [(np.ones(len(unit), dtype=bool), design.subject)]
    groups += [(design.y == label, unit) for label in range(design.n_classes)]
    rows = [
        ("Subjects", "", *(f"{len(np.unique(who[own])):,}" for own, who in groups)),
        ("Samples", "", *(f"{own.sum():,}" for own, _ in groups)),
    ]
    for name, column in list(_characteristics(study))[:_MOST_CHARACTERISTICS]:
        levels = _levels(column)
        described = [_described(column[own], who[own], levels) for own, who in groups]
        rows += [(name, level, *(own[level] for own in described)) for level in described[0]]
        if not column.isna().any():
            rows.pop()
    return table(rows, **dict.fromkeys(names, str))


def _characteristics(study: Study) -> Iterator[tuple[str, pd.Series]]:
    data = study.data
    chosen = dict(data.covariates.items()) if data.covariates is not None else {}
    if data.numeric:
        chosen = {getattr(data.y, "name", None) or "outcome": data.y, **chosen}
    used = {getattr(own, "name", None) for own in (data.y, data.subject, data.order)}
    for name, column in data.samples.items():
        if name not in used | {"sample"} and not _BOOKKEEPING.search(str(name)):
            chosen.setdefault(name, column)
    for name, whole in chosen.items():
        column = whole.iloc[study.rows].reset_index(drop=True)
        distinct = column.nunique()
        few = distinct <= _MOST_LEVELS and distinct < column.count()
        if distinct > 1 and (few or pd.api.types.is_numeric_dtype(column)):
            yield str(name), column


def _levels(column: pd.Series) -> list[str] | None:
    """None for a quantity."""
    if pd.api.types.is_numeric_dtype(column) and column.nunique() > 2:
        return None
    return sorted(set(texts(column.dropna())), key=natural_key)


def _described(column: pd.Series, who: np.ndarray, levels: list[str] | None) -> dict[str, str]:
    subjects, known = len(np.unique(who)), column.notna().to_numpy()

    def share(count: int) -> str:
        return f"{count:,} ({count / subjects:.0%})" if subjects else ""

    if levels is not None:
        labels = np.array(texts(column), dtype=object)
        cells = {level: share(len(np.unique(who[labels == level]))) for level in levels}
    else:
        means = column[known].astype(float).groupby(who[known]).mean()
        figures = "{:.4g} ({:.4g} to {:.4g})".format(*means.quantile([0.5, 0.25, 0.75]))
        cells = {"median (quartiles)": figures if len(means) else ""}
    return cells | {"not known": share(subjects - len(np.unique(who[known])))}


def flow(
    study: Study,
    scored: int,
    features: Mapping[str, int],
    set_aside: Mapping[str, int] | None = None,
) -> pd.DataFrame:
    """Counts of samples and features, from the source on.

    ``set_aside`` counts by reason the samples that were read but are not in the study, and
    ``features`` are the steps after reading.
    """
    data = study.data
    kinds = Counter(data.control_kinds)
    lost = {"a QC injection": kinds["qc"], "a blank": kinds["blank"]}
    lost |= {**_skipped(data, "sample"), **(set_aside or {})}
    samples = {
        "in the source": len(study.x) + sum(lost.values()),
        **left_out(lost),
        "analysed": len(study.x),
        "scored": scored,
    }
    unread = _skipped(data, "feature")
    columns = {"in the source": data.x.shape[1] + unread.total(), **left_out(unread), **features}
    rows = [("samples", *step) for step in samples.items()]
    rows += [("features", *step) for step in columns.items()]
    return table(rows, unit=str, step=str, count=int)


def left_out(reasons: Mapping[str, int]) -> dict[str, int]:
    return {f"left out: {reason}": count for reason, count in sorted(reasons.items()) if count}


def _skipped(data: Dataset, role: str) -> Counter[str]:
    """By reason: the lines of the source that stand among those of this role, and were skipped."""
    lines = data.reading[~data.reading["reason"].str.contains("outside|measurements$|at the end")]
    kept = data.reading[data.reading["role"] == role][["source", "axis"]].drop_duplicates()
    return Counter(lines[lines["role"] == "skipped"].merge(kept)["reason"])
