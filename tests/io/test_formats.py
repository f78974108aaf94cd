"""Random studies written in every layout read back equal, and damaged files get a message."""

import json
import zipfile
from dataclasses import dataclass

import numpy as np
import openpyxl
import pytest

from metabo_r import InputError, list_assays, read_dataset
from metabo_r.io import files

STEMS = ["β-alanine", "PC(16:0/18:1)", "1,3-diol", "5'-AMP", "a;b", "[M+H]+", "TG 52:2"]


@dataclass
class Study:
    ids: list
    labels: list
    names: list
    values: np.ndarray

    @property
    def by_sample(self):
        return [["" if np.isnan(v) else repr(v) for v in row] for row in self.values.tolist()]

    @property
    def by_feature(self):
        """Number, name, m/z, minutes and the cells of each feature."""
        columns = zip(self.names, zip(*self.by_sample, strict=True), strict=True)
        return [(k, name, 100.25 + k, 1.5 + k, cells) for k, (name, cells) in enumerate(columns, 1)]

    @property
    def sample_rows(self):
        return [["id", "class"], *zip(self.ids[::-1], self.labels[::-1], strict=True)]


def random_study(seed):
    rng = np.random.default_rng(seed)
    samples, features = rng.integers(6, 16), rng.integers(2, 12)
    values = rng.lognormal(rng.uniform(-8, 15), 2, (samples, features))
    values *= rng.choice([1, -1, 0], values.shape, p=[0.8, 0.1, 0.1])
    values[1:, 1:][rng.random((samples - 1, features - 1)) < 0.15] = np.nan
    labels = rng.permutation(np.resize(["wild type", "mutant"], samples)).tolist()
    ids = [f"{rng.choice(['S', '0', 'run-'])}{number}" for number in rng.permutation(samples)]
    return Study(ids, labels, [f"{rng.choice(STEMS)} {k}" for k in range(features)], values)


def write(path, rows, separator=","):
    def cell(value):
        return f'"{value}"' if separator in str(value) else str(value)

    path.write_text("".join(separator.join(map(cell, row)) + "\n" for row in rows), "utf-8")
    return path


def write_book(path, sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(list(row))
    book.save(path)
    return path


def in_rows(s, folder):
    rows = [[i, y, *cells] for i, y, cells in zip(s.ids, s.labels, s.by_sample, strict=True)]
    return write(folder / "t.csv", [["Sample", "class", *s.names], *rows], ";")


def in_columns(s, folder):
    rows = [[name, *cells] for _, name, _, _, cells in s.by_feature]
    return write(folder / "t.csv", [["Sample", *s.ids], ["class", *s.labels], *rows])


def w4m(s, folder):
    rows = [[name, *cells] for _, name, _, _, cells in s.by_feature]
    write(folder / "x_dataMatrix.tsv", [["", *s.ids], *rows], "\t")
    write(folder / "x_sampleMetadata.tsv", s.sample_rows, "\t")
    variables = [[name, mz, rt] for _, name, mz, rt, _ in s.by_feature]
    write(folder / "x_variableMetadata.tsv", [["", "mz", "rt"], *variables[::-1]], "\t")
    return folder


def mzmine2(s, folder):
    header = ["row ID", "row m/z", "row retention time", "row identity (main ID)"]
    header += [f"{i} Peak {kind}" for kind in ("RT", "height", "area") for i in s.ids]
    filler = [7] * 2 * len(s.ids)
    rows = [[k, mz, rt, name, *filler, *cells, ""] for k, name, mz, rt, cells in s.by_feature]
    return write(folder / "t.csv", [[*header, ""], *rows])


def mzmine3(s, folder):
    header = ["id", "area", "mz", "mz_range:min", "rt", "compound_db_identity:compound_name"]
    header += [f"datafile:{i}:{kind}" for kind in ("feature_state", "area") for i in s.ids]
    state = ["DETECTED"] * len(s.ids)
    rows = [[k, 9, mz, mz, rt, name, *state, *cells] for k, name, mz, rt, cells in s.by_feature]
    return write(folder / "t.csv", [header, *rows])


def xcms(s, folder):
    header = ["", "mzmed", "mzmin", "rtmed", "npeaks", "KO", "WT", "ms_level", *s.ids]
    rows = [
        [name, mz, mz, rt * 600, 6, 3, k % 3, 1, *cells] for k, name, mz, rt, cells in s.by_feature
    ]
    return write(folder / "t.csv", [header, *rows])


def compound_discoverer(s, folder):
    header = ["Checked", "Name", "m/z", "RT [min]", "Area (Max.)", "Group Area: A"]
    header += [f"{kind}: {i}.raw (F{len(i)})" for kind in ("Norm. Area", "Area") for i in s.ids]
    rows = [
        [False, name, mz, rt, 9, 9, *[1] * len(cells), *cells]
        for _, name, mz, rt, cells in s.by_feature
    ]
    rows.insert(1, ["", "Checked", "Ion", "Charge"])
    return write_book(folder / "t.xlsx", {"Compounds": [header, *rows]})


def msdial(s, folder):
    header = ["Alignment ID", "Average Rt(min)", "Average Mz", "Metabolite name", "EI spectrum"]
    above = [
        ["", "", "", "", "Class", *s.labels, "NA"],
        ["", "", "", "", "File type", *["Sample"] * len(s.ids), "NA"],
        ["", "", "", "", "Injection order", *range(len(s.ids)), "Average"],
    ]
    rows = [[k, rt, mz, name, "70:1 71:9", *cells, 5] for k, name, mz, rt, cells in s.by_feature]
    return write(folder / "t.txt", [*above, [*header, *s.ids, "mutant"], *rows], "\t")


def progenesis(s, folder):
    gap = [""] * (len(s.ids) - 1)
    spans = [y if k == 0 or y != s.labels[k - 1] else "" for k, y in enumerate(s.labels)]
    above = [["", "", "", "Raw abundance", *gap, ""], ["", "", "", *spans, ""]]
    header = ["Compound", "m/z", "Retention time (min)", *s.ids, "Accepted Compound ID"]
    rows = [[name, mz, rt, *cells, 17] for _, name, mz, rt, cells in s.by_feature]
    return write(folder / "t.csv", [*above, header, *rows])


def cimcb(s, folder):
    header = ["Idx", "SampleID", "Class", "Batch", *(f"M{k}" for k, *_ in s.by_feature)]
    rows = [[k, s.ids[k], s.labels[k], 1, *cells] for k, cells in enumerate(s.by_sample)]
    peaks = [["Idx", "Name", "Label"], *([k, f"M{k}", name] for k, name, *_ in s.by_feature)]
    return write_book(folder / "t.xlsx", {"Data": [header, *rows], "Peak": peaks})


def metabolon_tables(s, folder):
    chemicals = [[k + 34, "LC/MS Neg", name] for k, name, *_ in s.by_feature]
    header = ["PARENT_SAMPLE_NAME", *(row[0] for row in chemicals)]
    sheets = {
        "Data Key & Explanation": [["Tab", "Meaning"], ["Peak Area Data", "Unnormalised"]],
        "Chemical Annotation": [["CHEM_ID", "PLATFORM", "CHEMICAL_NAME"], *chemicals[::-1]],
        "Sample Meta Data": [["PARENT_SAMPLE_NAME", "CLASS"], *s.sample_rows[1:]],
        "Peak Area Data": [header, *([i, *c] for i, c in zip(s.ids, s.by_sample, strict=True))],
        "Log Transformed Data": [header, *([i, *[1] * len(s.names)] for i in s.ids)],
    }
    return write_book(folder / "t.xlsx", sheets)


def metabolon_steps(s, folder):
    above = [["", "", "", "SAMPLE NAME", *s.ids], ["", "", "", "RUN DAY", *[1] * len(s.ids)]]
    header = ["PATHWAY SORTORDER", "BIOCHEMICAL", "MASS", "Group    HMDB", *s.labels]
    rows = [[k, name, mz, "HMDB01", *cells] for k, name, mz, _, cells in s.by_feature]
    return write_book(folder / "t.xlsx", {"OrigScale": [*above, header, *rows]})


def biocrates(s, folder):
    header = ["Plate Bar Code", "Sample Type", "Sample Identification", "class", "Measurement Time"]
    limits = [
        ["", "", "", "", title, *[cell] * len(s.names)]
        for title, cell in (("Class", "Lipids"), ("LOD (calc.)", 0.5))
    ]
    rows = [
        [1, "Sample", s.ids[k], s.labels[k], "2020.10.05", *c] for k, c in enumerate(s.by_sample)
    ]
    quality = [1, "QC Level 2", "MetaDis", "", "2020.10.05", *[2] * len(s.names)]
    table = [["Concentration [µM]"], [*header, *s.names], *limits, quality, *rows]
    return write(folder / "t.txt", [*table, ["Analyte Intensity [cps]"], *rows], "\t")


def mwtab_head(s):
    factors = [
        ["SUBJECT_SAMPLE_FACTORS  ", "-", i, f"class:{y} | sex:F", "a=1"]
        for i, y in s.sample_rows[1:]
    ]
    return [["#METABOLOMICS WORKBENCH STUDY_ID:ST1 ANALYSIS_ID:AN1"], *factors]


def mwtab(s, folder):
    rows = [[name, *cells] for _, name, _, _, cells in s.by_feature]
    block = [["MS_METABOLITE_DATA_START"], ["Samples", *s.ids], ["Factors", *s.labels], *rows]
    return write(folder / "t.txt", [*mwtab_head(s), *block, ["MS_METABOLITE_DATA_END"]], "\t")


def mwtab_results(s, folder):
    rows = [[name, *cells] for _, name, _, _, cells in s.by_feature]
    write(folder / "t_Results.txt", [["m/z_RT", *s.ids], *rows], "\t")
    return write(
        folder / "t.txt", [*mwtab_head(s), ["MS:MS_RESULTS_FILE", "t_Results.txt UNITS:x"]], "\t"
    )


def mwtab_json(s, folder):
    data = [dict(zip(s.ids, c, strict=True), Metabolite=name) for _, name, _, _, c in s.by_feature]
    document = {
        "METABOLOMICS WORKBENCH": {"ANALYSIS_ID": "AN1"},
        "SUBJECT_SAMPLE_FACTORS": [
            {"Sample ID": i, "Factors": {"class": y}} for i, y in s.sample_rows[1:]
        ],
        "MS_METABOLITE_DATA": {"Units": "area", "Data": data},
    }
    (folder / "t.json").write_text(json.dumps(document))
    return folder / "t.json"


def mztab(s, folder):
    assays = [f"assay[{k + 1}]" for k in range(len(s.ids))]
    rows = [
        ["MTD", "mzTab-version", "2.0.0-M"],
        *(["MTD", a, i] for a, i in zip(assays, s.ids, strict=True)),
    ]
    for k, label in enumerate(sorted(set(s.labels)), 1):
        members = "|".join(a for a, y in zip(assays, s.labels, strict=True) if y == label)
        rows += [
            ["MTD", f"study_variable[{k}]", label],
            ["MTD", f"study_variable[{k}]-assay_refs", members],
        ]
    rows.append(["SMH", "SML_ID", "chemical_name", *(f"abundance_{a}" for a in assays)])
    rows += [
        ["SML", k, name, *(c or "null" for c in cells)] for k, name, _, _, cells in s.by_feature
    ]
    return write(folder / "t.mztab", rows, "\t")


def isatab(s, folder):
    runs = [f"run {k}" for k in range(len(s.ids))]
    samples = [["blood", i, y, "NCIT"] for i, y in s.sample_rows[1:]]
    header = ["Source Name", "Sample Name", "Factor Value[class]", "Term Source REF"]
    write(folder / "s_t.txt", [header, *samples], "\t")
    assays = [[i, run, "m_renamed.tsv"] for i, run in zip(s.ids, runs, strict=True)]
    header = ["Sample Name", "MS Assay Name", "Metabolite Assignment File"]
    write(folder / "a_t.txt", [header, *assays[::-1]], "\t")
    rows = [[name, mz, rt, 9606, *cells] for _, name, mz, rt, cells in s.by_feature]
    header = ["metabolite_identification", "mass_to_charge", "retention_time", "taxid"]
    write(folder / "m_t.tsv", [[*header, *runs], *rows], "\t")
    return folder


def isatab_zip(s, folder):
    members = list(isatab(s, folder).iterdir())
    with zipfile.ZipFile(folder / "t.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for member in members:
            archive.write(member, f"study/{member.name}")
            member.unlink()
    return folder / "t.zip"


NEED_SAMPLES = [mzmine2, mzmine3, xcms, compound_discoverer]
HAVE_MASSES = [*NEED_SAMPLES, w4m, msdial, progenesis, isatab, isatab_zip]
LAYOUTS = [*HAVE_MASSES, in_rows, in_columns, cimcb, metabolon_tables, metabolon_steps, biocrates]
LAYOUTS += [mwtab, mwtab_results, mwtab_json, mztab]


def written(layout, seed, tmp_path):
    study, folder = random_study(seed), tmp_path / str(seed)
    folder.mkdir()
    source = layout(study, folder)
    samples = write(folder / "samples.csv", study.sample_rows) if layout in NEED_SAMPLES else None
    return study, source, samples


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_study_reads_back_equal(layout, tmp_path):
    for seed in range(8):
        study, source, samples = written(layout, seed, tmp_path)
        data = read_dataset(source, samples=samples)
        np.testing.assert_array_equal(data.x, study.values)
        assert (list(data.x.index), list(data.x)) == (study.ids, study.names)
        assert (data.y.tolist(), data.positive) == (study.labels, "mutant")
        if layout in HAVE_MASSES:
            assert data.features["mz"].tolist() == [mz for _, _, mz, _, _ in study.by_feature]


def damaged(content, rng):
    start, stop = sorted(rng.integers(0, len(content), 2))
    lines = content.split(b"\n")
    line = rng.integers(len(lines))
    junk = [b'"', b"\t", b",", b"\n", b"\0", b"x", rng.bytes(3)][rng.integers(7)]
    return [
        content[:start],
        content[start:],
        content[:start] + content[stop:],
        content[:start] + junk + content[start + 1 :],
        b"\n".join(lines[:line] + lines[line + 1 :]),
        b"\n".join(lines[: line + 1] + lines[line:]),
    ][rng.integers(6)]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_damaged_files_raise_only_input_errors(layout, tmp_path):
    _, source, samples = written(layout, 0, tmp_path)
    rng, parts, refused = np.random.default_rng(1), sorted((tmp_path / "0").iterdir()), 0
    for attempt in range(40):
        part = parts[attempt % len(parts)]
        content = part.read_bytes()
        part.write_bytes(damaged(content, rng))
        try:
            data = read_dataset(source, samples=samples)
            assert data.x.shape == (len(data.samples), len(data.features))
        except InputError:
            refused += 1
        part.write_bytes(content)
    assert refused


def test_other_versions_of_the_values_are_assays(tmp_path):
    _, source, samples = written(mzmine2, 0, tmp_path)
    assert list_assays(source) == ["height", "area"]
    assert (read_dataset(source, samples=samples, assay="Height").x == 7).all(axis=None)


def test_msdial_file_types_outrank_the_class(tmp_path):
    study, source, _ = written(msdial, 0, tmp_path)
    types = source.read_text("utf-8").replace("\tSample" * 3, "\tBlank\tQC\tStandard", 1)
    source.write_text(types, "utf-8")
    data = read_dataset(source)
    assert (data.control_kinds.tolist(), list(data.x.index)) == (["blank", "qc"], study.ids[3:])


def test_assay_rows_of_one_sample_are_one_subject(tmp_path):
    study, folder, _ = written(isatab, 0, tmp_path)
    assay = folder / "a_t.txt"
    assay.write_text(
        assay.read_text().replace(f"{study.ids[1]}\trun 1\t", f"{study.ids[0]}\trun 1\t")
    )
    assert read_dataset(folder).subject.tolist() == [study.ids[0]] * 2 + study.ids[2:]


def test_a_missing_results_file_is_named(tmp_path):
    _, source, _ = written(mwtab_results, 0, tmp_path)
    source.with_name("t_Results.txt").unlink()
    with pytest.raises(InputError, match=r"t_Results\.txt"):
        read_dataset(source)


def test_a_zip_that_expands_too_far_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("t.csv", b"0" * 101_000_000)
    with pytest.raises(InputError, match="expands"):
        read_dataset(tmp_path / "t.zip")


def test_a_file_past_the_limit_is_refused(tmp_path, monkeypatch):
    _, source, _ = written(in_rows, 0, tmp_path)
    monkeypatch.setattr(files, "MOST_BYTES", source.stat().st_size - 1)
    with pytest.raises(InputError, match="past the limit"):
        read_dataset(source)


def test_a_sheet_with_a_far_off_cell_is_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "id", 1
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="stray cells"):
        read_dataset(tmp_path / "t.xlsx")
