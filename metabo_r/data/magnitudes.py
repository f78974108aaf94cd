"""Numbers so large or so small that their squares, and so every spread, would be lost."""

import numpy as np
import pandas as pd

from metabo_r.core.errors import InputError
from metabo_r.data.dataset import Dataset

# Values are taken to the fourth power, and some models hold them in single precision.
_LIMITS = (1e-60, 1e30)
_OUTCOME_LIMITS = (1e-16, 1e16)  # its squares are compared in single precision


def check_magnitudes(data: Dataset) -> None:
    _check("Feature", data.x, *_LIMITS)
    _check("In the QCs and blanks, feature", data.controls, 0, _LIMITS[1])
    if data.covariates is not None:
        _check("The covariate", data.covariates.select_dtypes("floating"), *_LIMITS)
    if data.y is not None and data.numeric:
        _check("The outcome", data.y.to_frame(data.y.name or "y"), *_OUTCOME_LIMITS)
    if data.order is not None:
        _check("The injection order", data.order.to_frame(data.order.name or "order"), *_LIMITS)


def _check(kind: str, table: pd.DataFrame, smallest: float, largest: float) -> None:
    values = table.to_numpy(dtype=float)
    sizes = np.fmax(np.fmax.reduce(values, initial=0), -np.fmin.reduce(values, initial=0))
    beyond = np.flatnonzero((sizes > largest) | ((sizes > 0) & (sizes < smallest)))
    if not len(beyond):
        return
    column = beyond[0]
    row, name = np.nanargmax(np.abs(values[:, column])), str(table.columns[column])
    if sizes[column] > largest:
        raise InputError(
            f"{kind} {name!r} is {values[row, column]:.3g} in {str(table.index[row])!r}, past the "
            f"limit of {largest:g}. If that stands for a missing value, empty the cell; otherwise "
            "use a larger unit."
        )
    raise InputError(
        f"{kind} {name!r} is at most {sizes[column]:.3g} in size, below the limit of "
        f"{smallest:g}. Use a smaller unit, or leave it out."
    )
