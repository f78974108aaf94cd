"""A fitted model with all that it needs to meet new samples."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import softmax

from metabo_r.data.outcome import class_scores
from metabo_r.evaluate.decision import Decision
from metabo_r.models.blend.model import BlendModel
from metabo_r.models.portable import Model, TreeModel
from metabo_r.prepare.preparation import FittedPreparation
from metabo_r.prepare.study import Study

_FINGERPRINT_FEATURES = 32


@dataclass(frozen=True, kw_only=True, eq=False)
class TrainingSamples:
    """What a model remembers of its samples, to know them again and to know what is unlike them.

    Attributes
    ----------
    lowest, highest
        The measured range of each training feature.
    columns, values
        The features that the model leans on most, and each sample's measured values of them.
    """

    lowest: np.ndarray
    highest: np.ndarray
    columns: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, study: Study, leading: np.ndarray) -> "TrainingSamples":
        columns = leading[:_FINGERPRINT_FEATURES]
        lowest, highest = np.fmin.reduce(study.x), np.fmax.reduce(study.x)
        return cls(lowest=lowest, highest=highest, columns=columns, values=study.x[:, columns])

    def seen(self, x: np.ndarray) -> np.ndarray:
        """Which rows of ``x``, in the training columns, are training samples."""
        known = {row.tobytes() for row in np.nan_to_num(self.values)}
        return np.array([row.tobytes() in known for row in np.nan_to_num(x[:, self.columns])])


@dataclass(frozen=True, kw_only=True, eq=False)
class Predictor:
    """A model with its frozen preparation and decision.

    Attributes
    ----------
    features
        The names of the training columns, which ``preparation.kept`` indexes.
    model
        Its columns are those of ``preparation.kept``.
    training
        None in results of format 1.
    """

    features: tuple[str, ...]
    preparation: FittedPreparation
    model: Model | BlendModel
    decision: Decision = field(default_factory=Decision)
    training: TrainingSamples | None = None

    def final(self, study: Study, decision: Decision) -> "Predictor":
        """Ready for new samples, having been fitted to the study."""
        importance = self.model.importance(len(self.preparation.kept))
        used = self.model.used()
        leading = self.preparation.kept[used[np.argsort(-importance[used], kind="stable")]]
        return replace(self, decision=decision, training=TrainingSamples.of(study, leading))

    def needed(self) -> np.ndarray:
        """The training columns that new samples must have. Normalising needs the whole profile."""
        normalising = np.flatnonzero(~np.isnan(self.preparation.reference))
        return np.union1d(self.preparation.kept[self.model.used()], normalising)

    def scores(self, x: np.ndarray) -> np.ndarray:
        """For measured ``x`` in the order of ``features``, NaN where not needed."""
        on_raw_scale = isinstance(self.model, TreeModel)
        prepared = self.preparation.filled(x) if on_raw_scale else self.preparation.scaled(x)
        decision = self.model.decision(prepared)
        return self.decision.log_odds(decision[:, None] if decision.ndim == 1 else decision)

    def probabilities(self, x: np.ndarray) -> np.ndarray:
        """Samples by classes."""
        return softmax(class_scores(self.scores(x)), axis=1)
