"""The models by name, for classes and for numbers, their search spaces, and users' own models."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, get_args

import numpy as np
import skopt
from sklearn.base import clone, is_classifier, is_regressor
from skopt.space import Categorical, Dimension, Integer, Real, check_dimension

from metabo_r.core.errors import InputError, check_choice, listing
from metabo_r.models import linear, radial, scm, trees
from metabo_r.models.classifier import Classifier
from metabo_r.models.portable import Model, TreeModel
from metabo_r.models.reference import COUNTERPARTS, Counterpart
from metabo_r.models.search import Settings, optimizer_search, search
from metabo_r.models.training import Training
from metabo_r.version import __version__

#: Names, or a mapping from names to ``(estimator, space)``, or a list that mixes the two.
Models = str | Mapping[str, Any] | Sequence[str | Mapping[str, Any]] | None
#: Our kernels and search, or scikit-learn, XGBoost and scikit-optimize themselves.
Engine = Literal["fast", "reference"]


@dataclass(frozen=True, eq=False)
class CustomModel:
    """A fitted estimator of the user's or a library's, behind the portable models' interface."""

    estimator: Any
    decision: Callable[[np.ndarray], np.ndarray]

    def importance(self, columns: int) -> np.ndarray:
        for attribute in ("feature_importances_", "coef_"):
            if np.size(getattr(self.estimator, attribute, ())) == columns:
                return np.abs(getattr(self.estimator, attribute)).ravel()
        return np.zeros(columns)


def _rescaled(model: Model | CustomModel, mean: float, spread: float) -> Model | CustomModel:
    """The model whose decision is ``mean + spread * decision``."""
    if isinstance(model, CustomModel):
        return replace(model, decision=lambda x: mean + spread * model.decision(x))
    intercept = float(mean + spread * model.intercept)
    if isinstance(model, TreeModel):
        return replace(model, value=spread * model.value, intercept=intercept)
    return replace(model, weights=spread * model.weights, intercept=intercept)


def _signed_confidence(estimator: Any, x: np.ndarray) -> np.ndarray:
    signs = 2.0 * estimator.predict(x) - 1
    if hasattr(estimator, "decision_function"):
        return signs * np.maximum(np.abs(estimator.decision_function(x)), 1e-12)
    if hasattr(estimator, "predict_proba"):
        return signs * np.maximum(np.abs(estimator.predict_proba(x)[:, 1] - 0.5), 1e-12)
    return signs


@dataclass(frozen=True, eq=False)
class Learner:
    """A model to tune. It is given logged and scaled values if ``scaled``, else filled ones."""

    name: str
    estimator: Any
    space: Mapping[str, Dimension]
    scaled: bool
    custom: bool = False
    engine: Engine = "fast"

    @property
    def counterpart(self) -> Counterpart | None:
        """The library's model that is fitted in place of ours, if any."""
        by_library = self.engine == "reference" and not self.custom
        return COUNTERPARTS.get(type(self.estimator)) if by_library else None

    @property
    def implementation(self) -> str:
        """What fits the model, for the methods text."""
        if self.counterpart:
            return self.counterpart.description
        origin = "the user's" if self.custom else f"metabo_r {__version__}"
        return f"{origin} {type(self.estimator).__name__}"

    @property
    def search_implementation(self) -> str:
        if self.engine == "reference":
            return f"scikit-optimize {skopt.__version__} Optimizer"
        return f"metabo_r {__version__} Gaussian-process search"

    def search(
        self,
        score: Callable[[Settings], float],
        trials: int,
        rng: np.random.Generator,
        negligible: float | None = None,
    ) -> Settings:
        """The first of the settings with the highest ``score``, among ``trials`` tried."""
        if self.engine == "reference":
            return optimizer_search(score, self.space, trials, rng)
        return search(score, self.space, trials, rng, negligible)

    def fit(
        self,
        settings: Settings,
        training: Training,
        rng: np.random.Generator,
        portable: bool = True,
    ) -> Model | CustomModel:
        """Unless ``portable``, a library's model stays as it is, and only its decisions serve."""
        if self.custom:
            return self._fit_custom(settings, training, rng)
        if not training.numeric:
            return self._fit_built_in(settings, training, rng, portable)
        standard, mean, spread = training.standardised  # so that one space suits any units
        return _rescaled(self._fit_built_in(settings, standard, rng, portable), mean, spread)

    def _fit_built_in(
        self, settings: Settings, training: Training, rng: np.random.Generator, portable: bool
    ) -> Model | CustomModel:
        ours = replace(self.estimator, **settings)
        if self.counterpart is None:
            return ours.fit_model(training, rng)
        fit = self.counterpart.fit(ours, training, int(rng.integers(2**31)))
        return fit.portable() if portable else CustomModel(fit.estimator, fit.decision)

    def _fit_custom(
        self, settings: Settings, training: Training, rng: np.random.Generator
    ) -> CustomModel:
        estimator = clone(self.estimator).set_params(**settings)
        unseeded = [
            name
            for name, value in estimator.get_params().items()
            if name.endswith("random_state") and value is None
        ]
        estimator.set_params(**dict.fromkeys(unseeded, int(rng.integers(2**31))))
        with linear.shared_generator:
            estimator.fit(training.x, training.design.y)
        if training.numeric:
            return CustomModel(estimator, lambda x: np.ravel(estimator.predict(x)))
        return CustomModel(estimator, partial(_signed_confidence, estimator))


_C = {"C": Real(1e-6, 1e6, "log-uniform")}
_DEPTH = {"max_depth": Integer(1, 100)}
_TREE = _DEPTH | {"min_samples_split": Real(0, 0.5)}
_MEMBERS = {"n_estimators": Integer(1, 100)}
_FRACTIONS = {"max_features": Real(0.01, 1), "max_samples": Real(0.01, 1)}
_BOOSTING = _MEMBERS | {"learning_rate": Real(0.1, 2, "log-uniform")}
_RULES = {
    "max_rules": Integer(1, 100, "log-uniform"),
    "p": Real(0.1, 10, "log-uniform"),
    "model_type": Categorical(scm.MODEL_TYPES),
}
_UNWEIGHTED = {"balanced": False}

# Name: classifier, search space, and what the published protocol sets differently.
_BUILT_IN: dict[str, tuple[type[Classifier], dict[str, Dimension], Settings]] = {
    "plsda": (linear.PLSDAClassifier, {"n_components": Integer(1, 10)}, _UNWEIGHTED),
    "elastic_net": (
        linear.ElasticNetClassifier,
        _C | {"l1_ratio": Real(0, 1)},
        _UNWEIGHTED | {"solver": "saga", "scale": False},
    ),
    "svm_linear": (linear.LinearSVMClassifier, _C | {"loss": Categorical(linear.LOSSES)}, {}),
    "svm_rbf": (radial.RBFSVMClassifier, _C, {}),
    "tree": (trees.TreeClassifier, _TREE, {}),
    "forest": (
        trees.ForestClassifier,
        _TREE | _MEMBERS | _FRACTIONS,
        {"balanced_bootstrap": False},
    ),
    "scm": (scm.SCMClassifier, _RULES, _UNWEIGHTED),
    "random_scm": (scm.RandomSCMClassifier, _RULES | _MEMBERS | _FRACTIONS, _UNWEIGHTED),
    "adaboost": (trees.AdaBoostClassifier, _BOOSTING, _UNWEIGHTED),
    "gradient_boosting": (
        trees.GradientBoostingClassifier,
        _TREE | _BOOSTING | _FRACTIONS,
        _UNWEIGHTED,
    ),
    "scm_boost": (scm.SCMBoostClassifier, _RULES | _BOOSTING, _UNWEIGHTED),
    "xgboost": (
        trees.XGBoostClassifier,
        _MEMBERS | _DEPTH | {"learning_rate": Real(0.001, 1, "log-uniform")},
        _UNWEIGHTED,
    ),
}
MODELS = tuple(_BUILT_IN)

# These spaces suit a standardised outcome. AdaBoost's regression predicts a median of its trees,
# which a `TreeModel` cannot hold, and a Set Covering Machine has no regression form.
_EPSILON = {"epsilon": Real(0, 0.5)}
_STEPS = _MEMBERS | {
    "max_depth": Integer(1, 10, "log-uniform"),
    "learning_rate": Real(0.01, 0.5, "log-uniform"),
}
_REGRESSORS: dict[str, tuple[type, dict[str, Dimension]]] = {
    "pls": (linear.PLS, {"n_components": Integer(1, 10)}),
    "elastic_net": (
        linear.ElasticNetRegressor,
        {"alpha": Real(1e-3, 100, "log-uniform"), "l1_ratio": Real(1e-3, 1, "log-uniform")},
    ),
    "svm_linear": (
        linear.LinearSVMRegressor,
        {"C": Real(1e-6, 1, "log-uniform"), "loss": Categorical(linear.SVR_LOSSES)} | _EPSILON,
    ),
    "svm_rbf": (radial.RBFSVMRegressor, {"C": Real(0.01, 1000, "log-uniform")} | _EPSILON),
    "tree": (trees.Tree, _TREE),
    "forest": (trees.Forest, _TREE | _MEMBERS | _FRACTIONS),
    "gradient_boosting": (trees.GradientBoosting, _TREE | _STEPS | _FRACTIONS),
    "xgboost": (trees.XGBoost, _STEPS),
}
NUMERIC_MODELS = tuple(_REGRESSORS)


def resolve_models(
    models: Models, published: bool = False, engine: Engine = "fast", numeric: bool = False
) -> list[Learner]:
    """The learners that ``models`` asks for: built-in ones in their fixed order, then the user's.

    A mapping alone adds its models to all the built-in ones. For a ``numeric`` outcome they are
    regressions, whose decision is the predicted value, and ``plsda`` stands for ``pls``.
    """
    check_choice("engine", engine, get_args(Engine))
    offered = NUMERIC_MODELS if numeric else MODELS
    if models is None or isinstance(models, Mapping):
        models = [*offered, models or {}]
    entries = [models] if isinstance(models, str) or not np.iterable(models) else list(models)
    names = [entry for entry in entries if not isinstance(entry, Mapping)]
    names = [_checked_name(name, numeric) for name in names]
    learners = [_built_in(name, published, numeric) for name in offered if name in names]
    for entry in entries:
        if isinstance(entry, Mapping):
            learners += [_custom(str(name), given, numeric) for name, given in entry.items()]
    taken = [learner.name for learner in learners]
    if repeated := {name for name in taken if taken.count(name) > 1}:
        raise InputError(f"Two models are both named {listing(repeated)}. Rename yours.")
    if not learners:
        raise InputError(f"models must name at least one of {listing(offered, 12)}.")
    learners = [replace(learner, engine=engine) for learner in learners]
    for learner in learners:
        if learner.counterpart:
            learner.counterpart.load()  # so that a missing library stops the run before it starts
    return learners


def _checked_name(name: Any, numeric: bool) -> str:
    if numeric and name == "plsda":
        return "pls"
    if numeric and name in MODELS and name not in NUMERIC_MODELS:
        raise InputError(
            f"Model {name!r} predicts only classes, and the target is a number. Choose from "
            f"{listing(NUMERIC_MODELS, 12)}."
        )
    check_choice("Each model", name, NUMERIC_MODELS if numeric else MODELS)
    return name


def _built_in(name: str, published: bool, numeric: bool) -> Learner:
    kind, space, paper = (*_REGRESSORS[name], {}) if numeric else _BUILT_IN[name]
    estimator = kind(**paper) if published else kind()
    return Learner(name, estimator, space, scaled=getattr(estimator, "scale", False))


def _custom(name: str, given: Any, numeric: bool) -> Learner:
    kind, is_kind = ("regressor", is_regressor) if numeric else ("classifier", is_classifier)
    try:
        estimator, space = given
        dimensions = {key: check_dimension(value) for key, value in dict(space or {}).items()}
        clone(estimator).set_params(**dict.fromkeys(dimensions))
        if not is_kind(estimator):
            raise TypeError(f"{type(estimator).__name__} is not a {kind}")
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(
            f"Model {name!r} must be a pair of a scikit-learn {kind} and a search space such "
            f"as {{'C': (0.01, 100.0, 'log-uniform')}}: {error}"
        ) from error
    return Learner(name, estimator, dimensions, scaled=True, custom=True)
