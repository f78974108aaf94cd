"""Whether a target of numbers is a measured quantity or a set of classes."""

from collections import Counter

import numpy as np
import pandas as pd

from metabo_r.core.errors import InputError, listing
from metabo_r.io.cells import is_number
from metabo_r.io.metadata import numbers_of
from metabo_r.io.question import Question

OUTCOMES = ("classes", "numeric")
_FEW, _SEVERAL, _MANY = 5, 10, 20  # different numbers


def is_quantity(labels: pd.Series, target: str) -> bool:
    """Many different numbers are a quantity, unless they repeat as doses and time points do."""
    counts = Counter(labels)
    sizes = np.array([size for label, size in counts.items() if is_number(label)])
    if len(sizes) < max(_FEW, 0.8 * len(counts)):
        return False
    if len(sizes) > sizes.sum() / 2:
        return True
    planned = np.mean(np.abs(sizes / np.median(sizes) - 1) <= 0.15) >= 0.75
    # Repeated injections also give each number equally often.
    planned &= len(sizes) <= _MANY or (np.median(sizes) >= 5 and all(map(str.isdigit, counts)))
    filled = sizes.min() >= 3 or np.mean(sizes >= 5) >= 0.75
    if len(sizes) <= _FEW or planned or (filled and len(sizes) <= _MANY):
        return False
    if len(sizes) > _SEVERAL:
        return True
    raise Question(
        f"{target} has {len(sizes)} different numbers in {len(labels):,} samples: "
        f"{listing(sorted(counts), 10)}. If they are a quantity, give outcome='numeric'. If each "
        "is a class, give outcome='classes'.",
        "outcome",
        OUTCOMES,
    )


def quantities(column: pd.Series) -> pd.Series:
    values = numbers_of(column, "The target")
    if values.isna().all():
        raise InputError(f"The target {column.name or ''!r} has no numbers.")
    return values


def restates(values: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Which columns are the quantity ``y`` again, perhaps in another unit."""
    if len(set(y)) < _FEW:
        return np.zeros(values.shape[1], dtype=bool)
    values, y = values - values.mean(axis=0), y - y.mean()
    return (y @ values) ** 2 > (1 - 1e-12) * (y @ y) * (values**2).sum(axis=0)
