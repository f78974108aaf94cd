"""What every result records, and how it prints."""

from dataclasses import dataclass
from typing import Any

from metabo_r.version import __version__


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Result:
    """The fields that all results share.

    Results hold only tables, arrays, scalars, tuples, dicts and other such dataclasses, which is
    what lets R copy them and `save_result` store them.

    Attributes
    ----------
    classes
        The class labels, with the control first and the positive class last.
    positive
        The class taken as the case; None with more than two classes.
    settings
        The options that the analysis ran with.
    seed
        Give it again to repeat the result; None where nothing was drawn at random.
    notes
        What the analysis noticed or changed, in sentences.
    version
        The version of metabo_r that made the result.
    """

    classes: tuple[str, ...]
    positive: str | None
    settings: dict[str, Any]
    seed: int | None
    notes: tuple[str, ...] = ()
    version: str = __version__

    def findings(self) -> list[str]:
        """The answer in plain words, a line each, the headline first."""
        raise NotImplementedError

    def comparison(self) -> str:
        if self.positive is None:
            return f"{len(self.classes)} classes ({', '.join(self.classes)})"
        return f"{self.positive} (positive) against {self.classes[0]}"

    def __repr__(self) -> str:
        return "\n".join([*self.findings(), *(f"Note: {note}" for note in self.notes)])
