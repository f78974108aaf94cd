"""`figures` and `save_figure`: one definition of each figure for reports, notebooks and files."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import vl_convert

from metabo_r.core.errors import InputError, check_choice
from metabo_r.core.files import PathLike, output_path, write_whole
from metabo_r.core.results import Result
from metabo_r.report.charts import benchmark, classes, collection, forest, panel
from metabo_r.report.charts.style import Chart, Figures
from metabo_r.report.parts import kind_of, parts_of
from metabo_r.workflows.analysis.workflow import Analysis

_DRAWERS: dict[str, Callable[[Any], Figures]] = {
    "design": classes.design_figures,
    "screen": benchmark.screen_figures,
    "benchmark": benchmark.benchmark_figures,
    "forest": forest.forest_figures,
    "ions": forest.ion_figures,
    "panel": panel.panel_figures,
    "minimal_panel": panel.minimal_figures,
    "margin_map": classes.map_figures,
    "shared_signals": classes.shared_figures,
    "validation": panel.validation_figures,
    "collection": collection.collection_figures,
}
_PRINT_DPI = 300


def figures(result: Result) -> dict[str, Chart]:
    """Every figure of a result, as Altair charts by name, the main one first.

    A name starts with the part that it shows, as in ``"panel_roc"``. A figure with nothing to
    show, such as the PCA where no panel was chosen, is left out. Each chart's ``description`` is
    its caption.
    """
    return {
        f"{part}_{name}": chart
        for part, charts in figures_by_part(result).items()
        for name, chart in charts.items()
    }


def save_figure(result: Result, path: PathLike, *, name: str | None = None) -> Path:
    """Save one figure of a result, and return the path.

    Parameters
    ----------
    path
        Its ending gives the format: ``.svg``, ``.pdf`` or ``.png`` (300 dots an inch).
    name
        One of the names in `figures`; by default the first.
    """
    target, charts = output_path(path, (".svg", ".pdf", ".png")), figures(result)
    if not charts:
        raise InputError(f"A {type(result).__name__} has no figures.")
    name = next(iter(charts)) if name is None else name
    check_choice("name", name, charts)
    return write_whole(target, render(charts[name], target.suffix.lower()))


def figures_by_part(result: Result) -> dict[str, dict[str, Chart]]:
    if isinstance(result, Analysis):
        drawn = _analysis_figures(result)
    else:
        kind = kind_of(result)
        drawn = {kind: _DRAWERS[kind](result)} if kind in _DRAWERS else {}
    return {
        part: {name: chart for name, chart in charts.items() if chart is not None}
        for part, charts in drawn.items()
    }


def _analysis_figures(analysis: Analysis) -> dict[str, Figures]:
    """Those of its parts, less the ones that would nearly repeat another."""
    drawn: dict[str, Figures] = {}
    for name, part in parts_of(analysis).items():
        if name == "analysis":
            drawn[name] = {"pairs": benchmark.pair_scores(analysis.pairs)}
        elif name.startswith("task"):
            drawn[name] = {"scores": benchmark.scores(part)}
        elif name == "forest":
            drawn[name] = forest.forest_figures(part, analysis.ions)
        elif name == "minimal_panel" and analysis.panel:
            drawn[name] = {"sizes": panel.sizes(part), "roc": panel.panel_roc(part)}
        else:
            drawn[name] = _DRAWERS[name](part) | ({} if name == "design" else {"balance": None})
    drawn["design"] = drawn.pop("design")
    return drawn


def specification(chart: Chart) -> dict[str, Any]:
    return chart.to_dict(validate=False)  # the tests validate, which takes longer than drawing


def render(chart: Chart, suffix: str) -> bytes:
    spec = specification(chart)
    if suffix == ".pdf":
        return vl_convert.vegalite_to_pdf(spec)
    if suffix == ".png":
        return vl_convert.vegalite_to_png(spec, ppi=_PRINT_DPI)
    return vl_convert.vegalite_to_svg(spec).encode()
