from dataclasses import replace
from itertools import groupby

import numpy as np
import pandas as pd
import pytest

import metabo_r
from metabo_r import InputError, analyze, simulate_dataset
from metabo_r.report.tables import tables_of
from metabo_r.workflows.analysis.pairs import pair_table

RUN = {"seed": 3, "jobs": 1, "progress": False}
TUNING = {"models": ["plsda", "tree"], "splits": 3, "trials": 2, "permutations": 39}
SMALL = {**TUNING, "trees": 40, "repeats": 20, **RUN}


def assert_same(first, second):
    assert first.settings == second.settings
    ours, theirs = tables_of(first), tables_of(second)
    assert list(ours) == list(theirs)
    for name in ours:
        pd.testing.assert_frame_equal(ours[name], theirs[name], check_exact=True, obj=name)


@pytest.fixture(scope="module")
def two():
    return analyze(simulate_dataset(subjects=16, features=40, signals=3, effect=2, seed=1), **SMALL)


@pytest.fixture(scope="module")
def three():
    """Only the second class is shifted."""
    data = simulate_dataset(
        subjects=12, features=30, signals=1, effect=4, classes=list("abc"), seed=1
    )
    return analyze(data, **SMALL | {"permutations": 99})


def test_each_part_equals_the_direct_call(two):
    data = two.data
    forest = metabo_r.forest_significance(data, trees=40, permutations=39, **RUN)
    assert_same(two.design, metabo_r.check_design(data))
    assert_same(two.benchmark, metabo_r.benchmark_models(data, **TUNING, **RUN))
    assert_same(two.forest, forest)
    assert_same(two.ions, metabo_r.group_ions(forest, **RUN))
    assert_same(
        two.panel, metabo_r.select_panel(data, repeats=20, splits=3, permutations=39, **RUN)
    )
    assert_same(two.minimal_panel, metabo_r.minimal_panel(data, **TUNING, **RUN))
    assert (two.margin_map, two.shared_signals, two.tasks, len(two.pairs)) == (None, None, {}, 0)


def test_the_benchmark_and_the_minimal_panel_tune_the_models_once(two):
    stages = []
    options = SMALL | {"progress": lambda stage, *_: stages.append(stage)}
    analyze(two.data, workflows=["benchmark", "minimal_panel"], **options)
    started = [stage for stage, _ in groupby(stages)]
    assert [stage for stage in started if stage.startswith("Tuning")] == ["Tuning models"]


def test_each_part_of_many_classes_equals_the_direct_call(three):
    data, options = three.data, {"trees": 40, "permutations": 99, **RUN}
    assert_same(three.margin_map, metabo_r.margin_map(data, **options))
    assert_same(three.shared_signals, metabo_r.shared_signals(data, **options))
    pair = metabo_r.as_dataset(data, classes=["b", "c"])
    direct = metabo_r.benchmark_models(pair, **TUNING | {"permutations": 99}, **RUN)
    assert_same(three.tasks["c against b"], direct)


def test_a_drawn_seed_is_shared_by_the_parts_and_repeats_the_run(two):
    options = SMALL | {"workflows": ["ions", "panel"], "seed": None}
    first = analyze(two.data, **options)
    assert first.settings["workflows"] == ("forest", "ions", "panel")
    assert first.seed == first.forest.seed == first.panel.seed
    assert_same(first, analyze(two.data, **options | {"seed": first.seed, "jobs": 2}))


def test_the_answer_names_what_was_planted(two, three):
    text = str(two)
    assert "Is there a signal? Yes." in text
    planted = set(two.data.x.columns[two.data.features["signal"]])
    named = sorted((name for name in two.data.x.columns if name in text), key=text.index)
    assert set(named[: len(planted)]) == planted
    assert set() < set(two.recommended.panel) <= planted
    assert "Not told apart: 'c against a'" in str(three)
    assert list(three.pairs["verdict"] == "none") == [False, True, False]


def test_one_lucky_pair_among_several_is_no_finding(three):
    task = three.tasks["b against a"]
    p_values = {"lucky": 0.03, "second": 0.5, "third": 0.9}
    pairs = pair_table({name: replace(task, p_value=p) for name, p in p_values.items()})
    assert list(pairs["q_value"]) == pytest.approx([0.09, 0.75, 0.9])
    assert list(pairs["verdict"]) == ["none"] * 3
    assert pairs["feature"].isna().all()


def test_single_features_cannot_overturn_no_evidence(two):
    benchmark = replace(two.benchmark, p_value=0.2, verdict="none", multivariate_interval=(0, 1))
    lone = dict.fromkeys(("recommended", "panel", "minimal_panel", "forest"))
    text = str(replace(two, benchmark=benchmark, **lone))
    assert "Is there a signal? No." in text
    assert "A further test did pass (a single feature" in text
    assert not any(name in text for name in two.data.x.columns)


def test_many_classes_are_benchmarked_in_six_pairs_picked_by_size():
    sizes = [5, 5, 6, 6, 6, 6, 6, 6]
    data = simulate_dataset(
        subjects=sizes, features=12, signals=0, classes=list("abcdefgh"), seed=1
    )
    options = {"workflows": ["benchmark", "shared_signals"], "models": "plsda", "trials": 1}
    result = analyze(data, **SMALL | options)
    assert list(result.tasks) == [f"{label} against a" for label in "cdefgh"]
    assert len(result.shared_signals.comparisons) == 7
    assert any("6 of the 28 pairs" in note for note in result.notes)
    assert "Is there a signal? No." in str(result)


def test_a_pair_that_shares_no_batch_is_left_out_and_named(three):
    y = three.data.y
    batch = np.select([y == "a", y == "c"], [1, 2], 1 + np.arange(len(y)) % 2)
    data = metabo_r.as_dataset(three.data, batch=batch)
    result = analyze(data, **SMALL)
    assert list(result.tasks) == ["b against a", "c against b"]
    assert result.margin_map is None
    assert any("c against a was not benchmarked" in note for note in result.notes)
    with pytest.raises(InputError, match="no batch holds both of 'a', 'c'"):
        analyze(data, workflows="margin_map")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"workflows": ["forest", "pca"]}, "Each workflow must be one of"),
        ({"workflows": []}, "at least one"),
        ({"workflows": "minimal_panel", "protocol": "published"}, "no published protocol"),
        ({"models": "deep"}, "Each model must be"),
        ({"repeats": 0}, "repeats must be"),
        ({"trees": 2.5}, "trees must be"),
        ({"permutations": 10}, "permutations must be"),
        ({"preparation": {"max_qc_rsd": 0.3}}, "needs two QC injections"),
    ],
)
def test_bad_input_is_refused_before_any_work(two, options, message):
    stages = []
    with pytest.raises(InputError, match=message):
        analyze(two.data, progress=lambda *stage: stages.append(stage), **options)
    assert not stages


def test_a_saved_analysis_comes_back_whole(three, tmp_path):
    loaded = metabo_r.load_result(metabo_r.save_result(three, tmp_path / "a.zip"))
    assert_same(loaded, three)
    pd.testing.assert_frame_equal(loaded.data.x, three.data.x, check_exact=True)


def test_an_analysis_predicts_with_its_panel_and_is_not_validated_on_itself(two):
    expected = metabo_r.predict(two.recommended, two.data)
    pd.testing.assert_frame_equal(metabo_r.predict(two, two.data), expected)
    with pytest.raises(InputError, match="not independent"):
        metabo_r.validate_panel(two, two.data)
