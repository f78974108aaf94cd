"""PLS, the elastic net and the linear SVM. ``scale`` standardises features first."""

import threading
from typing import Any, ClassVar, Literal

import numpy as np
from sklearn.cross_decomposition import PLSRegression
from sklearn.svm import LinearSVC

from metabo_r.core.draws import random_state
from metabo_r.core.runtime import stop_flag
from metabo_r.models.classifier import Classifier, parameters
from metabo_r.models.kernels.elastic import fit_elastic_net
from metabo_r.models.kernels.hinge import fit_hinge
from metabo_r.models.kernels.saga import fit_saga
from metabo_r.models.portable import LinearModel
from metabo_r.models.training import Training

LOSSES = ("hinge", "squared_hinge")
SVR_LOSSES = ("epsilon_insensitive", "squared_epsilon_insensitive")
_SEARCHED_COMPONENTS = 10
#: Held while fitting: liblinear has one random generator, whose draws threads would interleave.
shared_generator = threading.Lock()


def _rotation(training: Training) -> tuple[np.ndarray, np.ndarray] | None:
    """Wide data in coordinates of its own rows, and the mix of rows that makes each axis.

    Rotation changes neither PLS nor an SVM, and leaves at most as many columns as rows.
    """

    def rotate() -> tuple[np.ndarray, np.ndarray] | None:
        if training.x.shape[1] <= len(training.x) or not training.x.any():
            return None
        variance, axes = np.linalg.eigh(training.gram)
        real = variance > 1e-12 * variance[-1]
        lengths = np.sqrt(variance[real])
        return np.ascontiguousarray(axes[:, real] * lengths), axes[:, real] / lengths

    return training.shared("rotation", rotate)


def _row_space(training: Training) -> np.ndarray:
    if rotation := _rotation(training):
        return rotation[0]
    return training.shared_copy("rows", lambda: np.ascontiguousarray(training.x))


def _in_features(training: Training, weights: np.ndarray, intercept: float) -> LinearModel:
    if rotation := _rotation(training):
        weights = (rotation[1] @ weights) @ training.x
    return LinearModel(weights=weights, intercept=float(intercept))


@parameters
class PLS:
    n_components: int = 2
    scale: bool = True
    balanced: bool = True

    def fit_model(self, training: Training, rng: np.random.Generator) -> LinearModel:
        x, y = _row_space(training), training.design.y
        most = max(int(self.n_components), _SEARCHED_COMPONENTS)
        steps = training.shared(("pls", most), lambda: _pls_steps(x, y, most))
        weights = steps[:, : int(self.n_components)].sum(axis=1)
        middle = np.average(x @ weights, weights=training.weights(self.balanced))
        return _in_features(training, weights, self.level(training) - middle)

    def level(self, training: Training) -> float:
        """The decision for the average sample."""
        y = training.design.y
        if training.numeric:
            return float(np.average(y, weights=training.weights(self.balanced)))
        return 0 if self.balanced else y.mean() - 0.5


class PLSDAClassifier(PLS, Classifier):
    """PLS regression on the 0/1 label, cut midway between the classes if balanced, else at 0.5."""


def _pls_steps(x: np.ndarray, y: np.ndarray, components: int) -> np.ndarray:
    """What each component adds to the coefficients, so that one fit serves all smaller ones."""
    centred = x - x.mean(axis=0)
    if np.allclose(centred.T @ y, 0, atol=1e-12 * np.abs(centred).max()):
        return np.zeros((x.shape[1], 1))
    components = min(components, np.linalg.matrix_rank(centred))
    pls = PLSRegression(components, scale=False).fit(x, y)
    return pls.x_rotations_ * pls.y_loadings_


@parameters
class ElasticNetClassifier(Classifier):
    """Logistic regression with scikit-learn's elastic-net objective.

    ``solver="saga"`` follows scikit-learn's, which stops after 100 passes, converged or not.
    """

    _choices: ClassVar[dict[str, tuple[str, ...]]] = {"solver": ("descent", "saga")}

    C: float = 1.0
    l1_ratio: float = 0.5
    solver: Literal["descent", "saga"] = "descent"
    scale: bool = True
    balanced: bool = True
    random_state: Any = None

    def fit_model(self, training: Training, rng: np.random.Generator) -> LinearModel:
        weights = training.weights(self.balanced)
        penalties = self.l1_ratio / self.C, (1 - self.l1_ratio) / self.C
        if self.solver == "saga":
            x = np.ascontiguousarray(training.x)
            coefficients, intercept = fit_saga(
                x, training.design.y, weights, *penalties, random_state(rng), stop_flag()
            )
        else:
            coefficients, intercept = fit_elastic_net(
                training.columns, training.targets, False, weights, *penalties, stop_flag()
            )
        return LinearModel(weights=coefficients, intercept=intercept)


@parameters
class ElasticNetRegressor:
    """The model of scikit-learn's ``ElasticNet``."""

    alpha: float = 1.0
    l1_ratio: float = 0.5
    scale: bool = True

    def fit_model(self, training: Training, rng: np.random.Generator) -> LinearModel:
        weights = training.weights(True)
        lasso, ridge = self.alpha * weights.sum() * np.array([self.l1_ratio, 1 - self.l1_ratio])
        coefficients, intercept = fit_elastic_net(
            training.columns, training.targets, True, weights, lasso, ridge, stop_flag()
        )
        return LinearModel(weights=coefficients, intercept=intercept)


@parameters
class LinearSVMClassifier(Classifier):
    """The model of scikit-learn's ``LinearSVC``."""

    _choices: ClassVar[dict[str, tuple[str, ...]]] = {"loss": LOSSES}

    C: float = 1.0
    loss: Literal["hinge", "squared_hinge"] = "squared_hinge"
    scale: bool = True
    balanced: bool = True

    def fit_model(self, training: Training, rng: np.random.Generator) -> LinearModel:
        x, weights = _row_space(training), training.weights(self.balanced)
        squared = self.loss == "squared_hinge"
        if squared and len(x) >= training.x.shape[1]:  # with many rows, the primal is quicker
            with shared_generator:
                svm = LinearSVC(C=self.C, dual=False, random_state=0).fit(
                    x, training.design.y, weights
                )
            return _in_features(training, svm.coef_[0], svm.intercept_[0])
        return _fit_margins(
            training, training.targets[None], np.ones(len(x)), self.C * weights, squared
        )


@parameters
class LinearSVMRegressor:
    """The model of scikit-learn's ``LinearSVR``."""

    C: float = 1.0
    epsilon: float = 0.0
    loss: str = SVR_LOSSES[0]
    scale: bool = True

    def fit_model(self, training: Training, rng: np.random.Generator) -> LinearModel:
        # Each sample has two hinges: one for a prediction too low, and one for too high.
        signs = np.outer([1.0, -1.0], np.ones(len(training.x)))
        margins = (signs * training.targets).ravel() - self.epsilon
        costs = np.tile(self.C * training.weights(True), 2)
        return _fit_margins(training, signs, margins, costs, self.loss == SVR_LOSSES[1])


def _fit_margins(
    training: Training, signs: np.ndarray, margins: np.ndarray, costs: np.ndarray, squared: bool
) -> LinearModel:
    """Fit a hinge for each of ``signs``, which has a row for every copy of the samples."""

    def signed_rows() -> np.ndarray:
        rows = np.column_stack([_row_space(training), np.ones(len(training.x))])
        return (signs[:, :, None] * rows).reshape(signs.size, -1)

    signed = training.shared_copy("signed rows", signed_rows)
    coefficients = fit_hinge(signed, margins, costs, squared, stop_flag())
    return _in_features(training, coefficients[:-1], coefficients[-1])
