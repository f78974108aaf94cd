"""What the results of the workflows that test for a signal have in common."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from metabo_r.core.errors import in_words
from metabo_r.core.results import SIGNIFICANCE, Result
from metabo_r.core.runtime import Run
from metabo_r.prepare.study import Review, Study
from metabo_r.stats.signal_test import SignalTest, no_ratios, signal_test


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Finding(Result):
    """The fields of every result that tests for a signal.

    Attributes
    ----------
    ratios
        Pairs of correlated features whose ratio says more than either does: the ``numerator``,
        which is the higher in the last class, ``denominator``, ``correlation`` and ``p_value``.
    adjusted_for
        The covariates, and the injection order if it follows the classes, that scores allow for.
    unadjusted_p_value, unadjusted_score
        The test for a signal, and the score, with no regard to ``adjusted_for``; else None.
    """

    ratios: pd.DataFrame = field(default_factory=no_ratios)
    adjusted_for: tuple[str, ...] = ()
    unadjusted_p_value: float | None = None
    unadjusted_score: float | None = None

    def framed(self, findings: list[str]) -> list[str]:
        return [*super().framed([*findings, *self.ratio_findings()]), *self.unadjusted_findings()]

    def no_signal(self, scores_above_chance: bool) -> str:
        """In words, for a test that found none."""
        beyond = f" beyond {in_words(self.adjusted_for)}" if self.adjusted_for else ""
        if scores_above_chance:
            return f"the held-out score is promising, but the test for a signal{beyond} falls short"
        return f"there is no evidence that {self.claim}{beyond}"

    def ratio_findings(self) -> list[str]:
        named = [f"{a!r} to {b!r}" for a, b in self.ratios.iloc[:3, :2].itertuples(index=False)]
        if not named:
            return []
        ratios, say = ("ratio", "says") if len(named) == 1 else ("ratios", "each say")
        return [f"The {ratios} of {in_words(named)} {say} more than either feature does alone."]

    def unadjusted_findings(self) -> list[str]:
        if self.unadjusted_p_value is None:
            return []
        factors = in_words(self.adjusted_for)
        cause = f"so that {factors} could be the cause"
        if self.unadjusted_p_value > SIGNIFICANCE:
            cause = f"with no regard to {factors}"
        return [
            f"Unadjusted, {cause}: p = "
            f"{self.unadjusted_p_value:.2g}, and a score of {self.unadjusted_score:.2f}."
        ]


def finding_fields(
    test: SignalTest | None, study: Study, score: Callable[[Study], float], run: Run
) -> dict[str, Any]:
    """The fields of a `Finding`, where ``score`` runs the workflow's procedure on a study.

    The published protocol has no test.
    """
    if test is None or not (terms := study.design.uneven_terms):
        return {"ratios": test.ratios} if test else {}
    plain = study.once(
        "unadjusted", lambda: replace(study, design=study.design.unadjusted(), review=Review())
    )
    return {
        "ratios": test.ratios,
        "adjusted_for": terms.names,
        "unadjusted_p_value": signal_test(plain, run, test.permutations).p_value,
        "unadjusted_score": score(plain),
    }
