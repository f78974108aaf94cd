"""By default, shuffles and searches end once more would change little."""

import numpy as np
import pytest
from skopt.space import Real

from metabo_r import benchmark_models, forest_significance, simulate_dataset
from metabo_r.data.protocol import NESTED
from metabo_r.models.breiman import Forests
from metabo_r.models.search import search
from metabo_r.workflows.forest.null import score_p_value, tally

RUN = {"seed": 1, "progress": False}


@pytest.fixture(scope="module")
def data():
    return simulate_dataset(subjects=15, features=30, signals=2, effect=3, seed=1)


def tallied(margins, importance=None):
    """The first row is the real forest."""
    importance = np.zeros((len(margins), 1)) if importance is None else importance
    forests = Forests(margins, margins, importance, margins, margins)
    chunks = (forests.take(slice(k, k + 128)) for k in range(0, len(margins), 128))
    return tally(chunks, NESTED, crowded=True, until_settled=True)[1]


def test_stopping_keeps_the_level_and_the_decision_of_all_shuffles():
    rng, early, whole, counts = np.random.default_rng(1), [], [], []
    for real in (np.arange(400) + 0.5) / 400:
        margins = np.append(real, rng.random(2000))
        null = tallied(margins)
        early.append(score_p_value(null.margin, real, NESTED) <= 0.05)
        whole.append(score_p_value(margins[1:], real, NESTED) <= 0.05)
        counts.append(len(null.margin))
    assert np.mean(early) == pytest.approx(0.05, abs=0.008)
    assert np.mean(np.not_equal(early, whole)) <= 0.005
    assert (np.median(counts), max(counts)) == (127, 2000)


@pytest.mark.parametrize(("tail", "goes_on"), [(0.0, False), (0.05 * 4 / 200, True)])
def test_shuffles_go_on_while_features_are_in_doubt(tail, goes_on):
    importance = np.random.default_rng(2).random((2001, 200))
    importance[0] = 0
    importance[0, :4] = 1 - tail
    assert (len(tallied(np.append(1.0, np.zeros(2000)), importance).margin) > 127) == goes_on


def test_a_clear_forest_stops_and_says_so_unless_a_number_is_given(data):
    early, given = (forest_significance(data, trees=50, permutations=k, **RUN) for k in (None, 300))
    assert (len(early.null), len(given.null)) == (127, 300)
    assert "127 label permutations, when the answer had settled" in " ".join(early.steps)
    assert "settled" not in " ".join(given.steps)
    assert len(forest_significance(data, trees=5, protocol="published", **RUN).null) == 2000


def test_a_search_ends_when_it_stops_gaining_and_not_before():
    def trials(score):
        tried = []
        space, rng = {"x": Real(0, 1)}, np.random.default_rng(0)
        search(lambda own: tried.append(own) or score(len(tried)), space, 50, rng, 0.01)
        return len(tried)

    assert trials(lambda _: 0.5) == 16
    assert trials(lambda trial: min(trial, 20) / 100) == 26
    assert trials(lambda trial: trial / 100) == 50


def test_given_trials_and_the_published_protocol_stay_whole(data):
    def trials(**options):
        result = benchmark_models(data, models="tree", splits=2, permutations=19, **options, **RUN)
        return result.models["trials"].item()

    assert 16 <= trials() < 30
    assert trials(trials=40) == 40
    assert trials(protocol="published") == 50
