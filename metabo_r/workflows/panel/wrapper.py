"""Choose a panel on one set of samples: the filter, then the resampled wrapper."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import ceil

import numpy as np

from metabo_r.core.runtime import checkpoint
from metabo_r.data.resampling import Design
from metabo_r.workflows.panel.discriminant import Moments, likeness
from metabo_r.workflows.panel.filter import choose_cutoff, passing, ranked
from metabo_r.workflows.panel.wrapper_kernel import search_resamples

Panel = tuple[int, ...]
Resamples = tuple[np.ndarray, np.ndarray]  # per resample: the fold of each row, and one left out

_ROWS_AT_ONCE = 50_000  # over all the resamples of one kernel call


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
    panels: list[tuple[Panel, int]]  # with how often each was chosen, the commonest first
    times_chosen: dict[int, int]

    def renumbered(self, columns: np.ndarray) -> "Selection":
        """The same, with feature ``j`` called ``columns[j]``."""
        new = columns.tolist()
        return Selection(
            cutoff=self.cutoff,
            candidates=columns[self.candidates],
            panels=[(tuple(new[j] for j in panel), count) for panel, count in self.panels],
            times_chosen={new[j]: times for j, times in self.times_chosen.items()},
        )


def select(
    values: np.ndarray,
    design: Design,
    name_rank: np.ndarray,
    search: Search,
    rng: np.random.Generator,
) -> Selection:
    """Filter the prepared ``values``, and count the panels built from what passes."""
    cutoff = search.cutoff
    if cutoff is None:
        folds = design.folds(search.folds, rng)
        cutoff = choose_cutoff(values, design, name_rank, search.max_candidates, folds)
    best, p_values = ranked(values, design, name_rank, search.max_candidates)
    candidates = best[: passing(p_values, cutoff)]
    draws = resamples(design, search.folds, search.repeats, rng)
    found = forward_panels(values[:, candidates], design, draws, search)
    counts = Counter(tuple(sorted(panel)) for panel in found)
    chosen = Counter(member for panel in found for member in panel)
    commonest = sorted(counts, key=lambda p: (-counts[p], -sum(chosen[j] for j in p), p))
    return Selection(
        cutoff=cutoff,
        candidates=np.arange(len(candidates)),
        panels=[(tuple(sorted(p, key=lambda j: -chosen[j])), counts[p]) for p in commonest],
        times_chosen=chosen,
    ).renumbered(candidates)


def resamples(
    design: Design, folds: int, count: int, rng: np.random.Generator
) -> Iterator[Resamples]:
    """Deal the subjects into ``folds`` and one more, leave each out in turn, and deal again."""
    dealt = design.fold_count(folds + 1)
    turns = np.arange(dealt) if dealt > 2 else np.array([-1])  # two folds leave none to spare
    rounds = max(_ROWS_AT_ONCE // (len(turns) * len(design.y)), 1)
    for done in range(0, count, rounds * len(turns)):
        size = min(rounds * len(turns), count - done)
        numbers = design.fold_numbers(dealt, ceil(size / len(turns)), rng)
        yield np.repeat(numbers, len(turns), axis=0)[:size], np.resize(turns, size)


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
    standard, y, weights = np.ascontiguousarray(standard[rows]), design.y[rows], weights[rows]
    classes, gain, errors = design.n_classes, search.min_gain, search.criterion == "accuracy"
    panels = []
    for folds, left_out in draws:
        checkpoint()
        found = np.full((len(folds), search.max_size), -1)
        folds = np.ascontiguousarray(folds[:, rows])
        search_resamples(
            standard, y, weights, folds, left_out, classes, redundant, gain, errors, found
        )
        panels += [[member for member in panel if member >= 0] for panel in found.tolist()]
    return panels
