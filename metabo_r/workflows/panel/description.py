"""The fields that describe a chosen panel: its members, stand-ins, equation and performance."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from metabo_r.core.results import table
from metabo_r.core.runtime import Run
from metabo_r.evaluate.cross_fit import Predictions
from metabo_r.evaluate.metrics import IntendedUse, calibrate
from metabo_r.evaluate.performance import performance_fields
from metabo_r.evaluate.predictor import Predictor
from metabo_r.prepare.coding import outcome_name
from metabo_r.prepare.study import Study
from metabo_r.stats.covariates import covariate_value
from metabo_r.stats.effects import feature_effects
from metabo_r.workflows.panel.discriminant import Moments, likeness
from metabo_r.workflows.panel.equation import equation_fields

_STAND_IN_CORRELATION = 0.8
_STAND_INS = {"member": str, "feature": str, "correlation": float, "effect_size": float}


def panel_label(names: Iterable[str]) -> str:
    return " + ".join(names)


def panel_members(label: str, names: set[str]) -> list[str]:
    """Splits a panel's label into features, whose own names may hold `` + ``."""
    pieces = label.split(" + ")
    for count in range(1, len(pieces)):
        first, rest = " + ".join(pieces[:count]), " + ".join(pieces[count:])
        if first in names and names.issuperset(others := panel_members(rest, names)):
            return [first, *others]
    return [label]


def describe(
    study: Study,
    panel: Predictor | None,
    held_out: Predictions,
    choices: Mapping[tuple[int, ...], int] | None,
    use: IntendedUse,
    run: Run,
) -> dict[str, Any]:
    """Fields of a `Panel`. ``choices`` counts the panels of resamples; None if it was given."""
    performance, decision = calibrate(held_out, use, run)
    panel = panel and panel.final(study, decision)
    classes = study.data.classes
    members = panel.preparation.kept if panel else np.empty(0, dtype=np.int64)
    features = feature_effects(study)
    features.insert(1, "frequency", _frequencies(choices, len(features)))
    features.insert(2, "in_panel", features.index.isin(members))
    ranking = features.sort_values(
        ["frequency", "p_value", "feature"], ascending=[False, True, True]
    )
    stand_ins = _stand_ins(study, members, features["effect_size"].to_numpy()) if panel else []
    own = features.loc[members].drop(columns=["in_panel", "dropped"]).reset_index(drop=True)
    own.insert(
        2, "stability", [_stability(study, name, stand_ins, choices) for name in own["feature"]]
    )
    return (
        performance_fields(performance, panel)
        | equation_fields(study, panel)
        | {
            "panel": tuple(study.features[members]),
            "score": held_out.score,
            "score_interval": held_out.interval,
            "chance": held_out.design.chance,
            "covariates": covariate_value(held_out, run),
            "features": ranking.reset_index(drop=True),
            "members": own.astype({"stability": float}),
            "stand_ins": table(stand_ins, **_STAND_INS),
            "threshold": 0.0 if panel and len(classes) == 2 else None,
            "specificity_threshold": decision.specificity_threshold if panel else None,
            "needs_whole_profile": panel is not None
            and study.preparation.normalize in ("sum", "pqn"),
            "class_sizes": _class_sizes(study),
            "values": _values(study, panel),
            "predictor": panel,
        }
    )


def size_curve(sizes: Predictions, largest: int) -> pd.DataFrame:
    """The held-out score of each size, from answers whose variants are the sizes from 1."""
    by_size = [sizes.of_variants([k] * len(sizes.splits)).estimate for k in range(largest)]
    curve = pd.DataFrame(by_size, columns=["score", "low", "high"])
    curve.insert(0, "size", np.arange(1, largest + 1))
    return curve


def _frequencies(choices: Mapping[tuple[int, ...], int] | None, features: int) -> np.ndarray:
    if choices is None:
        return np.full(features, np.nan)
    counts = np.zeros(features)
    for panel, count in choices.items():
        counts[list(panel)] += count
    return counts / max(sum(choices.values()), 1)


def _stability(
    study: Study,
    member: str,
    stand_ins: list[tuple[str, str, float, float]],
    choices: Mapping[tuple[int, ...], int] | None,
) -> float:
    """The share of the panels that hold this member or a stand-in for it."""
    if not choices:
        return np.nan
    alike = set(study.columns_of([member, *(row[1] for row in stand_ins if row[0] == member)]))
    held = sum(count for panel, count in choices.items() if alike.intersection(panel))
    return held / sum(choices.values())


def _class_sizes(study: Study) -> pd.DataFrame:
    design = study.design
    return pd.DataFrame(
        {
            "class": study.data.classes or (outcome_name(study.data),),
            "samples": [len(design.y)] if design.outcome.numeric else np.bincount(design.y),
            "subjects": design.subjects_per_class,
        }
    )


def _values(study: Study, panel: Predictor | None) -> pd.DataFrame:
    numeric, y, samples = study.design.outcome.numeric, study.design.y, study.samples
    columns = {"outcome": float} if numeric else {"class": str}
    truth, rows = y if numeric else np.array(study.data.classes, dtype=object)[y], []
    if panel:
        values = panel.preparation.scaled(study.x)
        rows = [
            (samples[row], truth[row], name, values[row, position])
            for position, name in enumerate(study.features[panel.preparation.kept])
            for row in np.argsort(study.rows)
        ]
    return table(rows, sample=str, **columns, feature=str, value=float)


def _stand_ins(
    study: Study, members: np.ndarray, effects: np.ndarray
) -> list[tuple[str, str, float, float]]:
    """Features that move with a member and differ between the classes as it does."""
    fitted, names, rows = study.blind_preparation, study.features, []
    moments = Moments.of(fitted.scaled(study.x), study.design.for_fitting())
    positions = np.searchsorted(fitted.kept, members[np.isin(members, fitted.kept)])
    for position, correlation in zip(positions, likeness(moments, positions), strict=True):
        close = (np.abs(correlation) >= _STAND_IN_CORRELATION) & ~np.isin(fitted.kept, members)
        found = [
            (names[fitted.kept[position]], names[column], value, effects[column])
            for column, value in zip(fitted.kept[close], correlation[close], strict=True)
        ]
        rows += sorted(found, key=lambda row: (-round(abs(row[2]), 9), row[1]))
    return rows
