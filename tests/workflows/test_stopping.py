"""By default, shuffles and searches end once more would change little."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier
from skopt.space import Real

from metabo_r import benchmark_models, forest_significance, simulate_dataset
from metabo_r.data.protocol import NESTED
from metabo_r.evaluate.tuning import SEARCHED_FEATURES, PreparedSplit
from metabo_r.models.breiman import Forests
from metabo_r.models.search import search
from metabo_r.prepare.study import code_study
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


@pytest.mark.parametrize(
    ("features", "q_value", "goes_on"), [(2, 0.0, False), (2, 0.05, True), (20, 0.05, False)]
)
def test_shuffles_go_on_while_too_few_leave_features_in_doubt(features, q_value, goes_on):
    importance = np.random.default_rng(2).random((2001, 200))
    importance[0] = 0
    importance[0, :features] = 1 - q_value * features / 200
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


def test_a_wide_search_of_trees_has_the_best_splitters_of_its_training_rows():
    study = code_study(simulate_dataset(subjects=40, features=260, signals=4, seed=2))
    split = study.design.folds(4, np.random.default_rng(0))[0]
    (whole, test), (narrow, narrow_test) = (
        PreparedSplit(study, split, narrow=narrow).form(scaled=False) for narrow in (False, True)
    )

    def gain(column):
        stump = DecisionTreeClassifier(max_depth=1, class_weight="balanced")
        tree = stump.fit(column[:, None], whole.design.y).tree_
        return -tree.impurity[1:] @ tree.weighted_n_node_samples[1:]

    gains, kept = np.array(list(map(gain, whole.columns))), np.isin(whole.x[0], narrow.x[0])
    assert kept.sum() == SEARCHED_FEATURES
    assert gains[kept].min() >= gains[~kept].max() - 1e-9
    np.testing.assert_array_equal(narrow_test, test[:, kept])
    assert PreparedSplit(study, split, narrow=True).form(scaled=True)[0].x.shape == whole.x.shape
