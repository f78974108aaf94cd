"""Public studies and tool exports, against what their sources state."""

import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier

from metabo_r import InputError, list_assays, read_dataset
from metabo_r.io.reading import read_matrix


def rows_of(path):
    return list(pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False).itertuples())


def test_every_table_gives_its_features_and_class_sizes(real_data):
    for row in rows_of(real_data / "expected.tsv"):
        samples = real_data / row.samples if row.samples else None
        data = read_dataset(real_data / row.source, target=row.target or None, samples=samples)
        expected = {k: int(n) for k, n in (part.split("=") for part in row.classes.split(";"))}
        assert data.x.shape[1] == int(row.features), row.source
        assert data.y.value_counts()[list(expected)].to_dict() == expected, row.source
        assert data.x.columns.is_unique
        assert data.features.index.equals(data.x.columns)


def published_task(real_data, row):
    choice = {"classes": [row.control, row.case]} if row.control else {"positive": row.case}
    return read_dataset(
        real_data / "isatab" / row.study, target=row.target, assay=row.assay, **choice
    )


def best_stump_score(data):
    x = data.x.loc[:, data.x.isna().mean() <= 0.2].fillna(0).to_numpy(dtype=np.float32)
    y = (data.y == data.positive).to_numpy()
    scores = np.zeros(x.shape[1])
    for seed in range(11, 19):
        train, test = train_test_split(np.arange(len(y)), test_size=0.2, random_state=seed)
        for feature in range(x.shape[1]):
            stump = DecisionTreeClassifier(max_depth=1).fit(x[train, feature, None], y[train])
            right = stump.predict(x[test, feature, None]) == y[test]
            scores[feature] += np.mean([right[y[test] == k].mean() for k in set(y[test])]) / 8
    return scores.max()


def test_every_published_task_has_its_class_sizes(real_data):
    for row in rows_of(real_data / "reference" / "published_tasks.tsv"):
        data = published_task(real_data, row)
        sizes = data.y.value_counts()[list(data.classes)].tolist()
        assert sizes == [int(row.n_control), int(row.n_case)], row
        if row.study in ("MTBLS161", "MTBLS242"):  # few features, so quick
            assert best_stump_score(data) == pytest.approx(float(row.univariate), abs=1e-9)


def test_every_matrix_of_every_study_reads(real_data):
    for study in (real_data / "isatab").iterdir():
        for assay in list_assays(study):
            matrix = read_matrix(study, assay=assay)
            assert len(matrix.x) >= 76
            assert set(matrix.factors) & set(matrix.groupings())


def test_unusable_studies_name_the_reason(real_data):
    for study in (real_data / "isatab-unusable").iterdir():
        with pytest.raises(InputError, match=r"no abundances|too few samples"):
            read_dataset(study)


def test_columns_map_to_samples_through_the_assay_file(real_data):
    data = read_dataset(real_data / "isatab/MTBLS60", assay="UPLC", target="Diagnosis")
    assert data.samples.loc["00031849A", "MS Assay Name"] == 1
    assert any("disagree" in note for note in data.notes)


def test_a_zip_reads_like_its_folder(real_data, tmp_path):
    archive = shutil.make_archive(tmp_path / "study", "zip", real_data / "isatab", "MTBLS161")
    zipped, folder = read_dataset(archive), read_dataset(real_data / "isatab/MTBLS161")
    pd.testing.assert_frame_equal(zipped.x, folder.x)
    assert (zipped.x == 1012.8).any(axis=None)  # written 1,012.80


def test_two_assays_join_by_sample(real_data):
    study = real_data / "isatab/MTBLS2028"
    data = read_dataset(study, target="treatment", assay=list_assays(study))
    assert data.features["assay"].value_counts().tolist() == [141, 4]
    alone = read_dataset(study, target="treatment", assay="Lipid")
    np.testing.assert_array_equal(data.x.iloc[:, 4:], alone.x.loc[data.x.index])


def test_biocrates(real_data):
    data = read_dataset(real_data / "tables/biocrates/MxP_Quant_500.xlsx", target="Tissue")
    assert data.y.value_counts().tolist() == [18] * 4
    assert data.x.iloc[0, :3].to_dict() == {"C0": 203, "C2": 29.5, "C3": 39.2}
    assert data.control_kinds.tolist() == ["blank"] * 3


def test_metabolon(real_data):
    data = read_dataset(real_data / "tables/metabolon/example.xlsx", target="BOX_ID")
    assert list_assays(real_data / "tables/metabolon/example.xlsx") == ["OrigScale", "ScaledImp"]
    assert data.x.shape == (100, 100)
    assert data.x.loc["ind1", "met1"] == 11.03146373
    assert np.isnan(data.x.loc["ind3", "met1"])


def test_mwtab_text_and_json_agree(real_data):
    text, json = (
        read_dataset(real_data / f"tables/mwtab/ST000017_AN000035.{end}", target="running capacity")
        for end in ("txt", "json")
    )
    pd.testing.assert_frame_equal(text.x, json.x)
    pd.testing.assert_frame_equal(text.features, json.features)


@pytest.mark.parametrize(
    ("source", "mz", "minutes"),
    [
        ("mzmine/FeatureMatrix.csv", 150.1277307, 1.051655),
        ("msdial/Height_v5.txt", 71.0108, 0.738),
        ("xcms/features.csv", 470.1837028, 820.01 / 60),
        ("progenesis/export.csv", 546.356206340362, 11.1382666666667),
        ("mztabm/MTBLS263.mztab", 114.0654, 413.81 / 60),
    ],
)
def test_masses_and_times(real_data, source, mz, minutes):
    first = read_dataset(real_data / "tables" / source, target=False).features.iloc[0]
    assert (first["mz"], first["rt"]) == (mz, minutes)


def test_design_from_a_sample_table_and_the_ids(real_data):
    folder = real_data / "tables/MTBLS79"
    data = read_dataset(
        folder / "peaks.txt",
        samples=folder / "samples.txt",
        target="class",
        batch="batch",
        subject_pattern=r"_([CS]\d+)",
    )
    assert (data.subject.nunique(), data.batch.nunique(), len(data.controls)) == (20, 4, 38)
    assert data.order["batch01_C05"] == 4
