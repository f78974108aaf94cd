"""The map of the classes, and the signals that they share."""

from typing import Any

import numpy as np
import pandas as pd

from metabo_r.report.drawing import figure as f
from metabo_r.report.drawing.figure import Axis, Figure, Look, Shade, layer
from metabo_r.report.drawing.labels import pair_labels
from metabo_r.report.drawing.samples import cluster
from metabo_r.report.section import Section
from metabo_r.workflows.forest.margin_map import MarginMap
from metabo_r.workflows.forest.shared import SharedSignals

_LINKS = {
    "Under 0.1": Look(f.BLACK),
    "0.1 to 0.2": Look(f.ORANGE, dash="dotted"),
    "0.2 to 0.3": Look(f.BLUE, dash="dashed"),
}
_MOST_SIGNALS, _MOST_COMPARISONS, _MOST_CLASSES, _MOST_LINKS = 30, 30, 40, 1000


def _sammon(result: MarginMap) -> Figure:
    points = result.coordinates
    # One scale for both axes, or distances would mislead.
    spans = np.ptp(points[["x", "y"]].to_numpy(), axis=0)
    per_unit = min(np.array([400, 340]) / np.maximum(spans, 0.1))
    size = 560, int(max(spans[1] * per_unit + 90, 200, 16 * min(len(points), 40)))
    x, y = (
        Axis(f"Sammon axis {number}", middle + np.array([-0.5, 0.5]) * pixels / per_unit)
        for number, middle, pixels in zip(
            (1, 2), points[["x", "y"]].min().to_numpy() + spans / 2, size, strict=True
        )
    )
    links = result.pairs[result.pairs["margin"] < 0.3].nsmallest(_MOST_LINKS, "margin")
    start, end = (points.set_index("class").loc[links[side]] for side in "ab")
    ends = {"x": start["x"], "y": start["y"], "x2": end["x"], "y2": end["y"]}
    key = np.array(list(_LINKS))[np.digitize(links["margin"], [0.1, 0.2])]
    at = {"x": points["x"], "y": points["y"]}
    return Figure(
        "Map of the classes",
        f"Distance stands for the forest's margin between two classes (stress {result.stress:.3f})."
        + ("" if result.pairs["significant"].any() else " No pair is shown to differ."),
        "Classes that a forest tells apart easily lie far apart. Lines join classes with a margin "
        "below 0.3; under 0.1 there is no usable difference.",
        [
            layer("segment", key=key, tips=links[["a", "b", "margin"]], **ends),
            layer("point", Look(f.INK), size=10, tips=points[["class"]], **at),
            layer("name", label=points["class"], **at),
        ],
        x,
        y,
        _LINKS,
        "Margin",
        width=size[0],
        height=size[1],
        equal=True,
    )


def _margins(result: MarginMap) -> Figure | None:
    count, pairs = len(result.classes), result.pairs
    if not 2 < count <= _MOST_CLASSES:
        return None
    x, y = f.columns(result.classes[:-1]), f.rows(result.classes[1:])
    at: dict[str, Any] = {"x": x.at(pairs["a"]), "y": y.at(pairs["b"])}
    values = [f"{margin:.2f}" if count <= 8 else "" for margin in pairs["margin"]]
    side = (count - 1) * (44 if count <= 8 else 17)
    return Figure(
        "Margins between pairs of classes",
        "Out of bag. A star marks a pair that differs at a false discovery rate of 5%.",
        "The numbers behind the map: 0 is no difference, and 1 a unanimous, correct vote.",
        [
            f.tiles(shade=pairs["margin"], tips=pairs[["a", "b", "margin", "q_value"]], **at),
            layer("text", label=np.char.add(values, np.where(pairs["significant"], "*", "")), **at),
        ],
        x,
        y,
        shade=Shade("Margin", (0, 1), ("#F7FBFF", f.SKY)),
        width=side,
        height=side,
    )


def _ranks(result: SharedSignals) -> Figure:
    title, shown = "Signals that comparisons share", result.features["feature"].head(_MOST_SIGNALS)
    if shown.empty:
        return f.message(title, "No comparison has a significant signal.")
    signals = result.signals[result.signals["feature"].isin(shown)]
    widest = signals["comparison"].value_counts().index[:_MOST_COMPARISONS]
    signals, pairs = signals[signals["comparison"].isin(widest)], result.comparisons
    labels = pd.Series(pair_labels(pairs["b"], pairs["a"]), pairs["comparison"])
    labels = labels[signals["comparison"]]
    x, y = f.columns(labels), f.rows(shown)
    at: dict[str, Any] = {"x": x.at(labels), "y": y.at(signals["feature"])}
    return Figure(
        title,
        "Numbers are a signal's rank in a comparison; the most widely shared come first.",
        "A signal found in many comparisons marks a general response, and one found in few is "
        "specific. Only comparisons with a significant margin give signals.",
        [
            f.tiles(shade=signals["rank"], tips=signals, **at),
            layer("text", label=signals["rank"].astype(str), size=9, **at),
        ],
        x,
        y,
        shade=Shade("", (0, float(signals["rank"].max())), (f.SKY, "#EAF4FB")),
        width=26 * len(widest),
        height=17,
    )


def _correlations(result: SharedSignals) -> Figure | None:
    shown = result.features["feature"].head(_MOST_SIGNALS).to_numpy()
    if len(shown) < 2:
        return None
    upper = result.correlations.pivot(index="feature_1", columns="feature_2", values="correlation")
    upper = upper.reindex(index=shown, columns=shown)
    square = np.where(np.eye(len(shown)), 1, upper.fillna(upper.T))
    order = shown[cluster(np.nan_to_num(square))[0]]
    first, second = shown[np.indices(square.shape).reshape(2, -1)]
    cells = pd.DataFrame(
        {"feature": first, "other": second, "correlation": square.ravel().round(2)}
    )
    x, y = f.columns(order), f.rows(order)
    return Figure(
        "Correlations among the shared signals",
        "Rank correlations, net of class, batch and overall intensity.",
        "A block of strongly correlated signals may be one metabolite or one pathway.",
        [f.tiles(x.at(second), y.at(first), shade=cells["correlation"], tips=cells)],
        x,
        y,
        shade=Shade("Correlation", (-1, 1), f.DIVERGING),
        width=17 * len(shown),
        height=17,
    )


SECTIONS = (
    Section(
        result=MarginMap,
        name="margin_map",
        heading="Map of the classes",
        function="margin_map",
        tables={"pairs": "Pairs of classes"},
        paper=("pairs",),
        figures={"sammon": _sammon, "margins": _margins},
    ),
    Section(
        result=SharedSignals,
        name="shared_signals",
        heading="Shared signals",
        function="shared_signals",
        tables={"features": "Signals", "comparisons": "Comparisons"},
        paper=("features",),
        figures={"ranks": _ranks, "correlations": _correlations},
    ),
)
