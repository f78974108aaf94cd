"""What forests find on shuffled labels, and the p-values that follow."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
from statsmodels.stats.multitest import fdrcorrection

from metabo_r.data.protocol import Protocol
from metabo_r.data.resampling import permutation_p_value
from metabo_r.models.breiman import Forests

SIGNAL_P_VALUE = 0.0025  # the forest paper's limit for a signal that counts
_POOLED_FORESTS = 64  # kept whole, to turn importances into pooled p-values
_ROUNDING = 1e-12
_FORESTS_FOR_SCALE = 15
_PRIOR_FEATURES = 10  # pull the scale of a narrow table towards 1
# In simulations the upper tail of noise shrinks as the square of the lower half. This stays short.
_TAIL_POWER = 1.5


@dataclass(frozen=True, eq=False)
class Null:
    """Shuffled forests, tallied against a real one as they arrive, so memory stays flat."""

    protocol: Protocol
    accuracy: np.ndarray
    margin: np.ndarray
    own_exceeding: np.ndarray  # per feature, shuffles in which it was at least as important
    pooled_exceeding: np.ndarray  # per feature, the same counted over every feature
    importance: np.ndarray  # of the first few shuffles

    def p_values(self) -> np.ndarray:
        """Of each feature, against its own null."""
        return self.protocol.p_value(self.own_exceeding, len(self.margin))

    def q_values(self) -> np.ndarray:
        """Benjamini-Hochberg on the null pooled across features, but never below a feature's own p.

        Pooling resolves p-values far below 1 / shuffles, which one marker among thousands needs.
        """
        pooled = permutation_p_value(
            self.pooled_exceeding, len(self.margin) * len(self.own_exceeding)
        )
        own = permutation_p_value(self.own_exceeding, len(self.margin))
        return np.maximum(fdrcorrection(pooled)[1], own)

    def importance_limit(self, p_value: float) -> float:
        """The importance that this share of shuffled features exceeds."""
        return float(np.quantile(self.importance, 1 - p_value)) if p_value < 1 else -np.inf


def score_p_value(shuffled: np.ndarray, real: float, protocol: Protocol) -> float:
    return float(protocol.p_value(np.sum(shuffled >= real - _ROUNDING), len(shuffled)))


def _noise_scale(real: np.ndarray, shuffled: np.ndarray) -> float:
    """How much less important noise is in the real forest. Negative importances are all noise."""
    own, usual = real[real < 0], shuffled[shuffled < 0]
    if not (len(own) and len(usual)):
        return 1.0
    ratio = (own.sum() / usual.mean() + _PRIOR_FEATURES) / (len(own) + _PRIOR_FEATURES)
    return float(min(ratio, 1) ** _TAIL_POWER)


def tally(
    chunks: Iterator[Forests], protocol: Protocol, crowded: bool = False
) -> tuple[Forests, Null]:
    """The real forest and its null, from `ForestGrower.grow_with_shuffles`.

    ``crowded`` says that there is a signal, whose features crowd the others out of the trees.
    """
    first = next(chunks)
    real, shuffled = first.take(slice(1)), [first.take(slice(1, None))]
    while sum(len(forests.margin) for forests in shuffled) < _FORESTS_FOR_SCALE:
        if (more := next(chunks, None)) is None:
            break
        shuffled.append(more)
    early = np.concatenate([forests.importance for forests in shuffled])
    limits = real.importance[0] / (_noise_scale(real.importance[0], early) if crowded else 1)
    limits = limits - _ROUNDING
    own, pooled = np.zeros((2, len(limits)), dtype=np.int64)
    accuracy, margin = [], []
    kept: list[np.ndarray] = []
    for forests in chain(shuffled, chunks):
        accuracy.append(forests.accuracy)
        margin.append(forests.margin)
        own += np.sum(forests.importance >= limits, axis=0)
        rising = np.sort(forests.importance, axis=None)
        pooled += len(rising) - np.searchsorted(rising, limits)
        kept += list(forests.importance[: _POOLED_FORESTS - len(kept)])
    scores = np.concatenate(accuracy), np.concatenate(margin)
    return real, Null(protocol, *scores, own, pooled, np.array(kept))
