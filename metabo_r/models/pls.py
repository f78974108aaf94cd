"""Partial least squares for many outcomes at once, such as every shuffle of a permutation test."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

_EXHAUSTED = 1e-18  # a squared length, relative to the data's, below which no component is left


def pls_steps(
    x: np.ndarray, y: np.ndarray, new: np.ndarray, components: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Add one component at a time: its weights, and the predictions for ``new`` rows so far.

    ``x`` is samples by features and ``y`` is problems by outcome columns by samples; both are
    centred. Weights are problems by features, and predictions are shaped like ``y``. The weights
    are those of NIPALS, but ``x`` is never deflated, so all problems share its products.
    """
    rows, trained = np.vstack([x, new]), len(x)
    covariance = (y.reshape(-1, trained) @ x).reshape(*y.shape[:2], -1)
    floor = _EXHAUSTED * np.sum(x**2) * np.sum(y**2, axis=(1, 2))[:, None]
    scores = np.zeros((len(y), components, len(rows)))
    predicted = np.zeros((*y.shape[:2], len(new)))
    for number in range(components):
        if y.shape[1] == 1:
            weights = covariance[:, 0]
        else:
            leading = np.linalg.eigh(covariance @ covariance.mT)[1][:, :, -1:]
            weights = (leading.mT @ covariance)[:, 0]
        weights = weights / _lengths(weights, floor)
        score, earlier = weights @ rows.T, scores[:, :number]
        score -= (score[:, None, :trained] @ earlier[:, :, :trained].mT @ earlier)[:, 0]
        score /= _lengths(score[:, :trained], 0)
        scores[:, number] = score
        y_loadings = y @ score[:, :trained, None]
        covariance = covariance - y_loadings * (score[:, :trained] @ x)[:, None]
        predicted = predicted + y_loadings * score[:, None, trained:]
        yield weights, predicted


def _lengths(rows: np.ndarray, floor: np.ndarray | float) -> np.ndarray:
    """Infinite at or below ``floor``, so that dividing leaves zeros."""
    squares = np.einsum("ij,ij->i", rows, rows)[:, None]
    return np.sqrt(np.where(squares > floor, squares, np.inf))


def row_space(x: np.ndarray) -> np.ndarray | None:
    """Axes by features that span the rows of a wide table, from its kernel; None for a long one.

    On them PLS gives the same scores and predictions, at a cost that ignores the features.
    """
    if x.shape[1] <= len(x) or not x.any():
        return None
    variances, axes = np.linalg.eigh(x @ x.T)
    real = variances > 1e-12 * variances[-1]
    return (axes[:, real] / np.sqrt(variances[real])).T @ x


@dataclass(frozen=True, eq=False)
class Components:
    """A fitted PLS or OPLS model. Rows are components, the predictive ones first."""

    weights: np.ndarray  # by features
    loadings: np.ndarray
    rotations: np.ndarray  # scores are x @ rotations.T
    y_loadings: np.ndarray  # by outcome columns
    r2x: np.ndarray  # the share of x that each component explains
    r2y: np.ndarray
    orthogonal: bool

    def vip(self) -> np.ndarray:
        """Variable importance in projection; its squares average 1.

        For OPLS it is the predictive VIP of Galindo-Prieto et al. (2014), made from loadings.
        """
        squares = self.loadings[0] ** 2 if self.orthogonal else self.r2y @ self.weights**2
        return np.sqrt(squares / (squares.mean() or 1))


def fit_components(x: np.ndarray, y: np.ndarray, count: int, orthogonal: bool) -> Components:
    """Fit ``count`` components to centred ``x`` and ``y`` (outcome columns by samples).

    OPLS of one outcome has the weights of PLS, and takes the first of them out of ``x`` last.
    """
    weights = np.vstack([step[0] for step in pls_steps(x, y[None], x[:0], count)])
    order = [*range(1, count), 0] if orthogonal else range(count)
    loadings, rotations = np.zeros((2, *weights.shape))
    (r2x, r2y), y_loadings = np.zeros((2, count)), np.zeros((count, len(y)))
    for number in order:
        rotations[number] = weights[number] - (loadings @ weights[number]) @ rotations
        score = x @ rotations[number]
        size = score @ score or np.inf
        # An eigenvector has no sign of its own: let the score rise with the last outcome column.
        if len(y) > 1 and y[-1] @ score < 0:
            weights[number], rotations[number], score = -weights[number], -rotations[number], -score
        loadings[number], y_loadings[number] = score @ x / size, y @ score / size
        r2x[number] = np.sum((score @ x) ** 2) / size / (np.sum(x**2) or 1)
        r2y[number] = np.sum((y @ score) ** 2) / size / (np.sum(y**2) or 1)
    return Components(weights, loadings, rotations, y_loadings, r2x, r2y, orthogonal and count > 1)
