"""`analyze`: every workflow that applies to a study, under one seed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from metabo_r.core.errors import InputError, check_choice, check_count, listing
from metabo_r.core.runtime import Progress, Run
from metabo_r.data.dataset import Dataset
from metabo_r.data.protocol import ProtocolName
from metabo_r.evaluate.metrics import IntendedUse
from metabo_r.evaluate.tuning import checked_trials
from metabo_r.ions.groups import SIGNS
from metabo_r.models.catalogue import Engine, Models, resolve_models
from metabo_r.prepare.correction.dataset import correct_by_qcs
from metabo_r.prepare.preparation import PreparationLike
from metabo_r.prepare.study import Study, code_study
from metabo_r.stats.design_check import design_check
from metabo_r.stats.quality.assessment import assess_quality
from metabo_r.stats.review import open_reviewed
from metabo_r.stats.signal_test import USUAL_PERMUTATIONS
from metabo_r.workflows.analysis.answer import answer, other_warnings
from metabo_r.workflows.analysis.duration import Work, announcing
from metabo_r.workflows.analysis.pairs import class_pairs, pair_datasets, pair_table, task_steps
from metabo_r.workflows.analysis.parts import AnalysisParts
from metabo_r.workflows.benchmark.splits import outer_splits
from metabo_r.workflows.benchmark.workflow import benchmark_models
from metabo_r.workflows.compare.workflow import compare_features
from metabo_r.workflows.forest.held_out import set_aside
from metabo_r.workflows.forest.margin_map import margin_map
from metabo_r.workflows.forest.pairs import PAIR_PERMUTATIONS
from metabo_r.workflows.forest.shared import shared_signals
from metabo_r.workflows.forest.significance import forest_significance
from metabo_r.workflows.ions import group_ions
from metabo_r.workflows.panel.minimal import minimal_panel
from metabo_r.workflows.panel.recommended import recommend_panel
from metabo_r.workflows.panel.selection import select_panel
from metabo_r.workflows.pls.workflow import fit_pls

WORKFLOWS = (
    "recommended",
    "benchmark",
    "differences",
    "pls",
    "forest",
    "ions",
    "panel",
    "minimal_panel",
    "margin_map",
    "shared_signals",
)

_NOT_IN_THE_PAPERS = ("recommended", "differences", "pls", "minimal_panel")
_MOST_SHARED_PAIRS = 15


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Analysis(AnalysisParts):
    """What `analyze` found; its documentation lists the fields."""

    def findings(self) -> list[str]:
        return [
            f"Analysis of {self.comparison()}.",
            *(f"{question} {reply}" for question, reply in answer(self).items()),
            *(f"Warning: {warning}" for warning in other_warnings(self)),
        ]


def analyze(
    data: Dataset,
    *,
    protocol: ProtocolName = "nested",
    workflows: str | Sequence[str] | None = None,
    models: Models = None,
    engine: Engine = "fast",
    splits: int = 8,
    trials: int | None = None,
    trees: int = 1000,
    permutations: int | None = None,
    repeats: int = 1000,
    cutoff: float | None = None,
    max_candidates: int = 100,
    folds: int = 5,
    max_size: int = 9,
    min_gain: float = 0.01,
    max_correlation: float | None = None,
    holdout: float | None = None,
    specificity: float = 0.9,
    prevalence: float | None = None,
    polarity: str | None = None,
    test: Dataset | str | None = None,
    correct: bool = True,
    preparation: PreparationLike = None,
    seed: int | None = None,
    jobs: int | None = None,
    progress: Progress = True,
) -> Analysis:
    """Run every workflow that applies. Each part equals the direct call with the same seed.

    A long analysis first says how long it expects to take, unless ``progress`` is off.

    With more than two classes the benchmark runs on pairs of classes: on all of them for up to
    four classes, and otherwise on the first class against the six largest others.

    Parameters
    ----------
    data
        A data set with two classes or more, or a numeric outcome.
    protocol
        ``"nested"``, or ``"published"`` to repeat the papers, which can be optimistic.
    workflows
        Some of ``"recommended"`` (`recommend_panel`), ``"benchmark"``, ``"differences"``
        (`compare_features`), ``"pls"``, ``"forest"``, ``"ions"`` (which brings the forest),
        ``"panel"``, ``"minimal_panel"``, ``"margin_map"`` and ``"shared_signals"``; by default all
        that apply.
    models, engine, splits, trials
        As in `benchmark_models`.
    trees, permutations
        As in `forest_significance`. The other permutation tests take their own default number of
        shuffles, or ``permutations`` if that is fewer.
    repeats, cutoff, max_candidates, folds, max_size, min_gain, max_correlation, holdout
        As in `select_panel`.
    specificity, prevalence
        As in `select_panel`.
    correct
        Whether to correct drift and batches by the QC injections, where held-out ones show that it
        helps. The published protocol never does.
    polarity, test
        As in `forest_significance`.
    preparation
        A `Preparation`, or a dict of its fields.
    seed, jobs, progress
        The seed fixes the result for any number of jobs (threads; by default all cores).

    Returns
    -------
    Analysis
        ``data``, as analysed; ``design``, from `check_design`; ``quality``, from `assess_quality`.
        Then each workflow's result, None unless it ran: ``recommended``, ``benchmark``,
        ``differences``, ``pls``, ``forest``, ``ions``, ``panel``, ``minimal_panel``,
        ``margin_map`` and ``shared_signals``. With more than two classes, ``tasks`` holds a
        benchmark per pair, by name, and ``pairs`` sums them up: ``task``, ``control``,
        ``positive``, ``verdict``, ``p_value``, ``q_value``, ``univariate_score``,
        ``multivariate_score`` and the best ``feature``. Quote that ``verdict``: it is ``"none"``
        unless the pair holds at a false discovery rate of 5%.
    """
    run = Run(seed, jobs, progress)
    if not isinstance(correct, bool):
        raise InputError(f"correct must be true or false, got {correct!r}.")
    given = data
    if correct and protocol == "nested" and isinstance(data, Dataset):
        data = correct_by_qcs(data)
    study = open_reviewed(data, protocol=protocol, preparation=preparation)
    learners = resolve_models(models, engine=engine, numeric=study.design.outcome.numeric)
    splits = check_count("splits", splits, 2)
    trials = checked_trials(trials, protocol, engine)
    trees, repeats = check_count("trees", trees), check_count("repeats", repeats)
    if permutations is not None:
        permutations = check_count("permutations", permutations, 19)
    use = vars(IntendedUse.checked(specificity, prevalence, len(data.classes)))
    if polarity is not None:
        check_choice("polarity", polarity, SIGNS)
    set_aside(study, test)
    chosen, notes = _chosen_workflows(workflows, study)
    if data is not given:
        notes.append(
            "The values were corrected by the QC injections; correct=False turns that off."
        )
    many = len(data.classes) > 2
    pairs: dict[str, Dataset] = {}
    if "benchmark" in chosen and many:
        pairs, left_out = pair_datasets(study, splits, run)
        notes += left_out
    elif "benchmark" in chosen:
        outer_splits(study, splits, run)

    work = Work(
        workflows=chosen,
        learners=learners,
        splits=splits,
        trials=trials,
        trees=trees,
        permutations=permutations,
    )
    seconds = work.seconds(study, [len(pair.x) for pair in pairs.values()], run.jobs)
    progress = announcing(progress, seconds)
    running: dict[str, Any] = {"seed": run.seed, "jobs": run.jobs, "progress": progress}
    shared: dict[str, Any] = running | {"protocol": protocol, "preparation": preparation}
    tested: dict[str, Any] = {
        "splits": splits,
        "permutations": min(permutations or USUAL_PERMUTATIONS, USUAL_PERMUTATIONS),
        **use,
    }
    searching: dict[str, Any] = {
        "repeats": repeats,
        "cutoff": cutoff,
        "max_candidates": max_candidates,
        "folds": folds,
        "max_size": max_size,
        "min_gain": min_gain,
        "max_correlation": max_correlation,
        "holdout": holdout,
    }
    tuned: dict[str, Any] = tested | {"models": models, "engine": engine, "trials": trials}
    paired: dict[str, Any] = shared | {
        "trees": trees,
        "permutations": min(permutations or PAIR_PERMUTATIONS, PAIR_PERMUTATIONS),
    }
    quality, coded = assess_quality(data), study if study.protocol.uses_design else code_study(data)
    parts: dict[str, Any] = {"design": design_check(coded, quality), "quality": quality}
    opened: Any = study  # in place of the data, so that the parts share their work
    if "panel" in chosen:  # first, since it checks options of its own
        parts["panel"] = select_panel(opened, **searching, **tested, **shared)
    if "recommended" in chosen:
        parts["recommended"] = recommend_panel(opened, **tested, **running)
    if "benchmark" in chosen and not many:
        parts["benchmark"] = benchmark_models(opened, **tuned, **shared)
    if "minimal_panel" in chosen:
        parts["minimal_panel"] = minimal_panel(opened, **tuned, **running)
    if "differences" in chosen:
        try:
            parts["differences"] = compare_features(opened)
        except InputError as error:  # such as a design that leaves no degrees of freedom
            notes.append(f"differences was left out. {error}")
    if "pls" in chosen:
        parts["pls"] = fit_pls(opened, permutations=paired["permutations"], **running)
    if "forest" in chosen:
        parts["forest"] = forest_significance(
            opened, trees=trees, permutations=permutations, test=test, polarity=polarity, **shared
        )
    if "ions" in chosen:
        parts["ions"] = group_ions(parts["forest"], **running)
    if "margin_map" in chosen:
        parts["margin_map"] = margin_map(opened, **paired)
    if "shared_signals" in chosen:
        reference = None
        if len(class_pairs(study)) > _MOST_SHARED_PAIRS:
            reference = data.classes[0]
            notes.append(f"Shared signals compare each class with the first, {reference!r}.")
        parts["shared_signals"] = shared_signals(opened, reference=reference, **paired)
    tasks = {name: benchmark_models(pair, **tuned, **shared) for name, pair in pairs.items()}
    fields = study.result_fields(
        run.seed,
        *notes,
        workflows=chosen,
        models=tuple(learner.name for learner in learners),
        engine=engine,
        splits=splits,
        trials=trials,
        trees=trees,
        permutations=permutations,
        **searching,
        polarity=polarity,
        correct=correct,
        **use,
    )
    in_order = [parts[name] for name in ("quality", "design", *WORKFLOWS) if name in parts]
    steps = [*fields["steps"], *(step for part in in_order for step in part.steps)]
    fields["steps"] = tuple(dict.fromkeys([*steps, *task_steps(tasks)]))
    return Analysis(data=data, pairs=pair_table(tasks), tasks=tasks, **parts, **fields)


def _chosen_workflows(workflows: Any, study: Study) -> tuple[tuple[str, ...], list[str]]:
    """The workflows to run, in their fixed order, and notes on those that cannot."""
    classes, obstacles = study.data.classes, {}
    if len(classes) > 2:
        obstacles["minimal_panel"] = "it compares two classes; pick them with classes="
    if not study.protocol.nested:
        obstacles |= dict.fromkeys(_NOT_IN_THE_PAPERS, "it has no published protocol")
    by_pair = ("margin_map", "shared_signals")
    if not classes and workflows is not None:
        obstacles |= dict.fromkeys(by_pair, "it compares pairs of classes")
    for pair in class_pairs(study):
        if not study.design.between(*pair).score_weights().any():
            apart = f"no batch holds both of {listing(classes[code] for code in pair)}"
            obstacles |= dict.fromkeys(by_pair, f"{apart}; leave one out with classes=")
            break
    if workflows is None:
        usual = [name for name in WORKFLOWS if len(classes) > 2 or name not in by_pair]
        notes = [f"{name} was left out: {why}." for name, why in obstacles.items()]
        return tuple(name for name in usual if name not in obstacles), notes
    asked = list(workflows) if pd.api.types.is_list_like(workflows) else [workflows]
    if not asked:
        raise InputError(f"workflows must name at least one of {listing(WORKFLOWS)}.")
    for name in asked:
        check_choice("Each workflow", name, WORKFLOWS)
        if name in obstacles:
            raise InputError(f"The workflow {name} cannot run here: {obstacles[name]}.")
    if "ions" in asked:
        asked.append("forest")
    return tuple(name for name in WORKFLOWS if name in asked), []
