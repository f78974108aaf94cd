"""Elastic-net logistic regression by Newton steps and coordinate descent."""

import numpy as np

from metabo_r.core.compiling import kernel, vectorised

_NEWTON_STEPS, _SWEEPS, _HALVINGS = 50, 10, 20
_TOLERANCE = 1e-5  # on a Newton step's gain, relative to the objective


@kernel
def _objective(
    log_odds: np.ndarray,
    signs: np.ndarray,
    weights: np.ndarray,
    coefficients: np.ndarray,
    lasso: float,
    ridge: float,
) -> float:
    total = 0.0
    for row in range(len(signs)):
        wrongness = -signs[row] * log_odds[row]
        total += weights[row] * (max(wrongness, 0.0) + np.log1p(np.exp(-abs(wrongness))))
    for value in coefficients:
        total += lasso * abs(value) + ridge * value * value / 2
    return total


@vectorised
def _descend(
    columns: np.ndarray,
    curvature: np.ndarray,
    residual: np.ndarray,
    coefficients: np.ndarray,
    shift: np.ndarray,
    lasso: float,
    ridge: float,
) -> float:
    """Improve the local quadratic in place, and return the intercept's step.

    ``shift`` gathers the change in log odds. Sweeps after the first visit non-zero terms only.
    """
    p, n = columns.shape
    intercept, mass = 0.0, curvature.sum()
    for sweep in range(_SWEEPS):
        step = residual.sum() / mass
        intercept += step
        for row in range(n):
            residual[row] -= step * curvature[row]
            shift[row] += step
        for feature in range(p):
            old = coefficients[feature]
            if sweep and old == 0:
                continue
            slope, bend = 0.0, 0.0
            for row in range(n):
                slope += columns[feature, row] * residual[row]
                bend += columns[feature, row] * columns[feature, row] * curvature[row]
            pull = slope + bend * old
            new = np.sign(pull) * max(abs(pull) - lasso, 0.0) / (bend + ridge + 1e-300)
            if new != old:
                coefficients[feature] = new
                for row in range(n):
                    change = (new - old) * columns[feature, row]
                    residual[row] -= change * curvature[row]
                    shift[row] += change
    return intercept


@kernel
def fit_elastic_net(
    columns: np.ndarray,  # (features, rows)
    signs: np.ndarray,
    weights: np.ndarray,
    lasso: float,
    ridge: float,
    stop: np.ndarray,
) -> tuple[np.ndarray, float]:
    """Minimise the weighted log loss + lasso * |w|₁ + ridge * |w|² / 2; return w, intercept."""
    p, n = columns.shape
    coefficients, intercept, log_odds = np.zeros(p), 0.0, np.zeros(n)
    curvature, residual, trial = np.empty(n), np.empty(n), np.empty(n)
    objective = _objective(log_odds, signs, weights, coefficients, lasso, ridge)
    for _ in range(_NEWTON_STEPS):
        for row in range(n):
            doubt = 1 / (1 + np.exp(signs[row] * log_odds[row]))
            residual[row] = weights[row] * signs[row] * doubt
            curvature[row] = weights[row] * max(doubt * (1 - doubt), 1e-12)
        proposal, shift = coefficients.copy(), np.zeros(n)
        step = _descend(columns, curvature, residual, proposal, shift, lasso, ridge)
        reached = objective
        for _ in range(_HALVINGS):
            for row in range(n):
                trial[row] = log_odds[row] + shift[row]
            reached = _objective(trial, signs, weights, proposal, lasso, ridge)
            if reached <= objective:
                break
            step /= 2
            for row in range(n):
                shift[row] /= 2
            for feature in range(p):
                proposal[feature] = (proposal[feature] + coefficients[feature]) / 2
        if reached > objective:
            break
        coefficients, intercept = proposal, intercept + step
        log_odds, trial = trial, log_odds
        if objective - reached < _TOLERANCE * objective or stop[0]:
            break
        objective = reached
    return coefficients, intercept
