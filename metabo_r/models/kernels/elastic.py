"""Elastic-net regression, logistic or least squares, by Newton steps and coordinate descent."""

import numpy as np

from metabo_r.core.compiling import kernel, vectorised

_NEWTON_STEPS, _SWEEPS, _HALVINGS = 50, 10, 20
_TOLERANCE = 1e-5  # on a Newton step's gain, relative to the objective


@kernel
def _objective(
    fitted: np.ndarray,
    targets: np.ndarray,
    squared: bool,
    weights: np.ndarray,
    coefficients: np.ndarray,
    lasso: float,
    ridge: float,
) -> float:
    total = 0.0
    for row in range(len(targets)):
        if squared:
            total += weights[row] * (targets[row] - fitted[row]) ** 2 / 2
        else:
            wrongness = -targets[row] * fitted[row]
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

    ``shift`` gathers the change in the fit. Sweeps after the first visit non-zero terms only.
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
    targets: np.ndarray,
    squared: bool,  # half the squared error; otherwise the log loss, with targets of ±1
    weights: np.ndarray,
    lasso: float,
    ridge: float,
    stop: np.ndarray,
) -> tuple[np.ndarray, float]:
    """Minimise the weighted loss + lasso * |w|₁ + ridge * |w|² / 2; return w, intercept."""
    p, n = columns.shape
    coefficients, intercept, fitted = np.zeros(p), 0.0, np.zeros(n)
    curvature, residual, trial = np.empty(n), np.empty(n), np.empty(n)
    objective = _objective(fitted, targets, squared, weights, coefficients, lasso, ridge)
    for _ in range(_NEWTON_STEPS):
        for row in range(n):
            if squared:
                slope, bend = targets[row] - fitted[row], 1.0
            else:
                wrong = 1 / (1 + np.exp(targets[row] * fitted[row]))
                slope, bend = targets[row] * wrong, max(wrong * (1 - wrong), 1e-12)
            residual[row], curvature[row] = weights[row] * slope, weights[row] * bend
        proposal, shift = coefficients.copy(), np.zeros(n)
        step = _descend(columns, curvature, residual, proposal, shift, lasso, ridge)
        reached = objective
        for _ in range(_HALVINGS):
            for row in range(n):
                trial[row] = fitted[row] + shift[row]
            reached = _objective(trial, targets, squared, weights, proposal, lasso, ridge)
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
        fitted, trial = trial, fitted
        if objective - reached < _TOLERANCE * objective or stop[0]:
            break
        objective = reached
    return coefficients, intercept
