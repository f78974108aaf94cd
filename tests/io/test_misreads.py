"""One table for each way in which a laboratory's file has been misread."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

from metabo_r import InputError, as_dataset, read_dataset
from metabo_r.io.question import Question

NAMES = ["β-alanine", "serine", "proline", "lactate", "citrate", "taurine", "betaine", "choline"]
IDS = [f"U{number:02}" for number in range(1, 13)]
RNG = np.random.default_rng(3)
TRUTH = pd.DataFrame(np.exp(RNG.normal(9, 1, 8) + RNG.normal(0, 0.4, (12, 8))).round(1), IDS, NAMES)
LABELS = pd.Series(np.repeat(["control", "case"], 6), IDS)
SHEET = LABELS.rename("group").rename_axis("sample").reset_index()
MZ, RT = np.linspace(90.05, 310.12, 8).round(4), RNG.uniform(1, 9, 8).round(2)


def rows(**more):
    return pd.concat([LABELS.rename("group"), TRUTH], axis=1).assign(**more).rename_axis("sample")


def columns(annotations, values=TRUTH):
    return pd.concat([pd.DataFrame(annotations, NAMES), values.T], axis=1).to_csv(index=False)


def long(sample, feature, value):
    return TRUTH.rename_axis(sample).reset_index().melt(sample, None, feature, value)


def two_headers():
    top = "Sample,," + ",,,".join(f"{name} Results" for name in NAMES) + ",,"
    body = [f"{k},Sample," + ",".join(f"1.2,{v},0.05" for v in TRUTH.loc[k]) for k in IDS]
    return "\n".join([top, "Name,Type" + ",RT,Area,FWHM" * 8, *body])


def discoverer():
    areas = TRUTH.rename("Area: {}.raw (F1)".format)
    known = {"Tags": "", "Checked": "FALSE", "Name": NAMES, "m/z": MZ, "RT [min]": RT}
    header, *lines = columns(known, areas).splitlines()
    indented = "\n,Tags,Checked,Molecular Weight,FWHM" + "," * 12 + "\n,,FALSE,89.1,0.1" + "," * 12
    return "\n".join([header, *(line + indented for line in lines)])


def with_statistics(*titles):
    halves = [TRUTH[:6], TRUTH[6:]]
    found = [half.agg(name).round(2) for half in halves for name in ("mean", "std")]
    table = pd.DataFrame(found, titles).assign(group=["control"] * 2 + ["case"] * 2)
    return pd.concat([rows()[:6], table[:2], rows()[6:], table[2:]]).rename_axis("sample")


JOINED = {"samples": SHEET}
TABLES = {
    "Skyline": (
        long("Replicate", "Molecule", "Area")
        .assign(**{"Precursor Mz": np.repeat(MZ, 12), "Background": RNG.integers(9, 99, 96)})
        .to_csv(index=False),
        JOINED,
    ),
    "MultiQuant": (
        long("Sample Name", "Component Name", "Area")
        .assign(Height=RNG.random(96), group=np.tile(LABELS, 8))
        .to_csv(index=False),
        {},
    ),
    "tidy": (
        long("code", "what", "value").assign(group=np.tile(LABELS, 8)).to_csv(index=False),
        {},
    ),
    "MassHunter": (two_headers(), JOINED),
    "El-MAVEN": (
        columns(
            {
                "label": "",
                "metaGroupId": range(8),
                "goodPeakCount": 12,
                "medMz": MZ,
                "medRt": RT,
                "maxQuality": 0.8,
                "compound": NAMES,
                "parent": MZ,
            }
        ),
        JOINED,
    ),
    "MetaboScape": (
        columns(
            {"RT [min]": RT, "Name": NAMES, "m/z meas.": MZ, "M meas.": MZ - 1, "mSigma": RT * 3}
        ),
        JOINED,
    ),
    "Compound Discoverer": (discoverer(), JOINED),
    "rows of NA": (
        ("NA," * 14 + "NA\n") * 2 + columns({"Compound": NAMES, "m/z": MZ, "RT": RT}),
        JOINED,
    ),
    "class row": (
        columns({"": NAMES, "mz": MZ, "rt": RT}).replace(
            "\n", f"\ngroup,mz,rt,{','.join(LABELS)}\n", 1
        ),
        {},
    ),
    "text in an annotation": (
        columns({"compound": NAMES, "KI_exp": [*range(901, 1600, 100), ">3000"]}),
        JOINED,
    ),
    "every column in the sample table": (
        columns({"Name": NAMES, "RT [min]": RT, "Ions": "[M+H]+"}),
        {"samples": pd.concat([pd.DataFrame({"sample": ["Name", "RT [min]", "Ions"]}), SHEET])},
    ),
    "raw and normalised": (
        columns({"Compound": NAMES}, pd.concat([TRUTH, (TRUTH / 7).rename("{}_norm".format)])),
        JOINED,
    ),
    "clinical": (
        rows(
            **{
                "Heart rate": np.linspace(60, 110, 12),
                "Temperature": 37.2,
                "HbA1c": 5.5,
                "IL-6 (pg/mL)": RNG.random(12),
            }
        ).to_csv(),
        {},
    ),
    "preparation": (
        rows(**{"vol of buffer": RNG.random(12), "Protein conc": RNG.random(12)}).to_csv(),
        {},
    ),
    "subtotals": (with_statistics("Mean", "SD", "Mean", "SD").to_csv(), {}),
    "means in columns": (
        with_statistics("control_mean", "control_sd", "case_mean", "case_sd").T.to_csv(),
        {},
    ),
    "statistics under any name": (with_statistics("U13", "U14", "U15", "U16").to_csv(), {}),
    "footnote": (rows().to_csv() + "Data from Smith et al., 2020\n", {}),
    "groups written once": (rows(group=LABELS.mask(LABELS.duplicated())).to_csv(), {}),
    "groups above the header": (",control,,,,,,case,,,,,\n" + columns({"Compound": NAMES}), {}),
}


@pytest.fixture
def read(tmp_path):
    def read_content(content, target="group", **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_dataset(path, target=target, **options)

    return read_content


def assert_true(data):
    pd.testing.assert_frame_equal(data.x, TRUTH)
    assert data.y.tolist() == LABELS.tolist()


def asked(read, content, argument, **options):
    with pytest.raises(Question) as raised:
        read(content, **options)
    question = raised.value
    assert question.argument == argument
    assert all(repr(choice) in str(question) for choice in question.choices)
    return question.choices


@pytest.mark.parametrize("name", TABLES)
def test_the_true_matrix_with_every_line_accounted_for(read, name):
    content, options = TABLES[name]
    data = read(content, **options)
    assert_true(data)
    reading, lines = data.reading, content.splitlines()
    assert set(reading["name"][reading["role"] == "sample"]) == set(IDS)
    assert set(reading["name"][reading["role"] == "feature"]) >= set(NAMES)
    assert (reading["reason"] != "").all()
    numbers = reading.groupby("axis")["number"].agg(sorted)
    assert numbers["column"] == list(range(1, lines[0].count(",") + 2))
    if len(lines) < 90:  # a long table lists the first row of each sample and feature
        assert numbers["row"] == list(range(1, len(lines) + 1))


@pytest.mark.parametrize("name", ["Skyline", "El-MAVEN", "MetaboScape", "rows of NA", "class row"])
def test_masses_are_kept(read, name):
    np.testing.assert_array_equal(read(TABLES[name][0], **TABLES[name][1]).features["mz"], MZ)


def test_what_was_set_aside_is_printed(read):
    printed = repr(read(with_statistics("Mean", "SD", "Mean", "SD").assign(CRP=1.5).to_csv()))
    assert "Summaries, left out: 'Mean', 'SD'." in printed
    assert "not features: 'group', 'CRP'." in printed


def test_a_frame_is_read_as_its_file_is():
    frame = with_statistics("U13", "U14", "Mean", "SD").assign(HbA1c=5.5)
    assert_true(as_dataset(frame, "group"))
    assert_true(as_dataset(frame.drop(columns="group"), frame["group"].tolist()))


def test_another_quantity_can_be_chosen(read):
    assert read(TABLES["MultiQuant"][0], assay="Height").x.max(axis=None) < 1


def test_repeats_in_a_long_table(read):
    table = long("Sample", "Metabolite", "Area")
    twice = read(table.replace({"serine": "proline"}).to_csv(index=False), False)
    np.testing.assert_array_equal(twice.x, TRUTH)
    again = read(table.replace({"U02": "U01"}).to_csv(index=False), False)
    np.testing.assert_array_equal(again.x, TRUTH)
    assert again.subject.nunique() == 11
    with pytest.raises(InputError, match="several values of 'β-alanine' in 'U01'"):
        read(pd.concat([table, table[:1].assign(Area=5)]).to_csv(index=False), False)


def test_a_long_table_with_uneven_labels_or_no_names(read):
    table = long("Sample", "Metabolite", "Area").assign(group=np.tile(LABELS, 8), RT=1.5)
    table.loc[[0, 13], "group"] = ["Control", ""]
    assert_true(read(table.to_csv(index=False)))
    with pytest.raises(InputError, match="no column that says which compound"):
        read(table.assign(Metabolite="").to_csv(index=False))


def test_binbase_with_pools(read):
    pooled = pd.DataFrame([TRUTH.mean() * share for share in (0.9, 1, 1.1)], ["kidney pools"] * 3)
    body = columns(
        {"BinBase name": NAMES, "ret.index": 2e5, "quant mz": 116}, pd.concat([TRUTH, pooled])
    )
    above = [
        ",,label," + ",".join([*IDS, *pooled.index]),
        ",,group," + ",".join([*LABELS, *["pools - pools"] * 3]),
    ]
    data = read(
        "\n".join([*above, "BinBase name,ret.index,quant mz" + "," * 15, *body.splitlines()[1:]])
    )
    assert_true(data)
    assert data.control_kinds.tolist() == ["qc"] * 3


def test_rows_of_metadata_above_one_repeated_quantity(read):
    values = pd.concat([TRUTH, TRUTH[:1] * 3]).set_axis(["Peak Height"] * 13)
    above = f",Label,{','.join(IDS)},Biorec001\n,group,{','.join(LABELS)},\n"
    content = above + columns({"Metabolite name": NAMES, "m/z": MZ}, values)
    assert_true(read(content))
    assert list(read(content, False).x.index) == IDS  # reference plasma is no sample


def test_a_first_column_of_classes_does_not_name_the_features(read):
    assert_true(read(columns({"lipid_class": "PC", "lipid_target": NAMES}), **JOINED))


def test_a_header_of_groups_can_be_the_target(read):
    content = rows(Time=[0, 240] * 6).rename(columns={"group": "Tissue"}).T.to_csv(header=False)
    assert read(content, "Tissue").y.tolist() == LABELS.tolist()


def test_feature_ids_that_look_like_groups(read):
    ids = [f"k{'PN'[number % 2]}__{number:04}" for number in range(8)]
    data = read(columns({"row.names": ids, "Metabolite.name": NAMES}), None)
    np.testing.assert_array_equal(data.x, TRUTH)


def test_a_dilute_sample_with_an_odd_name_stays(read):
    values = pd.concat([TRUTH, (TRUTH[:1] / 50).set_axis(["U12b"])])
    assert len(read(columns({"Compound": NAMES}, values), False).x) == 13


def test_a_failed_sample_is_left_out_by_name(read):
    table = rows().astype(object)
    table.loc["U05", NAMES] = "failed"
    for data in (read(table.to_csv()), read(table.T.to_csv()), as_dataset(table, "group")):
        pd.testing.assert_frame_equal(data.x, TRUTH.drop("U05"))
        assert "'U05' was left out: it has 'failed'" in " ".join(data.notes)


def test_values_above_the_limit_stay_at_the_top(read):
    table = rows().astype(object)
    table.loc[IDS[4:], "choline"], table.loc["U01", "serine"] = ">ULOQ", "> 99000"
    for data in (read(table.to_csv()), read(table.T.to_csv()), as_dataset(table, "group")):
        assert (data.x["choline"][4:] == TRUTH["choline"][:4].max()).all()
        assert data.x.loc["U01", "serine"] == 99000
        assert "9 values above the limit" in " ".join(data.notes)


def test_merged_cells(tmp_path):
    rows(group=LABELS.mask(LABELS.duplicated())).rename(columns={"group": "Arm"}).to_excel(
        tmp_path / "merged.xlsx", startrow=1
    )
    book = openpyxl.load_workbook(tmp_path / "merged.xlsx")
    book.active["A1"] = "Plasma"
    for cells in ("A1:J1", "B3:B8", "B9:B14"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "merged.xlsx")
    assert_true(read_dataset(tmp_path / "merged.xlsx"))


def test_a_sheet_with_an_empty_tail_is_offered_too(tmp_path):
    with pd.ExcelWriter(tmp_path / "organs.xlsx") as book:
        tail = pd.DataFrame(index=[f"PC {number}:0" for number in range(250)])
        pd.concat([rows().T, tail]).to_excel(book, sheet_name="Kidney")
        rows().T.to_excel(book, sheet_name="Lung")

    def read(_, **options):
        return read_dataset(tmp_path / "organs.xlsx", **options)

    assert asked(read, None, "assay") == ("Kidney", "Lung")
    assert_true(read(None, assay="Kidney"))


def test_a_few_broken_bytes_spoil_only_their_own_name(read):
    data = read(rows().to_csv().encode().replace(b"serine", b"ser\xe2?\x81"))
    assert list(data.x)[:3] == ["β-alanine", "ser\ufffd?\ufffd", "proline"]
    assert "encoding=" in " ".join(data.notes)


def test_another_encoding_is_asked_for(read):
    content = rows(group=["对照"] * 6 + ["病例"] * 6).to_csv().encode("gbk")
    data = read(content, encoding=asked(read, content, "encoding")[0])
    assert (list(data.x), data.classes) == (NAMES, ("对照", "病例"))
    with pytest.raises(InputError, match="encoding must be"):
        read(content, encoding="chinese please")


def test_points_that_may_group_thousands(read):
    text = "sample\tgroup\ta\tb\nx\tu\t1.550\t2.100\ny\tv\t694\t1.200\n"
    found = [read(text, decimal=mark).x["a"].tolist() for mark in asked(read, text, "decimal")]
    assert found == [[1.55, 694], [1550, 694]]
    assert read(text.replace("694", "6.940")).x["a"].tolist() == [1.55, 6.94]


def test_a_table_with_no_sign_of_its_samples(read):
    text = pd.DataFrame(RNG.normal(20, 1, (4, 5)), list("abcd"), list("stuvw")).to_csv()
    choices = asked(read, text, "orientation", target=False)
    assert [read(text, False, orientation=way).x.shape for way in choices] == [(4, 5), (5, 4)]


def test_one_question_covers_both_a_doubtful_row_and_a_doubtful_column(read):
    table = (TRUTH * 0 + RNG.lognormal(9, 0.3, TRUTH.shape)).T.assign(
        Reference=RNG.lognormal(9, 0.3, 8)
    )
    table.loc["Grip"] = np.linspace(20.5, 40.5, 13)
    text = table.to_csv(index_label="Compound")
    choices = asked(read, text, "measurements", target=False)
    assert [read(text, False, measurements=k).x.shape for k in choices] == [(12, 8), (13, 9)]


def test_a_long_clinical_block_is_asked_about_as_a_whole():
    names = ["HR", "SV", "Temperature", "pH", *"abcdefghij", "Insulin", "Leptin", "k", "IL6"]
    frame = pd.DataFrame(
        RNG.lognormal(size=(12, 48)), IDS, [*(f"PC {k}:0" for k in range(30)), *names]
    )
    choices = asked(as_dataset, frame, "measurements")
    assert list(as_dataset(frame, measurements=choices[0]).x) == list(frame)[:30]


@pytest.mark.parametrize(
    "turn", [lambda table: table, lambda table: table.T], ids=["rows", "columns"]
)
@pytest.mark.parametrize(
    "wanted", ["serine:lactate", ["serine", "PROLINE:lactate"], "^(ser|pro|lac)", "[spl]*e"]
)
def test_measurements_names_the_features(read, turn, wanted):
    assert list(read(turn(rows()).to_csv(), measurements=wanted).x) == NAMES[1:4]


def test_measurements_by_number_and_against_the_usual_names(read):
    text = rows(Insulin=1.5).to_csv()
    assert list(read(text, measurements="10:").x) == ["choline", "Insulin"]
    assert list(read(text, measurements=[3.0, 4.0]).x) == NAMES[:2]
    with pytest.raises(InputError, match="finds nothing for 'serine:valine'"):
        read(text, measurements="serine:valine")


def test_logs_are_declared_and_remembered(read):
    assert as_dataset(read(rows().to_csv(), log_base=10), positive="control").log_base == 10
    with pytest.raises(InputError, match="log_base must be above 1"):
        read(rows().to_csv(), log_base=1)


@pytest.mark.parametrize(
    ("file", "shape", "groups"),
    [
        ("groups_2_1", (6, 1), {"sex": 2, "timepoint": 3}),
        ("xcms_features_only", (40, 2603), {"sea_water_location": 2}),
        ("mixed_polarity", (6, 634), {}),
    ],
)
def test_the_examples_of_mztab(real_data, file, shape, groups):
    data = read_dataset(real_data / f"tables/mztabm/{file}.mztab", target=False)
    assert data.x.shape == shape
    assert {name: data.samples[name].nunique() for name in groups} == groups
    assert data.features["polarity"].nunique() == (2 if file == "mixed_polarity" else 1)


def long_rows(feature="Metabolite", value="Concentration"):
    return rows().reset_index(names="Sample").melt(["Sample", "group"], None, feature, value)


@pytest.mark.parametrize(
    "titles",
    [
        ("acid", "nmol_per_g"),
        ("Metabolite", "Peak_Area_norm"),
        ("FA", "Area"),
        ("Analyte", "conc_ppm"),
    ],
)
def test_a_long_table_under_any_titles_in_a_file_or_in_memory(read, titles):
    assert_true(read(long_rows(*titles).to_csv(index=False)))
    assert_true(as_dataset(long_rows(*titles), "group"))


def test_a_long_table_with_two_unknown_quantities(read):
    table = long_rows(value="uM").assign(ranked=lambda long: long["uM"].rank())
    text = table.to_csv(index=False)
    assert_true(read(text, assay=asked(read, text, "assay")[0]))
    with pytest.raises(InputError, match="Keep one of these"):
        as_dataset(table, "group")


def test_a_long_frame_keeps_the_order_of_its_factor():
    table, levels = long_rows(), ["case", "control"]
    table["group"] = pd.Categorical(table["group"], levels, ordered=True)
    assert as_dataset(table, "group").classes == tuple(levels)


@pytest.mark.parametrize("columns", [["serine"], NAMES[:3], ["Response", *NAMES[:5]]])
def test_repeated_measures_are_no_long_table(columns):
    design = {"Patient": np.repeat(list("ABCDEF"), 4), "Stimulus": list("wxyz") * 6}
    values = RNG.lognormal(3, 1, (6, len(columns))).repeat(4, 0) + RNG.random((24, len(columns)))
    table = pd.DataFrame(values, columns=columns).assign(**design)
    assert as_dataset(table, ["u", "v"] * 12).x.shape == values.shape


@pytest.mark.parametrize("area", ["Area", "Total Area"])
def test_skylines_columns_for_each_replicate(read, area):
    table = pd.DataFrame({"Peptide": NAMES, "Precursor.Mz": np.linspace(90, 200, len(NAMES))})
    for name, values in TRUTH.iterrows():
        others = {f"{name}.{k}": RNG.random(len(NAMES)) for k in ("Retention Time", "Background")}
        table = table.assign(**others, **{f"{name}.{area}": values.to_numpy()})
    assert_true(read(table.to_csv(), samples=rows()[["group"]]))


def test_masshunters_table_of_compounds(read):
    top = ["Compound Method", "", *(cell for name in TRUTH.index for cell in (name, ""))]
    lines = [top, ["Name", "Transition", *["RT", "Area"] * len(TRUTH)]]
    for name, values in TRUTH.items():
        lines.append([name, "90 -> 44", *(str(cell) for v in values for cell in (3.4, v))])
    data = read("\n".join(map(",".join, lines)), target=False)
    pd.testing.assert_frame_equal(data.x, TRUTH)


def test_a_chemical_class_does_not_turn_the_table(read):
    table = TRUTH.T.set_axis([f"S{k}" for k in range(len(TRUTH))], axis=1)
    table.insert(0, "Class", np.resize(["amino acid", "acid"], len(table)))
    assert list(read(table.to_csv(index_label="Name"), target=False).x) == NAMES


def test_a_second_table_of_the_same_samples_is_refused(read):
    with pytest.raises(InputError, match="second table"):
        read(rows().to_csv(index_label="Sample") * 2)


def test_bar_codes_and_numbered_repeats_name_the_samples(read):
    assert_true(read(rows().to_csv(index_label="barcode")))
    ids = [f"{group}.{k}" if k else group for group in ("Control", "Case") for k in range(6)]
    data = read(TRUTH.set_axis(ids).T.to_csv(index_label="Metabolite"), target=None)
    assert list(data.x.index) == ids


@pytest.mark.parametrize(
    "names", ["uvwxyzabc", ["Total_C", "VLDL_C", "LDL_C", "HDL_C", "Total_TG", "Ala", "Kyn/Trp"]]
)
def test_clean_tables_keep_every_feature(names):
    values = RNG.lognormal(10, 1, (12, len(names)))
    values[:, -1] /= values[:, -2]
    assert list(as_dataset(pd.DataFrame(values, columns=list(names)), list(LABELS)).x) == [*names]


def test_a_lone_vital_sign_beside_the_features(read):
    text = rows().assign(HR=RNG.normal(70, 5, 12).round(1)).to_csv()
    assert_true(read(text, measurements=asked(read, text, "measurements")[0]))


def test_isotopologues_of_a_long_table_are_features(read):
    light = long_rows("Name", "Intensity").assign(Label="C12 PARENT")
    heavy = light.assign(Label="C13-label-1", Intensity=light["Intensity"] / 9)
    data = read(pd.concat([light, heavy]).to_csv(index=False))
    assert list(data.x.index) == list(TRUTH.index)
    assert data.x["serine C12 PARENT"].tolist() == TRUTH["serine"].tolist()


def test_what_describes_a_long_tables_features_is_not_its_values(read):
    table = long_rows("FA", "Area")
    table = table.assign(chain=table["FA"].str.len(), bonds=table["FA"].str.count("e"))
    assert_true(read(table.to_csv(index=False)))


def test_transitions_and_errors_are_no_measurements(read):
    masses = pd.DataFrame({k: RNG.uniform(50, 300, len(NAMES)) for k in ("Q1", "Q3")}, NAMES)
    data = read(masses.join(TRUTH.T).to_csv(index_label="Compound"), target=False)
    pd.testing.assert_frame_equal(data.x, TRUTH)
    assert_true(read(rows().join((TRUTH / 9).add_suffix("_SD")).to_csv()))


def test_a_standard_diet_is_a_class(read):
    table = TRUTH.assign(group=np.repeat(["SD", "HFD", "KD"], 4))[["group", *NAMES]]
    assert set(read(table.to_csv(index=False)).classes) == {"SD", "HFD", "KD"}


def test_one_zero_byte_does_not_refuse_the_table(read):
    assert read(rows().to_csv().replace("serine", "ser\0ine")).x.shape == TRUTH.shape
