"""What an analysis holds beside its parts: the pairs of classes."""

import numpy as np
import pandas as pd

from metabo_r.report.drawing import figure as f
from metabo_r.report.drawing.figure import Axis, Figure, Look, layer
from metabo_r.report.drawing.labels import pair_labels
from metabo_r.report.drawing.patterns import CHANCE, SCORE
from metabo_r.report.section import Section
from metabo_r.workflows.analysis.workflow import Analysis


def _pairs(result: Analysis) -> Figure | None:
    pairs = result.pairs
    if pairs.empty:
        return None
    keys = {"Best single feature": Look(f.RED, "diamond"), "Best model": Look(f.BLUE)}
    y, place = f.rows(pair_labels(pairs["positive"], pairs["control"])), -np.arange(len(pairs))
    dots = pd.concat(
        pairs.assign(key=key, score=pairs[f"{kind}_score"], y=place - below)
        for key, kind, below in zip(keys, ("univariate", "multivariate"), (0.02, 0.28), strict=True)
    )
    low, tips = min(0.5, dots["score"].min()) - 0.03, dots[["task", "score", "q_value"]]
    return Figure(
        "Pairs of classes: one feature or several",
        "The verdict of each pair is above its scores.",
        "Each pair has a benchmark of its own. Under the default protocol its verdict is 'none' "
        "unless it holds at a false discovery rate of 5% over these pairs.",
        [
            layer("segment", Look(f.PALE), y=place - 0.15, size=0.7),
            layer("segment", x=0.5, key="Chance"),
            layer("point", x=dots["score"], y=dots["y"], key=dots["key"], size=9, tips=tips),
            layer("text", x=0.5, y=place + 0.25, label=pairs["verdict"], align="left"),
        ],
        Axis(SCORE, (low, 1.02)),
        y,
        keys | CHANCE,
        width=380,
        height=38 * len(pairs),
    )


SECTIONS = (
    Section(
        result=Analysis,
        name="analysis",
        heading="Pairs of classes",
        function="analyze",
        tables={"pairs": "Benchmarks of pairs"},
        paper=("pairs",),
        figures={"pairs": _pairs},
    ),
)
