import numpy as np
import pandas as pd
import pytest

import metabo_r as mr
from metabo_r import benchmark_collection, benchmark_models, write_report
from metabo_r.core.runtime import Run
from metabo_r.workflows.collection.tasks import TaskFinder


def study(folder, **metadata):
    """A table of noise with these metadata columns."""
    table = pd.DataFrame(metadata)
    values = np.random.default_rng(0).lognormal(size=(len(table), 12))
    table = table.join(pd.DataFrame(values).add_prefix("m"))
    table.set_axis([f"x{k}" for k in table.index]).to_csv(folder / "s.csv", index_label="sample")
    return folder / "s.csv"


def find(source, **options):
    return mr.binary_tasks(source, progress=False, **options)


def contrasts(found):
    return list(found.tasks[["control", "case", "n_control", "n_case"]].itertuples(False, None))


def reasons(found):
    return found.skipped.groupby("variable")["reason"].agg(" ".join)


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [
        ([12, 10], [("a", "b", 12, 10)]),
        ([12, 9], []),
        ([12, 11, 10], [("a", "b", 12, 11), ("a", "c", 12, 10), ("b", "c", 11, 10)]),
        ([12, 11, 9], [("a", "b", 12, 11)]),
        ([12, 11, 10, 5], [("rest", "a", 26, 12), ("rest", "b", 27, 11), ("rest", "c", 28, 10)]),
        ([10, 11, 12, 13, 14], [("rest", c, 60 - n, n) for n, c in enumerate("bcde", 11)][::-1]),
        ([60, 50, 1, 1], [("a", "b", 60, 50)]),
    ],
)
def test_the_papers_rule(tmp_path, sizes, expected):
    found = find(study(tmp_path, group=np.repeat(list("abcde")[: len(sizes)], sizes)))
    assert contrasts(found) == expected
    for task in found.tasks.itertuples():
        data = found.datasets[task.task]
        assert data.y.value_counts().to_dict() == {
            task.control: task.n_control,
            task.case: task.n_case,
        }
        assert data.positive == task.case
    assert expected or "9 samples, under 10" in reasons(found)["group"]


def test_every_other_variable_has_its_reason(tmp_path):
    path = study(
        tmp_path,
        diagnosis=["healthy", "cancer"] * 20,
        arm=["left", "right"] * 20,
        Injection=["saline", "saline", "LPS", "LPS"] * 10,
        Instrument=["QTOF"] * 20 + ["Orbitrap"] * 20,
        Batch=["one"] * 16 + ["two"] * 24,
        Replicate=["i", "ii", "iii", "iv"] * 10,
        site="Lyon",
        age=[*range(30, 69), 30],
    )
    found = find(path)
    assert list(found.tasks["variable"]) == ["diagnosis", "Injection"]
    assert set(found.tasks["batch"]) == {"Batch"}
    expected = {
        "arm": "redundant",
        "Instrument": "acquisition",
        "Batch": "batches",
        "Replicate": "acquisition",
        "site": "one value",
        "age": "continuous",
    }
    assert {name: expected[name] in text for name, text in reasons(found).items()} == dict.fromkeys(
        expected, True
    )
    asked = find(path, variables=["batch", "height"])
    assert contrasts(asked) == [("one", "two", 16, 24)]
    assert list(asked.tasks["batch"]) == [""]
    assert "no such column" in reasons(asked)["height"]


def test_a_continuous_variable_gives_one_numeric_task(tmp_path):
    path = study(tmp_path, age=np.arange(30, 70), dose=[0, 5] * 20)

    def tasks(source, variables):
        finder = TaskFinder.checked(variables, 10, quantities=True)
        return list(finder.find({"s": source}, Run(0, 1, False)))

    [age] = tasks(path, ["age", "dose"])
    assert (age.row["task"], age.data.y.tolist()) == ("s / age", list(range(30, 70)))
    assert [task.row["variable"] for task in tasks(path, None)] == ["age"]
    assert tasks(age.data, None)[0].data.numeric
    assert find(path, variables="age").tasks.empty
    assert find(age.data).tasks.empty
    quick = {"models": "pls", "trials": 1, "permutations": 19, "progress": False}
    result = benchmark_collection(path, tmp_path / "run", outcome="numeric", **quick)
    direct = benchmark_models(age.data, seed=int(result.tasks["seed"].item()), **quick)
    assert result.tasks["multivariate_score"].item() == direct.multivariate_score
    assert "R²" in write_report(result, tmp_path / "report.html").read_text("utf-8")


def test_repeated_measurements_of_a_subject_do_not_become_a_signal(tmp_path):
    """Each subject has a profile of its own, and its label is arbitrary."""
    rng = np.random.default_rng(1)
    subject = np.repeat(np.arange(16), 4)
    x = pd.DataFrame(rng.normal(size=(16, 40))[subject] + rng.normal(size=(64, 40)))
    x = x.add_prefix("m").set_axis([f"x{k}" for k in range(64)])
    x["group"] = np.where(subject % 2, "case", "control")
    x.to_csv(tmp_path / "hidden.csv", index_label="sample")
    x.assign(Donor=[f"d{k}" for k in subject]).to_csv(tmp_path / "column.csv", index_label="sample")
    x.index = [f"d{k}_{row}" for row, k in enumerate(subject)]
    x.to_csv(tmp_path / "ids.csv", index_label="sample")
    tasks = mr.benchmark_collection(
        [tmp_path / f"{name}.csv" for name in ("hidden", "column", "ids")],
        tmp_path / "out",
        models="svm_rbf",
        trials=4,
        permutations=39,
        seed=1,
        jobs=1,
    ).tasks
    assert list(tasks["subject"]) == ["", "Donor", ""]
    assert list(tasks["verdict"] == "none") == [False, True, True]


def test_a_data_set_keeps_its_labels_order_and_design():
    data = mr.simulate_dataset(subjects=12, features=10, replicates=2, batches=2, seed=1)
    data = mr.as_dataset(data, classes=list(data.classes[::-1]))
    [task] = find(data).datasets.values()
    assert task.classes == data.classes
    pd.testing.assert_frame_equal(task.x, data.x)
    pd.testing.assert_series_equal(task.subject, data.subject)
    pd.testing.assert_series_equal(task.batch, data.batch)


def test_an_unlabelled_data_set_gives_the_tasks_of_its_file(tmp_path):
    path = study(tmp_path, sex=["f", "m"] * 12, diet=["fat"] * 12 + ["lean"] * 12)
    assert contrasts(find(mr.read_dataset(path, target=False))) == contrasts(find(path))
    assert len(find([path, str(path)]).tasks) == 2


def test_real_studies_give_the_published_tasks(real_data):
    names = ["MTBLS1", "MTBLS161", "MTBLS2289"]
    unusable = sorted((real_data / "isatab-unusable").iterdir())
    found = find([*(real_data / "isatab" / name for name in names), *unusable])
    ours = {(t.study, t.variable, frozenset([t.control, t.case])) for t in found.tasks.itertuples()}
    paper = pd.read_csv(real_data / "reference/published_tasks.tsv", sep="\t")
    for task in paper[paper["study"].isin(names)].itertuples():
        assert (task.study, task.target, frozenset([task.control, task.case])) in ours
    assert not found.tasks["variable"].str.contains("Variant|Replicate|Parameter|Source").any()
    assert {path.name for path in unusable} <= set(found.skipped["study"])


@pytest.mark.parametrize(
    ("source", "message"),
    [("absent.csv", "no file"), ([], "empty"), (pd.DataFrame(), "as_dataset"), ([3], "got int")],
)
def test_bad_sources(source, message):
    with pytest.raises(mr.InputError, match=message):
        find(source)
