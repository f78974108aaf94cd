"""The tree kernels against scikit-learn and XGBoost."""

import numpy as np
import pytest
import xgboost
from sklearn import ensemble, tree
from sklearn.metrics import balanced_accuracy_score

import metabo_r as mr


def sample(seed, n=200, p=6, share=0.4, decimals=3):
    """Values that float32 holds exactly, since the peers round to it."""
    rng = np.random.default_rng(seed)
    y = (rng.random(n) < share).astype(int)
    x = rng.normal(size=(n, p)) + np.outer(y, np.linspace(1, 0, p))
    return x.round(decimals).astype(np.float32).astype(float), y


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("balanced", [False, True])
@pytest.mark.parametrize("decimals", [1, 3])
def test_tree_equals_scikit_learn(seed, balanced, decimals):
    x, y = sample(seed, decimals=decimals)
    limits = {"max_depth": 3, "min_samples_split": 0.25}
    weighting = "balanced" if balanced else None
    theirs = tree.DecisionTreeClassifier(**limits, class_weight=weighting, random_state=0).fit(x, y)
    for tie_break in range(20):  # exactly equal splits are settled at random
        ours = mr.TreeClassifier(**limits, balanced=balanced, random_state=tie_break).fit(x, y)
        shares = (ours.decision_function(x) + 1) / 2
        same_features = np.allclose(ours.feature_importances_, theirs.feature_importances_)
        if same_features and np.allclose(shares, theirs.predict_proba(x)[:, 1]):
            break
    assert shares == pytest.approx(theirs.predict_proba(x)[:, 1])
    assert ours.feature_importances_ == pytest.approx(theirs.feature_importances_)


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


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("depth", [1, 2])
def test_xgboost_equals_the_library(seed, depth):
    x, y = sample(seed, n=400)
    settings = {"n_estimators": 20, "learning_rate": 0.3, "max_depth": depth}
    ours = mr.XGBoostClassifier(**settings, balanced=False, random_state=0).fit(x, y)
    theirs = xgboost.XGBClassifier(**settings, tree_method="exact", base_score=y.mean(), n_jobs=1)
    margins = theirs.fit(x, y).predict(x, output_margin=True)
    assert ours.decision_function(x) == pytest.approx(margins, abs=1e-4)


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
