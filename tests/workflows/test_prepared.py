from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.preprocessing import scale

import metabo_r as mr
from metabo_r.data.run_simulation import simulate_run
from metabo_r.workflows.prepared import prepare_dataset


def test_the_matrix_keeps_the_order_of_the_data(tmp_path):
    data = simulate_run(features=30)
    x = data.x.assign(F4=1.0)
    found = prepare_dataset(replace(data, x=x, y=None, classes=()), correct=False)
    found.to_csv(tmp_path / "prepared.csv")
    written = pd.read_csv(tmp_path / "prepared.csv", index_col="sample")
    assert list(written) == list(x.columns.drop("F4"))
    assert list(written.index) == list(x.index)
    np.testing.assert_allclose(written, scale(np.log(x.drop(columns="F4"))))


def test_it_is_corrected_and_filtered_as_in_an_analysis():
    data = simulate_run(features=30)
    corrected = mr.correct_dataset(data)
    steady = (mr.assess_quality(corrected).features["d_ratio"] <= 0.35).to_numpy()
    found = prepare_dataset(data, preparation={"max_d_ratio": 0.35}, scaled=False)
    assert 5 < steady.sum() < 25
    np.testing.assert_allclose(found, corrected.x.loc[:, steady])


def test_a_model_keeps_its_neighbours(tmp_path):
    data = mr.simulate_dataset(subjects=15, features=30, effect=3, missing=0.1, seed=1)
    options = {"splits": 2, "seed": 1, "jobs": 1, "progress": False}
    result = mr.select_panel(data, preparation={"impute": "knn"}, repeats=5, **options)
    loaded = mr.load_result(mr.save_result(result, tmp_path / "result.zip"))
    new = mr.simulate_dataset(subjects=15, features=30, effect=3, missing=0.3, seed=1)
    pd.testing.assert_frame_equal(mr.predict(loaded, new), mr.predict(result, new))
    assert loaded.predictor.preparation.donors.values.shape[0] == 30
    assert "5 most alike training samples" in " ".join(result.steps)
