"""A fitted model with all that it needs to meet new samples."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy.special import softmax

from metabo_r.data.outcome import class_scores
from metabo_r.evaluate.decision import Decision
from metabo_r.evaluate.matching import FeatureIdentities
from metabo_r.evaluate.overlap import TrainingSamples
from metabo_r.evaluate.ranges import TrainingRange
from metabo_r.models.blend.model import BlendModel
from metabo_r.models.portable import Model, TreeModel
from metabo_r.prepare.preparation import FittedPreparation, on_measured_scale
from metabo_r.prepare.study import Study


@dataclass(frozen=True, kw_only=True, eq=False)
class Predictor:
    """A model with its frozen preparation and decision.

    Attributes
    ----------
    features
        The names of the training columns, which ``preparation.kept`` indexes.
    model
        Its columns are those of ``preparation.kept``.
    training, range, identities
        What it remembers of its samples, of their values and of its features. None in results of
        format 1.
    recalibrated_on
        The samples of the cohorts that its decision was refitted to.
    correction
        The ``correction.features`` of the training data, if that was corrected.
    """

    features: tuple[str, ...]
    preparation: FittedPreparation
    model: Model | BlendModel
    decision: Decision = field(default_factory=Decision)
    training: TrainingSamples | None = None
    range: TrainingRange | None = None
    identities: FeatureIdentities | None = None
    recalibrated_on: tuple[TrainingSamples, ...] = ()
    correction: pd.DataFrame | None = None

    def final(self, study: Study, decision: Decision) -> "Predictor":
        """Ready for new samples, having been fitted to the study."""
        correction = study.data.correction
        return replace(
            self,
            decision=decision,
            training=TrainingSamples.of(study, self.leading()),
            range=self.range_of(study.x),
            identities=FeatureIdentities.of(study.data, self.features),
            correction=correction.features if correction and correction.method != "none" else None,
        )

    def leading(self) -> np.ndarray:
        """The training columns of the model, by how much it leans on them."""
        importance, used = self.model.importance(len(self.preparation.kept)), self.model.used()
        return self.preparation.kept[used[np.argsort(-importance[used], kind="stable")]]

    def inputs(self, x: np.ndarray) -> np.ndarray:
        """The values that the model uses, normalised, and with their gaps left open."""
        own = self.preparation.restricted(self.model.used())
        return replace(own, fill=np.full(len(own.kept), np.nan), donors=None).filled(x)

    def range_of(self, x: np.ndarray) -> TrainingRange:
        measured = bool(self.preparation.logged.any()) or on_measured_scale(x)
        return TrainingRange.of(self.inputs(x), measured, self.preparation.log_base)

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
