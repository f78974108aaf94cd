"""A forest for each of many pairs of classes, with a permutation test of its margin."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np
import pandas as pd

from metabo_r.core.discoveries import q_values
from metabo_r.core.errors import InputError
from metabo_r.core.results import FALSE_DISCOVERY_RATE
from metabo_r.core.runtime import Run
from metabo_r.models.breiman import ForestGrower, Forests
from metabo_r.prepare.study import Study
from metabo_r.stats.signal_test import forest_values
from metabo_r.workflows.forest.null import Null, score_p_value, tally

Pair = tuple[int, int]

PAIR_PERMUTATIONS = 199
PAIRS_TESTED_ALONE = 15


@dataclass(frozen=True, eq=False)
class PairForests:
    table: pd.DataFrame
    kept: np.ndarray  # the columns that importances run over
    forests: list[Forests]
    nulls: list[Null]


def check_has_classes(study: Study, function: str) -> None:
    if study.design.outcome.numeric:
        raise InputError(
            f"{function} compares pairs of classes, but the outcome is a number. Read the data "
            "with outcome='classes', or cut the outcome into groups."
        )


def compare_pairs(
    study: Study, pairs: Sequence[Pair], trees: int, permutations: int, run: Run, importance: bool
) -> PairForests:
    """Grow and test a forest per pair.

    Beyond six classes' worth of pairs, those of one size and design pool their shuffles, as the
    forest paper does, and so need only ``permutations`` between them.
    """
    prepared, classes = study.blind_preparation, study.data.classes
    whole = ForestGrower(
        forest_values(study),
        study.design,
        trees=trees,
        balanced=study.protocol.balanced,
        importance=importance,
    )
    kinds: list[object] = []
    for first, second in pairs:
        design = study.design.between(first, second)
        if not design.score_weights().any():
            raise InputError(
                f"Classes {classes[first]!r} and {classes[second]!r} cannot be separated from "
                "batch: no batch holds both. Leave one out with classes=."
            )
        shape = (*sorted(design.subjects_per_class), len(design.y), design.strata.max())
        kinds.append(shape if len(pairs) > PAIRS_TESTED_ALONE else (first, second))

    def grow(number: int) -> tuple[Forests, Null]:
        grower, purpose = whole.between(*pairs[number]), f"pair {pairs[number]}"
        shuffles = ceil(permutations / kinds.count(kinds[number]))
        stage = f"Forests for class pair {number + 1} of {len(pairs)}"
        with grower.grow_with_shuffles(shuffles, run, stage, purpose) as chunks:
            return tally(chunks, study.protocol)

    # A few pairs cannot keep the threads busy, so each in turn shares out its shuffles instead.
    numbers, few = range(len(pairs)), len(pairs) < min(2 * run.jobs, permutations // 32)
    grown = list(map(grow, numbers)) if few else run.map(grow, numbers, "Forests for class pairs")
    forests, nulls = [real for real, _ in grown], [null for _, null in grown]
    table = pd.DataFrame(
        {
            "a": [classes[first] for first, _ in pairs],
            "b": [classes[second] for _, second in pairs],
            "accuracy": [real.accuracy[0] for real in forests],
            "margin": [real.margin[0] for real in forests],
            "p_value": np.nan,
            "q_value": np.nan,
        }
    )
    if permutations and not study.review.inseparable:
        pooled = {
            kind: np.concatenate(
                [null.margin for null, own in zip(nulls, kinds, strict=True) if own == kind]
            )
            for kind in set(kinds)
        }
        table["p_value"] = [
            score_p_value(pooled[kind], margin, study.protocol)
            for kind, margin in zip(kinds, table["margin"], strict=True)
        ]
        table["p_value"] = np.maximum(table["p_value"], study.review.drift_p_value)
        table["q_value"] = q_values(table["p_value"])
    table["significant"] = table["q_value"] <= FALSE_DISCOVERY_RATE
    return PairForests(table, prepared.kept, forests, nulls)
