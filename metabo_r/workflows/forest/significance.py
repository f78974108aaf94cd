"""Is the forest trustworthy, and which signals explain it?"""

import numpy as np
import pandas as pd

from metabo_r.core.errors import check_count
from metabo_r.core.results import FALSE_DISCOVERY_RATE
from metabo_r.core.runtime import Progress, Run
from metabo_r.data.dataset import Dataset
from metabo_r.ions.groups import group_profile
from metabo_r.ions.signals import profile_signals
from metabo_r.models.breiman import ForestGrower, sample_margins
from metabo_r.prepare.preparation import PreparationLike
from metabo_r.prepare.study import Protocol, Study, open_study
from metabo_r.stats.covariates import covariate_value
from metabo_r.workflows.forest import held_out
from metabo_r.workflows.forest.grade import GRADED_SIGNALS, grade_forest, grade_sentence
from metabo_r.workflows.forest.null import SIGNAL_P_VALUE, Null, score_p_value, tally
from metabo_r.workflows.forest.result import ForestResult

_QUANTILES = (0.9, 0.95, 0.99)
_PROFILED_SIGNALS = 200


def forest_significance(
    data: Dataset,
    *,
    protocol: Protocol = "nested",
    trees: int = 1000,
    permutations: int = 2000,
    test: Dataset | str | None = None,
    preparation: PreparationLike = None,
    seed: int | None = None,
    jobs: int | None = None,
    progress: Progress = True,
) -> ForestResult:
    """Test a random forest, and each of its signals, against forests on shuffled labels.

    Parameters
    ----------
    data
        A data set with two classes or more.
    protocol
        ``"nested"`` balances classes in bootstraps and scores, respects subjects and batches, and
        controls the false discovery rate. ``"published"`` repeats the forest paper: plain
        bootstraps, p = b / B, and signals significant at a p-value of 0.0025.
    trees
        Trees per forest.
    permutations
        Label shuffles, each with a new forest.
    test
        An independent data set, matched by feature name; or the name of a batch of ``data``,
        which is then kept out of everything else.
    preparation
        A `Preparation`, or a dict of its fields.
    seed, jobs, progress
        The seed fixes the result for any number of jobs (threads; by default all cores).

    Returns
    -------
    ForestResult
        ``accuracy``, ``margin``, ``p_value``, ``accuracy_p_value``, ``null_quantiles``,
        ``features``, ``grade`` and the other fields that the class lists.
    """
    run = Run(seed, jobs, progress)
    trees, permutations = check_count("trees", trees), check_count("permutations", permutations)
    study = open_study(data, protocol=protocol, preparation=preparation)
    study, tested = held_out.set_aside(study, test)
    prepared, n = study.blind_preparation, len(study.x)
    x, balanced = prepared.filled(study.x), not study.published
    grower = ForestGrower(x, study.design, trees=trees, balanced=balanced)
    with grower.grow_with_shuffles(permutations, run, "Forests on shuffled labels") as chunks:
        real, null = tally(chunks, study.published)

    test_accuracy, test_margin = None, None
    if tested:
        test_x = prepared.filled(tested.x)
        again = ForestGrower(x, study.design, trees=trees, balanced=balanced, test=test_x)
        shares = run.map(again.grow, [run], "Scoring the test set")[0].shares[0, n:]
        test_accuracy, test_margin = held_out.judge_test(study, shares, tested.design)
    if study.published:
        curve = held_out.published_curve(study, null.p_values(), trees, run)
    else:
        curve = held_out.nested_curve(study, null, trees, run)

    accuracy, margin = float(real.accuracy[0]), float(real.margin[0])
    p_value = score_p_value(null.margin, margin, study.published)
    features = _features(study, prepared.kept, real.importance[0], null)
    top = features.index[features.index.isin(prepared.kept)][:_PROFILED_SIGNALS]
    profile = profile_signals(study, top.to_numpy())
    ions = group_profile(profile, top=GRADED_SIGNALS)
    grouped_share = float(ions["group"].notna().mean())
    grade = grade_forest(p_value, margin, grouped_share)
    scores = pd.DataFrame({"accuracy": null.accuracy, "margin": null.margin})
    return ForestResult(
        accuracy=accuracy,
        accuracy_p_value=score_p_value(null.accuracy, accuracy, study.published),
        margin=margin,
        p_value=p_value,
        test_accuracy=test_accuracy,
        test_margin=test_margin,
        null_quantiles=scores.quantile(list(_QUANTILES)).reset_index(names="quantile"),
        null=scores,
        features=features.reset_index(drop=True),
        curve=curve,
        samples=_samples(study, real.shares[0]),
        batches=held_out.left_out_batches(study, trees, run),
        covariates=covariate_value(study, real.shares[0], run),
        grade=grade,
        grade_text=grade_sentence(grade, p_value, margin, grouped_share, len(ions)),
        ions=ions,
        grouped_share=grouped_share,
        profile=profile,
        **study.result_fields(run.seed, trees=trees, permutations=permutations),
    )


def _features(study: Study, kept: np.ndarray, importance: np.ndarray, null: Null) -> pd.DataFrame:
    """Every feature, most important first, indexed by its column."""
    found = {
        "importance": importance,
        "p_value": null.p_values(),
        "q_value": null.q_values(),
    }
    features = pd.DataFrame(found, index=kept).reindex(range(study.x.shape[1]))
    features = features.fillna({"importance": 0.0, "p_value": 1.0, "q_value": 1.0})
    features.insert(0, "feature", study.features)
    if study.published:
        passes = features["p_value"] <= SIGNAL_P_VALUE
    else:
        passes = features["q_value"] <= FALSE_DISCOVERY_RATE
    features["significant"] = passes & (features["importance"] > 0)
    features = features.sort_values("importance", ascending=False, kind="stable")
    return features.assign(rank=np.arange(1, len(features) + 1))


def _samples(study: Study, shares: np.ndarray) -> pd.DataFrame:
    classes, y = np.array(study.data.classes), study.design.y
    columns = {
        "sample": study.samples,
        "class": classes[y],
        "prediction": classes[shares.argmax(axis=1)],
        "margin": sample_margins(shares, y),
    }
    return pd.DataFrame(columns).iloc[np.argsort(study.rows)].reset_index(drop=True)
