from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import metabo_r as mr
from metabo_r.workflows.forest.grade import Grounds


def forest(data, **options):
    quick = {"trees": 200, "permutations": 39, "seed": 1, "progress": False}
    return mr.forest_significance(data, **quick | options)


def abr1(real_data, *classes):
    return mr.read_dataset(real_data / "tables/abr1_neg.csv", target="day", classes=classes or None)


def test_one_strong_feature_among_5000_is_significant_and_no_other():
    data = mr.simulate_dataset(subjects=20, features=5000, signals=1, effect=4, ions=1, seed=1)
    features = forest(data, trees=1000, permutations=200).features
    assert features["feature"][features["significant"]].tolist() == [
        data.features["signal"].idxmax()
    ]
    assert features["p_value"].iloc[0] == 1 / 201


@pytest.mark.parametrize(
    "design",
    [
        {"subjects": 15},
        {"subjects": [90, 10]},
        {"subjects": 10, "replicates": 3},
        {"subjects": 12, "paired": True},
        {"subjects": 25, "batches": 2, "confounding": 0.6, "batch_effect": 3},
    ],
    ids=["plain", "unequal", "replicates", "paired", "confounded batches"],
)
def test_noise_earns_nothing(design):
    results = [
        forest(
            mr.simulate_dataset(signals=0, features=60, seed=seed, **design), seed=seed, trees=100
        )
        for seed in range(16)
    ]
    assert sum(result.p_value <= 0.05 for result in results) <= 3
    assert sum(result.features["significant"].any() for result in results) <= 3
    assert np.mean([result.accuracy for result in results]) == pytest.approx(0.5, abs=0.08)
    assert np.mean([result.margin for result in results]) == pytest.approx(0, abs=0.05)
    assert np.mean([result.curve["margin"] for result in results], axis=0).max() < 0.1


def test_the_published_protocol_is_fooled_where_the_default_is_not():
    unequal = mr.simulate_dataset(subjects=[90, 10], signals=0, seed=1)
    assert forest(unequal, protocol="published").margin > 0.5
    wide = mr.simulate_dataset(subjects=18, features=2000, signals=0, ions=1, seed=1)
    paper, ours = (forest(wide, protocol=name, trees=500) for name in ("published", "nested"))
    assert paper.curve["margin"].max() > 0.25 > ours.curve["margin"].max()


def test_a_signal_in_the_small_class_is_found():
    data = mr.simulate_dataset(subjects=[90, 10], features=60, effect=2, ions=1, seed=2)
    result = forest(data, trees=500)
    small = result.samples[result.samples["class"] == "case"]
    assert result.p_value <= 0.05
    assert (small["prediction"] == "case").mean() >= 0.8


def test_p_values_and_quantiles_come_from_the_null():
    data = mr.simulate_dataset(subjects=10, features=30, effect=0.5, classes=3, seed=3)
    for protocol, extra in (("nested", 1), ("published", 0)):
        result = forest(data, protocol=protocol)
        exceeding = (result.null["margin"] >= result.margin).sum()
        assert result.p_value == (exceeding + extra) / (39 + extra)
        assert result.margin == pytest.approx(result.samples["margin"].mean())
        expected = np.quantile(result.null["margin"], [0.9, 0.95, 0.99])
        assert result.null_quantiles["margin"].to_numpy() == pytest.approx(expected)
        assert result.positive is None


def test_neither_jobs_nor_row_order_matter():
    data = mr.simulate_dataset(subjects=12, features=50, seed=4)
    order = np.random.default_rng(0).permutation(len(data.x))
    shuffled = mr.as_dataset(data.x.iloc[order], data.y, order=data.order)
    first, second = forest(data, jobs=1, permutations=99), forest(shuffled, jobs=4, permutations=99)
    for name in ("features", "null", "curve"):
        pd.testing.assert_frame_equal(getattr(first, name), getattr(second, name), check_exact=True)


@pytest.fixture(scope="module")
def cohorts():
    data = mr.simulate_dataset(
        subjects=40, features=60, effect=2, batches=2, batch_effect=0, seed=5
    )
    first = (data.batch == "B1").to_numpy()
    return data, data.take(first), data.take(~first)


def test_an_independent_test_is_a_batch_or_a_data_set(cohorts):
    whole, first, second = cohorts
    by_batch = forest(whole, test="B2")
    by_data = forest(first, test=replace(second, x=second.x.iloc[:, ::-1]))
    assert by_batch.margin == by_data.margin == forest(first).margin
    assert by_batch.test_margin == pytest.approx(by_data.test_margin)
    assert by_data.test_margin == pytest.approx(by_data.margin, abs=0.12)
    swapped = replace(second, y=second.y.map({"case": "control", "control": "case"}))
    assert forest(first, test=swapped).test_margin == pytest.approx(-by_data.test_margin)
    assert forest(whole).batches["accuracy"].min() > 0.85


def test_features_that_the_test_lacks_are_named(cohorts):
    _, first, second = cohorts
    result = forest(first, test=second.take(features=np.arange(60) > 0))
    assert len(result.features) == 59
    assert first.x.columns[0] in result.notes[-1]


def test_a_test_that_cannot_serve_is_refused(cohorts):
    whole, first, second = cohorts
    for data, test, message in [
        (whole, second, "40 test samples also appear"),
        (whole, "B9", "no batch 'B9'"),
        (replace(whole, batch=None), "B1", "test must be a Dataset"),
        (
            first,
            replace(second, y=second.y.replace("case", "sick")),
            "does not know the class 'sick'",
        ),
        (first, replace(second, x=second.x.add_prefix("other ")), "none of the training features"),
    ]:
        with pytest.raises(mr.InputError, match=message):
            forest(data, test=test)


@pytest.mark.parametrize(
    ("changes", "grade"),
    [
        ({}, "diffuse"),
        ({"p_value": 0.2}, "no difference"),
        ({"margin": 0.2}, "weak"),
        ({"margin": 0.1, "accuracy": 0.8}, "diffuse"),
        ({"margin": 0.1, "best_auc": 0.98}, "clear"),
        ({"significant": 3}, "interpretable"),
        ({"group": np.arange(30) // 3}, "interpretable"),
        ({"mz": np.nan}, "clear"),
    ],
)
def test_grades(changes, grade):
    figures = {"p_value": 0.05, "margin": 0.3, "accuracy": 0.5, "best_auc": 0.7, "significant": 25}
    figures |= {"mz": 100.0, "group": np.nan} | changes
    ions = pd.DataFrame({name: figures.pop(name) for name in ("mz", "group")}, index=range(30))
    assert Grounds(ions=ions, **figures).grade == grade


def test_six_classes_of_which_most_pairs_differ_are_not_called_weak(real_data):
    data = mr.read_dataset(real_data / "tables/abr1_neg.csv", target="day")
    assert forest(data, trees=300, permutations=19).grade in ("diffuse", "clear", "interpretable")


def test_signals_from_few_metabolites_are_interpretable_and_unrelated_ones_diffuse():
    settings = {"subjects": 25, "features": 300, "effect": 2, "missing": 0, "seed": 6}
    assert forest(mr.simulate_dataset(signals=14, ions=4, **settings)).grade == "interpretable"
    diffuse = forest(mr.simulate_dataset(signals=90, ions=1, **settings | {"effect": 1}))
    assert diffuse.grade == "diffuse"
    assert f"margin {diffuse.margin:.2f}" in diffuse.grade_text


def test_abr1_matches_random_forest(real_data):
    reference = pd.read_csv(
        real_data / "reference/abr1_neg_importance_H_2.tsv", sep="\t", index_col=0
    )
    result = forest(abr1(real_data, "H", "2"), protocol="published", trees=20_000, permutations=1)
    ours = result.features.set_index("feature")["importance"][reference.index]
    assert np.corrcoef(ours, reference["importance"])[0, 1] >= 0.95
    assert np.polyfit(reference["importance"], ours, 1)[0] == pytest.approx(1, abs=0.1)
    margins = pd.read_csv(real_data / "reference/abr1_neg_margins.tsv", sep="\t", index_col=0)
    six = forest(abr1(real_data), protocol="published", trees=4000, permutations=1)
    assert six.margin == pytest.approx(margins.loc["all", "margin"], abs=0.025)


def test_abr1_day_1_does_not_differ_from_healthy(real_data):
    assert forest(abr1(real_data, "H", "1"), trees=1000, permutations=99).grade == "no difference"
