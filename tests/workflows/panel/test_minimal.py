import numpy as np
import pytest

from metabo_r import InputError, as_dataset, minimal_panel, predict, simulate_dataset

QUICK = {"models": "plsda", "trials": 3, "splits": 5, "permutations": 39, "max_size": 5}


def minimal(data, **options):
    return minimal_panel(data, **{**QUICK, "seed": 1, "jobs": 1, "progress": False, **options})


def shifted(shifts, size=100, seed=0, features=30):
    y = np.repeat([0, 1], size)
    x = np.random.default_rng(seed).normal(size=(len(y), features))
    x[:, : len(shifts)] += np.outer(y, shifts)
    return x, y


def contrast(size, seed=0, features=30):
    x, y = shifted([], size, seed, features)
    x[:, 0] = x[:, 1] + x[:, 2] + 0.6 * y + 0.2 * x[:, 0]
    return x, y


def test_one_strong_feature_and_its_copy():
    x, y = shifted([3], size=30)
    x[:, 1] = x[:, 0]
    result = minimal(as_dataset(x, y))
    assert (result.size, result.panel, result.reached) == (1, ("F1",), True)
    assert result.alternatives.to_numpy().tolist() == [["F2", 0]]
    assert list(result.stand_ins["feature"]) == ["F2"]
    assert list(result.curve["size"]) == [1, 2, 3, 4, 5]
    assert "smallest" in repr(result)


def test_three_shifts_are_all_needed_unless_the_tolerance_is_wide():
    data = as_dataset(*shifted([1.5] * 3))
    result = minimal(data)
    assert set(result.panel) == {"F1", "F2", "F3"}
    assert result.curve["score"][2] >= result.full_score - 0.02
    x, y = shifted([1.5] * 3, size=2000, seed=1)
    truth = np.mean(predict(result, as_dataset(x))["prediction"] == y.astype(str))
    assert result.score_interval[0] < truth < result.score_interval[1]
    assert minimal(data, tolerance=0.3).size == 1


def test_features_that_only_help_jointly():
    result = minimal(as_dataset(*contrast(50)))
    assert set(result.panel) == {"F1", "F2", "F3"}
    assert result.score > 0.85 > 0.7 > result.curve["score"][1]


def test_says_when_no_small_panel_is_enough():
    result = minimal(as_dataset(*shifted([0.8] * 25, size=50)), max_size=2)
    assert not result.reached
    assert result.score < result.full_score - 0.1
    assert "No panel of up to 2 features" in repr(result)


def test_noise_gives_no_panel():
    result = minimal(as_dataset(*shifted([], size=25)))
    assert (result.size, result.panel, result.predictor) == (0, (), None)
    assert result.alternatives.empty
    assert result.score_interval[0] < 0.5 < result.score_interval[1]
    assert "No panel" in repr(result)


def test_batches_few_features_and_any_jobs():
    data = simulate_dataset(
        subjects=12, features=2, signals=1, effect=8, ions=1, missing=0, batches=2, seed=1
    )
    result = minimal(data)
    assert (result.size, len(result.curve), len(result.batches)) == (1, 2, 2)
    assert result.predictions.equals(minimal(data, jobs=2).predictions)


def test_bad_input():
    with pytest.raises(InputError, match="two classes"):
        minimal(simulate_dataset(classes=3, features=20, seed=0))
    with pytest.raises(InputError, match="tolerance"):
        minimal(simulate_dataset(features=20, seed=0), tolerance=5)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_the_score_is_the_returned_panels_where_panels_beat_the_full_model(seed):
    result = minimal(as_dataset(*contrast(50, seed, features=100)), seed=seed)
    assert result.full_score < result.score - 0.1
    x, y = contrast(1000, 0, features=100)
    truth = np.mean(predict(result, as_dataset(x))["prediction"] == y.astype(str))
    assert result.score_interval[0] < truth < result.score_interval[1]
