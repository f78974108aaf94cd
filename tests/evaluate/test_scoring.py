import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import r2_score

from metabo_r.data.resampling import Design
from metabo_r.evaluate.scoring import (
    difference_interval,
    effective_subjects,
    refit_inflation,
    score_interval,
)


def test_equal_classes_on_fresh_samples_give_wilsons_interval():
    design, correct = Design.independent(np.tile([0, 1], 20)), np.arange(40) < 30
    expected = binomtest(30, 40).proportion_ci(method="wilson")
    assert score_interval(design, correct, 1) == pytest.approx(tuple(expected))
    low, high = score_interval(design, correct, refit_inflation(8))
    assert low < expected.low < expected.high < high


def test_repeats_and_a_large_class_add_little():
    repeated = Design(np.repeat([0, 1], 30), np.repeat(np.arange(20), 3), np.zeros(60, int), 2)
    assert effective_subjects(repeated) == pytest.approx(20)
    unequal = Design.independent(np.repeat([0, 1], [90, 10]))
    assert effective_subjects(unequal) == pytest.approx(4 / (1 / 90 + 1 / 10))


@pytest.mark.parametrize("sizes", [[25, 25], [90, 10]])
def test_intervals_cover_the_truth(sizes):
    design, rng = Design.independent(np.repeat([0, 1], sizes)), np.random.default_rng(0)
    covered = []
    for _ in range(400):
        first, second = rng.random((2, sum(sizes))) < [[0.8], [0.7]]
        score, gain = (
            score_interval(design, first, 1),
            difference_interval(design, first, second, 1),
        )
        covered.append([score[0] <= 0.8 <= score[1], gain[0] <= 0.1 <= gain[1]])
    assert np.mean(covered, axis=0) == pytest.approx([0.95, 0.95], abs=0.035)


def test_two_models_that_never_disagree_keep_an_open_interval():
    design, correct = Design.independent(np.tile([0, 1], 10)), np.ones(20, dtype=bool)
    low, high = difference_interval(design, correct, correct, 1)
    assert -low == high > 0.05


@pytest.mark.parametrize("skew", [0, 0.8, 1.5])
def test_the_interval_of_r_squared_covers_however_skewed_the_outcome(skew):
    def draw(size):
        known, unknown = rng.normal(size=(2, size)) * np.sqrt(0.5)
        if not skew:
            return known + unknown, known
        return np.exp(skew * (known + unknown)), np.exp(skew**2 / 4) * (1 + skew * known)

    rng, covered = np.random.default_rng(0), []
    truth = r2_score(*draw(2_000_000))
    for _ in range(600):
        y, predicted = draw(60)
        low, high = score_interval(Design.independent(y), 1 - (y - predicted) ** 2 / y.var(), 1)
        covered.append(low <= truth <= high)
    assert 0.92 <= np.mean(covered) <= 0.995
