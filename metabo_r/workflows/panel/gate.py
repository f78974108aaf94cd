"""When the data warrants a panel at all."""

from dataclasses import dataclass

from metabo_r.core.errors import InputError, check_count, check_number
from metabo_r.evaluate.cross_fit import Predictions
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
        given = f"A panel was given only if that test found a signal at p ≤ {self.alpha:g}."
        return [signal_step(self.permutations), *([given] if self.alpha < 1 else [])]

    def passes(self, test: SignalTest | None, held_out: Predictions) -> bool:
        """Is there a signal, and does a panel see it? An ``alpha`` of 1 lets all through."""
        if test is None or self.alpha == 1:
            return not held_out.study.review.inseparable
        # A search can miss a ratio altogether, and half of all noise panels beat chance.
        score, low, _ = held_out.estimate
        sees_it = (low if len(test.ratios) else score) > held_out.design.chance + 1e-9
        return test.p_value <= self.alpha and sees_it
