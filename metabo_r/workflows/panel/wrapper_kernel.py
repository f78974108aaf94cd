"""Forward search for a diagonal-LDA panel, scored by cross-validation.

A diagonal discriminant is a product of one factor per feature. So each candidate's held-out odds
are worked out once, and trying it in a panel costs a multiplication per sample.
"""

import numpy as np

from metabo_r.core.compiling import inlined, kernel
from metabo_r.workflows.panel.discriminant import VARIANCE_FLOOR

MOST_MEMBERS = 20
# Diagonal LDA is overconfident, and at face value its log loss turns true markers away.
TEMPER = 0.5
_LARGEST_LOG_ODDS = 30.0  # of one feature; MOST_MEMBERS of them must not overflow
_WORST_ODDS = 1e4  # one outlier must not decide the panel
_FACTORS_PER_LOG = 64  # _WORST_ODDS to this power must not overflow


@kernel
def _fold_sums(
    values: np.ndarray, y: np.ndarray, weights: np.ndarray, fold: np.ndarray, classes: int
) -> np.ndarray:
    """(folds, classes, 3, candidates): the weighted sums of 1, the value and its square."""
    sums = np.zeros((fold.max() + 1, classes, 3, values.shape[1]))
    for row in range(len(y)):
        own = sums[fold[row], y[row]]
        for j in range(values.shape[1]):
            own[0, j] += weights[row]
            own[1, j] += weights[row] * values[row, j]
            own[2, j] += weights[row] * values[row, j] ** 2
    return sums


@kernel
def _fit(
    sums: np.ndarray, tested: int, left_out: int, means: np.ndarray, precision: np.ndarray
) -> None:
    """Fill ``means`` (classes, candidates) and ``precision`` from all folds but two."""
    classes, candidates = means.shape
    for j in range(candidates):
        within = level = square = 0.0
        for k in range(classes):
            weight, first, second = 1e-300, 0.0, 0.0
            for other in range(len(sums)):
                if other != tested and other != left_out:
                    weight += sums[other, k, 0, j]
                    first += sums[other, k, 1, j]
                    second += sums[other, k, 2, j]
            means[k, j] = first / weight
            within += (second / weight - means[k, j] ** 2) / classes
            level += means[k, j] / classes
            square += second / weight / classes
        precision[j] = 1 / max(within, VARIANCE_FLOOR * (square - level**2), 1e-12)


@kernel
def _add_losses(
    odds: np.ndarray, panel_odds: np.ndarray, weights: np.ndarray, errors: bool, losses: np.ndarray
) -> None:
    """Add each candidate's log loss, or its error rate, were it to join the panel."""
    rows, rivals, candidates = odds.shape
    against, product, factors = np.empty(candidates), np.ones(candidates), 0
    for row in range(rows):
        for j in range(candidates):
            against[j] = panel_odds[row, 0] * odds[row, 0, j]
        for rival in range(1, rivals):
            for j in range(candidates):
                further = panel_odds[row, rival] * odds[row, rival, j]
                against[j] = max(against[j], further) if errors else against[j] + further
        if errors:
            for j in range(candidates):
                losses[j] += weights[row] * (against[j] >= 1)
            continue
        for j in range(candidates):
            product[j] *= min(1 + against[j], _WORST_ODDS)
        factors += 1
        # Rows of equal weight share one logarithm, which would otherwise be most of the work.
        if factors == _FACTORS_PER_LOG or row == rows - 1 or weights[row + 1] != weights[row]:
            for j in range(candidates):
                losses[j] += weights[row] * np.log(product[j])
                product[j] = 1
            factors = 0


@inlined
def _forward_panel(
    values: np.ndarray,  # (rows, candidates), centred and of about unit spread
    y: np.ndarray,
    weights: np.ndarray,  # fastest when sorted
    fold: np.ndarray,
    left_out: int,  # the fold that this search does not see
    classes: int,
    redundant: np.ndarray,  # (candidates, candidates): may not share a panel, itself included
    min_gain: float,
    errors: bool,
    panel: np.ndarray,  # filled from the start, in the order of joining
) -> None:
    """Add the best candidate while the loss falls by over ``min_gain``."""
    candidates, rivals = values.shape[1], classes - 1
    sums = _fold_sums(values, y, weights, fold, classes)
    means, precision = np.empty((len(sums), classes, candidates)), np.empty((len(sums), candidates))
    for tested in range(len(sums)):
        _fit(sums, tested, left_out, means[tested], precision[tested])

    odds = np.empty((len(y), rivals, candidates))  # of each other class against the true one
    panel_odds, used_weights = np.ones((len(y), rivals)), np.empty(len(y))
    used, total = 0, 0.0
    for row in range(len(y)):
        if fold[row] == left_out:
            continue
        for rival in range(rivals):
            own, other = means[fold[row], y[row]], means[fold[row], (y[row] + 1 + rival) % classes]
            for j in range(candidates):
                offset = values[row, j] - (own[j] + other[j]) / 2
                log_odds = TEMPER * (other[j] - own[j]) * offset * precision[fold[row], j]
                odds[used, rival, j] = np.exp(
                    min(max(log_odds, -_LARGEST_LOG_ODDS), _LARGEST_LOG_ODDS)
                )
        used_weights[used] = weights[row]
        total += weights[row]
        used += 1

    barred, loss = np.zeros(candidates), np.inf
    for size in range(len(panel)):
        losses = barred.copy()
        _add_losses(odds[:used], panel_odds, used_weights, errors, losses)
        best = 0
        for j in range(candidates):
            if losses[j] < losses[best] - 1e-12:  # a tie goes to the earlier candidate
                best = j
        if not losses[best] < loss - min_gain * total - 1e-12:
            return
        panel[size], loss = best, losses[best]
        for row in range(used):
            for rival in range(rivals):
                panel_odds[row, rival] *= odds[row, rival, best]
        for j in range(candidates):
            if redundant[best, j]:
                barred[j] = np.inf


@kernel
def search_resamples(
    values: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    folds: np.ndarray,
    left_out: np.ndarray,
    classes: int,
    redundant: np.ndarray,
    min_gain: float,
    errors: bool,
    panels: np.ndarray,
) -> None:
    """`_forward_panel` for each row of ``folds``, ``left_out`` and ``panels``."""
    for k in range(len(folds)):
        fold, out, panel = folds[k], left_out[k], panels[k]
        _forward_panel(values, y, weights, fold, out, classes, redundant, min_gain, errors, panel)
