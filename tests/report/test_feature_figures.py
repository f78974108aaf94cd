import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import metabo_r as mr
from metabo_r.report.parts import figures_of
from metabo_r.workflows.compare.workflow import compare_features
from metabo_r.workflows.pls.workflow import fit_pls

QUICK = {"permutations": 19, "repeats": 1, "seed": 1, "jobs": 1, "progress": False}


def marks(figure, kind):
    return pd.concat(own.data for own in figure.layers if own.mark == kind)


@pytest.fixture(scope="module")
def visits():
    rng, place = np.random.default_rng(0), np.arange(30)
    logs = rng.normal(10, 1, (10, 20))[place // 3] + rng.normal(0, 0.4, (30, 20))
    logs[:, :2] += (place % 3)[:, None]
    x, day = pd.DataFrame(2**logs).add_prefix("m"), pd.DataFrame({"day": place % 3 * 7.0})
    return mr.as_dataset(x, np.array(list("abc"))[place % 3], subject=place // 3, samples=day)


def test_a_comparison_names_what_is_significant_and_joins_subjects(visits):
    drawn = figures_of(compare_features(visits))
    assert set(marks(drawn["comparison_volcano"], "name")["label"]) == {"m0", "m1"}
    assert set(marks(drawn["comparison_estimates"], "point")["contrast"]) == {"c - a"}
    assert marks(drawn["comparison_values"], "line")["group"].nunique() == 10
    shown = marks(drawn["comparison_values"], "point")["value"]
    assert np.isin(shown, visits.x).all()


def test_a_trend_is_drawn_over_its_column(visits):
    figure = figures_of(compare_features(visits, formula="~ ns(day, 2)"))["comparison_values"]
    assert {"0", "14"} <= set(marks(figure, "text")["label"])


def test_the_first_figure_of_noise_shows_no_separation():
    noise = mr.as_dataset(np.random.default_rng(1).normal(size=(30, 2000)), ["a", "b"] * 15)
    first, *_, s_plot = figures_of(fit_pls(noise, **QUICK)).values()
    points = marks(first, "point")
    assert roc_auc_score(points["key"] == "b", points["x"]) < 0.8
    assert "no evidence" in s_plot.subtitle


def test_results_survive_saving_and_make_a_report(visits, tmp_path):
    for result in (compare_features(visits), fit_pls(visits, **QUICK)):
        loaded = mr.load_result(mr.save_result(result, tmp_path / "result.zip"))
        pd.testing.assert_frame_equal(loaded.features, result.features)
        page = mr.write_report(loaded, tmp_path / "report.html").read_text(encoding="utf-8")
        assert all(figure.title in page for figure in figures_of(result).values())
