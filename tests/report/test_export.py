import csv
import html
import io
import json
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

import metabo_r
from metabo_r import InputError, figures, write_report
from metabo_r.report import export
from metabo_r.report.methods import methods
from metabo_r.report.tables import csv_bytes


@pytest.fixture(scope="module")
def archive(awkward, tmp_path_factory):
    with zipfile.ZipFile(write_report(awkward, tmp_path_factory.mktemp("zip") / "a.zip")) as opened:
        return {name: opened.read(name) for name in opened.namelist()}


def test_the_export_holds_every_table_and_figure(awkward, archive):
    assert {f"figures/{name}.svg" for name in figures(awkward)} <= set(archive)
    for part in ("design", "forest", "ions", "panel", "margin_map", "shared_signals"):
        for field, value in vars(getattr(awkward, part)).items():
            if isinstance(value, pd.DataFrame):
                written = archive.get(f"tables/{part}_{field}.csv")
                assert (written is None) == value.empty
                assert value.empty or len(pd.read_csv(io.BytesIO(written))) == len(value)
    assert "tables/task_3_models.csv" in archive
    assert set(archive["contents.txt"].decode().splitlines()[1:]) == set(archive)
    assert json.loads(archive["settings.json"])["options"]["seed"] == awkward.seed


def test_the_export_leads_with_a_workbook_whose_text_stays_text(awkward, archive):
    assert list(archive)[:2] == ["contents.txt", "paper_tables.xlsx"]
    book = io.BytesIO(archive["paper_tables.xlsx"])
    sheets = pd.read_excel(book, None, engine="calamine")
    assert list(sheets)[2:] == list(sheets["contents"]["sheet"])
    assert all(len(sheet) for sheet in sheets.values())
    members = sheets["panel_members"]
    assert list(members["p_value"]) == pytest.approx(list(awkward.panel.members["p_value"]))
    assert "=1+1" in set(sheets["forest_features"]["feature"])
    cells = (cell for sheet in openpyxl.load_workbook(book) for row in sheet for cell in row)
    assert "f" not in {cell.data_type for cell in cells}


@pytest.mark.parametrize("kind", ["analyze", "benchmark_models", "compare_features"])
def test_the_report_says_what_reading_set_aside_and_warns_of_the_design(signal, kind, tmp_path):
    table = signal.data.x.assign(Group=signal.data.y, Comment="fine")
    table["Batch"] = (table["Group"] == "case") ^ (np.arange(len(table)) % 5 == 0)
    table.loc["Mean"] = signal.data.x.mean()
    table.to_csv(tmp_path / "study.csv", index_label="sample")
    data = metabo_r.read_dataset(tmp_path / "study.csv", target="Group")
    quick = {"models": "plsda", "splits": 2, "permutations": 19, "seed": 1, "progress": False}
    options = {
        "analyze": quick | {"workflows": "benchmark"},
        "benchmark_models": quick,
        "compare_features": {"formula": "~ target"},
    }
    saved = metabo_r.save_result(getattr(metabo_r, kind)(data, **options[kind]), tmp_path / "r.zip")
    page = write_report(metabo_r.load_result(saved), tmp_path / "report.html").read_text("utf-8")
    warning = page[page.index("</strong> Class is confounded with batch") :].split("</p>")[0]
    assert ("guards against it" in warning) == (kind != "compare_features")
    assert "study.csv" in page[page.index("<header>") : page.index("</header>")]
    reading = page[page.index('id="reading"') :].split("</section>")[0]
    assert all(f"<td>{name}</td>" in reading for name in ("Mean", "Comment"))


def test_models_have_one_name(signal, tmp_path):
    page = write_report(signal.benchmark, tmp_path / "report.html").read_text("utf-8")
    assert "<td>PLS-DA</td>" in page
    assert "<td>plsda</td>" not in page


def test_a_study_that_cannot_tell_shows_no_score(signal, small, tmp_path):
    in_turn = signal.data.y.map({"control": 0, "case": 1}) * 100 + range(len(signal.data.y))
    result = metabo_r.analyze(metabo_r.as_dataset(signal.data, order=in_turn), **small)
    assert result.inseparable
    assert {name.split("_")[0] for name in figures(result)} <= {"quality", "design", "ions"}
    for part in (result, result.panel, result.benchmark):
        page = write_report(part, tmp_path / "report.html").read_text("utf-8")
        shown = page[page.index("<main>") : page.index('id="methods"')]
        assert html.escape(result.inseparable[:40]) in shown
        assert not any(word in shown for word in ("AUC", "alanced accuracy", "Performance"))


def test_tables_keep_full_precision_and_class_names(awkward, archive):
    def read(name):
        return pd.read_csv(io.BytesIO(archive[f"tables/{name}.csv"]), dtype=str)

    importance = map(float, read("forest_features")["importance"])
    assert list(importance) == list(awkward.forest.features["importance"])
    assert list(read("margin_map_margins")["class"]) == ["<i>ctrl</i>", "'@cmd.[x]", "toString"]
    summary = read("panel_summary").set_index("field")["value"]
    assert float(summary["score_low"]) == awkward.panel.score_interval[0]


def test_no_text_in_the_export_can_run_as_a_formula(archive):
    texts = {
        cell
        for name, content in archive.items()
        if name.endswith(".csv")
        for row in csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""))
        for cell in row
    }
    assert "'=1+1" in texts
    risky = [text for text in texts if text.startswith(("=", "+", "-", "@"))]
    assert pd.to_numeric(pd.Series(risky), errors="coerce").notna().all()


def test_numbers_are_left_alone_in_spreadsheets():
    table = pd.DataFrame({"=x": ["-2", "-2+3", " =1", "β"], "value": [-1.5, 2, None, 1e-300]})
    read = pd.read_csv(io.BytesIO(csv_bytes(table)))
    assert list(read["'=x"]) == ["-2", "'-2+3", "' =1", "β"]
    pd.testing.assert_series_equal(read["value"], table["value"])


def test_a_single_result_leads_with_its_findings(signal, validation, tmp_path):
    for part in (signal.design, signal.benchmark, signal.ions, signal.minimal_panel, validation):
        page = write_report(part, tmp_path / "report.html").read_text("utf-8")
        assert part.findings()[0].split(":")[0] in page[: page.index("<figure")]


def test_a_failure_leaves_the_old_report(signal, tmp_path, monkeypatch):
    old = tmp_path / "report.zip"
    old.write_text("old")
    monkeypatch.setattr(export, "render", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        write_report(signal.design, old)
    assert [(path, path.read_text()) for path in tmp_path.iterdir()] == [(old, "old")]


def test_bad_paths_and_results_are_named(signal, tmp_path):
    with pytest.raises(InputError, match=r"must end in one of '\.html'"):
        write_report(signal, tmp_path / "report.docx")
    with pytest.raises(InputError, match="got DataFrame"):
        write_report(signal.pairs, tmp_path / "report.html")
    (tmp_path / "taken.html").mkdir()
    with pytest.raises(InputError, match="Cannot write"):
        write_report(signal.design, tmp_path / "taken.html")


def test_methods_follow_the_settings_and_cite_only_what_ran(signal, small):
    whole = methods(signal)
    for fact in ("seed 1", "3-fold", "PLS-DA, random forest and SCM", "60 trees", "20 resamples"):
        assert fact in whole.text
    assert {"Godon", "Enot", "Lange"} <= {reference.split()[0] for reference in whole.references}
    preparation = {"normalize": "pqn", "impute": "median", "max_missing": 0.5, "log": False}
    options = small | {"workflows": "forest", "trees": 25, "preparation": preparation}
    forest = methods(metabo_r.analyze(signal.data, **options))
    for fact in ("25 trees", "probabilistic quotient", "feature's median", "over 50%"):
        assert fact in forest.text
    assert not any(word in forest.text for word in ("log2", "panel", "Bayesian"))
    cited = {reference.split()[0] for reference in forest.references}
    assert cited & {"Godon", "Enot", "Lange"} == {"Enot"}
