"""Figures of the samples in the space of a panel's members, from a result's ``values``."""

from collections.abc import Callable
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.cluster import hierarchy

from metabo_r.report.drawing import figure as f
from metabo_r.report.drawing.figure import Axis, Figure, Layer, Look, Shade, layer
from metabo_r.report.drawing.labels import short

_MOST_POINTS, _MOST_COLUMNS, _MOST_SCATTERED = 600, 300, 4


def cluster(values: np.ndarray) -> tuple[list[int], pd.DataFrame]:
    """The order of the rows in Ward's tree, and its branches, with leaf k at k."""
    order, branches = list(range(len(values))), []
    if len(values) > 1:
        tree = hierarchy.dendrogram(hierarchy.linkage(values, "ward"), no_plot=True)
        order = tree["leaves"]
        branches = [
            (across[k] / 10 - 0.5, across[k + 1] / 10 - 0.5, up[k], up[k + 1])
            for across, up in zip(tree["icoord"], tree["dcoord"], strict=True)
            for k in range(3)
        ]
    return order, pd.DataFrame(branches, columns=["x", "x2", "y", "y2"])


def _of_members(least: int, most: int) -> Callable[[Any], Callable[[Any], Figure | None]]:
    """Gives a figure the standardised values of ``most`` samples. It needs ``least`` members."""

    def decorate(draw: Callable[[Any, pd.DataFrame], Figure]) -> Callable[[Any], Figure | None]:
        def figure(result: Any) -> Figure | None:
            if len(result.panel) < least:
                return None
            wide = result.values.pivot(index=["sample", "class"], columns="feature", values="value")
            wide = wide[list(result.panel)]
            shown = _thinned((wide - wide.mean()) / wide.std().replace(0, 1), most)
            drawn = draw(result, shown)
            subtitle = f"{drawn.subtitle} {_caution(result, len(shown), len(wide))}"
            return replace(drawn, subtitle=subtitle, keys=f.looks(result.classes), legend="Class")

        return figure

    return decorate


def _thinned(values: pd.DataFrame, most: int) -> pd.DataFrame:
    """Evenly spaced samples of each class, so that a small class stays whole."""
    if len(values) <= most:
        return values
    classes = values.groupby(level="class")
    each = max(most // len(classes), 2)
    return pd.concat(
        own.iloc[np.unique(np.linspace(0, len(own) - 1, each).astype(int))] for _, own in classes
    )


def _caution(result: Any, shown: int, of: int) -> str:
    cut = f" {shown:,} of {of:,} samples are shown." if shown < of else ""
    if result.settings.get("prespecified"):
        return f"The panel was fixed before these samples were seen.{cut}"
    groups = "groups" if result.outcome else "classes"
    return (
        f"The features were chosen on these same samples, so the {groups} look further apart than "
        f"they will on new ones.{cut}"
    )


def _points(values: pd.DataFrame, x: Any, y: Any, size: float = 6) -> Layer:
    samples = values.index.to_frame()
    at = {"x": np.round(x, 3), "y": np.round(y, 3)}
    return layer("point", key=samples["class"], size=size, opacity=0.8, tips=samples, **at)


@_of_members(1, _MOST_POINTS // 2)
def member_values(result: Any, values: pd.DataFrame) -> Figure:
    count = len(result.classes)
    codes = pd.Index(result.classes).get_indexer(values.index.get_level_values("class"))
    lanes = 0.4 - 0.8 * (codes + 0.5) / count
    scattered = lanes + (np.arange(len(values)) * 0.618 % 1 - 0.5) * 0.5 / count
    layers = [layer("segment", Look(f.PALE), y=0.5 - np.arange(1, values.shape[1]), size=0.7)]
    for row, (_, own) in enumerate(values.items()):
        medians = own.groupby(lanes - row).median()
        lane, half = medians.index.to_numpy(), 0.4 / count
        layers.append(_points(values, own, scattered - row, 5))
        layers.append(layer("segment", Look(f.INK), x=medians, y=lane - half, y2=lane + half))
    return Figure(
        f"The panel's features, by {result.outcome or 'class'}",
        "",
        "Each point is a sample, and each stroke a group's median.",
        layers,
        Axis("Standardised value"),
        f.rows(values.columns),
        width=420,
        height=max(44, 11 * count) * max(values.shape[1], 2),
    )


@_of_members(2, _MOST_POINTS)
def scatter(result: Any, values: pd.DataFrame) -> Figure:
    strength = result.members.set_index("feature")["effect_size"].abs()
    names = list(strength.sort_values(ascending=False).index[:_MOST_SCATTERED])
    x, y = (Axis(name) for name in short(names[:2]))
    layers, side = [_points(values, values[names[0]], values[names[1]])], 300
    if len(names) > 2:
        x, y, side = f.columns(names[:-1]), f.rows(names[1:]), 160 * (len(names) - 1)
        own = values[names]
        within = 0.86 * ((own - own.min()) / (own.max() - own.min()).replace(0, 1) - 0.5)
        layers = []
        for across, up in combinations(names, 2):
            (left,), (top,) = x.at([across]), y.at([up])
            frame = {"x": left - 0.48, "x2": left + 0.48, "y": top - 0.48, "y2": top + 0.48}
            layers.append(layer("rect", Look("#F4F4F4"), **frame))
            layers.append(_points(values, left + within[across], top + within[up], 5))
    strongest = f" of the {len(names)} strongest members" if len(names) < len(result.panel) else ""
    return Figure(
        "The panel's features, two at a time",
        f"Standardised values{strongest}.",
        "Each point is a sample. Two features can separate classes that neither does alone.",
        layers,
        x,
        y,
        width=side,
        height=min(side, 400),
    )


@_of_members(2, _MOST_POINTS)
def pca(result: Any, values: pd.DataFrame) -> Figure:
    left, lengths, _ = np.linalg.svd((values - values.mean()).to_numpy(), full_matrices=False)
    shares = lengths**2 / (np.sum(lengths**2) or 1)
    x, y = (Axis(f"PC{k + 1} ({shares[k]:.0%} of the variance)") for k in range(2))
    return Figure(
        "PCA of the panel's features",
        "",
        "Each point is a sample. This pictures the panel; it is no evidence that it works.",
        [_points(values, left[:, 0] * lengths[0], left[:, 1] * lengths[1], 7)],
        x,
        y,
        width=400,
        height=300,
    )


@_of_members(1, _MOST_COLUMNS)
def heatmap(result: Any, values: pd.DataFrame) -> Figure:
    order, branches = cluster(values.to_numpy())
    values = values.iloc[order, cluster(values.to_numpy().T)[0]]
    samples, count = values.index.to_frame(index=False), values.shape[1]
    x, y = np.arange(len(values)), f.rows(values.columns)
    cells = pd.concat(
        samples.assign(feature=name, z_score=own.to_numpy().round(2))
        for name, own in values.items()
    )
    branches[["y", "y2"]] = 1.4 + 3 * branches[["y", "y2"]] / (branches["y"].max() or 1)
    return Figure(
        "Clustered heat map",
        "",
        "Each column is a sample. Samples and features are ordered by Ward's clustering, which "
        "does not see the classes in the strip above.",
        [
            layer("segment", Look(f.INK), size=0.8, **branches),
            layer("rect", x=x - 0.5, x2=x + 0.5, y=0.7, y2=1.3, key=samples["class"], tips=samples),
            f.tiles(np.tile(x, count), y.at(cells["feature"]), shade=cells["z_score"], tips=cells),
        ],
        Axis(limits=(-0.5, len(values) - 0.5), ticks={}),
        replace(y, limits=(0.5 - count, 4.5)),
        shade=Shade("z-score", (-3, 3), f.DIVERGING),
        height=22 * (count + 4),
    )
