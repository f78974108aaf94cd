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
from metabo_r.report.charts.style import Chart
from metabo_r.report.figures import specification
from metabo_r.report.methods import methods
from metabo_r.report.parts import kind_of, parts_of
from metabo_r.workflows.analysis.answer import answer, has_signal
from metabo_r.workflows.analysis.workflow import Analysis

_MOST_ROWS = 200
_BATCHES = {"batches": "With each batch left out", "covariates": "Beyond the covariates"}
_SCORED = {"metrics": "Performance, with 95% intervals", "by_class": "Performance by class"}
_PANEL = {
    "members": "Members of the panel",
    **_SCORED,
    "stand_ins": "Features that can stand in for a member",
    "panels": "Panels built",
    "curve": "Panels by size",
    "alternatives": "Panels that do as well",
    "features": "All features",
    **_BATCHES,
}
# Per kind of result: its heading, and the tables to show with their titles, the main one first.
_SECTIONS: dict[str, tuple[str, dict[str, str]]] = {
    "analysis": ("Pairs of classes", {"pairs": "Benchmarks of pairs"}),
    "screen": ("Single features", {"features": "Single features"}),
    "benchmark": (
        "One feature or several",
        {
            "features": "Single features",
            "models": "Models (inner score is from training, and optimistic)",
            "consensus": "Features that the models rely on",
            "rules": "Rules of the Set Covering Machine, fitted to all samples",
            "splits": "What each training part chose",
            **_BATCHES,
        },
    ),
    "forest": (
        "The forest and its signals",
        {"features": "Signals", "null_quantiles": "Quantiles on shuffled labels", **_BATCHES},
    ),
    "ions": ("Ion groups", {"groups": "Groups", "ions": "Signals", "rivals": "Other readings"}),
    "panel": ("The panel", _PANEL),
    "minimal_panel": ("The smallest panel", _PANEL),
    "margin_map": ("Map of the classes", {"pairs": "Pairs of classes"}),
    "shared_signals": ("Shared signals", {"features": "Signals", "comparisons": "Comparisons"}),
    "validation": ("Validation", {**_SCORED, "predictions": "Predictions"}),
    "collection": (
        "The benchmark across tasks",
        {
            "fat_data": "Verdicts by shape (fat data has more features than samples)",
            "models": "Models",
            "tasks": "Tasks",
            "failed": "Failed",
            "skipped": "Left out",
        },
    ),
    "design": (
        "Study design",
        {
            "balance": "Classes",
            "confounding": "What else goes with class",
            "batches": "Batches",
            "missingness": "Missing values",
            "duplicates": "Near-duplicate samples",
        },
    ),
}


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


def report_page(result: Result, charts: dict[str, dict[str, Chart]]) -> str:
    """``charts`` come from `figures_by_part`."""
    whole = isinstance(result, Analysis)
    parts, about = parts_of(result), [f"metabo_r {result.version}"]
    notes = [note for part in parts.values() for note in part.notes]
    if result.seed is not None:
        about.append(f"seed {result.seed}")
    lead: dict[str, Any] = {"findings": result.findings(), "signal": True}
    if isinstance(result, Analysis):
        samples, features = result.data.x.shape
        about.insert(0, f"{counted(samples, 'sample')} by {counted(features, 'feature')}")
        notes = [*result.data.notes, *notes]
        lead = {
            "answer": answer(result),
            "signal": has_signal(result),
            "warnings": result.design.warnings,
        }
    sections = [
        _section(name, parts[name], charts.get(name, {}), whole) for name in charts or parts
    ]
    return _template().render(
        **lead,
        title=result.comparison(),
        about=about,
        published=result.settings.get("protocol") == "published",
        sections=[section for section in sections if section.figures or section.tables],
        notes=list(dict.fromkeys(notes)),
        methods=methods(result),
        settings=_flat(result.settings | {"seed": result.seed}),
        vega=_vega(),
    )


def _section(name: str, part: Result, charts: dict[str, Chart], within: bool) -> _Section:
    any_tables = {key: key for key, value in vars(part).items() if isinstance(value, pd.DataFrame)}
    heading, titles = _SECTIONS.get(kind_of(part), ("Tables", any_tables))
    findings = part.findings() if within else []
    if name.startswith("task"):  # its own verdict does not allow for the other pairs
        heading, findings = part.comparison(), []
        titles = {key: titles[key] for key in ("features", "models")}
    elif isinstance(part, Analysis):
        findings = []
    if part.positive is not None:
        titles = {key: title for key, title in titles.items() if key != "by_class"}
    tables = [(title, getattr(part, key, ())) for key, title in titles.items()]
    fold = next((k for k, line in enumerate(findings) if line.startswith("score(")), len(findings))
    return _Section(
        name,
        heading,
        findings[:fold],
        findings[fold:],
        {f"{name}_{key}": specification(chart) for key, chart in charts.items()},
        [
            _table(title, table)
            for title, table in tables
            if isinstance(table, pd.DataFrame) and len(table)
        ],
    )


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
