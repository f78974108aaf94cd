"""Axes and figures that several workflows share."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from metabo_r.report.drawing import figure as f
from metabo_r.report.drawing.figure import Axis, Figure, Layer, Look, layer
from metabo_r.report.drawing.labels import short

NO_EVIDENCE = "There is no evidence of a difference, so this ranking may be noise alone."
SCORE = "Balanced accuracy, held out"
SHARE = Axis(limits=(-0.02, 1.02))
CHANCE = {"Chance": Look(f.GREY, dash="dotted")}
SIGNIFICANCE = {"Significant": Look(f.RED), "Not significant": Look(f.GREY, "diamond")}
_MOST_RANKS, _MOST_SAMPLES = 600, 1500


def score_axis(*shown: Any, numeric: bool = False) -> Axis:
    """Up to 1, from below chance and below everything shown. R² has no floor."""
    values: list[Any] = [
        [-0.05 if numeric else 0.45],
        *(np.ravel(own).astype(float) for own in shown),
    ]
    low = np.floor(np.nanmin(np.concatenate(values)) * 10 - 0.1) / 10
    return Axis("R², held out", (low, 1.015)) if numeric else Axis(SCORE, (max(low, 0), 1.015))


def observed_and_predicted(samples: pd.DataFrame, outcome: str | None, how: str) -> Figure | None:
    """For a numeric outcome. ``how`` says what predicted the samples."""
    if not outcome or samples.empty:
        return None
    values = samples[["observed", "prediction"]].to_numpy(dtype=float)
    low, high = np.nanmin(values), np.nanmax(values)
    limits, (name,) = (low - (high - low) / 20, high + (high - low) / 20), short([outcome])
    shown = samples.iloc[:: -(-len(samples) // _MOST_SAMPLES)]
    cut = f" {len(shown):,} of {len(samples):,} are shown." * (len(shown) < len(samples))
    at = {"x": shown["prediction"], "y": shown["observed"]}
    return Figure(
        "Observed against predicted",
        how + cut,
        "Each point is a sample. Perfect predictions would lie on the diagonal; a weak model keeps "
        "its predictions near the mean.",
        [
            layer("segment", f.GUIDE, x=low, y=low, x2=high, y2=high, size=1),
            layer("point", size=6, opacity=0.7, tips=shown, **at),
        ],
        Axis(f"Predicted {name}", limits),
        Axis(f"Observed {name}", limits),
        width=300,
        height=300,
    )


def score_curve(x: Any, table: pd.DataFrame) -> list[Layer]:
    """``score`` as a line, within the band from ``low`` to ``high``."""
    return [
        layer("band", x=x, y=table["low"], y2=table["high"], opacity=0.15),
        layer("line", x=x, y=table["score"]),
        layer("point", x=x, y=table["score"], tips=table),
    ]


def steps(numbers: Any, title: str) -> Axis:
    """Evenly spaced, at 0, 1, 2 and so on, with at most ten of them written."""
    every = -(-len(numbers) // 10) or 1
    ticks = {float(k): f"{number:,}" for k, number in enumerate(numbers) if k % every == 0}
    return Axis(title, (-0.4, len(numbers) - 0.6), ticks)


def ranked(table: pd.DataFrame) -> pd.DataFrame:
    """Ranks a sorted table, and keeps as many rows as a log scale can show apart."""
    kept = np.unique(np.geomspace(1, max(len(table), 1), _MOST_RANKS).round().astype(int))
    table = table.assign(rank=np.arange(1, len(table) + 1))
    return table if len(table) <= _MOST_RANKS else table.iloc[kept - 1]


def bar_figure(
    titles: tuple[str, str, str], names: Any, lengths: Any, x: Axis, texts: Any = None, **more: Any
) -> Figure:
    """A bar for each name, with ``texts`` beside them. ``more`` goes to the bars' `layer`."""
    y = f.rows(names)
    layers = [f.bars(lengths, y.at(names), **more)]
    if texts is not None:
        beside = np.maximum(lengths, 0)
        layers.append(layer("text", x=beside, y=y.at(names), label=texts, align="left"))
    low, high = np.nanmin([0, *lengths]), np.nanmax([0, *lengths]) or 1
    x = replace(x, limits=x.limits or (low, high * (1.03 if texts is None else 1.5)))
    return Figure(*titles, layers, x, y, width=360, height=40)


def set_figure(
    titles: tuple[str, str, str],
    members: list[list[str]],
    sets: pd.DataFrame,
    keys: dict[str, Look],
) -> Figure:
    """A bar per set of features, over dots that mark its members, so long names stay legible.

    ``sets`` has the ``height``, ``text`` and ``key`` of each bar.
    """
    sets = sets.assign(x=range(len(sets)), features=[" + ".join(own) for own in members])
    dots = sets.assign(feature=members).explode("feature")
    names = f.rows(dots["feature"])
    place, rise = names.at(dots["feature"]), 6
    top = 1 + rise * sets["height"] / sets["height"].max()
    x, tips = sets["x"], sets[["features"]].assign(value=sets["text"])
    layers = [
        layer("segment", Look(f.PALE), y=np.unique(place), size=0.6),
        layer("rect", x=x - 0.35, x2=x + 0.35, y=1, y2=top, key=sets["key"], tips=tips),
        layer("text", x=x, y=top + 0.5, label=sets["text"], size=9),
        layer("line", x=dots["x"], y=place, key=dots["key"], group=dots["x"]),
        layer("point", x=dots["x"], y=place, key=dots["key"], size=9, tips=dots[["feature"]]),
    ]
    count = dots["feature"].nunique()
    across = Axis(limits=(-0.6, len(sets) - 0.4), ticks={})
    up = replace(names, limits=(0.4 - count, rise + 2))
    width, height = max(28 * len(sets), 130), 17 * (count + rise + 2)
    return Figure(*titles, layers, across, up, keys, width=width, height=height)


def class_balance(sizes: pd.DataFrame, classes: Sequence[str]) -> Figure | None:
    if not classes:
        return None
    counts = [
        f"{samples:,}" + (f" ({subjects:,} subjects)" if subjects != samples else "")
        for samples, subjects in zip(sizes["samples"], sizes["subjects"], strict=True)
    ]
    figure = bar_figure(
        ("Class balance", "", "The smallest class limits how certain any score can be."),
        sizes["class"],
        sizes["samples"],
        Axis("Samples", format=",.0f"),
        counts,
        key=sizes["class"],
        tips=sizes[["class", "samples", "subjects"]],
    )
    return replace(figure, keys=f.looks(classes), legend=None)


def null_figure(
    titles: tuple[str, str, str],
    histogram: tuple[np.ndarray, np.ndarray],
    limit: float,
    real: float,
    x: Axis,
    shuffled: str,
) -> Figure:
    """The scores of shuffles, with their 95th percentile ``limit`` and the ``real`` score."""
    keys = {
        f"Shuffled {shuffled}": Look("#BDBDBD"),
        "95th percentile of shuffles": Look(f.INK, dash="dashed"),
        f"Real {shuffled}": Look(f.RED),
    }
    (counts, edges), (bars, *lines), marks = histogram, keys, [limit, real]
    bins = pd.DataFrame({"from": edges[:-1], "to": edges[1:], "shuffles": counts})
    layers = [
        layer("rect", x=edges[:-1], x2=edges[1:], y=0, y2=counts, key=bars, tips=bins),
        layer("segment", x=marks, key=lines, size=2, tips=pd.DataFrame({"score": marks})),
    ]
    y = Axis("Shuffles", (0, counts.max() * 1.1), format=",.0f")
    return Figure(*titles, layers, x, y, keys, height=190)
