"""Whether a forest deserves a closer look, by the forest paper's rules of thumb."""

from typing import Literal

from metabo_r.core.results import SIGNIFICANCE

Grade = Literal["no difference", "weak", "diffuse", "interpretable"]

GRADED_SIGNALS = 30
_CLEAR_MARGIN = 0.2
_MOSTLY_GROUPED = 0.65

_MEANING: dict[Grade, str] = {
    "no difference": "the forest does no better than on shuffled labels",
    "weak": "the difference is real, but the forest's votes are too close to build on",
    "diffuse": "the difference is clear, but spread over signals that are mostly unrelated",
    "interpretable": "the difference is clear, and its top signals come from few metabolites",
}


def grade_forest(p_value: float, margin: float, grouped_share: float) -> Grade:
    if p_value > SIGNIFICANCE:
        return "no difference"
    if margin <= _CLEAR_MARGIN:
        return "weak"
    return "interpretable" if grouped_share > _MOSTLY_GROUPED else "diffuse"


def grade_sentence(
    grade: Grade, p_value: float, margin: float, grouped_share: float, signals: int
) -> str:
    return (
        f"{grade.capitalize()}: {_MEANING[grade]} (margin {margin:.2f}, permutation p = "
        f"{p_value:.2g}, {grouped_share:.0%} of the top {signals} signals in groups)."
    )
