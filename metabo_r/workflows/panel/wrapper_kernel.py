"""Forward search for a panel, scored by cross-validation: diagonal LDA, or least squares.

A diagonal discriminant is a product of one factor per feature. So each candidate's held-out odds
are worked out once, and trying it in a panel costs a multiplication per sample. Least squares
costs as little, once each new member has been swept out of the candidates.
"""

import numpy as np

from metabo_r.core.compiling import inlined, kernel
from metabo_r.workflows.panel.discriminant import VARIANCE_FLOOR

MOST_MEMBERS = 20
LOSSES = ("log_loss", "accuracy", "squared_error")
_ERRORS, _SQUARES = 1, 2
# Diagonal LDA is overconfident, and at face value its log loss turns true markers away.
TEMPER = 0.5
_LARGEST_LOG_ODDS = 30.0  # of one feature; MOST_MEMBERS of them must not overflow
_WORST_ODDS = 1e4  # one outlier must not decide the panel
_NUGGET = 0.01  # added to each variance in least squares, so that near copies can be fitted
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
def _fit(sums: np.ndarray, tested: int, means: np.ndarray, precision: np.ndarray) -> None:
    """Fill ``means`` (classes, candidates) and ``precision`` from all folds but one."""
    classes, candidates = means.shape
    for j in range(candidates):
        within = level = square = 0.0
        for k in range(classes):
            weight, first, second = 1e-300, 0.0, 0.0
            for other in range(len(sums)):
                if other != tested:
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


@kernel
def _held_out_odds(
    values: np.ndarray, y: np.ndarray, weights: np.ndarray, fold: np.ndarray, classes: int
) -> np.ndarray:
    """(rows, rivals, candidates): the odds of each other class against the true one."""
    candidates, rivals = values.shape[1], classes - 1
    sums = _fold_sums(values, y, weights, fold, classes)
    means, precision = np.empty((len(sums), classes, candidates)), np.empty((len(sums), candidates))
    for tested in range(len(sums)):
        _fit(sums, tested, means[tested], precision[tested])
    odds = np.empty((len(y), rivals, candidates))
    for row in range(len(y)):
        for rival in range(rivals):
            own, other = means[fold[row], y[row]], means[fold[row], (y[row] + 1 + rival) % classes]
            for j in range(candidates):
                offset = values[row, j] - (own[j] + other[j]) / 2
                log_odds = TEMPER * (other[j] - own[j]) * offset * precision[fold[row], j]
                odds[row, rival, j] = np.exp(
                    min(max(log_odds, -_LARGEST_LOG_ODDS), _LARGEST_LOG_ODDS)
                )
    return odds


@kernel
def _products(
    values: np.ndarray, other: np.ndarray, weights: np.ndarray, fold: np.ndarray
) -> np.ndarray:
    """(folds, candidates): the weighted mean of each column times ``other``, without each fold."""
    sums, totals = np.zeros((fold.max() + 1, values.shape[1])), np.zeros(fold.max() + 1)
    for row in range(len(values)):
        own, pull = sums[fold[row]], weights[row] * other[row]
        totals[fold[row]] += weights[row]
        for j in range(len(own)):
            own[j] += pull * values[row, j]
    return (sums.sum(axis=0) - sums) / (totals.sum() - totals + 1e-300).reshape(-1, 1)


@kernel
def _start_squares(
    columns: np.ndarray, weights: np.ndarray, fold: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Without each fold: the means, variances and covariances with the last column, the target.

    Then the rows, each less the means of the other folds.
    """
    ones = np.ones(len(columns))
    means = _products(columns, ones, weights, fold)
    variance = _products(columns * columns, ones, weights, fold) - means * means + _NUGGET
    covariance = _products(columns, columns[:, -1].copy(), weights, fold) - means * means[:, -1:]
    return means, variance, covariance, columns - means[fold]


@kernel
def _add_squares(
    rest: np.ndarray, slopes: np.ndarray, weights: np.ndarray, fold: np.ndarray, losses: np.ndarray
) -> None:
    """Add each candidate's squared error, were it to join the panel."""
    for row in range(len(rest)):
        own, left = slopes[fold[row]], rest[row, -1]
        for j in range(len(losses)):
            losses[j] += weights[row] * (left - own[j] * rest[row, j]) ** 2


@kernel
def _sweep(
    member: int,
    links: np.ndarray,  # (folds, columns): the covariances with the member
    factor: np.ndarray,  # (members, folds, columns) of Cholesky's; the last is filled in here
    variance: np.ndarray,
    covariance: np.ndarray,
    rest: np.ndarray,
    fold: np.ndarray,
) -> None:
    """Take what the new member explains out of the candidates and the target."""
    pivots = np.sqrt(variance[:, member])
    for k in range(len(links)):
        for earlier in range(len(factor) - 1):
            for j in range(links.shape[1]):
                links[k, j] -= factor[earlier, k, member] * factor[earlier, k, j]
        along = covariance[k, member] / pivots[k]
        for j in range(links.shape[1]):
            factor[-1, k, j] = links[k, j] / pivots[k]
            variance[k, j] = max(variance[k, j] - factor[-1, k, j] ** 2, _NUGGET)
            covariance[k, j] -= factor[-1, k, j] * along
    for row in range(len(rest)):
        own, along = factor[-1, fold[row]], rest[row, member] / pivots[fold[row]]
        for j in range(len(own)):
            rest[row, j] -= own[j] * along


@inlined
def _forward_panel(
    columns: np.ndarray,  # (rows, candidates), of about unit spread; for a number, then the target
    y: np.ndarray,
    weights: np.ndarray,  # fastest when sorted
    fold: np.ndarray,
    classes: int,
    names: np.ndarray,  # of the candidates, in ``redundant`` and ``panel``
    redundant: np.ndarray,  # may not share a panel, itself included
    min_gain: float,
    loss: int,
    panel: np.ndarray,  # filled from the start, in the order of joining
) -> None:
    """Add the best candidate while the loss falls by over ``min_gain``."""
    if loss == _SQUARES:
        means, variance, covariance, rest = _start_squares(columns, weights, fold)
        factor = np.empty((len(panel), *means.shape))
    else:
        odds = _held_out_odds(columns, y, weights, fold, classes)
        panel_odds = np.ones((len(y), classes - 1))
    barred, reached, least = np.zeros(len(names)), np.inf, min_gain * weights.sum()
    for size in range(len(panel)):
        losses = barred.copy()
        if loss == _SQUARES:
            _add_squares(rest, covariance / variance, weights, fold, losses)
        else:
            _add_losses(odds, panel_odds, weights, loss == _ERRORS, losses)
        best = 0
        for j in range(len(names)):
            if losses[j] < losses[best] - 1e-12:  # a tie goes to the earlier candidate
                best = j
        if not losses[best] < reached - least - 1e-12:
            return
        panel[size], reached = names[best], losses[best]
        for j in range(len(names)):
            if redundant[names[best], names[j]]:
                barred[j] = np.inf
        if loss == _SQUARES:
            links = _products(columns, columns[:, best].copy(), weights, fold)
            links -= means * means[:, best : best + 1]
            _sweep(best, links, factor[: size + 1], variance, covariance, rest, fold)
        else:
            for row in range(len(y)):
                for rival in range(classes - 1):
                    panel_odds[row, rival] *= odds[row, rival, best]


@kernel
def search_resamples(
    values: np.ndarray,
    y: np.ndarray,  # class codes
    target: np.ndarray,  # or the standardised number
    weights: np.ndarray,
    folds: np.ndarray,
    left_out: np.ndarray,  # the fold that a search does not see
    offered: np.ndarray,
    classes: int,
    redundant: np.ndarray,
    min_gain: float,
    loss: int,  # its place in `LOSSES`
    panels: np.ndarray,
) -> None:
    """`_forward_panel` for each row of ``folds``, ``left_out``, ``offered`` and ``panels``."""
    for k in range(len(folds)):
        rows, names = np.flatnonzero(folds[k] != left_out[k]), np.flatnonzero(offered[k])
        columns = np.empty((len(rows), len(names) + (loss == _SQUARES)))
        for row in range(len(rows)):
            columns[row, -1] = target[rows[row]]
            for j in range(len(names)):
                columns[row, j] = values[rows[row], names[j]]
        own, fold, panel = weights[rows], folds[k][rows], panels[k]
        _forward_panel(
            columns, y[rows], own, fold, classes, names, redundant, min_gain, loss, panel
        )
