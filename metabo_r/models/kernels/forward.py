"""Forward selection by a growing Cholesky factor, among features and contrasts of two of them."""

import numpy as np

from metabo_r.core.compiling import inlined, vectorised

_CLEAR_GAIN = 10.0  # the squared t statistic with which a twin earns its place
_TINY = 1e-12


@vectorised
def choose_terms(
    loadings: np.ndarray,  # (components, features and then contrasts): products are covariances
    own: np.ndarray,  # each term's variance beside the components
    variance: np.ndarray,  # as measured
    pairs: np.ndarray,  # the two features of each contrast
    covariance: np.ndarray,  # (terms, outputs): with what is to be mimicked; it is used up
    measured: np.ndarray,  # (rows, features), centred and weighted, to know twins by
    with_target: np.ndarray,  # their covariance with the standardised targets
    samples: float,  # the number of independent ones
    twins: float,  # the correlation from which a second feature must clearly add
    most: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Per step: its term, the one feature that this brings in, its row of the factor, and what
    it explains along that row.

    A contrast of two new features takes two steps: one of them alone, and then the contrast.
    """
    width, count = loadings.shape[1], measured.shape[1]
    unexplained, spread = own + _squares(loadings), _squares(measured)
    free, inside = variance > _TINY, np.zeros(count, np.bool_)
    chosen, features = np.zeros(most, np.int64), np.zeros(most, np.int64)
    factor, steps = np.zeros((most, width)), np.zeros((most, covariance.shape[1]))
    size = 0
    while size < most:
        term, feature = _best_term(covariance, unexplained, free, inside, pairs)
        if term < 0 and size:
            break
        term, feature = max(term, 0), max(feature, 0)  # where nothing varies
        products = _products(measured, feature)
        for other in range(count):
            if free[other] and products[other] ** 2 > twins**2 * spread[other] * spread[feature]:
                free[other] = _adds(other, feature, products, spread, with_target, samples)
        products = _products(loadings, term)
        products[term] += own[term]
        for earlier in range(size):
            along = factor[earlier, term]
            for other in range(width):
                products[other] -= along * factor[earlier, other]
        pivot = np.sqrt(unexplained[term])
        for other in range(width):
            factor[size, other] = products[other] / pivot
            unexplained[other] = max(unexplained[other] - factor[size, other] ** 2, own[other])
        for output in range(covariance.shape[1]):
            steps[size, output] = covariance[term, output] / pivot
            for other in range(width):
                covariance[other, output] -= factor[size, other] * steps[size, output]
        chosen[size], features[size], inside[feature], free[feature] = term, feature, True, False
        size += 1
    return chosen[:size], features[:size], factor[:size], steps[:size]


@inlined
def _best_term(
    covariance: np.ndarray,
    unexplained: np.ndarray,
    free: np.ndarray,
    inside: np.ndarray,
    pairs: np.ndarray,
) -> tuple[int, int]:
    """The term that gains most for each feature that it needs, and the feature to take now."""
    best, best_term, best_feature = -1.0, -1, -1
    for term in range(len(free)):
        gain, taken, feature = _gain(term, covariance, unexplained), term, term
        if term >= len(inside):
            feature, other = pairs[term - len(inside), 0], pairs[term - len(inside), 1]
            if inside[feature] and inside[other]:
                continue
            if inside[feature] or inside[other]:
                feature = other if inside[feature] else feature
            else:
                if _gain(other, covariance, unexplained) > _gain(feature, covariance, unexplained):
                    feature = other
                gain, taken = gain / 2, feature
        if free[term] and gain > best * (1 + 1e-9):  # of identical columns, the first wins
            best, best_term, best_feature = gain, taken, feature
    return best_term, best_feature


@inlined
def _gain(term: int, covariance: np.ndarray, unexplained: np.ndarray) -> float:
    total = 0.0
    for output in range(covariance.shape[1]):
        total += covariance[term, output] ** 2
    return total / unexplained[term]


@inlined
def _products(columns: np.ndarray, column: int) -> np.ndarray:
    products = np.zeros(columns.shape[1])
    for row in range(len(columns)):
        pull = columns[row, column]
        for other in range(len(products)):
            products[other] += pull * columns[row, other]
    return products


@inlined
def _squares(columns: np.ndarray) -> np.ndarray:
    squares = np.zeros(columns.shape[1])
    for row in range(len(columns)):
        for other in range(len(squares)):
            squares[other] += columns[row, other] ** 2
    return squares


@inlined
def _adds(
    twin: int,
    feature: int,
    products: np.ndarray,
    variance: np.ndarray,
    with_target: np.ndarray,
    samples: float,
) -> bool:
    """Does ``twin`` clearly say more of the targets than ``feature`` does alone?"""
    slope, outputs = products[twin] / variance[feature], with_target.shape[1]
    added = explained = 0.0
    for output in range(outputs):
        added += (with_target[twin, output] - slope * with_target[feature, output]) ** 2 / outputs
        explained += with_target[feature, output] ** 2 / variance[feature] / outputs
    own = max(variance[twin] - slope * products[twin], 1e-9)
    return samples * added / own > _CLEAR_GAIN * max(1 - explained, 0.02)
