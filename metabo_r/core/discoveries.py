"""False discovery rates."""

import numpy as np
from numpy.typing import ArrayLike
from statsmodels.stats.multitest import fdrcorrection


def q_values(p_values: ArrayLike) -> np.ndarray:
    """Benjamini and Hochberg's adjustment, over the tests that were made."""
    p_values = np.asarray(p_values, dtype=float)
    adjusted, made = np.full(p_values.shape, np.nan), ~np.isnan(p_values)
    adjusted[made] = fdrcorrection(p_values[made])[1]
    return adjusted
