"""`figures` and `save_figure`."""

from pathlib import Path
from typing import Any

import vl_convert

from metabo_r.core.errors import InputError, check_choice
from metabo_r.core.files import PathLike, output_path, write_whole
from metabo_r.core.results import Result
from metabo_r.report.drawing.figure import Figure
from metabo_r.report.drawing.vega import specification
from metabo_r.report.parts import figures_of

_PRINT_DPI = 300


def figures(result: Result) -> dict[str, Any]:
    """Every figure of a result by name, the main one first.

    They are Altair charts in Python, whose ``description`` is the caption, and ggplots in R. A name
    starts with the part that it shows, as in ``"panel_roc"``. A figure with nothing to show, such
    as the PCA where no panel was chosen, is left out.

    Returns
    -------
    dict
        The figures, by name.
    """
    import altair  # slow to import, and nothing else needs it

    charts = {}
    with altair.utils.schemapi.debug_mode(False):  # the tests validate, which is slow
        for name, figure in figures_of(result).items():
            spec = specification(figure)
            layers = [
                altair.Chart(own["data"], altair.FacetedEncoding(**own["encoding"]), own["mark"])
                for own in spec.pop("layer")
            ]
            charts[name] = altair.LayerChart(layer=layers, **spec)
    return charts


def save_figure(result: Result, path: PathLike, *, name: str | None = None) -> Path:
    """Save one figure of a result, and return the path.

    Parameters
    ----------
    path
        Its ending gives the format: ``.svg``, ``.pdf`` or ``.png`` (300 dots an inch).
    name
        One of the names in `figures`; by default the first.
    """
    target, drawn = output_path(path, (".svg", ".pdf", ".png")), figures_of(result)
    if not drawn:
        raise InputError(f"A {type(result).__name__} has no figures.")
    name = next(iter(drawn)) if name is None else name
    check_choice("name", name, drawn)
    return write_whole(target, render(drawn[name], target.suffix.lower()))


def render(figure: Figure, suffix: str) -> bytes:
    spec = specification(figure)
    if suffix == ".pdf":
        return vl_convert.vegalite_to_pdf(spec)
    if suffix == ".png":
        return vl_convert.vegalite_to_png(spec, ppi=_PRINT_DPI)
    return vl_convert.vegalite_to_svg(spec).encode()
