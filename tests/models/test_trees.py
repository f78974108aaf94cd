"""The tree kernels against scikit-learn and XGBoost."""

import numpy as np
import pytest
import xgboost
from sklearn import ensemble, tree
from sklearn.metrics import balanced_accuracy_score
from sklearn.utils.class_weight import compute_sample_weight

import metabo_r as mr
from metabo_r.data.resampling import Design
from metabo_r.models.catalogue import resolve_models
from metabo_r.models.kernels.nodes import LEAF
from metabo_r.models.training import Training


def sample(seed, n=200, p=6, share=0.4, decimals=3):
    """Values that float32 holds exactly, since the peers round to it."""
    rng = np.random.default_rng(seed)
    y = (rng.random(n) < share).astype(int)
    x = rng.normal(size=(n, p)) + np.outer(y, np.linspace(1, 0, p))
    return x.round(decimals).astype(np.float32).astype(float), y


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("balanced", [False, True])
@pytest.mark.parametrize("decimals", [1, 3])
def test_every_split_of_a_tree_is_as_good_as_scikit_learns(seed, balanced, decimals):
    """Equal splits are settled at random on both sides, so the trees are compared node by node."""
    x, y = sample(seed, decimals=decimals)
    weights = compute_sample_weight("balanced" if balanced else None, y)
    limits = {"max_depth": 5, "min_samples_split": 0.1}
    ours = mr.TreeClassifier(**limits, balanced=balanced, random_state=0).fit(x, y).model_

    def gini(rows):
        share = np.average(y[rows], weights=weights[rows])
        return 2 * share * (1 - share) * weights[rows].sum()

    nodes = [(0, np.arange(len(y)), 0)]
    for node, rows, depth in nodes:
        splits = depth < 5 and len(rows) >= 20 and len(set(y[rows])) == 2
        assert (ours.feature[node] != LEAF) == splits
        if not splits:
            share = np.average(y[rows], weights=weights[rows])
            assert ours.value[node] == pytest.approx(2 * share - 1)
            continue
        stump = tree.DecisionTreeClassifier(max_depth=1).fit(x[rows], y[rows], weights[rows]).tree_
        best = stump.impurity[1:] @ stump.weighted_n_node_samples[1:]
        values = x[rows, ours.feature[node]]
        left = values <= ours.threshold[node]
        assert gini(rows[left]) + gini(rows[~left]) == pytest.approx(best)
        assert ours.gain[node] == pytest.approx(2 * (gini(rows) - best))
        assert ours.threshold[node] == (values[left].max() + values[~left].min()) / 2
        nodes += [(ours.left[node], rows[left], depth + 1)]
        nodes += [(ours.left[node] + 1, rows[~left], depth + 1)]
    assert len(nodes) == len(ours.feature) > 7


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("rate", [0.3, 1.0, 1.6])
def test_adaboost_equals_scikit_learn(seed, rate):
    (x, y), (new, _) = sample(seed), sample(seed + 100, decimals=6)
    settings = {"n_estimators": 25, "learning_rate": rate}
    ours = mr.AdaBoostClassifier(**settings, balanced=False, random_state=0).fit(x, y)
    theirs = ensemble.AdaBoostClassifier(**settings, random_state=0).fit(x, y)
    scale = theirs.estimator_weights_.sum() / 2
    assert ours.decision_function(new) == pytest.approx(theirs.decision_function(new) * scale)


@pytest.mark.parametrize("seed", range(3))
def test_gradient_boosting_equals_scikit_learn(seed):
    x, y = sample(seed)
    settings = {"n_estimators": 20, "learning_rate": 0.3, "max_depth": 2, "min_samples_split": 0.3}
    ours = mr.GradientBoostingClassifier(**settings, balanced=False, random_state=0).fit(x, y)
    theirs = ensemble.GradientBoostingClassifier(**settings, random_state=0).fit(x, y)
    assert ours.decision_function(x) == pytest.approx(theirs.decision_function(x))


@pytest.mark.parametrize("balanced", [False, True])
@pytest.mark.parametrize("depth", [1, 2, 6, 100])
@pytest.mark.parametrize(("n", "p", "share"), [(30, 60, 0.5), (200, 6, 0.25)])
def test_xgboost_equals_the_library(n, p, share, depth, balanced):
    (x, y), (new, _) = sample(depth, n, p, share, 1), sample(0, 300, p, share, 1)
    x, new = (10 * x).round(), (10 * new).round()  # counts: many ties, and some lie on a cut
    weights = compute_sample_weight("balanced" if balanced else None, y)
    settings = {"n_estimators": 30, "learning_rate": 0.3, "max_depth": depth}
    ours = mr.XGBoostClassifier(**settings, balanced=balanced).fit(x, y)
    start = np.average(y, weights=weights)
    theirs = xgboost.XGBClassifier(**settings, tree_method="exact", base_score=start, n_jobs=1)
    margins = theirs.fit(x, y, sample_weight=weights).predict(new, output_margin=True)
    assert ours.decision_function(new) == pytest.approx(margins, abs=1e-4)


def test_over_its_search_space_xgboost_leaves_the_library_only_at_a_tie_in_single_precision():
    [ours], [theirs] = (resolve_models("xgboost", engine=e) for e in ("fast", "reference"))
    equal = 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        x, y = sample(seed, *[(40, 30), (120, 8)][seed % 2], share=rng.uniform(0.25, 0.5))
        batch = rng.integers(1 + seed % 3, size=len(y))  # batches make the weights uneven
        training = Training(x, Design(y, np.arange(len(y)), batch, 2))
        settings = {name: axis.rvs(random_state=seed)[0] for name, axis in ours.space.items()}
        settings["max_depth"] = rng.integers(1, 101)
        own, other = (learner.fit(settings, training, rng) for learner in (ours, theirs))
        nodes = zip(own.feature, other.feature, own.threshold, other.threshold, strict=False)
        differs = [f != g or abs(s - t) > 1e-6 for f, g, s, t in nodes]
        if any(differs):
            node = differs.index(True)
            gain = own.gain[node] / settings["learning_rate"]
            assert gain == pytest.approx(other.gain[node], abs=1e-5)
        else:
            assert own.decision(x) == pytest.approx(other.decision(x), abs=1e-4)
            equal += 1
    assert equal > 20  # which ties rounding breaks depends on the platform


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (
            mr.ForestClassifier(n_estimators=300, max_samples=0.6, balanced=False),
            ensemble.RandomForestClassifier(300, max_features=0.3, max_samples=0.6),
        ),
        (
            mr.GradientBoostingClassifier(max_features=0.5, max_samples=0.7, balanced=False),
            ensemble.GradientBoostingClassifier(max_features=0.5, subsample=0.7),
        ),
        (
            mr.XGBoostClassifier(max_depth=100, balanced=False),
            xgboost.XGBClassifier(max_depth=100, n_jobs=1),
        ),
    ],
    ids=["forest", "gradient boosting", "deep xgboost"],
)
def test_randomised_ensembles_track_their_peers(ours, theirs):
    (x, y), (new, truth) = sample(1, p=10), sample(2, n=2000, p=10)
    ours, theirs = (model.set_params(random_state=0).fit(x, y) for model in (ours, theirs))
    assert np.mean(ours.predict(new) == theirs.predict(new)) > 0.9
    assert ours.score(new, truth) == pytest.approx(theirs.score(new, truth), abs=0.02)


def test_balanced_bootstraps_find_the_small_class_where_weights_do_not():
    (x, y), (new, truth) = sample(3, n=300, share=0.07), sample(4, n=2000)
    scores = [
        balanced_accuracy_score(truth, forest.fit(x, y).predict(new))
        for forest in (
            mr.ForestClassifier(balanced_bootstrap=evenly, random_state=0)
            for evenly in (True, False)
        )
    ]
    assert scores[0] > scores[1] + 0.1


def test_a_full_tree_separates_neighbouring_floats():
    x = np.array([[1.0], [np.nextafter(1, 2)], [np.nextafter(np.nextafter(1, 2), 2)]])
    assert mr.TreeClassifier().fit(x, [0, 1, 0]).predict(x).tolist() == [0, 1, 0]
