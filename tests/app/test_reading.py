"""The Data page in a browser: a new table starts clean, and what is unclear is asked."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import metabo_r
from metabo_r.app.uploads import MOST_BYTES


@pytest.mark.parametrize("width", [1366, 390])
def test_a_new_table_starts_clean(visit, address, study, study_file, tmp_path, width):
    table, metadata = tmp_path / "first.csv", tmp_path / "metadata.csv"
    study.x.to_csv(table, index_label="sample", sep=";", decimal=",")
    pd.Series(["x", "y"] * 15, study.x.index, name="Group").to_csv(metadata, index_label="sample")
    user = visit(address, width)
    shown, chips = user.page.locator("#how_read"), user.page.locator("#how_read .chips li")
    user.page.set_input_files("#samples", metadata)
    expect(user.page.locator(".file-name", has_text="metadata.csv")).to_be_visible()
    user.upload(table)
    user.page.get_by_text("More about the study").first.click()
    for count, choice in enumerate(({"decimal": ","}, {"exclude": study.x.index[0]}), 2):
        user.enter(**choice)
        expect(chips).to_have_count(count)
    expect(shown).to_contain_text("x (14), y (15, positive)")
    assert user.page.evaluate("document.documentElement.scrollWidth") <= width

    if width == 390:
        user.page.get_by_role("button", name="Remove").first.click()
        expect(user.page.locator("#example")).to_be_visible()
    user.page.set_input_files("#source", study_file)
    expect(shown).to_contain_text("control (15), case (15, positive)")
    expect(shown).to_contain_text(f"{study.x.iloc[1, 1]:.6g}")
    expect(chips).to_have_count(0)
    expect(user.field("decimal")).to_have_value("")
    expect(user.page.locator(".file-name", has_text="metadata.csv")).to_have_count(0)


@pytest.mark.parametrize("width", [1366, 390])
def test_what_is_unclear_is_asked_with_a_control_and_not_in_red(visit, address, tmp_path, width):
    data = metabo_r.simulate_dataset(subjects=15, features=600, ions=1, seed=1)
    table = data.x.assign(
        Site=np.tile(["north", "south"], 15),
        Diet=["fasted"] * 14 + ["fed"] * 14 + ["unknown diet"] * 2,
        Died=(data.y == "case").astype(int),
        **{"Injection order": np.random.default_rng(1).permutation(30) + 1},
    )
    table.insert(300, "Lactate", [*np.linspace(1, 3, 29), "haemolysed"])
    table.to_csv(tmp_path / "study.csv", index_label="sample")
    user = visit(address, width)
    shown = user.page.locator("#how_read")
    user.page.set_input_files("#source", tmp_path / "study.csv")
    user.answer("#how_read", exclude="Lactate")
    expect(user.page.locator(".problem:visible")).to_have_count(0)
    assert user.page.evaluate("document.documentElement.scrollWidth") <= width
    user.answer("#how_read", target="Diet")
    user.go("Analyse")
    expect(user.page.locator("#study")).to_contain_text("Class 'unknown diet' is too small")
    user.go("Data")
    user.answer("#how_read", classes="fasted")
    user.page.get_by_role("button", name="Undo Column with the classes").click()
    expect(user.page.locator(".question [data-option=target]")).to_be_visible()
    user.field("target").first.focus()
    assert "Died" in user.field("target").first.evaluate(
        "box => [...box.list.options].map(o => o.value)"
    )
    user.enter(target="Died")
    expect(shown).to_contain_text("0 (15), 1 (15, positive)")
    user.page.get_by_text("More about the study").first.click()
    expect(user.field("order")).to_have_attribute("placeholder", "Found: Injection order")

    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(MOST_BYTES + 1)
    user.page.set_input_files("#source", tmp_path / "huge.csv")
    expect(user.page.locator(".file-field .problem:visible")).to_contain_text("up to 500 MB")
    expect(shown).to_contain_text("0 (15), 1 (15, positive)")
