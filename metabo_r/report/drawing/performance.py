"""The figures of any `Performance`: ROC, calibration, confusion, decision curve and agreement."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from metabo_r.evaluate.metrics import metrics_in_words
from metabo_r.report.drawing import figure as f
from metabo_r.report.drawing.figure import GUIDE, Axis, Figure, Layer, Look, Shade, layer, looks
from metabo_r.report.drawing.patterns import SHARE, observed_and_predicted

#: For a `Section`: the titles of the tables, and those that a paper prints.
TABLES = {
    "metrics": "Performance, with 95% intervals",
    "by_class": "Performance by class",
    "confusion": "Confusion matrix",
    "participants": "Participants",
    "flow": "Flow of samples and features",
}
PAPER = ("metrics", "confusion", "participants", "flow")

_FIT = {"brier": "Brier score", "calibration_slope": "slope", "calibration_intercept": "intercept"}
_ROC_POINTS = 300
_DIAGONAL = layer("segment", GUIDE, x=0, y=0, x2=1, y2=1, size=1)
_SQUARE: dict[str, Any] = {"width": 290, "height": 290}


def figures(
    subject: Callable[[Any], str], how: Callable[[Any], str]
) -> dict[str, Callable[[Any], Figure | None]]:
    """For a `Section`. Given a result, they name its model, and say which samples scored it."""
    return {
        "roc": lambda result: roc(result, subject(result), how(result)),
        "agreement": lambda result: agreement(result, how(result)),
        "confusion": lambda result: confusion(result, how(result)),
        "calibration": lambda result: calibration(result, how(result)),
        "decision_curve": lambda result: decision_curve(result, how(result)),
    }


def roc(result: Any, subject: str, how: str) -> Figure | None:
    """``how`` says which samples it rests on."""
    if result.roc.empty:
        return None
    curves = pd.concat(
        curve.iloc[np.unique(np.linspace(0, len(curve) - 1, _ROC_POINTS).astype(int))]
        for _, curve in result.roc.groupby("class", sort=False)
    )
    area = result.metrics.set_index("metric").loc["auc"]
    two = result.positive is not None
    what = f"Detecting {result.positive}: AUC" if two else "Each class against the rest: mean AUC"
    x, y = 1 - curves["specificity"], curves["sensitivity"]
    layers = [_DIAGONAL, layer("line", x=x, y=y, size=2, tips=curves, **_by_class(result, curves))]
    caption = "Each point on the curve is one threshold. The diagonal is guessing."
    style = _square(result)
    if two:
        points = _operating_points(result)
        layers.append(layer("point", size=11, **points))
        marks = Look(f.RED), Look(f.INK, "diamond")
        style |= {"keys": dict(zip(points["key"], marks, strict=False)), "legend": ""}
    if two and "low" in curves:
        layers.insert(0, _band(curves))
        caption += " The band is the 95% interval of the sensitivity at each specificity."
    return Figure(
        f"ROC curve of the {subject}",
        f"{what} {area['value']:.2f} (95% interval {area['low']:.2f} to {area['high']:.2f}). {how}",
        caption,
        layers,
        replace(SHARE, title="1 - specificity"),
        replace(SHARE, title="Sensitivity"),
        **style,
    )


def _band(curve: pd.DataFrame) -> Layer:
    limits = curve.groupby(1 - curve["specificity"]).agg({"low": "max", "high": "max"})
    return layer("band", x=limits.index, y=limits["low"], y2=limits["high"], opacity=0.15)


def _operating_points(result: Any) -> dict[str, Any]:
    value = result.metrics.set_index("metric")["value"]
    rules = {"": "At the default threshold"}
    if "recall_at_threshold" in value:
        rules["_at_threshold"] = "At the threshold for specificity"
    points = pd.DataFrame(
        [(value[f"recall{rule}"], value[f"specificity{rule}"]) for rule in rules],
        columns=["sensitivity", "specificity"],
    )
    x, y = 1 - points["specificity"], points["sensitivity"]
    return {"x": x, "y": y, "key": list(rules.values()), "tips": points}


def calibration(result: Any, how: str) -> Figure | None:
    bins = result.calibration
    if bins.empty or result.outcome:
        return None
    along = {"x": bins["predicted"], **_by_class(result, bins)}
    value, fit = result.metrics.set_index("metric")["value"], "With classes weighted equally."
    if "brier" in value:
        shown = value[list(_FIT)].dropna()
        said = ", ".join(f"{_FIT[name]} {figure:z.2f}" for name, figure in shown.items())
        fit = f"At the study's own prevalence: {said}."
    two = result.positive is not None  # the bars of several classes would hide their curves
    bars = [layer("segment", y=bins["low"], y2=bins["high"], opacity=0.4, **along)] if two else []
    return Figure(
        "Calibration",
        f"{fit} {how}",
        "On the diagonal, a predicted risk comes true as often as it says: the slope is then 1 and "
        "the intercept 0." + " Bars are 95% intervals." * two,
        [
            _DIAGONAL,
            *bars,
            layer("line", y=bins["observed"], **along),
            layer("point", y=bins["observed"], tips=bins, **along),
        ],
        replace(SHARE, title="Predicted risk"),
        replace(SHARE, title="Observed share"),
        **_square(result),
    )


def confusion(result: Any, how: str) -> Figure | None:
    cells = result.confusion
    if cells.empty:
        return None
    across, down = f.columns(cells["prediction"], "Predicted"), f.rows(cells["class"], "True class")
    x, y, share = across.at(cells["prediction"]), down.at(cells["class"]), cells["share"].fillna(0)
    labels = [f"{round(count, 1):,g}" for count in cells["samples"]]
    side = int(np.clip(60 * len(result.classes), 180, 420))
    return Figure(
        "Confusion matrix",
        how,
        "Numbers are samples, as a mean where the folds were repeated. Right answers lie on the "
        "diagonal.",
        [f.tiles(x, y, shade=share, tips=cells), layer("text", x=x, y=y, label=labels, size=13)],
        across,
        down,
        shade=Shade("Share of the class", (0, 1), ("#FFFFFF", f.SKY)),
        width=side,
        height=side,
    )


def decision_curve(result: Any, how: str) -> Figure | None:
    if result.decision_curve.empty:
        return None
    prevalence = result.decision_curve["prevalence"].iloc[0]
    lowest = -0.25 * prevalence
    curve = result.decision_curve.drop(columns="prevalence")
    curve = curve[curve["threshold"] <= np.clip(10 * prevalence, 0.1, 0.9)]
    keys = {
        "Act on the model": Look(f.BLUE),
        "Act on everyone": Look(f.ORANGE, dash="dashed"),
        "Act on no one": Look(f.GREY, dash="dotted"),
    }
    model, everyone, no_one = keys
    above = curve[curve["treat_all"] >= lowest]
    benefit = curve["net_benefit"].clip(lower=lowest)
    return Figure(
        "Decision curve",
        f"At a prevalence of {100 * prevalence:.3g}%. {how}",
        "The threshold is the risk at which one would act. The model helps where its curve lies "
        "above both others. Net benefit counts cases found per subject, less the false alarms "
        "weighted by the odds of the threshold. Great harm is cut off at the bottom.",
        [
            layer("segment", y=0, key=no_one),
            layer("line", x=above["threshold"], y=above["treat_all"], key=everyone),
            layer("line", x=curve["threshold"], y=benefit, key=model, size=2, tips=curve),
        ],
        Axis("Threshold of risk", (0, curve["threshold"].max()), format=".0%"),
        Axis("Net benefit", (lowest, 1.05 * prevalence)),
        keys,
        width=360,
    )


def agreement(result: Any, how: str) -> Figure | None:
    """Observed against predicted, for a numeric outcome."""
    if not result.outcome or result.predictions.empty:
        return None
    answers = result.predictions.dropna(subset="prediction")
    dots = answers.groupby("sample", as_index=False)[["observed", "prediction"]].mean()
    said = metrics_in_words(result.metrics)
    errors = f"R² {said['r_squared']}, root mean squared error {said['rmse']}."
    return observed_and_predicted(dots, result.outcome, f"{errors} {how}")


def _by_class(result: Any, table: pd.DataFrame) -> dict[str, Any]:
    return {"key": table["class"]} if result.positive is None else {}


def _square(result: Any) -> dict[str, Any]:
    return {"keys": looks(result.classes), "legend": "Class", **_SQUARE}
