"""Places the names of points, and orders rows by similarity; Vega-Lite does neither."""

from collections.abc import Sequence

import altair as alt
import numpy as np
import pandas as pd
from scipy.cluster import hierarchy

from metabo_r.report.charts.style import GREY, Chart, plot

_LETTER_WIDTH, _LINE_HEIGHT, _POINT = 6.2, 15, 11  # pixels
_GAPS = (8, 20, 34, 50, 70, 95, 125)
_DIRECTIONS = np.radians([0, 180, 90, 270, 45, 135, 315, 225, 20, 160, 340, 200])


def point_names(
    points: pd.DataFrame, limits: Sequence[Sequence[float]], size: tuple[int, int]
) -> Chart:
    """Each ``label`` beside its ``x`` and ``y``, clear of the others and inside the axes."""
    origin, scale = np.array(limits)[:, 0], np.array(size) / np.ptp(limits, axis=1)
    places = (points[["x", "y"]].to_numpy() - origin) * scale
    centres, halves = list(places), [np.full(2, _POINT / 2)] * len(places)
    directions = np.tile(np.c_[np.cos(_DIRECTIONS), np.sin(_DIRECTIONS)], (len(_GAPS), 1))
    gaps, ends = np.repeat(_GAPS, len(_DIRECTIONS))[:, None], []
    for place, label in zip(places, points["label"], strict=True):
        half = np.array([len(label) * _LETTER_WIDTH, _LINE_HEIGHT]) / 2
        tips = place + directions * gaps
        options = tips + np.sign(directions.round(3)) * half
        overlap = np.maximum(half + np.array(halves) - np.abs(options[:, None] - centres), 0)
        outside = np.maximum(half - options, 0) + np.maximum(options + half - size, 0)
        cost = overlap.prod(axis=2).sum(axis=1) + 50 * outside.sum(axis=1) + gaps[:, 0] / 100
        best = int(np.argmin(cost))
        centres.append(options[best])
        halves.append(half)
        ends.append(tips[best] if gaps[best, 0] > _GAPS[0] else place)
    (text_x, text_y), (end_x, end_y) = (
        (np.array(pixels) / scale + origin).T for pixels in (centres[len(places) :], ends)
    )
    table = points[["x", "y", "label"]].assign(tx=text_x, ty=text_y, ex=end_x, ey=end_y)
    base = plot(table)
    names = base.encode(x="tx:Q", y="ty:Q", text="label:N")
    return alt.layer(
        base.mark_rule(color=GREY, strokeWidth=0.7).encode(x="x:Q", y="y:Q", x2="ex:Q", y2="ey:Q"),
        names.mark_text(stroke="white", strokeWidth=3, strokeJoin="round", opacity=0.85),
        names.mark_text(),
    )


def cluster(values: np.ndarray) -> tuple[list[int], pd.DataFrame]:
    """The order of the rows in Ward's tree, and its branches, with leaf k at k + 0.5."""
    order, branches = list(range(len(values))), []
    if len(values) > 1:
        tree = hierarchy.dendrogram(hierarchy.linkage(values, "ward"), no_plot=True)
        order = tree["leaves"]
        branches = [
            (across[k] / 10, across[k + 1] / 10, up[k], up[k + 1])
            for across, up in zip(tree["icoord"], tree["dcoord"], strict=True)
            for k in range(3)
        ]
    return order, pd.DataFrame(branches, columns=["x", "x2", "y", "y2"])
