"""Lets the workflows of one analysis do the work that they have in common only once."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from metabo_r.core.runtime import Run
from metabo_r.prepare.study import Study

Outcome = TypeVar("Outcome")

_known: ContextVar[dict[object, Any]] = ContextVar("shared work")


@contextmanager
def sharing_work() -> Iterator[None]:
    token = _known.set({})
    try:
        yield
    finally:
        _known.reset(token)


def shared(study: Study, run: Run, settings: tuple, compute: Callable[[], Outcome]) -> Outcome:
    """The outcome of ``compute``. Within `sharing_work` it is reused for the same arguments."""
    key, known = (study.data, study.protocol, study.preparation, run.seed, settings), _known.get({})
    if key not in known:
        known[key] = compute()
    return known[key]
