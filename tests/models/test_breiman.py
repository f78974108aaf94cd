"""The out-of-bag forest against R's randomForest and against known answers."""

import subprocess

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from metabo_r.core.runtime import Run
from metabo_r.data.resampling import Design
from metabo_r.models.breiman import ForestGrower, judge
from metabo_r.models.kernels.windows import sorting_networks

RUN = Run(1, 1, False)
IN_R = """
table <- as.matrix(read.table(commandArgs(TRUE)))
set.seed(1)
y <- factor(table[, 1])
forest <- randomForest::randomForest(table[, -1], y, ntree = 4000, importance = TRUE)
importance <- randomForest::importance(forest, type = 1, scale = FALSE)
cat(forest$votes, importance)
"""


@pytest.mark.parametrize("size", [2, 3, 7, 16, 31, 33, 100, 257])
def test_the_networks_sort(size):
    pairs, networks = sorting_networks(300)
    padded, first, end = networks[size]
    values = np.random.default_rng(size).random((padded, 50))
    for low, high in pairs[first:end]:
        values[[low, high]] = np.sort(values[[low, high]], axis=0)
    assert padded >= size
    assert (np.diff(values, axis=0) >= 0).all()


@pytest.mark.usefixtures("with_r")
@pytest.mark.parametrize(
    ("classes", "n", "p", "shuffles"),
    [(2, 50, 400, 0), (4, 120, 12, 0), (2, 50, 400, 15), (2, 64, 5, 15), (4, 64, 100, 15)],
    ids=["two classes", "four classes", "side by side", "a full word", "four classes side by side"],
)
def test_votes_and_importance_match_random_forest(tmp_path, classes, n, p, shuffles):
    rng = np.random.default_rng(0)
    y = np.arange(n) % classes
    x = np.maximum(rng.normal(size=(n, p)) + 2 * np.eye(classes, p)[y], -0.5).round(2)
    np.savetxt(tmp_path / "table.txt", np.column_stack([y, x]))
    printed = subprocess.check_output(["Rscript", "-e", IN_R, tmp_path / "table.txt"], text=True)
    votes, importance = np.split(np.array(printed.split(), dtype=float), [n * classes])
    votes = votes.reshape(classes, n).T
    grower = ForestGrower(x, Design.independent(y), trees=8000, balanced=False)
    with grower.grow_with_shuffles(shuffles, RUN, "") as chunks:
        [ours] = chunks
    assert ours.shares[0] == pytest.approx(votes, abs=0.06)
    assert ours.margin[0] == pytest.approx(judge(votes, y, np.ones(n))[1], abs=0.01)
    assert ours.importance[0] == pytest.approx(importance, abs=0.002, rel=0.15)


@pytest.mark.parametrize("classes", [2, 3])
def test_with_one_subject_a_tree_is_scikit_learns(classes):
    # One feature leaves no choice of candidates, and one subject is always in the bag.
    rng = np.random.default_rng(classes)
    x, y = rng.permutation(90)[:, None] * 1.0, rng.integers(0, classes, 90)
    new, nothing = np.arange(-1, 91, 0.37)[:, None], np.zeros(90, dtype=np.int64)
    grower = ForestGrower(
        x, Design(y, nothing, nothing, classes), trees=1, balanced=False, test=new
    )
    called = grower.grow(RUN).shares[0, 90:].argmax(axis=1)
    assert (called == DecisionTreeClassifier().fit(x, y).predict(new)).all()


def test_both_kernels_grow_the_same_forests_on_every_lane():
    rng = np.random.default_rng(1)
    subject = np.arange(44) // 2
    design = Design((subject < 8) * 1, subject, subject % 2, 2)
    x = np.maximum(rng.normal(size=(44, 9)) + rng.normal(size=(22, 9))[subject], 0).round(1)
    x[:, 0] = 1
    grower = ForestGrower(x, design, trees=6000, balanced=True)
    with grower.grow_with_shuffles(15, RUN, "") as chunks:
        [small] = chunks
    for lane, y in enumerate(small.labels):
        general = ForestGrower(x, design.relabel(y), trees=6000, balanced=True).grow(RUN)
        assert small.shares[lane] == pytest.approx(general.shares[0], abs=0.06)
        assert small.importance[lane] == pytest.approx(general.importance[0], abs=0.006)


@pytest.mark.parametrize(
    ("classes", "features", "digits"), [(3, 4, 0), (6, 150, 3), (6, 60, 0), (10, 30, 1)]
)
def test_both_kernels_agree_on_several_classes(classes, features, digits):
    rng, y = np.random.default_rng(classes), np.arange(60) % classes
    x = np.maximum(rng.normal(size=(60, features)) + 2.5 * np.eye(classes, features)[y], 0)
    x, design = x.round(digits), Design.independent(y)
    grower = ForestGrower(x, design, trees=8000, balanced=True)
    assert grower._fits_side_by_side()
    with grower.grow_with_shuffles(15, RUN, "") as chunks:
        [small] = chunks
    for lane in (0, 7, 15):
        relabelled = design.relabel(small.labels[lane])
        general = ForestGrower(x, relabelled, trees=8000, balanced=True).grow(RUN)
        assert small.shares[lane] == pytest.approx(general.shares[0], abs=0.06)
        assert small.margin[lane] == pytest.approx(general.margin[0], abs=0.01)
        assert small.importance[lane] == pytest.approx(general.importance[0], abs=0.003, rel=0.12)


@pytest.mark.parametrize(("classes", "balanced"), [(6, False), (12, True)])
def test_counts_that_could_overflow_their_bits_take_the_general_kernel(classes, balanced):
    design = Design.independent(np.arange(60) % classes)
    assert not ForestGrower(np.eye(60), design, trees=1, balanced=balanced)._fits_side_by_side()


def test_margin_and_accuracy_by_hand():
    shares = np.array([[0.6, 0.3, 0.1], [0.5, 0.2, 0.3], [0.4, 0.2, 0.4], [0, 0, 0]])
    accuracy, margin = judge(shares, np.array([0, 1, 2, 0]), np.ones(4))
    assert accuracy == pytest.approx((1 + 0 + 0.5) / 3)
    assert margin == pytest.approx((0.3 - 0.3 + 0) / 3)
