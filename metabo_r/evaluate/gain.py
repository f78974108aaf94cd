"""How much better one set of held-out predictions is than another, on the steadiest measure."""

import numpy as np

from metabo_r.evaluate.auc import auc_gain
from metabo_r.evaluate.cross_fit import Predictions


def gain_of(better: Predictions, baseline: Predictions) -> tuple[float, float]:
    """The difference in AUC, or in R², and its standard error on fresh samples."""
    if not better.design.outcome.numeric:
        return auc_gain(better, baseline)
    weights, gains = better.weights, better.credit - baseline.credit
    gain = float(weights @ gains)
    errors = np.bincount(better.design.subject, weights * (gains - gain))
    return gain, float(np.linalg.norm(errors))
