from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import metabo_r as mr
from metabo_r.report.parts import figures_of

QUICK = {"permutations": 39, "splits": 4, "seed": 1, "jobs": 1, "progress": False}


def recommend(data, **options):
    return mr.recommend_panel(data, **QUICK | options)


def noise(seed, rows=80, columns=40):
    return np.random.default_rng(seed).normal(size=(rows, columns)), np.arange(rows) % 2


@pytest.fixture(scope="module")
def data():
    return mr.simulate_dataset(subjects=40, features=60, signals=3, effect=1.6, seed=1)


@pytest.fixture(scope="module")
def result(data):
    return recommend(data)


def test_one_ion_of_each_planted_metabolite(data, result):
    truth = data.features
    chosen = truth["metabolite"][list(result.panel)]
    assert chosen.is_unique
    assert set(chosen[:3]) == set(truth["metabolite"][truth["signal"]])
    assert result.size == len(result.panel) <= 5
    assert result.chance < result.score_interval[0] < result.score


def test_stand_ins_count_towards_stability():
    x, y = noise(0)
    x[:, :20] = x[:, -1:] + 2.5 * y[:, None] + 0.1 * x[:, :20]
    member = recommend(mr.as_dataset(x[:, :-1], y), splits=8).members.iloc[0]
    assert member["frequency"] < member["stability"] == 1


def test_a_size_gives_the_panel_and_the_score_of_the_curve(data, result):
    for size in (1, 7):
        traded, promised = recommend(data, size=size), result.curve.iloc[size - 1]
        assert " + ".join(traded.panel) == promised["panel"]
        assert traded.score == promised["score"]
    assert recommend(data, max_size=2).panel == result.panel[:2]
    assert recommend(data, max_size=result.size).panel == result.panel


def test_seed_jobs_and_order_do_not_change_the_panel(data, result):
    assert recommend(data, seed=2).panel == result.panel
    turned = replace(data, x=data.x.iloc[::-1], y=data.y.iloc[::-1])
    assert recommend(turned, jobs=2).equation == result.equation
    assert recommend(mr.as_dataset(data.x.iloc[:, ::-1], data.y)).equation == result.equation


def test_a_ratio_is_named_with_the_raised_member_on_top():
    x, y = noise(0)
    x[:, 1] = 0.97 * x[:, 0] + 0.24 * x[:, 1] + 0.6 * y
    result = recommend(mr.as_dataset(x, y))
    assert result.contrasts.to_numpy().tolist() == [["F2", "F1"]]
    assert "'F2' and 'F1' work as a ratio" in repr(result)
    assert result.score > 0.8


def test_three_classes():
    x, y = noise(0, 90)[0], np.arange(90) % 3
    x[:, :2] += 3 * np.eye(3)[y][:, :2]
    result = recommend(mr.as_dataset(x, y))
    assert set(result.panel[:2]) == {"F1", "F2"}
    assert len(result.equation.splitlines()) == 3
    assert result.score > 0.8


def test_the_panel_is_chosen_for_what_it_adds_to_a_covariate():
    x, y = noise(0, 200)
    age = 1.5 * y + x[:, -1]
    x[:, 0] = age + 0.2 * x[:, 0]
    x[:, 1] += y
    plain = mr.as_dataset(x[:, :-1], y)
    assert recommend(plain).panel[0] == "F1"
    panel = recommend(mr.as_dataset(plain, covariates={"age": age})).panel
    assert panel[0] == "F2"
    assert "F1" not in panel


def test_noise_gives_no_panel():
    results = [recommend(mr.as_dataset(*noise(seed, 40))) for seed in range(12)]
    assert sum(result.size > 0 for result in results) <= 1
    assert np.mean([result.score for result in results]) == pytest.approx(0.5, abs=0.06)
    empty = next(result for result in results if not result.size)
    assert (empty.predictor, empty.equation, set(empty.curve["panel"])) == (None, "", {""})


@pytest.mark.parametrize(
    "workflow", [recommend, lambda data: mr.select_panel(data, repeats=12, **QUICK)]
)
def test_no_panel_of_noise_where_the_signal_is_a_difference_in_spread(workflow):
    results = []
    for seed in range(6):
        x, y = noise(seed, 80, 20)
        x[:, :2] *= 1 + 4 * y[:, None]
        results.append(workflow(mr.as_dataset(x, y)))
    tempted = [own for own in results if own.p_value <= 0.05 and own.score > own.chance]
    assert len(tempted) >= 2
    assert all({"F1", "F2"} & set(own.panel) for own in tempted if own.panel)
    assert not all(own.panel for own in tempted)


def test_it_is_saved_and_drawn(result, data, tmp_path):
    mr.save_result(result, tmp_path / "panel.zip")
    again = mr.load_result(tmp_path / "panel.zip")
    assert repr(again) == repr(result)
    pd.testing.assert_frame_equal(mr.predict(again, data.x), mr.predict(result, data.x))
    mark = figures_of(result)["recommended_sizes"].layers[-1].data
    assert (mark["x"].item() + 1, mark["y"].item()) == (result.size, result.score)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"size": 0}, "size"), ({"size": 9, "max_size": 5}, "size"), ({"size": 4}, "only 3 features")],
)
def test_bad_sizes_are_named(options, message):
    with pytest.raises(mr.InputError, match=message):
        recommend(mr.as_dataset(*noise(0, 30, 3)), **options)
