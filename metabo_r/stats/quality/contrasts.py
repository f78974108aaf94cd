"""What the checks of dilution and drift share: outcomes as contrasts."""

import numpy as np
import pandas as pd

from metabo_r.core.errors import InputError
from metabo_r.data.dataset import Dataset
from metabo_r.prepare.correction.injections import Injections

_FEWEST_IN_CLASS = 5


def outcome_columns(data: Dataset, run: Injections) -> np.ndarray:
    """Study samples in run order by what is tested: a number, or each class against the rest."""
    if data.y is None:
        raise InputError("The data has no outcome. Name its column with target=.")
    y = data.y.iloc[run.rows[run.is_sample]]
    if pd.api.types.is_numeric_dtype(y):
        return y.to_numpy(dtype=float)[:, None]
    sizes = y.value_counts()
    tested = [label for label in data.classes if _FEWEST_IN_CLASS <= sizes.get(label, 0) < len(y)]
    if len(tested) == len(sizes) == 2:
        tested = tested[1:]
    return (y.to_numpy(dtype=object)[:, None] == np.array(tested, dtype=object)).astype(float)


def repeats(data: Dataset, run: Injections) -> np.ndarray:
    """A code per study sample in run order, shared by the samples of one subject and outcome."""
    rows = run.rows[run.is_sample]
    if data.subject is None:
        return np.arange(len(rows))
    keys = pd.DataFrame({"subject": data.subject, "y": data.y}).iloc[rows]
    return keys.groupby(["subject", "y"], dropna=False).ngroup().to_numpy()


def within(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each column less its mean in each group. Missing values stay missing."""
    return values - pd.DataFrame(values).groupby(groups).transform("mean").to_numpy()


def where_measured(column: np.ndarray, logs: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """``column`` for each feature, centred in each group over its measured values; 0 elsewhere."""
    return np.nan_to_num(within(np.where(np.isnan(logs), np.nan, column[:, None]), groups))


def without(values: np.ndarray, column: np.ndarray) -> np.ndarray:
    """Each column of ``values`` less its regression on the same column of ``column``."""
    slope = np.sum(values * column, axis=0) / np.sum(column**2, axis=0)
    return values - column * np.nan_to_num(slope, posinf=0, neginf=0)


def repeated_squares(contrast: np.ndarray, units: np.ndarray) -> np.ndarray:
    """The variance of a contrast of unit noise, if a subject's repeats add nothing new."""
    return np.square(pd.DataFrame(contrast).groupby(units).sum().to_numpy()).sum(axis=0)
