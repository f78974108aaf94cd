"""Saved results. ``python tests/report/test_saving.py`` freezes this release's in ``saved/``."""

import json
import subprocess
import sys
import zipfile
from dataclasses import fields, is_dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import metabo_r
from metabo_r import InputError, load_result, save_result
from metabo_r.core import plain
from metabo_r.data.run_simulation import simulate_run

FROZEN = Path(__file__).parent / "saved"
SMALL = {"trials": 2, "permutations": 39, "splits": 3, "seed": 1, "jobs": 1, "progress": False}


def every_kind_of_result(folder):
    data = metabo_r.simulate_dataset(subjects=12, features=12, effect=2.5, batches=2, seed=1)
    three = metabo_r.simulate_dataset(subjects=10, features=12, effect=3, classes=3, seed=1)
    whole = {"models": "tree", "trees": 30, "repeats": 10, **SMALL}
    analysis = metabo_r.analyze(data, **whole)
    noise = np.random.default_rng(0).lognormal(0, 0.1, data.x.shape)
    shuffle = np.random.default_rng(0).permutation
    fresh = replace(data, x=data.x.groupby(data.y).transform(shuffle) * noise)
    numbers = metabo_r.as_dataset(data.x.assign(age=np.log(data.x.iloc[:, 0]).fillna(9)), "age")
    run = metabo_r.correct_dataset(simulate_run(samples=30, features=12, signals=3, seed=1))
    amounts = metabo_r.as_dataset(data.x, data.x.iloc[:, 0].fillna(0).rank() ** 4)
    prepared = {"impute": "knn", "normalize_by": run.x.columns[-1]}
    return {
        "analysis": analysis,
        "corrected": metabo_r.analyze(run, workflows="benchmark", preparation=prepared, **whole),
        "skewed": metabo_r.recommend_panel(amounts, seed=1, progress=False),
        "classes": metabo_r.analyze(three, workflows=["margin_map", "shared_signals"], **whole),
        "kernel": metabo_r.benchmark_models(data, models="svm_rbf", **SMALL),
        "screen": metabo_r.screen_features(data, seed=1),
        "validation": metabo_r.validate_panel(analysis, fresh),
        "recalibration": metabo_r.recalibrate(analysis, fresh, seed=1),
        "plan": metabo_r.plan_study(analysis),
        "numbers": metabo_r.analyze(numbers, workflows=["recommended", "benchmark"], **whole),
        "tasks": metabo_r.binary_tasks(data, progress=False),
        "collection": metabo_r.benchmark_collection(data, folder, models="tree", **SMALL),
    }


def freeze(results, folder):
    """Save the results, with what their models predict."""
    folder.mkdir(parents=True)
    for name, result in results.items():
        save_result(result, folder / f"{name}.zip")
    (folder / "predictions.json").write_text(json.dumps(predictions(results)))


def predictions(results):
    analysis = results["analysis"]
    models = (analysis.panel, analysis.minimal_panel, analysis.benchmark, results["kernel"])
    return [metabo_r.predict(model, analysis.data)["probability"].tolist() for model in models]


def assert_same(got, wanted):
    assert type(got) is type(wanted.item() if isinstance(wanted, np.generic) else wanted)
    if is_dataclass(wanted):
        for field in fields(wanted):
            assert_same(getattr(got, field.name), getattr(wanted, field.name))
    elif isinstance(wanted, pd.DataFrame):
        pd.testing.assert_frame_equal(got, wanted, check_exact=True)
    elif isinstance(wanted, pd.Series):
        pd.testing.assert_series_equal(got, wanted, check_exact=True)
    elif isinstance(wanted, dict):
        assert_same(list(got.items()), list(wanted.items()))
    elif isinstance(wanted, tuple | list):
        for pair in zip(got, wanted, strict=True):
            assert_same(*pair)
    else:
        np.testing.assert_array_equal(got, wanted, strict=isinstance(wanted, np.ndarray))


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return every_kind_of_result(tmp_path_factory.mktemp("collection"))


@pytest.fixture
def saved(results, tmp_path):
    return save_result(results["screen"], tmp_path / "screen.zip")


def test_every_result_comes_back_exactly(results, tmp_path):
    for result in (*results.values(), results["analysis"].data):
        loaded = load_result(save_result(result, tmp_path / "result.zip"))
        assert_same(loaded, result)
        assert repr(loaded) == repr(result)


def test_awkward_values_come_back_exactly(results, tmp_path):
    table = pd.DataFrame(
        {
            "float": [np.nan, -np.inf, 0.1 + 0.2],
            "small": np.array([1, 2, 3], dtype=np.float32),
            "big": [2**62 + 1, 0, -1],
            "count": pd.array([2**62 + 1, None, 3], dtype="Int64"),
            "flag": pd.array([True, None, False], dtype="boolean"),
            "β text": ["NA", None, ""],
            "mixed": pd.Series([1, "a", np.nan], dtype=object),
            "level": pd.Categorical(["b", None, "b"], ["b", "a"], ordered=True),
            "day": pd.to_datetime(["2020-01-02", None, "2020-01-03"]),
        }
    )
    settings = {
        "tables": [table, table.iloc[:0], table.iloc[::-1], table[[]], table[["big", "big"]]],
        "square": pd.DataFrame(np.eye(2), ["a", "b"], ["a", "b"]).rename_axis("class"),
        "series": pd.Series([1.5, None], ["x", "y"], name="s"),
        "arrays": (np.zeros((0, 3)), np.eye(2, dtype=np.uint8), np.array(["a", "bc"])),
        "scalars": (None, True, 1, 1.0, np.nan, np.inf, -np.inf, "nan", (), [], {}),
        "lookalikes": {"type": "tuple", "inner": {"$float": "nan"}, "other": {"$array": "x"}},
    }
    result = replace(results["screen"], settings=settings)
    assert_same(load_result(save_result(result, tmp_path / "result.zip")), result)


def test_results_of_this_and_every_earlier_release_open_and_predict(results, tmp_path):
    freeze(results, tmp_path / "now")
    for folder in (tmp_path / "now", *FROZEN.glob("*")):
        loaded = {path.stem: load_result(path) for path in folder.glob("*.zip")}
        assert all(result.findings() for result in loaded.values())
        wanted = json.loads((folder / "predictions.json").read_text())
        np.testing.assert_allclose(predictions(loaded), wanted, atol=1e-9)


def test_every_saved_field_of_format_1_is_still_there():
    def check(node, value):
        if isinstance(node, dict) and node.get("type") in ("object", "dict"):
            for name, item in node["items"].items():
                holder = (
                    value.decision if (node.get("name"), name) == ("Predictor", "slope") else value
                )
                check(item, holder[name] if node["type"] == "dict" else getattr(holder, name))
        elif isinstance(node, dict) and node.get("type") == "table":
            assert len(value) == node["rows"]
            assert set(node["columns"]["values"] if node["columns"] else ()) <= set(value.columns)
        elif not isinstance(node, dict):
            assert value == node

    for path in FROZEN.glob("0.[12].0/*.zip"):
        check(json.loads(zipfile.ZipFile(path).read("result.json"))["result"], load_result(path))
    panel = load_result(FROZEN / "0.2.0" / "analysis.zip").panel
    assert panel.predictor.decision.specificity_threshold == panel.specificity_threshold


def test_the_documented_type_names_are_those_in_use():
    for name in metabo_r.__all__:
        getattr(metabo_r, name)
    page = (Path(__file__).parents[2] / "docs" / "saved-format.md").read_text()
    documented = page.split("## Object names")[1].split("##")[0].split("`")[1::2]
    assert set(documented) == plain._imported_types().keys() - {
        "Panel",
        "Finding",
        "AnalysisParts",
        "Performance",
    }


def test_a_new_process_opens_a_result_with_nothing_else_imported(results, tmp_path):
    path = save_result(results["kernel"], tmp_path / "result.zip")
    code = "import sys, metabo_r; print(metabo_r.load_result(sys.argv[1]).champion)"
    assert subprocess.check_output([sys.executable, "-c", code, path], text=True) == "svm_rbf\n"


def rewrite(path, edit):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    document = json.loads(members["result.json"])
    edit(document)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | {"result.json": json.dumps(document)}).items():
            archive.writestr(name, content)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda d: d.update(format=99, version="9.0"), r"version 9\.0 and uses format 99.*Upgrade"),
        (lambda d: d["result"].update(name="Later"), "the type 'Later'.*Upgrade"),
        (lambda d: d["result"]["items"].update(later=1), "the field 'later'.*Upgrade"),
        (lambda d: d["result"]["items"].pop("features"), "damaged"),
        (lambda d: d["result"]["items"]["features"].update(rows=1), "damaged"),
        (lambda d: d.update(result=1), "damaged"),
        (lambda d: d.clear(), "damaged"),
    ],
)
def test_a_newer_or_altered_file_is_refused(saved, edit, message):
    rewrite(saved, edit)
    with pytest.raises(InputError, match=message):
        load_result(saved)


def test_a_damaged_file_is_refused_or_unharmed(results, saved):
    content, rng, refused = saved.read_bytes(), np.random.default_rng(1), 0
    for place in rng.integers(len(content), size=150):
        flipped = bytes([content[place] ^ 1 << rng.integers(8)])
        for damaged in (content[:place], content[:place] + flipped + content[place + 1 :]):
            saved.write_bytes(damaged)
            try:
                assert_same(load_result(saved), results["screen"])
            except InputError:
                refused += 1
    assert refused > 200


def test_a_failed_save_keeps_the_old_file(results, saved, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    before = saved.read_bytes()
    monkeypatch.setattr(Path, "replace", full_disk)
    with pytest.raises(InputError, match="No space left"):
        save_result(results["kernel"], saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_bad_arguments_are_named(results, tmp_path):
    with pytest.raises(InputError, match="There is no file"):
        load_result(tmp_path / "absent.zip")
    with pytest.raises(InputError, match="Cannot write"):
        save_result(results["screen"], tmp_path / "absent" / "result.zip")
    with pytest.raises(InputError, match="must be a result"):
        save_result("result.zip", results["screen"])


if __name__ == "__main__":
    from tempfile import TemporaryDirectory

    with TemporaryDirectory() as scratch:
        freeze(every_kind_of_result(scratch), FROZEN / metabo_r.__version__)
