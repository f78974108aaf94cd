from collections import Counter

import numpy as np
import pytest
from scipy.stats import chisquare
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import train_test_split

from metabo_r.core.draws import draw_bootstrap, random_state
from metabo_r.data.grouping import codes
from metabo_r.data.protocol import published_splits
from metabo_r.data.resampling import Design, permutation_p_value

SEEDS = range(12)


def random_design(seed):
    """Unequal classes and repeats in three batches; with an odd seed, paired subjects too."""
    rng = np.random.default_rng(seed)
    label = np.repeat([0, 1], rng.integers(5, 20, 2))
    subject = np.arange(len(label))
    if seed % 2:
        subject[-4:] = subject[:4]
    batch = rng.integers(3, size=len(label))[subject]
    rows = rng.permutation(np.repeat(np.arange(len(label)), rng.integers(1, 4, len(label))))
    return Design(label[rows], codes(subject[rows]), batch[rows], 2)


@pytest.mark.parametrize("seed", SEEDS)
def test_folds_test_everyone_once_and_never_part_a_subject(seed):
    design = random_design(seed)
    folds = design.folds(8, np.random.default_rng(seed))
    assert len(folds) == min(8, design.subjects_per_class.min())
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(design.y)))
    for train, test in [*folds, design.holdout(0.3, np.random.default_rng(seed))]:
        assert len(train) + len(test) == len(design.y)
        assert not set(design.subject[train]) & set(design.subject[test])
        assert set(design.y[train]) == {0, 1}


def test_folds_are_stratified():
    design = Design.independent(np.repeat([0, 1], [40, 16]))
    for _, test in design.folds(8, np.random.default_rng(0)):
        assert np.bincount(design.y[test]).tolist() == [5, 2]


@pytest.mark.parametrize("seed", SEEDS)
def test_permutations_move_whole_subjects_within_batch_and_swap_within_pairs(seed):
    design = random_design(seed)
    first = np.unique(design.cell, return_index=True)[1]
    shuffles = design.permutations(30, np.random.default_rng(seed))
    assert len(np.unique(shuffles, axis=0)) > 15
    for y in shuffles:
        assert (y == y[first][design.cell]).all()
        assert (design.relabel(y).paired == design.paired).all()
        cases = (np.bincount(design.batch[first], labels[first]) for labels in (y, design.y))
        assert np.array_equal(*cases)


def test_every_arrangement_is_equally_likely():
    shuffles = Design.independent(np.array([0, 0, 0, 1, 1])).permutations(
        5000, np.random.default_rng(0)
    )
    counts = Counter(map(tuple, shuffles))
    assert len(counts) == 10
    assert chisquare(list(counts.values())).pvalue > 0.01


def test_subjects_that_span_batches_are_permuted_whole():
    design = Design(np.repeat([0, 1], 8), np.repeat(np.arange(8), 2), np.tile([0, 1], 8), 2)
    shuffles = design.permutations(50, np.random.default_rng(0))
    assert (shuffles[:, ::2] == shuffles[:, 1::2]).all()
    assert (shuffles != design.y).any()
    assert all(isinstance(plan, str) for plan in design.batch_splits().values())


def test_weights_give_balanced_accuracy():
    rng = np.random.default_rng(0)
    y, guess = rng.choice(3, (2, 200), p=[0.7, 0.2, 0.1])
    score = Design.independent(y).score_weights() @ (guess == y)
    assert score == pytest.approx(balanced_accuracy_score(y, guess))


def test_guessing_the_batch_scores_a_half():
    y, batch = np.repeat([0, 1, 0, 1], [40, 10, 10, 40]), np.repeat([0, 1], 50)
    design = Design(y, np.arange(100), batch, 2)
    assert balanced_accuracy_score(y, batch) == pytest.approx(0.8)
    assert design.score_weights() @ (batch == y) == pytest.approx(0.5)
    assert not Design(y, np.arange(100), y, 2).score_weights().any()
    scored = [plan for plan in design.batch_splits().values() if not isinstance(plan, str)]
    assert [set(batch[test]) for _, test in scored] == [{0}, {1}]


def test_a_subject_weighs_the_same_however_often_it_is_injected():
    design = Design(np.array([0, 0, 0, 0, 1, 1]), np.array([0, 0, 0, 1, 2, 3]), np.zeros(6, int), 2)
    assert np.bincount(design.subject, design.score_weights()) == pytest.approx([0.25] * 4)


@pytest.mark.parametrize(("balanced", "expected"), [(True, [5, 5]), (False, [45, 5])])
def test_bootstraps_draw_evenly_within_their_pools(balanced, expected):
    y = np.random.default_rng(0).permutation(np.repeat([0, 1], [45, 5]))
    plan, state = (
        Design.independent(y).bootstrap_plan(balanced),
        random_state(np.random.default_rng(0)),
    )
    drawn = np.empty((2000, 50), dtype=np.int64)
    for row in drawn:
        draw_bootstrap(*plan, state, row)
    assert np.bincount(y, drawn.mean(axis=0)) == pytest.approx(expected, abs=0.2)
    assert chisquare(drawn.sum(axis=0)[y == 0]).pvalue > 0.01


def test_published_splits_are_scikit_learns_from_seed_11():
    assert (
        published_splits(33, 8)[7][1]
        == train_test_split(range(33), test_size=0.2, random_state=18)[1]
    ).all()


def test_a_permutation_p_value_is_never_zero():
    assert permutation_p_value(np.array([0, 99]), 99).tolist() == [0.01, 1]
