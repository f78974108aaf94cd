"""The HTML report: what goes in each section. The markup is in assets/report.html."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np
import pandas as pd
import vl_convert

from metabo_r.core.errors import counted
from metabo_r.core.results import Result
from metabo_r.data.dataset import Dataset
from metabo_r.report.drawing.figure import Figure
from metabo_r.report.drawing.vega import specification
from metabo_r.report.methods import methods
from metabo_r.report.parts import TASK, has_no_answer, origin_of, parts_of, section_of
from metabo_r.report.tables import titled_tables
from metabo_r.workflows.analysis.answer import WHICH_ONES, answer, has_signal, other_warnings
from metabo_r.workflows.analysis.leaders import by_name, leading_features
from metabo_r.workflows.analysis.workflow import Analysis
from metabo_r.workflows.panel.results import Panel

_MOST_ROWS = 200
_EQUATION = ("score(", "predicted(")


@dataclass(frozen=True)
class _Table:
    title: str
    size: str
    headers: list[str]
    numeric: list[bool]
    rows: list[tuple[str, ...]]


@dataclass(frozen=True)
class _Section:
    name: str
    heading: str
    findings: list[str]
    equation: list[str]  # the findings from a panel's equation on, which are folded away
    figures: dict[str, dict[str, Any]]
    tables: list[_Table]
    shown: int | None = None  # figures before the fold; None for no fold


def report_page(result: Result, charts: dict[str, dict[str, Figure]], data: Dataset | None) -> str:
    """``charts`` come from `figures_by_part`. ``data`` is what was analysed, where it is known."""
    parts, about = parts_of(result), [f"metabo_r {result.version}"]
    notes = [note for part in parts.values() for note in part.notes]
    if result.seed is not None:
        about.append(f"seed {result.seed}")
    sections = [
        _section(name, parts[name], own, result)
        for name, own in sorted(charts.items(), key=lambda item: item[0] != "quality")
        if not has_no_answer(parts[name])
    ]
    lead = _answer(result) if isinstance(result, Analysis) else _findings(result)
    if origin := origin_of(result, data):
        size = f"{counted(origin.samples, 'sample')} by {counted(origin.features, 'feature')}"
        about, told = [*origin.files, size, *about], " ".join(result.findings())
        if not isinstance(result, Analysis):
            lead["warnings"] += [text for text in origin.warnings if text not in told]
        aside = [_table("Rows and columns set aside", origin.set_aside)][: len(origin.set_aside)]
        notes = [note for note in notes if note not in origin.notes]
        sections.append(
            _Section("reading", "How the data was read", [*origin.notes], [], {}, aside)
        )
    return _template().render(
        **lead,
        title=section_of(result).title or _title(result),
        about=about,
        published=result.settings.get("protocol") == "published",
        sections=[
            section for section in sections if section.figures or section.tables or section.findings
        ],
        notes=list(dict.fromkeys(notes)),
        methods=methods(result),
        settings=_flat(result.settings | {"seed": result.seed}),
        aligned=("  ", *_EQUATION),
        vega=_vega(),
    )


def _title(result: Result) -> str:
    return f"Metabolites and {result.outcome}" if result.outcome else result.comparison()


def _answer(result: Analysis) -> dict[str, Any]:
    replies = answer(result)
    return {
        "answer": replies,
        "named": {
            question: by_name(result, list(reply.features))
            for question, reply in replies.items()
            if question != WHICH_ONES
        },
        "leaders": _table("", leading_features(result)),
        "signal": has_signal(result),
        "warnings": other_warnings(result),
    }


def _findings(result: Result) -> dict[str, Any]:
    findings, equation = _folded(
        [line for line in result.findings() if line not in result.cautions]
    )
    return {
        "findings": findings,
        "equation": equation,
        "signal": True,
        "warnings": [*result.cautions],
    }


def _folded(findings: list[str]) -> tuple[list[str], list[str]]:
    fold = next((k for k, line in enumerate(findings) if line.startswith(_EQUATION)), len(findings))
    return findings[:fold], findings[fold:]


def _section(name: str, part: Result, charts: dict[str, Figure], whole: Result) -> _Section:
    """In an analysis a section shows its main figure, but only the answer's own panel does."""
    heading, tables, shown = section_of(part).heading, titled_tables(part), None
    findings = [] if part is whole else [s for s in part.findings() if s not in part.cautions]
    if isinstance(whole, Analysis):
        shown = int(not isinstance(part, Panel) or part is whole.leading_panel())
    if name.startswith(f"{TASK}_"):  # its own verdict does not allow for the other pairs
        heading, findings = part.comparison(), []
        tables = {key: tables[key] for key in ("features", "models")}
    return _Section(
        name,
        heading,
        *_folded(findings),
        {key: _layouts(chart) for key, chart in charts.items()},
        [_table(*titled) for titled in tables.values()],
        shown,
    )


def _layouts(figure: Figure) -> dict[str, Any]:
    """For a page and for a phone, with the rows that they share stored once."""
    wide, narrow = specification(figure), specification(figure, phone=True)
    datasets = wide.pop("datasets") | narrow.pop("datasets")
    return {"figure": figure.title, "wide": wide, "narrow": narrow, "datasets": datasets}


def _table(title: str, table: pd.DataFrame) -> _Table:
    shown = table.head(_MOST_ROWS).dropna(axis=1, how="all")
    size = counted(len(table), "row")
    if len(shown) < len(table):
        size = f"the first {len(shown)} of {size}; the export has all"
    columns = [[_cell(name, value) for value in column] for name, column in shown.items()]
    return _Table(
        title,
        size,
        [str(name).replace("_value", "-value").replace("_", " ") for name in shown.columns],
        [column.dtype.kind in "iuf" for _, column in shown.items()],
        list(zip(*columns, strict=True)),
    )


def _cell(column: Any, value: Any) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if not isinstance(value, float):
        return str(value).replace("_", " ") if column == "metric" else str(value)
    if column in ("mz", "neutral_mass", "threshold"):
        return f"{value:.8g}"
    if column == "fold_change":
        return f"{value:.3g}"
    if column == "importance":
        return f"{value:.5f}"
    return f"{value:.2g}" if column in ("p_value", "q_value") else f"{value:.3f}"


def _flat(settings: dict[str, Any]) -> dict[str, str]:
    flat: dict[str, str] = {}
    for name, value in settings.items():
        if isinstance(value, dict):
            flat |= _flat(value)
        elif value is not None:
            flat[name] = ", ".join(map(str, value)) if isinstance(value, tuple) else str(value)
    return flat


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(
            lambda name: files("metabo_r.report").joinpath("assets", name).read_text("utf-8")
        ),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.get_template("report.html")


@cache
def _vega() -> str:
    return vl_convert.javascript_bundle(None)  # type: ignore[arg-type]
