import json
import stat
import time

import pytest
import requests

import metabo_r
from metabo_r.app.jobs import Job, Jobs


def plan(function, **options):
    return Job(title="Test", function=function, options=options, source="a.csv", reading={})


LONG = plan("forest_significance", permutations=100_000)


def ended(store, job):
    deadline = time.monotonic() + 180
    while (job := store.get(job.id)).state == "running" and time.monotonic() < deadline:
        time.sleep(0.02)
    return job


@pytest.fixture
def store(tmp_path):
    jobs = Jobs(tmp_path / "jobs", 1)
    yield jobs
    jobs.close()


def test_a_job_waits_its_turn_and_can_be_cancelled_meanwhile(store, study):
    first, second, third = (store.start(LONG, study) for _ in range(3))
    assert store.progress(third)[0].startswith("Waiting")
    store.cancel(third)
    assert store.get(third.id).state == "cancelled"
    assert store.data(third).x.equals(study.x)
    assert Jobs(store.folder, 1).get(first.id).state == "running"  # seen from another app
    with pytest.raises(metabo_r.InputError, match="Cancel it first"):
        store.delete(first)
    store.cancel(first)
    store.close()
    assert [ended(store, job).state for job in (first, second)] == ["cancelled", "interrupted"]


def test_an_unexpected_error_fails_only_its_job(store, study):
    job = ended(store, store.start(plan("screen_features", colour="red"), study))
    assert job.state == "failed"
    assert "TypeError" in job.message


def test_only_a_whole_id_opens_a_job_and_only_its_results_are_served(store, study, serve):
    job = ended(store, store.start(plan("screen_features", seed=1), study))
    assert stat.S_IMODE(store.folder.stat().st_mode) == 0o700
    for near_miss in ("", job.id[:-1], f"../jobs/{job.id}", "0" * 32):
        with pytest.raises(metabo_r.InputError, match="id"):
            store.get(near_miss)
    with serve(store.folder.parent) as address:
        for name, status in {"report.html": 200, "data.zip": 404, "job.json": 404}.items():
            assert requests.get(f"{address}jobs/{job.id}/{name}").status_code == status
        assert requests.get(f"{address}jobs/").status_code == 404
    store.path(job, "job.json").write_text(json.dumps([]))
    with pytest.raises(metabo_r.InputError, match="cannot be read"):
        store.get(job.id)
