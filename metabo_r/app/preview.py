"""What the library makes of the uploaded files and the choices so far, and what else to offer."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import metabo_r
from metabo_r.app.jobs import message_of
from metabo_r.app.uploads import Upload, with_given_names
from metabo_r.core.errors import InputError
from metabo_r.data.dataset import Dataset
from metabo_r.io.reading import read_matrix
from metabo_r.prepare.study import open_study
from metabo_r.report.figures import render
from metabo_r.report.parts import figures_of

_MOST_OFFERED = 500  # features, of which any could be a label or a covariate in a plain table
_LAYOUT = ("samples", "features", "assay", "orientation", "decimal")
_COLUMNS = ("target", "subject", "batch", "order", "covariates", "exclude")


@dataclass
class Preview:
    """``reading`` repeats it with `read_dataset`, and ``offers`` are the choices by option."""

    source: str
    reading: dict[str, Any] = field(default_factory=dict)
    offers: dict[str, tuple[str, ...]] = field(default_factory=dict)
    data: Dataset | None = None
    warnings: tuple[str, ...] = ()
    balance: bytes = b""
    problem: str = ""


def preview(files: dict[str, Upload], choices: dict[str, Any]) -> Preview:
    """``files`` are the ``source`` and any side tables. Choices that they lack are dropped."""
    source, found = files["source"].path, Preview(files["source"].name)
    sides = {name: file for name, file in files.items() if name != "source"}
    options = {name: value for name, value in choices.items() if value}
    options |= {name: file.path for name, file in sides.items()}

    def offer(name: str, values: tuple[str, ...]) -> None:
        found.offers[name] = values
        chosen = options.pop(name, ())
        if isinstance(chosen, str):
            kept: str | tuple[str, ...] = chosen if chosen in values else ""
        else:
            kept = tuple(value for value in values if value in chosen)
        if kept:
            options[name] = kept

    def only(*names: str) -> dict[str, Any]:
        return {name: options[name] for name in names if name in options}

    try:
        if assays := _assays(source):
            offer("assay", assays)
        else:
            options.pop("assay", None)
        columns, samples = _columns_and_samples(source, **only(*_LAYOUT))
        found.offers["assay"] = assays  # only now: a file that cannot be read clears no choice
        for name in _COLUMNS:
            offer(name, columns + samples if name == "exclude" else columns)
        found.offers |= {"classes": (), "positive": ()}
        labels = _labels(source, **only(*_LAYOUT, "target", "exclude"))
        offer("classes", labels if len(labels) > 2 else ())
        offer("positive", labels)
        data = metabo_r.read_dataset(source, **options)
        notes = tuple(with_given_names(note, *files.values()) for note in data.notes)
        found.data = replace(data, notes=notes)
        design = metabo_r.check_design(data)
        found.warnings = design.warnings
        found.balance = render(figures_of(design)["design_balance"], ".svg")
        # What no later setting can mend, such as too small a class, is refused here.
        open_study(data, preparation={"max_missing": 1})
    except Exception as error:
        found.problem = with_given_names(message_of(error), *files.values())
    found.reading = options | {name: file.name for name, file in sides.items()}
    return found


# These three are cached, as each reads the whole file and a choice seldom changes them.
@lru_cache(8)
def _assays(source: Any) -> tuple[str, ...]:
    try:
        names = metabo_r.list_assays(source)
    except InputError:  # reading it with the user's hints succeeds, or gives the message
        return ()
    return tuple(names) if len(names) > 1 else ()


@lru_cache(8)
def _columns_and_samples(source: Any, **layout: Any) -> tuple[tuple[str, ...], tuple[str, ...]]:
    matrix = read_matrix(source, **layout)
    features = matrix.x.columns[: _MOST_OFFERED if matrix.hand_made else 0]
    columns = dict.fromkeys([*matrix.groupings(), *matrix.samples.columns, *features])
    return tuple(columns), tuple(name for name in matrix.x.index if name not in columns)


@lru_cache(8)
def _labels(source: Any, **options: Any) -> tuple[str, ...]:
    return metabo_r.read_dataset(source, **options).classes
