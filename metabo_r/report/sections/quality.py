"""The quality of the measurement."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from metabo_r.report.drawing import figure as f
from metabo_r.report.drawing.figure import Axis, Figure, Layer, Look, Shade, layer
from metabo_r.report.section import Section
from metabo_r.stats.quality.assessment import RSD_LIMIT, Quality

_QC, _QC_LOOK = "QC injections", Look(f.BLACK, "cross")
_MOST_POINTS, _MOST_KEYS, _MOST_NAMED = 2000, 15, 6
_EARLY_TO_LATE = (f.YELLOW, f.GREEN, f.BLUE)


def _thinned(table: pd.DataFrame, kept: pd.Series) -> tuple[pd.DataFrame, str]:
    """Every so many rows besides those ``kept``, and what a reader must know of that."""
    step = -(-len(table) // _MOST_POINTS)
    shown = table[kept | (np.arange(len(table)) % step == 0)]
    return shown, f" {len(shown):,} of {len(table):,} injections are shown." if step > 1 else ""


def _points(table: pd.DataFrame, x: str, y: str, size: float = 6, **more: Any) -> Layer:
    tips = table[["sample", "batch", "order"]].dropna(axis=1, how="all")
    at = {"x": table[x].round(3), "y": table[y].round(3)}
    return layer("point", size=size, opacity=0.8, tips=tips, **at, **more)


def _state(result: Quality) -> str:
    return "After correction." if result.corrected else "As measured."


def _pca(result: Quality, by: str) -> Figure | None:
    if "PC2" not in result.pca or (by != "class" and result.pca[by].nunique() < 2):
        return None
    outlying = result.samples["sample"][result.samples["outlier"]]
    marked = result.pca["sample"].isin(outlying) & (result.pca["kind"] == "sample")
    table, cut = _thinned(result.pca, marked)
    samples, qcs = (table[table["kind"] == kind] for kind in ("sample", "qc"))
    shares = result.components["variance"]
    x, y = (Axis(f"PC{k + 1} ({shares[k]:.0%} of the variance)") for k in range(2))
    title = f"PCA of all injections, by {'injection order' if by == 'position' else by}"
    figure = Figure(
        title,
        f"{_state(result)}{cut}",
        "Logged features at unit variance; the classes were not used. "
        + ("The tighter the QC injections lie, the better the measurement." if len(qcs) else ""),
        [],
        x,
        y,
        width=400,
        height=300,
    )
    scores = partial(_points, x="PC1", y="PC2", size=6 if len(table) < 400 else 4)
    names = list(result.classes) if by == "class" else list(samples[by].dropna().unique())
    if by == "position":
        samples = samples.dropna(subset="position")
        done = (samples["position"] / table["position"].max()).round(3)
        layers, keys = [scores(samples, shade=done)], {}
        figure = replace(figure, shade=Shade("Share of the run", (0, 1), _EARLY_TO_LATE))
    elif 0 < len(names) <= _MOST_KEYS:
        layers, keys = [scores(samples, key=samples[by])], f.looks(names)
    elif by == "batch":
        return None
    else:
        layers, keys = [scores(samples, key="Samples")], {"Samples": Look()}
        figure = replace(figure, title="PCA of all injections")
    if len(qcs):
        layers.append(scores(qcs, size=7, key=_QC))
        keys[_QC] = _QC_LOOK
    return replace(figure, layers=layers, keys=keys)


def _fold_ticks(low: float, high: float) -> dict[float, str]:
    folds = [0.5, 0.6, 0.8, 1, 1.25, 1.5, 2]
    if high / low > 4:
        folds = [(2.0 if high / low < 200 else 10.0) ** power for power in range(-12, 13)]
    return {fold: f"{fold:.3g}" for fold in folds if low <= fold <= high}


def _signal(result: Quality, column: str) -> Figure | None:
    before = column == "signal_before"
    qcs = result.controls[result.controls["kind"] == "qc"]
    table = pd.concat([result.samples.assign(kind="sample"), qcs], ignore_index=True)
    ordered = bool(table["position"].count())
    if not ordered:
        table = table.sort_values(["batch", "signal"]).assign(position=range(1, len(table) + 1))
    table = table.dropna(subset=["position", column]).sort_values("position")
    if table.empty or (before and not result.corrected):
        return None
    folds = table[["signal", "signal_before"]].stack()  # one scale for before and after
    limits = min(folds.min(), 0.8) / 1.05, max(folds.max(), 1.25) * 1.05
    starts = table.groupby("batch")["position"].min().sort_values().iloc[1:] - 0.5
    table, cut = _thinned(table, table["kind"] == "qc")
    keys = {"Samples": Look(f.SKY), _QC: _QC_LOOK}
    layers = [layer("segment", f.GUIDE, x=starts, size=0.8)] if len(starts) else []
    for kind, key in zip(("sample", "qc"), list(keys), strict=True):
        if len(own := table[table["kind"] == kind]):
            layers.append(_points(own, "position", column, 4 if kind == "sample" else 6, key=key))
        else:
            del keys[key]
    return Figure(
        "Signal along the run" if ordered else "Signal of each injection",
        f"{'Before correction.' if before else _state(result)}{cut}",
        "Each injection's median fold over the median sample. QC injections should lie level."
        + (" Dashed lines part the batches." if len(starts) else ""),
        layers,
        Axis("Place in the run" if ordered else "Injections, weakest first", format=",.0f"),
        Axis("Relative signal", limits, _fold_ticks(*limits), log=True),
        keys,
        height=220,
    )


def _rsd(result: Quality) -> Figure | None:
    if not result.features["rsd"].count():
        return None
    columns = {"As measured": "rsd"}
    if result.corrected:
        columns = {"Before correction": "rsd_before", "After correction": "rsd"}
    values = result.features[list(columns.values())]
    grid = np.linspace(0, np.clip(values.quantile(0.98).max(), 0.4, 1.5), 151)
    layers = [layer("segment", f.GUIDE, x=RSD_LIMIT, size=0.8)]
    for key, column in columns.items():
        rsd = np.sort(values[column].dropna())
        layers.append(layer("line", x=grid, y=rsd.searchsorted(grid, "right") / len(rsd), key=key))
    looks = (Look(f.ORANGE, dash="dashed"), Look())[-len(columns) :]
    return Figure(
        "Precision in QC injections",
        "Each QC was left out of the fit that corrected it." if result.corrected else "",
        f"The share of features at or below each RSD. The usual limit is {RSD_LIMIT:.0%}.",
        layers,
        Axis("Relative standard deviation", (0, grid[-1]), format=".0%"),
        Axis("Features", (0, 1.02), format=".0%"),
        dict(zip(columns, looks, strict=True)),
        "" if result.corrected else None,
        width=400,
        height=220,
    )


def _outliers(result: Quality) -> Figure | None:
    table = result.samples.dropna(subset=["score_distance", "orthogonal_distance"])
    if table.empty:
        return None
    table, cut = _thinned(table, table["outlier"])
    keys = {"Within the limits": Look(f.SKY), "Outlying": Look(f.RED, "triangle")}
    x, y = "score_distance", "orthogonal_distance"
    worst = (
        table[table["outlier"]].assign(far=table[[x, y]].max(axis=1)).nlargest(_MOST_NAMED, "far")
    )
    layers = [
        layer("segment", f.GUIDE, x=1, size=0.8),
        layer("segment", f.GUIDE, y=1, size=0.8),
        _points(table, x, y, key=np.array(list(keys))[table["outlier"].astype(int)]),
    ]
    if len(worst := worst.dropna(subset=x)):
        layers.append(layer("name", x=worst[x], y=worst[y], label=worst["sample"]))
    return Figure(
        "Outlying samples",
        f"None was dropped.{cut}",
        "Each sample against the others of its class and batch; the dashed lines are the limits. "
        "A sample that misses many more values than the rest is outlying too.",
        layers,
        Axis("Distance along the main components", (0, max(table[x].max(), 1) * 1.1)),
        Axis("Distance from them", (0, max(table[y].max(), 1) * 1.1)),
        keys,
        width=400,
    )


SECTIONS = (
    Section(
        result=Quality,
        name="quality",
        heading="Quality of the measurement",
        title="Quality of the measurement",
        function="assess_quality",
        descriptive=True,
        tables={"features": "Features", "samples": "Samples", "controls": "QCs and blanks"},
        paper=("features",),
        figures={
            "pca": partial(_pca, by="class"),
            "pca_batch": partial(_pca, by="batch"),
            "pca_order": partial(_pca, by="position"),
            "rsd": _rsd,
            "signal_before": partial(_signal, column="signal_before"),
            "signal": partial(_signal, column="signal"),
            "outliers": _outliers,
        },
    ),
)
