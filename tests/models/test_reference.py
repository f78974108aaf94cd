"""The reference engine: the libraries' own fits, their portable forms, and the ``Optimizer``."""

import subprocess
import sys

import numpy as np
import pytest
import sklearn
import skopt
import xgboost
from skopt.space import Categorical, Real

import metabo_r as mr
from metabo_r.data.resampling import Design
from metabo_r.models.catalogue import MODELS, resolve_models
from metabo_r.models.portable import Model
from metabo_r.models.search import optimizer_search
from metabo_r.models.training import Training

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

IN_LIBRARIES = [name for name in MODELS if "scm" not in name]


def problem(n=120, p=8, seed=0):
    """Unequal classes in unequal batches, with new samples."""
    rng = np.random.default_rng(seed)
    y = (np.arange(n + 400) % 4 == 0) * 1
    x = rng.normal(size=(len(y), p)) + np.outer(y - 0.25, np.linspace(1.2, 0, p))
    design = Design(y[:n], np.arange(n), (rng.random(n) < 0.3) * 1, 2)
    return Training(x[:n], design), x[n:]


def fit(name, settings, training, engine="reference", published=False, portable=True, seed=0):
    [learner] = resolve_models(name, published, engine)
    return learner.fit(settings, training, np.random.default_rng(seed), portable)


@pytest.mark.parametrize("name", IN_LIBRARIES)
@pytest.mark.parametrize("published", [False, True])
def test_the_portable_model_decides_as_the_library_does(name, published):
    space = resolve_models(name)[0].space
    for seed, shape in enumerate([(60, 4), (24, 50)]):
        training, new = problem(*shape, seed)
        point = skopt.Space(list(space.values())).rvs(random_state=seed + 2 * published)[0]
        settings = dict(zip(space, point, strict=True))
        ours, theirs = (
            fit(name, settings, training, published=published, portable=portable)
            for portable in (True, False)
        )
        assert isinstance(ours, Model)
        assert type(theirs.estimator).__module__.startswith(("sklearn", "xgboost"))
        if hasattr(ours, "threshold"):  # on every cut, and on the next double above it
            splits = np.flatnonzero(ours.feature >= 0)[:200]
            for first, cuts in ((0, ours.threshold), (200, np.nextafter(ours.threshold, np.inf))):
                new[first + np.arange(len(splits)), ours.feature[splits]] = cuts[splits]
        assert ours.decision(new) == pytest.approx(theirs.decision(new), rel=1e-5, abs=1e-5)


SAME = {
    "plsda": {"n_components": 3},
    "elastic_net": {"C": 0.2, "l1_ratio": 0.5},
    "svm_linear": {"C": 0.1, "loss": "hinge"},
    "svm_rbf": {"C": 2.0},
    "tree": {"max_depth": 2, "min_samples_split": 0.3},
    "adaboost": {"n_estimators": 10, "learning_rate": 0.5},
    "gradient_boosting": {"n_estimators": 10, "max_depth": 2, "min_samples_split": 0.4},
    "xgboost": {"n_estimators": 20, "max_depth": 50, "learning_rate": 0.2},
}


@pytest.mark.parametrize("name", SAME)
@pytest.mark.parametrize("published", [False, True])
def test_both_engines_fit_the_same_model_with_the_same_weights(name, published):
    training, new = problem()
    models = [fit(name, SAME[name], training, e, published) for e in ("fast", "reference")]
    ours, theirs = (model.decision(new) / model.decision(new).std() for model in models)
    assert ours == pytest.approx(theirs, abs=0.01)
    ours, theirs = (model.importance(8) / model.importance(8).sum() for model in models)
    assert ours == pytest.approx(theirs, abs=0.01)


@pytest.mark.parametrize("published", [False, True])
def test_both_engines_forests_lean_alike(published):
    (training, new), settings = problem(), {"n_estimators": 200, "max_samples": 0.7, "max_depth": 6}
    ours, theirs = (
        fit("forest", settings, training, engine, published).decision(new)
        for engine in ("fast", "reference")
    )
    assert np.corrcoef(ours, theirs)[0, 1] > 0.96
    assert ours.mean() == pytest.approx(theirs.mean(), abs=0.04)


@pytest.mark.parametrize("name", ["tree", "forest", "adaboost", "gradient_boosting", "xgboost"])
def test_trees_split_molar_concentrations(name):
    (training, new), settings = problem(), {} if name == "tree" else {"n_estimators": 5}
    tiny = Training(training.x * 2.0**-35, training.design)
    expected = fit(name, settings, training).decision(new)
    assert fit(name, settings, tiny).decision(new * 2.0**-35).tolist() == expected.tolist()


def test_the_seed_fixes_a_fit():
    training, new = problem()
    first, again, other = (
        fit("forest", {"n_estimators": 5}, training, seed=seed).decision(new).tolist()
        for seed in (1, 1, 2)
    )
    assert first == again != other


def test_each_learner_names_what_runs():
    learners = {learner.name: learner for learner in resolve_models(None, engine="reference")}
    assert list(learners) == list(MODELS)
    assert learners["svm_rbf"].implementation == f"scikit-learn {sklearn.__version__} SVC"
    assert learners["xgboost"].implementation == f"XGBoost {xgboost.__version__} XGBClassifier"
    assert learners["scm"].implementation.startswith("metabo_r")
    assert learners["scm"].search_implementation == f"scikit-optimize {skopt.__version__} Optimizer"
    for fast in resolve_models(None):
        assert fast.implementation.startswith("metabo_r")
        assert fast.search_implementation.startswith("metabo_r")


def test_the_search_is_the_optimizers_and_is_seeded(monkeypatch):
    [learner], told, tell = (
        resolve_models("svm_linear", engine="reference"),
        [],
        skopt.Optimizer.tell,
    )
    monkeypatch.setattr(skopt.Optimizer, "tell", lambda *a, **k: told.append(a[2]) or tell(*a, **k))

    def score(settings):
        return (settings["loss"] == "hinge") - abs(np.log10(settings["C"]) - 2)

    first, again = (learner.search(score, 12, np.random.default_rng(0)) for _ in range(2))
    assert first == again
    assert told[:12] == told[12:]
    assert score(first) == -min(told)
    assert learner.space["C"].transform_ == "identity"


def test_the_optimizer_keeps_the_types_of_categories_and_takes_an_empty_space():
    space = {"k": Categorical([None, 3, "sqrt", (1, 2)]), "a": Real(0, 1)}
    rng = np.random.default_rng(0)
    assert optimizer_search(lambda s: float(s["k"] == 3), space, 11, rng)["k"] == 3
    tried = []
    assert optimizer_search(lambda s: tried.append(s) or 0, {}, 5, rng) == {}
    assert tried == [{}]


def test_only_the_reference_engine_needs_xgboost(monkeypatch):
    code = "import sys, metabo_r.models.catalogue as c; c.resolve_models(None); print(*sys.modules)"
    assert "xgboost" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()
    monkeypatch.setitem(sys.modules, "xgboost", None)
    assert resolve_models("tree", engine="reference")
    with pytest.raises(mr.InputError, match="needs xgboost"):
        resolve_models(None, engine="reference")
