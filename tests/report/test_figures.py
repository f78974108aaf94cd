import json
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA

import metabo_r
from metabo_r import InputError, figures, save_figure
from metabo_r.report.charts.style import short
from metabo_r.report.figures import render, specification

TWO_CLASSES = {
    *("benchmark_scores", "benchmark_features", "benchmark_cooccurrence", "benchmark_deletion"),
    *("forest_null", "forest_importance", "forest_p_values", "forest_margin_curve", "ions_groups"),
    *("panel_frequencies", "panel_features", "panel_roc", "panel_volcano", "panel_scatter"),
    *("panel_pca", "panel_heatmap", "minimal_panel_sizes", "minimal_panel_roc", "design_balance"),
}


def rows(chart, *fields):
    """The chart's rows that have all these fields."""
    tables = specification(chart)["datasets"].values()
    return pd.DataFrame([row for table in tables for row in table if row.keys() >= set(fields)])


def subtitle(chart):
    return " ".join(specification(chart)["title"]["subtitle"])


def svg_text(chart):
    return list(ElementTree.fromstring(render(chart, ".svg")).itertext())


def test_every_figure_is_valid_vega_lite_with_a_caption(signal, awkward):
    two, many = figures(signal), figures(awkward)
    assert set(two) == TWO_CLASSES
    assert set(many) - set(two) == {
        *("analysis_pairs", "task_1_scores", "task_2_scores", "task_3_scores"),
        *("margin_map_sammon", "margin_map_margins"),
        *("shared_signals_ranks", "shared_signals_correlations"),
    }
    for chart in (many | two).values():
        assert chart.to_dict(validate=True)["description"]


def test_the_scores_figure_draws_the_nested_scores_and_the_range_of_noise(signal):
    result = signal.benchmark
    chart = figures(result)["benchmark_scores"]
    lines = rows(chart, "key", "score")["score"]
    assert list(lines) == pytest.approx([result.multivariate_score, result.univariate_score, 0.5])
    band = rows(chart, "key", "low").iloc[0]
    assert (band["low"], band["high"]) == pytest.approx(result.noise_range)
    assert list(rows(chart, "rank")["feature"]) == list(result.features["feature"])


def test_the_histograms_hold_every_shuffle(signal):
    bins = rows(figures(signal.forest)["forest_null"], "forests")
    assert bins["forests"].sum() == 2 * len(signal.forest.null)


def test_the_pca_is_scikit_learns(signal):
    values = signal.panel.values.pivot(index="sample", columns="feature", values="value")
    expected = PCA(2).fit_transform((values - values.mean()) / values.std())
    drawn = rows(figures(signal.panel)["panel_pca"], "v0").set_index("sample").loc[values.index]
    np.testing.assert_allclose(drawn[["v0", "v1"]].abs(), np.abs(expected), atol=1e-3)


def test_the_map_has_one_scale_and_links_only_close_classes(awkward):
    pairs = awkward.margin_map.pairs.assign(margin=[0.05, 0.25, 0.31])
    chart = figures(replace(awkward.margin_map, pairs=pairs))["margin_map_sammon"]
    assert list(rows(chart, "x2", "key")["key"]) == ["Under 0.1", "0.2 to 0.3"]
    spec = specification(chart)
    x, y = (np.ptp(spec["layer"][0]["encoding"][axis]["scale"]["domain"]) for axis in "xy")
    assert x / spec["width"] == pytest.approx(y / spec["height"])


def test_figures_of_features_chosen_on_the_same_samples_say_so(signal, small):
    charts = figures(signal)
    for name in ("panel_scatter", "panel_pca", "panel_heatmap", "panel_volcano"):
        assert "same samples" in subtitle(charts[name])
    assert "held out" in subtitle(charts["panel_roc"])
    options = small | {"protocol": "published", "workflows": ["benchmark", "forest", "panel"]}
    published = metabo_r.analyze(signal.data, **options)
    charts = figures(published)
    for name in ("panel_roc", "forest_margin_curve"):
        assert "optimistic" in subtitle(charts[name])
    assert "Best model, chosen on test scores" in svg_text(charts["benchmark_scores"])
    assert "optimistic" in str(published)


def test_no_evidence_has_figures_but_none_of_a_panel(noise):
    charts = figures(noise)
    assert {"benchmark_scores", "forest_null", "panel_roc", "minimal_panel_sizes"} <= set(charts)
    assert not {"panel_pca", "panel_scatter", "panel_heatmap", "panel_frequencies"} & set(charts)
    assert "no evidence" in subtitle(charts["forest_importance"])


def test_single_results_have_figures(signal, noise):
    quiet = {"seed": 1, "jobs": 1, "progress": False}
    one = metabo_r.select_panel(
        signal.data, panel=signal.panel.panel[0], prespecified=True, **quiet
    )
    results = {
        "screen_features": metabo_r.screen_features(signal.data, **quiet),
        "validation_roc": metabo_r.validate_panel(signal.panel, signal.data),
        "shared_signals_ranks": metabo_r.shared_signals(noise.data, trees=20, **quiet),
        "margin_map_sammon": metabo_r.margin_map(noise.data, trees=20, permutations=0, **quiet),
        "ions_groups": metabo_r.group_ions(noise.data, top=2, min_correlation=1, **quiet),
        "minimal_panel_sizes": signal.minimal_panel,
        "panel_scatter": one,
    }
    for name, result in results.items():
        chart = figures(result)[name]
        assert chart.title["text"] in svg_text(chart)


def test_names_stay_text_in_svg(awkward):
    drawn = {name: svg_text(chart) for name, chart in figures(awkward).items()}
    assert {"=1+1", "constructor", "__proto__"} <= set(drawn["forest_importance"])
    assert "β-alanine + <b>water</b>" in drawn["forest_importance"]
    for name in ("design_balance", "margin_map_sammon", "panel_pca", "panel_roc"):
        assert set(awkward.classes) <= set(drawn[name])


def test_panels_are_split_into_members_whose_names_hold_a_plus(signal):
    panels = pd.DataFrame({"panel": ["a + b + c"], "size": 2, "count": 20, "frequency": 1.0})
    result = replace(signal.panel, panels=panels, candidates=("a", "a + b", "c"))
    assert list(rows(figures(result)["panel_frequencies"], "feature")["feature"]) == ["a + b", "c"]


def test_long_names_are_shortened_and_stay_distinct():
    names = [f"{'x' * 50}{middle}{'y' * 50}" for middle in "ABA"]
    first, second, again = short(names)
    assert first == again != second
    assert len(second) <= 40


def test_forty_thousand_features_are_thinned_but_the_leaders_stay(signal):
    rng = np.random.default_rng(0)

    def widened(part):
        extra = part.features.tail(30).sample(40_000, replace=True, random_state=0)
        extra["feature"] = [f"noise {k}" for k in range(len(extra))]
        extra["p_value"] = rng.uniform(size=len(extra))
        return replace(part, features=pd.concat([part.features, extra], ignore_index=True))

    for part, name in (
        (signal.benchmark, "benchmark_scores"),
        (signal.forest, "forest_p_values"),
        (signal.panel, "panel_volcano"),
    ):
        chart = figures(widened(part))[name]
        assert len(json.dumps(specification(chart))) < 300_000
        leaders = getattr(part, "panel", part.features["feature"].head(20))
        assert set(leaders) <= set(rows(chart, "feature")["feature"])


@pytest.mark.parametrize(
    ("file", "start"), [("a.svg", b"<svg"), ("a.PDF", b"%PDF"), ("a.png", b"\x89PNG")]
)
def test_save_figure_writes_each_format(signal, tmp_path, file, start):
    saved = save_figure(signal.design, tmp_path / file)
    assert saved.read_bytes().startswith(start)
    assert [path.name for path in tmp_path.iterdir()] == [file]


def test_save_figure_names_what_is_wrong(noise, tmp_path):
    with pytest.raises(InputError, match=r"name must be one of 'panel_roc'.*got 'panel_pca'"):
        save_figure(noise.panel, tmp_path / "a.svg", name="panel_pca")
    with pytest.raises(InputError, match=r"must end in one of '\.svg'"):
        save_figure(noise, tmp_path / "a.jpg")
    with pytest.raises(InputError, match="There is no folder"):
        save_figure(noise, tmp_path / "absent" / "a.svg")
    with pytest.raises(InputError, match="got Dataset"):
        figures(noise.data)
