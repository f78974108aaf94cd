import runpy
import tracemalloc
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

import metabo_r
from metabo_r import InputError, ion_rules, simulate_dataset
from metabo_r.ions.annotations import ion_annotations
from metabo_r.ions.groups import group_profile
from metabo_r.ions.signals import profile_signals
from metabo_r.prepare.study import code_study

pytestmark = pytest.mark.filterwarnings("error")

BENCHMARK = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks/ion_grouping.py"))
# Sucrose, 342.1162, C12H22O11.
SUCROSE = {
    "positive": {
        "343.1235": "[M+H]+",
        "344.1268": "[M+H]+ +1",
        "365.1054": "[M+Na]+",
        "381.0794": "[M+K]+",
        "325.1129": "[M+H-H2O]+",
        "297.1180": "[M+H-HCOOH]+",
        "685.2397": "[2M+H]+",
        "707.2216": "[2M+Na]+",
        "202.0343": "[M+Na+K]2+",
    },
    "negative": {
        "341.1089": "[M-H]-",
        "377.0856": "[M+Cl]-",
        "379.0827": "[M+Cl]- +2",
        "387.1144": "[M+FA-H]-",
        "401.1301": "[M+HAc-H]-",
        "363.0909": "[M+Na-2H]-",
        "323.0984": "[M-H-H2O]-",
        "683.2251": "[2M-H]-",
    },
}


def group_ions(source, **options):
    return metabo_r.group_ions(source, **{"shuffles": 0, "jobs": 1, "progress": False} | options)


def study(*metabolites, background="M{}.7T30", **design):
    """Each argument names the features of one metabolite, tallest first. Unrelated ones follow."""
    data = simulate_dataset(features=40, ions=1, signals=0, missing=0, seed=1, **design)
    rng, columns = np.random.default_rng(1), {}
    for index, names in enumerate(metabolites):
        for place, name in enumerate(names):
            columns[name] = data.x.iloc[:, index] * rng.lognormal(-place / 2, 0.08, len(data.x))
    rest = data.x.iloc[:, len(metabolites) :]
    rest.columns = [background.format(1000 + 7 * index) for index in range(rest.shape[1])]
    x = pd.concat([pd.DataFrame(columns), rest], axis=1)
    features = pd.DataFrame({"feature": x.columns}, index=x.columns)
    return replace(data, x=x, features=features, controls=x.iloc[:0])


def grouped(result):
    return [set(names.split("; ")) for names in result.groups["features"]]


@pytest.mark.parametrize(("nominal", "least"), [(False, (0.95, 0.90)), (True, (0.85, 0.80))])
def test_precision_and_recall_on_simulated_fingerprints(nominal, least):
    precision, recall = BENCHMARK["accuracy"](range(10, 13), nominal=nominal)
    assert precision >= least[0]
    assert recall >= least[1]


@pytest.mark.parametrize("polarity", SUCROSE)
@pytest.mark.parametrize("nominal", [False, True])
def test_the_ions_of_sucrose(polarity, nominal):
    truth = {mz[: 3 if nominal else None]: ion for mz, ion in SUCROSE[polarity].items()}
    if nominal and polarity == "negative":
        del truth["379"]  # the bin of [M+K-2H]- too
    ions = group_ions(
        study(truth, background="{}" if nominal else "{}.7123"), polarity=polarity
    ).ions
    ions = ions.dropna(subset="group")
    assert dict(zip(ions["feature"], ions["ion"], strict=True)) == truth
    assert ions["neutral_mass"].to_numpy() == pytest.approx(342 if nominal else 342.1162, abs=2e-4)


def test_an_unstated_polarity_is_inferred_and_said():
    result = group_ions(study(SUCROSE["negative"], background="{}.7123"))
    assert result.ions["ion"][0] == "[M-H]-"
    assert "negative ions were assumed" in repr(result)


def test_joined_modes_meet_in_one_group():
    result = group_ions(
        study(["P343.1235", "N341.1089"], ["P205.0972", "N206.1005"], background="P{}.7123")
    )
    assert grouped(result) == [{"P343.1235", "N341.1089"}]


def test_salts_without_a_protonated_ion_a_decoy_and_a_double_charge():
    salts, decoy = ["M365.1054T5.20", "M381.0794T5.21"], "M343.1235T9.80"
    pair = ["M530.7880T12.00", "M531.2897T12.00"]  # bradykinin, 1059.5614
    result = group_ions(study([*salts, decoy], pair, background="M{}.7123T30"), polarity="positive")
    assert grouped(result) == [set(salts), set(pair)]
    assert result.groups["ions"].tolist() == ["[M+Na]+; [M+K]+", "[M+2H]2+; [M+2H]2+ +1"]
    assert result.groups["neutral_mass"].tolist() == pytest.approx([342.1162, 1059.5614], abs=2e-4)


def test_tolerances_are_kept_and_can_be_widened():
    data = study(["P343.1235", "P365.1254"], background="P{}.7123")
    assert group_ions(data).grouped == 0
    assert group_ions(data, ppm=50).grouped == group_ions(data, mz_tolerance=0.02).grouped == 2


@pytest.mark.parametrize("cause", ["class", "batch", "intensity"])
def test_a_shared_cause_is_no_confirmation(cause):
    data = study(["P343.1235"], ["P365.1054"], background="P{}.7123", batches=2, batch_effect=0)
    x = data.x.copy()
    if cause == "intensity":
        x = x.mul(np.random.default_rng(0).lognormal(0, 2, 60), axis=0)
    else:
        x.loc[data.y == "case" if cause == "class" else data.batch == "B1", x.columns[:2]] *= 50
    assert spearmanr(x.iloc[:, :2]).statistic > 0.7
    assert group_ions(replace(data, x=x)).grouped == 0


def test_shared_non_detects_are_no_confirmation():
    data = study(["P343.1235"], ["P365.1054"], background="P{}.7123")
    x = data.x.copy()
    x.iloc[::2, :2] = 0
    assert group_ions(replace(data, x=x)).grouped == 0


def test_repeated_injections_do_not_turn_chance_into_correlation():
    data = study(background="metabolite {}", subjects=5, replicates=8)
    assert (data.x.corr().to_numpy()[np.triu_indices(40, 1)] > 0.7).sum() > 5
    assert group_ions(data).grouped <= 2


def test_rival_readings_are_shown():
    result = group_ions(study(["P200", "P217"], background="P{}"))  # ammonia gained, or lost
    assert result.groups["ions"][0] == "[M+H]+; [M+NH4]+"
    assert result.ions["rivals"][0].startswith("[M+H-NH3]+ of 216")
    rival = result.rivals[result.rivals["rival"] == 1]
    assert set(rival["ion"]) == {"[M+H-NH3]+", "[M+H]+"}
    assert rival["odds"].between(0.1, 1).all()


def test_users_extend_the_rules():
    data = study(["P343.1235", "P375.1497"], background="P{}.7123")
    assert group_ions(data).grouped == 0
    rules = ion_rules({"ion": "[M+MeOH+H]+", "charge": 1.0, "mass_shift": 33.033491})
    assert len(rules) == len(ion_rules()) + 1
    assert group_ions(data, rules=rules).ions["ion"][1] == "[M+MeOH+H]+"


def test_features_without_mz_get_correlation_groups():
    result = group_ions(
        study(["1.32", "1.34", "4.11"], ["2.54", "2.66"], background="0.{}"), shuffles=5
    )
    assert grouped(result) == [{"1.32", "1.34", "4.11"}, {"2.54", "2.66"}]
    assert result.ions[["ion", "neutral_mass"]].isna().all(axis=None)
    assert set(result.groups["evidence"]) == {"correlation"}
    assert np.isnan(result.chance_grouped)
    assert "correlation alone" in repr(result)


def test_no_groups_is_a_result_with_typed_tables():
    none, some = (
        group_ions(study(), shuffles=5),
        group_ions(study(["M200T1", "M217T1"], background="M{}T9")),
    )
    assert repr(none).startswith("No groups among 40 signals.")
    for name in ("ions", "groups", "rivals"):
        assert getattr(none, name).dtypes.equals(getattr(some, name).dtypes)


def test_shuffled_labels_tell_real_groups_from_chance():
    data = BENCHMARK["fingerprint"](nominal=True, polarity="negative", metabolites=25)
    real = group_ions(data, shuffles=39, seed=1)
    assert 0 < real.chance_grouped < real.grouped / 2
    assert real.p_value == 1 / 40
    assert group_ions(data, shuffles=39, seed=1, jobs=2).chance_grouped == real.chance_grouped
    names = np.random.default_rng(0).permutation(data.x.columns)
    features = pd.DataFrame({"feature": names}, index=names)
    fake = group_ions(
        replace(data, x=data.x.set_axis(names, axis=1), features=features), shuffles=39, seed=1
    )
    assert fake.p_value > 0.05


def test_labels_and_the_order_of_rows_and_columns_are_not_needed():
    data = simulate_dataset(features=120, signals=0, seed=2)
    x = data.x.iloc[::-1, ::-1]
    other = replace(data, x=x, y=None, classes=(), features=data.features[::-1], controls=x[:0])
    truth = {
        frozenset(part.index) for _, part in data.features.groupby("metabolite") if len(part) > 1
    }
    for source in (data, other):
        assert set(map(frozenset, grouped(group_ions(source)))) == truth
    assert group_ions(other, top=5).ions["feature"].tolist() == x.mean().nlargest(5).index.tolist()


def result_with(profile, data):
    shared = {"classes": data.classes, "positive": data.positive, "origin": data.origin()}
    return SimpleNamespace(profile=profile, **shared)


def test_a_profile_is_regrouped_without_the_data():
    data = simulate_dataset(features=120, seed=2)
    profile = profile_signals(code_study(data), np.arange(100)[::-1])
    saved = result_with(profile, data)
    assert group_ions(saved).ions.equals(group_profile(profile))
    assert group_profile(profile)["feature"].tolist() == sorted(data.x.columns)[99:59:-1]
    assert "top 100 signals only" in repr(group_ions(saved, top=500))


def test_correlations_are_spearmans_within_class():
    data = simulate_dataset(features=12, missing=0, signals=3, effect=5, seed=1)
    logs = np.log(data.x.sort_index(axis=1))
    expected = (logs - logs.groupby(data.y).transform("mean")).corr("spearman")
    found = profile_signals(code_study(data), range(12)).correlations()
    assert found.to_numpy() == pytest.approx(expected.to_numpy(), abs=1e-9)


@pytest.mark.parametrize("columns", [[], [0], [0, 1, 2, 3]])
def test_constant_empty_and_few_features(columns):
    data = simulate_dataset(subjects=2, features=4, signals=0, seed=1)
    x = data.x.copy()
    x.iloc[:, 0], x.iloc[:, 1] = 0.1, np.nan
    profile = profile_signals(code_study(replace(data, x=x)), columns)
    assert profile.correlations().shape == (len(columns), len(columns))
    assert group_profile(profile)["group"].isna().tolist() == [True] * len(columns)


@pytest.mark.parametrize(
    ("name", "mz", "rt", "polarity"),
    [
        ("N341", 341, None, "negative"),
        ("M71.0126T15.2", 71.0126, 15.2, None),
        ("M71T900_2", 71, 15, None),
        ("pos_M71.01T2", 71.01, 2, "positive"),
        ("mz 59.0128", 59.0128, None, None),
        ("m/z=59,0128 neg", 59.0128, None, "negative"),
        ("11.14_546.3562m/z", 546.3562, 11.14, None),
        ("X132.0766", 132.0766, None, None),
        ("132.0766/4.5", 132.0766, 4.5, None),
        ("240.0402_11.66", 240.0402, 11.66, None),
        ("240.0402_2", 240.0402, None, None),
        ("11.14_545.3489n", None, None, None),
        ("M1", None, None, None),
        ("3.25", None, None, None),
        ("PC(16:0/18:1)", None, None, None),
        ("", None, None, None),
    ],
)
def test_names(name, mz, rt, polarity):
    found = ion_annotations(pd.DataFrame({"feature": [name]})).iloc[0, 1:]
    assert [None if pd.isna(value) else value for value in found] == [mz, rt, polarity]


def test_annotations_come_first_and_serial_numbers_are_no_masses():
    given = pd.DataFrame(
        {"feature": ["N341", "N342"], "mz": [341.1, None], "polarity": ["+", None]}
    )
    assert ion_annotations(given)[["mz", "polarity"]].to_numpy().tolist() == [
        [341.1, "positive"],
        [342, "negative"],
    ]
    for names in ([f"M{number}" for number in range(1, 200)], ["P450", "serine", "citrate"]):
        assert ion_annotations(pd.DataFrame({"feature": names}))["mz"].isna().all()
    compound = pd.DataFrame({"feature": ["M85.9854T0.87"], "Calc. MW": [85.98543]})
    assert ion_annotations(compound)["mz"].isna().all()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"polarity": "pos"}, "polarity must be"),
        ({"ppm": -1}, "ppm"),
        ({"top": 2.5}, "top"),
        ({"min_correlation": 70}, "min_correlation"),
        ({"rules": "[M+Li]+"}, "table like ion_rules"),
        ({"rules": {"ion": "x", "charge": 1}}, "no column 'mass_shift'"),
        ({"rules": {"ion": "x", "charge": "+", "mass_shift": 7}}, "'x' must have a whole charge"),
        ({"rules": ion_rules()[:0]}, "no ion with a charge"),
    ],
)
def test_bad_options_are_named(options, words):
    with pytest.raises(InputError, match=words):
        group_ions(study(), **options)


def test_a_plain_table_is_refused():
    with pytest.raises(InputError, match="forest_significance or a Dataset, got DataFrame"):
        group_ions(study().x)


def test_memory_stays_far_below_a_full_correlation_matrix():
    data = simulate_dataset(subjects=15, features=8000, seed=1)
    tracemalloc.start()
    result = group_ions(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8000**2 * 8 / 8
    right, found, true = BENCHMARK["pair_counts"](data, result.ions)
    assert right > 0.98 * max(found, true)


def test_real_fingerprints_group_beyond_chance(real_data):
    data = metabo_r.read_dataset(
        real_data / "tables/abr1_neg.csv", target="day", classes=["H", "2"]
    )
    reference = pd.read_csv(real_data / "reference/abr1_neg_importance_H_2.tsv", sep="\t")
    study, top = code_study(data), np.argsort(-reference.iloc[:, 1].to_numpy())[:40]
    profile = profile_signals(study, study.columns_of(data.x.columns[top]))
    source = result_with(profile, data)
    result = group_ions(source, shuffles=100, seed=1)
    for pair in ({"N503", "N504"}, {"N579", "N580"}, {"N1083", "N1084"}):
        assert any(pair <= group for group in grouped(result))
    assert result.p_value < 0.05
