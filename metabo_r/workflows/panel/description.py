"""The fields that describe a chosen panel: its members, stand-ins, equation and performance."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from metabo_r.core.memory import release_copies_of
from metabo_r.core.results import table
from metabo_r.core.runtime import Run
from metabo_r.evaluate.cross_fit import Predictions
from metabo_r.evaluate.metrics import IntendedUse, calibrate
from metabo_r.evaluate.predictor import Predictor
from metabo_r.models.portable import LinearModel
from metabo_r.prepare.study import Study
from metabo_r.stats.covariates import covariate_value
from metabo_r.stats.effects import feature_effects
from metabo_r.workflows.panel.discriminant import Moments, likeness

_STAND_IN_CORRELATION = 0.8
_STAND_INS = {"member": str, "feature": str, "correlation": float, "effect_size": float}
_VALUES = {"sample": str, "class": str, "feature": str, "value": float}
_COEFFICIENTS = {
    "class": str,
    "feature": str,
    "weight": float,
    "log2": bool,
    "floor": float,
    "fill": float,
    "intercept": float,
}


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
    release_copies_of(study.x)
    performance, decision = calibrate(held_out, use, run)
    slope = decision.slope
    design, classes = study.design, study.data.classes
    members = panel.preparation.kept if panel else np.empty(0, dtype=np.int64)
    features = feature_effects(study)
    features.insert(1, "frequency", _frequencies(choices, len(features)))
    features.insert(2, "in_panel", features.index.isin(members))
    ranking = features.sort_values(
        ["frequency", "p_value", "feature"], ascending=[False, True, True]
    )
    coefficients = table(_coefficients(study, panel, slope) if panel else [], **_COEFFICIENTS)
    stand_ins = _stand_ins(study, members, features["effect_size"].to_numpy()) if panel else []
    own = features.loc[members].drop(columns=["in_panel", "dropped"]).reset_index(drop=True)
    own.insert(
        2, "stability", [_stability(study, name, stand_ins, choices) for name in own["feature"]]
    )
    sizes = {"samples": np.bincount(design.y), "subjects": design.subjects_per_class}
    return performance.tables() | {
        "panel": tuple(study.features[members]),
        "score": held_out.score,
        "score_interval": held_out.interval,
        "chance": held_out.design.chance,
        "covariates": covariate_value(held_out, run),
        "features": ranking.reset_index(drop=True),
        "members": own.astype({"stability": float}),
        "stand_ins": table(stand_ins, **_STAND_INS),
        "coefficients": coefficients,
        "equation": _equation(coefficients),
        "threshold": 0.0 if panel and len(classes) == 2 else None,
        "specificity_threshold": decision.specificity_threshold if panel else None,
        "needs_whole_profile": panel is not None and study.preparation.normalize in ("sum", "pqn"),
        "class_sizes": pd.DataFrame({"class": classes, **sizes}),
        "values": table(_values(study, panel) if panel else [], **_VALUES),
        "predictor": panel.final(study, decision) if panel else None,
    }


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


def _values(study: Study, panel: Predictor) -> list[tuple[str, str, str, float]]:
    values, samples = panel.preparation.scaled(study.x), study.samples
    return [
        (samples[row], study.data.classes[study.design.y[row]], name, values[row, position])
        for position, name in enumerate(study.features[panel.preparation.kept])
        for row in np.argsort(study.rows)
    ]


def _stand_ins(
    study: Study, members: np.ndarray, effects: np.ndarray
) -> list[tuple[str, str, float, float]]:
    """Features that move with a member and differ between the classes as it does."""
    fitted, names, rows = study.blind_preparation, study.features, []
    moments = Moments.of(fitted.scaled(study.x), study.design)
    positions = np.searchsorted(fitted.kept, members[np.isin(members, fitted.kept)])
    for position, correlation in zip(positions, likeness(moments, positions), strict=True):
        close = (np.abs(correlation) >= _STAND_IN_CORRELATION) & ~np.isin(fitted.kept, members)
        found = [
            (names[fitted.kept[position]], names[column], value, effects[column])
            for column, value in zip(fitted.kept[close], correlation[close], strict=True)
        ]
        rows += sorted(found, key=lambda row: (-round(abs(row[2]), 9), row[1]))
    return rows


def _coefficients(study: Study, panel: Predictor, slope: float) -> list[tuple[Any, ...]]:
    """The calibrated discriminant, with centring and scaling folded into it."""
    prepared, model = panel.preparation, panel.model
    assert isinstance(model, LinearModel)
    weights = slope * np.atleast_2d(model.weights.T) / prepared.spread
    intercepts = slope * np.atleast_1d(model.intercept) - weights @ prepared.center
    floors = np.where(prepared.logged, prepared.floor, np.nan)
    return [
        (label, name, weights[k, j], prepared.logged[j], floors[j], prepared.fill[j], intercepts[k])
        for k, label in enumerate(study.data.classes[-len(weights) :])
        for j, name in enumerate(study.features[prepared.kept])
    ]


def _equation(coefficients: pd.DataFrame) -> str:
    lines = []
    for label, rows in coefficients.groupby("class", sort=False):
        terms = [
            f"{'-' if weight < 0 else '+'} {abs(weight):.6g} * {'log2' if logged else ''}({name})"
            for name, weight, logged in rows[["feature", "weight", "log2"]].itertuples(index=False)
        ]
        lines.append(f"score({label}) = {rows['intercept'].iloc[0]:.6g} {' '.join(terms)}")
    return "\n".join(lines)
