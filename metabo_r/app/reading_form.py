"""The files and the choices that read a table: a study's, or that of new samples."""

from typing import Any

from htmltools import Tag, TagChild, TagList, tags
from shiny import Inputs, Outputs, Session, reactive, render, ui
from shiny.types import SilentCancelOutputException

from metabo_r.app.controls import OFF, control, has_control, label, parsed, title_of
from metabo_r.app.preview import FILES, Preview, preview
from metabo_r.app.uploads import LIMIT, Upload, Uploads
from metabo_r.app.widgets import FileSlot, file_field, hint, in_background, problem
from metabo_r.core.options import options_of

_FIRST = ("assay", "target", "outcome", "classes", "positive", "subject", "batch")
_SEVERAL = ("assay", "classes", "covariates", "exclude")
_WORTH_CHOOSING = {"assay": 2, "positive": 2, "classes": 3}  # among at least so many
_DESIGN = ("subject", "batch", "order")
_FIXED = {
    "orientation": {
        "samples_in_rows": "Samples in rows",
        "samples_in_columns": "Samples in columns",
    },
    "decimal": {".": "Point (1.5)", ",": "Comma (1,5)"},
}


def reading_form(prefix: str, title: str) -> Tag:
    more = tags.details(
        tags.summary("More about the study and the file"),
        ui.output_ui(f"{prefix}more_choices"),
        file_field(f"{prefix}features", label("features")),
    )
    return tags.div(
        file_field(f"{prefix}source", f"{title}, up to {LIMIT}", multiple=True),
        file_field(f"{prefix}samples", label("samples", "Sample metadata, if separate")),
        tags.div(ui.output_ui(f"{prefix}first_choices"), more, class_="choices"),
        data_form=f"{prefix}choice",
        class_="reading",
    )


class ReadingForm:
    """The choices are kept here, not in the page, so that a new table starts with none."""

    def __init__(
        self, prefix: str, input: Inputs, output: Outputs, session: Session, uploads: Uploads
    ) -> None:
        self._prefix, self._training = prefix, not prefix
        self.choices: reactive.Value[dict[str, Any]] = reactive.value({})
        self.slots = {name: FileSlot(prefix + name, input, session, uploads) for name in FILES}
        self.slots["source"].before_change = self._start_clean
        #: The table as read; None while it is being read, or if there is none.
        self.current = in_background(preview, self._to_read)

        @reactive.effect
        @reactive.event(input[f"{prefix}choice"])
        def _choose() -> None:
            self._choose(**input[f"{prefix}choice"]())

        @output(id=f"{prefix}first_choices")
        @render.ui
        def _first() -> TagChild:
            return self._controls(first=True)

        @output(id=f"{prefix}more_choices")
        @render.ui
        def _more() -> TagChild:
            return self._controls(first=False)

    def files(self) -> dict[str, Upload]:
        return {name: upload for name, slot in self.slots.items() if (upload := slot.get())}

    def outcome(self, found: Preview) -> Tag:
        """Any question or problem, and every choice in force."""
        asked: TagChild = None
        if found.asked:
            controls = (self._control(name, found, asking=True) for name in found.asked)
            asked = tags.div(tags.p(found.problem), *controls, class_="question", role="status")
        elif found.problem:
            asked = problem(found.problem)
        chips = [
            self._chip(name, own)
            for name, value in found.reading.items()
            if name in FILES or name in self.choices()
            for own in (value if isinstance(value, tuple) else [value])
        ]
        listed = tags.ul(*chips, aria_label="Choices in force", class_="chips")
        in_force = TagList(hint("Read with these choices:"), listed) if chips else None
        return tags.div(asked, in_force, data_form=f"{self._prefix}choice")

    def _to_read(self) -> tuple[Any, ...] | None:
        unlabelled = {} if self._training else {"target": False}
        files = self.files()
        return (files, unlabelled | self.choices(), self._training) if "source" in files else None

    async def _start_clean(self) -> None:
        self.choices.set({})
        if self.slots["source"].get():  # metadata may be chosen before its table
            for name in FILES[1:]:
                await self.slots[name].put(None)

    def _choose(self, name: str, value: str, remove: bool = False) -> None:
        choices = dict(self.choices())
        if name in _SEVERAL:
            others = tuple(own for own in choices.get(name, ()) if own != value)
            choices[name] = others if remove or not value else (*others, value)
        else:
            choices[name] = "" if remove else parsed(options_of("read_dataset")[name], value)
        outdated = {
            "target": ("outcome", "classes", "positive"),
            "outcome": ("classes", "positive"),
            "classes": ("positive",),
        }.get(name, ())
        self.choices.set(
            {n: v for n, v in choices.items() if v not in ("", ()) and n not in outdated}
        )

    def _controls(self, first: bool) -> TagChild:
        if (found := self.current()) is None:
            raise SilentCancelOutputException  # the controls stay while a choice is being read
        return [
            self._control(name, found)
            for name, option in options_of("read_dataset").items()
            if (name in _FIRST) == first and name not in FILES and has_control(option)
            if len(found.offers.get(name, ())) >= _WORTH_CHOOSING.get(name, 0)
        ]

    def _control(self, name: str, found: Preview, asking: bool = False) -> Tag:
        value = self.choices().get(name, "")
        likely = found.asked.get(name, ())
        known = likely if asking else (*likely, *found.offers.get(name, ()))
        offers = {own: own for own in known} | _FIXED.get(name, {})
        if name in _DESIGN:
            offers = {OFF: "Use none"} | offers
        empty = (
            "Find it for me" if name in (*_FIXED, *_DESIGN, "target", "positive", "outcome") else ""
        )
        used = getattr(found.data, "y" if name == "target" else name, None)
        if name == "outcome" and found.data and found.data.y is not None:
            used = "classes" if found.data.classes else "numeric"
        if name in _SEVERAL:
            offers, empty = {own: own for own in offers if own not in value}, "Add one"
        elif asking:
            empty = "Choose one"
        elif name == "target" and not self._training:
            empty = "None: only predict"
        elif empty and value == "" and used is not None:
            empty = f"Found: {getattr(used, 'name', used) or 'in the file'}"
        shown = "" if name in _SEVERAL else OFF if value is False else str(value)
        return control(options_of("read_dataset")[name], empty, offers, shown)

    def _chip(self, name: str, value: Any) -> Tag:
        said = "none" if value is False else _FIXED.get(name, {}).get(value, value)
        text = f"{title_of(name)}: {said}"
        button = tags.button(
            "\N{MULTIPLICATION SIGN}",
            data_remove=name,
            data_value=str(value),
            aria_label=f"Undo {text}",
            type="button",
        )
        return tags.li(text, None if name in FILES else button)
