"""Uploads lose their names, and must still read as the files do."""

import asyncio

import pandas as pd
import pytest
from starlette.requests import Request

import metabo_r
from metabo_r.app.preview import preview
from metabo_r.app.uploads import Uploads


def upload(folder, files):
    """``files`` maps names to their bytes."""
    uploads, tickets = Uploads(folder), []
    for name, content in files.items():

        async def body(content=content):
            return {"type": "http.request", "body": content}

        scope = {"type": "http", "headers": [(b"content-length", b"%d" % len(content))]}
        reply = asyncio.run(uploads.receive(Request(scope, body)))
        tickets.append({"ticket": reply.body.decode(), "name": name})
    return uploads.claim(tickets)


@pytest.mark.parametrize(
    ("source", "samples", "target", "classes"),
    [
        ("isatab/MTBLS2289", None, "Genotype", ("Col-0 WT", "35S:BRL3-GFP")),
        ("tables/w4m", None, "gender", None),
        ("tables/cimcb/ST001047.xlsx", None, "Class", None),
        ("tables/mwtab/ST000017_AN000035.json", None, "Running Capacity", None),
        ("tables/MTBLS79/peaks.txt", "tables/MTBLS79/samples.txt", "class", None),
    ],
)
def test_formats_read_as_from_disk(real_data, tmp_path, source, samples, target, classes):
    paths = {"source": real_data / source} | ({"samples": real_data / samples} if samples else {})
    direct = metabo_r.read_dataset(**paths, target=target, classes=classes)
    files = {
        role: upload(tmp_path, {p.name: p.read_bytes() for p in [*path.glob("*")] or [path]})
        for role, path in paths.items()
    }
    assert direct.y.name in preview(files, {}).offers["target"]
    found = preview(files, {"target": direct.y.name} | ({"classes": classes} if classes else {}))
    assert found.problem == ""
    pd.testing.assert_frame_equal(found.data.x, direct.x)
    pd.testing.assert_series_equal(found.data.y, direct.y)
    assert "upload-" not in repr(found.data)


def test_mwtab_finds_the_results_file_that_was_uploaded_with_it(real_data, tmp_path):
    both = {p.name: p.read_bytes() for p in real_data.glob("tables/mwtab/ST002993*")}
    assert preview({"source": upload(tmp_path, both)}, {}).data.x.shape == (110, 137)


def test_classes_and_design_are_chosen_and_checked(tmp_path):
    data = metabo_r.simulate_dataset(
        subjects=12, features=9, classes=["a", "b", "c"], batches=2, confounding=0.9, seed=1
    )
    text = data.x.assign(Group=data.y, Plate=data.batch).to_csv(index_label="sample")
    files = {"source": upload(tmp_path, {"study.csv": text.encode()})}
    found = preview(files, {"target": "Group", "classes": ("a", "b"), "batch": "Plate"})
    assert found.offers["classes"] == ("a", "b", "c")
    assert found.data.classes == ("a", "b")
    assert any("batch" in warning.lower() for warning in found.warnings)
    few = preview(files, {"target": "Group", "exclude": tuple(data.y.index[data.y == "c"][:9])})
    assert few.problem.startswith("Class 'c' is too small")


def test_names_never_become_paths(tmp_path):
    folder = tmp_path / "uploads"
    folder.mkdir()
    one = upload(folder, {"../one.csv": b"\0\1"})
    several = upload(folder, {"../two.csv": b"a", str(tmp_path / "three.csv"): b"b"})
    assert set(tmp_path.rglob("*")) == {
        folder,
        *(own.path for own in (one, several, *several.parts)),
    }
    assert preview({"source": one}, {}).problem.startswith("../one.csv ")
    with pytest.raises(KeyError):
        Uploads(folder).claim([{"ticket": str(one.path), "name": "not uploaded here"}])
