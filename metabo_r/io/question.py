"""The error for a source that can be read in more than one way."""

from collections.abc import Iterable

from metabo_r.core.errors import InputError


class Question(InputError):
    """Reading again with ``argument`` set to one of ``choices`` settles it."""

    def __init__(self, message: str, argument: str = "", choices: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.argument, self.choices = argument, tuple(choices)
