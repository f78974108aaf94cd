from dataclasses import fields, replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from metabo_r import InputError, as_dataset, predict, read_dataset, select_panel, simulate_dataset

QUICK = {"repeats": 24, "permutations": 39, "rounds": 1, "splits": 5, "seed": 1, "jobs": 1}


def select(data, **options):
    return select_panel(data, **{**QUICK, "progress": False, **options})


def planted(data):
    return set(data.features["feature"][data.features["signal"]])


@pytest.fixture(scope="module")
def data():
    return simulate_dataset(features=60, signals=3, effect=1.8, seed=1)


@pytest.fixture(scope="module")
def result(data):
    return select(data, prevalence=0.05)


@pytest.fixture(scope="module")
def noise():
    return simulate_dataset(subjects=20, features=500, signals=0, ions=1, seed=3)


def test_one_ion_of_each_planted_metabolite_and_the_others_stand_in(data, result):
    metabolite = data.features["metabolite"]
    assert sorted(metabolite[list(result.panel)]) == sorted(set(metabolite[list(planted(data))]))
    assert set(result.panel) | set(result.stand_ins["feature"]) == planted(data)
    stand_ins = result.stand_ins
    assert list(metabolite[stand_ins["member"]]) == list(metabolite[stand_ins["feature"]])
    assert result.panels["panel"][0] == " + ".join(result.panel)
    assert result.panels["count"].sum() == 24
    assert result.features["frequency"].sum() == pytest.approx(
        result.panels["size"] @ result.panels["frequency"]
    )
    signs = np.sign(data.features["effect"][list(result.panel)])
    assert list(np.sign(result.members["effect_size"])) == list(signs)
    assert result.chance < result.score_interval[0] < result.score
    assert "prevalence of 5%" in repr(result)


def test_recovery_on_the_generator():
    hits, sizes = 0, 0
    for seed in range(12):
        rng, y = np.random.default_rng(seed), np.repeat([0, 1], 30)
        x = rng.normal(size=(60, 50))
        x[:, :5] += np.outer(y, np.array([1, 1.15, 1.3, 1.45, 1.6]) * rng.choice([-1, 1], 5))
        data = as_dataset(x, y)
        panel = set(select(data, splits=2, repeats=60).panel)
        hits, sizes = hits + len(panel & set(data.x.columns[:5])), sizes + len(panel)
    assert hits / sizes >= 0.9
    assert hits / 60 >= 0.8


def test_stability_covers_the_filter_and_its_cut_off(real_data):
    data = read_dataset(
        real_data / "tables/cimcb/ST001047.xlsx", target="Class", classes=["HE", "GC"]
    )
    options = {"preparation": {"max_qc_rsd": 0.2}, "repeats": 240, "splits": 2}
    results = [select(data, **options, seed=seed) for seed in range(1, 5)]
    assert len({result.panel for result in results}) <= 2
    for result in results:
        frequency = result.features.set_index("feature")["frequency"]
        assert frequency["u233"] > 0.95
        assert 0.25 < frequency["u144"] < 0.85
        assert result.panels["frequency"][0] < 0.7


def test_a_many_way_tie_is_not_called_common():
    rng, y = np.random.default_rng(0), np.repeat([0, 1], 30)
    result = select(as_dataset(rng.normal(size=(60, 80)) + 0.8 * y[:, None], y), repeats=100)
    assert result.panels["frequency"].max() < 0.1
    assert "The choice is open" in repr(result)


def test_the_equation_can_be_applied_by_hand(data, result):
    complete = data.x.dropna(subset=list(result.panel))
    constant, *terms = result.equation.split(" = ")[1].replace(" - ", " + -").split(" + ")
    score = float(constant)
    for term in terms:
        weight, name = term.removesuffix(")").split(" * log2(")
        score = score + float(weight) * np.log2(complete[name.strip('"')].to_numpy())
    predicted = predict(result, complete)
    assert predicted["probability"].to_numpy() == pytest.approx(expit(score), abs=1e-3)
    assert list(predicted["prediction"] == "case") == list(score > result.threshold)
    assert not result.needs_whole_profile


def test_normalising_needs_the_whole_profile(data):
    result = select(data, preparation={"normalize": "sum"})
    assert result.needs_whole_profile
    assert "whole profile" in repr(result)
    with pytest.raises(InputError, match="whole profile"):
        predict(result, data.x[list(result.panel)])
    pd.testing.assert_frame_equal(predict(result, data.x * 7), predict(result, data.x))


def test_noise_gives_no_panel_and_typed_empty_tables(noise, result):
    empty = select(noise)
    assert (empty.panel, empty.predictor, empty.equation) == ((), None, "")
    assert empty.score_interval[0] < 0.5 < empty.score_interval[1]
    assert "no evidence" in repr(empty)
    for name in ("panels", "members", "stand_ins", "coefficients", "values"):
        assert getattr(empty, name).empty
        assert getattr(empty, name).dtypes.equals(getattr(result, name).dtypes)
    with pytest.raises(InputError, match="no evidence"):
        predict(empty, noise)


@pytest.mark.parametrize(
    "design",
    [
        {"subjects": [45, 8]},
        {"subjects": 10, "replicates": 3},
        {"subjects": 15, "paired": True},
        {"batches": 2, "confounding": 0.6, "batch_effect": 3},
    ],
)
def test_noise_scores_at_chance_in_every_design(design):
    studies = [simulate_dataset(features=60, signals=0, seed=k, **design) for k in range(8)]
    results = [select(data, repeats=6, splits=4) for data in studies]
    assert np.mean([result.score for result in results]) == pytest.approx(0.5, abs=0.09)
    assert sum(bool(result.panel) for result in results) <= 1


def test_a_batch_effect_is_not_chosen_over_a_real_signal():
    rng = np.random.default_rng(0)
    y, batch = np.repeat([0, 1], 40), np.repeat([0, 1, 0, 1], [32, 8, 8, 32])
    x = rng.normal(size=(80, 40))
    x[:, 0] += 1.8 * y
    x[:, 1:30] += 6 * batch[:, None]
    age = pd.DataFrame({"age": rng.normal(50, 10, 80)})
    data = as_dataset(x, y, batch=batch, covariates=age)
    result = select(data)
    assert result.panel == ("F1",)
    assert list(result.batches["batch"]) == ["0", "1"]
    assert select(data, panel="F1", prespecified=True).batches["score"].min() > 0.6
    assert list(select(data, panel="F2", prespecified=True).batches["score"]) == pytest.approx(
        [0.5, 0.5]
    )
    alone, together = result.covariates["score"]
    assert alone < 0.65 < together


def test_published_protocol_shows_its_optimism(noise):
    result = select(noise, protocol="published")
    assert result.panel
    assert result.score > 0.7
    assert result.p_value is None
    assert "optimistic" in result.findings()[1]


def test_a_given_panel_is_not_believed_unless_prespecified(noise, data, result):
    picked = select(noise, alpha=1).features.nsmallest(4, "p_value")["feature"].tolist()
    doubted = select(noise, panel=picked)
    assert list(doubted.panel) == picked
    assert doubted.fixed_score > 0.75
    assert doubted.score == select(noise).score
    assert select(noise, panel=picked, prespecified=True).score == doubted.fixed_score
    junk = select(data, panel=next(name for name in data.x if name not in planted(data)))
    assert junk.score == junk.fixed_score < result.score_interval[0]


def test_a_held_out_share_plays_no_part_in_the_panel(data):
    result = select(data, holdout=0.3)
    tested = result.predictions["sample"]
    assert len(tested) == 18
    again = predict(result, data.x.loc[tested])
    assert list(again["prediction"]) == list(result.predictions["prediction"])
    means = result.values[~result.values["sample"].isin(tested)].groupby("feature")["value"].mean()
    assert means.to_numpy() == pytest.approx(0, abs=1e-9)


def test_three_classes():
    data = simulate_dataset(
        subjects=20, classes=3, features=40, signals=2, effect=3, ions=1, seed=1
    )
    result = select(data)
    assert set(result.panel) == planted(data)
    assert result.score > 0.8
    assert result.threshold is None
    assert len(result.equation.splitlines()) == result.roc["class"].nunique() == 3
    logs = np.log2(data.x[list(result.panel)].dropna())
    by_hand = pd.DataFrame(
        {
            label: logs @ rows["weight"].to_numpy() + rows["intercept"].iloc[0]
            for label, rows in result.coefficients.groupby("class")
        }
    )
    assert list(by_hand.idxmax(axis=1)) == list(
        predict(result, data.x.loc[logs.index])["prediction"]
    )


def test_identical_perfect_features_tie_by_name_and_all_are_reported():
    rng, y = np.random.default_rng(0), np.repeat([0, 1], 10)
    x = pd.DataFrame(rng.normal(size=(20, 6)), columns=list("uvwxyz"))
    x["c"] = x["a"] = x["b"] = 5 * y + rng.normal(0, 0.1, 20)
    x["flat"], x["spike"] = 1.0, np.eye(20)[3] * 2.5
    result = select(as_dataset(x, y))
    assert (result.panel, result.score) == (("a",), pytest.approx(1))
    assert list(result.stand_ins["feature"]) == ["b", "c"]
    metrics = result.metrics.set_index("metric")
    # A clean split has no finite calibration line.
    assert np.isfinite(metrics[~metrics.index.str.startswith("calibration")]).all(axis=None)


def test_the_smallest_studies_run():
    data = simulate_dataset(subjects=5, features=1, signals=1, effect=8, missing=0, seed=0)
    assert select(data, permutations=199, splits=8, rounds=2).score == pytest.approx(1)
    assert select(data, folds=2, splits=2, alpha=1).panel == tuple(data.x.columns)


def test_rows_jobs_and_columns_do_not_change_the_result(data, result):
    shuffled = replace(data, x=data.x.iloc[::-1], y=data.y.iloc[::-1])
    other = select(shuffled, prevalence=0.05, jobs=2)
    for field in fields(result):
        own = getattr(result, field.name)
        if isinstance(own, pd.DataFrame) and field.name != "values":
            pd.testing.assert_frame_equal(own, getattr(other, field.name))
    assert set(select(as_dataset(data.x.iloc[:, ::-1], data.y)).panel) == set(result.panel)


def test_steps_can_be_tuned(data):
    assert len(select(data, max_size=1.0).panel) == 1
    result = select(data, cutoff=1, max_candidates=30)
    assert (result.cutoff, len(result.candidates)) == (1, 30)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"repeats": 0}, "repeats"),
        ({"criterion": "auc"}, "criterion"),
        ({"holdout": 0.99}, "holdout"),
        ({"permutations": 10}, "never be a panel"),
        ({"prevalence": 0}, "prevalence"),
        ({"specificity": 90}, "specificity"),
        ({"panel": ["nothing"]}, "no feature 'nothing'"),
        ({"panel": []}, "one feature or more"),
        ({"prespecified": True}, "panel="),
    ],
)
def test_bad_options_are_named(data, options, message):
    with pytest.raises(InputError, match=message):
        select(data, **options)
