"""When the data warrants a panel at all."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import norm

from metabo_r.core.errors import InputError, check_count, check_number
from metabo_r.core.runtime import Run
from metabo_r.evaluate.performance import chance_score
from metabo_r.evaluate.scoring import effective_subjects
from metabo_r.prepare.study import Study
from metabo_r.stats.signal_test import signal_p_value
from metabo_r.workflows.panel.held_out import HeldOut

_SCORE_SHARE = 0.1


@dataclass(frozen=True)
class Gate:
    permutations: int
    alpha: float

    @classmethod
    def checked(cls, permutations: int, alpha: float) -> "Gate":
        gate = cls(check_count("permutations", permutations), check_number("alpha", alpha, 0, 1))
        if gate.alpha < 1 / (gate.permutations + 1):
            raise InputError(
                f"With {gate.permutations:,} permutations no p-value can reach alpha={alpha:g}, so "
                "there would never be a panel. Raise one of them."
            )
        return gate

    def p_value(self, study: Study, run: Run) -> float:
        return signal_p_value(study, run, self.permutations)

    def joint_p_value(self, study: Study, run: Run, held_out: HeldOut) -> float:
        """`p_value`, with a small share of the level spent on the nested score instead.

        The permutation test's probes miss a class difference that lies only in the contrast of
        correlated features. The score's own normal test is rough, and is believed only far out.
        """
        design = held_out.design
        error = np.sqrt(held_out.inflation / 4 / effective_subjects(design))
        by_score = norm.sf(held_out.score, chance_score(design), error)
        by_labels = self.p_value(study, run)
        return float(min(by_labels / (1 - _SCORE_SHARE), by_score / _SCORE_SHARE, 1))

    def passes(self, p_value: float | None, held_out: HeldOut) -> bool:
        """Do the classes differ, and does a panel see it? An ``alpha`` of 1 lets all through."""
        if p_value is None or self.alpha == 1:
            return True
        return p_value <= self.alpha and held_out.score > chance_score(held_out.design) + 1e-9
