"""Is the forest trustworthy, and which signals explain it?"""

import numpy as np
import pandas as pd

from metabo_r.core.errors import check_choice, check_count, counted
from metabo_r.core.results import FALSE_DISCOVERY_RATE, SIGNIFICANCE
from metabo_r.core.runtime import Progress, Run
from metabo_r.data.dataset import Dataset
from metabo_r.data.protocol import ProtocolName
from metabo_r.evaluate.auc import placements
from metabo_r.evaluate.cross_fit import Predictions
from metabo_r.ions.groups import SIGNS, group_profile
from metabo_r.ions.signals import profile_signals
from metabo_r.models.breiman import ForestGrower, sample_margins
from metabo_r.prepare.preparation import PreparationLike
from metabo_r.prepare.study import Study
from metabo_r.stats.covariates import covariate_steps, covariate_value
from metabo_r.stats.effects import feature_table
from metabo_r.stats.finding import finding_fields
from metabo_r.stats.review import open_reviewed
from metabo_r.stats.signal_test import USUAL_PERMUTATIONS, forest_values, signal_step, signal_test
from metabo_r.workflows.forest import held_out
from metabo_r.workflows.forest.grade import Grounds, pairwise_margin
from metabo_r.workflows.forest.null import (
    MOST_PERMUTATIONS,
    SIGNAL_P_VALUE,
    Null,
    score_p_value,
    tally,
)
from metabo_r.workflows.forest.result import ForestResult

_QUANTILES = (0.9, 0.95, 0.99)
_PROFILED_SIGNALS = 200


def forest_significance(
    data: Dataset,
    *,
    protocol: ProtocolName = "nested",
    trees: int = 1000,
    permutations: int | None = None,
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
        A data set with two classes or more, or a numeric outcome.
    protocol
        ``"nested"`` balances classes in bootstraps and scores, respects subjects and batches, and
        controls the false discovery rate. ``"published"`` repeats the forest paper: plain
        bootstraps, p = b / B, and signals significant at a p-value of 0.0025.
    trees
        Trees per forest.
    permutations
        Label shuffles, each with a new forest. By default they stop once the answer has settled,
        at 127 to 2,000; the published protocol takes all 2,000.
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
    trees = check_count("trees", trees)
    most = MOST_PERMUTATIONS if permutations is None else check_count("permutations", permutations)
    if polarity is not None:
        check_choice("polarity", polarity, SIGNS)
    study = open_reviewed(data, protocol=protocol, preparation=preparation)
    study, tested = held_out.set_aside(study, test)
    rules = study.protocol
    until_settled = permutations is None and rules.nested
    signal = signal_test(study, run, min(most, USUAL_PERMUTATIONS)) if rules.nested else None
    fitted, numeric = study.for_fitting(), study.design.outcome.numeric
    x, crowded = forest_values(study), bool(signal and signal.p_value <= SIGNIFICANCE)
    grower = ForestGrower(x, fitted.design, trees=trees, balanced=rules.balanced)
    with grower.grow_with_shuffles(most, run, "Forests on shuffled labels") as chunks:
        real, null = tally(chunks, rules, crowded, until_settled)
    out_of_bag = Predictions.on_new_samples(
        study, np.nan_to_num(real.shares[0], nan=study.design.y.mean())
    )

    test_accuracy, test_margin = None, None
    if tested:
        planned = held_out.PlannedForest(fitted, study.blind_preparation, trees, run, "forest")
        [shares] = run.map(planned.scores, [tested.x], "Scoring the test set")
        votes = Predictions.on_new_samples(tested, shares)
        test_accuracy, test_margin = map(float, held_out.judge_votes(votes, rules.balanced))
    if rules.nested:
        curve = held_out.nested_curve(study, trees, run)
    else:
        curve = held_out.published_curve(study, null.p_values(), trees, run)

    accuracy, margin = float(real.accuracy[0]), float(real.margin[0])
    least = 1.0 if study.review.inseparable else study.review.drift_p_value
    if signal and study.design.terms:  # shuffles follow terms only roughly, which flatters a forest
        least = max(least, signal.p_value)
    p_value = max(score_p_value(null.margin, margin, rules), least)
    features = _features(study, real.importance[0], null, signal.p_value if signal else 0)
    top = features.index[features["dropped"].isna()][:_PROFILED_SIGNALS]
    profile = profile_signals(study, top.to_numpy())
    ions = group_profile(profile, polarity=polarity)
    significant, chance = int(features["significant"].sum()), study.design.chance
    grounds = Grounds(
        p_value=signal.p_value if signal else p_value,
        margin=pairwise_margin(real.shares[0], fitted.design),
        accuracy=(out_of_bag.score - chance) / (1 - chance),
        best_auc=_auc(study, x, top[0]) if significant and not numeric else 0.5,
        ions=ions,
        significant=significant,
    )
    scores = pd.DataFrame({"accuracy": null.accuracy, "margin": null.margin})
    return ForestResult(
        accuracy=accuracy,
        score=accuracy,
        accuracy_p_value=max(score_p_value(null.accuracy, accuracy, rules), least),
        margin=margin,
        p_value=p_value,
        signal_p_value=signal.p_value if signal else None,
        test_accuracy=test_accuracy,
        test_margin=test_margin,
        null_quantiles=scores.quantile(list(_QUANTILES)).reset_index(names="quantile"),
        null=scores,
        features=features.reset_index(drop=True),
        curve=curve,
        samples=_samples(study, real.shares[0]),
        batches=held_out.left_out_batches(study, trees, run),
        covariates=covariate_value(out_of_bag, run),
        grade=grounds.grade,
        grade_text=grounds.sentence("R²" if numeric else "margin", margin),
        ions=ions,
        grouped_share=grounds.grouped_share,
        profile=profile,
        **finding_fields(signal, study, lambda plain: _accuracy(plain, trees, run), run),
        **study.result_fields(
            run.seed,
            steps=_steps(study, trees, len(null.margin), most, tested),
            trees=trees,
            permutations=None if until_settled else most,
            polarity=polarity,
        ),
    )


def _steps(study: Study, trees: int, ran: int, most: int, tested: Study | None) -> list[str]:
    rules = study.protocol
    measures = f"{' with class-balanced bootstraps' * rules.balanced}"
    measures += " gave the out-of-bag accuracy, margin"
    measures = " gave the out-of-bag R²" if study.design.outcome.numeric else measures
    steps = [
        f"A random forest of {counted(trees, 'tree')}"
        f"{measures} and unscaled permutation importance, which were compared with those of "
        "forests on "
        f"{counted(ran, 'label permutation')}{', when the answer had settled' * (ran < most)} "
        "[@enot].",
        "Signals were significant at "
        + ("a false discovery rate of 5%." if rules.nested else f"p ≤ {SIGNAL_P_VALUE}."),
    ]
    if rules.nested:
        steps.append(signal_step(min(most, USUAL_PERMUTATIONS)))
    if tested:
        steps.append(f"The forest was tested on {counted(len(tested.x), 'independent sample')}.")
    return [*steps, *covariate_steps(study)]


def _auc(study: Study, x: np.ndarray, column: int) -> float:
    """Of one feature, for the class that it sets apart best."""
    design, values = study.design, x[:, np.searchsorted(study.blind_preparation.kept, column)]
    weights = design.answer_weights()
    areas = [weights @ placements(values, design.y == k, weights) for k in range(design.n_classes)]
    return float(0.5 + np.max(np.abs(np.array(areas) - 0.5)))


def _accuracy(study: Study, trees: int, run: Run) -> float:
    grower = held_out.PlannedForest(study, study.blind_preparation, trees, run, "").grower()
    return float(run.map(grower.grow, [run], "Unadjusted forest")[0].accuracy[0])


def _features(
    study: Study, importance: np.ndarray, null: Null, signal_p_value: float
) -> pd.DataFrame:
    """Every feature, most important first, indexed by its column."""
    q_values = np.maximum(
        null.q_values(), signal_p_value
    )  # no feature differs unless something does
    features = feature_table(
        study, importance=importance, p_value=null.p_values(), q_value=q_values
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
    if study.design.outcome.numeric:
        found = pd.DataFrame({"sample": study.samples, "observed": y, "prediction": shares[:, 0]})
        return found.iloc[np.argsort(study.rows)].reset_index(drop=True)
    columns = {
        "sample": study.samples,
        "class": classes[y],
        "prediction": classes[shares.argmax(axis=1)],
        "margin": sample_margins(shares, y),
    }
    return pd.DataFrame(columns).iloc[np.argsort(study.rows)].reset_index(drop=True)
