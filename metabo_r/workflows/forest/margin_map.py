"""How far apart many classes are, as a map of pairwise forest margins."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.spatial.distance import squareform

from metabo_r.core.errors import check_count, counted
from metabo_r.core.results import Result
from metabo_r.core.runtime import Progress, Run
from metabo_r.data.dataset import Dataset
from metabo_r.data.protocol import ProtocolName
from metabo_r.prepare.preparation import PreparationLike
from metabo_r.stats.review import open_reviewed
from metabo_r.workflows.forest.pairs import check_has_classes, compare_pairs
from metabo_r.workflows.forest.sammon import sammon_map

_SMALLEST_DISTANCE = 0.01


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class MarginMap(Result):
    """What `margin_map` found; its documentation lists the fields."""

    margins: pd.DataFrame
    distances: pd.DataFrame
    pairs: pd.DataFrame
    coordinates: pd.DataFrame
    stress: float
    engine: str

    def findings(self) -> list[str]:
        nearest, farthest = (
            self.pairs.iloc[i] for i in self.pairs["margin"].argsort().iloc[[0, -1]]
        )
        pairs = counted(len(self.pairs), "pair")
        if self.pairs["p_value"].notna().any():
            differing = int(self.pairs["significant"].sum()) or "none"
            pairs = f"{differing} of {pairs} differ at a false discovery rate of 5%"
        lines = [
            f"Margin map, {self.comparison()}: {pairs}.",
            f"Nearest: {nearest['a']} and {nearest['b']} (margin {nearest['margin']:.2f}). "
            f"Farthest: {farthest['a']} and {farthest['b']} ({farthest['margin']:.2f}).",
            f"Stress of the map: {self.stress:.3f} ({self.engine}).",
        ]
        return self.framed(lines)


def margin_map(
    data: Dataset,
    *,
    protocol: ProtocolName = "nested",
    trees: int = 1000,
    permutations: int = 199,
    preparation: PreparationLike = None,
    seed: int | None = None,
    jobs: int | None = None,
    progress: Progress = True,
) -> MarginMap:
    """Grow a forest for every pair of classes, and map the classes by their margins.

    Parameters
    ----------
    data
        A data set with two classes or more.
    protocol, trees
        As in `forest_significance`.
    permutations
        Label shuffles behind each pair's p-value; 0 skips the test. With more than 15 pairs, those
        of equal size share their shuffles, so their p-values are approximate.
    preparation
        A `Preparation`, or a dict of its fields.
    seed, jobs, progress
        The seed fixes the result for any number of jobs (threads; by default all cores).

    Returns
    -------
    MarginMap
        ``margins`` and ``distances``, square tables by class, where a margin below 0.01 is a
        distance of 0.01; ``pairs``, with ``a``, ``b``, ``accuracy``, ``margin``, ``p_value``,
        ``q_value`` and ``significant``; ``coordinates``, with ``class``, ``x`` and ``y``; Sammon's
        ``stress``; and the ``engine`` that made the map: ``"MASS::sammon"``, ``"scipy"`` where
        there is no R, or ``"exact"`` for two classes.
    """
    run = Run(seed, jobs, progress)
    trees, permutations = check_count("trees", trees), check_count("permutations", permutations, 0)
    study = open_reviewed(data, protocol=protocol, preparation=preparation)
    check_has_classes(study, "margin_map")
    classes = list(study.data.classes)
    every_pair = list(combinations(range(len(classes)), 2))
    pairs = compare_pairs(study, every_pair, trees, permutations, run, importance=False).table
    distances = squareform(np.maximum(pairs["margin"].to_numpy(), _SMALLEST_DISTANCE))
    points, stress, engine = sammon_map(distances)
    tested = f", and tested with {counted(permutations, 'label permutation')}" * bool(permutations)
    step = (
        f"The margins of forests of {counted(trees, 'tree')} for all {counted(len(pairs), 'pair')} "
        f"of classes were laid out by Sammon mapping ({engine}) [@enot]{tested}."
    )
    return MarginMap(
        margins=pd.DataFrame(squareform(pairs["margin"].to_numpy()), classes, classes),
        distances=pd.DataFrame(distances, classes, classes),
        pairs=pairs,
        coordinates=pd.DataFrame({"class": classes, "x": points[:, 0], "y": points[:, 1]}),
        stress=stress,
        engine=engine,
        **study.result_fields(run.seed, steps=[step], trees=trees, permutations=permutations),
    )
