"""The report in a real browser, opened from disk."""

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


def tooltip_of_first_bar(page):
    page.locator("#forest_importance .mark-rect path").first.hover()
    return page.wait_for_selector("#vg-tooltip-element.visible").text_content()


def check_tooltips_and_sorting(page, result):
    assert result.forest.features["feature"][0] in tooltip_of_first_bar(page)
    holder = page.locator("#forest > details").first
    holder.evaluate("details => details.open = true")
    for header, column, kind in (("rank", 6, int), ("importance", 2, float)):
        cells = holder.locator(f"tbody td:nth-child({column})")
        for descending in (False, True):
            holder.get_by_role("button", name=header).click()
            values = list(map(kind, cells.all_text_contents()))
            assert len(set(values)) > 10
            assert values == sorted(values, reverse=descending)


def test_noise_leads_with_no_evidence_and_names_no_feature(opened, noise):
    page = opened(noise)
    answer = page.inner_text("#answer")
    assert "no evidence" in answer
    assert not any(name in answer for name in noise.data.x.columns)
    check_tooltips_and_sorting(page, noise)


def test_names_stay_text(opened, awkward):
    page = opened(awkward)
    assert page.title() == "Biomarker report: 3 classes (<i>ctrl</i>, @cmd.[x], toString)"
    cells = page.locator("#forest tbody td:first-child").all_text_contents()
    assert set(awkward.data.x.columns) <= set(cells)
    page.locator("#panel_pca .role-mark path").last.hover()
    assert "<img src=x>" in page.wait_for_selector("#vg-tooltip-element.visible").text_content()
    assert page.locator("i, b, img").count() == 0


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
