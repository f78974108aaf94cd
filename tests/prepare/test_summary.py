import numpy as np
import pytest
from scipy.stats import skew

from metabo_r.prepare.summary import summarise


def test_figures_equal_numpy_and_scipy():
    rng = np.random.default_rng(0)
    x = rng.lognormal(size=(50, 37)) - 0.5
    x[rng.random(x.shape) < 0.2] = np.nan
    expected = [
        np.isfinite(x).sum(axis=0),
        *(figure(x, axis=0) for figure in (np.nanmean, np.nanmin, np.nanmax)),
        np.where(x > 0, x, np.inf).min(axis=0),
        np.nanstd(x, axis=0),
        skew(x, nan_policy="omit"),
    ]
    assert np.array(summarise(x)) == pytest.approx(np.array(expected))


def test_constant_and_empty_columns_have_no_spread():
    found = summarise(np.tile([0.1, np.nan], (30, 1)))
    assert found.mean.tolist() == [0.1, 0]
    assert found.deviation.tolist() == found.skewness.tolist() == [0, 0]
