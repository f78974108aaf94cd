"""Whether a forest deserves a closer look, after the forest paper's rules of thumb."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from metabo_r.core.results import SIGNIFICANCE
from metabo_r.data.resampling import Design
from metabo_r.models.breiman import judge

Grade = Literal["no difference", "weak", "clear", "diffuse", "interpretable"]

GRADED_SIGNALS = 30
_CLEAR_MARGIN = 0.2
_CLEAR_ACCURACY = 0.6  # of the way from chance to no errors
_STRONG_FEATURE = 0.9  # AUC
_MOSTLY_GROUPED = 0.65
_FEW_METABOLITES = 10

_MEANING: dict[Grade, str] = {
    "no difference": "the data does no better than with shuffled labels",
    "weak": "the difference is real, but the forest's votes are too close to build on",
    "clear": "the forest predicts the outcome",
    "diffuse": "the difference is clear, but spread over signals that are mostly unrelated",
    "interpretable": "the difference is clear, and its top signals come from few metabolites",
}


@dataclass(frozen=True, kw_only=True)
class Grounds:
    p_value: float  # of the test for any signal
    margin: float  # between two classes at a time, since more classes share out the votes
    accuracy: float  # from 0 at chance to 1
    best_auc: float  # of the top signal alone, if that is significant
    ions: pd.DataFrame  # of the top signals
    significant: int

    @property
    def groupable(self) -> bool:
        return bool(self.ions["mz"].notna().mean() > 0.5)

    @property
    def grouped_share(self) -> float:
        return float(self.ions["group"].head(GRADED_SIGNALS).notna().mean())

    @property
    def grade(self) -> Grade:
        if self.p_value > SIGNIFICANCE:
            return "no difference"
        strong = self.best_auc >= _STRONG_FEATURE
        if self.margin <= _CLEAR_MARGIN and self.accuracy < _CLEAR_ACCURACY and not strong:
            return "weak"
        if not self.groupable:
            return "clear"
        groups = self.ions["group"].head(self.significant)
        metabolites = groups.nunique() + self.significant - groups.count()
        if self.grouped_share > _MOSTLY_GROUPED or 0 < metabolites <= _FEW_METABOLITES:
            return "interpretable"
        return "clear" if strong else "diffuse"

    def sentence(self, measure: str, margin: float) -> str:
        signals = min(len(self.ions), GRADED_SIGNALS)
        grouped = f", {self.grouped_share:.0%} of the top {signals} signals in groups"
        return (
            f"{self.grade.capitalize()}: {_MEANING[self.grade]} ({measure} {margin:.2f}, "
            f"permutation p = {self.p_value:.2g}{grouped * self.groupable})."
        )


def pairwise_margin(shares: np.ndarray, design: Design) -> float:
    """The mean lead of the true class over each other, among the votes for those two; or R²."""
    if design.outcome.numeric:
        return float(judge(shares, design.y, design.answer_weights())[1])
    own = shares[np.arange(len(shares)), design.y, None]
    leads = (own - shares) / np.maximum(own + shares, 1e-12)
    return float(design.answer_weights() @ leads.sum(axis=1) / (design.n_classes - 1))
