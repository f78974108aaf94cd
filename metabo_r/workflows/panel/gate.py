"""When the data warrants a panel at all."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import norm

from metabo_r.core.errors import InputError, check_count, check_number
from metabo_r.core.runtime import Run
from metabo_r.evaluate.cross_fit import Predictions
from metabo_r.evaluate.scoring import effective_subjects
from metabo_r.prepare.study import Study
from metabo_r.stats.signal_test import signal_p_value, signal_step

_SCORE_SHARE = 0.1


@dataclass(frozen=True)
class SignalRequirement:
    permutations: int
    alpha: float

    @classmethod
    def checked(cls, permutations: int, alpha: float) -> "SignalRequirement":
        required = cls(
            check_count("permutations", permutations), check_number("alpha", alpha, 0, 1)
        )
        if required.alpha < 1 / (required.permutations + 1):
            raise InputError(
                f"With {required.permutations:,} permutations no p-value can reach "
                f"alpha={alpha:g}, so there would never be a panel. Raise one of them."
            )
        return required

    def p_value(self, study: Study, run: Run) -> float:
        return signal_p_value(study, run, self.permutations)

    def joint_p_value(self, study: Study, run: Run, held_out: Predictions) -> float:
        """`p_value`, with a small share of the level spent on the nested score instead.

        The permutation test's probes miss a class difference that lies only in the contrast of
        correlated features. The score's own normal test is rough, and is believed only far out.
        """
        design = held_out.design
        error = np.sqrt(held_out.inflation / 4 / effective_subjects(design))
        by_score = norm.sf(held_out.score, design.chance, error)
        by_labels = self.p_value(study, run)
        return float(min(by_labels / (1 - _SCORE_SHARE), by_score / _SCORE_SHARE, 1))

    def steps(self) -> list[str]:
        given = f"A panel was given only if that test found a signal at p ≤ {self.alpha:g}."
        return [signal_step(self.permutations), *([given] if self.alpha < 1 else [])]

    def passes(self, p_value: float | None, held_out: Predictions) -> bool:
        """Do the classes differ, and does a panel see it? An ``alpha`` of 1 lets all through."""
        if p_value is None or self.alpha == 1:
            return True
        return p_value <= self.alpha and held_out.score > held_out.design.chance + 1e-9
