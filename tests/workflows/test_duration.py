"""A long analysis says how long it will take. benchmarks/speed.py shows how well."""

import re

import pytest

import metabo_r as mr
from metabo_r.workflows.analysis import workflow


class BegunError(Exception):
    pass


def first_stage(data, **options):
    def stop(stage, done, total):
        raise BegunError(stage)

    with pytest.raises(BegunError) as begun:
        mr.analyze(data, jobs=1, progress=stop, **options)
    return str(begun.value)


def test_the_time_comes_first_and_grows_with_the_work_asked_for():
    data = mr.simulate_dataset(subjects=200, features=100, seed=1)
    said = [first_stage(data, permutations=count) for count in (20_000, 40_000)]
    (low, high), (later, _) = (
        map(int, re.fullmatch(r"Expected time: (\d+) to (\d+) minutes\.", text).groups())
        for text in said
    )
    assert 0 < low < high
    assert later == pytest.approx(2 * low, abs=2)
    assert "Expected" not in first_stage(data, permutations=40_000, workflows="recommended")


@pytest.mark.parametrize("progress", [True, False])
def test_it_is_printed_before_any_work_unless_progress_is_off(progress, monkeypatch, capsys):
    def begin(_):
        raise BegunError

    monkeypatch.setattr(workflow, "assess_quality", begin)
    with pytest.raises(BegunError):
        mr.analyze(mr.simulate_dataset(seed=1), engine="reference", progress=progress)
    assert capsys.readouterr().err.startswith("Expected time: ") == progress
