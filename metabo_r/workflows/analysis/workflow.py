"""`analyze`: every workflow that applies to a study, under one seed."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.stats.multitest import fdrcorrection

from metabo_r.core.errors import InputError, check_choice, check_count, listing
from metabo_r.core.results import FALSE_DISCOVERY_RATE, Result, table
from metabo_r.core.runtime import Progress, Run
from metabo_r.data.dataset import Dataset
from metabo_r.evaluate.sharing import sharing_work
from metabo_r.io.conversion import as_dataset
from metabo_r.models.catalogue import Models, resolve_models
from metabo_r.prepare.preparation import PreparationLike
from metabo_r.prepare.study import Protocol, Study, open_study
from metabo_r.stats.design_check import DesignCheck, check_design
from metabo_r.workflows.analysis.answer import answer
from metabo_r.workflows.benchmark.result import BenchmarkResult
from metabo_r.workflows.benchmark.splits import outer_splits
from metabo_r.workflows.benchmark.workflow import benchmark_models
from metabo_r.workflows.forest.margin_map import MarginMap, margin_map
from metabo_r.workflows.forest.result import ForestResult
from metabo_r.workflows.forest.shared import SharedSignals, shared_signals
from metabo_r.workflows.forest.significance import forest_significance
from metabo_r.workflows.ions import IonGroups, group_ions
from metabo_r.workflows.panel.minimal import minimal_panel
from metabo_r.workflows.panel.results import MinimalPanelResult, PanelResult
from metabo_r.workflows.panel.selection import select_panel

WORKFLOWS = (
    "benchmark",
    "forest",
    "ions",
    "panel",
    "minimal_panel",
    "margin_map",
    "shared_signals",
)

# The defaults of the direct calls, which only the forest's test goes beyond.
_SIGNAL_PERMUTATIONS = 499
_PAIR_PERMUTATIONS = 199
_MOST_TASKS = 6
_MOST_SHARED_PAIRS = 15


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Analysis(Result):
    """What `analyze` found; its documentation lists the fields."""

    data: Dataset
    design: DesignCheck
    benchmark: BenchmarkResult | None = None
    forest: ForestResult | None = None
    ions: IonGroups | None = None
    panel: PanelResult | None = None
    minimal_panel: MinimalPanelResult | None = None
    margin_map: MarginMap | None = None
    shared_signals: SharedSignals | None = None
    pairs: pd.DataFrame
    tasks: dict[str, BenchmarkResult]

    def predicting_part(self) -> Result:
        """What `predict` and `validate_panel` apply: the first of these that ran."""
        if part := self.panel or self.minimal_panel or self.benchmark:
            return part
        raise InputError("This analysis holds no model to apply. Run it with the panel workflow.")

    def findings(self) -> list[str]:
        return [
            f"Analysis of {self.comparison()}.",
            *(f"{question} {reply}" for question, reply in answer(self).items()),
            *(f"Warning: {warning}" for warning in self.design.warnings),
        ]


def analyze(
    data: Dataset,
    *,
    protocol: Protocol = "nested",
    workflows: str | Sequence[str] | None = None,
    models: Models = None,
    splits: int = 8,
    trials: int = 50,
    trees: int = 1000,
    permutations: int = 2000,
    repeats: int = 1000,
    preparation: PreparationLike = None,
    seed: int | None = None,
    jobs: int | None = None,
    progress: Progress = True,
) -> Analysis:
    """Run every workflow that applies. Each part equals the direct call with the same seed.

    With more than two classes the benchmark runs on pairs of classes: on all of them for up to
    four classes, and otherwise on the first class against the six largest others.

    Parameters
    ----------
    data
        A data set with two classes or more.
    protocol
        ``"nested"``, or ``"published"`` to repeat the papers, which can be optimistic.
    workflows
        Some of ``"benchmark"``, ``"forest"``, ``"ions"`` (which brings the forest), ``"panel"``,
        ``"minimal_panel"``, ``"margin_map"`` and ``"shared_signals"``; by default all that apply.
    models, splits, trials
        As in `benchmark_models`.
    trees, permutations
        As in `forest_significance`. The other permutation tests take their own default number of
        shuffles, or ``permutations`` if that is fewer.
    repeats
        As in `select_panel`.
    preparation
        A `Preparation`, or a dict of its fields.
    seed, jobs, progress
        The seed fixes the result for any number of jobs (threads; by default all cores).

    Returns
    -------
    Analysis
        ``data``, as analysed; ``design``, from `check_design`; and ``benchmark``, ``forest``,
        ``ions``, ``panel``, ``minimal_panel``, ``margin_map`` and ``shared_signals``, each None
        unless it ran. With more than two classes, ``tasks`` holds a benchmark per pair, by name,
        and ``pairs`` sums them up: ``task``, ``control``, ``positive``, ``verdict``, ``p_value``,
        ``q_value``, ``univariate_score``, ``multivariate_score`` and the best ``feature``. Quote
        that ``verdict``: it is ``"none"`` unless the pair holds at a false discovery rate of 5%.
    """
    run = Run(seed, jobs, progress)
    study = open_study(data, protocol=protocol, preparation=preparation)
    names = tuple(learner.name for learner in resolve_models(models, study.published))
    splits, trials = check_count("splits", splits, 2), check_count("trials", trials)
    trees, repeats = check_count("trees", trees), check_count("repeats", repeats)
    permutations = check_count("permutations", permutations, 19)
    chosen, notes = _chosen_workflows(workflows, study)
    many = len(data.classes) > 2
    pairs: dict[str, Dataset] = {}
    if "benchmark" in chosen and many:
        pairs, left_out = _pair_datasets(study, splits, run)
        notes += left_out
    elif "benchmark" in chosen:
        outer_splits(study, splits, run)

    running: dict[str, Any] = {"seed": run.seed, "jobs": run.jobs, "progress": progress}
    shared: dict[str, Any] = running | {"protocol": protocol, "preparation": preparation}
    tested: dict[str, Any] = {
        "splits": splits,
        "permutations": min(permutations, _SIGNAL_PERMUTATIONS),
    }
    tuned: dict[str, Any] = tested | {"models": models, "trials": trials}
    paired: dict[str, Any] = shared | {
        "trees": trees,
        "permutations": min(permutations, _PAIR_PERMUTATIONS),
    }
    parts: dict[str, Any] = {"design": check_design(data)}
    with sharing_work():
        if "benchmark" in chosen and not many:
            parts["benchmark"] = benchmark_models(data, **tuned, **shared)
        if "minimal_panel" in chosen:
            parts["minimal_panel"] = minimal_panel(
                data, preparation=preparation, **tuned, **running
            )
        if "panel" in chosen:
            parts["panel"] = select_panel(data, repeats=repeats, **tested, **shared)
    if "forest" in chosen:
        parts["forest"] = forest_significance(
            data, trees=trees, permutations=permutations, **shared
        )
    if "ions" in chosen:
        parts["ions"] = group_ions(parts["forest"], **running)
    if "margin_map" in chosen:
        parts["margin_map"] = margin_map(data, **paired)
    if "shared_signals" in chosen:
        reference = None
        if len(_class_pairs(study)) > _MOST_SHARED_PAIRS:
            reference = data.classes[0]
            notes.append(f"Shared signals compare each class with the first, {reference!r}.")
        parts["shared_signals"] = shared_signals(data, reference=reference, **paired)
    tasks = {name: benchmark_models(pair, **tuned, **shared) for name, pair in pairs.items()}
    return Analysis(
        data=data,
        pairs=_pair_table(tasks),
        tasks=tasks,
        **parts,
        **study.result_fields(
            run.seed,
            *notes,
            workflows=chosen,
            models=names,
            splits=splits,
            trials=trials,
            trees=trees,
            permutations=permutations,
            repeats=repeats,
        ),
    )


def _class_pairs(study: Study) -> list[tuple[int, int]]:
    return list(combinations(range(len(study.data.classes)), 2))


def _chosen_workflows(workflows: Any, study: Study) -> tuple[tuple[str, ...], list[str]]:
    """The workflows to run, in their fixed order, and notes on those that cannot."""
    classes, obstacles = study.data.classes, {}
    if len(classes) > 2:
        obstacles["minimal_panel"] = "it compares two classes; pick them with classes="
    elif study.published:
        obstacles["minimal_panel"] = "it has no published protocol"
    by_pair = ("margin_map", "shared_signals")
    for pair in _class_pairs(study):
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


def _pair_datasets(study: Study, splits: int, run: Run) -> tuple[dict[str, Dataset], list[str]]:
    """The pairs to benchmark, by name, and notes on the others.

    They are picked without a look at the measurements, which would flatter their scores.
    """
    classes, pairs, notes = study.data.classes, _class_pairs(study), []
    if len(pairs) > _MOST_TASKS:
        others = 1 + np.argsort(-study.design.subjects_per_class[1:], kind="stable")[:_MOST_TASKS]
        notes.append(
            f"To bound the time, {len(others)} of the {len(pairs):,} pairs of classes were "
            f"benchmarked: the first class, {classes[0]!r}, against the largest others. Put "
            "another class first with classes=, or pick any two for benchmark_models."
        )
        pairs = [(0, other) for other in sorted(others)]
    found = {}
    for control, case in ((classes[first], classes[second]) for first, second in pairs):
        name = f"{case} against {control}"
        try:
            pair = as_dataset(study.data, classes=[control, case])
            opened = open_study(pair, protocol=study.protocol, preparation=study.preparation)
            outer_splits(opened, splits, run)
        except InputError as error:
            notes.append(f"{name} was not benchmarked. {error}")
        else:
            found[name] = pair
    return found, notes


def _pair_table(tasks: dict[str, BenchmarkResult]) -> pd.DataFrame:
    p_values = [task.p_value for task in tasks.values() if task.p_value is not None]
    q_values = fdrcorrection(p_values)[1] if p_values else [None] * len(tasks)
    rows = []
    for (name, task), q_value in zip(tasks.items(), q_values, strict=True):
        verdict = task.verdict if q_value is None or q_value <= FALSE_DISCOVERY_RATE else "none"
        feature = None if verdict == "none" else task.features["feature"].iloc[0]
        scores = task.univariate_score, task.multivariate_score
        rows.append((name, *task.classes, verdict, task.p_value, q_value, *scores, feature))
    return table(
        rows,
        task=str,
        control=str,
        positive=str,
        verdict=str,
        p_value=float,
        q_value=float,
        univariate_score=float,
        multivariate_score=float,
        feature=str,
    )
