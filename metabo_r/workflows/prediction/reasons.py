"""Why a sample gets no prediction."""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from metabo_r.core.errors import listing
from metabo_r.data.outcome import class_scores
from metabo_r.evaluate.predictor import Predictor

_LARGEST_PANEL = 30  # in a larger model, a few far values may not matter
_LEADING = 5  # features, which always do
_MOST_FAR = 0.2  # of its features
_MATTERS = 0.15  # in probability, or as a share of the width of the prediction interval
_LOGGED = "The values look like logarithms, but the model was trained on amounts as measured."
_EMPTY = "It has no value for any feature of the model."


def reasons_against(
    predictor: Predictor, x: np.ndarray, numeric: bool
) -> tuple[np.ndarray, list[str]]:
    """Per sample a reason or None, and notes on what is odd but does no harm."""
    known, values = predictor.range, predictor.inputs(x)
    assert known is not None
    names = np.array(predictor.features)[predictor.preparation.kept[predictor.model.used()]]
    reasons, notes = np.full(len(x), None, dtype=object), list[str]()
    if not len(names):
        return reasons, notes
    empty, absent = known.lacking(values)
    own, with_others = known.far(values), known.far_cohort(values)
    far, odd = own | with_others | absent, with_others.any(axis=0) | absent
    refused = far.any(axis=1)
    if len(names) > _LARGEST_PANEL and refused.any():
        matters = _change(predictor, x, far, numeric) > _MATTERS
        whole_file = odd.any() and matters.mean() > 1 / 3
        columns = predictor.preparation.kept[predictor.model.used()]
        leading = far[:, np.isin(columns, predictor.leading()[:_LEADING])].any(axis=1)
        refused &= leading | matters | whole_file | (far.mean(axis=1) > _MOST_FAR)
    together = known.far_together(values)
    ranges = known.measured(0), known.measured(-1)
    for row in np.flatnonzero(refused | together):
        if together[row] and not far[row].any():
            reasons[row] = "Most of its values are far outside the training range. Check the units."
        elif (columns := np.flatnonzero(far[row] & ~absent)).size:
            first = columns[np.argmax(own[row, columns])]
            what = "is" if own[row, first] else "is, in these samples as a whole,"
            others = [name for name in names[columns] if name != names[first]]
            reasons[row] = (
                f"{str(names[first])!r} (here {values[row, first]:.3g}) {what} far outside the "
                f"training range of {ranges[0][first]:.3g} to {ranges[1][first]:.3g}."
                + f" The same goes for {listing(others, 2)}." * bool(others)
                + " Check the units."
            )
        else:
            reasons[row] = f"No new sample has a value for {listing(names[absent], 3)}."
    reasons[known.look_logged(values)] = _LOGGED
    reasons[empty & (len(names) > 1)] = _EMPTY
    answered = np.equal(reasons, None)  # type: ignore[call-overload]
    if far[answered][:, odd].any():
        notes.append(
            f"In the new samples, {listing(names[odd], 4)} cannot be as in training: check the "
            "units and the gaps. That hardly changes the predictions that were given."
        )
    elif answered.any() and (unmeasured := np.isnan(values).all(axis=0)).any():
        notes.append(
            f"No new sample has a value for {listing(names[unmeasured])}, so it was filled in as "
            "in training."
        )
    return reasons, notes


def _change(predictor: Predictor, x: np.ndarray, far: np.ndarray, numeric: bool) -> np.ndarray:
    """Per sample: how much its answer owes to its far values, against the training medians."""
    assert predictor.range is not None
    prepared, used = predictor.preparation, predictor.model.used()
    plain = replace(predictor, preparation=replace(prepared, normalize="none", donors=None))
    rows, change = far.any(axis=1), np.zeros(len(x))
    values = np.full((rows.sum(), x.shape[1]), np.nan)
    values[:, prepared.kept] = prepared.filled(x[rows])
    given, columns = plain.scores(values), prepared.kept[used]
    values[:, columns] = np.where(far[rows], predictor.range.measured(2), values[:, columns])
    usual = plain.scores(values)
    if not numeric:
        given, usual = (softmax(class_scores(scores), axis=1) for scores in (given, usual))
    errors = predictor.decision.errors
    unit = (errors.above - errors.below if errors else 0) if numeric else 1
    change[rows] = np.abs(given - usual).max(axis=1) / max(unit, np.finfo(float).tiny ** 0.5)
    return change
