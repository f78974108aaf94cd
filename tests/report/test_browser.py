"""The report in a real browser, opened from disk."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import metabo_r


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a result's report. The test fails if the page logs or fetches anything."""
    page, events = browser.new_page(), []
    address = (tmp_path / "report.html").as_uri()
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", lambda error: events.append(str(error)))
    page.on("request", lambda request: events.append(request.url))

    def open_report(result):
        metabo_r.write_report(result, tmp_path / "report.html")
        page.goto(address)
        page.wait_for_selector("body[data-drawn]", timeout=120_000)
        drawn = page.eval_on_selector_all("figure:has(svg.marks)", "all => all.map(f => f.id)")
        assert sorted(drawn) == sorted(metabo_r.figures(result))
        return page

    yield open_report
    page.close()
    assert events == [address]


def unfold(page):
    page.eval_on_selector_all(".more", "all => all.forEach(fold => fold.open = true)")


def tooltip_of_first_bar(page):
    unfold(page)
    page.locator("#forest_importance .mark-rect path").first.hover()
    return page.wait_for_selector("#vg-tooltip-element.visible").text_content()


def check_tooltips_and_sorting(page, result):
    assert result.forest.features["feature"][0] in tooltip_of_first_bar(page)
    holder = page.locator("#forest details:has(> .scroll)").first
    holder.evaluate("details => details.open = true")
    for header, column, kind in (("rank", 6, int), ("importance", 2, float)):
        cells = holder.locator(f"tbody td:nth-child({column})")
        for descending in (False, True):
            holder.get_by_role("button", name=header).click()
            values = list(map(kind, filter(None, cells.all_text_contents())))
            assert len(set(values)) > 10
            assert values == sorted(values, reverse=descending)


def test_noise_leads_with_no_evidence_and_names_no_feature(opened, noise):
    page = opened(noise)
    answer = page.inner_text("#answer")
    assert "no evidence" in answer
    assert not any(name in answer for name in noise.data.x.columns)
    check_tooltips_and_sorting(page, noise)


def test_the_first_screen_is_short_and_gives_each_metabolites_name_and_direction(opened, signal):
    truth = signal.data.features
    named = replace(signal.data, features=truth.assign(name="compound " + truth["mz"].astype(str)))
    page = opened(replace(signal, data=named))
    assert len(page.inner_text("#answer").split()) < 230
    rows = [row.locator("td").all_inner_texts() for row in page.locator("#answer tbody tr").all()]
    assert len(rows) == 5
    for metabolite, direction, fold_change, _ in rows:
        planted = truth.loc[metabolite.partition("(")[2][:-1]]
        assert metabolite.startswith(f"compound {planted['mz']}")
        assert direction == ("higher in case" if planted["effect"] > 0 else "lower in case")
        assert (float(fold_change) > 1) == (planted["effect"] > 0)
    assert page.locator("#answer .member").count() == len(signal.recommended.panel)
    assert page.locator("#recommended figure:visible").count() == 1
    assert page.locator("#panel figure:visible, #minimal_panel figure:visible").count() == 0


def test_names_stay_text(opened, awkward):
    page = opened(awkward)
    assert page.title() == "Biomarker report: 3 classes (<i>ctrl</i>, @cmd.[x], toString)"
    cells = page.locator("#forest tbody td:first-child").all_text_contents()
    assert set(awkward.data.x.columns) <= set(cells)
    unfold(page)
    page.locator("#panel_pca .role-mark path").last.hover()
    assert "<img src=x>" in page.wait_for_selector("#vg-tooltip-element.visible").text_content()
    assert page.locator("i, b, img").count() == 0


def test_figures_fit_a_phone_at_full_size_and_answer_a_tap(browser, signal, tmp_path):
    with browser.new_context(viewport={"width": 390, "height": 800}, has_touch=True) as phone:
        page = phone.new_page()
        page.goto(metabo_r.write_report(signal, tmp_path / "report.html").as_uri())
        page.wait_for_selector("body[data-drawn]", timeout=120_000)
        unfold(page)
        edges = page.eval_on_selector_all(
            "svg.marks",
            """all => all.map(svg => [svg.closest("figure").id, svg.getBoundingClientRect().right,
                svg.getBoundingClientRect().width / svg.viewBox.baseVal.width])""",
        )
        assert len(edges) == len(metabo_r.figures(signal))
        assert [edge for edge in edges if edge[1] > 390 or edge[2] < 0.99] == []
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        point = page.locator("#benchmark_features .mark-symbol.role-mark path").first
        point.scroll_into_view_if_needed()
        box = point.evaluate("path => path.getBoundingClientRect().toJSON()")
        page.touchscreen.tap(box["x"] + box["width"] / 2 + 9, box["y"] + box["height"] / 2)
        tip = page.wait_for_selector("#vg-tooltip-element.visible").text_content()
        assert signal.benchmark.features["feature"][0] in tip


@pytest.mark.parametrize("width", [1200, 390])
def test_no_name_on_a_crowded_map_covers_another(browser, awkward, tmp_path, width):
    names = [f"WILD TYPE mutant line {number}" for number in range(16)]
    places = np.random.default_rng(1).normal(size=(16, 2)) / 200 + np.repeat([[0, 0], [1, 0]], 8, 0)
    coordinates = pd.DataFrame({"class": names, "x": places[:, 0], "y": places[:, 1]})
    crowded = replace(awkward.margin_map, coordinates=coordinates, classes=tuple(names))
    crowded = replace(crowded, pairs=crowded.pairs.assign(a=names[:3], b=names[3:6]))
    with browser.new_context(viewport={"width": width, "height": 800}) as context:
        page = context.new_page()
        page.goto(metabo_r.write_report(crowded, tmp_path / "report.html").as_uri())
        page.wait_for_selector("body[data-drawn]", timeout=120_000)
        labels = page.locator("#margin_map_sammon .mark-text.role-mark").last.locator("text")
        boxes = labels.evaluate_all("all => all.map(text => text.getBoundingClientRect().toJSON())")
    assert len(boxes) == 16
    for a, b in combinations(boxes, 2):
        across = min(a["right"], b["right"]) - max(a["left"], b["left"])
        assert across <= 0 or min(a["bottom"], b["bottom"]) <= max(a["top"], b["top"])


def test_mtbls2289(opened, real_data, small):
    data = metabo_r.read_dataset(
        real_data / "isatab" / "MTBLS2289", target="Genotype", classes=["Col-0 WT", "35S:BRL3-GFP"]
    )
    result = metabo_r.analyze(data, **small)
    page = opened(result)
    answer = page.inner_text("#answer")
    assert all(words in answer for words in ("Yes.", "Several.", "Proline", "4-hydroxyproline"))
    check_tooltips_and_sorting(page, result)


def test_abr1(opened, real_data, small):
    data = metabo_r.read_dataset(real_data / "tables" / "abr1_neg.csv", target="day")
    result = metabo_r.analyze(data, **small | {"models": "plsda", "trials": 1, "repeats": 5})
    page = opened(result)
    assert "Not told apart: 'H against 1'" in page.inner_text("#answer")
    assert page.locator("#margin_map_sammon svg.marks").is_visible()
    check_tooltips_and_sorting(page, result)
