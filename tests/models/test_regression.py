"""The regression forms of the models against scikit-learn and XGBoost."""

import numpy as np
import pytest
import xgboost
from sklearn import ensemble, linear_model, svm, tree
from sklearn.cross_decomposition import PLSRegression
from sklearn.metrics import r2_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from skopt import Space

import metabo_r as mr
from metabo_r.data.resampling import Design
from metabo_r.models.catalogue import NUMERIC_MODELS, resolve_models
from metabo_r.models.portable import Model
from metabo_r.models.training import Training

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SHAPES = pytest.mark.parametrize("shape", [(120, 8), (30, 100)], ids=["tall", "wide"])


def problem(n=120, p=8, seed=0):
    """Training data in which a third of the rows repeat a subject's outcome, and new samples."""
    rng = np.random.default_rng(seed)
    subject = np.r_[np.arange(n // 3) // 2, n // 6 + np.arange(n - n // 3 + 500)]
    x = rng.normal(size=(subject.max() + 1, p))
    y = x[:, :3] @ [0.6, -0.5, 0.3] + 0.3 * np.abs(x[:, 3]) + 0.3 * rng.normal(size=len(x))
    x = (x[subject] + 0.2 * rng.normal(size=(len(subject), p))).astype(np.float32).astype(float)
    y = (y - y[subject[:n]].mean()) / y[subject[:n]].std()
    training = Training(x[:n], Design(y[subject[:n]], subject[:n], np.zeros(n, dtype=int), 0))
    assert np.ptp(training.weights(True)) > 0.5
    return training, x[n:], y[subject[n:]]


def fit(name, settings, training, engine="fast", portable=True):
    [learner] = resolve_models(name, engine=engine, numeric=True)
    return learner.fit(settings, training, np.random.default_rng(0), portable)


def library(model, training):
    return model.fit(training.x, training.design.y, sample_weight=training.weights(True))


@SHAPES
@pytest.mark.parametrize("components", [1, 4])
@pytest.mark.parametrize("engine", ["fast", "reference"])
def test_pls_is_scikit_learns_through_the_weighted_mean(shape, components, engine):
    training, new, _ = problem(*shape)
    x, y = training.x, training.design.y
    pls = PLSRegression(components, scale=False).fit(x, y)
    offset = np.average(y - pls.predict(x), weights=training.weights(True))
    ours = fit("pls", {"n_components": components}, training, engine)
    assert ours.decision(new) == pytest.approx(pls.predict(new) + offset)


CONVERGED = {"tol": 1e-8, "max_iter": 100_000}
SQUARED = "squared_epsilon_insensitive"


@SHAPES
@pytest.mark.parametrize("engine", ["fast", "reference"])
@pytest.mark.parametrize(
    ("name", "settings", "theirs"),
    [
        ("elastic_net", {"alpha": 0.05, "l1_ratio": 1.0}, linear_model.ElasticNet(**CONVERGED)),
        ("elastic_net", {"alpha": 0.2, "l1_ratio": 0.3}, linear_model.ElasticNet(**CONVERGED)),
        ("elastic_net", {"alpha": 2.0, "l1_ratio": 0.001}, linear_model.ElasticNet(**CONVERGED)),
        ("svm_linear", {"C": 0.02, "epsilon": 0.2}, svm.LinearSVR(**CONVERGED)),
        ("svm_linear", {"C": 0.1, "epsilon": 0.1, "loss": SQUARED}, svm.LinearSVR(**CONVERGED)),
        ("svm_rbf", {"C": 3.0, "epsilon": 0.2}, svm.SVR()),
        ("xgboost", {"max_depth": 2}, xgboost.XGBRegressor(tree_method="exact", n_jobs=1)),
        ("xgboost", {"n_estimators": 8}, xgboost.XGBRegressor(tree_method="exact", n_jobs=1)),
    ],
)
def test_predictions_equal_the_librarys(shape, engine, name, settings, theirs):
    training, new, _ = problem(*shape)
    settings = {"n_estimators": 20} | settings if name == "xgboost" else settings
    expected = library(type(theirs)(**theirs.get_params() | settings), training).predict(new)
    assert fit(name, settings, training, engine).decision(new) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("engine", ["fast", "reference"])
@pytest.mark.parametrize(
    ("name", "settings", "theirs"),
    [
        ("tree", {"max_depth": 6, "min_samples_split": 0.1}, tree.DecisionTreeRegressor),
        (
            "gradient_boosting",
            {"n_estimators": 30, "max_depth": 3, "learning_rate": 0.2},
            ensemble.GradientBoostingRegressor,
        ),
    ],
)
def test_trees_part_the_samples_as_scikit_learns_do(engine, name, settings, theirs):
    """Features that part a node alike are chosen at random, so new samples could differ."""
    training = problem()[0]
    expected = library(theirs(**settings), training).predict(training.x)
    assert fit(name, settings, training, engine).decision(training.x) == pytest.approx(expected)


@pytest.mark.parametrize("engine", ["fast", "reference"])
def test_the_forest_tracks_scikit_learns(engine):
    (training, new, truth), settings = problem(), {"n_estimators": 150, "max_features": 0.5}
    expected = library(ensemble.RandomForestRegressor(**settings, random_state=1), training)
    ours = fit("forest", settings, training, engine).decision(new)
    assert r2_score(expected.predict(new), ours) > 0.97
    assert r2_score(truth, ours) == pytest.approx(expected.score(new, truth), abs=0.03)


@pytest.mark.parametrize("name", NUMERIC_MODELS)
def test_the_portable_model_predicts_as_the_library_does(name):
    space = resolve_models(name, numeric=True)[0].space
    for seed, shape in enumerate([(60, 4), (24, 50)]):
        training, new, _ = problem(*shape, seed)
        point = Space(list(space.values())).rvs(random_state=seed)[0]
        settings = dict(zip(space, point, strict=True))
        ours, theirs = (fit(name, settings, training, "reference", way) for way in (True, False))
        assert isinstance(ours, Model)
        assert ours.decision(new) == pytest.approx(theirs.decision(new), abs=1e-5)


@pytest.mark.parametrize("name", NUMERIC_MODELS)
@pytest.mark.parametrize(("engine", "portable"), [("fast", True), ("reference", False)])
def test_predictions_follow_the_units_of_the_outcome(name, engine, portable):
    training, new, _ = problem()
    settings = {"elastic_net": {"alpha": 0.1}, "svm_linear": {"C": 0.01}}.get(name, {})
    if name in ("tree", "forest", "gradient_boosting", "xgboost"):
        settings = {"max_depth": 1} | ({} if name == "tree" else {"n_estimators": 10})
    other = Training(training.x, training.design.relabel(5e4 + 1e3 * training.design.y))
    standard, found = (
        fit(name, settings, own, engine, portable).decision(new) for own in (training, other)
    )
    assert standard.std() > 0.1
    assert (found - 5e4) / 1e3 == pytest.approx(standard, abs=2e-3)


@pytest.mark.parametrize("name", NUMERIC_MODELS)
def test_constant_features_or_outcomes_give_a_constant(name):
    rng = np.random.default_rng(0)
    for x, y in ((np.zeros((12, 20)), rng.normal(size=12)), (rng.random((12, 3)), np.zeros(12))):
        predicted = fit(name, {}, Training(x, Design.independent(y))).decision(x)
        assert np.ptp(predicted) < 1e-9
        assert y.min() - 1e-9 <= predicted[0] <= y.max() + 1e-9


def test_models_with_no_regression_form_are_left_out_or_refused():
    names = [learner.name for learner in resolve_models(None, numeric=True)]
    assert names == list(NUMERIC_MODELS)
    assert [m.name for m in resolve_models(["pls", "plsda"], numeric=True)] == ["pls"]
    for name in ("scm", "random_scm", "scm_boost", "adaboost"):
        with pytest.raises(mr.InputError, match=f"'{name}' predicts only classes"):
            resolve_models(["tree", name], numeric=True)


def test_a_users_regressor_predicts_and_a_classifier_is_refused():
    training, new, _ = problem()
    own = fit([{"knn": (KNeighborsRegressor(), {})}], {"n_neighbors": 3}, training)
    expected = KNeighborsRegressor(3).fit(training.x, training.design.y).predict(new)
    assert own.decision(new) == pytest.approx(expected)
    with pytest.raises(mr.InputError, match="is not a regressor"):
        resolve_models({"knn": (KNeighborsClassifier(), {})}, numeric=True)
