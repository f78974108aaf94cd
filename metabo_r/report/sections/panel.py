"""Panels: their choice and their performance."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from metabo_r.core.errors import counted
from metabo_r.report.drawing import figure as f
from metabo_r.report.drawing import patterns, performance, samples
from metabo_r.report.drawing.figure import Axis, Figure, Look, layer
from metabo_r.report.drawing.volcano import volcano
from metabo_r.report.section import DESIGN_TABLES, Section
from metabo_r.workflows.panel.description import panel_members
from metabo_r.workflows.panel.results import (
    MinimalPanelResult,
    Panel,
    PanelResult,
    RecommendedPanelResult,
)

_PANELS, _FEATURES = 10, 20


def _frequencies(result: PanelResult) -> Figure | None:
    top = result.panels.head(_PANELS)
    if top.empty:
        return None
    keys = {"Chosen": Look(f.BLUE), "Runner-up": Look(f.GREY)}
    sets = pd.DataFrame(
        {
            "height": top["frequency"],
            "text": top["frequency"].map("{:.0%}".format),
            "key": np.where(np.arange(len(top)) == 0, *keys),
        }
    )
    distinct = counted(len(result.panels), "distinct panel")
    titles = (
        "The commonest panels",
        f"{result.settings['repeats']:,} resamples gave {distinct}. Bars are their shares.",
        "Each column is a panel, with its members marked by dots. Bars of like height mean that "
        "the choice between them is close.",
    )
    names = {*result.candidates, *result.features["feature"]}
    members = [panel_members(label, names) for label in top["panel"]]
    return patterns.set_figure(titles, members, sets, keys=keys)


def _feature_frequencies(result: Panel) -> Figure | None:
    top = result.features[result.features["frequency"] > 0].head(_FEATURES)
    if top.empty:
        return None
    keys = {"In the panel": Look(f.BLUE), "Not in it": Look("#BDBDBD")}
    of = "resamples" if isinstance(result, PanelResult) else "training parts"
    titles = (
        "How often each feature is chosen",
        "",
        "A feature that is nearly always chosen is a firm member. Correlated features take turns, "
        "and so share their count.",
    )
    figure = patterns.bar_figure(
        titles,
        top["feature"],
        top["frequency"],
        Axis(f"Share of {of}", (0, 1), format=".0%"),
        key=np.where(top["in_panel"], *keys),
        tips=top[["feature", "frequency", "effect_size", "q_value"]],
    )
    return replace(figure, keys=keys)


def _sizes(result: MinimalPanelResult) -> Figure:
    curve = result.curve[["panel", "size", "score", "low", "high"]]
    picked = np.flatnonzero(curve["size"] == result.size)
    keys = {"Best full model": Look(f.RED, dash="dashed"), **patterns.CHANCE}
    return Figure(
        "R² by panel size" if result.outcome else "Accuracy by panel size",
        "Members are chosen within each training part. "
        + (
            "The ring marks the size picked from this curve, so its height may flatter."
            if result.size
            else "No panel was chosen."
        ),
        "The smallest panel that comes close to the best model with all features is the one worth "
        "measuring. The band is the 95% interval.",
        [
            *patterns.score_curve(range(len(curve)), curve),
            layer("segment", y=[result.full_score, result.chance], key=list(keys)),
            layer("point", Look(f.INK, "ring"), x=picked, y=curve["score"].iloc[picked], size=16),
        ],
        patterns.steps(curve["size"], "Features in the panel"),
        patterns.score_axis(
            curve[["score", "low"]], result.full_score, result.chance, numeric=bool(result.outcome)
        ),
        keys,
    )


def _trade(result: RecommendedPanelResult) -> Figure:
    curve = result.curve[["panel", "size", "score", "low", "high"]]
    keys = dict(patterns.CHANCE)
    marks = [
        *patterns.score_curve(range(len(curve)), curve),
        layer("segment", y=[result.chance], key=list(keys)),
    ]
    if result.size:
        keys["This panel"] = Look(f.RED, "diamond")
        marks.append(
            layer("point", x=[result.size - 1], y=[result.score], size=11, key=["This panel"])
        )
    return Figure(
        "Score by panel size",
        "On held-out samples, with the members chosen in each training part."
        + ("" if result.size else " No panel was chosen."),
        "Where the curve levels off, more features buy little. The band is the 95% interval. The "
        "diamond can lie off the curve, as each training part also chose its own size.",
        marks,
        patterns.steps(curve["size"], "Features in the panel"),
        patterns.score_axis(
            curve[["score", "low"]], result.score, result.chance, numeric=bool(result.outcome)
        ),
        keys,
    )


def _scored_on(result: Panel) -> str:
    settings = result.settings
    if settings["protocol"] == "published" and settings["holdout"] is None:
        return "The panel was chosen on the same samples, so this is optimistic."
    if settings.get("panel"):
        return "On held-out samples. It is optimistic if they helped to choose the given panel."
    return "On samples held out of the whole selection."


def _subject(result: Panel) -> str:
    kinds = {MinimalPanelResult: "smallest panel", RecommendedPanelResult: "recommended panel"}
    subject = kinds.get(type(result), "panel")
    return subject if result.panel else "search, which gave no panel"


def _of_samples(draw: Callable[[Panel], Figure | None]) -> Callable[[Panel], Figure | None]:
    """The figures of samples colour them by class, so a number is cut into thirds for them."""

    def figure(result: Panel) -> Figure | None:
        if not (result.outcome and result.panel):
            return draw(result)
        outcome = result.values["outcome"]
        thirds = outcome.groupby(np.ceil(3 * outcome.rank(pct=True)))
        low, high = (thirds.transform(end).map("{:.4g}".format) for end in ("min", "max"))
        labels = low.where(low == high, low + " to " + high)
        classes = tuple(labels[outcome.sort_values().index].unique())
        drawn = draw(
            replace(result, classes=classes, values=result.values.assign(**{"class": labels}))
        )
        return drawn and replace(drawn, legend=result.outcome)

    return figure


def _balance(result: Panel) -> Figure | None:
    return None if result.outcome else patterns.class_balance(result.class_sizes, result.classes)


_TABLES = {
    "members": "Members of the panel",
    **performance.TABLES,
    "coefficients": "Coefficients of the panel's score",
    "stand_ins": "Features that can stand in for a member",
}
_PAPER = ("members", "coefficients", *performance.PAPER)
_SCORED = performance.figures(_subject, _scored_on)
_MAIN = {name: _SCORED[name] for name in ("roc", "agreement")}
_FIGURES = {
    **_SCORED,
    "features": _feature_frequencies,
    "volcano": volcano,
    "values": _of_samples(samples.member_values),
    "scatter": _of_samples(samples.scatter),
    "pca": _of_samples(samples.pca),
    "heatmap": _of_samples(samples.heatmap),
    "balance": _balance,
}
SECTIONS = (
    Section(
        result=RecommendedPanelResult,
        name="recommended",
        heading="The recommended panel",
        function="recommend_panel",
        tables={
            **_TABLES,
            "contrasts": "Members that work as a ratio",
            "curve": "Panels by size",
            "features": "All features",
            **DESIGN_TABLES,
        },
        paper=(*_PAPER, "curve", *DESIGN_TABLES),
        figures={**_MAIN, "sizes": _trade, **_FIGURES},
        alone=("volcano", "scatter", "pca", "heatmap", "balance"),
    ),
    Section(
        result=PanelResult,
        name="panel",
        heading="The filter and wrapper panel",
        function="select_panel",
        tables={**_TABLES, "panels": "Panels built", "features": "All features", **DESIGN_TABLES},
        main="features",
        paper=(*_PAPER, *DESIGN_TABLES),
        figures={**_MAIN, "frequencies": _frequencies, **_FIGURES},
        alone=("confusion", "decision_curve", "balance"),
    ),
    Section(
        result=MinimalPanelResult,
        name="minimal_panel",
        heading="The smallest panel",
        function="minimal_panel",
        tables={
            **_TABLES,
            "curve": "Panels by size",
            "alternatives": "Panels that do as well",
            "features": "All features",
            **DESIGN_TABLES,
        },
        main="curve",
        paper=(*_PAPER, "curve"),
        figures={"sizes": _sizes, **_FIGURES},
        alone=tuple(name for name in _FIGURES if name not in _MAIN),
    ),
)
