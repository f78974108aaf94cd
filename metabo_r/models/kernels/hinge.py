"""A linear SVM's dual, by coordinate descent (Hsieh et al., 2008), with scikit-learn's limits."""

import numpy as np

from metabo_r.core.compiling import vectorised
from metabo_r.core.draws import shuffle_front

_SWEEPS = 1000
_TOLERANCE = 1e-4


@vectorised
def fit_hinge(
    x: np.ndarray,  # (rows, columns), each row times its sign, and with a column for the intercept
    margins: np.ndarray,  # what each row's product must reach to have no loss
    costs: np.ndarray,  # of each row's loss
    squared: bool,
    stop: np.ndarray,
) -> np.ndarray:
    """The coefficients that minimise half their squared length plus the hinge losses."""
    n, p = x.shape
    coefficients, duals, lengths = np.zeros(p), np.zeros(n), np.zeros(n)
    for row in range(n):
        for j in range(p):
            lengths[row] += x[row, j] * x[row, j]
    rows, state = np.arange(n), np.zeros(1, dtype=np.uint64)
    active, patience = n, np.inf
    for _ in range(_SWEEPS):
        shuffle_front(rows, active, active, state)
        place, lowest, highest = 0, 0.0, 0.0
        while place < active:
            row = rows[place]
            ridge, limit = (0.5 / costs[row], np.inf) if squared else (0.0, costs[row])
            slope = ridge * duals[row] - margins[row]
            for j in range(p):
                slope += coefficients[j] * x[row, j]
            blocked = duals[row] == (0.0 if slope > 0 else limit)
            if blocked and abs(slope) > patience:  # it rests until the others have converged
                active -= 1
                rows[place], rows[active] = rows[active], row
                continue
            place += 1
            if not blocked:
                lowest, highest = min(lowest, slope), max(highest, slope)
                moved = min(max(duals[row] - slope / (lengths[row] + ridge), 0.0), limit)
                step, duals[row] = moved - duals[row], moved
                for j in range(p):
                    coefficients[j] += step * x[row, j]
        converged = highest - lowest <= _TOLERANCE
        if stop[0] or (converged and active == n):
            break
        active, patience = (n, np.inf) if converged else (active, max(highest, -lowest))
    return coefficients
