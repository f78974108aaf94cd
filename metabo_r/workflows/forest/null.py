"""What forests find on shuffled labels, and the p-values that follow."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
from scipy.special import bdtr, bdtrc

from metabo_r.core.discoveries import q_values
from metabo_r.core.results import FALSE_DISCOVERY_RATE, SIGNIFICANCE
from metabo_r.data.protocol import Protocol
from metabo_r.data.resampling import permutation_p_value
from metabo_r.models.breiman import Forests

SIGNAL_P_VALUE = 0.0025  # the forest paper's limit for a signal that counts
MOST_PERMUTATIONS = 2000
FIRST_LOOK = 127  # shuffles; each later look has twice as many
_RISK = 0.005  # at each look, that endless shuffles would put the margin on the other side of 5%
_IN_DOUBT = 0.1  # of the significant features, or one: two seeds of the real forest differ by more
_PRECISE_COUNT = 25  # off by a fifth, which is less than another seed moves the real forest's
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
        return np.maximum(q_values(pooled), own)

    def is_settled(self, margin: float, features_too: bool) -> bool:
        """Whether more shuffles would hardly change the margin's test, or the significant set."""
        count, exceeding = len(self.margin), _exceeding(self.margin, margin)
        tails = bdtr(exceeding, count, SIGNIFICANCE), bdtrc(exceeding - 1, count, SIGNIFICANCE)
        error = np.sqrt(self.pooled_exceeding) * (self.pooled_exceeding < _PRECISE_COUNT)
        fewest, most = (
            np.sum(replace(self, pooled_exceeding=counts).q_values() <= FALSE_DISCOVERY_RATE)
            for counts in (self.pooled_exceeding + error, self.pooled_exceeding - error)
        )
        in_doubt = features_too and most - fewest > max(_IN_DOUBT * most, 1)
        return min(tails) <= _RISK and not in_doubt

    def importance_limit(self, p_value: float) -> float:
        """The importance that this share of shuffled features exceeds."""
        return float(np.quantile(self.importance, 1 - p_value)) if p_value < 1 else -np.inf


def score_p_value(shuffled: np.ndarray, real: float, protocol: Protocol) -> float:
    return float(protocol.p_value(_exceeding(shuffled, real), len(shuffled)))


def _exceeding(shuffled: np.ndarray, real: float) -> int:
    return int(np.sum(shuffled >= real - _ROUNDING))


def _noise_scale(real: np.ndarray, shuffled: np.ndarray) -> float:
    """How much less important noise is in the real forest. Negative importances are all noise."""
    own, usual = real[real < 0], shuffled[shuffled < 0]
    if not (len(own) and len(usual)):
        return 1.0
    ratio = (own.sum() / usual.mean() + _PRIOR_FEATURES) / (len(own) + _PRIOR_FEATURES)
    return float(min(ratio, 1) ** _TAIL_POWER)


def tally(
    chunks: Iterator[Forests],
    protocol: Protocol,
    crowded: bool = False,
    until_settled: bool = False,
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
    accuracy: list[np.ndarray] = []
    margin: list[np.ndarray] = []
    kept: list[np.ndarray] = []
    look = FIRST_LOOK

    def so_far() -> Null:
        scores = np.concatenate(accuracy), np.concatenate(margin)
        return Null(protocol, *scores, own, pooled, np.array(kept))

    for forests in chain(shuffled, chunks):
        accuracy.append(forests.accuracy)
        margin.append(forests.margin)
        own += np.sum(forests.importance >= limits, axis=0)
        rising = np.sort(forests.importance, axis=None)
        pooled += len(rising) - np.searchsorted(rising, limits)
        kept += list(forests.importance[: _POOLED_FORESTS - len(kept)])
        if until_settled and sum(map(len, margin)) >= look:
            if so_far().is_settled(real.margin[0], features_too=crowded):
                break
            look *= 2
    return real, so_far()
