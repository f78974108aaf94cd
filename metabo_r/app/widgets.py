"""Pieces that the steps share. Tags escape their text, so users' names stay text."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

import pandas as pd
from htmltools import Tag, TagChild, TagList, tags
from shiny import Inputs, Session, reactive, ui

from metabo_r.app.uploads import MOST_BYTES, TOO_LARGE, Upload, Uploads
from metabo_r.core.errors import InputError


def label(text: str, option: str) -> TagList:
    """With the library's name of the option, which its messages use."""
    return TagList(text, " ", tags.code(f"{option}="))


def hint(*text: TagChild) -> Tag:
    return tags.p(*text, class_="hint")


def problem(message: str) -> Tag:
    names_option = re.search(r"\w=", message)
    return tags.div(
        tags.p(message),
        hint("A name that ends in = means the field that has this name in grey.")
        if names_option
        else None,
        class_="problem",
        role="alert",
    )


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
        self._held: Upload | None = None
        session.on_ended(self._delete)

        @reactive.effect
        @reactive.event(input[name])
        async def _take() -> None:
            files = input[name]()["files"]
            await self.put(uploads.claim(files) if files else None)

    async def put(self, upload: Upload | None) -> None:
        self._delete()
        self.get.set(upload)
        self._held = upload
        shown: dict[str, object] = {"field": self._name, "name": upload.name if upload else ""}
        await self._session.send_custom_message("file", shown)

    def _delete(self) -> None:
        if self._held:
            with suppress(OSError):  # Windows keeps a file that is being read, until the app stops
                self._held.path.unlink()
