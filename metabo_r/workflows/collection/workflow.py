"""The benchmark on every task of many studies, stored as it goes."""

import os
import pickle
import warnings
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from metabo_r.core.errors import check_choice, check_count
from metabo_r.core.results import table
from metabo_r.core.runtime import LARGEST_SEED, Progress, Run
from metabo_r.data.protocol import ProtocolName, protocol_named
from metabo_r.evaluate.tuning import checked_trials, tuning_step
from metabo_r.io.outcomes import OUTCOMES
from metabo_r.models.catalogue import Engine, Learner, Models, resolve_models
from metabo_r.prepare.preparation import PreparationLike
from metabo_r.prepare.study import protocol_preparation
from metabo_r.stats.signal_test import signal_step
from metabo_r.workflows.collection import fingerprint
from metabo_r.workflows.collection import result as results
from metabo_r.workflows.collection.description import Embed
from metabo_r.workflows.collection.execution import connected, run_locally, run_on_cluster
from metabo_r.workflows.collection.job import OUTCOME_COLUMNS, Outcome
from metabo_r.workflows.collection.sources import named_sources
from metabo_r.workflows.collection.store import Store, WaitingRoom
from metabo_r.workflows.collection.tasks import SKIPPED_COLUMNS, TASK_COLUMNS, Task, TaskFinder

# What fixes a task's seed: not its place in the list, its study's name or the order of its rows.
_SEEDED_BY = ("variable", "control", "case", "n_control", "n_case", "n_features")
_NOTES = {
    "nested": "Each task has its own test at 5%, so about one in twenty with no signal gets a "
    "verdict other than none. Tasks from one study share samples and are not independent.",
    "published": "The published protocol is for reproducing the paper, and can be optimistic. It "
    "ignores subjects and batches.",
}
_UNVERSIONED = (
    "No task is stored for reuse, because a change to the code of model {!r} could not be noticed. "
    "To store them, give each class or function of your own in it a __version__, and change that "
    "whenever you change its code. A lambda cannot have one."
)


def benchmark_collection(
    sources: Any,
    out: str | os.PathLike[str],
    *,
    variables: str | list[str] | None = None,
    min_samples: int = 10,
    outcome: Literal["classes", "numeric"] = "classes",
    models: Models = None,
    engine: Engine = "fast",
    protocol: ProtocolName = "nested",
    splits: int = 8,
    trials: int | None = None,
    permutations: int = 499,
    preparation: PreparationLike = None,
    embed: Embed | None = None,
    client: Any = None,
    seed: int | None = None,
    jobs: int | None = None,
    progress: Progress = True,
) -> results.CollectionResult:
    """Run `benchmark_models` on every task that `binary_tasks` finds in the sources.

    Parameters
    ----------
    sources
        Paths, accessions and data sets: one, a list, or a mapping that names them.
    out
        The folder that stores each task as it finishes. Another call with it runs only the tasks
        that are new, that failed, or whose data, settings, models or version have changed.
    variables, min_samples
        As in `binary_tasks`.
    outcome
        ``"numeric"`` makes a task of each continuous variable instead, scored by R².
    models, engine, protocol, splits, trials, permutations, preparation
        As in `benchmark_models`. Add your own classifier to ``models`` to see how it ranks.
        If it is not from an installed package, tasks are stored only if its class has a
        ``__version__``, which you change whenever you change its code.
    embed
        For the map of tasks: a function from a list of descriptions to a matrix with one row for
        each. By default TF-IDF.
    client
        A Dask client, a cluster or a scheduler's address. By default tasks run on this machine.
    seed
        Fixes the result wherever it runs. By default the last one used with ``out``, if any.
    jobs, progress
        Threads on this machine (by default all cores), and whether to show progress.

    Returns
    -------
    CollectionResult
        ``tasks`` (one row each), ``failed``, ``skipped``, ``scores``, ``verdicts``, ``fat_data``,
        ``models``, ``map`` and ``timings``, as the class describes them.
    """
    store = Store(out)
    run = Run(store.seed() if seed is None else seed, jobs, progress)
    check_choice("outcome", outcome, OUTCOMES)
    named, numeric = named_sources(sources), outcome == "numeric"
    finder = TaskFinder.checked(variables, min_samples, quantities=numeric)
    embed = results.checked_embed(embed)
    check_choice("protocol", protocol, _NOTES)
    learners = resolve_models(models, engine=engine, numeric=numeric)
    settings = {
        "engine": engine,
        "protocol": protocol,
        "splits": check_count("splits", splits, 2),
        "trials": checked_trials(trials, protocol, engine),
        "permutations": check_count("permutations", permutations, 19),
        "preparation": asdict(protocol_preparation(protocol, preparation)),
    }
    digests = {learner.name: fingerprint.learner_digest(learner) for learner in learners}
    unversioned = [_UNVERSIONED.format(name) for name in digests if digests[name] is None]
    for note in unversioned:
        warnings.warn(note, stacklevel=2)  # now, since an interrupted run would start afresh
    shared = fingerprint.digest(
        settings, digests, fingerprint.code_version(), fingerprint.library_versions()
    )
    chosen = [{m.name: (m.estimator, m.space)} if m.custom else m.name for m in learners]
    options = settings | {"models": chosen}

    with connected(client) as cluster:
        store.start(run.seed)
        with store.waiting_room() as room:
            work = _Tasks(store, room, run, options, shared, not unversioned)
            for task in finder.find(named, run):
                work.add(task)
            if cluster is None:
                run_locally(work.largest_first(), work.load, work.finish, run)
            else:
                run_on_cluster(work.largest_first(), work.load, work.finish, run, cluster)

    names = tuple(learner.name for learner in learners)
    return results.summarised(
        **work.tables(finder),
        embed=embed,
        settings=settings | finder.settings | {"models": names, "outcome": outcome},
        seed=run.seed,
        notes=(_NOTES[protocol], *unversioned),
        steps=_steps(settings | finder.settings, learners, numeric),
    )


@dataclass
class _Tasks:
    """The tasks of one call. A key stands for everything that a task's outcome depends on."""

    store: Store
    room: WaitingRoom
    run: Run
    options: dict[str, Any]
    shared: str
    storing: bool  # never for a model that could change unnoticed, so that none is found later
    rows: list[tuple[str, dict[str, Any]]] = field(default_factory=list)
    pending: dict[str, dict[str, Any]] = field(default_factory=dict)
    outcomes: dict[str, Outcome] = field(default_factory=dict)

    def add(self, task: Task) -> None:
        seed = self._seed(task.row)
        data = fingerprint.data_digest(task.data, self.options["preparation"]["normalize_by"])
        key = fingerprint.digest(self.shared, seed, data)[:32]
        self.rows.append((key, task.row))
        if record := self.store.load(key):
            self.outcomes[key] = record
        elif key not in self.pending:
            self.pending[key] = task.row
            self.room.put(key, pickle.dumps(task.data))

    def largest_first(self) -> list[str]:
        cells = {key: row["n_samples"] * row["n_features"] for key, row in self.pending.items()}
        return sorted(cells, key=lambda key: -cells[key])

    def load(self, key: str) -> tuple[bytes, dict[str, Any]]:
        return self.room.get(key), self.options | {"seed": self._seed(self.pending[key])}

    def finish(self, key: str, outcome: Outcome) -> None:
        if self.storing and not isinstance(outcome, str):
            self.store.save(key, {"task": self.pending[key]["task"], **outcome})
        self.outcomes[key] = outcome

    def tables(self, finder: TaskFinder) -> dict[str, Any]:
        tasks, scores, timings = [], [], []
        failed = [("", study, reason) for study, reason in finder.unreadable.items()]
        for key, row in self.rows:
            name, outcome = row["task"], self.outcomes[key]
            if isinstance(outcome, str):
                failed.append((name, row["study"], outcome))
                continue
            tasks.append([*row.values(), *(outcome[column] for column in OUTCOME_COLUMNS)])
            scores += [(name, *entry) for entry in outcome["scores"].items()]
            timings.append((name, outcome["cpu_seconds"], key not in self.pending))
        return {
            "tasks": table(tasks, **TASK_COLUMNS, **OUTCOME_COLUMNS),
            "failed": table(failed, **results.FAILED_COLUMNS),
            "skipped": table(finder.skipped, **SKIPPED_COLUMNS),
            "scores": table(scores, **results.SCORE_COLUMNS),
            "timings": table(timings, **results.TIMING_COLUMNS),
        }

    def _seed(self, row: dict[str, Any]) -> int:
        task = fingerprint.digest(*(row[name] for name in _SEEDED_BY))
        return int(self.run.rng(task).integers(LARGEST_SEED))


def _steps(settings: dict[str, Any], learners: list[Learner], numeric: bool) -> tuple[str, ...]:
    """What all tasks have in common."""
    rules = protocol_named(settings["protocol"])
    least = settings["min_samples"]
    task = f"two classes with at least {least} samples"
    if numeric:
        task = f"a numeric outcome with at least {2 * least} samples"
    design = ", with the design that its study shows" * rules.uses_design
    return (
        f"In each task of {task}{design}, "
        "the best single feature was compared with the best model over up to "
        f"{rules.splits_in_words(settings['splits'])} [@godon].",
        tuning_step(learners, settings["trials"]),
        signal_step(settings["permutations"])
        if rules.nested
        else "Both were picked on test scores.",
    )
