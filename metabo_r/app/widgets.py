"""Pieces that the steps share. Tags escape their text, so users' names stay text."""

import asyncio
from base64 import b64encode
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import pandas as pd
from htmltools import Tag, TagChild, TagList, tags
from shiny import Inputs, Session, reactive, ui

from metabo_r.app.uploads import MOST_BYTES, TOO_LARGE, Upload, Uploads
from metabo_r.core.errors import InputError

T = TypeVar("T")


def hint(*text: TagChild) -> Tag:
    return tags.p(*text, class_="hint")


def problem(message: str) -> Tag:
    return tags.p(message, class_="problem", role="alert")


def image(description: str, svg: bytes) -> Tag:
    return tags.img(src=f"data:image/svg+xml;base64,{b64encode(svg).decode()}", alt=description)


def in_background(
    work: Callable[..., T], arguments: Callable[[], tuple[Any, ...] | None]
) -> Callable[[], T | None]:
    """A reactive function that gives ``work(*arguments())``, and None until that is current."""
    wanted, latest = reactive.calc(arguments), [object()]

    @reactive.extended_task
    async def task(given: tuple[Any, ...]) -> tuple[Any, T | None]:
        # Calls queue, and those that are out of date by their turn are skipped.
        return given, await asyncio.to_thread(work, *given) if given is latest[0] else None

    @reactive.effect
    def _start() -> None:
        latest[0] = given = wanted()
        if given is not None:
            task(given)

    @reactive.calc
    def outcome() -> T | None:
        given, value = task.result() if task.status() == "success" else (None, None)
        return value if given is wanted() else None

    return outcome


@contextmanager
def showing_problems() -> Iterator[None]:
    """An error that left an effect would end the session, and lose what was entered."""
    try:
        yield
    except InputError as error:
        ui.notification_show(str(error), type="error", duration=15, id="problem")


def cautions(lines: Iterable[str], lead: str = "") -> TagList:
    return TagList(*(tags.p(tags.strong(lead), line, class_="warning") for line in lines))


def table(frame: pd.DataFrame) -> Tag:
    def cell(value: object) -> str:
        return "" if pd.isna(value) else f"{value:.6g}" if isinstance(value, float) else str(value)

    head = tags.tr(*(tags.th(str(name)) for name in frame.columns))
    rows = (tags.tr(*(tags.td(cell(v)) for v in row)) for row in frame.itertuples(index=False))
    body = tags.table(tags.thead(head), tags.tbody(*rows), class_="table table-sm")
    return tags.div(body, class_="scroll")


def file_field(name: str, title: TagChild, multiple: bool = False) -> Tag:
    """assets/app.js uploads what is chosen here, and sets the input ``name`` to its tickets."""
    chooser = tags.input(
        {"data-shiny-no-bind-input": "", "data-limit": MOST_BYTES, "data-too-large": TOO_LARGE},
        id=name,
        type="file",
        multiple=multiple,
        class_="visually-hidden",
    )
    return tags.div(
        tags.div(title, class_="control-label"),
        tags.div(
            tags.label(chooser, "Choose a file", class_="btn btn-outline-primary btn-sm"),
            tags.span(class_="file-name"),
            tags.button("Remove", type="button", class_="btn btn-link btn-sm remove", hidden=True),
            class_="file-row",
        ),
        tags.p(class_="problem", role="alert", hidden=True),
        class_="file-field",
    )


class FileSlot:
    """The upload in a `file_field`. It is deleted when replaced, and when the session ends."""

    def __init__(self, name: str, input: Inputs, session: Session, uploads: Uploads) -> None:
        self._name, self._session = name, session
        self.get: reactive.Value[Upload | None] = reactive.value(None)
        self.before_change: Callable[[], Awaitable[None]] | None = None
        self._held: Upload | None = None
        session.on_ended(self._delete)

        @reactive.effect
        @reactive.event(input[name])
        async def _take() -> None:
            files = input[name]()["files"]
            await self.put(uploads.claim(files) if files else None)

    async def put(self, upload: Upload | None) -> None:
        if self.before_change:
            await self.before_change()
        self._delete()
        self.get.set(upload)
        self._held = upload
        shown: dict[str, object] = {"field": self._name, "name": upload.name if upload else ""}
        await self._session.send_custom_message("file", shown)

    def _delete(self) -> None:
        for upload in (self._held, *self._held.parts) if self._held else ():
            with suppress(OSError):  # Windows keeps a file that is being read, until the app stops
                upload.path.unlink()
