import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import metabo_r
from metabo_r import InputError, as_dataset, predict, read_dataset, select_panel, validate_panel

QUICK = {"repeats": 24, "permutations": 39, "rounds": 1, "seed": 1, "jobs": 1, "progress": False}
NAMES = ["PC(16:0/18:1)", "β-alanine", "132.0766", *(f"m{k}" for k in range(9))]

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def cohort(seed, size=30):
    y = np.repeat([0, 1], size)
    logs = np.random.default_rng(seed).normal(size=(len(y), len(NAMES)))
    logs[:, :3] += 1.6 * y[:, None]
    x = pd.DataFrame(np.exp2(12 + logs), [f"c{seed}s{k}" for k in range(len(y))], NAMES)
    return x, np.array(["healthy", "ill"])[y]


@pytest.fixture(scope="module")
def result():
    return select_panel(as_dataset(*cohort(0)), **QUICK)


def test_features_are_matched_by_name_with_preparation_frozen(result):
    x, y = cohort(1)
    expected = predict(result, as_dataset(x, y))
    assert list(expected.columns) == ["sample", "prediction", "probability"]
    assert list(expected["sample"]) == list(x.index)
    assert np.mean(expected["prediction"] == y) > 0.8
    assert list(expected["probability"] > 0.5) == list(expected["prediction"] == "ill")
    for same in (x.iloc[:, ::-1].assign(extra=3.5, site="A"), x[list(result.panel)], as_dataset(x)):
        pd.testing.assert_frame_equal(predict(result, same), expected)
    for single in (x.iloc[[7]], x.iloc[7]):
        pd.testing.assert_frame_equal(predict(result, single), expected[7:8].reset_index(drop=True))


@pytest.mark.parametrize("rows", [1, 3, 60])
@pytest.mark.parametrize("turned", [False, True])
def test_a_file_either_way_round(result, tmp_path, rows, turned):
    x = cohort(1)[0].iloc[:rows]
    (x.T if turned else x).to_csv(tmp_path / "new.csv", index_label="id", encoding="utf-8-sig")
    pd.testing.assert_frame_equal(predict(result, tmp_path / "new.csv"), predict(result, x))


def test_missing_features_and_values(result):
    x, member = cohort(1)[0], result.coefficients.iloc[0]
    with pytest.raises(InputError, match="lacks 1 feature") as error:
        predict(result, x.drop(columns=member["feature"]))
    assert member["feature"] in str(error.value)
    gap, filled = x.copy(), x.copy()
    gap.loc["c1s0", member["feature"]], filled.loc["c1s0", member["feature"]] = (
        np.nan,
        member["fill"],
    )
    pd.testing.assert_frame_equal(predict(result, gap), predict(result, filled))
    with pytest.warns(UserWarning, match="No new sample has a value"):
        predict(result, x.assign(**{member["feature"]: np.nan}))
    with pytest.warns(UserWarning, match="left out: 'empty'"):
        predict(result, x.reindex([*x.index, "empty"]))


@pytest.mark.parametrize("scale", ["standard", "pareto", "none"])
def test_another_scale_is_noticed(scale):
    result = select_panel(as_dataset(*cohort(0)), preparation={"scale": scale}, **QUICK)
    x, y = cohort(1)
    assert not validate_panel(result, as_dataset(x, y)).notes
    for other in (x * 1000, np.log2(x)):
        with pytest.warns(UserWarning, match="different scale"):
            predict(result, other)
        assert "different scale" in repr(validate_panel(result, as_dataset(other, y)))


def test_validation_matches_scikit_learn_whichever_way_labels_are_ordered(result, tmp_path):
    x, y = cohort(2, 200)
    predicted = predict(result, x)
    validation = validate_panel(result, as_dataset(x, y, positive="healthy"), prevalence=0.2)
    values = validation.metrics.set_index("metric")["value"]
    assert validation.positive == "ill"
    assert validation.score == pytest.approx(
        metrics.balanced_accuracy_score(y, predicted["prediction"])
    )
    assert values["auc"] == pytest.approx(metrics.roc_auc_score(y, predicted["probability"]))
    assert values["recall"] == pytest.approx(np.mean(predicted["prediction"][y == "ill"] == "ill"))
    above = predicted["probability"] > 1 / (1 + np.exp(-result.specificity_threshold))
    assert values["specificity_at_threshold"] == pytest.approx(1 - above[y == "healthy"].mean())
    assert result.score_interval[0] < validation.score < result.score_interval[1]
    labelled = x.assign(group=np.char.upper(y))
    labelled.to_csv(tmp_path / "new.csv")
    assert validate_panel(result, labelled, target="group").score == validation.score
    assert validate_panel(result, tmp_path / "new.csv").score == validation.score


def test_says_when_only_the_threshold_fails(result):
    x, y = cohort(1)
    assert "threshold does not carry over" not in repr(validate_panel(result, as_dataset(x, y)))
    assert "threshold does not carry over" in repr(validate_panel(result, as_dataset(4 * x, y)))


def test_training_samples_are_no_validation(result):
    assert "60 of these samples" in repr(validate_panel(result, as_dataset(*cohort(0))))


def test_bad_input(result):
    x, y = cohort(1)
    for newdata, message in (
        (x, "no class labels"),
        (as_dataset(x, np.where(y == "ill", "sick", y)), "does not know the class 'sick'"),
        (as_dataset(x[:9], y[:9]), "needs two classes"),
        (as_dataset(x, y, batch=y), "cannot be separated"),
        (x.to_numpy(), "matched by name"),
    ):
        with pytest.raises(InputError, match=message):
            validate_panel(result, newdata)
    with pytest.raises(InputError, match="select_panel"):
        predict(x, x)


@pytest.mark.parametrize("model", ["plsda", "svm_rbf", "tree"])
def test_the_benchmarks_champion(model):
    options = {"models": model, "trials": 4, "splits": 2, "permutations": 39}
    champion = metabo_r.benchmark_models(
        as_dataset(*cohort(0)), **options, seed=1, jobs=1, progress=False
    )
    x, y = cohort(1)
    assert validate_panel(champion, as_dataset(x, y)).score > 0.7
    assert len(predict(champion, x)) == 60
    with pytest.warns(UserWarning, match="different scale"):
        predict(champion, x * 1000)


def test_a_lung_panel_on_the_second_cohort(real_data):
    folder = real_data / "tables" / "metaboanalyst"
    first, second = (read_dataset(folder / f"lung_cohort{k}.csv") for k in (1, 2))
    shared = first.x.columns.intersection(second.x.columns)
    result = select_panel(as_dataset(first.x[shared], first.y), **QUICK)
    validation = validate_panel(result, second)
    assert (len(shared), len(validation.predictions)) == (137, 83)
    assert set(validation.features) == set(result.panel)
    assert validation.positive == "Adenocarcinoma"
