"""The internal standard or sample column that each sample is divided by.

A sample column joins the features, so that a model finds it in new samples as it finds them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from metabo_r.core.errors import InputError, counted, listing
from metabo_r.data.dataset import Dataset


@dataclass(frozen=True, kw_only=True)
class Divisor:
    name: str
    column: int
    log_base: float | None  # an internal standard is logged if the features are; a weight never is

    def sizes(self, x: np.ndarray) -> np.ndarray:
        values = x[:, self.column]
        sizes = np.power(self.log_base, values) if self.log_base else values
        if lacking := int(np.sum(~(sizes > 0))):
            raise InputError(
                f"Samples are normalised by {self.name!r}, which is missing or not positive in "
                f"{counted(lacking, 'sample')}. Give it a value there, or leave them out."
            )
        return sizes


def with_divisor(data: Dataset, name: str | None) -> Dataset:
    """``data`` with ``name`` among its features, checked to have a value for every sample."""
    if name is None:
        return data
    if name not in data.x.columns:
        numbers = data.samples.select_dtypes("number")
        if name not in numbers:
            known = f" The numeric sample columns are {listing(numbers)}." if numbers.size else ""
            raise InputError(
                f"normalize_by={name!r} is neither a feature nor a numeric sample column.{known}"
            )
        data = replace(
            data,
            x=data.x.assign(**{name: numbers[name].to_numpy(float, na_value=np.nan)}),
            features=pd.concat([data.features, pd.DataFrame({"feature": name}, [name])]),
            controls=data.controls.assign(**{name: np.nan}),
        )
    values = data.x[name]
    if len(lacking := values.index[values.isna() if _base(data, name) else ~(values > 0)]):
        raise InputError(
            f"normalize_by={name!r} is missing or not positive in {listing(lacking)}. Give it a "
            "value there, or leave them out with subset_dataset."
        )
    return data


def divisor_of(data: Dataset, features: Sequence[str], name: str | None) -> Divisor | None:
    """``features`` are those of `with_divisor`'s data, in the order of the matrix to prepare."""
    if name is None:
        return None
    return Divisor(name=name, column=features.index(name), log_base=_base(data, name))


def _base(data: Dataset, name: str) -> float | None:
    return None if name in data.samples else data.log_base
