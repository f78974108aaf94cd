"""Is the forest trustworthy, and which signals explain it?"""

import numpy as np
import pandas as pd

from metabo_r.core.errors import check_choice, check_count, counted
from metabo_r.core.results import FALSE_DISCOVERY_RATE
from metabo_r.core.runtime import Progress, Run
from metabo_r.data.dataset import Dataset
from metabo_r.data.protocol import ProtocolName
from metabo_r.evaluate.cross_fit import Predictions
from metabo_r.ions.groups import SIGNS, group_profile
from metabo_r.ions.signals import profile_signals
from metabo_r.models.breiman import sample_margins
from metabo_r.prepare.preparation import PreparationLike
from metabo_r.prepare.study import Study, open_study
from metabo_r.stats.covariates import covariate_steps, covariate_value
from metabo_r.stats.effects import feature_table
from metabo_r.workflows.forest import held_out
from metabo_r.workflows.forest.grade import GRADED_SIGNALS, grade_forest, grade_sentence
from metabo_r.workflows.forest.null import SIGNAL_P_VALUE, Null, score_p_value, tally
from metabo_r.workflows.forest.result import ForestResult

_QUANTILES = (0.9, 0.95, 0.99)
_PROFILED_SIGNALS = 200


def forest_significance(
    data: Dataset,
    *,
    protocol: ProtocolName = "nested",
    trees: int = 1000,
    permutations: int = 2000,
    test: Dataset | str | None = None,
    polarity: str | None = None,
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
    polarity
        As in `group_ions`.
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
    if polarity is not None:
        check_choice("polarity", polarity, SIGNS)
    study = open_study(data, protocol=protocol, preparation=preparation)
    study, tested = held_out.set_aside(study, test)
    rules = study.protocol
    planned = held_out.PlannedForest(study, study.blind_preparation, trees, run, "forest")
    stage = "Forests on shuffled labels"
    with planned.grower().grow_with_shuffles(permutations, run, stage) as chunks:
        real, null = tally(chunks, rules)

    test_accuracy, test_margin = None, None
    if tested:
        [shares] = run.map(planned.scores, [tested.x], "Scoring the test set")
        votes = Predictions.on_new_samples(tested, shares)
        test_accuracy, test_margin = map(float, held_out.judge_votes(votes, rules.balanced))
    if rules.nested:
        curve = held_out.nested_curve(study, trees, run)
    else:
        curve = held_out.published_curve(study, null.p_values(), trees, run)

    accuracy, margin = float(real.accuracy[0]), float(real.margin[0])
    p_value = score_p_value(null.margin, margin, rules)
    features = _features(study, real.importance[0], null)
    top = features.index[features["dropped"].isna()][:_PROFILED_SIGNALS]
    profile = profile_signals(study, top.to_numpy())
    ions = group_profile(profile, polarity=polarity)
    graded = ions["group"].head(GRADED_SIGNALS)
    grouped_share = float(graded.notna().mean())
    grade = grade_forest(p_value, margin, grouped_share)
    scores = pd.DataFrame({"accuracy": null.accuracy, "margin": null.margin})
    return ForestResult(
        accuracy=accuracy,
        accuracy_p_value=score_p_value(null.accuracy, accuracy, rules),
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
        covariates=covariate_value(Predictions.on_new_samples(study, real.shares[0]), run),
        grade=grade,
        grade_text=grade_sentence(grade, p_value, margin, grouped_share, len(graded)),
        ions=ions,
        grouped_share=grouped_share,
        profile=profile,
        **study.result_fields(
            run.seed,
            steps=_steps(study, trees, permutations, tested),
            trees=trees,
            permutations=permutations,
            polarity=polarity,
        ),
    )


def _steps(study: Study, trees: int, permutations: int, tested: Study | None) -> list[str]:
    rules = study.protocol
    steps = [
        f"A random forest of {counted(trees, 'tree')}"
        f"{' with class-balanced bootstraps' * rules.balanced} gave the out-of-bag accuracy, "
        "margin and unscaled permutation importance, which were compared with those of forests on "
        f"{counted(permutations, 'label permutation')} [@enot].",
        "Signals were significant at "
        + ("a false discovery rate of 5%." if rules.nested else f"p ≤ {SIGNAL_P_VALUE}."),
    ]
    if tested:
        steps.append(f"The forest was tested on {counted(len(tested.x), 'independent sample')}.")
    return [*steps, *covariate_steps(study)]


def _features(study: Study, importance: np.ndarray, null: Null) -> pd.DataFrame:
    """Every feature, most important first, indexed by its column."""
    features = feature_table(
        study, importance=importance, p_value=null.p_values(), q_value=null.q_values()
    )
    if study.protocol.nested:
        passes = features["q_value"] <= FALSE_DISCOVERY_RATE
    else:
        passes = features["p_value"] <= SIGNAL_P_VALUE
    features.insert(4, "significant", passes & (features["importance"] > 0))
    features = features.sort_values("importance", ascending=False, kind="stable")
    features.insert(5, "rank", np.arange(1, len(features) + 1))
    return features


def _samples(study: Study, shares: np.ndarray) -> pd.DataFrame:
    classes, y = np.array(study.data.classes), study.design.y
    columns = {
        "sample": study.samples,
        "class": classes[y],
        "prediction": classes[shares.argmax(axis=1)],
        "margin": sample_margins(shares, y),
    }
    return pd.DataFrame(columns).iloc[np.argsort(study.rows)].reset_index(drop=True)
