"""The shortcuts around PLS, the elastic net and the SVMs against plain scikit-learn."""

import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

import metabo_r as mr
from metabo_r.data.resampling import Design
from metabo_r.models.training import Training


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


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("level", [0, 300], ids=["centred", "raw"])
@pytest.mark.parametrize(("strength", "l1_ratio"), [(1e-3, 0.2), (0.02, 1.0), (1e4, 0.5)])
def test_saga_stops_where_scikit_learns_does(problem, strength, l1_ratio, level):
    x, y, new = problem
    settings = {"C": strength, "l1_ratio": l1_ratio, "solver": "saga"}
    ours = mr.ElasticNetClassifier(**settings, scale=False, balanced=False)
    found, expected = (
        np.mean(
            [
                model.set_params(random_state=seed).fit(x + level, y).decision_function(new + level)
                for seed in range(30)
            ],
            axis=0,
        )
        for model in (ours, LogisticRegression(**settings))
    )
    assert found == pytest.approx(expected, abs=0.05 * expected.std())


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
@pytest.mark.parametrize("strength", [1e-5, 0.05, 0.5])
def test_linear_svm_equals_scikit_learn(problem, loss, strength):
    x, y, new = problem
    svm = LinearSVC(C=strength, loss=loss, class_weight="balanced", random_state=0)
    ours = mr.LinearSVMClassifier(C=strength, loss=loss).fit(x, y)
    assert ours.decision_function(new) == pytest.approx(
        scaled(svm, x, y).decision_function(new), abs=1e-3
    )


def test_radial_svm_equals_scikit_learn(problem):
    x, y, new = problem
    expected = scaled(SVC(C=3, class_weight="balanced"), x, y).decision_function(new)
    ours = mr.RBFSVMClassifier(C=3).fit(x, y)
    assert ours.decision_function(new) == pytest.approx(expected, abs=1e-3)
    assert ours.feature_importances_.argmax() < 5


def test_a_radial_svm_reused_beyond_its_hard_margin_equals_a_new_one(problem):
    x, y, new = problem
    scaler = StandardScaler().fit(x)
    x, new = scaler.transform(x), scaler.transform(new)
    training = Training(x, Design.independent(y))
    for strength in (1e5, 300, 1, 1e6, 2, 4):
        ours = mr.RBFSVMClassifier(C=strength).fit_model(training, None)
        expected = SVC(C=strength, class_weight="balanced").fit(x, y).decision_function(new)
        assert ours.decision(new) == pytest.approx(expected, abs=5e-3)


@pytest.mark.parametrize("strength", [1e-6, 0.011, 0.02, 0.021])
def test_a_weak_radial_svm_cuts_between_the_classes(problem, strength):
    x, y, new = problem
    ours = mr.RBFSVMClassifier(C=strength).fit(x, y)
    assert (ours.predict(x) == y).mean() > 0.7
    # With equal classes and a power of two, libsvm's sums have no rounding to go wrong on.
    even, strength = slice(2 * y.sum()), 2.0 ** np.floor(np.log2(strength))
    expected = scaled(SVC(C=strength), x[even], y[even]).decision_function(new)
    ours = mr.RBFSVMClassifier(C=strength).fit(x[even], y[even])
    assert ours.decision_function(new) == pytest.approx(expected, abs=1e-5 * strength)


def test_a_radial_svm_too_tall_for_a_kernel_matrix_equals_scikit_learn():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3100, 3))
    y = np.linalg.norm(x, axis=1) > 1.5
    expected = scaled(SVC(class_weight="balanced"), x, y).decision_function(x)
    assert mr.RBFSVMClassifier().fit(x, y).decision_function(x) == pytest.approx(expected, abs=5e-3)
