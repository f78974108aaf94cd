"""The first page: upload a study, say what to compare, and see how it was read."""

import asyncio
from base64 import b64encode
from collections.abc import Callable
from typing import Any

import pandas as pd
from htmltools import Tag, TagChild, TagList, tags
from shiny import Inputs, Session, reactive, render, ui

import metabo_r
from metabo_r.app.preview import Preview, preview
from metabo_r.app.uploads import LIMIT, Upload, Uploads
from metabo_r.app.widgets import FileSlot, cautions, file_field, hint, label, problem, table
from metabo_r.data.dataset import Dataset

# The options that take one name, with what it means to give none; and those that take several.
_ONE = {
    "target": "Find it for me",
    "positive": "Decide from the names",
    "subject": "None",
    "batch": "None",
    "order": "None",
}
_SEVERAL = ("assay", "classes", "covariates", "exclude")
_FIXED = ("subject_pattern", "orientation", "decimal")
_CHECK = (
    "Check that this is your study, and correct it on the left. If a person or animal gave several "
    "samples, or they were measured in batches, name those columns: the scores depend on it."
)


def _one(name: str, title: str) -> Tag:
    return ui.input_select(name, label(title, name), {"": _ONE[name]})


def _several(name: str, title: str) -> Tag:
    return tags.div(ui.input_checkbox_group(name, label(title, name), []), class_="offered")


def data_page() -> Tag:
    layouts = {"samples_in_rows": "Samples in rows", "samples_in_columns": "Samples in columns"}
    choices = tags.div(
        _several("assay", "Tick the measurements to use"),
        _one("target", "Column with the classes"),
        _several("classes", "To compare only some, tick them"),
        _one("positive", "Case class"),
        _one("subject", "Column of persons or animals"),
        _one("batch", "Column of batches"),
        tags.details(
            tags.summary("More about the study and the file"),
            _one("order", "Injection order"),
            _several("covariates", "Covariates, such as age"),
            _several("exclude", "Columns or samples to leave out"),
            ui.input_text(
                "subject_pattern",
                label("Subject from the sample id", "subject_pattern"),
                placeholder="A regular expression",
                update_on="blur",
            ),
            ui.input_select(
                "orientation", label("Layout", "orientation"), {"": "Find it for me"} | layouts
            ),
            ui.input_select(
                "decimal",
                label("Decimal mark", "decimal"),
                {"": "Find it for me", ".": "Point (1.5)", ",": "Comma (1,5)"},
            ),
            file_field("features", label("Feature annotations", "features")),
        ),
        id="choices",
    )
    side = tags.aside(
        file_field("source", f"Table of measurements, up to {LIMIT}", multiple=True),
        file_field("samples", label("Sample metadata, if separate", "samples")),
        choices,
    )
    return tags.div(side, tags.section(ui.output_ui("how_read")), class_="columns")


def _welcome() -> TagList:
    return TagList(
        tags.h2("Find the metabolites that tell your groups apart"),
        tags.p(
            "Choose a table of measurements on the left. It needs a name for each sample and each "
            "feature, and a class for each sample, such as control or case. The classes can be a "
            "column, a separate metadata file, or the start of the sample names, as in control_1."
        ),
        tags.p(
            "CSV, TSV and Excel tables work, with samples in rows or in columns. So do mwTab, "
            "mzTab-M and the exports of XCMS, MZmine, MS-DIAL, Compound Discoverer, Progenesis, "
            "Biocrates and Metabolon. For a study in several files, such as ISA-Tab, choose them "
            "all at once, or their zip."
        ),
        tags.p("Your data stays on this computer."),
        ui.input_action_button("example", "Try the example", class_="btn-primary"),
    )


def _summary(found: Preview, data: Dataset) -> TagList:
    described = repr(data).splitlines()
    corner = data.x.iloc[:4, :5]
    if data.y is not None:
        corner = pd.concat([data.y.head(4).rename("class"), corner], axis=1)
    chart = f"data:image/svg+xml;base64,{b64encode(found.balance).decode()}"
    return TagList(
        tags.div(
            *(tags.p(line) for line in described if not line.startswith("Note: ")), class_="answer"
        ),
        cautions(found.warnings, "Design warning. "),
        tags.img(src=chart, alt="Class balance") if found.balance else None,
        tags.ul(*map(tags.li, data.notes), class_="hint"),
        tags.h3("The first samples and features, as read"),
        table(corner.reset_index(names="sample", allow_duplicates=True)),
    )


def _example_text() -> str:
    data = metabo_r.simulate_dataset(subjects=30, features=100, signals=5, effect=1.5, seed=1)
    return data.x.assign(Group=data.y).to_csv(index_label="sample")


def data_server(input: Inputs, session: Session, uploads: Uploads) -> Callable[[], Preview | None]:
    """Returns a reactive function that gives the study, once it has been read."""
    slots = {
        name: FileSlot(name, input, session, uploads) for name in ("source", "samples", "features")
    }
    offered: dict[str, tuple[str, ...]] = {}

    @reactive.extended_task
    async def read(files: dict[str, Upload], choices: dict[str, Any]) -> Preview:
        return await asyncio.to_thread(preview, files, choices)

    @reactive.calc
    def current() -> Preview | None:
        return read.result() if slots["source"].get() and read.status() == "success" else None

    @reactive.effect
    @reactive.event(input.example)
    async def _take_example() -> None:
        await slots["source"].put(uploads.of_text(_example_text(), "simulated example"))
        await slots["samples"].put(None)

    @reactive.effect
    def _read_again() -> None:
        files = {name: upload for name, slot in slots.items() if (upload := slot.get())}
        choices = {name: input[name]() for name in (*_ONE, *_SEVERAL, *_FIXED)}
        if "source" in files:
            read.cancel()
            read(files, choices)

    @reactive.effect
    def _offer_choices() -> None:
        if (found := current()) is None:
            return
        for name, values in found.offers.items():
            if offered.get(name, ()) != values:
                offered[name], choices = values, {value: value for value in values}
                kept = found.reading.get(name)
                if name in _ONE:
                    ui.update_select(name, choices={"": _ONE[name]} | choices, selected=kept or "")
                else:
                    ui.update_checkbox_group(name, choices=choices, selected=list(kept or ()))

    @render.ui
    def how_read() -> TagChild:
        upload, found = slots["source"].get(), current()
        if upload is None:
            return _welcome()
        if found is None:
            return tags.h2(f"Reading {upload.name}…")
        onward = ui.input_action_button("to_run", "Next: analyse", class_="btn-primary")
        return TagList(
            tags.div(tags.h2(found.source), None if found.problem else onward, class_="heading"),
            problem(found.problem) if found.problem else hint(_CHECK),
            None if found.data is None else _summary(found, found.data),
        )

    return current
