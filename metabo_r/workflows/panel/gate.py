"""When the data warrants a panel at all."""

from dataclasses import dataclass

from metabo_r.core.errors import InputError, check_count, check_number
from metabo_r.core.results import FALSE_DISCOVERY_RATE
from metabo_r.evaluate.cross_fit import Predictions
from metabo_r.stats.effects import feature_effects
from metabo_r.stats.signal_test import SignalTest, signal_step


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

    def steps(self) -> list[str]:
        given = (
            f"A panel was given only if that test found a signal at p ≤ {self.alpha:g}, and the "
            "held-out score was above chance: by its whole 95% interval, unless single features "
            "were significant."
        )
        return [signal_step(self.permutations), *([given] if self.alpha < 1 else [])]

    def passes(self, test: SignalTest | None, held_out: Predictions) -> bool:
        """Is there a signal, and does a panel see it? An ``alpha`` of 1 lets all through."""
        if test is None or self.alpha == 1:
            return not held_out.study.review.inseparable
        score, low, _ = held_out.estimate
        chance = held_out.design.chance + 1e-9
        if test.p_value > self.alpha or score <= chance:
            return False
        # The signal may be one that the search cannot use, such as a ratio or a difference in
        # spread, and half of all noise panels beat chance. A lone marker is always within reach.
        return low > chance or (
            not len(test.ratios)
            and feature_effects(held_out.study)["q_value"].min() <= FALSE_DISCOVERY_RATE
        )
