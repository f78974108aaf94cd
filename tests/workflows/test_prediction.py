from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from scipy.stats import norm
from sklearn import metrics

import metabo_r
from metabo_r import (
    InputError,
    as_dataset,
    predict,
    read_dataset,
    recalibrate,
    select_panel,
    validate_panel,
)
from metabo_r.data.run_simulation import simulate_run
from metabo_r.prepare.correction.dataset import correct_by_qcs
from metabo_r.report.parts import figures_of
from metabo_r.workflows.benchmark.verdict import gain_interval, nested_verdict

QUICK = {"repeats": 24, "permutations": 39, "rounds": 1, "seed": 1, "jobs": 1, "progress": False}
SHORT = {"splits": 3, "permutations": 39, "seed": 1, "jobs": 1, "progress": False}
SAVED = Path(__file__).parents[1] / "report" / "saved"
NAMES = ["PC(16:0/18:1)", "β-alanine", "132.0766", *(f"m{k}" for k in range(9))]

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def cohort(seed, size=30):
    y = np.repeat([0, 1], size)
    logs = np.random.default_rng(seed).normal(size=(len(y), len(NAMES)))
    logs[:, :3] += 1.6 * y[:, None]
    x = pd.DataFrame(np.exp2(12 + logs), [f"c{seed}s{k}" for k in range(len(y))], NAMES)
    return x, np.array(["healthy", "ill"])[y]


@pytest.fixture(scope="module")
def result():
    return select_panel(as_dataset(*cohort(0)), **QUICK)


def refused(result, x, why="training range|logarithms"):
    with pytest.warns(UserWarning, match="No prediction for"):
        answers = predict(result, x)
    lacking = answers["prediction"].isna()
    assert lacking.equals(answers["probability"].isna())
    assert lacking.equals(answers["reason"].notna())
    assert answers["reason"][lacking].str.contains(why).all()
    return lacking.to_numpy()


def test_features_are_matched_by_name_with_preparation_frozen(result):
    x, y = cohort(1)
    expected = predict(result, as_dataset(x, y))
    assert list(expected.columns) == ["sample", "prediction", "probability", "reason"]
    assert list(expected["sample"]) == list(x.index)
    assert np.mean(expected["prediction"] == y) > 0.8
    assert list(expected["probability"] > 0.5) == list(expected["prediction"] == "ill")
    for same in (x.iloc[:, ::-1].assign(extra=3.5, site="A"), x[list(result.panel)], as_dataset(x)):
        pd.testing.assert_frame_equal(predict(result, same), expected)
    for single in (x.iloc[[7]], x.iloc[7]):
        pd.testing.assert_frame_equal(predict(result, single), expected[7:8].reset_index(drop=True))


@pytest.mark.parametrize("rows", [1, 3, 60])
@pytest.mark.parametrize("turned", [False, True])
def test_a_file_either_way_round(result, tmp_path, rows, turned):
    x = cohort(1)[0].iloc[:rows]
    (x.T if turned else x).to_csv(tmp_path / "new.csv", index_label="id", encoding="utf-8-sig")
    pd.testing.assert_frame_equal(predict(result, tmp_path / "new.csv"), predict(result, x))


def test_missing_features_and_values(result):
    x, member = cohort(1)[0], result.coefficients.iloc[0]
    with pytest.raises(InputError, match="lacks 1 feature") as error:
        predict(result, x.drop(columns=member["feature"]))
    assert member["feature"] in str(error.value)
    gap, filled = x.copy(), x.copy()
    gap.loc["c1s0", member["feature"]], filled.loc["c1s0", member["feature"]] = (
        np.nan,
        member["fill"],
    )
    pd.testing.assert_frame_equal(predict(result, gap), predict(result, filled))
    assert refused(result, x.assign(**{member["feature"]: np.nan}), "No new sample has").all()
    with pytest.warns(UserWarning, match="left out: 'empty'"):
        predict(result, x.reindex([*x.index, "empty"]))


@pytest.mark.parametrize("preparation", [{}, {"scale": "none"}, {"log": False}])
def test_other_units_and_logs_get_no_prediction(preparation):
    result = select_panel(as_dataset(*cohort(0)), preparation=preparation, **QUICK)
    (x, y), member = cohort(1), result.panel[-1]
    for factor in (1000, 1 / 1000):
        one = x.assign(**{member: factor * x[member]})
        assert refused(result, one).all()
        assert refused(result, one.iloc[[40]]).all()
        part = np.arange(60) % 3 == 0
        for wrong in (one, factor * x):
            assert refused(result, x.mask(pd.Series(part, x.index), wrong)).tolist() == list(part)
    for logged in (np.log2(x), np.log10(x), np.log(x.iloc[[3]])):
        assert refused(result, logged).all()
    with pytest.raises(InputError, match=r"cannot be scored.*60 of 60.*extrapolate"):
        validate_panel(result, one.assign(group=y), target="group")
    with pytest.warns(UserWarning, match="extrapolated"):
        assert predict(result, one, extrapolate=True).notna().all(axis=None)
    assert "extrapolated" in repr(validate_panel(result, as_dataset(1000 * x, y), extrapolate=True))


def test_shifts_extreme_cases_and_zeros_are_predicted(result):
    x, member = cohort(1)[0], result.panel[0]
    extreme = x.copy()
    extreme.loc[["c1s58", "c1s0"], member] = 8 * x[member].max(), 0
    for honest in (4 * x, x / 4, x.assign(**{member: 30 * x[member]}), extreme):
        assert predict(result, honest)["prediction"].notna().all()


def test_logs_of_small_concentrations_and_declared_logs():
    (x, y), new = cohort(0), cohort(1)[0] / 100
    result = select_panel(as_dataset(x / 100, y), **QUICK)
    assert refused(result, np.log2(new), "logarithms").all()
    with pytest.warns(UserWarning, match="into amounts"):
        declared = predict(result, as_dataset(np.log10(new), log_base=10))
    pd.testing.assert_frame_equal(declared, predict(result, new))
    on_logs = select_panel(as_dataset(np.log2(x), y), **QUICK)
    assert predict(on_logs, np.log2(100 * new))["reason"].isna().all()
    for wrong in (100 * new, np.log2(100_000 * new)):
        assert refused(on_logs, wrong).all()


def test_normalising_makes_the_unit_of_a_whole_sample_harmless():
    result = select_panel(as_dataset(*cohort(0)), preparation={"normalize": "pqn"}, **QUICK)
    x = cohort(1)[0]
    pd.testing.assert_frame_equal(predict(result, 1000 * x), predict(result, x))


def test_a_blend_of_many_features_is_refused_only_for_what_matters():
    data = metabo_r.simulate_dataset(subjects=50, features=400, signals=2, effect=3, ions=1, seed=1)
    known = np.arange(100) % 2 == 0
    blend = metabo_r.benchmark_models(data.take(known), models="plsda", trials=1, **SHORT)
    x, leading = data.x[~known], np.array(blend.predictor.features)[blend.predictor.leading()]
    assert blend.model == "blend"
    assert predict(blend, x)["reason"].isna().all()
    for wrong in (1000 * x, np.log2(x), x.iloc[[0]] / 1000):
        assert refused(blend, wrong).all()
    assert refused(blend, x.assign(**(1000 * x[leading[:2]]))).all()
    with pytest.warns(UserWarning, match="hardly changes"):
        assert predict(blend, x.assign(**(1000 * x[leading[-1:]])))["reason"].isna().all()
    with pytest.raises(InputError, match="not independent: 50 test"):
        validate_panel(blend, data)
    assert len(blend.confusion) == 4
    assert blend.flow["count"].iloc[0] == 50


def test_a_few_refused_samples_are_counted_and_not_scored(result):
    x, y = cohort(1)
    x.iloc[:2] *= 1000
    validation = validate_panel(result, as_dataset(x, y))
    assert validation.score == validate_panel(result, as_dataset(x[2:], y[2:])).score
    assert "No prediction for 2 of 60" in "".join(validation.findings())
    assert validation.predictions["reason"].notna().tolist() == [True] * 2 + [False] * 58
    assert validation.predictions["class"].tolist() == list(y)
    assert validation.flow["count"].tolist()[:4] == [60, 2, 58, 58]


def test_repeated_names_go_by_mass_and_time_or_are_refused():
    def named(seed, order, annotated=True, drift=0.0):
        x, y = cohort(seed)
        table = pd.DataFrame({"mz": 150.0, "rt": np.arange(12.0) + drift}).iloc[order]
        frame = x.set_axis(["lactate"] * 4 + NAMES[4:], axis=1).iloc[:, order]
        return as_dataset(frame, y, features=table.reset_index(drop=True) if annotated else None)

    straight, swapped = list(range(12)), [3, 2, 1, 0, *range(4, 12)]
    result = select_panel(named(0, straight), **QUICK)
    expected = predict(result, named(1, straight))
    pd.testing.assert_frame_equal(predict(result, named(1, swapped, drift=0.1)), expected)
    for unclear in (named(1, swapped, annotated=False), named(1, straight, drift=0.5)):
        with pytest.raises(InputError, match="Several features are named 'lactate'"):
            predict(result, unclear)
    whole, half = named(0, straight, annotated=False), np.arange(60) % 3 > 0
    result = select_panel(metabo_r.subset_dataset(whole, samples=half), **QUICK)
    assert len(predict(result, metabo_r.subset_dataset(whole, samples=~half))) == 20


def test_three_classes_have_a_probability_each_and_recalibrate():
    data = metabo_r.simulate_dataset(subjects=40, features=12, effect=3, classes=3, seed=1)
    known = np.arange(120) % 2 == 0
    result, new = metabo_r.recommend_panel(data.take(known), **SHORT), data.take(~known)
    answers = predict(result, new)
    each = answers[[f"probability_{label}" for label in data.classes]]
    assert each.sum(axis=1).to_numpy() == pytest.approx(1)
    assert each.max(axis=1).equals(answers["probability"])
    assert validate_panel(result, new.take(new.y != data.classes[0])).score > 0.7
    shifted = replace(new, x=new.x * np.exp2(np.resize([2, -2], 12)))
    again = recalibrate(result, shifted, seed=1)
    assert again.score > max(again.frozen_score + 0.1, 0.75)
    assert len(again.intercepts) == 3


def test_validation_matches_scikit_learn_whichever_way_labels_are_ordered(result, tmp_path):
    x, y = cohort(2, 200)
    predicted = predict(result, x)
    validation = validate_panel(result, as_dataset(x, y, positive="healthy"), prevalence=0.2)
    values = validation.metrics.set_index("metric")["value"]
    assert validation.positive == "ill"
    assert validation.score == pytest.approx(
        metrics.balanced_accuracy_score(y, predicted["prediction"])
    )
    assert values["auc"] == pytest.approx(metrics.roc_auc_score(y, predicted["probability"]))
    assert values["recall"] == pytest.approx(np.mean(predicted["prediction"][y == "ill"] == "ill"))
    above = predicted["probability"] > 1 / (1 + np.exp(-result.specificity_threshold))
    assert values["specificity_at_threshold"] == pytest.approx(1 - above[y == "healthy"].mean())
    assert result.score_interval[0] < validation.score < result.score_interval[1]
    labelled = x.assign(group=np.char.upper(y))
    labelled.to_csv(tmp_path / "new.csv")
    assert validate_panel(result, labelled, target="group").score == validation.score
    assert validate_panel(result, tmp_path / "new.csv").score == validation.score


def test_says_when_only_the_threshold_fails(result):
    x, y = cohort(1)
    assert "threshold does not carry over" not in repr(validate_panel(result, as_dataset(x, y)))
    assert "threshold does not carry over" in repr(validate_panel(result, as_dataset(4 * x, y)))


def test_a_files_design_is_used_and_its_questions_are_settled(result, tmp_path):
    (x, y), path = cohort(1), tmp_path / "new.csv"
    once = validate_panel(result, as_dataset(x, y))
    twice = pd.concat([x, 1.01 * x.rename(index="{}b".format)])
    sex = np.resize(["F", "M"], 120)
    twice.assign(Status=np.tile(y, 2), Sex=sex, Patient=np.tile(x.index, 2)).to_csv(path)
    found = validate_panel(result, path)
    assert found.score_interval == pytest.approx(once.score_interval, abs=0.01)
    people = found.participants.set_index(["characteristic", "level"])["ill"]
    assert people.tolist() == ["30", "60", "15 (50%)", "15 (50%)"]
    alone = validate_panel(result, path, reading={"subject": False})
    assert np.ptp(alone.score_interval) < 0.8 * np.ptp(found.score_interval)
    with pytest.raises(InputError, match="no option 'subjects'"):
        validate_panel(result, path, reading={"subjects": False})
    x.assign(Status=y, **{"Injection order": range(60)}).to_csv(path)
    assert validate_panel(result, path).findings()[0].startswith("No answer")
    with pytest.raises(InputError, match="cannot be told apart"):
        recalibrate(result, path)


@pytest.mark.parametrize("size", [1, 3])
def test_training_samples_are_no_validation(size):
    (x, y), (fresh, labels) = cohort(0), cohort(1)
    result = metabo_r.recommend_panel(as_dataset(x, y), size=size, **SHORT)
    rounded = x.map(lambda value: float(f"{value:.3g}")).set_axis(fresh.index)
    members = list(result.panel)
    for again in (x, rounded, rounded[members], x[members].round(-2), 2 * x):
        for use in (validate_panel, recalibrate)[: 1 + (again is x)]:
            with pytest.raises(InputError, match="not independent"):
                use(result, as_dataset(again, y))
    fresh.iloc[7] = rounded.iloc[3]
    with pytest.raises(InputError, match=r"1 test sample.*'c1s7'"):
        validate_panel(result, as_dataset(fresh, labels))


def test_a_model_of_corrected_data_meets_cohorts_with_and_without_qcs():
    run = {"samples": 80, "features": 30, "signals": 3, "effect": 0.6, "drift": 0.5}
    raw, new = simulate_run(seed=1, **run), simulate_run(seed=2, **run)
    result = metabo_r.recommend_panel(correct_by_qcs(raw), **SHORT)

    def without_qcs(data):
        return as_dataset(data.x, data.y, batch=data.batch)

    aligned, bare = (validate_panel(result, own) for own in (new, without_qcs(new)))
    assert "aligned them" in aligned.steps[0]
    assert "used as measured" in bare.steps[0]
    assert aligned.score > max(0.85, bare.score + 0.1)
    assert "not aligned" in validate_panel(result, new, same_qc=False).steps[0]
    with pytest.warns(UserWarning, match="aligned them"):
        assert predict(result, new)["prediction"].equals(aligned.predictions["prediction"])
    assert refused(result, replace(new, x=np.log2(new.x), controls=np.log2(new.controls))).all()
    for again in (raw, without_qcs(raw), correct_by_qcs(raw)):
        with pytest.raises(InputError, match="not independent: 80 test"):
            validate_panel(result, again)


def test_recalibration_mends_a_shift_and_scores_itself_honestly(result):
    (x, y), (later, labels) = cohort(1, 60), cohort(2, 1000)
    again = recalibrate(result, as_dataset(4 * x, y), seed=1)
    assert again.frozen_score < 0.65
    assert again.frozen_score_interval[1] < again.score_interval[0]
    validation = validate_panel(again, as_dataset(4 * later, labels))
    assert again.score_interval[0] < validation.score < again.score_interval[1]
    value = validation.metrics.set_index("metric")["value"]
    assert value["specificity_at_threshold"] == pytest.approx(0.9, abs=0.07)
    _, low, high = again.metrics.set_index("metric").loc["calibration_intercept"]
    assert low < value["calibration_intercept"] < high < 1.5
    before, after = (predict(own, 4 * x)["probability"] for own in (result, again))
    assert logit(after).to_numpy() == pytest.approx(
        again.slope * logit(before) + again.intercepts[0], abs=1e-5
    )
    terms = again.coefficients
    by_hand = np.log2(4 * x[terms["feature"]]) @ terms["weight"].to_numpy() + terms["intercept"][0]
    assert by_hand.to_numpy() == pytest.approx(logit(after))
    shuffled = recalibrate(result, as_dataset(4 * x[::-1], y[::-1]), seed=1)
    assert shuffled.score == again.score
    for seen in (as_dataset(4 * x, y), as_dataset(*cohort(0))):
        with pytest.raises(InputError, match="not independent"):
            validate_panel(again, seen)
    with pytest.raises(InputError, match="needs 5 subjects of each class"):
        recalibrate(result, as_dataset(x[56:], y[56:]))


def test_no_sample_is_judged_by_a_decision_that_saw_its_label(result):
    x, y = cohort(1, 10)
    again = recalibrate(result, as_dataset(x, y), seed=1)
    held_out, fitted = (logit(t["probability"]) for t in (again.predictions, predict(again, x)))
    assert (np.where(y == "ill", 1, -1) * (fitted - held_out)).mean() > 0.01


def quantities(seed, size, shift=0.0):
    """A skewed outcome that also follows age, as does one feature."""
    rng = np.random.default_rng(seed)
    logs, age = rng.normal(size=(size, len(NAMES))), rng.normal(50, 10, size)
    logs[:, 5] += age / 10
    y = np.exp(0.35 * logs[:, :3].sum(axis=1) + age / 50 + 0.25 * rng.normal(size=size))
    x = pd.DataFrame(np.exp2(12 + logs + shift), [f"c{seed}s{k}" for k in range(size)], NAMES)
    return as_dataset(x.assign(intake=y, age=age), "intake", covariates="age")


@pytest.mark.parametrize("workflow", ["recommend_panel", "benchmark_models"])
def test_a_number_gets_intervals_that_cover(workflow):
    options = {"models": "plsda", "trials": 1} if workflow == "benchmark_models" else {}
    result, new = (
        getattr(metabo_r, workflow)(quantities(0, 200), **SHORT, **options),
        quantities(1, 1000),
    )
    answers = predict(result, new)
    assert list(answers.columns) == ["sample", "prediction", "low", "high", "reason"]
    covered = new.y.between(answers["low"].to_numpy(), answers["high"].to_numpy()).mean()
    assert 0.92 < covered < 0.985
    validation = validate_panel(result, new.x.assign(intake=new.y))
    value = validation.metrics.set_index("metric")["value"]
    assert value[["r_squared", "rmse", "mae", "coverage"]].tolist() == pytest.approx(
        [
            metrics.r2_score(new.y, answers["prediction"]),
            metrics.root_mean_squared_error(new.y, answers["prediction"]),
            metrics.mean_absolute_error(new.y, answers["prediction"]),
            covered,
        ]
    )
    assert "wrong level" in repr(validate_panel(result, quantities(2, 150, 1.5)))
    again = recalibrate(result, quantities(2, 150, 1.5), seed=1)
    later = validate_panel(again, quantities(3, 1000, 1.5)).metrics.set_index("metric")["value"]
    assert again.frozen_score < 0 < 0.3 < later["r_squared"]
    assert later["coverage"] > 0.9
    assert "R² (now" in repr(metabo_r.plan_study(result))
    assert "validation_agreement" in figures_of(validation)
    with pytest.raises(InputError, match="predicts a number"):
        validate_panel(result, as_dataset(*cohort(1)))


def test_results_of_format_1_refuse_what_they_can():
    for folder in SAVED.glob("0.[12].0"):
        analysis, kernel = (
            metabo_r.load_result(folder / f"{n}.zip") for n in ("analysis", "kernel")
        )
        x = analysis.data.x.fillna(analysis.data.x.median())
        for result in (analysis, analysis.panel, analysis.benchmark, kernel):
            assert predict(result, x)["reason"].isna().all()
            assert refused(result, 1000 * x).all()
            assert refused(result, np.log2(x)).all()
            if result is analysis.benchmark:
                assert "could not be checked" in repr(validate_panel(result, analysis.data))
                continue
            with pytest.raises(InputError, match="not independent"):
                validate_panel(result, analysis.data)


def test_a_planned_study_reaches_its_precision(result):
    plan = metabo_r.plan_study(result, precision=0.08, prevalence=0.3)
    goal = plan.goals.set_index("goal").loc["sensitivity"]
    assert plan.validation_subjects == goal["subjects"]
    assert plan.verdict_subjects is None
    assert goal["cases"] == round(0.3 * goal["subjects"])
    share = goal["expected"]
    by_hand = norm.ppf(0.975) ** 2 * share * (1 - share) / 0.08**2
    assert by_hand < goal["cases"] < 2.2 * by_hand
    x, y = cohort(5, int(goal["controls"]))
    kept = slice(int(goal["subjects"]))
    found = validate_panel(result, as_dataset(x[kept], y[kept])).metrics.set_index("metric")
    assert (found["high"] - found["low"])[["auc", "recall", "specificity"]].max() <= 0.16
    with pytest.raises(InputError, match="no model to validate"):
        metabo_r.plan_study(replace(result, predictor=None))


def test_a_plan_settles_an_open_verdict():
    found = metabo_r.benchmark_models(as_dataset(*cohort(0)), models="plsda", trials=1, **SHORT)
    assert metabo_r.plan_study(replace(found, verdict="multivariate")).verdict_subjects is None
    gain, error = 0.02, 0.05
    undecided = replace(
        found, verdict="inconclusive", gain=gain, gain_interval=gain_interval(gain, error)
    )
    size, rng = metabo_r.plan_study(undecided).verdict_subjects, np.random.default_rng(0)
    # The study is extended: the truth is uncertain, and the new subjects are pooled with the old.
    further = rng.normal(rng.normal(gain, error, 4000), error * np.sqrt(60 / (size - 60)))
    pooled = (60 * gain + (size - 60) * further) / size
    verdicts = [nested_verdict(gain_interval(g, error * np.sqrt(60 / size))) for g in pooled]
    assert np.mean(np.array(verdicts) != "inconclusive") == pytest.approx(0.8, abs=0.03)


def test_bad_input(result):
    x, y = cohort(1)
    for newdata, message in (
        (x, "no class labels"),
        (as_dataset(x, np.where(y == "ill", "sick", y)), "does not know the class 'sick'"),
        (as_dataset(x[:9], y[:9]), "needs two classes"),
        (as_dataset(x, y, batch=y), "cannot be separated"),
        (x.to_numpy(), "matched by name"),
    ):
        with pytest.raises(InputError, match=message):
            validate_panel(result, newdata)
    with pytest.raises(InputError, match="select_panel"):
        predict(x, x)


@pytest.mark.parametrize("model", ["svm_rbf", "tree"])
def test_a_tuned_champion(model):
    options = {"models": model, "trials": 4, "protocol": "published"}
    champion = metabo_r.benchmark_models(as_dataset(*cohort(0)), **options, **SHORT)
    x, y = cohort(1)
    assert validate_panel(champion, as_dataset(x, y)).score > 0.7
    assert refused(champion, 1000 * x).all()


def test_the_lung_cohorts_from_discovery_to_recalibration(real_data):
    files = [real_data / "tables" / "metaboanalyst" / f"lung_cohort{k}.csv" for k in (1, 2)]
    first, second = map(read_dataset, files)
    shared = first.x.columns.intersection(second.x.columns)
    discovery = metabo_r.subset_dataset(first, features=shared)
    panel = metabo_r.recommend_panel(discovery, size=3, seed=1, jobs=1, progress=False)
    validation, again = validate_panel(panel, files[1]), recalibrate(panel, files[1], seed=1)
    assert (len(shared), validation.predictions["prediction"].count()) == (137, 83)
    assert set(panel.panel) == {"pyruvic acid", "adenosine-5-phosphate", "pyrophosphate"}
    assert panel.score > 0.97
    frozen, refitted = (own.metrics.set_index("metric")["value"] for own in (validation, again))
    names = ["balanced_accuracy", "recall", "specificity", "specificity_at_threshold", "auc"]
    assert frozen[names].tolist() == pytest.approx([0.52, 0.98, 0.06, 0.03, 0.74], abs=0.035)
    assert refitted[names].tolist() == pytest.approx([0.68, 0.65, 0.72, 0.91, 0.74], abs=0.035)
    assert frozen["calibration_intercept"] < -3 < -0.1 < refitted["calibration_intercept"] < 0.1
    assert refitted["auc"] == pytest.approx(frozen["auc"])
    assert validation.findings()[1].startswith("The frozen rule has a sensitivity of")
    assert metabo_r.plan_study(again).validation_subjects == pytest.approx(183, abs=10)
    assert {"validation_roc", "validation_decision_curve"} <= figures_of(validation).keys()
