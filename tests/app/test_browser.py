"""The app as people use it, in headless Chromium."""

import json
import os
import re
import signal
import subprocess
import time
import zipfile
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import metabo_r
from metabo_r.app import run_step
from metabo_r.app.preview import Preview
from metabo_r.app.uploads import Uploads
from metabo_r.report.settings import Settings

PHONE = 390
SMALL = {"repeats": 20, "splits": 3, "permutations": 99, "seed": 7, "jobs": 1, "progress": False}


def unpacked(visitor, folder):
    with zipfile.ZipFile(visitor.download("Download everything")) as archive:
        archive.extractall(folder)
    return metabo_r.load_result(folder / "result.zip")


def test_cachexia_gives_the_panel_of_the_library(visit, address, real_data, tmp_path):
    file = real_data / "tables" / "metaboanalyst" / "human_cachexia.csv"
    data = metabo_r.read_dataset(file, target="Muscle loss")
    direct = metabo_r.select_panel(data, **SMALL)
    assert direct.panel

    user = visit(address)
    user.upload(file)
    expect(user.page.locator("#how_read")).to_contain_text("control (30), cachexic (47, positive)")
    user.find_panel()
    user.job("finished")
    expect(user.page.locator(".shiny-notification")).to_contain_text("Panel search finished")
    downloaded = unpacked(user, tmp_path)
    assert (downloaded.panel, downloaded.score) == (direct.panel, direct.score)
    assert downloaded.settings == direct.settings
    pd.testing.assert_frame_equal(downloaded.panels, direct.panels)
    plan = Settings.read(tmp_path / "settings.json")
    assert plan.run(plan.data(file), jobs=1, progress=False).panel == direct.panel
    assert user.download("Download report").read_bytes() == (tmp_path / "report.html").read_bytes()

    user.report.locator("#panel_features .mark-rect path").first.hover()
    expect(user.report.locator("#vg-tooltip-element")).to_contain_text(
        direct.features["feature"][0]
    )

    user.go("Other panels")
    user.page.select_option("#ranked", index=2)
    user.press("Evaluate this panel")
    third = metabo_r.select_panel(data, panel=direct.panels["panel"][2].split(" + "), **SMALL)
    assert third.panel != direct.panel
    for finding in third.findings()[:3]:
        expect(user.report.locator("#answer")).to_contain_text(finding)

    user.go("New samples")
    file = tmp_path / "new.csv"
    (data.x.head(9) * 1.01).add_prefix("new ", axis=0).to_csv(file, index_label="sample")
    user.page.set_input_files("#new_source", file)
    scored = pd.read_csv(user.download("Download predictions"), dtype={"reason": "str"})
    pd.testing.assert_frame_equal(scored, metabo_r.predict(third, file))


def test_a_formula_and_opls_give_what_the_library_gives(visit, address, study_file, tmp_path):
    data, user = metabo_r.read_dataset(study_file), visit(address)
    user.upload(study_file)
    user.go("Analyse", "Feature table")
    expect(user.page.locator("#run_table")).to_be_visible()
    user.enter(formula="~ Grop", moderated="False", seed=3)
    user.press("Make the table")
    expect(user.page.locator("#refusal")).to_contain_text("Grop")
    user.enter(formula="~ Group")
    user.press("Make the table")
    user.job("finished")
    expected = metabo_r.compare_features(data, formula="~ Group", moderated=False)
    pd.testing.assert_frame_equal(unpacked(user, tmp_path).features, expected.features)

    user.go("Analyse", "PLS")
    expect(user.page.locator("#run_pls")).to_be_visible()
    user.enter(orthogonal="auto")
    user.press("Fit the model")
    expect(user.report.locator("#answer")).to_contain_text("OPLS-DA")
    assert unpacked(user, tmp_path).q2 == metabo_r.fit_pls(data, orthogonal="auto", seed=3).q2


def test_uploads_go_with_their_tab(visit, address, study_file, monkeypatch):
    claimed, claim = [], Uploads.claim
    monkeypatch.setattr(
        Uploads, "claim", lambda *given: claimed.append(claim(*given)) or claimed[0]
    )
    user = visit(address)
    user.upload(study_file)
    own = claimed[0].path
    assert own.read_bytes() == study_file.read_bytes()
    user.page.close()
    deadline = time.monotonic() + 20
    while own.exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not own.exists()


def test_jobs_open_again_after_a_reload_and_a_restart(visit, command, study_file, tmp_path):
    process, address = command("--folder", tmp_path, "--no-browser")
    user = visit(address)
    user.upload(study_file)
    user.find_panel()
    finished, answer = user.job("finished"), user.report.locator("#answer").inner_text()
    unfinished = user.start_long_job()
    user.page.reload()
    assert user.job("running") == unfinished
    expect(user.page.locator("#job_list a")).to_have_count(2)
    process.kill()
    expect(user.page.locator("#stopped")).to_be_visible()
    assert f"{address}#{finished}" in process.stdout.read()

    process, address = command("--folder", tmp_path, "--no-browser")
    user = visit(f"{address}#{unfinished}")
    assert user.job("interrupted") == unfinished
    expect(user.page.locator("#job")).to_contain_text("the app stopped before it finished")
    user.press("Run it again")
    again = user.job("running")
    user.page.locator(f"#job_list a[href='#{finished}']").click()
    assert user.job("finished") == finished
    assert user.report.locator("#answer").inner_text() == answer

    process.send_signal(signal.SIGINT)
    assert process.wait(20) == 0
    assert (
        json.loads((tmp_path / "jobs" / again / "job.json").read_text())["state"] == "interrupted"
    )


def test_every_tab_has_every_job_and_a_waiting_one_can_run_again(
    visit, serve, study_file, tmp_path, monkeypatch
):
    def endless(data, progress, **options):
        while True:
            progress("Forests on shuffled labels", 1, 2)
            time.sleep(0.05)

    monkeypatch.setattr(metabo_r, "analyze", endless)
    with serve(tmp_path) as address:
        first = visit(address)
        first.upload(study_file)
        running = [first.start_long_job()]
        for count in (2, 3):
            first.go("Analyse")
            first.page.locator("#run_forest").dblclick(delay=40)
            expect(first.page.locator("#job_list a")).to_have_count(count)
            running.append(first.job("running"))
        expect(first.page.locator("#progress")).to_contain_text("Waiting for an earlier job")
        first.press("Cancel")
        waiting = first.job("cancelled")
        first.press("Run it again")
        assert first.job("running") not in running
        assert len(list(tmp_path.glob("jobs/*"))) == 4

        second = visit(address, PHONE)
        second.go("Results")
        second.page.locator(f"#job_list a[href='#{waiting}']").click()
        assert second.job("cancelled") == waiting
        first.page.goto(f"{address}#{waiting}")
        first.job("cancelled")
        first.page.once("dialog", lambda question: question.accept())
        first.press("Delete")
        expect(second.page.locator("#job_list a")).to_have_count(3)
        expect(second.page.locator("#job")).to_contain_text("Results appear here")
        first.page.goto(f"{address}#{waiting}")
        expect(first.page.locator(".shiny-notification").last).to_contain_text(
            "no job with this id"
        )


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_removes_the_uploads_and_the_console_stays_quiet(
    visit, command, study_file, tmp_path, ending
):
    temporary = {"env": os.environ | {"TMPDIR": str(tmp_path)}, "stderr": subprocess.PIPE}
    process, address = command("--folder", tmp_path, "--no-browser", **temporary)
    user = visit(address)
    for _ in range(3):  # each before the last has been read
        user.page.set_input_files("#source", study_file)
    expect(user.page.locator("#to_run")).to_be_visible()
    assert list(tmp_path.glob("metabo_r-*/upload-*"))
    process.send_signal(ending)
    assert process.wait(20) == -ending
    assert not list(tmp_path.glob("metabo_r-*"))
    assert process.stderr.read() == ""


@pytest.mark.parametrize("first_width", [1366, PHONE])
def test_settings_are_checked_first_kept_and_used_by_everything(
    visit, address, study, study_file, tmp_path, first_width
):
    user = visit(address, first_width)
    user.upload(study_file)
    user.press("Next: analyse")
    user.go("1. Preparation")
    user.enter(impute="median", log="False", protocol="published")
    user.enter(protocol="")
    user.go("3. Wrapper")
    user.enter(repeats=0, max_size=1)
    user.go("4. Final classification")
    user.enter(splits=3, permutations=39, specificity=0.8)
    jobs = user.page.locator("#job_list a").count()
    user.press("Find the panel")
    with pytest.raises(metabo_r.InputError) as refused:
        metabo_r.select_panel(study, repeats=0)
    expect(user.page.locator("#refusal")).to_have_text(str(refused.value))
    assert user.page.locator("#job_list a").count() == jobs

    user.go("Everything at once")
    user.page.get_by_text("Settings", exact=True).click()
    expect(user.field("splits")).to_have_value("3")
    user.enter(repeats=10)
    user.page.get_by_role("checkbox", name="panel", exact=True).check()
    user.press("Run everything")
    user.job("finished")
    settings = unpacked(user, tmp_path).panel.settings
    assert (settings["max_size"], settings["repeats"], settings["specificity"]) == (1, 10, 0.8)
    assert (settings["preparation"]["impute"], settings["preparation"]["log"]) == ("median", False)
    for width in (PHONE, 850):
        user.page.set_viewport_size({"width": width, "height": 800})
        assert user.page.locator("#job h2").bounding_box()["height"] < 60
        assert user.page.evaluate("document.documentElement.scrollWidth") <= width


def test_running_everything_drops_no_setting_of_the_panel_in_silence(study):
    store, found = Mock(start=lambda plan, data: plan), Preview("study.csv", data=study)
    settings = dict.fromkeys(run_step._PANEL, "3")
    job = run_step._launch(store, run_step._WORKFLOWS["all"], found, settings)
    assert job.options == dict.fromkeys(settings, 3) | {"preparation": {}}


@pytest.mark.parametrize("width", [1366, PHONE])
def test_the_app_from_r_works_behind_a_proxy_and_validates(
    with_r, visit, proxied, tmp_path, monkeypatch, width
):
    both = metabo_r.simulate_dataset(subjects=25, features=20, effect=2.5, ions=1, seed=1)
    known = np.arange(50) % 25 < 15
    table, metadata, new = (tmp_path / f"{name}.csv" for name in ("table", "metadata", "new"))
    both.x[known].to_csv(table, index_label="sample")
    both.y[known].rename("Group").to_csv(metadata, index_label="sample")
    later = both.x[~known].assign(Group=both.y)
    later.insert(10, "Lactate", [*np.linspace(1, 3, 19), "haemolysed"])
    later.to_csv(new, index_label="sample")
    script = """options(browser = function(url) cat("open", url, "\\n", file = stderr()))
        metabor::run_app(folder = ".", jobs = 1)"""
    on_server = os.environ | {"RSTUDIO_PROGRAM_MODE": "server"}
    with subprocess.Popen(
        ["Rscript", "-e", script], cwd=tmp_path, env=on_server, stderr=subprocess.PIPE, text=True
    ) as r:
        try:
            opened = next(line.split()[1] for line in r.stderr if line.startswith("open "))
            user = visit(proxied(opened), width)
            user.upload([metadata, table])
            user.find_panel()
            user.job("finished")
            expect(user.report.locator("header")).to_contain_text("table.csv")
            panel = unpacked(user, tmp_path / "export")
            user.go("New samples")
            user.page.set_input_files("#new_source", new)
            user.answer("#scored", exclude="Lactate")
            user.enter(target="Group")
            checked = metabo_r.validate_panel(panel, metabo_r.read_dataset(new, exclude="Lactate"))
            expect(user.page.locator("#scored")).to_contain_text(checked.findings()[0])
            expect(user.page.get_by_role("cell", name="auc", exact=True)).to_be_visible()
            expect(user.page.get_by_alt_text("ROC curve")).to_be_visible()
            assert user.page.evaluate("document.documentElement.scrollWidth") <= width
            with zipfile.ZipFile(user.download("Download the validation")) as archive:
                metrics = pd.read_csv(archive.open("tables/validation_metrics.csv"))
        finally:
            r.terminate()
    pd.testing.assert_frame_equal(metrics, checked.metrics)
    assert [name.split("_")[0] for name in user.downloaded] == ["table", "new"]
    monkeypatch.chdir(tmp_path / "export")
    plan = Settings.read(Path("settings.json"))
    for file in (table, None):
        assert plan.run(plan.data(file), jobs=1, progress=False).score == panel.score


def test_everything_at_once_keeps_names_as_text_and_notifies(visit, address, study, tmp_path):
    tag = "<img src=x onerror=alert(1)>"
    labels = study.y.map({"control": f"{tag} control", "case": "'\"=1+1"})
    table = study.x.add_prefix(f"{tag} + ").assign(**{f"{tag} class": labels})
    text = table.add_prefix(tag, axis=0).to_csv(index_label="sample")
    user = visit(address)
    user.page.evaluate("""() => {
        document.hasFocus = () => false;
        window.Notification = class { static permission = "granted";
                                      constructor(text) { window.notified = text; } };
    }""")
    user.upload({"name": f"../{tag}.csv", "mimeType": "text/csv", "buffer": text.encode()})
    user.enter(positive=f"{tag} control")
    expect(user.page.locator("#how_read")).to_contain_text(f"{tag} control (15, positive)")
    user.press("Next: analyse")
    user.page.get_by_text("Settings", exact=True).click()
    user.enter(splits=3, trials=1, trees=30, permutations=39, repeats=10, seed=1)
    user.page.get_by_role("checkbox", name="PLS-DA").check()
    user.press("Run everything")
    user.job("finished")
    expect(user.page).to_have_title(re.compile("Full analysis finished"))
    assert user.page.evaluate("() => window.notified") == "Full analysis finished"
    expect(user.page.locator("#job h2")).to_have_text(f"Full analysis: ../{tag}.csv")
    expect(user.report.locator("#benchmark, #forest, #panel, #minimal_panel")).to_have_count(4)
    user.go("Other panels")
    expect(user.page.locator("#ranked option").first).to_contain_text(f"1. {tag} + ")
    user.press("Evaluate this panel")
    expect(user.report.locator("#answer")).to_contain_text("Held fixed")
    assert user.page.locator("img[src=x]").count() == 0
