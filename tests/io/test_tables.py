"""Plain tables as people save them."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from metabo_r import InputError, read_dataset

NAMES = ["PC(16:0/18:1)", "Créatine", "132.0766", "[M+H]+", "1,6-Anhydro"]
IDS = [f"P{number:02}" for number in range(12)]
VALUES = np.random.default_rng(0).lognormal(7, 1.5, (12, 5)).round(2)
LABELS = ["control", "case"] * 6


def table():
    frame = pd.DataFrame(VALUES, columns=NAMES)
    frame.insert(0, "Group", LABELS)
    frame.insert(0, "Sample", IDS)
    return frame


def turned(frame):
    return frame.set_index(frame.columns[0]).T.rename_axis("Sample").reset_index()


def text_of(frame, separator=",", number=str):
    cells = frame.map(lambda cell: number(cell) if isinstance(cell, float) else cell)
    return cells.to_csv(index=False, sep=separator, lineterminator="\n")


def german(value):
    return f"{value:,.2f}".translate(str.maketrans(",.", ".,"))


@pytest.fixture
def read(tmp_path):
    def read_content(content, **options):
        content = text_of(content) if isinstance(content, pd.DataFrame) else content
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_dataset(path, **options)

    return read_content


def assert_clean(data):
    pd.testing.assert_frame_equal(data.x, pd.DataFrame(VALUES, IDS, NAMES), check_exact=True)
    assert data.y.tolist() == LABELS
    assert data.classes == ("control", "case")


SAVED = {
    "clean": text_of,
    "tabs": lambda t: text_of(t, "\t"),
    "bars": lambda t: text_of(t, "|"),
    "decimal commas": lambda t: text_of(t, ";", lambda v: str(v).replace(".", ",")),
    "quoted decimal commas": lambda t: text_of(t, ",", lambda v: str(v).replace(".", ",")),
    "thousands commas": lambda t: text_of(t, ",", "{:,.2f}".format),
    "thousands points": lambda t: text_of(t, ";", german),
    "thousands spaces": lambda t: text_of(t, ";", lambda v: german(v).replace(".", "\u202f")),
    "exponents": lambda t: text_of(t, ",", "{:.8E}".format),
    "title": lambda t: "Results, March\n\n" + text_of(t),
    "separator line": lambda t: "sep=;\n" + text_of(t, ";"),
    "footnote": lambda t: text_of(t) + "\nValues are peak areas\n",
    "empty rows": lambda t: text_of(t).replace("\n", "\n,,,\n\n"),
    "empty columns": lambda t: "".join(f",{line},,\n" for line in text_of(t).splitlines()),
    "repeated header": lambda t: text_of(t.iloc[:3]) + text_of(t.iloc[3:]),
    "spaces": lambda t: text_of(t, ";").replace(";", " ; "),
    "windows": lambda t: text_of(t).replace("\n", "\r\n").encode("cp1252"),
    "old mac": lambda t: text_of(t).replace("\n", "\r"),
    "byte-order mark": lambda t: text_of(t).encode("utf-8-sig"),
    "unicode text": lambda t: text_of(t, "\t").encode("utf-16"),
    "letter case": lambda t: text_of(t).replace("Group", "GROUP").replace("case", "Case", 1),
    "write.table": lambda t: text_of(t, "\t").removeprefix("Sample\t"),
    "write.table with spaces": lambda t: text_of(t, " ").removeprefix("Sample "),
}


@pytest.mark.parametrize("target", ["group", None])
@pytest.mark.parametrize("layout", [table, lambda: turned(table())], ids=["rows", "columns"])
@pytest.mark.parametrize("saved", SAVED)
def test_reads_like_the_clean_file(read, saved, layout, target):
    assert_clean(read(SAVED[saved](layout()), target=target))


def test_a_workbook_with_notes_and_a_sample_sheet(tmp_path):
    with pd.ExcelWriter(tmp_path / "study.xlsx") as book:
        pd.DataFrame({"Notes": ["Run in March"]}).to_excel(book, sheet_name="About", index=False)
        table().drop(columns="Group").to_excel(book, sheet_name="Areas", index=False, startrow=2)
        table().iloc[::-1, :2].to_excel(book, sheet_name="Metadata", index=False)
    assert_clean(read_dataset(tmp_path / "study.xlsx", target="Group"))


@pytest.mark.parametrize("name", ["{}_{}", "{}{}", "{}_{}_rep1", "{}"])
def test_conditions_as_prefixes(read, name):
    ids = [name.format(label, number) for number, label in enumerate(LABELS)]
    data = read(pd.DataFrame(VALUES.T, NAMES, ids).assign(Remarks="checked").to_csv(sep="\t"))
    assert data.y.tolist() == LABELS
    assert data.subject is None
    np.testing.assert_array_equal(data.x, VALUES)


def test_an_unproved_mark_is_refused_until_it_is_named(read):
    text = "id;class;a;b\nx;u;1,234;2,500\ny;v;3,100;7\n"
    with pytest.raises(InputError, match=r"row 2.*'a'.*'1,234'.*decimal="):
        read(text, target="class")
    assert read(text, target="class", decimal=",").x.loc["x", "a"] == 1.234
    assert read(text, target="class", decimal=".").x.loc["x", "a"] == 1234


def test_a_column_with_the_other_mark_is_refused(read):
    frame = table()
    frame[NAMES[-1]] = frame[NAMES[-1]].map(german)
    with pytest.raises(InputError, match="1,6-Anhydro"):
        read(frame)


def test_markers_are_missing_and_counted(read):
    frame = table().astype(object)
    frame.iloc[:7, 3] = ["<LOD", "NF", "n.d.", "NA", "", "< 0.5", "NF"]
    data = read(frame)
    assert data.x.isna().sum().tolist() == [0, 7, 0, 0, 0]
    assert any("7 values read as missing: 2 'NF'" in note for note in data.notes)


@pytest.mark.parametrize("layout", [lambda frame: frame, turned])
@pytest.mark.parametrize("word", ["high", "12_2", "inf", "1.2.3"])
def test_other_text_names_its_row_and_column(read, layout, word):
    frame = table().astype(object)
    frame.iloc[4, 3] = word
    with pytest.raises(InputError) as error:
        read(layout(frame), target="Group")
    assert all(part in str(error.value) for part in ("P04", "Créatine", word))


def test_blank_and_repeated_names_are_told_apart(read):
    frame = table().set_axis(["Sample", "Group", "β-alanine", "", "a", "a", "a (2)"], axis=1)
    assert list(read(frame).x) == ["β-alanine", "F2", "a", "a (3)", "a (2)"]


@pytest.mark.parametrize("layout", [lambda frame: frame, turned])
def test_metadata_joins_by_id_as_text(read, layout):
    frame = table().iloc[:5].drop(columns="Group").assign(Sample=["001", "1", "1-A", "01", "x"])
    samples = pd.DataFrame({"id": ["y", "01", "1-A", "1", "001"], "class": list("aabba")})
    data = read(layout(frame), samples=samples, target="class")
    assert data.y.to_dict() == {"001": "a", "1": "b", "1-A": "b", "01": "a"}
    assert "1 id only in the measurements: 'x'." in data.notes
    assert "1 id only in the sample table: 'y'." in data.notes


def test_metadata_that_cannot_be_joined(read):
    frame = table().drop(columns="Group")
    with pytest.raises(InputError, match="'P00'"):
        read(frame, samples=pd.DataFrame({"id": list("abcdefghijkl"), "class": LABELS}))
    with pytest.raises(InputError, match=r"differ for the same id: 'P00'"):
        read(frame, samples=pd.DataFrame({"id": [*IDS, "P00"], "class": [*LABELS, "case"]}))


@pytest.mark.parametrize("layout", [lambda frame: frame, turned])
def test_numbers_that_are_not_measurements(read, layout):
    extra = {
        "X": np.arange(1, 13),
        "Injection order": np.arange(12)[::-1] * 2,
        "Age (years)": np.linspace(30, 71, 12),
        "maternal_bmi": np.linspace(19, 31, 12),
        "sick": [0, 1] * 6,
    }
    data = read(layout(table().assign(**extra)), target="Group")
    assert_clean(data)
    assert set(extra) <= set(data.samples)
    assert any("recode" in note and "'sick'" in note for note in data.notes)
    assert data.order.iloc[0] == 22


def test_excluding_a_feature_casts_no_doubt_on_the_others(read):
    assert list(read(table(), exclude=NAMES[1]).x) == [NAMES[0], *NAMES[2:]]
    with pytest.raises(InputError, match="'party'"):
        read(table(), target="Group", exclude="party")


def test_numeric_ids_under_any_name(read):
    data = read(table().assign(Sample=np.arange(12) * 731 + 5).rename(columns={"Sample": "Tube"}))
    assert (list(data.x), data.x.index[1]) == (NAMES, "736")


def test_masses_and_times_are_not_samples(read):
    frame = turned(table())
    frame.insert(1, "m/z", ["", 760.585, 132.077, 132.076, 200.1, 163.06])
    frame.insert(2, "RT (s)", ["", 60.0, 120, 90, 30, 6])
    data = read(frame, target="Group")
    assert_clean(data)
    assert data.features["rt"].tolist() == [1, 2, 1.5, 0.5, 0.1]


def test_controls_leave_the_classes_whatever_classes_says(read):
    frame = table().assign(Group=["QC", "Blank", "pooled QC", "", *LABELS[4:]])
    data = read(frame, target="Group", classes=["case", "control"])
    assert data.control_kinds.to_dict() == {"P00": "qc", "P01": "blank", "P02": "qc"}
    assert (len(data.x), data.positive) == (8, "control")
    assert all(word in " ".join(data.notes) for word in ("QC", "blank", "'P03'"))


def test_several_groupings_are_listed_and_new_samples_need_none(read):
    frame = table().assign(Sex=list("MMF") * 4)
    with pytest.raises(InputError, match="'Group', 'Sex'"):
        read(frame)
    for new in (read(frame, target=False), read(frame[:1]), read(table().drop(columns="Group"))):
        assert (new.y, new.classes, list(new.x)) == (None, (), NAMES)


@pytest.mark.parametrize("title", ["Group", ""])
def test_labels_above_the_sample_names(read, title):
    body = pd.DataFrame(VALUES.T, NAMES, IDS).rename_axis("Metabolite")
    body.insert(0, "HMDB", "HMDB0001")
    assert_clean(read(f",{title},{','.join(LABELS)}\n{body.to_csv()}"))


def test_chemical_classes_above_the_feature_names(read):
    assert_clean(read(",,Lipids,Acids,,Other,\n" + text_of(table())))


def test_one_feature_under_a_blank_corner(read):
    single = pd.DataFrame(VALUES[:, :1], IDS, NAMES[:1])
    pd.testing.assert_frame_equal(read(single.to_csv(), target=False).x, single, check_names=False)


def test_totals_and_units_are_no_features(read):
    lines = text_of(pd.DataFrame(VALUES.T, NAMES, IDS).reset_index(names="Compound")).splitlines()
    lines = [lines[0], ",(µM)" * 12, *lines[1:], "Total" + ",9.5" * 12]
    assert list(read("\n".join(lines)).x) == NAMES


def test_orientation_settles_a_bare_table(read):
    text = pd.DataFrame(VALUES.T, NAMES, IDS).to_csv()
    assert list(read(text).x) == NAMES
    assert list(read(text, orientation="samples_in_rows").x) == IDS
    assert list(read(text, orientation="samples_in_columns").x) == NAMES


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "empty"),
        ("a,b,c\n", {}, "no rows"),
        (table().to_csv(header=False, index=False), {}, "no header"),
        (
            "Name,Class,a_1,a_2,b_1,b_2\nx,PC,1,2,3,4\ny,PC,5,6,7,8\nz,TG,1,2,3,5\n",
            {},
            "orientation=",
        ),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", {}, "not a text table"),
        (text_of(table())[:-20], {}, "row 13 has 5 cells"),
        (text_of(table()).replace("P03,", "P03,x,"), {}, "row 5 has 8 cells"),
        (text_of(table()).replace("P03,", '"P03,'), {}, "row 5.*quotation"),
        (text_of(table()), {"target": "Grupe"}, "no column 'Grupe'.*'Group'"),
        (text_of(table()), {"target": "Créatine", "outcome": "number"}, "outcome"),
        (text_of(table()), {"classes": ["control", "cas"]}, "no class 'cas'.*'case'"),
        (text_of(table()), {"assay": "pos"}, "assay must name"),
        (text_of(table()), {"subject_pattern": "("}, "regular expression"),
        (text_of(table()), {"subject_pattern": r"P0(\d)"}, "'P10'"),
    ],
    ids=lambda value: "" if len(value) > 30 else None,
)
def test_bad_input_names_its_cause(read, content, options, message):
    with pytest.raises(InputError, match=message):
        read(content, **options)


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match=r"no file or folder.*absent\.csv"):
        read_dataset(tmp_path / "absent.csv")


def test_reading_loads_no_modelling_library(tmp_path):
    table().to_csv(tmp_path / "table.csv", index=False)
    script = (
        "import sys, metabo_r; metabo_r.read_dataset(sys.argv[1]);"
        "print({'numba', 'sklearn', 'statsmodels'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", script, tmp_path / "table.csv"])
    assert output.strip() == b"set()"
