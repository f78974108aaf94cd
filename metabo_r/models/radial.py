"""The support vector machines with a radial kernel."""

import numpy as np
from sklearn.svm import SVC, SVR

from metabo_r.models.classifier import Classifier, parameters
from metabo_r.models.portable import KernelModel, radial_kernel
from metabo_r.models.training import Training

# A kernel matrix grows with the square of the rows. libsvm's own cache is slower, but bounded.
_MOST_ROWS_KEPT, _MOST_ROWS_PRECOMPUTED = 1200, 3000
_CACHE_MEGABYTES = 100


def default_gamma(x: np.ndarray) -> float:
    return float(1 / (x.shape[1] * x.var() or 1))


def most_steps(rows: int) -> int:
    """Identical rows in both classes can keep libsvm going for minutes at a large C."""
    return max(100_000, 100 * rows)


@parameters
class RBFSVMClassifier(Classifier):
    """The model of scikit-learn's ``SVC``, with the radial kernel and its default width."""

    C: float = 1.0
    scale: bool = True
    balanced: bool = True

    def fit_model(self, training: Training, rng: np.random.Generator) -> KernelModel:
        search = training.shared(
            ("radial", self.balanced), lambda: _Radial(training, self.balanced)
        )
        return search.fit(self.C)


@parameters
class RBFSVMRegressor:
    """The model of scikit-learn's ``SVR``, with the radial kernel and its default width."""

    C: float = 1.0
    epsilon: float = 0.1
    scale: bool = True

    def fit_model(self, training: Training, rng: np.random.Generator) -> KernelModel:
        solver = training.shared("radial", lambda: _Solver(training, True))
        return solver.portable(solver.solve(SVR(C=self.C, epsilon=self.epsilon)))


class _Solver:
    """libsvm on one training set, whose kernel matrix is kept while it is small."""

    def __init__(self, training: Training, balanced: bool) -> None:
        self.x, self.y, self.weights = training.x, training.design.y, training.weights(balanced)
        self.gamma = default_gamma(self.x)
        self.kernel: np.ndarray | None = None

    def solve(self, svm: SVC | SVR) -> SVC | SVR:
        svm.gamma, svm.max_iter = self.gamma, most_steps(len(self.x))
        svm.cache_size = _CACHE_MEGABYTES
        if len(self.x) > _MOST_ROWS_PRECOMPUTED:
            return svm.fit(self.x, self.y, self.weights)
        kernel = radial_kernel(self.x, self.x, self.gamma) if self.kernel is None else self.kernel
        self.kernel = kernel if len(self.x) <= _MOST_ROWS_KEPT else None
        svm.kernel = "precomputed"
        return svm.fit(kernel, self.y, self.weights)

    def portable(self, svm: SVC | SVR) -> KernelModel:
        return self._model(self.x[svm.support_], svm.dual_coef_[0], svm.intercept_[0])

    def _model(self, support: np.ndarray, weights: np.ndarray, intercept: float) -> KernelModel:
        return KernelModel(
            support=support, weights=weights, intercept=float(intercept), gamma=self.gamma
        )


class _Radial(_Solver):
    """Radial SVMs on one training set. Only a middle range of C needs the solver.

    Below it, with balanced classes, every coefficient is at its limit. Above it none is, and the
    solution no longer changes.
    """

    def __init__(self, training: Training, balanced: bool) -> None:
        super().__init__(training, balanced)
        self.signed, self.highest_case, self.lowest_control = (
            self.weights * training.targets,
            np.inf,
            0,
        )
        if abs(self.signed.sum()) < 1e-9:
            pull = self._model(self.x, self.signed, 0).decision(self.x)
            self.highest_case, self.lowest_control = (
                pull[self.y == 1].max(),
                pull[self.y == 0].min(),
            )
        self.hard_margin: tuple[float, SVC] | None = None

    def fit(self, strength: float) -> KernelModel:
        if strength * (self.highest_case - self.lowest_control) <= 2:
            # A range of intercepts is optimal. libsvm means to take its middle, but rounding often
            # sends it to an end, where every sample is called one class.
            middle = -strength * (self.highest_case + self.lowest_control) / 2
            return self._model(self.x, strength * self.signed, middle)
        if self.hard_margin and strength > self.hard_margin[0]:
            svm = self.hard_margin[1]
        else:
            svm = self.solve(SVC(C=strength))
            needed = np.max(np.abs(svm.dual_coef_[0]) / self.weights[svm.support_]) * (1 + 1e-9)
            if needed < strength:
                self.hard_margin = needed, svm
        return self.portable(svm)
