"""The ROC curve and the calibration of any result that has their tables."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from metabo_r.report.drawing.figure import GUIDE, Figure, layer, looks
from metabo_r.report.drawing.patterns import SHARE

_ROC_POINTS = 300
_DIAGONAL = layer("segment", GUIDE, x=0, y=0, x2=1, y2=1, size=1)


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
    return Figure(
        f"ROC curve of the {subject}",
        f"{what} {area['value']:.2f} (95% interval {area['low']:.2f} to {area['high']:.2f}). {how}",
        "Each point on the curve is one threshold. The diagonal is guessing.",
        [_DIAGONAL, layer("line", x=x, y=y, size=2, tips=curves, **_by_class(result, curves))],
        replace(SHARE, title="1 - specificity"),
        replace(SHARE, title="Sensitivity"),
        **_square(result),
    )


def calibration(result: Any, how: str) -> Figure | None:
    bins = result.calibration
    if bins.empty:
        return None
    along = {"x": bins["predicted"], **_by_class(result, bins)}
    return Figure(
        "Calibration",
        how,
        "On the diagonal, a predicted probability is as often right as it says. Bars are 95% "
        "intervals.",
        [
            _DIAGONAL,
            layer("segment", y=bins["low"], y2=bins["high"], opacity=0.4, **along),
            layer("line", y=bins["observed"], **along),
            layer("point", y=bins["observed"], tips=bins, **along),
        ],
        replace(SHARE, title="Predicted probability"),
        replace(SHARE, title="Observed share"),
        **_square(result),
    )


def _by_class(result: Any, table: pd.DataFrame) -> dict[str, Any]:
    return {"key": table["class"]} if result.positive is None else {}


def _square(result: Any) -> dict[str, Any]:
    return {"keys": looks(result.classes), "legend": "Class", "width": 290, "height": 290}
