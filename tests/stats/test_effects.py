from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from metabo_r import as_dataset, simulate_dataset
from metabo_r.data.rank_test import rank_test
from metabo_r.data.resampling import Design
from metabo_r.prepare.study import open_study
from metabo_r.stats.effects import feature_effects


@pytest.mark.parametrize("classes", [2, 4])
def test_one_stratum_gives_the_kruskal_wallis_test(classes):
    rng = np.random.default_rng(0)
    y, x = rng.integers(classes, size=50), rng.integers(6, size=(50, 10)).astype(float)
    expected = stats.kruskal(*(x[y == label] for label in range(classes))).pvalue
    assert rank_test(x, Design.independent(y)) == pytest.approx(expected)


@pytest.mark.parametrize(
    "design",
    [{"replicates": 3}, {"paired": True}, {"batches": 2, "confounding": 0.6, "batch_effect": 3}],
)
def test_noise_gives_five_percent_under_any_design(design):
    data = simulate_dataset(subjects=20, features=1500, ions=1, signals=0, seed=1, **design)
    table = effects(data)
    assert 0.03 < (table["p_value"] < 0.05).mean() < 0.07
    assert table["q_value"].min() > 0.05


def test_pairing_finds_a_shift_that_subjects_would_drown():
    rng, y = np.random.default_rng(0), np.repeat([0, 1], 12)
    x = (np.tile(rng.normal(0, 20, 12), 2) + y + rng.normal(0, 0.3, 24))[:, None]
    paired = Design(y, np.tile(np.arange(12), 2), np.zeros(24, int), 2)
    assert rank_test(x, paired)[0] < 0.005 < 0.3 < rank_test(x, Design.independent(y))[0]


def effects(data):
    return feature_effects(open_study(data)).set_index("feature").loc[data.x.columns]


@pytest.mark.parametrize("saved", ["tight", "log10", "log of unknown base"])
def test_fold_changes_are_given_wherever_the_scale_is_known(saved):
    y = np.repeat(["control", "case"], 8)
    x = np.random.default_rng(0).normal(100, 8, (16, 6))
    x[8:, 0] *= 2
    wanted = np.log2(x[8:]).mean(axis=0) - np.log2(x[:8]).mean(axis=0)
    declared = {"log_base": 10} if saved == "log10" else {}
    found = effects(as_dataset(x if saved == "tight" else np.log10(x), y, **declared))
    if saved == "log of unknown base":
        assert found["log2_fold_change"].isna().all()
    else:
        assert found["log2_fold_change"].to_numpy() == pytest.approx(wanted)


def test_effects_are_cohens_d_and_follow_the_positive_class():
    data = simulate_dataset(features=30, missing=0, seed=1)
    control, case = (np.log2(data.x[data.y == label]) for label in data.classes)
    change = (case.mean() - control.mean()).to_numpy()
    table = effects(data)
    assert table["log2_fold_change"].to_numpy() == pytest.approx(change)
    pooled = np.sqrt((case.var() + control.var()) / 2).to_numpy()
    assert table["effect_size"].to_numpy() == pytest.approx(change / pooled)
    assert table["q_value"].to_numpy() == pytest.approx(
        stats.false_discovery_control(table["p_value"])
    )
    turned = effects(replace(data, classes=data.classes[::-1]))
    assert turned["log2_fold_change"].to_numpy() == pytest.approx(-change)


def test_constant_and_perfect_features():
    data = simulate_dataset(features=30, seed=1)
    x = data.x.copy()
    x.iloc[:, 0], x.iloc[:, 1] = 1.0, 1.0 + (data.y == "case")
    table = effects(replace(data, x=x))
    assert table["dropped"].iloc[0] == "constant"
    assert 10 < table["effect_size"].iloc[1] < np.inf
