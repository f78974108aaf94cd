import anndata
import numpy as np
import pandas as pd
import pytest

from metabo_r import InputError, as_dataset, join_datasets

IDS = [f"s{number}" for number in range(12)]
LABELS = ["control", "case"] * 6


@pytest.fixture
def x():
    return pd.DataFrame(np.random.default_rng(0).lognormal(size=(12, 4)), IDS, list("abcd"))


def test_series_align_by_id_and_other_vectors_by_position(x):
    backwards = pd.Series(LABELS, IDS).iloc[::-1]
    assert as_dataset(x, backwards).y.tolist() == LABELS
    assert as_dataset(x, backwards.to_numpy()).y.tolist() == LABELS[::-1]
    assert as_dataset(x, pd.Series(LABELS)).y.tolist() == LABELS


def test_a_shuffled_frame_keeps_its_labels(x):
    frame = x.reset_index(names="id").assign(label=LABELS)
    shuffled = frame.sample(frac=1, random_state=0).drop(columns="label")
    assert as_dataset(shuffled, frame["label"]).y.to_dict() == dict(zip(IDS, LABELS, strict=True))


def test_columns_are_named_and_leave_the_features(x):
    frame = x.assign(sick=[0, 1] * 6, who=np.arange(12) // 2, run=[1, 1, 2] * 4, crp=x["a"] + 1)
    data = as_dataset(frame, "sick", subject="who", batch="run", covariates="crp")
    pd.testing.assert_frame_equal(data.x, x)
    assert (data.classes, data.subject["s2"], data.batch["s2"]) == (("0", "1"), "1", "2")
    assert data.covariates["crp"].equals(frame["crp"])


def test_a_label_column_left_in_x_is_no_feature(x):
    data = as_dataset(x.assign(code=[3.0, 7.0] * 6), LABELS)
    assert list(data.x) == list("abcd")
    assert "'code'" in " ".join(data.notes)


def test_the_input_is_neither_changed_nor_shared(x):
    values = x.to_numpy().copy()
    data = as_dataset(values, LABELS)
    values[:] = 0
    np.testing.assert_array_equal(data.x, x)


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        ([1.0, 0.0], ("0", "1")),
        ([True, False], ("FALSE", "TRUE")),
        (["True", "False"], ("FALSE", "TRUE")),
        (["case", "control"], ("control", "case")),
        (["WT", "KO"], ("WT", "KO")),
        (["AD", "Healthy"], ("Healthy", "AD")),
        (["smoker", "non-smoker"], ("non-smoker", "smoker")),
        (["b", "B"], ("B", "b")),
        (["Aa", "AA"], ("AA", "Aa")),
        (["None", "drug"], ("None", "drug")),
        (["blank control", "model"], ("blank control", "model")),
    ],
)
def test_the_positive_class_ignores_the_order_of_rows(x, labels, classes):
    for order in (labels, labels[::-1]):
        assert as_dataset(x, order * 6).classes == classes
        assert as_dataset(x, pd.Categorical(order * 6)).classes == classes


def test_choosing_classes(x):
    y = list("abc") * 4
    assert as_dataset(x, y, classes=["c", "a"]).y.tolist() == list("ac") * 4
    against_rest = as_dataset(x, y, positive="a")
    assert (against_rest.classes, against_rest.y.tolist()) == (
        ("rest", "a"),
        ["a", "rest", "rest"] * 4,
    )
    assert as_dataset(x, [0, 1] * 6, positive=0.0).classes == ("1", "0")


def test_unused_levels_missing_labels_and_empty_samples(x):
    x.iloc[1] = np.nan
    data = as_dataset(x, pd.Categorical([None, *LABELS[1:]], ["spare", "case", "control"]))
    assert (data.classes, list(data.x.index)) == (("control", "case"), IDS[2:])
    assert all(name in " ".join(data.notes) for name in ("'s0'", "'s1'"))


def test_a_data_set_is_chosen_from_again(x):
    annotations = pd.DataFrame({"m/z": [4.5, 3.5, 2.5, 1.5]}, index=list("dcba"))
    samples = pd.DataFrame({"sex": list("MMF") * 4, "plate": [1, 2] * 6})
    y = ["QC", *list("abc") * 3, "a", "b"]
    first = as_dataset(x, y, features=annotations, samples=samples, batch="plate")
    again = as_dataset(first, classes=["b", "a"])
    assert (again.positive, len(again.x), list(again.controls.index)) == ("a", 8, ["s0"])
    assert again.batch.equals(first.batch[again.x.index])
    assert again.features["mz"].tolist() == [1.5, 2.5, 3.5, 4.5]
    assert as_dataset(again, order=range(8)).classes == ("b", "a")
    assert as_dataset(first, "sex").classes == ("F", "M")


def test_anndata(x):
    obs = pd.DataFrame({"group": pd.Categorical(LABELS), "age": np.arange(12)}, IDS)
    var = pd.DataFrame({"mz": [1.5, 2.5, 3.5, 4.5]}, x.columns)
    data = as_dataset(anndata.AnnData(x.to_numpy(), obs, var), "group", covariates=["age"])
    pd.testing.assert_frame_equal(data.x, x)
    assert (data.y.tolist(), data.features["mz"]["b"], data.covariates["age"]["s3"]) == (
        LABELS,
        2.5,
        3,
    )


def test_new_samples_need_no_labels(x):
    data = as_dataset(x.iloc[:1])
    assert (data.y, data.classes, data.x.shape) == (None, (), (1, 4))


def test_repeated_ids_are_one_subject(x):
    data = as_dataset(x.set_axis(IDS[:6] * 2), LABELS)
    assert (data.x.index.is_unique, data.subject.tolist()) == (True, IDS[:6] * 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": LABELS[:4]}, "12 samples, got 4.*transpose"),
        ({"y": pd.Series(LABELS, list("abcdefghijkl"))}, "aligns by id"),
        ({"y": np.linspace(0, 1, 12), "outcome": "numeric", "positive": 1}, "no classes"),
        ({"y": LABELS, "classes": "case"}, "two or more"),
        ({"y": LABELS, "positive": "ill"}, "no class 'ill'"),
        ({"y": LABELS, "batch": [None, *[1] * 11]}, "batch is missing.*'s0'"),
        ({"y": LABELS, "order": ["late", *range(11)]}, "'s0'.*'late'"),
        ({"y": LABELS, "covariates": {"age": ["old", *range(11)]}}, "'age'.*'old'"),
        ({"y": [None] * 12}, "No sample is left"),
        ({"positive": "case"}, "need labels"),
    ],
)
def test_bad_options(x, options, message):
    with pytest.raises(InputError, match=message):
        as_dataset(x, **options)


def test_bad_values(x):
    with pytest.raises(InputError, match=r"'s2'.*'b'.*'high'"):
        as_dataset(x.assign(b=[1, 2, "high"] + [3] * 9), LABELS)
    with pytest.raises(InputError, match=r"'s0'.*'a'.*inf"):
        as_dataset(x.assign(a=-np.inf), LABELS)
    with pytest.raises(InputError, match="read_dataset"):
        as_dataset("table.csv", LABELS)


def test_joining_goes_by_id(x):
    y = pd.Series(["QC", *LABELS[1:]], IDS)
    other = (2 * x[["a"]]).iloc[:-1].iloc[::-1]
    joined = join_datasets({"pos": as_dataset(x, y), "neg": as_dataset(other, y)})
    assert list(joined.x) == ["a [pos]", "b", "c", "d", "a [neg]"]
    for part in (joined.x, joined.controls):
        assert (part["a [neg]"] == 2 * part["a [pos]"]).all()
    assert (list(joined.x.index), list(joined.controls.index)) == (IDS[1:-1], ["s0"])
    assert "'s11'" in joined.notes[-1]


def test_joining_refuses_labels_that_disagree(x):
    with pytest.raises(InputError, match="different labels to 's0'"):
        join_datasets([as_dataset(x, LABELS), as_dataset(x, ["case", *LABELS[1:]])])


@pytest.mark.parametrize("kind", [int, str])
def test_a_series_with_no_ids_is_not_shifted_onto_ids_from_one(x, kind):
    numbered = x.set_axis([kind(number) for number in range(1, len(x) + 1)])
    assert as_dataset(numbered, pd.Series(LABELS)).y.tolist() == LABELS
