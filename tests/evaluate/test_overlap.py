import numpy as np
import pytest

from metabo_r.evaluate.overlap import TrainingSamples


def amounts(rng, size, features, shared=0.5):
    common = rng.normal(size=(size, 1))
    return 40 * np.exp(shared * common + (1 - shared) * rng.normal(size=(size, features)))


def with_gaps(rng, size, features):
    x = amounts(rng, size, features)
    return np.where(x < 45, np.nan, x)


KINDS = {
    "amounts": amounts,
    "copies of one feature": lambda *given: amounts(*given, shared=1),
    "near copies": lambda *given: amounts(*given, shared=0.97),
    "whole numbers": lambda *given: amounts(*given).round(),
    "logged counts": lambda *given: np.log1p((amounts(*given) / 10).round()),
    "logged intensities": lambda *given: np.log2((50 * amounts(*given)).round()),
    "present or not": lambda *given: (amounts(*given) > 50) * 1.0,
    "gaps": with_gaps,
    "a detection limit": lambda *given: np.maximum(amounts(*given), 20 / 3 * np.pi),
}


def remembering(x):
    return TrainingSamples(columns=np.arange(x.shape[1]), values=(x,))


@pytest.mark.parametrize("kind", KINDS)
def test_independent_cohorts_are_never_taken_for_training_samples(kind):
    rng = np.random.default_rng(0)
    for features in (1, 2, 3, 8, 30):
        for old, new in ((12, 12), (60, 60), (20, 400), (300, 30)):
            known = remembering(KINDS[kind](rng, old, features))
            assert not known.seen(KINDS[kind](rng, new, features)).any()


@pytest.mark.parametrize("kind", ["amounts", "whole numbers", "logged counts", "gaps"])
def test_a_few_training_samples_among_others_are_named(kind):
    rng = np.random.default_rng(1)
    old, new = (KINDS[kind](rng, 60, 40) for _ in range(2))
    some = np.argsort(np.isnan(old).sum(axis=1))[:3]
    new[:3] = np.nan_to_num(old[some]).round(1)
    assert np.flatnonzero(remembering(old).seen(new)).tolist() == [0, 1, 2]


def test_two_failed_injections_are_not_one_sample():
    rng = np.random.default_rng(3)
    old, new = amounts(rng, 100, 20), amounts(rng, 50, 20)
    old[0], new[0] = old[0] / 100, new[0] / 100
    assert not remembering(old).seen(new).any()


def test_one_feature_is_enough_and_repeated_injections_hide_nothing():
    rng = np.random.default_rng(2)
    old, new = amounts(rng, 60, 1), amounts(rng, 60, 1)
    assert remembering(old).seen(np.vstack([new[:30], old[:30]]))[30:].mean() > 0.9
    for again in (old.round(), old[:30].round(2), old.astype(np.float32)[:15]):
        assert remembering(old).seen(again.astype(float)).mean() > 0.7
    thrice = np.repeat(amounts(rng, 20, 30), 3, axis=0) * rng.normal(1, 0.02, (60, 30))
    assert remembering(thrice).seen(thrice[:2].round(1)).all()


@pytest.mark.parametrize("size", [60, 900])
def test_the_training_table_is_known_on_another_scale(size):
    rng = np.random.default_rng(4)
    old, new = amounts(rng, size, 30), amounts(rng, size, 30)
    assert remembering(old).seen(np.log2(rng.permutation(old))).mean() > 0.9
    assert not remembering(old).seen(np.log2(new)).any()
