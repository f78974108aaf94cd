"""Figures of the classes: their sizes, their map, and the signals that they share."""

from collections.abc import Sequence

import altair as alt
import numpy as np
import pandas as pd

from metabo_r.report.charts import style
from metabo_r.report.charts.layout import cluster, point_names
from metabo_r.report.charts.style import Chart, Figures, finish, keyed, plot, short, tips
from metabo_r.stats.design_check import DesignCheck
from metabo_r.workflows.forest.margin_map import MarginMap
from metabo_r.workflows.forest.shared import SharedSignals

_LINKS = {"Under 0.1": style.BLACK, "0.1 to 0.2": style.ORANGE, "0.2 to 0.3": style.BLUE}
_MOST_SIGNALS, _MOST_COMPARISONS, _MOST_CLASSES, _MOST_LINKS = 30, 30, 40, 1000
_SLANTED = alt.Axis(labelAngle=-45, ticks=False, domain=False, labelPadding=5)


def design_figures(result: DesignCheck) -> Figures:
    return {"balance": balance(result.balance, result.classes)}


def balance(sizes: pd.DataFrame, classes: Sequence[str]) -> Chart:
    counts = [
        f"{samples:,}" + (f" from {subjects:,} subjects" if subjects != samples else "")
        for samples, subjects in zip(sizes["samples"], sizes["subjects"], strict=True)
    ]
    table = style.with_class_labels(sizes, classes).assign(label=short(sizes["class"]), text=counts)
    x = alt.X("samples:Q", title="Samples", axis=alt.Axis(tickMinStep=1, tickCount=6))
    base = plot(table).encode(x=x, y=style.label_rows(table["label"]))
    chart = base.mark_bar().encode(
        color=style.class_colour(classes, legend=None),
        tooltip=tips("class", samples=",d", subjects=",d"),
    ) + base.mark_text(align="left", dx=5).encode(text="text:N")
    return finish(
        chart.properties(width=360, height=alt.Step(24)),
        "Class balance",
        "",
        "The smallest class limits how certain any score can be.",
    )


def map_figures(result: MarginMap) -> Figures:
    return {"sammon": _sammon(result), "margins": _margins(result)}


def _sammon(result: MarginMap) -> Chart:
    points = result.coordinates.assign(label=short(result.coordinates["class"], 28))
    # One scale for both axes, or distances would mislead.
    spans = np.ptp(points[["x", "y"]].to_numpy(), axis=0)
    per_unit = min(np.array([400, 340]) / np.maximum(spans, 0.1))
    width, height = 560, int(max(spans[1] * per_unit + 90, 200))
    limits = [
        (points[axis].min() + span / 2 + np.array([-0.5, 0.5]) * pixels / per_unit).tolist()
        for axis, span, pixels in zip("xy", spans, (width, height), strict=True)
    ]
    x, y = (
        channel(
            f"{axis}:Q",
            title=f"Sammon axis {number}",
            scale=alt.Scale(domain=domain, nice=False, zero=False),
            axis=alt.Axis(tickCount=6),
        )
        for number, (channel, axis, domain) in enumerate(
            zip((alt.X, alt.Y), "xy", limits, strict=True), 1
        )
    )
    links = result.pairs[result.pairs["margin"] < 0.3].nsmallest(_MOST_LINKS, "margin")
    starts, ends = (points.set_index("class").loc[links[end]] for end in "ab")
    links = links[["a", "b", "margin"]].assign(
        key=np.array(list(_LINKS))[np.digitize(links["margin"], [0.1, 0.2])],
        x=starts["x"].to_numpy(),
        y=starts["y"].to_numpy(),
        x2=ends["x"].to_numpy(),
        y2=ends["y"].to_numpy(),
    )
    dashes = alt.Scale(domain=list(_LINKS), range=[style.SOLID, style.DOTTED, style.DASHED])
    chart = alt.layer(
        plot(links)
        .mark_rule(strokeWidth=1.8)
        .encode(
            x=x,
            y=y,
            x2="x2:Q",
            y2="y2:Q",
            color=keyed(_LINKS).title("Margin"),
            strokeDash=alt.StrokeDash("key:N", title="Margin", scale=dashes),
            tooltip=tips("a", "b", margin=".2f"),
        ),
        plot(points)
        .mark_circle(size=120, color=style.INK, opacity=1)
        .encode(x=x, y=y, tooltip=tips("class")),
        point_names(points, limits, (width, height)),
    )
    return finish(
        chart.properties(width=width, height=height),
        "Map of the classes",
        f"Distance stands for the forest's margin between two classes (stress {result.stress:.3f})."
        + ("" if result.pairs["significant"].any() else " No pair is shown to differ."),
        "Classes that a forest tells apart easily lie far apart. Lines join classes with a margin "
        "below 0.3; under 0.1 there is no usable difference.",
    )


def _margins(result: MarginMap) -> Chart | None:
    if not 2 < len(result.classes) <= _MOST_CLASSES:
        return None
    labels, pairs = dict(zip(result.classes, short(result.classes, 28), strict=True)), result.pairs
    few = len(labels) <= 12
    values = [f"{margin:.2f}" if few else "" for margin in pairs["margin"]]
    table = pairs.assign(
        column=pairs["a"].map(labels),
        label=pairs["b"].map(labels),
        text=np.char.add(values, np.where(pairs["significant"], "*", "")),
    )
    order, step = list(labels.values()), alt.Step(44 if few else 15)
    base = plot(table).encode(
        x=alt.X("column:N", title=None, scale=alt.Scale(domain=order[:-1]), axis=_SLANTED),
        y=style.label_rows(order[1:]).axis(domain=False, ticks=False, labelPadding=6),
    )
    scale = alt.Scale(domain=[0, 1], range=["#F7FBFF", style.SKY], clamp=True, interpolate="rgb")
    chart = base.mark_rect(stroke="white").encode(
        color=alt.Color("margin:Q", title="Margin", scale=scale),
        tooltip=tips("a", "b", margin=".3f", accuracy=".3f", q_value=".2g"),
    ) + base.mark_text().encode(text="text:N")
    return finish(
        chart.properties(width=step, height=step),
        "Margins between pairs of classes",
        "Out of bag. A star marks a pair that differs at a false discovery rate of 5%.",
        "The numbers behind the map: 0 is no difference, and 1 a unanimous, correct vote.",
    )


def shared_figures(result: SharedSignals) -> Figures:
    shown = list(result.features["feature"].head(_MOST_SIGNALS))
    return {"ranks": _ranks(result, shown), "correlations": _correlations(result, shown)}


def _ranks(result: SharedSignals, shown: list[str]) -> Chart:
    chart = style.message("No comparison has a significant signal.")
    if shown:
        signals = result.signals[result.signals["feature"].isin(shown)]
        widest = signals["comparison"].value_counts().index[:_MOST_COMPARISONS]
        signals = signals[signals["comparison"].isin(widest)]
        labels = dict(zip(shown, short(shown), strict=True))
        pairs = result.comparisons
        named = style.pair_labels(pairs["b"], pairs["a"])
        columns = dict(zip(pairs["comparison"], named, strict=True))
        table = signals.assign(
            label=signals["feature"].map(labels), column=signals["comparison"].map(columns)
        )
        base = plot(table).encode(
            x=alt.X("column:N", title=None, sort=None, axis=_SLANTED),
            y=style.label_rows(labels.values()).axis(domain=False, ticks=False, labelPadding=6),
        )
        scale = alt.Scale(range=[style.SKY, "#EAF4FB"], interpolate="rgb")
        chart = alt.layer(
            base.mark_rect(stroke="white").encode(
                color=alt.Color("rank:Q", scale=scale, legend=None),
                tooltip=tips("feature", "comparison", rank="d", importance=".3g"),
            ),
            base.mark_text(fontSize=10).encode(text="rank:Q"),
        ).properties(width=alt.Step(26), height=alt.Step(16))
    return finish(
        chart,
        "Signals that comparisons share",
        "Numbers are a signal's rank in a comparison; the most widely shared come first.",
        "A signal found in many comparisons marks a general response, and one found in few is "
        "specific. Only comparisons with a significant margin give signals.",
    )


def _correlations(result: SharedSignals, shown: list[str]) -> Chart | None:
    if len(shown) < 2:
        return None
    upper = result.correlations.pivot(index="feature_1", columns="feature_2", values="correlation")
    upper = upper.reindex(index=shown, columns=shown)
    square = np.where(np.eye(len(shown)), 1, upper.fillna(upper.T))
    order = cluster(np.nan_to_num(square))[0]
    rows, columns = np.indices(square.shape).reshape(2, -1)
    names, labels = np.array(shown), np.array(short(shown, 28))
    table = {
        "feature": names[rows],
        "other": names[columns],
        "label": labels[rows],
        "column": labels[columns],
        "correlation": square.ravel().round(3),
    }
    domain = labels[order].tolist()
    axis = alt.Axis(labelAngle=-90, ticks=False, domain=False, labelPadding=5)
    scale = alt.Scale(scheme="redblue", domain=[-1, 1], reverse=True)
    chart = (
        plot(table)
        .mark_rect()
        .encode(
            x=alt.X("column:N", title=None, scale=alt.Scale(domain=domain), axis=axis),
            y=style.label_rows(domain).axis(domain=False, ticks=False, labelPadding=6),
            color=alt.Color("correlation:Q", title="Correlation", scale=scale),
            tooltip=tips("feature", "other", correlation=".2f"),
        )
    )
    return finish(
        chart.properties(width=alt.Step(14), height=alt.Step(14)),
        "Correlations among the shared signals",
        "Rank correlations, net of class, batch and overall intensity.",
        "A block of strongly correlated signals may be one metabolite or one pathway.",
    )
