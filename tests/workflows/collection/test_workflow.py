import sys
import threading
from dataclasses import replace
from types import ModuleType

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from threadpoolctl import ThreadpoolController

import metabo_r as mr
from metabo_r import version
from metabo_r.data.run_simulation import simulate_run
from metabo_r.models.catalogue import resolve_models
from metabo_r.workflows.collection import job
from metabo_r.workflows.collection.fingerprint import _code_digest, learner_digest

QUICK = {"models": "plsda", "splits": 2, "trials": 2, "permutations": 19, "progress": False}
STUDIES = {
    f"s{width}": mr.simulate_dataset(subjects=10, features=width, signals=2, effect=3, seed=width)
    for width in (10, 30, 20)
}
ONE = {"s10": STUDIES["s10"]}


def run(sources, out, **options):
    return mr.benchmark_collection(sources, out=out, **(QUICK | {"seed": 1, "jobs": 1} | options))


@pytest.fixture
def started(monkeypatch):
    """The width of each data set that is benchmarked, and the threads that it could use."""
    calls, pools = [], ThreadpoolController()

    def watched(data, **options):
        calls.append((data.x.shape[1], {pool["num_threads"] for pool in pools.info()}))
        return mr.benchmark_models(data, **options)

    monkeypatch.setattr(job, "benchmark_models", watched)
    return calls


def test_a_row_is_the_benchmark_of_its_task(tmp_path):
    [row] = run(ONE, tmp_path, jobs=2).tasks.itertuples()
    alone = mr.benchmark_models(ONE["s10"], **QUICK, seed=row.seed, jobs=1)
    for name in ("verdict", "p_value", "univariate_score", "multivariate_score"):
        assert getattr(row, name) == getattr(alone, name)
    assert (row.difference_low, row.difference_high) == alone.difference_interval


def test_large_tasks_start_first_and_neither_order_nor_threads_matter(tmp_path, started):
    first = run(STUDIES, tmp_path / "a")
    assert started == [(30, {1}), (20, {1}), (10, {1})]
    second = run(dict(reversed(STUDIES.items())), tmp_path / "b", jobs=2)
    pd.testing.assert_frame_equal(first.tasks, second.tasks[::-1].reset_index(drop=True))
    assert first.tasks["seed"].is_unique


def test_an_interrupted_run_with_no_seed_resumes(tmp_path, monkeypatch):
    def interrupted(data, **options):
        if data.x.shape[1] == 10:
            raise KeyboardInterrupt
        return mr.benchmark_models(data, **options)

    threads = threading.active_count()
    with monkeypatch.context() as patch:
        patch.setattr(job, "benchmark_models", interrupted)
        with pytest.raises(KeyboardInterrupt):
            run(STUDIES, tmp_path, seed=None)
    assert threading.active_count() <= threads + 1  # tqdm keeps a monitor
    resumed = run(STUDIES, tmp_path, seed=None)
    assert list(resumed.timings["reused"]) == [False, True, True]
    whole = run(STUDIES, tmp_path / "whole", seed=resumed.seed)
    pd.testing.assert_frame_equal(resumed.tasks, whole.tasks, check_exact=True)


def test_no_result_is_reused_after_a_change(tmp_path, monkeypatch):
    def reused(data=ONE["s10"], **options):
        return run({"renamed": data}, tmp_path, **options).timings["reused"].item()

    data = ONE["s10"]
    run(ONE, tmp_path)
    assert reused(jobs=2, splits=2.0, models=["plsda"], preparation={"impute": "below"})
    nudged = data.x.copy()
    nudged.iloc[0, 0] = 1234.5
    swapped = pd.Series(data.y.to_numpy()[::-1], data.y.index, name=data.y.name)
    halves = pd.Series(["a", "b"] * 10, data.y.index)
    for changed in ({"x": nudged}, {"y": swapped}, {"batch": halves}):
        assert not reused(replace(data, **changed))
    for options in (
        {"seed": 2},
        {"trials": 3},
        {"engine": "reference"},
        {"preparation": {"log": False}},
    ):
        assert not reused(**options)
    assert reused()
    for file in (tmp_path / "finished").glob("*.json"):
        file.write_bytes(file.read_bytes()[:20])
    assert not reused()
    monkeypatch.setattr(version, "__version__", "99.0")
    assert not reused()


def test_no_result_is_reused_after_a_change_to_the_divisor_or_the_qcs(tmp_path):
    def reused(data):
        found = run(data, tmp_path, preparation={"normalize_by": "creatinine"})
        return found.timings["reused"].item()

    data = simulate_run(samples=40, features=10)
    data = replace(data, samples=data.samples.assign(creatinine=2.0))
    assert (reused(data), reused(data)) == (False, True)
    assert reused(replace(data, samples=data.samples.assign(height=1.8)))
    assert not reused(replace(data, samples=data.samples.assign(creatinine=np.arange(1.0, 41))))
    assert not reused(replace(data, control_order=data.control_order + 0.5))


NOTEBOOK = """
from sklearn.linear_model import RidgeClassifier
class Base(RidgeClassifier):
    __version__ = 1
class Mine(Base):
    __version__ = 1
model = (Mine(alpha=1), {"tol": (0.1, 0.5)})
"""


def in_notebook(code, monkeypatch):
    monkeypatch.setitem(sys.modules, "notebook", ModuleType("notebook"))
    exec(code, vars(sys.modules["notebook"]))
    return sys.modules["notebook"].model


def digest_of(model):
    return learner_digest(resolve_models([{"mine": model}])[0])


@pytest.mark.parametrize(("old", "new"), [("=1)", "=2)"), ("5)}", "6)}"), ("1\nmodel", "2\nmodel")])
def test_a_users_model_is_known_by_its_parameters_space_and_version(old, new, monkeypatch):
    first, again, changed = (
        digest_of(in_notebook(code, monkeypatch))
        for code in (NOTEBOOK, "\n# another session\n" + NOTEBOOK, NOTEBOOK.replace(old, new))
    )
    assert first == again != changed
    assert None not in (first, changed)


def test_a_users_code_with_no_version_of_its_own_is_never_reused(tmp_path, monkeypatch):
    def twice(code):
        models = [{"mine": in_notebook(code, monkeypatch)}]
        return [run(ONE, tmp_path, models=models) for _ in range(2)][1]

    assert twice(NOTEBOOK).timings["reused"].item()
    with pytest.warns(UserWarning, match="__version__"):
        result = twice(NOTEBOOK.replace("__version__ = 1\nmodel", "pass\nmodel"))
    assert not result.timings["reused"].item()
    assert "'mine' could not be noticed" in result.notes[-1]


def test_steps_of_a_pipeline_count():
    def model(function, alpha):
        return digest_of((make_pipeline(FunctionTransformer(function), RidgeClassifier(alpha)), {}))

    assert model(np.abs, 1) == model(np.abs, 1)
    assert len({model(np.abs, 1), model(np.tanh, 1), model(np.abs, 2), None}) == 4
    assert model(lambda x: x, 1) is None


def test_the_code_digest_covers_a_file_wherever_it_lies(tmp_path):
    def digest(folder, place, code):
        (tmp_path / folder / place).parent.mkdir(parents=True)
        (tmp_path / folder / place).write_text(code)
        return _code_digest(tmp_path / folder)

    assert digest("a", "x.py", "1") == digest("b", "c/d/y.py", "1") != digest("c", "c/d/y.py", "2")


def test_bad_tasks_and_sources_are_reported_and_the_rest_rank_a_users_model(tmp_path):
    data = ONE["s10"]
    (tmp_path / "junk.csv").write_bytes(b"\0\1\2")
    bad = {
        "confounded": replace(data, batch=data.y),
        "junk": tmp_path / "junk.csv",
        "absent": tmp_path / "absent.csv",
    }
    result = run(bad | STUDIES, tmp_path, models=["plsda", {"guess": (DummyClassifier(), {})}])
    assert list(result.tasks["study"]) == list(STUDIES)
    reasons = result.failed.set_index("study")["reason"]
    assert set(reasons.index) == set(bad)
    assert "cannot be separated" in reasons["confounded"]
    assert result.models[["model", "wins", "mean_rank"]].to_numpy().tolist() == [
        ["plsda", 3, 1],
        ["guess", 0, 2],
    ]


def test_a_task_that_broke_is_tried_again(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(job, "benchmark_models", lambda *_, **__: 1 / 0)
        broken = run(ONE, tmp_path)
    assert list(broken.failed["reason"]) == ["ZeroDivisionError: division by zero"]
    assert "No task finished" in mr.write_report(broken, tmp_path / "r.html").read_text("utf-8")
    mended = run(ONE, tmp_path)
    assert (len(mended.tasks), len(mended.failed)) == (1, 0)
    assert list(broken.tasks.dtypes) == list(mended.tasks.dtypes)


@pytest.mark.parametrize(
    "options",
    [
        {"models": "oracle"},
        {"engine": "x"},
        {"trials": 0},
        {"protocol": "x"},
        {"embed": "x"},
        {"client": 3},
    ],
)
def test_bad_options_are_refused_before_any_work(tmp_path, options):
    with pytest.raises(mr.InputError, match=f"(?i){next(iter(options))[:5]}"):
        run(STUDIES, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_a_file_as_out_is_refused_and_kept(tmp_path, started):
    (tmp_path / "out").write_text("mine")
    with pytest.raises(mr.InputError, match="cannot be stored"):
        run(ONE, tmp_path / "out")
    assert ((tmp_path / "out").read_text(), started) == ("mine", [])
