"""The features that an analysis' answer names, with their direction."""

import numpy as np
import pandas as pd

from metabo_r.core.results import FALSE_DISCOVERY_RATE
from metabo_r.workflows.analysis.parts import AnalysisParts

NAMED = 5


def significant_features(analysis: AnalysisParts) -> tuple[pd.DataFrame, str]:
    """The rows of the features that pass a test of their own, best first, and that test's name."""
    passing, test = pd.DataFrame({"feature": []}), ""
    if analysis.differences:
        passing, test = analysis.differences.significant, "taken one at a time"
    elif part := analysis.benchmark or analysis.leading_panel():
        passing = part.features[part.features["q_value"] <= FALSE_DISCOVERY_RATE]
        if part is not analysis.benchmark:
            passing = passing.sort_values("p_value", kind="stable")
        test = "taken one at a time"
    if passing.empty and analysis.forest:
        features = analysis.forest.features
        return features[features["significant"]], "in the forest"
    return passing, test


def leading_features(analysis: AnalysisParts) -> pd.DataFrame:
    """The first of those: ``metabolite``, ``direction``, ``fold_change`` and ``q_value``.

    Each column is from the test that found them, and is missing where that does not give it.
    """
    top = significant_features(analysis)[0].head(NAMED)
    known = top.reindex(columns=["estimate", "effect_size", "log2_fold_change", "q_value"])
    rises = known["estimate"].fillna(known["effect_size"])
    medians = top.reindex(columns=[f"median_{label}" for label in analysis.classes])
    words = [f"rises with {analysis.outcome}", f"falls with {analysis.outcome}"]
    if analysis.positive:
        words = [f"higher in {analysis.positive}", f"lower in {analysis.positive}"]
    direction = pd.Series(np.where(rises > 0, *words), top.index).where(rises.notna())
    if len(analysis.classes) > 2:
        highest = medians.fillna(-np.inf).to_numpy(dtype=float).argmax(axis=1)
        direction = pd.Series([f"highest in {analysis.classes[k]}" for k in highest], top.index)
        direction = direction.where(medians.notna().any(axis=1))
    return pd.DataFrame(
        {
            "metabolite": by_name(analysis, list(top["feature"])),
            "direction": direction,
            "fold_change": 2 ** known["log2_fold_change"] if analysis.positive else np.nan,
            "q_value": known["q_value"],
        }
    )


def by_name(analysis: AnalysisParts, features: list[str]) -> list[str]:
    """Each feature's annotated name with its id in brackets, or else its id."""
    names = analysis.data.features.reindex(index=features, columns=["name"])["name"]
    return [
        f"{name} ({feature})" if isinstance(name, str) and name not in feature else feature
        for feature, name in names.items()
    ]
