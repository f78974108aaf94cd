from dataclasses import replace

import numpy as np
import pytest

import metabo_r as mr
from metabo_r.workflows.prepared import prepare_dataset

BY_WEIGHT = {"normalize_by": "weight"}


def weighed(seed):
    """A study, and the same with each sample multiplied by its weight."""
    data = mr.simulate_dataset(subjects=15, features=20, effect=3, missing=0, seed=1)
    weight = np.random.default_rng(seed).lognormal(0, 1, 30)
    samples = data.samples.assign(weight=weight)
    return data, replace(data, x=data.x.mul(weight, axis=0), samples=samples)


@pytest.mark.parametrize("logged", [False, True])
@pytest.mark.parametrize("name", ["weight", "standard"])
def test_a_sample_column_or_an_internal_standard_undoes_dilution(name, logged):
    truth, data = weighed(0)
    if name == "standard":
        features = data.features.reindex([*data.x.columns, name])
        x = data.x.assign(standard=500 * data.samples["weight"])
        data = replace(data, x=x, features=features, controls=x.iloc[:0])
    if logged:
        data = replace(data, x=np.log10(data.x), log_base=10)
    found = prepare_dataset(data, preparation={"normalize_by": name})
    np.testing.assert_allclose(found, prepare_dataset(truth), atol=1e-9)


def test_new_samples_are_divided_by_their_own_weight():
    (truth, data), (_, new) = weighed(0), weighed(1)
    options = {"splits": 2, "repeats": 5, "seed": 1, "jobs": 1, "progress": False}
    result = mr.select_panel(data, preparation=BY_WEIGHT, **options)
    assert "divided by its weight" in " ".join(result.steps)
    expected = mr.predict(result, data)["probability"]
    np.testing.assert_allclose(mr.predict(result, new)["probability"], expected)
    with pytest.raises(mr.InputError, match="'weight'"):
        mr.predict(result, truth)


def test_a_lacking_divisor_is_named():
    truth, data = weighed(0)
    with pytest.raises(mr.InputError, match="neither a feature nor a numeric sample column"):
        prepare_dataset(truth, preparation=BY_WEIGHT)
    samples = data.samples.assign(weight=[0, *[1] * 29])
    with pytest.raises(mr.InputError, match=f"not positive in '{data.x.index[0]}'"):
        prepare_dataset(replace(data, samples=samples), preparation=BY_WEIGHT)
