"""A raw table with QCs reaches a report with the quality section, from the fronts without code."""

import subprocess
import sys
import time

import pandas as pd
import pytest
import requests

import metabo_r
from metabo_r.app.jobs import Job, Jobs
from metabo_r.data.run_simulation import simulate_run


@pytest.fixture
def raw(tmp_path):
    run = simulate_run(samples=48, features=8, batches=1, qc_every=4)
    samples = run.x.assign(Group=run.y, Order=run.order)
    qcs = run.controls.assign(Group="QC", Order=run.control_order)
    pd.concat([samples, qcs]).to_csv(tmp_path / "raw.csv", index_label="sample")
    return tmp_path / "raw.csv"


def check_quality_section(page):
    assert '<section id="quality">' in page
    assert '<figure id="quality_rsd">' in page
    assert "after correction: the median RSD in 13 held-out QC injections" in page


def test_from_the_command_line(raw):
    options = ["--target", "Group", "--workflows", "differences", "--out", "out"]
    command = [sys.executable, "-m", "metabo_r", "analyze", raw.name, *options]
    subprocess.run(command, cwd=raw.parent, check=True)
    check_quality_section((raw.parent / "out" / "report.html").read_text(encoding="utf-8"))


def test_from_a_job_of_the_app(raw, serve):
    store, options = Jobs(raw.parent / "jobs", 1), {"workflows": "differences"}
    plan = Job(title="Test", function="analyze", options=options, source=raw.name, reading={})
    job = store.start(plan, metabo_r.read_dataset(raw, target="Group"))
    while store.get(job.id).state == "running":
        time.sleep(0.02)
    store.close()
    with serve(raw.parent) as address:
        check_quality_section(requests.get(f"{address}jobs/{job.id}/report.html").text)
