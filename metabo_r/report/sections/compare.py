"""The table of features: its volcano, its estimates, and the measurements behind them."""

import numpy as np
import pandas as pd

from metabo_r.core.errors import in_words
from metabo_r.core.results import FALSE_DISCOVERY_RATE
from metabo_r.report.drawing import figure as f
from metabo_r.report.drawing.crowding import uncrowded
from metabo_r.report.drawing.figure import Axis, Figure, Layer, Look, layer
from metabo_r.report.drawing.labels import short
from metabo_r.report.drawing.patterns import NO_EVIDENCE, SIGNIFICANCE
from metabo_r.report.section import Section
from metabo_r.workflows.compare.result import ComparisonResult

_NAMED, _ESTIMATES, _PANELS, _ACROSS = 8, 20, 6, 3
_MOST_POINTS = 400  # in one panel
_LEFT, _RIGHT, _BOTTOM, _TOP = 0.25, 0.97, 0.14, 0.84  # of a panel, within its unit square


def _estimated(result: ComparisonResult) -> tuple[pd.DataFrame, Axis]:
    """The features with an estimate and a test, and the axis that estimates go on."""
    table = result.features.dropna(subset=["estimate", "p_value"])
    key = np.where(table["q_value"] <= FALSE_DISCOVERY_RATE, *SIGNIFICANCE)
    unit = {"log2": "log2 fold change", "measured": "Difference, as measured"}.get(
        result.scale, f"Difference in {result.scale} values"
    )
    if result.along:
        unit += " per unit"
    about = "strongest comparison" if "contrast" in table else short([result.contrast], 50)[0]
    return table.assign(key=key), Axis(f"{unit}: {about}")


def _adjusted(result: ComparisonResult) -> str:
    adjusted = (
        f"Adjusted for {in_words(short(result.adjusted_for))}. " if result.adjusted_for else ""
    )
    return adjusted + NO_EVIDENCE * result.significant.empty


def _volcano(result: ComparisonResult) -> Figure:
    table, x = _estimated(result)
    if table.empty:
        return f.message("Volcano plot", "No feature has an estimate and a test.")
    table = table.assign(x=table["estimate"], y=-np.log10(table["p_value"].clip(lower=1e-300)))
    points = uncrowded(table)[::-1]
    named = table[table["q_value"] <= FALSE_DISCOVERY_RATE].head(_NAMED)
    tips = points.filter(["feature", "contrast", "estimate", "fold_change", "p_value", "q_value"])
    return Figure(
        "Volcano plot",
        f"{len(table):,} features, at a false discovery rate of 5%. "
        + "Overlapping points are drawn once. " * (len(points) < len(table))
        + _adjusted(result),
        "Features far from zero change most, and those high up have the strongest evidence.",
        [
            layer("segment", Look(f.PALE), x=0),
            layer("point", x=points["x"], y=points["y"], key=points["key"], size=6, tips=tips),
            layer("name", x=named["x"], y=named["y"], label=named["feature"]),
        ],
        x,
        Axis("-log10 p", (0, max(table["y"].max() * 1.1, 2))),
        SIGNIFICANCE,
        height=320,
    )


def _estimates(result: ComparisonResult) -> Figure | None:
    table, x = _estimated(result)
    top = table.dropna(subset="low").head(_ESTIMATES)
    if top.empty:
        return None
    y = f.rows(top["feature"])
    at = {"y": y.at(top["feature"]), "key": top["key"]}
    tips = top.filter(["feature", "contrast", "estimate", "low", "high", "q_value"])
    if "contrast" in top:
        # One comparison for all rows, or their signs could not be read against each other.
        name = top["contrast"].mode()[0]
        top = top[["feature"]].merge(result.contrasts[result.contrasts["contrast"] == name])
        at["key"] = np.where(top["q_value"] <= FALSE_DISCOVERY_RATE, *SIGNIFICANCE)
        x = Axis(x.title.replace("strongest comparison", short([name], 70)[0]))
        tips = top[tips.columns]
    return Figure(
        "Estimates of the leading features",
        f"With 95% intervals, strongest evidence first. {_adjusted(result)}",
        "These features were picked for their evidence, so their estimates tend to be too large. "
        "One whose interval spans zero can still be significant by where it was detected.",
        [
            layer("segment", f.GUIDE, x=0),
            layer("segment", x=top["low"], x2=top["high"], **at),
            layer("point", x=top["estimate"], tips=tips, **at),
        ],
        x,
        y,
        SIGNIFICANCE,
        width=360,
        height=60,
    )


def _values(result: ComparisonResult) -> Figure | None:
    panels = list(result.values.groupby("feature", sort=False))[:_PANELS]
    if not panels or not (result.groups or result.along):
        return None
    across, down = min(len(panels), _ACROSS), -(-len(panels) // _ACROSS)
    logged = result.scale == "log2"
    titles = short([name for name, _ in panels], 26)
    layers = [
        own
        for place, (_, values) in enumerate(panels)
        for own in _panel(result, values, titles[place], place % across, -(place // across), logged)
    ]
    shown = "Boxes hold the middle half of each group, and strokes are medians."
    if result.along:
        shown = f"Across: {short([result.along])[0]}."
    elif _paired(result.values):
        shown = "Lines join the samples of a subject, and strokes are medians."
    thinned = max(len(values) for _, values in panels) > _MOST_POINTS
    return Figure(
        "The leading features, as measured",
        f"Unadjusted{', on log axes' * logged}. {shown} "
        + f"Up to {_MOST_POINTS} samples are drawn. " * thinned
        + NO_EVIDENCE * result.significant.empty,
        "Each point is a sample. The features were picked on these samples, so they look clearer "
        "than they will on new ones.",
        layers,
        Axis(limits=(0, across), ticks={}),
        Axis(limits=(1 - down, 1), ticks={}),
        f.looks(result.groups),
        width=190 * across,
        height=190 * down,
    )


def _paired(values: pd.DataFrame) -> bool:
    return bool((values.groupby("subject")["group"].nunique() > 1).mean() > 0.5)


def _spanning(values: np.ndarray, low: float, high: float) -> np.ndarray:
    share = (
        (values - values.min()) / np.ptp(values) if np.ptp(values) else np.full(len(values), 0.5)
    )
    return low + 0.03 + share * (high - low - 0.06)


def _number(value: float) -> str:
    return f"{float(f'{value:.3g}'):,g}" if 1e-3 <= abs(value) < 1e6 else f"{value:.2g}"


def _panel(
    result: ComparisonResult, values: pd.DataFrame, title: str, x: int, y: int, logged: bool
) -> list[Layer]:
    """One feature on axes of its own, which are drawn here, as a figure has only one pair."""
    left, right, bottom, top = x + _LEFT, x + _RIGHT, y + _BOTTOM, y + _TOP
    heights = values["value"].to_numpy()
    if logged and heights.max() > 0:
        heights = np.log(np.maximum(heights, heights[heights > 0].min() / 2))
    values = values.assign(y=_spanning(heights, bottom, top))
    middle = (values["y"] - (bottom + top) / 2).abs().idxmin()
    ticks = values.loc[[values["y"].idxmin(), values["y"].idxmax(), middle]]
    ticks = ticks[: 3 if abs(values["y"][middle] - (bottom + top) / 2) < 0.2 else 2]
    ink, above = Look(f.INK), []
    layers = [
        layer("text", x=(left + right) / 2 - 0.05, y=top + 0.07, label=title),
        layer("segment", ink, x=left, x2=[left, right], y=bottom, y2=[top, bottom], size=0.8),
        layer("segment", ink, x=left - 0.02, x2=left, y=ticks["y"], size=0.8),
        layer("text", x=left - 0.13, y=ticks["y"], label=ticks["value"].map(_number), size=9),
    ]
    if result.along:
        values = values.assign(x=_spanning(values["along"].to_numpy(), left, right))
        outer = values.loc[[values["x"].idxmin(), values["x"].idxmax()]]
        labels = outer["along"].map(_number)
        layers.append(layer("text", x=outer["x"], y=bottom - 0.05, label=labels, size=9))
    else:
        lane = (right - left) / len(result.groups)
        values["x"] = left + lane * (pd.Index(result.groups).get_indexer(values["group"]) + 0.5)
        layers += _summaries(values, lane * 0.4)
        medians = values.groupby("x")["y"].median()
        ends = {"x": medians.index - lane * 0.4, "x2": medians.index + lane * 0.4}
        above.append(layer("segment", ink, y=medians, size=2, **ends))
        if not _paired(values):
            values["x"] += lane * 0.55 * (np.arange(len(values)) * 0.618 % 1 - 0.5)
    points = values.iloc[:: -(-len(values) // _MOST_POINTS)]
    at = {"x": points["x"], "y": points["y"]} | ({"key": points["group"]} if result.groups else {})
    tips = points.filter(["sample", "group", "value"])
    return [*layers, layer("point", size=4, opacity=0.7, tips=tips, **at), *above]


def _summaries(values: pd.DataFrame, half: float) -> list[Layer]:
    if _paired(values):
        cells = values.groupby(["subject", "x"], as_index=False)["y"].mean()
        cells = cells[cells["subject"].isin(cells["subject"].unique()[: _MOST_POINTS // 4])]
        at = {"x": cells["x"], "y": cells["y"], "group": cells["subject"]}
        return [layer("line", Look(f.GREY), size=0.6, opacity=0.5, **at)]
    low, high = (values.groupby("x")["y"].quantile(share) for share in (0.25, 0.75))
    return [layer("rect", Look(f.PALE), x=low.index - half, x2=low.index + half, y=low, y2=high)]


SECTIONS = (
    Section(
        result=ComparisonResult,
        name="comparison",
        heading="Feature by feature",
        function="compare_features",
        tables={"features": "Features", "contrasts": "Every comparison"},
        paper=("features", "contrasts"),
        figures={"volcano": _volcano, "estimates": _estimates, "values": _values},
    ),
)
