"""PLS and OPLS: held-out scores, the permutation test, VIP and the S-plot."""

from dataclasses import replace

import numpy as np

from metabo_r.core.errors import in_words
from metabo_r.report.drawing import figure as f
from metabo_r.report.drawing.crowding import uncrowded
from metabo_r.report.drawing.figure import Axis, Figure, Look, Shade, layer
from metabo_r.report.drawing.labels import short
from metabo_r.report.drawing.patterns import NO_EVIDENCE, bar_figure, null_figure
from metabo_r.report.section import Section
from metabo_r.workflows.pls.result import PLSResult

_TOP, _NAMED, _BINS, _MOST_POINTS = 20, 8, 40, 2000


def _caution(result: PLSResult) -> str:
    return result.inseparable or NO_EVIDENCE * (result.p_value is not None and not result.predicts)


def _scores(result: PLSResult) -> Figure:
    points = result.scores.iloc[:: -(-len(result.scores) // _MOST_POINTS)]
    at = {"x": points["score_1"], "y": points["score_2"]}
    at["key" if result.classes else "shade"] = points["target"]
    names = (
        ("Predictive score", "Orthogonal score") if result.orthogonal else ("Score 1", "Score 2")
    )
    test = "" if result.p_value is None else f", p = {result.p_value:.2g}"
    adjusted = (
        f" Adjusted for {in_words(short(result.adjusted_for))}." if result.adjusted_for else ""
    )
    cut = f" {len(points):,} samples are shown." * (len(points) < len(result.scores))
    figure = Figure(
        f"{result.method} scores of held-out samples",
        f"Q² = {result.q2:.2f}{test}.{adjusted}{cut} {result.inseparable or ''}",
        "Each sample is placed by models that did not see it. The usual plot, of training scores, "
        "separates even pure noise.",
        [
            layer("segment", Look(f.PALE), x=0, size=0.8),
            layer("segment", Look(f.PALE), y=0, size=0.8),
            layer("point", size=8, opacity=0.85, tips=points[["sample", "target"]], **at),
        ],
        Axis(f"{names[0]}, held out"),
        Axis(f"{names[1]}, held out"),
        f.looks(result.classes),
        "Class",
        width=400,
        height=300,
    )
    if result.classes:
        return figure
    low, high = (float(f"{end:.3g}") for end in points["target"].quantile([0.02, 0.98]))
    return replace(figure, shade=Shade(short([result.target])[0], (low, high), (f.ORANGE, f.BLUE)))


def _permutations(result: PLSResult) -> Figure | None:
    null = result.null_q2
    if not len(null):
        return None
    bins = np.histogram(null, _BINS, (min(*null, result.q2), max(*null, result.q2)))
    titles = (
        "Q² against that of a shuffled target",
        f"{len(null):,} shuffles, each through the whole cross-validation.",
        "A model that predicts puts the solid line above zero and to the right of the dashed one.",
    )
    x = Axis(f"Q² ({result.q2:.2f}, p = {result.p_value:.2g})")
    return null_figure(titles, bins, np.quantile(null, 0.95), result.q2, x, "target")


def _vip(result: PLSResult) -> Figure:
    top = result.features.dropna(subset="vip").head(_TOP)
    titles = (
        "Variable importance in projection",
        f"From the fit to all samples. {_caution(result)}",
        "VIP ranks features and is no test: about a third of them pass 1 even in pure noise.",
    )
    tips = top[["feature", "vip", "loading"]]
    return bar_figure(titles, top["feature"], top["vip"], Axis("VIP"), tips=tips)


def _s_plot(result: PLSResult) -> Figure:
    table = result.features.dropna(subset="vip")
    table = table.assign(x=table["covariance"], y=table["correlation"])
    points = uncrowded(table)
    named = table.loc[(table["x"] * table["y"]).nlargest(_NAMED if result.predicts else 0).index]
    rises = result.positive or (None if result.classes else result.target)
    return Figure(
        "S-plot",
        "From the fit to all samples. "
        + (f"Features to the right rise with {short([rises])[0]}. " if rises else "")
        + _caution(result),
        "Features at the two ends both change much and change reliably.",
        [
            layer("segment", Look(f.PALE), x=0, size=0.8),
            layer("segment", Look(f.PALE), y=0, size=0.8),
            layer(
                "point",
                x=points["x"],
                y=points["y"],
                size=6,
                opacity=0.7,
                tips=points[["feature", "vip"]],
            ),
            layer("name", x=named["x"], y=named["y"], label=named["feature"]),
        ],
        Axis("Covariance with the first score"),
        Axis("Correlation with the first score", (-1, 1)),
        height=320,
    )


SECTIONS = (
    Section(
        result=PLSResult,
        name="pls",
        heading="Partial least squares",
        function="fit_pls",
        tables={"features": "Features", "explained": "Components", "scores": "Scores"},
        paper=("features", "explained"),
        figures={"scores": _scores, "permutations": _permutations, "vip": _vip, "s_plot": _s_plot},
    ),
)
