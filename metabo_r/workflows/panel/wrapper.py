"""Choose a panel on one set of samples: the filter, then the resampled wrapper."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import ceil
from statistics import median_high

import numpy as np

from metabo_r.core.runtime import checkpoint
from metabo_r.data.resampling import Design
from metabo_r.models.blend.loss import SquaredLoss
from metabo_r.workflows.panel.discriminant import Moments, likeness
from metabo_r.workflows.panel.filter import choose_cutoffs, passing, ranked, ranked_in_parts
from metabo_r.workflows.panel.wrapper_kernel import LOSSES, search_resamples

Panel = tuple[int, ...]
#: Per resample: the fold of each row, the fold left out, and the candidates on offer.
Resamples = tuple[np.ndarray, np.ndarray, np.ndarray]

_ROWS_AT_ONCE = 50_000  # over all the resamples of one kernel call
_DEALS = 10  # of the subjects into parts, each of which is filtered anew
_COMMON = 0.2  # of the resamples
_MOST_CONTENDERS = 300  # of the commonest panels, for the most typical
_RESERVES = 300  # features that just miss the filter on all samples, but may pass in a part


@dataclass(frozen=True, kw_only=True)
class Search:
    """The options of `select_panel` that steer the choice of a panel."""

    repeats: int
    cutoff: float | None
    max_candidates: int
    folds: int
    max_size: int
    criterion: str
    min_gain: float
    max_correlation: float


@dataclass(frozen=True, kw_only=True, eq=False)
class Selection:
    """Features are column numbers, and in a panel the one chosen most often comes first."""

    cutoff: float
    candidates: np.ndarray
    panels: list[tuple[Panel, int]]  # with how often each was chosen, the winner first

    def renumbered(self, columns: np.ndarray) -> "Selection":
        """The same, with feature ``j`` called ``columns[j]``."""
        new = columns.tolist()
        return Selection(
            cutoff=self.cutoff,
            candidates=columns[self.candidates],
            panels=[(tuple(new[j] for j in panel), count) for panel, count in self.panels],
        )


def select(
    values: np.ndarray,
    design: Design,
    name_rank: np.ndarray,
    search: Search,
    rng: np.random.Generator,
    refilter: bool,
) -> Selection:
    """Filter the prepared ``values``, and count the panels built from what passes.

    With ``refilter`` each resample has a cut-off and candidates of its own, so that the counts
    cover every choice, and where no panel is common the most typical wins.
    """
    most, features = search.max_candidates, values.shape[1]
    pool, p_values = ranked(values, design, name_rank, most + _RESERVES)
    values, parts = values[:, pool], _parts(design, search.folds + 1, rng)
    ranking = ranked_in_parts(values, design, parts, most)
    if search.cutoff is None:
        cutoff, cutoffs = choose_cutoffs(values, design, parts, ranking, features, rng)
    else:
        cutoff, cutoffs = search.cutoff, np.full(len(parts), search.cutoff)
    by_part = refilter and design.fold_count(search.folds + 1) > 2  # two leave none to spare
    if by_part:
        offered = np.zeros((len(parts), len(pool)), dtype=bool)
        through = np.arange(ranking[0].shape[1]) < passing(ranking[1], cutoffs)[:, None]
        np.put_along_axis(offered, ranking[0], through, axis=1)
        columns = np.flatnonzero(offered.any(axis=0))
        draws = _within_parts(design, parts, offered[:, columns], search, rng)
    else:
        columns = np.arange(int(passing(p_values[:most], cutoff)))
        draws = resamples(design, search.folds, search.repeats, len(columns), rng)
    found = forward_panels(values[:, columns], design, draws, search)
    found = [columns[panel].tolist() for panel in found]
    panels = _ranked_panels(found, refilter)
    winner = panels[0][0]
    if by_part:
        built = [set(panel) == set(winner) for panel in found]
        cutoff = median_high(np.resize(cutoffs, len(found))[built].tolist())
    candidates = np.union1d(np.arange(int(passing(p_values[:most], cutoff))), np.array(winner))
    return Selection(cutoff=cutoff, candidates=candidates, panels=panels).renumbered(pool)


def _ranked_panels(found: list[list[int]], or_typical: bool) -> list[tuple[Panel, int]]:
    counts = Counter(tuple(sorted(panel)) for panel in found)
    chosen = Counter(member for panel in found for member in panel)
    order = sorted(counts, key=lambda p: (-counts[p], -sum(chosen[j] for j in p), p))
    if or_typical and not has_commonest(times := [counts[panel] for panel in order]):
        order.insert(0, order.pop(most_typical(order, times)))
    return [(tuple(sorted(p, key=lambda j: -chosen[j])), counts[p]) for p in order]


def has_commonest(counts: Iterable[int]) -> bool:
    """Was one panel built more often than any other, and not rarely?"""
    first, *others = sorted(counts, reverse=True)
    return first > max(others, default=0) and first >= _COMMON * (first + sum(others))


def most_typical(panels: list[Panel], counts: list[int]) -> int:
    """The panel that shares most with all that were built, by Jaccard's index.

    Where all are rare the commonest is an accident, and mostly a small panel, as there are fewer
    ways to be small.
    """
    members = np.unique(np.concatenate(panels))
    holds = np.zeros((len(panels), len(members)))
    rows = np.repeat(np.arange(len(panels)), [len(panel) for panel in panels])
    holds[rows, np.searchsorted(members, np.concatenate(panels))] = 1
    shared, sizes = holds[:_MOST_CONTENDERS] @ holds.T, holds.sum(axis=1)
    agreement = shared / (sizes[:_MOST_CONTENDERS, None] + sizes - shared) @ counts
    return int(np.argmax(agreement.round(9)))


def _parts(design: Design, folds: int, rng: np.random.Generator) -> np.ndarray:
    """Parts by samples. Each leaves out one fold of one deal."""
    numbers, dealt = design.fold_numbers(folds, _DEALS, rng), design.fold_count(folds)
    return (numbers[:, None] != np.arange(dealt)[:, None]).reshape(-1, len(design.y))


def _within_parts(
    design: Design, parts: np.ndarray, offered: np.ndarray, search: Search, rng: np.random.Generator
) -> Iterator[Resamples]:
    """Each part in turn, with its subjects dealt afresh into folds."""
    folds, at_once = design.fold_count(search.folds), max(_ROWS_AT_ONCE // len(design.y), 1)
    for done in range(0, search.repeats, at_once):
        which = np.arange(done, min(done + at_once, search.repeats)) % len(parts)
        # The parts of one deal leave out different subjects, so they can share the inner deal.
        numbers = design.fold_numbers(folds, ceil(len(which) / folds), rng)
        numbers = np.repeat(numbers, folds, axis=0)[: len(which)]
        yield np.where(parts[which], numbers, folds), np.full(len(which), folds), offered[which]


def resamples(
    design: Design, folds: int, count: int, candidates: int, rng: np.random.Generator
) -> Iterator[Resamples]:
    """Deal the subjects into ``folds`` and one more, leave each out in turn, and deal again."""
    dealt = design.fold_count(folds + 1)
    turns = np.arange(dealt) if dealt > 2 else np.array([-1])  # two folds leave none to spare
    rounds = max(_ROWS_AT_ONCE // (len(turns) * len(design.y)), 1)
    for done in range(0, count, rounds * len(turns)):
        size = min(rounds * len(turns), count - done)
        numbers = design.fold_numbers(dealt, ceil(size / len(turns)), rng)
        offered = np.ones((size, candidates), dtype=bool)
        yield np.repeat(numbers, len(turns), axis=0)[:size], np.resize(turns, size), offered


def forward_panels(
    values: np.ndarray, design: Design, draws: Iterable[Resamples], search: Search
) -> list[list[int]]:
    """The columns that forward search takes on each resample, in the order of joining."""
    candidates, weights = values.shape[1], design.comparison_weights()
    redundant = np.eye(candidates, dtype=bool)
    if search.max_correlation < 1:
        moments = Moments.of(values, design)
        redundant |= np.abs(likeness(moments, np.arange(candidates))) >= search.max_correlation
    rows = np.argsort(weights, kind="stable")
    spread = values.std(axis=0)
    standard = (values - values.mean(axis=0)) / np.where(spread > 0, spread, 1)
    target = np.zeros(len(weights))
    if design.outcome.numeric:
        target = SquaredLoss.of(design.y, weights).targets(design.y)[:, 0]
    y = np.zeros(len(weights), dtype=np.int64) if design.outcome.numeric else design.y
    samples = (np.ascontiguousarray(standard[rows]), y[rows], target[rows], weights[rows])
    rules = (design.n_classes, redundant, search.min_gain, LOSSES.index(search.criterion))
    panels = []
    for folds, left_out, offered in draws:
        checkpoint()
        found = np.full((len(folds), search.max_size), -1)
        folds, offered = np.ascontiguousarray(folds[:, rows]), np.ascontiguousarray(offered)
        search_resamples(*samples, folds, left_out, offered, *rules, found)
        panels += [[member for member in panel if member >= 0] for panel in found.tolist()]
    return panels
