"""The two ways to run a workflow: ours, and the papers'."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from sklearn.model_selection import StratifiedKFold, train_test_split

from metabo_r.core.errors import check_choice
from metabo_r.data.resampling import Design, Split, permutation_p_value

ProtocolName = Literal["nested", "published"]

INNER_FOLDS = 5
_PUBLISHED_FIRST_SEED = 11


@dataclass(frozen=True, kw_only=True, eq=False)
class Protocol:
    """Splits, weights and defaults. The methods here are the default protocol's."""

    name: ProtocolName
    uses_design: bool  # subjects, batches, order and covariates; else the file's order is kept
    nested: bool  # choices are made in training parts, and findings are tested
    balanced: bool  # every class weighs the same
    preparation: Mapping[str, Any]  # where it differs from a default `Preparation`
    panel: Mapping[str, Any]  # what `select_panel` takes for None

    def outer_splits(self, design: Design, count: int, rng: np.random.Generator) -> list[Split]:
        return design.folds(count, rng)

    def inner_splits(self, design: Design, rng: np.random.Generator) -> list[Split]:
        return design.folds(INNER_FOLDS, rng)

    def split_weights(self, design: Design, splits: Sequence[Split]) -> np.ndarray:
        """What each answer counts for in the score, over the splits' test rows end to end."""
        return design.answer_weights()[np.concatenate([test for _, test in splits])]

    def p_value(self, exceeding: Any, shuffles: int) -> np.ndarray:
        return permutation_p_value(exceeding, shuffles)

    def splits_in_words(self, count: int) -> str:
        return f"{count}-fold stratified cross-validation"


class _Published(Protocol):
    def outer_splits(self, design: Design, count: int, rng: np.random.Generator) -> list[Split]:
        return published_splits(len(design.y), count)

    def inner_splits(self, design: Design, rng: np.random.Generator) -> list[Split]:
        count = max(2, min(INNER_FOLDS, int(np.bincount(design.y).min())))
        return list(StratifiedKFold(count).split(design.y, design.y))

    def split_weights(self, design: Design, splits: Sequence[Split]) -> np.ndarray:
        """The paper averages its splits' scores."""
        sizes = [np.bincount(design.y[test])[design.y[test]] for _, test in splits]
        return np.concatenate([1 / size / np.sum(1 / size) for size in sizes]) / len(splits)

    def p_value(self, exceeding: Any, shuffles: int) -> np.ndarray:
        return np.asarray(exceeding) / shuffles

    def splits_in_words(self, count: int) -> str:
        return f"{count} random 80/20 splits"


NESTED = Protocol(
    name="nested",
    uses_design=True,
    nested=True,
    balanced=True,
    preparation={},
    panel={"criterion": "log_loss", "max_correlation": 0.8, "rounds": 2},
)
PUBLISHED = _Published(
    name="published",
    uses_design=False,
    nested=False,
    balanced=False,
    preparation={"impute": "zero", "log": False},
    panel={"criterion": "accuracy", "max_correlation": 1, "rounds": 100},
)


def protocol_named(name: str) -> Protocol:
    known = {str(protocol.name): protocol for protocol in (NESTED, PUBLISHED)}
    check_choice("protocol", name, known)
    return known[name]


def published_splits(samples: int, count: int) -> list[Split]:
    """The benchmark paper's unstratified 80/20 splits, by its own seeds."""
    seeds = range(_PUBLISHED_FIRST_SEED, _PUBLISHED_FIRST_SEED + count)
    rows = np.arange(samples)
    return [tuple(train_test_split(rows, test_size=0.2, random_state=seed)) for seed in seeds]
