import numpy as np
import pandas as pd
import pytest

import metabo_r as mr
from metabo_r.report.figures import render
from metabo_r.report.parts import figures_of
from metabo_r.workflows.collection.description import description_map
from metabo_r.workflows.collection.result import summarised

FIGURES = ["verdicts", "scores", "sizes", "fat_data", "wins", "map"]
FIGURES += ["map_organism", "map_technique"]


@pytest.fixture(scope="module")
def paper(real_data):
    return mr.read_paper_table(real_data / "reference/published_835.csv")


def test_the_papers_table_gives_the_papers_figures(paper):
    assert paper.comparison() == "835 tasks from 326 studies"
    assert list(paper.verdicts["share"].round(3)) == [0.449, 0.212, 0.323, 0, 0.016]
    counts = paper.fat_data.pivot(index="shape", columns="verdict", values="tasks")
    assert counts.sum(axis=1).to_dict() == {"fat": 549, "not fat": 286}
    assert counts[["multivariate", "univariate"]].to_numpy().tolist() == [[195, 149], [180, 28]]
    assert paper.models["wins"].sum() == 835
    assert paper.models["mean_score"].isna().all()
    charts = figures_of(paper)
    assert list(charts) == [f"collection_{name}" for name in FIGURES]
    assert b"375 (45%)" in render(charts["collection_verdicts"], ".svg")


def test_another_table_is_refused(real_data):
    with pytest.raises(mr.InputError, match="no column 'study id'"):
        mr.read_paper_table(real_data / "tables/xcms/samples.csv")


def test_tied_models_share_a_win():
    tasks = pd.DataFrame({"task": ["t", "u"], "verdict": "none", "description": "a"})
    scores = pd.DataFrame({"task": list("ttuu"), "model": list("abab"), "score": [1, 1, 0.6, 0.8]})
    rest = dict.fromkeys(("failed", "skipped", "timings", "settings", "seed"))
    models = summarised(tasks.assign(n_features=1, n_samples=1), scores, None, **rest).models
    assert models.to_numpy().tolist() == [["b", 1.5, 0.75, 0.9, 1.25], ["a", 0.5, 0.25, 0.8, 1.75]]


def test_tasks_that_are_described_alike_lie_together():
    words = ["lung cancer human", "liver cancer human", "rice cultivar A", "wheat cultivar B"]
    x = description_map(pd.DataFrame({"task": words, "description": words}))["x"]
    assert x[0] * x[1] > 0 > x[1] * x[2]


def test_a_run_is_reported_saved_and_mapped_with_any_embedding(tmp_path):
    nasty = '=1+1</script><img src="x">\x07'
    studies = {
        name: mr.simulate_dataset(subjects=10, features=9, classes=["a", name], seed=1)
        for name in (nasty, "b")
    }
    options = {"models": "plsda", "trials": 2, "splits": 2, "permutations": 19, "jobs": 1}
    result = mr.benchmark_collection(studies, tmp_path, **options)
    page = mr.write_report(result, tmp_path / "report.html").read_text("utf-8")
    assert '<img src="x">' not in page
    for chart in mr.figures(result).values():
        assert chart.to_dict(validate=True)
    for figure in figures_of(result).values():
        assert render(figure, ".svg").startswith(b"<svg")
    loaded = mr.load_result(mr.save_result(result, tmp_path / "saved.zip"))
    pd.testing.assert_frame_equal(loaded.tasks, result.tasks)

    mapped = mr.map_tasks(loaded, embed=lambda texts: [[len(text)] for text in texts])
    lengths = result.tasks["description"].str.len()
    np.testing.assert_allclose(mapped.map["x"].abs(), (lengths - lengths.mean()).abs())
    with pytest.raises(mr.InputError, match="one row for each"):
        mr.map_tasks(result, embed=lambda texts: [[1.0]])
