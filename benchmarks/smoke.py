"""Uses every library once, in the current folder, and writes what it finds to findings.json."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import requests
from distributed import LocalCluster

import metabo_r

RUN = {"seed": 1, "jobs": 1, "progress": False}
QUICK = {"splits": 2, "permutations": 19} | RUN
COMMAND = [sys.executable, "-m", "metabo_r"]


def read_study() -> metabo_r.Dataset:
    made = metabo_r.simulate_dataset(subjects=15, features=20, signals=3, effect=2, seed=1)
    # numpy keeps long strings apart from short ones, and has mixed those up.
    table = made.x.add_prefix("a metabolite with a long name, ").add_prefix(
        "sample number ", axis=0
    )
    table = table.assign(group=made.y.to_numpy(), age=np.arange(30) * 7 % 31 + 30)
    table.to_csv("study.csv", index_label="sample")
    table.to_excel("study.xlsx", index_label="sample")
    data, from_sheet = (
        metabo_r.read_dataset(name, target="group", covariates=["age"])
        for name in ("study.csv", "study.xlsx")
    )
    pd.testing.assert_frame_equal(data.x, from_sheet.x)
    np.testing.assert_allclose(data.x, made.x)
    return data


def check_fronts() -> None:
    described = subprocess.check_output([*COMMAND, "analyze", "--help"], text=True)
    assert "A table, workbook" in described
    app = [*COMMAND, "app", "--no-browser", "--folder", "app"]
    with subprocess.Popen(app, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http://\S+", server.stdout.readline())[0]
            requests.get(address, timeout=60).raise_for_status()
        finally:
            server.terminate()


def findings() -> dict[str, float]:
    data = read_study()
    analysis = metabo_r.analyze(data, trials=2, trees=30, permutations=19, repeats=3, **RUN)
    metabo_r.write_report(analysis, "export.zip")
    reopened = metabo_r.load_result(metabo_r.save_result(analysis, "result.zip"))
    differences = metabo_r.compare_features(data, formula="~ group + ns(age, 2)", contrast="group")
    # scikit-optimize fits its first process after ten trials.
    metabo_r.benchmark_models(data, models=["xgboost"], engine="reference", trials=11, **QUICK)
    local = {"n_workers": 1, "processes": False, "dashboard_address": None}
    with LocalCluster(**local) as cluster:
        many = metabo_r.benchmark_collection(
            data, "collection", models=["tree"], trials=2, client=cluster, **QUICK
        )
    return {
        "best model": analysis.benchmark.multivariate_score,
        "forest margin": analysis.forest.margin,
        "recommended panel": analysis.recommended.score,
        "first prediction": metabo_r.predict(reopened, data).select_dtypes(float).iloc[0, 0],
        "smallest p-value": differences.features["p_value"].min(),
        "tasks done on Dask": len(many.tasks),
    }


if __name__ == "__main__":
    Path("findings.json").write_text(json.dumps(findings()))
    check_fronts()
