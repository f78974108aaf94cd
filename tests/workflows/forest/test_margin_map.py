import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

import metabo_r as mr
from metabo_r.workflows.forest import sammon

QUICK = {"trees": 200, "permutations": 39, "seed": 1, "progress": False}
needs_r = pytest.mark.usefixtures("with_r")


@pytest.fixture
def without_r(monkeypatch):
    monkeypatch.setattr(sammon, "_r_sammon", lambda: None)


def in_mass(distances, folder):
    np.savetxt(folder / "distances.txt", distances, fmt="%.17g")
    code = """d <- as.dist(as.matrix(read.table(commandArgs(TRUE))))
    map <- MASS::sammon(d, trace = FALSE)
    cat(sprintf("%.15g", c(map$stress, t(map$points))))"""
    printed = subprocess.check_output(["Rscript", "-e", code, folder / "distances.txt"], text=True)
    stress, *points = map(float, printed.split())
    return np.reshape(points, (-1, 2)), stress


@pytest.fixture(scope="module")
def abr1_map(real_data):
    data = mr.read_dataset(real_data / "tables/abr1_neg.csv", target="day")
    return mr.margin_map(data, protocol="published", trees=4000, permutations=0, seed=1)


def test_abr1_margins_match_random_forest(abr1_map, real_data):
    reference = pd.read_csv(real_data / "reference/abr1_neg_margins.tsv", sep="\t").iloc[:-1]
    ours = [abr1_map.margins.loc[pair.a, pair.b] for pair in reference.itertuples()]
    assert ours == pytest.approx(reference["margin"].tolist(), abs=0.025)
    places = abr1_map.coordinates.set_index("class")
    assert pdist(places).min() == pdist(places.loc[["H", "1"]])[0]
    assert abr1_map.distances.loc["H", "1"] == 0.01


@needs_r
def test_abr1_coordinates_are_those_of_mass(abr1_map, tmp_path, without_r):
    points, stress = in_mass(abr1_map.distances, tmp_path)
    assert abr1_map.engine == "MASS::sammon"
    assert abr1_map.coordinates[["x", "y"]].to_numpy() == pytest.approx(points, abs=1e-9)
    assert abr1_map.stress == pytest.approx(stress, abs=1e-4)
    _, by_scipy, engine = sammon.sammon_map(abr1_map.distances.to_numpy())
    assert engine == "scipy"
    assert by_scipy <= max(1.05 * stress, stress + 0.001)


@needs_r
@pytest.mark.parametrize("size", [4, 9, 25])
def test_scipy_does_as_well_as_mass(size, tmp_path, without_r):
    distances = squareform(pdist(np.random.default_rng(size).random((size, 5))))
    assert sammon.sammon_map(distances)[1] <= 1.05 * in_mass(distances, tmp_path)[1] + 1e-6


@pytest.mark.parametrize("scipy_only", [False, True])
@pytest.mark.parametrize(
    "distances",
    [[0.01] * 3, [0.01] * 10, [0.1, 0.2, 0.1], [0.01, 0.5, 0.01], [0.01, 0.5, 0.5, 0.5, 0.5, 0.5]],
    ids=["alike", "many alike", "on a line", "no triangle", "twins"],
)
def test_degenerate_distances_give_a_finite_map(distances, scipy_only, request):
    if scipy_only:
        request.getfixturevalue("without_r")
    points, stress, _ = sammon.sammon_map(squareform(distances))
    assert np.isfinite(points).all()
    assert stress < 1


def test_two_classes_lie_their_margin_apart():
    result = mr.margin_map(mr.simulate_dataset(subjects=15, effect=2, seed=1), **QUICK)
    assert np.ptp(result.coordinates["x"]) == pytest.approx(result.margins.loc["case", "control"])
    assert (result.stress, result.engine) == (0, "exact")


@pytest.mark.parametrize("classes", [4, 8])
def test_only_pairs_with_the_shifted_class_are_significant(classes):
    data = mr.simulate_dataset(subjects=12, features=40, signals=0, classes=classes, ions=1, seed=2)
    x = data.x.copy()
    x.loc[data.y == "case1", x.columns[:8]] *= 5
    pairs = mr.margin_map(replace(data, x=x), **QUICK | {"permutations": 199}).pairs
    shifted = (pairs["a"] == "case1") | (pairs["b"] == "case1")
    assert pairs["significant"][shifted].all()
    assert pairs["significant"][~shifted].mean() < 0.15


def test_shared_signals_tell_common_from_unique():
    data = mr.simulate_dataset(subjects=20, features=60, signals=0, classes=4, ions=1, seed=3)
    x, (common, twin, only_1, only_2) = data.x.copy(), data.x.columns[:4]
    x[twin] = x[common] * np.random.default_rng(0).uniform(0.9, 1.1, len(x))
    x.loc[data.y.isin(["case1", "case2"]), [common, twin]] *= 6
    x.loc[data.y == "case1", only_1] *= 6
    x.loc[data.y == "case2", only_2] *= 6
    result = mr.shared_signals(replace(data, x=x), reference="control", **QUICK)
    assert result.comparisons["significant"].tolist() == [True, True, False]
    found = result.features.set_index("feature")
    assert set(found.index[found["shared"]]) == {common, twin}
    assert found.loc[only_2, "found_in"] == "case2 against control"
    strongest = result.correlations.loc[result.correlations["correlation"].idxmax()]
    assert {strongest["feature_1"], strongest["feature_2"]} == {common, twin}


def test_noise_shares_no_signals():
    data = mr.simulate_dataset(subjects=10, features=40, signals=0, classes=3, seed=4)
    result = mr.shared_signals(data, **QUICK)
    assert result.features.empty
    assert result.features["shared"].dtype == bool
    assert "none of 3 comparisons" in repr(result)
    with pytest.raises(mr.InputError, match="reference must be one of 'control'"):
        mr.shared_signals(data, reference="healthy")
