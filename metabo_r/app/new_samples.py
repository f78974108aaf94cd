"""Apply the result on show to a new file."""

import asyncio
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

import pandas as pd
from htmltools import TagChild, TagList, tags
from shiny import Inputs, Session, reactive, render, ui

import metabo_r
from metabo_r.app.jobs import message_of
from metabo_r.app.uploads import Upload, Uploads, with_given_names
from metabo_r.app.widgets import FileSlot, cautions, file_field, hint, label, problem, table
from metabo_r.core.errors import InputError, counted
from metabo_r.core.results import Result
from metabo_r.report.tables import csv_bytes

_MOST_ROWS = 200
_catching_warnings = threading.Lock()


@dataclass(frozen=True)
class _Scored:
    predictions: pd.DataFrame
    findings: list[str]
    notes: list[str]


def new_samples_page() -> TagList:
    return TagList(
        tags.p(
            "Classify samples that this job has not seen. The file needs the same feature names, "
            "in any order. If you know their classes, name that column to see how well it did."
        ),
        tags.div(
            file_field("new_source", "Table of new samples", multiple=True),
            file_field("new_samples", "Their metadata, if separate"),
            ui.input_text(
                "new_target",
                label("Column with the classes", "target"),
                placeholder="Optional: type it and press Enter",
                update_on="blur",
            ),
            class_="fields",
        ),
        ui.output_ui("scored"),
    )


def _score(result: Result, source: Upload, samples: Upload | None, target: str) -> _Scored | str:
    """The outcome, or the message that says why there is none."""
    try:
        if target:
            if samples:
                data = metabo_r.read_dataset(source.path, samples=samples.path, target=target)
                checked = metabo_r.validate_panel(result, data)
                notes = [*data.notes, *checked.notes]
            else:
                checked = metabo_r.validate_panel(result, source.path, target=target)
                notes = list(checked.notes)
            predictions, findings = checked.predictions, checked.findings()
        else:
            with _catching_warnings, warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always", UserWarning)
                predictions = metabo_r.predict(result, source.path)
            notes = [str(warning.message) for warning in caught if warning.filename == __file__]
            findings = [f"Classified {counted(len(predictions), 'sample')}."]
    except Exception as error:
        return with_given_names(message_of(error), source, samples)
    return _Scored(predictions, findings, [with_given_names(n, source, samples) for n in notes])


def new_samples_server(
    input: Inputs, session: Session, uploads: Uploads, result: Callable[[], Result]
) -> None:
    source = FileSlot("new_source", input, session, uploads)
    samples = FileSlot("new_samples", input, session, uploads)

    @reactive.extended_task
    async def score(of: Result, file: Upload, side: Upload | None, target: str) -> _Scored | str:
        return await asyncio.to_thread(_score, of, file, side, target)

    @reactive.effect
    def _score_again() -> None:
        if file := source.get():
            score.cancel()
            with suppress(InputError):  # `scored` shows it
                score(result(), file, samples.get(), input.new_target().strip())

    @render.ui
    def scored() -> TagChild:
        if source.get() is None:
            return None
        positive = result().positive
        if score.status() != "success":
            return tags.p("Reading the new samples…")
        if isinstance(outcome := score.result(), str):
            return problem(outcome)
        return TagList(
            tags.div(*map(tags.p, outcome.findings), class_="answer"),
            cautions(outcome.notes),
            ui.download_button("predictions", "Download predictions (CSV)"),
            hint(
                f"The probability is that of {positive or 'the predicted class'}, were the classes "
                f"equally common. Up to {_MOST_ROWS} samples are shown here."
            ),
            table(outcome.predictions.head(_MOST_ROWS).round(3)),
        )

    @render.download_button(filename="predictions.csv")
    def predictions() -> Iterator[bytes]:
        if isinstance(outcome := score.result(), _Scored):
            yield csv_bytes(outcome.predictions)
