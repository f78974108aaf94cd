import numpy as np
import pytest
from scipy.special import softmax

from metabo_r.evaluate.calibration import platt_slope


@pytest.mark.parametrize("classes", [2, 4])
def test_the_slope_that_made_the_labels_is_found(classes):
    rng = np.random.default_rng(0)
    scores = rng.normal(0, 3, (20_000, classes))
    y = rng.multinomial(1, softmax(0.4 * scores, axis=1)).argmax(axis=1)
    slope = platt_slope(scores, y, np.ones(len(y)), len(y), (0.01, 5))
    assert slope == pytest.approx(0.4, abs=0.02)


def test_a_clean_split_gives_platts_softened_odds():
    y = np.arange(16) % 2
    assert platt_slope(np.eye(2)[y], y, np.ones(16), 8, (0.01, 50)) == pytest.approx(
        np.log(9), 1e-4
    )
