"""The shared test holds its level beyond the design, and has no blind spot.

With 120 runs, a limit of 11 passes a true rate of 5% in 98% of seeds, and 15% in 4%.
"""

import runpy
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import metabo_r as mr
from metabo_r.core.runtime import Run
from metabo_r.stats import signal_test as module
from metabo_r.stats.effects import feature_effects
from metabo_r.stats.review import open_reviewed
from metabo_r.stats.signal_test import signal_test

STUDIES = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/confounded.py"))
CONFOUNDED = STUDIES["CONFOUNDED"]


def p_value(data, seed=0, permutations=19):
    return signal_test(open_reviewed(data), Run(seed, 1, False), permutations).p_value


@pytest.fixture(autouse=True)
def few_trees(monkeypatch):
    monkeypatch.setattr(module, "SIGNAL_TREES", 32)


@pytest.mark.parametrize("name", [*CONFOUNDED, "patients", "plates"])
def test_the_design_alone_is_no_signal(name):
    signals = features = 0
    for seed in range(120):
        make = partial(CONFOUNDED[name], unequal=seed % 2) if name in CONFOUNDED else STUDIES[name]
        study = open_reviewed(make(seed))
        signals += signal_test(study, Run(seed, 1, False), 19).p_value <= 0.05
        features += (feature_effects(study)["q_value"] <= 0.05).any()
    assert max(signals, features) <= 11


@pytest.mark.parametrize("name", CONFOUNDED)
def test_a_signal_beyond_the_design_is_found(name):
    found = [p_value(CONFOUNDED[name](seed, signal=True), seed) <= 0.05 for seed in range(20)]
    assert sum(found) >= 18


def test_those_designs_do_pose_as_a_signal_when_left_out():
    for name, left_out in (("older", "covariates"), ("later", "order")):
        found = [p_value(replace(STUDIES[name](s), **{left_out: None})) <= 0.05 for s in range(10)]
        assert sum(found) >= 8


def test_a_ratio_is_found_and_named():
    tests = [
        signal_test(open_reviewed(STUDIES["ratio"](s)), Run(s, 1, False), 39) for s in range(10)
    ]
    assert [tuple(test.ratios.iloc[0, :2]) for test in tests] == [("m0", "m1")] * 10
    assert max(test.p_value for test in tests) == 1 / 40


@pytest.mark.parametrize("kind", ["one marker", "many weak", "a wider spread"])
def test_each_probe_finds_its_kind(kind, monkeypatch):
    monkeypatch.setattr(module, "SIGNAL_TREES", 128)
    rng, y = np.random.default_rng(0), np.arange(100) % 2
    x = rng.normal(size=(100, 40 if kind == "a wider spread" else 600))
    if kind == "a wider spread":
        x *= 1 + 0.6 * y[:, None]
    else:
        x[:, : 1 if kind == "one marker" else 200] += (1.2 if kind == "one marker" else 0.2) * y[
            :, None
        ]
    assert p_value(mr.as_dataset(x, y), permutations=99) == 0.01
