"""A target of numbers: a quantity, classes, or a question."""

import numpy as np
import pandas as pd
import pytest

import metabo_r as mr


def frame(target) -> pd.DataFrame:
    values = np.random.default_rng(0).lognormal(5, 1, (len(target), 4))
    ids = [f"s{k}" for k in range(len(target))]
    return pd.DataFrame(values, ids, ["m1", "m2", "m3", "m4"]).assign(yields=target)


QUANTITY = np.random.default_rng(1).normal(25, 4, 30)


def test_a_quantity_is_kept_exactly_and_carried_along():
    data = mr.as_dataset(frame(QUANTITY), "yields")
    assert (data.classes, data.positive, data.y.name) == ((), None, "yields")
    assert "Outcome: yields, from" in repr(data)
    halves = [mr.subset_dataset(data, samples=ids) for ids in (data.x.index[:3], data.x.index[3:])]
    assert mr.as_dataset(halves[0]).numeric
    for same in (
        data,
        mr.as_dataset(data),
        mr.stack_datasets(halves),
        mr.join_datasets([data] * 2),
    ):
        assert same.numeric
        assert same.y.tolist() == QUANTITY.tolist()
        assert "yields" not in same.x


def test_the_quantity_in_another_unit_is_no_feature():
    data = mr.as_dataset(frame(QUANTITY), list(QUANTITY * 1.8 + 32))
    assert list(data.x.columns) == ["m1", "m2", "m3", "m4"]


@pytest.mark.parametrize(("values", "repeats"), [(2, 10), (5, 2), (12, 8), (12, 2), (24, 6)])
def test_doses_and_time_points_are_classes(values, repeats):
    table = frame(np.repeat(np.arange(1, values + 1), repeats))
    assert len(mr.as_dataset(table, "yields").classes) == values
    assert mr.as_dataset(table, "yields", outcome="numeric").numeric


def test_a_few_uneven_numbers_are_asked_about():
    table = frame(np.repeat(np.arange(7), [1, 2, 6, 4, 3, 1, 2]))
    with pytest.raises(mr.Question) as asked:
        mr.as_dataset(table, "yields")
    answers = [mr.as_dataset(table, "yields", outcome=c).numeric for c in asked.value.choices]
    assert answers == [False, True]
    assert mr.as_dataset(table, "yields", positive=2).classes == ("rest", "2")


def test_gaps_controls_and_stray_text_in_a_file(tmp_path):
    path = tmp_path / "study.csv"
    frame(["QC", "", "n.d.", *QUANTITY]).to_csv(path)
    data = mr.read_dataset(path, target="yields")
    assert (list(data.controls.index), data.y.tolist()) == (["s0"], QUANTITY.tolist())
    assert all(f"'{name}'" in " ".join(data.notes) for name in ("s1", "s2"))
    frame(["high", *QUANTITY]).to_csv(path)
    with pytest.raises(mr.InputError, match=r"'s0'.*'high'"):
        mr.read_dataset(path, target="yields")
