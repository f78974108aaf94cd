import numpy as np
import pytest
from sklearn.metrics.pairwise import nan_euclidean_distances

from metabo_r.prepare.neighbours import nearest_samples
from metabo_r.prepare.preparation import Preparation, fit_preparation


@pytest.mark.parametrize("samples", [12, 500])
@pytest.mark.parametrize("columns_with_gaps", [0, 20, 40])
def test_neighbours_equal_scikit_learns(samples, columns_with_gaps):
    rng = np.random.default_rng(samples)
    x = rng.lognormal(size=(samples, 40))
    x[(rng.random(x.shape) < 0.05) & (np.arange(40) < columns_with_gaps)] = np.nan
    scaled = fit_preparation(Preparation(), x, np.ones(40, dtype=bool)).scaled(x)
    distance = nan_euclidean_distances(np.where(np.isnan(x), np.nan, scaled)) / np.sqrt(40)
    rows, distances = nearest_samples(x)
    assert distances == pytest.approx(np.sort(distance, axis=1)[:, :11], abs=1e-5)
    assert distances == pytest.approx(np.take_along_axis(distance, rows, axis=1), abs=1e-5)


def test_copies_are_at_no_distance_and_few_samples_leave_the_rest_infinite():
    x = np.random.default_rng(0).lognormal(size=(3, 5000))[[0, 1, 2, 0]]
    rows, distances = nearest_samples(x)
    assert (rows[0, 1], distances[0, 1]) == (3, 0)
    assert np.isinf(distances[:, 4:]).all()
