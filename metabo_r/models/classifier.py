"""The scikit-learn interface that the twelve classifiers share."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from metabo_r.core.errors import InputError, check_choice, check_count, check_number
from metabo_r.core.ranking import MOST_ROWS
from metabo_r.data.resampling import Design
from metabo_r.models.portable import Model
from metabo_r.models.training import Training

#: Writes the ``__init__`` that only stores its arguments, as scikit-learn asks.
parameters = dataclass(kw_only=True, repr=False, eq=False)

_COUNTS = ("max_depth", "max_rules", "n_components", "n_estimators")
_FRACTIONS = ("l1_ratio", "max_features", "max_samples", "min_samples_split")
_POSITIVE = ("C", "learning_rate", "p")


class Classifier(ClassifierMixin, BaseEstimator):
    """A two-class model. ``balanced`` makes the classes count alike, whatever their sizes.

    Attributes
    ----------
    classes_
        The two labels; the second is the positive class.
    model_
        The fitted parameters, as plain arrays.
    feature_importances_
        How much the model leans on each feature. They add up to 1.
    """

    _choices: ClassVar[dict[str, tuple[str, ...]]] = {}
    balanced: bool

    def fit_model(self, training: Training, rng: np.random.Generator) -> Model:
        """Fit to data that is already checked and scaled. Searches call this directly."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any) -> Self:
        self._check_parameters()
        x, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) != 2:
            raise InputError(
                f"Only binary classification is supported, got {len(self.classes_)} class(es)."
            )
        check_count("The number of samples", len(x), 2, MOST_ROWS)
        scale = getattr(self, "scale", False)
        self.scaler_ = StandardScaler(with_mean=scale, with_std=scale).fit(x)
        seed = check_random_state(getattr(self, "random_state", 0)).randint(2**31 - 1)
        training = Training(self.scaler_.transform(x), Design.independent(codes))
        self.model_ = self.fit_model(training, np.random.default_rng(seed))
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Above 0 for the positive class."""
        check_is_fitted(self)
        x = validate_data(self, X, dtype=np.float64, reset=False)
        return self.model_.decision(self.scaler_.transform(x))

    def predict(self, X: Any) -> np.ndarray:
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(int)]

    @property
    def feature_importances_(self) -> np.ndarray:
        check_is_fitted(self)
        importance = self.model_.importance(self.n_features_in_)
        return importance / (importance.sum() or 1)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _check_parameters(self) -> None:
        for name, value in self.get_params().items():
            if name in _COUNTS:
                check_count(name, value)
            elif name in _FRACTIONS:
                check_number(name, value, 0, 1)
            elif name in _POSITIVE:
                check_number(name, value, 1e-12)
            elif name in self._choices:
                check_choice(name, value, self._choices[name])
