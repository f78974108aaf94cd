"""Figures of a panel's choice and of its performance."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from metabo_r.core.errors import counted
from metabo_r.core.results import FALSE_DISCOVERY_RATE
from metabo_r.report.charts import style
from metabo_r.report.charts.benchmark import set_chart
from metabo_r.report.charts.classes import balance
from metabo_r.report.charts.layout import point_names
from metabo_r.report.charts.samples import sample_figures
from metabo_r.report.charts.style import Chart, Figures, finish, keyed, plot, short, tips
from metabo_r.workflows.panel.description import panel_members
from metabo_r.workflows.panel.results import MinimalPanelResult, Panel, PanelResult
from metabo_r.workflows.prediction.workflow import ValidationResult

_PANELS, _FEATURES = 10, 20
_GRID = (70, 45)  # among many features, the volcano keeps one in each such cell
_ROC_POINTS = 300


def panel_figures(result: PanelResult) -> Figures:
    return {"frequencies": _frequencies(result), **_shared_figures(result)}


def minimal_figures(result: MinimalPanelResult) -> Figures:
    return {"sizes": sizes(result), **_shared_figures(result)}


def validation_figures(result: ValidationResult) -> Figures:
    return {"roc": _roc(result, "frozen model", "On the samples given for validation.")}


def _shared_figures(result: Panel) -> Figures:
    return {
        "features": _feature_frequencies(result),
        "roc": panel_roc(result),
        "volcano": _volcano(result),
        **sample_figures(result),
        "balance": balance(result.class_sizes, result.classes),
    }


def _frequencies(result: PanelResult) -> Chart | None:
    top = result.panels.head(_PANELS)
    if top.empty:
        return None
    names, keys = set(result.candidates), {"Chosen": style.BLUE, "Runner-up": style.GREY}
    distinct = counted(len(result.panels), "distinct panel")
    chart = set_chart(
        top[["count", "frequency"]].assign(key=np.where(np.arange(len(top)) == 0, *keys)),
        [panel_members(label, names) for label in top["panel"]],
        alt.Y("frequency:Q", title="Share of resamples", axis=alt.Axis(format="~%", tickCount=4)),
        tips("features", count=",d", frequency=".1%"),
        keyed(keys),
    )
    return finish(
        chart,
        "The commonest panels",
        f"{result.settings['repeats']:,} resamples gave {distinct}.",
        "Each column is a panel, with its members marked by dots. Bars of like height mean that "
        "the choice between them is close.",
    )


def _feature_frequencies(result: Panel) -> Chart | None:
    top = result.features[result.features["frequency"] > 0].head(_FEATURES)
    if top.empty:
        return None
    keys = {"In the panel": style.BLUE, "Not in it": "#BDBDBD"}
    top = top.assign(label=short(top["feature"]), key=np.where(top["in_panel"], *keys))
    of = "resamples" if isinstance(result, PanelResult) else "training parts"
    x = alt.X("frequency:Q", title=f"Share of {of}", scale=alt.Scale(domain=[0, 1]))
    chart = (
        plot(top)
        .mark_bar()
        .encode(
            x=x.axis(format="%", tickCount=5),
            y=style.label_rows(top["label"]),
            color=keyed(keys),
            tooltip=tips("feature", frequency=".1%", effect_size=".2f", q_value=".2g"),
        )
    )
    return finish(
        chart.properties(width=320, height=alt.Step(17)),
        "How often each feature is chosen",
        "",
        "A feature that is nearly always chosen is a firm member. Correlated features take turns, "
        "and so share their count.",
    )


def sizes(result: MinimalPanelResult) -> Chart:
    curve = result.curve[["size", "score", "low", "high", "panel"]]
    x = alt.X(
        "size:O",
        title="Features in the panel",
        scale=alt.Scale(type="point", padding=0.4),
        axis=alt.Axis(labelAngle=0, labelOverlap=True),
    )
    tooltip = tips("panel", size="d", score=".3f", low=".3f", high=".3f")
    crowded = abs(result.full_score - result.chance) < 0.03
    chart = alt.layer(
        style.score_curve(curve, x, tooltip, result.full_score),
        style.level(result.chance, "Chance, and best full model" if crowded else "Chance"),
        style.level(result.full_score, "" if crowded else "Best full model", colour=style.RED),
        plot(curve[curve["size"] == result.size])
        .mark_point(size=260, color=style.INK, opacity=1)
        .encode(x=x, y="score:Q"),
    )
    return finish(
        chart.properties(width=style.WIDTH, height=240),
        "Accuracy by panel size",
        "Members are chosen within each training part. "
        + (
            "The ring marks the size picked from this curve, so its height may flatter."
            if result.size
            else "No panel was chosen."
        ),
        "The smallest panel that comes close to the best model with all features is the one worth "
        "measuring. The band is the 95% interval.",
    )


def panel_roc(result: Panel) -> Chart:
    settings = result.settings
    if settings["protocol"] == "published" and settings["holdout"] is None:
        how = "The panel was chosen on the same samples, so this is optimistic."
    elif settings.get("panel"):
        how = "On held-out samples. It is optimistic if they helped to choose the given panel."
    else:
        how = "On samples held out of the whole selection."
    if not result.panel:
        return _roc(result, "search, which gave no panel", how)
    return _roc(result, "panel" if isinstance(result, PanelResult) else "smallest panel", how)


def _roc(result: Panel | ValidationResult, subject: str, how: str) -> Chart:
    curves = pd.concat(
        curve.iloc[np.unique(np.linspace(0, len(curve) - 1, _ROC_POINTS).astype(int))]
        for _, curve in result.roc.groupby("class", sort=False)
    )
    curves = style.with_class_labels(curves, result.classes).assign(
        false_rate=1 - curves["specificity"], step=range(len(curves))
    )
    unit: dict[str, Any] = {"scale": alt.Scale(domain=[0, 1]), "axis": alt.Axis(tickCount=5)}
    base = plot(curves).encode(
        x=alt.X("false_rate:Q", title="1 \N{MINUS SIGN} specificity", **unit),
        y=alt.Y("sensitivity:Q", title="Sensitivity", **unit),
    )
    line = base.mark_line(strokeWidth=2, color=style.BLUE).encode(order="step:Q")
    if result.positive is None:
        dashes = style.cycled([style.SOLID, style.DASHED, style.DOTTED], len(result.classes))
        scale = alt.Scale(domain=short(result.classes), range=dashes)
        line = line.encode(
            color=style.class_colour(result.classes),
            strokeDash=alt.StrokeDash("group:N", title="Class", scale=scale),
        )
    chart = alt.layer(
        plot({"x": [0, 1]})
        .mark_line(color=style.GREY, strokeDash=style.DASHED, strokeWidth=1)
        .encode(x="x:Q", y="x:Q"),
        line,
        base.mark_circle(size=90, opacity=0).encode(
            tooltip=tips("class", sensitivity=".2f", specificity=".2f", threshold=".3g")
        ),
    )
    area = result.metrics.set_index("metric").loc["auc"]
    what = (
        "Each class against the rest: mean AUC"
        if result.positive is None
        else f"Detecting {result.positive}: AUC"
    )
    return finish(
        chart.properties(width=300, height=300),
        f"ROC curve of the {subject}",
        f"{what} {area['value']:.2f} (95% interval {area['low']:.2f} to {area['high']:.2f}). {how}",
        "Each point on the curve is one threshold. The diagonal is guessing.",
    )


def _volcano(result: Panel) -> Chart | None:
    features = result.features.dropna(subset="effect_size")
    if features.empty:
        return None
    unlogged = features["log2_fold_change"].isna()
    by_fold = unlogged.mean() < 0.05 and not unlogged[features["in_panel"]].any()
    field = "log2_fold_change" if by_fold else "effect_size"
    features = features.dropna(subset=field)
    keys = {"In the panel": style.RED, "Significant (q ≤ 0.05)": style.SKY, "Other": "#C4C4C4"}
    kind = np.where(features["q_value"] <= FALSE_DISCOVERY_RATE, 1, 2) * ~features["in_panel"]
    points = features[["feature", "p_value", "q_value"]].assign(
        x=features[field], y=-np.log10(features["p_value"].clip(lower=1e-300)), kind=kind
    )
    limits = [style.padded([*points["x"], 0]), [0, max(points["y"].max() * 1.1, 2)]]
    if len(points) > np.prod(_GRID) / 2:
        cells = (
            (points[["x", "y"]] / np.ptp(limits, axis=1) * np.array(_GRID))
            .round()
            .assign(kind=kind)
        )
        points = points[~cells.duplicated() | (points["kind"] == 0)]
    points = points.assign(key=np.array(list(keys))[points["kind"]])
    points = points.sort_values("kind", ascending=False, kind="stable")
    measure = "log2 fold change" if by_fold else "Standardised difference"
    first, second = short(result.classes, 28)[:2]
    direction = "highest class over lowest" if result.positive is None else f"{second} over {first}"
    x = alt.X("x:Q", title=f"{measure}, {direction}").scale(domain=limits[0], nice=False)
    y = alt.Y("y:Q", title="\N{MINUS SIGN}log10 p").scale(domain=limits[1], nice=False)
    shapes = alt.Scale(domain=list(keys), range=["diamond", "circle", "circle"])
    chart = (
        plot(points)
        .mark_point(filled=True, opacity=0.85)
        .encode(
            x=x.axis(tickCount=8),
            y=y.axis(tickCount=6),
            color=keyed(keys),
            shape=alt.Shape("key:N", title=None, scale=shapes),
            size=alt.condition("datum.kind == 0", alt.value(130), alt.value(28)),
            tooltip=[
                *tips("feature"),
                alt.Tooltip("x:Q", title=measure, format=".2f"),
                *tips(p_value=".2g", q_value=".2g"),
            ],
        )
    )
    members = points[points["kind"] == 0].head(_FEATURES)
    if len(members):
        named = members.assign(label=short(members["feature"], 24))
        chart += point_names(named, limits, (style.WIDTH, 320))
    chosen_here = result.panel and not result.settings.get("prespecified")
    thinned = " Overlapping points are drawn once." if len(points) < len(features) else ""
    return finish(
        chart.properties(width=style.WIDTH, height=320),
        "Volcano plot",
        f"{len(features):,} features, each taken alone, on all samples.{thinned}"
        + (" The panel was chosen on the same samples." if chosen_here else ""),
        "Features far from zero and high up differ most. A panel takes features that complement "
        "each other, so not always the highest.",
    )
