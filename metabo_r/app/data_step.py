"""The first page: upload a study, say what to compare, and see how it was read."""

from collections.abc import Callable

import pandas as pd
from htmltools import Tag, TagChild, TagList, tags
from shiny import Inputs, Outputs, Session, reactive, render, ui

import metabo_r
from metabo_r.app.preview import Preview
from metabo_r.app.reading_form import ReadingForm, reading_form
from metabo_r.app.uploads import Uploads
from metabo_r.app.widgets import cautions, hint, image, table
from metabo_r.data.dataset import Dataset

_CHECK = (
    "Check that this is your study, and correct it in the form. If a person or animal gave several "
    "samples, or they were measured in batches, see that those columns are used: the scores depend "
    "on it."
)
_MOST_ROWS = 200


def data_page() -> Tag:
    side = tags.aside(reading_form("", "Table of measurements"))
    return tags.div(side, tags.section(ui.output_ui("how_read")), class_="columns")


def _welcome() -> TagList:
    return TagList(
        tags.h2("Find the metabolites that tell your groups apart"),
        tags.p(
            "Choose a table of measurements. It needs a name for each sample and each "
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
    described, aside = repr(data).splitlines(), data.origin().set_aside
    corner = data.x.iloc[:4, :5]
    if data.y is not None:
        corner = pd.concat(
            [data.y.head(4).rename("class" if data.classes else "outcome"), corner], axis=1
        )
    return TagList(
        tags.div(
            *(tags.p(line) for line in described if not line.startswith("Note: ")), class_="answer"
        ),
        cautions(found.warnings, "Design warning. "),
        image("Class balance", found.balance) if found.balance else None,
        tags.ul(*map(tags.li, data.notes), class_="hint"),
        tags.details(tags.summary("What was set aside, and why"), table(aside.head(_MOST_ROWS)))
        if len(aside)
        else None,
        tags.h3("The first samples and features, as read"),
        table(corner.reset_index(names="sample", allow_duplicates=True)),
    )


def _example_text() -> str:
    data = metabo_r.simulate_dataset(subjects=30, features=100, signals=5, effect=1.5, seed=1)
    return data.x.assign(Group=data.y).to_csv(index_label="sample")


def data_server(
    input: Inputs, output: Outputs, session: Session, uploads: Uploads
) -> Callable[[], Preview | None]:
    """Returns a reactive function that gives the study, once it has been read."""
    form = ReadingForm("", input, output, session, uploads)

    @reactive.effect
    @reactive.event(input.example)
    async def _take_example() -> None:
        await form.slots["source"].put(uploads.of_text(_example_text(), "simulated example"))
        await form.slots["samples"].put(None)

    @render.ui
    def how_read() -> TagChild:
        upload, found = form.slots["source"].get(), form.current()
        if upload is None:
            return _welcome()
        if found is None:
            return tags.h2(f"Reading {upload.name}…")
        onward = ui.input_action_button("to_run", "Next: analyse", class_="btn-primary")
        return TagList(
            tags.div(tags.h2(found.source), None if found.problem else onward, class_="heading"),
            None if found.problem else hint(_CHECK),
            form.outcome(found),
            None if found.data is None else _summary(found, found.data),
        )

    return form.current
