"""The leading principal components of a table, in time that grows with its size."""

import numpy as np
from scipy.sparse.linalg import svds

_SMALL = 150  # with no more rows or columns than this, all components are quicker to find


def leading_components(x: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Unit scores, singular values and loadings of at most ``count`` components, largest first.

    A component's sign makes its loadings lean positive, in any order of rows and columns.
    """
    count = max(min(count, *x.shape), 0)
    if not count or not x.any():
        return np.zeros((len(x), 0)), np.zeros(0), np.zeros((x.shape[1], 0))
    if min(x.shape) <= max(_SMALL, 2 * count):
        scores, sizes, loadings = np.linalg.svd(x, full_matrices=False)
    else:
        scores, sizes, loadings = svds(x, count, v0=np.cos(np.arange(min(x.shape))))
    best = np.argsort(-sizes)[:count]
    signs = np.where(np.sum(loadings[best] ** 3, axis=1) < 0, -1, 1)
    return scores[:, best] * signs, sizes[best], loadings[best].T * signs
