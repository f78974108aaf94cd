import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import metabo_r as mr
from metabo_r import cli

MAF = "m_plasma #1 (50%).tsv"
MAF_PATH, MAF_API = f"/files/MTBLS7/{MAF}", f"/ws/studies/MTBLS7/download?file={MAF}"
REST = "/workbench/rest/study"


def isatab(maf=MAF, assay="a_lc.txt"):
    ids = [f"s{number}" for number in range(24)]
    values = pd.DataFrame(np.random.default_rng(0).lognormal(size=(6, 24)), columns=ids)
    values.insert(0, "metabolite_identification", list("abcdef"))
    tables = {
        "s_study.txt": {"Sample Name": ids, "Factor Value[Disease]": ["case", "control"] * 12},
        "a_lc.txt": {
            "Sample Name": ids,
            "Raw Spectral Data File": "FILES/raw.mzML",
            "Metabolite Assignment File": maf,
        },
        MAF: values,
    }
    files = {k: pd.DataFrame(t).to_csv(sep="\t", index=False).encode() for k, t in tables.items()}
    investigation = f'Study File Name\t"s_study.txt"\nStudy Assay File Name\t"{assay}"\n'
    return {"i_Investigation.txt": investigation.encode(), **files}


def cached(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def assert_same(first, second):
    pd.testing.assert_frame_equal(first.x, second.x)
    pd.testing.assert_frame_equal(first.samples, second.samples)


def test_only_metadata_and_matrices_are_fetched_and_only_once(repositories):
    repositories.publish("MTBLS7", isatab() | {"m_draft.tsv": b"x", "raw.mzML": b"x"})
    data = mr.read_dataset("MTBLS7")
    assert data.x.shape == (24, 6)
    assert repositories.requests == [f"/files/MTBLS7/{name}" for name in isatab()]
    assert cached(repositories.cache / "MTBLS7") == isatab()
    repositories.reset()
    assert_same(mr.read_dataset(Path("mtbls7")), data)
    assert repositories.requests == []


@pytest.mark.parametrize(
    ("study", "target"),
    [("MTBLS1", "Gender"), ("MTBLS31", "Treatment"), ("MTBLS161", "Chronic Fatigue Syndrome")],
)
def test_real_studies_read_like_their_folders(repositories, real_data, study, target):
    """MTBLS31 has spaces in its file names, and MTBLS161 a renamed matrix."""
    folder = real_data / "isatab" / study
    repositories.publish(study, cached(folder))
    assert_same(mr.read_dataset(study, target=target), mr.read_dataset(folder, target=target))


def test_a_local_path_comes_before_an_accession(repositories, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("MTBLS7").mkdir()
    for name, content in isatab().items():
        Path("MTBLS7", name).write_bytes(content)
    assert mr.list_assays("MTBLS7") == [MAF]
    assert repositories.requests == []


@pytest.mark.parametrize("fault", [429, 503, "cut", "drop", "stall", b"", b"<!DOCTYPE html>Oops"])
def test_a_passing_fault_is_retried(repositories, monkeypatch, fault):
    monkeypatch.setenv("METABO_R_TIMEOUT", "0.5")
    repositories.publish("MTBLS7", isatab())
    repositories.faults[MAF_PATH] = [fault]
    assert cached(mr.download_study("MTBLS7")) == isatab()
    assert repositories.requests.count(MAF_PATH) == 2


@pytest.mark.parametrize("fault", [503, "cut"])
def test_waits_grow(repositories, monkeypatch, fault):
    monkeypatch.setenv("METABO_R_WAIT", "0.05")
    repositories.publish("MTBLS7", isatab())
    repositories.faults[MAF_PATH] = [fault] * 4
    mr.download_study("MTBLS7")
    assert (np.diff(repositories.times[-4:]) >= [0.1, 0.2, 0.4]).all()


def test_the_web_service_stands_in_for_the_file_server(repositories):
    repositories.publish("MTBLS7", isatab())
    repositories.replies |= {MAF_PATH: 503, MAF_API: isatab()[MAF]}
    assert cached(mr.download_study("MTBLS7")) == isatab()


def test_a_broken_download_is_never_read_and_resumes(repositories):
    repositories.publish("MTBLS7", isatab())
    repositories.faults = {MAF_PATH: ["cut"] * 5, MAF_API: [502] * 5}
    with pytest.raises(mr.InputError, match=r"could not be downloaded.*try again later"):
        mr.read_dataset("MTBLS7")
    assert not (repositories.cache / "MTBLS7").exists()
    repositories.requests.clear()
    assert cached(mr.download_study("MTBLS7")) == isatab()
    assert repositories.requests == [MAF_PATH]


def test_a_refresh_replaces_the_copy_only_when_it_succeeds(repositories):
    repositories.publish("MTBLS7", isatab())
    folder = mr.download_study("MTBLS7")
    newer = isatab() | {MAF: isatab()[MAF].replace(b"\na\t", b"\nz\t")}
    repositories.publish("MTBLS7", newer)
    repositories.faults = {MAF_PATH: [500] * 5, MAF_API: [500] * 5}
    with pytest.raises(mr.InputError):
        mr.download_study("MTBLS7", refresh=True)
    assert cached(folder) == isatab()
    assert cached(mr.download_study("MTBLS7", refresh=True)) == newer


def test_simultaneous_downloads_share_one(repositories):
    repositories.publish("MTBLS7", isatab())
    with ThreadPoolExecutor(3) as pool:
        [folder] = set(pool.map(mr.download_study, ["MTBLS7"] * 3))
    assert cached(folder) == isatab()
    assert len(repositories.requests) == 4


@pytest.mark.parametrize(("status", "word"), [(401, "private"), (400, "unknown"), (404, "empty")])
def test_a_study_that_is_not_there_says_why(repositories, status, word):
    repositories.replies["/ws/studies/MTBLS7/download?file=i_Investigation.txt"] = status
    with pytest.raises(mr.InputError, match=f"MTBLS7 is {word}"):
        mr.read_dataset("MTBLS7")
    assert len(repositories.requests) == 2


@pytest.mark.parametrize("status", [400, 403, 404])
def test_an_outage_leaves_no_half_study_in_the_cache(repositories, status):
    files = isatab()
    files["m_second.tsv"] = files[MAF]
    files["a_lc.txt"] = files["a_lc.txt"].replace(MAF.encode(), b"m_second.tsv", 12)
    repositories.publish("MTBLS7", files)
    repositories.faults = {MAF_PATH: [503] * 5, MAF_API: [status]}
    with pytest.raises(mr.InputError, match="try again later") as error:
        mr.download_study("MTBLS7")
    assert "private" not in str(error.value)
    assert not (repositories.cache / "MTBLS7").exists()
    assert cached(mr.download_study("MTBLS7")) == files


@pytest.mark.parametrize("status", [400, 403])
def test_a_renamed_matrix_is_found_whatever_the_service_says(repositories, status):
    repositories.publish("MTBLS7", isatab(maf="m_old.tsv"))
    repositories.replies["/ws/studies/MTBLS7/download?file=m_old.tsv"] = status
    assert mr.read_dataset("MTBLS7").x.shape == (24, 6)


def test_an_analysis_with_no_results_does_not_block_the_others(repositories):
    start = "#METABOLOMICS WORKBENCH STUDY_ID:ST000001 ANALYSIS_ID:{}\n" + "".join(
        f"SUBJECT_SAMPLE_FACTORS\t-\ts{k}\tDiet:{'ab'[k % 2]}\n" for k in range(4)
    )
    values = "X_DATA_START\nSamples\ts0\ts1\ts2\ts3\nalanine\t1\t2\t3\t5\nX_DATA_END\n"
    ends = {"AN000001": "MS:MS_RESULTS_FILE\tlost.txt\n", "AN000002": values}
    repositories.replies = {
        f"{REST}/analysis_id/{name}/mwtab/txt": (start.format(name) + end).encode()
        for name, end in ends.items()
    }
    repositories.replies[f"{REST}/study_id/ST000001/analysis"] = json.dumps([*ends]).encode()
    data = mr.read_dataset("ST000001")
    assert data.x["alanine"].tolist() == [1, 2, 3, 5]
    assert "AN000001_Results.txt" in " ".join(data.notes)
    with pytest.raises(mr.InputError, match="AN000001 has no abundances"):
        mr.read_dataset("AN000001")


def test_a_study_with_no_matrix_says_so(repositories):
    repositories.publish("MTBLS7", {k: v for k, v in isatab().items() if k != MAF})
    with pytest.raises(mr.InputError, match="MTBLS7 has no abundances"):
        mr.read_dataset("MTBLS7")


@pytest.mark.parametrize("name", ["../../{}_x.txt", "..\\..\\{}_x.txt", "{}_x/../../../x.txt"])
@pytest.mark.parametrize("kind", ["maf", "assay"])
def test_a_file_name_cannot_leave_the_cache(repositories, name, kind):
    repositories.publish("MTBLS7", isatab(**{kind: name.format(kind[0])}))
    with pytest.raises(mr.InputError, match="not a plain file name"):
        mr.download_study("MTBLS7")
    assert not any("x.txt" in path for path in repositories.requests)
    assert not list(repositories.cache.parent.rglob("*x.txt"))


def test_bad_accessions_and_settings_are_named(repositories, monkeypatch):
    with pytest.raises(mr.InputError, match="must look like MTBLS1"):
        mr.download_study("../MTBLS7")
    monkeypatch.setenv("METABO_R_RETRIES", "many")
    with pytest.raises(mr.InputError, match="METABO_R_RETRIES must be a number"):
        mr.download_study("MTBLS7")
    assert repositories.requests == []


def test_workbench_studies_with_values_inside_or_beside(repositories, real_data):
    folder = real_data / "tables/mwtab"
    inside, beside = folder / "ST000017_AN000035.txt", folder / "ST002993_AN004917.txt"
    results = "ST002993_AN004917_Results.txt"
    analyses = {str(k): {"analysis_id": name} for k, name in enumerate(["AN000035", "AN004917"])}
    repositories.replies = {
        f"{REST}/study_id/ST000017/analysis": json.dumps(analyses).encode(),
        f"{REST}/analysis_id/AN000035/mwtab/txt": inside.read_bytes(),
        f"{REST}/analysis_id/AN004917/mwtab/txt": beside.read_bytes().replace(
            results.encode(), b"../../my results.txt"
        ),
        f"/workbench/studydownload/{results}": (folder / results).read_bytes(),
    }
    repositories.faults[f"{REST}/analysis_id/AN000035/mwtab/txt"] = [b"\n"]
    assert mr.list_assays("ST000017") == ["AN000035", "AN004917"]
    assert_same(
        mr.read_dataset("ST000017", assay="AN000035", target=False),
        mr.read_dataset(inside, target=False),
    )
    assert_same(mr.read_dataset("AN004917"), mr.read_dataset(beside))
    assert not list(repositories.cache.parent.rglob("my results.txt"))


@pytest.mark.parametrize("reply", [b"", b"[]", 404])
def test_an_unknown_workbench_study(repositories, reply):
    repositories.replies[f"{REST}/study_id/ST999999/analysis"] = reply
    with pytest.raises(mr.InputError, match="ST999999: it is unknown, private or empty"):
        mr.read_dataset("ST999999")


def test_public_studies_are_listed_in_order(repositories):
    rows = {str(k): {"study_id": name} for k, name in enumerate(["ST000002", "ST000001"] * 2)}
    repositories.replies = {
        "/ws/studies": b'{"content": ["MTBLS10", "MTBLS2"], "studies": 2}',
        f"{REST}/study_id/ST/analysis": json.dumps(rows).encode(),
    }
    assert mr.list_studies() == ["MTBLS2", "MTBLS10"]
    assert mr.list_studies("workbench") == ["ST000001", "ST000002"]


def test_from_the_list_of_studies_to_a_report(repositories, tmp_path, monkeypatch, capsys):
    def run(*words):
        monkeypatch.setattr(sys, "argv", ["metabo-r", *words])
        with pytest.raises(SystemExit) as stopped:
            cli.main()
        return stopped.value.code, "".join(capsys.readouterr())

    monkeypatch.chdir(tmp_path)
    repositories.publish("MTBLS7", isatab())
    repositories.replies["/ws/studies"] = b'{"content": ["MTBLS7", "MTBLS8"]}'
    repositories.replies["/ws/studies/MTBLS8/download?file=i_Investigation.txt"] = 401
    Path("all.txt").write_text(run("studies")[1])
    assert run("download", "MTBLS7") == (0, f"{repositories.cache / 'MTBLS7'}\n")
    assert "case against control (12 and 12 samples)" in run("tasks", "MTBLS7")[1]
    line = "collection --list all.txt --out run --models plsda --trials 2 --protocol published"
    for reused in (False, True):
        status, printed = run(*line.split(), "--jobs", "1")
        assert (status, "Reused" in printed) == (0, reused)
        assert "MTBLS8 is private" in printed
    assert list(pd.read_csv("run/tables/collection_tasks.csv")["study"]) == ["MTBLS7"]
    assert "Wins per model" in Path("run/report.html").read_text("utf-8")
    assert run("collection", "MTBLS8", "--out", "other")[0] == 2
