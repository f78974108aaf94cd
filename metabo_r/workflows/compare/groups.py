"""What each feature's measurements look like in each group, with no model."""

import numpy as np
import pandas as pd

from metabo_r.core.compiling import kernel
from metabo_r.core.medians import sorted_medians
from metabo_r.prepare.study import Study
from metabo_r.workflows.compare.model import FeatureModel


def group_columns(x: np.ndarray, model: FeatureModel) -> dict[str, np.ndarray]:
    """Per feature: the AUC of two groups, the samples measured, and each group's median."""
    contrast = model.contrast
    parts = {
        name: _sorted(x, np.flatnonzero(contrast.group == code))
        for code, name in enumerate(contrast.groups)
    }
    counts = {name: np.sum(~np.isnan(part), axis=1) for name, part in parts.items()}
    return {
        "auc": _auc(*parts.values(), *counts.values()) if len(parts) == 2 else np.nan,
        "n": len(x) - np.isnan(x).sum(axis=0),
        **{f"n_{name}": count for name, count in counts.items()},
        **{f"median_{name}": sorted_medians(part.T, counts[name]) for name, part in parts.items()},
    }


def _sorted(x: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """A row of these samples' rising values for each feature, the missing ones last."""
    ordered = _transposed(x, rows)
    ordered.sort(axis=1)
    return ordered


@kernel
def _transposed(x: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """``x[rows].T`` in one copy, a few features at a time, which is what the cache holds."""
    transposed = np.empty((x.shape[1], len(rows)))
    for first in range(0, x.shape[1], 128):
        for place, row in enumerate(rows):
            for feature in range(first, min(first + 128, x.shape[1])):
                transposed[feature, place] = x[row, feature]
    return transposed


@kernel
def _auc(
    first: np.ndarray, second: np.ndarray, in_first: np.ndarray, in_second: np.ndarray
) -> np.ndarray:
    """The chance that a measured value of the second group is above one of the first."""
    wins = np.zeros(len(first))
    for feature in range(len(first)):
        others, below, not_above = first[feature, : in_first[feature]], 0, 0
        for value in second[feature, : in_second[feature]]:
            while not_above < len(others) and others[not_above] <= value:
                not_above += 1
            while below < not_above and others[below] < value:
                below += 1
            wins[feature] += (below + not_above) / 2
    return wins / (in_first * in_second)


def measured_values(
    study: Study, model: FeatureModel, x: np.ndarray, columns: np.ndarray
) -> pd.DataFrame:
    """A row for each of these features in each sample that the contrast compares."""
    contrast, rows = model.contrast, model.rows
    subject = (
        study.design.subject if study.data.subject is None else study.data.subject.iloc[study.rows]
    )
    samples = pd.DataFrame({"sample": study.samples, "subject": np.asarray(subject).astype(str)})
    samples = samples.iloc[rows].reset_index(drop=True)
    if contrast.group is not None:
        samples["group"] = np.array(contrast.groups)[contrast.group]
    if contrast.along is not None:
        samples["along"] = contrast.along.to_numpy()
    compared = np.ones(len(rows), dtype=bool) if contrast.group is None else contrast.group >= 0
    table = samples[compared].iloc[np.tile(np.arange(compared.sum()), len(columns))]
    table.insert(0, "feature", np.repeat(study.features[columns], compared.sum()))
    table = table.assign(value=x[np.ix_(compared, columns)].T.ravel())
    return table.dropna(subset="value").reset_index(drop=True)
