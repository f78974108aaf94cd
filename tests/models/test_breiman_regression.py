"""The out-of-bag forest for a numeric outcome, against R's forests and known answers."""

import subprocess

import numpy as np
import pytest
from sklearn.metrics import r2_score
from sklearn.tree import DecisionTreeRegressor

from metabo_r.core.runtime import Run
from metabo_r.data.resampling import Design
from metabo_r.models.breiman import ForestGrower, candidate_count, judge

RUN = Run(1, 1, False)
IN_R = """
given <- commandArgs(TRUE)
table <- as.matrix(read.table(given[1]))
x <- table[, -1]
y <- table[, 1]
mtry <- as.integer(given[2])
set.seed(1)
if (given[3] == "ranger") {
  forest <- ranger::ranger(
    x = x, y = y, num.trees = 3000, mtry = mtry, importance = "permutation", num.threads = 1
  )
  cat(forest$predictions, forest$variable.importance)
} else {
  forest <- randomForest::randomForest(x, y, ntree = 3000, mtry = mtry, importance = TRUE)
  cat(forest$predicted, randomForest::importance(forest, type = 1, scale = FALSE))
}
"""


@pytest.mark.usefixtures("with_r")
@pytest.mark.parametrize(("peer", "n", "p"), [("randomForest", 100, 12), ("ranger", 50, 400)])
def test_predictions_and_importance_match_r(tmp_path, peer, n, p):
    rng = np.random.default_rng(0)
    x = np.maximum(rng.normal(size=(n, p)), -0.5).round(2)
    y = np.exp(x[:, :3] @ [0.5, 0.3, -0.3] + 0.2 * rng.normal(size=n))
    y = (y - y.mean()) / y.std()
    np.savetxt(tmp_path / "table.txt", np.column_stack([y, x]))
    arguments = [tmp_path / "table.txt", str(candidate_count(p, True)), peer]
    printed = subprocess.check_output(["Rscript", "-e", IN_R, *arguments], text=True)
    predicted, importance = np.split(np.array(printed.split(), dtype=float), [n])
    ours = ForestGrower(x, Design.independent(y), trees=8000, balanced=False).grow(RUN)
    # Trees differ by about 1, so a mean over R's 1,100 out of bag is uncertain by 0.03.
    assert np.sqrt(np.mean((ours.shares[0, :, 0] - predicted) ** 2)) < 0.04
    assert ours.accuracy[0] == pytest.approx(r2_score(y, predicted), abs=0.015)
    assert ours.importance[0] == pytest.approx(importance, abs=0.008, rel=0.15)


def test_with_one_subject_a_tree_is_scikit_learns():
    # One feature leaves no choice of candidates, and one subject is always in the bag.
    rng = np.random.default_rng(0)
    x, y = rng.permutation(200)[:, None] // 2 * 1.0, 1e6 + rng.lognormal(size=200)
    new, nothing = np.arange(-1, 101, 0.37)[:, None], np.zeros(200, dtype=np.int64)
    grower = ForestGrower(x, Design(y, nothing, nothing, 0), trees=1, balanced=False, test=new)
    expected = DecisionTreeRegressor(min_samples_split=6).fit(x, y - 1e6).predict(new)
    assert grower.grow(RUN).shares[0, 200:, 0] - 1e6 == pytest.approx(expected, abs=1e-6)


def test_repeated_samples_earn_nothing_since_subjects_are_drawn_whole():
    rng, subject = np.random.default_rng(0), np.arange(120) // 3
    x = rng.normal(size=(40, 30))[subject] + 0.1 * rng.normal(size=(120, 30))
    y = rng.normal(size=40)[subject]
    whole, apart = (
        ForestGrower(x, design, trees=300, balanced=True).grow(RUN).accuracy[0]
        for design in (Design(y, subject, subject * 0, 0), Design.independent(y))
    )
    assert whole < 0.1 < 0.7 < apart


def test_each_shuffle_gets_the_forest_of_its_own_outcome_on_any_threads():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(40, 6))
    design = Design.independent(x[:, 0] + 0.5 * rng.normal(size=40))
    grower, found = ForestGrower(x, design, trees=2000, balanced=True), []
    for jobs in (1, 2):
        with grower.grow_with_shuffles(39, Run(1, jobs, False), "") as chunks:
            found.append(list(chunks))
    assert [c.importance.tolist() for c in found[0]] == [c.importance.tolist() for c in found[1]]
    first, last = found[0]
    assert first.accuracy[0] > 0.4 > max(*first.accuracy[1:], *last.accuracy)
    alone = ForestGrower(x, design.relabel(last.labels[5]), trees=2000, balanced=True).grow(RUN)
    assert np.sqrt(np.mean((last.shares[5] - alone.shares[0]) ** 2)) < 0.07
    assert last.importance[5] == pytest.approx(alone.importance[0], abs=0.04)


def test_r_squared_is_weighted_and_leaves_out_rows_with_no_prediction():
    y, predicted, weights = np.array([[1, 2, 4, 9], [2, 2, 3, np.nan], [1, 2, 1, 1]])
    expected = r2_score(y[:3], predicted[:3], sample_weight=weights[:3])
    assert judge(predicted[:, None], y, weights) == pytest.approx((expected, expected))
    assert judge(predicted[:, None], np.full(4, 0.1), weights) == (0, 0)
