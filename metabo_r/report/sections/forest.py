"""One forest, and the ions of its signals."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from metabo_r.core.results import FALSE_DISCOVERY_RATE, SIGNIFICANCE
from metabo_r.report.drawing import figure as f
from metabo_r.report.drawing import patterns
from metabo_r.report.drawing.figure import Axis, Figure, Look, layer
from metabo_r.report.section import DESIGN_TABLES, Section
from metabo_r.workflows.forest.null import SIGNAL_P_VALUE
from metabo_r.workflows.forest.result import ForestResult
from metabo_r.workflows.ions import IonGroups

_TOP_SIGNALS, _MOST_IONS, _BINS = 30, 40, 40
_NO_GROUP = {"No group": Look(f.GREY)}


def _null(result: ForestResult, name: str) -> Figure | None:
    if result.outcome and name == "accuracy":  # both hold R²
        return None
    measure = "R²" if result.outcome else name
    value, null = getattr(result, name), result.null[name].dropna().to_numpy()
    p_value = result.p_value if name == "margin" else result.accuracy_p_value
    labels = "values" if result.outcome else "labels"
    edges = _bin_edges(null, (np.ptp([*null, value]) or 1) / _BINS)
    limit = result.null_quantiles.set_index("quantile")[name][0.95]
    titles = (
        f"The forest's {measure} against that on shuffled {labels}",
        f"{len(null):,} shuffles. Each sample is judged only by trees that did not see it.",
        "The margin is the share of votes for a sample's true class minus the largest other share. "
        * (measure == "margin")
        + "A real difference puts the solid line to the right of the dashed one.",
    )
    x = Axis(f"Out-of-bag {measure} ({value:.2f}, p = {p_value:.2g})")
    return patterns.null_figure(titles, np.histogram(null, edges), limit, value, x, labels)


def _bin_edges(values: np.ndarray, width: float) -> np.ndarray:
    """Accuracy moves in whole samples; bins that hold unequally many steps would show a comb."""
    step = np.diff(np.unique(values.round(9))).min(initial=np.inf)
    step = width if np.isinf(step) else step
    width = step * max(round(width / step), 1)
    return np.arange(values.min() - step / 2, values.max() + width, width)


def _ion_bars(titles: tuple[str, str, str], table: pd.DataFrame, field: str, x: Axis) -> Figure:
    """A bar per signal. Its group's number is also written out, as colours run out after seven."""
    groups = table.dropna(subset="group").drop_duplicates("group").sort_values("group")
    names = {
        group: f"Group {group:.0f}" + ("" if pd.isna(mass) else f", M = {round(mass, 4):.10g}")
        for group, mass in zip(groups["group"], groups["neutral_mass"], strict=True)
    }
    colours = [Look(f.COLOURS[(int(group) - 1) % 7]) for group in names]
    texts = [
        "* " * star + ("" if pd.isna(group) else f"{group:.0f}" + f": {ion}" * pd.notna(ion))
        for star, group, ion in table[["significant", "group", "ion"]].itertuples(index=False)
    ]
    key = [names.get(group, "No group") for group in table["group"]]
    tips = table.filter(["feature", field, "mz", "q_value"])
    figure = patterns.bar_figure(
        titles, table["feature"], table[field], x, texts, key=key, tips=tips
    )
    return replace(figure, keys=dict(zip(names.values(), colours, strict=True)) | _NO_GROUP)


def _doubt(result: ForestResult) -> str:
    return patterns.NO_EVIDENCE * ((result.signal_p_value or result.p_value) > SIGNIFICANCE)


def _importance(result: ForestResult) -> Figure:
    top = result.features.dropna(subset="importance").head(_TOP_SIGNALS)
    titles = (
        "The forest's top signals, by rank",
        "Colours and numbers mark groups of related signals, and stars significant ones. "
        + _doubt(result),
        "Importance is how much the error rises when a signal is scrambled. A forest is easiest to "
        "interpret when its top signals fall into a few groups.",
    )
    top = top.merge(result.ions[["feature", "group", "ion", "neutral_mass"]], "left", "feature")
    return _ion_bars(
        titles,
        top,
        "importance",
        Axis(f"Importance ({'rise in squared error' if result.outcome else 'fall in accuracy'})"),
    )


def _p_values(result: ForestResult) -> Figure:
    """Plots what decides: the q-value or, under the published protocol, the p-value."""
    published = result.settings["protocol"] == "published"
    letter, limit = ("p", SIGNAL_P_VALUE) if published else ("q", FALSE_DISCOVERY_RATE)
    tested = result.features.dropna(subset=f"{letter}_value")
    ranked, line = patterns.ranked(tested), f"{letter} = {limit}"
    values = ranked[f"{letter}_value"]
    shown = values.where(values > 0, min(1 / (len(result.null) + 1), limit / 2))  # 0 has no log
    key = np.where(ranked["significant"], *patterns.SIGNIFICANCE)
    tips = ranked[["feature", "rank", "importance", "p_value", "q_value"]]
    return Figure(
        "Significance of the signals, by rank",
        f"Significant signals are below the line. There were {len(result.null):,} shuffles.",
        "Each signal's importance is compared with those on shuffled labels. "
        + "Its q-value is the share of false signals in a list that reaches down to it."
        * (not published),
        [
            layer("segment", y=limit, key=line),
            layer("point", x=ranked["rank"], y=shown, key=key, size=6, opacity=0.85, tips=tips),
        ],
        Axis("Signals, by rank of importance", (0.85, len(tested) * 1.15), log=True),
        Axis(f"Permutation {letter}-value", (0.6 * min(shown.min(), limit), 1.2), log=True),
        patterns.SIGNIFICANCE | {line: f.GUIDE},
    )


def _margin_curve(result: ForestResult) -> Figure | None:
    # With no signal there is no forest, and so no margin.
    curve = result.curve[result.curve["features"] >= 1].dropna(subset="margin")
    if curve.empty:
        return None
    at = {"x": curve["p_value"], "y": curve["margin"]}
    published = result.settings["protocol"] == "published"
    how = (
        "They were chosen on the same samples, so these margins are optimistic."
        if published
        else "They are chosen in training folds and scored on the others."
    )
    heights = min(curve["margin"].min(), 0) - 0.05, max(curve["margin"].max(), 0.3) + 0.1
    counts = [f"{count:,.0f}" for count in curve["features"]]
    measure, zero = ("R²", "Chance") if result.outcome else ("margin", "Tied vote")
    return Figure(
        f"The {measure} as signals are admitted",
        f"Numbers count the signals. {how} {_doubt(result)}",
        f"With a real signal, the {measure} peaks once the signals that matter are in.",
        [
            layer("segment", y=0, key=zero),
            layer("line", **at),
            layer("point", tips=curve, **at),
            layer("text", x=at["x"], y=at["y"] + 0.07 * np.ptp(heights), label=counts),
        ],
        Axis("Signals admitted, up to this p-value", (at["x"].min() * 0.7, 1.4), log=True),
        Axis(f"{measure.capitalize()}, {'out of bag' if published else 'held out'}", heights),
        {zero: f.GUIDE},
    )


def _groups(result: IonGroups) -> Figure:
    grouped, massed = result.ions.dropna(subset="group"), result.ions["mz"].notna().any()
    shown = grouped.sort_values(["group", "mz"], kind="stable").head(_MOST_IONS)
    title = "Signals that may be one metabolite" if massed else "Signals that vary together"
    if shown.empty:
        return f.message(title, f"No groups among {len(result.ions):,} signals.")
    chance = f" With m/z labels shuffled, {result.chance_grouped:.1f} are."
    if not massed:
        chance = " With no m/z known, a group may join different metabolites."
    elif np.isnan(result.chance_grouped):
        chance = ""
    cut = f" The first {len(shown)} are shown." if len(shown) < len(grouped) else ""
    titles = (
        title,
        f"{result.grouped:,} of {len(result.ions):,} signals are grouped.{chance}{cut}",
        "Signals of one colour correlate beyond class and batch and, where m/z is known, fit "
        "one neutral mass M. A group is a lead to confirm, not an identification.",
    )
    x = Axis("Correlation within the group", (0, 1.6), {0: "0", 0.5: "0.5", 1: "1"})
    return _ion_bars(titles, shown.assign(significant=False), "correlation", x)


SECTIONS = (
    Section(
        result=ForestResult,
        name="forest",
        heading="The forest and its signals",
        function="forest_significance",
        tables={
            "features": "Signals",
            "null_quantiles": "Quantiles on shuffled labels",
            **DESIGN_TABLES,
        },
        paper=("features",),
        figures={
            "null": partial(_null, name="margin"),
            "null_accuracy": partial(_null, name="accuracy"),
            "predictions": lambda result: patterns.observed_and_predicted(
                result.samples,
                result.outcome,
                "Each sample is predicted by trees that did not see it.",
            ),
            "importance": _importance,
            "p_values": _p_values,
            "margin_curve": _margin_curve,
        },
    ),
    Section(
        result=IonGroups,
        name="ions",
        heading="Ion groups",
        tables={"groups": "Groups", "ions": "Signals", "rivals": "Other readings"},
        main="ions",
        paper=("groups",),
        figures={"groups": _groups},
    ),
)
