"""A panel's score as coefficients and as text, in the values of the user's own table."""

import json

import numpy as np
import pandas as pd

from metabo_r.core.results import table
from metabo_r.evaluate.predictor import Predictor
from metabo_r.models.portable import LinearModel
from metabo_r.prepare.coding import outcome_name
from metabo_r.prepare.preparation import FittedPreparation
from metabo_r.prepare.study import Study

_COEFFICIENTS = {
    "class": str,
    "feature": str,
    "weight": float,
    "log2": bool,
    "floor": float,
    "fill": float,
    "intercept": float,
}


def equation_fields(study: Study, panel: Predictor | None) -> dict[str, object]:
    """``coefficients``, ``equation`` and ``equation_needs``, with the panel's decision in them."""
    if panel is None:
        return {"coefficients": table([], **_COEFFICIENTS), "equation": "", "equation_needs": ()}
    coefficients, prepared, lines = _coefficients(study, panel), panel.preparation, []
    for label, rows in coefficients.groupby("class", sort=False):
        terms = [
            f"{'-' if weight < 0 else '+'} {abs(weight):.6g} * {_term(name, log, prepared)}"
            for name, weight, log in rows[["feature", "weight", "log2"]].itertuples(index=False)
        ]
        left = f"{'predicted' if study.design.outcome.numeric else 'score'}({label})"
        first = rows.iloc[0]
        right = f"{first['intercept']:.6g} {' '.join(terms)}"
        if "ceiling" in first:
            right = f"{first['offset']:.6g} + min({first['ceiling']:.6g}, max(0, {right}))^2"
        lines.append(f"{left} = {right}")
    return {
        "coefficients": coefficients,
        "equation": "\n".join(lines),
        "equation_needs": tuple(_needs(study, prepared)),
    }


def _coefficients(study: Study, panel: Predictor) -> pd.DataFrame:
    """Centring, scaling, calibration and any divisor's usual size are folded into the weights."""
    prepared, model, decision = panel.preparation, panel.model, panel.decision
    assert isinstance(model, LinearModel)
    slope, start, squared = decision.slope, decision.log_odds(np.atleast_1d(model.intercept)), {}
    if model.square:  # the decision's slope goes under the square, and its intercept beside it
        slope = np.sqrt(slope)
        start = slope * np.atleast_1d(model.intercept)
        offset = decision.log_odds(np.array(model.square.offset)).item()
        squared = {"ceiling": slope * model.square.ceiling, "offset": offset}
    weights = slope * np.atleast_2d(model.weights.T) / prepared.spread
    intercepts = start - weights @ prepared.center
    floor, fill = np.where(prepared.logged, prepared.floor, np.nan), prepared.fill
    if prepared.divisor:
        [usual] = prepared.divisor.sizes(prepared.reference[None])
        if prepared.log_base:
            shift = np.log(usual) / np.log(prepared.log_base)
            intercepts, fill = intercepts + shift * weights.sum(axis=1), fill - shift
        else:
            intercepts = intercepts + np.log2(usual) * (weights @ prepared.logged)
            weights = np.where(prepared.logged, weights, usual * weights)
            floor, fill = floor / usual, fill / usual
    labels = study.data.classes[-len(weights) :] or (outcome_name(study.data),)
    rows = [
        (label, name, weights[k, j], prepared.logged[j], floor[j], fill[j], intercepts[k])
        for k, label in enumerate(labels)
        for j, name in enumerate(study.features[prepared.kept])
    ]
    return table(rows, **_COEFFICIENTS).assign(**squared)


def _quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)


def _term(name: str, logged: bool, prepared: FittedPreparation) -> str:
    value, divisor = _quoted(name), prepared.divisor
    if divisor is None:
        return f"log2({value})" if logged else value
    by = _quoted(divisor.name)
    if not prepared.log_base:
        return f"{'log2' if logged else ''}({value} / {by})"
    if not divisor.log_base:
        by = f"log2({by})" + f" / {np.log2(prepared.log_base):.7g}" * (prepared.log_base != 2)
    return f"({value} - {by})"


def _needs(study: Study, prepared: FittedPreparation) -> list[str]:
    """What the equation does not say, and someone who applies it by hand must know."""
    needs, values = [], study.x[:, prepared.kept]
    if prepared.log_base:
        needs.append(
            f"The equation takes the members as logarithms to base {prepared.log_base:.3g}, as "
            "the table has them."
        )
    if prepared.normalize in ("sum", "pqn"):
        needs.append(
            "The equation takes normalised values, which need the whole profile of each "
            "sample: measuring the panel alone is not enough."
        )
    if prepared.donors is not None:
        needs.append(
            "The equation needs every member measured. Only predict can estimate a missing one, "
            "from the training samples that are most alike in the other features."
        )
    elif np.isnan(values).any():
        needs.append("A missing value takes the member's fill, in the coefficients.")
    if (values[:, prepared.logged] <= 0).any():
        needs.append("A zero is raised to the member's floor, in the coefficients.")
    return needs
