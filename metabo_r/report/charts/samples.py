"""Figures of the samples in the space of a panel's members."""

import altair as alt
import numpy as np
import pandas as pd

from metabo_r.report.charts import style
from metabo_r.report.charts.layout import cluster
from metabo_r.report.charts.style import Chart, Figures, finish, plot, short, tips
from metabo_r.workflows.panel.results import Panel

_MOST_POINTS, _MOST_COLUMNS, _MOST_SCATTERED = 600, 300, 4


def sample_figures(result: Panel) -> Figures:
    if not result.panel:
        return {}
    wide = result.values.pivot(index=["sample", "class"], columns="feature", values="value")
    wide = wide[list(result.panel)]
    standard = (wide - wide.mean()) / wide.std().replace(0, 1)
    if len(result.panel) == 1:
        return {"scatter": _strip(result, standard), "heatmap": _heatmap(result, standard)}
    return {
        "scatter": _scatter(result, standard),
        "pca": _pca(result, standard),
        "heatmap": _heatmap(result, standard),
    }


def _thinned(values: pd.DataFrame, most: int) -> pd.DataFrame:
    """Evenly spaced samples of each class, so that a small class stays whole."""
    if len(values) <= most:
        return values
    classes = values.groupby(level="class")
    each = max(most // len(classes), 2)
    return pd.concat(
        own.iloc[np.unique(np.linspace(0, len(own) - 1, each).astype(int))] for _, own in classes
    )


def _caution(result: Panel, shown: int, of: int) -> str:
    cut = f" {shown:,} of {of:,} samples are shown." if shown < of else ""
    if result.settings.get("prespecified"):
        return f"The panel was fixed before these samples were seen.{cut}"
    return (
        "The features were chosen on these same samples, so the classes look further apart than "
        f"they will on new ones.{cut}"
    )


def _points(result: Panel, values: pd.DataFrame, size: int) -> Chart:
    """Column k of ``values`` becomes the field ``vk``."""
    table = values.set_axis([f"v{k}" for k in range(values.shape[1])], axis=1).round(3)
    return (
        plot(style.with_class_labels(table.reset_index(), result.classes))
        .mark_point(filled=True, size=size, opacity=0.8)
        .encode(
            color=style.class_colour(result.classes),
            shape=style.class_shape(result.classes),
            tooltip=tips("sample", "class"),
        )
    )


def _strip(result: Panel, values: pd.DataFrame) -> Chart:
    shown = _thinned(values, _MOST_POINTS)
    spread = shown.assign(**{f"{result.panel[0]} offset": np.arange(len(shown)) * 0.618 % 1})
    chart = _points(result, spread, 45).encode(
        x=alt.X("v0:Q", title=f"{short(result.panel, 50)[0]} (standardised)"),
        y=alt.Y("group:N", title=None, scale=alt.Scale(domain=short(result.classes))),
        yOffset=alt.YOffset("v1:Q", scale=alt.Scale(domain=[-0.3, 1.3])),
    )
    return finish(
        chart.properties(width=420, height=60 * len(result.classes)),
        "The panel's one feature",
        _caution(result, len(shown), len(values)),
        "Each point is a sample.",
    )


def _scatter(result: Panel, values: pd.DataFrame) -> Chart:
    strength = result.members.set_index("feature")["effect_size"].abs()
    names = list(strength.sort_values(ascending=False).index[:_MOST_SCATTERED])
    shown = _thinned(values[names], _MOST_POINTS)
    side, letters = {2: (300, 44), 3: (200, 32), 4: (165, 26)}[len(names)]
    labels, points = short(names, letters), _points(result, shown, 34)
    scales = [alt.Scale(domain=style.padded(shown[name]), nice=False) for name in names]

    def cell(row: int, column: int) -> Chart:
        below = labels[column] if row == len(names) - 1 else None
        beside = labels[row] if column == 0 else None
        return points.encode(
            x=alt.X(f"v{column}:Q", title=below, scale=scales[column]).axis(tickCount=4),
            y=alt.Y(f"v{row}:Q", title=beside, scale=scales[row]).axis(tickCount=4, minExtent=22),
        ).properties(width=side, height=side)

    rows = [
        alt.hconcat(*(cell(row, column) for column in range(row)), spacing=10)
        for row in range(1, len(names))
    ]
    strongest = f" of the {len(names)} strongest members" if len(names) < len(result.panel) else ""
    return finish(
        alt.vconcat(*rows, spacing=10),
        "The panel's features, two at a time",
        f"Standardised values{strongest}. {_caution(result, len(shown), len(values))}",
        "Each point is a sample. Two features can separate classes that neither does alone.",
    )


def _pca(result: Panel, values: pd.DataFrame) -> Chart:
    left, lengths, _ = np.linalg.svd(values.to_numpy(), full_matrices=False)
    shares = lengths**2 / (np.sum(lengths**2) or 1)
    shown = _thinned(pd.DataFrame((left * lengths)[:, :2], values.index), _MOST_POINTS)
    x, y = (
        channel(f"v{k}:Q", title=f"PC{k + 1} ({shares[k]:.0%} of the variance)")
        .scale(domain=style.padded(shown[k]), nice=False)
        .axis(tickCount=6)
        for k, channel in enumerate((alt.X, alt.Y))
    )
    return finish(
        _points(result, shown, 55).encode(x=x, y=y).properties(width=400, height=300),
        "PCA of the panel's features",
        _caution(result, len(shown), len(values)),
        "Each point is a sample. This pictures the panel; it is no evidence that it works.",
    )


def _heatmap(result: Panel, values: pd.DataFrame) -> Chart:
    shown = _thinned(values, _MOST_COLUMNS)
    order, branches = cluster(shown.to_numpy())
    shown = shown.iloc[order, cluster(shown.to_numpy().T)[0]]
    samples = shown.index.to_frame(index=False).assign(x=range(len(shown)))
    samples["x2"] = samples["x"] + 1
    cells = pd.concat(
        samples.assign(feature=name, label=label, value=shown[name].to_numpy().round(2))
        for name, label in zip(shown.columns, short(shown.columns), strict=True)
    )
    x = alt.X("x:Q", axis=None, scale=alt.Scale(domain=[0, len(shown)], nice=False))
    tree = plot(branches).mark_rule(color=style.INK, strokeWidth=0.8)
    tree = tree.encode(x=x, x2="x2:Q", y=alt.Y("y:Q", axis=None).scale(nice=False), y2="y2:Q")
    strip = plot(style.with_class_labels(samples, result.classes)).mark_rect()
    strip = strip.encode(
        x=x, x2="x2:Q", color=style.class_colour(result.classes), tooltip=tips("sample", "class")
    )
    scale = alt.Scale(scheme="redblue", domain=[-3, 3], reverse=True, clamp=True)
    legend = alt.Legend(gradientLength=80, values=[-3, 0, 3])
    grid = (
        plot(cells)
        .mark_rect()
        .encode(
            x=x,
            x2="x2:Q",
            y=style.label_rows(cells["label"]).axis(domain=False, ticks=False, labelPadding=6),
            fill=alt.Fill("value:Q", title="z-score", scale=scale, legend=legend),
            tooltip=tips("sample", "class", "feature", value=".2f"),
        )
    )
    chart = alt.vconcat(
        tree.properties(width=style.WIDTH, height=60),
        strip.properties(width=style.WIDTH, height=14),
        grid.properties(width=style.WIDTH, height=alt.Step(22)),
        spacing=3,
    )
    return finish(
        chart,
        "Clustered heat map",
        _caution(result, len(shown), len(values)),
        "Each column is a sample. Samples and features are ordered by Ward's clustering, which "
        "does not see the classes in the strip above.",
    )
