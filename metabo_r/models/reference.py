"""Our models as scikit-learn and XGBoost fit them, with the same settings and weights.

Each function below takes the library's class, our estimator, the training data and a seed.
"""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_regressor

from metabo_r.core.errors import InputError
from metabo_r.models import linear, radial, trees
from metabo_r.models.library_trees import LibraryTree, scikit_learn_tree, tree_model, xgboost_trees
from metabo_r.models.portable import KernelModel, LinearModel, Model
from metabo_r.models.training import Training

_LIBRARIES = {"sklearn": "scikit-learn", "xgboost": "XGBoost"}
_LARGEST_VALUE_BITS = 20


class LibraryFit(NamedTuple):
    estimator: Any
    decision: Callable[[np.ndarray], np.ndarray]  # by the library's own prediction
    portable: Callable[[], Model]


@dataclass(frozen=True)
class Counterpart:
    """A library's class, which is imported only when it is used, and how to fit it."""

    path: str
    adapter: Callable[[type, Any, Training, int], LibraryFit]

    def fit(self, ours: Any, training: Training, seed: int) -> LibraryFit:
        return self.adapter(self.load(), ours, training, seed)

    def load(self) -> type:
        module, name = self.path.rsplit(".", 1)
        try:
            return getattr(import_module(module), name)
        except (ImportError, ValueError) as error:  # XGBoost's error for a missing libomp
            raise InputError(
                f"engine='reference' needs {module}, which cannot be loaded. Install it (on macOS "
                f"also: brew install libomp), or leave its model out. {error}"
            ) from error

    @property
    def description(self) -> str:
        package = self.path.partition(".")[0]
        name = self.load().__name__
        return f"{_LIBRARIES[package]} {import_module(package).__version__} {name}"


def _linear(
    estimator: Any, decision: Callable[[np.ndarray], np.ndarray], training: Training
) -> LibraryFit:
    def portable() -> LinearModel:
        intercept = decision(np.zeros((1, training.x.shape[1]))).item()
        return LinearModel(weights=np.array(estimator.coef_).ravel(), intercept=intercept)

    return LibraryFit(estimator, decision, portable)


def _pls(library: type, ours: Any, training: Training, seed: int) -> LibraryFit:
    x, y = training.x, training.design.y
    pls = library(min(ours.n_components, len(x) - 1, x.shape[1]), scale=False).fit(x, y)
    cut = np.average(pls.predict(x), weights=training.weights(ours.balanced)) - ours.level(training)
    return _linear(pls, lambda new: pls.predict(new) - cut, training)


def _logistic(library: type, ours: Any, training: Training, seed: int) -> LibraryFit:
    model = library(l1_ratio=ours.l1_ratio, solver="saga", random_state=seed)
    # scikit-learn 1.10 replaced C by its inverse.
    model.set_params(**{"alpha": 1 / ours.C} if hasattr(model, "alpha") else {"C": ours.C})
    model.fit(training.x, training.design.y, training.weights(ours.balanced))
    return _linear(model, model.decision_function, training)


def _elastic_net(library: type, ours: Any, training: Training, seed: int) -> LibraryFit:
    model = library(ours.alpha, l1_ratio=ours.l1_ratio)
    model.fit(training.x, training.design.y, training.weights(True))
    return _linear(model, model.predict, training)


def _decision(estimator: Any) -> Callable[[np.ndarray], np.ndarray]:
    return estimator.predict if is_regressor(estimator) else estimator.decision_function


def _fit_svm(svm: Any, ours: Any, training: Training) -> None:
    if training.numeric:
        svm.set_params(epsilon=ours.epsilon)
    svm.fit(training.x, training.design.y, training.weights(training.numeric or ours.balanced))


def _linear_svm(library: type, ours: Any, training: Training, seed: int) -> LibraryFit:
    svm = library(C=ours.C, loss=ours.loss, random_state=seed)
    with linear.shared_generator:
        _fit_svm(svm, ours, training)
    return _linear(svm, _decision(svm), training)


def _radial_svm(library: type, ours: Any, training: Training, seed: int) -> LibraryFit:
    gamma = radial.default_gamma(training.x)
    svm = library(C=ours.C, gamma=gamma, max_iter=radial.most_steps(len(training.x)))
    _fit_svm(svm, ours, training)

    def portable() -> KernelModel:
        weights, intercept = svm.dual_coef_[0], float(svm.intercept_[0])
        return KernelModel(
            support=svm.support_vectors_, weights=weights, intercept=intercept, gamma=gamma
        )

    return LibraryFit(svm, _decision(svm), portable)


def _units(training: Training) -> np.ndarray:
    """Per feature, the power of two that brings its largest value to about a million.

    scikit-learn's trees take values within 1e-7 as equal, which molar concentrations all are.
    Dividing by a power of two changes no digit, and so nothing else.
    """

    def powers() -> np.ndarray:
        return np.ldexp(1.0, np.frexp(np.abs(training.x).max(axis=0))[1] - _LARGEST_VALUE_BITS)

    return training.shared("units", powers)


def _fit_trees(
    estimator: Any,
    training: Training,
    weights: np.ndarray | None,
    decision: Callable[[np.ndarray], np.ndarray],
    members: Callable[[], Any],
    intercept: float = 0.0,
) -> LibraryFit:
    units = _units(training)
    x = training.shared("in units", lambda: (training.x / units).astype(np.float32))
    estimator.fit(x, training.design.y, sample_weight=weights)
    return LibraryFit(
        estimator,
        lambda new: np.asarray(decision(new / units), dtype=float),
        lambda: tree_model(members(), units, intercept),
    )


def _limits(ours: Any, training: Training, seed: int) -> dict[str, int]:
    share = getattr(ours, "max_features", 1.0)
    growth = trees.growth(training, ours.max_depth, ours.min_samples_split, share)
    return {
        "max_depth": growth.depth,
        "min_samples_split": growth.rows_to_split,
        "max_features": growth.candidates,
        "random_state": seed,
    }


def _node_decisions(tree: Any) -> np.ndarray:
    """The predicted number, or the share of the positive class less that of the other."""
    values = tree.tree_.value[:, 0]
    return values[:, 0] if is_regressor(tree) else values[:, 1] - values[:, 0]


def _averaged(model: Any, training: Training, weights: np.ndarray | None) -> LibraryFit:
    def members() -> list[LibraryTree]:
        grown = getattr(model, "estimators_", [model])
        return [scikit_learn_tree(tree, _node_decisions(tree) / len(grown)) for tree in grown]

    def decision(x: np.ndarray) -> np.ndarray:
        return model.predict(x) if training.numeric else np.diff(model.predict_proba(x))[:, 0]

    return _fit_trees(model, training, weights, decision, members)


def _tree(library: type, ours: Any, training: Training, seed: int) -> LibraryFit:
    tree = library(**_limits(ours, training, seed))
    return _averaged(tree, training, training.weights(ours.balanced))


def _forest(library: type, ours: Any, training: Training, seed: int) -> LibraryFit:
    """As many rows as ours draws. The library draws rows, not subjects, in step with weights."""
    design, evenly = training.design, ours.balanced and ours.balanced_bootstrap
    pools = trees.bootstrap_plan(training, evenly, ours.max_samples)[1]
    rows = max(1, round(pools[:, 1].sum() * len(design.y) / pools[:, 0].sum()))
    forest = library(ours.n_estimators, max_samples=rows, **_limits(ours, training, seed))
    if ours.balanced and not evenly:  # plain draws, weighted within each tree
        forest.set_params(class_weight="balanced_subsample")
    return _averaged(forest, training, training.weights(True) if evenly else None)


def _adaboost(library: type, ours: Any, training: Training, seed: int) -> LibraryFit:
    model = library(
        n_estimators=ours.n_estimators, learning_rate=ours.learning_rate, random_state=seed
    )

    def members() -> list[LibraryTree]:
        says = 2 * model.estimator_weights_ / model.estimator_weights_.sum()
        return [
            scikit_learn_tree(stump, np.where(_node_decisions(stump) > 0, say, -say))._replace(
                gain=np.full(3, say)
            )
            for stump, say in zip(model.estimators_, says, strict=False)  # it may stop early
        ]

    weights = training.weights(ours.balanced)
    return _fit_trees(model, training, weights, model.decision_function, members)


def _boosting(library: type, ours: Any, training: Training, seed: int) -> LibraryFit:
    rate, weights = ours.learning_rate, training.weights(ours.balanced)
    model = library(
        n_estimators=ours.n_estimators,
        learning_rate=rate,
        subsample=ours.max_samples,
        **_limits(ours, training, seed),
    )

    def members() -> list[LibraryTree]:
        grown = model.estimators_[:, 0]
        return [scikit_learn_tree(tree, rate * _node_decisions(tree)) for tree in grown]

    start = trees.first_decision(training, weights)
    return _fit_trees(model, training, weights, _decision(model), members, start)


def _xgboost(library: type, ours: Any, training: Training, seed: int) -> LibraryFit:
    weights = training.weights(ours.balanced)
    model = library(
        n_estimators=ours.n_estimators,
        learning_rate=ours.learning_rate,
        max_depth=ours.max_depth,
        tree_method="exact",
        base_score=np.average(training.design.y, weights=weights),
        n_jobs=1,
        random_state=seed,
    )
    return _fit_trees(
        model,
        training,
        weights,
        lambda x: model.predict(x, output_margin=True),
        lambda: xgboost_trees(model),
        trees.first_decision(training, weights),
    )


_CLASSIFIERS = (
    (linear.PLSDAClassifier, "sklearn.cross_decomposition.PLSRegression", _pls),
    (linear.ElasticNetClassifier, "sklearn.linear_model.LogisticRegression", _logistic),
    (linear.LinearSVMClassifier, "sklearn.svm.LinearSVC", _linear_svm),
    (radial.RBFSVMClassifier, "sklearn.svm.SVC", _radial_svm),
    (trees.TreeClassifier, "sklearn.tree.DecisionTreeClassifier", _tree),
    (trees.ForestClassifier, "sklearn.ensemble.RandomForestClassifier", _forest),
    (trees.AdaBoostClassifier, "sklearn.ensemble.AdaBoostClassifier", _adaboost),
    (trees.GradientBoostingClassifier, "sklearn.ensemble.GradientBoostingClassifier", _boosting),
    (trees.XGBoostClassifier, "xgboost.XGBClassifier", _xgboost),
)
_REGRESSORS = (
    (linear.PLS, "sklearn.cross_decomposition.PLSRegression", _pls),
    (linear.ElasticNetRegressor, "sklearn.linear_model.ElasticNet", _elastic_net),
    (linear.LinearSVMRegressor, "sklearn.svm.LinearSVR", _linear_svm),
    (radial.RBFSVMRegressor, "sklearn.svm.SVR", _radial_svm),
    (trees.Tree, "sklearn.tree.DecisionTreeRegressor", _tree),
    (trees.Forest, "sklearn.ensemble.RandomForestRegressor", _forest),
    (trees.GradientBoosting, "sklearn.ensemble.GradientBoostingRegressor", _boosting),
    (trees.XGBoost, "xgboost.XGBRegressor", _xgboost),
)
#: By the class of our estimator. The Set Covering Machines are in neither library.
COUNTERPARTS: dict[type, Counterpart] = {
    ours: Counterpart(path, adapter) for ours, path, adapter in (*_CLASSIFIERS, *_REGRESSORS)
}
