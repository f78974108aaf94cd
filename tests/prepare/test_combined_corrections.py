"""Corrected data sets stay corrected when they are joined or stacked."""

import numpy as np
import pytest

import metabo_r as mr
from metabo_r.data.run_simulation import simulate_run

RUN = {"seed": 1, "progress": False}


@pytest.fixture(scope="module")
def runs():
    first, second = simulate_run(signals=5, effect=0.6, seed=1), simulate_run(seed=2)
    return {"a": first, "b": mr.as_dataset(second, first.y)}


@pytest.fixture(scope="module")
def corrected(runs):
    return {name: mr.correct_dataset(data, method="qc") for name, data in runs.items()}


@pytest.mark.parametrize("combine", [mr.join_datasets, mr.stack_datasets])
def test_the_record_follows_the_new_names(runs, corrected, combine, tmp_path):
    raw, data = combine(runs), combine(corrected)
    record = data.correction
    assert record.measured.equals(raw.x)
    assert list(record.features["feature"]) == list(data.x.columns)
    assert record.fitted_controls.index.equals(data.controls.index)
    assert set(record.injections["injection"]) == {*data.x.index, *data.controls.index}
    with pytest.raises(mr.InputError, match="corrected already"):
        mr.correct_dataset(data)

    found = mr.analyze(data, workflows="recommended", permutations=19, **RUN)
    assert all(own.correction.description in " ".join(found.steps) for own in corrected.values())
    assert found.quality.corrected
    mr.save_result(found, tmp_path / "found.zip")
    assert mr.load_result(tmp_path / "found.zip").data.correction.measured.equals(raw.x)
    with pytest.raises(mr.InputError, match="training"):
        mr.validate_panel(found.recommended, raw)


def test_each_assay_keeps_its_own_precision(corrected):
    joined = mr.assess_quality(mr.join_datasets(corrected)).features["rsd_before"]
    apart = [mr.assess_quality(data).features["rsd_before"] for data in corrected.values()]
    np.testing.assert_allclose(joined, np.concatenate(apart))


def test_a_correction_by_samples_marks_the_whole(runs, corrected):
    parts = corrected | {"b": mr.correct_dataset(runs["b"], method="batch")}
    assert mr.join_datasets(parts).correction.method == "batch"


@pytest.mark.parametrize("combine", [mr.join_datasets, mr.stack_datasets])
def test_corrected_and_raw_do_not_mix(runs, corrected, combine):
    with pytest.raises(mr.InputError, match="'a' had been corrected and 'b' had not"):
        combine(runs | {"a": corrected["a"]})
