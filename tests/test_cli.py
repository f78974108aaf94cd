import inspect
import json
import re
import resource
import shlex
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import metabo_r
from metabo_r import cli
from metabo_r.core.options import options_of
from metabo_r.report import export

QUICK = "--workflows forest --trees 30 --permutations 19 --jobs 1 --no-progress"
RUN = {"jobs": 1, "progress": False}


@pytest.fixture
def run(tmp_path, tmp_path_factory, monkeypatch, capsys):
    """Runs a command line in a folder that holds study.csv; gives its status and output."""
    data = metabo_r.simulate_dataset(subjects=10, features=20, signals=2, effect=3, seed=1)
    data.x.assign(Group=data.y).to_csv(tmp_path / "study.csv", index_label="sample")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("user")))

    def command(line):
        monkeypatch.setattr(sys, "argv", ["metabo-r", *shlex.split(line)])
        with pytest.raises(SystemExit) as stopped:
            cli.main()
        return stopped.value.code, *capsys.readouterr()

    return command


def contents(folder, pattern="**/*"):
    files = (path for path in Path(folder).glob(pattern) if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_help_and_import_load_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "metabo_r", "analyze", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "--settings" in done.stdout
    assert "typer" in imported
    assert not imported & {"pandas", "numba", "sklearn", "altair"}


def test_every_reading_preparation_and_analysis_option_has_a_flag_and_its_help():
    flags = inspect.signature(cli.analyze).parameters
    for name in ("read_dataset", "Preparation", "analyze"):
        parameters = inspect.signature(getattr(metabo_r, name)).parameters
        assert set(parameters) - set(flags) <= {"source", "data", "preparation"}
        assert all(option.text for option in options_of(name).values())


def test_options_read_from_the_source_are_those_of_the_functions():
    for name in filter(str.islower, metabo_r.__all__):
        parameters = inspect.signature(getattr(metabo_r, name)).parameters.values()
        read = [(option.name, option.default) for option in options_of(name).values()]
        assert read == [(parameter.name, parameter.default) for parameter in parameters]


def test_a_run_equals_the_library_and_its_settings_repeat_it(run):
    choices = "--target Group --classes case,control --normalize sum --no-log --seed 0"
    status, out, err = run(f"analyze study.csv {choices} {QUICK} --out a")
    assert (status, err) == (0, "")
    expected = metabo_r.analyze(
        metabo_r.read_dataset("study.csv", target="Group", classes=["case", "control"]),
        workflows="forest",
        trees=30,
        permutations=19,
        preparation={"normalize": "sum", "log": False},
        seed=0,
        **RUN,
    )
    assert out.startswith(f"{expected.data}\n\n{expected}")
    assert metabo_r.load_result("a/result.zip").forest.features.equals(expected.forest.features)
    assert run("analyze study.csv --settings a/settings.json --jobs 1 --out b")[0] == 0
    Path("study.csv").unlink()
    assert run("analyze --settings a/settings.json --jobs 2 --out c")[0] == 0
    assert contents("a/tables") == contents("b/tables") == contents("c/tables")
    assert run("analyze --settings a/settings.json --trees 20 --scale none --out a")[0] == 0
    options = json.loads(Path("a/settings.json").read_text())["options"]
    assert (options["trees"], options["permutations"]) == (20, 19)
    assert (options["preparation"]["scale"], options["preparation"]["normalize"]) == ("none", "sum")


@pytest.mark.parametrize(
    ("line", "function", "options"),
    [
        (
            "compare --formula '~ Group' --no-moderated",
            "compare_features",
            {"formula": "~ Group", "moderated": False},
        ),
        ("pls --orthogonal 1 --seed 1", "fit_pls", {"orthogonal": 1, "seed": 1}),
        ("pls --orthogonal auto --seed 1", "fit_pls", {"orthogonal": "auto", "seed": 1}),
    ],
)
def test_the_table_and_pls_equal_the_library_and_repeat(run, line, function, options):
    status, _, err = run(f"{line} study.csv --target Group --out a")
    assert (status, err) == (0, "")
    data = metabo_r.read_dataset("study.csv", target="Group")
    expected = getattr(metabo_r, function)(data, **options)
    assert metabo_r.load_result("a/result.zip").features.equals(expected.features)
    assert run("analyze --settings a/settings.json --out b")[0] == 0
    assert contents("a/tables") == contents("b/tables")


def test_the_export_of_a_library_call_repeats_with_its_design_and_drawn_seed(run):
    data = metabo_r.simulate_dataset(subjects=8, features=20, replicates=2, batches=2, seed=1)
    result = metabo_r.analyze(data, workflows="forest", trees=30, permutations=19, **RUN)
    with zipfile.ZipFile(metabo_r.write_report(result, "export.zip")) as archive:
        archive.extractall("a")
    assert run("analyze --settings a/settings.json --jobs 1 --out b")[0] == 0
    assert contents("a/tables") == contents("b/tables")
    status, _, err = run("analyze study.csv --settings a/settings.json --out c")
    assert status == 2
    assert "'subject', 'batch'" in err


def test_the_export_of_a_single_result_repeats_on_the_file(run):
    data = metabo_r.read_dataset("study.csv", target="Group", positive="control")
    result = metabo_r.select_panel(
        data, max_size=1, holdout=0.4, repeats=10, permutations=39, **RUN
    )
    with zipfile.ZipFile(metabo_r.write_report(result, "export.zip")) as archive:
        archive.extractall("a")
    assert run("analyze --settings a/settings.json --out b")[0] == 2
    assert (
        run("analyze study.csv --target Group --settings a/settings.json --jobs 1 --out b")[0] == 0
    )
    assert contents("a/tables") == contents("b/tables")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("absent.csv --out a", "There is no file or folder 'absent.csv'"),
        ("study.csv --target Grup --out a", "Grup"),
        ("study.csv --models plsda,deep --out a", "got 'deep'"),
        ("study.csv --splits 0 --out a", "splits must be"),
        ("--out a", "Give the data FILE"),
        ("absent.csv --out study.csv/a", "study.csv' is not a folder"),
        ("study.csv --settings absent.json --out a", "cannot be read"),
        ("study.csv --settings study.csv --out a", "is not JSON"),
    ],
)
def test_bad_input_gives_one_message_and_writes_nothing(run, line, message):
    status, out, err = run(f"analyze {line}")
    assert (status, err.count("\n")) == (2, 1)
    assert out == "" or out.startswith("Dataset: 20 samples")
    assert message in err
    assert [path.name for path in Path().iterdir()] == ["study.csv"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ([], "must hold named settings"),
        ({"options": {"tres": 5}}, "takes no 'tres'"),
        ({"function": "write_report"}, "function must be one of"),
        ({"function": None}, "Repeat it from Python or R"),
        ({"options": {"trees": "many"}}, "trees must be"),
    ],
)
def test_a_bad_settings_file_is_named(run, settings, message):
    Path("mine.json").write_text(json.dumps(settings))
    status, _, err = run("analyze study.csv --settings mine.json --out a")
    assert status == 2
    assert message in err


def test_only_files_of_an_earlier_run_are_replaced(run, monkeypatch):
    assert run(f"analyze study.csv {QUICK} --workflows ions --out .")[0] == 0
    assert Path("tables/ions_groups.csv").exists()
    Path("tables/mine.csv").write_text("mine")
    with Path("contents.txt").open("a") as listed:
        listed.write("study.csv\ntables/mine.csv\n")
    before = contents(".")
    with monkeypatch.context() as broken:
        broken.setattr(export, "render", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            run(f"analyze study.csv {QUICK} --out .")
    assert contents(".") == before
    assert run(f"analyze study.csv {QUICK} --out .")[0] == 0
    after = contents(".")
    assert all(re.match(r"(tables|figures)/ions_", name) for name in before.keys() - after.keys())
    assert "tables/ions_groups.csv" not in after
    assert after["tables/mine.csv"] == b"mine"


@pytest.mark.parametrize("name", ["report.html", "tables/panel_features.csv"])
def test_a_users_file_of_the_same_name_stops_the_run(run, name):
    Path("a/tables").mkdir(parents=True)
    Path("a", name).write_text("mine")
    status, out, err = run("analyze study.csv --out a")
    assert (status, out) == (2, "")
    assert name in err
    assert contents("a") == {name: b"mine"}


def test_the_demo_finds_what_it_planted(run, monkeypatch):
    analyze, fewer = metabo_r.analyze, {"workflows": "panel", "permutations": 39, "repeats": 20}
    monkeypatch.setattr(metabo_r, "analyze", lambda data, **given: analyze(data, **given | fewer))
    status, out, _ = run("demo --jobs 1 --no-progress")
    planted, findings = out.split("Is there a signal? Yes.")
    assert status == 0
    assert re.search(r"one at a time: '(.+?)'", findings)[1] in planted
    assert {"report.html", "tables/panel_members.csv"} <= set(contents("metabo_r_demo"))


def test_the_examples_in_the_manual_run(run):
    manual = (Path(__file__).parents[1] / "docs" / "report.md").read_text("utf-8")
    [python], [shell] = (
        re.findall(f"```{kind}\n(.*?)```", manual, re.S) for kind in ("python", "sh")
    )
    exec(python, {})
    for line in shell.splitlines():
        assert run(line.removeprefix("metabo-r "))[0] == 0
    assert contents("first/tables") == contents("again/tables")


@pytest.mark.parametrize("line", ["analyze study.csv", "collection study.csv", "demo"])
def test_a_full_disk_is_found_before_the_work(run, line):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, limits[1]))
    try:
        status, out, err = run(f"{line} --out a")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (status, out) == (2, "")
    assert err.startswith("Cannot write to 'a'")
    assert [path.name for path in Path().iterdir()] == ["study.csv"]


def test_a_result_that_cannot_be_written_is_kept(run, monkeypatch):
    def on_a_full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("metabo_r.report.folder.replacing", on_a_full_disk)
    status, out, err = run(f"analyze study.csv {QUICK} --out a")
    assert status == 2
    assert "No space left" in err
    assert str(metabo_r.load_result(re.search("kept in '(.*?)'", err)[1])) in out
