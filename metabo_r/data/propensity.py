"""How the design leans towards each class, and shuffles that keep that lean."""

import numpy as np

from metabo_r.core.compiling import kernel
from metabo_r.core.draws import random_below

_PENALTY = 0.25  # keeps the odds finite where the design separates the classes
_STEPS = 50
_SWAPS_PER_LABEL = 30
_GRAIN = 2**30  # of a uniform draw


def class_slopes(
    terms: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    offset: np.ndarray | float = 0.0,
    penalty: float = _PENALTY,
) -> np.ndarray:
    """Terms by classes, from a multinomial logistic fit with a ridge. Weights count subjects.

    Every training part and shuffle needs one, and a library's call costs twenty times this.
    """
    width, classes = terms.shape[1], targets.shape[1]
    slopes = np.zeros((width, classes))

    def loss(slopes: np.ndarray) -> tuple[float, np.ndarray]:
        logs = terms @ slopes + offset
        logs -= np.logaddexp.reduce(logs, axis=1, keepdims=True)
        fit = weights @ np.sum(logs, axis=1, where=targets > 0)
        return penalty * np.sum(slopes**2) - fit, np.exp(logs)

    current, chances = loss(slopes)
    for _ in range(_STEPS):
        gradient = terms.T @ (weights[:, None] * (chances - targets)) + 2 * penalty * slopes
        # Each class steps by its own curvature; for two, half of that is Newton's step.
        spread = weights[:, None] * chances * (1 - chances)
        curvature = (terms.T * spread.T[:, None]) @ terms + penalty * np.eye(width)
        step = np.linalg.solve(curvature, gradient.T[..., None])[..., 0].T * (1 - 1 / classes)
        step -= step.mean(axis=1, keepdims=True)  # moving all classes alike changes no odds
        while (tried := loss(slopes - step))[0] > current + 1e-12:
            step /= 2
        slopes, (current, chances) = slopes - step, tried
        if np.abs(step).max() < 1e-4:
            break
    return slopes


@kernel
def swap_labels(
    labels: np.ndarray,  # (shuffles, cells), changed in place; a stratum's cells are neighbours
    log_odds: np.ndarray,  # (cells, classes)
    starts: np.ndarray,  # per cell: the first cell of its stratum, and how many that has
    sizes: np.ndarray,
    state: np.ndarray,
) -> None:
    """Berrett's conditional permutation: swaps within strata, each as likely as the odds say."""
    for own in labels:
        for _ in range(_SWAPS_PER_LABEL):
            for cell in range(len(own)):
                other = starts[cell] + random_below(state, sizes[cell])
                a, b = own[cell], own[other]
                if a != b:
                    loss = log_odds[cell, a] + log_odds[other, b]
                    loss -= log_odds[cell, b] + log_odds[other, a]
                    if random_below(state, _GRAIN) * (1 + np.exp(loss)) < _GRAIN:
                        own[cell], own[other] = b, a
