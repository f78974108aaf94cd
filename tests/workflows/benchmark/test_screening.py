import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier

import metabo_r as mr
from metabo_r.models.stumps import Stumps
from metabo_r.prepare.study import open_study


def noise(seed, n=40, p=100):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(n, p))).add_prefix("f"), np.arange(n) % 2


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_published_scores_equal_scikit_learn_stumps():
    x, y = noise(0, n=33, p=12)
    x.iloc[:, :4] = x.iloc[:, :4].round()
    x["f4"] *= 1e-7
    x["f5"], x.iloc[:3, 6], x.iloc[:10, 7] = 1.0, np.nan, np.nan
    found = mr.screen_features(mr.as_dataset(x, y), protocol="published", seed=1)
    scores = found.features.set_index("feature")["score"]
    for name in x.columns.drop("f7"):
        expected = []
        for seed in range(11, 19):
            train, test, known, truth = train_test_split(
                x[[name]].fillna(0), y, test_size=0.2, random_state=seed
            )
            stump = DecisionTreeClassifier(max_depth=1).fit(train, known)
            expected.append(balanced_accuracy_score(truth, stump.predict(test)))
        assert scores[name] == pytest.approx(np.mean(expected), abs=1e-12)
    assert np.isnan(scores["f7"])
    assert found.univariate_score == pytest.approx(scores.max())


def test_every_published_univariate_score(real_data):
    tasks = pd.read_csv(real_data / "reference/published_tasks.tsv", sep="\t")
    for task in tasks.itertuples():
        data = mr.read_dataset(
            real_data / "isatab" / task.study,
            assay=task.assay,
            target=task.target,
            classes=None if pd.isna(task.control) else [task.control, task.case],
            positive=task.case,
        )
        found = mr.screen_features(data, protocol="published", seed=1).univariate_score
        assert found == pytest.approx(task.univariate, abs=1e-9), task


def test_on_noise_the_nested_score_is_chance_and_the_published_one_is_not():
    scores = [
        [
            mr.screen_features(
                mr.as_dataset(*noise(seed)), protocol=name, seed=seed
            ).univariate_score
            for name in ("nested", "published")
        ]
        for seed in range(40)
    ]
    nested, published = np.mean(scores, axis=0)
    assert nested == pytest.approx(0.5, abs=0.05)
    assert published > 0.68


def test_identical_separating_features_are_all_reported_and_the_first_is_chosen():
    x, y = noise(1)
    x["f70"] = x["f20"] = x["f50"] = x["f0"] + 20 * y
    result = mr.screen_features(mr.as_dataset(x, y), seed=1)
    top = result.features.head(3)
    assert top["feature"].tolist() == ["f20", "f50", "f70"]
    assert top["times_chosen"].tolist() == [8, 0, 0]
    assert result.features["as_good_as_best"].sum() == result.features["separates"].sum() == 3
    assert result.univariate_score == pytest.approx(1)
    assert "artefact" in repr(result)


def test_effects_follow_the_positive_class():
    x, y = noise(2)
    x = np.exp2(x + 10)
    x["f3"] *= 4**y
    labels = np.array(["ant", "bee"])[y]
    up, down = (
        mr.screen_features(mr.as_dataset(x, labels, positive=name), seed=1)
        for name in ("bee", "ant")
    )
    assert (up.positive, down.positive) == ("bee", "ant")
    up, down = (result.features.set_index("feature").loc["f3"] for result in (up, down))
    assert up["log2_fold_change"] == pytest.approx(2, abs=0.7)
    assert down["log2_fold_change"] == pytest.approx(-up["log2_fold_change"])


def test_splits_are_lowered_to_fit():
    result = mr.screen_features(mr.as_dataset(*noise(3, n=10)), seed=1)
    assert result.settings["splits"] == 5
    assert "lowered to 5" in result.notes[0]


@pytest.mark.parametrize(
    "preparation", [{}, {"impute": "median"}, {"impute": "zero"}, {"normalize": "pqn"}]
)
def test_nested_stumps_equal_scikit_learns_on_each_folds_own_preparation(preparation):
    rng = np.random.default_rng(4)
    x = rng.lognormal(size=(70, 25)).round(1) - 0.2 * (np.arange(25) < 3)
    x[rng.random(x.shape) < 0.1] = np.nan
    study = open_study(mr.as_dataset(x, np.arange(70) < 29), preparation=preparation)
    y, stumps = study.design.y, Stumps(study)
    for train, test in study.design.folds(3, rng):
        fitted, weights = (
            study.take(train).prepare(),
            rng.uniform(0.5, 2, len(train)),
        )  # no tied cuts
        found = stumps.fitter(study.take(train), fitted)(y[train], weights)
        impurity, called = found.impurity, found.called(fitted.filled(study.x[test]))
        for j, one in enumerate(fitted.filled(study.x).T):
            stump = DecisionTreeClassifier(max_depth=1).fit(one[train, None], y[train], weights)
            # By ranks, since scikit-learn takes values within 1e-7 as tied.
            ranks = np.unique(one[train], return_inverse=True)[1][:, None]
            exact = DecisionTreeClassifier(max_depth=1).fit(ranks, y[train], weights).tree_
            assert impurity[j] == pytest.approx(
                exact.impurity[1:] @ exact.weighted_n_node_samples[1:]
            )
            if not np.isclose(exact.impurity, (tree := stump.tree_).impurity).all():
                assert preparation == {"normalize": "pqn"}
                continue
            clear = np.abs(one[test] - tree.threshold[0]) > 1e-6
            assert (called[:, j] == stump.predict(one[test, None]))[clear].all()
