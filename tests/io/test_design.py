"""The design that a table's own columns give, and the positive class."""

import numpy as np
import pandas as pd
import pytest

from metabo_r import InputError, as_dataset, join_datasets, read_dataset
from metabo_r.io.question import Question
from metabo_r.io.subsets import stack_datasets, subset_dataset

IDS = [f"s{number}" for number in range(24)]


def frame(**columns):
    values = pd.DataFrame(np.random.default_rng(0).lognormal(size=(24, 4)), IDS, list("abcd"))
    return values.assign(**{"Group": np.repeat(["control", "case"], 12)} | columns)


def designed():
    labels = np.array(["control", "case", "QC"]).repeat([10, 10, 4])
    return frame(
        Group=labels,
        Patient=np.arange(24) // 2,
        Plate=["p", "q"] * 12,
        Injection=np.arange(24, 0, -1),
    )


def test_plain_columns_are_used_and_said(tmp_path):
    designed().to_csv(tmp_path / "table.csv")
    for data in (as_dataset(designed(), "Group"), read_dataset(tmp_path / "table.csv")):
        for part, name in (("subject", "Patient"), ("batch", "Plate"), ("order", "Injection")):
            assert getattr(data, part).name == name
            assert any(repr(name) in note and f"{part}=False" in note for note in data.notes)
        assert data.control_order.tolist() == [4, 3, 2, 1]
        assert data.control_batch.tolist() == data.control_samples["Plate"].tolist() == list("pqpq")


@pytest.mark.parametrize("part", ["subject", "batch", "order"])
def test_false_is_remembered(part):
    first = as_dataset(designed(), "Group")
    data = as_dataset(as_dataset(first, **{part: False}), positive="control")
    assert (getattr(data, part), data.switched_off) == (None, (part,))
    assert f"{part}=False" not in " ".join(data.notes)
    back = as_dataset(data, **{part: getattr(first, part).name})
    assert getattr(back, part).equals(getattr(first, part))


def test_controls_keep_their_design_through_every_change():
    data = as_dataset(designed(), "Group")
    for later in (
        as_dataset(data, classes=["case", "control"]),
        as_dataset(as_dataset(data, batch=False, order=False), batch="Plate", order="Injection"),
        subset_dataset(data, samples=IDS[:12], features="a"),
        join_datasets([data, data]),
    ):
        assert later.control_batch.equals(data.control_batch)
        assert later.control_order.equals(data.control_order)
        assert later.control_samples["Plate"].tolist() == list("pqpq")


@pytest.mark.parametrize(
    "column",
    [
        {"Patient": IDS},
        {"Patient": ["yes", "no"] * 12},
        {"Animal": ["cow", "goat", "ewe"] * 8},
        {"Batch": "A"},
        {"Batch": IDS},
        {"Injection": [1, 2, 3] * 8},
        {"Order": ["Rodentia", "Primates"] * 12},
    ],
)
def test_a_name_alone_is_no_design(column):
    data = as_dataset(frame(**column), "Group")
    assert (data.subject, data.batch, data.order) == (None, None, None)


def test_the_target_is_not_its_own_design():
    assert as_dataset(designed(), "Plate").batch is None
    assert as_dataset(as_dataset(designed(), "Group"), "Plate").batch is None


def test_a_batch_that_is_the_class_is_still_the_batch():
    assert as_dataset(frame(Batch=np.repeat([1, 2], 12)), "Group").batch.nunique() == 2


def test_gaps_join_no_samples():
    data = as_dataset(
        frame(Donor=[None] * 4 + list(np.arange(20) // 2), Batch=[None, 1, 2] * 8), "Group"
    )
    assert (data.subject.nunique(), data.batch.nunique()) == (14, 3)


def test_numbers_that_restart_in_each_class():
    table = frame(Mouse=np.tile(np.arange(12) // 2, 2))
    with pytest.raises(Question) as raised:
        as_dataset(table, "Group")
    answers = [as_dataset(table, "Group", subject=choice) for choice in raised.value.choices]
    assert [data.subject.nunique() for data in answers] == [6, 12]
    assert as_dataset(table.assign(Sex=np.repeat(list("MFFM"), 6)), "Group").subject.nunique() == 12
    assert (
        as_dataset(
            table.assign(Group=np.repeat(["before", "after"], 12)), "Group"
        ).subject.nunique()
        == 6
    )


def test_an_order_that_restarts_runs_through_the_batches():
    data = as_dataset(frame(Batch=np.repeat(["b10", "b9"], 12), Order=[*range(1, 13)] * 2), "Group")
    assert data.order.tolist() == [*range(13, 25), *range(1, 13)]


@pytest.mark.parametrize(
    "classes",
    [
        ("Healthy", "Pre-eclampsia"),
        ("Normal", "Non-alcoholic steatohepatitis"),
        ("HIV-", "HIV+"),
        ("Survivor", "Non-survivor"),
        ("Saline", "LPS"),
        ("PBS", "Bleomycin"),
        ("DMSO", "Cisplatin"),
        ("Control", "Saline"),
        ("Sham-operated", "CLP"),
        ("Healthy", "Disease control"),
        ("Apoe+/+", "Apoe-/-"),
    ],
)
def test_the_control_is_known_by_its_words(classes):
    for labels in (classes, classes[::-1]):
        data = as_dataset(frame(Group=labels * 12), "Group")
        assert data.classes == classes
        assert "guess" not in " ".join(data.notes)


def test_a_choice_with_no_basis_is_a_guess():
    data = as_dataset(frame(Group=["Oslo", "Lyon"] * 12), "Group")
    assert "'Oslo' is the positive class is a guess" in " ".join(data.notes)
    assert "guess" not in " ".join(as_dataset(data, positive="Lyon").notes)


def test_labels_sort_naturally():
    labels = ["12 months", "3 months", "6 months"]
    assert as_dataset(frame(Group=labels * 8), "Group").classes == (*labels[1:], labels[0])


@pytest.mark.parametrize(
    ("levels", "ordered", "classes"),
    [
        (["mild", "healthy"], False, ("mild", "healthy")),
        (["low", "mid", "high"], False, ("low", "mid", "high")),
        (["case", "control"], True, ("case", "control")),
        (["case", "control"], False, ("control", "case")),
        (["asthma", "Healthy"], False, ("Healthy", "asthma")),
    ],
)
def test_levels_decide_unless_they_are_simply_sorted(levels, ordered, classes):
    y = pd.Categorical(np.resize(sorted(levels), 24), levels, ordered)
    assert as_dataset(frame(Group=y), "Group").classes == classes


def test_subsets_by_name_and_by_mask():
    data = as_dataset(designed(), "Group")
    part = subset_dataset(data, samples=(data.y == "case").iloc[::-1], features=["c", "a"])
    pd.testing.assert_frame_equal(part.x, data.x.loc[IDS[10:20], ["a", "c"]])
    assert (part.classes, list(part.subject.index)) == (("case",), IDS[10:20])
    assert (part.reading["role"] == "skipped").sum() == 12
    for wrong, message in (("s99", "no samples 's99'"), ([True], "each of the 20"), ([], "none")):
        with pytest.raises(InputError, match=message):
            subset_dataset(data, samples=wrong)


def test_cohorts_are_stacked_by_feature_name():
    first = as_dataset(designed(), "Group")
    second = as_dataset(frame(Order=range(1, 25))[["Group", "Order", "c", "b"]], "Group")
    both = stack_datasets({"Oslo": first, "Lyon": second})
    np.testing.assert_array_equal(both.x, np.vstack([first.x[["b", "c"]], second.x[["b", "c"]]]))
    assert list(both.x.index[[0, 20]]) == ["s0 [Oslo]", "s0 [Lyon]"]
    assert set(both.batch) == {"Oslo / p", "Oslo / q", "Lyon"} >= set(both.control_batch)
    assert (both.subject.nunique(), both.order.is_unique) == (34, True)
    assert "'a', 'd'" in both.notes[-1]
    assert as_dataset(both, batch=False).batch is None
    with pytest.raises(InputError, match="positive class"):
        stack_datasets([first, as_dataset(second, positive="control")])


def test_real_designs(real_data):
    lipids = read_dataset(real_data / "tables/serrf/lipids.xlsx")
    assert (lipids.x.shape, len(lipids.controls), lipids.batch.nunique()) == ((1174, 268), 125, 4)
    assert pd.concat([lipids.order, lipids.control_order]).nunique() == 1299
    assert (lipids.samples["sampleType"] == "validate").sum() == 12
    assert read_dataset(real_data / "tables/rye/urine.csv", target=False).subject.name == "person"
