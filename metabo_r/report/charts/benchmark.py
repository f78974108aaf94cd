"""Figures of single features and of the benchmark."""

import altair as alt
import numpy as np
import pandas as pd

from metabo_r.core.results import FALSE_DISCOVERY_RATE
from metabo_r.report.charts import style
from metabo_r.report.charts.style import Chart, Figures, finish, keyed, plot, short, tips
from metabo_r.workflows.benchmark.result import BenchmarkResult
from metabo_r.workflows.benchmark.screening import ScreenResult

MODEL_NAMES = {
    "plsda": "PLS-DA",
    "elastic_net": "elastic net",
    "svm_linear": "linear SVM",
    "svm_rbf": "RBF SVM",
    "tree": "decision tree",
    "forest": "random forest",
    "scm": "SCM",
    "random_scm": "random SCM",
    "adaboost": "AdaBoost",
    "gradient_boosting": "gradient boosting",
    "scm_boost": "boosted SCM",
    "xgboost": "XGBoost",
}
_LEADERS, _GROUPS = 15, 8


def benchmark_figures(result: BenchmarkResult) -> Figures:
    return {
        "scores": scores(result),
        "features": _leading_features(result),
        "cooccurrence": _cooccurrence(result),
        "deletion": _deletion(result),
    }


def screen_figures(result: ScreenResult) -> Figures:
    return {"features": _leading_features(result)}


def scores(result: BenchmarkResult) -> Chart:
    features = result.features.dropna(subset="score")
    ranked = style.thinned_ranks(features[["feature", "score", "q_value"]])
    models = result.models.assign(
        label=short(MODEL_NAMES.get(name, name) for name in result.models["model"])
    )
    published = result.settings["protocol"] == "published"
    chosen = "chosen on test scores" if published else "chosen in training"
    model, single, chance = f"Best model, {chosen}", f"Best feature, {chosen}", "Chance"
    noise = "Top feature on shuffled labels (95%)"
    looks = {
        model: (style.BLUE, style.SOLID),
        single: (style.RED, style.DASHED),
        chance: (style.GREY, style.DOTTED),
        noise: (style.PALE, style.SOLID),
    }
    keys = style.line_keys(looks, columns=2)
    levels = [result.multivariate_score, result.univariate_score, 0.5]
    y = style.score_axis("score", models[["score", "low"]], ranked["score"], levels)
    lines = (
        plot({"key": [model, single, chance], "score": levels})
        .mark_rule(strokeWidth=1.5)
        .encode(y=y, tooltip=tips("key", score=".3f"), **keys)
    )
    across = alt.X("label:N", title=None, sort=None, axis=alt.Axis(labelAngle=-45))
    base = plot(models).encode(x=across)
    left = alt.layer(
        lines,
        base.mark_rule(color=style.BLUE, opacity=0.5).encode(y="low:Q", y2="high:Q"),
        base.mark_circle(color=style.BLUE, size=70, opacity=1).encode(
            y=y, tooltip=tips("model", score=".3f", low=".3f", high=".3f", times_chosen="d")
        ),
    ).properties(width=max(22 * len(models), 110), height=style.HEIGHT)
    low, high = result.noise_range
    right = alt.layer(
        plot({"key": [noise], "low": [low], "high": [high]})
        .mark_rect(opacity=0.7)
        .encode(y="low:Q", y2="high:Q", color=keys["color"]),
        lines,
        plot(ranked)
        .mark_circle(color=style.RED, size=26, opacity=0.85)
        .encode(
            x=style.rank_axis(len(features), "Single features, by rank"),
            y=y,
            tooltip=tips("feature", rank=",d", score=".3f", q_value=".2g"),
        ),
    ).properties(width=340, height=style.HEIGHT)
    return finish(
        alt.hconcat(left, right, spacing=16).resolve_scale(y="shared"),
        "Models against single features",
        f"{result.comparison()}. The top dots are the best of many and overstate"
        + (", and so do the lines." if published else "; quote the lines."),
        "Each dot is one model (left, with its 95% interval where there is one) or one feature "
        "(right), scored on samples that it was not fitted to. A feature in or below the grey "
        "band does no better than the luckiest feature does when labels are shuffled.",
    )


def _leading_features(result: BenchmarkResult | ScreenResult) -> Chart:
    top = result.features.dropna(subset="score").head(_LEADERS)
    passes = top["q_value"] <= FALSE_DISCOVERY_RATE
    keys = {"Significant (q ≤ 0.05)": style.RED, "Not significant": style.GREY}
    top = top.assign(label=short(top["feature"]), key=np.where(passes, *keys))
    scale = alt.Scale(domain=[min(0.5, top["score"].min()), 1], nice=False)
    x = alt.X("score:Q", title="Balanced accuracy, held out (0.5 is chance)", scale=scale)
    base = plot(top.assign(chance=0.5)).encode(x=x, y=style.label_rows(top["label"]))
    shapes = alt.Scale(domain=list(keys), range=["circle", "diamond"])
    chart = base.mark_rule(color=style.PALE).encode(x2="chance:Q") + base.mark_point(
        filled=True, size=80, opacity=1
    ).encode(
        color=keyed(keys),
        shape=alt.Shape("key:N", title=None, scale=shapes),
        tooltip=tips("feature", score=".3f", effect_size=".2f", q_value=".2g"),
    )
    none = not passes.any() or getattr(result, "verdict", None) == "none"
    return finish(
        chart.properties(width=340, height=alt.Step(18)),
        "The leading single features",
        f"These are the best of {len(result.features):,} on the same samples, so their scores "
        f"overstate. {'Noise alone can reach such scores.' if none else ''}",
        "Each feature is scored by one threshold, set on training samples. Significance is by a "
        "rank test, at a false discovery rate of 5%.",
    )


def _cooccurrence(result: BenchmarkResult) -> Chart | None:
    groups = result.cooccurrence.groupby("size").head(_GROUPS)
    if groups.empty:
        return None
    members = [list(row.dropna()) for _, row in groups.filter(like="feature_").iterrows()]
    table = groups[["trees", "share"]].assign(key=np.where(groups["size"] == 2, "Pair", "Triplet"))
    chart = set_chart(
        table,
        members,
        alt.Y("trees:Q", title="Trees per forest", axis=alt.Axis(tickCount=4)),
        tips("features", trees=".1f", share=".0%"),
        keyed({"Pair": style.BLUE, "Triplet": style.ORANGE}),
    )
    return finish(
        chart,
        "Features that trees use together",
        "From the tuned forests, on their training samples: this shows use, not performance. "
        + (style.NO_EVIDENCE if result.verdict == "none" else ""),
        "Each column is a pair or triplet of features, marked by dots. Its bar is the mean number "
        "of trees in a forest that use all of them.",
    )


def set_chart(
    table: pd.DataFrame,
    members: list[list[str]],
    height: alt.Y,
    tooltip: list[alt.Tooltip],
    colour: alt.Color,
) -> Chart:
    """A bar per set of features, over dots that mark its members, so long names stay legible."""
    table = table.assign(column=range(len(table)), features=[" + ".join(m) for m in members])
    dots = table.assign(feature=members).explode("feature")
    dots["label"] = short(dots["feature"])
    x, width = alt.X("column:O", axis=None), max(26 * len(table), 130)
    bars = plot(table).mark_bar(size=18).encode(x=x, y=height, color=colour, tooltip=tooltip)
    rows = style.label_rows(dots["label"]).axis(grid=True, domain=False, ticks=False)
    base = plot(dots).encode(x=x, y=rows, color=colour)
    matrix = base.mark_line().encode(detail="column:O") + base.mark_circle(
        size=90, opacity=1
    ).encode(tooltip=tips("feature"))
    return alt.vconcat(
        bars.properties(width=width, height=130),
        matrix.properties(width=width, height=alt.Step(17)),
        spacing=4,
    )


def _deletion(result: BenchmarkResult) -> Chart | None:
    if len(result.deletion) < 2:
        return None
    x = alt.X(
        "removed:O",
        title="Top features removed",
        scale=alt.Scale(type="point", padding=0.3),
        axis=alt.Axis(labelAngle=0),
    )
    tooltip = tips(removed=",d", score=".3f", low=".3f", high=".3f")
    chart = style.score_curve(result.deletion, x, tooltip) + style.level(0.5, "Chance")
    return finish(
        chart.properties(width=style.WIDTH, height=240),
        "The best model without its top features",
        "Features are ranked and removed within each training part.",
        "A fall at once means that a few features carry the signal; a slow one, that many can "
        "stand in for them. The band, where there is one, is the 95% interval.",
    )


def pair_scores(pairs: pd.DataFrame) -> Chart | None:
    """The table ``pairs`` of an analysis."""
    if pairs.empty:
        return None
    keys = {"Best single feature": style.RED, "Best model": style.BLUE}
    pairs = pairs.assign(label=style.pair_labels(pairs["positive"], pairs["control"]))
    dots = pd.concat(
        pairs.assign(key=key, score=pairs[f"{kind}_score"])
        for key, kind in zip(keys, ("univariate", "multivariate"), strict=True)
    )
    scale = alt.Scale(domain=[min(0.5, dots["score"].min()) - 0.03, 1], nice=False)
    x = alt.X("score:Q", title="Balanced accuracy, held out (0.5 is chance)", scale=scale)
    y = style.label_rows(pairs["label"]).axis(grid=True, ticks=False, labelPadding=6)
    shapes = alt.Scale(domain=list(keys), range=["diamond", "circle"])
    chart = alt.layer(
        plot({"score": [0.5]}).mark_rule(color=style.GREY, strokeDash=style.DASHED).encode(x=x),
        plot(dots)
        .mark_point(size=110, strokeWidth=2, opacity=1)
        .encode(
            x=x,
            y=y,
            color=keyed(keys, legend=alt.Legend(orient="bottom")),
            shape=alt.Shape("key:N", title=None, scale=shapes),
            tooltip=tips("task", "key", "verdict", score=".3f", q_value=".2g"),
        ),
        plot(pairs).mark_text(align="left", dx=14).encode(x=alt.value(380), y=y, text="verdict:N"),
    )
    return finish(
        chart.properties(width=380, height=alt.Step(28)),
        "Pairs of classes: one feature or several",
        "The verdict of each pair is on the right.",
        "Each pair has a benchmark of its own. Under the default protocol its verdict is 'none' "
        "unless it holds at a false discovery rate of 5% over these pairs.",
    )
