"""The linear members, from dense to sparse. Each is fitted under all of a problem's weightings."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from metabo_r.models.blend.problem import Problem

_PENALTIES = np.logspace(-2.5, 1.5, 13)  # as multiples of the columns' total variance
_FOCUSED_PENALTY = 0.5
_EFFECTS, _SWEEPS = 5, 5
_FIRST_EFFECT_VARIANCE = 0.3
_MOST_CANDIDATES = 1000
_ROWS_AT_ONCE = 256
_TINY = 1e-12


class Fits(NamedTuple):
    coefficients: np.ndarray  # (fits, columns, outputs)
    intercepts: np.ndarray  # (fits, outputs)
    held_out: np.ndarray  # (scored rows, outputs)


def ridge(x: np.ndarray, problem: Problem) -> Fits:
    """Ridge regression, with its penalty set by exact leave-one-subject-out."""
    weights, targets = problem.weights, problem.targets
    root = np.sqrt(weights)[:, None]
    weighted = _centred(x, weights) * root
    wide = x.shape[1] > len(x)
    squares, axes = np.linalg.eigh(weighted @ weighted.T if wide else weighted.T @ weighted)
    real = squares > _TINY * max(squares[-1], 1)
    squares, axes = squares[real], axes[:, real]
    components = axes * np.sqrt(squares) if wide else weighted @ axes
    in_columns = weighted.T @ (axes / np.sqrt(squares)) if wide else axes
    del weighted  # on a large table, each copy counts
    penalties = _PENALTIES * max(squares.sum() / weights.sum(), _TINY)
    errors = leave_subject_out_errors(components, squares, problem, penalties) + _TINY
    # Averaging by likelihood is steadier than taking the best.
    likelihood = (errors / errors.min()) ** (-weights.sum() / 2)
    penalty = np.exp(np.average(np.log(penalties), weights=likelihood))
    components /= root
    rotated = np.array([_solved(components, targets, w, penalty) for w in problem.weightings])
    return _fits(x, problem, in_columns @ rotated)


def leave_subject_out_errors(
    components: np.ndarray, squares: np.ndarray, problem: Problem, penalties: np.ndarray
) -> np.ndarray:
    """Per penalty, the weighted squared error of ridge fits that each leave one subject out.

    ``components`` are the weighted principal components, and ``squares`` their sums of squares.
    """
    root = np.sqrt(problem.weights)[:, None]
    basis = np.column_stack([root, components])  # the first is the intercept, which is free
    targets, sizes = problem.targets * root, np.bincount(problem.subject)[problem.subject]
    by_subject = np.argsort(problem.subject, kind="stable")
    alike = [by_subject[sizes[by_subject] == size].reshape(-1, size) for size in np.unique(sizes)]
    shrinkage = 1 / np.array([np.append(problem.weights.sum(), squares + p) for p in penalties])
    residuals = targets - basis @ (shrinkage[..., None] * (basis.T @ targets))
    errors = np.zeros(len(penalties))
    for group in alike:
        for rows in np.array_split(group, min(group.size // _ROWS_AT_ONCE + 1, len(group))):
            block = basis[rows]
            for number, shrunk in enumerate(shrinkage):
                left = np.eye(rows.shape[1]) - (block * shrunk) @ block.transpose(0, 2, 1)
                errors[number] += np.sum(np.linalg.solve(left, residuals[number, rows]) ** 2)
    return errors


def focused_ridge(x: np.ndarray, problem: Problem) -> Fits:
    """Ridge regression that frees each column in proportion to its own F statistic."""
    coefficients = []
    for weights in problem.weightings:
        rows = np.flatnonzero(weights)
        weights, targets = weights[rows], problem.targets[rows]
        centred = _centred(x[rows], weights)
        explained = np.mean((centred.T @ (targets * weights[:, None]) / weights.sum()) ** 2, axis=1)
        freedom = explained / np.maximum(1 - explained, 0.02)
        root = np.sqrt(freedom / max(freedom.sum(), _TINY))
        centred *= root
        coefficients.append(root[:, None] * _solved(centred, targets, weights, _FOCUSED_PENALTY))
    return _fits(x, problem, np.array(coefficients))


def single_effects(x: np.ndarray, problem: Problem) -> Fits:
    """A sum of a few effects, each of one unknown column or of none (Wang et al. 2020).

    The fit averages over which column that is, so a lone marker among thousands is hardly shrunk,
    and columns that stand in for each other share their effect.
    """
    coefficients = np.zeros((len(problem.weightings), x.shape[1], problem.targets.shape[1]))
    for found, weights in zip(coefficients, problem.weightings, strict=True):
        targets, root = _centred(problem.targets, weights), np.sqrt(weights)[:, None]
        strength = np.abs(x.T @ (targets * weights[:, None])).max(axis=1)
        best = np.sort(np.argsort(-strength, kind="stable")[:_MOST_CANDIDATES])
        candidates = _centred(x.take(best, axis=1), weights) * root
        found[best] = _effects(candidates, targets * root, weights.sum(), x.shape[1])
    return _fits(x, problem, coefficients)


def _effects(x: np.ndarray, targets: np.ndarray, samples: float, columns: int) -> np.ndarray:
    """Posterior mean coefficients, for each output apart. ``x`` is the best of ``columns``."""
    squares, residuals = np.einsum("ij,ij->j", x, x), targets.T.copy()
    variance = np.maximum((residuals**2).sum(axis=1, keepdims=True) / samples, _TINY)
    noise = variance
    effects = np.zeros((_EFFECTS, len(residuals), x.shape[1]))
    fitted, doubt = np.zeros((_EFFECTS, *residuals.shape)), np.zeros((_EFFECTS, len(residuals)))
    for _ in range(_SWEEPS):
        for k in range(_EFFECTS):
            residuals += fitted[k]
            prior = variance * _FIRST_EFFECT_VARIANCE / (k + 1)
            posterior = 1 / (squares / noise + 1 / prior)
            mean = posterior * (residuals @ x) / noise
            evidence = (mean**2 / posterior + np.log(posterior / prior)) / 2
            top = np.maximum(evidence.max(axis=1, keepdims=True), 0)
            chance = np.exp(evidence - top)
            chance /= chance.sum(axis=1, keepdims=True) + columns * np.exp(-top)
            effects[k] = chance * mean
            fitted[k] = effects[k] @ x.T
            residuals -= fitted[k]
            doubt[k] = (chance * (mean**2 + posterior)) @ squares - (fitted[k] ** 2).sum(axis=1)
        unexplained = (residuals**2).sum(axis=1) + doubt.sum(axis=0)
        noise = np.maximum(unexplained[:, None] / samples, 0.02 * variance)
    return effects.sum(axis=0).T


def _centred(x: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return x - weights @ x / weights.sum()


def _solved(x: np.ndarray, targets: np.ndarray, weights: np.ndarray, penalty: float) -> np.ndarray:
    """Ridge coefficients beside a free intercept, solved on the shorter side of ``x``."""
    root = np.sqrt(weights)[:, None]
    x, targets = _centred(x, weights), _centred(targets, weights) * root
    x *= root
    wide = x.shape[1] > len(x)
    products = x @ x.T if wide else x.T @ x
    products[np.diag_indices_from(products)] += penalty
    factor = cho_factor(products.T, overwrite_a=True, check_finite=False)
    return x.T @ cho_solve(factor, targets) if wide else cho_solve(factor, x.T @ targets)


def _fits(x: np.ndarray, problem: Problem, coefficients: np.ndarray) -> Fits:
    fitted = x @ coefficients
    shares = problem.weightings / problem.weightings.sum(axis=1, keepdims=True)
    intercepts = np.einsum("fr,fro->fo", shares, problem.targets - fitted)
    return Fits(coefficients, intercepts, problem.held_out(fitted + intercepts[:, None]))
