"""Figures of one forest, and of its ions."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from metabo_r.core.results import SIGNIFICANCE
from metabo_r.report.charts import style
from metabo_r.report.charts.style import Chart, Figures, finish, keyed, plot, short, tips
from metabo_r.workflows.forest.null import SIGNAL_P_VALUE
from metabo_r.workflows.forest.result import ForestResult
from metabo_r.workflows.ions import IonGroups

_TOP_SIGNALS, _MOST_IONS, _BINS = 30, 40, 40
_GROUP_COLOURS = style.COLOURS[:-1]


def forest_figures(result: ForestResult, ions: IonGroups | None = None) -> Figures:
    """``ions`` makes the groups here the same as those shown beside them."""
    return {
        "null": _null(result),
        "importance": _importance(result, ions.ions if ions else result.ions),
        "p_values": _p_values(result),
        "margin_curve": _margin_curve(result),
    }


def ion_figures(result: IonGroups) -> Figures:
    grouped = result.ions.dropna(subset="group")
    shown = grouped.sort_values(["group", "mz"], kind="stable").head(_MOST_IONS)
    if shown.empty:
        chart = style.message(f"No groups among {len(result.ions):,} signals.")
    else:
        scale = alt.Scale(domain=[0, 1])
        x = alt.X("correlation:Q", title="Correlation within the group", scale=scale).axis(
            tickCount=5
        )
        chart = _ion_bars(shown, x, tips("feature", mz=".4~f", correlation=".2f"))
    chance = f" With m/z labels shuffled, {result.chance_grouped:.1f} are."
    massed = result.ions["mz"].notna().any()
    if not massed:
        chance = " With no m/z known, a group may join different metabolites."
    elif np.isnan(result.chance_grouped):
        chance = ""
    cut = f" The first {len(shown)} are shown." if len(shown) < len(grouped) else ""
    return {
        "groups": finish(
            chart,
            "Signals that may be one metabolite" if massed else "Signals that vary together",
            f"{result.grouped:,} of {len(result.ions):,} signals are grouped.{chance}{cut}",
            "Signals of one colour correlate beyond class and batch and, where m/z is known, fit "
            "one neutral mass M. A group is a lead to confirm, not an identification.",
        )
    }


def _ion_bars(table: pd.DataFrame, x: alt.X, tooltip: list[alt.Tooltip]) -> Chart:
    """A bar per signal. Its group is also written out, as colours run out after seven."""
    groups = [int(group) for group in sorted(table["group"].dropna().unique())]
    colours = {f"Group {g}": _GROUP_COLOURS[(g - 1) % len(_GROUP_COLOURS)] for g in groups}
    keys = ["No group" if pd.isna(group) else f"Group {group:.0f}" for group in table["group"]]
    readings = [
        ""
        if key == "No group"
        else key
        if pd.isna(ion)
        else f"{key}: {ion}, M = {round(mass, 4):.10g}"
        for key, ion, mass in zip(keys, table["ion"], table["neutral_mass"], strict=True)
    ]
    table = table.assign(label=short(table["feature"]), key=keys, reading=readings)
    base, width = plot(table).encode(y=style.label_rows(table["label"])), 300
    colour = keyed(colours | {"No group": style.GREY}, legend=None)
    return alt.layer(
        base.mark_bar().encode(x=x, color=colour, tooltip=tooltip),
        base.mark_text(align="left", dx=8).encode(x=alt.value(width), text="reading:N"),
    ).properties(width=width, height=alt.Step(15))


def _null(result: ForestResult) -> Chart:
    real, limit, shuffled = "Real labels", "95th percentile of shuffles", "Shuffled labels"
    looks = {
        shuffled: ("#BDBDBD", style.SOLID),
        limit: (style.INK, style.DASHED),
        real: (style.RED, style.SOLID),
    }
    keys = style.line_keys(looks, columns=3)
    panels = []
    for name, value, p_value in (
        ("margin", result.margin, result.p_value),
        ("accuracy", result.accuracy, result.accuracy_p_value),
    ):
        null = result.null[name].dropna().to_numpy()
        limits = style.padded([*null, value])
        counts, edges = np.histogram(null, _bin_edges(null, (limits[1] - limits[0]) / _BINS))
        limits = [min(limits[0], edges[0]), max(limits[1], edges[-1])]
        x = alt.X(
            "value:Q",
            title=f"Out-of-bag {name} ({value:.2f}, p = {p_value:.2g})",
            scale=alt.Scale(domain=limits, nice=False, zero=False),
            axis=alt.Axis(tickCount=6),
        )
        bars = plot({"value": edges[:-1], "to": edges[1:], "forests": counts, "key": shuffled})
        quantile = result.null_quantiles.set_index("quantile")[name][0.95]
        marks = (
            plot({"value": [quantile, value], "key": [limit, real]})
            .mark_rule(strokeWidth=2)
            .encode(x=x, tooltip=tips("key", value=".3f"), **keys)
        )
        histogram = bars.mark_rect().encode(
            x=x,
            x2="to:Q",
            y=alt.Y("forests:Q", title="Forests", axis=alt.Axis(tickMinStep=1, tickCount=5)),
            y2=alt.datum(0),
            color=keys["color"],
            tooltip=tips(value=".3f", to=".3f", forests=",d"),
        )
        panels.append(alt.layer(histogram, marks).properties(width=280, height=190))
    return finish(
        alt.hconcat(*panels, spacing=24),
        "The forest against forests on shuffled labels",
        f"{len(result.null):,} shuffles. Each sample is judged only by trees that did not see it.",
        "The margin is the share of votes for a sample's true class minus the largest other "
        "share. A real difference puts the solid line to the right of the dashed one.",
    )


def _bin_edges(values: np.ndarray, width: float) -> np.ndarray:
    """Accuracy moves in whole samples; bins that hold unequally many steps would show a comb."""
    step = np.diff(np.unique(values.round(9))).min(initial=np.inf)
    step = width if np.isinf(step) else step
    width = step * max(round(width / step), 1)
    return np.arange(values.min() - step / 2, values.max() + width, width)


def _importance(result: ForestResult, ions: pd.DataFrame) -> Chart:
    known = ions[["feature", "group", "ion", "neutral_mass"]]
    top = result.features.head(_TOP_SIGNALS).merge(known, on="feature", how="left")
    scale = alt.Scale(domain=[min(top["importance"].min(), 0), top["importance"].max() * 1.07 or 1])
    x = alt.X(
        "importance:Q",
        title="Importance (fall in out-of-bag accuracy)",
        scale=scale,
        axis=alt.Axis(tickCount=4),
    )
    bars = _ion_bars(top, x, tips("feature", rank="d", importance=".3g", q_value=".2g"))
    stars = (
        plot(top.assign(label=short(top["feature"]))[top["significant"]][["label", "importance"]])
        .mark_text(text="*", align="left", dx=3, dy=4, fontSize=15)
        .encode(x=x, y="label:N")
    )
    return finish(
        bars + stars if top["significant"].any() else bars,
        "The forest's top signals, by rank",
        "Colours mark groups of related signals, and stars significant ones. "
        + (style.NO_EVIDENCE if result.p_value > SIGNIFICANCE else ""),
        "Importance is how much accuracy falls when a signal is scrambled. A forest is easiest to "
        "interpret when its top signals fall into a few groups. Grey signals are in none.",
    )


def _p_axis(lowest: float) -> dict[str, Any]:
    ticks = [10.0**-power for power in range(8) if 10.0**-power >= lowest * 0.7]
    return {
        "scale": alt.Scale(type="log", domain=[lowest * 0.7, 1.2], nice=False),
        "axis": alt.Axis(values=ticks, format="~g"),
    }


def _p_values(result: ForestResult) -> Chart:
    keys = {"Significant": style.RED, "Not significant": style.GREY}
    least = 1 / (len(result.null) + 1)
    ranked = style.thinned_ranks(result.features)
    # The published p-value can be 0, which a log scale cannot show.
    ranked = ranked.assign(
        key=np.where(ranked["significant"], *keys), shown=ranked["p_value"].clip(lower=least)
    )
    shapes = alt.Scale(domain=list(keys), range=["circle", "diamond"])
    points = (
        plot(ranked.drop(columns="significant"))
        .mark_point(filled=True, size=34, opacity=0.85)
        .encode(
            x=style.rank_axis(len(result.features), "Signals, by rank of importance"),
            y=alt.Y("shown:Q", title="Permutation p-value", **_p_axis(min(least, SIGNAL_P_VALUE))),
            color=keyed(keys, legend=alt.Legend(orient="bottom")),
            shape=alt.Shape("key:N", title=None, scale=shapes),
            tooltip=tips("feature", rank=",d", importance=".3g", p_value=".2g", q_value=".2g"),
        )
    )
    published = result.settings["protocol"] == "published"
    chart = points + style.level(SIGNAL_P_VALUE, f"p = {SIGNAL_P_VALUE}") if published else points
    rule = "are below the line" if published else "also hold at a false discovery rate of 5%"
    return finish(
        chart.properties(width=style.WIDTH, height=240),
        "Significance of the signals, by rank",
        f"Significant signals {rule}. With {len(result.null):,} shuffles, p-values are resolved "
        f"down to {least:.2g}.",
        "Each signal's importance is compared with its own importance on shuffled labels. Among "
        "many signals some have a small p-value by chance.",
    )


def _margin_curve(result: ForestResult) -> Chart | None:
    curve = result.curve.dropna(subset="margin")
    if curve.empty:
        return None
    x = alt.X(
        "p_value:Q",
        title="Signals admitted, up to this p-value",
        **_p_axis(result.curve["p_value"].min()),
    )
    published = result.settings["protocol"] == "published"
    y = alt.Y(
        "margin:Q",
        title="Margin, out of bag" if published else "Margin, held out",
        scale=alt.Scale(domain=style.padded([*curve["margin"], 0, 0.3], 0.12), nice=False),
    )
    curve = curve.assign(count=[f"{count:,.0f}" for count in curve["features"]])
    base = plot(curve).encode(x=x, y=y)
    chart = alt.layer(
        style.level(0, "Tied vote"),
        base.mark_line(color=style.BLUE),
        base.mark_circle(color=style.BLUE, size=55, opacity=1).encode(
            tooltip=tips(p_value="~g", features=",.1f", margin=".3f", accuracy=".3f")
        ),
        base.mark_text(dy=-13, fontSize=10).encode(text="count:N"),
    )
    how = (
        "They were chosen on the same samples, so these margins are optimistic."
        if published
        else "They are chosen in training folds and scored on the others."
    )
    return finish(
        chart.properties(width=style.WIDTH, height=240),
        "The margin as signals are admitted",
        f"Numbers count the signals. {how}",
        "With a real difference, the margin peaks once the signals that matter are in.",
    )
