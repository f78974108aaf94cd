import json
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA

import metabo_r
from metabo_r import InputError, figures, save_figure
from metabo_r.report.drawing.labels import label_width, place_labels, short
from metabo_r.report.drawing.layout import laid_out
from metabo_r.report.drawing.vega import specification
from metabo_r.report.figures import render
from metabo_r.report.parts import figures_of

TWO_CLASSES = {
    *("benchmark_scores", "benchmark_features", "benchmark_cooccurrence", "benchmark_deletion"),
    *("forest_null", "forest_importance", "forest_p_values", "forest_margin_curve", "ions_groups"),
    *("panel_frequencies", "panel_features", "panel_roc", "panel_volcano", "panel_scatter"),
    *("panel_pca", "panel_heatmap", "minimal_panel_sizes", "minimal_panel_roc", "design_balance"),
    *(
        "forest_null_accuracy",
        "panel_calibration",
        "panel_values",
        "benchmark_roc",
        "design_missingness",
    ),
}


def rows(figure, *fields):
    """The rows of the layers that have all these fields."""
    tables = (pd.DataFrame(layer["data"]) for layer in laid_out(figure)["layers"])
    return pd.concat(table for table in tables if set(table) >= set(fields))


def svg_text(figure):
    return list(ElementTree.fromstring(render(figure, ".svg")).itertext())


def test_every_figure_is_valid_vega_lite_with_a_caption(signal, awkward):
    two, many = figures(signal), figures(awkward)
    assert set(two) >= TWO_CLASSES
    assert set(many) - set(two) == {
        *("analysis_pairs", "task_1_scores", "task_2_scores", "task_3_scores"),
        *("margin_map_sammon", "margin_map_margins"),
        *("shared_signals_ranks", "shared_signals_correlations"),
    }
    for chart in (many | two).values():
        assert chart.to_dict(validate=True)["description"]


def test_the_smallest_panel_shows_its_samples_unless_the_other_panel_does(signal):
    assert "minimal_panel_heatmap" not in figures_of(signal)
    assert "minimal_panel_heatmap" in figures_of(replace(signal, panel=None))


def test_the_scores_figure_draws_the_nested_scores_and_the_range_of_noise(signal):
    result = signal.benchmark
    figure = figures_of(result)["benchmark_scores"]
    lines = rows(figure, "key", "score")["y"]
    assert list(lines) == pytest.approx([result.multivariate_score, result.univariate_score, 0.5])
    band = rows(figure, "key", "y2").iloc[0]
    assert (band["y"], band["y2"]) == pytest.approx(result.noise_range)
    assert list(rows(figure, "rank")["feature"]) == list(result.features["feature"])
    assert {"PLS-DA", "random forest", "SCM"} <= set(svg_text(figure))


def test_the_histograms_hold_every_shuffle(signal):
    for name in ("forest_null", "forest_null_accuracy"):
        bins = rows(figures_of(signal.forest)[name], "shuffles")
        assert bins["y2"].sum() == len(signal.forest.null)


def test_the_pca_is_scikit_learns(signal):
    values = signal.panel.values.pivot(index="sample", columns="feature", values="value")
    expected = PCA(2).fit_transform((values - values.mean()) / values.std())
    drawn = rows(figures_of(signal.panel)["panel_pca"]).set_index("sample").loc[values.index]
    np.testing.assert_allclose(drawn[["x", "y"]].abs(), np.abs(expected), atol=1e-3)


@pytest.mark.parametrize("phone", [False, True])
def test_the_map_has_one_scale_and_links_only_close_classes(awkward, phone):
    pairs = awkward.margin_map.pairs.assign(margin=[0.05, 0.25, 0.31])
    figure = figures_of(replace(awkward.margin_map, pairs=pairs))["margin_map_sammon"]
    assert list(rows(figure, "x2", "key")["key"]) == ["Under 0.1", "0.2 to 0.3"]
    spec = specification(figure, phone)
    x, y = (np.ptp(spec["layer"][0]["encoding"][axis]["scale"]["domain"]) for axis in "xy")
    assert x / spec["width"] == pytest.approx(y / spec["height"])


def test_the_margin_curve_has_no_point_without_a_signal(signal):
    curve = signal.forest.curve.head(4).assign(features=[0, 0.4, 1, 6], margin=[0, 0.1, 0.3, 0.4])
    figure = figures_of(replace(signal.forest, curve=curve))["forest_margin_curve"]
    assert list(rows(figure, "margin")["y"]) == [0.3, 0.4]


def test_the_forests_figure_plots_what_decides(signal):
    drawn = rows(figures_of(signal.forest)["forest_p_values"], "rank")
    assert list(drawn["y"] <= 0.05) == list(drawn["key"] == "Significant")
    assert list(drawn["y"]) == pytest.approx(list(signal.forest.features["q_value"].dropna()))


def test_a_numeric_outcome_is_drawn_in_its_own_terms(numeric):
    drawn = figures_of(numeric)
    points = rows(drawn["forest_predictions"], "sample").set_index("sample")
    assert list(points["y"]) == pytest.approx(list(numeric.data.y[points.index]))
    for name, figure in drawn.items():
        words = " ".join([*svg_text(figure), figure.caption]).lower()
        assert not any(word in words for word in ("accuracy", "margin", "vote")), name


def test_the_line_of_chance_stays_on_the_axis_with_many_classes(awkward):
    part = awkward.recommended
    curve = part.curve.assign(score=0.9, low=0.8)
    figure = figures_of(replace(part, curve=curve, score=0.9))["recommended_sizes"]
    assert figure.y.limits[0] < part.chance < 0.4


def test_equal_scores_of_a_pair_do_not_hide_each_other(awkward):
    pairs = awkward.pairs.assign(univariate_score=1.0, multivariate_score=1.0)
    dots = rows(figures_of(replace(awkward, pairs=pairs))["analysis_pairs"], "task")
    assert not dots.duplicated(["x", "y"]).any()


def test_features_with_no_values_are_neither_drawn_nor_counted(signal):
    for part in (signal.benchmark, signal.forest, signal.panel):
        numbers = part.features.select_dtypes("float").columns
        dropped = part.features.tail(5).assign(feature=list("vwxyz"), **dict.fromkeys(numbers))
        features = pd.concat([part.features, dropped.astype(dict.fromkeys(numbers, float))])
        with_dropped = figures_of(replace(part, features=features))
        for name, figure in figures_of(part).items():
            assert laid_out(with_dropped[name]) == laid_out(figure), name


def test_figures_of_features_chosen_on_the_same_samples_say_so(signal, small):
    drawn = figures_of(signal)
    for name in ("panel_scatter", "panel_pca", "panel_heatmap", "panel_volcano", "panel_values"):
        assert "same samples" in drawn[name].subtitle
    assert "held out" in drawn["panel_roc"].subtitle
    options = small | {"protocol": "published", "workflows": ["benchmark", "forest", "panel"]}
    published = metabo_r.analyze(signal.data, **options)
    drawn = figures_of(published)
    for name in ("panel_roc", "forest_margin_curve"):
        assert "optimistic" in drawn[name].subtitle
    assert "Best model, chosen on test scores" in svg_text(drawn["benchmark_scores"])
    assert "optimistic" in str(published)


def test_no_evidence_has_figures_but_none_of_a_panel(noise):
    drawn = figures_of(noise)
    assert {"benchmark_scores", "forest_null", "panel_roc", "minimal_panel_sizes"} <= set(drawn)
    assert not {"panel_pca", "panel_scatter", "panel_heatmap", "panel_frequencies"} & set(drawn)
    assert "no evidence" in drawn["forest_importance"].subtitle


def test_single_results_have_figures(signal, noise, validation):
    quiet = {"seed": 1, "jobs": 1, "progress": False}
    one = metabo_r.select_panel(
        signal.data, panel=signal.panel.panel[0], prespecified=True, **quiet
    )
    results = {
        "screen_features": metabo_r.screen_features(signal.data, **quiet),
        "validation_roc": validation,
        "shared_signals_ranks": metabo_r.shared_signals(noise.data, trees=20, **quiet),
        "margin_map_sammon": metabo_r.margin_map(noise.data, trees=20, permutations=0, **quiet),
        "ions_groups": metabo_r.group_ions(noise.data, top=2, min_correlation=1, **quiet),
        "minimal_panel_sizes": signal.minimal_panel,
        "panel_values": one,
    }
    for name, result in results.items():
        figure = figures_of(result)[name]
        assert figure.title in svg_text(figure)


def test_names_stay_text_in_svg_and_an_emoji_is_spelled_out(awkward):
    drawn = {name: svg_text(figure) for name, figure in figures_of(awkward).items()}
    assert {"=1+1", "constructor", "__proto__"} <= set(drawn["forest_importance"])
    assert "β-alanine + <b>water</b>" in drawn["forest_importance"]
    assert any(text.startswith("[test tube] PC(16:0") for text in drawn["forest_importance"])
    assert render(figures_of(awkward.forest)["forest_importance"], ".pdf").startswith(b"%PDF")
    for name in ("design_balance", "margin_map_sammon", "panel_pca", "panel_roc"):
        assert set(awkward.classes) <= set(drawn[name])


def test_panels_are_split_into_members_whose_names_hold_a_plus(signal):
    panels = pd.DataFrame({"panel": ["a + b + c"], "size": 2, "count": 20, "frequency": 1.0})
    result = replace(signal.panel, panels=panels, candidates=("a", "a + b", "c"))
    figure = figures_of(result)["panel_frequencies"]
    assert list(rows(figure, "feature")["feature"]) == ["a + b", "c"]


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
        chart = figures_of(widened(part))[name]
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


def test_a_name_moves_off_a_cloud_of_points():
    cloud = np.random.default_rng(0).uniform([150, 100], [330, 160], (400, 2))
    point, size = np.array([[240.0, 130.0]]), np.array([480, 320])
    [centre], [end] = place_labels(point, ["alanine"], size, cloud)
    assert not (np.abs(cloud - centre) < [label_width("alanine") / 2, 6]).all(axis=1).any()
    assert 20 < np.hypot(*(end - point[0])) < 60
