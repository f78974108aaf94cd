"""The volcano plot of any result whose ``features`` have an effect and a p-value."""

from typing import Any

import numpy as np
import pandas as pd

from metabo_r.core.results import FALSE_DISCOVERY_RATE
from metabo_r.report.drawing import figure as f
from metabo_r.report.drawing.crowding import uncrowded
from metabo_r.report.drawing.figure import Axis, Figure, Look, layer
from metabo_r.report.drawing.labels import short

_KEYS = {
    "In the panel": Look(f.RED, "diamond"),
    "Significant by ranks (5% FDR)": Look(f.SKY),
    "Other": Look("#C4C4C4"),
}
_NAMED_MEMBERS, _NAMED_LEADERS = 20, 5


def volcano(result: Any) -> Figure | None:
    """A panel's members are named or, where there is none, the most significant features."""
    features = result.features.dropna(subset=["effect_size", "p_value"])
    if features.empty:
        return None
    panel = getattr(result, "panel", ())
    unlogged = features["log2_fold_change"].isna()
    by_fold = unlogged.mean() < 0.05 and not unlogged[features["feature"].isin(panel)].any()
    field = "log2_fold_change" if by_fold else "effect_size"
    features = features[np.isfinite(features[field])]
    kind = np.where(features["q_value"] <= FALSE_DISCOVERY_RATE, 1, 2)
    points = features[["feature", field, "p_value", "q_value"]].assign(
        x=features[field],
        y=-np.log10(features["p_value"].clip(lower=1e-300)),
        kind=kind * ~features["feature"].isin(panel),
    )
    members, others = (points[(points["kind"] == 0) == own] for own in (True, False))
    points = pd.concat([members, uncrowded(others.sort_values("kind", kind="stable"))])
    named = points[points["kind"] == int(not panel)]
    named = named.nlargest(_NAMED_MEMBERS if panel else _NAMED_LEADERS, "y")
    layers = [
        layer("point", x=own["x"], y=own["y"], key=key, size=size, tips=own.iloc[:, :4])
        for number, key, size in reversed(list(zip(range(3), _KEYS, (11, 5, 5), strict=True)))
        for own in [points[points["kind"] == number]]
    ]
    names = short(result.classes or [result.outcome], 20)
    measure = "log2 fold change" if by_fold else "Standardised difference"
    if result.outcome:
        measure = f"Association with {names[0]}"
    else:
        measure += (
            f", {names[1]} over {names[0]}" if result.positive else ", highest class over lowest"
        )
    chosen_here = panel and not result.settings.get("prespecified")
    return Figure(
        "Volcano plot",
        f"{len(features):,} features, each taken alone, on all samples."
        + (" Overlapping points are drawn once." if len(points) < len(features) else "")
        + (" The panel was chosen on the same samples." if chosen_here else ""),
        "Features far from zero and high up differ most."
        + (" A panel takes those that complement each other, so not always these." * bool(panel)),
        [*layers, layer("name", x=named["x"], y=named["y"], label=named["feature"])],
        Axis(measure),
        Axis("-log10 p", (0, max(points["y"].max() * 1.1, 2))),
        _KEYS,
        height=320,
    )
