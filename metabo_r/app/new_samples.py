"""Apply the result on show to a new file."""

import asyncio
import tempfile
import threading
import warnings
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd
from htmltools import TagChild, TagList, tags
from shiny import Inputs, Outputs, Session, render, ui

import metabo_r
from metabo_r.app.controls import label
from metabo_r.app.jobs import Job
from metabo_r.app.preview import Preview
from metabo_r.app.reading_form import ReadingForm, reading_form
from metabo_r.app.uploads import Upload, Uploads, with_given_names
from metabo_r.app.widgets import cautions, hint, image, in_background, table
from metabo_r.core.errors import InputError, counted
from metabo_r.core.options import options_of
from metabo_r.core.results import Result
from metabo_r.report.figures import render as rendered
from metabo_r.report.parts import figures_of
from metabo_r.report.tables import csv_bytes

_MOST_ROWS = 200
_SWITCHES = [option for option in options_of("predict").values() if option.types == {"bool"}]
_catching_warnings = threading.Lock()


@dataclass(frozen=True)
class _Scored:
    read: Preview
    predictions: pd.DataFrame | None = None
    notes: tuple[str, ...] = ()
    validation: Any = None
    figures: tuple[tuple[str, bytes], ...] = ()


def new_samples_page() -> TagList:
    return TagList(
        tags.p(
            "Classify samples that this job has not seen. The file needs the same feature names, "
            "in any order. If you know their classes, choose that column to see how well it did."
        ),
        reading_form("new_", "Table of new samples"),
        *(
            tags.div(ui.input_checkbox(o.name, label(o.name), o.default), hint(o.plain_text))
            for o in _SWITCHES
        ),
        ui.output_ui("scored"),
    )


def _score(
    result: Result, read: Preview, files: dict[str, Upload], options: dict[str, Any]
) -> _Scored:
    target, source = read.reading["target"], files["source"]
    # Given the file itself, the model's features tell which way round a small table is.
    as_it_is = len(read.reading) == 1 and not source.parts
    newdata: Any = source.path if as_it_is else read.data
    if newdata is None:
        return _Scored(read)
    try:
        if target is False:
            with _catching_warnings, warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always", UserWarning)
                scored = _Scored(read, metabo_r.predict(result, newdata, **options))
            notes = [str(warning.message) for warning in caught if warning.filename == __file__]
        else:
            checked = metabo_r.validate_panel(
                result, newdata, target=target if as_it_is else None, **options
            )
            drawn = tuple(
                (own.title, rendered(own, ".svg")) for own in figures_of(checked).values()
            )
            scored, notes = _Scored(read, checked.predictions, (), checked, drawn), [*checked.notes]
    except Exception as error:
        return _Scored(read if read.problem else read.refused(error, *files.values()))
    said = tuple(with_given_names(note, *files.values()) for note in notes)
    return replace(scored, read=replace(read, problem="", asked={}), notes=said)


def _view(scored: _Scored, predictions: pd.DataFrame, positive: str | None) -> TagList:
    checked, data = scored.validation, scored.read.data
    findings = (
        checked.findings()
        if checked
        else [f"Predicted {counted(predictions['prediction'].count(), 'sample')}."]
    )
    return TagList(
        tags.div(*map(tags.p, findings), class_="answer"),
        cautions(scored.notes),
        tags.ul(*map(tags.li, [*data.set_aside(), *data.notes] if data else ()), class_="hint"),
        tags.div(
            ui.download_button("predictions", "Download predictions (CSV)"),
            checked and ui.download_button("validation", "Download the validation (zip)"),
            class_="heading",
        ),
        checked and table(checked.metrics.replace({"metric": {"_": " "}}, regex=True).round(3)),
        *(image(*figure) for figure in scored.figures),
        hint(
            f"The probability is that of {positive or 'the predicted class'}. "
            * ("probability" in predictions)
            + f"Up to {_MOST_ROWS} samples are shown here."
        ),
        table(predictions.head(_MOST_ROWS).round(3)),
    )


def new_samples_server(
    input: Inputs,
    output: Outputs,
    session: Session,
    uploads: Uploads,
    job: Callable[[], Job | None],
    result: Callable[[], Result],
) -> None:
    form = ReadingForm("new_", input, output, session, uploads)

    def to_score() -> tuple[Any, ...] | None:
        options = {option.name: input[option.name]() for option in _SWITCHES}
        try:
            return (result(), read, form.files(), options) if (read := form.current()) else None
        except InputError:  # `scored` shows it
            return None

    outcome: Callable[[], Any] = in_background(_score, to_score)

    def file_name(ending: str) -> Callable[[], str]:
        return lambda: (
            ((shown := job()) and shown.file_name(ending, outcome().read.source)) or ending
        )

    @render.ui
    def scored() -> TagChild:
        if "source" not in form.files():
            return None
        positive = result().positive
        if (found := outcome()) is None:
            return tags.p("Reading the new samples…")
        shown = None if found.predictions is None else _view(found, found.predictions, positive)
        return TagList(form.outcome(found.read), shown)

    @render.download_button(filename=file_name("predictions.csv"))
    def predictions() -> Iterator[bytes]:
        yield csv_bytes(outcome().predictions)

    @render.download_button(filename=file_name("validation.zip"))
    async def validation() -> AsyncIterator[bytes]:
        with tempfile.TemporaryDirectory() as folder:
            export = Path(folder, "export.zip")
            await asyncio.to_thread(metabo_r.write_report, outcome().validation, export)
            yield export.read_bytes()
