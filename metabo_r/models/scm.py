"""The Set Covering Machine family: short lists of threshold rules, alone, bagged and boosted."""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal

import numpy as np

from metabo_r.models.classifier import Classifier, parameters
from metabo_r.models.kernels import ensembles as ensemble_kernels
from metabo_r.models.kernels.nodes import LEAF
from metabo_r.models.kernels.scm import Covering
from metabo_r.models.portable import TreeModel
from metabo_r.models.training import Training
from metabo_r.models.trees import boost_votes, fit_ensemble, portion

MODEL_TYPES = ("conjunction", "disjunction")


@parameters
class _RuleClassifier(Classifier):
    _choices: ClassVar[dict[str, tuple[str, ...]]] = {"model_type": MODEL_TYPES}

    max_rules: int = 10
    p: float = 1.0
    model_type: Literal["conjunction", "disjunction"] = "conjunction"
    balanced: bool = True

    def _covering(self) -> Covering:
        positive = 1.0 if self.model_type == "conjunction" else -1.0
        return Covering(int(self.max_rules), float(self.p), positive)

    def _bag(
        self,
        training: Training,
        rng: np.random.Generator,
        members: int,
        rows: float,
        features: float,
    ) -> TreeModel:
        (n, p), weights = training.x.shape, training.weights(self.balanced)
        arguments = (
            self._covering(),
            training.targets,
            weights,
            portion(rows, n),
            portion(features, p),
        )
        return fit_ensemble(ensemble_kernels.bag_rules, training, rng, members, *arguments)


@parameters
class SCMClassifier(_RuleClassifier):
    """A conjunction or disjunction of up to ``max_rules`` rules, ``x > t`` or ``x <= t``.

    Each rule is the one that rejects the most negatives less ``p`` times the positives.
    """

    def fit_model(self, training: Training, rng: np.random.Generator) -> TreeModel:
        return self._bag(training, rng, 1, 1.0, 1.0)

    @property
    def rules_(self) -> list[tuple[int, str, float]]:
        """The fitted rules, as (column, operator, threshold)."""
        assert isinstance(self.model_, TreeModel)
        return rules_of(self.model_, self.model_type)


@parameters
class RandomSCMClassifier(_RuleClassifier):
    """A majority vote of machines, each on fractions of the samples and features."""

    n_estimators: int = 50
    max_features: float = 0.5
    max_samples: float = 0.5
    random_state: Any = None

    def fit_model(self, training: Training, rng: np.random.Generator) -> TreeModel:
        return self._bag(training, rng, self.n_estimators, self.max_samples, self.max_features)


@parameters
class SCMBoostClassifier(_RuleClassifier):
    """SAMME boosting of machines, in which sample weights replace counts."""

    n_estimators: int = 50
    learning_rate: float = 1.0

    def fit_model(self, training: Training, rng: np.random.Generator) -> TreeModel:
        return boost_votes(self, training, rng, self._covering())


def rules_of(model: TreeModel, model_type: str) -> list[tuple[int, str, float]]:
    """The rules of one machine, each worded as the condition that favours the positive class."""
    conjunction, rules = model_type == "conjunction", []
    for node in np.flatnonzero(model.feature != LEAF):
        left = model.left[node]
        stops_left = model.feature[left] == LEAF and (model.value[left] < 0) == conjunction
        operator = ">" if stops_left == conjunction else "<="
        rules.append((int(model.feature[node]), operator, float(model.threshold[node])))
    return rules


def rules_in_words(rules: Sequence[tuple[str, str, float]], model_type: str, positive: str) -> str:
    wording = {">": "above", "<=": "at most"}
    clauses = [f"{name} is {wording[operator]} {value:.6g}" for name, operator, value in rules]
    joint = " and " if model_type == "conjunction" else " or "
    return f"{positive} if {joint.join(clauses)}" if clauses else ""
