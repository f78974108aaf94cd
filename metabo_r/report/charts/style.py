"""What all figures share: colours, labels, rows of data, and the finish.

Users' text enters a figure only as a value, never as a field name or in an expression.
"""

import math
import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

Chart = Any  # Altair has a class for each kind of composition
Figures = dict[str, Chart | None]  # None where there is nothing to draw

# Okabe and Ito's colours, which stay distinct under colour blindness.
BLUE, ORANGE, GREEN, PINK, SKY, RED, YELLOW, BLACK = COLOURS = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#000000"),
)
GREY, PALE, INK = "#8C8C8C", "#D9D9D9", "#222222"
SOLID, DASHED, DOTTED = [1, 0], [6, 3], [2, 2]
WIDTH, HEIGHT = 480, 280
NO_EVIDENCE = "There is no evidence of a difference, so this ranking may be noise alone."

_SHAPES = ("circle", "triangle-up", "square", "diamond", "cross", "triangle-down", "triangle-left")
# Vega looks labels up in plain objects, and fails on those that every object already has.
_TAKEN_BY_JAVASCRIPT = re.compile(
    r"__\w+__|constructor|to(Locale)?String|valueOf|hasOwnProperty|isPrototypeOf"
    r"|propertyIsEnumerable"
)
_FONT = "Arial, Helvetica, Liberation Sans, sans-serif"
_CONFIG = {
    "font": _FONT,
    "aria": False,
    "view": {"stroke": None},
    "axis": {
        "grid": False,
        "labelFlush": False,
        "labelFontSize": 11,
        "labelLimit": 520,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
        "titlePadding": 8,
        "domainColor": INK,
        "tickColor": INK,
    },
    # Vega puts a title no farther out than this, and would run it through long labels.
    "axisY": {"maxExtent": 540},
    "legend": {
        "labelFontSize": 11,
        "labelLimit": 320,
        "titleFontSize": 11,
        "titleLimit": 240,
        "symbolLimit": 40,
        "symbolOpacity": 1,
    },
    "title": {
        "anchor": "start",
        "fontSize": 14,
        "subtitleFontSize": 11,
        "subtitleColor": "#555555",
        "subtitlePadding": 5,
        "offset": 12,
    },
    "text": {"fontSize": 11, "color": INK},
}


def plot(table: pd.DataFrame | dict[str, Any]) -> Chart:
    """A chart that carries its rows, rounded to keep files small."""
    rows = pd.DataFrame(table).to_dict("records")
    # Altair would copy a list, row by row, at every step of building the chart.
    return alt.Chart({"values": tuple({k: _plain(v) for k, v in row.items()} for row in rows)})


def _plain(value: Any) -> Any:
    if isinstance(value, float):
        return float(f"{value:.7g}") if math.isfinite(value) else None
    return None if pd.isna(value) else value


def finish(chart: Chart, title: str, subtitle: str, caption: str) -> Chart:
    """What a reader must know goes in ``subtitle``, which stays with a saved figure."""
    lines = textwrap.wrap(printable(subtitle), 104)
    return chart.properties(
        title=alt.Title(title, subtitle=lines or alt.Undefined), description=caption, config=_CONFIG
    )


def message(text: str) -> Chart:
    """Stands in for the only figure of a result that has nothing to draw."""
    return (
        plot({"text": [text]})
        .mark_text(fontSize=13)
        .encode(text="text:N")
        .properties(width=WIDTH, height=60)
    )


def printable(text: str) -> str:
    """On one line, and with no control character, which would break an SVG file."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def short(names: Iterable[str], limit: int = 36) -> list[str]:
    """Labels that fit. Names often differ at the end, so the middle goes; clashes are numbered."""
    names, tail = list(names), limit // 3
    seen: Counter[str] = Counter()
    labels = {}
    for name in dict.fromkeys(names):
        label = printable(name)
        if len(label) > limit:
            label = f"{label[: limit - tail - 1]}…{label[-tail:]}"
        if _TAKEN_BY_JAVASCRIPT.fullmatch(label):
            label += " "
        seen[label] += 1
        labels[name] = label if seen[label] == 1 else f"{label} ({seen[label]})"
    return [labels[name] for name in names]


def pair_labels(cases: pd.Series, controls: pd.Series) -> list[str]:
    """``a against b``, with each class shortened alone so that both can be read."""
    labels = short([*cases, *controls], 24)
    return [f"{labels[k]} against {labels[k + len(cases)]}" for k in range(len(cases))]


def label_rows(labels: Iterable[str], title: str | None = None) -> alt.Y:
    """The field ``label`` down the side, in this order."""
    domain = list(dict.fromkeys(labels))
    axis = alt.Axis(ticks=False, labelPadding=6)
    return alt.Y("label:N", title=title, scale=alt.Scale(domain=domain), axis=axis)


def with_class_labels(table: pd.DataFrame, classes: Sequence[str]) -> pd.DataFrame:
    """Adds the field ``group`` that `class_colour` and `class_shape` read."""
    return table.assign(group=table["class"].map(dict(zip(classes, short(classes), strict=True))))


def cycled(values: Sequence[Any], count: int) -> list[Any]:
    return [values[number % len(values)] for number in range(count)]


def class_colour(classes: Sequence[str], **options: Any) -> alt.Color:
    scale = alt.Scale(domain=short(classes), range=cycled(COLOURS, len(classes)))
    return alt.Color("group:N", title="Class", scale=scale, **options)


def class_shape(classes: Sequence[str]) -> alt.Shape:
    scale = alt.Scale(domain=short(classes), range=cycled(_SHAPES, len(classes)))
    return alt.Shape("group:N", title="Class", scale=scale)


def keyed(colours: dict[str, str], **options: Any) -> alt.Color:
    """Colours for the field ``key``, whose values are the legend."""
    scale = alt.Scale(domain=list(colours), range=list(colours.values()))
    return alt.Color("key:N", title=None, scale=scale, **options)


def line_keys(looks: dict[str, tuple[str, list[int]]], columns: int) -> dict[str, Any]:
    """Encodings that give each ``key`` its colour and dashes, in one legend below."""
    legend = alt.Legend(
        orient="bottom", columns=columns, symbolType="stroke", symbolSize=500, symbolStrokeWidth=3
    )
    dashes = alt.Scale(domain=list(looks), range=[dash for _, dash in looks.values()])
    return {
        "color": keyed({key: colour for key, (colour, _) in looks.items()}, legend=legend),
        "strokeDash": alt.StrokeDash("key:N", title=None, scale=dashes, legend=legend),
    }


def tips(*names: str, **numbers: str) -> list[alt.Tooltip]:
    """Tooltips for text fields, and for numeric fields with their formats."""
    return [
        *(alt.Tooltip(f"{name}:N", title=name.replace("_", " ")) for name in names),
        *(
            alt.Tooltip(f"{name}:Q", title=name.replace("_", " "), format=form)
            for name, form in numbers.items()
        ),
    ]


def level(value: float, text: str, width: int = WIDTH, colour: str = GREY) -> Chart:
    """A horizontal reference line, named beyond its right end."""
    base = plot({"level": [value], "text": [text]}).encode(y="level:Q")
    name = base.mark_text(align="left", dx=5).encode(x=alt.value(width), text="text:N")
    return base.mark_rule(color=colour, strokeDash=DASHED) + name


def rank_axis(count: int, title: str) -> alt.X:
    """The field ``rank`` on a log scale, which gives the leaders room among thousands."""
    ticks = [
        step * 10**power for power in range(7) for step in ((1, 2, 5) if count < 600 else (1,))
    ]
    return alt.X(
        "rank:Q",
        title=title,
        scale=alt.Scale(type="log", domain=[0.85, max(count, 2) * 1.1], nice=False),
        axis=alt.Axis(values=[tick for tick in ticks if tick <= count], format=",d"),
    )


def thinned_ranks(table: pd.DataFrame) -> pd.DataFrame:
    """Ranks a sorted table, and keeps as many rows as `rank_axis` can show apart."""
    kept = np.unique(np.geomspace(1, max(len(table), 1), 600).round().astype(int))
    ranked = table.assign(rank=np.arange(1, len(table) + 1))
    return ranked if len(table) <= 600 else ranked.iloc[kept - 1]


def padded(values: Any, share: float = 0.06) -> list[float]:
    """Axis limits with a margin around the values."""
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    margin = (high - low) * share or 0.5
    return [low - margin, high + margin]


def score_axis(field: str, *shown: Any) -> alt.Y:
    """Balanced accuracy up to 1, from below chance and below everything shown."""
    lowest = np.nanmin(np.concatenate([[0.45], *map(np.ravel, shown)]))
    scale = alt.Scale(domain=[max(math.floor(lowest * 10 - 0.1) / 10, 0), 1], nice=False)
    return alt.Y(f"{field}:Q", title="Balanced accuracy, held out", scale=scale)


def score_curve(table: pd.DataFrame, x: alt.X, tooltip: list[alt.Tooltip], *shown: float) -> Chart:
    """``score`` as a line, within the band from ``low`` to ``high``."""
    base, y = plot(table).encode(x=x), score_axis("score", table[["score", "low"]], shown)
    return alt.layer(
        base.mark_line(color=BLUE).encode(y=y),
        base.mark_area(color=BLUE, opacity=0.15).encode(y="low:Q", y2="high:Q"),
        base.mark_circle(color=BLUE, size=55, opacity=1).encode(y=y, tooltip=tooltip),
    )
