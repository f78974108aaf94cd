"""A form control for each option. Its type, default and checks are the library's.

Every control starts empty, which means the default, so only what the user set is passed on.
assets/app.js reports what is entered.
"""

from collections.abc import Mapping
from typing import Any

from htmltools import Tag, TagChild, tags

from metabo_r.core.options import Option

#: Stands for False, where an option otherwise takes a name.
OFF = "(none)"
_MOST_IN_MENU = 15
_WORDS = {"True": "Yes", "False": "No"}

# An option that is not here goes by its name.
_TITLES = {
    "assay": "Measurements to use",
    "target": "Column with the classes or outcome",
    "outcome": "Kind of outcome",
    "classes": "Compare only these classes",
    "positive": "Case class",
    "subject": "Column of persons or animals",
    "batch": "Column of batches",
    "order": "Injection order",
    "covariates": "Covariates, such as age",
    "exclude": "Columns or samples to leave out",
    "subject_pattern": "Subject from the sample id",
    "samples": "Sample metadata",
    "features": "Feature annotations",
    "orientation": "Layout",
    "decimal": "Decimal mark",
    "protocol": "Scoring",
    "max_missing": "Most missing values",
    "impute": "Fill missing values",
    "normalize": "Normalise samples",
    "log": "Take logarithms",
    "scale": "Scale features",
    "normalize_by": "Divide samples by",
    "max_d_ratio": "Most D-ratio",
    "max_qc_rsd": "Most variation in QCs",
    "min_blank_ratio": "Least ratio to blanks",
    "cutoff": "P-value cut-off",
    "max_candidates": "Most candidates",
    "folds": "Inner folds",
    "repeats": "Resamples",
    "max_size": "Largest panel",
    "min_gain": "Least gain",
    "max_correlation": "Most correlation",
    "splits": "Folds for scoring",
    "holdout": "Share for a test set",
    "permutations": "Label shuffles",
    "trials": "Trials per model",
    "extrapolate": "Predict samples far outside the training range",
    "same_qc": "The QC material is that of the study",
    "workflows": "Parts",
    "moderated": "Borrow variances from other features",
    "robust": "Guard against unequal variances",
    "orthogonal": "Orthogonal components (OPLS)",
    "test": "Batch to keep as a test set",
}


def title_of(name: str) -> str:
    return _TITLES.get(name, name.replace("_", " ").capitalize())


def label(name: str, title: str = "") -> TagChild:
    """With the library's name of the option, which its messages use."""
    return tags.span(title or title_of(name), " ", tags.code(f"{name}="), class_="control-label")


def control(
    option: Option, empty: str, offers: Mapping[str, str] | None = None, value: str = ""
) -> Tag:
    """A menu of a few ``offers``, a searchable box for many, or a plain box.

    ``offers`` map values to their titles, and ``empty`` says what it means to give nothing.
    """
    offers = dict(offers or _own_choices(option))
    box: TagChild
    if 0 < len(offers) <= _MOST_IN_MENU:
        entries = {"": empty} | ({value: value} if value else {}) | offers
        menu = (
            tags.option(text, value=key, selected=key == value) for key, text in entries.items()
        )
        box = tags.select(*menu, data_option=option.name, class_="form-select")
    else:
        keys = "decimal" if _is_number(option) else None
        box = tags.input(
            data_option=option.name,
            value=value,
            placeholder=empty,
            inputmode=keys,
            class_="form-select" if offers else "form-control",
        )
        if offers:  # app.js points the box at its list
            box = [box, tags.datalist(*(tags.option(value=key) for key in offers))]
    return tags.label(label(option.name), box, class_="control")


def ticks(option: Option, offers: Mapping[str, str]) -> Tag:
    boxes = (
        tags.label(tags.input(data_option=option.name, type="checkbox", value=key), " ", text)
        for key, text in offers.items()
    )
    return tags.fieldset(tags.legend(label(option.name)), *boxes, class_="control ticks")


def has_control(option: Option) -> bool:
    return bool(option.types & {"int", "float", "str", "bool", "list", "Any"})


def parsed(option: Option, text: Any) -> Any:
    """What was entered, as the option's type. Anything else is the library's to refuse."""
    if not isinstance(text, str):
        return tuple(text)
    if "bool" in option.types and text in (OFF, *_own_choices(option)):
        return {OFF: False, "False": False, "True": True}.get(text, text)
    for kind in (int, float) if _is_number(option) else ():
        try:
            return kind(text)
        except ValueError:
            pass
    return text


def default_text(value: Any) -> str:
    return "Default" + ("" if value is None else f": {_WORDS.get(str(value), value)}")


def _is_number(option: Option) -> bool:
    return bool(option.types & {"int", "float"}) and "str" not in option.types


def _own_choices(option: Option) -> dict[str, str]:
    if option.choices == (False,):  # beside a name
        return {}
    yes_or_no = "bool" in option.types and (option.choices or "str" not in option.types)
    values = map(str, (*option.choices, *(True, False) * bool(yes_or_no)))
    return {value: _WORDS.get(value, value) for value in values}
