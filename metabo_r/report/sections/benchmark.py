"""Single features, and the benchmark."""

from dataclasses import replace

import numpy as np
import pandas as pd

from metabo_r.core.results import FALSE_DISCOVERY_RATE
from metabo_r.models.names import model_name
from metabo_r.report.drawing import figure as f
from metabo_r.report.drawing import patterns, performance
from metabo_r.report.drawing.figure import Axis, Figure, Look, layer
from metabo_r.report.drawing.volcano import volcano
from metabo_r.report.section import DESIGN_TABLES, Section
from metabo_r.workflows.benchmark.result import BenchmarkResult
from metabo_r.workflows.benchmark.screening import ScreenResult

_LEADERS, _GROUPS = 15, 6
_HELD_OUT = "Each sample is predicted by a model that was chosen and fitted without it."


def _scores(result: BenchmarkResult) -> Figure:
    features = result.features.dropna(subset="score")
    ranked = patterns.ranked(features[["feature", "score", "q_value"]])
    models = result.models.assign(model=result.models["model"].map(model_name))
    published = result.settings["protocol"] == "published"
    chosen = "chosen on test scores" if published else "chosen in training"
    lines = {
        f"Best model, {chosen}": Look(f.BLUE),
        f"Best feature, {chosen}": Look(f.RED, dash="dashed"),
        **patterns.CHANCE,
    }
    noise = "Top feature on shuffled labels (95%)"
    levels = [result.multivariate_score, result.univariate_score, result.chance]
    # The features lie to the right of the models, by the logarithm of their rank.
    places, start, span = np.arange(len(models)), len(models) + 0.5, max(len(models) * 0.8, 5)
    per_decade = span / np.log10(max(len(features), 2))
    ticks = dict(enumerate(models["model"])) | {
        start + power * per_decade: f"{10**power:,}" for power in range(len(str(len(features))))
    }
    along, (low, high) = start + np.log10(ranked["rank"]) * per_decade, result.noise_range
    end = start + span + 0.5
    return Figure(
        "Models against single features",
        f"For {result.comparison()}. The top dots are the best of many and overstate"
        + (", and so do the lines." if published else "; quote the lines."),
        "Each dot is one model (left, with its 95% interval where there is one) or one feature "
        "(right), scored on samples that it was not fitted to. A feature in or below the grey "
        "band does no better than the luckiest feature does when labels are shuffled.",
        [
            layer("rect", x=start - 0.5, x2=end, y=low, y2=high, key=noise, opacity=0.7),
            layer("segment", y=levels, key=list(lines), tips=pd.DataFrame({"score": levels})),
            layer("segment", x=places, y=models["low"], y2=models["high"], size=1, opacity=0.5),
            layer("point", x=places, y=models["score"], tips=models),
            layer("point", Look(f.RED), x=along, y=ranked["score"], size=5, tips=ranked),
        ],
        Axis("Models, and single features by rank", (-0.7, end), ticks),
        patterns.score_axis(
            models[["score", "low"]],
            ranked["score"],
            levels,
            result.noise_range,
            numeric=bool(result.outcome),
        ),
        lines | {noise: Look(f.PALE)},
        width=600,
    )


def _leading_features(result: BenchmarkResult | ScreenResult) -> Figure:
    tested = result.features.dropna(subset="score")
    top = tested.head(_LEADERS)[["feature", "score", "effect_size", "q_value"]]
    passes = top["q_value"] <= FALSE_DISCOVERY_RATE
    none = not passes.any() or getattr(result, "verdict", None) == "none"
    y, key = f.rows(top["feature"]), np.where(passes, *patterns.SIGNIFICANCE)
    chance, axis = 0 if result.outcome else 0.5, patterns.score_axis(numeric=bool(result.outcome))
    return Figure(
        "The leading single features",
        f"These are the best of {len(tested):,} on the same samples, so their scores overstate. "
        + ("Noise alone can reach such scores." if none else ""),
        f"Each feature is scored by one rule, set on training samples. Chance is {chance}. "
        "Significance is at a false discovery rate of 5%.",
        [
            layer("segment", Look(f.PALE), x=chance, x2=top["score"], y=y.at(top["feature"])),
            layer("point", x=top["score"], y=y.at(top["feature"]), key=key, size=9, tips=top),
        ],
        Axis(axis.title, (min(chance, top["score"].min() - 0.02), 1.02)),
        y,
        patterns.SIGNIFICANCE,
        width=340,
        height=40,
    )


def _if_noise(result: BenchmarkResult) -> str:
    return patterns.NO_EVIDENCE if result.verdict == "none" else ""


def _importance(result: BenchmarkResult) -> Figure | None:
    top = result.consensus.head(_LEADERS)
    titles = (
        "What the models lean on",
        f"From their training samples: this shows use, not performance. {_if_noise(result)}",
        "Each model's importances sum to 1, and are averaged over the models.",
    )
    x = Axis("Mean share of importance", format=".0%")
    if top.empty:
        return None
    return patterns.bar_figure(titles, top["feature"], top["importance"], x, tips=top)


def _cooccurrence(result: BenchmarkResult) -> Figure | None:
    groups = result.cooccurrence.groupby("size").head(_GROUPS)
    if groups.empty:
        return None
    keys = {"Pair": Look(f.BLUE), "Triplet": Look(f.ORANGE)}
    sets = pd.DataFrame({"height": groups["trees"], "key": np.where(groups["size"] == 2, *keys)})
    titles = (
        "Features that trees use together",
        "Numbers are trees per tuned forest, on their training samples: this shows use, not "
        f"performance. {_if_noise(result)}",
        "Each column is a pair or triplet of features, marked by dots. Its bar is the mean number "
        "of trees in a forest that use all of them.",
    )
    members = [list(row.dropna()) for _, row in groups.filter(like="feature_").iterrows()]
    texts = [f"{trees:.{trees < 10:d}f}" for trees in groups["trees"]]
    return patterns.set_figure(titles, members, sets.assign(text=texts), keys=keys)


def _deletion(result: BenchmarkResult) -> Figure | None:
    curve = result.deletion
    if len(curve) < 2:
        return None
    return Figure(
        "The best tuned model without its top features",
        "Features are ranked and removed within each training part.",
        "A fall at once means that a few features carry the signal; a slow one, that many can "
        "stand in for them. The band, where there is one, is the 95% interval.",
        [
            *patterns.score_curve(range(len(curve)), curve),
            layer("segment", y=result.chance, key="Chance"),
        ],
        patterns.steps(curve["removed"], "Top features removed"),
        patterns.score_axis(curve[["score", "low"]], result.chance, numeric=bool(result.outcome)),
        patterns.CHANCE,
    )


_SCREEN = Section(
    result=ScreenResult,
    name="screen",
    heading="Single features",
    function="screen_features",
    tables={"features": "Single features"},
    paper=("features",),
    figures={"features": _leading_features, "volcano": volcano},
)
SECTIONS = (
    _SCREEN,
    replace(
        _SCREEN,
        result=BenchmarkResult,
        name="benchmark",
        heading="One feature or several",
        function="benchmark_models",
        tables={
            "features": "Single features",
            "models": "Models (inner score is from training, and optimistic)",
            **performance.TABLES,
            "consensus": "Features that the models rely on",
            "rules": "Rules of the Set Covering Machine, fitted to all samples",
            "splits": "What each training part chose",
            **DESIGN_TABLES,
        },
        main="models",
        paper=("models", "features", "metrics", *DESIGN_TABLES),
        figures={
            "scores": _scores,
            **performance.figures(lambda _: "best model", lambda _: _HELD_OUT),
            **_SCREEN.figures,
            "importance": _importance,
            "cooccurrence": _cooccurrence,
            "deletion": _deletion,
        },
        alone=("volcano", "importance", "confusion", "calibration", "decision_curve"),
    ),
)
