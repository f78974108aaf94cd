import numpy as np
import pytest
from scipy.stats import rankdata

from metabo_r.core.ranking import MOST_ROWS, column_ranks, sorted_rows

AWKWARD = [np.nan, -np.nan, 0.0, -0.0, 1, 1 + 2e-16, 1 + 1e-13, -1, -1 - 1e-13, 5e-324, 1e308]


@pytest.mark.parametrize("shape", [(1, 3), (7, 0), (40, 2000), (MOST_ROWS, 3)])
@pytest.mark.parametrize("layout", ["C", "F"])
def test_order_and_ranks_equal_numpy_and_scipy(shape, layout):
    rng = np.random.default_rng(0)
    x = np.where(rng.random(shape) < 0.3, rng.choice(AWKWARD, shape), rng.normal(size=shape))
    x = np.asarray(x, order=layout)
    x.flags.writeable = False
    known = np.where(np.isnan(x), -np.inf, x)
    assert np.array_equal(sorted_rows(x), np.argsort(known, axis=0, kind="stable").T)
    assert np.array_equal(column_ranks(x), rankdata(known, axis=0))
