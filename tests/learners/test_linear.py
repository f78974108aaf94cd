"""The shortcuts around PLS, the elastic net and the SVMs against plain scikit-learn."""

import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

import metabo_r as mr


@pytest.fixture(params=[(80, 10), (30, 200)], ids=["tall", "wide"])
def problem(request):
    (n, p), rng = request.param, np.random.default_rng(0)
    y = (np.arange(n) < 0.4 * n) * 1
    x = (rng.normal(size=(n, p)) + 0.8 * np.outer(y, np.arange(p) < 5)) * rng.uniform(1, 50, p)
    return x, y, x + rng.normal(size=x.shape) * x.std(axis=0)


def scaled(model, x, y):
    return make_pipeline(StandardScaler(), model).fit(x, y)


@pytest.mark.parametrize("components", [1, 3, 8])
def test_plsda_is_pls_regression_cut_at_a_half(problem, components):
    x, y, new = problem
    ours = mr.PLSDAClassifier(n_components=components, balanced=False).fit(x, y)
    expected = PLSRegression(components).fit(x, y).predict(new) - 0.5
    assert ours.decision_function(new) == pytest.approx(expected, abs=1e-8)


def test_balanced_plsda_cuts_midway_between_the_classes(problem):
    x, y, _ = problem
    decision = mr.PLSDAClassifier().fit(x, y).decision_function(x)
    assert decision[y == 1].mean() == pytest.approx(-decision[y == 0].mean())


@pytest.mark.filterwarnings("ignore:'C' was deprecated")
@pytest.mark.parametrize(("strength", "l1_ratio"), [(0.05, 0.0), (0.3, 0.5), (1.0, 1.0), (10, 0.3)])
def test_elastic_net_reaches_the_optimum_of_a_converged_saga(problem, strength, l1_ratio):
    x, y, new = problem
    settings = {"C": strength, "l1_ratio": l1_ratio}
    saga = LogisticRegression(
        **settings,
        solver="saga",
        class_weight="balanced",
        tol=1e-6,
        max_iter=20_000,
        random_state=0,
    )
    expected = scaled(saga, x, y).decision_function(new)
    ours = mr.ElasticNetClassifier(**settings).fit(x, y).decision_function(new)
    assert ours == pytest.approx(expected, abs=0.05 * expected.std())


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_linear_svm_equals_scikit_learn(problem, loss):
    x, y, new = problem
    svm = LinearSVC(C=0.05, loss=loss, class_weight="balanced", random_state=0)
    ours = mr.LinearSVMClassifier(C=0.05, loss=loss).fit(x, y)
    assert ours.decision_function(new) == pytest.approx(
        scaled(svm, x, y).decision_function(new), abs=1e-3
    )


def test_radial_svm_equals_scikit_learn(problem):
    x, y, new = problem
    expected = scaled(SVC(C=3, class_weight="balanced"), x, y).decision_function(new)
    ours = mr.RBFSVMClassifier(C=3).fit(x, y)
    assert ours.decision_function(new) == pytest.approx(expected, abs=1e-3)
    assert ours.feature_importances_.argmax() < 5
