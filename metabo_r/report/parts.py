"""The results that a result is made of, each with its section."""

import importlib
import pkgutil
from dataclasses import replace
from functools import cache
from typing import Any

import pandas as pd

from metabo_r.core.errors import InputError
from metabo_r.core.results import Origin, Result
from metabo_r.data.dataset import Dataset
from metabo_r.report import sections
from metabo_r.report.drawing.figure import Figure, message
from metabo_r.report.section import Section
from metabo_r.workflows.analysis.workflow import Analysis

TASK = "task"


@cache
def all_sections() -> dict[type, Section]:
    files = (f"{sections.__name__}.{file.name}" for file in pkgutil.iter_modules(sections.__path__))
    found = (getattr(importlib.import_module(file), "SECTIONS", ()) for file in files)
    return {section.result: section for own in found for section in own}


def section_of(result: Any) -> Section:
    """A result with no section of its own still has its findings and tables."""
    if not isinstance(result, Result):
        raise InputError(
            "result must come from analyze or another analysis, such as select_panel, got "
            f"{type(result).__name__}."
        )
    tables = {name: name for name, value in vars(result).items() if isinstance(value, pd.DataFrame)}
    plain = Section(result=type(result), name="result", heading="Tables", tables=tables)
    return all_sections().get(type(result), plain)


def kind_of(result: Any) -> str:
    return section_of(result).name


def has_no_answer(part: Result) -> bool:
    """Whether its scores would only show the design."""
    return bool(part.inseparable) and not section_of(part).descriptive


def function_of(result: Result) -> str | None:
    """The function that repeats the result from one data set and its settings, if any can."""
    return section_of(result).function if getattr(result, "test_accuracy", None) is None else None


def origin_of(result: Result, data: Dataset | None) -> Origin | None:
    """Results of earlier releases have none of their own."""
    return result.origin or (data.origin() if data else None)


def parts_of(result: Result) -> dict[str, Any]:
    """The result itself, then what it holds. Pairwise tasks are numbered as in ``pairs``."""
    parts = {kind_of(result): result}
    if isinstance(result, Analysis):
        parts |= {name: part for name, part in vars(result).items() if isinstance(part, Result)}
        parts |= {f"{TASK}_{number}": task for number, task in enumerate(result.tasks.values(), 1)}
    return parts


def figures_by_part(result: Result) -> dict[str, dict[str, Figure]]:
    """By part, with those on the data last, then by full name. A task has its main one only."""
    parts = parts_of(result)
    drawn: dict[str, dict[str, Figure]] = {}
    usual = {
        key for own in map(section_of, parts.values()) for key in own.figures.keys() - own.alone
    }
    for name, part in sorted(parts.items(), key=lambda item: section_of(item[1]).descriptive):
        section = section_of(part)
        wanted = [key for key in section.figures if key not in usual or key not in section.alone]
        if has_no_answer(part):
            stand_in = replace(message("No answer", ""), subtitle=str(part.inseparable))
            alone = part is result and len(parts) == 1
            drawn[name] = {f"{name}_{key}": stand_in for key in wanted[:alone]}
            continue
        drawn[name] = {
            f"{name}_{key}": figure
            for key in wanted[: 1 if name.startswith(f"{TASK}_") else None]
            if (figure := section.figures[key](part)) is not None
        }
    return drawn


def figures_of(result: Result) -> dict[str, Figure]:
    return {name: own for part in figures_by_part(result).values() for name, own in part.items()}
