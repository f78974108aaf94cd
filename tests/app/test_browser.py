"""The app as people use it, in headless Chromium."""

import json
import re
import signal
import time
import zipfile

import pandas as pd
import pytest
from playwright.sync_api import expect

import metabo_r
from metabo_r.app.uploads import MOST_BYTES, Uploads
from metabo_r.report.settings import Settings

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
    user.page.set_input_files("#new_source", file)
    scored = pd.read_csv(user.download("Download predictions"))
    pd.testing.assert_frame_equal(scored, metabo_r.predict(third, file))
    user.enter(target="Muscle loss")
    user.field("target").press("Enter")
    checked = metabo_r.validate_panel(third, file, target="Muscle loss")
    for line in (checked.findings()[0], checked.notes[0]):
        expect(user.page.locator("#scored")).to_contain_text(line)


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
    user.page.get_by_label("Open an earlier job").fill(finished)
    user.press("Open")
    assert user.job("finished") == finished
    assert user.report.locator("#answer").inner_text() == answer

    process.send_signal(signal.SIGINT)
    assert process.wait(20) == 0
    assert (
        json.loads((tmp_path / "jobs" / again / "job.json").read_text())["state"] == "interrupted"
    )


def test_two_sessions_see_and_cancel_only_their_own_jobs(visit, address, study_file):
    first, second = visit(address), visit(address)
    first.upload(study_file)
    slow = first.start_long_job()
    second.press("Try the example")
    second.find_panel()
    quick = second.job("finished")
    assert first.job("running") == slow
    for user, own, other in ((first, slow, quick), (second, quick, slow)):
        expect(user.page.locator("#job_list a")).to_have_attribute("href", f"#{own}")
        assert other not in user.page.content()

    first.press("Cancel")
    expect(first.page.locator("#job")).to_contain_text("This job was cancelled.", timeout=15_000)

    first.page.once("dialog", lambda question: question.accept())
    first.press("Delete")
    expect(first.page.locator("#job_list")).to_have_text("None yet.")
    first.page.goto(f"{address}#{slow}")
    expect(first.page.locator(".shiny-notification")).to_contain_text("no job with this id")


def test_bad_input_gives_the_library_message_and_loses_nothing(visit, address, study, tmp_path):
    table = study.x.assign(Group=study.y, Sex=["f", "m"] * 15)
    good, broken, huge = (tmp_path / f"{name}.csv" for name in ("good", "broken", "huge"))
    table.to_csv(good, index_label="sample")
    broken.write_text(good.read_text().replace(str(study.x.iloc[3, 4]), "oops"))
    with huge.open("wb") as file:
        file.truncate(MOST_BYTES + 1)

    def message(function, *arguments, **options):
        with pytest.raises(metabo_r.InputError) as refused:
            function(*arguments, **options)
        return str(refused.value)

    user = visit(address)
    shown = user.page.locator(".problem:visible > p:first-child")
    user.page.set_input_files("#source", good)
    expect(shown).to_have_text(message(metabo_r.read_dataset, good))
    user.field("target").select_option("Group")
    user.field("positive").select_option("control")
    user.page.set_input_files("#source", broken)
    expect(shown).to_have_text(message(metabo_r.read_dataset, broken, target="Group"))
    user.upload(good)
    expect(user.page.locator("#how_read")).to_contain_text("control (15, positive)")
    user.page.set_input_files("#source", huge)
    expect(user.page.locator(".file-field .problem:visible")).to_contain_text("up to 500 MB")

    user.find_panel(repeats=0)
    expect(shown).to_have_text(message(metabo_r.select_panel, study, repeats=0))
    user.press("Back to the settings")
    expect(user.page.locator("#panel_splits")).to_be_visible()
    expect(user.field("splits")).to_have_value("3")
    expect(user.page.locator("#study")).to_have_text("Comparing 'case', 'control' in good.csv")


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
    user.field("positive").select_option(f"{tag} control")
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
