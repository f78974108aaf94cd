from dataclasses import replace

import numpy as np
import pytest

import metabo_r as mr
from metabo_r.data.run_simulation import simulate_run
from metabo_r.report.parts import figures_of


def test_every_figure_is_drawn_from_the_tables(tmp_path):
    quality = mr.assess_quality(mr.correct_dataset(simulate_run(features=30)))
    drawn = figures_of(quality)
    names = ("pca", "pca_batch", "pca_order", "rsd", "signal_before", "signal", "outliers")
    assert list(drawn) == [f"quality_{name}" for name in names]
    assert [len(layer.data) for layer in drawn["quality_pca"].layers] == [120, 22]
    curves = drawn["quality_rsd"].layers[1:]
    for curve, column in zip(curves, ("rsd_before", "rsd"), strict=True):
        median = curve.data["x"][curve.data["y"] >= 0.5].iloc[0]
        assert median == pytest.approx(quality.features[column].median(), abs=0.02)
    assert "held-out QC injections" in mr.write_report(quality, tmp_path / "q.html").read_text()


def test_a_bare_table_shows_what_it_can():
    data = mr.simulate_dataset(subjects=10, features=30, seed=1)
    bare = replace(data, y=None, classes=(), order=None)
    charts = mr.figures(mr.assess_quality(bare))
    assert list(charts) == ["quality_pca", "quality_signal", "quality_outliers"]
    assert all(chart.to_dict() for chart in charts.values())
    assert not figures_of(mr.assess_quality(bare.take(np.arange(20) < 2, np.arange(30) < 1))).get(
        "quality_pca"
    )
