"""Figures of a collection of tasks, after the benchmark paper's Figures 1 to 3."""

import altair as alt
import numpy as np
import pandas as pd

from metabo_r.report.charts import style
from metabo_r.report.charts.benchmark import MODEL_NAMES
from metabo_r.report.charts.style import Chart, Figures, finish, keyed, plot, short, tips
from metabo_r.workflows.collection.result import VERDICTS, CollectionResult

_VERDICT_COLOURS = dict(
    zip(VERDICTS, (style.BLUE, style.ORANGE, style.GREEN, style.PINK, style.GREY), strict=True)
)
_MAP_KEYS = {"keyword": "Phenotype keyword", "organism": "Organism", "technique": "Technique"}
_UNNAMED = ("other", "unknown", "other or unknown")
_RATIOS = {10: style.DOTTED, 1: style.DASHED, 0.1: style.DOTTED}


def collection_figures(result: CollectionResult) -> Figures:
    if result.tasks.empty:
        empty = style.message("No task finished. The tables say why.")
        return {"verdicts": finish(empty, "Verdicts", "", "There is no task to show.")}
    tasks = result.tasks.assign(
        task=result.tasks["task"].map(style.printable), key=result.tasks["verdict"]
    )
    return {
        "verdicts": _verdicts(result),
        "scores": _scores(tasks, result.settings["protocol"] == "published"),
        "sizes": _sizes(tasks),
        "fat_data": _fat_data(result),
        "wins": _wins(result),
        "map": _map(tasks.assign(x=result.map["x"].to_numpy(), y=result.map["y"].to_numpy())),
    }


def _colour(verdicts: pd.Series, **options: object) -> alt.Color:
    shown = set(verdicts)
    return keyed({v: colour for v, colour in _VERDICT_COLOURS.items() if v in shown}, **options)


def _share_bars(rows: pd.DataFrame, count: str, title: str, **look: object) -> Chart:
    """A bar for the ``share`` of each ``label``, with ``count`` written beside it."""
    text = [f"{round(n, 1):,g} ({s:.0%})" for n, s in zip(rows[count], rows["share"], strict=True)]
    scale = alt.Scale(domain=[0, max(rows["share"].max(), 0.01) * 1.25], nice=False)
    across = alt.X("share:Q", title=title, scale=scale, axis=alt.Axis(format="%", tickCount=4))
    base = plot(rows.assign(text=text)).encode(x=across, y=style.label_rows(rows["label"]))
    return alt.layer(
        base.mark_bar(color=style.BLUE).encode(**look),
        base.mark_text(align="left", dx=4).encode(text="text:N"),
    )


def _verdict_bars(rows: pd.DataFrame, result: CollectionResult, title: str) -> Chart:
    if result.settings["protocol"] == "published":  # its rule always decides
        rows = rows[rows["verdict"] != "inconclusive"]
    rows = rows.assign(label=rows["verdict"], key=rows["verdict"])
    return _share_bars(rows, "tasks", title, color=_colour(rows["verdict"], legend=None))


def _verdicts(result: CollectionResult) -> Chart:
    return finish(
        _verdict_bars(result.verdicts, result, "Share of tasks").properties(width=style.WIDTH),
        "One metabolite or several?",
        f"Verdicts on {result.comparison()}.",
        "Multivariate: models beat the best single feature. Univariate: that feature beats the "
        "models. Equivalent: they do about as well. Inconclusive: there is a signal, but too few "
        "samples to say which. None: there is no evidence of a difference.",
    )


def _scores(tasks: pd.DataFrame, published: bool) -> Chart:
    pair = ["univariate_score", "multivariate_score"]
    rows = tasks.assign(group=tasks["verdict"].map(VERDICTS.index), best=tasks[pair].max(axis=1))
    rows = rows.sort_values(["group", "best"], ascending=[True, False])[["task", "key", *pair]]
    rows["place"] = np.arange(1, len(rows) + 1)
    ends = rows.assign(kind="Best model", score=rows["multivariate_score"])
    ends = pd.concat([ends, rows.assign(kind="Best single feature", score=rows[pair[0]])])
    scale = alt.Scale(domain=[0.5, len(rows) + 0.5], nice=False)
    across = alt.X("place:Q", title="Tasks, by verdict and best score", scale=scale)
    across = across.axis(labels=False, ticks=False)
    shapes = alt.Scale(domain=["Best model", "Best single feature"], range=["circle", "cross"])
    up = style.score_axis("score", ends["score"])
    colour, crowded = _colour(rows["key"]), len(rows) > 150
    chart = alt.layer(
        plot(rows.drop(columns="task").rename(columns={"univariate_score": "score"}))
        .mark_rule(opacity=0.35, strokeWidth=0.7 if crowded else 1.5)
        .encode(x=across, y=up, y2="multivariate_score:Q", color=colour),
        plot(ends)
        .mark_point(filled=True, size=14 if crowded else 60, opacity=0.9)
        .encode(
            x=across,
            y=up,
            color=colour,
            shape=alt.Shape("kind:N", title=None, scale=shapes),
            tooltip=tips("task", univariate_score=".3f", multivariate_score=".3f"),
        ),
    )
    return finish(
        chart.properties(width=640, height=style.HEIGHT),
        "The best model against the best single feature",
        "Both were chosen on the test scores, so both are optimistic."
        if published
        else "Both were chosen in training.",
        "Each task is a line from its best single feature to its best model. Chance is 0.5.",
    )


def _sizes(tasks: pd.DataFrame) -> Chart:
    rows = tasks[["task", "key", "n_samples", "n_features"]]
    wide, tall = (
        [rows[name].min() / 1.5, rows[name].max() * 1.5] for name in ("n_features", "n_samples")
    )
    axes = {
        "x": alt.X("n_features:Q", title="Features", scale=_log_scale(wide)),
        "y": alt.Y("n_samples:Q", title="Samples", scale=_log_scale(tall)),
    }
    lines = [
        plot({"n_features": wide, "n_samples": [ratio * end for end in wide]})
        .mark_line(color=style.INK, strokeDash=dashes, strokeWidth=1, clip=True)
        .encode(**axes)
        for ratio, dashes in _RATIOS.items()
    ]
    points = (
        plot(rows)
        .mark_point(filled=True, size=36, opacity=0.7)
        .encode(
            **axes,
            color=_colour(rows["key"]),
            tooltip=tips("task", n_samples=",d", n_features=",d"),
        )
    )
    return finish(
        alt.layer(*lines, points).properties(width=style.WIDTH, height=320),
        "Verdicts by the size of the data",
        "Dashed: as many samples as features. Dotted: ten times as many, and a tenth.",
        "Each point is a task. Those below the dashed line are fat data.",
    )


def _log_scale(limits: list[float]) -> alt.Scale:
    return alt.Scale(type="log", domain=[float(limit) for limit in limits], nice=False)


def _fat_data(result: CollectionResult) -> Chart:
    panels = [
        _verdict_bars(rows, result, "Share of tasks").properties(
            width=240,
            title=alt.Title(f"{shape}: {rows['tasks'].sum():,}".capitalize(), fontSize=12),
        )
        for shape, rows in result.fat_data.groupby("shape")
        if rows["tasks"].any()
    ]
    return finish(
        alt.hconcat(*panels).resolve_scale(x="shared"),
        "Verdicts on fat data and on the rest",
        "Fat data has more features than samples.",
        "The number and share of tasks with each verdict, by the shape of their data.",
    )


def _wins(result: CollectionResult) -> Chart:
    names = short(MODEL_NAMES.get(name, name) for name in result.models["model"])
    bars = _share_bars(
        result.models.assign(label=names),
        "wins",
        "Share of tasks",
        tooltip=tips("model", wins=".1f", mean_score=".3f", mean_rank=".1f"),
    )
    return finish(
        bars.properties(width=style.WIDTH),
        "Wins per model",
        "Models that tie share the win.",
        "How often each model has the top held-out score of a task.",
    )


def _map(tasks: pd.DataFrame) -> Chart:
    panels = []
    for column, title in _MAP_KEYS.items():
        named = tasks[column][~tasks[column].isin(_UNNAMED)]
        common = list(named.value_counts().index[: len(style.COLOURS)])
        labels = dict(zip(common, short(common, 22), strict=True))
        keys = [labels.get(value, _UNNAMED[-1]) for value in tasks[column]]
        colours = dict(zip(labels.values(), style.COLOURS, strict=False))
        if _UNNAMED[-1] in keys:
            colours[_UNNAMED[-1]] = style.PALE
        legend = alt.Legend(title=title, orient="bottom", columns=2)
        rows = tasks[["task", "x", "y"]].assign(key=keys)
        x, y = (alt.Scale(domain=style.padded(rows[axis]), nice=False) for axis in "xy")
        panels.append(
            plot(rows.sort_values("key", key=lambda key: key != _UNNAMED[-1], kind="stable"))
            .mark_circle(size=30, opacity=0.8)
            .encode(
                x=alt.X("x:Q", title="First component", scale=x, axis=alt.Axis(tickCount=4)),
                y=alt.Y("y:Q", title="Second component", scale=y, axis=alt.Axis(tickCount=4)),
                color=keyed(colours, legend=legend),
                tooltip=tips("task"),
            )
            .properties(width=200, height=200)
        )
    return finish(
        alt.hconcat(*panels).resolve_scale(color="independent"),
        "What the tasks are about",
        "Principal components of each task's description: its variable, classes and organism.",
        "Each point is a task, and tasks that are described alike lie close together.",
    )
