"""A real scheduler, two workers and a driver, each a process of its own on loopback."""

import json
import runpy
import subprocess
import sys
import time
from concurrent.futures import Future
from unittest.mock import Mock

import pandas as pd
import pytest

import metabo_r as mr
from metabo_r.core.runtime import Run
from metabo_r.workflows.collection.execution import run_on_cluster
from metabo_r.workflows.collection.job import run_on_worker

distributed = pytest.importorskip("distributed")

LOOPBACK = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0"
# The model lets the test hold a task of a given width, and see which process has it.
DRIVER = """
import os, sys, time
from pathlib import Path
from sklearn.linear_model import RidgeClassifier
import metabo_r as mr

class Held(RidgeClassifier):
    __version__ = 1

    def fit(self, x, y):
        while Path(GATES, f"hold-{x.shape[1]}").exists():
            Path(GATES, f"held-{x.shape[1]}-{os.getpid()}").touch()
            time.sleep(0.05)
        return super().fit(x, y)

def run(out, client=None, seed=None):
    studies = [
        mr.simulate_dataset(subjects=subjects, features=width, signals=2, missing=0, seed=1)
        for subjects, width in [(10, 40), (11, 40), (15, 9), (16, 9), (17, 9), (10, 13)]
    ]
    options = {"splits": 2, "trials": 2, "permutations": 19, "jobs": 1, "progress": False}
    models = ["plsda", {"held": (Held(), {})}]
    return mr.benchmark_collection(studies, out, models=models, client=client, seed=seed, **options)

if __name__ == "__main__":
    mr.save_result(run(*sys.argv[1:]), Path(GATES, "result.zip"))
"""


def until(condition):
    deadline = time.monotonic() + 240
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


@pytest.fixture
def start(tmp_path):
    """Starts Python in a folder of its own, so that no relative path is shared."""
    processes = []

    def process(*words):
        folder = tmp_path / f"process-{len(processes)}"
        folder.mkdir()
        processes.append(subprocess.Popen([sys.executable, *map(str, words)], cwd=folder))
        return processes[-1]

    yield process
    for started in processes:
        started.kill()
        started.wait()


def test_a_cluster_gives_the_local_table_whatever_is_killed(tmp_path, start):
    file, script, out = tmp_path / "scheduler.json", tmp_path / "driver.py", tmp_path / "out"
    script.write_text(f"GATES = {str(tmp_path)!r}\n{DRIVER}")
    start("-m", "dask", "scheduler", *LOOPBACK.split(), "--port", 0, "--scheduler-file", file)
    until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
    address = json.loads(file.read_text())["address"]
    line = f"-m dask worker {address} {LOOPBACK} --nthreads 1 --no-nanny --local-directory ."
    workers = [start(*line.split()) for _ in range(2)]
    run = runpy.run_path(script)["run"]
    local = run(tmp_path / "local", seed=1)
    with distributed.Client(address, set_as_default=False) as client:
        client.wait_for_workers(2)
        whole = run(tmp_path / "whole", client, seed=1)
        assert client.status == "running"
    assert len(local.tasks) == 6
    pd.testing.assert_frame_equal(whole.tasks, local.tasks, check_exact=True)
    pd.testing.assert_frame_equal(whole.scores, local.scores, check_exact=True)

    def stored():
        files = (out / "finished").glob("*.json")
        return {file: file.stat().st_mtime_ns for file in files if file.stem != "seed"}

    # One worker is killed with a first task in hand, and the driver while the last one runs.
    for width in (40, 13):
        (tmp_path / f"hold-{width}").touch()
    driver = start(script, out, address)
    until(lambda: len(list(tmp_path.glob("held-40-*"))) == 2)
    workers[0].kill()
    workers[0].wait()
    (tmp_path / "hold-40").unlink()
    until(lambda: len(stored()) == 5)
    driver.kill()
    driver.wait()
    before = stored()
    (tmp_path / "hold-13").unlink()

    assert start(script, out, address).wait(240) == 0
    resumed = mr.load_result(tmp_path / "result.zip")
    assert before.items() <= stored().items()
    assert list(resumed.timings["reused"]) == [True] * 5 + [False]
    local = run(tmp_path / "local", seed=resumed.seed)
    pd.testing.assert_frame_equal(resumed.tasks, local.tasks, check_exact=True)


def test_a_task_is_not_blamed_for_the_workers_that_another_kills():
    class OneWorker:
        """Tasks wait until they are looked at. Then a deadly one takes all the others with it."""

        status, held = "running", ()

        def nthreads(self):
            return {"worker": 1}

        def submit(self, _, name, *arguments, **options):
            future = Future()
            future.done = self.work
            self.held += ((name, future),)
            return future

        def work(self):
            deadly = any(name == "deadly" for name, _ in self.held)
            for name, future in self.held:
                if deadly:
                    future.set_exception(distributed.KilledWorker(name, Mock(), 3))
                else:
                    future.set_result({"task": name})
            self.held = ()
            return True

    outcomes, keys = {}, ["deadly", "a", "b", "c"]
    run_on_cluster(keys, lambda key: (key, {}), outcomes.__setitem__, Run(0, 1, False), OneWorker())
    assert outcomes.pop("deadly").startswith("KilledWorker")
    assert outcomes == {key: {"task": key} for key in "abc"}


def test_a_worker_of_another_version_refuses():
    assert "Install the same one" in run_on_worker(b"", b"", "0.0.1")


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(mr.InputError, match="pip install distributed"):
        mr.benchmark_collection(mr.simulate_dataset(seed=1), tmp_path, client=object())
