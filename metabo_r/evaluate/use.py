"""How a test is to be used."""

from dataclasses import dataclass

from metabo_r.core.errors import InputError, check_number


@dataclass(frozen=True)
class IntendedUse:
    """How a test is to be used: at what specificity, and where the positive class is how common."""

    specificity: float
    prevalence: float | None

    @classmethod
    def checked(cls, specificity: float, prevalence: float | None, classes: int) -> "IntendedUse":
        if prevalence is not None:
            prevalence = check_number("prevalence", prevalence, 0, 1)
            if prevalence in (0, 1):
                raise InputError(f"prevalence must lie between 0 and 1, got {prevalence:g}.")
            if not classes:
                raise InputError("prevalence needs two classes, but the outcome is a number.")
            if classes > 2:
                raise InputError(
                    f"prevalence needs two classes, but there are {classes}. Read the data with "
                    "positive= to set one class against the rest."
                )
        return cls(check_number("specificity", specificity, 0, 1), prevalence)
