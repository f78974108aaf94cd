"""A form field for each option of the analyses. Defaults and checks are the library's."""

import inspect
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from htmltools import Tag, tags
from shiny import Inputs, ui

import metabo_r
from metabo_r.app.widgets import hint, label
from metabo_r.models.names import MODEL_NAMES


@dataclass(frozen=True)
class _Field:
    """A number, or one of ``choices``, or ``several`` of them. Choices map values to titles."""

    title: str
    help: str = ""
    choices: Mapping[Any, str] | None = None
    several: bool = False


_PARTS = {
    "benchmark": "benchmark",
    "forest": "random forest",
    "ions": "ion groups",
    "panel": "panel",
    "minimal_panel": "smallest panel",
    "margin_map": "map of the classes",
    "shared_signals": "shared signals",
}
_FIELDS = {
    "seed": _Field("Seed", "The same seed gives the same result. If empty, one is drawn."),
    "protocol": _Field(
        "Scoring",
        choices={"nested": "On held-out samples", "published": "As in the papers (optimistic)"},
    ),
    "max_missing": _Field(
        "Most missing values", "0.2 drops a feature that is missing in over 20% of every class."
    ),
    "impute": _Field(
        "Fill missing values",
        "A missing value is usually one too small to detect.",
        {"below": "Below the smallest value", "median": "With the median", "zero": "With zero"},
    ),
    "normalize": _Field(
        "Normalise samples",
        "For samples of unequal dilution, such as urine.",
        {"none": "No", "sum": "By their sum", "pqn": "By probabilistic quotient"},
    ),
    "log": _Field(
        "Take logarithms",
        "Raw intensities need it; values that are already logged do not.",
        {"auto": "If the values look raw", True: "Yes", False: "No"},
    ),
    "scale": _Field(
        "Scale features",
        "Keeps abundant features from drowning the rest.",
        {"standard": "To unit variance", "pareto": "Pareto", "none": "No"},
    ),
    "max_qc_rsd": _Field("Most variation in QCs", "0.3 is usual. Leave empty without QCs."),
    "min_blank_ratio": _Field("Least ratio to blanks", "3 is usual. Leave empty without blanks."),
    "cutoff": _Field("P-value cut-off", "If empty, cross-validation chooses it."),
    "max_candidates": _Field("Most candidates", "At most this many features go on."),
    "folds": _Field("Inner folds", "Of the cross-validation in the filter and the wrapper."),
    "repeats": _Field("Resamples", "One panel is built on each. More give a steadier ranking."),
    "max_size": _Field("Largest panel", "The most features that a panel may have."),
    "min_gain": _Field("Least gain", "A feature joins only if it helps by more than this."),
    "max_correlation": _Field(
        "Most correlation",
        "Features this alike do not share a panel. If empty, 0.8 (the papers set no limit).",
    ),
    "splits": _Field("Folds for scoring", "Each part of the samples is held out in turn."),
    "holdout": _Field(
        "Share for a test set", "For large studies, such as 0.3. If empty, the folds are used."
    ),
    "permutations": _Field("Label shuffles", "For the test that the classes differ at all."),
    "specificity": _Field("Specificity", "The sensitivity is reported at this specificity."),
    "prevalence": _Field("Prevalence", "The share of cases in practice, for predictive values."),
    "trials": _Field("Trials per model", "Settings that are tried for each model."),
    "trees": _Field("Trees", "In each forest."),
    "models": _Field("Models", "With none ticked, all of them run.", MODEL_NAMES, several=True),
    "workflows": _Field("Parts", "With none ticked, all that apply run.", _PARTS, several=True),
}


def fields(group: str, function: str, names: Iterable[str]) -> Tag:
    """The inputs ``group_name``, set to the defaults of a public function."""
    parameters = inspect.signature(getattr(metabo_r, function)).parameters
    boxes = (_field(f"{group}_{name}", name, parameters[name].default) for name in names)
    return tags.div(*boxes, class_="fields")


def _field(key: str, name: str, default: Any) -> Tag:
    field = _FIELDS[name]
    title = label(field.title, name)
    choices = {str(value): text for value, text in (field.choices or {}).items()}
    if field.several:
        box = ui.input_checkbox_group(key, title, choices, inline=True)
    elif choices:
        box = ui.input_select(key, title, choices, selected=str(default))
    else:
        box = ui.input_numeric(key, title, default, step=1 if isinstance(default, int) else 0.01)
    return tags.div(box, hint(field.help), class_="wide" if field.several else None)


def entered(input: Inputs, group: str, names: Iterable[str]) -> dict[str, Any]:
    options = {}
    for name in names:
        field, value = _FIELDS[name], input[f"{group}_{name}"]()
        if field.several:
            value = value or None
        elif field.choices:
            value = {str(choice): choice for choice in field.choices}[value]
        options[name] = value
    return options
